/* A fused run must give the very bits that its ops give one by one, whatever the shapes. */
#include <math.h>
#include <stdio.h>

#include "ops/math/fused/program.h"
#include "support/fusion.h"
#include "support/numbers.h"

#define FUSED TFRT_FUSED_ELEMENTWISE

/* The last two cannot be fused, so they cut runs, and their results may be overwritten. */
static const char *const unary_ops[] = {"Neg",       "Abs",      "Tanh", "Sigmoid", "Relu",
                                        "Square",    "Softsign", "Sin",  "Erf",     "Elu",
                                        "LeakyRelu", "Atan",     "Asinh"};
static const char *const binary_ops[] = {
    "AddV2",    "Sub",  "Mul", "RealDiv", "Maximum", "Minimum", "SquaredDifference",
    "DivNoNan", "Atan2"};

static const char *const comparisons[] = {"Less",         "LessEqual", "Greater",
                                          "GreaterEqual", "Equal",     "NotEqual"};

#define ANY_OF(array) (array)[test_random() % TFRT_COUNT_OF(array)]

static tfrt_tensor *random_part(const tfrt_shape *whole) {
  tfrt_shape shape = random_part_of(whole);
  return test_random_tensor(TFRT_FLOAT32, dims_of(&shape));
}

/* Mostly a recent value, so that chains form. */
static int earlier(int count) {
  return (int)test_random_between(test_random() % 2 ? 0 : TFRT_MAX(0, count - 3), count - 1);
}

static test_pair *random_program(tfrt_runtime *runtime, const tfrt_shape *constants_within) {
  test_pair *pair = test_pair_create();
  char name[16], operands[64];
  int count = (int)test_random_between(6, 40);
  for (int i = 3; i < count; i++) {
    (void)snprintf(name, sizeof name, "%%x%d", i);
    uint64_t kind = test_random() % 9;
    if (kind == 0) {
      test_pair_constant(pair, name, random_part(constants_within));
    } else if (kind == 8) {
      char condition[24];
      (void)snprintf(condition, sizeof condition, "%%when%d", i);
      (void)snprintf(operands, sizeof operands, "%%x%d, %%x%d", earlier(i), earlier(i));
      test_pair_op(pair, condition, ANY_OF(comparisons), operands, "");
      (void)snprintf(operands, sizeof operands, "%s, %%x%d, %%x%d", condition, earlier(i),
                     earlier(i));
      test_pair_op(pair, name, i % 3 ? "SelectV2" : "Cast", i % 3 ? operands : condition, "");
    } else if (kind < 4) {
      (void)snprintf(operands, sizeof operands, "%%x%d", earlier(i));
      test_pair_op(pair, name, ANY_OF(unary_ops), operands, "");
    } else {
      (void)snprintf(operands, sizeof operands, "%%x%d, %%x%d", earlier(i), earlier(i));
      test_pair_op(pair, name, ANY_OF(binary_ops), operands, "");
    }
  }
  (void)snprintf(operands, sizeof operands, "%%x%d, %%x%d, %%x%d, %%x%d", count - 1, count - 2,
                 earlier(count), earlier(count));
  test_pair_load(pair, runtime, operands);
  return pair;
}

START_TEST(random_graphs_give_the_same_bits_as_their_shapes_change) {
  tfrt_runtime *runtime = test_runtime_for((tfrt_isa)_i);
  const int64_t largest[] = {4, 8, 32, 100, 200, 600, 3000, 40000};
  size_t runs = 0, refusals = 0;
  for (size_t round = 0; round < 160; round++) {
    tfrt_shape whole = random_shape((int)test_random_between(0, 4), largest[round % 8]);
    tfrt_shape row = {whole.rank > 0, {whole.rank ? whole.dims[whole.rank - 1] : 0}};
    test_pair *pair = random_program(runtime, &row);
    runs += test_count_ops(pair->fused, FUSED);
    for (int shapes = 0; shapes < 3; shapes++) {
      tfrt_tensor *a = random_part(&whole), *b = random_part(&whole), *c = random_part(&whole);
      ck_assert(test_pair_compare(pair, a, b, c, 0));
      if (shapes == 1) refusals += !test_pair_compare(pair, a, ZEROS(TFRT_FLOAT32, DIMS(7)), c, 0);
      if (shapes == 2)
        (void)test_pair_compare(pair, a, b, ZEROS(TFRT_FLOAT32, DIMS(0, 1, 1, 1, 1)), 0);
      b = test_random_tensor(TFRT_FLOAT32, ((test_dims){b->rank, b->dims}));
      ck_assert(test_pair_compare(pair, a, b, c, 0));
    }
  }
  ck_assert_uint_gt(runs, 100);
  ck_assert_uint_gt(refusals, 10);
}
END_TEST

