/* Moves what is the same in every request to the function `_tfrt_resource_init`: constants,
 * handles, reads of what is never written, and pure ops on those. What stays gets the values that
 * it needs from _TfrtGetResource. In a loaded model each op is tried first, and one that fails
 * stays: it may be in a branch that no request takes. */
#include "compiler/control_flow.h"
#include "compiler/effects.h"
#include "compiler/resource_usage.h"
#include "ir/op_def.h"
#include "resources/hoisted.h"
#include "resources/manager.h"

static const char default_device[] = "/job:localhost/replica:0/task:0/device:CPU:0";

/* A value's mark leads to one of these if it is hoisted, and is NULL if not. */
typedef struct {
  tfrt_tensor *tensor; /* In a loaded model. */
} invariant;

/* The values that one function gets for one device. */
typedef struct fetch {
  const char *device;
  TFRT_VECTOR(tfrt_value *) values;
  TFRT_VECTOR(tfrt_attr) indices, names, containers;
  struct fetch *next;
} fetch;

typedef struct {
  tfrt_compilation *compilation;
  tfrt_module *module;
  tfrt_arena *scratch;
  tfrt_call_graph graph;
  tfrt_resource_usage usage;
  bool destroys_resources;
  int64_t next_index, chosen_count;
  tfrt_op *end_of_init;
} hoister;

/* Choosing */

static bool reads_what_stays(const hoister *self, const tfrt_op *op) {
  bool is_read = tfrt_op_is(op, "tf.ReadVariableOp") || tfrt_op_is(op, "tfrt.read_ref") ||
                 tfrt_op_is(op, "tf.LookupTableSizeV2");
  const tfrt_op *handle = is_read && op->operand_count ? tfrt_op_operand(op, 0)->producer : NULL;
  if (!handle || !tfrt_op_is_named_handle(handle)) return false;
  tfrt_resource_key key = tfrt_handle_key(handle);
  /* A later subgraph may write any table, though no frozen variable. */
  if (key.kind == TFRT_RESOURCE_TABLE && self->compilation->compiles_more_later) return false;
  const tfrt_environment *environment = self->compilation->environment;
  return !tfrt_resource_is_written(&self->usage, key) &&
         !(environment &&
           tfrt_manager_may_change(environment->resources, key.kind, key.container, key.name));
}

static bool is_invariant(const hoister *self, const tfrt_op *op) {
  if (!op->result_count) return false;
  if (tfrt_value_constant(op->results)) return true;
  /* An op for a table or a reference variable makes it anew once it has been destroyed. */
  if (tfrt_op_is_named_handle(op))
    return !self->destroys_resources || tfrt_op_is(op, "tf.VarHandleOp");
  for (size_t i = 0; i < op->operand_count; i++) {
    if (!tfrt_op_operand(op, i)->mark.pointer) return false;
  }
  for (size_t i = 0; i < op->result_count; i++) {
    /* A list that requests shared would be copied at each one's first write. */
    if (op->results[i].type.dtype == TFRT_VARIANT) return false;
  }
  tfrt_callees callees = {self->module, op};
  if (!op->operand_count || op->region_count || tfrt_next_callee(&callees)) return false;
  return reads_what_stays(self, op) ||
         !(tfrt_op_effects(self->compilation, &self->graph, op) & ~(unsigned)TFRT_WAITS);
}

/* Leaves the values NULL if the op fails. */
static tfrt_status try_out(const hoister *self, const tfrt_op *op, tfrt_tensor **values) {
  if ((values[0] = tfrt_value_constant(op->results))) return NULL;
  tfrt_tensor **inputs;
  TFRT_TRY(TFRT_ARENA_NEW(self->scratch, inputs, op->operand_count));
  for (size_t i = 0; i < op->operand_count; i++)
    inputs[i] = ((invariant *)tfrt_op_operand(op, i)->mark.pointer)->tensor;
  tfrt_status_release(
      tfrt_op_evaluate_modestly(self->compilation->environment, self->module, op, inputs, values));
  tfrt_status status = NULL;
  for (size_t i = 0; i < op->result_count; i++) {
    status =
        tfrt_status_first(status, tfrt_arena_defer(self->scratch, tfrt_tensor_cleanup, values[i]));
  }
  return status;
}

