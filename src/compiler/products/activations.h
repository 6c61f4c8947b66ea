/* Recognises activations, also those that models spell as several ops. */
#pragma once

#include "ir/ir.h"
#include "ops/simd/epilogue.h"

/* Whether `x` comes from a rectifier, and so is likely to have many zeros. */
bool tfrt_is_rectified(const tfrt_value *x);

/* If `x`, which has at least `rank` axes, is used only to compute an activation, takes those ops
 * out of the function, so that their users read `x`, and describes them. Otherwise the kind is
 * NONE. */
tfrt_activation tfrt_activation_absorb(tfrt_value *x, int rank);
