/* Calls, branches, loops and streams, and how requests stop. */
#include "executor/plan.h"
#include "api/signature.h"
#include "base/text.h"
#include "support/program.h"

/* clang-format off */
/* Swaps a and b, `n` times; endlessly if `n` is negative. */
static const char swaps[] = MLIR(
  func.func @main(%n: !I, %a: !F, %b: !F) -> (!F, !F) {
    %r:3 = "tf.While"(%n, %a, %b) {cond = @goes_on, body = @swap} : (!I, !F, !F) -> (!I, !F, !F)
    return %r#1, %r#2 : !F, !F
  }
  func.func private @goes_on(%n: !I, %a: !F, %b: !F) -> !I { return %n : !I }
  func.func private @swap(%n: !I, %a: !F, %b: !F) -> (!I, !F, !F) {
    %step = "tf.Const"() {value = dense<1> : tensor<i32>} : () -> tensor<i32>
    %less = "tf.Sub"(%n, %step) : (!I, tensor<i32>) -> !I
    %floor = "tf.Const"() {value = dense<-1> : tensor<i32>} : () -> tensor<i32>
    %next = "tf.Maximum"(%less, %floor) : (!I, tensor<i32>) -> !I
    return %next, %b, %a : !I, !F, !F
  });

static const char recursion[] = MLIR(
  func.func @sum(%n: !I) -> !I {
    %r = "tf.If"(%n, %n) {then_branch = @more, else_branch = @done} : (!I, !I) -> !I
    return %r : !I
  }
  func.func private @done(%n: !I) -> !I { return %n : !I }
  func.func private @more(%n: !I) -> !I {
    %one = "tf.Const"() {value = dense<1> : tensor<i32>} : () -> tensor<i32>
    %less = "tf.Sub"(%n, %one) : (!I, tensor<i32>) -> !I
    %rest = "tf.PartitionedCall"(%less) {f = @sum} : (!I) -> !I
    %r = "tf.AddV2"(%n, %rest) : (!I, !I) -> !I
    return %r : !I
  });

static const char cases[] = MLIR(
  func.func @main(%i: !I, %x: !F) -> (!F, !F) {
    %r:2 = "tf.Case"(%i, %x, %x) {branches = [@first, @last]} : (!I, !F, !F) -> (!F, !F)
    return %r#0, %r#1 : !F, !F
  }
  func.func private @first(%x: !F, %unused: !F) -> (!F, !F) { return %x, %x : !F, !F }
  func.func private @last(%x: !F, %y: !F) -> (!F, !F) {
    %negated = "tf.Neg"(%x) : (!F) -> !F
    %squared = "tf.Mul"(%y, %y) : (!F, !F) -> !F
    return %negated, %squared : !F, !F
  });

/* Each turn is x = x a + x b, whose products are streams of their own. */
static const char products[] = MLIR(
  func.func @main(%n: !I, %x: !F, %a: !F, %b: !F) -> !F {
    %r:4 = "tf.While"(%n, %x, %a, %b) {cond = @goes_on, body = @turn} : (!I, !F, !F, !F) -> (!I, !F, !F, !F)
    return %r#1 : !F
  }
  func.func private @goes_on(%n: !I, %x: !F, %a: !F, %b: !F) -> !I { return %n : !I }
  func.func private @turn(%n: !I, %x: !F, %a: !F, %b: !F) -> (!I, !F, !F, !F) {
    %one = "tf.Const"() {value = dense<1> : tensor<i32>} : () -> tensor<i32>
    %next = "tf.Sub"(%n, %one) : (!I, tensor<i32>) -> !I
    %p = "tf.MatMul"(%x, %a) : (!F, !F) -> !F
    %q = "tf.MatMul"(%x, %b) : (!F, !F) -> !F
    %y = "tf.Maximum"(%p, %q) : (!F, !F) -> !F
    return %next, %y, %a, %b : !I, !F, !F, !F
  });

/* A loop of products that never ends, and a product beside it. */
static const char endless_beside[] = MLIR(
  func.func @main(%goes_on: !B, %x: !F, %y: !F) -> (!F, !F) {
    %r:2 = "tf.While"(%goes_on, %x) {cond = @test, body = @square} : (!B, !F) -> (!B, !F)
    %p = "tf.MatMul"(%x, %y) : (!F, !F) -> !F
    return %r#1, %p : !F, !F
  }
  func.func private @test(%goes_on: !B, %x: !F) -> !B { return %goes_on : !B }
  func.func private @square(%goes_on: !B, %x: !F) -> (!B, !F) {
    %y = "tf.MatMul"(%x, %x) : (!F, !F) -> !F
    return %goes_on, %y : !B, !F
  });
