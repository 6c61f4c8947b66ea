/* Replacing one op with the constants that it computes. */
#pragma once

#include "compiler/pass.h"

/* Whether its operands are constants, and its results could be. */
bool tfrt_op_can_fold(const tfrt_op *op);

/* If `is_required`, its results may have any size, and its failure is an error. Otherwise an op
 * that fails, or would make a huge result, just stays.
 *
 * A constant that this makes is freed when it has served to fold all its users. Such a one has a
 * true `mark.number`, which the caller must have made false for every other. */
tfrt_status tfrt_fold_op(tfrt_compilation *compilation, tfrt_op *op, bool is_required);
