/* Finds GELU's formulas, however their products are grouped:
 *
 *   0.5 x (1 + erf(x / sqrt 2))   or   0.5 x erfc(-x / sqrt 2)          "fused.gelu"
 *   0.5 x (1 + tanh(sqrt(2 / pi) (x + 0.044715 x^3)))                   "fused.gelu_tanh" */
#include <math.h>

#include "compiler/arithmetic.h"
#include "compiler/pass.h"

enum { MOST_FACTORS = 3, MOST_PARTS = 12 };

typedef struct {
  double coefficient;
  tfrt_value *factors[MOST_FACTORS];
  size_t count; /* May pass MOST_FACTORS. */
} product;

/* Multiplies out `root`, but not the values that something else uses too, such as x. */
static product multiply_out(tfrt_value *root) {
  product result = {.coefficient = 1};
  tfrt_value *parts[MOST_PARTS + 3] = {root};
  size_t end = root ? 1 : 0;
  for (size_t i = 0; i < end; i++) {
    tfrt_value *part = parts[i];
    const tfrt_value *opened = end <= MOST_PARTS && (i == 0 || !part->uses->next) ? part : NULL;
    const tfrt_op *op;
    float number;
    if (tfrt_is_float_scalar(part, &number)) {
      result.coefficient *= number;
    } else if ((op = tfrt_computed_by(opened, "tf.Mul"))) {
      parts[end++] = tfrt_op_operand(op, 0);
      parts[end++] = tfrt_op_operand(op, 1);
    } else if ((op = tfrt_computed_by(opened, "tf.Neg"))) {
      result.coefficient *= -1;
      parts[end++] = tfrt_op_operand(op, 0);
    } else if ((op = tfrt_computed_by(opened, "tf.RealDiv")) &&
               tfrt_is_float_scalar(tfrt_op_operand(op, 1), &number)) {
      result.coefficient /= number;
      parts[end++] = tfrt_op_operand(op, 0);
    } else if ((op = tfrt_computed_by(opened, "tf.Pow")) &&
               tfrt_is_float_scalar(tfrt_op_operand(op, 1), &number) && number == 3) {
      for (int n = 0; n < 3; n++) parts[end++] = tfrt_op_operand(op, 0);
    } else if (result.count++ < MOST_FACTORS) {
      result.factors[result.count - 1] = part;
    }
  }
  return result;
}

/* Within the rounding of a few float32 constants. */
static bool is_about(double found, double expected) { return fabs(found / expected - 1) < 2e-7; }

static bool is_term(tfrt_value *value, double coefficient, const tfrt_value *x, size_t power) {
  product term = multiply_out(value);
  if (term.count != power || !is_about(term.coefficient, coefficient)) return false;
  for (size_t i = 0; i < power; i++) {
    if (term.factors[i] != x) return false;
  }
  return true;
}

/* The op for 0.5 * x * gate, else NULL. */
static const char *name_of(const tfrt_value *x, const tfrt_value *gate) {
  if (is_term(tfrt_argument_of(gate, "tf.Erfc"), -M_SQRT1_2, x, 1)) return "fused.gelu";
  float one;
  const tfrt_value *step = tfrt_partner_of_scalar(gate, "tf.AddV2", &one);
  if (!step || one != 1) return NULL;
  if (is_term(tfrt_argument_of(step, "tf.Erf"), M_SQRT1_2, x, 1)) return "fused.gelu";
  product inner = multiply_out(tfrt_argument_of(step, "tf.Tanh"));
  bool matches = inner.count == 1 && is_about(inner.coefficient, M_2_SQRTPI * M_SQRT1_2) &&
                 is_term(tfrt_partner_in(inner.factors[0], "tf.AddV2", x), 0.044715, x, 3);
  return matches ? "fused.gelu_tanh" : NULL;
}

tfrt_status tfrt_fuse_gelu(tfrt_compilation *compilation) {
  if (!TFRT_MODULE_HAS(compilation->module, "tf.Erf", "tf.Tanh")) return NULL;
  TFRT_FOR_EACH_NESTED_OP (op, &compilation->module->body) {
    if (!tfrt_op_is(op, "tf.Mul") || op->result_count != 1) continue;
    product whole = multiply_out(op->results);
    for (size_t i = 0; whole.count == 2 && whole.coefficient == 0.5 && i < 2; i++) {
      const char *name = name_of(whole.factors[i], whole.factors[1 - i]);
      if (!name) continue;
      tfrt_op_spec spec = {.name = name, .operands = &whole.factors[i], .operand_count = 1};
      TFRT_TRY(tfrt_recompute(compilation->module, op->results, spec));
    }
  }
  return NULL;
}
