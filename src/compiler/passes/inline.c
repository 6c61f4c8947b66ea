/* Replaces calls with the bodies of their functions, and branches on a constant with the branch
 * that is taken. It works from the top down, so that each op is copied once for each place it ends
 * up. */
#include "compiler/call_graph.h"
#include "compiler/control_flow.h"
#include "compiler/pass.h"
#include "tensor/values.h"

/* Calls that each call the next twice would grow without bound. Past this, they stay calls. */
enum { GROWTH_FACTOR = 4, GROWTH_ALLOWANCE = 200000 };

typedef struct {
  tfrt_compilation *compilation;
  tfrt_call_graph graph;
  size_t budget;
  tfrt_map seen;
  TFRT_VECTOR(tfrt_op *) pending;
} inliner;

static size_t size_of(const tfrt_op *function) {
  size_t size = 0;
  TFRT_FOR_EACH_NESTED_OP (op, tfrt_function_body(function)) {
    size++;
  }
  return size;
}

/* The one function that `op` is sure to run, else NULL. */
static tfrt_op *certain_callee(const tfrt_module *module, const tfrt_op *op) {
  tfrt_control control = tfrt_op_control(op);
  if (control.kind > TFRT_CONTROL_CASE || !tfrt_control_is_sound(module, op)) return NULL;
  if (control.kind == TFRT_CONTROL_CALL) return tfrt_control_callee(module, op, 0);
  const tfrt_tensor *selector = tfrt_value_constant(tfrt_op_operand(op, 0));
  tfrt_dtype dtype = control.kind == TFRT_CONTROL_IF ? TFRT_BOOL : TFRT_INT32;
  if (!selector || selector->rank || selector->dtype != dtype) return NULL;
  size_t value = (size_t)tfrt_tensor_int_at(selector, 0);
  size_t index = dtype == TFRT_BOOL ? !value : TFRT_MIN(value, control.callee_count - 1);
  return tfrt_control_callee(module, op, index);
}

static bool may_inline(inliner *self, const tfrt_op *callee) {
  if (!callee || !self->budget || tfrt_call_graph_find(&self->graph, callee)->is_recursive)
    return false;
  size_t size = size_of(callee);
  self->budget -= TFRT_MIN(size, self->budget);
  return self->budget != 0;
}

static tfrt_status enqueue(inliner *self, tfrt_op *function) {
  tfrt_arena *scratch = &self->compilation->scratch;
  tfrt_bytes name = tfrt_bytes_of(tfrt_function_name(function));
  if (tfrt_map_get(&self->seen, name)) return NULL;
  TFRT_TRY(tfrt_map_put(&self->seen, scratch, name, function));
  return TFRT_PUSH(scratch, &self->pending, function);
}

static tfrt_status inline_into(inliner *self, tfrt_op *function) {
  tfrt_module *module = self->compilation->module;
  tfrt_arena *scratch = &self->compilation->scratch;
  tfrt_block *body = tfrt_function_body(function);
  for (tfrt_op *op = body->first; op;) {
    tfrt_op *callee = certain_callee(module, op), *previous = op->previous;
    if (!may_inline(self, callee)) {
      tfrt_callees callees = {module, op};
      while ((callee = tfrt_next_callee(&callees))) TFRT_TRY(enqueue(self, callee));
      op = op->next;
      continue;
    }
    tfrt_value **operands, **results;
    TFRT_TRY(tfrt_op_operand_array(scratch, op, &operands));
    TFRT_TRY(tfrt_inline_before(module, scratch, op, callee,
                                operands + tfrt_op_control(op).first_argument, &results));
    tfrt_op_replace(op, results);
    op = previous ? previous->next : body->first;
  }
  return NULL;
}

tfrt_status tfrt_inline_calls(tfrt_compilation *compilation) {
  inliner self = {compilation, .budget = GROWTH_ALLOWANCE};
  TFRT_TRY(tfrt_call_graph_build(&self.graph, &compilation->scratch, compilation->module,
                                 TFRT_FROM_ALL_ROOTS));
  for (size_t i = 0; i < self.graph.functions.count; i++) {
    const tfrt_function_info *info = self.graph.functions.items[i];
    self.budget += GROWTH_FACTOR * size_of(info->function);
    if (info->is_root) TFRT_TRY(enqueue(&self, info->function));
  }
  for (size_t i = 0; i < self.pending.count; i++)
    TFRT_TRY(inline_into(&self, self.pending.items[i]));
  return NULL;
}