/* Sets the marks of the op and its results. */
static tfrt_status choose(hoister *self, tfrt_op *op) {
  if (!is_invariant(self, op)) return NULL;
  self->chosen_count += (int64_t)op->result_count;
  if (self->next_index + self->chosen_count > TFRT_MAX_HOISTED) return NULL;
  tfrt_tensor **values;
  invariant *known;
  TFRT_TRY(TFRT_ARENA_NEW(self->scratch, values, op->result_count));
  TFRT_TRY(TFRT_ARENA_NEW(self->scratch, known, op->result_count));
  if (self->compilation->environment) {
    TFRT_TRY(try_out(self, op, values));
    if (!values[0]) return NULL;
  }
  op->mark.number = true;
  for (size_t i = 0; i < op->result_count; i++) {
    known[i].tensor = values[i];
    op->results[i].mark.pointer = &known[i];
  }
  return NULL;
}

/* Moving */

static bool is_used_by_what_stays(const tfrt_value *value) {
  TFRT_FOR_EACH_USE (use, value) {
    if (!use->user->mark.number) return true;
  }
  return false;
}

/* Completes an op that was made for `source`. Text that is not being loaded stays like the text
 * around it, which gets its derived attributes when it is raised. */
static tfrt_status finish(const hoister *self, tfrt_op *op, const tfrt_op *source) {
  op->location = (tfrt_location){NULL, source->location.line, source->location.column};
  bool is_unraised = op->location.line && !self->compilation->environment;
  return is_unraised ? NULL : tfrt_op_derive_attrs(self->module, op);
}

static tfrt_status store(hoister *self, tfrt_value *value, fetch **fetches) {
  const tfrt_op *op = value->producer;
  const char *device =
      *tfrt_op_text(op, "device", "") ? tfrt_op_text(op, "device", "") : default_device;
  tfrt_attr index = tfrt_int_attr(self->next_index++);
  tfrt_named_attr attrs[] = {{"index", index}, {"device", tfrt_string_attr(device)}};
  tfrt_op_spec spec = {"tf._TfrtSetResource", &value, 1, .attrs = {attrs, 2}};
  tfrt_op *set;
  TFRT_TRY(tfrt_op_create_before(self->module, self->end_of_init, &spec, &set));
  TFRT_TRY(finish(self, set, op));
  set->mark.number = true;

  while (*fetches && strcmp((*fetches)->device, device) != 0) fetches = &(*fetches)->next;
  if (!*fetches) TFRT_TRY(TFRT_ARENA_NEW(self->scratch, *fetches, 1));
  fetch *group = *fetches;
  tfrt_arena *arena = &self->module->arena;
  bool is_handle = tfrt_op_is_named_handle(op);
  group->device = device;
  TFRT_TRY(TFRT_PUSH(self->scratch, &group->values, value));
  TFRT_TRY(TFRT_PUSH(arena, &group->indices, index));
  TFRT_TRY(TFRT_PUSH(arena, &group->names,
                     tfrt_string_attr(is_handle ? tfrt_op_text(op, "shared_name", "") : "")));
  return TFRT_PUSH(arena, &group->containers,
                   tfrt_string_attr(is_handle ? tfrt_op_text(op, "container", "") : ""));
}

static tfrt_status load(const hoister *self, const fetch *group, tfrt_block *body) {
  size_t count = group->values.count;
  tfrt_named_attr attrs[] = {{"indices", tfrt_list_attr(group->indices.items, count)},
                             {"shared_name", tfrt_list_attr(group->names.items, count)},
                             {"container", tfrt_list_attr(group->containers.items, count)},
                             {"device", tfrt_string_attr(group->device)}};
  tfrt_op_spec spec = {"tf._TfrtGetResource", .result_count = count, .attrs = {attrs, 4}};
  tfrt_op *get;
  TFRT_TRY(tfrt_op_create(self->module, &spec, &get));
  tfrt_op_move_before(get, body->first);
  for (size_t i = 0; i < count; i++) {
    get->results[i].type = group->values.items[i]->type;
    for (tfrt_use *use = group->values.items[i]->uses, *next; use; use = next) {
      next = use->next;
      if (!use->user->mark.number)
        tfrt_op_set_operand(use->user, tfrt_use_index(use), &get->results[i]);
    }
  }
  return finish(self, get, group->values.items[0]->producer);
}

