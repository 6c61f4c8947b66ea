/* Inlining, folding, merging, specialising and freezing: what they remove, and what they must not.
 */
#include "base/text.h"
#include "support/program.h"

static tfrt_model *load_unfused(const char *program) {
  tfrt_model_options options = {sizeof options, .disable_fusion = true};
  return test_model(test_runtime(TFRT_NO_WORKERS),
                    test_write_file("program.mlir", program, strlen(program)), &options);
}

/* clang-format off */
/* `frozen` is only read, inside a loop. `counter` is written through a handle that a branch returns. */
static const char variables[] = MLIR(
  func.func @_tfrt_fallback_init() {
    %two = "tf.Const"() {value = dense<2.0> : tensor<f32>} : () -> tensor<f32>
    %frozen = "tf.VarHandleOp"() {shared_name = "frozen"} : () -> !R
    %counter = "tf.VarHandleOp"() {shared_name = "counter"} : () -> !R
    "tf.AssignVariableOp"(%frozen, %two) : (!R, tensor<f32>) -> ()
    "tf.AssignVariableOp"(%counter, %two) : (!R, tensor<f32>) -> ()
    return
  }
  func.func @scale(%n: !I) -> !F {
    %frozen = "tf.VarHandleOp"() {shared_name = "frozen"} : () -> !R
    %counter = "tf.VarHandleOp"() {shared_name = "counter"} : () -> !R
    %start = "tf.ReadVariableOp"(%counter) : (!R) -> !F
    %r:3 = "tf.While"(%n, %start, %frozen) {cond = @goes_on, body = @turn} : (!I, !F, !R) -> (!I, !F, !R)
    return %r#1 : !F
  }
  func.func private @goes_on(%n: !I, %x: !F, %v: !R) -> !I { return %n : !I }
  func.func private @turn(%n: !I, %x: !F, %v: !R) -> (!I, !F, !R) {
    %one = "tf.Const"() {value = dense<1> : tensor<i32>} : () -> tensor<i32>
    %next = "tf.Sub"(%n, %one) : (!I, tensor<i32>) -> !I
    %factor = "tf.ReadVariableOp"(%v) : (!R) -> !F
    %squared = "tf.Square"(%factor) : (!F) -> !F
    %y = "tf.Mul"(%x, %squared) : (!F, !F) -> !F
    %same = "tf.Identity"(%v) : (!R) -> !R
    return %next, %y, %same : !I, !F, !R
  }
  func.func @add(%which: !B, %x: !F) {
    %counter = "tf.VarHandleOp"() {shared_name = "counter", container = "localhost"} : () -> !R
    %v = "tf.If"(%which, %counter) {then_branch = @pass, else_branch = @pass} : (!B, !R) -> !R
    "tf.AssignAddVariableOp"(%v, %x) : (!R, !F) -> ()
    return
  }
  func.func private @pass(%v: !R) -> !R { return %v : !R });

static const char constants[] = MLIR(
  func.func @main(%fails: !B, %x: !I) -> (!I, !I) {
    %zero = "tf.Const"() {value = dense<0> : tensor<i32>} : () -> !I
    %a = "tf.Neg"(%x) : (!I) -> !I
    %b = "tf.Neg"(%x) : (!I) -> !I
    %unused = "tf.Abs"(%x) : (!I) -> !I
    %sum = "tf.AddV2"(%a, %b) : (!I, !I) -> !I
    %r = "tf.If"(%fails, %zero) {then_branch = @divide, else_branch = @invert} : (!B, !I) -> !I
    return %sum, %r : !I, !I
  }
  func.func private @divide(%x: !I) -> !I {
    %r = "tf.Div"(%x, %x) : (!I, !I) -> !I
    %size = "tf.Const"() {value = dense<[100000, 1000]> : tensor<2xi32>} : () -> !I
    %huge = "tf.Fill"(%size, %x) : (!I, !I) -> !I
    %sum = "tf.AddV2"(%r, %huge) : (!I, !I) -> !I
    return %sum : !I
  }
  func.func private @invert(%x: !I) -> !I {
    %r = "tf.Invert"(%x) : (!I) -> !I
    return %r : !I
  });

