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

/* Forwards, so that a chain of identities moves each use once. */
static void bypass_identities(const tfrt_block *body) {
  TFRT_FOR_EACH_OP (op, body) {
    if (tfrt_op_is_identity(op)) bypass_identity(op);
  }
}

static void erase_unused(const tfrt_compilation *compilation, const tfrt_call_graph *graph,
                         const tfrt_block *body) {
  for (tfrt_op *op = body->last ? body->last->previous : NULL, *previous; op; op = previous) {
    previous = op->previous;
    if (!is_used(op) && !(tfrt_op_effects(compilation, graph, op) & (TFRT_READS | TFRT_WRITES)))
      tfrt_op_erase(op);
  }
}

tfrt_status tfrt_prune(tfrt_compilation *compilation) {
  tfrt_module *module = compilation->module;
  tfrt_call_graph graph;
  TFRT_TRY(tfrt_effects_analyze(compilation, &graph));
  size_t edits_to_calls = tfrt_module_edits(module).to_calls;
  bool has_identities = tfrt_module_traits(module) & TFRT_TRAIT_IDENTITY;
  for (size_t i = 0; i < graph.functions.count; i++) {
    const tfrt_block *body = tfrt_function_body(graph.functions.items[i]->function);
    if (has_identities) bypass_identities(body);
    erase_unused(compilation, &graph, body);
  }
  if (tfrt_module_edits(module).to_calls != edits_to_calls)
    TFRT_TRY(tfrt_calls_analyze(compilation, &graph));
  TFRT_FOR_EACH_FUNCTION (function, module) {
    if (!tfrt_call_graph_find(&graph, function)) tfrt_op_erase(function);
  }
  return NULL;
}