/* clang-format on */

static const tfrt_signature *entry(int setting, const char *program) {
  return test_signature(test_program(test_runtime(test_worker_setting(setting)), program), NULL);
}

START_TEST(a_loop_may_swap_its_values) {
  const tfrt_signature *main = entry(_i, swaps);
  tfrt_tensor *values[] = {F32(SCALAR, 1), F32(DIMS(2), 2, 3)};
  for (int turns = 0; turns < 4; turns++) {
    tfrt_tensor **outputs = CALL(main, INPUTS(I32(SCALAR, turns), values[0], values[1]));
    ASSERT_TENSOR(outputs[0], values[turns % 2]);
    ASSERT_TENSOR(outputs[1], values[1 - turns % 2]);
  }
}
END_TEST

START_TEST(a_deadline_stops_an_endless_loop) {
  const tfrt_signature *main = entry(_i, swaps);
  tfrt_tensor *x = F32(SCALAR, 1);
  tfrt_run_options options = {sizeof options, .timeout_ns = 2000000};
  ASSERT_FAILS(TRY_CALL(main, INPUTS(I32(SCALAR, -1), x, x), &options), TFRT_DEADLINE_EXCEEDED,
               "deadline");
  ck_assert(tfrt_tensor_is_unique(x));
  ASSERT_TENSOR(CALL(main, INPUTS(I32(SCALAR, 2), x, x))[0], x);
}
END_TEST

START_TEST(cancelling_stops_an_endless_loop) {
  tfrt_tensor *x = F32(SCALAR, 1), *inputs[] = {I32(SCALAR, -1), x, x};
  tfrt_future *future;
  ASSERT_OK(tfrt_signature_start(entry(_i, swaps), NULL, inputs, 3, &future));
  ck_assert(!tfrt_future_wait_for(future, 1000000));
  tfrt_future_cancel(future);
  ASSERT_FAILS(tfrt_future_wait(future), TFRT_CANCELLED, "");
  ck_assert(tfrt_tensor_is_unique(x));
  tfrt_future_release(future);
}
END_TEST

START_TEST(deep_recursion_needs_no_stack_and_has_a_limit) {
  const tfrt_signature *sum = entry(0, recursion);
  ASSERT_TENSOR(CALL(sum, INPUTS(I32(SCALAR, 40000)))[0], I32(SCALAR, 800020000));
  ASSERT_FAILS(TRY_CALL(sum, INPUTS(I32(SCALAR, -1))), TFRT_RESOURCE_EXHAUSTED, "limit of 100000");
}
END_TEST

START_TEST(a_case_out_of_range_takes_the_last_branch) {
  const tfrt_signature *main = entry(0, cases);
  tfrt_tensor *x = F32(SCALAR, 3);
  ASSERT_TENSOR(CALL(main, INPUTS(I32(SCALAR, 0), x))[1], x);
  for (int index = -1; index < 6; index += 2) {
    tfrt_tensor **outputs = CALL(main, INPUTS(I32(SCALAR, index), x));
    ASSERT_TENSOR(outputs[0], F32(SCALAR, -3));
    ASSERT_TENSOR(outputs[1], F32(SCALAR, 9));
  }
  ASSERT_FAILS(TRY_CALL(main, INPUTS(I32(DIMS(1), 0), x)), TFRT_INVALID_ARGUMENT, "int32 scalar");
}
END_TEST

static tfrt_tensor *scaled_identity(int64_t size, float scale) {
  tfrt_tensor *matrix = ZEROS(TFRT_FLOAT32, DIMS(size, size));
  for (int64_t i = 0; i < size; i++) ((float *)matrix->data)[i * size + i] = scale;
  return matrix;
}

START_TEST(streams_in_a_loop_give_the_answer_and_survive_a_failure) {
  enum { SIZE = 100 }; /* Large enough for another thread to take a stream. */
  const tfrt_signature *main = entry(_i, products);
  tfrt_tensor *one = scaled_identity(SIZE, 1), *two = scaled_identity(SIZE, 2),
              *turns = I32(SCALAR, 4);
  for (int round = 0; round < 3; round++) {
    ASSERT_FAILS(TRY_CALL(main, INPUTS(turns, one, one, scaled_identity(3, 1))),
                 TFRT_INVALID_ARGUMENT, "MatMul");
    ASSERT_TENSOR(CALL(main, INPUTS(turns, one, one, two))[0], scaled_identity(SIZE, 16));
  }
  ck_assert(tfrt_tensor_is_unique(one));
}
END_TEST

