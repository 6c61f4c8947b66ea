/* Works out what one node means: its op, its attributes in full, its callees and its results. */
#include "import/graph/importer.h"

enum { MAX_INSTANCES = 256 };

/* Functions */

static bool is_same_instance(const tfrt_instance *instance, tfrt_dict attrs, bool every_effect) {
  if (!instance->function->block || instance->runs_every_effect != every_effect) return false;
  for (size_t i = 0; i < attrs.count; i++) {
    if (!tfrt_attr_equal(&attrs.items[i].value, &instance->attrs.items[i].value)) return false;
  }
  return true;
}

static tfrt_status missing_attr(const tfrt_op_def *def, const char *name) {
  return tfrt_status_create(TFRT_NOT_FOUND, "%s needs the attribute '%s'", def->name, name);
}

/* The name of the module's function for `source` with those attributes. It is built later. */
static tfrt_status instantiate(tfrt_importer *importer, tfrt_source_function *source,
                               tfrt_dict given, bool every_effect, const char **out_symbol) {
  const tfrt_op_def *signature = source->signature;
  tfrt_named_attr *items;
  TFRT_TRY(TFRT_ARENA_NEW(importer->scratch, items, signature->attr_count));
  for (size_t i = 0; i < signature->attr_count; i++) {
    const char *name = signature->attrs[i].name;
    const tfrt_attr *value = tfrt_op_def_attr(signature, given, name);
    if (!value) return missing_attr(signature, name);
    items[i] = (tfrt_named_attr){name, *value};
  }
  tfrt_dict attrs = {items, signature->attr_count};

  tfrt_bytes key = tfrt_bytes_of(signature->name);
  tfrt_instance *first = tfrt_map_get(&importer->instances, key), *instance = first;
  size_t others = 0;
  for (; instance && !is_same_instance(instance, attrs, every_effect); instance = instance->next) {
    others += instance->function->block != NULL;
  }
  if (!instance) {
    TFRT_REQUIRE(others < MAX_INSTANCES, "'%s' is called with more than %d sets of attributes",
                 signature->name, MAX_INSTANCES);
    TFRT_TRY(TFRT_ARENA_NEW(importer->scratch, instance, 1));
    *instance = (tfrt_instance){source, attrs, every_effect, .next = first};
    TFRT_TRY(tfrt_function_create(importer->module, signature->name, &instance->function));
    TFRT_TRY(TFRT_PUSH(importer->scratch, &importer->added, instance));
    TFRT_TRY(tfrt_map_put(&importer->instances, importer->scratch, key, instance));
    if (strcmp(tfrt_function_name(instance->function), signature->name) != 0) {
      TFRT_TRY(tfrt_op_set_attr(importer->module, instance->function, "tf._original_func_name",
                                tfrt_string_attr(signature->name)));
    }
  }
  *out_symbol = tfrt_function_name(instance->function);
  return NULL;
}

/* Attributes */

typedef struct {
  tfrt_importer *importer;
  const tfrt_instance *within;
  bool callees_run_every_effect;
} binder;

static tfrt_status bind_attr(const binder *bound, tfrt_attr *attr);

/* A copy of `attrs`, bound, with room for `extra` more. */
static tfrt_status bind_dict(const binder *bound, tfrt_dict attrs, size_t extra,
                             tfrt_named_attr **out_items) {
  TFRT_TRY(TFRT_ARENA_NEW(bound->importer->scratch, *out_items, attrs.count + extra));
  for (size_t i = 0; i < attrs.count; i++) {
    (*out_items)[i] = attrs.items[i];
    TFRT_TRY(bind_attr(bound, &(*out_items)[i].value));
  }
  return NULL;
}

static tfrt_status bind_symbol(const binder *bound, tfrt_attr *attr) {
  const char *name = attr->symbol.name;
  if (!*name) return NULL;
  tfrt_source_function *source;
  TFRT_TRY(tfrt_graph_function(bound->importer->graph, name, &source));
  if (!source) return tfrt_status_create(TFRT_NOT_FOUND, "there is no function '%s'", name);
  tfrt_named_attr *items;
  TFRT_TRY(bind_dict(bound, attr->symbol.dict, 0, &items));
  TFRT_TRY(instantiate(bound->importer, source, (tfrt_dict){items, attr->symbol.dict.count},
                       bound->callees_run_every_effect, &name));
  *attr = tfrt_symbol_attr(name);
  return NULL;
}

