/* Turns TF1's control flow into regions. A node's guard follows from those of its inputs. Switch,
 * Enter and the like leave no op behind: their outputs are their inputs, under another guard. */
#include "import/dataflow/flow_graph.h"
#include "import/dataflow/regions.h"

typedef struct tfrt_guarded_value {
  tfrt_scoped_value *value;
  tfrt_guard *guard; /* NULL if it is always dead, and then there may be no value. */
} guarded_value;

typedef struct {
  tfrt_regions regions;
  tfrt_map outer_values; /* From the address of a tfrt_value to its tfrt_scoped_value. */
} structurer;

static tfrt_status unsupported(const char *what) {
  return tfrt_status_create(TFRT_UNIMPLEMENTED, "unsupported control flow: %s", what);
}

/* Edges */

static tfrt_guard *edge_guard(structurer *state, const tfrt_flow_node *node,
                              const tfrt_flow_edge *edge) {
  const tfrt_flow_node *source = edge->source;
  if (!source) return &state->regions.root;
  if (source->role == TFRT_ROLE_ENTER && node->role != TFRT_ROLE_LOOP_START) {
    return source->entered->loop ? &source->entered->loop->header : NULL;
  }
  return edge->use ? source->outputs[edge->output].guard : source->guard;
}

static tfrt_status outer_value(structurer *state, tfrt_value *value, tfrt_scoped_value **out) {
  tfrt_regions *regions = &state->regions;
  *out = tfrt_map_get(&state->outer_values, (tfrt_bytes){(char *)&value, sizeof(void *)});
  if (*out) return NULL;
  TFRT_TRY(tfrt_regions_value(regions, value, &regions->root_scope, out));
  tfrt_bytes key = {(char *)&(*out)->value, sizeof(void *)};
  return tfrt_map_put(&state->outer_values, regions->scratch, key, *out);
}

static tfrt_status edge_value(structurer *state, const tfrt_flow_edge *edge,
                              tfrt_scoped_value **out) {
  const tfrt_flow_node *source = edge->source;
  if (!source) return outer_value(state, edge->use->value, out);
  *out = source->outputs[edge->output].value;
  const tfrt_attr *is_constant = tfrt_op_attr(source->op, "is_constant", TFRT_ATTR_BOOL);
  if (source->role == TFRT_ROLE_NEXT_ITERATION ||
      (source->role == TFRT_ROLE_ENTER && !(is_constant && is_constant->flag))) {
    return unsupported("a value of just one iteration goes elsewhere than to a loop's Merge");
  }
  return NULL;
}

static tfrt_status read_if_reference(structurer *state, tfrt_scope *scope,
                                     tfrt_scoped_value **value) {
  tfrt_type type = (*value)->value->type;
  if (!type.is_ref) return NULL;
  return tfrt_regions_emit(&state->regions, scope, "tf.Identity", *value, NULL, type.dtype, value);
}

/* An input that a node passes on. Only the Ref forms pass on a reference. */
static tfrt_status passed_value(structurer *state, const tfrt_flow_node *node, size_t input,
                                tfrt_scope *scope, tfrt_scoped_value **out) {
  TFRT_TRY(edge_value(state, &node->edges[input], out));
  return node->op->results->type.is_ref ? NULL : read_if_reference(state, scope, out);
}

/* Finds the scope for the node's guard, and has it follow the node's inputs. */
static tfrt_status settle(structurer *state, tfrt_flow_node *node) {
  TFRT_TRY(tfrt_regions_scope(&state->regions, node->guard, &node->scope));
  for (size_t i = 0; i < node->edge_count; i++) {
    const tfrt_flow_node *source = node->edges[i].source;
    if (source && source->scope && !tfrt_is_back_edge(node, &node->edges[i])) {
      tfrt_scope_wait(node->scope, source->scope);
    }
  }
  return NULL;
}

static bool is_exiting(const tfrt_guard *guard) {
  while (guard->fork) guard = guard->parent;
  return guard->kind == TFRT_GUARD_EXITING;
}

/* Nodes that are live if all their inputs are */