static const char randomness[] = MLIR(
  func.func @main() -> !F {
    %size = "tf.Const"() {value = dense<[4]> : tensor<1xi32>} : () -> !I
    %a = "tf.RandomUniform"(%size) : (!I) -> !F
    %b = "tf.RandomUniform"(%size) : (!I) -> !F
    %r = "tf.Sub"(%a, %b) : (!F, !F) -> !F
    return %r : !F
  });

static const char mismatch[] = MLIR(
  func.func @main(%x: !I) -> !F {
    %r = "tf.PartitionedCall"(%x) {f = @negate} : (!I) -> !F
    return %r : !F
  }
  func.func private @negate(%x: !F) -> !F {
    %r = "tf.Neg"(%x) : (!F) -> !F
    return %r : !F
  });

/* @down's loop runs @down again. The count is 2 to the power of n, less 1. */
static const char recursive_loop[] = MLIR(
  func.func @main(%n: !I) -> !I {
    %zero = "tf.Sub"(%n, %n) : (!I, !I) -> !I
    %r:2 = "tf.While"(%n, %zero) {cond = @goes_on, body = @down} : (!I, !I) -> (!I, !I)
    return %r#1 : !I
  }
  func.func private @goes_on(%n: !I, %count: !I) -> !I { return %n : !I }
  func.func private @down(%n: !I, %count: !I) -> (!I, !I) {
    %one = "tf.Const"() {value = dense<1> : tensor<i32>} : () -> !I
    %less = "tf.Sub"(%n, %one) : (!I, !I) -> !I
    %more = "tf.AddV2"(%count, %one) : (!I, !I) -> !I
    %r:2 = "tf.While"(%less, %more) {cond = @goes_on, body = @down} : (!I, !I) -> (!I, !I)
    return %less, %r#1 : !I, !I
  });

/* The write is in @a, which the unused call of @c reaches only around a cycle. */
static const char cycle_with_effect[] = MLIR(
  func.func @_tfrt_fallback_init() {
    %v = "tf.VarHandleOp"() {shared_name = "v"} : () -> !R
    %zero = "tf.Const"() {value = dense<0.0> : tensor<f32>} : () -> !F
    "tf.AssignVariableOp"(%v, %zero) : (!R, !F) -> ()
    return
  }
  func.func @first(%x: !F) { call @a(%x) : (!F) -> () return }
  func.func @main(%x: !F) -> !F {
    call @c(%x) : (!F) -> ()
    %v = "tf.VarHandleOp"() {shared_name = "v"} : () -> !R
    %r = "tf.ReadVariableOp"(%v) : (!R) -> !F
    return %r : !F
  }
  func.func private @a(%x: !F) {
    %v = "tf.VarHandleOp"() {shared_name = "v"} : () -> !R
    "tf.AssignAddVariableOp"(%v, %x) : (!R, !F) -> ()
    %zero = "tf.ZerosLike"(%x) : (!F) -> !F
    "tf.If"(%x, %zero) {then_branch = @c, else_branch = @stop} : (!F, !F) -> ()
    return
  }
  func.func private @c(%x: !F) {
    "tf.If"(%x, %x) {then_branch = @a, else_branch = @stop} : (!F, !F) -> ()
    return
  }
  func.func private @stop(%x: !F) { return });

/* Each Abs is the only user of its Neg, until the two of those are merged. */
static const char twins[] = MLIR(
  func.func @main(%x: !I) -> (!I, !I) {
    %a = "tf.Neg"(%x) : (!I) -> !I
    %b = "tf.Abs"(%a) : (!I) -> !I
    %c = "tf.Neg"(%x) : (!I) -> !I
    %d = "tf.Abs"(%c) : (!I) -> !I
    return %b, %d : !I, !I
  });

static const char loop_by_string[] = MLIR(
  func.func @main(%goes_on: i1) { "tfrt.while"(%goes_on) {body_fn = "turn"} : (i1) -> () return }
  func.func @turn() -> i1 { %stop = tfrt.constant.i1 false  return %stop : i1 });