/* Fills in placeholders, and points symbols at the module's functions. */
static tfrt_status bind_attr(const binder *bound, tfrt_attr *attr) {
  tfrt_module *module = bound->importer->module;
  if (attr->kind == TFRT_ATTR_SYMBOL) return bind_symbol(bound, attr);
  if (attr->kind == TFRT_ATTR_TENSOR) {
    return tfrt_module_hold(module, tfrt_tensor_retain(attr->tensor.value));
  }
  if (attr->kind == TFRT_ATTR_OTHER) {
    const char *name = attr->string.data;
    const tfrt_attr *value = bound->within ? tfrt_dict_find(bound->within->attrs, name) : NULL;
    TFRT_REQUIRE(value, "no function around it has an attribute '%s'", name);
    *attr = *value;
    return NULL;
  }
  size_t count = attr->kind == TFRT_ATTR_LIST ? attr->list.count : 0;
  if (count == 0 || attr->list.items[count - 1].kind != TFRT_ATTR_SYMBOL) return NULL;
  tfrt_attr *items;
  TFRT_TRY(TFRT_ARENA_NEW(&module->arena, items, count));
  for (size_t i = 0; i < count; i++) {
    items[i] = attr->list.items[i];
    TFRT_TRY(bind_attr(bound, &items[i]));
  }
  *attr = tfrt_list_attr(items, count);
  return NULL;
}

static tfrt_status add_defaults(const tfrt_op_def *def, tfrt_named_attr *items, size_t *count) {
  for (size_t i = 0; i < def->attr_count; i++) {
    const tfrt_attr_def *attr = &def->attrs[i];
    if (tfrt_dict_find((tfrt_dict){items, *count}, attr->name)) continue;
    if (!attr->has_default) return missing_attr(def, attr->name);
    items[(*count)++] = (tfrt_named_attr){attr->name, attr->default_value};
  }
  return NULL;
}

/* Else the initialiser and each signature, which are pruned and inlined apart, would each get a
 * resource of their own. */
static tfrt_status name_resource(const binder *bound, const Tfrt__NodeDef *node,
                                 tfrt_named_attr *items, size_t count) {
  const char *op = node->op;
  bool is_table = tfrt_dict_find((tfrt_dict){items, count}, "use_node_name_sharing") != NULL;
  bool is_temporary = strcmp(op, "TemporaryVariable") == 0;
  if (!is_table && !is_temporary && strcmp(op, "Variable") != 0 && strcmp(op, "VariableV2") != 0 &&
      strcmp(op, "BatchFunction") != 0) {
    return NULL;
  }
  const char *name = node->name;
  if (is_table && bound->within) {
    name = tfrt_arena_format(&bound->importer->module->arena, "%s@%s", name,
                             bound->within->source->signature->name);
    if (!name) return tfrt_out_of_memory();
  }
  for (tfrt_named_attr *item = items; item < items + count; item++) {
    if (strcmp(item->name, is_temporary ? "var_name" : "shared_name") == 0 &&
        item->value.kind == TFRT_ATTR_STRING && item->value.string.size == 0) {
      item->value = tfrt_string_attr(name);
    }
  }
  return NULL;
}

/* Results */

static tfrt_status mark_references(tfrt_node_meaning *meaning) {
  const tfrt_op_def *def = meaning->def;
  tfrt_type *type = meaning->result_types;
  for (const tfrt_arg_def *arg = def->outputs; arg < def->outputs + def->output_count; arg++) {
    size_t size;
    TFRT_TRY(tfrt_arg_def_size(def, arg, meaning->attrs, &size));
    for (size_t i = 0; arg->is_ref && i < size; i++) {
      const tfrt_attr *attr =
          arg->type_attr ? tfrt_dict_find(meaning->attrs, arg->type_attr) : NULL;
      type[i].dtype = attr && attr->kind == TFRT_ATTR_TYPE ? attr->type.dtype : (uint8_t)arg->dtype;
      type[i].is_ref = true;
    }
    type += size;
  }
  return NULL;
}

static tfrt_status type_constant(tfrt_node_meaning *meaning) {
  const tfrt_attr *value = tfrt_dict_find(meaning->attrs, "value");
  TFRT_REQUIRE(value->kind == TFRT_ATTR_TENSOR, "its value is no tensor");
  const tfrt_tensor *tensor = value->tensor.value;
  tfrt_dtype dtype = meaning->result_types->dtype;
  TFRT_REQUIRE(tensor->dtype == dtype, "its value is %s; expected %s",
               tfrt_dtype_name(tensor->dtype), tfrt_dtype_name(dtype));
  *meaning->result_types = tfrt_tensor_type(dtype, tensor->rank, tensor->dims);
  return NULL;
}

