/* Finding the stretches of a function's instructions that a frame may put on a tape. */
#pragma once

#include "base/arena.h"
#include "executor/plan.h"

/* Copies the callable's instructions to `arena`. If it `wants_tapes`, a TFRT_TAPE goes before each
 * stretch that could gain from one. */
tfrt_status tfrt_finish_instructions(tfrt_callable *callable, tfrt_arena *arena, bool wants_tapes);