static tfrt_status place_op(structurer *state, tfrt_flow_node *node) {
  tfrt_regions *regions = &state->regions;
  for (size_t i = 0; i < node->data_edge_count; i++) {
    tfrt_use *use = node->edges[i].use;
    if (!node->edges[i].source) continue;
    tfrt_scoped_value *value;
    TFRT_TRY(edge_value(state, &node->edges[i], &value));
    TFRT_TRY(tfrt_regions_reach(regions, node->scope, &value));
    tfrt_op_set_operand(use->user, tfrt_use_index(use), value->value);
  }
  tfrt_block_append(node->scope->block, node->op);
  for (size_t i = 0; i < node->op->result_count; i++) {
    node->outputs[i].guard = node->guard;
    TFRT_TRY(
        tfrt_regions_value(regions, &node->op->results[i], node->scope, &node->outputs[i].value));
  }
  return NULL;
}

static tfrt_status forward(structurer *state, tfrt_flow_node *node) {
  node->outputs->guard = node->guard;
  return passed_value(state, node, 0, node->scope, &node->outputs->value);
}

/* Switches on one index share their comparisons, and so their guards. */
static tfrt_status compare_index(structurer *state, tfrt_scoped_value *index, size_t count) {
  if (index->equals_count >= count) return NULL;
  tfrt_regions *regions = &state->regions;
  tfrt_scoped_value **equals;
  TFRT_TRY(TFRT_ARENA_NEW(regions->scratch, equals, count));
  tfrt_copy((void *)equals, (void *)index->equals, index->equals_count * sizeof(void *));
  for (size_t i = index->equals_count; i < count; i++) {
    tfrt_scoped_value *number;
    TFRT_TRY(tfrt_regions_constant(regions, &regions->root_scope, TFRT_INT32,
                                   &(int32_t){(int32_t)i}, &number));
    TFRT_TRY(
        tfrt_regions_emit(regions, index->scope, "tf.Equal", index, number, TFRT_BOOL, &equals[i]));
  }
  index->equals = equals;
  index->equals_count = count;
  return NULL;
}

static tfrt_status place_switch(structurer *state, tfrt_flow_node *node) {
  tfrt_regions *regions = &state->regions;
  guarded_value *outputs = node->outputs;
  size_t last = node->op->result_count - 1;
  tfrt_scoped_value *chooser;
  TFRT_TRY(forward(state, node));
  TFRT_TRY(edge_value(state, &node->edges[1], &chooser));
  TFRT_TRY(read_if_reference(state, node->scope, &chooser));
  for (size_t i = 1; i <= last; i++) outputs[i] = outputs[0];
  if (node->role == TFRT_ROLE_SWITCH) {
    TFRT_TRY(tfrt_guard_narrow(regions, node->guard, chooser, false, &outputs[0].guard));
    return tfrt_guard_narrow(regions, node->guard, chooser, true, &outputs[1].guard);
  }
  TFRT_TRY(compare_index(state, chooser, last));
  tfrt_guard **rest = &outputs[last].guard;
  for (size_t i = 0; i < last; i++) {
    TFRT_TRY(tfrt_guard_narrow(regions, *rest, chooser->equals[i], true, &outputs[i].guard));
    TFRT_TRY(tfrt_guard_narrow(regions, *rest, chooser->equals[i], false, rest));
  }
  return NULL;
}

static tfrt_status place_loop_cond(structurer *state, tfrt_flow_node *node) {
  TFRT_TRY(forward(state, node));
  if (!node->frame) return NULL;
  tfrt_region_op *loop = node->frame->loop;
  if (loop->condition) return unsupported("two loops share a frame's name");
  if (node->guard != &loop->header) return unsupported("a loop's condition may be dead");
  TFRT_TRY(tfrt_regions_require_scalar(&state->regions, node->scope, &node->outputs->value));
  loop->condition = node->outputs->value;
  loop->condition->ends_loop = loop;
  return NULL;
}

static tfrt_status place_exit(structurer *state, tfrt_flow_node *node) {
  tfrt_region_op *loop = node->frame->loop;
  if (node->guard != &loop->exiting) return unsupported("an Exit does not follow a loop's Switch");
  TFRT_TRY(forward(state, node));
  node->guard = node->outputs->guard = loop->header.parent;
  node->scope = loop->scopes[0].parent;
  return tfrt_loop_exit(&state->regions, loop, &node->outputs->value);
}

