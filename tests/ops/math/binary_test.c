/* The ops of several operands, against plain loops over broadcast indices. */
#include <math.h>

#include "support/numbers.h"

#define FUNCTION(name, expression) \
  static double name(double a, double b) { return expression; }
FUNCTION(add, a + b)
FUNCTION(subtract, a - b)
FUNCTION(multiply, (a * b))
FUNCTION(divide, a / b)
FUNCTION(floor_divide, floor(a / b))
FUNCTION(truncate_divide, trunc(a / b))
FUNCTION(floor_modulo, a - floor(a / b) * b)
FUNCTION(squared_difference, (a - b) * (a - b))
FUNCTION(x_log_y, a == 0 ? 0 : a * log(b))
FUNCTION(x_log1p_y, a == 0 ? 0 : a * log1p(b))
FUNCTION(less, a < b)
FUNCTION(less_equal, a <= b)
FUNCTION(greater, a > b)
FUNCTION(greater_equal, a >= b)
FUNCTION(equal, a == b)
FUNCTION(not_equal, a != b)
FUNCTION(bit_and, (int)a &(int)b)
FUNCTION(bit_or, (int)a | (int)b)
FUNCTION(bit_xor, (int)a ^ (int)b)

static const struct {
  const char *op;
  double (*exact)(double, double);
  tfrt_dtype_set dtypes;
} functions[] = {
    {"AddV2", add, TFRT_REAL_TYPES},
    {"Sub", subtract, TFRT_REAL_TYPES},
    {"Mul", multiply, TFRT_REAL_TYPES},
    {"Div", divide, TFRT_REAL_TYPES},
    {"RealDiv", divide, TFRT_FLOAT_TYPES},
    {"FloorDiv", floor_divide, TFRT_REAL_TYPES},
    {"TruncateDiv", truncate_divide, TFRT_REAL_TYPES},
    {"FloorMod", floor_modulo, TFRT_REAL_TYPES},
    {"TruncateMod", fmod, TFRT_FLOAT_TYPES | TFRT_INDEX_TYPES},
    {"Maximum", fmax, TFRT_REAL_TYPES},
    {"Minimum", fmin, TFRT_REAL_TYPES},
    {"SquaredDifference", squared_difference, TFRT_FLOAT_TYPES | TFRT_INDEX_TYPES},
    {"Pow", pow, TFRT_FLOAT_TYPES},
    {"Atan2", atan2, TFRT_FLOAT_TYPES},
    {"DivNoNan", divide, TFRT_FLOAT_TYPES},
    {"MulNoNan", multiply, TFRT_FLOAT_TYPES},
    {"Xdivy", divide, TFRT_FLOAT_TYPES},
    {"Xlogy", x_log_y, TFRT_FLOAT_TYPES},
    {"Xlog1py", x_log1p_y, TFRT_FLOAT_TYPES},
    {"Less", less, TFRT_REAL_TYPES},
    {"LessEqual", less_equal, TFRT_REAL_TYPES},
    {"Greater", greater, TFRT_REAL_TYPES},
    {"GreaterEqual", greater_equal, TFRT_REAL_TYPES},
    {"Equal", equal, TFRT_REAL_TYPES},
    {"NotEqual", not_equal, TFRT_REAL_TYPES},
    {"BitwiseAnd", bit_and, TFRT_INTEGER_TYPES},
    {"BitwiseOr", bit_or, TFRT_INTEGER_TYPES},
    {"BitwiseXor", bit_xor, TFRT_INTEGER_TYPES},
};

/* Small whole numbers other than 0, which every dtype holds. */
static tfrt_tensor *random_operand(tfrt_dtype dtype, const tfrt_shape *whole) {
  tfrt_shape shape = random_part_of(whole);
  tfrt_tensor *numbers = ZEROS(TFRT_INT32, dims_of(&shape));
  for (int64_t i = 0; i < numbers->count; i++) {
    bool is_negative = !tfrt_dtype_in(dtype, TFRT_UNSIGNED_TYPES) && test_random() % 2;
    ((int32_t *)numbers->data)[i] = (int32_t)test_random_between(1, 9) * (is_negative ? -1 : 1);
  }
  return as_dtype(numbers, dtype);
}

