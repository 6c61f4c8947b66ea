/* The unary ops and Cast, against the C library. */
#include <complex.h>
#include <math.h>

#include "support/numbers.h"

#define FUNCTION(name, expression) \
  static double name(double x) { return expression; }
FUNCTION(negate, -x)
FUNCTION(sign, x > 0 ? 1 : x < 0 ? -1 : x)
FUNCTION(square, (x * x))
FUNCTION(reciprocal, 1 / x)
FUNCTION(rsqrt, 1 / sqrt(x))
FUNCTION(relu, x < 0 ? 0 : x)
FUNCTION(relu6, x > 6 ? 6 : relu(x))
FUNCTION(leaky_relu, x > 0 ? x : x * 0.2F)
FUNCTION(elu, x < 0 ? expm1(x) : x)
FUNCTION(selu, 1.0507009873554805 * (x < 0 ? 1.6732632423543772 * expm1(x) : x))
FUNCTION(sigmoid, 1 / (1 + exp(-x)))
FUNCTION(softplus, log1p(exp(x)))
FUNCTION(softsign, x / (1 + fabs(x)))
FUNCTION(is_nan, isnan(x) != 0)
FUNCTION(is_inf, isinf(x) != 0)
FUNCTION(is_finite, isfinite(x) != 0)

static const struct {
  const char *op;
  double (*exact)(double);
  bool takes_integers;
} functions[] = {
    {"Abs", fabs, true},
    {"Neg", negate, true},
    {"Sign", sign, true},
    {"Square", square, true},
    {"Relu", relu, true},
    {"Relu6", relu6, true},
    {"Round", rint},
    {"Rint", rint},
    {"Floor", floor},
    {"Ceil", ceil},
    {"Reciprocal", reciprocal},
    {"Inv", reciprocal},
    {"Sqrt", sqrt},
    {"Rsqrt", rsqrt},
    {"Exp", exp},
    {"Expm1", expm1},
    {"Log", log},
    {"Log1p", log1p},
    {"Sin", sin},
    {"Cos", cos},
    {"Tan", tan},
    {"Asin", asin},
    {"Acos", acos},
    {"Atan", atan},
    {"Sinh", sinh},
    {"Cosh", cosh},
    {"Tanh", tanh},
    {"Asinh", asinh},
    {"Acosh", acosh},
    {"Atanh", atanh},
    {"Erf", erf},
    {"Erfc", erfc},
    {"Lgamma", lgamma},
    {"Sigmoid", sigmoid},
    {"Elu", elu},
    {"Selu", selu},
    {"LeakyRelu", leaky_relu},
    {"Softplus", softplus},
    {"Softsign", softsign},
    {"IsNan", is_nan},
    {"IsInf", is_inf},
    {"IsFinite", is_finite},
};

static void check_function(size_t f, tfrt_dtype dtype, int64_t count) {
  static const double special[] = {NAN, INFINITY, -INFINITY, 0, 1, -1, 2.5};
  tfrt_tensor *wide = test_random_tensor(TFRT_FLOAT64, DIMS(count));
  double *values = wide->data;
  for (int64_t i = 0; i < count; i++) values[i] *= 8;
  if (tfrt_dtype_in(dtype, TFRT_FLOAT_TYPES)) memcpy(values, special, sizeof special);
  tfrt_tensor *x = as_dtype(wide, dtype), *y = RUN(functions[f].op, INPUTS(x));
  for (int64_t i = 0; i < count; i++) values[i] = functions[f].exact(tfrt_tensor_real_at(x, i));
  test_assert_tensor(y, as_dtype(wide, y->dtype), tolerance_of(dtype), functions[f].op, dtype);
}

START_TEST(each_op_matches_the_c_library_in_each_dtype) {
  use_isa(_i);
  for (size_t f = 0; f < TFRT_COUNT_OF(functions); f++) {
    tfrt_dtype_set dtypes =
        TFRT_FLOAT_TYPES | (functions[f].takes_integers ? TFRT_SIGNED_TYPES : 0);
    for (tfrt_dtype dtype = 0; dtype < (tfrt_dtype)TFRT_DTYPE_COUNT; dtype++) {
      if (tfrt_dtype_in(dtype, dtypes)) check_function(f, dtype, test_random_between(7, 300));
    }
  }
}
END_TEST

START_TEST(large_tensors_are_split_without_gaps) {
  for (size_t f = 0; f < TFRT_COUNT_OF(functions); f += 14) check_function(f, TFRT_FLOAT32, 90001);
}
END_TEST

static tfrt_tensor *complex_pair(double complex a, double complex b) {
  return test_tensor(TFRT_COMPLEX128, DIMS(2), (double complex[]){a, b}, 2);
}

