/* Writes out the default "shared_name" of variables, tables and batch queues, so that each stays
 * one when its function is copied. */
#include "compiler/raise/raise.h"
#include "ir/op_def.h"

/* TensorFlow imports the main graph as functions that have "tf.entry_function". */
static const char *default_name(tfrt_module *module, const tfrt_op *op, bool is_table) {
  const tfrt_op *function = tfrt_op_function(op);
  const tfrt_location *at = &op->location;
  if (!at->node) return tfrt_arena_format(&module->arena, "unnamed_%u_%u", at->line, at->column);
  if (!is_table || tfrt_dict_find(function->attrs, "tf.entry_function")) return at->node;
  return tfrt_arena_format(&module->arena, "%s@%s", at->node, tfrt_function_name(function));
}

static bool makes_table(const tfrt_op_kind *kind) {
  return tfrt_op_def_attr(kind->def, TFRT_NO_ATTRS, "use_node_name_sharing") != NULL;
}

static bool is_named_by_default(const tfrt_op_kind *kind) {
  return makes_table(kind) || tfrt_same_name(kind->name, "tf.BatchFunction") ||
         tfrt_same_name(kind->name, "tf.VariableV2") || tfrt_same_name(kind->name, "tf.Variable");
}

static tfrt_status name_op(tfrt_builder *builder, tfrt_op *op) {
  if (!tfrt_op_is_from_text(op) || !is_named_by_default(op->kind) ||
      *tfrt_op_text(op, "shared_name", ""))
    return NULL;
  const char *name = default_name(builder->module, op, makes_table(op->kind));
  if (!name) return tfrt_out_of_memory();
  return tfrt_op_set_attr(builder->module, op, "shared_name", tfrt_string_attr(name));
}

tfrt_status tfrt_name_shared(tfrt_compilation *compilation) {
  for (const tfrt_op_kind *kind = tfrt_module_kinds(compilation->module); kind; kind = kind->next) {
    if (kind->count && is_named_by_default(kind)) return tfrt_raise_ops(compilation, name_op);
  }
  return NULL;
}
