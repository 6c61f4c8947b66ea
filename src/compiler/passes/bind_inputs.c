/* Replaces each bound input with its variable's handle or its asset's path. Global tensors become
 * variables, which a new initialiser assigns before any other runs. */
#include "compiler/raise/raise.h"

typedef struct {
  tfrt_builder builder;
  const char *folder;   /* May be NULL. */
  tfrt_op *initializer; /* NULL until it is needed. */
} binder;

static tfrt_value *build_handle(tfrt_builder *builder, const tfrt_op *global, tfrt_type type) {
  return tfrt_build(
      builder, "tf.VarHandleOp", TFRT_RESOURCE, TFRT_NO_VALUES,
      TFRT_ATTRS({"container", tfrt_string_attr("")},
                 {"shared_name", tfrt_string_attr(tfrt_op_text(global, "sym_name", ""))},
                 {"dtype", tfrt_dtype_attr(type.dtype)},
                 {"shape", tfrt_shape_attr(type.rank, type.dims)}));
}

/* Takes the value away from the global tensor, so that it is assigned once. */
static tfrt_status assign_value(binder *self, tfrt_op *global, tfrt_type type) {
  tfrt_builder *builder = &self->builder;
  const tfrt_attr *value = tfrt_dict_find(global->attrs, "value");
  if (!value) return NULL;
  tfrt_op *anchor = builder->anchor;
  if (!self->initializer)
    self->initializer = tfrt_build_function(builder, "global_tensors", TFRT_NO_VALUES);
  tfrt_build_enter(builder, self->initializer);
  builder->anchor->location = global->location;
  tfrt_value *handle = build_handle(builder, global, type);
  tfrt_value *constant =
      tfrt_build(builder, "tf.Const", type.dtype, TFRT_NO_VALUES, TFRT_ATTRS({"value", *value}));
  tfrt_build_op(builder, "tf.AssignVariableOp", TFRT_VALUES(handle, constant), TFRT_NO_VALUES,
                TFRT_NO_ATTRS);
  builder->anchor = anchor;
  return tfrt_op_remove_attr(builder->module, global, "value");
}

static tfrt_status bind(binder *self, const char *symbol, tfrt_value **out_value) {
  tfrt_builder *builder = &self->builder;
  tfrt_op *source = tfrt_module_symbol(builder->module, symbol);
  if (tfrt_op_is(source, "tf_saved_model.asset")) {
    const char *path = tfrt_op_text(source, "filename", "");
    if (self->folder && *path != '/')
      path = tfrt_arena_format(builder->scratch, "%s/%s", self->folder, path);
    if (!path) return tfrt_out_of_memory();
    tfrt_bytes bytes = tfrt_bytes_of(path);
    *out_value = tfrt_build_constant(builder, TFRT_STRING, 0, NULL, &bytes);
    return NULL;
  }
  TFRT_REQUIRE(tfrt_op_is(source, "tf_saved_model.global_tensor"),
               "the bound input '@%s' is neither a global tensor nor an asset", symbol);
  const tfrt_attr *type = tfrt_op_attr(source, "type", TFRT_ATTR_TYPE);
  TFRT_REQUIRE(type && type->type.dtype, "the global tensor '@%s' needs a 'type'", symbol);
  *out_value = build_handle(builder, source, type->type);
  return assign_value(self, source, type->type);
}

static tfrt_status bind_arguments(binder *self, tfrt_op *function) {
  tfrt_builder *builder = &self->builder;
  tfrt_block *body = tfrt_function_body(function);
  size_t count = body->argument_count;
  const tfrt_attr *dicts = tfrt_op_attr(function, "arg_attrs", TFRT_ATTR_LIST);
  if (!dicts || dicts->list.count != count || !body->first) return NULL;
  bool *erased;
  TFRT_TRY(TFRT_ARENA_NEW(builder->scratch, erased, count));
  builder->anchor = body->first;
  for (size_t i = 0; i < count; i++) {
    const tfrt_attr *symbol =
        tfrt_dict_find(dicts->list.items[i].dict, "tf_saved_model.bound_input");
    if (!symbol) continue;
    TFRT_REQUIRE(symbol->kind == TFRT_ATTR_SYMBOL, "a bound input must be a symbol");
    tfrt_value *value = &builder->nothing;
    TFRT_TRY(bind(self, symbol->symbol.name, &value));
    if (builder->status) return NULL;
    TFRT_REQUIRE(value->type.dtype == body->arguments[i]->type.dtype,
                 "the argument bound to '@%s' must be a %s", symbol->symbol.name,
                 tfrt_dtype_name(value->type.dtype));
    tfrt_value_replace(body->arguments[i], value);
    erased[i] = true;
  }
  tfrt_block_erase_arguments(body, erased);
  TFRT_TRY(tfrt_erase_port_attrs(builder->module, function, "tf._input_shapes", erased, count));
  return tfrt_erase_port_attrs(builder->module, function, "arg_attrs", erased, count);
}

static tfrt_status run_first(tfrt_module *module, const tfrt_op *function) {
  tfrt_attr *symbol;
  TFRT_TRY(TFRT_ARENA_NEW(&module->arena, symbol, 1));
  *symbol = tfrt_function_attr(function);
  tfrt_op_spec spec = {"tf_saved_model.session_initializer",
                       .attrs = TFRT_ATTRS({"initializers", tfrt_list_attr(symbol, 1)})};
  tfrt_op *op;
  return tfrt_op_create_before(module, module->body.first, &spec, &op);
}

tfrt_status tfrt_bind_inputs(tfrt_compilation *compilation) {
  tfrt_module *module = compilation->module;
  binder self = {{module, &compilation->scratch},
                 compilation->environment ? compilation->environment->folder : NULL};
  TFRT_FOR_EACH_FUNCTION (function, module) {
    if (!tfrt_op_is_from_text(function)) continue;
    tfrt_status status = bind_arguments(&self, function);
    status = tfrt_status_first(self.builder.status, status);
    if (status) return tfrt_op_annotate(module, function, status);
  }
  TFRT_FOR_EACH_OP (op, &module->body) {
    if (tfrt_op_is(op, "tf_saved_model.global_tensor") || tfrt_op_is(op, "tf_saved_model.asset"))
      tfrt_op_erase(op);
  }
  return self.initializer ? run_first(module, self.initializer) : NULL;
}
