/* Indexes a GraphDef, and unpacks its parts on demand. */
#include "import/graph/graph.h"

/* The version of the graph format in TensorFlow 2.19, whose op signatures we hold. */
enum { CONSUMER_VERSION = 2129 };

tfrt_status tfrt_graph_create(tfrt_memory *memory, tfrt_graph **out_graph) {
  *out_graph = tfrt_allocate_zeroed(memory, 1, sizeof **out_graph);
  if (!*out_graph) return tfrt_out_of_memory();
  (*out_graph)->arena = tfrt_arena_make(memory);
  return NULL;
}

void tfrt_graph_destroy(tfrt_graph *graph) {
  if (graph) tfrt_arena_deinit(&graph->arena);
  tfrt_free(graph);
}

tfrt_bytes tfrt_split_tensor_name(const char *name, size_t *out_output) {
  name += *name == '^';
  *out_output = 0;
  const char *colon = strrchr(name, ':');
  size_t digits = colon ? strspn(colon + 1, "0123456789") : 0;
  if (digits == 0 || digits > 9 || colon[1 + digits]) return tfrt_bytes_of(name);
  for (size_t i = 1; i <= digits; i++) *out_output = *out_output * 10 + (size_t)(colon[i] - '0');
  return (tfrt_bytes){name, (size_t)(colon - name)};
}

static tfrt_status index_nodes(tfrt_arena *arena, Tfrt__NodeDef *const *protos, size_t count,
                               tfrt_source_nodes *out_nodes) {
  tfrt_source_nodes nodes = {.count = count};
  TFRT_TRY(TFRT_ARENA_NEW(arena, nodes.items, count));
  for (size_t i = 0; i < count; i++) {
    nodes.items[i].proto = protos[i];
    TFRT_TRY(tfrt_map_put(&nodes.by_name, arena, tfrt_bytes_of(protos[i]->name), &nodes.items[i]));
    TFRT_REQUIRE(nodes.by_name.count == i + 1, "two nodes are named '%s'", protos[i]->name);
  }
  *out_nodes = nodes;
  return NULL;
}

static tfrt_status check_version(const Tfrt__VersionDef *versions) {
  if (!versions) return NULL;
  bool is_refused = versions->min_consumer > CONSUMER_VERSION;
  for (size_t i = 0; i < versions->n_bad_consumers; i++) {
    is_refused |= versions->bad_consumers[i] == CONSUMER_VERSION;
  }
  TFRT_REQUIRE(!is_refused, "the graph, of version %d, refuses a reader of version %d",
               versions->producer, CONSUMER_VERSION);
  return NULL;
}

static tfrt_status file_under_op_name(tfrt_graph *graph, tfrt_map *map, ProtobufCBinaryData op_def,
                                      void *value) {
  Tfrt__OpName *op;
  TFRT_TRY(
      tfrt_proto_unpack(&graph->arena, &tfrt__op_name__descriptor, tfrt_proto_bytes(op_def), &op));
  return tfrt_map_put(map, &graph->arena, tfrt_bytes_of(op->name), value);
}

/* A loop passes Enter, Merge, Switch and Exit, and a branch Switch and Merge. Each sums to 0. */
static int nesting_step(const tfrt_source_node *node) {
  const char *op = node->proto->op;
  if (tfrt_starts_with(op, "Ref")) op += strlen("Ref");
  if (strcmp(op, "Enter") == 0) return 2;
  if (strcmp(op, "Exit") == 0) return -2;
  return (strcmp(op, "Switch") == 0) - (strcmp(op, "Merge") == 0);
}

static tfrt_source_node *first_input(const tfrt_source_nodes *nodes, const tfrt_source_node *node) {
  if (!node->proto->n_input) return NULL;
  return tfrt_map_get(&nodes->by_name, tfrt_split_tensor_name(node->proto->input[0], &(size_t){0}));
}

/* Sums the steps along first inputs, for this node and those on the way. */
static void find_nesting(const tfrt_source_nodes *nodes, tfrt_source_node *node) {
  int64_t nesting = 0;
  size_t length = 0;
  tfrt_source_node *earlier = node;
  for (; earlier && !earlier->has_nesting; earlier = first_input(nodes, earlier), length++) {
    earlier->has_nesting = true;
    nesting += nesting_step(earlier);
  }
  if (earlier) nesting += earlier->nesting;
  for (; length; length--, node = first_input(nodes, node)) {
    node->nesting = nesting;
    nesting -= nesting_step(node);
  }
}

