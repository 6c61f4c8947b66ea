/* Raises func and arith, and the forms that tf has for XLA and TPUs, to plain "tf" ops. Ops from
 * MLIR text get their derived attributes, and references become handles. */
#include "compiler/raise/raise.h"
#include "import/dataflow/dataflow.h"

static tfrt_status raise_func_call(tfrt_builder *builder, tfrt_op *op) {
  return tfrt_raise_call(builder, op, "callee");
}

static tfrt_status raise_legacy_call(tfrt_builder *builder, tfrt_op *op) {
  return tfrt_raise_call(builder, op, "f");
}

static tfrt_status raise_xla_launch(tfrt_builder *builder, tfrt_op *op) {
  return tfrt_raise_call(builder, op, "function");
}

/* With a module of its own, which is StableHLO bytecode, it is for the fallback. */
static tfrt_status raise_xla_call_module(tfrt_builder *builder, tfrt_op *op) {
  const tfrt_attr *bytecode = tfrt_op_attr(op, "module", TFRT_ATTR_STRING);
  if ((bytecode && bytecode->string.size) || !tfrt_dict_find(op->attrs, "_entry_function"))
    return NULL;
  return tfrt_raise_call(builder, op, "_entry_function");
}

static tfrt_status raise_cast(tfrt_builder *builder, tfrt_op *op) {
  tfrt_dtype dtype = op->results->type.dtype;
  bool is_identity =
      tfrt_dtype_in(dtype, TFRT_OBJECT_TYPES) && tfrt_op_operand(op, 0)->type.dtype == dtype;
  return is_identity ? tfrt_op_become(builder, op, "tf.Identity", TFRT_NO_ATTRS) : NULL;
}

static tfrt_status raise_to_identity(tfrt_builder *builder, tfrt_op *op) {
  return tfrt_op_become(builder, op, "tf.Identity", TFRT_NO_ATTRS);
}

static tfrt_status raise_tpu_call(tfrt_builder *builder, tfrt_op *op) {
  tfrt_op_set_operand(op, op->operand_count - 1, NULL);
  op->operand_count--;
  return tfrt_raise_call(builder, op, "f");
}

static tfrt_status raise_replicated(tfrt_builder *builder, tfrt_op *op) {
  const tfrt_attr *stated = tfrt_op_attr(op, "num_replicas", TFRT_ATTR_INT);
  long long replicas =
      stated ? stated->integer : (long long)TFRT_MAX(op->operand_count, op->result_count);
  if (replicas > 1)
    return tfrt_status_create(TFRT_UNIMPLEMENTED, "it has %lld replicas, but a CPU runs just one",
                              replicas);
  return tfrt_raise_to_operands(builder, op);
}

/* Their results only feed other markers, which come later. */
static tfrt_status raise_ordinal_selector(tfrt_builder *builder, tfrt_op *op) {
  tfrt_build_replace(
      builder, op,
      TFRT_VALUES(tfrt_build_constant(builder, TFRT_INT32, 1, &(int64_t){1}, &(int32_t){0})));
  return NULL;
}

static tfrt_status raise_compilation_result(tfrt_builder *builder, tfrt_op *op) {
  tfrt_bytes no_error = tfrt_bytes_of("");
  tfrt_build_replace(builder, op,
                     TFRT_VALUES(tfrt_build_constant(builder, TFRT_STRING, 0, NULL, &no_error)));
  return NULL;
}

static tfrt_status refuse_tpu_program(tfrt_builder *builder, tfrt_op *op) {
  (void)builder;
  return tfrt_status_create(
      TFRT_UNIMPLEMENTED,
      "%s belongs to a program that was compiled for a TPU, and cannot run on a CPU",
      tfrt_op_short_name(op));
}

static const tfrt_raise_rule rules[] = {
    {"func.call", raise_func_call, TFRT_ANY, TFRT_ANY},
    {"arith.constant", tfrt_raise_constant, 0, 1},
    {"tensor.cast", tfrt_raise_to_operands, 1, 1},
    {"tf.Cast", raise_cast, 1, 1},
    {"tf.LegacyCall", raise_legacy_call, TFRT_ANY, TFRT_ANY},
    {"tf.XlaLaunch", raise_xla_launch, TFRT_ANY, TFRT_ANY},
    {"tf.XlaLaunchV2", raise_xla_launch, TFRT_ANY, TFRT_ANY},
    {"tf.XlaCallModule", raise_xla_call_module, TFRT_ANY, TFRT_ANY},
    {"tf.XlaSharding", raise_to_identity, 1, 1},
    {"tf.TPUPartitionedCall", raise_tpu_call, TFRT_SOME, TFRT_ANY},
    {"tf.TPUReplicatedInput", raise_replicated, TFRT_SOME, 1},
    {"tf.TPUReplicatedOutput", raise_replicated, 1, TFRT_SOME},
    {"tf.TPUReplicateMetadata", raise_replicated, 0, 0},
    {"tf.TPUOrdinalSelector", raise_ordinal_selector, 0, 1},
    {"tf.TPUCompilationResult", raise_compilation_result, 0, 1},
    {"tf.TPUCompileSucceededAssert", tfrt_raise_to_nothing, 1, 0},
    {"tf._TPUCompileMlir", refuse_tpu_program, TFRT_ANY, TFRT_ANY},
    {"tf.TPUExecute", refuse_tpu_program, TFRT_ANY, TFRT_ANY},
    {"tf.TPUCompileMlirAndExecute", refuse_tpu_program, TFRT_ANY, TFRT_ANY},
    {0},
};

static tfrt_status raise_op(tfrt_builder *builder, tfrt_op *op) {
  TFRT_TRY(tfrt_raise_by_rule(builder, op, tfrt_raise_rule_find(rules, op->name)));
  return op->block && tfrt_op_is_from_text(op) ? tfrt_normalize_attrs(builder, op) : NULL;
}

static tfrt_status lower_references(tfrt_builder *builder, tfrt_op *function) {
  return tfrt_lower_references(builder->module, tfrt_function_body(function));
}

tfrt_status tfrt_raise_tf(tfrt_compilation *compilation) {
  TFRT_TRY(tfrt_raise_ops(compilation, raise_op));
  return tfrt_raise_functions(compilation, lower_references);
}
