#include "support/workloads.h"

test_workload test_workload_at(int index) {
  switch (index) {
    case 0:
      return (test_workload){
          TEST_DATA "/everything.mlir",
          {I32(SCALAR, 3), F32(DIMS(1, 2), 1, 2), STRINGS(DIMS(1, 2), "b!", "c")},
          F32(DIMS(1, 2), 10, 16)};
    case 1:
      return (test_workload){
          TEST_DATA "/mlp", {F32(DIMS(1, 4), 1, 2, 3, 4)}, F32(DIMS(1, 2), 7.5F, -1.5F)};
    case 2:
      return (test_workload){
          TEST_DATA "/vocabulary", {STRINGS(DIMS(2), "blue", "grey")}, I64(DIMS(2), 2, -1)};
    case 3: return (test_workload){TEST_DATA "/loop", {I64(SCALAR, 5)}, I64(SCALAR, 10)};
    case 4:
      return (test_workload){TEST_DATA "/batched", {F32(DIMS(1, 2), 1, 2)}, F32(DIMS(1, 2), 2, 4)};
    case 5:
      return (test_workload){TEST_DATA "/tf1", {F32(SCALAR, 5), F32(DIMS(1), 2)}, F32(DIMS(1), 11)};
    case 6:
      return (test_workload){TEST_DATA "/lowered.mlir",
                             {I32(SCALAR, 2), STRINGS(DIMS(4), "É", "b", "c", "é")},
                             I32(SCALAR, 103)};
    default:
      return (test_workload){
          TEST_DATA "/frames.pb", {I32(SCALAR, 6)}, I32(SCALAR, 8), "n", "collatz"};
  }
}

static tfrt_status find_signature(const test_workload *workload, tfrt_model *model,
                                  const tfrt_signature **out_signature) {
  if (!workload->fetch) return tfrt_model_find_signature(model, NULL, out_signature);
  tfrt_subgraph part = {sizeof part, &workload->feed, 1, &workload->fetch, 1};
  return tfrt_model_compile(model, &part, out_signature);
}

static tfrt_status check_and_release(const test_workload *workload, tfrt_tensor **outputs,
                                     size_t count) {
  const tfrt_tensor *found = outputs[count - 1], *expected = workload->expected;
  bool is_right = found->dtype == expected->dtype && found->count == expected->count &&
                  memcmp(found->data, expected->data, tfrt_tensor_size(expected)) == 0;
  for (size_t i = 0; i < count; i++) tfrt_tensor_release(outputs[i]);
  return is_right ? NULL
                  : tfrt_status_create(TFRT_INTERNAL, "%s gave a wrong answer", workload->path);
}

tfrt_status test_workload_start(const test_workload *workload, tfrt_model *model,
                                const tfrt_run_options *options, tfrt_future **out_future) {
  const tfrt_signature *signature;
  TFRT_TRY(find_signature(workload, model, &signature));
  return tfrt_signature_start(signature, options, workload->inputs,
                              tfrt_signature_input_count(signature), out_future);
}

tfrt_status test_workload_finish(const test_workload *workload, tfrt_model *model,
                                 tfrt_future *moved) {
  const tfrt_signature *signature;
  tfrt_tensor *outputs[TEST_MOST_PORTS];
  tfrt_status status = find_signature(workload, model, &signature);
  size_t count = status ? 0 : tfrt_signature_output_count(signature);
  tfrt_status_release(tfrt_future_wait(moved));
  if (!status) status = tfrt_future_outputs(moved, outputs, count);
  tfrt_future_release(moved);
  return status ? status : check_and_release(workload, outputs, count);
}

tfrt_status test_workload_run(const test_workload *workload, tfrt_model *model) {
  const tfrt_signature *signature;
  TFRT_TRY(find_signature(workload, model, &signature));
  tfrt_tensor *outputs[TEST_MOST_PORTS];
  size_t count = tfrt_signature_output_count(signature);
  TFRT_TRY(tfrt_signature_run(signature, NULL, workload->inputs,
                              tfrt_signature_input_count(signature), outputs, count));
  return check_and_release(workload, outputs, count);
}

tfrt_status test_workload_round(const test_workload *workload, tfrt_runtime *runtime) {
  tfrt_model *model;
  TFRT_TRY(tfrt_model_load(runtime, workload->path, NULL, &model));
  tfrt_future *future;
  tfrt_status status = test_workload_run(workload, model);
  if (!status) status = test_workload_start(workload, model, NULL, &future);
  if (!status) status = test_workload_finish(workload, model, future);
  tfrt_model_release(model);
  return status;
}
