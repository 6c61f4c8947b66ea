/* Copying ops and functions. The depth of recursion is that of regions, which parsing limits. */
#include "ir/ir.h"

static tfrt_status clone_block(tfrt_module *module, const tfrt_block *from, tfrt_block *to) {
  for (size_t i = 0; i < from->argument_count; i++) {
    tfrt_value *argument;
    TFRT_TRY(tfrt_block_add_argument(module, to, from->arguments[i]->type, &argument));
    from->arguments[i]->mark.pointer = argument;
  }
  TFRT_FOR_EACH_OP (op, from) {
    tfrt_op *clone;
    TFRT_TRY(tfrt_op_clone(module, op, &clone));
    tfrt_block_append(to, clone);
  }
  return NULL;
}

tfrt_status tfrt_op_clone(tfrt_module *module, tfrt_op *op, tfrt_op **out_clone) {
  tfrt_op_spec spec = {.name = op->name,
                       .operand_count = op->operand_count,
                       .result_count = op->result_count,
                       .region_count = op->region_count,
                       .location = op->location};
  TFRT_TRY(tfrt_op_create(module, &spec, out_clone));
  tfrt_op *clone = *out_clone;
  tfrt_op_set_attrs(clone, op->attrs);
  for (size_t i = 0; i < op->operand_count; i++) {
    tfrt_op_set_operand(clone, i, tfrt_op_operand(op, i)->mark.pointer);
  }
  for (size_t i = 0; i < op->result_count; i++) {
    clone->results[i].type = op->results[i].type;
    op->results[i].mark.pointer = &clone->results[i];
  }
  for (size_t i = 0; i < op->region_count; i++) {
    TFRT_TRY(clone_block(module, &op->regions[i], &clone->regions[i]));
  }
  return NULL;
}

tfrt_status tfrt_function_clone(tfrt_module *module, tfrt_op *function, const char *stem,
                                tfrt_op **out_clone) {
  TFRT_TRY(tfrt_function_create(module, stem, out_clone));
  tfrt_op *clone = *out_clone;
  clone->location = function->location;
  for (size_t i = 0; i < function->attrs.count; i++) {
    const tfrt_named_attr *attr = &function->attrs.items[i];
    if (tfrt_starts_with(attr->name, "sym_") || tfrt_starts_with(attr->name, "tf_saved_model.") ||
        strcmp(attr->name, "tf.entry_function") == 0 || strcmp(attr->name, "arg_attrs") == 0 ||
        strcmp(attr->name, "res_attrs") == 0) {
      continue;
    }
    TFRT_TRY(tfrt_op_set_attr(module, clone, attr->name, attr->value));
  }
  return clone_block(module, tfrt_function_body(function), tfrt_function_body(clone));
}
