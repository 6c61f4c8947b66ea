#include "compiler/fold.h"

#include "compiler/control_flow.h"

static bool has_constant_operands(const tfrt_op *op) {
  for (size_t i = 0; i < op->operand_count; i++) {
    if (!tfrt_value_constant(tfrt_op_operand(op, i))) return false;
  }
  return op->operand_count > 0;
}

/* A handle or a list has no form as a constant. */
static bool gives_values(const tfrt_op *op) {
  for (size_t i = 0; i < op->result_count; i++) {
    if (!tfrt_dtype_in(op->results[i].type.dtype, TFRT_ALL_TYPES & ~TFRT_OBJECT_TYPES))
      return false;
  }
  return op->result_count > 0;
}

bool tfrt_op_can_fold(const tfrt_op *op) { return has_constant_operands(op) && gives_values(op); }

/* Takes over `outputs`. */
static tfrt_status replace_results(tfrt_module *module, tfrt_op *op, tfrt_tensor **outputs) {
  tfrt_status status = NULL;
  bool are_new = true;
  for (size_t i = 0; i < op->result_count; i++)
    are_new &= atomic_load_explicit(&outputs[i]->references, memory_order_relaxed) == 1;
  for (size_t i = 0; i < op->result_count; i++) {
    tfrt_value *constant;
    if (status) {
      tfrt_tensor_release(outputs[i]);
    } else if (!(status = tfrt_const_create_before(module, op, outputs[i], &constant))) {
      constant->producer->mark.number = are_new;
      tfrt_value_replace(&op->results[i], constant);
    }
  }
  /* A kernel may have passed an operand on, and two constants then share the module's one hold. */
  for (size_t i = 0; !are_new && i < op->operand_count; i++)
    tfrt_op_operand(op, i)->producer->mark.number = false;
  return status;
}

static tfrt_status erase_with_spent_operands(tfrt_compilation *compilation, tfrt_op *op) {
  tfrt_value **operands;
  TFRT_TRY(tfrt_op_operand_array(&compilation->scratch, op, &operands));
  tfrt_op_erase(op);
  for (size_t i = 0; i < op->operand_count; i++) {
    tfrt_op *constant = operands[i]->producer;
    if (operands[i]->uses || !constant->mark.number) continue;
    constant->mark.number = false;
    tfrt_module_let_go(compilation->module, tfrt_value_constant(operands[i]));
    tfrt_op_erase(constant);
  }
  return NULL;
}

tfrt_status tfrt_fold_op(tfrt_compilation *compilation, tfrt_op *op, bool is_required) {
  tfrt_tensor **inputs, **outputs;
  TFRT_TRY(TFRT_ARENA_NEW(&compilation->scratch, inputs, op->operand_count));
  TFRT_TRY(TFRT_ARENA_NEW(&compilation->scratch, outputs, op->result_count));
  for (size_t i = 0; i < op->operand_count; i++) {
    inputs[i] = tfrt_value_constant(tfrt_op_operand(op, i));
  }
  tfrt_status status = (is_required ? tfrt_op_evaluate : tfrt_op_evaluate_modestly)(
      compilation->environment, compilation->module, op, inputs, outputs);
  if (status && is_required) return tfrt_op_annotate(compilation->module, op, status);
  if (status) {
    tfrt_status_release(status);
    return NULL;
  }
  TFRT_TRY(replace_results(compilation->module, op, outputs));
  return erase_with_spent_operands(compilation, op);
}
