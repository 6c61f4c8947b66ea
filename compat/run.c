/* Lends a request its inputs, and adopts its outputs. */
#include "run.h"

#include "tensor.h"

static tfrt_status adopt_all(tfrt_tensor *const *results, size_t count, TF_Tensor **outputs) {
  tfrt_status status = NULL;
  for (size_t i = 0; i < count; i++) {
    if (status) {
      tfrt_tensor_release(results[i]);
    } else {
      status = compat_tensor_adopt(results[i], &outputs[i]);
    }
  }
  for (size_t i = 0; status && i < count; i++) {
    TF_DeleteTensor(outputs[i]);
    outputs[i] = NULL;
  }
  return status;
}

tfrt_status compat_run(tfrt_runtime *runtime, const tfrt_signature *signature, int64_t timeout_ns,
                       TF_Tensor *const *inputs, TF_Tensor **outputs) {
  enum { ON_STACK = 128 };
  size_t input_count = tfrt_signature_input_count(signature);
  size_t output_count = tfrt_signature_output_count(signature), lent = 0;
  tfrt_tensor *few[ON_STACK], **values = few;
  if (input_count + output_count > ON_STACK) TRY(NEW(values, input_count + output_count));
  tfrt_status status = NULL;
  for (; !status && lent < input_count; lent++) {
    status = compat_tensor_lend(runtime, inputs[lent], &values[lent]);
    if (status) status = tfrt_status_annotate(status, "input %zu", lent);
  }
  tfrt_tensor **results = values + input_count;
  if (!status) {
    tfrt_run_options options = {sizeof options, .timeout_ns = timeout_ns};
    status = tfrt_signature_run(signature, timeout_ns == TFRT_FOREVER ? NULL : &options, values,
                                input_count, results, output_count);
  }
  if (!status) status = adopt_all(results, output_count, outputs);
  for (size_t i = 0; i < lent; i++) compat_tensor_take_back(inputs[i], values[i]);
  if (values != few) free(values);
  return status;
}
