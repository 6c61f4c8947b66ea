/* Reductions, searches, scans and softmax, against plain loops in float64. */
#include <math.h>

#include "support/numbers.h"

static const tfrt_dtype dtypes[] = {TFRT_FLOAT32, TFRT_FLOAT32, TFRT_FLOAT32, TFRT_FLOAT64,
                                    TFRT_FLOAT16, TFRT_INT32,   TFRT_INT64,   TFRT_INT16};

static tfrt_dtype random_dtype(void) { return dtypes[test_random() % TFRT_COUNT_OF(dtypes)]; }
static double add(double a, double b) { return a + b; }
static double multiply(double a, double b) { return a * b; }

/* Small whole numbers, so that sums are exact in any order; for products just 1 and -1. */
static tfrt_tensor *random_terms(tfrt_dtype dtype, const tfrt_shape *shape, bool are_factors) {
  tfrt_tensor *numbers = ZEROS(TFRT_INT32, dims_of(shape));
  for (int64_t i = 0; i < numbers->count; i++) {
    ((int32_t *)numbers->data)[i] =
        (int32_t)(are_factors ? test_random_between(0, 1) * 2 - 1 : test_random_between(-40, 40));
  }
  return as_dtype(numbers, dtype);
}

static const struct {
  const char *op;
  double (*combine)(double, double);
  double start;
} reductions[] = {{"Sum", add, 0},
                  {"Mean", add, 0},
                  {"Prod", multiply, 1},
                  {"Max", fmax, -INFINITY},
                  {"Min", fmin, INFINITY}};

static void check_reduction(size_t r, tfrt_dtype dtype, tfrt_shape shape, uint64_t mask) {
  tfrt_tensor *x = random_terms(dtype, &shape, reductions[r].combine == multiply);
  int32_t axes[TFRT_MAX_RANK];
  size_t axis_count = 0;
  for (int axis = 0; axis < shape.rank; axis++) {
    if (!(mask >> axis & 1)) continue;
    axes[axis_count++] = axis - (test_random() % 2 ? shape.rank : 0);
    shape.dims[axis] = 1;
  }
  tfrt_tensor *expected = ZEROS(TFRT_FLOAT64, dims_of(&shape));
  double *results = expected->data;
  for (int64_t i = 0; i < expected->count; i++) results[i] = reductions[r].start;
  for (int64_t i = 0; i < x->count; i++) {
    double *result = &results[position_under(expected, x, i)];
    *result = reductions[r].combine(*result, tfrt_tensor_real_at(x, i));
  }
  for (int64_t i = 0; strcmp(reductions[r].op, "Mean") == 0 && i < expected->count; i++) {
    results[i] /= (double)x->count / (double)expected->count;
  }
  tfrt_tensor *list = test_tensor(TFRT_INT32, DIMS((int64_t)axis_count), axes, axis_count);
  test_assert_tensor(RUN(reductions[r].op, INPUTS(x, list), ATTRS(BOOL_ATTR("keep_dims", true))),
                     as_dtype(expected, dtype), tolerance_of(dtype), reductions[r].op, dtype);
}

START_TEST(any_axes_of_any_shape_reduce) {
  use_isa(_i);
  for (size_t round = 0; round < 500; round++) {
    check_reduction(round % 5, random_dtype(), random_shape((int)test_random_between(0, 5), 3000),
                    test_random());
  }
}
END_TEST

START_TEST(long_axes_reduce_in_pieces) {
  use_isa(_i);
  for (size_t r = 0; r < TFRT_COUNT_OF(reductions); r++) {
    check_reduction(r, TFRT_FLOAT32, (tfrt_shape){2, {2, 40001}}, 2);
    check_reduction(r, random_dtype(), (tfrt_shape){3, {2, 2049, 11}}, 2);
  }
}
END_TEST

START_TEST(a_long_sum_keeps_its_accuracy) {
  use_isa(_i);
  tfrt_tensor *x = RUN("AddV2", INPUTS(ZEROS(TFRT_FLOAT32, DIMS(1 << 21, 2)), F32(SCALAR, 0.1F)));
  ASSERT_NEAR(RUN("Sum", INPUTS(x, I32(DIMS(2), 0, 1))), F32(SCALAR, 0.1F * (1 << 22)), 2e-5);
  ASSERT_NEAR(RUN("Mean", INPUTS(x, I32(SCALAR, 0))), F32(DIMS(2), 0.1F, 0.1F), 1e-6);
}
END_TEST

START_TEST(nan_reaches_an_extreme_from_any_place) {
  use_isa(_i);
  enum { SIZE = 83 };
  tfrt_tensor *x = test_random_tensor(TFRT_FLOAT32, DIMS(SIZE, SIZE));
  for (size_t i = 0; i < SIZE; i++) ((float *)x->data)[i * SIZE + i] = NAN;
  tfrt_tensor *nans = RUN("AddV2", INPUTS(ZEROS(TFRT_FLOAT32, DIMS(SIZE)), F32(SCALAR, NAN)));
  for (int32_t axis = 0; axis < 2; axis++) {
    ASSERT_TENSOR(RUN("Max", INPUTS(x, I32(SCALAR, axis))), nans);
    ASSERT_TENSOR(RUN("Min", INPUTS(x, I32(SCALAR, axis))), nans);
  }
}
END_TEST

