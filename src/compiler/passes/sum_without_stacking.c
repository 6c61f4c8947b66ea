/* A Sum or Mean over the axis that a Pack has just made, as ensembles end, becomes an AddN. That
 * copies nothing, and can join the elementwise run that makes the terms. */
#include "compiler/arithmetic.h"
#include "compiler/pass.h"
#include "ir/op_def.h"
#include "tensor/values.h"

/* Only the first and the last axis exist whatever the terms' rank. */
static bool undoes(const tfrt_op *reduction, const tfrt_op *pack) {
  const tfrt_tensor *axes = tfrt_value_constant(tfrt_op_operand(reduction, 1));
  int64_t axis = tfrt_int_or(pack, "axis", 1);
  return axes && axes->count == 1 && (axis == 0 || axis == -1) &&
         tfrt_tensor_int_at(axes, 0) == axis && tfrt_flag_is(reduction, "keep_dims", false);
}

static tfrt_status divide(tfrt_module *module, tfrt_value *mean, tfrt_value *sum, size_t terms) {
  tfrt_tensor *count;
  tfrt_value *operands[2] = {sum};
  TFRT_TRY(tfrt_tensor_from(tfrt_memory_pool(module->arena.memory), TFRT_FLOAT32, 0, NULL,
                            &(float){(float)terms}, &count));
  TFRT_TRY(tfrt_const_create_before(module, mean->producer, count, &operands[1]));
  return tfrt_recompute(
      module, mean, (tfrt_op_spec){.name = "tf.RealDiv", .operands = operands, .operand_count = 2});
}

static tfrt_status rewrite(tfrt_compilation *compilation, tfrt_op *reduction, const tfrt_op *pack) {
  tfrt_module *module = compilation->module;
  tfrt_value **terms;
  TFRT_TRY(TFRT_ARENA_NEW(&compilation->scratch, terms, pack->operand_count));
  for (size_t i = 0; i < pack->operand_count; i++) terms[i] = tfrt_op_operand(pack, i);
  tfrt_op_spec spec = {.name = "tf.AddN",
                       .operands = terms,
                       .operand_count = pack->operand_count,
                       .result_types = &reduction->results[0].type,
                       .result_count = 1,
                       .location = pack->location};
  tfrt_op *sum;
  TFRT_TRY(tfrt_op_create_before(module, reduction, &spec, &sum));
  TFRT_TRY(tfrt_op_derive_attrs(module, sum));
  if (tfrt_op_is(reduction, "tf.Mean")) {
    return divide(module, reduction->results, sum->results, pack->operand_count);
  }
  tfrt_value_replace(reduction->results, sum->results);
  return NULL;
}

tfrt_status tfrt_sum_without_stacking(tfrt_compilation *compilation) {
  if (!TFRT_MODULE_HAS(compilation->module, "tf.Pack")) return NULL;
  TFRT_FOR_EACH_NESTED_OP (op, &compilation->module->body) {
    if (op->result_count != 1) continue;
    const tfrt_value *stack = tfrt_argument_of(op->results, "tf.Sum");
    if (!stack) stack = tfrt_argument_of(op->results, "tf.Mean");
    if (!stack || !tfrt_value_only_user(stack)) continue;
    const tfrt_op *pack = tfrt_computed_by(stack, "tf.Pack");
    if (pack && undoes(op, pack)) TFRT_TRY(rewrite(compilation, op, pack));
  }
  return NULL;
}
