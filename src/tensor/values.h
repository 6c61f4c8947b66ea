/* Reading the small tensors that steer an op: indices, axes, shapes and conditions. `what` names
 * the operand in an error. */
#pragma once

#include "tensor/tensor.h"

/* Element `index` of a tensor of any integer dtype, or bool. */
int64_t tfrt_tensor_wide_int_at(const tfrt_tensor *tensor, int64_t index);

static inline int64_t tfrt_tensor_int_at(const tfrt_tensor *tensor, int64_t index) {
  if (tensor->dtype == TFRT_INT32) return ((const int32_t *)tensor->data)[index];
  if (tensor->dtype == TFRT_INT64) return ((const int64_t *)tensor->data)[index];
  return tfrt_tensor_wide_int_at(tensor, index);
}

/* Element `index` of a tensor of any real dtype, or bool. */
double tfrt_tensor_real_at(const tfrt_tensor *tensor, int64_t index);

/* The one element of an integer tensor. */
tfrt_status tfrt_tensor_to_int(const tfrt_tensor *tensor, const char *what, int64_t *out_value);

/* The elements of an integer scalar or vector, as dims. Their signs are not checked. */
tfrt_status tfrt_tensor_to_shape(const tfrt_tensor *tensor, const char *what,
                                 tfrt_shape *out_shape);

/* As If and While judge: a scalar is true unless zero or "", another tensor unless empty. */
tfrt_status tfrt_tensor_to_bool(const tfrt_tensor *tensor, bool *out_value);