START_TEST(reducing_nothing_gives_the_identity) {
  tfrt_tensor *zero = I32(SCALAR, 0), *floats = ZEROS(TFRT_FLOAT32, DIMS(0));
  ASSERT_TENSOR(RUN("Max", INPUTS(floats, zero)), F32(SCALAR, -INFINITY));
  ASSERT_TENSOR(RUN("Mean", INPUTS(floats, zero)), F32(SCALAR, NAN));
  ASSERT_TENSOR(RUN("Prod", INPUTS(floats, zero)), F32(SCALAR, 1));
  ASSERT_TENSOR(RUN("Min", INPUTS(ZEROS(TFRT_UINT8, DIMS(0)), zero)), U8(SCALAR, 255));
  ASSERT_TENSOR(RUN("Max", INPUTS(ZEROS(TFRT_INT64, DIMS(0)), zero)), I64(SCALAR, INT64_MIN));
  ASSERT_TENSOR(RUN("All", INPUTS(ZEROS(TFRT_BOOL, DIMS(0)), zero)), BOOLS(SCALAR, true));
  ASSERT_TENSOR(RUN("Sum", INPUTS(ZEROS(TFRT_INT32, DIMS(1LL << 50, 0)), zero)),
                ZEROS(TFRT_INT32, DIMS(0)));
  ASSERT_FAILS(TRY_RUN("ArgMax", INPUTS(floats, zero)), TFRT_INVALID_ARGUMENT, "is empty");
}
END_TEST

START_TEST(axes_are_dropped_and_checked) {
  tfrt_tensor *flags = BOOLS(DIMS(2, 2), true, false, true, true),
              *x = I32(DIMS(1, 2), INT32_MAX, INT32_MAX - 2);
  ASSERT_TENSOR(RUN("All", INPUTS(flags, I32(SCALAR, 1))), BOOLS(DIMS(2), false, true));
  ASSERT_TENSOR(RUN("Any", INPUTS(flags, I32(SCALAR, 0))), BOOLS(DIMS(2), true, true));
  ASSERT_TENSOR(RUN("Mean", INPUTS(x, I32(SCALAR, 1))), I32(DIMS(1), INT32_MAX - 1));
  ASSERT_TENSOR(RUN("BiasAddGrad", INPUTS(F32(DIMS(2, 2, 1), 1, 2, 3, 4)),
                    ATTRS(STRING_ATTR("data_format", "NCHW"))),
                F32(DIMS(2), 4, 6));
  ASSERT_FAILS(TRY_RUN("Sum", INPUTS(x, I32(DIMS(2), 1, -1))), TFRT_INVALID_ARGUMENT, "twice");
  ASSERT_FAILS(TRY_RUN("Sum", INPUTS(x, I32(SCALAR, 2))), TFRT_INVALID_ARGUMENT, "2");
}
END_TEST

START_TEST(the_first_extreme_wins_along_any_axis) {
  use_isa(_i);
  for (int round = 0; round < 200; round++) {
    tfrt_shape shape = random_shape(3, 5000);
    if (round % 3) shape.dims[2] = 1;
    int64_t length = shape.dims[1], inner = shape.dims[2];
    double sign = round % 2 ? 1 : -1;
    tfrt_tensor *x = random_terms(random_dtype(), &shape, false);
    tfrt_tensor *expected = ZEROS(TFRT_INT64, DIMS(shape.dims[0], inner));
    for (int64_t i = 0; i < expected->count; i++) {
      int64_t first = i / inner * length * inner + i % inner, *best = (int64_t *)expected->data + i;
      for (int64_t j = 1; j < length; j++) {
        if (sign * tfrt_tensor_real_at(x, first + j * inner) >
            sign * tfrt_tensor_real_at(x, first + *best * inner))
          *best = j;
      }
    }
    ASSERT_TENSOR(RUN(sign > 0 ? "ArgMax" : "ArgMin", INPUTS(x, I32(SCALAR, -2))), expected);
  }
  ASSERT_TENSOR(RUN("ArgMax", INPUTS(F32(DIMS(2, 2), NAN, 1, NAN, NAN), I32(SCALAR, 1)),
                    ATTRS(DTYPE_ATTR("output_type", TFRT_INT32))),
                I32(DIMS(2), 1, 0));
}
END_TEST

