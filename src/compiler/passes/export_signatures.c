/* Makes a module of MLIR text say what a SavedModel's does: which functions initialise it, in which
 * order, and which are its signatures, with the names of their inputs and outputs. */
#include "compiler/raise/raise.h"

static const char exported_names[] = "tf_saved_model.exported_names";
static const char session_initializer[] = "tf_saved_model.session_initializer";

/* Initialisers. Each one's `mark.pointer` is the list that it is in. */

typedef TFRT_VECTOR(tfrt_attr) symbol_list;

static tfrt_status add_initializer(tfrt_module *module, symbol_list *list, tfrt_op *function) {
  if (!function || function->mark.pointer == list) return NULL;
  function->mark.pointer = list;
  tfrt_block *body = tfrt_function_body(function);
  if (body->last && (body->argument_count || body->last->operand_count)) {
    return tfrt_op_annotate(
        module, function,
        tfrt_invalid(
            "the initialiser '@%s' can have no arguments or results but chains and bound inputs",
            tfrt_function_name(function)));
  }
  return TFRT_PUSH(&module->arena, list, tfrt_function_attr(function));
}

static tfrt_status add_listed(tfrt_module *module, symbol_list *list, const tfrt_op *op) {
  const tfrt_attr *symbols = tfrt_op_attr(op, "initializers", TFRT_ATTR_LIST);
  for (size_t i = 0; symbols && i < symbols->list.count; i++) {
    const tfrt_attr *symbol = &symbols->list.items[i];
    const char *name = symbol->kind == TFRT_ATTR_SYMBOL ? symbol->symbol.name : "";
    tfrt_op *function = tfrt_module_function(module, name);
    if (!function)
      return tfrt_op_annotate(module, op, tfrt_invalid("the function '@%s' is not defined", name));
    TFRT_TRY(add_initializer(module, list, function));
  }
  return NULL;
}

static tfrt_status gather_initializers(tfrt_module *module, symbol_list *list) {
  TFRT_TRY(add_initializer(module, list, tfrt_module_function(module, "_tfrt_fallback_init")));
  TFRT_FOR_EACH_OP (op, &module->body) {
    if (!tfrt_op_is(op, session_initializer)) continue;
    TFRT_TRY(add_listed(module, list, op));
    tfrt_op_erase(op);
  }
  TFRT_TRY(add_initializer(module, list, tfrt_module_function(module, "_tfrt_resource_init")));
  if (!list->count) return NULL;
  tfrt_op_spec spec = {
      session_initializer,
      .attrs = TFRT_ATTRS({"initializers", tfrt_list_attr(list->items, list->count)})};
  tfrt_op *op;
  return tfrt_op_create_before(module, module->body.first, &spec, &op);
}

/* Signatures */

static tfrt_status one_string(tfrt_module *module, const char *data, size_t size,
                              tfrt_attr *out_list) {
  tfrt_attr *item;
  TFRT_TRY(TFRT_ARENA_NEW(&module->arena, item, 1));
  const char *text = tfrt_arena_copy(&module->arena, data, size);
  if (!text) return tfrt_out_of_memory();
  *item = tfrt_string_attr(text);
  *out_list = tfrt_list_attr(item, 1);
  return NULL;
}

/* Takes the names of `count` ports from a comma-separated entry of "tf.entry_function". */
static tfrt_status name_ports(tfrt_module *module, tfrt_op *function, const char *entry,
                              const char *list_name, size_t count) {
  const tfrt_attr *described = tfrt_op_attr(function, "tf.entry_function", TFRT_ATTR_DICT);
  const tfrt_attr *names = described ? tfrt_dict_find(described->dict, entry) : NULL;
  if (!names || names->kind != TFRT_ATTR_STRING || !names->string.size) return NULL;
  const char *name = names->string.data;
  size_t name_count = 1;
  for (const char *c = name; *c; c++) name_count += *c == ',';
  if (name_count != count) return NULL;
  tfrt_attr *dicts;
  tfrt_named_attr *paths;
  TFRT_TRY(TFRT_ARENA_NEW(&module->arena, dicts, count));
  TFRT_TRY(TFRT_ARENA_NEW(&module->arena, paths, count));
  for (size_t i = 0; i < count; i++) {
    size_t size = strcspn(name, ",");
    paths[i].name = "tf_saved_model.index_path";
    TFRT_TRY(one_string(module, name, size, &paths[i].value));
    dicts[i] = tfrt_dict_attr((tfrt_dict){&paths[i], 1});
    name += size + 1;
  }
  return tfrt_op_set_attr(module, function, list_name, tfrt_list_attr(dicts, count));
}

static tfrt_status export_by_name(tfrt_module *module, tfrt_op *function) {
  const tfrt_block *body = tfrt_function_body(function);
  const char *name = tfrt_function_name(function);
  tfrt_attr names;
  TFRT_TRY(one_string(module, name, strlen(name), &names));
  TFRT_TRY(tfrt_op_set_attr(module, function, exported_names, names));
  TFRT_TRY(name_ports(module, function, "inputs", "arg_attrs", body->argument_count));
  return name_ports(module, function, "outputs", "res_attrs",
                    body->last ? body->last->operand_count : 0);
}

static tfrt_status export_function(tfrt_module *module, tfrt_op *function, bool is_initializer) {
  const tfrt_attr *names = tfrt_op_attr(function, exported_names, TFRT_ATTR_LIST);
  bool is_exported = names && names->list.count;
  bool is_defined =
      tfrt_function_body(function)->first || tfrt_dict_find(function->attrs, TFRT_RAISE_ERROR);
  bool is_private = strcmp(tfrt_op_text(function, "sym_visibility", ""), "private") == 0;
  bool is_public =
      !tfrt_dict_find(module->attrs, "tf_saved_model.semantics") && is_defined && !is_private;
  if (is_initializer || (!is_exported && !is_public)) {
    TFRT_TRY(tfrt_op_remove_attr(module, function, exported_names));
    return is_private
               ? NULL
               : tfrt_op_set_attr(module, function, "sym_visibility", tfrt_string_attr("private"));
  }
  if (!is_exported) TFRT_TRY(export_by_name(module, function));
  return tfrt_op_set_attr(module, function, "tfrt.checks_shapes",
                          (tfrt_attr){.kind = TFRT_ATTR_UNIT});
}

tfrt_status tfrt_export_signatures(tfrt_compilation *compilation) {
  tfrt_module *module = compilation->module;
  bool is_from_text = false;
  TFRT_FOR_EACH_FUNCTION (function, module) {
    function->mark.pointer = NULL;
    is_from_text |= tfrt_op_is_from_text(function);
  }
  if (!is_from_text) return NULL;
  symbol_list initializers = {0};
  TFRT_TRY(gather_initializers(module, &initializers));
  TFRT_FOR_EACH_FUNCTION (function, module) {
    bool is_initializer = function->mark.pointer != NULL;
    function->mark.pointer = NULL;
    TFRT_TRY(export_function(module, function, is_initializer));
  }
  return NULL;
}
