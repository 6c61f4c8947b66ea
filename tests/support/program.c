#include "support/program.h"

#include "api/model.h"

int32_t test_worker_setting(int index) {
  static const int32_t counts[TEST_WORKER_SETTINGS] = {TFRT_NO_WORKERS, 1, 2, 16};
  return counts[index];
}

static void *allocate(void *memory, size_t size) { return tfrt_allocate(memory, 1, size); }

static void deallocate(void *memory, void *pointer, size_t size) {
  (void)memory;
  (void)size;
  tfrt_free(pointer);
}

static void release_runtime(void *runtime) { tfrt_runtime_release(runtime); }
static void release_model(void *model) { tfrt_model_release(model); }

tfrt_runtime *test_runtime(int32_t worker_count) {
  return test_runtime_with_fallback(worker_count, "off");
}

tfrt_runtime *test_runtime_with_fallback(int32_t worker_count, const char *fallback) {
  tfrt_runtime_options options = {
      sizeof options,       .user_data = test_memory(), .worker_count = worker_count,
      .allocate = allocate, .deallocate = deallocate,   .fallback = fallback};
  tfrt_runtime *runtime;
  ASSERT_OK(tfrt_runtime_create(&options, &runtime));
  test_defer(release_runtime, runtime);
  return runtime;
}

tfrt_status test_try_program(tfrt_runtime *runtime, const char *mlir, tfrt_model **out_model) {
  tfrt_model *model;
  TFRT_TRY(tfrt_model_load_from_memory(runtime, mlir, strlen(mlir), NULL, &model));
  test_defer(release_model, model);
  if (out_model) *out_model = model;
  return NULL;
}

tfrt_model *test_program(tfrt_runtime *runtime, const char *mlir) {
  tfrt_model *model = NULL;
  ASSERT_OK(test_try_program(runtime, mlir, &model));
  return model;
}

tfrt_model *test_model(tfrt_runtime *runtime, const char *name, const tfrt_model_options *options) {
  tfrt_arena arena = tfrt_arena_make(test_memory());
  tfrt_model *model;
  if (name[0] != '/') name = tfrt_arena_format(&arena, "%s/%s", TEST_DATA, name);
  ASSERT_OK(tfrt_model_load(runtime, name, options, &model));
  tfrt_arena_deinit(&arena);
  test_defer(release_model, model);
  return model;
}

const tfrt_signature *test_signature(const tfrt_model *model, const char *name) {
  const tfrt_signature *signature;
  ASSERT_OK(tfrt_model_find_signature(model, name, &signature));
  return signature;
}

tfrt_status test_try_call(const test_call *call, tfrt_tensor ***out_outputs) {
  size_t count = tfrt_signature_output_count(call->signature);
  tfrt_tensor **outputs = tfrt_allocate(test_memory(), count, sizeof(tfrt_tensor *));
  test_defer(tfrt_free, outputs);
  TFRT_TRY(tfrt_signature_run(call->signature, call->options, call->inputs, call->input_count,
                              outputs, count));
  for (size_t i = 0; i < count; i++) test_defer(tfrt_tensor_cleanup, outputs[i]);
  if (out_outputs) *out_outputs = outputs;
  return NULL;
}

tfrt_tensor **test_run_call(const test_call *call, const char *file, int line) {
  tfrt_tensor **outputs = NULL;
  test_assert_status(test_try_call(call, &outputs), TFRT_OK, "", file, line);
  return outputs;
}

size_t test_count_ops(const tfrt_model *model, const char *name) {
  size_t count = 0;
  TFRT_FOR_EACH_NESTED_OP (op, &model->imported.module->body) {
    count += tfrt_op_is(op, name);
  }
  return count;
}
