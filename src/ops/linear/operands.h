/* Brings operands to the few dtypes, and the one layout, that products and windows work in. */
#pragma once

#include "executor/kernel.h"

/* float32 for the floats of up to 32 bits; otherwise float64, int64 or complex128. */
static inline tfrt_dtype tfrt_compute_dtype(tfrt_dtype dtype) {
  if (tfrt_dtype_in(dtype, TFRT_ONLY(TFRT_FLOAT32) | TFRT_HALF_TYPES)) return TFRT_FLOAT32;
  if (tfrt_dtype_in(dtype, TFRT_COMPLEX_TYPES)) return TFRT_COMPLEX128;
  return dtype == TFRT_FLOAT64 ? TFRT_FLOAT64 : TFRT_INT64;
}

enum { TFRT_READ_CHANNELS_FIRST = 1, TFRT_READ_CONJUGATE = 2 };

tfrt_status tfrt_operand_convert(tfrt_context *context, const tfrt_tensor *tensor, tfrt_dtype dtype,
                                 int flags, const void **out_data);

/* The elements as `dtype`: the tensor's own, or in scratch memory, and never NULL. With
 * CHANNELS_FIRST, axis 1 is moved to the end. CONJUGATE is only for complex128. */
static inline tfrt_status tfrt_operand_read(tfrt_context *context, const tfrt_tensor *tensor,
                                            tfrt_dtype dtype, int flags, const void **out_data) {
  *out_data = tensor->data;
  if (TFRT_LIKELY(tensor->dtype == dtype && !flags && tensor->data)) return NULL;
  return tfrt_operand_convert(context, tensor, dtype, flags, out_data);
}

/* Swaps the last two axes of an array of three. */
void tfrt_swap_inner_axes(const tfrt_context *context, void *to, const void *from,
                          size_t element_size, int64_t outer, int64_t middle, int64_t inner);
