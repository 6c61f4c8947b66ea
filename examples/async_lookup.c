/* An asynchronous kernel: PriceLookup hands its keys to a thread that stands for a remote store,
 * and that thread completes it. No worker waits meanwhile. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tfrt_fallback/tfrt_fallback.h>
#include <unistd.h>

static const char program[] =
    "func.func @total(%items: tensor<?x!tf_type.string>) -> tensor<f32> {\n"
    "  %prices = \"tf.PriceLookup\"(%items) : (tensor<?x!tf_type.string>) -> tensor<?xf32>\n"
    "  %axis = \"tf.Const\"() {value = dense<0> : tensor<i32>} : () -> tensor<i32>\n"
    "  %total = \"tf.Sum\"(%prices, %axis) : (tensor<?xf32>, tensor<i32>) -> tensor<f32>\n"
    "  return %total : tensor<f32>\n"
    "}\n";

static tfrt_status look_up(tfrt_kernel_context *context) {
  const tfrt_tensor *items = tfrt_kernel_input(context, 0);
  void *prices;
  tfrt_status status = tfrt_kernel_allocate_output(
      context, 0, TFRT_FLOAT32, tfrt_tensor_dims(items), tfrt_tensor_rank(items), &prices);
  for (size_t i = 0; !status && i < tfrt_tensor_count(items); i++) {
    const char *item = tfrt_tensor_string(items, i, NULL);
    ((float *)prices)[i] = item && strcmp(item, "cake") == 0 ? 4.0F : 2.5F;
  }
  return status;
}

/* The store's thread. Contexts reach it through a pipe, until that is closed. */
static void *serve(void *pipe_ends) {
  tfrt_kernel_context *context;
  while (read(((int *)pipe_ends)[0], &context, sizeof context) == sizeof context) {
    tfrt_kernel_complete(context, tfrt_kernel_should_stop(context)
                                      ? tfrt_status_create(TFRT_CANCELLED, "not needed")
                                      : look_up(context));
  }
  return NULL;
}

static void start(void *pipe_ends, tfrt_kernel_context *context) {
  if (write(((int *)pipe_ends)[1], &context, sizeof context) != sizeof context) {
    tfrt_kernel_complete(context, tfrt_status_create(TFRT_UNAVAILABLE, "the store is gone"));
  }
}

int main(void) {
  int pipe_ends[2];
  pthread_t store;
  if (pipe(pipe_ends) || pthread_create(&store, NULL, serve, pipe_ends)) return EXIT_FAILURE;

  tfrt_runtime *runtime = NULL;
  tfrt_model *model = NULL;
  const tfrt_signature *signature = NULL;
  tfrt_tensor *items = NULL, *total = NULL;
  tfrt_kernel kernel = {sizeof kernel, .op = "PriceLookup", .user_data = pipe_ends, .start = start};
  tfrt_status status = tfrt_runtime_create(NULL, &runtime);
  if (!status) status = tfrt_runtime_register_kernel(runtime, &kernel);
  if (!status)
    status = tfrt_model_load_from_memory(runtime, program, strlen(program), NULL, &model);
  if (!status) status = tfrt_model_find_signature(model, "total", &signature);
  if (!status) {
    status = tfrt_tensor_create_strings(runtime, (int64_t[]){2}, 1, (const char *[]){"tea", "cake"},
                                        NULL, 2, &items);
  }
  if (!status) status = tfrt_signature_run(signature, NULL, &items, 1, &total, 1);
  if (!status) printf("total %g\n", *(const float *)tfrt_tensor_data(total));
  if (status) fprintf(stderr, "%s\n", tfrt_status_message(status));

  close(pipe_ends[1]);
  pthread_join(store, NULL);
  int exit_code = status ? EXIT_FAILURE : EXIT_SUCCESS;
  tfrt_status_release(status);
  tfrt_tensor_release(items);
  tfrt_tensor_release(total);
  tfrt_model_release(model);
  tfrt_runtime_release(runtime);
  return exit_code;
}
