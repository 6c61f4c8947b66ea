/* Our variables and tables in TensorFlow's ops, and its own resources in our plans. */
#include "ops/fallback/with_library.h"

/* clang-format off */
static const char VARIABLE[] = PROGRAM(
  func.func @assign(%x: !F) {
    %v = "tf.VarHandleOp"() {shared_name = "v"} : () -> !R
    "tf.AssignVariableOp"(%v, %x) : (!R, !F) -> ()
    return
  }
  func.func @invert_then_assign(%x: !F) -> !F {
    %v = "tf.VarHandleOp"() {shared_name = "v"} : () -> !R
    %inverse = "tf.MatrixInverse"(%x) : (!F) -> !F
    "tf.AssignVariableOp"(%v, %x) : (!R, !F) -> ()
    return %inverse : !F
  }
  func.func @read() -> !F {
    %v = "tf.VarHandleOp"() {shared_name = "v"} : () -> !R
    %x = "tf.ReadVariableOp"(%v) : (!R) -> !F
    return %x : !F
  }
  func.func @step(%rate: !F, %zero: !F, %gradient: !F) -> (!F, !F) {
    %v = "tf.VarHandleOp"() {shared_name = "v"} : () -> !R
    %before = "tf.ReadVariableOp"(%v) : (!R) -> !F
    "tf.ResourceApplyProximalGradientDescent"(%v, %rate, %zero, %zero, %gradient)
        : (!R, !F, !F, !F, !F) -> ()
    %after = "tf.ReadVariableOp"(%v) : (!R) -> !F
    return %before, %after : !F, !F
  });

