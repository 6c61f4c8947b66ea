/* Values, attributes, functions and errors, across to TensorFlow and back. */
#include "ops/fallback/with_library.h"

/* clang-format off */
static const char INVERSE[] = PROGRAM(
  func.func @main(%x: !F) -> !F {
    %doubled = "tf.AddV2"(%x, %x) : (!F, !F) -> !F
    %inverse = "tf.MatrixInverse"(%doubled) {adjoint = true} : (!F) -> !F
    %y = "tf.Neg"(%inverse) : (!F) -> !F
    return %y : !F
  });

static const char CSV[] = PROGRAM(
  func.func @main(%lines: !S, %number: !I, %text: !S) -> (!I, !S) {
    %r:2 = "tf.DecodeCSV"(%lines, %number, %text) {field_delim = ";"} : (!S, !I, !S) -> (!I, !S)
    return %r#0, %r#1 : !I, !S
  });

static const char IN_PLACE[] = PROGRAM(
  func.func @main(%x: !F, %rows: !I, %added: !F) -> !F {
    %y = "tf.InplaceAdd"(%x, %rows, %added) : (!F, !I, !F) -> !F
    return %y : !F
  });

/* The list's first element stays unset. */
static const char LISTS[] = PROGRAM(
  func.func @main(%shape: !I, %count: !I, %index: !I, %x: !F) -> (!F, !F) {
    %empty = "tf.TensorListReserve"(%shape, %count) {element_dtype = f32} : (!I, !I) -> !V
    %list = "tf.TensorListSetItem"(%empty, %index, %x) : (!V, !I, !F) -> !V
    %lists = "tf.Pack"(%list, %list) : (!V, !V) -> !V
    %rows = "tf.Pack"(%x, %x) : (!F, !F) -> !F
    %longer = "tf.TensorListPushBackBatch"(%lists, %rows) : (!V, !F) -> !V
    %each:2 = "tf.Unpack"(%longer) : (!V) -> (!V, !V)
    %stacked = "tf.TensorListStack"(%each#1, %shape) : (!V, !I) -> !F
    %optional = "tf.OptionalFromValue"(%list, %x) : (!V, !F) -> !V
    %text = "tf.SerializeTensor"(%optional) : (!V) -> !S
    %parsed = "tf.ParseTensor"(%text) : (!S) -> !V
    %held:2 = "tf.OptionalGetValue"(%parsed) : (!V) -> (!V, !F)
    %inner = "tf.TensorListStack"(%held#0, %shape) : (!V, !I) -> !F
    return %stacked, %inner : !F, !F
  });

static const char RAGGED[] = PROGRAM(
  func.func @main(%splits: !L, %values: !F, %picks: !I) -> (!L, !F) {
    %rows = "tf.RaggedTensorToVariant"(%splits, %values) {batched_input = true} : (!L, !F) -> !V
    %picked = "tf.Gather"(%rows, %picks) : (!V, !I) -> !V
    %r:2 = "tf.RaggedTensorFromVariant"(%picked) {input_ragged_rank = 0, output_ragged_rank = 1,
        Tvalues = f32, Tsplits = i64} : (!V) -> (!L, !F)
    return %r#0, %r#1 : !L, !F
  });

/* The optimisers would fuse the body, and rotate its loop. */
static const char DATASET[] = PROGRAM(
  func.func private @is_small(%x: !F) -> !B {
    %limit = "tf.Const"() {value = dense<10.0> : tensor<f32>} : () -> tensor<f32>
    %less = "tf.Less"(%x, %limit) : (!F, tensor<f32>) -> !B
    return %less : !B
  }
  func.func private @double(%x: !F) -> !F {
    %y = "tf.AddV2"(%x, %x) : (!F, !F) -> !F
    return %y : !F
  }
  func.func private @add(%sum: !F, %x: !F, %scale: !F) -> !F {
    %large = "tf.While"(%x) {cond = @is_small, body = @double, is_stateless = true} : (!F) -> !F
    %scaled = "tf.Mul"(%large, %scale) : (!F, !F) -> !F
    %next = "tf.AddV2"(%sum, %scaled) : (!F, !F) -> !F
    return %next : !F
  }
  func.func @main(%x: !F, %start: !F, %scale: !F) -> !F {
    %data = "tf.TensorSliceDataset"(%x) {output_shapes = [#tf_type.shape<>]} : (!F) -> !V
    %sum = "tf.ReduceDataset"(%data, %start, %scale) {f = @add, Tstate = [f32], Targuments = [f32],
        output_types = [f32], output_shapes = [#tf_type.shape<>]} : (!V, !F, !F) -> !F
    return %sum : !F
  });

static const char HELD_DATASET[] = PROGRAM(
  func.func @main(%x: !F) -> !F {
    %data = "tf.TensorDataset"(%x) {output_shapes = [#tf_type.shape<>]} : (!F) -> !V
    %optional = "tf.OptionalFromValue"(%data) : (!V) -> !V
    %both = "tf.Pack"(%optional, %optional) : (!V, !V) -> !V
    %copy = "tf.DebugIdentityV2"(%both) : (!V) -> !V
    %each:2 = "tf.Unpack"(%copy) : (!V) -> (!V, !V)
    %held = "tf.OptionalGetValue"(%each#1) : (!V) -> !V
    %y = "tf.DatasetToSingleElement"(%held) {output_shapes = [#tf_type.shape<>]} : (!V) -> !F
    return %y : !F
  });

static const char CUSTOM[] = PROGRAM(
  func.func @main(%a: !F, %b: !I) -> (!I, !F) {
    %r:2 = "tf.SwapPair"(%a, %b) : (!F, !I) -> (!I, !F)
    return %r#0, %r#1 : !I, !F
  });
/* clang-format on */

START_TEST(one_op_falls_back_between_native_ones) {
  tfrt_runtime *runtime = test_runtime_with_fallback(test_worker_setting(_i), library_path());
  tfrt_model *model = test_program(runtime, INVERSE);
  ck_assert_str_eq(kernel_of(model, "MatrixInverse"), "fallback");
  ck_assert_str_eq(kernel_of(model, "AddV2"), "native");
  const tfrt_signature *inverse = test_signature(model, "main");
  tfrt_tensor *x = F32(DIMS(2, 2), 1, 1, 0, 1), *expected = F32(DIMS(2, 2), -0.5, 0, 0.5, -0.5);
  ASSERT_NEAR(CALL(inverse, INPUTS(x))[0], expected, 1e-6);
  ASSERT_FAILS(TRY_CALL(inverse, INPUTS(ZEROS(TFRT_FLOAT32, DIMS(2, 2)))), TFRT_INVALID_ARGUMENT,
               "MatrixInverse: Input is not invertible");
  tfrt_future *futures[32];
  for (size_t i = 0; i < TFRT_COUNT_OF(futures); i++) {
    ASSERT_OK(tfrt_signature_start(inverse, NULL, &x, 1, &futures[i]));
  }
  for (size_t i = 0; i < TFRT_COUNT_OF(futures); i++) {
    tfrt_tensor *y;
    ASSERT_OK(tfrt_future_outputs(futures[i], &y, 1));
    ASSERT_NEAR(y, expected, 1e-6);
    tfrt_tensor_release(y);
    tfrt_future_release(futures[i]);
  }
}
END_TEST

START_TEST(strings_of_every_length_and_lists_of_tensors_cross) {
  tfrt_tensor **fields = CALL(
      main_of(CSV), INPUTS(STRINGS(DIMS(3), "1;a", ";more than twenty-two bytes of text", "3;"),
                           I32(DIMS(1), 7), STRINGS(DIMS(1), "")));
  ASSERT_TENSOR(fields[0], I32(DIMS(3), 1, 7, 3));
  ASSERT_TENSOR(fields[1], STRINGS(DIMS(3), "a", "more than twenty-two bytes of text", ""));
}
END_TEST

START_TEST(an_op_that_works_in_place_gets_a_copy) {
  tfrt_tensor *x = F32(DIMS(2, 1), 1, 2);
  ASSERT_TENSOR(CALL(main_of(IN_PLACE), INPUTS(x, I32(DIMS(1), 1), F32(DIMS(1, 1), 5)))[0],
                F32(DIMS(2, 1), 1, 7));
  ASSERT_TENSOR(x, F32(DIMS(2, 1), 1, 2));
}
END_TEST

START_TEST(lists_and_optionals_cross_both_ways) {
  tfrt_tensor **stacked = CALL(
      main_of(LISTS), INPUTS(I32(DIMS(1), 2), I32(SCALAR, 3), I32(SCALAR, 1), F32(DIMS(2), 4, 5)));
  ASSERT_TENSOR(stacked[0], F32(DIMS(4, 2), 0, 0, 4, 5, 0, 0, 4, 5));
  ASSERT_TENSOR(stacked[1], F32(DIMS(3, 2), 0, 0, 4, 5, 0, 0));
  ASSERT_TENSOR(CALL(main_of(HELD_DATASET), INPUTS(F32(SCALAR, 6)))[0], F32(SCALAR, 6));
}
END_TEST

START_TEST(native_ops_rearrange_variants_that_only_tensorflow_can_read) {
  const tfrt_signature *pick = main_of(RAGGED);
  tfrt_tensor *splits = I64(DIMS(3), 0, 1, 3), *values = F32(DIMS(3), 7, 8, 9);
  tfrt_tensor **ragged = CALL(pick, INPUTS(splits, values, I32(DIMS(3), 1, 0, 1)));
  ASSERT_TENSOR(ragged[0], I64(DIMS(4), 0, 2, 3, 5));
  ASSERT_TENSOR(ragged[1], F32(DIMS(5), 8, 9, 7, 8, 9));
  ASSERT_TENSOR(CALL(pick, INPUTS(splits, values, I32(DIMS(2), 0, 1)))[1], values);
}
END_TEST

/* Fails the allocation with that number, once. */
static atomic_long allocations_left;

static void *allocate_or_fail(void *memory, size_t size) {
  return allocations_left-- == 0 ? NULL : tfrt_allocate(memory, 1, size);
}

static void deallocate(void *memory, void *pointer, size_t size) {
  (void)memory;
  (void)size;
  tfrt_free(pointer);
}

START_TEST(any_allocation_in_a_crossing_may_fail) {
  allocations_left = -1;
  tfrt_runtime_options options = {sizeof options,           test_memory(),
                                  TFRT_NO_WORKERS,          .allocate = allocate_or_fail,
                                  .deallocate = deallocate, .fallback = library_path()};
  tfrt_runtime *runtime;
  ASSERT_OK(tfrt_runtime_create(&options, &runtime));
  const tfrt_signature *lists = test_signature(test_program(runtime, LISTS), "main");
  tfrt_runtime_release(runtime);
  tfrt_tensor *inputs[] = {I32(DIMS(1), 2), I32(SCALAR, 3), I32(SCALAR, 1), F32(DIMS(2), 4, 5)};
  long failures = 0;
  for (long allowed = 0; allowed == 0 || allocations_left < 0; allowed++) {
    allocations_left = allowed;
    tfrt_tensor **outputs;
    tfrt_status status = test_try_call(&(test_call){lists, inputs, 4}, &outputs);
    failures += status != NULL;
    if (status) ASSERT_FAILS(status, TFRT_RESOURCE_EXHAUSTED, "");
    if (!status) ASSERT_TENSOR(outputs[1], F32(DIMS(3, 2), 0, 0, 4, 5, 0, 0));
  }
  allocations_left = -1;
  ck_assert_int_gt(failures, 20);
}
END_TEST

START_TEST(tensorflow_runs_the_functions_in_attributes) {
  tfrt_tensor *sum =
      CALL(main_of(DATASET), INPUTS(F32(DIMS(3), 3, 20, 1), F32(SCALAR, 1), F32(SCALAR, 0.5)))[0];
  ASSERT_TENSOR(sum, F32(SCALAR, 1 + (12 + 20 + 16) / 2.0));
}
END_TEST

START_TEST(a_saved_model_calls_its_xla_module) {
  tfrt_model *model = test_model(test_runtime_with_fallback(2, library_path()), "xla_module", NULL);
  ck_assert_str_eq(kernel_of(model, "XlaCallModule"), "fallback");
  const tfrt_signature *scale = test_signature(model, "serving_default");
  ASSERT_TENSOR(CALL(scale, INPUTS(F32(DIMS(3), 1, 2, 3)))[0], F32(DIMS(3), 3, 7, 13));
  ASSERT_TENSOR(CALL(scale, INPUTS(F32(DIMS(3), 0, 1, 0)))[0], F32(DIMS(3), 1, 4, 1));
}
END_TEST

START_TEST(a_custom_op_needs_its_library_whose_definitions_serve_the_importer) {
  tfrt_runtime *runtime = test_runtime_with_fallback(2, library_path());
  ASSERT_FAILS(test_try_program(runtime, CUSTOM, NULL), TFRT_UNIMPLEMENTED, "--op-library");
  ASSERT_FAILS(tfrt_runtime_load_op_library(runtime, "absent.so"), TFRT_NOT_FOUND, "'absent.so'");
  ASSERT_FAILS(tfrt_runtime_load_op_library(runtime, test_write_file("text.so", "hello", 5)),
               TFRT_NOT_FOUND, "text.so");
  ASSERT_OK(tfrt_runtime_load_op_library(runtime, TEST_LIBRARIES "/libtest_custom_op.so"));
  tfrt_tensor *a = F32(DIMS(1), 1.5), *b = I32(SCALAR, 2);
  ASSERT_TENSOR(CALL(test_signature(test_program(runtime, CUSTOM), "main"), INPUTS(a, b))[0], b);

  /* In a function, only the definition tells which output a name stands for. */
  tfrt_model *model = test_model(runtime, TEST_DATA "/custom_op.pbtxt", NULL);
  tfrt_subgraph cut = {sizeof cut, .feeds = (const char *[]){"a", "b"}, .feed_count = 2,
                       .fetches = (const char *[]){"call:0", "call:1"}, .fetch_count = 2};
  const tfrt_signature *swap_twice;
  ASSERT_OK(tfrt_model_compile(model, &cut, &swap_twice));
  tfrt_tensor **pair = CALL(swap_twice, INPUTS(a, b));
  ASSERT_TENSOR(pair[0], a);
  ASSERT_TENSOR(pair[1], b);
}
END_TEST

START_TEST(the_switch_sends_stateless_ops_to_tensorflow) {
  tfrt_model_options options = {sizeof options, .prefer_fallback = true};
  tfrt_model *model =
      test_model(test_runtime_with_fallback(2, library_path()), "half_plus_two", &options);
  ck_assert_str_eq(kernel_of(model, "Mul"), "fallback");
  ASSERT_TENSOR(CALL(test_signature(model, "serving_default"), INPUTS(F32(DIMS(2), 1, 4)))[0],
                F32(DIMS(2), 2.5, 4));
}
END_TEST

void add_tests(TCase *tests) {
  require_library();
  tcase_add_loop_test(tests, one_op_falls_back_between_native_ones, 0, TEST_WORKER_SETTINGS);
  tcase_add_test(tests, strings_of_every_length_and_lists_of_tensors_cross);
  tcase_add_test(tests, an_op_that_works_in_place_gets_a_copy);
  tcase_add_test(tests, lists_and_optionals_cross_both_ways);
  tcase_add_test(tests, native_ops_rearrange_variants_that_only_tensorflow_can_read);
  tcase_add_test(tests, any_allocation_in_a_crossing_may_fail);
  tcase_add_test(tests, tensorflow_runs_the_functions_in_attributes);
  tcase_add_test(tests, a_saved_model_calls_its_xla_module);
  tcase_add_test(tests, a_custom_op_needs_its_library_whose_definitions_serve_the_importer);
  tcase_add_test(tests, the_switch_sends_stateless_ops_to_tensorflow);
}
