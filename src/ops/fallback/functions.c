/* Turns the functions that an op's attributes name back into FunctionDefs, for TensorFlow to run.
 * Each op gets copies under names of their own, since modules reuse names. */
#include "ops/fallback/functions.h"

#include <fnmatch.h>

#include "ops/fallback/bridge.h"
#include "ops/fallback/encode.h"
#include "ops/fallback/guard.h"

static const char NUMBER_ATTR[] = "tfrt.export_number";
static const char ERROR_ATTR[] = "tfrt.export_error";
static const char CODE_ATTR[] = "tfrt.export_code";

typedef struct {
  const tfrt_environment *environment;
  const tfrt_module *module;
  tfrt_bridge *bridge;
  tfrt_arena arena;
  int64_t number;
  /* The functions may run after the op has ended, when what it was lent is no longer taken back. */
  bool outlives_loans;
  tfrt_map seen;
  TFRT_VECTOR(const tfrt_op *) functions;
} exporter;

/* A value's mark is its name in the FunctionDef. */
static tfrt_status name_value(tfrt_value *value, char *name) {
  value->mark.pointer = name;
  return name ? NULL : tfrt_out_of_memory();
}

static tfrt_status reach_callees(exporter *self, const tfrt_op *op) {
  for (size_t i = 0; i < op->attrs.count; i++) {
    const tfrt_attr *attr = &op->attrs.items[i].value;
    bool is_list = attr->kind == TFRT_ATTR_LIST;
    for (size_t j = 0; j < (is_list ? attr->list.count : 1); j++) {
      const tfrt_attr *item = is_list ? &attr->list.items[j] : attr;
      if (item->kind != TFRT_ATTR_SYMBOL || !*item->symbol.name) continue;
      tfrt_bytes name = tfrt_bytes_of(item->symbol.name);
      if (tfrt_map_get(&self->seen, name)) continue;
      tfrt_op *function = tfrt_module_function(self->module, name.data);
      if (!function || !tfrt_op_is(tfrt_function_body(function)->last, "func.return")) {
        return tfrt_status_create(TFRT_NOT_FOUND, "the function '%s' is not defined", name.data);
      }
      TFRT_TRY(tfrt_map_put(&self->seen, &self->arena, name, function));
      TFRT_TRY(TFRT_PUSH(&self->arena, &self->functions, function));
    }
  }
  return NULL;
}

static bool writes_a_variable(const char *name) {
  static const char *const patterns[] = {"Assign*Variable*", "Resource[ACS]*", "Rng*Skip",
                                         "Stateful[RSTU]*", "DestroyResourceOp"};
  for (size_t i = 0; i < TFRT_COUNT_OF(patterns); i++) {
    if (fnmatch(patterns[i], name, 0) == 0) return true;
  }
  return false;
}

static tfrt_status check_op(const exporter *self, const tfrt_op *op) {
  const tfrt_op_def *def = NULL;
  if (op->def) TFRT_TRY(tfrt_op_def_find(self->bridge->definitions, op->def->name, &def));
  if (!def || op->region_count) {
    return tfrt_status_create(TFRT_FAILED_PRECONDITION, "TensorFlow does not know this op");
  }
  if (*tfrt_op_text(op, "shared_name", "") && tfrt_starts_with(def->name, "Var")) {
    return tfrt_status_create(TFRT_FAILED_PRECONDITION,
                              "a function that TensorFlow runs cannot find a variable by its name");
  }
  if (self->outlives_loans && writes_a_variable(def->name)) {
    return tfrt_status_create(TFRT_FAILED_PRECONDITION,
                              "a dataset's function cannot write the model's variables");
  }
  TFRT_TRY(tfrt_op_verify(op));
  return tfrt_guard_op(self->environment, def->name, op->attrs, NULL);
}

static tfrt_status name_results(tfrt_arena *arena, const tfrt_op *op, const char *node) {
  tfrt_value *result = op->results;
  for (size_t i = 0; i < op->def->output_count; i++) {
    const tfrt_arg_def *arg = &op->def->outputs[i];
    size_t size;
    TFRT_TRY(tfrt_arg_def_size(op->def, arg, op->attrs, &size));
    for (size_t j = 0; j < size; j++) {
      TFRT_TRY(name_value(result++, tfrt_arena_format(arena, "%s:%s:%zu", node, arg->name, j)));
    }
  }
  return NULL;
}

