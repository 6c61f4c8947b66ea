#include "compiler/emit/emit.h"

#include "compiler/cost.h"

tfrt_values tfrt_emit_op(tfrt_emitter *emitter, const char *name, tfrt_values operands,
                         const tfrt_type *first, tfrt_type type, size_t count, tfrt_dict attrs) {
  tfrt_value first_model = {.type = first ? *first : type}, model = {.type = type};
  tfrt_value_list models = {0};
  if (first) tfrt_list_add(&emitter->builder, &models, &first_model);
  for (size_t i = 0; i < count; i++) tfrt_list_add(&emitter->builder, &models, &model);
  return tfrt_build_op(&emitter->builder, name, operands, tfrt_values_of(models), attrs);
}

tfrt_value *tfrt_emit_value(tfrt_emitter *emitter, const char *name, tfrt_values operands,
                            tfrt_type type, tfrt_dict attrs) {
  return tfrt_value_at(&emitter->builder,
                       tfrt_emit_op(emitter, name, operands, NULL, type, 1, attrs), 0);
}

tfrt_value *tfrt_emit_argument(tfrt_emitter *emitter, tfrt_op *function, tfrt_type type) {
  tfrt_builder *builder = &emitter->builder;
  tfrt_value *argument = &builder->nothing;
  if (!builder->status) {
    tfrt_build_check(builder, tfrt_block_add_argument(builder->module, tfrt_function_body(function),
                                                      type, &argument));
  }
  return argument;
}

tfrt_dict tfrt_emit_callees(tfrt_emitter *emitter, const tfrt_op *op) {
  static const char *const names[][2] = {[TFRT_CONTROL_CALL] = {"callee"},
                                         [TFRT_CONTROL_IF] = {"a_true_fn", "b_false_fn"},
                                         [TFRT_CONTROL_CASE] = {"branches"},
                                         [TFRT_CONTROL_LOOP] = {"body_fn"}};
  tfrt_builder *builder = &emitter->builder;
  tfrt_control control = tfrt_op_control(op);
  tfrt_named_attr *attrs;
  if (!tfrt_build_check(builder, TFRT_ARENA_NEW(builder->scratch, attrs, 2))) return TFRT_NO_ATTRS;
  size_t count = 0;
  for (; count < 2 && names[control.kind][count]; count++) {
    attrs[count].name = names[control.kind][count];
    attrs[count].value = control.kind == TFRT_CONTROL_CASE
                             ? *tfrt_dict_find(op->attrs, "branches")
                             : tfrt_function_attr(tfrt_control_callee(builder->module, op, count));
  }
  return (tfrt_dict){attrs, count};
}

tfrt_attr tfrt_emit_text(tfrt_emitter *emitter, tfrt_text *text) {
  tfrt_builder *builder = &emitter->builder;
  tfrt_attr attr = {
      .kind = TFRT_ATTR_STRING,
      .string = {tfrt_arena_copy(&builder->module->arena, text->data, text->size), text->size}};
  tfrt_build_check(builder, attr.string.data ? tfrt_text_status(text) : tfrt_out_of_memory());
  tfrt_text_deinit(text);
  return attr;
}

/* The lowered dialects know initialisers by name: `_tfrt_fallback_init`, then
 * `_tfrt_resource_init`. */
static tfrt_status gather_initializers(tfrt_builder *builder, tfrt_op **out_init) {
  tfrt_module *module = builder->module;
  tfrt_op *list = tfrt_session_initializer(module);
  TFRT_TRY(tfrt_function_create(module, "_tfrt_fallback_init", out_init));
  TFRT_TRY(tfrt_op_remove_attr(module, *out_init, "sym_visibility"));
  TFRT_TRY(tfrt_function_finish(module, *out_init, NULL, 0));
  builder->anchor = tfrt_function_body(*out_init)->last;
  tfrt_callees listed = {module, list};
  for (tfrt_op *function; list && (function = tfrt_next_callee(&listed));) {
    if (function == tfrt_module_function(module, "_tfrt_resource_init")) continue;
    TFRT_TRY(tfrt_op_set_attr(module, function, "sym_visibility", tfrt_string_attr("private")));
    tfrt_build_call(builder, function, TFRT_NO_VALUES);
  }
  if (list) tfrt_op_erase(list);
  return NULL;
}