static void assert_broadcast_shape(const tfrt_tensor *result, tfrt_tensor *const *operands,
                                   size_t count) {
  tfrt_shape shape = {0};
  for (size_t i = 0; i < count; i++) shape.rank = TFRT_MAX(shape.rank, operands[i]->rank);
  for (size_t i = 0; i < count; i++) {
    for (int axis = 0; axis < operands[i]->rank; axis++) {
      int64_t *size = &shape.dims[shape.rank - operands[i]->rank + axis];
      *size = TFRT_MAX(*size, operands[i]->dims[axis]);
    }
  }
  ck_assert_str_eq(TFRT_SHAPE_TEXT(result), TFRT_SHAPE_TEXT(&shape));
}

static void check_function(size_t f, tfrt_dtype dtype, int64_t largest_count) {
  tfrt_shape whole = random_shape((int)test_random_between(0, 5), largest_count);
  tfrt_tensor *a = random_operand(dtype, &whole), *b = random_operand(dtype, &whole);
  tfrt_tensor *y = RUN(functions[f].op, INPUTS(a, b));
  assert_broadcast_shape(y, (tfrt_tensor *[]){a, b}, 2);
  tfrt_tensor *expected = as_dtype(y, TFRT_FLOAT64);
  for (int64_t i = 0; i < y->count; i++) {
    ((double *)expected->data)[i] =
        functions[f].exact(tfrt_tensor_real_at(a, position_under(a, y, i)),
                           tfrt_tensor_real_at(b, position_under(b, y, i)));
  }
  test_assert_tensor(y, as_dtype(expected, y->dtype), tolerance_of(dtype), functions[f].op, dtype);
}

START_TEST(each_op_matches_a_plain_loop_in_each_dtype) {
  use_isa(_i);
  for (size_t f = 0; f < TFRT_COUNT_OF(functions); f++) {
    for (tfrt_dtype dtype = 0; dtype < (tfrt_dtype)TFRT_DTYPE_COUNT; dtype++) {
      for (int round = 0; round < 2 && tfrt_dtype_in(dtype, functions[f].dtypes); round++) {
        check_function(f, dtype, 600);
      }
    }
  }
}
END_TEST

START_TEST(any_two_shapes_broadcast) {
  use_isa(_i);
  const tfrt_dtype dtypes[] = {TFRT_FLOAT32, TFRT_FLOAT32, TFRT_INT8, TFRT_FLOAT16, TFRT_INT64};
  for (size_t round = 0; round < 300; round++)
    check_function(1, dtypes[round % 5], round % 10 ? 3000 : 100000);
}
END_TEST

START_TEST(shapes_that_do_not_broadcast_are_shown) {
  tfrt_tensor *a = ZEROS(TFRT_INT32, DIMS(2, 3)), *b = ZEROS(TFRT_INT32, DIMS(2));
  ASSERT_FAILS(TRY_RUN("Mul", INPUTS(a, b)), TFRT_INVALID_ARGUMENT, "[2,3] and [2]");
  ASSERT_TENSOR(RUN("NotEqual", INPUTS(a, b), ATTRS(BOOL_ATTR("incompatible_shape_error", false))),
                BOOLS(SCALAR, true));
  ASSERT_TENSOR(RUN("Mul", INPUTS(ZEROS(TFRT_INT32, DIMS(1LL << 40, 0, 1)), b)),
                ZEROS(TFRT_INT32, DIMS(1LL << 40, 0, 2)));
}
END_TEST

START_TEST(nan_passes_and_zeros_guard) {
  use_isa(_i);
  const tfrt_dtype dtypes[] = {TFRT_FLOAT32, TFRT_FLOAT64, TFRT_FLOAT16};
  for (size_t i = 0; i < TFRT_COUNT_OF(dtypes); i++) {
    tfrt_tensor *a = as_dtype(F32(DIMS(6), NAN, 1, NAN, 1, NAN, 1), dtypes[i]),
                *b = as_dtype(F32(DIMS(6), 1, NAN, 1, NAN, 1, NAN), dtypes[i]);
    tfrt_tensor *nans = as_dtype(F32(DIMS(6), NAN, NAN, NAN, NAN, NAN, NAN), dtypes[i]),
                *zeros = ZEROS(dtypes[i], DIMS(6));
    ASSERT_TENSOR(RUN("Maximum", INPUTS(a, b)), nans);
    ASSERT_TENSOR(RUN("Minimum", INPUTS(a, b)), nans);
    ASSERT_TENSOR(RUN("DivNoNan", INPUTS(a, zeros)), zeros);
    ASSERT_TENSOR(RUN("MulNoNan", INPUTS(a, zeros)), zeros);
    ASSERT_TENSOR(RUN("Xdivy", INPUTS(zeros, a)), zeros);
    ASSERT_TENSOR(RUN("Xlog1py", INPUTS(zeros, a)), zeros);
  }
}
END_TEST

