/* Signatures and requests, as a host sees them. */
#include <dirent.h>
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support/program.h"

/* clang-format off */
static const char program[] = MLIR(
  module attributes {tf_saved_model.semantics} {
    func.func @f(%a: !F {tf_saved_model.index_path = ["a"]}, %b: !F {tf_saved_model.index_path = ["b"]})
        -> (!F {tf_saved_model.index_path = ["same"]}, !F {tf_saved_model.index_path = ["sum"]})
        attributes {tf_saved_model.exported_names = ["add"]} {
      %sum = "tf.AddV2"(%a, %b) : (!F, !F) -> !F loc("the/sum")
      return %a, %sum : !F, !F
    }
    func.func @g(%x: !F {tf_saved_model.index_path = ["x"]}) -> (!F {tf_saved_model.index_path = ["y"]})
        attributes {tf_saved_model.exported_names = ["exotic"]} {
      %y = "tf.Zap"(%x) : (!F) -> !F
      %z = "tf.Boing"(%y) : (!F) -> !F
      return %z : !F
    }
  });
/* clang-format on */

static const tfrt_signature *add_in(tfrt_runtime *runtime) {
  return test_signature(test_program(runtime, program), "add");
}

START_TEST(unknown_names_list_the_valid_ones) {
  tfrt_model *model = test_program(test_runtime(TFRT_NO_WORKERS), program);
  const tfrt_signature *signature;
  ASSERT_FAILS(tfrt_model_find_signature(model, NULL, &signature), TFRT_INVALID_ARGUMENT,
               "'add', 'exotic'");
  signature = tfrt_model_signature(model, 0);
  size_t index;
  ASSERT_FAILS(tfrt_signature_find_input(signature, "c", &index), TFRT_INVALID_ARGUMENT,
               "'a', 'b'");
  ASSERT_FAILS(tfrt_signature_find_output(signature, NULL, &index), TFRT_INVALID_ARGUMENT, "NULL");
  ASSERT_OK(tfrt_signature_find_output(signature, "sum", &index));
  ck_assert_uint_eq(index, 1);
  ck_assert_int_eq(tfrt_signature_input(signature, 1)->dtype, TFRT_FLOAT32);
  ck_assert_ptr_null(tfrt_signature_input(signature, 2));
  ck_assert_ptr_null(tfrt_model_signature(model, 2));
}
END_TEST

START_TEST(bad_requests_say_what_was_expected_and_leave_the_model_usable) {
  const tfrt_signature *add = add_in(test_runtime(1));
  tfrt_tensor *x = F32(DIMS(2), 1, 2);
  ASSERT_FAILS(TRY_CALL(add, INPUTS(x)), TFRT_INVALID_ARGUMENT, "takes 2 inputs, not 1");
  ASSERT_FAILS(TRY_CALL(add, INPUTS(x, NULL)), TFRT_INVALID_ARGUMENT, "'b' is missing");
  ASSERT_FAILS(TRY_CALL(add, INPUTS(x, I32(SCALAR, 1))), TFRT_INVALID_ARGUMENT,
               "'b' is int32; expected float32");
  ASSERT_FAILS(TRY_CALL(add, INPUTS(x, F32(DIMS(3), 1, 2, 3))), TFRT_INVALID_ARGUMENT, "the/sum");
  ASSERT_FAILS(TRY_CALL(add, INPUTS(x, x), &(tfrt_run_options){0}), TFRT_INVALID_ARGUMENT,
               "struct_size");
  ASSERT_TENSOR(CALL(add, INPUTS(x, x))[1], F32(DIMS(2), 2, 4));
}
END_TEST

START_TEST(a_null_where_a_call_needs_something_is_named) {
  const tfrt_signature *add = add_in(test_runtime(TFRT_NO_WORKERS));
  tfrt_tensor *outputs[2];
  tfrt_future *future;
  tfrt_batch_queue *queue;
  tfrt_model *model;
  ASSERT_FAILS(tfrt_signature_run(NULL, NULL, NULL, 0, outputs, 2), TFRT_INVALID_ARGUMENT,
               "signature is NULL");
  ASSERT_FAILS(tfrt_batch_queue_for_signature(NULL, NULL, &queue), TFRT_INVALID_ARGUMENT,
               "signature is NULL");
  ASSERT_FAILS(tfrt_signature_start(add, NULL, NULL, 2, &future), TFRT_INVALID_ARGUMENT,
               "inputs is NULL");
  ASSERT_FAILS(tfrt_model_load(NULL, "model", NULL, &model), TFRT_INVALID_ARGUMENT,
               "runtime is NULL");
}
END_TEST

