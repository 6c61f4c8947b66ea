/* Gives each exported function the name of its signature, unless that is taken. */
#include "compiler/call_graph.h"
#include "compiler/pass.h"

tfrt_status tfrt_name_entry_points(tfrt_compilation *compilation) {
  tfrt_module *module = compilation->module;
  tfrt_call_graph graph;
  TFRT_TRY(tfrt_call_graph_build(&graph, &compilation->scratch, module, TFRT_FROM_ENTRY_POINTS));
  for (size_t i = 0; i < graph.functions.count; i++) {
    tfrt_op *function = graph.functions.items[i]->function;
    const tfrt_attr *names =
        tfrt_op_attr(function, "tf_saved_model.exported_names", TFRT_ATTR_LIST);
    bool is_only_exported =
        graph.functions.items[i]->is_root && graph.functions.items[i]->user_count == 1;
    if (!is_only_exported || !names || !names->list.count ||
        names->list.items->kind != TFRT_ATTR_STRING)
      continue;
    tfrt_bytes name = names->list.items->string;
    if (!name.size || tfrt_module_symbol(module, name.data)) continue;
    TFRT_TRY(tfrt_map_put(&module->symbols, &module->arena,
                          tfrt_bytes_of(tfrt_function_name(function)), NULL));
    TFRT_TRY(tfrt_map_put(&module->symbols, &module->arena, name, function));
    TFRT_TRY(tfrt_op_set_attr(module, function, "sym_name", tfrt_string_attr(name.data)));
  }
  return NULL;
}