START_TEST(a_choice_by_a_comparison_joins_the_run_and_heeds_nan) {
  test_pair *pair = test_pair_create();
  test_pair_op(pair, "%when", comparisons[_i], "%x0, %x1", "");
  test_pair_op(pair, "%chosen", "SelectV2", "%when, %x0, %x2", "");
  test_pair_op(pair, "%flag", "Cast", "%when", "");
  test_pair_load(pair, test_runtime(TFRT_NO_WORKERS), "%chosen, %flag");
  ck_assert_uint_eq(test_count_ops(pair->fused, FUSED), 1);
  ck_assert_uint_eq(test_count_ops(pair->fused, "tf.SelectV2"), 0);
  ck_assert(test_pair_compare(pair, F32(DIMS(5, 1), NAN, -INFINITY, -0.0F, 0, 1),
                              F32(DIMS(4), NAN, -INFINITY, 0, 1), F32(SCALAR, INFINITY), 0));
}
END_TEST

START_TEST(ops_with_stricter_rules_keep_them_and_their_names) {
  test_pair *pair = test_pair_create();
  test_pair_constant(pair, "%three", F32(SCALAR, 3));
  test_pair_op(pair, "%cube", "Pow", "%x0, %three", "");
  test_pair_op(pair, "%biased", "BiasAdd", "%cube, %x1", "");
  test_pair_op(pair, "%clipped", "ClipByValue", "%biased, %x2, %three", "");
  test_pair_op(pair, "%sum", "AddN", "%clipped, %cube, %x2", "");
  test_pair_load(pair, test_runtime(TFRT_NO_WORKERS), "%sum");
  ck_assert_uint_eq(test_count_ops(pair->fused, FUSED), 1);
  ck_assert_uint_eq(test_count_ops(pair->fused, "tf.Pow") + test_count_ops(pair->fused, "tf.AddN"),
                    0);
  tfrt_tensor *matrix = test_random_tensor(TFRT_FLOAT32, DIMS(5, 3));
  tfrt_tensor *row = test_random_tensor(TFRT_FLOAT32, DIMS(3)), *scalar = F32(SCALAR, 0);
  const tfrt_signature *main = test_signature(pair->fused, "main");
  ASSERT_FAILS(TRY_CALL(main, INPUTS(matrix, scalar, matrix)), TFRT_INVALID_ARGUMENT,
               "BiasAdd at 4:");
  ASSERT_FAILS(TRY_CALL(main, INPUTS(matrix, row, row)), TFRT_INVALID_ARGUMENT,
               "ClipByValue at 5:");
  ASSERT_FAILS(TRY_CALL(main, INPUTS(matrix, row, scalar)), TFRT_INVALID_ARGUMENT, "AddN at 6:");
  ck_assert(test_pair_compare(pair, matrix, row, matrix, 0));
}
END_TEST

START_TEST(a_path_that_leaves_a_run_and_returns_splits_it) {
  test_pair *pair = test_pair_create();
  test_pair_op(pair, "%a", "Exp", "%x0", "");
  test_pair_op(pair, "%b", "Neg", "%a", "");
  test_pair_op(pair, "%outside", "Softmax", "%b", "");
  test_pair_op(pair, "%c", "Mul", "%outside, %a", "");
  test_pair_op(pair, "%d", "Sub", "%c, %b", "");
  test_pair_load(pair, test_runtime(TFRT_NO_WORKERS), "%d");
  ck_assert_uint_eq(test_count_ops(pair->fused, FUSED), 2);
  tfrt_tensor *x = test_random_tensor(TFRT_FLOAT32, DIMS(3, 40));
  ck_assert(test_pair_compare(pair, x, x, x, 0));
}
END_TEST

START_TEST(a_run_past_the_limit_is_cut) {
  enum { LENGTH = TFRT_MAX_FUSED_STEPS + 100 };
  test_pair *pair = test_pair_create();
  char name[16], operands[32];
  for (int i = 3; i < LENGTH; i++) {
    (void)snprintf(name, sizeof name, "%%x%d", i);
    (void)snprintf(operands, sizeof operands, "%%x%d, %%x%d", i - 1, i % 2);
    test_pair_op(pair, name, i % 3 ? "Sub" : "AddV2", operands, "");
  }
  test_pair_load(pair, test_runtime(TFRT_NO_WORKERS), name);
  ck_assert_uint_eq(test_count_ops(pair->fused, FUSED), 2);
  tfrt_tensor *small = test_random_tensor(TFRT_FLOAT32, DIMS(8));
  ck_assert(test_pair_compare(pair, small, small, small, 0));
  ck_assert(test_pair_compare(pair, small, test_random_tensor(TFRT_FLOAT32, DIMS(9, 8)), small, 0));
}
END_TEST

