#include "compiler/call_graph.h"

tfrt_op *tfrt_next_callee(tfrt_callees *callees) {
  if (!callees->op->names_symbols) return NULL;
  tfrt_dict attrs = callees->op->attrs;
  while (callees->attr < attrs.count) {
    const tfrt_attr *attr = &attrs.items[callees->attr].value;
    bool is_list = attr->kind == TFRT_ATTR_LIST && callees->item < attr->list.count &&
                   attr->list.items[0].kind == TFRT_ATTR_SYMBOL;
    if (is_list) {
      attr = &attr->list.items[callees->item++];
    } else {
      callees->attr++;
      callees->item = 0;
    }
    if (attr->kind != TFRT_ATTR_SYMBOL) continue;
    tfrt_op *function = tfrt_module_function(callees->module, attr->symbol.name);
    if (function) return function;
  }
  return NULL;
}

static const char session_initializer[] = "tf_saved_model.session_initializer";

tfrt_op *tfrt_session_initializer(const tfrt_module *module) {
  if (!TFRT_MODULE_HAS(module, session_initializer)) return NULL;
  TFRT_FOR_EACH_OP (op, &module->body) {
    if (tfrt_op_is(op, session_initializer)) return op;
  }
  return NULL;
}

tfrt_status tfrt_add_initializer(tfrt_module *module, const tfrt_op *function) {
  tfrt_op *op = tfrt_session_initializer(module);
  if (!op) {
    TFRT_TRY(tfrt_op_create(module, &(tfrt_op_spec){session_initializer}, &op));
    TFRT_TRY(tfrt_module_add(module, op));
  }
  const tfrt_attr *earlier = tfrt_op_attr(op, "initializers", TFRT_ATTR_LIST);
  size_t count = earlier ? earlier->list.count : 0;
  tfrt_attr *items;
  TFRT_TRY(TFRT_ARENA_NEW(&module->arena, items, count + 1));
  if (earlier) tfrt_copy(items, earlier->list.items, count * sizeof *items);
  items[count] = tfrt_symbol_attr(tfrt_function_name(function));
  return tfrt_op_set_attr(module, op, "initializers", tfrt_list_attr(items, count + 1));
}

tfrt_function_info *tfrt_call_graph_find(const tfrt_call_graph *graph, const tfrt_op *function) {
  return function->serial < graph->serial_count ? graph->by_serial[function->serial] : NULL;
}

void tfrt_call_graph_note_copy(const tfrt_call_graph *graph, const tfrt_op *function) {
  tfrt_function_info *info = tfrt_call_graph_find(graph, function);
  if (info) info->user_count--;
  TFRT_FOR_EACH_NESTED_OP (op, tfrt_function_body(function)) {
    tfrt_callees callees = {graph->module, op};
    for (const tfrt_op *callee; (callee = tfrt_next_callee(&callees));) {
      if ((info = tfrt_call_graph_find(graph, callee))) info->user_count++;
    }
  }
}

/* A function on the path of a depth-first walk, and how far the walk has got in it. */
typedef struct {
  tfrt_function_info *info;
  tfrt_callees callees;
} visit;

typedef struct {
  tfrt_call_graph *graph;
  tfrt_arena *arena;
  TFRT_VECTOR(visit) path;
} walk;

static tfrt_status reach(walk *self, tfrt_op *function) {
  tfrt_function_info *info = tfrt_call_graph_find(self->graph, function);
  if (info) {
    info->user_count++;
    info->is_recursive |= !info->is_finished;
    return NULL;
  }
  TFRT_TRY(TFRT_ARENA_NEW(self->arena, info, 1));
  *info = (tfrt_function_info){.function = function, .user_count = 1};
  self->graph->by_serial[function->serial] = info;
  tfrt_callees callees = {self->graph->module, tfrt_function_body(function)->first};
  return TFRT_PUSH(self->arena, &self->path, (visit){info, callees});
}

static tfrt_op *next_in_function(visit *at) {
  tfrt_op *callee = NULL;
  while (at->callees.op && !(callee = tfrt_next_callee(&at->callees))) {
    const tfrt_op *next = at->callees.op;
    do {
      next = tfrt_op_next_nested(next, tfrt_function_body(at->info->function));
    } while (next && !next->names_symbols);
    at->callees = (tfrt_callees){at->callees.module, next};
  }
  return callee;
}

static tfrt_status follow_call(walk *self, tfrt_function_info *caller, tfrt_op *callee) {
  tfrt_caller *call;
  TFRT_TRY(TFRT_ARENA_NEW(self->arena, call, 1));
  TFRT_TRY(reach(self, callee));
  tfrt_function_info *info = tfrt_call_graph_find(self->graph, callee);
  *call = (tfrt_caller){caller, info->callers};
  info->callers = call;
  return NULL;
}

static tfrt_status walk_from(walk *self, tfrt_op *root) {
  TFRT_TRY(reach(self, root));
  tfrt_call_graph_find(self->graph, root)->is_root = true;
  while (self->path.count) {
    visit *top = &self->path.items[self->path.count - 1];
    tfrt_op *callee = next_in_function(top);
    if (callee) {
      TFRT_TRY(follow_call(self, top->info, callee));
    } else {
      top->info->is_finished = true;
      self->path.count--;
      TFRT_TRY(TFRT_PUSH(self->arena, &self->graph->functions, top->info));
    }
  }
  return NULL;
}

tfrt_status tfrt_call_graph_build(tfrt_call_graph *graph, tfrt_arena *arena,
                                  const tfrt_module *module, tfrt_roots roots) {
  *graph = (tfrt_call_graph){module, .serial_count = tfrt_module_serial_count(module, "func.func")};
  TFRT_TRY(TFRT_ARENA_NEW(arena, graph->by_serial, graph->serial_count));
  walk self = {graph, arena};
  tfrt_map initializers = {0};
  tfrt_callees listed = {module, tfrt_session_initializer(module)};
  for (tfrt_op *function; listed.op && (function = tfrt_next_callee(&listed));) {
    TFRT_TRY(
        tfrt_map_put(&initializers, arena, tfrt_bytes_of(tfrt_function_name(function)), function));
    if (roots & TFRT_FROM_INITIALIZERS) TFRT_TRY(walk_from(&self, function));
  }
  if (!(roots & TFRT_FROM_ENTRY_POINTS)) return NULL;
  TFRT_FOR_EACH_FUNCTION (function, module) {
    bool is_entry_point =
        (strcmp(tfrt_op_text(function, "sym_visibility", "public"), "public") == 0 ||
         tfrt_dict_find(function->attrs, "tf_saved_model.exported_names")) &&
        !tfrt_map_get(&initializers, tfrt_bytes_of(tfrt_function_name(function)));
    if (is_entry_point) TFRT_TRY(walk_from(&self, function));
  }
  return NULL;
}
