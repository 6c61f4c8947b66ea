/* A runtime's kernels, by op name. */
#pragma once

#include "ops/kernel_def.h"

typedef struct tfrt_registry tfrt_registry;

/* Starts with the native kernels. */
tfrt_status tfrt_registry_create(tfrt_memory *memory, tfrt_registry **out_registry);
void tfrt_registry_destroy(tfrt_registry *registry);

/* Where ops go that have no kernel here: NULL, unless it is set before the first use. Borrowed. */
struct tfrt_fallback *tfrt_registry_fallback(const tfrt_registry *registry);
void tfrt_registry_set_fallback(tfrt_registry *registry, struct tfrt_fallback *fallback);

/* The start of a block from tfrt_allocate. Its op is "host.OP". */
typedef struct tfrt_registered_kernel {
  tfrt_kernel_def def;
  struct tfrt_registered_kernel *next;
} tfrt_registered_kernel;

/* Takes over a kernel of the host's. Thread-safe. */
void tfrt_registry_add(tfrt_registry *registry, tfrt_registered_kernel *moved);

/* The newest of those for the op, under either name, else NULL. */
const tfrt_kernel_def *tfrt_registry_find_registered(const tfrt_registry *registry,
                                                     const tfrt_op *op);

/* The kernel for an op and its dtype, else NULL. */
const tfrt_kernel_def *tfrt_registry_find(const tfrt_registry *registry, const tfrt_op *op);

/* Whether there is a kernel of that name, for any dtype. */
bool tfrt_registry_has(const tfrt_registry *registry, const char *name);

/* Where an op has no kernel: the name of its dtype if other dtypes have one, else NULL. */
const char *tfrt_registry_missing_dtype(const tfrt_registry *registry, const tfrt_op *op);

/* The native kernels, in order of op name. NULL past the end. */
const tfrt_kernel_def *tfrt_registry_native(const tfrt_registry *registry, size_t index);

/* A kernel, prepared for one op. */
typedef struct {
  const tfrt_kernel_def *def;
  const void *state;
  size_t cache_size;
} tfrt_bound_kernel;

/* Verifies `op`, and finds and prepares its kernel, with its state in `arena`. Fails with
 * UNIMPLEMENTED if there is none. `linker` may be NULL. */
tfrt_status tfrt_kernel_bind(tfrt_environment *environment, const tfrt_module *module,
                             const tfrt_op *op, tfrt_arena *arena, tfrt_linker *linker,
                             tfrt_bound_kernel *out_kernel);

/* Binds and runs a synchronous op on `inputs`, one for each operand, and keeps nothing. */
tfrt_status tfrt_op_evaluate(tfrt_environment *environment, const tfrt_module *module,
                             const tfrt_op *op, tfrt_tensor *const *inputs,
                             tfrt_tensor **out_outputs);

/* Likewise, but fails with RESOURCE_EXHAUSTED rather than make a tensor far larger than the inputs:
 * a few bytes can ask for a huge Fill, in a branch that is never taken. */
tfrt_status tfrt_op_evaluate_modestly(tfrt_environment *environment, const tfrt_module *module,
                                      const tfrt_op *op, tfrt_tensor *const *inputs,
                                      tfrt_tensor **out_outputs);
