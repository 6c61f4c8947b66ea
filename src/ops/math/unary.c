/* The unary loops that have no vector form, and the choice among all of them. A dtype without a
 * loop of its own for an op is widened, a block at a time, to one that has. */
#include "ops/math/unary.h"

#include <math.h>

#include "ops/math/convert.h"
#include "ops/math/loops.h"
#include "ops/simd/arithmetic.h"
#include "ops/simd/elementwise.h"

/* Integers */

#define SIGNED_LOOPS(type, bits)                                  \
  TFRT_UNARY_LOOP(sign, type, type, (x > 0) - (x < 0))            \
  TFRT_UNARY_LOOP(relu, type, type, TFRT_MAX(x, 0))               \
  TFRT_UNARY_LOOP(relu6, type, type, TFRT_MIN(TFRT_MAX(x, 0), 6)) \
  TFRT_UNARY_LOOP(invert, bits, bits, ~x)
SIGNED_LOOPS(i32, u32)
SIGNED_LOOPS(i64, u64)
/* TensorFlow 2.19 rounds every integer to 0, and so must a runtime that gives its answers. Models
 * rarely meet this, as tf.round leaves the op out for integers. */
TFRT_UNARY_LOOP(round, i64, i64, x & 0)
TFRT_UNARY_LOOP(same, u64, u64, x)
TFRT_UNARY_LOOP(relu6, u64, u64, TFRT_MIN(x, 6))
TFRT_UNARY_LOOP(logical_not, u8, u8, x ^ 1)

/* Real and complex numbers */

#define CLASS_LOOPS(type)                          \
  TFRT_UNARY_LOOP(is_nan, type, u8, isnan(x) != 0) \
  TFRT_UNARY_LOOP(is_inf, type, u8, isinf(x) != 0) \
  TFRT_UNARY_LOOP(is_finite, type, u8, isfinite(x) != 0)
CLASS_LOOPS(f32)
CLASS_LOOPS(f64)

/* Those that the C library has for both. */
/* clang-format off */
#define ANALYTIC_FUNCTIONS(X) \
  X(SQRT, sqrt) X(EXP, exp) X(LOG, log) X(SIN, sin) X(COS, cos) X(TAN, tan) X(ASIN, asin) \
  X(ACOS, acos) X(ATAN, atan) X(SINH, sinh) X(COSH, cosh) X(TANH, tanh) X(ASINH, asinh) \
  X(ACOSH, acosh) X(ATANH, atanh)
