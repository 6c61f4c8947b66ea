/* The limits that a host sets. Up to one all is well, and past it the refusal names it. */
#include "support/program.h"

/* clang-format off */
static const char program[] = MLIR(
  func.func @fill(%dims: !I) -> !I {
    %one = "tf.Const"() {value = dense<1> : tensor<i32>} : () -> !I
    %r = "tf.Fill"(%dims, %one) : (!I, !I) -> !I
    return %r : !I
  }
  func.func @match(%text: !S) -> !B {
    %r = "tf.StaticRegexFullMatch"(%text) {pattern = "(a|aa)*[bc]"} : (!S) -> !B
    return %r : !B
  }
  func.func @descend(%n: !I) -> !I {
    %r = "tf.If"(%n, %n) {then_branch = @deeper, else_branch = @stop} : (!I, !I) -> !I
    return %r : !I
  }
  func.func private @stop(%n: !I) -> !I { return %n : !I }
  func.func private @deeper(%n: !I) -> !I {
    %one = "tf.Const"() {value = dense<1> : tensor<i32>} : () -> !I
    %less = "tf.Sub"(%n, %one) : (!I, !I) -> !I
    %r = "tf.PartitionedCall"(%less) {f = @descend} : (!I) -> !I
    return %r : !I
  });
/* clang-format on */

static const tfrt_signature *under(tfrt_runtime_options limits, const char *name) {
  limits.struct_size = sizeof limits;
  limits.worker_count = TFRT_NO_WORKERS;
  tfrt_runtime *runtime;
  ASSERT_OK(tfrt_runtime_create(&limits, &runtime));
  tfrt_model *model = test_program(runtime, program);
  tfrt_runtime_release(runtime);
  return test_signature(model, name);
}

START_TEST(the_size_of_a_tensor) {
  const tfrt_signature *fill = under((tfrt_runtime_options){.max_tensor_bytes = 4000}, "fill");
  ck_assert_int_eq(CALL(fill, INPUTS(I32(DIMS(1), 1000)))[0]->count, 1000);
  ASSERT_FAILS(TRY_CALL(fill, INPUTS(I32(DIMS(1), 1001))), TFRT_RESOURCE_EXHAUSTED,
               "max_tensor_bytes of 4000");
}
END_TEST

START_TEST(the_memory_of_a_runtime) {
  const tfrt_signature *fill = under((tfrt_runtime_options){.memory_limit = 4000000}, "fill");
  ASSERT_FAILS(TRY_CALL(fill, INPUTS(I32(DIMS(1), 1000000))), TFRT_RESOURCE_EXHAUSTED,
               "memory_limit of 4000000");
  ck_assert_int_eq(CALL(fill, INPUTS(I32(DIMS(1), 1000)))[0]->count, 1000);
}
END_TEST

START_TEST(the_depth_of_calls) {
  const tfrt_signature *descend = under((tfrt_runtime_options){.max_call_depth = 50}, "descend");
  ASSERT_TENSOR(CALL(descend, INPUTS(I32(SCALAR, 20)))[0], I32(SCALAR, 0));
  ASSERT_FAILS(TRY_CALL(descend, INPUTS(I32(SCALAR, 51))), TFRT_RESOURCE_EXHAUSTED,
               "50 (max_call_depth)");
}
END_TEST

START_TEST(the_work_of_a_regular_expression) {
  tfrt_tensor *text = STRINGS(SCALAR, "aaaaaaaaaaaaaaaaaaaa");
  ASSERT_TENSOR(CALL(under((tfrt_runtime_options){0}, "match"), INPUTS(text))[0],
                BOOLS(SCALAR, false));
  ASSERT_FAILS(
      TRY_CALL(under((tfrt_runtime_options){.max_regex_steps = 10}, "match"), INPUTS(text)),
      TFRT_RESOURCE_EXHAUSTED, "2010 steps (max_regex_steps");
}
END_TEST

void add_tests(TCase *tests) {
  tcase_add_test(tests, the_size_of_a_tensor);
  tcase_add_test(tests, the_memory_of_a_runtime);
  tcase_add_test(tests, the_depth_of_calls);
  tcase_add_test(tests, the_work_of_a_regular_expression);
}