START_TEST(a_subnormal_extreme_is_zero_as_in_tensorflow) {
  use_isa(_i);
  tfrt_tensor *tiny = ZEROS(TFRT_FLOAT64, DIMS(7)), *zeros = ZEROS(TFRT_FLOAT64, DIMS(7));
  for (size_t i = 0; i < 7; i++) ((double *)tiny->data)[i] = 1e-310;
  const tfrt_tensor *larger = RUN("Maximum", INPUTS(tiny, F64(SCALAR, -1)));
  const tfrt_tensor *smaller = RUN("Minimum", INPUTS(F64(SCALAR, 1), tiny));
  ck_assert_mem_eq(larger->data, zeros->data, tfrt_tensor_size(zeros));
  ck_assert_mem_eq(smaller->data, zeros->data, tfrt_tensor_size(zeros));
}
END_TEST

START_TEST(a_quotient_of_halves_is_rounded_before_it_is_made_whole) {
  /* As bfloat16, 67.67 is 67.5 and 65.98 is 66. */
  tfrt_tensor *a = as_dtype(F32(DIMS(2), 203, 200), TFRT_BFLOAT16);
  tfrt_tensor *b = as_dtype(F32(DIMS(2), 3, 3.03125F), TFRT_BFLOAT16);
  tfrt_tensor *expected = as_dtype(F32(DIMS(2), 67, 66), TFRT_BFLOAT16);
  ASSERT_TENSOR(RUN("FloorDiv", INPUTS(a, b)), expected);
  ASSERT_TENSOR(RUN("TruncateDiv", INPUTS(a, b)), expected);
}
END_TEST

START_TEST(integer_edges_neither_trap_nor_pass_unnoticed) {
  tfrt_tensor *lowest = I64(SCALAR, INT64_MIN), *minus_one = I64(SCALAR, -1);
  ASSERT_TENSOR(RUN("FloorDiv", INPUTS(lowest, minus_one)), lowest);
  ASSERT_TENSOR(RUN("FloorMod", INPUTS(lowest, minus_one)), I64(SCALAR, 0));
  ASSERT_TENSOR(RUN("Pow", INPUTS(I32(DIMS(3), -3, 2, 0), I32(DIMS(3), 3, 32, 0))),
                I32(DIMS(3), -27, 0, 1));
  ASSERT_TENSOR(RUN("LeftShift", INPUTS(U8(SCALAR, 3), U8(DIMS(2), 1, 200))), U8(DIMS(2), 6, 128));
  ASSERT_TENSOR(RUN("RightShift", INPUTS(I32(SCALAR, -8), I32(DIMS(3), -1, 2, 99))),
                I32(DIMS(3), -8, -2, -1));
  tfrt_tensor *x = I32(DIMS(2), 4, 5);
  ASSERT_FAILS(TRY_RUN("Div", INPUTS(x, I32(DIMS(2), 1, 0))), TFRT_INVALID_ARGUMENT, "element 1");
  ASSERT_FAILS(TRY_RUN("FloorMod", INPUTS(x, I32(DIMS(2, 1), 1, 0))), TFRT_INVALID_ARGUMENT,
               "by zero");
  ASSERT_FAILS(TRY_RUN("TruncateDiv", INPUTS(x, I32(SCALAR, 0))), TFRT_INTERNAL, "by zero");
  ASSERT_FAILS(TRY_RUN("Pow", INPUTS(x, I32(SCALAR, -2))), TFRT_INVALID_ARGUMENT, "is -2");
}
END_TEST

/* Of any size, and often at an edge. */
static int32_t random_divisor(void) {
  static const int32_t edges[] = {INT32_MIN, INT32_MIN + 1, -2, -1, 1, 2, INT32_MAX - 1, INT32_MAX};
  if (test_random() % 2) return edges[test_random() % TFRT_COUNT_OF(edges)];
  int32_t number = (int32_t)test_random() >> test_random() % 32;
  return number ? number : 3;
}

