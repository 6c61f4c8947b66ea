/* Puts a fused run on a tape, for the shapes of the layout that it has just run by. */
#pragma once

#include "executor/taping.h"
#include "ops/math/fused/layout.h"

/* That layout, with a copy of its ports that stand for the op's inputs and its first `outputs`
 * outputs. The caller points any further ones. False if the layout has not lasted. */
bool tfrt_fused_taped_layout(const tfrt_fused_program *program, tfrt_taping *taping, size_t outputs,
                             tfrt_fused_layout *out_layout);

bool tfrt_fused_tape(const tfrt_fused_program *program, tfrt_taping *taping,
                     const tfrt_fused_layout *layout);
