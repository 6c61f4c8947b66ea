/* The random ops: their streams, and the moments of their distributions. */
#include <math.h>

#include "ops/array/layout.h"
#include "support/program.h"

#define U32(dims, ...) test_tensor(TFRT_UINT32, dims, TEST_ARRAY(uint32_t, __VA_ARGS__))
#define U64(dims, ...) test_tensor(TFRT_UINT64, dims, TEST_ARRAY(uint64_t, __VA_ARGS__))
#define SEED I32(DIMS(2), 1, 2)

static tfrt_tensor *words(int32_t count, uint64_t key, uint64_t low, uint64_t high) {
  return RUN("StatelessRandomUniformFullIntV2",
             INPUTS(I32(DIMS(1), count), U64(DIMS(1), key), U64(DIMS(2), low, high), int_scalar(1)),
             ATTRS(DTYPE_ATTR("dtype", TFRT_UINT32)));
}

/* The known answers that Philox's authors publish with Random123. */
START_TEST(gives_philox_s_known_answers) {
  ASSERT_TENSOR(words(4, 0, 0, 0), U32(DIMS(4), 0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8));
  ASSERT_TENSOR(words(4, UINT64_MAX, UINT64_MAX, UINT64_MAX),
                U32(DIMS(4), 0x408F276D, 0x41C83B0E, 0xA20BC7C6, 0x6D5451FD));
}
END_TEST

START_TEST(a_long_stream_is_its_blocks_in_order_across_a_carry) {
  enum { BLOCKS = 20000 };
  tfrt_tensor *stream = words(4 * BLOCKS, 7, UINT64_MAX - 1, 5);
  for (int32_t block = 2; block < BLOCKS; block += 997) {
    ASSERT_TENSOR(RUN("Slice", INPUTS(stream, I32(DIMS(1), 4 * block), I32(DIMS(1), 4))),
                  words(4, 7, (uint64_t)block - 2, 6));
  }
}
END_TEST

START_TEST(draws_from_each_distribution_in_each_dtype) {
  static const struct {
    const char *op;
    double mean, deviation, least, most;
  } kinds[] = {{"StatelessRandomUniform", 0.5, 0.2887, 0, 1 - 0x1p-53},
               {"StatelessRandomNormal", 0, 1, -6, 6},
               {"StatelessTruncatedNormal", 0, 0.8796, -2, 2}};
  static const tfrt_dtype dtypes[] = {TFRT_FLOAT32, TFRT_FLOAT64, TFRT_FLOAT16, TFRT_BFLOAT16};
  enum { COUNT = 20001 };
  tfrt_tensor *x = RUN(kinds[_i / 4].op, INPUTS(I32(DIMS(1), COUNT), SEED),
                       ATTRS(DTYPE_ATTR("dtype", dtypes[_i % 4])));
  double sum = 0, squares = 0, least = INFINITY, most = -INFINITY;
  for (int64_t i = 0; i < COUNT; i++) {
    double value = tfrt_tensor_real_at(x, i);
    sum += value;
    squares += pow(value - kinds[_i / 4].mean, 2);
    least = fmin(least, value);
    most = fmax(most, value);
  }
  ck_assert_double_eq_tol(sum / COUNT, kinds[_i / 4].mean, 0.02);
  ck_assert_double_eq_tol(sqrt(squares / COUNT), kinds[_i / 4].deviation, 0.02);
  ck_assert(least >= kinds[_i / 4].least && most <= kinds[_i / 4].most);
}
END_TEST

/* The values are those that TensorFlow 2.19.1 gives on an op's first two runs. */
START_TEST(a_seeded_op_goes_on_along_tensorflow_s_stream) {
  const char *text =
      "func.func @main(%shape: tensor<1xi32>, %min: tensor<i32>, %max: tensor<i32>)"
      " -> tensor<9xi32> {\n"
      "  %r = \"tf.RandomUniformInt\"(%shape, %min, %max) {seed = 3, seed2 = 4}\n"
      "    : (tensor<1xi32>, tensor<i32>, tensor<i32>) -> tensor<9xi32>\n"
      "  return %r : tensor<9xi32>\n}";
  const tfrt_signature *draw = test_signature(test_program(test_runtime(1), text), "main");
  tfrt_tensor *shape = I32(DIMS(1), 9), *min = int_scalar(-3), *max = int_scalar(100);
  ASSERT_TENSOR(CALL(draw, INPUTS(shape, min, max))[0],
                I32(DIMS(9), 36, 17, 43, 19, 86, 51, 93, 86, 2));
  ASSERT_TENSOR(CALL(draw, INPUTS(shape, min, max))[0],
                I32(DIMS(9), 81, 61, 85, 25, 13, 27, 19, 62, 50));
}
END_TEST