static tfrt_status place_strict(structurer *state, tfrt_flow_node *node) {
  node->guard = &state->regions.root;
  for (size_t i = 0; i < node->edge_count; i++) {
    tfrt_guard *guard = edge_guard(state, node, &node->edges[i]);
    TFRT_TRY(tfrt_guard_join(&state->regions, node->guard, guard, &node->guard));
  }
  if (!node->guard) return NULL;
  bool only_passes_on = node->role == TFRT_ROLE_EXIT || node->role == TFRT_ROLE_IDENTITY ||
                        node->role == TFRT_ROLE_NO_OP;
  if (is_exiting(node->guard) && !only_passes_on) {
    return unsupported("an op stands between a loop's Switch and its Exit");
  }
  TFRT_TRY(settle(state, node));
  switch (node->role) {
    case TFRT_ROLE_PLAIN: return place_op(state, node);
    case TFRT_ROLE_NO_OP: return NULL;
    case TFRT_ROLE_SWITCH:
    case TFRT_ROLE_SWITCH_N: return place_switch(state, node);
    case TFRT_ROLE_LOOP_COND: return place_loop_cond(state, node);
    case TFRT_ROLE_EXIT: return place_exit(state, node);
    case TFRT_ROLE_LOOP_START:
      return tfrt_regions_begin_loop(&state->regions, node->guard, &node->entered->loop);
    default: return forward(state, node);
  }
}

/* Live whenever its frame is. After a node of a loop's body it joins the body. */
static tfrt_status place_trigger(structurer *state, tfrt_flow_node *node) {
  tfrt_region_op *loop = node->frame ? node->frame->loop : NULL;
  node->guard = loop ? &loop->header : &state->regions.root;
  for (size_t i = 0; loop && i < node->edge_count; i++) {
    tfrt_guard *guard = edge_guard(state, node, &node->edges[i]);
    if (guard && tfrt_guard_common(guard, &loop->body) == &loop->body) node->guard = &loop->body;
  }
  return settle(state, node);
}

/* Merges */

enum { PART_VALUE, PART_INDEX, PART_IS_LIVE, PART_COUNT };

/* An input of a Merge, or several that have been combined. */
typedef struct {
  tfrt_scoped_value *parts[PART_COUNT];
  tfrt_guard *guard; /* NULL once it is part of another. */
} candidate;

/* The two sides of a condition make one candidate that does not depend on it. Guards' marks point
 * to the candidates so far. */
static tfrt_status add_candidate(structurer *state, candidate *added) {
  while (!added->guard->mark) {
    tfrt_fork *fork = added->guard->fork;
    bool is_true = fork && added->guard == fork->sides;
    candidate *other = fork ? fork->sides[is_true].mark : NULL;
    if (!other) {
      added->guard->mark = added;
      return NULL;
    }
    TFRT_TRY(tfrt_regions_select(&state->regions, fork, (is_true ? added : other)->parts,
                                 (is_true ? other : added)->parts, PART_COUNT, added->parts));
    other->guard->mark = NULL;
    other->guard = NULL;
    added->guard = fork->key.parent;
  }
  added->guard = NULL; /* An earlier input is live whenever this one is. */
  return NULL;
}

static tfrt_status list_candidates(structurer *state, tfrt_flow_node *node, candidate *candidates) {
  const tfrt_op *op = node->op;
  for (size_t i = 0; i < op->operand_count; i++) {
    candidate *added = &candidates[i];
    added->guard = edge_guard(state, node, &node->edges[i]);
    if (!added->guard) continue;
    tfrt_scope *scope;
    TFRT_TRY(tfrt_regions_scope(&state->regions, added->guard, &scope));
    TFRT_TRY(passed_value(state, node, i, scope, &added->parts[PART_VALUE]));
    if (op->result_count > 1 && op->results[1].uses) {
      TFRT_TRY(tfrt_regions_constant(&state->regions, &state->regions.root_scope, TFRT_INT32,
                                     &(int32_t){(int32_t)i}, &added->parts[PART_INDEX]));
    }
    TFRT_TRY(add_candidate(state, added));
  }
  return NULL;
}

/* A bool that is true where `guard` holds, as `scope` sees it. */
static tfrt_status liveness(structurer *state, tfrt_guard *guard, tfrt_scope *scope,
                            tfrt_scoped_value **out) {
  tfrt_scope *guarded = scope;
  if (guard) TFRT_TRY(tfrt_regions_scope(&state->regions, guard, &guarded));
  TFRT_TRY(tfrt_regions_constant(&state->regions, guarded, TFRT_BOOL, &(bool){guard != NULL}, out));
  return tfrt_regions_reach(&state->regions, scope, out);
}

