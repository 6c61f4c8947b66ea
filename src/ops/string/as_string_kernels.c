/* AsString: each element as printf would write it. */
#include "base/text.h"
#include "ops/string/strings.h"

enum { MAX_FIELD_SIZE = 1 << 20, LONGEST_DOUBLE = 320 };

typedef struct {
  char format[40];
  size_t room; /* Enough for any one number. */
  int64_t width;
  int precision;
  bool is_plain;
} as_string;

static tfrt_status as_string_prepare(tfrt_node *node, void *state) {
  as_string *op = state;
  tfrt_dtype dtype = tfrt_node_input_dtype(node, 0);
  int64_t width = tfrt_node_int(node, "width"), precision = tfrt_node_int(node, "precision");
  bool scientific = tfrt_node_bool(node, "scientific"), shortest = tfrt_node_bool(node, "shortest");
  bool is_float = tfrt_dtype_in(dtype, TFRT_FLOAT_TYPES | TFRT_COMPLEX_TYPES);
  const char *fills[] = {"", " ", "+", "-", "0", "#", NULL};
  const char *fill = fills[tfrt_node_choice(node, "fill", fills)];
  TFRT_REQUIRE(is_float || (!scientific && !shortest && precision < 0),
               "scientific, shortest and precision are for floats, not for %s",
               tfrt_dtype_name(dtype));
  TFRT_REQUIRE(!scientific || !shortest, "scientific and shortest exclude each other");
  TFRT_REQUIRE(width <= MAX_FIELD_SIZE && precision <= MAX_FIELD_SIZE,
               "width and precision must be at most %d", MAX_FIELD_SIZE);
  op->width = TFRT_MAX(width, 0);
  op->room = (size_t)(op->width + TFRT_MAX(precision, 0)) + LONGEST_DOUBLE;
  op->is_plain = width <= 0 && !*fill;
  const char *conversion = shortest ? "g" : scientific ? "e" : "f";
  if (!is_float) conversion = tfrt_dtype_in(dtype, TFRT_UNSIGNED_TYPES) ? PRIu64 : PRId64;
  /* A negative precision counts as none. */
  tfrt_snprintf(op->format, sizeof op->format, "%%%s%.0d.*%s", fill, (int)op->width, conversion);
  op->precision = (int)TFRT_MAX(precision, -1);
  return NULL;
}

static void add_real(const as_string *op, double real, tfrt_writer *writer) {
  char *room = tfrt_writer_reserve(writer, op->room);
  int size = room ? tfrt_snprintf(room, op->room, op->format, op->precision, real) : 0;
  if (size > 0) writer->next += size;
}

static void add_integer(const as_string *op, const tfrt_tensor *input, int64_t index,
                        tfrt_writer *writer) {
  int64_t integer = tfrt_tensor_int_at(input, index);
  if (op->is_plain && input->dtype != TFRT_UINT64) {
    tfrt_writer_add_integer(writer, integer);
    return;
  }
  char *room = tfrt_writer_reserve(writer, op->room);
  int size = room ? tfrt_snprintf(room, op->room, op->format, op->precision, integer) : 0;
  if (size > 0) writer->next += size;
}

static void add_complex(const as_string *op, const tfrt_tensor *input, int64_t index,
                        tfrt_writer *writer) {
  for (int64_t part = 2 * index; part < 2 * index + 2; part++) {
    tfrt_writer_add(writer, tfrt_bytes_of(part % 2 ? "," : "("));
    add_real(op,
             input->dtype == TFRT_COMPLEX64 ? ((const float *)input->data)[part]
                                            : ((const double *)input->data)[part],
             writer);
  }
  tfrt_writer_add(writer, tfrt_bytes_of(")"));
}

static void add_padded(const as_string *op, tfrt_bytes string, tfrt_writer *writer) {
  bool pads_right = op->format[1] == '-';
  if (pads_right) tfrt_writer_add(writer, string);
  for (size_t size = string.size; size < (size_t)op->width; size++)
    tfrt_writer_add(writer, tfrt_bytes_of(" "));
  if (!pads_right) tfrt_writer_add(writer, string);
}

static tfrt_status as_string_run(const void *state, tfrt_context *context) {
  const as_string *op = state;
  const tfrt_tensor *input = tfrt_input(context, 0);
  tfrt_tensor *output;
  TFRT_TRY(tfrt_output_for_each(context, TFRT_STRING, &output));
  tfrt_writer writer = tfrt_writer_make(context);
  for (int64_t i = 0; i < input->count; i++) {
    if (tfrt_dtype_in(input->dtype, TFRT_INTEGER_TYPES)) {
      add_integer(op, input, i, &writer);
    } else if (tfrt_dtype_in(input->dtype, TFRT_FLOAT_TYPES)) {
      add_real(op, tfrt_tensor_real_at(input, i), &writer);
    } else if (input->dtype == TFRT_STRING) {
      add_padded(op, tfrt_strings_of(input)[i], &writer);
    } else if (input->dtype == TFRT_BOOL) {
      tfrt_writer_add(&writer, tfrt_bytes_of(tfrt_tensor_int_at(input, i) ? "true" : "false"));
    } else {
      add_complex(op, input, i, &writer);
    }
    ((tfrt_bytes *)output->data)[i] = tfrt_writer_take(&writer);
  }
  return tfrt_writer_status(&writer);
}

const tfrt_kernel_def tfrt_as_string_kernels[] = {
    {.op = "AsString",
     .dtypes = TFRT_NUMBER_TYPES | TFRT_ONLY(TFRT_BOOL) | TFRT_ONLY(TFRT_STRING),
     TFRT_KERNEL_OF(as_string)},
    {0},
};
