/* The ops that only run functions, seen in one way. */
#pragma once

#include "ir/ir.h"

typedef enum {
  TFRT_NO_CONTROL,
  TFRT_CONTROL_CALL,  /* callees: f */
  TFRT_CONTROL_IF,    /* then, else; operand 0 chooses */
  TFRT_CONTROL_CASE,  /* the branches; operand 0 chooses */
  TFRT_CONTROL_WHILE, /* cond, body */
  TFRT_CONTROL_LOOP,  /* "tfrt.while": body, whose last result is the next operand 0 */
  TFRT_CONTROL_BATCH, /* f, on joined rows and then the captured operands */
} tfrt_control_kind;

typedef struct {
  tfrt_control_kind kind;
  size_t first_argument; /* The operand that the callees get as their argument 0. */
  size_t callee_count;
} tfrt_control;

tfrt_control tfrt_op_control(const tfrt_op *op);

/* NULL if there is no such function. */
tfrt_op *tfrt_control_callee(const tfrt_module *module, const tfrt_op *op, size_t index);

tfrt_status tfrt_control_set_callee(tfrt_module *module, tfrt_op *op, size_t index,
                                    const tfrt_op *callee);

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

/* Copies the body of `callee` before `anchor`, and gives the values that it returns. */
tfrt_status tfrt_inline_before(tfrt_module *module, tfrt_arena *scratch, tfrt_op *anchor,
                               tfrt_op *callee, tfrt_value *const *arguments,
                               tfrt_value ***out_results);

/* The op's operands, as an array in `arena` with room for one more. */
tfrt_status tfrt_op_operand_array(tfrt_arena *arena, const tfrt_op *op, tfrt_value ***out_operands);
