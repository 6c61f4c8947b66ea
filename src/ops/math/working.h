/* For kernels that compute in a wider dtype than their tensors have, and round once at the end.
 * Where the two dtypes are the same, nothing is copied. */
#pragma once

#include "executor/kernel.h"
#include "ops/math/convert.h"

/* The elements of `input` as `working`. They last until the kernel ends. */
static inline tfrt_status tfrt_working_input(tfrt_context *context, const tfrt_tensor *input,
                                             tfrt_dtype working, const void **out_data) {
  *out_data = input->data;
  if (input->dtype == working) return NULL;
  void *copy = tfrt_scratch(context, (size_t)input->count, tfrt_element_size(working));
  if (!copy) return tfrt_out_of_memory();
  tfrt_convert((size_t)input->count, input->dtype, input->data, working, copy);
  *out_data = copy;
  return NULL;
}

/* Unset room for the elements of `output` as `working`. */
static inline tfrt_status tfrt_working_output(tfrt_context *context, tfrt_tensor *output,
                                              tfrt_dtype working, void **out_data) {
  *out_data = output->data;
  if (output->dtype == working) return NULL;
  *out_data = tfrt_scratch(context, (size_t)output->count, tfrt_element_size(working));
  return *out_data ? NULL : tfrt_out_of_memory();
}

static inline void tfrt_working_finish(tfrt_tensor *output, tfrt_dtype working, const void *data) {
  if (data == output->data) return;
  tfrt_convert((size_t)output->count, working, data, output->dtype, output->data);
}