/* Where the candidates' guards are unrelated, the first live one is found at run time. */
static tfrt_status pick_first_live(structurer *state, candidate *candidates, size_t count,
                                   candidate *out_picked) {
  tfrt_regions *regions = &state->regions;
  tfrt_guard *common = candidates->guard;
  for (size_t i = 1; i < count; i++) common = tfrt_guard_common(common, candidates[i].guard);
  tfrt_scope *scope;
  TFRT_TRY(tfrt_regions_scope(regions, common, &scope));
  bool is_always_live = false;
  for (size_t i = count; i-- > 0;) {
    candidate *each = &candidates[i];
    for (const tfrt_guard *guard = each->guard; guard != common; guard = guard->parent) {
      if (!guard->fork) return unsupported("a Merge joins the two sides of a loop's condition");
    }
    is_always_live |= each->guard == common;
    TFRT_TRY(liveness(state, each->guard, scope, &each->parts[PART_IS_LIVE]));
    if (i + 1 == count) continue;
    tfrt_guard *side;
    TFRT_TRY(tfrt_guard_narrow(regions, common, each->parts[PART_IS_LIVE], true, &side));
    TFRT_TRY(tfrt_regions_select(regions, side->fork, each->parts, each[1].parts, PART_COUNT,
                                 each->parts));
  }
  *out_picked = *candidates;
  out_picked->guard = common;
  if (is_always_live) return NULL;
  return tfrt_guard_narrow(regions, common, candidates->parts[PART_IS_LIVE], true,
                           &out_picked->guard);
}

static tfrt_status place_merge(structurer *state, tfrt_flow_node *node) {
  candidate *candidates;
  TFRT_TRY(TFRT_ARENA_NEW(state->regions.scratch, candidates, node->op->operand_count));
  TFRT_TRY(list_candidates(state, node, candidates));
  size_t count = 0;
  for (size_t i = 0; i < node->op->operand_count; i++) {
    if (!candidates[i].guard) continue;
    candidates[i].guard->mark = NULL;
    candidates[count++] = candidates[i];
  }
  if (count == 0) return NULL;
  candidate picked = *candidates;
  if (count > 1) TFRT_TRY(pick_first_live(state, candidates, count, &picked));
  node->guard = picked.guard;
  for (size_t i = 0; i < node->op->result_count; i++) {
    node->outputs[i] = (guarded_value){picked.parts[i], picked.guard};
  }
  return settle(state, node);
}

/* The edge of a loop's Merge that comes from its NextIteration, else NULL. */
static const tfrt_flow_edge *find_back_edge(const tfrt_flow_node *node) {
  for (size_t i = 0; i < node->data_edge_count; i++) {
    if (tfrt_is_back_edge(node, &node->edges[i])) return &node->edges[i];
  }
  return NULL;
}

static tfrt_status place_loop_merge(structurer *state, tfrt_flow_node *node, size_t back_input) {
  const tfrt_op *op = node->op;
  const tfrt_flow_node *enter = op->operand_count == 2 ? node->edges[1 - back_input].source : NULL;
  if (!enter || enter->role != TFRT_ROLE_ENTER ||
      enter->op->results->type.is_ref != op->results->type.is_ref ||
      node->edges[back_input].source->frame != node->frame) {
    return unsupported("a loop's Merge takes other inputs than its Enter and its NextIteration");
  }
  tfrt_regions *regions = &state->regions;
  tfrt_region_op *loop = node->frame->loop;
  node->guard = &loop->header;
  for (size_t i = 0; i < op->result_count; i++) {
    node->outputs[i].guard = node->guard;
    if (i == PART_INDEX && !op->results[i].uses) continue;
    tfrt_scoped_value *initial = enter->outputs->value, *next = NULL;
    if (i == PART_INDEX) {
      int32_t indices[] = {1 - (int32_t)back_input, (int32_t)back_input};
      TFRT_TRY(tfrt_regions_constant(regions, &regions->root_scope, TFRT_INT32, indices, &initial));
      TFRT_TRY(
          tfrt_regions_constant(regions, &regions->root_scope, TFRT_INT32, indices + 1, &next));
    }
    TFRT_TRY(tfrt_loop_add_variable(regions, loop, initial, &node->outputs[i].value));
    if (next) node->outputs[i].value->result->yields[1] = next->value;
  }
  return settle(state, node);
}

