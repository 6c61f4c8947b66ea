/* Reading the bytes of each string as a row of numbers. */
#include "base/byte_order.h"
#include "ops/string/strings.h"

typedef struct {
  tfrt_dtype dtype;
  bool is_little_endian;
} decode_raw;

static tfrt_status decode_raw_prepare(tfrt_node *node, void *state) {
  *(decode_raw *)state =
      (decode_raw){tfrt_node_output_dtype(node, 0), tfrt_node_bool(node, "little_endian")};
  return NULL;
}

/* Each string is cut, or filled with zeros, to `row_size` bytes. */
static tfrt_status output_rows(const decode_raw *op, tfrt_context *context, size_t row_size) {
  const tfrt_tensor *input = tfrt_input(context, 0);
  size_t element_size = tfrt_element_size(op->dtype);
  TFRT_REQUIRE(row_size % element_size == 0, "%zu bytes are no whole number of %s values", row_size,
               tfrt_dtype_name(op->dtype));
  tfrt_shape shape;
  tfrt_tensor_get_shape(input, &shape);
  TFRT_TRY(tfrt_shape_push(&shape, (int64_t)(row_size / element_size)));
  tfrt_tensor *output;
  TFRT_TRY(tfrt_output(context, 0, op->dtype, shape.rank, shape.dims, &output));
  char *bytes = output->data;
  for (size_t i = 0; i < (size_t)input->count; i++) {
    size_t size = TFRT_MIN(tfrt_strings_of(input)[i].size, row_size);
    tfrt_copy(bytes + i * row_size, tfrt_strings_of(input)[i].data, size);
    memset(bytes + i * row_size + size, 0, row_size - size);
  }
  size_t total = tfrt_tensor_size(output);
  for (size_t i = 0; op->dtype == TFRT_BOOL && i < total; i++) bytes[i] = bytes[i] != 0;
  if (!op->is_little_endian) {
    tfrt_swap_bytes(bytes, total, element_size >> tfrt_dtype_in(op->dtype, TFRT_COMPLEX_TYPES));
  }
  return NULL;
}

static tfrt_status decode_raw_run(const void *state, tfrt_context *context) {
  const tfrt_tensor *input = tfrt_input(context, 0);
  const tfrt_bytes *strings = input->data;
  for (int64_t i = 1; i < input->count; i++) {
    TFRT_REQUIRE(strings[i].size == strings[0].size,
                 "all strings must have one size, but string 0 has %zu bytes and string %" PRId64
                 " has %zu",
                 strings[0].size, i, strings[i].size);
  }
  return output_rows(state, context, input->count ? strings[0].size : 0);
}

static tfrt_status decode_padded_raw_run(const void *state, tfrt_context *context) {
  int64_t length;
  TFRT_TRY(tfrt_tensor_to_int(tfrt_input(context, 1), "fixed_length", &length));
  TFRT_REQUIRE(length > 0, "fixed_length must be positive, not %" PRId64, length);
  return output_rows(state, context, (size_t)length);
}

const tfrt_kernel_def tfrt_decode_raw_kernels[] = {
    {.op = "DecodeRaw", TFRT_KERNEL_OF(decode_raw)},
    {.op = "DecodePaddedRaw",
     .state_size = sizeof(decode_raw),
     .prepare = decode_raw_prepare,
     .run = decode_padded_raw_run},
    {0},
};
