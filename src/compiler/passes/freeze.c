/* Replaces the reads of variables that nothing can write with their values. */
#include "compiler/arithmetic.h"
#include "compiler/effects.h"
#include "compiler/resource_usage.h"
#include "ir/op_def.h"
#include "resources/manager.h"

typedef struct {
  const char *reader;
  const char *pure_op; /* The same on the value; NULL if the value is the result. */
  size_t operand_count;
} frozen_form;

static const frozen_form *form_of(const tfrt_op *op) {
  static const frozen_form forms[] = {
      {"tf.ReadVariableOp", NULL, 1},          {"tfrt.read_ref", NULL, 1},
      {"tf.ResourceGather", "tf.GatherV2", 2}, {"tf.ResourceGatherNd", "tf.GatherNd", 2},
      {"tf.VariableShape", "tf.Shape", 1},
  };
  for (size_t i = 0; i < TFRT_COUNT_OF(forms); i++) {
    if (tfrt_op_is(op, forms[i].reader)) {
      return op->operand_count == forms[i].operand_count && op->result_count == 1 ? &forms[i]
                                                                                  : NULL;
    }
  }
  return NULL;
}

/* A reference to the value that `op` always reads, else NULL. A read that must fail is left to
 * fail. */
static tfrt_tensor *frozen_value(const tfrt_compilation *compilation, const tfrt_op *op) {
  const tfrt_op *handle = tfrt_op_operand(op, 0)->producer;
  if (!handle || !tfrt_op_is_named_handle(handle)) return NULL;
  tfrt_resource_manager *resources = compilation->environment->resources;
  tfrt_resource_key key = tfrt_handle_key(handle);
  bool is_ref = tfrt_op_is(op, "tfrt.read_ref");
  if (key.kind != (is_ref ? TFRT_RESOURCE_REF_VARIABLE : TFRT_RESOURCE_VARIABLE) ||
      tfrt_int_or(op, "batch_dims", 0) < 0 || tfrt_resource_is_written(compilation->usage, key) ||
      tfrt_manager_may_change(resources, key.kind, key.container, key.name)) {
    return NULL;
  }
  tfrt_tensor *value = tfrt_manager_read_variable(resources, key.container, key.name, is_ref);
  bool fits = value && !tfrt_dtype_in(value->dtype, TFRT_OBJECT_TYPES) &&
              (value->dtype == op->results->type.dtype || tfrt_op_is(op, "tf.VariableShape"));
  if (fits) return value;
  tfrt_tensor_release(value);
  return NULL;
}

static tfrt_status apply_pure_op(tfrt_module *module, tfrt_op *op, const frozen_form *form,
                                 tfrt_value **value) {
  tfrt_value *operands[3] = {*value, op->operand_count > 1 ? tfrt_op_operand(op, 1) : NULL};
  int64_t batch_dims = tfrt_int_or(op, "batch_dims", 0);
  tfrt_named_attr attr = {"batch_dims", tfrt_int_attr(batch_dims)};
  tfrt_op_spec spec = {form->pure_op, operands, op->operand_count, &op->results->type, 1};
  if (tfrt_op_is(op, "tf.ResourceGather")) {
    tfrt_tensor *axis;
    TFRT_TRY(tfrt_tensor_from(tfrt_memory_pool(module->arena.memory), TFRT_INT64, 0, NULL,
                              &batch_dims, &axis));
    TFRT_TRY(tfrt_const_create_before(module, op, axis, &operands[spec.operand_count++]));
    spec.attrs = (tfrt_dict){&attr, 1};
  }
  tfrt_op *pure;
  TFRT_TRY(tfrt_op_create_before(module, op, &spec, &pure));
  *value = pure->results;
  return tfrt_op_derive_attrs(module, pure);
}

static tfrt_status freeze_in(const tfrt_compilation *compilation, const tfrt_op *function) {
  TFRT_FOR_EACH_OP (op, tfrt_function_body(function)) {
    const frozen_form *form = form_of(op);
    tfrt_tensor *frozen = form ? frozen_value(compilation, op) : NULL;
    if (!frozen) continue;
    tfrt_value *value;
    TFRT_TRY(tfrt_const_create_before(compilation->module, op, frozen, &value));
    if (form->pure_op) TFRT_TRY(apply_pure_op(compilation->module, op, form, &value));
    tfrt_op_replace(op, &value);
  }
  return NULL;
}

tfrt_status tfrt_freeze_variables(tfrt_compilation *compilation) {
  if (!(tfrt_module_traits(compilation->module) & TFRT_TRAIT_ONLY_READS)) return NULL;
  if (!compilation->environment || !compilation->usage) return NULL;
  /* Initialisers, where they are kept, must go on seeing the values of their own time. */
  tfrt_call_graph graph, initializing;
  TFRT_TRY(tfrt_calls_analyze(compilation, &graph));
  TFRT_TRY(tfrt_call_graph_build(&initializing, &compilation->scratch, compilation->module,
                                 TFRT_FROM_INITIALIZERS));
  for (size_t i = 0; i < graph.functions.count; i++) {
    const tfrt_op *function = graph.functions.items[i]->function;
    if (!tfrt_call_graph_find(&initializing, function)) TFRT_TRY(freeze_in(compilation, function));
  }
  return NULL;
}
