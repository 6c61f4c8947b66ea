#include "compiler/copying.h"

#include "compiler/control_flow.h"

enum { GROWTH_FACTOR = 4, GROWTH_ALLOWANCE = 200000, ITEMS_PER_OP = 8 };

/* An op that is wide, or that many have been fused into, counts as several. */
static size_t weight_of(const tfrt_op *op) {
  size_t items = op->operand_count + op->result_count;
  for (size_t i = 0; i < op->attrs.count; i++) {
    const tfrt_attr *attr = &op->attrs.items[i].value;
    items += attr->kind == TFRT_ATTR_LIST ? attr->list.count : 1;
  }
  return 1 + items / ITEMS_PER_OP;
}

bool tfrt_may_copy(tfrt_compilation *compilation, const tfrt_op *function) {
  if (!compilation->copy_allowance) {
    compilation->copy_allowance =
        GROWTH_ALLOWANCE + GROWTH_FACTOR * tfrt_module_size(compilation->module);
  }
  TFRT_FOR_EACH_NESTED_OP (op, tfrt_function_body(function)) {
    if (compilation->copied_ops > compilation->copy_allowance) return false;
    compilation->copied_ops += weight_of(op);
  }
  return true;
}

bool tfrt_may_study(tfrt_compilation *compilation, const tfrt_call_graph *graph,
                    const tfrt_op *function) {
  return tfrt_has_one_user(graph, function) || tfrt_may_copy(compilation, function);
}

tfrt_status tfrt_inline_before(tfrt_compilation *compilation, tfrt_op *anchor, tfrt_op *callee,
                               tfrt_value *const *arguments, tfrt_value ***out_results) {
  tfrt_block *body = tfrt_function_body(callee);
  for (size_t i = 0; i < body->argument_count; i++) body->arguments[i]->mark.pointer = arguments[i];
  for (tfrt_op *op = body->first; op != body->last; op = op->next) {
    tfrt_op *clone;
    TFRT_TRY(tfrt_op_clone(compilation->module, op, &clone));
    tfrt_op_move_before(clone, anchor);
  }
  TFRT_TRY(tfrt_op_operand_array(&compilation->scratch, body->last, out_results));
  for (size_t i = 0; i < body->last->operand_count; i++) {
    (*out_results)[i] = (*out_results)[i]->mark.pointer;
  }
  return NULL;
}

tfrt_status tfrt_own_callees(tfrt_compilation *compilation, const tfrt_call_graph *graph,
                             tfrt_op *op, bool *out_owns) {
  tfrt_module *module = compilation->module;
  size_t count = tfrt_op_control(op).callee_count;
  tfrt_op **callees;
  *out_owns = false;
  TFRT_TRY(TFRT_ARENA_NEW(&compilation->scratch, callees, count));
  for (size_t i = 0; i < count; i++) {
    callees[i] = tfrt_control_callee(module, op, i);
    if (tfrt_is_recursive(graph, callees[i]) || !tfrt_may_study(compilation, graph, callees[i]))
      return NULL;
  }
  *out_owns = true;
  bool has_copies = false;
  for (size_t i = 0; i < count; i++) {
    tfrt_op *shared = callees[i];
    if (tfrt_has_one_user(graph, shared)) continue;
    has_copies = true;
    tfrt_call_graph_note_copy(graph, shared);
    TFRT_TRY(tfrt_function_clone(module, shared, tfrt_function_name(shared), &callees[i]));
  }
  return has_copies ? tfrt_control_set_callees(module, op, callees) : NULL;
}