START_TEST(scans_run_either_way_with_or_without_their_own_term) {
  use_isa(_i);
  for (int round = 0; round < 160; round++) {
    bool exclusive = round & 1, reverse = round & 2, multiplies = round & 4;
    tfrt_shape shape = random_shape(3, 2000);
    int64_t length = shape.dims[1], inner = shape.dims[2];
    tfrt_tensor *x = random_terms(random_dtype(), &shape, multiplies),
                *expected = ZEROS(TFRT_FLOAT64, dims_of(&shape));
    for (int64_t column = 0; column < shape.dims[0] * inner; column++) {
      double running = multiplies;
      for (int64_t j = 0; j < length; j++) {
        int64_t at =
            (column / inner * length + (reverse ? length - 1 - j : j)) * inner + column % inner;
        double next = (multiplies ? multiply : add)(running, tfrt_tensor_real_at(x, at));
        ((double *)expected->data)[at] = exclusive ? running : next;
        running = next;
      }
    }
    ASSERT_TENSOR(RUN(multiplies ? "Cumprod" : "Cumsum", INPUTS(x, I32(SCALAR, 1)),
                      ATTRS(BOOL_ATTR("exclusive", exclusive), BOOL_ATTR("reverse", reverse))),
                  as_dtype(expected, x->dtype));
  }
}
END_TEST

START_TEST(softmax_matches_its_formula_at_every_length) {
  use_isa(_i);
  for (int64_t round = 1; round < 70; round++) {
    int64_t rows = test_random_between(1, 9), length = round % 10 ? round : round * 97;
    tfrt_tensor *logs = test_random_tensor(TFRT_FLOAT64, DIMS(rows, length));
    double *values = logs->data;
    for (int64_t i = 0; i < logs->count; i++)
      values[i] = i % length % 7 == 3 ? -INFINITY : values[i] * 20 + 300;
    tfrt_tensor *x = as_dtype(logs, dtypes[round % 4]);
    for (int64_t first = 0; first < x->count; first += length) {
      double sum = 0;
      for (int64_t i = first; i < first + length; i++) sum += exp(tfrt_tensor_real_at(x, i));
      for (int64_t i = first; i < first + length; i++)
        values[i] = tfrt_tensor_real_at(x, i) - log(sum);
    }
    ASSERT_NEAR(RUN("LogSoftmax", INPUTS(x)), as_dtype(logs, x->dtype), 1e-6);
    ASSERT_NEAR(RUN("Softmax", INPUTS(x)), as_dtype(RUN("Exp", INPUTS(logs)), x->dtype), 3e-7);
  }
  ASSERT_TENSOR(RUN("Softmax", INPUTS(F32(DIMS(3, 2), -INFINITY, -INFINITY, NAN, 1, 5, 5))),
                F32(DIMS(3, 2), NAN, NAN, NAN, NAN, 0.5F, 0.5F));
}
END_TEST

START_TEST(cross_entropy_gives_loss_and_gradient) {
  tfrt_tensor *logits = F32(DIMS(1, 2), 0, logf(3));
  tfrt_tensor **outputs =
      RUN_ALL("SparseSoftmaxCrossEntropyWithLogits", INPUTS(logits, I64(DIMS(1), 0)));
  ASSERT_NEAR(outputs[0], F32(DIMS(1), logf(4)), 1e-6);
  ASSERT_NEAR(outputs[1], F32(DIMS(1, 2), -0.75F, 0.75F), 1e-6);
  ASSERT_FAILS(TRY_RUN("SparseSoftmaxCrossEntropyWithLogits", INPUTS(logits, I64(DIMS(1), 2))),
               TFRT_INVALID_ARGUMENT, "labels[0] = 2");
}
END_TEST

START_TEST(cross_entropy_takes_soft_labels_that_broadcast) {
  tfrt_tensor *logits = F64(DIMS(2, 2), 0, log(3), 5, 5);
  tfrt_tensor **out =
      RUN_ALL("SoftmaxCrossEntropyWithLogits", INPUTS(logits, F64(DIMS(2), 0.5, 0.5)));
  ASSERT_NEAR(out[0], F64(DIMS(2), log(4) - log(3) / 2, log(2)), 1e-12);
  ASSERT_NEAR(out[1], F64(DIMS(2, 2), -0.25, 0.25, 0, 0), 1e-12);
  ASSERT_FAILS(TRY_RUN("SoftmaxCrossEntropyWithLogits", INPUTS(F32(DIMS(1), 0), F32(DIMS(1), 1))),
               TFRT_INVALID_ARGUMENT, "must be [batch,classes]");
}
END_TEST

void add_tests(TCase *tests) {
  ADD_ISA_TEST(tests, any_axes_of_any_shape_reduce);
  ADD_ISA_TEST(tests, long_axes_reduce_in_pieces);
  ADD_ISA_TEST(tests, a_long_sum_keeps_its_accuracy);
  ADD_ISA_TEST(tests, nan_reaches_an_extreme_from_any_place);
  ADD_ISA_TEST(tests, the_first_extreme_wins_along_any_axis);
  ADD_ISA_TEST(tests, scans_run_either_way_with_or_without_their_own_term);
  ADD_ISA_TEST(tests, softmax_matches_its_formula_at_every_length);
  tcase_add_test(tests, reducing_nothing_gives_the_identity);
  tcase_add_test(tests, axes_are_dropped_and_checked);
  tcase_add_test(tests, cross_entropy_gives_loss_and_gradient);
  tcase_add_test(tests, cross_entropy_takes_soft_labels_that_broadcast);
}
