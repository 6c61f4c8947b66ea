/* Writing float32 elementwise ops as the steps of one "fused.elementwise". */
#pragma once

#include "compiler/pass.h"

/* How many steps the op takes, or 0 if it cannot be fused. */
size_t tfrt_fused_step_count(const tfrt_compilation *compilation, const tfrt_op *op);

/* Replaces ops that can be fused, in their order in one block, with one op where the last stood.
 * Only other members may use their results before that place. Overwrites the marks of ops and
 * values. */
tfrt_status tfrt_fuse_ops(tfrt_compilation *compilation, tfrt_op *const *members, size_t count);
