/* BatchFunction. With no workers, requests that are started together meet for certain. */
#include <stdio.h>
#include <stdlib.h>

#include "support/program.h"

#define ROWS "tensor<?xi32>"
#define SIZE_8 "num_batch_threads = 1, max_batch_size = 8, "
#define NO_WAIT "batch_timeout_micros = 0"
#define LONG_WAIT "batch_timeout_micros = 2000000000"
#define SPLITS ", enable_large_batch_splitting = true"
#define LOW_LANE ", low_priority_max_batch_size = 6, low_priority_max_enqueued_batches = 1"

/* Each row gets 1000 times the size of its batch, plus its own value times `factor`. */
static const char *program_with(const char *attrs, int factor) {
  static char text[4096];
  snprintf(text, sizeof text,
           "func.func @main(%%x: " ROWS ") -> " ROWS
           " {\n"
           "  %%y = \"tf.BatchFunction\"(%%x) {f = @f, shared_name = \"rows\", %s,\n"
           "      operandSegmentSizes = array<i32: 1, 0>} : (" ROWS ") -> " ROWS
           "\n"
           "  return %%y : " ROWS
           "\n"
           "}\n"
           "func.func private @f(%%x: " ROWS ") -> " ROWS
           " {\n"
           "  %%k = \"tf.Const\"() {value = dense<1000> : tensor<i32>} : () -> tensor<i32>\n"
           "  %%w = \"tf.Const\"() {value = dense<%d> : tensor<i32>} : () -> tensor<i32>\n"
           "  %%n = \"tf.Size\"(%%x) : (" ROWS
           ") -> tensor<i32>\n"
           "  %%a = \"tf.Mul\"(%%n, %%k) : (tensor<i32>, tensor<i32>) -> tensor<i32>\n"
           "  %%b = \"tf.Mul\"(%%x, %%w) : (" ROWS ", tensor<i32>) -> " ROWS
           "\n"
           "  %%y = \"tf.AddV2\"(%%b, %%a) : (" ROWS ", tensor<i32>) -> " ROWS
           "\n"
           "  return %%y : " ROWS
           "\n"
           "}\n",
           attrs, factor);
  return text;
}

static void release_future(void *future) { tfrt_future_release(future); }

static tfrt_future *start(const tfrt_model *model, int rows, int first_value,
                          tfrt_priority priority) {
  int32_t values[32];
  for (int i = 0; i < rows; i++) values[i] = first_value + i;
  tfrt_tensor *x = test_tensor(TFRT_INT32, DIMS(rows), values, (size_t)rows);
  tfrt_run_options options = {sizeof options, .priority = priority};
  tfrt_future *future;
  ASSERT_OK(tfrt_signature_start(test_signature(model, "main"), &options, &x, 1, &future));
  test_defer(release_future, future);
  return future;
}

/* Writes the batch size that each row saw, or the error's code, and checks that rows are its own.
 */
static char *describe_answer(char *text, tfrt_future *future, int first_value) {
  tfrt_tensor *y;
  tfrt_status status = tfrt_future_outputs(future, &y, 1);
  if (status) text += sprintf(text, "%s", tfrt_code_name(tfrt_status_code(status)));
  for (int i = 0; y && i < y->count; i++) {
    ck_assert_int_eq(((int32_t *)y->data)[i] % 1000, first_value + i);
    text += sprintf(text, "%d", ((int32_t *)y->data)[i] / 1000);
  }
  tfrt_status_release(status);
  tfrt_tensor_release(y);
  return text;
}

