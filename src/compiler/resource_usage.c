/* Works backwards, from each handle that is written to the ops that may have made it. */
#include "compiler/resource_usage.h"

#include "compiler/control_flow.h"
#include "compiler/effects.h"
#include "resources/resource.h"

tfrt_resource_key tfrt_handle_key(const tfrt_op *handle) {
  tfrt_resource_kind kind = tfrt_op_is(handle, "tf.VarHandleOp") ? TFRT_RESOURCE_VARIABLE
                            : tfrt_starts_with(handle->name, "tf.Variable")
                                ? TFRT_RESOURCE_REF_VARIABLE
                                : TFRT_RESOURCE_TABLE;
  const char *container = tfrt_op_text(handle, "container", "");
  return (tfrt_resource_key){kind, *container ? container : TFRT_DEFAULT_CONTAINER,
                             tfrt_op_text(handle, "shared_name", "")};
}

static uint64_t hash_of(tfrt_resource_key key) {
  return 3 * tfrt_bytes_hash(tfrt_bytes_of(key.container)) +
         tfrt_bytes_hash(tfrt_bytes_of(key.name));
}

static const tfrt_resource_key *chain_for(const tfrt_map *keys, uint64_t hash) {
  return tfrt_map_get(keys, (tfrt_bytes){(const char *)&hash, sizeof hash});
}

bool tfrt_keys_have(const tfrt_map *keys, tfrt_resource_key key) {
  for (const tfrt_resource_key *each = chain_for(keys, hash_of(key)); each; each = each->next) {
    if (each->kind == key.kind && strcmp(each->container, key.container) == 0 &&
        strcmp(each->name, key.name) == 0) {
      return true;
    }
  }
  return false;
}

tfrt_status tfrt_keys_add(tfrt_map *keys, tfrt_arena *arena, tfrt_resource_key key) {
  if (tfrt_keys_have(keys, key)) return NULL;
  struct {
    tfrt_resource_key key;
    uint64_t hash;
  } * added;
  TFRT_TRY(TFRT_ARENA_NEW(arena, added, 1));
  added->key = key;
  added->hash = hash_of(key);
  added->key.next = chain_for(keys, added->hash);
  return tfrt_map_put(keys, arena, (tfrt_bytes){(const char *)&added->hash, sizeof added->hash},
                      &added->key);
}

typedef TFRT_VECTOR(tfrt_op *) op_list;
typedef TFRT_VECTOR(tfrt_value *) value_list;

typedef struct {
  tfrt_resource_usage *usage;
  tfrt_arena *result_arena, *arena;
  const tfrt_module *module;
  tfrt_call_graph graph;
  tfrt_map callers; /* A function's name, to the control ops that run it. */
  tfrt_map setters; /* An index of the hoisted array, to the ops that set it. */
  value_list pending;
} analysis;

static tfrt_status file_under(analysis *self, tfrt_map *map, tfrt_bytes key, tfrt_op *op) {
  op_list *list = tfrt_map_get(map, key);
  if (!list) {
    TFRT_TRY(TFRT_ARENA_NEW(self->arena, list, 1));
    TFRT_TRY(tfrt_map_put(map, self->arena, key, list));
  }
  return TFRT_PUSH(self->arena, list, op);
}

static tfrt_bytes index_key(const tfrt_attr *index) {
  return (tfrt_bytes){(const char *)&index->integer, sizeof index->integer};
}

static tfrt_status survey(analysis *self, tfrt_op *op) {
  for (size_t i = 0; i < op->result_count; i++) op->results[i].mark.number = false;
  for (size_t i = 0; i < op->region_count; i++) {
    for (size_t j = 0; j < op->regions[i].argument_count; j++)
      op->regions[i].arguments[j]->mark.number = false;
  }
  if (tfrt_op_is(op, "tf._TfrtSetResource") && op->operand_count == 1) {
    const tfrt_attr *index = tfrt_op_attr(op, "index", TFRT_ATTR_INT);
    return index ? file_under(self, &self->setters, index_key(index), op) : NULL;
  }
  if (!tfrt_control_is_sound(self->module, op)) return NULL;
  for (size_t i = 0; i < tfrt_op_control(op).callee_count; i++) {
    const char *callee = tfrt_function_name(tfrt_control_callee(self->module, op, i));
    TFRT_TRY(file_under(self, &self->callers, tfrt_bytes_of(callee), op));
  }
  return NULL;
}

static tfrt_status mark_written(analysis *self, tfrt_value *value) {
  if (value->mark.number) return NULL;
  value->mark.number = true;
  return TFRT_PUSH(self->arena, &self->pending, value);
}

/* What a control op's result, or a loop's value, may be. */
static tfrt_status trace_result(analysis *self, const tfrt_op *op, size_t index) {
  tfrt_control control = tfrt_op_control(op);
  for (size_t i = 0; i < control.callee_count; i++) {
    const tfrt_op *end = tfrt_function_body(tfrt_control_callee(self->module, op, i))->last;
    if (tfrt_control_returns(control, i)) TFRT_TRY(mark_written(self, tfrt_op_operand(end, index)));
  }
  return tfrt_control_is_loop(control)
             ? mark_written(self, tfrt_op_operand(op, control.first_argument + index))
             : NULL;
}

