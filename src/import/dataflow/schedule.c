/* Prunes and orders a dataflow graph, and finds the frame of each node. */
#include "import/dataflow/flow_graph.h"

static const struct {
  const char *op;
  tfrt_role role;
  size_t min_operands, min_results;
} roles[] = {
    {"NoOp", TFRT_ROLE_NO_OP, 0, 0},
    {"Identity", TFRT_ROLE_IDENTITY, 1, 1},
    {"ControlTrigger", TFRT_ROLE_TRIGGER, 0, 0},
    {"Switch", TFRT_ROLE_SWITCH, 2, 2},
    {"_SwitchN", TFRT_ROLE_SWITCH_N, 2, 1},
    {"Merge", TFRT_ROLE_MERGE, 1, 1},
    {"Enter", TFRT_ROLE_ENTER, 1, 1},
    {"Exit", TFRT_ROLE_EXIT, 1, 1},
    {"NextIteration", TFRT_ROLE_NEXT_ITERATION, 1, 1},
    {"LoopCond", TFRT_ROLE_LOOP_COND, 1, 1},
};

bool tfrt_is_dataflow_op(const char *name) {
  if (tfrt_starts_with(name, "Ref")) name += strlen("Ref");
  for (size_t i = 0; i < TFRT_COUNT_OF(roles); i++) {
    if (strcmp(name, roles[i].op) == 0) return roles[i].role != TFRT_ROLE_IDENTITY;
  }
  return false;
}

static tfrt_status find_role(tfrt_flow_node *node) {
  const tfrt_op *op = node->op;
  if (!tfrt_starts_with(op->name, "tf.")) return NULL;
  const char *name = op->name + (tfrt_starts_with(op->name, "tf.Ref") ? 6 : 3);
  for (size_t i = 0; i < TFRT_COUNT_OF(roles); i++) {
    if (*name != *roles[i].op || strcmp(name, roles[i].op) != 0) continue;
    node->role = roles[i].role;
    size_t max_results = node->role == TFRT_ROLE_SWITCH_N ? SIZE_MAX
                         : node->role == TFRT_ROLE_MERGE  ? 2
                                                          : roles[i].min_results;
    TFRT_REQUIRE(op->operand_count >= roles[i].min_operands && op->region_count == 0 &&
                     op->result_count >= roles[i].min_results && op->result_count <= max_results,
                 "cannot have %zu inputs and %zu outputs", op->operand_count, op->result_count);
  }
  return NULL;
}

static tfrt_flow_edge data_edge(tfrt_use *use) {
  const tfrt_op *producer = use->value->producer;
  bool is_node = producer && !producer->block;
  return (tfrt_flow_edge){is_node ? producer->mark.pointer : NULL, use, use->value->index};
}

/* Returns how many edges the ops in the regions of `op` have. `edges` may be NULL. */
static size_t list_nested_edges(const tfrt_op *op, tfrt_flow_edge *edges) {
  size_t count = 0;
  for (size_t i = 0; i < op->region_count; i++) {
    TFRT_FOR_EACH_NESTED_OP (inner, &op->regions[i]) {
      for (size_t j = 0; j < inner->operand_count; j++) {
        tfrt_flow_edge edge = data_edge(&inner->operands[j]);
        if (edge.source && edges) edges[count] = edge;
        count += edge.source != NULL;
      }
    }
  }
  return count;
}

static tfrt_status connect(tfrt_flow_graph *graph, const tfrt_dataflow_node *given,
                           tfrt_flow_node *node) {
  tfrt_op *op = node->op;
  node->data_edge_count = op->operand_count + list_nested_edges(op, NULL);
  node->edge_count = node->data_edge_count + given->control_count;
  TFRT_TRY(TFRT_ARENA_NEW(graph->scratch, node->edges, node->edge_count));
  for (size_t i = 0; i < op->operand_count; i++) node->edges[i] = data_edge(&op->operands[i]);
  list_nested_edges(op, node->edges + op->operand_count);
  for (size_t i = 0; i < given->control_count; i++) {
    const tfrt_op *source = given->controls[i];
    node->edges[node->data_edge_count + i].source = source->block ? NULL : source->mark.pointer;
  }
  tfrt_status status = find_role(node);
  return status ? tfrt_op_annotate(graph->module, op, status) : NULL;
}

