/* Converts and transposes operands into scratch memory. */
#include "ops/linear/operands.h"

#include "ops/array/strided_copy.h"
#include "ops/math/convert.h"

void tfrt_swap_inner_axes(const tfrt_context *context, void *to, const void *from,
                          size_t element_size, int64_t outer, int64_t middle, int64_t inner) {
  tfrt_transpose(context, to, from, element_size, 3, (int64_t[]){outer, middle, inner},
                 (int[]){0, 2, 1});
}

tfrt_status tfrt_operand_convert(tfrt_context *context, const tfrt_tensor *tensor, tfrt_dtype dtype,
                                 int flags, const void **out_data) {
  size_t count = (size_t)tensor->count, size = tfrt_element_size(dtype);
  *out_data = tensor->data;
  if (tensor->dtype != dtype || flags & TFRT_READ_CONJUGATE || !count) {
    void *converted = tfrt_scratch(context, TFRT_MAX(count, 1), size);
    if (!converted) return tfrt_out_of_memory();
    *out_data = converted;
    if (!count) return NULL;
    tfrt_convert(count, tensor->dtype, tensor->data, dtype, converted);
    for (size_t i = 0; flags & TFRT_READ_CONJUGATE && i < count; i++) {
      ((double *)converted)[2 * i + 1] *= -1;
    }
  }
  if (flags & TFRT_READ_CHANNELS_FIRST) {
    void *moved = tfrt_scratch(context, count, size);
    if (!moved) return tfrt_out_of_memory();
    tfrt_swap_inner_axes(context, moved, *out_data, size, tensor->dims[0], tensor->dims[1],
                         tfrt_dims_product(tensor->dims, 2, tensor->rank));
    *out_data = moved;
  }
  return NULL;
}
