/* Turns TF1's references to variables into handles and reads. */
#include "import/dataflow/dataflow.h"
#include "ir/op_def.h"

static bool passes_references(const tfrt_op *op) {
  return tfrt_op_is(op, "tf.Yield") || tfrt_op_is(op, "tf.WhileRegion") ||
         tfrt_op_is(op, "tfrt.read_ref");
}

static tfrt_status read_operand(tfrt_module *module, tfrt_op *op, size_t index) {
  tfrt_value *reference = tfrt_op_operand(op, index);
  if (!reference->type.is_ref) return NULL;
  tfrt_type type = reference->type;
  type.is_ref = false;
  tfrt_op *read;
  TFRT_TRY(tfrt_op_create_before(module, op,
                                 &(tfrt_op_spec){"tfrt.read_ref", &reference, 1, &type, 1}, &read));
  tfrt_op_set_operand(op, index, read->results);
  return NULL;
}

static tfrt_status read_operands(tfrt_module *module, tfrt_op *op) {
  size_t index = 0;
  for (size_t i = 0; op->def && i < op->def->input_count; i++) {
    const tfrt_arg_def *arg = &op->def->inputs[i];
    size_t size;
    TFRT_TRY(tfrt_arg_def_size(op->def, arg, op->attrs, &size));
    for (; size > 0 && index < op->operand_count; size--, index++) {
      if (!arg->is_ref) TFRT_TRY(read_operand(module, op, index));
    }
  }
  for (; index < op->operand_count; index++) TFRT_TRY(read_operand(module, op, index));
  return NULL;
}

static void make_handle(tfrt_value *value) {
  if (value->type.is_ref) value->type = tfrt_tensor_type(TFRT_RESOURCE, 0, NULL);
}

static void make_arguments_handles(tfrt_block *block) {
  for (size_t i = 0; i < block->argument_count; i++) make_handle(block->arguments[i]);
}

static bool takes_reference(const tfrt_op *op) {
  for (size_t i = 0; i < op->operand_count; i++) {
    if (tfrt_op_operand(op, i)->type.is_ref) return true;
  }
  return false;
}

tfrt_status tfrt_lower_references(tfrt_module *module, tfrt_block *block) {
  for (tfrt_op *op = block->first, *next; op; op = next) {
    next = tfrt_op_next_nested(op, block);
    if (!takes_reference(op) || passes_references(op)) continue;
    if (tfrt_op_is(op, "tf.RefIdentity") && op->result_count == 1 && op->region_count == 0) {
      tfrt_op_replace(op, &(tfrt_value *){tfrt_op_operand(op, 0)});
      continue;
    }
    /* A hoisted reference stays a reference. */
    tfrt_status status = tfrt_op_is(op, "tf._TfrtSetResource")
                             ? tfrt_op_set_attr(module, op, "T", tfrt_dtype_attr(TFRT_RESOURCE))
                             : read_operands(module, op);
    if (status) return tfrt_op_annotate(module, op, status);
  }
  make_arguments_handles(block);
  TFRT_FOR_EACH_NESTED_OP (op, block) {
    for (size_t i = 0; i < op->result_count; i++) make_handle(&op->results[i]);
    for (size_t i = 0; i < op->region_count; i++) make_arguments_handles(&op->regions[i]);
  }
  return NULL;
}
