/* Running the lowered dialects, with each number of workers. */
#include "support/program.h"

static const tfrt_signature *load(int setting, const char *program, const char *name) {
  return test_signature(test_program(test_runtime(test_worker_setting(setting)), program), name);
}

#define LOWERED(...)                                                                          \
  "!T = !tfrt_fallback.tf_tensor !C = !tfrt.chain !P = !mlrt.promise !U = !mlrt.future !M = " \
  "!tf_mlrt.tensor\n" TYPES #__VA_ARGS__

/* clang-format off */
static const char scalars[] = LOWERED(
  func.func @power(%n: i32, %base: i32) -> i32 {
    %one = tfrt.constant.i32 1
    %r:2 = tfrt.repeat.i32 %n, %one, %base : i32, i32 {
      %next = tfrt.mul.i32 %one, %base
      tfrt.return %next, %base : i32, i32
    }
    tfrt.return %r#0 : i32
  }
  func.func @divide(%a: i32, %b: i32) -> (i32, i32) {
    %q, %r = tfrt.div.i32 %a, %b
    tfrt.return %q, %r : i32, i32
  }
  func.func @wait_for_division(%ch: !C, %a: i32) -> !C {
    %q, %r = tfrt.div.i32 %a, %a
    %done = tfrt.merge.chains %ch, %q : !C, i32
    tfrt.return %done : !C
  }
  func.func private @reciprocal(%a: i32) -> i32 {
    %hundred = tfrt.constant.i32 100
    %q, %r = tfrt.div.i32 %hundred, %a
    tfrt.return %q : i32
  }
  func.func @first(%a: i32, %b: i32) -> i32 {
    %x = tfrt.once @reciprocal(%a) : (i32) -> (i32)
    %y = tfrt.once @reciprocal(%b) : (i32) -> (i32)
    %sum = tfrt.add.i32 %x, %y
    tfrt.return %sum : i32
  });

static const char constants[] = LOWERED(
  func.func @main(%n: i64) -> (f32, !T, !T, !T) {
    %real = "tfrt.cast.i64_to_f32"(%n) : (i64) -> f32
    %each = "corert.const_string_tensor"() {shape = [2], value = ["a", "b"]} : () -> !T
    %same = "corert.const_string_tensor"() {shape = [1, 2], value = ["c"]} : () -> !T
    %copies:2 = "tfrt_fallback_async.copy_if_small"(%each) : (!T) -> (!T, !T)
    tfrt.return %real, %copies#0, %copies#1, %same : f32, !T, !T, !T
  });

static const char once_within_itself[] = LOWERED(
  func.func @main(%a: i32) -> i32 {
    %x = tfrt.once @inner(%a) : (i32) -> (i32)
    tfrt.return %x : i32
  }
  func.func private @inner(%a: i32) -> i32 {
    %x = tfrt.call @main(%a) : (i32) -> i32
    tfrt.return %x : i32
  });

