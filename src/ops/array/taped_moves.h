/* Puts ops that only move elements on a tape. Their kernels show where each one goes, by running on
 * elements that are their own numbers. */
#pragma once

#include "executor/taping.h"

/* Each is the tfrt_tape_fn of an op whose outputs are zeros and elements of the inputs that it
 * names. The other inputs say which, and must be fixed. */
bool tfrt_tape_moves_first(const void *state, tfrt_taping *taping);
bool tfrt_tape_moves_all(const void *state, tfrt_taping *taping);
bool tfrt_tape_moves_all_but_first(const void *state, tfrt_taping *taping);
bool tfrt_tape_moves_all_but_last(const void *state, tfrt_taping *taping);

/* A step that writes the pieces one behind the other. */
bool tfrt_tape_pieces(tfrt_taping *taping, const tfrt_bytes *pieces, size_t count, void *output);
