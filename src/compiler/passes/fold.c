/* Runs the pure ops whose operands are constants, with their ordinary kernels. An op that fails
 * stays: its error belongs to the request that reaches it. */
#include "compiler/fold.h"
#include "compiler/control_flow.h"
#include "compiler/effects.h"

tfrt_status tfrt_fold_constants(tfrt_compilation *compilation) {
  if (!compilation->environment) return NULL;
  tfrt_call_graph graph;
  TFRT_TRY(tfrt_effects_analyze(compilation, &graph));
  for (size_t i = 0; i < graph.functions.count; i++) {
    TFRT_FOR_EACH_OP (op, tfrt_function_body(graph.functions.items[i]->function)) {
      op->mark.number = false;
      if (tfrt_op_can_fold(op) && !tfrt_op_control(op).kind &&
          !tfrt_op_effects(compilation, &graph, op)) {
        TFRT_TRY(tfrt_fold_op(compilation, op, false));
      }
    }
  }
  return NULL;
}
