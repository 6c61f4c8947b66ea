/* Numbers the outputs of an op that nothing defines, where a function uses them by name. */
#include "import/graph/importer.h"

enum { MAX_LATER_OUTPUTS = 4096 }; /* Each use searches them. */

static tfrt_status label(tfrt_module *module, tfrt_bytes name, size_t element, tfrt_attr *out) {
  const char *text =
      tfrt_arena_format(&module->arena, "%.*s:%zu", (int)name.size, name.data, element);
  if (!text) return tfrt_out_of_memory();
  *out = tfrt_string_attr(text);
  return NULL;
}

tfrt_status tfrt_number_unknown_output(tfrt_importer *importer, tfrt_unknown_outputs *outputs,
                                       tfrt_bytes name, size_t element, size_t *out_result) {
  *out_result = element;
  if (!outputs->first_name.data) outputs->first_name = name;
  if (tfrt_bytes_equal(outputs->first_name, name)) {
    if (!outputs->later.count) outputs->first_count = TFRT_MAX(outputs->first_count, element + 1);
    if (element < outputs->first_count) return NULL;
  }
  if (!importer->graph->allows_unordered_ops || outputs->later.count == MAX_LATER_OUTPUTS) {
    return tfrt_status_create(
        TFRT_UNIMPLEMENTED, "the op is unknown, and so is its outputs' order; load its op library");
  }
  tfrt_attr wanted;
  TFRT_TRY(label(importer->module, name, element, &wanted));
  size_t i = 0;
  while (i < outputs->later.count && !tfrt_attr_equal(&outputs->later.items[i], &wanted)) i++;
  *out_result = outputs->first_count + i;
  if (i < outputs->later.count) return NULL;
  return TFRT_PUSH(importer->scratch, &outputs->later, wanted);
}

tfrt_status tfrt_mark_if_unordered(tfrt_module *module, const tfrt_unknown_outputs *outputs,
                                   tfrt_op *op) {
  if (!outputs->later.count) return NULL;
  tfrt_attr *names;
  TFRT_TRY(TFRT_ARENA_NEW(&module->arena, names, op->result_count));
  for (size_t i = 0; i < outputs->first_count; i++) {
    TFRT_TRY(label(module, outputs->first_name, i, &names[i]));
  }
  memcpy(names + outputs->first_count, outputs->later.items, outputs->later.count * sizeof *names);
  TFRT_TRY(
      tfrt_op_set_attr(module, op, "tfrt.result_names", tfrt_list_attr(names, op->result_count)));
  const char *name = tfrt_arena_format(&module->arena, "unordered.%s", tfrt_op_short_name(op));
  return name ? tfrt_op_rename(module, op, name) : tfrt_out_of_memory();
}