/* Our ops with effects keep their order, so each gets a control edge from the one before it. */
static tfrt_status encode_node(exporter *self, const tfrt_op *op, size_t index, char **last_effect,
                               tfrt_bytes *out_bytes) {
  tfrt_arena *arena = &self->arena;
  TFRT_TRY(check_op(self, op));
  TFRT_TRY(reach_callees(self, op));
  Tfrt__NodeDef node = TFRT__NODE_DEF__INIT;
  char *control = tfrt_arena_format(arena, "^node%zu", index);
  if (!control) return tfrt_out_of_memory();
  node.name = control + 1;
  node.op = (char *)op->def->name;
  TFRT_TRY(TFRT_ARENA_NEW(arena, node.input, op->operand_count + 1));
  for (; node.n_input < op->operand_count; node.n_input++) {
    node.input[node.n_input] = tfrt_op_operand(op, node.n_input)->mark.pointer;
  }
  if (op->def->is_stateful) {
    if (*last_effect) node.input[node.n_input++] = *last_effect;
    *last_effect = control;
  }
  tfrt_named_attr *items;
  size_t count;
  tfrt_encoded_attrs attrs;
  TFRT_TRY(tfrt_declared_attrs(arena, op->def, op->attrs, &items, &count));
  TFRT_TRY(tfrt_encode_attrs(arena, (tfrt_dict){items, count}, self->number, &attrs));
  node.attr = attrs.items;
  node.n_attr = attrs.count;
  TFRT_TRY(name_results(arena, op, node.name));
  return tfrt_encode_message(arena, &node.base, out_bytes);
}

static tfrt_status make_port(tfrt_arena *arena, const char *kind, size_t index,
                             const tfrt_value *value, Tfrt__OpDef__ArgDef **out_port) {
  TFRT_REQUIRE(value->type.dtype, "the dtype of %s %zu is not known", kind, index);
  TFRT_TRY(TFRT_ARENA_NEW(arena, *out_port, 1));
  tfrt__op_def__arg_def__init(*out_port);
  (*out_port)->type = (Tfrt__DataType)value->type.dtype;
  (*out_port)->name = tfrt_arena_format(arena, "%s%zu", kind, index);
  return (*out_port)->name ? NULL : tfrt_out_of_memory();
}

static tfrt_status make_entry(tfrt_arena *arena, char *key, char *value,
                              Tfrt__StringEntry **out_entry) {
  TFRT_TRY(TFRT_ARENA_NEW(arena, *out_entry, 1));
  tfrt__string_entry__init(*out_entry);
  (*out_entry)->key = key;
  (*out_entry)->value = value;
  return NULL;
}

static tfrt_status encode_nodes(exporter *self, const tfrt_block *body, Tfrt__FunctionDef *proto) {
  TFRT_VECTOR(ProtobufCBinaryData) nodes = {0};
  char *last_effect = NULL;
  for (const tfrt_op *op = body->first; op != body->last; op = op->next) {
    tfrt_bytes bytes;
    tfrt_status status = encode_node(self, op, nodes.count, &last_effect, &bytes);
    if (status) return tfrt_op_annotate(self->module, op, status);
    TFRT_TRY(TFRT_PUSH(&self->arena, &nodes, tfrt_proto_data(bytes)));
  }
  proto->node_def = nodes.items;
  proto->n_node_def = nodes.count;
  if (!last_effect) return NULL;
  proto->n_control_ret = 1;
  proto->control_ret = tfrt_arena_allocate(&self->arena, 1, sizeof(void *));
  if (!proto->control_ret) return tfrt_out_of_memory();
  return make_entry(&self->arena, last_effect + 1, last_effect + 1, proto->control_ret);
}

static tfrt_status encode_function(exporter *self, const tfrt_op *function, tfrt_bytes *out_bytes) {
  tfrt_arena *arena = &self->arena;
  const tfrt_block *body = tfrt_function_body(function);
  Tfrt__FunctionDef proto = TFRT__FUNCTION_DEF__INIT;
  Tfrt__OpDef signature = TFRT__OP_DEF__INIT;
  signature.name = (char *)tfrt_exported_name(arena, tfrt_function_name(function), self->number);
  signature.n_input_arg = body->argument_count;
  signature.n_output_arg = proto.n_ret = body->last->operand_count;
  signature.input_arg = tfrt_arena_allocate(arena, signature.n_input_arg, sizeof(void *));
  signature.output_arg = tfrt_arena_allocate(arena, proto.n_ret, sizeof(void *));
  proto.ret = tfrt_arena_allocate(arena, proto.n_ret, sizeof(void *));
  if (!signature.name || !signature.input_arg || !signature.output_arg || !proto.ret) {
    return tfrt_out_of_memory();
  }
  for (size_t i = 0; i < body->argument_count; i++) {
    TFRT_TRY(make_port(arena, "argument", i, body->arguments[i], &signature.input_arg[i]));
    TFRT_TRY(name_value(body->arguments[i], signature.input_arg[i]->name));
  }
  TFRT_TRY(encode_nodes(self, body, &proto));
  for (size_t i = 0; i < proto.n_ret; i++) {
    const tfrt_value *result = tfrt_op_operand(body->last, i);
    TFRT_TRY(make_port(arena, "result", i, result, &signature.output_arg[i]));
    TFRT_TRY(make_entry(arena, signature.output_arg[i]->name, result->mark.pointer, &proto.ret[i]));
  }
  tfrt_bytes packed;
  TFRT_TRY(tfrt_encode_message(arena, &signature.base, &packed));
  proto.signature = tfrt_proto_data(packed);
  return tfrt_encode_message(arena, &proto.base, out_bytes);
}