static const char REFERENCE[] = PROGRAM(
  !Ref = tensor<*x!tf_type.f32ref>
  func.func @main(%x: !F, %rate: !F, %zero: !F) -> !F {
    %v = "tf.VariableV2"() {shared_name = "v", shape = #tf_type.shape<2>, dtype = f32} : () -> !Ref
    %set = "tf.Assign"(%v, %x) : (!Ref, !F) -> !Ref
    %stepped = "tf.ApplyProximalGradientDescent"(%set, %rate, %zero, %zero, %x)
        : (!Ref, !F, !F, !F, !F) -> !Ref
    %y = "tf.Neg"(%stepped) : (!Ref) -> !F
    return %y : !F
  });

static const char QUEUE[] = PROGRAM(
  func.func @put(%x: !F) {
    %q = "tf.FIFOQueueV2"() {component_types = [f32], shared_name = "q"} : () -> !H
    "tf.QueueEnqueueV2"(%q, %x) : (!H, !F) -> ()
    return
  }
  func.func @take() -> !F {
    %q = "tf.FIFOQueueV2"() {component_types = [f32], shared_name = "q"} : () -> !H
    %x = "tf.QueueDequeueV2"(%q) : (!H) -> !F
    return %x : !F
  });

static const char RANDOM[] = PROGRAM(
  func.func @main(%shape: !I, %alpha: !F) -> (!F, !F) {
    %a = "tf.RandomGamma"(%shape, %alpha) {seed = 1, seed2 = 2} : (!I, !F) -> !F
    %b = "tf.RandomGamma"(%shape, %alpha) {seed = 1, seed2 = 2} : (!I, !F) -> !F
    return %a, %b : !F, !F
  });

static const char GENERATOR[] = PROGRAM(
  func.func @main(%seed: !L, %one: !L, %shape: !I, %half: !F) -> !L {
    %v = "tf.VarHandleOp"() {shared_name = "v", dtype = i64, shape = #tf_type.shape<3>} : () -> !H
    "tf.AssignVariableOp"(%v, %seed) : (!H, !L) -> ()
    %drawn = "tf.StatefulRandomBinomial"(%v, %one, %shape, %half, %half) : (!H, !L, !I, !F, !F) -> !F
    %state = "tf.ReadVariableOp"(%v) : (!H) -> !L
    return %state : !L
  });

static const char TABLE[] = PROGRAM(
  func.func private @add_id(%sum: !L, %word: !S, %table: !H, %absent: !L) -> !L {
    %id = "tf.LookupTableFindV2"(%table, %word, %absent) : (!H, !S, !L) -> !L
    %next = "tf.AddV2"(%sum, %id) : (!L, !L) -> !L
    return %next : !L
  }
  func.func @main(%keys: !S, %ids: !L, %words: !S, %zero: !L) -> (!L, !L) {
    %table = "tf.HashTableV2"() {key_dtype = !tf_type.string, value_dtype = i64, shared_name = "t"}
        : () -> !H
    %pairs = "tf.TensorSliceDataset"(%keys, %ids)
        {output_shapes = [#tf_type.shape<>, #tf_type.shape<>]} : (!S, !L) -> !V
    "tf.InitializeTableFromDataset"(%table, %pairs) : (!H, !V) -> ()
    %found = "tf.LookupTableFindV2"(%table, %words, %zero) : (!H, !S, !L) -> !L
    %data = "tf.TensorSliceDataset"(%words) {output_shapes = [#tf_type.shape<>]} : (!S) -> !V
    %sum = "tf.ReduceDataset"(%data, %zero, %table, %zero) {f = @add_id, Tstate = [i64],
        Targuments = [!tf_type.resource, i64], output_types = [i64],
        output_shapes = [#tf_type.shape<>]} : (!V, !L, !H, !L) -> !L
    return %found, %sum : !L, !L
  });

static const char WRITING_DATASET[] = PROGRAM(
  func.func private @count(%x: !F, %v: !R) -> !F {
    "tf.AssignAddVariableOp"(%v, %x) : (!R, !F) -> ()
    return %x : !F
  }
  func.func @main(%x: !F) -> !V {
    %v = "tf.VarHandleOp"() {shared_name = "v"} : () -> !R
    %data = "tf.TensorDataset"(%x) {output_shapes = [#tf_type.shape<>]} : (!F) -> !V
    %mapped = "tf.MapDataset"(%data, %v) {f = @count, output_types = [f32],
        output_shapes = [#tf_type.shape<>]} : (!V, !R) -> !V
    return %mapped : !V
  });
/* clang-format on */

START_TEST(an_op_writes_our_variable_but_not_what_was_read_from_it) {
  tfrt_model *model = load_program(VARIABLE);
  const tfrt_signature *step = test_signature(model, "step");
  tfrt_tensor *rate = F32(SCALAR, 0.5), *zero = F32(SCALAR, 0), *gradient = F32(DIMS(2), 2, 4);
  CALL(test_signature(model, "assign"), INPUTS(F32(DIMS(2), 10, 20)));
  tfrt_tensor **values = CALL(step, INPUTS(rate, zero, gradient));
  ASSERT_TENSOR(values[0], F32(DIMS(2), 10, 20));
  ASSERT_TENSOR(values[1], F32(DIMS(2), 9, 18));
  ASSERT_FAILS(TRY_CALL(step, INPUTS(rate, zero, rate)), TFRT_INVALID_ARGUMENT, "same shape");

  tfrt_future *futures[16];
  for (size_t i = 0; i < TFRT_COUNT_OF(futures); i++) {
    ASSERT_OK(
        tfrt_signature_start(step, NULL, (tfrt_tensor *[]){rate, zero, gradient}, 3, &futures[i]));
  }
  for (size_t i = 0; i < TFRT_COUNT_OF(futures); i++) {
    tfrt_tensor *outputs[2];
    ASSERT_OK(tfrt_future_outputs(futures[i], outputs, 2));
    tfrt_tensor_release(outputs[0]);
    tfrt_tensor_release(outputs[1]);
    tfrt_future_release(futures[i]);
  }
  ASSERT_TENSOR(CALL(step, INPUTS(rate, zero, gradient))[0], F32(DIMS(2), 9 - 16, 18 - 32));
}
END_TEST

START_TEST(a_write_after_an_op_that_fails_does_not_happen) {
  tfrt_model *model = load_program(VARIABLE);
  const tfrt_signature *assign = test_signature(model, "invert_then_assign");
  CALL(assign, INPUTS(F32(DIMS(1, 1), 2)));
  ASSERT_FAILS(TRY_CALL(assign, INPUTS(F32(DIMS(1, 1), 0))), TFRT_INVALID_ARGUMENT, "invertible");
  ASSERT_TENSOR(CALL(test_signature(model, "read"))[0], F32(DIMS(1, 1), 2));
}
END_TEST

START_TEST(an_op_on_a_reference_runs_as_its_resource_form) {
  tfrt_tensor *y =
      CALL(main_of(REFERENCE), INPUTS(F32(DIMS(2), 4, 8), F32(SCALAR, 0.25), F32(SCALAR, 0)))[0];
  ASSERT_TENSOR(y, F32(DIMS(2), -3, -6));
}
END_TEST

START_TEST(a_queue_keeps_a_copy_of_the_hosts_memory) {
  tfrt_runtime *runtime = test_runtime_with_fallback(2, library_path());
  tfrt_model *model = test_program(runtime, QUEUE);
  _Alignas(64) float buffer = 1;
  tfrt_tensor *wrapped;
  ASSERT_OK(tfrt_tensor_wrap(runtime, TFRT_FLOAT32, NULL, 0, &buffer, sizeof buffer, NULL, NULL,
                             &wrapped));
  CALL(test_signature(model, "put"), INPUTS(wrapped));
  buffer = 2;
  CALL(test_signature(model, "put"), INPUTS(wrapped));
  tfrt_tensor_release(wrapped);
  ASSERT_TENSOR(CALL(test_signature(model, "take"))[0], F32(SCALAR, 1));
  ASSERT_TENSOR(CALL(test_signature(model, "take"))[0], F32(SCALAR, 2));
}
END_TEST

START_TEST(an_op_that_waits_holds_no_worker_and_ends_with_its_request) {
  tfrt_model *model = test_program(test_runtime_with_fallback(1, library_path()), QUEUE);
  const tfrt_signature *take = test_signature(model, "take");
  tfrt_run_options brief = {sizeof brief, .timeout_ns = 50000000};
  ASSERT_FAILS(TRY_CALL(take, .options = &brief), TFRT_DEADLINE_EXCEEDED, "");
  tfrt_future *taken, *put;
  tfrt_tensor *x = F32(SCALAR, 5), *y;
  ASSERT_OK(tfrt_signature_start(take, NULL, NULL, 0, &taken));
  ASSERT_OK(tfrt_signature_start(test_signature(model, "put"), NULL, &x, 1, &put));
  ASSERT_OK(tfrt_future_outputs(taken, &y, 1));
  ASSERT_OK(tfrt_future_outputs(put, NULL, 0));
  ASSERT_TENSOR(y, x);
  tfrt_tensor_release(y);
  tfrt_future_release(taken);
  tfrt_future_release(put);
}
END_TEST

START_TEST(each_random_op_has_a_stream_of_its_own_that_goes_on) {
  const tfrt_signature *draw = main_of(RANDOM);
  tfrt_tensor **first = CALL(draw, INPUTS(I32(DIMS(1), 4), F32(SCALAR, 2)));
  tfrt_tensor **second = CALL(draw, INPUTS(I32(DIMS(1), 4), F32(SCALAR, 2)));
  ASSERT_TENSOR(first[0], first[1]);
  ASSERT_TENSOR(second[0], second[1]);
  ck_assert(!tfrt_tensor_equal(first[0], second[0]));
}
END_TEST

START_TEST(a_generators_state_moves_on_and_its_seed_does_not) {
  tfrt_tensor *seed = I64(DIMS(3), 1, 0, 0);
  tfrt_tensor *state =
      CALL(main_of(GENERATOR), INPUTS(seed, I64(SCALAR, 1), I32(DIMS(1), 2), F32(SCALAR, 0.5)))[0];
  ck_assert_int_gt(*(const int64_t *)state->data, 1);
  ASSERT_TENSOR(seed, I64(DIMS(3), 1, 0, 0));
}
END_TEST

START_TEST(tensorflow_fills_and_reads_our_table) {
  tfrt_tensor **ids =
      CALL(main_of(TABLE), INPUTS(STRINGS(DIMS(2), "tea", "cake"), I64(DIMS(2), 3, 40),
                                  STRINGS(DIMS(3), "cake", "jam", "tea"), I64(SCALAR, 0)));
  ASSERT_TENSOR(ids[0], I64(DIMS(3), 40, 0, 3));
  ASSERT_TENSOR(ids[1], I64(SCALAR, 43));
}
END_TEST

START_TEST(a_write_that_would_be_lost_is_refused) {
  ASSERT_FAILS(TRY_CALL(main_of(WRITING_DATASET), INPUTS(F32(SCALAR, 1))), TFRT_FAILED_PRECONDITION,
               "cannot write the model's variables");
}
END_TEST

void add_tests(TCase *tests) {
  require_library();
  tcase_add_test(tests, an_op_writes_our_variable_but_not_what_was_read_from_it);
  tcase_add_test(tests, a_write_after_an_op_that_fails_does_not_happen);
  tcase_add_test(tests, an_op_on_a_reference_runs_as_its_resource_form);
  tcase_add_test(tests, a_queue_keeps_a_copy_of_the_hosts_memory);
  tcase_add_test(tests, an_op_that_waits_holds_no_worker_and_ends_with_its_request);
  tcase_add_test(tests, each_random_op_has_a_stream_of_its_own_that_goes_on);
  tcase_add_test(tests, a_generators_state_moves_on_and_its_seed_does_not);
  tcase_add_test(tests, tensorflow_fills_and_reads_our_table);
  tcase_add_test(tests, a_write_that_would_be_lost_is_refused);
}