/* clang-format on */
#define ANALYTIC_LOOPS(op, name)           \
  TFRT_UNARY_LOOP(name, f64, f64, name(x)) \
  TFRT_UNARY_LOOP(name, c128, c128, c##name(x))
ANALYTIC_FUNCTIONS(ANALYTIC_LOOPS)

#define FIELD_LOOPS(type, sqrt_x, exp_minus_x)     \
  TFRT_UNARY_LOOP(reciprocal, type, type, 1 / x)   \
  TFRT_UNARY_LOOP(rsqrt, type, type, 1 / (sqrt_x)) \
  TFRT_UNARY_LOOP(sigmoid, type, type, 1 / (1 + (exp_minus_x)))
FIELD_LOOPS(f64, sqrt(x), exp(-x))
FIELD_LOOPS(c128, csqrt(x), cexp(-x))

/* lgamma itself writes the sign to a global variable. */
static double log_gamma(double x) {
  int sign;
  return lgamma_r(x, &sign);
}

TFRT_UNARY_LOOP(sign, f64, f64, fabs(x) > 0 ? copysign(1, x) : x)
TFRT_UNARY_LOOP(floor, f64, f64, floor(x))
TFRT_UNARY_LOOP(ceil, f64, f64, ceil(x))
TFRT_UNARY_LOOP(round, f64, f64, rint(x))
TFRT_UNARY_LOOP(expm1, f64, f64, expm1(x))
TFRT_UNARY_LOOP(log1p, f64, f64, log1p(x))
TFRT_UNARY_LOOP(erf, f64, f64, erf(x))
TFRT_UNARY_LOOP(erfc, f64, f64, erfc(x))
TFRT_UNARY_LOOP(lgamma, f64, f64, log_gamma(x))
TFRT_UNARY_LOOP(relu, f64, f64, x < 0 ? 0 : x)
TFRT_UNARY_LOOP(relu6, f64, f64, x < 0 ? 0 : TFRT_MIN(6, x))
TFRT_UNARY_LOOP(elu, f64, f64, x < 0 ? expm1(x) : x)
TFRT_UNARY_LOOP(selu, f64, f64, 1.0507009873554805 * (x < 0 ? 1.6732632423543772 * expm1(x) : x))
TFRT_UNARY_LOOP(softplus, f64, f64, (x < 0 ? 0 : x) + log1p(exp(-fabs(x))))
TFRT_UNARY_LOOP(softsign, f64, f64, x / (fabs(x) + 1))

/* These two stay accurate near zero, where the plain formulas cancel. */
static element_c128 complex_expm1(element_c128 x) {
  return cabs(x) < 1 ? 2 * cexp(x / 2) * csinh(x / 2) : cexp(x) - 1;
}
static element_c128 complex_log1p(element_c128 x) {
  return cabs(x) < 0.5 ? 2 * catanh(x / (2 + x)) : clog(1 + x);
}

TFRT_UNARY_LOOP(neg, c128, c128, -x)
TFRT_UNARY_LOOP(square, c128, c128, (x * x))
TFRT_UNARY_LOOP(abs, c128, f64, cabs(x))
TFRT_UNARY_LOOP(real, c128, f64, creal(x))
TFRT_UNARY_LOOP(imag, c128, f64, cimag(x))
TFRT_UNARY_LOOP(angle, c128, f64, carg(x))
TFRT_UNARY_LOOP(conj, c128, c128, conj(x))
TFRT_UNARY_LOOP(sign, c128, c128, x == 0 ? 0 : x / cabs(x))
TFRT_UNARY_LOOP(expm1, c128, c128, complex_expm1(x))
TFRT_UNARY_LOOP(log1p, c128, c128, complex_log1p(x))

/* Spectrograms are made with these. Squares of float32 cannot overflow float64. */
static float magnitude(double real, double imaginary) {
  return isinf(real) || isinf(imaginary) ? INFINITY
                                         : (float)sqrt(real * real + imaginary * imaginary);
}
TFRT_UNARY_LOOP(abs, c64, f32, magnitude(crealf(x), cimagf(x)))
TFRT_UNARY_LOOP(real, c64, f32, crealf(x))
TFRT_UNARY_LOOP(imag, c64, f32, cimagf(x))
TFRT_UNARY_LOOP(angle, c64, f32, cargf(x))

#define REALS(name) TFRT_IN_F32(name), TFRT_IN_F64(name)
#define FIELDS(name) TFRT_IN_F64(name), TFRT_IN_C128(name)
#define ANALYTIC_ENTRY(op, name) [TFRT_UNARY_##op] = {FIELDS(name)},

static tfrt_unary_fn *const loops[TFRT_UNARY_OP_COUNT][TFRT_DTYPE_COUNT] = {
    [TFRT_UNARY_ABS] = {TFRT_IN_COMPLEX(abs)},
    [TFRT_UNARY_REAL] = {TFRT_IN_COMPLEX(real)},
    [TFRT_UNARY_IMAG] = {TFRT_IN_COMPLEX(imag)},
    [TFRT_UNARY_ANGLE] = {TFRT_IN_COMPLEX(angle)},
    [TFRT_UNARY_CONJ] = {TFRT_IN_C128(conj)},
    [TFRT_UNARY_NEG] = {TFRT_IN_C128(neg)},
    [TFRT_UNARY_SIGN] = {TFRT_IN_SIGNED(sign), FIELDS(sign)},
    [TFRT_UNARY_SQUARE] = {TFRT_IN_C128(square)},
    [TFRT_UNARY_INVERT] = {TFRT_IN_WRAPPING(invert), [TFRT_BOOL] = logical_not_u8},
    [TFRT_UNARY_FLOOR] = {TFRT_IN_F64(floor)},
    [TFRT_UNARY_CEIL] = {TFRT_IN_F64(ceil)},
    [TFRT_UNARY_ROUND] = {[TFRT_INT64] = round_i64, TFRT_IN_F64(round)},
    [TFRT_UNARY_RELU] = {TFRT_IN_SIGNED(relu), [TFRT_UINT64] = same_u64, TFRT_IN_F64(relu)},
    [TFRT_UNARY_RELU6] = {TFRT_IN_SIGNED(relu6), [TFRT_UINT64] = relu6_u64, TFRT_IN_F64(relu6)},
    [TFRT_UNARY_IS_NAN] = {REALS(is_nan)},
    [TFRT_UNARY_IS_INF] = {REALS(is_inf)},
    [TFRT_UNARY_IS_FINITE] = {REALS(is_finite)},
    [TFRT_UNARY_RECIPROCAL] = {FIELDS(reciprocal)},
    [TFRT_UNARY_RSQRT] = {FIELDS(rsqrt)},
    [TFRT_UNARY_EXPM1] = {FIELDS(expm1)},
    [TFRT_UNARY_LOG1P] = {FIELDS(log1p)},
    [TFRT_UNARY_ERF] = {TFRT_IN_F64(erf)},
    [TFRT_UNARY_ERFC] = {TFRT_IN_F64(erfc)},
    [TFRT_UNARY_LGAMMA] = {TFRT_IN_F64(lgamma)},
    [TFRT_UNARY_SIGMOID] = {FIELDS(sigmoid)},
    [TFRT_UNARY_ELU] = {TFRT_IN_F64(elu)},
    [TFRT_UNARY_SELU] = {TFRT_IN_F64(selu)},
    [TFRT_UNARY_SOFTPLUS] = {TFRT_IN_F64(softplus)},
    [TFRT_UNARY_SOFTSIGN] = {TFRT_IN_F64(softsign)},
    ANALYTIC_FUNCTIONS(ANALYTIC_ENTRY)};

static tfrt_dtype result_of(tfrt_unary_op op, tfrt_dtype dtype) {
  if (op >= TFRT_UNARY_IS_NAN && op <= TFRT_UNARY_IS_FINITE) return TFRT_BOOL;
  if (op > TFRT_UNARY_ANGLE || !tfrt_dtype_in(dtype, TFRT_COMPLEX_TYPES)) return dtype;
  return dtype == TFRT_COMPLEX64 ? TFRT_FLOAT32 : TFRT_FLOAT64;
}

tfrt_status tfrt_unary_init(tfrt_unary *unary, tfrt_unary_op op, tfrt_dtype dtype, tfrt_isa isa) {
  tfrt_dtype working = tfrt_dtype_in(dtype, TFRT_ALL_TYPES) ? dtype : TFRT_NO_DTYPE;
  for (; working != TFRT_NO_DTYPE; working = tfrt_dtype_widened(working)) {
    tfrt_unary_fn *vector = working == TFRT_FLOAT32
                                ? TFRT_ISA_SELECT(tfrt_elementwise, isa)->unary[op]
                                : TFRT_ISA_SELECT(tfrt_arithmetic, isa)->unary[op][working];
    tfrt_unary_fn *loop = vector ? vector : loops[op][working];
    if (!loop) continue;
    float cheap_ns = vector ? 0.025F * (float)tfrt_element_size(working) : 0.5F;
    float costly_ns = vector ? 0.5F : 10.0F;
    *unary = (tfrt_unary){
        .loop = loop,
        .op = op,
        .dtype = dtype,
        .result = result_of(op, dtype),
        .working = working,
        .element_ns = op < TFRT_UNARY_RECIPROCAL ? cheap_ns : costly_ns,
    };
    return NULL;
  }
  return tfrt_status_create(TFRT_UNIMPLEMENTED, "this operation is not defined for %s",
                            tfrt_dtype_name(dtype));
}

void tfrt_unary_apply_widened(const tfrt_unary *unary, size_t count, const void *input,
                              void *output) {
  enum { BLOCK = 128 };
  element_c128 wide_input[BLOCK], wide_output[BLOCK];
  for (size_t done = 0; done < count; done += BLOCK) {
    size_t block = TFRT_MIN(count - done, BLOCK);
    tfrt_convert(block, unary->dtype, (const char *)input + done * tfrt_element_size(unary->dtype),
                 unary->working, wide_input);
    unary->loop(block, wide_input, wide_output);
    tfrt_convert(block, result_of(unary->op, unary->working), wide_output, unary->result,
                 (char *)output + done * tfrt_element_size(unary->result));
  }
}
