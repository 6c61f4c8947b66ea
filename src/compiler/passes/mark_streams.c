/* Shows the cost and stream analyses: each op gets `tfrt.cost`, in picoseconds for each element of
 * its input, and `tfrt.stream`. */
#include "compiler/cost.h"
#include "compiler/streams.h"

static tfrt_status mark(tfrt_compilation *compilation, const tfrt_call_graph *graph,
                        const tfrt_op *function) {
  tfrt_streams streams;
  TFRT_TRY(tfrt_streams_assign(&streams, &compilation->scratch, compilation, graph, function));
  const tfrt_block *body = tfrt_function_body(function);
  for (tfrt_op *op = body->first; op != body->last; op = op->next) {
    int64_t cost = (int64_t)(tfrt_op_cost(graph, op) * 1000);
    int64_t stream = (int64_t)streams.segments.items[op->mark.number].stream;
    TFRT_TRY(tfrt_op_set_attr(compilation->module, op, "tfrt.cost", tfrt_int_attr(cost)));
    TFRT_TRY(tfrt_op_set_attr(compilation->module, op, "tfrt.stream", tfrt_int_attr(stream)));
  }
  return NULL;
}

tfrt_status tfrt_mark_streams(tfrt_compilation *compilation) {
  tfrt_call_graph graph;
  TFRT_TRY(tfrt_effects_analyze(compilation, &graph));
  tfrt_costs_analyze(&graph);
  for (size_t i = 0; i < graph.functions.count; i++) {
    const tfrt_op *function = graph.functions.items[i]->function;
    if (tfrt_function_body(function)->last) TFRT_TRY(mark(compilation, &graph, function));
  }
  return NULL;
}