START_TEST(int32_divides_as_int64_does_over_its_whole_range) {
  enum { COUNT = 4003 };
  use_isa(_i);
  tfrt_tensor *a = ZEROS(TFRT_INT32, DIMS(COUNT)), *b = ZEROS(TFRT_INT32, DIMS(COUNT));
  for (size_t i = 0; i < COUNT; i++) {
    int64_t divisor = ((int32_t *)b->data)[i] = random_divisor(), dividend = random_divisor();
    /* Next to a multiple, a quotient that was rounded would show. */
    if (i % 2) dividend = dividend / divisor * divisor + test_random_between(-1, 1);
    ((int32_t *)a->data)[i] = (int32_t)dividend;
  }
  const char *ops[] = {"Div", "FloorDiv", "FloorMod", "TruncateMod"};
  for (size_t i = 0; i < TFRT_COUNT_OF(ops); i++) {
    tfrt_tensor *wide = RUN(ops[i], INPUTS(as_dtype(a, TFRT_INT64), as_dtype(b, TFRT_INT64)));
    ASSERT_TENSOR(RUN(ops[i], INPUTS(a, b)), as_dtype(wide, TFRT_INT32));
  }
}
END_TEST

START_TEST(strings_concatenate_and_compare) {
  tfrt_tensor *column = STRINGS(DIMS(2, 1), "a", ""), *row = STRINGS(DIMS(2), "a", "bc");
  ASSERT_TENSOR(RUN("Add", INPUTS(column, row)), STRINGS(DIMS(2, 2), "aa", "abc", "a", "bc"));
  ASSERT_TENSOR(RUN("Equal", INPUTS(column, row)), BOOLS(DIMS(2, 2), true, false, false, false));
  ASSERT_TENSOR(RUN("SelectV2", INPUTS(BOOLS(DIMS(2), true, false), column, row)),
                STRINGS(DIMS(2, 2), "a", "bc", "", "bc"));
}
END_TEST

START_TEST(gradients_follow_their_formulas) {
  tfrt_tensor *a = F32(DIMS(3), 0.5F, 2, 3), *b = F32(DIMS(3), 4, -1, 7);
  ASSERT_TENSOR(RUN("ReluGrad", INPUTS(a, b)), F32(DIMS(3), 0.5F, 0, 3));
  ASSERT_TENSOR(RUN("Relu6Grad", INPUTS(a, b)), F32(DIMS(3), 0.5F, 0, 0));
  ASSERT_TENSOR(RUN("ReluGrad", INPUTS(I32(DIMS(3), -5, 2, 3), I32(DIMS(3), 4, -1, 7))),
                I32(DIMS(3), -5, 0, 3));
  ASSERT_TENSOR(RUN("Relu6Grad", INPUTS(I64(DIMS(3), -5, 2, 3), I64(DIMS(3), 4, 0, 6))),
                I64(DIMS(3), -5, 0, 0));
  ASSERT_TENSOR(RUN("SigmoidGrad", INPUTS(a, b)), F32(DIMS(3), 1, 2, -42));
  ASSERT_TENSOR(RUN("TanhGrad", INPUTS(a, b)), F32(DIMS(3), 3, 3, -56));
  ASSERT_FAILS(TRY_RUN("TanhGrad", INPUTS(a, F32(SCALAR, 1))), TFRT_INVALID_ARGUMENT, "one shape");
}
END_TEST

START_TEST(select_broadcasts_all_three_operands) {
  const tfrt_dtype dtypes[] = {TFRT_FLOAT32, TFRT_INT8, TFRT_FLOAT16, TFRT_INT64};
  for (size_t round = 0; round < 200; round++) {
    tfrt_shape whole = random_shape((int)test_random_between(0, 4), 3000),
               part = random_part_of(&whole);
    tfrt_tensor *condition = test_random_tensor(TFRT_BOOL, dims_of(&part));
    tfrt_tensor *a = random_operand(dtypes[round % 4], &whole),
                *b = random_operand(a->dtype, &whole);
    tfrt_tensor *y = RUN("SelectV2", INPUTS(condition, a, b));
    assert_broadcast_shape(y, (tfrt_tensor *[]){condition, a, b}, 3);
    for (int64_t i = 0; i < y->count; i++) {
      const tfrt_tensor *from =
          tfrt_tensor_int_at(condition, position_under(condition, y, i)) ? a : b;
      if (tfrt_tensor_real_at(y, i) == tfrt_tensor_real_at(from, position_under(from, y, i)))
        continue;
      ck_abort_msg("element %ld of %s is wrong", i, TFRT_SHAPE_TEXT(y));
    }
  }
}
END_TEST