static const struct {
  const char *attrs;
  int rows[6]; /* Of each request; negative for low priority. */
  const char *seen;
} scenes[] = {
    {SIZE_8 LONG_WAIT, {3, 5}, "888 88888"},
    {SIZE_8 "batch_timeout_micros = 1000", {2}, "22"},
    {SIZE_8 NO_WAIT, {3, 3, 3, 1}, "666 666 444 4"},
    {SIZE_8 NO_WAIT, {9, 1}, "INVALID_ARGUMENT 1"},
    {SIZE_8 NO_WAIT ", max_enqueued_batches = 1", {5, 4, 2}, "77777 UNAVAILABLE 77"},
    {SIZE_8 NO_WAIT ", allowed_batch_sizes = [2, 4, 8]", {1, 2}, "4 44"},
    {SIZE_8 NO_WAIT ", allowed_batch_sizes = [4, 8], disable_padding = true", {1, 2}, "3 33"},
    {SIZE_8 NO_WAIT SPLITS ", allowed_batch_sizes = [2, 4]", {3, 3}, "444 422"},
    {SIZE_8 NO_WAIT SPLITS ", allowed_batch_sizes = [1, 3]", {7}, "3333331"},
    {SIZE_8 NO_WAIT SPLITS ", allowed_batch_sizes = [3], max_enqueued_batches = 2",
     {7, 6},
     "UNAVAILABLE 333333"},
    {SIZE_8 NO_WAIT SPLITS
     ", allowed_batch_sizes = [1, 2, 8], batch_padding_policy = \"BATCH_DOWN\"",
     {1, 1, 1},
     "2 2 1"},
    {SIZE_8 NO_WAIT SPLITS
     ", allowed_batch_sizes = [1, 2, 8], batch_padding_policy = \"BATCH_DOWN\"",
     {1, 2},
     "8 88"},
    {"num_batch_threads = 0, max_batch_size = 4, " NO_WAIT, {3, 3}, "444 422"},

    {SIZE_8 NO_WAIT, {-2, 1}, "33 3"},
    {SIZE_8 NO_WAIT LOW_LANE, {-2, -3, 5}, "77 333 77777"},
    {SIZE_8 NO_WAIT LOW_LANE, {-7, -4, -3}, "UNAVAILABLE 4444 UNAVAILABLE"},
    {SIZE_8 NO_WAIT LOW_LANE ", low_priority_allowed_batch_sizes = [5]", {-2}, "55"},
    {SIZE_8 NO_WAIT LOW_LANE ", mixed_priority_policy = \"priority_isolation\"", {-2, 1}, "22 1"},
    {SIZE_8 NO_WAIT LOW_LANE SPLITS ", allowed_batch_sizes = [2, 4, 8], mixed_priority_policy = "
                                    "\"low_priority_padding_with_next_allowed_batch_size\"",
     {-1, -1, 3},
     "4 1 444"},
    {SIZE_8 LONG_WAIT LOW_LANE SPLITS ", mixed_priority_policy = \"priority_merge\"",
     {-4, 6},
     "8822 888888"},
};

START_TEST(requests_form_the_batches_that_the_attributes_ask_for) {
  tfrt_model *model =
      test_program(test_runtime(TFRT_NO_WORKERS), program_with(scenes[_i].attrs, 1));
  const int *rows = scenes[_i].rows;
  tfrt_future *futures[6];
  for (int i = 0; rows[i]; i++) {
    futures[i] = start(model, abs(rows[i]), 100 * i, rows[i] < 0 ? TFRT_PRIORITY_LOW : 0);
  }
  char seen[256] = "", *end = seen;
  for (int i = 0; rows[i]; i++) {
    if (i > 0) *end++ = ' ';
    end = describe_answer(end, futures[i], 100 * i);
  }
  ck_assert_str_eq(seen, scenes[_i].seen);
}
END_TEST

static const struct {
  const char *attrs, *complaint;
} mistakes[] = {
    {"num_batch_threads = 1, max_batch_size = 0, " NO_WAIT, "'max_batch_size' is 0"},
    {"num_batch_threads = 1, max_batch_size = 4294967297, " NO_WAIT, "4294967297"},
    {SIZE_8 "batch_timeout_micros = -1", "'batch_timeout_micros' is -1"},
    {SIZE_8 NO_WAIT ", max_enqueued_batches = -1", "'max_enqueued_batches' is -1"},
    {SIZE_8 NO_WAIT SPLITS ", max_enqueued_batches = 0", "max_enqueued_batches"},
    {SIZE_8 NO_WAIT ", allowed_batch_sizes = [4, 2, 8]", "entry 1 is 2"},
    {SIZE_8 NO_WAIT ", allowed_batch_sizes = [0, 8]", "entry 0 is 0"},
    {SIZE_8 NO_WAIT ", allowed_batch_sizes = [4]", "must end in max_batch_size"},
    {SIZE_8 NO_WAIT SPLITS ", allowed_batch_sizes = [9]", "above max_batch_size"},
    {SIZE_8 NO_WAIT ", batch_padding_policy = \"PAD_DOWN\"", "PAD_DOWN"},
};

