/* Imports a cut with all that it calls, and exports it as a signature. */
#include "import/graph/importer.h"

tfrt_status tfrt_importer_cut(tfrt_importer *importer, const tfrt_cut *cut, const char *stem,
                              tfrt_op **out_function) {
  importer->added.count = 0;
  TFRT_TRY(tfrt_function_create(importer->module, stem, out_function));
  tfrt_status status = tfrt_build_cut(importer, cut, *out_function);
  for (size_t i = 0; !status && i < importer->added.count; i++) {
    const tfrt_instance *instance = importer->added.items[i];
    status = tfrt_status_annotate(tfrt_build_instance(importer, instance), "function '%s'",
                                  instance->source->signature->name);
  }
  if (!status) return NULL;
  for (size_t i = 0; i < importer->added.count; i++) {
    tfrt_op_erase(importer->added.items[i]->function);
  }
  tfrt_op_erase(*out_function);
  *out_function = NULL;
  return status;
}

const char *tfrt_function_source_name(const tfrt_op *function) {
  return tfrt_op_text(function, "tf._original_func_name", tfrt_function_name(function));
}

static tfrt_status list_of_string(tfrt_module *module, const char *text, tfrt_attr *out_list) {
  tfrt_attr *item;
  TFRT_TRY(TFRT_ARENA_NEW(&module->arena, item, 1));
  const char *copy = tfrt_arena_copy(&module->arena, text, strlen(text));
  if (!copy) return tfrt_out_of_memory();
  *item = tfrt_string_attr(copy);
  *out_list = tfrt_list_attr(item, 1);
  return NULL;
}

static tfrt_status name_ports(tfrt_module *module, tfrt_op *function, const char *attr_name,
                              const tfrt_cut_port *ports, size_t count) {
  tfrt_attr *dicts;
  TFRT_TRY(TFRT_ARENA_NEW(&module->arena, dicts, count));
  for (size_t i = 0; i < count; i++) {
    tfrt_named_attr *items;
    TFRT_TRY(TFRT_ARENA_NEW(&module->arena, items, 3));
    size_t used = 1;
    items[0].name = "tf_saved_model.index_path";
    TFRT_TRY(list_of_string(module, ports[i].name, &items[0].value));
    if (ports[i].default_value) {
      items[used++] = (tfrt_named_attr){"tfrt.default", tfrt_tensor_attr(ports[i].default_value)};
    }
    if (ports[i].declared.rank >= 0) {
      items[used++] = (tfrt_named_attr){
          "tfrt.shape", tfrt_shape_attr(ports[i].declared.rank, ports[i].declared.dims)};
    }
    dicts[i] = tfrt_dict_attr((tfrt_dict){items, used});
  }
  return tfrt_op_set_attr(module, function, attr_name, tfrt_list_attr(dicts, count));
}

tfrt_status tfrt_function_export(tfrt_module *module, tfrt_op *function, const char *name,
                                 const tfrt_cut *cut) {
  tfrt_attr names;
  TFRT_TRY(list_of_string(module, name, &names));
  TFRT_TRY(tfrt_op_set_attr(module, function, "tf_saved_model.exported_names", names));
  TFRT_TRY(tfrt_op_remove_attr(module, function, "sym_visibility"));
  if (!cut) return NULL;
  TFRT_TRY(name_ports(module, function, "arg_attrs", cut->feeds.items, cut->feeds.count));
  return name_ports(module, function, "res_attrs", cut->fetches.items, cut->fetches.count);
}

static tfrt_status extract(tfrt_importer *importer, const tfrt_subgraph *subgraph, const char *name,
                           tfrt_op **out_function) {
  tfrt_cut cut = {.targets = subgraph->targets, .target_count = subgraph->target_count};
  tfrt_type undeclared = tfrt_unranked_type(TFRT_NO_DTYPE);
  for (size_t i = 0; i < subgraph->feed_count; i++) {
    tfrt_cut_port feed = {subgraph->feeds[i], subgraph->feeds[i], undeclared};
    TFRT_TRY(TFRT_PUSH(importer->scratch, &cut.feeds, feed));
  }
  for (size_t i = 0; i < subgraph->fetch_count; i++) {
    tfrt_cut_port fetch = {subgraph->fetches[i], subgraph->fetches[i], undeclared};
    TFRT_TRY(TFRT_PUSH(importer->scratch, &cut.fetches, fetch));
  }
  TFRT_TRY(tfrt_importer_cut(importer, &cut, name, out_function));
  return tfrt_function_export(importer->module, *out_function, name, &cut);
}

tfrt_status tfrt_graph_extract(tfrt_graph *graph, const tfrt_subgraph *subgraph, const char *name,
                               tfrt_module *module, tfrt_op **out_function) {
  *out_function = NULL;
  tfrt_arena scratch = tfrt_arena_make(module->arena.memory);
  tfrt_status status =
      extract(&(tfrt_importer){graph, module, &scratch}, subgraph, name, out_function);
  tfrt_arena_deinit(&scratch);
  return status;
}