static tfrt_status trace_argument(analysis *self, const tfrt_value *argument) {
  const tfrt_op *function = argument->block->parent;
  /* A region's argument, or that of a function which a kernel runs, came in as an operand of an op
   * that is not followed, and so counts as written already. */
  if (!tfrt_op_is(function, "func.func")) return NULL;
  const tfrt_function_info *info = tfrt_call_graph_find(&self->graph, function);
  if (info && info->is_root) self->usage->writes_unknown = true;
  const op_list *callers =
      tfrt_map_get(&self->callers, tfrt_bytes_of(tfrt_function_name(function)));
  for (size_t i = 0; callers && i < callers->count; i++) {
    const tfrt_op *op = callers->items[i];
    tfrt_control control = tfrt_op_control(op);
    TFRT_TRY(
        tfrt_control_is_loop(control)
            ? trace_result(self, op, argument->index)
            : mark_written(self, tfrt_op_operand(op, control.first_argument + argument->index)));
  }
  return NULL;
}

static tfrt_status trace_hoisted(analysis *self, const tfrt_op *op, size_t index) {
  const tfrt_attr *indices = tfrt_op_attr(op, "indices", TFRT_ATTR_LIST);
  bool is_listed =
      indices && index < indices->list.count && indices->list.items[index].kind == TFRT_ATTR_INT;
  const op_list *setters =
      is_listed ? tfrt_map_get(&self->setters, index_key(&indices->list.items[index])) : NULL;
  if (!setters) self->usage->writes_unknown = true;
  for (size_t i = 0; setters && i < setters->count; i++) {
    TFRT_TRY(mark_written(self, tfrt_op_operand(setters->items[i], 0)));
  }
  return NULL;
}

static bool passes_on(const tfrt_op *op) {
  return tfrt_op_is_identity(op) ||
         (tfrt_op_is(op, "tf.Cast") && op->operand_count == 1 && op->result_count == 1);
}

/* Whether an op's result can only be a new resource, or one of its operands, which it writes. */
static bool hides_no_handle(const analysis *self, const tfrt_op *op) {
  for (size_t i = 0; i < op->operand_count; i++) {
    tfrt_dtype dtype = tfrt_op_operand(op, i)->type.dtype;
    if (!dtype || dtype == TFRT_VARIANT) return false;
  }
  tfrt_callees callees = {self->module, op};
  return op->def && !op->region_count && !tfrt_op_only_reads(op) && !tfrt_next_callee(&callees);
}

static tfrt_status trace(analysis *self, const tfrt_value *value) {
  const tfrt_op *op = value->producer;
  if (!op) return trace_argument(self, value);
  if (tfrt_op_is_named_handle(op)) {
    return tfrt_keys_add(&self->usage->written, self->result_arena, tfrt_handle_key(op));
  }
  if (passes_on(op)) return mark_written(self, tfrt_op_operand(op, value->index));
  if (tfrt_control_is_sound(self->module, op)) return trace_result(self, op, value->index);
  if (tfrt_op_is(op, "tf._TfrtGetResource")) return trace_hoisted(self, op, value->index);
  if (!hides_no_handle(self, op)) self->usage->writes_unknown = true;
  return NULL;
}

static bool may_be_handle(const tfrt_value *value) {
  return value->type.dtype == TFRT_RESOURCE || value->type.is_ref || !value->type.dtype;
}

static tfrt_status find_writes_of(analysis *self, const tfrt_op *op, value_list *written) {
  size_t first = 0;
  while (first < op->operand_count && !may_be_handle(tfrt_op_operand(op, first))) first++;
  if (first == op->operand_count || tfrt_op_only_reads(op) || passes_on(op) ||
      tfrt_op_is(op, "func.return") || tfrt_op_is(op, "tf._TfrtSetResource") ||
      tfrt_control_is_sound(self->module, op)) {
    return NULL;
  }
  for (size_t i = first; i < op->operand_count; i++) {
    if (may_be_handle(tfrt_op_operand(op, i)))
      TFRT_TRY(TFRT_PUSH(self->arena, written, tfrt_op_operand(op, i)));
  }
  return NULL;
}

static tfrt_status analyze(analysis *self, tfrt_roots roots) {
  TFRT_TRY(tfrt_call_graph_build(&self->graph, self->arena, self->module, roots));
  value_list written = {0};
  for (size_t i = 0; i < self->graph.functions.count; i++) {
    TFRT_FOR_EACH_NESTED_OP (op, tfrt_function_body(self->graph.functions.items[i]->function)) {
      TFRT_TRY(find_writes_of(self, op, &written));
    }
  }
  if (!written.count) return NULL;
  TFRT_FOR_EACH_NESTED_OP (op, &self->module->body) {
    TFRT_TRY(survey(self, op));
  }
  for (size_t i = 0; i < written.count; i++) TFRT_TRY(mark_written(self, written.items[i]));
  while (self->pending.count) TFRT_TRY(trace(self, self->pending.items[--self->pending.count]));
  return NULL;
}

tfrt_status tfrt_resource_usage_analyze(tfrt_resource_usage *usage, tfrt_arena *arena,
                                        const tfrt_module *module, tfrt_roots roots) {
  *usage = (tfrt_resource_usage){0};
  tfrt_arena scratch = tfrt_arena_make(arena->memory);
  analysis self = {usage, arena, &scratch, module};
  tfrt_status status = analyze(&self, roots);
  tfrt_arena_deinit(&scratch);
  return status;
}
