/* MatMul and its forms, against plain loops, on every instruction set. */
#include <math.h>

#include "ops/math/convert.h"
#include "support/numbers.h"
#include "tensor/values.h"

static tfrt_tensor *random_matrix(tfrt_dtype dtype, int64_t rows, int64_t columns, bool flip) {
  return test_random_tensor(dtype, flip ? DIMS(columns, rows) : DIMS(rows, columns));
}

static tfrt_tensor *plain_product(const tfrt_tensor *a, const tfrt_tensor *b, bool flip_a,
                                  bool flip_b) {
  int64_t rows = a->dims[flip_a], depth = a->dims[!flip_a], columns = b->dims[!flip_b];
  tfrt_tensor *c = ZEROS(a->dtype, DIMS(rows, columns));
  for (int64_t i = 0; i < rows; i++) {
    for (int64_t j = 0; j < columns; j++) {
      double sum = 0;
      for (int64_t k = 0; k < depth; k++) {
        sum += tfrt_tensor_real_at(a, flip_a ? k * rows + i : i * depth + k) *
               tfrt_tensor_real_at(b, flip_b ? j * depth + k : k * columns + j);
      }
      int64_t whole = (int64_t)sum;
      bool is_whole = tfrt_dtype_in(a->dtype, TFRT_INTEGER_TYPES);
      tfrt_convert(1, is_whole ? TFRT_INT64 : TFRT_FLOAT64, is_whole ? (void *)&whole : &sum,
                   a->dtype, (char *)c->data + (i * columns + j) * tfrt_element_size(a->dtype));
    }
  }
  return c;
}

static void check_product(tfrt_dtype dtype, int64_t rows, int64_t depth, int64_t columns,
                          double tolerance) {
  bool flip_a = test_random() % 4 == 0, flip_b = test_random() % 2;
  tfrt_tensor *a = random_matrix(dtype, rows, depth, flip_a);
  tfrt_tensor *b = random_matrix(dtype, depth, columns, flip_b);
  tfrt_tensor *expected = plain_product(a, b, flip_a, flip_b);
  for (uint64_t constants = 0; constants <= 2; constants += 2) {
    ASSERT_NEAR(RUN("MatMul", INPUTS(a, b), .constants = constants,
                    ATTRS(BOOL_ATTR("transpose_a", flip_a), BOOL_ATTR("transpose_b", flip_b))),
                expected, tolerance);
  }
}

START_TEST(every_tile_shape_matches_plain_loops) {
  use_isa(_i);
  for (int64_t rows = 1; rows <= 14; rows++) {
    for (int64_t columns = 1; columns <= 150; columns += test_random_between(1, 7)) {
      check_product(TFRT_FLOAT32, rows, test_random_between(1, 20), columns, 1e-5);
    }
  }
}
END_TEST

START_TEST(products_of_several_blocks_match_plain_loops) {
  static const int64_t sizes[][3] = {{1, 1100, 130}, {3, 600, 70}, {7, 1030, 33}, {300, 9, 40},
                                     {100, 530, 20}, {70, 90, 1},  {50, 40, 2},   {27, 3, 300}};
  use_isa(_i);
  for (size_t i = 0; i < TFRT_COUNT_OF(sizes); i++) {
    check_product(TFRT_FLOAT32, sizes[i][0], sizes[i][1], sizes[i][2], 1e-4);
  }
}
END_TEST

START_TEST(other_dtypes_match_plain_loops) {
  for (int round = 0; round < 4; round++) {
    check_product(TFRT_FLOAT64, 30, 7, 70, 1e-12);
    check_product(TFRT_FLOAT16, 3, 20, 5, 2e-3);
    check_product(TFRT_BFLOAT16, 3, 20, 5, 1e-2);
    check_product(TFRT_INT32, 4, 9, 5, 0);
    check_product(TFRT_UINT8, 4, 9, 5, 0);
  }
}
END_TEST

START_TEST(an_adjoint_is_conjugated_and_a_transpose_is_not) {
  const float i[] = {0, 1}, one[] = {1, 0}, minus_one[] = {-1, 0};
  tfrt_tensor *x = test_tensor(TFRT_COMPLEX64, DIMS(1, 1), i, 1);
  ASSERT_TENSOR(RUN("BatchMatMulV2", INPUTS(x, x), ATTRS(BOOL_ATTR("adj_x", true))),
                test_tensor(TFRT_COMPLEX64, DIMS(1, 1), one, 1));
  ASSERT_TENSOR(RUN("MatMul", INPUTS(x, x), ATTRS(BOOL_ATTR("transpose_a", true))),
                test_tensor(TFRT_COMPLEX64, DIMS(1, 1), minus_one, 1));
}
END_TEST

START_TEST(batches_broadcast) {
  tfrt_tensor *a = F32(DIMS(2, 1, 1, 2), 1, 2, 3, 4);
  tfrt_tensor *b = F32(DIMS(3, 2, 1), 1, 0, 0, 1, 1, 1), *matrix = F32(DIMS(2, 2), 1, 0, 1, 1);
  for (uint64_t constants = 0; constants <= 2; constants += 2) {
    ASSERT_TENSOR(RUN("BatchMatMulV2", INPUTS(a, b), .constants = constants),
                  F32(DIMS(2, 3, 1, 1), 1, 2, 3, 3, 4, 7));
    ASSERT_TENSOR(RUN("BatchMatMulV2", INPUTS(a, matrix), .constants = constants),
                  F32(DIMS(2, 1, 1, 2), 3, 2, 7, 4));
  }
  ASSERT_FAILS(TRY_RUN("BatchMatMul", INPUTS(a, b)), TFRT_INVALID_ARGUMENT, "are equal");
}
END_TEST