/* clang-format on */

START_TEST(only_what_no_signature_writes_is_frozen) {
  tfrt_model *model = load_unfused(variables);
  ck_assert_uint_eq(test_count_ops(model, "tf.ReadVariableOp"), 1);
  ck_assert_uint_eq(test_count_ops(model, "tf.Square"), 0);
  ASSERT_TENSOR(CALL(test_signature(model, "scale"), INPUTS(I32(SCALAR, 2)))[0], F32(SCALAR, 32));
  ASSERT_OK(TRY_CALL(test_signature(model, "add"), INPUTS(BOOLS(SCALAR, true), F32(SCALAR, 1))));
  ASSERT_TENSOR(CALL(test_signature(model, "scale"), INPUTS(I32(SCALAR, 2)))[0], F32(SCALAR, 48));
}
END_TEST

START_TEST(a_fold_that_fails_or_grows_is_left_to_the_request) {
  tfrt_model *model = load_unfused(constants);
  ck_assert_uint_eq(test_count_ops(model, "tf.Neg"), 1);
  ck_assert_uint_eq(test_count_ops(model, "tf.Abs") + test_count_ops(model, "tf.Invert"), 0);
  ck_assert_uint_eq(test_count_ops(model, "tf.Fill"), 1);
  const tfrt_signature *main = test_signature(model, NULL);
  tfrt_tensor **outputs = CALL(main, INPUTS(BOOLS(SCALAR, false), I32(SCALAR, 3)));
  ASSERT_TENSOR(outputs[0], I32(SCALAR, -6));
  ASSERT_TENSOR(outputs[1], I32(SCALAR, -1));
  ASSERT_FAILS(TRY_CALL(main, INPUTS(BOOLS(SCALAR, true), I32(SCALAR, 3))), TFRT_INVALID_ARGUMENT,
               "Div");
}
END_TEST

START_TEST(random_ops_are_neither_folded_nor_merged) {
  ck_assert_uint_eq(test_count_ops(load_unfused(randomness), "tf.RandomUniform"), 2);
}
END_TEST

START_TEST(a_call_with_the_wrong_dtype_does_not_load) {
  ASSERT_FAILS(test_try_program(test_runtime(TFRT_NO_WORKERS), mismatch, NULL),
               TFRT_INVALID_ARGUMENT, "int32; expected float32");
}
END_TEST

START_TEST(calls_that_double_at_each_level_are_not_all_inlined) {
  tfrt_text text = tfrt_text_make(test_memory());
  tfrt_text_add(&text, TYPES "func.func private @f0(%x: !I) -> !I { return %x : !I }\n");
  for (int level = 1; level <= 60; level++) {
    tfrt_text_format(&text,
                     "func.func %s @f%d(%%x: !I) -> !I {\n"
                     "%%a = call @f%d(%%x) : (!I) -> !I\n"
                     "%%b = call @f%d(%%a) : (!I) -> !I\n"
                     "%%c = \"tf.Neg\"(%%b) : (!I) -> !I return %%c : !I }\n",
                     level < 60 ? "private" : "", level, level - 1, level - 1);
  }
  tfrt_model *model = load_unfused(tfrt_text_string(&text));
  tfrt_text_deinit(&text);
  ck_assert_uint_gt(test_count_ops(model, "tf.StatefulPartitionedCall") +
                        test_count_ops(model, "tf.PartitionedCall"),
                    0);
}
END_TEST

START_TEST(a_loop_may_run_its_own_body_again) {
  ASSERT_TENSOR(
      CALL(test_signature(load_unfused(recursive_loop), "main"), INPUTS(I32(SCALAR, 5)))[0],
      I32(SCALAR, 31));
}
END_TEST

START_TEST(an_effect_reaches_every_function_of_a_cycle) {
  ASSERT_TENSOR(
      CALL(test_signature(load_unfused(cycle_with_effect), "main"), INPUTS(F32(SCALAR, 3)))[0],
      F32(SCALAR, 3));
}
END_TEST

START_TEST(one_merge_leads_to_the_next) {
  ck_assert_uint_eq(test_count_ops(load_unfused(twins), "tf.Abs"), 1);
}
END_TEST

