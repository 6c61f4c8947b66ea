/* Layers that run on one position alone give the same answers and errors as on all. */
#include "support/fusion.h"

#define RANDOM(...) test_random_tensor(TFRT_FLOAT32, DIMS(__VA_ARGS__))

/* (residual + dense(tanh(layer_norm(dense(x0)))))[:, position] */
static const test_pair *load(int32_t position, const char *residual, const char *results,
                             size_t narrowed) {
  test_pair *pair = test_pair_create();
  test_pair_constant(pair, "%w", RANDOM(4, 6));
  test_pair_constant(pair, "%u", RANDOM(6, 4));
  test_pair_constant(pair, "%ibegin", I32(DIMS(2), 0, position));
  test_pair_constant(pair, "%iend", I32(DIMS(2), 0, position + 1));
  test_pair_constant(pair, "%istrides", I32(DIMS(2), 1, 1));
  test_pair_constant(pair, "%table", RANDOM(5, 4));
  test_pair_op(pair, "%wide", "BatchMatMulV2", "%x0, %w", "");
  test_pair_constant(pair, "%ilast", I32(SCALAR, -1));
  test_pair_constant(pair, "%epsilon", F32(SCALAR, 0.5));
  test_pair_op(pair, "%mean", "Mean", "%wide, %ilast", "keep_dims = true");
  test_pair_op(pair, "%squares", "SquaredDifference", "%wide, %mean", "");
  test_pair_op(pair, "%variance", "Mean", "%squares, %ilast", "keep_dims = true");
  test_pair_op(pair, "%padded", "AddV2", "%variance, %epsilon", "");
  test_pair_op(pair, "%spread", "Sqrt", "%padded", "");
  test_pair_op(pair, "%centred", "Sub", "%wide, %mean", "");
  test_pair_op(pair, "%normal", "RealDiv", "%centred, %spread", "");
  test_pair_op(pair, "%hidden", "Tanh", "%normal", "");
  test_pair_op(pair, "%fed", "BatchMatMulV2", "%hidden, %u", "");
  test_pair_op(pair, "%sum", "AddV2", residual, "");
  test_pair_op(pair, "%y", "StridedSlice", "%sum, %ibegin, %iend, %istrides",
               "begin_mask = 1, end_mask = 1, shrink_axis_mask = 2");
  test_pair_load(pair, test_runtime(0), results);
  ck_assert_uint_eq(test_count_ops(pair->fused, "fused.one_position"), narrowed);
  return pair;
}

static bool answers(const test_pair *pair, tfrt_tensor *x) {
  return test_pair_compare(pair, x, RANDOM(3, 5, 4), RANDOM(1), 1e-5);
}

START_TEST(the_first_or_last_position_is_computed_alone) {
  const test_pair *pair = load(-_i, "%fed, %x0", "%y", 1);
  ck_assert(answers(pair, RANDOM(3, 5, 4)));
  ck_assert(answers(pair, RANDOM(2, 3, 2, 4)));
  ck_assert(answers(pair, RANDOM(0, 5, 4)));
  ck_assert(answers(pair, RANDOM(3, 4)));
  ck_assert(!answers(pair, RANDOM(3, 0, 4)));
  ck_assert(!answers(pair, RANDOM(3, 5, 2)));
}
END_TEST

START_TEST(what_needs_other_positions_gets_them) {
  ck_assert(answers(load(2, "%fed, %x0", "%y", 0), RANDOM(3, 5, 4)));
  ck_assert(answers(load(0, "%fed, %x0", "%y, %sum", 0), RANDOM(3, 5, 4)));
  ck_assert(answers(load(-1, "%fed, %table", "%y", 0), RANDOM(3, 5, 4)));
  const test_pair *two_inputs = load(0, "%fed, %x1", "%y", 0);
  ck_assert(answers(two_inputs, RANDOM(3, 5, 4)));
  ck_assert(!answers(two_inputs, RANDOM(3, 2, 4)));
}
END_TEST

void add_tests(TCase *tests) {
  tcase_add_loop_test(tests, the_first_or_last_position_is_computed_alone, 0, 2);
  tcase_add_test(tests, what_needs_other_positions_gets_them);
}
