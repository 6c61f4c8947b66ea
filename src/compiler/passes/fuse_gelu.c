/* Finds GELU's formulas, however their products are grouped:
 *
 *   0.5 x (1 + erf(x / sqrt 2))   or   0.5 x erfc(-x / sqrt 2)          "fused.gelu"
 *   0.5 x (1 + tanh(sqrt(2 / pi) (x + 0.044715 x^3)))                   "fused.gelu_tanh" */
#include <math.h>

#include "compiler/arithmetic.h"
#include "compiler/pass.h"

/* Within the rounding of a few float32 constants. */
static bool is_about(double found, double expected) { return fabs(found / expected - 1) < 2e-7; }

static bool is_term(tfrt_value *value, double coefficient, const tfrt_value *x, size_t power) {
  tfrt_term term = tfrt_multiply_out(value);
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
  tfrt_term inner = tfrt_multiply_out(tfrt_argument_of(step, "tf.Tanh"));
  bool matches = inner.count == 1 && is_about(inner.coefficient, M_2_SQRTPI * M_SQRT1_2) &&
                 is_term(tfrt_partner_in(inner.factors[0], "tf.AddV2", x), 0.044715, x, 3);
  return matches ? "fused.gelu_tanh" : NULL;
}

tfrt_status tfrt_fuse_gelu(tfrt_compilation *compilation) {
  if (!TFRT_MODULE_HAS(compilation->module, "tf.Erf", "tf.Tanh")) return NULL;
  TFRT_FOR_EACH_NESTED_OP (op, &compilation->module->body) {
    if (!tfrt_op_is(op, "tf.Mul") || op->result_count != 1) continue;
    tfrt_term whole = tfrt_multiply_out(op->results);
    for (size_t i = 0; whole.count == 2 && whole.coefficient == 0.5 && i < 2; i++) {
      const char *name = name_of(whole.factors[i], whole.factors[1 - i]);
      if (!name) continue;
      tfrt_op_spec spec = {.name = name, .operands = &whole.factors[i], .operand_count = 1};
      TFRT_TRY(tfrt_recompute(compilation->module, op->results, spec));
    }
  }
  return NULL;
}