START_TEST(complex_numbers_give_their_parts) {
  tfrt_tensor *z = as_dtype(complex_pair(3 + 4 * I, -2), TFRT_COMPLEX64);
  ASSERT_TENSOR(RUN("ComplexAbs", INPUTS(z)), F32(DIMS(2), 5, 2));
  ASSERT_TENSOR(RUN("Real", INPUTS(z)), F32(DIMS(2), 3, -2));
  ASSERT_TENSOR(RUN("Imag", INPUTS(z)), F32(DIMS(2), 4, 0));
  ASSERT_NEAR(RUN("Angle", INPUTS(z)), F32(DIMS(2), 0.9272952F, 3.1415927F), 1e-7);
  ASSERT_TENSOR(RUN("Conj", INPUTS(z)), as_dtype(complex_pair(3 - 4 * I, -2), TFRT_COMPLEX64));
  ASSERT_TENSOR(RUN("Complex", INPUTS(F32(DIMS(2), 3, -2), F32(DIMS(2), 4, 0))), z);
  ASSERT_FAILS(TRY_RUN("Real", INPUTS(z), ATTRS(DTYPE_ATTR("Tout", TFRT_FLOAT64))),
               TFRT_INVALID_ARGUMENT, "is float32, not float64");
}
END_TEST

START_TEST(complex_functions_are_accurate_near_zero_too) {
  tfrt_tensor *z = complex_pair(1e-20 + 1e-20 * I, 1 + 2 * I);
  const double complex *less_one = RUN("Expm1", INPUTS(z))->data,
                       *plus_one = RUN("Log1p", INPUTS(z))->data;
  ck_assert_double_eq_tol(creal(less_one[0]), 1e-20, 1e-30);
  ck_assert_double_eq_tol(creal(plus_one[0]), 1e-20, 1e-30);
  ck_assert_double_lt(cabs(less_one[1] - (cexp(1 + 2 * I) - 1)), 1e-14);
  ck_assert_double_lt(cabs(plus_one[1] - clog(2 + 2 * I)), 1e-14);
}
END_TEST

START_TEST(integers_wrap_and_invert) {
  ASSERT_TENSOR(RUN("Abs", INPUTS(I32(SCALAR, INT32_MIN))), I32(SCALAR, INT32_MIN));
  ASSERT_TENSOR(RUN("Neg", INPUTS(I64(SCALAR, INT64_MIN))), I64(SCALAR, INT64_MIN));
  ASSERT_TENSOR(RUN("Round", INPUTS(I32(SCALAR, 5))), I32(SCALAR, 0)); /* As in TensorFlow. */
  ASSERT_TENSOR(RUN("Square", INPUTS(U8(SCALAR, 17))), U8(SCALAR, 33));
  ASSERT_TENSOR(RUN("Invert", INPUTS(U8(DIMS(2), 0, 5))), U8(DIMS(2), 255, 250));
  ASSERT_TENSOR(RUN("LogicalNot", INPUTS(BOOLS(DIMS(2), true, false))),
                BOOLS(DIMS(2), false, true));
}
END_TEST

static tfrt_tensor *cast(tfrt_tensor *x, tfrt_dtype dtype, bool truncate) {
  return RUN("Cast", INPUTS(x), ATTRS(DTYPE_ATTR("DstT", dtype), BOOL_ATTR("Truncate", truncate)));
}

START_TEST(cast_keeps_small_numbers_between_any_two_dtypes) {
  tfrt_tensor *numbers = ZEROS(TFRT_INT32, DIMS(1300));
  for (int32_t i = 0; i < numbers->count; i++) ((int32_t *)numbers->data)[i] = i % 127;
  for (tfrt_dtype from = 0; from < (tfrt_dtype)TFRT_DTYPE_COUNT; from++) {
    for (tfrt_dtype to = 0; to < (tfrt_dtype)TFRT_DTYPE_COUNT; to++) {
      if (!tfrt_dtype_in(from, TFRT_NUMBER_TYPES) || !tfrt_dtype_in(to, TFRT_NUMBER_TYPES))
        continue;
      ASSERT_TENSOR(cast(cast(cast(numbers, from, false), to, false), TFRT_INT32, false), numbers);
    }
  }
}
END_TEST

