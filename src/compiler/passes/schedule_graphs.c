/* Replaces each "tf_executor.graph" with the ops that its fetches need, in order. Its nodes become
 * those of a GraphDef, so that one scheduler serves both. */
#include "compiler/raise/raise.h"
#include "import/dataflow/dataflow.h"
#include "import/mlir/spelling.h"

/* The `mark.pointer` of a node's token, of either kind, leads to its tfrt_dataflow_node. */
typedef struct {
  tfrt_builder *builder;
  const tfrt_block *body;
  tfrt_dataflow_node *nodes;
  size_t node_count;
} graph;

static bool is_token(const tfrt_value *value) {
  return tfrt_mlir_type_is(value->type, TFRT_CONTROL_TYPE) ||
         tfrt_mlir_type_is(value->type, TFRT_TOKEN_TYPE);
}

static tfrt_status node_of(const graph *self, const tfrt_value *token,
                           tfrt_dataflow_node **out_node) {
  TFRT_REQUIRE(token->producer && token->producer->block == self->body,
               "a token must come from a node of the same graph");
  *out_node = token->mark.pointer;
  return NULL;
}

/* Makes the operands of `op`, from `first` on, the data and control edges of `node`. */
static tfrt_status connect(graph *self, const tfrt_op *op, size_t first, tfrt_dataflow_node *node) {
  tfrt_builder *builder = self->builder;
  tfrt_value_list data = {0};
  tfrt_op **controls;
  TFRT_TRY(TFRT_ARENA_NEW(builder->scratch, controls, op->operand_count));
  node->controls = controls;
  node->control_count = 0;
  for (size_t i = first; i < op->operand_count; i++) {
    tfrt_value *operand = tfrt_op_operand(op, i);
    tfrt_dataflow_node *source;
    if (is_token(operand)) {
      TFRT_TRY(node_of(self, operand, &source));
      controls[node->control_count++] = source->op;
    } else {
      TFRT_TRY(TFRT_PUSH(builder->scratch, &data, operand));
    }
  }
  return data.count ? tfrt_op_set_operands(builder->module, node->op, data.items, data.count)
                    : NULL;
}

/* Adds a node that takes over the results of `op`. */
static tfrt_status add_node(graph *self, tfrt_op *op, tfrt_op_spec spec,
                            tfrt_dataflow_node **out_node) {
  while (spec.result_count < op->result_count && !is_token(&op->results[spec.result_count]))
    spec.result_count++;
  tfrt_dataflow_node *node = *out_node = &self->nodes[self->node_count++];
  TFRT_TRY(tfrt_op_create(self->builder->module, &spec, &node->op));
  for (size_t i = 0; i < op->result_count; i++) {
    tfrt_value *result = &op->results[i];
    result->mark.pointer = node;
    TFRT_REQUIRE(i < spec.result_count || is_token(result), "a node's tokens must follow its data");
    if (i >= spec.result_count) continue;
    node->op->results[i].type = result->type;
    tfrt_value_replace(result, &node->op->results[i]);
  }
  return NULL;
}

static bool wraps_one_op(const tfrt_block *block) {
  const tfrt_op *inner = block->first;
  if (inner->next != block->last || inner->region_count ||
      inner->result_count != block->last->operand_count)
    return false;
  for (size_t i = 0; i < inner->result_count; i++) {
    if (tfrt_op_operand(block->last, i) != &inner->results[i]) return false;
  }
  return true;
}

/* An island of several ops lives and dies as one node: a region that is later run in place. */
static tfrt_status add_island(graph *self, tfrt_op *island) {
  tfrt_block *block = island->regions;
  TFRT_REQUIRE(island->region_count == 1 && !block->argument_count &&
                   tfrt_op_is(block->last, "tf_executor.yield"),
               "an island must have one region, which ends in a yield");
  for (size_t i = 0; i < island->operand_count; i++) {
    TFRT_REQUIRE(is_token(tfrt_op_operand(island, i)), "an island's operands must be tokens");
  }
  tfrt_op_spec spec = {"tf_device.cluster", .region_count = 1, .location = island->location};
  if (wraps_one_op(block)) {
    const tfrt_op *inner = block->first;
    tfrt_values operands = tfrt_operands_of(self->builder, inner);
    spec = (tfrt_op_spec){inner->name, operands.items, operands.count, .attrs = inner->attrs,
                          .location = inner->location};
    if (!spec.location.node) spec.location.node = island->location.node;
  }
  tfrt_dataflow_node *node;
  TFRT_TRY(add_node(self, island, spec, &node));
  while (spec.region_count && block->first) tfrt_block_append(node->op->regions, block->first);
  return connect(self, island, 0, node);
}