static size_t streams_for_towers(int towers, const char *op) {
  tfrt_text text = tfrt_text_make(test_memory());
  tfrt_text_add(&text, TYPES "func.func @main(%x: !F, %sum0: !F) -> !F {\n");
  for (int i = 0; i < towers; i++) {
    tfrt_text_format(&text,
                     "%%w%d = \"tf.Const\"() {value = dense<%d.0> : tensor<64x64xf32>} : () -> "
                     "tensor<64x64xf32>\n"
                     "%%a%d = \"%s\"(%%x, %%w%d) : (!F, tensor<64x64xf32>) -> !F\n"
                     "%%b%d = \"%s\"(%%a%d, %%w%d) : (!F, tensor<64x64xf32>) -> !F\n"
                     "%%sum%d = \"tf.Atan2\"(%%sum%d, %%b%d) : (!F, !F) -> !F\n",
                     i, i + 2, i, op, i, i, op, i, i, i + 1, i, i);
  }
  tfrt_text_format(&text, "return %%sum%d : !F }", towers);
  size_t count = entry(0, tfrt_text_string(&text))->callable->stream_count;
  tfrt_text_deinit(&text);
  return count;
}

START_TEST(only_independent_heavy_work_gets_streams) {
  ck_assert_uint_eq(streams_for_towers(1, "tf.MatMul"), 1);
  ck_assert_uint_eq(streams_for_towers(5, "tf.MatMul"), 5);
  ck_assert_uint_eq(streams_for_towers(5, "tf.FloorMod"), 1);
}
END_TEST

START_TEST(kernels_flush_denormals_and_the_hosts_mode_returns) {
  tfrt_tensor *index = I32(SCALAR, 1), *tiny = F32(SCALAR, 1e-20F);
  ASSERT_TENSOR(CALL(entry(0, cases), INPUTS(index, tiny))[1], F32(SCALAR, 0));
  volatile float value = 1e-20F;
  ck_assert(value * value > 0);
}
END_TEST

START_TEST(endless_loops_on_every_worker_leave_room_for_other_requests) {
  enum { LOOPS = 3 };
  tfrt_runtime *runtime = test_runtime(test_worker_setting(_i));
  const tfrt_signature *main = test_signature(test_program(runtime, swaps), NULL);
  tfrt_tensor *x = F32(SCALAR, 1), *endless[] = {I32(SCALAR, -1), x, x};
  tfrt_future *loops[LOOPS], *brief;
  for (int i = 0; i < LOOPS; i++)
    ASSERT_OK(tfrt_signature_start(main, NULL, endless, 3, &loops[i]));
  ASSERT_OK(tfrt_signature_start(main, NULL, (tfrt_tensor *[]){I32(SCALAR, 2), x, x}, 3, &brief));
  if (_i == 0) ck_assert_int_eq(tfrt_runtime_poll(runtime), 0);
  ASSERT_OK(tfrt_future_wait(brief));
  tfrt_future_release(brief);
  for (int i = LOOPS; i-- > 0;) {
    tfrt_future_cancel(loops[i]);
    ASSERT_FAILS(tfrt_future_wait(loops[i]), TFRT_CANCELLED, "");
    tfrt_future_release(loops[i]);
  }
}
END_TEST

START_TEST(an_error_in_another_stream_stops_an_endless_loop) {
  ASSERT_FAILS(TRY_CALL(entry(_i, endless_beside),
                        INPUTS(BOOLS(SCALAR, true), F32(DIMS(1, 1), 1), F32(DIMS(2, 1), 1, 2))),
               TFRT_INVALID_ARGUMENT, "MatMul");
}
END_TEST

void add_tests(TCase *tests) {
  tcase_add_loop_test(tests, a_loop_may_swap_its_values, 0, 2);
  tcase_add_loop_test(tests, a_deadline_stops_an_endless_loop, 0, 2);
  tcase_add_loop_test(tests, cancelling_stops_an_endless_loop, 0, TEST_WORKER_SETTINGS);
  tcase_add_test(tests, deep_recursion_needs_no_stack_and_has_a_limit);
  tcase_add_test(tests, a_case_out_of_range_takes_the_last_branch);
  tcase_add_loop_test(tests, streams_in_a_loop_give_the_answer_and_survive_a_failure, 0,
                      TEST_WORKER_SETTINGS);
  tcase_add_test(tests, only_independent_heavy_work_gets_streams);
  tcase_add_test(tests, kernels_flush_denormals_and_the_hosts_mode_returns);
  tcase_add_loop_test(tests, endless_loops_on_every_worker_leave_room_for_other_requests, 0, 3);
  tcase_add_loop_test(tests, an_error_in_another_stream_stops_an_endless_loop, 0, 2);
}