/* Ordering */

/* Once frames are known, whatever follows one Enter of a loop follows them all. */
static tfrt_flow_node *awaited(const tfrt_flow_node *node, const tfrt_flow_edge *edge) {
  tfrt_flow_node *source = edge->source;
  bool enters = source && source->entered && node->role != TFRT_ROLE_LOOP_START;
  return enters ? &source->entered->start : source;
}

/* A depth-first search, whose stack is the chain of visitors. */
static tfrt_status order_from(tfrt_flow_graph *graph, tfrt_flow_node *root) {
  const unsigned open = graph->search, done = open + 1;
  if (root->visit == done) return NULL;
  root->visit = open;
  root->visitor = NULL;
  root->edges_followed = 0;
  for (tfrt_flow_node *node = root; node;) {
    if (node->edges_followed == node->edge_count) {
      node->visit = done;
      if (node != &graph->end) TFRT_TRY(TFRT_PUSH(graph->scratch, &graph->order, node));
      node = node->visitor;
      continue;
    }
    /* Control edges go first, so that a read which nothing orders sees the writes they ask for. */
    size_t index = (node->data_edge_count + node->edges_followed++) % node->edge_count;
    tfrt_flow_node *source = awaited(node, &node->edges[index]);
    if (!source || source->visit == done || tfrt_is_back_edge(node, &node->edges[index])) continue;
    if (source->visit == open) {
      return tfrt_op_annotate(graph->module, source->op,
                              tfrt_invalid("the graph has a cycle through this node"));
    }
    source->visit = open;
    source->visitor = node;
    source->edges_followed = 0;
    node = source;
  }
  return NULL;
}

static tfrt_status order_nodes(tfrt_flow_graph *graph) {
  graph->search += 2;
  graph->order.count = 0;
  TFRT_TRY(order_from(graph, &graph->end));
  for (size_t i = 0; i < graph->order.count; i++) {
    const tfrt_flow_node *node = graph->order.items[i];
    for (size_t j = 0; j < node->data_edge_count; j++) {
      const tfrt_flow_edge *edge = &node->edges[j];
      if (tfrt_is_back_edge(node, edge)) TFRT_TRY(order_from(graph, edge->source));
    }
  }
  return NULL;
}

/* Frames */

static tfrt_flow_frame *frame_of_outputs(const tfrt_flow_node *node) {
  if (node->role == TFRT_ROLE_ENTER) return node->entered;
  return node->role == TFRT_ROLE_EXIT ? node->frame->parent : node->frame;
}

static tfrt_status enter_frame(tfrt_flow_graph *graph, tfrt_map *outermost, tfrt_flow_node *enter) {
  tfrt_map *siblings = enter->frame ? &enter->frame->children : outermost;
  const char *name = tfrt_op_text(enter->op, "frame_name", "");
  tfrt_flow_frame *frame = tfrt_map_get(siblings, tfrt_bytes_of(name));
  if (!frame) {
    TFRT_TRY(TFRT_ARENA_NEW(graph->scratch, frame, 1));
    *frame = (tfrt_flow_frame){.name = name, .parent = enter->frame};
    frame->start = (tfrt_flow_node){
        .op = enter->op, .role = TFRT_ROLE_LOOP_START, .frame = enter->frame, .entered = frame};
    TFRT_TRY(tfrt_map_put(siblings, graph->scratch, tfrt_bytes_of(name), frame));
  }
  enter->entered = frame;
  TFRT_TRY(TFRT_PUSH(graph->scratch, &frame->enters, (tfrt_flow_edge){.source = enter}));
  frame->start.edges = frame->enters.items;
  frame->start.edge_count = frame->enters.count;
  return NULL;
}

