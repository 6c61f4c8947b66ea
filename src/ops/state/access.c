/* How a kernel reaches the variable behind an input. */
#include "ops/state/access.h"

#include "ir/op_def.h"

const tfrt_resource_class *tfrt_node_variable_class(const tfrt_node *node) {
  const tfrt_op_def *def = node->op->def;
  return def && def->inputs[0].is_ref ? &tfrt_ref_variable_class : &tfrt_variable_class;
}

/* To TensorFlow, a resource variable without a value does not exist. */
static tfrt_status uninitialized(const tfrt_variable *variable) {
  bool is_ref = tfrt_resource_class_of(&variable->resource) == &tfrt_ref_variable_class;
  return tfrt_variable_uninitialized(variable, is_ref ? TFRT_FAILED_PRECONDITION : TFRT_NOT_FOUND);
}

tfrt_status tfrt_variable_input_read(const tfrt_context *context, const tfrt_resource_class *class_,
                                     tfrt_dtype dtype, tfrt_tensor **out_value) {
  tfrt_variable *variable;
  TFRT_TRY(tfrt_handle_open(tfrt_input(context, 0), class_, &variable));
  tfrt_tensor *value = *out_value = tfrt_variable_read(variable);
  if (!value) return uninitialized(variable);
  if (value->dtype == dtype || dtype == TFRT_NO_DTYPE) return NULL;
  tfrt_status status = tfrt_variable_check_dtype(variable, value, dtype);
  tfrt_tensor_recycle(context->pool, value);
  return status;
}

tfrt_status tfrt_variable_current(const tfrt_variable *variable, tfrt_dtype dtype,
                                  tfrt_tensor **out_value) {
  *out_value = tfrt_variable_value(variable);
  if (!*out_value) return uninitialized(variable);
  return tfrt_variable_check_dtype(variable, *out_value, dtype);
}

tfrt_update tfrt_update_make(const tfrt_node *node, tfrt_dtype dtype, tfrt_update_fn *update) {
  const tfrt_op_def *def = node->op->def;
  return (tfrt_update){.class_ = tfrt_node_variable_class(node),
                       .dtype = dtype,
                       .returns_reference = def && def->output_count && def->outputs[0].is_ref,
                       .update = update};
}

tfrt_status tfrt_update_run(const void *state, tfrt_context *context) {
  const tfrt_update *op = state;
  tfrt_variable *variable;
  TFRT_TRY(tfrt_handle_open(tfrt_input(context, 0), op->class_, &variable));
  tfrt_resource_lock(&variable->resource);
  tfrt_tensor *value;
  tfrt_status status = tfrt_variable_current(variable, op->dtype, &value);
  if (!status) status = op->update(state, context, variable, value);
  tfrt_resource_unlock(&variable->resource);
  if (!status && op->returns_reference) tfrt_output_forward(context, 0, 0);
  return status;
}
