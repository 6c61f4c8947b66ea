/* Small things for kernels that move elements by their size, whatever their dtype. */
#include "ops/array/elements.h"

#include <inttypes.h>

#include "ops/array/strided_copy.h"
#include "tensor/half.h"

const tfrt_bytes tfrt_zero_element = {NULL, 0};

void tfrt_store_real(tfrt_tensor *tensor, int64_t index, double value) {
  if (tensor->dtype == TFRT_FLOAT32) {
    ((float *)tensor->data)[index] = (float)value;
  } else if (tensor->dtype == TFRT_FLOAT64) {
    ((double *)tensor->data)[index] = value;
  } else {
    ((uint16_t *)tensor->data)[index] = tensor->dtype == TFRT_FLOAT16
                                            ? tfrt_float16_from_float((float)value)
                                            : tfrt_bfloat16_from_float((float)value);
  }
}

tfrt_status tfrt_require_fits(int64_t value, tfrt_dtype dtype, const char *what) {
  int64_t limit = dtype == TFRT_INT32 ? INT32_MAX : dtype == TFRT_INT16 ? INT16_MAX : INT64_MAX;
  TFRT_REQUIRE(value <= limit, "%s is %" PRId64 ", which does not fit %s", what, value,
               tfrt_dtype_name(dtype));
  return NULL;
}

tfrt_status tfrt_output_ints(tfrt_context *context, size_t output, tfrt_dtype dtype,
                             const int64_t *values, int64_t count) {
  tfrt_tensor *result;
  TFRT_TRY(tfrt_output_vector(context, output, dtype, count, &result));
  for (int64_t i = 0; i < count; i++) {
    TFRT_TRY(tfrt_require_fits(values[i], dtype, "a size"));
    tfrt_store_int(result, i, values[i]);
  }
  return NULL;
}

tfrt_status tfrt_widen_ints(tfrt_context *context, const tfrt_tensor *tensor,
                            const int64_t **out_values) {
  if (tensor->dtype == TFRT_INT64) {
    *out_values = tensor->data;
    return NULL;
  }
  int64_t *values;
  TFRT_TRY(TFRT_SCRATCH(context, values, (size_t)tensor->count));
  int64_t count = tensor->count;
  if (tensor->dtype == TFRT_INT32) {
    const int32_t *narrow = tensor->data;
    for (int64_t i = 0; i < count; i++) values[i] = narrow[i];
  } else {
    for (int64_t i = 0; i < count; i++) values[i] = tfrt_tensor_int_at(tensor, i);
  }
  *out_values = values;
  return NULL;
}

tfrt_status tfrt_output_zeros(tfrt_context *context, size_t output, tfrt_dtype dtype, int rank,
                              const int64_t *dims, tfrt_tensor **out_tensor) {
  TFRT_TRY(tfrt_output(context, output, dtype, rank, dims, out_tensor));
  tfrt_fill_tensor(context, *out_tensor, &tfrt_zero_element);
  return NULL;
}

tfrt_status tfrt_output_part(tfrt_context *context, size_t output, size_t input, int64_t first,
                             int rank, const int64_t *dims) {
  /* Up to here, a copy costs less than counting a reference to the input. */
  enum { COPIED_BYTES = 256 };
  const tfrt_tensor *whole = tfrt_input(context, input);
  size_t size = tfrt_element_size(whole->dtype);
  for (int i = 0; i < rank; i++) size *= (size_t)dims[i];
  if (size > COPIED_BYTES || (size && !tfrt_dtype_in(whole->dtype, TFRT_PLAIN_TYPES))) {
    return tfrt_output_view(context, output, input, first, rank, dims);
  }
  tfrt_tensor *part;
  TFRT_TRY(tfrt_output(context, output, whole->dtype, rank, dims, &part));
  if (size) tfrt_move(part->data, tfrt_element_at(whole, first), size);
  return NULL;
}

tfrt_status tfrt_output_reshaped(tfrt_context *context, int rank, const int64_t *dims) {
  const tfrt_tensor *input = tfrt_input(context, 0);
  if (tfrt_dims_equal(rank, dims, input->rank, input->dims)) {
    tfrt_output_forward(context, 0, 0);
    return NULL;
  }
  /* A tensor that nothing else will see just gets new dims, if they fit before its elements. */
  if (input->flags || !input->count || (unsigned)rank > context->pool->max_rank ||
      !tfrt_input_is_last_use(context, 0) ||
      (const char *)input->data - (const char *)input->dims < rank * (ptrdiff_t)sizeof *dims) {
    return tfrt_output_part(context, 0, 0, 0, rank, dims);
  }
  tfrt_tensor *same = tfrt_take_input(context, 0);
  same->rank = (uint8_t)rank;
  for (int i = 0; i < rank; i++) same->dims[i] = dims[i];
  tfrt_output_set(context, 0, same);
  return NULL;
}