static tfrt_status add_sink(graph *self, const tfrt_op *sink) {
  TFRT_TRY(tfrt_check_arity(sink, TFRT_AT_LEAST(2), 0));
  const tfrt_value *token = tfrt_op_operand(sink, 0);
  TFRT_REQUIRE(is_token(token) && tfrt_op_is(token->producer, "tf_executor.NextIteration.Source"),
               "its first operand must be the token of a Source");
  tfrt_dataflow_node *source;
  TFRT_TRY(node_of(self, token, &source));
  TFRT_REQUIRE(!source->op->operand_count, "its Source has a Sink already");
  return connect(self, sink, 1, source);
}

static tfrt_status add_op(graph *self, tfrt_op *op) {
  if (tfrt_op_is(op, "tf_executor.island")) return add_island(self, op);
  if (tfrt_op_is(op, "tf_executor.NextIteration.Sink")) return add_sink(self, op);
  TFRT_REQUIRE(tfrt_starts_with(op->name, "tf_executor.") && !op->region_count,
               "in a graph, this op must be inside an island");
  const char *kind = op->name + strlen("tf_executor.");
  const char *name =
      tfrt_arena_format(&self->builder->module->arena, "tf.%.*s", (int)strcspn(kind, "."), kind);
  if (!name) return tfrt_out_of_memory();
  tfrt_dataflow_node *node;
  TFRT_TRY(add_node(self, op, (tfrt_op_spec){name, .attrs = op->attrs, .location = op->location},
                    &node));
  if (tfrt_op_attr(op, "is_constant", TFRT_ATTR_UNIT)) {
    TFRT_TRY(
        tfrt_op_set_attr(self->builder->module, node->op, "is_constant", tfrt_bool_attr(true)));
  }
  return connect(self, op, 0, node);
}

static tfrt_status schedule_graph(tfrt_builder *builder, tfrt_op *op) {
  if (!tfrt_op_is(op, "tf_executor.graph")) return NULL;
  tfrt_module *module = builder->module;
  graph self = {builder, op->regions};
  TFRT_REQUIRE(op->region_count == 1 && !self.body->argument_count &&
                   tfrt_op_is(self.body->last, "tf_executor.fetch"),
               "a graph must have one region, which ends in a fetch");
  size_t count = 0;
  for (const tfrt_op *node = self.body->first; node; node = node->next) count++;
  TFRT_TRY(TFRT_ARENA_NEW(builder->scratch, self.nodes, count));
  for (tfrt_op *node = self.body->first; node != self.body->last; node = node->next) {
    tfrt_status status = add_op(&self, node);
    if (status) return tfrt_op_annotate(module, node, status);
  }
  tfrt_dataflow_node end;
  TFRT_TRY(
      tfrt_op_create_before(module, op, &(tfrt_op_spec){.name = "tf_executor.fetch"}, &end.op));
  TFRT_TRY(connect(&self, self.body->last, 0, &end));
  while (self.body->last) tfrt_op_erase(self.body->last);
  TFRT_TRY(tfrt_dataflow_schedule(module, self.nodes, self.node_count, end));
  tfrt_build_replace(builder, op, tfrt_operands_of(builder, end.op));
  tfrt_op_erase(end.op);
  return NULL;
}

tfrt_status tfrt_schedule_graphs(tfrt_compilation *compilation) {
  if (!TFRT_MODULE_HAS(compilation->module, "tf_executor.graph")) return NULL;
  return tfrt_raise_ops(compilation, schedule_graph);
}
