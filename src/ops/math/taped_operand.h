/* Broadcasting on a tape. */
#pragma once

#include "ops/math/elementwise.h"

typedef struct {
  tfrt_shaped elements;
  bool is_fixed;
} tfrt_taped_operand;

static inline tfrt_taped_operand tfrt_taped_operand_of(const tfrt_taping *taping, size_t input) {
  return (tfrt_taped_operand){tfrt_shaped_of(tfrt_taped_input(taping, input)),
                              tfrt_taped_input_is_fixed(taping, input)};
}

/* Where the next step finds the operand in the shape of `result`, or NULL. */
const void *tfrt_tape_stretched(tfrt_taping *taping, tfrt_taped_operand operand,
                                size_t element_size, tfrt_shaped result);

/* Steps that fill `result`, to whose shape both operands broadcast. */
bool tfrt_tape_broadcast(tfrt_taping *taping, tfrt_binary_fn *loop, size_t element_size,
                         tfrt_taped_operand a, tfrt_taped_operand b, tfrt_shaped result);

/* Likewise for output 0. False if `binary` needs widening. */
bool tfrt_tape_binary_op(tfrt_taping *taping, const tfrt_binary *binary, tfrt_taped_operand a,
                         tfrt_taped_operand b);
