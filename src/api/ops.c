/* The list of native kernels. */
#include "tfrt_fallback/ops.h"

#include "api/runtime.h"
#include "ops/registry.h"

const char *tfrt_native_op(const tfrt_runtime *runtime, size_t index) {
  const tfrt_kernel_def *def;
  const char *last = "";
  for (size_t i = 0; (def = tfrt_registry_native(runtime->registry, i)); i++) {
    /* Only our own passes make "fused." ops. */
    if (strcmp(def->op, last) == 0 || tfrt_starts_with(def->op, "fused.")) continue;
    if (index-- == 0) return def->op;
    last = def->op;
  }
  return NULL;
}

bool tfrt_native_op_takes(const tfrt_runtime *runtime, const char *op, tfrt_dtype dtype) {
  const tfrt_kernel_def *def;
  for (size_t i = 0; (def = tfrt_registry_native(runtime->registry, i)); i++) {
    if (strcmp(def->op, op) == 0 && (!def->dtypes || tfrt_dtype_in(dtype, def->dtypes)))
      return true;
  }
  return false;
}
