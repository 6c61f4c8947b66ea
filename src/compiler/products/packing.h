/* Swaps large weights for their packed form, where that frees them. A kernel packs any others by
 * itself, and then both forms stay in memory. */
#pragma once

#include "compiler/pass.h"
#include "ops/linear/weights.h"

/* A fused op, whose constant second operand its kernel would pack through that view. */
typedef struct {
  tfrt_op *op;
  tfrt_weights_view view;
  bool is_rectified; /* Its input is likely to have many zeros. */
} tfrt_weights_user;

/* `users` are in the reverse of the text's order. */
tfrt_status tfrt_pack_weights(tfrt_compilation *compilation, const tfrt_weights_user *users,
                              size_t count);
