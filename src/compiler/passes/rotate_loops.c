/* Turns While into a test and a "tfrt.while", whose body ends with the next test. A turn is then
 * one function, which repeats in its own frame. */
#include "compiler/call_graph.h"
#include "compiler/control_flow.h"
#include "compiler/pass.h"

static tfrt_status make_turn(tfrt_compilation *compilation, tfrt_op *body, tfrt_op *cond,
                             tfrt_op **out_turn) {
  tfrt_module *module = compilation->module;
  TFRT_TRY(tfrt_function_clone(module, body, tfrt_function_name(body), out_turn));
  tfrt_op *end = tfrt_function_body(*out_turn)->last;
  tfrt_value **values, **condition;
  TFRT_TRY(tfrt_op_operand_array(&compilation->scratch, end, &values));
  TFRT_TRY(tfrt_inline_before(module, &compilation->scratch, end, cond, values, &condition));
  values[end->operand_count] = condition[0];
  return tfrt_op_set_operands(module, end, values, end->operand_count + 1);
}

static tfrt_status rotate(tfrt_compilation *compilation, tfrt_op *op, tfrt_op *turn) {
  tfrt_module *module = compilation->module;
  tfrt_value **values, **condition;
  tfrt_type *types;
  TFRT_TRY(TFRT_ARENA_NEW(&compilation->scratch, types, op->result_count));
  TFRT_TRY(tfrt_op_operand_array(&compilation->scratch, op, &values));
  TFRT_TRY(tfrt_inline_before(module, &compilation->scratch, op, tfrt_control_callee(module, op, 0),
                              values, &condition));
  memmove(values + 1, values, op->operand_count * sizeof(tfrt_value *));
  values[0] = condition[0];
  for (size_t i = 0; i < op->result_count; i++) types[i] = op->results[i].type;
  tfrt_named_attr body = {"body_fn", tfrt_symbol_attr(tfrt_function_name(turn))};
  tfrt_op_spec spec = {"tfrt.while", values,           op->operand_count + 1,
                       types,        op->result_count, .attrs = {&body, 1}};
  tfrt_op *loop;
  TFRT_TRY(tfrt_op_create_before(module, op, &spec, &loop));
  for (size_t i = 0; i < op->result_count; i++)
    tfrt_value_replace(&op->results[i], &loop->results[i]);
  tfrt_op_erase(op);
  return NULL;
}

static tfrt_status rotate_in(tfrt_compilation *compilation, const tfrt_call_graph *graph,
                             tfrt_op *function) {
  tfrt_module *module = compilation->module;
  TFRT_FOR_EACH_OP (op, tfrt_function_body(function)) {
    if (tfrt_op_control(op).kind != TFRT_CONTROL_WHILE || !tfrt_control_is_sound(module, op))
      continue;
    tfrt_op *cond = tfrt_control_callee(module, op, 0), *body = tfrt_control_callee(module, op, 1),
            *turn;
    if (tfrt_call_graph_find(graph, cond)->is_recursive ||
        tfrt_call_graph_find(graph, body)->is_recursive) {
      return tfrt_op_annotate(
          module, op,
          tfrt_status_create(TFRT_UNIMPLEMENTED,
                             "a loop's function is called again from within itself"));
    }
    TFRT_TRY(make_turn(compilation, body, cond, &turn));
    TFRT_TRY(rotate(compilation, op, turn));
  }
  return NULL;
}

tfrt_status tfrt_rotate_loops(tfrt_compilation *compilation) {
  tfrt_call_graph graph;
  TFRT_TRY(tfrt_call_graph_build(&graph, &compilation->scratch, compilation->module,
                                 TFRT_FROM_ALL_ROOTS));
  /* Callees first, so that what is copied holds no While. */
  for (size_t i = 0; i < graph.functions.count; i++) {
    TFRT_TRY(rotate_in(compilation, &graph, graph.functions.items[i]->function));
  }
  return NULL;
}
