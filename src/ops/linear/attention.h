/* "fused.attention": steps(softmax(steps(queries * keys))) * values, for matrices in batches that
 * broadcast. Its inputs are those three, and then the operands of the steps.
 *
 * The attribute "form" lists the fields of a tfrt_attention_form; "numbers" has one for each step.
 */
#pragma once

#include "ops/simd/scores.h"

#define TFRT_FUSED_ATTENTION "fused.attention"

enum { TFRT_QUERIES, TFRT_KEYS, TFRT_VALUES, TFRT_ATTENTION_FACTORS };
enum { TFRT_ATTENTION_MAX_AXES = 6, TFRT_ATTENTION_MAX_STEPS = 6 };

/* A transposition. With a rank of 0 it takes any tensor as it is. */
typedef struct {
  int32_t rank;
  int32_t axes[TFRT_ATTENTION_MAX_AXES];
  int32_t flips; /* The last two axes then change places. */
} tfrt_axis_order;

typedef struct {
  tfrt_axis_order factors[TFRT_ATTENTION_FACTORS];
  tfrt_axis_order output; /* It leaves the last axis in place. */
  int32_t score_rank;     /* What the first product must have, unless 0. */
  /* Whether each product needs equal batches, as Einsum does. */
  int32_t has_equal_keys, has_equal_values;
  int32_t step_count, steps_before_softmax;
  int32_t steps[TFRT_ATTENTION_MAX_STEPS]; /* Each a tfrt_scores_kind. */
} tfrt_attention_form;

enum { TFRT_ATTENTION_FORM_SIZE = sizeof(tfrt_attention_form) / sizeof(int32_t) };

/* Whether the order has no axes, or each of at least two once. */
static inline bool tfrt_axis_order_is_sound(const tfrt_axis_order *order) {
  if (order->rank < 0 || order->rank == 1 || order->rank > TFRT_ATTENTION_MAX_AXES) return false;
  unsigned seen = 0;
  for (int i = 0; i < order->rank; i++) {
    if (order->axes[i] >= 0 && order->axes[i] < order->rank) seen |= 1U << order->axes[i];
  }
  return seen + 1 == 1U << order->rank;
}