START_TEST(a_string_names_no_callee) {
  ASSERT_FAILS(test_try_program(test_runtime(TFRT_NO_WORKERS), loop_by_string, NULL),
               TFRT_INVALID_ARGUMENT, "'body_fn' must name a function");
}
END_TEST

START_TEST(folding_keeps_no_value_that_it_has_finished_with) {
  enum { STEPS = 41, BYTES = 1 << 18 };
  tfrt_text text = tfrt_text_make(test_memory());
  tfrt_text_format(&text,
                   TYPES
                   "func.func @main() -> (!I, !I) {\n"
                   "%%0 = \"tf.Const\"() {value = dense<1> : tensor<%zuxi32>} : () -> !I\n",
                   BYTES / sizeof(int32_t));
  /* A Cast to the same dtype gives the very tensor that it is given, and a later op must not free
   * that. */
  for (int i = 0; i < STEPS; i++)
    tfrt_text_format(&text, "%%%d = \"tf.%s\"(%%%d) : (!I) -> !I\n", i + 1, i == 3 ? "Cast" : "Neg",
                     i);
  tfrt_text_format(&text, "return %%3, %%%d : !I, !I }", STEPS);
  tfrt_runtime *runtime = test_runtime(TFRT_NO_WORKERS);
  size_t before = tfrt_memory_in_use(test_memory());
  tfrt_model *model = test_program(runtime, tfrt_text_string(&text));
  tfrt_text_deinit(&text);
  ck_assert_uint_eq(test_count_ops(model, "tf.Neg"), 0);
  ck_assert_uint_lt(tfrt_memory_in_use(test_memory()) - before, (size_t)6 * BYTES);
  tfrt_tensor **outputs = CALL(test_signature(model, "main"));
  ck_assert_int_eq(((const int32_t *)outputs[0]->data)[9], -1);
  ck_assert_int_eq(((const int32_t *)outputs[1]->data)[9], 1);
}
END_TEST

/* Each loop's test is copied twice, and holds the loop of the level below. */
START_TEST(tests_that_double_at_each_level_are_not_all_copied) {
  enum { LEVELS = 40 };
  tfrt_text text = tfrt_text_make(test_memory());
  tfrt_text_add(&text, TYPES
                "func.func private @f0(%x: !I) -> !I { %y = \"tf.ZerosLike\"(%x) : (!I) -> !I "
                "return %y : !I }\n");
  for (int level = 1; level <= LEVELS; level++) {
    tfrt_text_format(
        &text,
        "func.func %s @f%d(%%x: !I) -> !I {\n"
        "%%r = \"tf.While\"(%%x) {cond = @f%d, body = @f0} : (!I) -> !I return %%r : !I }\n",
        level < LEVELS ? "private" : "", level, level - 1);
  }
  tfrt_model *model = load_unfused(tfrt_text_string(&text));
  tfrt_text_deinit(&text);
  ASSERT_TENSOR(CALL(test_signature(model, NULL), INPUTS(I32(SCALAR, 0)))[0], I32(SCALAR, 0));
}
END_TEST

void add_tests(TCase *tests) {
  tcase_add_test(tests, only_what_no_signature_writes_is_frozen);
  tcase_add_test(tests, a_fold_that_fails_or_grows_is_left_to_the_request);
  tcase_add_test(tests, folding_keeps_no_value_that_it_has_finished_with);
  tcase_add_test(tests, one_merge_leads_to_the_next);
  tcase_add_test(tests, a_loop_may_run_its_own_body_again);
  tcase_add_test(tests, an_effect_reaches_every_function_of_a_cycle);
  tcase_add_test(tests, a_string_names_no_callee);
  tcase_add_test(tests, tests_that_double_at_each_level_are_not_all_copied);
  tcase_add_test(tests, random_ops_are_neither_folded_nor_merged);
  tcase_add_test(tests, a_call_with_the_wrong_dtype_does_not_load);
  tcase_add_test(tests, calls_that_double_at_each_level_are_not_all_inlined);
}
