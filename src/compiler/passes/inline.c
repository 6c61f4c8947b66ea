/* Replaces calls with the bodies of their functions, and branches on a constant with the branch
 * that is taken. It works from the top down, so that each op is copied once for each place it ends
 * up. */
#include "compiler/analyses.h"
#include "compiler/control_flow.h"
#include "compiler/copying.h"
#include "tensor/values.h"

typedef struct {
  tfrt_compilation *compilation;
  tfrt_call_graph graph;
  TFRT_VECTOR(tfrt_op *) pending;    /* The functions that stay. Their marks are true. */
  TFRT_VECTOR(tfrt_op *) open_calls; /* Those whose inlined ops the walk is within. */
} inliner;

/* The one function that `op` is sure to run, else NULL. */
static tfrt_op *certain_callee(const tfrt_module *module, const tfrt_op *op) {
  tfrt_control control = tfrt_op_control(op);
  if (!control.kind || control.kind > TFRT_CONTROL_CASE) return NULL;
  size_t index = 0;
  if (control.kind != TFRT_CONTROL_CALL) {
    const tfrt_tensor *selector =
        op->operand_count ? tfrt_value_constant(tfrt_op_operand(op, 0)) : NULL;
    tfrt_dtype dtype = control.kind == TFRT_CONTROL_IF ? TFRT_BOOL : TFRT_INT32;
    if (!selector || selector->rank || selector->dtype != dtype) return NULL;
    size_t value = (size_t)tfrt_tensor_int_at(selector, 0);
    index = dtype == TFRT_BOOL ? !value : TFRT_MIN(value, control.callee_count - 1);
  }
  return tfrt_control_is_sound(module, op) ? tfrt_control_callee(module, op, index) : NULL;
}

static tfrt_status enqueue(inliner *self, tfrt_op *function) {
  if (function->mark.number) return NULL;
  function->mark.number = true;
  return TFRT_PUSH(&self->compilation->scratch, &self->pending, function);
}

/* The last user of a function takes its ops, and not copies. */
static tfrt_status move_before(tfrt_arena *scratch, tfrt_op *anchor, tfrt_op *callee,
                               tfrt_value *const *arguments, tfrt_value ***out_results) {
  tfrt_block *body = tfrt_function_body(callee);
  for (size_t i = 0; i < body->argument_count; i++)
    tfrt_value_replace(body->arguments[i], arguments[i]);
  while (body->first != body->last) tfrt_op_move_before(body->first, anchor);
  TFRT_TRY(tfrt_op_operand_array(scratch, body->last, out_results));
  tfrt_op_erase(callee);
  return NULL;
}

/* The call stays behind the body for now, with the body's results as its operands. Were it replaced
 * at once, a row of tail calls would move the same uses again at each. */
static tfrt_status open_call(inliner *self, tfrt_op *op, tfrt_op *callee) {
  tfrt_arena *scratch = &self->compilation->scratch;
  tfrt_value **operands, **results;
  TFRT_TRY(tfrt_op_operand_array(scratch, op, &operands));
  tfrt_value **arguments = operands + tfrt_op_control(op).first_argument;
  if (tfrt_has_one_user(&self->graph, callee)) {
    TFRT_TRY(move_before(scratch, op, callee, arguments, &results));
  } else {
    tfrt_call_graph_note_copy(&self->graph, callee);
    TFRT_TRY(tfrt_inline_before(self->compilation, op, callee, arguments, &results));
  }
  TFRT_TRY(tfrt_op_set_operands(self->compilation->module, op, results, op->result_count));
  return TFRT_PUSH(scratch, &self->open_calls, op);
}

/* Returns the op after it. */
static tfrt_op *close_call(inliner *self) {
  tfrt_op *op = self->open_calls.items[--self->open_calls.count], *next = op->next;
  for (size_t i = 0; i < op->result_count; i++)
    tfrt_value_replace(&op->results[i], tfrt_op_operand(op, i));
  tfrt_op_erase(op);
  return next;
}

static tfrt_status inline_into(inliner *self, tfrt_op *function) {
  tfrt_module *module = self->compilation->module;
  tfrt_block *body = tfrt_function_body(function);
  for (tfrt_op *op = body->first; op;) {
    if (self->open_calls.count && op == self->open_calls.items[self->open_calls.count - 1]) {
      op = close_call(self);
      continue;
    }
    tfrt_op *callee = certain_callee(module, op), *previous = op->previous;
    if (callee && !tfrt_is_recursive(&self->graph, callee) &&
        tfrt_may_study(self->compilation, &self->graph, callee)) {
      TFRT_TRY(open_call(self, op, callee));
      op = previous ? previous->next : body->first;
      continue;
    }
    tfrt_callees callees = {module, op};
    while ((callee = tfrt_next_callee(&callees))) TFRT_TRY(enqueue(self, callee));
    op = op->next;
  }
  return NULL;
}

tfrt_status tfrt_inline_calls(tfrt_compilation *compilation) {
  if (!(tfrt_module_traits(compilation->module) & TFRT_TRAIT_CONTROL)) return NULL;
  inliner self = {compilation};
  TFRT_TRY(tfrt_calls_analyze(compilation, &self.graph));
  for (size_t i = 0; i < self.graph.functions.count; i++) {
    const tfrt_function_info *info = self.graph.functions.items[i];
    info->function->mark.number = false;
    if (info->is_root) TFRT_TRY(enqueue(&self, info->function));
  }
  for (size_t i = 0; i < self.pending.count; i++)
    TFRT_TRY(inline_into(&self, self.pending.items[i]));
  return NULL;
}