static tfrt_status hoist_from(hoister *self, tfrt_block *body) {
  for (size_t i = 0; i < body->argument_count; i++) body->arguments[i]->mark.pointer = NULL;
  TFRT_FOR_EACH_NESTED_OP (op, body) {
    op->mark.number = false;
    for (size_t i = 0; i < op->result_count; i++) op->results[i].mark.pointer = NULL;
  }
  TFRT_FOR_EACH_OP (op, body) {
    if (op != body->last) TFRT_TRY(choose(self, op));
  }
  fetch *fetches = NULL;
  TFRT_FOR_EACH_OP (op, body) {
    if (!op->mark.number) continue;
    tfrt_op_move_before(op, self->end_of_init);
    for (size_t i = 0; i < op->result_count; i++) {
      if (is_used_by_what_stays(&op->results[i])) TFRT_TRY(store(self, &op->results[i], &fetches));
    }
  }
  for (const fetch *group = fetches; group; group = group->next) TFRT_TRY(load(self, group, body));
  return NULL;
}

/* The module */

static void reserve_index(hoister *self, const tfrt_attr *index) {
  if (index && index->kind == TFRT_ATTR_INT && index->integer >= self->next_index &&
      index->integer < INT32_MAX) {
    self->next_index = index->integer + 1;
  }
}

/* Marks the functions that run on another device, which has no hoisted values. */
static void survey(hoister *self) {
  TFRT_FOR_EACH_OP (op, &self->module->body) {
    op->mark.number = false;
  }
  TFRT_FOR_EACH_NESTED_OP (op, &self->module->body) {
    tfrt_op *remote = tfrt_op_is(op, "tf.XlaLaunch") ? tfrt_op_callee(self->module, op, "function")
                      : tfrt_dict_find(op->attrs, "_tpu_replicate") ? tfrt_op_function(op)
                                                                    : NULL;
    if (remote) remote->mark.number = true;
    self->destroys_resources |= tfrt_op_is(op, "tf.DestroyResourceOp");
    if (!tfrt_starts_with(op->name, "tf._Tfrt")) continue;
    const tfrt_attr *indices = tfrt_op_attr(op, "indices", TFRT_ATTR_LIST);
    for (size_t i = 0; indices && i < indices->list.count; i++)
      reserve_index(self, &indices->list.items[i]);
    reserve_index(self, tfrt_dict_find(op->attrs, "index"));
  }
}

tfrt_status tfrt_hoist_invariants(tfrt_compilation *compilation) {
  tfrt_module *module = compilation->module;
  hoister self = {compilation, module, &compilation->scratch};
  tfrt_call_graph initializing;
  TFRT_TRY(tfrt_effects_analyze(compilation, &self.graph));
  TFRT_TRY(tfrt_call_graph_build(&initializing, self.scratch, module, TFRT_FROM_INITIALIZERS));
  if (compilation->usage) {
    self.usage = *compilation->usage;
  } else {
    TFRT_TRY(
        tfrt_resource_usage_analyze(&self.usage, self.scratch, module, TFRT_FROM_ENTRY_POINTS));
  }
  survey(&self);
  tfrt_op *init;
  TFRT_TRY(tfrt_function_create(module, "_tfrt_resource_init", &init));
  TFRT_TRY(tfrt_op_remove_attr(module, init, "sym_visibility"));
  TFRT_TRY(tfrt_function_finish(module, init, NULL, 0));
  if (module->body.first != init) tfrt_op_move_before(init, module->body.first);
  self.end_of_init = tfrt_function_body(init)->last;
  TFRT_FOR_EACH_FUNCTION (function, module) {
    /* Initialisers run before there are hoisted values. */
    bool is_skipped =
        function == init || function->mark.number || tfrt_call_graph_find(&initializing, function);
    if (!is_skipped) TFRT_TRY(hoist_from(&self, tfrt_function_body(function)));
  }
  return compilation->environment ? tfrt_add_initializer(module, init) : NULL;
}
