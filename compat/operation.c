/* Finding a graph's operations, and asking about their inputs and outputs. */
#include <string.h>

#include "graph.h"

TF_Operation *TF_GraphOperationByName(TF_Graph *graph, const char *name) {
  if (!graph->is_filled || strncmp(name, graph->operations->name, graph->prefix_size) != 0)
    return NULL;
  name += graph->prefix_size;
  return compat_cache_find(&graph->by_name, name, strlen(name));
}

TF_Operation *TF_GraphNextOperation(TF_Graph *graph, size_t *position) {
  bool exists = graph->is_filled && *position < graph->operation_count;
  return exists ? &graph->operations[(*position)++] : NULL;
}

const char *TF_OperationName(TF_Operation *operation) { return operation->name; }

const char *TF_OperationOpType(TF_Operation *operation) {
  return tfrt_model_node_op(operation->graph->model, operation->index);
}

/* No node is placed. */
const char *TF_OperationDevice(TF_Operation *operation) {
  (void)operation;
  return "";
}

/* Outputs */

int TF_OperationNumOutputs(TF_Operation *operation) {
  const tfrt_port *const *ports;
  size_t count;
  compat_report(NULL,
                tfrt_model_node_outputs(operation->graph->model, operation->index, &ports, &count));
  return (int)count;
}

static tfrt_status find_port(const TF_Graph *graph, TF_Output output, const tfrt_port **out_port) {
  REQUIRE(output.oper && output.oper->graph == graph, "the operation is not in this graph");
  const tfrt_port *const *ports;
  size_t count;
  TRY(tfrt_model_node_outputs(graph->model, output.oper->index, &ports, &count));
  if ((size_t)output.index >= count) {
    return tfrt_status_create(TFRT_OUT_OF_RANGE, "'%s' has no output %d: it has %zu",
                              output.oper->name, output.index, count);
  }
  *out_port = ports[output.index];
  return NULL;
}

tfrt_dtype TF_OperationOutputType(TF_Output output) {
  const tfrt_port *port = NULL;
  if (output.oper) compat_report(NULL, find_port(output.oper->graph, output, &port));
  return port ? port->dtype : TFRT_NO_DTYPE;
}

int TF_GraphGetTensorNumDims(TF_Graph *graph, TF_Output output, TF_Status *status) {
  const tfrt_port *port = NULL;
  compat_report(status, find_port(graph, output, &port));
  return port ? port->rank : TFRT_UNKNOWN_RANK;
}

static tfrt_status copy_shape(const TF_Graph *graph, TF_Output output, int64_t *dims, int rank) {
  const tfrt_port *port;
  TRY(find_port(graph, output, &port));
  REQUIRE(rank == port->rank, "'%s:%d' has rank %d, not %d", output.oper->name, output.index,
          port->rank, rank);
  for (int i = 0; i < rank; i++) dims[i] = port->dims[i];
  return NULL;
}

void TF_GraphGetTensorShape(TF_Graph *graph, TF_Output output, int64_t *dims, int rank,
                            TF_Status *status) {
  compat_report(status, copy_shape(graph, output, dims, rank));
}

/* Inputs */

/* NULL past the data inputs, which come first. */
static const char *input_name(TF_Input input) {
  const char *name =
      tfrt_model_node_input(input.oper->graph->model, input.oper->index, (size_t)input.index);
  return name && *name != '^' ? name : NULL;
}

int TF_OperationNumInputs(TF_Operation *operation) {
  TF_Input input = {operation, 0};
  while (input_name(input)) input.index++;
  return input.index;
}

TF_Output TF_OperationInput(TF_Input input) {
  const char *name = input_name(input);
  if (!name) return (TF_Output){NULL, -1};
  size_t size = strcspn(name, ":");
  return (TF_Output){compat_cache_find(&input.oper->graph->by_name, name, size),
                     name[size] ? (int)strtol(name + size + 1, NULL, 10) : 0};
}

tfrt_dtype TF_OperationInputType(TF_Input input) {
  return TF_OperationOutputType(TF_OperationInput(input));
}

/* Consumers */

/* Counts them, and lists them too where an operation has room for that. */
static void find_consumers(TF_Graph *graph) {
  for (size_t i = 0; i < graph->operation_count; i++) {
    for (TF_Input input = {&graph->operations[i], 0}; input_name(input); input.index++) {
      TF_Operation *source = TF_OperationInput(input).oper;
      if (!source) continue;
      if (source->consumers) source->consumers[source->consumer_count] = input;
      source->consumer_count++;
    }
  }
}

tfrt_status compat_graph_link(TF_Graph *graph) {
  find_consumers(graph);
  size_t count = 0;
  for (size_t i = 0; i < graph->operation_count; i++) count += graph->operations[i].consumer_count;
  TRY(NEW(graph->edges, count));
  TF_Input *next = graph->edges;
  for (size_t i = 0; i < graph->operation_count; i++) {
    TF_Operation *operation = &graph->operations[i];
    operation->consumers = next;
    next += operation->consumer_count;
    operation->consumer_count = 0;
  }
  find_consumers(graph);
  return NULL;
}

/* Gives the first `capacity`, and returns how many there are in all. */
int TF_OperationOutputConsumers(TF_Output output, TF_Input *consumers, int capacity) {
  int count = 0;
  for (size_t i = 0; i < output.oper->consumer_count; i++) {
    TF_Input input = output.oper->consumers[i];
    if (TF_OperationInput(input).index != output.index) continue;
    if (count < capacity) consumers[count] = input;
    count++;
  }
  return count;
}

int TF_OperationOutputNumConsumers(TF_Output output) {
  return TF_OperationOutputConsumers(output, NULL, 0);
}
