/* From a SignatureDef to an exported function. A sparse or composite tensor becomes its parts. */
#include <stdlib.h>

#include "import/saved_model/saved_model.h"

typedef struct {
  tfrt_importer *importer;
  TFRT_VECTOR(tfrt_cut_port) ports;
} port_list;

/* `part` may be NULL. */
static tfrt_status add_port(port_list *list, const char *key, const char *part,
                            const Tfrt__TensorInfo__Component *info) {
  tfrt_arena *arena = &list->importer->module->arena;
  tfrt_cut_port port = {part ? tfrt_arena_format(arena, "%s/%s", key, part) : key, info->name};
  if (!port.name) return tfrt_out_of_memory();
  TFRT_REQUIRE(*port.tensor, "'%s' names no tensor", port.name);
  tfrt_dtype dtype;
  TFRT_TRY(tfrt_convert_dtype(info->dtype, &dtype));
  port.declared = tfrt_unranked_type(dtype);
  TFRT_TRY(tfrt_convert_shape(arena, info->tensor_shape, &port.declared));
  return TFRT_PUSH(list->importer->scratch, &list->ports, port);
}

static tfrt_status add_parts(port_list *list, const char *key, const Tfrt__TensorInfo *info) {
  typedef Tfrt__TensorInfo__Component part;
  TFRT_REQUIRE(info, "'%s' names no tensor", key);
  const Tfrt__TensorInfo__CooSparse *sparse = info->coo_sparse;
  if (sparse) {
    TFRT_TRY(add_port(list, key, "indices", &(part){.name = sparse->indices_tensor_name}));
    TFRT_TRY(add_port(list, key, "values", &(part){.name = sparse->values_tensor_name}));
    return add_port(list, key, "dense_shape", &(part){.name = sparse->dense_shape_tensor_name});
  }
  if (!info->composite_tensor) {
    part whole = {.name = info->name, .dtype = info->dtype, .tensor_shape = info->tensor_shape};
    return add_port(list, key, NULL, &whole);
  }
  for (size_t i = 0; i < info->composite_tensor->n_components; i++) {
    const char *number = tfrt_arena_format(list->importer->scratch, "%zu", i);
    if (!number) return tfrt_out_of_memory();
    TFRT_TRY(add_port(list, key, number, info->composite_tensor->components[i]));
  }
  return NULL;
}

static int compare_ports(const void *a, const void *b) {
  return strcmp(((const tfrt_cut_port *)a)->name, ((const tfrt_cut_port *)b)->name);
}

static tfrt_status list_ports(port_list *list, Tfrt__SignatureDef__Port *const *entries,
                              size_t count) {
  for (size_t i = 0; i < count; i++) TFRT_TRY(add_parts(list, entries[i]->key, entries[i]->value));
  tfrt_cut_port *ports = list->ports.items;
  if (list->ports.count) qsort(ports, list->ports.count, sizeof *ports, compare_ports);
  for (size_t i = 1; i < list->ports.count; i++) {
    TFRT_REQUIRE(compare_ports(&ports[i - 1], &ports[i]) != 0, "two tensors are named '%s'",
                 ports[i].name);
  }
  return NULL;
}

static tfrt_status add_defaults(port_list *inputs, const Tfrt__SignatureDef *signature) {
  for (size_t i = 0; inputs->ports.count && i < signature->n_defaults; i++) {
    const Tfrt__SignatureDef__Default *entry = signature->defaults[i];
    tfrt_cut_port *port = bsearch(&(tfrt_cut_port){entry->key}, inputs->ports.items,
                                  inputs->ports.count, sizeof *port, compare_ports);
    if (!port || !entry->value) continue;
    TFRT_TRY(
        tfrt_convert_tensor(&inputs->importer->module->arena, entry->value, &port->default_value));
  }
  return NULL;
}

static tfrt_status import_function(tfrt_importer *importer, const char *name,
                                   const Tfrt__SignatureDef *signature) {
  port_list inputs = {importer}, outputs = {importer};
  TFRT_TRY(list_ports(&inputs, signature->inputs, signature->n_inputs));
  TFRT_TRY(list_ports(&outputs, signature->outputs, signature->n_outputs));
  TFRT_TRY(add_defaults(&inputs, signature));
  tfrt_cut cut = {.feeds = {inputs.ports.items, inputs.ports.count},
                  .fetches = {outputs.ports.items, outputs.ports.count}};
  tfrt_op *function;
  TFRT_TRY(tfrt_importer_cut(importer, &cut, name, &function));
  return tfrt_function_export(importer->module, function, name, &cut);
}

static tfrt_status declare_failed(tfrt_module *module, const char *name, tfrt_status error) {
  const char *text = tfrt_status_message(error);
  const char *message = tfrt_arena_copy(&module->arena, text, strlen(text));
  if (!message) return tfrt_out_of_memory();
  tfrt_op *function;
  TFRT_TRY(tfrt_function_create(module, name, &function));
  TFRT_TRY(tfrt_op_set_attr(module, function, "tfrt.error", tfrt_string_attr(message)));
  TFRT_TRY(tfrt_op_set_attr(module, function, "tfrt.error_code",
                            tfrt_int_attr(tfrt_status_code(error))));
  return tfrt_function_export(module, function, name, NULL);
}

tfrt_status tfrt_import_signature(tfrt_importer *importer, const char *name,
                                  const Tfrt__SignatureDef *signature) {
  tfrt_status error = import_function(importer, name, signature);
  tfrt_code code = tfrt_status_code(error);
  if (code == TFRT_OK || code == TFRT_RESOURCE_EXHAUSTED || code == TFRT_DATA_LOSS) {
    return tfrt_status_annotate(error, "signature '%s'", name);
  }
  tfrt_status status = declare_failed(importer->module, name, error);
  tfrt_status_release(error);
  return status;
}
