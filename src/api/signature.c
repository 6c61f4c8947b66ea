/* The names and ports of signatures. */
#include "api/signature.h"

#include "base/text.h"

static tfrt_dict port_attrs(const tfrt_op *function, const char *list_name, size_t index) {
  const tfrt_attr *list = tfrt_op_attr(function, list_name, TFRT_ATTR_LIST);
  bool exists = list && index < list->list.count && list->list.items[index].kind == TFRT_ATTR_DICT;
  return exists ? list->list.items[index].dict : (tfrt_dict){0};
}

static tfrt_port make_port(tfrt_type type, tfrt_dict attrs) {
  const tfrt_attr *path = tfrt_dict_find(attrs, "tf_saved_model.index_path");
  bool is_named = path && path->kind == TFRT_ATTR_LIST && path->list.count == 1 &&
                  path->list.items->kind == TFRT_ATTR_STRING;
  const tfrt_attr *declared = tfrt_dict_find(attrs, "tfrt.shape");
  if (declared && declared->kind == TFRT_ATTR_SHAPE) {
    type = tfrt_tensor_type(type.dtype, declared->type.rank, declared->type.dims);
  }
  int32_t rank = type.kind == TFRT_TYPE_TENSOR   ? type.rank
                 : type.kind == TFRT_TYPE_SCALAR ? 0
                                                 : TFRT_UNKNOWN_RANK;
  return (tfrt_port){sizeof(tfrt_port), is_named ? path->list.items->string.data : NULL, type.dtype,
                     rank, type.dims};
}

static tfrt_status index_ports(tfrt_arena *arena, tfrt_port *ports, size_t count,
                               tfrt_map *by_name) {
  for (size_t i = count; i-- > 0;) {
    if (ports[i].name)
      TFRT_TRY(tfrt_map_put(by_name, arena, tfrt_bytes_of(ports[i].name), &ports[i]));
  }
  return NULL;
}

tfrt_status tfrt_signature_describe(tfrt_model *model, tfrt_module *module, const tfrt_op *function,
                                    tfrt_signature *signature) {
  const tfrt_block *body = tfrt_function_body(function);
  *signature =
      (tfrt_signature){.model = model,
                       .engine = &model->runtime->engine,
                       .input_count = body->argument_count,
                       .output_count = body->last ? body->last->operand_count : 0,
                       .checks_shapes = tfrt_dict_find(function->attrs, "tfrt.checks_shapes")};
  TFRT_TRY(TFRT_ARENA_NEW(&module->arena, signature->inputs, signature->input_count));
  TFRT_TRY(TFRT_ARENA_NEW(&module->arena, signature->defaults, signature->input_count));
  TFRT_TRY(TFRT_ARENA_NEW(&module->arena, signature->outputs, signature->output_count));
  for (size_t i = 0; i < signature->input_count; i++) {
    tfrt_dict attrs = port_attrs(function, "arg_attrs", i);
    tfrt_port *port = &signature->inputs[i];
    *port = make_port(body->arguments[i]->type, attrs);
    const tfrt_attr *fallback = tfrt_dict_find(attrs, "tfrt.default");
    port->has_default = fallback && fallback->kind == TFRT_ATTR_TENSOR;
    if (port->has_default) signature->defaults[i] = fallback->tensor.value;
  }
  for (size_t i = 0; i < signature->output_count; i++) {
    signature->outputs[i] =
        make_port(tfrt_op_operand(body->last, i)->type, port_attrs(function, "res_attrs", i));
  }
  TFRT_TRY(index_ports(&module->arena, signature->inputs, signature->input_count,
                       &signature->inputs_by_name));
  return index_ports(&module->arena, signature->outputs, signature->output_count,
                     &signature->outputs_by_name);
}

const char *tfrt_signature_name(const tfrt_signature *signature) { return signature->name; }
size_t tfrt_signature_input_count(const tfrt_signature *signature) {
  return signature->input_count;
}
size_t tfrt_signature_output_count(const tfrt_signature *signature) {
  return signature->output_count;
}

const tfrt_port *tfrt_signature_input(const tfrt_signature *signature, size_t index) {
  return index < signature->input_count ? &signature->inputs[index] : NULL;
}

const tfrt_port *tfrt_signature_output(const tfrt_signature *signature, size_t index) {
  return index < signature->output_count ? &signature->outputs[index] : NULL;
}

static void list_name(tfrt_text *names, const char *name) {
  if (name) tfrt_text_format(names, "%s'%s'", names->size ? ", " : "", name);
}

static tfrt_status find_port(const tfrt_signature *signature, const tfrt_port *ports, size_t count,
                             const tfrt_map *by_name, const char *kind, const char *name,
                             size_t *out_index) {
  TFRT_REQUIRE(name, "the %s's name is NULL", kind);
  const tfrt_port *port = tfrt_map_get(by_name, tfrt_bytes_of(name));
  *out_index = port ? (size_t)(port - ports) : count;
  if (port) return NULL;
  if (signature->error && !count) return tfrt_status_retain(signature->error);
  tfrt_text names = tfrt_text_make(signature->engine->memory);
  for (size_t i = 0; i < count; i++) list_name(&names, ports[i].name);
  tfrt_status error = tfrt_invalid("the signature '%s' has no %s '%s'; its %ss are: %s",
                                   signature->name, kind, name, kind,
                                   names.size ? tfrt_text_string(&names)
                                   : count    ? "unnamed"
                                              : "none");
  error = tfrt_status_first(tfrt_text_status(&names), error);
  tfrt_text_deinit(&names);
  return error;
}

tfrt_status tfrt_signature_find_input(const tfrt_signature *signature, const char *name,
                                      size_t *out_index) {
  return find_port(signature, signature->inputs, signature->input_count, &signature->inputs_by_name,
                   "input", name, out_index);
}

tfrt_status tfrt_signature_find_output(const tfrt_signature *signature, const char *name,
                                       size_t *out_index) {
  return find_port(signature, signature->outputs, signature->output_count,
                   &signature->outputs_by_name, "output", name, out_index);
}

size_t tfrt_model_signature_count(const tfrt_model *model) { return model->signatures.count; }

const tfrt_signature *tfrt_model_signature(const tfrt_model *model, size_t index) {
  return index < model->signatures.count ? model->signatures.items[index] : NULL;
}

tfrt_status tfrt_model_find_signature(const tfrt_model *model, const char *name,
                                      const tfrt_signature **out_signature) {
  const tfrt_signature_list *all = &model->signatures;
  if (!name || !*name) name = all->count == 1 ? all->items[0]->name : "serving_default";
  for (size_t i = 0; i < all->count; i++) {
    *out_signature = all->items[i];
    if (strcmp(all->items[i]->name, name) == 0) return NULL;
  }
  *out_signature = NULL;
  TFRT_REQUIRE(model->imported.format != TFRT_FORMAT_GRAPH_DEF,
               "a GraphDef has no signatures; name the tensors to feed and fetch");
  tfrt_text names = tfrt_text_make(model->runtime->engine.memory);
  for (size_t i = 0; i < all->count; i++) list_name(&names, all->items[i]->name);
  tfrt_status error = tfrt_invalid("the model has no signature '%s'; its signatures are: %s", name,
                                   names.size ? tfrt_text_string(&names) : "none");
  error = tfrt_status_first(tfrt_text_status(&names), error);
  tfrt_text_deinit(&names);
  return error;
}