START_TEST(old_select_takes_a_vector_along_the_first_axis) {
  tfrt_tensor *a = I32(DIMS(2, 2), 1, 2, 3, 4), *b = I32(DIMS(2, 2), 5, 6, 7, 8);
  ASSERT_TENSOR(RUN("Select", INPUTS(BOOLS(DIMS(2), false, true), a, b)),
                I32(DIMS(2, 2), 5, 6, 3, 4));
  ASSERT_FAILS(TRY_RUN("Select", INPUTS(BOOLS(DIMS(1, 2), false, true), a, b)),
               TFRT_INVALID_ARGUMENT, "[1,2]");
}
END_TEST

START_TEST(composite_ops_keep_their_own_rules) {
  tfrt_tensor *x = F32(DIMS(1, 2, 2), 1, 2, 3, 4), *bias = F32(DIMS(2), 10, 20);
  ASSERT_TENSOR(RUN("BiasAdd", INPUTS(x, bias)), F32(DIMS(1, 2, 2), 11, 22, 13, 24));
  ASSERT_TENSOR(RUN("BiasAdd", INPUTS(x, bias), ATTRS(STRING_ATTR("data_format", "NCHW"))),
                F32(DIMS(1, 2, 2), 11, 12, 23, 24));
  ASSERT_FAILS(TRY_RUN("BiasAdd", INPUTS(x, F32(DIMS(1), 1))), TFRT_INVALID_ARGUMENT,
               "must be [2]");
  ASSERT_TENSOR(RUN("ClipByValue", INPUTS(x, F32(SCALAR, 2), F32(DIMS(1, 2, 2), 9, 9, 9, 3))),
                F32(DIMS(1, 2, 2), 2, 2, 3, 3));
  ASSERT_TENSOR(
      RUN("ClipByValue", INPUTS(test_tensor(TFRT_COMPLEX64, DIMS(2), (float[]){-5, 9, 1, 0}, 2),
                                test_tensor(TFRT_COMPLEX64, SCALAR, (float[]){0, 1}, 1),
                                test_tensor(TFRT_COMPLEX64, SCALAR, (float[]){2, 3}, 1))),
      test_tensor(TFRT_COMPLEX64, DIMS(2), (float[]){0, 3, 1, 1}, 2));
  ASSERT_FAILS(TRY_RUN("ClipByValue", INPUTS(x, bias, x)), TFRT_INVALID_ARGUMENT, "each bound");
  ASSERT_TENSOR(RUN("ApproximateEqual", INPUTS(bias, F32(DIMS(2), 10.25F, 19.5F)),
                    ATTRS(FLOAT_ATTR("tolerance", 0.5))),
                BOOLS(DIMS(2), true, false));
  tfrt_tensor *term = test_random_tensor(TFRT_INT32, DIMS(30001));
  ASSERT_TENSOR(RUN("AddN", INPUTS(term, term, term)), RUN("Mul", INPUTS(term, I32(SCALAR, 3))));
  ASSERT_FAILS(TRY_RUN("AddN", INPUTS(x, x, bias)), TFRT_INVALID_ARGUMENT, "input 2 is [2]");
}
END_TEST

void add_tests(TCase *tests) {
  ADD_ISA_TEST(tests, each_op_matches_a_plain_loop_in_each_dtype);
  ADD_ISA_TEST(tests, any_two_shapes_broadcast);
  ADD_ISA_TEST(tests, nan_passes_and_zeros_guard);
  ADD_ISA_TEST(tests, a_subnormal_extreme_is_zero_as_in_tensorflow);
  tcase_add_test(tests, shapes_that_do_not_broadcast_are_shown);
  tcase_add_test(tests, a_quotient_of_halves_is_rounded_before_it_is_made_whole);
  tcase_add_test(tests, integer_edges_neither_trap_nor_pass_unnoticed);
  ADD_ISA_TEST(tests, int32_divides_as_int64_does_over_its_whole_range);
  tcase_add_test(tests, strings_concatenate_and_compare);
  tcase_add_test(tests, gradients_follow_their_formulas);
  tcase_add_test(tests, select_broadcasts_all_three_operands);
  tcase_add_test(tests, old_select_takes_a_vector_along_the_first_axis);
  tcase_add_test(tests, composite_ops_keep_their_own_rules);
}
