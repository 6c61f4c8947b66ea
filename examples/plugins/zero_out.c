/* A plug-in with the kernel for a custom op: ZeroOut keeps one element and clears the rest.
 *
 *   tfrt-fallback run examples/plugins/zero_out.mlir --plugin build/examples/zero_out.so ... */
#include <stdlib.h>
#include <string.h>
#include <tfrt_fallback/tfrt_fallback.h>

static tfrt_status prepare(void *user_data, const tfrt_kernel_node *node, void **out_state) {
  (void)user_data;
  int64_t index;
  tfrt_status status = tfrt_attribute_int(node, "preserve_index", &index);
  if (status) return status;
  *out_state = malloc(sizeof index);
  if (!*out_state) return tfrt_status_create(TFRT_RESOURCE_EXHAUSTED, "out of memory");
  memcpy(*out_state, &index, sizeof index);
  return NULL;
}

static tfrt_status run(void *state, tfrt_kernel_context *context) {
  size_t kept = (size_t) * (const int64_t *)state;
  const tfrt_tensor *x = tfrt_kernel_input(context, 0);
  if (!x || tfrt_tensor_dtype(x) != TFRT_INT32 || kept >= tfrt_tensor_count(x)) {
    return tfrt_status_create(TFRT_INVALID_ARGUMENT, "expected more than %zu int32 elements", kept);
  }
  void *y;
  tfrt_status status = tfrt_kernel_allocate_output(context, 0, TFRT_INT32, tfrt_tensor_dims(x),
                                                   tfrt_tensor_rank(x), &y);
  if (status) return status;
  memset(y, 0, tfrt_tensor_count(x) * sizeof(int32_t));
  ((int32_t *)y)[kept] = ((const int32_t *)tfrt_tensor_data(x))[kept];
  return NULL;
}

tfrt_status tfrt_plugin_register(tfrt_runtime *runtime) {
  tfrt_kernel kernel = {sizeof kernel,      .op = "ZeroOut", .is_pure = true,
                        .prepare = prepare, .destroy = free, .run = run};
  return tfrt_runtime_register_kernel(runtime, &kernel);
}
