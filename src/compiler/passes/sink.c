/* Copies a constant or a handle into the callee that uses it, where it can be hoisted. Calls keep
 * their operands, and a callee with several users is left alone; `specialize` goes further. */
#include "compiler/control_flow.h"
#include "compiler/effects.h"

/* The position of the first operand that reaches the callees unchanged; SIZE_MAX if none does. */
static size_t first_passed(const tfrt_module *module, const tfrt_op *op) {
  tfrt_control control = tfrt_op_control(op);
  if (!tfrt_control_is_sound(module, op)) return SIZE_MAX;
  if (control.kind == TFRT_CONTROL_BATCH) return tfrt_batch_input_count(op);
  return control.kind <= TFRT_CONTROL_CASE ? control.first_argument : SIZE_MAX;
}

/* An argument's mark is the op that it is known to come from, or NULL. */
static tfrt_op *source_of(const tfrt_value *value) {
  if (!value->producer)
    return tfrt_op_is(value->block->parent, "func.func") ? value->mark.pointer : NULL;
  return tfrt_value_constant(value) || tfrt_op_is_named_handle(value->producer) ? value->producer
                                                                                : NULL;
}

static tfrt_status copy_sources(tfrt_module *module, tfrt_block *body) {
  for (size_t i = body->argument_count; i-- > 0;) {
    tfrt_value *argument = body->arguments[i];
    bool is_needed_here = false;
    if (!argument->mark.pointer) continue;
    TFRT_FOR_EACH_USE (use, argument) {
      is_needed_here |= tfrt_use_index(use) < first_passed(module, use->user);
    }
    if (!is_needed_here) continue;
    tfrt_op *copy;
    TFRT_TRY(tfrt_op_clone(module, argument->mark.pointer, &copy));
    tfrt_op_move_before(copy, body->first);
    tfrt_value_replace(argument, copy->results);
  }
  return NULL;
}

static void pass_sources(const tfrt_call_graph *graph, const tfrt_op *op) {
  size_t first = first_passed(graph->module, op);
  tfrt_control control = tfrt_op_control(op);
  for (size_t i = 0; first != SIZE_MAX && i < control.callee_count; i++) {
    const tfrt_op *callee = tfrt_control_callee(graph->module, op, i);
    bool serves_both =
        control.callee_count == 2 && callee == tfrt_control_callee(graph->module, op, 1 - i);
    if (tfrt_call_graph_find(graph, callee)->user_count != 1U + serves_both) continue;
    for (size_t j = first; j < op->operand_count; j++) {
      tfrt_function_body(callee)->arguments[j - control.first_argument]->mark.pointer =
          source_of(tfrt_op_operand(op, j));
    }
  }
}

tfrt_status tfrt_sink_invariants(tfrt_compilation *compilation) {
  if (!(tfrt_module_traits(compilation->module) & TFRT_TRAIT_CONTROL)) return NULL;
  tfrt_call_graph graph;
  TFRT_TRY(tfrt_calls_analyze(compilation, &graph));
  for (size_t i = 0; i < graph.functions.count; i++) {
    const tfrt_block *body = tfrt_function_body(graph.functions.items[i]->function);
    for (size_t j = 0; j < body->argument_count; j++) body->arguments[j]->mark.pointer = NULL;
  }
  /* Callers first. */
  for (size_t i = graph.functions.count; i-- > 0;) {
    tfrt_block *body = tfrt_function_body(graph.functions.items[i]->function);
    TFRT_TRY(copy_sources(compilation->module, body));
    TFRT_FOR_EACH_NESTED_OP (op, body) {
      pass_sources(&graph, op);
    }
  }
  return NULL;
}