START_TEST(a_layout_too_large_for_the_cache_is_made_anew) {
  test_pair *pair = test_pair_create();
  char constant[16], name[16], operands[32];
  for (int i = 3; i < TFRT_MAX_RANK; i++) {
    tfrt_shape shape = {.rank = i};
    for (int axis = 0; axis < i; axis++) shape.dims[axis] = axis == 0 && i % 3 == 0 ? 2 : 1;
    (void)snprintf(constant, sizeof constant, "%%c%d", i);
    (void)snprintf(name, sizeof name, "%%x%d", i);
    (void)snprintf(operands, sizeof operands, "%%x%d, %%c%d", i - 1, i);
    test_pair_constant(pair, constant, test_random_tensor(TFRT_FLOAT32, dims_of(&shape)));
    test_pair_op(pair, name, "Sub", operands, "");
  }
  test_pair_load(pair, test_runtime(TFRT_NO_WORKERS), name);
  ck_assert_uint_eq(test_count_ops(pair->fused, FUSED), 1);
  for (int round = 0; round < 3; round++) {
    tfrt_tensor *x = test_random_tensor(TFRT_FLOAT32, DIMS(3));
    ck_assert(test_pair_compare(pair, x, x, x, 0));
  }
}
END_TEST

START_TEST(a_run_writes_its_parts_into_their_stack_or_concatenation) {
  bool stacks = _i % 2;
  int axis = _i / 2 - 2;
  char attribute[24];
  (void)snprintf(attribute, sizeof attribute, "axis = %d", axis);
  test_pair *pair = test_pair_create();
  test_pair_constant(pair, "%index", I32(SCALAR, axis));
  test_pair_op(pair, "%a", "Neg", "%x0", "");
  test_pair_op(pair, "%other", "Mul", "%a, %x0", "");
  test_pair_op(pair, "%b", "Tanh", "%other", "");
  test_pair_op(pair, "%c", "Exp", "%x1", "");
  test_pair_op(pair, "%d", "Abs", "%x2", "");
  test_pair_op(pair, "%whole", stacks ? "Pack" : "ConcatV2",
               stacks ? "%d, %b, %c, %a" : "%d, %b, %c, %a, %index", stacks ? attribute : "");
  test_pair_load(pair, test_runtime(2), "%whole, %other");
  ck_assert_uint_eq(test_count_ops(pair->fused, TFRT_FUSED_JOINED), 1);
  size_t answers = 0;
  for (int round = 0; round < 120; round++) {
    tfrt_shape shape = random_shape(round % 4, 5000), odd = shape;
    if (odd.rank && round % 3 == 0) odd.dims[test_random_between(0, odd.rank - 1)] = round / 12 % 3;
    tfrt_tensor *x = test_random_tensor(TFRT_FLOAT32, dims_of(&shape));
    tfrt_tensor *y = test_random_tensor(TFRT_FLOAT32, dims_of(&odd));
    for (int again = 0; again < 2; again++) answers += test_pair_compare(pair, x, y, x, 0);
    test_pair_compare(pair, y, y, y, 0);
  }
  ck_assert_uint_gt(answers, 30);
  tfrt_tensor *cube = ZEROS(TFRT_FLOAT32, DIMS(2, 2, 2));
  ASSERT_FAILS(TRY_CALL(test_signature(pair->fused, "main"), INPUTS(cube, F32(SCALAR, 1), cube)),
               TFRT_INVALID_ARGUMENT, stacks ? "Pack at 8:" : "ConcatV2 at 8:");
}
END_TEST

/* Atan ends a run, so the run may overwrite its results. One of them is read again later. */
static test_pair *join_of_dying_inputs(tfrt_runtime_options options) {
  test_pair *pair = test_pair_create();
  test_pair_op(pair, "%p", "Atan", "%x0", "");
  test_pair_op(pair, "%q", "Atan", "%x1", "");
  test_pair_op(pair, "%r", "Atan", "%x2", "");
  test_pair_op(pair, "%s", "Asinh", "%x0", "");
  test_pair_op(pair, "%a", "Neg", "%p", "");
  test_pair_op(pair, "%b", "Mul", "%q, %p", "");
  test_pair_op(pair, "%c", "Exp", "%r", "");
  test_pair_op(pair, "%d", "Abs", "%s", "");
  test_pair_op(pair, "%whole", "Pack", "%a, %b, %c, %d", "axis = 1");
  options.struct_size = sizeof options;
  options.worker_count = TFRT_NO_WORKERS;
  tfrt_runtime *runtime;
  ASSERT_OK(tfrt_runtime_create(&options, &runtime));
  test_pair_load(pair, runtime, "%whole");
  tfrt_runtime_release(runtime);
  ck_assert_uint_eq(test_count_ops(pair->fused, TFRT_FUSED_JOINED), 1);
  return pair;
}