START_TEST(the_named_timeouts_mean_what_they_say) {
  tfrt_runtime *runtime = test_runtime(TFRT_NO_WORKERS);
  const tfrt_signature *add = add_in(runtime);
  tfrt_tensor *x = F32(DIMS(1), 1);
  tfrt_run_options never = {sizeof never, TFRT_FOREVER}, now = {sizeof now, TFRT_NO_WAIT};
  ASSERT_OK(TRY_CALL(add, INPUTS(x, x), &never));
  ASSERT_FAILS(TRY_CALL(add, INPUTS(x, x), &now), TFRT_DEADLINE_EXCEEDED, "deadline");

  tfrt_batch_options until_full = {sizeof until_full, 2, TFRT_FOREVER};
  tfrt_batch_queue *queue;
  tfrt_future *first;
  ASSERT_OK(tfrt_batch_queue_for_signature(add, &until_full, &queue));
  const tfrt_signature *batched = tfrt_batch_queue_signature(queue);
  ASSERT_OK(tfrt_signature_start(batched, NULL, (tfrt_tensor *[]){x, x}, 2, &first));
  tfrt_runtime_poll(runtime);
  ck_assert(!tfrt_future_wait_for(first, 0));
  ASSERT_TENSOR(CALL(batched, INPUTS(x, x))[1], F32(DIMS(1), 2));
  ck_assert(tfrt_future_wait_for(first, TFRT_FOREVER));
  tfrt_future_release(first);
  tfrt_batch_queue_release(queue);
}
END_TEST

START_TEST(all_ops_without_a_kernel_are_named_at_once) {
  tfrt_model *model = test_program(test_runtime(TFRT_NO_WORKERS), program);
  tfrt_status status = TRY_CALL(test_signature(model, "exotic"), INPUTS(F32(SCALAR, 1)));
  ck_assert_ptr_nonnull(strstr(tfrt_status_message(status), "Boing"));
  ASSERT_FAILS(status, TFRT_UNIMPLEMENTED, "Zap");
  ck_assert_str_eq(tfrt_model_op(model, 0)->kernel, "native");
  ck_assert_str_eq(tfrt_model_op(model, 1)->name, "Boing");
  ck_assert_str_eq(tfrt_model_op(model, 1)->kernel, "missing");
}
END_TEST

START_TEST(options_from_a_newer_header_work_unless_they_ask_for_more) {
  struct {
    tfrt_run_options known;
    int64_t newer;
  } options = {{sizeof options}};
  const tfrt_signature *add = add_in(test_runtime(TFRT_NO_WORKERS));
  tfrt_tensor *x = F32(SCALAR, 1);
  ASSERT_OK(TRY_CALL(add, INPUTS(x, x), &options.known));
  options.newer = 1;
  ASSERT_FAILS(TRY_CALL(add, INPUTS(x, x), &options.known), TFRT_UNIMPLEMENTED, "option");
}
END_TEST

START_TEST(no_output_points_into_wrapped_memory_and_none_is_written) {
  tfrt_runtime *runtime = test_runtime(TFRT_NO_WORKERS);
  float value = 3;
  tfrt_tensor *x;
  ASSERT_OK(tfrt_tensor_wrap(runtime, TFRT_FLOAT32, NULL, 0, &value, sizeof value, NULL, NULL, &x));
  tfrt_tensor **outputs = CALL(add_in(runtime), INPUTS(x, x));
  ck_assert_float_eq(value, 3);
  value = 0;
  ASSERT_TENSOR(outputs[0], F32(SCALAR, 3));
  ASSERT_TENSOR(outputs[1], F32(SCALAR, 6));
  tfrt_tensor_release(x);
}
END_TEST

