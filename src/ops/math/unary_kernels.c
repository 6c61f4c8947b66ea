/* Elementwise ops of one operand. */
#include "ops/math/elementwise.h"

static tfrt_status unary_prepare(tfrt_node *node, void *state) {
  tfrt_unary *unary = state;
  TFRT_REQUIRE(node->op->operand_count == 1 && node->op->result_count == 1,
               "expected one operand and one result");
  TFRT_TRY(tfrt_unary_init(unary, *(const tfrt_unary_op *)node->config,
                           tfrt_node_input_dtype(node, 0), tfrt_node_isa(node)));
  tfrt_dtype declared = tfrt_node_output_dtype(node, 0);
  TFRT_REQUIRE(declared == unary->result || declared == TFRT_NO_DTYPE,
               "the result for %s is %s, not %s", tfrt_dtype_name(unary->dtype),
               tfrt_dtype_name(unary->result), tfrt_dtype_name(declared));
  return NULL;
}

typedef struct {
  const tfrt_unary *unary;
  const char *input;
  char *output;
} unary_job;

static void apply(const void *argument, size_t first, size_t count) {
  const unary_job *job = argument;
  tfrt_unary_apply(job->unary, count, job->input + first * tfrt_element_size(job->unary->dtype),
                   job->output + first * tfrt_element_size(job->unary->result));
}

static __attribute__((noinline)) tfrt_status run_any_tensor(const tfrt_unary *unary,
                                                            tfrt_context *context) {
  const tfrt_tensor *x = tfrt_input(context, 0);
  tfrt_tensor *y;
  TFRT_TRY(tfrt_output_shaped_like(context, 0, unary->result, &y));
  tfrt_for_elements(context, (size_t)x->count, unary->element_ns, apply,
                    &(unary_job){unary, x->data, y->data});
  return NULL;
}

static tfrt_status unary_run(const void *state, tfrt_context *context) {
  const tfrt_unary *unary = state;
  tfrt_operands operands = tfrt_operands_of(context, 1);
  tfrt_tensor *x = tfrt_operand(operands, 0);
  size_t count = (size_t)x->count;
  void *data = x->data;
  if (count > TFRT_ELEMENTWISE_BLOCK || unary->result != unary->dtype ||
      !tfrt_try_overwrite(context, operands, 0, x, 0)) {
    return run_any_tensor(unary, context);
  }
  tfrt_unary_apply(unary, count, data, data);
  return NULL;
}

static bool unary_tape(const void *state, tfrt_taping *taping) {
  const tfrt_unary *unary = state;
  const tfrt_tensor *x = tfrt_taped_input(taping, 0), *y = tfrt_taped_output(taping, 0);
  return unary->working == unary->dtype &&
         tfrt_tape_unary(taping, unary->loop, (size_t)x->count, x->data, y->data);
}

bool tfrt_kernel_unary_op(const tfrt_kernel_def *def, tfrt_unary_op *out_op) {
  if (def->prepare != unary_prepare) return false;
  *out_op = *(const tfrt_unary_op *)def->config;
  return true;
}

#define UNARY(name, operation, types)                                                              \
  {                                                                                                \
    .op = (name), .dtypes = (types), .state_size = sizeof(tfrt_unary), .prepare = unary_prepare,   \
    .config = &(const tfrt_unary_op){TFRT_UNARY_##operation}, .run = unary_run, .tape = unary_tape \
  }

#define FIELD_TYPES (TFRT_FLOAT_TYPES | TFRT_COMPLEX_TYPES)

const tfrt_kernel_def tfrt_unary_kernels[] = {
    UNARY("Abs", ABS, TFRT_FLOAT_TYPES | TFRT_SIGNED_TYPES),
    UNARY("Acos", ACOS, FIELD_TYPES),
    UNARY("Acosh", ACOSH, FIELD_TYPES),
    UNARY("Angle", ANGLE, TFRT_COMPLEX_TYPES),
    UNARY("Asin", ASIN, FIELD_TYPES),
    UNARY("Asinh", ASINH, FIELD_TYPES),
    UNARY("Atan", ATAN, FIELD_TYPES),
    UNARY("Atanh", ATANH, FIELD_TYPES),
    UNARY("Ceil", CEIL, TFRT_FLOAT_TYPES),
    UNARY("ComplexAbs", ABS, TFRT_COMPLEX_TYPES),
    UNARY("Conj", CONJ, TFRT_COMPLEX_TYPES),
    UNARY("Cos", COS, FIELD_TYPES),
    UNARY("Cosh", COSH, FIELD_TYPES),
    UNARY("Elu", ELU, TFRT_FLOAT_TYPES),
    UNARY("Erf", ERF, TFRT_FLOAT_TYPES),
    UNARY("Erfc", ERFC, TFRT_FLOAT_TYPES),
    UNARY("Exp", EXP, FIELD_TYPES),
    UNARY("Expm1", EXPM1, FIELD_TYPES),
    UNARY("Floor", FLOOR, TFRT_FLOAT_TYPES),
    UNARY("Imag", IMAG, TFRT_COMPLEX_TYPES),
    UNARY("Inv", RECIPROCAL, FIELD_TYPES),
    UNARY("Invert", INVERT, TFRT_INTEGER_TYPES),
    UNARY("IsFinite", IS_FINITE, TFRT_FLOAT_TYPES),
    UNARY("IsInf", IS_INF, TFRT_FLOAT_TYPES),
    UNARY("IsNan", IS_NAN, TFRT_FLOAT_TYPES),
    UNARY("Lgamma", LGAMMA, TFRT_FLOAT_TYPES),
    UNARY("Log", LOG, FIELD_TYPES),
    UNARY("Log1p", LOG1P, FIELD_TYPES),
    UNARY("LogicalNot", INVERT, 0),
    UNARY("Neg", NEG, FIELD_TYPES | TFRT_SIGNED_TYPES),
    UNARY("Real", REAL, TFRT_COMPLEX_TYPES),
    UNARY("Reciprocal", RECIPROCAL, FIELD_TYPES),
    UNARY("Relu", RELU, TFRT_REAL_TYPES),
    UNARY("Relu6", RELU6, TFRT_REAL_TYPES),
    UNARY("Rint", ROUND, TFRT_FLOAT_TYPES),
    UNARY("Round", ROUND, TFRT_FLOAT_TYPES | TFRT_INDEX_TYPES),
    UNARY("Rsqrt", RSQRT, FIELD_TYPES),
    UNARY("Selu", SELU, TFRT_FLOAT_TYPES),
    UNARY("Sigmoid", SIGMOID, FIELD_TYPES),
    UNARY("Sign", SIGN, FIELD_TYPES | TFRT_SIGNED_TYPES),
    UNARY("Sin", SIN, FIELD_TYPES),
    UNARY("Sinh", SINH, FIELD_TYPES),
    UNARY("Softplus", SOFTPLUS, TFRT_FLOAT_TYPES),
    UNARY("Softsign", SOFTSIGN, TFRT_FLOAT_TYPES),
    UNARY("Sqrt", SQRT, FIELD_TYPES),
    UNARY("Square", SQUARE, TFRT_NUMBER_TYPES),
    UNARY("Tan", TAN, FIELD_TYPES),
    UNARY("Tanh", TANH, FIELD_TYPES),
    UNARY("fused.gelu", GELU, TFRT_ONLY(TFRT_FLOAT32)),
    UNARY("fused.gelu_tanh", GELU_TANH, TFRT_ONLY(TFRT_FLOAT32)),
    {0},
};
