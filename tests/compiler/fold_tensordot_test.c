/* A dense layer takes over its tail through tensordot's reshaping, with the same answers. */
#include "support/fusion.h"

#define RANDOM(...) test_random_tensor(TFRT_FLOAT32, DIMS(__VA_ARGS__))

static const double TOLERANCE = 1e-5;

/* tanh(tensordot(x0, w) + b + x1), as tf.tensordot writes it for three axes. */
static const test_pair *load_tensordot(const tfrt_tensor *order) {
  test_pair *pair = test_pair_create();
  test_pair_constant(pair, "%iorder", order);
  test_pair_constant(pair, "%ifree", I32(DIMS(2), 0, 1));
  test_pair_constant(pair, "%isummed", I32(DIMS(1), 2));
  test_pair_constant(pair, "%iaxis", I32(SCALAR, 0));
  test_pair_constant(pair, "%iaxes", I32(DIMS(1), 0));
  test_pair_constant(pair, "%icolumns", I32(DIMS(1), 5));
  test_pair_constant(pair, "%w", RANDOM(4, 5));
  test_pair_constant(pair, "%b", RANDOM(5));
  test_pair_op(pair, "%t", "Transpose", "%x0, %iorder", "");
  test_pair_op(pair, "%ishape", "Shape", "%x0", "");
  test_pair_op(pair, "%ilead", "GatherV2", "%ishape, %ifree, %iaxis", "");
  test_pair_op(pair, "%ilast", "GatherV2", "%ishape, %isummed, %iaxis", "");
  test_pair_op(pair, "%irows", "Prod", "%ilead, %iaxes", "");
  test_pair_op(pair, "%idepth", "Prod", "%ilast, %iaxes", "");
  test_pair_op(pair, "%iflat", "Pack", "%irows, %idepth", "");
  test_pair_op(pair, "%matrix", "Reshape", "%t, %iflat", "");
  test_pair_op(pair, "%product", "MatMul", "%matrix, %w", "");
  test_pair_op(pair, "%iresult", "ConcatV2", "%ilead, %icolumns, %iaxis", "");
  test_pair_op(pair, "%dot", "Reshape", "%product, %iresult", "");
  test_pair_op(pair, "%biased", "BiasAdd", "%dot, %b", "");
  test_pair_op(pair, "%sum", "AddV2", "%biased, %x1", "");
  test_pair_op(pair, "%y", "Tanh", "%sum", "");
  test_pair_load(pair, test_runtime(0), "%y");
  return pair;
}

static bool answers(const test_pair *pair, tfrt_tensor *x) {
  return test_pair_compare(pair, x, RANDOM(1, 5), RANDOM(1), TOLERANCE);
}

START_TEST(a_tensordot_and_its_tail_are_one_op) {
  const test_pair *pair = load_tensordot(I32(DIMS(3), 0, 1, 2));
  ck_assert_uint_eq(test_count_ops(pair->fused, "tf.Reshape"), 0);
  ck_assert_uint_eq(test_count_ops(pair->fused, "tf.Shape"), 0);
  ck_assert_uint_eq(test_count_ops(pair->fused, "fused.elementwise"), 0);
  ck_assert(answers(pair, RANDOM(2, 3, 4)));
  ck_assert(answers(pair, RANDOM(2, 0, 4)));
  ck_assert(!answers(pair, RANDOM(2, 3, 1)));
  ck_assert(!answers(pair, RANDOM(3, 4)));
  ck_assert(!answers(pair, RANDOM(1, 2, 3, 4)));
}
END_TEST

START_TEST(a_real_transposition_stays) {
  const test_pair *pair = load_tensordot(I32(DIMS(3), 1, 0, 2));
  ck_assert_uint_eq(test_count_ops(pair->fused, "tf.Transpose"), 1);
  ck_assert(answers(pair, RANDOM(2, 3, 4)));
}
END_TEST

START_TEST(only_a_bias_that_lines_up_moves_before_the_heads) {
  test_pair *pair = test_pair_create();
  test_pair_constant(pair, "%w", RANDOM(4, 6));
  test_pair_constant(pair, "%b", _i ? RANDOM(2, 1, 3) : RANDOM(2, 3));
  test_pair_constant(pair, "%iheads", I32(DIMS(3), -1, 2, 3));
  test_pair_op(pair, "%product", "BatchMatMulV2", "%x0, %w", "");
  test_pair_op(pair, "%heads", "Reshape", "%product, %iheads", "");
  test_pair_op(pair, "%y", "AddV2", "%heads, %b", "");
  test_pair_load(pair, test_runtime(0), "%y");
  ck_assert_uint_eq(
      test_count_ops(pair->fused, "tf.AddV2") + test_count_ops(pair->fused, "fused.elementwise"),
      (size_t)_i);
  ck_assert(answers(pair, RANDOM(1, 2, 4)));
  ck_assert(!answers(pair, RANDOM(1, 2, 3)));
}
END_TEST

void add_tests(TCase *tests) {
  tcase_add_test(tests, a_tensordot_and_its_tail_are_one_op);
  tcase_add_test(tests, a_real_transposition_stays);
  tcase_add_loop_test(tests, only_a_bias_that_lines_up_moves_before_the_heads, 0, 2);
}
