/* usage: hello tests/data/half_plus_two
 * Loads a model, runs it on the host's own buffer, and prints the answer. */
#include <stdio.h>
#include <tfrt_fallback/tfrt_fallback.h>

int main(int argc, char **argv) {
  tfrt_runtime *runtime = NULL;
  tfrt_model *model = NULL;
  const tfrt_signature *serve = NULL;
  tfrt_tensor *x = NULL, *y = NULL;
  const float values[] = {1, 2, 5};

  tfrt_status status = tfrt_runtime_create(NULL, &runtime);
  if (!status) status = tfrt_model_load(runtime, argc > 1 ? argv[1] : "", NULL, &model);
  if (!status) status = tfrt_model_find_signature(model, "serving_default", &serve);
  if (!status) {
    status = tfrt_tensor_wrap(runtime, TFRT_FLOAT32, (int64_t[]){3}, 1, values, sizeof values, NULL,
                              NULL, &x);
  }
  if (!status) status = tfrt_signature_run(serve, NULL, &x, 1, &y, 1);

  if (status) fprintf(stderr, "%s\n", tfrt_status_message(status));
  for (size_t i = 0; y && i < tfrt_tensor_count(y); i++) {
    printf("%g\n", ((const float *)tfrt_tensor_data(y))[i]);
  }
  int exit_code = status != NULL;
  tfrt_status_release(status);
  tfrt_tensor_release(x);
  tfrt_tensor_release(y);
  tfrt_model_release(model);
  tfrt_runtime_release(runtime);
  return exit_code;
}
