/* Writing float32 elementwise ops as the steps of one "fused.elementwise". */
#pragma once

#include "compiler/pass.h"

/* How many steps the op takes, or 0 if it cannot be fused. */
size_t tfrt_fused_step_count(const tfrt_compilation *compilation, const tfrt_op *op);

/* How many values the op stacks or concatenates, or 0 unless a run should do that itself. */
size_t tfrt_fused_part_count(const tfrt_op *op);

/* How an error names the op within a run. NULL without memory. */
const char *tfrt_fused_origin(tfrt_module *module, const tfrt_op *op);

/* Replaces ops that can be fused, in their order in one block, with one op where the last stood.
 * Only other members may use their results before that place. Overwrites the marks of ops and
 * values. */
tfrt_status tfrt_fuse_ops(tfrt_compilation *compilation, tfrt_op *const *members, size_t count);