START_TEST(bad_attributes_fail_the_load) {
  tfrt_model *model;
  ASSERT_FAILS(
      test_try_program(test_runtime(TFRT_NO_WORKERS), program_with(mistakes[_i].attrs, 1), &model),
      TFRT_INVALID_ARGUMENT, mistakes[_i].complaint);
}
END_TEST

START_TEST(no_rows_need_no_batch) {
  tfrt_model *model = test_program(test_runtime(1), program_with(SIZE_8 LONG_WAIT, 1));
  tfrt_tensor *none = ZEROS(TFRT_INT32, DIMS(0));
  ASSERT_TENSOR(CALL(test_signature(model, "main"), INPUTS(none))[0], none);
}
END_TEST

/* clang-format off */
/* @main hands its rows to @f, in batches. */
#define BATCHED(...) MLIR(                                                                    \
  !V = tensor<?xi32>                                                                          \
  !H = tensor<!tf_type.resource<tensor<i32>>>                                                 \
  func.func @main(%x: !V) -> !V {                                                             \
    %y = "tf.BatchFunction"(%x) {f = @f, shared_name = "one", num_batch_threads = 1,          \
        max_batch_size = 8, batch_timeout_micros = 0, operandSegmentSizes = array<i32: 1, 0>} \
        : (!V) -> !V                                                                          \
    return %y : !V                                                                            \
  }                                                                                           \
  func.func private @top(%x: !V) -> tensor<i32> {                                             \
    %axis = "tf.Const"() {value = dense<0> : tensor<i32>} : () -> tensor<i32>                 \
    %top = "tf.Max"(%x, %axis) : (!V, tensor<i32>) -> tensor<i32>                             \
    return %top : tensor<i32>                                                                 \
  }) " " #__VA_ARGS__

/* Counts its row down to 0, through a batch of the same queue at each step. */
static const char recursive_program[] = BATCHED(
  func.func private @f(%x: !V) -> !V {
    %top = func.call @top(%x) : (!V) -> tensor<i32>
    %y = "tf.If"(%top, %x) {then_branch = @again, else_branch = @done, is_stateless = false}
        : (tensor<i32>, !V) -> !V
    return %y : !V
  }
  func.func private @done(%x: !V) -> !V { return %x : !V }
  func.func private @again(%x: !V) -> !V {
    %one = "tf.Const"() {value = dense<1> : tensor<i32>} : () -> tensor<i32>
    %less = "tf.Sub"(%x, %one) : (!V, tensor<i32>) -> !V
    %y = func.call @main(%less) : (!V) -> !V
    return %y : !V
  });

/* Ends only if its rows are 0. */
static const char endless_program[] = BATCHED(
  func.func private @f(%x: !V) -> !V {
    %y = "tf.While"(%x) {cond = @top, body = @same, is_stateless = false} : (!V) -> !V
    return %y : !V
  }
  func.func private @same(%x: !V) -> !V {
    %y = "tf.Abs"(%x) : (!V) -> !V
    return %y : !V
  });

/* Adds the value of a variable that @set writes. */
static const char stateful_program[] = BATCHED(
  func.func private @f(%x: !V) -> !V {
    %v = "tf.VarHandleOp"() {shared_name = "v"} : () -> !H
    %w = "tf.ReadVariableOp"(%v) : (!H) -> tensor<i32>
    %y = "tf.AddV2"(%x, %w) : (!V, tensor<i32>) -> !V
    return %y : !V
  }
  func.func @set(%w: tensor<i32>) {
    %v = "tf.VarHandleOp"() {shared_name = "v"} : () -> !H
    "tf.AssignVariableOp"(%v, %w) : (!H, tensor<i32>) -> ()
    return
  });
/* clang-format on */