START_TEST(empty_operands_give_zeros_or_nothing) {
  int64_t huge = (int64_t)1 << 40;
  ASSERT_TENSOR(
      RUN("MatMul", INPUTS(ZEROS(TFRT_FLOAT32, DIMS(2, 0)), ZEROS(TFRT_FLOAT32, DIMS(0, 70)))),
      ZEROS(TFRT_FLOAT32, DIMS(2, 70)));
  ASSERT_TENSOR(
      RUN("MatMul", INPUTS(ZEROS(TFRT_INT32, DIMS(huge, 0)), ZEROS(TFRT_INT32, DIMS(0, 0)))),
      ZEROS(TFRT_INT32, DIMS(huge, 0)));
}
END_TEST

START_TEST(mismatched_shapes_are_named) {
  tfrt_tensor *x = ZEROS(TFRT_FLOAT32, DIMS(2, 3));
  ASSERT_FAILS(TRY_RUN("MatMul", INPUTS(x, x)), TFRT_INVALID_ARGUMENT, "3 columns meet 2 rows");
  ASSERT_FAILS(TRY_RUN("MatMul", INPUTS(F32(DIMS(2), 1, 2), x)), TFRT_INVALID_ARGUMENT, "matrices");
}
END_TEST

static double relu(double x) { return fmax(x, 0); }
static double relu6(double x) { return fmin(relu(x), 6); }
static double leaky_relu(double x) { return x > 0 ? x : 0.2 * x; }
static double elu(double x) { return x > 0 ? x : expm1(x); }
static double sigmoid(double x) { return 1 / (1 + exp(-x)); }
static double swish(double x) { return x * sigmoid(x); }
static double gelu(double x) { return x / 2 * erfc(-x / sqrt(2)); }
static double gelu_tanh(double x) {
  return x / 2 * (1 + tanh(sqrt(2 / M_PI) * (x + 0.044715 * x * x * x)));
}

START_TEST(bias_addend_and_activation_follow_the_product) {
  static const struct {
    const char *name;
    double (*apply)(double);
  } activations[] = {{"Relu", relu},   {"Relu6", relu6},    {"LeakyRelu", leaky_relu},
                     {"Elu", elu},     {"Tanh", tanh},      {"Sigmoid", sigmoid},
                     {"Swish", swish}, {"GeluExact", gelu}, {"GeluApproximate", gelu_tanh}};
  use_isa(_i);
  for (size_t round = 0; round < 4 * TFRT_COUNT_OF(activations); round++) {
    size_t which = round / 4;
    int64_t rows = test_random_between(1, 9), depth = round % 4 ? 20 : 520;
    int64_t columns = round % 3 ? test_random_between(1, 70) : 64;
    bool broadcasts = round % 4 == 3;
    tfrt_tensor *a = random_matrix(TFRT_FLOAT32, rows, depth, false);
    tfrt_tensor *b = random_matrix(TFRT_FLOAT32, depth, columns, false);
    tfrt_tensor *bias = test_random_tensor(TFRT_FLOAT32, DIMS(columns));
    tfrt_tensor *addend = random_matrix(TFRT_FLOAT32, rows, broadcasts ? 1 : columns, false);
    tfrt_tensor *expected = plain_product(a, b, false, false);
    for (int64_t i = 0; i < expected->count; i++) {
      float *y = (float *)expected->data + i;
      *y = (float)activations[which].apply(
          *y + tfrt_tensor_real_at(bias, i % columns) +
          tfrt_tensor_real_at(addend, broadcasts ? i / columns : i));
    }
    ASSERT_NEAR(
        RUN("_FusedMatMul", INPUTS(a, b, bias, addend), .constants = test_random() & 2,
            ATTRS(INT_ATTR("num_args", 2),
                  LIST_ATTR("fused_ops", tfrt_string_attr("BiasAdd"), tfrt_string_attr("Add"),
                            tfrt_string_attr(activations[which].name)))),
        expected, 1e-4);
  }
}
END_TEST

START_TEST(nan_passes_through_a_fused_relu) {
  use_isa(_i);
  tfrt_tensor *b = ZEROS(TFRT_FLOAT32, DIMS(1, 16)), *bias = ZEROS(TFRT_FLOAT32, DIMS(16));
  tfrt_tensor *y =
      RUN("_FusedMatMul", INPUTS(F32(DIMS(1, 1), INFINITY), b, bias),
          ATTRS(INT_ATTR("num_args", 1),
                LIST_ATTR("fused_ops", tfrt_string_attr("BiasAdd"), tfrt_string_attr("Relu6"))));
  for (int64_t i = 0; i < 16; i++) ck_assert(isnan(tfrt_tensor_real_at(y, i)));
}
END_TEST

void add_tests(TCase *tests) {
  ADD_ISA_TEST(tests, every_tile_shape_matches_plain_loops);
  ADD_ISA_TEST(tests, products_of_several_blocks_match_plain_loops);
  tcase_add_test(tests, other_dtypes_match_plain_loops);
  tcase_add_test(tests, an_adjoint_is_conjugated_and_a_transpose_is_not);
  tcase_add_test(tests, batches_broadcast);
  tcase_add_test(tests, empty_operands_give_zeros_or_nothing);
  tcase_add_test(tests, mismatched_shapes_are_named);
  ADD_ISA_TEST(tests, bias_addend_and_activation_follow_the_product);
  ADD_ISA_TEST(tests, nan_passes_through_a_fused_relu);
}
