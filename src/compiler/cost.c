#include "compiler/cost.h"

#include "compiler/control_flow.h"

static const double ELEMENTWISE_NS = 0.25;
static const double MULTIPLY_ADD_NS = 0.025;
static const double ASSUMED_WIDTH = 64; /* Of a product whose operands both vary. */
static const double ASSUMED_TURNS = 32;
static const double LARGEST_COST_NS = 1e9; /* Nested loops must not overflow a float. */

/* One that works ahead has nothing to do in most turns. */
static bool multiplies(const tfrt_op *op) {
  return tfrt_op_traits(op) & TFRT_TRAIT_MULTIPLIES && op->operand_count >= 2 &&
         !tfrt_op_is(tfrt_op_operand(op, 0)->producer, "fused.look_ahead");
}

double tfrt_op_cost(const tfrt_call_graph *graph, const tfrt_op *op) {
  if (tfrt_op_is(op, "tf.Const")) return 0;
  if (multiplies(op)) {
    const tfrt_tensor *weights = tfrt_value_constant(tfrt_op_operand(op, 1));
    if (!weights || weights->rank < 2 || !weights->count) return ASSUMED_WIDTH * MULTIPLY_ADD_NS;
    return (double)weights->count / (double)weights->dims[weights->rank - 2] * MULTIPLY_ADD_NS;
  }
  double cost = ELEMENTWISE_NS;
  tfrt_callees callees = {graph->module, op};
  for (const tfrt_op *callee; (callee = tfrt_next_callee(&callees));) {
    const tfrt_function_info *info = tfrt_call_graph_find(graph, callee);
    if (info) cost = TFRT_MAX(cost, info->work_ns);
  }
  if (tfrt_control_is_loop(tfrt_op_control(op))) cost *= ASSUMED_TURNS;
  return TFRT_MIN(cost, LARGEST_COST_NS);
}

void tfrt_costs_analyze(const tfrt_call_graph *graph) {
  for (size_t i = 0; i < graph->functions.count; i++) {
    tfrt_function_info *info = graph->functions.items[i];
    if (!tfrt_function_is_called(info)) continue;
    double work = 0;
    TFRT_FOR_EACH_OP (op, tfrt_function_body(info->function)) {
      work += tfrt_op_cost(graph, op);
    }
    info->work_ns = work;
  }
}