START_TEST(a_batch_within_a_batch_of_the_same_queue_does_not_deadlock) {
  tfrt_model *model = test_program(test_runtime(test_worker_setting(_i)), recursive_program);
  const tfrt_signature *main = test_signature(model, "main");
  ASSERT_TENSOR(CALL(main, INPUTS(I32(DIMS(1), 5)))[0], I32(DIMS(1), 0));
  ASSERT_FAILS(TRY_CALL(main, INPUTS(I32(DIMS(1), 1000))), TFRT_RESOURCE_EXHAUSTED, "nested");
}
END_TEST

static void note_counters(void *counters, const tfrt_batch_counters *given) {
  ck_assert_str_eq(given->container, "localhost");
  *(tfrt_batch_counters *)counters = *given;
}

static tfrt_batch_counters counters_of(const tfrt_model *model) {
  tfrt_batch_counters counters = {0};
  ASSERT_OK(tfrt_model_batch_counters(model, note_counters, &counters));
  return counters;
}

START_TEST(an_endless_batch_stops_when_all_its_requests_have) {
  tfrt_model *model = test_program(test_runtime(test_worker_setting(_i)), endless_program);
  const tfrt_signature *main = test_signature(model, "main");
  tfrt_run_options brief = {sizeof brief, .timeout_ns = 3000000};
  ASSERT_FAILS(TRY_CALL(main, INPUTS(I32(DIMS(1), 1)), .options = &brief), TFRT_DEADLINE_EXCEEDED,
               "");
  if (test_worker_setting(_i) != TFRT_NO_WORKERS) {
    tfrt_future *future = start(model, 1, 1, TFRT_PRIORITY_NORMAL);
    while (counters_of(model).running_batches == 0) tfrt_future_wait_for(future, 100000);
    tfrt_future_cancel(future);
    ASSERT_FAILS(tfrt_future_wait(future), TFRT_CANCELLED, "");
  }
  ASSERT_TENSOR(CALL(main, INPUTS(I32(DIMS(1), 0)))[0], I32(DIMS(1), 0));
}
END_TEST

static tfrt_status load_sharing(tfrt_runtime *runtime, tfrt_resource_manager *manager,
                                const char *text, tfrt_model **out_model) {
  tfrt_model_options options = {sizeof options, .shared_manager = manager,
                                .shared_kinds = TFRT_RESOURCE_BATCH_QUEUE};
  return tfrt_model_load_from_memory(runtime, text, strlen(text), &options, out_model);
}

START_TEST(models_share_a_queue_that_outlives_the_first_of_them) {
  tfrt_runtime *runtime = test_runtime(TFRT_NO_WORKERS);
  tfrt_resource_manager *manager;
  ASSERT_OK(tfrt_resource_manager_create(runtime, &manager));
  tfrt_model *first, *second, *different;
  ASSERT_OK(load_sharing(runtime, manager, program_with(SIZE_8 LONG_WAIT, 1), &first));
  ASSERT_OK(load_sharing(runtime, manager, program_with(SIZE_8 LONG_WAIT, 1), &second));
  ASSERT_FAILS(load_sharing(runtime, manager, program_with(SIZE_8 LONG_WAIT, 2), &different),
               TFRT_FAILED_PRECONDITION, "'rows'");
  tfrt_resource_manager_release(manager);

  tfrt_future *futures[] = {start(second, 3, 0, 0), start(first, 5, 100, 0)};
  tfrt_model_release(first);
  char seen[64];
  describe_answer(describe_answer(seen, futures[0], 0), futures[1], 100);
  ck_assert_str_eq(seen, "88888888");
  describe_answer(seen, start(second, 8, 0, 0), 0);
  ck_assert_str_eq(seen, "88888888");
  tfrt_batch_counters counters = counters_of(second);
  ck_assert(counters.requests == 3 && counters.batches == 2);
  tfrt_model_release(second);
}
END_TEST