tfrt_status tfrt_graph_index(tfrt_graph *graph, const Tfrt__GraphDef *proto) {
  if (!proto) return NULL;
  TFRT_TRY(check_version(proto->versions));
  TFRT_TRY(index_nodes(&graph->arena, proto->node, proto->n_node, &graph->nodes));
  for (size_t i = 0; i < proto->n_node; i++) {
    for (size_t j = 0, output; j < proto->node[i]->n_input; j++) {
      tfrt_bytes name = tfrt_split_tensor_name(proto->node[i]->input[j], &output);
      tfrt_source_node *input = tfrt_map_get(&graph->nodes.by_name, name);
      if (input) input->is_consumed = true;
    }
  }
  for (size_t i = 0; i < proto->n_node; i++) {
    /* What ends within a loop or a branch is no result of the graph. */
    tfrt_source_node *node = &graph->nodes.items[i];
    if (!node->is_consumed) find_nesting(&graph->nodes, node);
    node->is_consumed |= node->nesting > 0;
  }
  for (size_t i = 0; proto->library && i < proto->library->n_function; i++) {
    tfrt_source_function *function;
    TFRT_TRY(TFRT_ARENA_NEW(&graph->arena, function, 1));
    function->proto = proto->library->function[i];
    TFRT_TRY(file_under_op_name(graph, &graph->functions, function->proto->signature, function));
  }
  return NULL;
}

tfrt_status tfrt_graph_node_attrs(tfrt_graph *graph, tfrt_source_node *node, tfrt_dict *out_attrs) {
  if (!node->is_converted) {
    const Tfrt__NodeDef *proto = node->proto;
    TFRT_TRY(tfrt_convert_attrs(&graph->arena, proto->attr, proto->n_attr, &node->attrs));
    for (size_t i = 0; i < proto->n_attr; i++) {
      /* Hints are not converted, and the host may ask for the shapes among them. */
      if (*proto->attr[i]->key != '_') tfrt_proto_discard(&proto->attr[i]->value);
    }
    node->is_converted = true;
  }
  *out_attrs = node->attrs;
  return NULL;
}

tfrt_status tfrt_graph_function(tfrt_graph *graph, const char *name,
                                tfrt_source_function **out_function) {
  tfrt_source_function *function = tfrt_map_get(&graph->functions, tfrt_bytes_of(name));
  *out_function = function;
  if (!function || function->signature) return NULL;
  const Tfrt__FunctionDef *proto = function->proto;
  Tfrt__NodeDef **nodes = tfrt_arena_allocate(&graph->arena, proto->n_node_def, sizeof(void *));
  if (!nodes) return tfrt_out_of_memory();
  for (size_t i = 0; i < proto->n_node_def; i++) {
    TFRT_TRY(tfrt_proto_unpack(&graph->arena, &tfrt__node_def__descriptor,
                               tfrt_proto_bytes(proto->node_def[i]), (void *)&nodes[i]));
  }
  TFRT_TRY(index_nodes(&graph->arena, nodes, proto->n_node_def, &function->nodes));
  TFRT_TRY(
      tfrt_convert_op_def(&graph->arena, tfrt_proto_bytes(proto->signature), &function->signature));
  for (size_t i = 0; i < proto->n_node_def; i++) tfrt_proto_discard(&proto->node_def[i]);
  return NULL;
}

tfrt_status tfrt_graph_listed_op(tfrt_graph *graph, const char *name, const tfrt_op_def **out_def) {
  *out_def = NULL;
  const Tfrt__MetaGraphDef__OpList *list = graph->op_list;
  for (size_t i = 0; list && i < list->n_op; i++) {
    TFRT_TRY(file_under_op_name(graph, &graph->listed_ops, list->op[i], &list->op[i]));
  }
  graph->op_list = NULL;
  const ProtobufCBinaryData *listed = tfrt_map_get(&graph->listed_ops, tfrt_bytes_of(name));
  return listed ? tfrt_convert_op_def(&graph->arena, tfrt_proto_bytes(*listed), out_def) : NULL;
}

void tfrt_graph_allow_unordered_ops(tfrt_graph *graph) { graph->allows_unordered_ops = true; }

size_t tfrt_graph_node_count(const tfrt_graph *graph) { return graph->nodes.count; }

tfrt_graph_node tfrt_graph_node_at(const tfrt_graph *graph, size_t index) {
  const tfrt_source_node *node = &graph->nodes.items[index];
  return (tfrt_graph_node){node->proto->name, node->proto->op, node->is_consumed};
}
