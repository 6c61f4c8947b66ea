/* Between strings and code points, with a policy for what is ill-formed. */
#include "ops/string/encoding.h"
#include "ops/string/strings.h"

typedef enum { STRICT, REPLACE, IGNORE } error_policy;

typedef struct {
  tfrt_encoding from, to;
  error_policy policy;
  int32_t replacement;
  bool replaces_controls;
  tfrt_dtype splits_dtype;
} codec;

static tfrt_status codec_prepare(tfrt_node *node, void *state) {
  codec *op = state;
  op->policy =
      tfrt_node_choice(node, "errors", (const char *[]){"strict", "replace", "ignore", NULL});
  int64_t replacement = tfrt_node_int(node, "replacement_char");
  TFRT_REQUIRE(replacement >= 0 && replacement <= 0x10FFFF,
               "replacement_char must be a code point, not %" PRId64, replacement);
  op->replacement = (int32_t)replacement;
  op->splits_dtype = tfrt_node_output_dtype(node, 0);
  if (tfrt_node_has(node, "input_encoding")) {
    op->replaces_controls = tfrt_node_bool(node, "replace_control_characters");
    TFRT_TRY(tfrt_encoding_find(tfrt_node_string(node, "input_encoding"), &op->from));
  }
  if (tfrt_node_has(node, "output_encoding")) {
    const char *names[] = {"UTF-8", "UTF-16-BE", "UTF-32-BE", NULL};
    op->to = (tfrt_encoding){1 << tfrt_node_choice(node, "output_encoding", names), true};
  }
  return NULL;
}

/* The next code point under the policy, or -1 for one that is dropped. */
static inline tfrt_status next_point(const codec *op, tfrt_bytes string, size_t *offset,
                                     int32_t *out_point) {
  size_t start = *offset;
  int32_t point = tfrt_decode_point(op->from, string, offset);
  TFRT_REQUIRE(point >= 0 || op->policy != STRICT, "the text is ill-formed at byte %zu", start);
  bool is_kept = point >= (op->replaces_controls ? 0x20 : 0);
  *out_point = is_kept ? point : op->policy == IGNORE ? -1 : op->replacement;
  return NULL;
}

/* Adds a string's code points, from `*count` on. `starts` may be NULL. */
static tfrt_status decode_string(const codec *op, tfrt_bytes string, int32_t *points,
                                 int64_t *starts, int64_t *count) {
  for (size_t offset = 0; offset < string.size;) {
    if (starts) starts[*count] = (int64_t)offset;
    TFRT_TRY(next_point(op, string, &offset, &points[*count]));
    *count += points[*count] >= 0;
  }
  return NULL;
}

static tfrt_status output_copy_of(tfrt_context *context, size_t output, tfrt_dtype dtype,
                                  const void *elements, int64_t count) {
  tfrt_tensor *result;
  TFRT_TRY(tfrt_output_vector(context, output, dtype, count, &result));
  tfrt_copy(result->data, elements, tfrt_tensor_size(result));
  return NULL;
}

static tfrt_status decode_run(const void *state, tfrt_context *context) {
  const codec *op = state;
  const tfrt_tensor *input = tfrt_input(context, 0);
  const tfrt_bytes *strings = input->data;
  size_t byte_count = 0;
  for (int64_t i = 0; i < input->count; i++) byte_count += strings[i].size;
  int32_t *points;
  int64_t *splits, *starts = NULL, count = 0;
  TFRT_TRY(TFRT_SCRATCH(context, points, byte_count));
  TFRT_TRY(TFRT_SCRATCH(context, splits, (size_t)input->count + 1));
  if (tfrt_output_count(context) == 3) TFRT_TRY(TFRT_SCRATCH(context, starts, byte_count));
  splits[0] = 0;
  for (int64_t i = 0; i < input->count; i++) {
    tfrt_status status = decode_string(op, strings[i], points, starts, &count);
    if (status) return tfrt_status_annotate(status, "string %" PRId64, i);
    splits[i + 1] = count;
  }
  TFRT_TRY(tfrt_output_row_splits(context, 0, op->splits_dtype, splits, input->count + 1));
  TFRT_TRY(output_copy_of(context, 1, TFRT_INT32, points, count));
  return starts ? output_copy_of(context, 2, TFRT_INT64, starts, count) : NULL;
}

/* TensorFlow refuses to encode noncharacters too. */
static bool is_character(int32_t point) {
  return point >= 0 && point <= 0x10FFFF && (point < 0xD800 || point > 0xDFFF) &&
         (point < 0xFDD0 || point > 0xFDEF) && (point & 0xFFFE) != 0xFFFE;
}

static tfrt_status encode_run(const void *state, tfrt_context *context) {
  const codec *op = state;
  const tfrt_tensor *values = tfrt_input(context, 0), *splits = tfrt_input(context, 1);
  TFRT_REQUIRE(values->rank == 1, "the code points must be a vector, but have shape %s",
               TFRT_SHAPE_TEXT(values));
  TFRT_TRY(tfrt_check_row_splits(splits, values->count));
  tfrt_tensor *output;
  TFRT_TRY(tfrt_output_vector(context, 0, TFRT_STRING, splits->count - 1, &output));
  tfrt_writer writer = tfrt_writer_make(context);
  for (int64_t row = 0, i = 0; row < output->count; row++) {
    for (int64_t end = tfrt_tensor_int_at(splits, row + 1); i < end; i++) {
      int32_t point = ((const int32_t *)values->data)[i];
      if (!is_character(point)) {
        TFRT_REQUIRE(op->policy != STRICT, "%d is no Unicode character", point);
        if (op->policy == IGNORE) continue;
        point = op->replacement;
      }
      tfrt_encode_point(op->to, point, &writer);
    }
    ((tfrt_bytes *)output->data)[row] = tfrt_writer_take(&writer);
  }
  return tfrt_writer_status(&writer);
}

static tfrt_status transcode(const void *state, tfrt_bytes string, tfrt_writer *writer) {
  const codec *op = state;
  for (size_t offset = 0; offset < string.size;) {
    int32_t point = -1;
    TFRT_TRY(next_point(op, string, &offset, &point));
    if (point >= 0) tfrt_encode_point(op->to, point, writer);
  }
  return NULL;
}

static tfrt_status transcode_run(const void *state, tfrt_context *context) {
  return tfrt_rewrite_each(state, context, transcode);
}

#define CODEC_STATE .state_size = sizeof(codec), .prepare = codec_prepare

const tfrt_kernel_def tfrt_unicode_kernels[] = {
    {.op = "UnicodeDecode", CODEC_STATE, .run = decode_run},
    {.op = "UnicodeDecodeWithOffsets", CODEC_STATE, .run = decode_run},
    {.op = "UnicodeEncode", CODEC_STATE, .run = encode_run},
    {.op = "UnicodeTranscode", CODEC_STATE, .run = transcode_run},
    {0},
};
