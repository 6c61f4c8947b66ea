/* A guess at how long ops take, for deciding what deserves a stream. Shapes are not known at load,
 * so a cost is in nanoseconds for each element of the op's input; a request supplies the real
 * sizes. */
#pragma once

#include "compiler/call_graph.h"

/* From this cost up, an op may be worth running beside others. */
#define TFRT_HEAVY_NS 1.0

/* Fills in each callee's `work_ns`. */
void tfrt_costs_analyze(const tfrt_call_graph *graph);

double tfrt_op_cost(const tfrt_call_graph *graph, const tfrt_op *op);