START_TEST(outputs_go_to_the_hosts_buffers_or_are_dropped) {
  const tfrt_signature *add = add_in(test_runtime(TFRT_NO_WORKERS));
  float sum[2];
  tfrt_run_options options = {sizeof options, .wanted_outputs = (bool[]){false, true},
                              .output_buffers = (void *[]){NULL, sum},
                              .output_buffer_sizes = (size_t[]){0, sizeof sum}};
  tfrt_tensor *x = F32(DIMS(2), 1, 2), *longer = F32(DIMS(3), 1, 2, 3);
  tfrt_tensor **outputs = CALL(add, INPUTS(x, x), &options);
  ck_assert_ptr_null(outputs[0]);
  ck_assert_ptr_eq(tfrt_tensor_data(outputs[1]), sum);
  ck_assert_float_eq(sum[1], 4);
  ASSERT_FAILS(TRY_CALL(add, INPUTS(longer, longer), &options), TFRT_OUT_OF_RANGE,
               "'sum': the shape [3] needs 12 bytes");
}
END_TEST

START_TEST(handles_may_be_released_in_any_order) {
  tfrt_runtime_options options = {sizeof options, .worker_count = test_worker_setting(_i)};
  tfrt_runtime *runtime;
  tfrt_model *model;
  tfrt_future *future;
  tfrt_tensor *x, *outputs[2];
  ASSERT_OK(tfrt_runtime_create(&options, &runtime));
  /* Not from the test's memory: nothing joins the worker, which may be the last to hold it. */
  ASSERT_OK(tfrt_tensor_create(runtime, TFRT_FLOAT32, NULL, 0, &(float){2}, sizeof(float), &x));
  ASSERT_OK(tfrt_model_load_from_memory(runtime, program, strlen(program), NULL, &model));
  tfrt_runtime_release(runtime);
  ASSERT_OK(tfrt_signature_start(test_signature(model, "add"), NULL, (tfrt_tensor *[]){x, x}, 2,
                                 &future));
  tfrt_tensor_release(x);
  tfrt_model_release(model);
  ASSERT_FAILS(tfrt_future_outputs(future, outputs, 1), TFRT_INVALID_ARGUMENT, "2 outputs, not 1");
  ASSERT_OK(tfrt_future_outputs(future, outputs, 2));
  tfrt_future_release(future);
  ASSERT_TENSOR(outputs[1], F32(SCALAR, 4));
  tfrt_tensor_release(outputs[0]);
  tfrt_tensor_release(outputs[1]);
}
END_TEST

START_TEST(a_started_request_runs_nothing_on_its_caller) {
  tfrt_runtime *runtime = test_runtime(TFRT_NO_WORKERS);
  tfrt_tensor *x = F32(SCALAR, 2);
  tfrt_future *future;
  ASSERT_OK(tfrt_signature_start(add_in(runtime), NULL, (tfrt_tensor *[]){x, x}, 2, &future));
  ck_assert(!tfrt_future_is_ready(future));
  ck_assert_int_eq(tfrt_runtime_poll(runtime), INT64_MAX);
  ck_assert(tfrt_future_is_ready(future));
  tfrt_future_release(future);
}
END_TEST

typedef struct {
  pthread_t thread;
  tfrt_runtime *runtime;
  const tfrt_signature *add;
  float value;
  int right_answers;
} client;

enum { CLIENTS = 8, CALLS = 500 };

static void *call_repeatedly(void *argument) {
  client *self = argument;
  tfrt_tensor *x, *outputs[2];
  if (tfrt_tensor_create(self->runtime, TFRT_FLOAT32, NULL, 0, &self->value, sizeof(float), &x))
    return NULL;
  for (int i = 0; i < CALLS; i++) {
    tfrt_future *future = NULL;
    tfrt_tensor *inputs[] = {x, x};
    tfrt_status status = i % 2 ? tfrt_signature_run(self->add, NULL, inputs, 2, outputs, 2)
                               : tfrt_signature_start(self->add, NULL, inputs, 2, &future);
    if (future) status = tfrt_future_outputs(future, outputs, 2);
    tfrt_future_release(future);
    if (status) break;
    self->right_answers += *(const float *)tfrt_tensor_data(outputs[1]) == 2 * self->value;
    tfrt_tensor_release(outputs[0]);
    tfrt_tensor_release(outputs[1]);
  }
  tfrt_tensor_release(x);
  return NULL;
}

START_TEST(many_threads_call_one_model) {
  tfrt_runtime *runtime = test_runtime(test_worker_setting(_i));
  const tfrt_signature *add = add_in(runtime);
  client clients[CLIENTS];
  for (int i = 0; i < CLIENTS; i++) {
    clients[i] = (client){.runtime = runtime, .add = add, .value = (float)i};
    ck_assert_int_eq(pthread_create(&clients[i].thread, NULL, call_repeatedly, &clients[i]), 0);
  }
  for (int i = 0; i < CLIENTS; i++) {
    pthread_join(clients[i].thread, NULL);
    ck_assert_int_eq(clients[i].right_answers, CALLS);
  }
}
END_TEST

