/* Moves what is the same in every request to the function `_tfrt_resource_init`, as TFRT's lowered
 * programs have it. What stays gets the values that it needs from _TfrtGetResource. */
#include "compiler/invariants.h"
#include "ir/op_def.h"
#include "resources/hoisted.h"

static const char default_device[] = "/job:localhost/replica:0/task:0/device:CPU:0";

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
  tfrt_invariants invariants;
  int64_t next_index;
  tfrt_op *end_of_init;
} hoister;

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
  TFRT_TRY(tfrt_invariants_mark(&self->invariants, body));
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
  TFRT_TRY(tfrt_invariants_init(&self.invariants, compilation));
  TFRT_TRY(tfrt_call_graph_build(&initializing, self.scratch, module, TFRT_FROM_INITIALIZERS));
  survey(&self);
  self.invariants.room = (size_t)TFRT_MAX(TFRT_MAX_HOISTED - self.next_index, 0);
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