/* Once all nodes are placed, gives a loop's variable its next value. */
static tfrt_status close_cycle(structurer *state, tfrt_flow_node *node) {
  const tfrt_flow_edge *edge = find_back_edge(node);
  if (!edge || !node->guard) return NULL;
  tfrt_region_op *loop = node->frame->loop;
  guarded_value next = *edge->source->outputs;
  if (next.guard != &loop->body && next.guard != &loop->header) {
    return unsupported("a loop's next value may be dead");
  }
  if (!node->op->results->type.is_ref) {
    TFRT_TRY(read_if_reference(state, loop->body.scope, &next.value));
  }
  TFRT_TRY(tfrt_regions_reach(&state->regions, loop->body.scope, &next.value));
  node->outputs->value->result->yields[1] = next.value->value;
  return NULL;
}

/* The whole graph */

static tfrt_status place_node(structurer *state, tfrt_flow_node *node) {
  state->regions.location = node->op->location;
  TFRT_TRY(TFRT_ARENA_NEW(state->regions.scratch, node->outputs, node->op->result_count));
  if (node->frame && !node->frame->loop) return NULL;
  if (node->role == TFRT_ROLE_TRIGGER) return place_trigger(state, node);
  if (node->role != TFRT_ROLE_MERGE) return place_strict(state, node);
  const tfrt_flow_edge *back_edge = find_back_edge(node);
  if (!back_edge) return place_merge(state, node);
  return place_loop_merge(state, node, (size_t)(back_edge - node->edges));
}

static tfrt_status fetch(structurer *state, const tfrt_flow_node *end, const tfrt_flow_edge *edge) {
  tfrt_regions *regions = &state->regions;
  tfrt_scope *root = &regions->root_scope;
  tfrt_guard *guard = edge_guard(state, end, edge);
  regions->location = edge->source->op->location;
  if (guard != &regions->root) {
    tfrt_bytes text = tfrt_bytes_of("the fetched tensor is dead: its branch was not taken");
    tfrt_scoped_value *is_live, *message;
    TFRT_TRY(liveness(state, guard, root, &is_live));
    TFRT_TRY(tfrt_regions_constant(regions, root, TFRT_STRING, &text, &message));
    TFRT_TRY(tfrt_regions_emit(regions, root, "tf.Assert", is_live, message, TFRT_NO_DTYPE, NULL));
  }
  tfrt_value *value;
  if (guard) {
    tfrt_scoped_value *scoped;
    TFRT_TRY(edge_value(state, edge, &scoped));
    TFRT_TRY(tfrt_regions_reach(regions, root, &scoped));
    value = scoped->value;
  } else {
    TFRT_TRY(tfrt_regions_filler(regions, edge->use->value->type, &value));
  }
  tfrt_op_set_operand(edge->use->user, tfrt_use_index(edge->use), value);
  return NULL;
}

static tfrt_status for_each_node(structurer *state, const tfrt_flow_graph *graph,
                                 tfrt_status (*step)(structurer *state, tfrt_flow_node *node)) {
  for (size_t i = 0; i < graph->order.count; i++) {
    tfrt_status status = step(state, graph->order.items[i]);
    if (status) return tfrt_op_annotate(graph->module, graph->order.items[i]->op, status);
  }
  return NULL;
}

tfrt_status tfrt_flow_graph_structure(tfrt_flow_graph *graph) {
  structurer *state;
  TFRT_TRY(TFRT_ARENA_NEW(graph->scratch, state, 1));
  tfrt_regions_init(&state->regions, graph->module, graph->scratch, graph->end.op);
  TFRT_TRY(for_each_node(state, graph, place_node));
  TFRT_TRY(for_each_node(state, graph, close_cycle));
  for (size_t i = 0; i < graph->end.data_edge_count; i++) {
    if (graph->end.edges[i].source) TFRT_TRY(fetch(state, &graph->end, &graph->end.edges[i]));
  }
  return tfrt_regions_finish(&state->regions);
}
