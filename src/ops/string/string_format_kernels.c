/* StringFormat: a template with a summary of a tensor at each placeholder. */
#include "base/text.h"
#include "ops/string/strings.h"

typedef struct {
  tfrt_bytes *pieces; /* The text around the placeholders. */
  int64_t edge;       /* Items shown at each end of an axis. */
} string_format;

static tfrt_status string_format_prepare(tfrt_node *node, void *state) {
  string_format *op = state;
  tfrt_bytes rest = tfrt_node_string(node, "template"),
             mark = tfrt_node_string(node, "placeholder");
  size_t input_count = node->op->operand_count, count = 0;
  int64_t edge = tfrt_node_int(node, "summarize");
  op->edge = edge < 0 ? INT64_MAX : edge;
  TFRT_REQUIRE(mark.size > 0, "the placeholder must not be empty");
  TFRT_TRY(TFRT_ARENA_NEW(node->arena, op->pieces, input_count + 1));
  for (const char *found; (found = memmem(rest.data, rest.size, mark.data, mark.size)); count++) {
    size_t size = (size_t)(found - rest.data);
    if (count < input_count) op->pieces[count] = tfrt_substring(rest, 0, size);
    rest = tfrt_substring(rest, size + mark.size, rest.size);
  }
  TFRT_REQUIRE(count == input_count, "the template has %zu placeholders for %zu inputs", count,
               input_count);
  op->pieces[count] = rest;
  for (size_t i = 0; i < input_count; i++) {
    tfrt_dtype dtype = tfrt_node_input_dtype(node, i);
    if (tfrt_dtype_in(dtype, TFRT_REAL_TYPES | TFRT_ONLY(TFRT_BOOL) | TFRT_ONLY(TFRT_STRING)))
      continue;
    return tfrt_status_create(TFRT_UNIMPLEMENTED, "cannot format %s", tfrt_dtype_name(dtype));
  }
  return NULL;
}

static void add_text(tfrt_writer *writer, const char *text) {
  tfrt_writer_add(writer, tfrt_bytes_of(text));
}

static void add_quoted(tfrt_writer *writer, tfrt_bytes string) {
  static const char special[] = "\n\r\t\"'\\", letters[] = "nrt\"'\\";
  add_text(writer, "\"");
  for (size_t i = 0; i < string.size; i++) {
    uint8_t byte = (uint8_t)string.data[i];
    const char *found = memchr(special, byte, sizeof special - 1);
    char text[8] = {(char)byte};
    if (found) {
      tfrt_snprintf(text, sizeof text, "\\%c", letters[found - special]);
    } else if (byte < ' ' || byte == 0x7F) {
      tfrt_snprintf(text, sizeof text, "\\%03o", byte);
    }
    add_text(writer, text);
  }
  add_text(writer, "\"");
}

/* With few digits if they read back equal, and otherwise with enough. */
static void format_real(char *text, size_t size, double real, bool is_double) {
  tfrt_snprintf(text, size, "%.*g", is_double ? 15 : 6, real);
  if (real == (is_double ? tfrt_strtod(text, NULL) : tfrt_strtof(text, NULL))) return;
  tfrt_snprintf(text, size, "%.*g", is_double ? 17 : 9, real);
}

static void add_element(tfrt_writer *writer, const tfrt_tensor *tensor, int64_t index) {
  char text[32] = "";
  if (tensor->dtype == TFRT_STRING) {
    add_quoted(writer, tfrt_strings_of(tensor)[index]);
  } else if (tfrt_dtype_in(tensor->dtype, TFRT_FLOAT_TYPES)) {
    format_real(text, sizeof text, tfrt_tensor_real_at(tensor, index),
                tensor->dtype == TFRT_FLOAT64);
  } else if (tensor->dtype == TFRT_UINT64) {
    tfrt_snprintf(text, sizeof text, "%" PRIu64, ((const uint64_t *)tensor->data)[index]);
  } else {
    tfrt_writer_add_integer(writer, tfrt_tensor_int_at(tensor, index));
  }
  add_text(writer, text);
}

static void add_gap(tfrt_writer *writer, int axis, int rank) {
  for (int i = axis + 1; i < rank; i++) add_text(writer, "\n");
  for (int i = axis + 1 < rank ? 0 : axis; i <= axis; i++) add_text(writer, " ");
}

/* Adds the slice that `index` picks among the axes before `axis`. Recurses once for each axis. */
static void add_slice(tfrt_writer *writer, const tfrt_tensor *tensor, int64_t edge, int axis,
                      int64_t index) {
  if (axis == tensor->rank) {
    add_element(writer, tensor, index);
    return;
  }
  add_text(writer, "[");
  for (int64_t i = 0, size = tensor->dims[axis]; i < size && !writer->failed; i++) {
    if (i) add_gap(writer, axis, tensor->rank);
    if (i == edge && size - edge > edge) {
      add_text(writer, "...");
      i = size - edge - 1;
    } else {
      add_slice(writer, tensor, edge, axis + 1, index * size + i);
    }
  }
  add_text(writer, "]");
}

static tfrt_status string_format_run(const void *state, tfrt_context *context) {
  const string_format *op = state;
  tfrt_writer writer = tfrt_writer_make(context);
  tfrt_writer_add(&writer, op->pieces[0]);
  for (size_t i = 0; i < tfrt_input_count(context); i++) {
    const tfrt_tensor *input = tfrt_input(context, i);
    if (input->count) {
      add_slice(&writer, input, op->edge, 0, 0);
    } else {
      add_text(&writer, "[]");
    }
    tfrt_writer_add(&writer, op->pieces[i + 1]);
  }
  TFRT_TRY(tfrt_writer_status(&writer));
  tfrt_bytes text = tfrt_writer_take(&writer);
  return tfrt_output_scalar(context, 0, TFRT_STRING, &text);
}

const tfrt_kernel_def tfrt_string_format_kernels[] = {
    {.op = "StringFormat", TFRT_KERNEL_OF(string_format)},
    {0},
};