START_TEST(cast_rounds_wraps_and_truncates) {
  ASSERT_TENSOR(cast(F32(DIMS(3), -2.9F, 2.9F, 1e9F), TFRT_INT32, false),
                I32(DIMS(3), -2, 2, 1000000000));
  ASSERT_TENSOR(cast(I32(DIMS(2), -1, 258), TFRT_UINT8, false), U8(DIMS(2), 255, 2));
  ASSERT_TENSOR(cast(F32(DIMS(3), 0, NAN, 0.1F), TFRT_BOOL, false),
                BOOLS(DIMS(3), false, true, true));
  ASSERT_TENSOR(cast(cast(F64(SCALAR, 0x1.8p63), TFRT_UINT64, false), TFRT_FLOAT64, false),
                F64(SCALAR, 0x1.8p63));
  ASSERT_TENSOR(cast(cast(F32(SCALAR, 4e9F), TFRT_UINT32, false), TFRT_INT64, false),
                I64(SCALAR, 4000000000));
  tfrt_tensor *x = F32(DIMS(2), 0x1.01FFp0F, NAN);
  ASSERT_TENSOR(as_dtype(cast(x, TFRT_BFLOAT16, false), TFRT_FLOAT32),
                F32(DIMS(2), 0x1.02p0F, NAN));
  ASSERT_TENSOR(as_dtype(cast(x, TFRT_BFLOAT16, true), TFRT_FLOAT32), F32(DIMS(2), 1, NAN));
  ASSERT_TENSOR(cast(F32(DIMS(2), NAN, 1e30F), TFRT_INT64, false),
                I64(DIMS(2), INT64_MIN, INT64_MIN));
  ASSERT_FAILS(TRY_RUN("Cast", INPUTS(STRINGS(SCALAR, "1")), ATTRS(DTYPE_ATTR("DstT", TFRT_INT32))),
               TFRT_UNIMPLEMENTED, "from string to int32");
}
END_TEST

START_TEST(bucketize_counts_the_boundaries_not_above_a_value) {
  tfrt_attr boundaries[20];
  for (size_t count = 0; count < TFRT_COUNT_OF(boundaries); count++) {
    tfrt_tensor *x = test_random_tensor(count % 2 ? TFRT_INT64 : TFRT_INT32, DIMS(60));
    tfrt_tensor *expected = ZEROS(TFRT_INT32, DIMS(60));
    for (size_t b = 0; b < count; b++) {
      boundaries[b] =
          tfrt_float_attr((b ? boundaries[b - 1].real : -60) + (double)test_random_between(0, 12));
      for (int64_t i = 0; i < 60; i++)
        ((int32_t *)expected->data)[i] += boundaries[b].real <= tfrt_tensor_real_at(x, i);
    }
    if (count % 3 == 0) x = as_dtype(x, TFRT_FLOAT32);
    ASSERT_TENSOR(
        RUN("Bucketize", INPUTS(x), ATTRS({"boundaries", tfrt_list_attr(boundaries, count)})),
        expected);
  }
  ASSERT_FAILS(TRY_RUN("Bucketize", INPUTS(F32(SCALAR, 1)),
                       ATTRS(LIST_ATTR("boundaries", tfrt_float_attr(2), tfrt_float_attr(1)))),
               TFRT_INVALID_ARGUMENT, "must be sorted");
}
END_TEST

START_TEST(quantile_buckets_end_at_the_last_boundary) {
  tfrt_tensor **buckets = RUN_ALL("BoostedTreesBucketize",
                                  INPUTS(F32(DIMS(4), 0, 2, 2.5F, 9), F32(DIMS(1, 1), 5),
                                         F32(DIMS(3), 1, 2, 3), ZEROS(TFRT_FLOAT32, DIMS(0))),
                                  ATTRS(INT_ATTR("num_features", 2)));
  ASSERT_TENSOR(buckets[0], I32(DIMS(4), 0, 1, 2, 2));
  ASSERT_TENSOR(buckets[1], I32(DIMS(1), 0));
}
END_TEST

START_TEST(check_numerics_names_the_first_bad_element) {
  tfrt_tensor *x = test_random_tensor(TFRT_FLOAT32, DIMS(3000));
  ASSERT_TENSOR(RUN("CheckNumerics", INPUTS(x), ATTRS(STRING_ATTR("message", "loss"))), x);
  ((float *)x->data)[2999] = -INFINITY;
  ASSERT_FAILS(TRY_RUN("CheckNumerics", INPUTS(x), ATTRS(STRING_ATTR("message", "loss"))),
               TFRT_INVALID_ARGUMENT, "loss : Tensor had Inf values, the first at element 2999");
}
END_TEST

void add_tests(TCase *tests) {
  ADD_ISA_TEST(tests, each_op_matches_the_c_library_in_each_dtype);
  tcase_add_test(tests, large_tensors_are_split_without_gaps);
  tcase_add_test(tests, complex_numbers_give_their_parts);
  tcase_add_test(tests, complex_functions_are_accurate_near_zero_too);
  tcase_add_test(tests, integers_wrap_and_invert);
  tcase_add_test(tests, cast_keeps_small_numbers_between_any_two_dtypes);
  tcase_add_test(tests, cast_rounds_wraps_and_truncates);
  tcase_add_test(tests, bucketize_counts_the_boundaries_not_above_a_value);
  tcase_add_test(tests, quantile_buckets_end_at_the_last_boundary);
  tcase_add_test(tests, check_numerics_names_the_first_bad_element);
}