static const char chains[] = LOWERED(
  func.func @_tfrt_resource_init(%ch: !C) -> !C {
    %zero = tfrt_fallback_async.const_dense_tensor dense<0.0> : tensor<f32>
    %ch1, %v = tfrt_fallback_async.executeop.seq(%ch) key(0) cost(1) device("") "tf.VarHandleOp"() {dtype = f32, shape = #corert.shape<>, shared_name = "v"} : 1
    %ch2 = tfrt_fallback_async.executeop.seq(%ch1) key(1) cost(1) device("") "tf.AssignVariableOp"(%v, %zero) {dtype = f32}
    %ch3 = tfrt_fallback_async.set_resource %ch2, %v {device = "", index = 0}
    tfrt.return %ch3 : !C
  }
  func.func private @add(%ch: !C, %v: !T, %x: !T) -> !C {
    %done = tfrt_fallback_async.executeop.seq(%ch) key(2) cost(1) device("") "tf.AssignAddVariableOp"(%v, %x) {dtype = f32}
    tfrt.return %done : !C
  }
  func.func private @skip(%ch: !C, %v: !T, %x: !T) -> !C { tfrt.return %ch : !C }
  func.func @main(%ch: !C, %flag: !T, %x: !T) -> (!C, !T, !T) {
    %ch1, %v = tfrt_fallback_async.get_resource %ch {device = "", indices = [0]} : (!C) -> (!C, !T)
    %ch2, %before = tfrt_fallback_async.executeop.seq(%ch1) key(3) cost(1) device("") "tf.ReadVariableOp"(%v) {dtype = f32} : 1
    %adds = tfrt_fallback_async.predicate %flag
    %ch3 = tfrt.cond %adds @add @skip(%ch2, %v, %x) : (!C, !T, !T) -> (!C)
    %ch4, %after = tfrt_fallback_async.executeop.seq(%ch3) key(3) cost(1) device("") "tf.ReadVariableOp"(%v) {dtype = f32} : 1
    tfrt.return %ch4, %before, %after : !C, !T, !T
  });

static const char futures[] = LOWERED(
  func.func private @stream(%later: !U, %out: !P) {
    %x = tf_mlrt.await %later
    %inverse = tf_mlrt.async_executeop(%x, %x) {node_def = "name: 'product' op: 'MatMul' attr { key: 'T' value { type: DT_FLOAT } }"} : (!M, !M) -> !U
    tf_mlrt.promise_future %out, %inverse
    return
  }
  func.func @main(%x: !M) -> !M {
    %p:2, %f:2 = "tf_mlrt.allocate_futures"() {num_futures = 2 : i32} : () -> (!P, !P, !U, !U)
    %h = mlrt.async(%f#0, %p#1) {callee = @stream} : (!U, !P) -> !mlrt.async_handle
    tf_mlrt.promise %p#0, %x
    %y = tf_mlrt.await %f#1
    mlrt.await_handle %h
    return %y : !M
  }
  func.func private @forget(%p: !P) { return }
  func.func @dropped() -> !M {
    %p, %f = "tf_mlrt.allocate_futures"() {num_futures = 1 : i32} : () -> (!P, !U)
    %h = mlrt.async(%p) {callee = @forget} : (!P) -> !mlrt.async_handle
    %y = tf_mlrt.await %f
    return %y : !M
  }
  func.func private @wait_for(%f: !U) {
    %x = tf_mlrt.await %f
    return
  }
  func.func @too_late(%x: !M) -> !M {
    %p, %f = "tf_mlrt.allocate_futures"() {num_futures = 1 : i32} : () -> (!P, !U)
    %y = tf_mlrt.await %f
    tf_mlrt.promise %p, %x
    return %y : !M
  }
  func.func private @idle() { return }
  func.func @circular(%x: !M) -> !M {
    %p, %f = "tf_mlrt.allocate_futures"() {num_futures = 1 : i32} : () -> (!P, !U)
    %h = mlrt.async(%f) {callee = @wait_for} : (!U) -> !mlrt.async_handle
    %other = mlrt.async() {callee = @idle} : () -> !mlrt.async_handle
    mlrt.await_handle %h
    tf_mlrt.promise %p, %x
    return %x : !M
  }
  func.func @typed(%x: !M) -> !F {
    %p, %f = "tf_mlrt.allocate_futures"() {num_futures = 1 : i32} : () -> (!P, !U)
    tf_mlrt.promise %p, %x
    %y = "tf_mlrt.tf_await"(%f) : (!U) -> !F
    return %y : !F
  });

/* Both loops compute a hash that depends on the order of their iterations. */
static const char loops[] = LOWERED(
  func.func private @mix(%hash: !I, %item: !I) -> !I {
    %factor = arith.constant dense<31> : tensor<i32>
    %0 = "tf.Mul"(%hash, %factor) : (!I, tensor<i32>) -> !I
    %1 = "tf.AddV2"(%0, %item) : (!I, !I) -> !I
    return %1 : !I
  }
  func.func private @map_body(%in: !U, %out: !P, %counter: !I, %i: !I, %items: !I) {
    %item = "tf.Gather"(%items, %i) : (!I, !I) -> !I
    %hash = "tf_mlrt.tf_await"(%in) : (!U) -> !I
    %next = call @mix(%hash, %item) : (!I, !I) -> !I
    "tf_mlrt.tf_promise"(%out, %next) : (!P, !I) -> ()
    return
  }
  func.func @map(%n: !I, %seed: !I, %items: !I) -> !I {
    %r = tf_mlrt.tf_map_fn(%n, %seed, %items) {body_fn = @map_body, num_tensor_list_or_flow_in = 1 : i32} : (!I, !I, !I) -> !I
    return %r : !I
  }
  func.func private @while_body(%again: !P, %i_in: !U, %i_out: !P, %in: !U, %out: !P, %n: !I, %items: !I) {
    %one = arith.constant dense<1> : tensor<i32>
    %i = "tf_mlrt.tf_await"(%i_in) : (!U) -> !I
    %next = "tf.AddV2"(%i, %one) : (!I, tensor<i32>) -> !I
    %more = "tf.Less"(%next, %n) : (!I, !I) -> !B
    "tf_mlrt.tf_promise"(%i_out, %next) : (!P, !I) -> ()
    "tf_mlrt.tf_promise"(%again, %more) : (!P, !B) -> ()
    call @map_body(%in, %out, %i, %i, %items) : (!U, !P, !I, !I, !I) -> ()
    return
  }
  func.func @while(%n: !I, %seed: !I, %items: !I) -> !I {
    %zero = arith.constant dense<0> : tensor<i32>
    %any = "tf.Less"(%zero, %n) : (tensor<i32>, !I) -> !B
    %r:5 = tf_mlrt.tf_async_while @while_body(%any, %zero, %seed, %n, %items) {invariant_size = 2 : i32} : (!B, !I, !I, !I, !I) -> (!U, !U, !U, !U, !U)
    %hash = "tf_mlrt.tf_await"(%r#2) : (!U) -> !I
    return %hash : !I
  });

static const char endless_once[] = LOWERED(
  func.func @main() { tfrt.once @main() : () -> () tfrt.return });

static const char bad_node[] = LOWERED(
  func.func @main() { %f = tf_mlrt.async_executeop() {node_def = "op: {"} : () -> !U return });
/* clang-format on */

START_TEST(scalars_repeat_and_divide) {
  const tfrt_signature *power = load(_i, scalars, "power");
  ASSERT_TENSOR(CALL(power, INPUTS(I32(SCALAR, 4), I32(SCALAR, 3)))[0], I32(SCALAR, 81));
  ASSERT_TENSOR(CALL(power, INPUTS(I32(SCALAR, -4), I32(SCALAR, 3)))[0], I32(SCALAR, 1));
  const tfrt_signature *divide = load(_i, scalars, "divide");
  tfrt_tensor **results = CALL(divide, INPUTS(I32(SCALAR, -7), I32(SCALAR, 2)));
  ASSERT_TENSOR(results[0], I32(SCALAR, -3));
  ASSERT_TENSOR(results[1], I32(SCALAR, -1));
  ASSERT_TENSOR(CALL(divide, INPUTS(I32(SCALAR, INT32_MIN), I32(SCALAR, -1)))[0],
                I32(SCALAR, INT32_MIN));
}
END_TEST

START_TEST(a_chain_fails_with_what_it_waits_for) {
  const tfrt_signature *wait = load(_i, scalars, "wait_for_division");
  ASSERT_OK(TRY_CALL(wait, INPUTS(I32(SCALAR, 1))));
  ASSERT_FAILS(TRY_CALL(wait, INPUTS(I32(SCALAR, 0))), TFRT_INVALID_ARGUMENT, "Divide by zero");
}
END_TEST

START_TEST(once_keeps_its_first_results_or_error) {
  const tfrt_signature *first = load(_i, scalars, "first");
  ASSERT_TENSOR(CALL(first, INPUTS(I32(SCALAR, 5), I32(SCALAR, 0)))[0], I32(SCALAR, 40));
  ASSERT_TENSOR(CALL(first, INPUTS(I32(SCALAR, 1), I32(SCALAR, 1)))[0], I32(SCALAR, 40));
  first = load(_i, scalars, "first");
  for (int a = 0; a < 2; a++)
    ASSERT_FAILS(TRY_CALL(first, INPUTS(I32(SCALAR, a), I32(SCALAR, 1))), TFRT_INVALID_ARGUMENT,
                 "Divide by zero");
  ASSERT_FAILS(test_try_program(test_runtime(TFRT_NO_WORKERS), endless_once, NULL),
               TFRT_INVALID_ARGUMENT, "comes back");
}
END_TEST

START_TEST(chains_order_effects_and_dtypes_are_checked) {
  const tfrt_signature *main = load(_i, chains, "main");
  tfrt_tensor **results = CALL(main, INPUTS(STRINGS(SCALAR, "yes"), F32(SCALAR, 2)));
  ASSERT_TENSOR(results[0], F32(SCALAR, 0));
  ASSERT_TENSOR(results[1], F32(SCALAR, 2));
  ASSERT_TENSOR(CALL(main, INPUTS(I64(SCALAR, 0), I32(SCALAR, 2)))[1], F32(SCALAR, 2));
  ASSERT_FAILS(TRY_CALL(main, INPUTS(I64(SCALAR, 1), I32(SCALAR, 2))), TFRT_INVALID_ARGUMENT,
               "int32");
  ASSERT_FAILS(TRY_CALL(main, INPUTS(ZEROS(TFRT_FLOAT16, SCALAR), F32(SCALAR, 2))),
               TFRT_INVALID_ARGUMENT, "neither true nor false");
}
END_TEST

START_TEST(a_stream_awaits_what_its_caller_promises_later) {
  const tfrt_signature *main = load(_i, futures, "main");
  for (int round = 0; round < 20; round++) {
    ASSERT_TENSOR(CALL(main, INPUTS(F32(DIMS(1, 1), 3)))[0], F32(DIMS(1, 1), 9));
    ASSERT_FAILS(TRY_CALL(main, INPUTS(F32(DIMS(1, 2), 3, 4))), TFRT_INVALID_ARGUMENT, "product");
  }
}
END_TEST

START_TEST(misused_futures_fail) {
  ASSERT_FAILS(test_try_call(&(test_call){load(_i, futures, "dropped")}, NULL), TFRT_INTERNAL,
               "dropped");
  const tfrt_signature *typed = load(_i, futures, "typed");
  ASSERT_TENSOR(CALL(typed, INPUTS(F32(SCALAR, 1)))[0], F32(SCALAR, 1));
  ASSERT_FAILS(TRY_CALL(typed, INPUTS(I64(SCALAR, 1))), TFRT_INVALID_ARGUMENT, "int64");
}
END_TEST

START_TEST(an_asynchronous_op_with_a_bad_node_fails_the_load) {
  ASSERT_FAILS(test_try_program(test_runtime(TFRT_NO_WORKERS), bad_node, NULL), TFRT_DATA_LOSS,
               "'node_def'");
}
END_TEST

START_TEST(overlapping_iterations_keep_their_order) {
  enum { COUNT = 200 };
  tfrt_tensor *items = test_random_tensor(TFRT_INT32, DIMS(COUNT));
  for (int is_map = 0; is_map < 2; is_map++) {
    const tfrt_signature *loop = load(_i, loops, is_map ? "map" : "while");
    uint32_t hash = 7;
    for (int n = -1; n <= COUNT; n++) {
      if (n > 0) hash = hash * 31 + ((const uint32_t *)items->data)[n - 1];
      if (n > 10 && n < COUNT) continue;
      ASSERT_TENSOR(CALL(loop, INPUTS(I32(SCALAR, n), I32(SCALAR, 7), items))[0],
                    I32(SCALAR, (int32_t)hash));
    }
    ASSERT_FAILS(TRY_CALL(loop, INPUTS(I32(SCALAR, INT32_MAX), I32(SCALAR, 7), items)),
                 TFRT_INVALID_ARGUMENT, "Gather");
  }
}
END_TEST

START_TEST(functions_that_await_each_other_fail) {
  tfrt_tensor *x = F32(SCALAR, 1);
  ASSERT_FAILS(TRY_CALL(load(_i, futures, "too_late"), INPUTS(x)), TFRT_INTERNAL, "deadlock");
  const tfrt_signature *circular = load(_i, futures, "circular");
  for (int i = 0; i < 200; i++)
    ASSERT_FAILS(TRY_CALL(circular, INPUTS(x)), TFRT_INTERNAL, "deadlock");
}
END_TEST

START_TEST(casts_strings_and_copies) {
  tfrt_tensor **results = CALL(load(0, constants, "main"), INPUTS(I64(SCALAR, 7)));
  ASSERT_TENSOR(results[0], F32(SCALAR, 7));
  ASSERT_TENSOR(results[1], STRINGS(DIMS(2), "a", "b"));
  ASSERT_TENSOR(results[2], results[1]);
  ASSERT_TENSOR(results[3], STRINGS(DIMS(1, 2), "c", "c"));
}
END_TEST

START_TEST(a_function_cannot_wait_for_its_own_only_run) {
  ASSERT_FAILS(test_try_program(test_runtime(TFRT_NO_WORKERS), once_within_itself, NULL),
               TFRT_INVALID_ARGUMENT, "comes back to it");
}
END_TEST

void add_tests(TCase *tests) {
  tcase_add_test(tests, casts_strings_and_copies);
  tcase_add_test(tests, a_function_cannot_wait_for_its_own_only_run);
  tcase_add_loop_test(tests, scalars_repeat_and_divide, 0, TEST_WORKER_SETTINGS);
  tcase_add_loop_test(tests, a_chain_fails_with_what_it_waits_for, 0, TEST_WORKER_SETTINGS);
  tcase_add_loop_test(tests, once_keeps_its_first_results_or_error, 0, TEST_WORKER_SETTINGS);
  tcase_add_loop_test(tests, chains_order_effects_and_dtypes_are_checked, 0, TEST_WORKER_SETTINGS);
  tcase_add_loop_test(tests, a_stream_awaits_what_its_caller_promises_later, 0,
                      TEST_WORKER_SETTINGS);
  tcase_add_loop_test(tests, misused_futures_fail, 0, TEST_WORKER_SETTINGS);
  tcase_add_test(tests, an_asynchronous_op_with_a_bad_node_fails_the_load);
  tcase_add_loop_test(tests, overlapping_iterations_keep_their_order, 0, TEST_WORKER_SETTINGS);
  tcase_add_loop_test(tests, functions_that_await_each_other_fail, 0, TEST_WORKER_SETTINGS);
}
