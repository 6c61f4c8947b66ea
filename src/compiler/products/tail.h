/* The ops behind a product or a convolution that its epilogue can take over. */
#pragma once

#include "ir/ir.h"
#include "ops/simd/epilogue.h"

typedef struct {
  /* Set these first. `channels` has the fewest axes that the result can have, with the sizes of
   * those that come from the weights, and 1 for all others. */
  tfrt_shape channels;
  bool is_rank_known, is_channels_first;

  size_t count; /* Of channels. */
  double *scale, *bias;
  tfrt_value *addend; /* May be NULL. */
  tfrt_activation activation;
} tfrt_tail;

/* Takes the ops behind `product` out of its function, and describes them in `tail`. It may move
 * `product` further down. The caller must then put a fused op in its place. */
tfrt_status tfrt_tail_absorb(tfrt_arena *arena, tfrt_op *product, tfrt_tail *tail);
