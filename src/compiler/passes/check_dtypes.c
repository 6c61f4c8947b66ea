/* Makes every dtype that an op or a callee counts on certain. Where a value's dtype is known only
 * at run time, an Identity that states the dtype goes in between; lowering turns that into a check.
 */
#include "compiler/control_flow.h"
#include "compiler/effects.h"
#include "compiler/raise/raise.h"
#include "ir/op_def.h"

static tfrt_status check_callee(tfrt_module *module, tfrt_op *op, tfrt_control control,
                                size_t index) {
  const tfrt_op *callee = tfrt_control_callee(module, op, index);
  const tfrt_block *body = tfrt_function_body(callee);
  bool is_loop = tfrt_control_is_loop(control);
  /* A loop's operands can become its results, and its body's results its callees' arguments. */
  tfrt_op *turn_end =
      is_loop ? tfrt_function_body(tfrt_control_callee(module, op, control.callee_count - 1))->last
              : NULL;
  for (size_t i = 0; i < body->argument_count; i++) {
    TFRT_TRY(
        tfrt_require_dtype(module, op, control.first_argument + i, body->arguments[i]->type.dtype));
    if (!is_loop) continue;
    TFRT_TRY(tfrt_require_dtype(module, op, control.first_argument + i, op->results[i].type.dtype));
    TFRT_TRY(tfrt_require_dtype(module, turn_end, i, body->arguments[i]->type.dtype));
  }
  for (size_t i = 0; tfrt_control_returns(control, index) && i < op->result_count; i++) {
    tfrt_status status = tfrt_require_dtype(module, body->last, i, op->results[i].type.dtype);
    if (status)
      return tfrt_status_annotate(status, "the return of '%s'", tfrt_function_name(callee));
  }
  return NULL;
}

static tfrt_status check_op(tfrt_compilation *compilation, tfrt_op *op) {
  tfrt_control control = tfrt_op_control(op);
  if (control.kind) {
    TFRT_TRY(tfrt_control_verify(compilation->module, op));
    for (size_t i = 0; i < control.callee_count; i++)
      TFRT_TRY(check_callee(compilation->module, op, control, i));
    if (control.kind != TFRT_CONTROL_BATCH) return NULL;
  }
  if (!op->def) return NULL;
  bool has_unknown = false;
  for (size_t i = 0; i < op->operand_count; i++) has_unknown |= !tfrt_op_operand(op, i)->type.dtype;
  /* Other passes trust the op's definition as kernels do. */
  if (!has_unknown || tfrt_op_is(op, "tf.Identity")) return tfrt_op_verify(op);
  tfrt_dtype *dtypes;
  TFRT_TRY(TFRT_ARENA_NEW(&compilation->scratch, dtypes, op->operand_count));
  TFRT_TRY(tfrt_op_operand_dtypes(op, dtypes));
  for (size_t i = 0; i < op->operand_count; i++) {
    if (tfrt_op_operand(op, i)->type.dtype) continue;
    TFRT_REQUIRE(dtypes[i] || op->operand_count == 1, "no attribute gives the dtype of operand %zu",
                 i);
    TFRT_TRY(tfrt_require_dtype(compilation->module, op, i, dtypes[i]));
  }
  return tfrt_op_verify(op);
}

tfrt_status tfrt_check_dtypes(tfrt_compilation *compilation) {
  tfrt_call_graph graph;
  TFRT_TRY(tfrt_calls_analyze(compilation, &graph));
  for (size_t i = 0; i < graph.functions.count; i++) {
    TFRT_FOR_EACH_OP (op, tfrt_function_body(graph.functions.items[i]->function)) {
      tfrt_status status = check_op(compilation, op);
      if (status) return tfrt_op_annotate(compilation->module, op, status);
    }
  }
  return NULL;
}
