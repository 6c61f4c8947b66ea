/* Holds the vector functions to the errors that vector_math.h states, over all the float32 range.
 */
#include <float.h>
#include <math.h>

#include "ops/simd/elementwise.h"
#include "support/numbers.h"
#include "tensor/half.h"

static double sigmoid(double x) { return 1 / (1 + exp(-x)); }
static double softplus(double x) { return fmax(x, 0) + log1p(exp(-fabs(x))); }
static double rsqrt(double x) { return 1 / sqrt(x); }

static const struct {
  tfrt_unary_op op;
  double (*exact)(double);
  double ulps;
} functions[] = {
    {TFRT_UNARY_EXP, exp, 1.5},         {TFRT_UNARY_EXPM1, expm1, 2.5},
    {TFRT_UNARY_LOG, log, 1.5},         {TFRT_UNARY_LOG1P, log1p, 2},
    {TFRT_UNARY_TANH, tanh, 6},         {TFRT_UNARY_SIGMOID, sigmoid, 3},
    {TFRT_UNARY_ERF, erf, 7},           {TFRT_UNARY_ERFC, erfc, 8},
    {TFRT_UNARY_SIN, sin, 2.5},         {TFRT_UNARY_COS, cos, 2.5},
    {TFRT_UNARY_SOFTPLUS, softplus, 3}, {TFRT_UNARY_RSQRT, rsqrt, 1.5},
    {TFRT_UNARY_FLOOR, floor, 0},       {TFRT_UNARY_CEIL, ceil, 0},
    {TFRT_UNARY_ROUND, rint, 0},
};

static double error_in_ulps(float found, double exact) {
  if (isnan(exact) || isnan(found)) return isnan(exact) && isnan(found) ? 0 : INFINITY;
  if (found == (float)exact) return 0;
  if (fabs(exact) < 2 * FLT_MIN) return fabsf(found) <= 2 * FLT_MIN ? 0 : INFINITY;
  return fabs(found - exact) / ldexp(1, ilogb(exact) - 23);
}

enum { SAMPLES = 1 << 16 };

/* Half are spread over all bit patterns, and half lie where the functions bend. */
static const float *samples(void) {
  static const float special[] = {
      0,        -0.0F,   1,      -1,     INFINITY, -INFINITY, NAN,  FLT_MAX,
      -FLT_MAX, FLT_MIN, 88.72F, 88.73F, -87.3F,   0.5F,      2.5F, 0x1p23F - 0.5F};
  float *x = ZEROS(TFRT_FLOAT32, DIMS(SAMPLES))->data;
  for (uint32_t i = 0; i < SAMPLES; i++) {
    float any = tfrt_float_from_bits(i << 16 | (uint16_t)test_random());
    x[i] = i % 2 || fpclassify(any) == FP_SUBNORMAL ? ldexpf(test_random_float(), (int)(i / 2 % 8))
                                                    : any;
  }
  memcpy(x, special, sizeof special);
  return x;
}

START_TEST(errors_are_within_the_stated_ulps) {
  const float *x = samples();
  float *y = ZEROS(TFRT_FLOAT32, DIMS(SAMPLES))->data;
  for (size_t f = 0; f < TFRT_COUNT_OF(functions); f++) {
    TFRT_ISA_SELECT(tfrt_elementwise, _i)->unary[functions[f].op](SAMPLES, x, y);
    for (size_t i = 0; i < SAMPLES; i++) {
      double error = error_in_ulps(y[i], functions[f].exact(x[i]));
      if (error <= functions[f].ulps) continue;
      ck_abort_msg("function %zu of %.9g is %.9g: %.2f ULP", f, x[i], y[i], error);
    }
  }
}
END_TEST

START_TEST(saturating_functions_reach_but_never_pass_one) {
  const tfrt_unary_op ops[] = {TFRT_UNARY_TANH, TFRT_UNARY_ERF, TFRT_UNARY_SIGMOID};
  const float *x = samples();
  float *y = ZEROS(TFRT_FLOAT32, DIMS(SAMPLES))->data;
  for (size_t f = 0; f < TFRT_COUNT_OF(ops); f++) {
    TFRT_ISA_SELECT(tfrt_elementwise, _i)->unary[ops[f]](SAMPLES, x, y);
    for (size_t i = 0; i < SAMPLES; i++) {
      if (fabsf(y[i]) > 1 || (x[i] > 20 && y[i] != 1)) ck_abort_msg("%.9g gave %.9g", x[i], y[i]);
    }
  }
}
END_TEST

START_TEST(loops_in_place_stop_at_every_length) {
  enum { SIZE = 50 };
  const tfrt_elementwise_table *loops = TFRT_ISA_SELECT(tfrt_elementwise, _i);
  for (size_t count = 0; count < SIZE; count++) {
    float x[SIZE], y[SIZE], three = 3;
    for (size_t i = 0; i < SIZE; i++) x[i] = y[i] = (float)i;
    loops->unary[TFRT_UNARY_NEG](count, x, x);
    loops->binary[TFRT_BINARY_SUB](count, x, &three, x, TFRT_REPEAT_B);
    loops->binary[TFRT_BINARY_SUB](count, &three, x, x, TFRT_REPEAT_A);
    loops->binary[TFRT_BINARY_SUB](count, y, x, x, TFRT_REPEAT_NONE);
    for (size_t i = 0; i < SIZE; i++) ck_assert_float_eq(x[i], i < count ? -6 : y[i]);
  }
}
END_TEST

void add_tests(TCase *tests) {
  ADD_ISA_TEST(tests, errors_are_within_the_stated_ulps);
  ADD_ISA_TEST(tests, saturating_functions_reach_but_never_pass_one);
  ADD_ISA_TEST(tests, loops_in_place_stop_at_every_length);
}