/* Leaves true in the mark of each function that is a loop's body. */
static void mark_loop_bodies(const tfrt_module *module) {
  TFRT_FOR_EACH_OP (op, &module->body) {
    op->mark.number = false;
  }
  TFRT_FOR_EACH_NESTED_OP (op, &module->body) {
    tfrt_op *body = tfrt_op_is(op, "tfrt.while") ? tfrt_op_callee(module, op, "body_fn") : NULL;
    if (body) body->mark.number = true;
  }
}

static bool states_dtype(const tfrt_value *value) {
  TFRT_FOR_EACH_USE (use, value) {
    if (use->user->def && !tfrt_op_control(use->user).kind) return true;
  }
  return false;
}

/* A lowered tensor's type has no dtype, so an input keeps its own only through a kernel's
 * attributes. */
static void state_input_dtypes(tfrt_builder *builder) {
  TFRT_FOR_EACH_FUNCTION (function, builder->module) {
    if (!tfrt_dict_find(function->attrs, "tf_saved_model.exported_names")) continue;
    const tfrt_block *body = tfrt_function_body(function);
    builder->anchor = body->first;
    for (size_t i = 0; i < body->argument_count; i++) {
      if (body->arguments[i]->type.dtype && !states_dtype(body->arguments[i]))
        tfrt_build_alike(builder, "tf.Identity", TFRT_VALUES(body->arguments[i]));
    }
  }
}

static tfrt_status start_lowered(tfrt_builder *builder, const tfrt_op *function,
                                 tfrt_op **out_lowered) {
  TFRT_TRY(tfrt_op_create(builder->module,
                          &(tfrt_op_spec){"func.func", .region_count = 1, .attrs = function->attrs},
                          out_lowered));
  TFRT_TRY(tfrt_op_remove_attr(builder->module, *out_lowered, "tf._input_shapes"));
  TFRT_TRY(tfrt_function_finish(builder->module, *out_lowered, NULL, 0));
  builder->anchor = tfrt_function_body(*out_lowered)->last;
  return NULL;
}

static tfrt_status emit_functions(tfrt_emitter *emitter, tfrt_emit_fn *emit) {
  tfrt_builder *builder = &emitter->builder;
  tfrt_op *init, **lowered;
  TFRT_TRY(gather_initializers(builder, &init));
  state_input_dtypes(builder);
  TFRT_TRY(tfrt_effects_analyze(emitter->compilation, &emitter->graph));
  tfrt_costs_analyze(&emitter->graph);
  mark_loop_bodies(builder->module);
  size_t count = emitter->graph.functions.count;
  tfrt_function_info *const *functions = emitter->graph.functions.items;
  TFRT_TRY(TFRT_ARENA_NEW(builder->scratch, lowered, count));
  /* The initialiser goes first, so that the others can add to it. */
  for (int round = 0; round < 2; round++) {
    for (size_t i = 0; i < count && !builder->status; i++) {
      tfrt_op *function = functions[i]->function;
      if ((function == init) != (round == 0)) continue;
      TFRT_TRY(start_lowered(builder, function, &lowered[i]));
      emit(emitter, function, function->mark.number, lowered[i]);
      if (function == init) emitter->first_of_init = tfrt_function_body(lowered[i])->first;
    }
  }
  for (size_t i = 0; i < count && !builder->status; i++) {
    tfrt_op_erase(functions[i]->function);
    TFRT_TRY(tfrt_module_add(builder->module, lowered[i]));
  }
  return NULL;
}

tfrt_status tfrt_emit_functions(tfrt_emitter *emitter, tfrt_emit_fn *emit) {
  tfrt_compilation *compilation = emitter->compilation;
  emitter->builder = (tfrt_builder){compilation->module, &compilation->scratch};
  tfrt_status status = emit_functions(emitter, emit);
  tfrt_arena_deinit(&compilation->scratch);
  return tfrt_status_first(emitter->builder.status, status);
}

tfrt_values tfrt_emit_as_it_is(tfrt_emitter *emitter, const tfrt_op *op, tfrt_values operands) {
  tfrt_builder *builder = &emitter->builder;
  tfrt_values typed =
      tfrt_build_op(builder, op->name, operands, tfrt_results_of(builder, op), op->attrs);
  tfrt_value_list results = {0};
  for (size_t i = 0; i < typed.count; i++) {
    tfrt_list_add(builder, &results,
                  tfrt_emit_value(emitter, "tensor.cast", TFRT_VALUES(typed.items[i]),
                                  emitter->tensor_type, TFRT_NO_ATTRS));
  }
  return tfrt_values_of(results);
}
