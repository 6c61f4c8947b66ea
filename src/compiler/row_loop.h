/* Recognising the loop that tf.map_fn writes: each turn computes a row from its number and from
 * values that never change, and puts it in lists that no turn reads. */
#pragma once

#include "compiler/effects.h"

typedef enum {
  TFRT_LOOP_INVARIANT,
  TFRT_LOOP_COUNTER, /* The row's number. Nothing uses it after the loop. */
  TFRT_LOOP_LIST,    /* A TensorList, or a TensorArray's flow. One op writes it, and none reads. */
} tfrt_loop_role;

/* A loop's own test, and perhaps that of `maximum_iterations`. */
enum { TFRT_MOST_LIMITS = 2 };

typedef struct {
  tfrt_op *op;
  tfrt_block *body;
  tfrt_loop_role *roles; /* Of each operand. */
  /* The least of these int32 scalars is the number of rows. Each is an operand of the loop, or a
   * constant in its condition. */
  tfrt_value *limits[TFRT_MOST_LIMITS];
  size_t limit_count;
} tfrt_row_loop;

/* Leaves `out_loop->op` NULL unless `op` is such a While. Identities must have been pruned, and
 * `graph` has its effects. */
tfrt_status tfrt_row_loop_match(tfrt_compilation *compilation, const tfrt_call_graph *graph,
                                tfrt_op *op, tfrt_row_loop *out_loop);

/* The role of a value of the body, which is INVARIANT for all but its arguments. */
static inline tfrt_loop_role tfrt_row_loop_role(const tfrt_row_loop *loop,
                                                const tfrt_value *value) {
  return value->block == loop->body ? loop->roles[value->index] : TFRT_LOOP_INVARIANT;
}

/* Whether an op of the body is the one that writes a list. */
bool tfrt_row_loop_is_write(const tfrt_row_loop *loop, const tfrt_op *op);
