/* A comparison of floats gives bools, which would end an elementwise run. Where they only choose
 * between floats, the comparison gives a mask instead, and the choice is made with its bits. */
#include "compiler/arithmetic.h"
#include "compiler/pass.h"

typedef struct {
  const char *op, *mask;
  bool is_mirrored, is_negated;
} comparison;

static const comparison comparisons[] = {
    {"tf.Less", "fused.mask_less"},
    {"tf.LessEqual", "fused.mask_less_equal"},
    {"tf.Greater", "fused.mask_less", .is_mirrored = true},
    {"tf.GreaterEqual", "fused.mask_less_equal", .is_mirrored = true},
    {"tf.Equal", "fused.mask_equal"},
    {"tf.NotEqual", "fused.mask_equal", .is_negated = true},
};

static const comparison *comparison_of(const tfrt_value *condition) {
  const tfrt_op *op = condition->producer;
  for (size_t i = 0; i < TFRT_COUNT_OF(comparisons); i++) {
    if (!tfrt_op_has_form(op, comparisons[i].op, 2)) continue;
    bool is_plain = tfrt_op_operand(op, 0)->type.dtype == TFRT_FLOAT32 &&
                    tfrt_op_operand(op, 1)->type.dtype == TFRT_FLOAT32 &&
                    !tfrt_flag_is(op, "incompatible_shape_error", false);
    return is_plain ? &comparisons[i] : NULL;
  }
  return NULL;
}

/* The new op stands before `source`, and has its name in errors. */
static tfrt_status add_op(tfrt_module *module, tfrt_op *source, const char *name, tfrt_value *a,
                          tfrt_value *b, tfrt_value **out_result) {
  tfrt_type type = tfrt_unranked_type(TFRT_FLOAT32);
  tfrt_op_spec spec = {name, (tfrt_value *[]){a, b}, 2, &type, 1, .location = source->location};
  tfrt_op *op;
  TFRT_TRY(tfrt_op_create_before(module, source, &spec, &op));
  *out_result = op->results;
  return tfrt_op_set_attr(module, op, "T", tfrt_dtype_attr(TFRT_FLOAT32));
}

static tfrt_status replace(tfrt_module *module, tfrt_op *choice, const comparison *kind) {
  tfrt_op *test = tfrt_op_operand(choice, 0)->producer;
  const char *if_true = kind->is_negated ? "fused.drop" : "fused.keep";
  const char *if_false = kind->is_negated ? "fused.keep" : "fused.drop";
  tfrt_value *mask, *result, *rest;
  TFRT_TRY(add_op(module, test, kind->mask, tfrt_op_operand(test, kind->is_mirrored),
                  tfrt_op_operand(test, !kind->is_mirrored), &mask));
  if (tfrt_op_is(choice, "tf.Cast")) {
    tfrt_tensor *one;
    TFRT_TRY(tfrt_tensor_from(tfrt_memory_pool(module->arena.memory), TFRT_FLOAT32, 0, NULL,
                              &(float){1}, &one));
    TFRT_TRY(tfrt_const_create_before(module, choice, one, &result));
    TFRT_TRY(add_op(module, choice, if_true, mask, result, &result));
  } else {
    TFRT_TRY(add_op(module, choice, if_true, mask, tfrt_op_operand(choice, 1), &result));
    TFRT_TRY(add_op(module, choice, if_false, mask, tfrt_op_operand(choice, 2), &rest));
    TFRT_TRY(add_op(module, choice, "fused.merge", result, rest, &result));
  }
  tfrt_value_replace(choice->results, result);
  return NULL;
}

tfrt_status tfrt_mask_choices(tfrt_compilation *compilation) {
  if (!TFRT_MODULE_HAS(compilation->module, "tf.SelectV2", "tf.Cast")) return NULL;
  TFRT_FOR_EACH_NESTED_OP (op, &compilation->module->body) {
    if (op->result_count != 1 || !(tfrt_computed_by(op->results, "tf.SelectV2") ||
                                   tfrt_computed_by(op->results, "tf.Cast"))) {
      continue;
    }
    const comparison *kind = comparison_of(tfrt_op_operand(op, 0));
    if (kind) TFRT_TRY(replace(compilation->module, op, kind));
  }
  return NULL;
}
