/* The ops that only run functions, seen in one way. */
#pragma once

#include "compiler/traits.h"

typedef struct {
  tfrt_control_kind kind;
  size_t first_argument; /* The operand that the callees get as their argument 0. */
  size_t callee_count;
} tfrt_control;

tfrt_control tfrt_op_control(const tfrt_op *op);

/* NULL if there is no such function. */
tfrt_op *tfrt_control_callee(const tfrt_module *module, const tfrt_op *op, size_t index);

tfrt_status tfrt_control_set_callees(tfrt_module *module, tfrt_op *op, tfrt_op *const *callees);

static inline bool tfrt_control_is_loop(tfrt_control control) {
  return control.kind == TFRT_CONTROL_WHILE || control.kind == TFRT_CONTROL_LOOP;
}

/* Whether callee `index` returns the op's results. A While's condition does not. */
static inline bool tfrt_control_returns(tfrt_control control, size_t index) {
  return control.kind != TFRT_CONTROL_WHILE || index == 1;
}

/* How many operands of a BatchFunction are batched. The rest are captured. */
size_t tfrt_batch_input_count(const tfrt_op *op);

/* Checks that each callee is defined, with as many arguments and results as the op needs. */
tfrt_status tfrt_control_verify(const tfrt_module *module, const tfrt_op *op);

/* Whether that holds; false for any other op. */
bool tfrt_control_is_sound(const tfrt_module *module, const tfrt_op *op);

/* Replaces a control op with one that has these operands, and lacks the results whose entries in
 * `erased` (which may be NULL) are true. Those must be unused. */
tfrt_status tfrt_control_rebuild(tfrt_module *module, tfrt_arena *scratch, tfrt_op **op,
                                 tfrt_value *const *operands, size_t count, const bool *erased);

/* The op's operands, as an array in `arena` with room for one more. */
tfrt_status tfrt_op_operand_array(tfrt_arena *arena, const tfrt_op *op, tfrt_value ***out_operands);