START_TEST(models_with_state_of_their_own_share_a_queue_but_no_batch) {
  tfrt_runtime *runtime = test_runtime(TFRT_NO_WORKERS);
  tfrt_resource_manager *manager;
  ASSERT_OK(tfrt_resource_manager_create(runtime, &manager));
  tfrt_model *models[2];
  for (int i = 0; i < 2; i++) {
    ASSERT_OK(load_sharing(runtime, manager, stateful_program, &models[i]));
    ASSERT_OK(TRY_CALL(test_signature(models[i], "set"), INPUTS(I32(SCALAR, 1000 * (i + 1)))));
  }
  tfrt_future *futures[] = {start(models[0], 1, 0, 0), start(models[1], 1, 0, 0)};
  char seen[64];
  describe_answer(describe_answer(seen, futures[0], 0), futures[1], 0);
  ck_assert_str_eq(seen, "12");
  ck_assert_uint_eq(counters_of(models[0]).batches, 2);
  for (int i = 0; i < 2; i++) tfrt_model_release(models[i]);
  tfrt_resource_manager_release(manager);
}
END_TEST

/* clang-format off */
static const char capturing_program[] = MLIR(
  !H = tensor<!tf_type.resource<tensor<i32>>>
  func.func @main(%x: !I) -> !I {
    %v = "tf.VarHandleOp"() {shared_name = "v"} : () -> !H
    %y = "tf.BatchFunction"(%x, %v) {f = @f, shared_name = "rows", num_batch_threads = 1,
        max_batch_size = 8, batch_timeout_micros = 0, operandSegmentSizes = array<i32: 1, 1>}
        : (!I, !H) -> !I
    return %y : !I
  }
  func.func private @f(%x: !I, %v: !H) -> !I {
    %w = "tf.ReadVariableOp"(%v) : (!H) -> !I
    %size = "tf.Size"(%x) : (!I) -> !I
    %offset = "tf.Mul"(%size, %w) : (!I, !I) -> !I
    %y = "tf.AddV2"(%x, %offset) : (!I, !I) -> !I
    return %y : !I
  }
  func.func @set(%w: !I) {
    %v = "tf.VarHandleOp"() {shared_name = "v"} : () -> !H
    "tf.AssignVariableOp"(%v, %w) : (!H, !I) -> ()
    return
  });
/* clang-format on */

START_TEST(models_meet_in_a_batch_only_if_they_share_what_it_captures) {
  tfrt_runtime *runtime = test_runtime(TFRT_NO_WORKERS);
  tfrt_model_options options = {sizeof options, .shared_kinds = TFRT_RESOURCE_BATCH_QUEUE |
                                                                (_i ? TFRT_RESOURCE_VARIABLE : 0)};
  ASSERT_OK(tfrt_resource_manager_create(runtime, &options.shared_manager));
  const char *path = test_write_file("m.mlir", capturing_program, strlen(capturing_program));
  tfrt_model *models[] = {test_model(runtime, path, &options), test_model(runtime, path, &options)};
  tfrt_resource_manager_release(options.shared_manager);
  for (int i = 0; i < 2; i++)
    CALL(test_signature(models[i], "set"), INPUTS(I32(SCALAR, 1000 + 2000 * i)));
  tfrt_future *futures[] = {start(models[0], 1, 0, 0), start(models[1], 1, 0, 0)};
  char seen[64];
  describe_answer(describe_answer(seen, futures[0], 0), futures[1], 0);
  ck_assert_str_eq(seen, _i ? "66" : "13");
}
END_TEST

void add_tests(TCase *tests) {
  tcase_add_loop_test(tests, requests_form_the_batches_that_the_attributes_ask_for, 0,
                      TFRT_COUNT_OF(scenes));
  tcase_add_loop_test(tests, bad_attributes_fail_the_load, 0, TFRT_COUNT_OF(mistakes));
  tcase_add_test(tests, models_with_state_of_their_own_share_a_queue_but_no_batch);
  tcase_add_loop_test(tests, models_meet_in_a_batch_only_if_they_share_what_it_captures, 0, 2);
  tcase_add_test(tests, no_rows_need_no_batch);
  tcase_add_loop_test(tests, a_batch_within_a_batch_of_the_same_queue_does_not_deadlock, 0,
                      TEST_WORKER_SETTINGS);
  tcase_add_loop_test(tests, an_endless_batch_stops_when_all_its_requests_have, 0,
                      TEST_WORKER_SETTINGS);
  tcase_add_test(tests, models_share_a_queue_that_outlives_the_first_of_them);
}