START_TEST(parts_that_alternate_are_made_over_their_inputs) {
  enum { ROWS = 250, COLUMNS = 256, PART_BYTES = ROWS * COLUMNS * sizeof(float) };
  test_pair *pair =
      join_of_dying_inputs((tfrt_runtime_options){.memory_limit = 11 * (size_t)PART_BYTES});
  tfrt_tensor *x = test_random_tensor(TFRT_FLOAT32, DIMS(ROWS, COLUMNS));
  CALL(test_signature(pair->fused, "main"), INPUTS(x, x, x));

  pair = join_of_dying_inputs((tfrt_runtime_options){0});
  for (int64_t columns = 1; columns < 2000; columns *= 5) {
    tfrt_tensor *y = test_random_tensor(TFRT_FLOAT32, DIMS(3, columns));
    ck_assert(test_pair_compare(pair, y, test_random_tensor(TFRT_FLOAT32, DIMS(3, columns)), y, 0));
  }
}
END_TEST

START_TEST(a_whole_that_is_too_large_names_its_op) {
  test_pair *pair = join_of_dying_inputs((tfrt_runtime_options){.max_tensor_bytes = 1000});
  tfrt_tensor *x = ZEROS(TFRT_FLOAT32, DIMS(100, 1));
  ASSERT_FAILS(TRY_CALL(test_signature(pair->fused, "main"), INPUTS(x, x, x)),
               TFRT_RESOURCE_EXHAUSTED, "Pack at ");
}
END_TEST

static tfrt_status try_steps(tfrt_attr steps, int64_t result) {
  return TRY_RUN(
      FUSED, INPUTS(F32(SCALAR, 1)), OUTPUT_DTYPES(TFRT_FLOAT32),
      ATTRS({"steps", steps}, {"constants", tfrt_list_attr(NULL, 0)},
            LIST_ATTR("origins", tfrt_string_attr("only")), INTS_ATTR("results", result)));
}

#define STEP(...) test_ints_attr(TEST_ARRAY(int64_t, __VA_ARGS__))

START_TEST(a_damaged_program_is_refused) {
  ASSERT_OK(try_steps(STEP(TFRT_RULE_UNARY, TFRT_UNARY_NEG, 0, 0), 1));
  ASSERT_FAILS(try_steps(STEP(TFRT_RULE_UNARY, TFRT_UNARY_NEG, 0), 1), TFRT_INVALID_ARGUMENT,
               "integers");
  ASSERT_FAILS(try_steps(STEP(TFRT_RULE_UNARY, TFRT_UNARY_NEG, 1, 1), 1), TFRT_INVALID_ARGUMENT,
               "step 0");
  ASSERT_FAILS(try_steps(STEP(TFRT_RULE_SAME, TFRT_BINARY_LESS, 0, 0), 1), TFRT_INVALID_ARGUMENT,
               "step 0");
  ASSERT_FAILS(try_steps(STEP(TFRT_RULE_UNARY, TFRT_UNARY_NEG, 0, 0), 0), TFRT_INVALID_ARGUMENT,
               "result 0");
}
END_TEST

void add_tests(TCase *tests) {
  ADD_ISA_TEST(tests, random_graphs_give_the_same_bits_as_their_shapes_change);
  tcase_add_loop_test(tests, a_choice_by_a_comparison_joins_the_run_and_heeds_nan, 0,
                      TFRT_COUNT_OF(comparisons));
  tcase_add_test(tests, ops_with_stricter_rules_keep_them_and_their_names);
  tcase_add_test(tests, a_path_that_leaves_a_run_and_returns_splits_it);
  tcase_add_test(tests, a_run_past_the_limit_is_cut);
  tcase_add_test(tests, a_layout_too_large_for_the_cache_is_made_anew);
  tcase_add_loop_test(tests, a_run_writes_its_parts_into_their_stack_or_concatenation, 0, 10);
  tcase_add_test(tests, parts_that_alternate_are_made_over_their_inputs);
  tcase_add_test(tests, a_whole_that_is_too_large_names_its_op);
  tcase_add_test(tests, a_damaged_program_is_refused);
}
