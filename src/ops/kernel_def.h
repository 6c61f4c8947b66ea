/* How a kernel is declared. A file src/ops/FAMILY/NAME_kernels.c defines the table
 * `const tfrt_kernel_def tfrt_NAME_kernels[]`, which ends with {0}; the build finds it. */
#pragma once

#include "executor/taping.h"
#include "ops/node.h"

typedef struct tfrt_kernel_def {
  const char *op; /* "MatMul" for "tf.MatMul"; in full for another dialect. */
  /* The dtypes that it takes for the attribute `type_attr` ("T" if NULL). 0 takes any. Of an op's
   * kernels, the first that fits is used. */
  tfrt_dtype_set dtypes;
  const char *type_attr;

  /* `prepare` does the choosing once, at load, into `state_size` zeroed bytes. If it answers
   * UNIMPLEMENTED, the op counts as having no native kernel. Without it the state is `config`. */
  size_t state_size;
  tfrt_status (*prepare)(tfrt_node *node, void *state);
  const void *config; /* Tells apart the ops that share these functions. */

  tfrt_run_fn *run; /* One of these two. */
  tfrt_start_fn *start;
  tfrt_tape_fn *tape; /* Optional: repeats a `run` on small values at less cost. */

  /* For an op outside the "tf" dialect: it has effects, so it keeps its place and is never folded.
   */
  bool is_stateful;
} tfrt_kernel_def;
