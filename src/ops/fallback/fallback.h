/* What the rest of the library sees of the fallback, which runs ops in libtensorflow. */
#pragma once

#include "ops/registry.h"

/* A runtime's way to libtensorflow. Thread-safe. */
typedef struct tfrt_fallback tfrt_fallback;

/* `setting` is as in tfrt_runtime_options. Opens nothing yet. The result is NULL for "off". */
tfrt_status tfrt_fallback_create(tfrt_memory *memory, const char *setting,
                                 tfrt_fallback **out_fallback);
void tfrt_fallback_destroy(tfrt_fallback *fallback);

/* Opens the library now, or says why not. These two accept NULL. */
tfrt_status tfrt_fallback_require(tfrt_fallback *fallback);
tfrt_status tfrt_fallback_load_ops(tfrt_fallback *fallback, const char *path);

/* Lends a module the definitions of the ops that were loaded so. `fallback` may be NULL. */
tfrt_status tfrt_fallback_define_ops(tfrt_fallback *fallback, tfrt_module *module);

/* The rest is for the thread that compiles a model. */

/* An op that must fall back although it has a native kernel is renamed "fallback.X". */
#define TFRT_FALLBACK_DIALECT "fallback."

static inline bool tfrt_op_is_for_fallback(const tfrt_op *op) {
  return tfrt_starts_with(op->name, TFRT_FALLBACK_DIALECT);
}

/* As tfrt_op_short_name, but "X" for such an op. */
static inline const char *tfrt_op_plain_name(const tfrt_op *op) {
  return tfrt_op_is_for_fallback(op) ? op->name + strlen(TFRT_FALLBACK_DIALECT)
                                     : tfrt_op_short_name(op);
}

/* Whether libtensorflow is at hand and has a kernel for the op "X". It is opened to find out. */
tfrt_status tfrt_fallback_has_kernel(tfrt_environment *environment, const char *name,
                                     bool *out_has_kernel);

/* Whether that has been asked, and the answer was yes. */
bool tfrt_fallback_is_used_for(const tfrt_environment *environment, const char *name);

/* Whether the op "X" can reach beyond the model, to files, the network or the process. */
bool tfrt_fallback_is_guarded(const char *name);

/* Gives TensorFlow the functions that `op` refers to, and notes that on the op. It must come before
 * passes put ops of our own in them. A refusal is kept for tfrt_fallback_bind to report. */
tfrt_status tfrt_fallback_export_callees(tfrt_environment *environment, tfrt_module *module,
                                         tfrt_op *op);

/* As tfrt_kernel_bind, for an asynchronous kernel. Fails with UNIMPLEMENTED if there is none. */
tfrt_status tfrt_fallback_bind(tfrt_environment *environment, const tfrt_op *op, tfrt_arena *arena,
                               tfrt_bound_kernel *out_kernel);

/* Why the fallback did not take the ops that have no kernel, and what to do about it. */
const char *tfrt_fallback_advice(const tfrt_environment *environment);