static int count_threads(void) {
  DIR *tasks = opendir("/proc/self/task");
  int count = 0;
  for (const struct dirent *entry; (entry = readdir(tasks));) count += entry->d_name[0] != '.';
  closedir(tasks);
  return count;
}

START_TEST(with_no_workers_a_host_can_load_fork_and_run) {
  int threads_before = count_threads();
  tfrt_runtime *runtime = test_runtime(TFRT_NO_WORKERS);
  client self = {.runtime = runtime, .add = add_in(runtime), .value = 1};
  call_repeatedly(&self);
  ck_assert_int_eq(count_threads(), threads_before);
  pid_t child = fork();
  if (child == 0) {
    call_repeatedly(&self);
    _exit(self.right_answers != 2 * CALLS);
  }
  int exit_status;
  ck_assert_int_eq(waitpid(child, &exit_status, 0), child);
  ck_assert_int_eq(exit_status, 0);
}
END_TEST

START_TEST(blocks_kept_for_reuse_give_way_at_the_memory_limit) {
  enum { LIMIT = 8 << 20, SIDE = 1100, SIZE = SIDE * SIDE * sizeof(float) };
  tfrt_runtime_options options = {sizeof options, .worker_count = TFRT_NO_WORKERS,
                                  .memory_limit = LIMIT};
  static const char outer_sum[] = TYPES
      "func.func @main(%a: !F, %b: !F) -> !I {\n"
      "  %sum = \"tf.AddV2\"(%a, %b) : (!F, !F) -> !F\n"
      "  %size = \"tf.Size\"(%sum) : (!F) -> !I\n"
      "  return %size : !I }";
  tfrt_runtime *runtime;
  tfrt_model *model;
  ASSERT_OK(tfrt_runtime_create(&options, &runtime));
  ASSERT_OK(tfrt_model_load_from_memory(runtime, outer_sum, strlen(outer_sum), NULL, &model));
  ASSERT_OK(TRY_CALL(test_signature(model, NULL),
                     INPUTS(ZEROS(TFRT_FLOAT32, DIMS(SIDE, 1)), ZEROS(TFRT_FLOAT32, DIMS(SIDE)))));
  const tfrt_tensor *large = ZEROS(TFRT_FLOAT32, DIMS(SIDE, SIDE));
  tfrt_tensor *fitting, *excess;
  ASSERT_OK(tfrt_tensor_create(runtime, TFRT_FLOAT32, large->dims, 2, large->data, SIZE, &fitting));
  ASSERT_FAILS(
      tfrt_tensor_create(runtime, TFRT_FLOAT32, large->dims, 2, large->data, SIZE, &excess),
      TFRT_RESOURCE_EXHAUSTED, "[1100,1100]");
  tfrt_tensor_release(fitting);
  tfrt_model_release(model);
  tfrt_runtime_release(runtime);
}
END_TEST

void add_tests(TCase *tests) {
  tcase_add_test(tests, unknown_names_list_the_valid_ones);
  tcase_add_test(tests, bad_requests_say_what_was_expected_and_leave_the_model_usable);
  tcase_add_test(tests, a_null_where_a_call_needs_something_is_named);
  tcase_add_test(tests, the_named_timeouts_mean_what_they_say);
  tcase_add_test(tests, all_ops_without_a_kernel_are_named_at_once);
  tcase_add_test(tests, options_from_a_newer_header_work_unless_they_ask_for_more);
  tcase_add_test(tests, no_output_points_into_wrapped_memory_and_none_is_written);
  tcase_add_test(tests, outputs_go_to_the_hosts_buffers_or_are_dropped);
  tcase_add_loop_test(tests, handles_may_be_released_in_any_order, 0, TEST_WORKER_SETTINGS);
  tcase_add_test(tests, a_started_request_runs_nothing_on_its_caller);
  tcase_add_loop_test(tests, many_threads_call_one_model, 0, TEST_WORKER_SETTINGS);
  tcase_add_test(tests, with_no_workers_a_host_can_load_fork_and_run);
  tcase_add_test(tests, blocks_kept_for_reuse_give_way_at_the_memory_limit);
}
