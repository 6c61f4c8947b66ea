/* Removes identities, ops that have no effect and no use, and functions that nothing reaches. */
#include "compiler/effects.h"

static bool is_used(const tfrt_op *op) {
  for (size_t i = 0; i < op->result_count; i++) {
    if (op->results[i].uses) return true;
  }
  return false;
}

static void bypass_identity(tfrt_op *op) {
  for (size_t i = 0; i < op->result_count; i++) {
    tfrt_value *operand = tfrt_op_operand(op, i);
    /* One that gives its operand a dtype is a check at run time. */
    if (operand->type.dtype == op->results[i].type.dtype || !op->results[i].type.dtype) {
      tfrt_value_replace(&op->results[i], operand);
    }
  }
}

tfrt_status tfrt_prune(tfrt_compilation *compilation) {
  tfrt_call_graph graph;
  TFRT_TRY(tfrt_effects_analyze(compilation, &graph));
  bool has_lost_calls = false;
  for (size_t i = 0; i < graph.functions.count; i++) {
    tfrt_block *body = tfrt_function_body(graph.functions.items[i]->function);
    if (!body->last) continue;
    /* Forwards, so that a chain of identities moves each use once. */
    TFRT_FOR_EACH_OP (op, body) {
      if (tfrt_op_is_identity(op)) bypass_identity(op);
    }
    for (tfrt_op *op = body->last->previous, *previous; op; op = previous) {
      previous = op->previous;
      if (is_used(op) || tfrt_op_effects(compilation, &graph, op) & (TFRT_READS | TFRT_WRITES))
        continue;
      has_lost_calls |= tfrt_op_may_name_symbols(op) || op->region_count;
      tfrt_op_erase(op);
    }
  }
  if (has_lost_calls) {
    TFRT_TRY(tfrt_call_graph_build(&graph, &compilation->scratch, compilation->module,
                                   TFRT_FROM_ALL_ROOTS));
  }
  TFRT_FOR_EACH_FUNCTION (function, compilation->module) {
    if (!tfrt_call_graph_find(&graph, function)) tfrt_op_erase(function);
  }
  return NULL;
}