static tfrt_status export_function(exporter *self, const tfrt_op *function) {
  const tfrt_tensorflow *tf = &self->bridge->tf;
  tfrt_bytes bytes;
  TFRT_TRY(encode_function(self, function, &bytes));
  TF_Status *outcome = tf->TF_NewStatus();
  tf->TFE_ContextAddFunctionDef(self->bridge->context, bytes.data, bytes.size, outcome);
  tfrt_status status = tfrt_tensorflow_error(tf, outcome);
  tf->TF_DeleteStatus(outcome);
  return status;
}

static tfrt_status export_all(exporter *self, const tfrt_op *op) {
  TFRT_TRY(reach_callees(self, op));
  for (size_t i = 0; i < self->functions.count; i++) {
    const tfrt_op *function = self->functions.items[i];
    TFRT_TRY(tfrt_status_annotate(export_function(self, function), "function '%s'",
                                  tfrt_function_name(function)));
  }
  return NULL;
}

static bool makes_dataset_with_resources(const tfrt_op *op) {
  bool takes_resource = false;
  for (size_t i = 0; i < op->operand_count; i++) {
    takes_resource |= tfrt_op_operand(op, i)->type.dtype == TFRT_RESOURCE;
  }
  return takes_resource && op->def->output_count == 1 && op->def->outputs->dtype == TFRT_VARIANT;
}

static tfrt_status note_refusal(tfrt_module *module, tfrt_op *op, tfrt_status error) {
  const char *message = tfrt_arena_format(&module->arena, "%s", tfrt_status_message(error));
  tfrt_code code = tfrt_status_code(error);
  tfrt_status_release(error);
  if (!message) return tfrt_out_of_memory();
  TFRT_TRY(tfrt_op_set_attr(module, op, CODE_ATTR, tfrt_int_attr(code)));
  return tfrt_op_set_attr(module, op, ERROR_ATTR, tfrt_string_attr(message));
}

tfrt_status tfrt_fallback_export_callees(tfrt_environment *environment, tfrt_module *module,
                                         tfrt_op *op) {
  bool has_kernel;
  TFRT_TRY(tfrt_fallback_has_kernel(environment, op->def->name, &has_kernel));
  if (!has_kernel) return NULL;
  tfrt_bridge *bridge = tfrt_bridge_of(environment);
  exporter self = {environment,
                   module,
                   bridge,
                   tfrt_arena_make(module->arena.memory),
                   ++bridge->export_count,
                   makes_dataset_with_resources(op)};
  tfrt_status error = export_all(&self, op);
  tfrt_arena_deinit(&self.arena);
  if (tfrt_status_code(error) == TFRT_RESOURCE_EXHAUSTED) return error;
  if (error) return note_refusal(module, op, error);
  return tfrt_op_set_attr(module, op, NUMBER_ATTR, tfrt_int_attr(self.number));
}

tfrt_status tfrt_op_export_number(const tfrt_op *op, int64_t *out_number) {
  const tfrt_attr *number = tfrt_op_attr(op, NUMBER_ATTR, TFRT_ATTR_INT);
  const tfrt_attr *code = tfrt_op_attr(op, CODE_ATTR, TFRT_ATTR_INT);
  *out_number = number ? number->integer : 0;
  if (!code) return NULL;
  bool is_error = code->integer > TFRT_OK && code->integer <= TFRT_DATA_LOSS;
  return tfrt_status_create(is_error ? (tfrt_code)code->integer : TFRT_UNKNOWN, "%s",
                            tfrt_op_text(op, ERROR_ATTR, ""));
}
