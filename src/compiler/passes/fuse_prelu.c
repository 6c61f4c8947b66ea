/* Finds the rectifiers that have constant slopes `a` below zero, and makes each "fused.prelu":
 *
 *   Relu(x) - a Relu(-x)    Relu(x) + a (x - |x|) / 2    Maximum(x, 0) + a Minimum(x, 0)
 *   Select(x > 0, x, a x) */
#include <float.h>
#include <math.h>

#include "compiler/arithmetic.h"
#include "compiler/pass.h"

typedef struct {
  tfrt_value *x;
  tfrt_value *slopes; /* A constant, or NULL for 1. */
  double factor;      /* Of the slopes. */
} rectifier;

static tfrt_value *partner_of_zero(const tfrt_value *value, const char *name) {
  float number;
  tfrt_value *partner = tfrt_partner_of_scalar(value, name, &number);
  return partner && number == 0 ? partner : NULL;
}

/* What the value is, in multiples of Minimum(x, 0); or 0 if it is no such thing. */
static double negative_parts(const tfrt_value *value, const tfrt_value *x) {
  if (partner_of_zero(value, "tf.Minimum") == x) return 1;
  if (tfrt_argument_of(tfrt_argument_of(value, "tf.Relu"), "tf.Neg") == x) return -1;
  const tfrt_op *difference = tfrt_computed_by(value, "tf.Sub");
  bool is_doubled = difference && tfrt_op_operand(difference, 0) == x &&
                    tfrt_argument_of(tfrt_op_operand(difference, 1), "tf.Abs") == x;
  return is_doubled ? 2 : 0;
}

/* The one factor that is not constant, if the rest can be slopes; else NULL. */
static tfrt_value *split_slopes(tfrt_value *value, rectifier *out) {
  tfrt_term term = tfrt_multiply_out(value);
  out->factor = term.coefficient;
  out->slopes = NULL;
  if (term.count != 2) return term.count == 1 ? term.factors[0] : NULL;
  size_t constant = tfrt_value_constant(term.factors[1]) != NULL;
  out->slopes = term.factors[constant];
  const tfrt_tensor *slopes = tfrt_value_constant(out->slopes);
  return slopes && slopes->dtype == TFRT_FLOAT32 ? term.factors[1 - constant] : NULL;
}

static bool match_sum(tfrt_value *above, tfrt_value *below, double sign, rectifier *out) {
  out->x = tfrt_argument_of(above, "tf.Relu");
  if (!out->x) out->x = partner_of_zero(above, "tf.Maximum");
  if (!out->x) return false;
  double parts = negative_parts(split_slopes(below, out), out->x);
  out->factor *= sign * parts;
  return parts != 0;
}

static bool match_choice(const tfrt_op *select, rectifier *out) {
  const tfrt_op *test = tfrt_op_operand(select, 0)->producer;
  float bound;
  out->x = tfrt_op_operand(select, 1);
  return (tfrt_op_is(test, "tf.Greater") || tfrt_op_is(test, "tf.GreaterEqual")) &&
         test->operand_count == 2 && tfrt_op_operand(test, 0) == out->x &&
         tfrt_is_float_scalar(tfrt_op_operand(test, 1), &bound) && bound == 0 &&
         split_slopes(tfrt_op_operand(select, 2), out) == out->x;
}

static bool match(const tfrt_value *value, rectifier *out) {
  const tfrt_op *op;
  if ((op = tfrt_computed_by(value, "tf.AddV2"))) {
    tfrt_value *a = tfrt_op_operand(op, 0), *b = tfrt_op_operand(op, 1);
    return match_sum(a, b, 1, out) || match_sum(b, a, 1, out);
  }
  if ((op = tfrt_computed_by(value, "tf.Sub"))) {
    return match_sum(tfrt_op_operand(op, 0), tfrt_op_operand(op, 1), -1, out);
  }
  if ((op = tfrt_computed_by(value, "tf.SelectV2"))) return match_choice(op, out);
  /* Select must refuse an `x` that the slopes would broadcast. */
  op = tfrt_computed_by(value, "tf.Select");
  return op && match_choice(op, out) && !out->slopes;
}

/* A slope that is not finite spoils the formula above zero too, so that stays as it is written. */
static tfrt_status replace(tfrt_module *module, tfrt_op *op, const rectifier *found) {
  const tfrt_tensor *given = found->slopes ? tfrt_value_constant(found->slopes) : NULL;
  tfrt_tensor *slopes;
  TFRT_TRY(tfrt_tensor_allocate(tfrt_memory_pool(module->arena.memory), TFRT_FLOAT32,
                                given ? given->rank : 0, given ? given->dims : NULL, &slopes));
  for (int64_t i = 0; i < slopes->count; i++) {
    double slope = found->factor * (given ? ((const float *)given->data)[i] : 1);
    if (!(fabs(slope) <= FLT_MAX)) {
      tfrt_tensor_release(slopes);
      return NULL;
    }
    ((float *)slopes->data)[i] = (float)slope;
  }
  tfrt_value *operands[2] = {found->x};
  TFRT_TRY(tfrt_const_create_before(module, op, slopes, &operands[1]));
  tfrt_op_spec spec = {.name = "fused.prelu", .operands = operands, .operand_count = 2};
  return tfrt_recompute(module, op->results, spec);
}

tfrt_status tfrt_fuse_prelu(tfrt_compilation *compilation) {
  if (!TFRT_MODULE_HAS(compilation->module, "tf.Relu", "tf.Maximum", "tf.Select")) return NULL;
  TFRT_FOR_EACH_NESTED_OP (op, &compilation->module->body) {
    rectifier found;
    if (op->result_count == 1 && op->operand_count > 1 && match(op->results, &found)) {
      TFRT_TRY(replace(compilation->module, op, &found));
    }
  }
  return NULL;
}
