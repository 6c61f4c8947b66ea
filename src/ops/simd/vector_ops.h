/* The elementwise ops that have a vector form, as lists of X(NAME, expression). NAME completes
 * TFRT_UNARY_ or TFRT_BINARY_. Single ops and fused runs expand the same lists, so they agree. The
 * expressions need vector_math.h. */
#pragma once

/* In `x`. */
#define TFRT_VECTOR_UNARY_OPS(X)                                             \
  X(ABS, vf32_abs(x))                                                        \
  X(NEG, -x)                                                                 \
  X(SIGN, vf32_select(vf32_abs(x) > 0, vf32_with_sign(vf32_splat(1), x), x)) \
  X(SQUARE, (x * x))                                                         \
  X(FLOOR, vf32_floor(x))                                                    \
  X(CEIL, vf32_ceil(x))                                                      \
  X(ROUND, vf32_round(x))                                                    \
  X(RELU, vf32_relu(x))                                                      \
  X(RELU6, vf32_relu6(x))                                                    \
  X(RECIPROCAL, 1 / x)                                                       \
  X(SQRT, vf32_sqrt(x))                                                      \
  X(RSQRT, 1 / vf32_sqrt(x))                                                 \
  X(EXP, vf32_exp(x))                                                        \
  X(EXPM1, vf32_expm1(x))                                                    \
  X(LOG, vf32_log(x))                                                        \
  X(LOG1P, vf32_log1p(x))                                                    \
  X(SIN, vf32_sin(x))                                                        \
  X(COS, vf32_cos(x))                                                        \
  X(TANH, vf32_tanh(x))                                                      \
  X(ERF, vf32_erf(x))                                                        \
  X(ERFC, vf32_erfc(x))                                                      \
  X(SIGMOID, vf32_sigmoid(x))                                                \
  X(ELU, vf32_elu(x))                                                        \
  X(SELU, vf32_selu(x))                                                      \
  X(SOFTPLUS, vf32_softplus(x))                                              \
  X(GELU, vf32_gelu(x))                                                      \
  X(GELU_TANH, vf32_gelu_tanh(x))                                            \
  X(SOFTSIGN, x / (vf32_abs(x) + 1))

/* In `a` and `b`. */
#define TFRT_VECTOR_BINARY_OPS(X)                          \
  X(ADD, a + b)                                            \
  X(SUB, a - b)                                            \
  X(MUL, (a * b))                                          \
  X(DIV, a / b)                                            \
  X(MIN, vf32_min(a, b))                                   \
  X(MAX, vf32_max(a, b))                                   \
  X(SQUARED_DIFFERENCE, (a - b) * (a - b))                 \
  X(FLOOR_DIV, vf32_floor(a / b))                          \
  X(DIV_NO_NAN, vf32_zero_where(b == 0, a / b))            \
  X(MUL_NO_NAN, vf32_zero_where(b == 0, (a * b)))          \
  X(XDIVY, vf32_zero_where(a == 0, a / b))                 \
  X(XLOGY, vf32_zero_where(a == 0, (a * vf32_log(b))))     \
  X(XLOG1PY, vf32_zero_where(a == 0, (a * vf32_log1p(b)))) \
  X(LEAKY_RELU, vf32_leaky_relu(a, b))                     \
  X(MASK_EQUAL, (vf32)(a == b))                            \
  X(MASK_LESS, (vf32)(a < b))                              \
  X(MASK_LESS_EQUAL, (vf32)(a <= b))                       \
  X(KEEP, (vf32)((vi32)a & (vi32)b))                       \
  X(DROP, vf32_zero_where((vi32)a, b))                     \
  X(MERGE, (vf32)((vi32)a | (vi32)b))
