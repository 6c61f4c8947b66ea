/* Measuring and cutting strings, by bytes or by UTF-8 characters. */
#include "ops/string/strings.h"

/* The state is whether the unit is characters. */
static tfrt_status unit_prepare(tfrt_node *node, void *state) {
  *(bool *)state = tfrt_node_choice(node, "unit", (const char *[]){"BYTE", "UTF8_CHAR", NULL});
  return NULL;
}

static bool starts_character(char byte) { return ((uint8_t)byte & 0xC0) != 0x80; }

static size_t length_of(tfrt_bytes string, bool in_characters) {
  if (!in_characters) return string.size;
  size_t length = 0;
  for (size_t i = 0; i < string.size; i++) length += starts_character(string.data[i]);
  return length;
}

static tfrt_status string_length_run(const void *state, tfrt_context *context) {
  tfrt_tensor *output;
  TFRT_TRY(tfrt_output_for_each(context, TFRT_INT32, &output));
  const tfrt_bytes *strings = tfrt_strings_of(tfrt_input(context, 0));
  for (int64_t i = 0; i < output->count; i++) {
    size_t length = length_of(strings[i], *(const bool *)state);
    TFRT_REQUIRE(length <= INT32_MAX, "an int32 cannot hold the length %zu", length);
    ((int32_t *)output->data)[i] = (int32_t)length;
  }
  return NULL;
}

static tfrt_status string_strip_run(const void *state, tfrt_context *context) {
  (void)state;
  tfrt_tensor *output;
  TFRT_TRY(tfrt_output_for_each(context, TFRT_STRING, &output));
  const tfrt_bytes *strings = tfrt_strings_of(tfrt_input(context, 0));
  for (int64_t i = 0; i < output->count; i++)
    ((tfrt_bytes *)output->data)[i] = tfrt_strip(strings[i]);
  return NULL;
}

/* The offset that lies `count` units past `offset`, or the string's end. */
static size_t advance(tfrt_bytes string, size_t offset, uint64_t count, bool in_characters) {
  if (!in_characters) return offset + TFRT_MIN(count, string.size - offset);
  for (; count && offset < string.size; count--) {
    do {
      offset++;
    } while (offset < string.size && !starts_character(string.data[offset]));
  }
  return offset;
}

/* The offset of a position, which counts from the end if it is negative. False if it is outside. */
static bool locate(tfrt_bytes string, int64_t position, bool in_characters, size_t *out_offset) {
  if (position >= 0) {
    size_t before = advance(string, 0, position ? (uint64_t)position - 1 : 0, in_characters);
    *out_offset = advance(string, before, position > 0, in_characters);
    return position == 0 || before < string.size;
  }
  size_t offset = string.size;
  while (position < 0 && offset)
    position += starts_character(string.data[--offset]) || !in_characters;
  *out_offset = offset;
  return position == 0;
}

static int64_t dim_from_end(const tfrt_tensor *tensor, int back) {
  return back < tensor->rank ? tensor->dims[tensor->rank - 1 - back] : 1;
}

/* The element of `source` that broadcasts to element `index` of `result`. */
static int64_t source_index(const tfrt_tensor *source, const tfrt_tensor *result, int64_t index) {
  if (source->count == result->count) return index;
  int64_t offset = 0, step = 1;
  for (int back = 0; back < source->rank; back++) {
    offset += index % dim_from_end(result, back) % dim_from_end(source, back) * step;
    index /= dim_from_end(result, back);
    step *= dim_from_end(source, back);
  }
  return offset;
}

static tfrt_status output_broadcast(tfrt_context *context, const tfrt_tensor *input,
                                    const tfrt_tensor *positions, tfrt_tensor **out_tensor) {
  int rank = TFRT_MAX(input->rank, positions->rank);
  int64_t dims[TFRT_MAX_RANK];
  for (int back = 0; back < rank; back++) {
    int64_t a = dim_from_end(input, back), b = dim_from_end(positions, back);
    TFRT_REQUIRE(a == b || a == 1 || b == 1,
                 "the shapes %s of the input and %s of pos do not broadcast",
                 TFRT_SHAPE_TEXT(input), TFRT_SHAPE_TEXT(positions));
    dims[rank - 1 - back] = a == 1 ? b : a;
  }
  return tfrt_output(context, 0, TFRT_STRING, rank, dims, out_tensor);
}

static tfrt_status substr_run(const void *state, tfrt_context *context) {
  bool in_characters = *(const bool *)state;
  const tfrt_tensor *input = tfrt_input(context, 0), *positions = tfrt_input(context, 1);
  const tfrt_tensor *lengths = tfrt_input(context, 2);
  TFRT_REQUIRE(tfrt_tensor_same_shape(positions, lengths),
               "pos and len must have one shape, but have %s and %s", TFRT_SHAPE_TEXT(positions),
               TFRT_SHAPE_TEXT(lengths));
  tfrt_tensor *output;
  TFRT_TRY(output_broadcast(context, input, positions, &output));
  for (int64_t i = 0; i < output->count; i++) {
    tfrt_bytes string = tfrt_strings_of(input)[source_index(input, output, i)];
    int64_t range = source_index(positions, output, i),
            position = tfrt_tensor_int_at(positions, range);
    size_t begin;
    TFRT_REQUIRE(locate(string, position, in_characters, &begin),
                 "position %" PRId64 " is outside the string '%.*s', of length %zu", position,
                 TFRT_BYTES_ARGS(string), length_of(string, in_characters));
    /* As in TensorFlow, a negative length takes the rest of the bytes, but no characters. */
    int64_t length = tfrt_tensor_int_at(lengths, range);
    if (length < 0 && in_characters) length = 0;
    size_t end = advance(string, begin, (uint64_t)length, in_characters);
    ((tfrt_bytes *)output->data)[i] = tfrt_substring(string, begin, end);
  }
  return NULL;
}

#define UNIT_STATE .state_size = sizeof(bool), .prepare = unit_prepare

const tfrt_kernel_def tfrt_substring_kernels[] = {
    {.op = "StringLength", UNIT_STATE, .run = string_length_run},
    {.op = "StringStrip", .run = string_strip_run},
    {.op = "Substr", UNIT_STATE, .run = substr_run},
    {0},
};