static tfrt_status find_frame(tfrt_flow_graph *graph, tfrt_map *outermost, tfrt_flow_node *node) {
  bool is_first = true;
  for (size_t i = 0; i < node->edge_count; i++) {
    if (!node->edges[i].source || tfrt_is_back_edge(node, &node->edges[i])) continue;
    tfrt_flow_frame *frame = frame_of_outputs(node->edges[i].source);
    TFRT_REQUIRE(is_first || frame == node->frame, "has inputs from the frames '%s' and '%s'",
                 node->frame ? node->frame->name : "", frame ? frame->name : "");
    node->frame = frame;
    is_first = false;
  }
  TFRT_REQUIRE(node->frame || node->role != TFRT_ROLE_EXIT, "is outside any loop");
  return node->role == TFRT_ROLE_ENTER ? enter_frame(graph, outermost, node) : NULL;
}

static tfrt_status find_frames(tfrt_flow_graph *graph) {
  tfrt_map outermost = {0};
  for (size_t i = 0; i < graph->order.count; i++) {
    tfrt_status status = find_frame(graph, &outermost, graph->order.items[i]);
    if (status) return tfrt_op_annotate(graph->module, graph->order.items[i]->op, status);
  }
  for (size_t i = 0; i < graph->end.data_edge_count; i++) {
    const tfrt_flow_node *fetch = graph->end.edges[i].source;
    if (fetch && frame_of_outputs(fetch)) {
      return tfrt_op_annotate(graph->module, fetch->op,
                              tfrt_invalid("cannot be fetched, since it is inside the loop '%s'",
                                           frame_of_outputs(fetch)->name));
    }
  }
  return NULL;
}

static tfrt_status schedule(tfrt_flow_graph *graph, const tfrt_dataflow_node *given, size_t count,
                            const tfrt_dataflow_node *end) {
  tfrt_flow_node *nodes;
  TFRT_TRY(TFRT_ARENA_NEW(graph->scratch, nodes, count));
  for (size_t i = 0; i < count; i++) {
    nodes[i].op = given[i].op;
    given[i].op->mark.pointer = &nodes[i];
  }
  for (size_t i = 0; i < count; i++) TFRT_TRY(connect(graph, &given[i], &nodes[i]));
  TFRT_TRY(connect(graph, end, &graph->end));
  TFRT_TRY(order_nodes(graph));

  bool has_control_flow = false;
  for (size_t i = 0; i < graph->order.count; i++) {
    has_control_flow |= graph->order.items[i]->role >= TFRT_ROLE_TRIGGER;
  }
  if (has_control_flow) {
    TFRT_TRY(find_frames(graph));
    TFRT_TRY(order_nodes(graph));
    return tfrt_flow_graph_structure(graph);
  }
  for (size_t i = 0; i < graph->order.count; i++) {
    const tfrt_flow_node *node = graph->order.items[i];
    if (node->role != TFRT_ROLE_NO_OP) tfrt_op_move_before(node->op, end->op);
  }
  return NULL;
}

tfrt_status tfrt_dataflow_schedule(tfrt_module *module, const tfrt_dataflow_node *nodes,
                                   size_t node_count, tfrt_dataflow_node end) {
  tfrt_arena scratch = tfrt_arena_make(module->arena.memory);
  tfrt_flow_graph graph = {.module = module, .scratch = &scratch, .end = {.op = end.op}};
  tfrt_status status = schedule(&graph, nodes, node_count, &end);
  tfrt_arena_deinit(&scratch);
  for (size_t i = 0; i < node_count; i++) {
    if (!nodes[i].op->block) tfrt_op_erase(nodes[i].op);
  }
  return status;
}