START_TEST(unseeded_ops_differ) {
  tfrt_tensor *first =
      RUN("RandomUniform", INPUTS(I32(DIMS(1), 8)), ATTRS(DTYPE_ATTR("dtype", TFRT_FLOAT64)));
  tfrt_tensor *second =
      RUN("RandomUniform", INPUTS(I32(DIMS(1), 8)), ATTRS(DTYPE_ATTR("dtype", TFRT_FLOAT64)));
  ck_assert(!tfrt_tensor_equal(first, second));
}
END_TEST

START_TEST(draws_classes_by_their_odds) {
  enum { SAMPLES = 4000 };
  tfrt_tensor *drawn =
      RUN("StatelessMultinomial",
          INPUTS(F32(DIMS(1, 3), 1000, -INFINITY, 1000 + logf(3)), int_scalar(SAMPLES), SEED));
  int counts[3] = {0};
  for (int64_t i = 0; i < SAMPLES; i++) counts[tfrt_tensor_int_at(drawn, i)]++;
  ck_assert_int_eq(counts[1], 0);
  ck_assert_double_eq_tol(counts[2] / (double)SAMPLES, 0.75, 0.03);
}
END_TEST

START_TEST(shuffles_into_a_permutation) {
  tfrt_tensor *in_order = RUN("Range", INPUTS(int_scalar(0), int_scalar(50), int_scalar(1)));
  tfrt_tensor *shuffled = RUN("RandomShuffle", INPUTS(in_order), ATTRS(INT_ATTR("seed", 1)));
  ck_assert(!tfrt_tensor_equal(shuffled, in_order));
  ASSERT_TENSOR(RUN("Gather", INPUTS(shuffled, RUN("InvertPermutation", INPUTS(shuffled)))),
                in_order);
}
END_TEST

START_TEST(refuses_bad_seeds_and_bounds) {
  tfrt_tensor *shape = I32(DIMS(1), 2), *key = U64(DIMS(1), 1);
  ASSERT_INVALID("seed must have shape [2]", "StatelessRandomUniform", INPUTS(shape, shape));
  ASSERT_INVALID("[1] and [1]", "StatelessRandomUniformV2", INPUTS(shape, key, key, int_scalar(1)));
  ASSERT_INVALID("must be below", "RandomUniformInt", INPUTS(shape, int_scalar(3), int_scalar(3)));
  ASSERT_INVALID("at least one class", "Multinomial",
                 INPUTS(ZEROS(TFRT_FLOAT32, DIMS(1, 0)), int_scalar(1)));
}
END_TEST

START_TEST(a_generator_reserves_its_stream_across_a_carry) {
  tfrt_tensor *state =
      RUN("VarHandleOp", ATTRS(DTYPE_ATTR("dtype", TFRT_INT64), STRING_ATTR("shared_name", "state"),
                               {"shape", tfrt_shape_attr(-1, NULL)}));
  tfrt_tensor *philox = int_scalar(1), *two = U64(SCALAR, 2);
  RUN_ALL("AssignVariableOp", INPUTS(state, I64(DIMS(3), -12, 5, 7)));
  ASSERT_TENSOR(RUN("RngReadAndSkip", INPUTS(state, philox, two)), I64(DIMS(3), -12, 5, 7));
  ASSERT_TENSOR(RUN("RngReadAndSkip", INPUTS(state, philox, two)), I64(DIMS(3), 500, 6, 7));
  ASSERT_INVALID("alg must be 1", "RngReadAndSkip", INPUTS(state, int_scalar(2), two));
  RUN_ALL("AssignVariableOp", INPUTS(state, I64(DIMS(2), 1, 2)));
  ASSERT_INVALID("'state' has shape [2]", "RngReadAndSkip", INPUTS(state, philox, two));
}
END_TEST

void add_tests(TCase *tests) {
  tcase_add_test(tests, gives_philox_s_known_answers);
  tcase_add_test(tests, a_long_stream_is_its_blocks_in_order_across_a_carry);
  tcase_add_loop_test(tests, draws_from_each_distribution_in_each_dtype, 0, 12);
  tcase_add_test(tests, a_seeded_op_goes_on_along_tensorflow_s_stream);
  tcase_add_test(tests, unseeded_ops_differ);
  tcase_add_test(tests, draws_classes_by_their_odds);
  tcase_add_test(tests, shuffles_into_a_permutation);
  tcase_add_test(tests, refuses_bad_seeds_and_bounds);
  tcase_add_test(tests, a_generator_reserves_its_stream_across_a_carry);
}