static tfrt_status find_results(tfrt_module *module, const char *op, tfrt_node_meaning *meaning) {
  TFRT_TRY(tfrt_op_def_result_types(module, meaning->def, meaning->attrs, &meaning->result_types,
                                    &meaning->result_count));
  TFRT_TRY(mark_references(meaning));
  if (strcmp(op, "Const") == 0) return type_constant(meaning);
  const tfrt_attr *shape = tfrt_starts_with(op, "Placeholder") && meaning->result_count == 1
                               ? tfrt_dict_find(meaning->attrs, "shape")
                               : NULL;
  /* Old graphs write an unknown shape as a scalar's, so only a higher rank tells anything. */
  if (shape && shape->kind == TFRT_ATTR_SHAPE && shape->type.rank > 0) {
    meaning->result_types->rank = shape->type.rank;
    meaning->result_types->dims = shape->type.dims;
  }
  return NULL;
}

/* The op is one of ours, else a function, else one that the file defines, else unknown. */
static tfrt_status find_def(tfrt_importer *importer, const char *op, const tfrt_op_def **out_def,
                            tfrt_source_function **out_callee) {
  tfrt_module *module = importer->module;
  *out_callee = NULL;
  TFRT_TRY(tfrt_op_def_find(module, op, out_def));
  if (*out_def) return NULL;
  TFRT_TRY(tfrt_graph_function(importer->graph, op, out_callee));
  if (*out_callee) {
    *out_def = (*out_callee)->signature;
    return NULL;
  }
  TFRT_TRY(tfrt_graph_listed_op(importer->graph, op, out_def));
  if (!*out_def) return NULL;
  return tfrt_map_put(&module->op_defs, &module->arena, tfrt_bytes_of(op), (void *)*out_def);
}

static tfrt_status call_by_name(const binder *bound, tfrt_source_function *callee,
                                tfrt_node_meaning *meaning) {
  if (bound->within && bound->within->source == callee) {
    return tfrt_status_create(TFRT_FAILED_PRECONDITION, "the function calls itself by name");
  }
  const char *symbol;
  tfrt_named_attr *item;
  TFRT_TRY(instantiate(bound->importer, callee, meaning->attrs, true, &symbol));
  TFRT_TRY(TFRT_ARENA_NEW(bound->importer->scratch, item, 1));
  *item = (tfrt_named_attr){"f", tfrt_symbol_attr(symbol)};
  meaning->op_name = "tf.StatefulPartitionedCall";
  meaning->call_attrs = (tfrt_dict){item, 1};
  return NULL;
}

static tfrt_status name_op(tfrt_module *module, const char *op, const char **out_name) {
  size_t size = strlen(op) + 1;
  char *name;
  TFRT_TRY(TFRT_ARENA_NEW(&module->arena, name, 3 + size));
  memcpy(stpcpy(name, "tf."), op, size);
  *out_name = name;
  return NULL;
}

tfrt_status tfrt_interpret_node(tfrt_importer *importer, const tfrt_instance *within,
                                tfrt_source_node *node, tfrt_node_meaning *out_meaning) {
  const char *op = node->proto->op;
  *out_meaning = (tfrt_node_meaning){0};
  tfrt_source_function *callee;
  TFRT_TRY(find_def(importer, op, &out_meaning->def, &callee));
  const tfrt_op_def *def = out_meaning->def;

  bool prunes = strcmp(op, "PartitionedCall") == 0 || strcmp(op, "StatefulPartitionedCall") == 0;
  binder bound = {importer, within, !prunes};
  tfrt_dict written;
  tfrt_named_attr *items;
  TFRT_TRY(tfrt_graph_node_attrs(importer->graph, node, &written));
  if (strcmp(op, "Const") == 0 && !tfrt_dict_find(written, "value")) {
    return tfrt_status_create(TFRT_FAILED_PRECONDITION, "it has no value");
  }
  TFRT_TRY(bind_dict(&bound, written, def ? def->attr_count : 0, &items));
  size_t count = written.count;
  if (def) TFRT_TRY(add_defaults(def, items, &count));
  TFRT_TRY(name_resource(&bound, node->proto, items, count));
  out_meaning->attrs = (tfrt_dict){items, count};

  if (def) TFRT_TRY(find_results(importer->module, op, out_meaning));
  if (callee) return call_by_name(&bound, callee, out_meaning);
  return name_op(importer->module, op, &out_meaning->op_name);
}
