/* The host's batch queues. With no workers, requests that are started together meet for certain. */
#include <stdlib.h>

#include "support/program.h"
#include "support/threads.h"

static const int64_t AN_HOUR = 3600000000000;

/* A callback that returns its first input, and notes the batches that it saw. */
typedef struct {
  int64_t sizes[64];
  size_t count;
  tfrt_tensor *reply; /* Returned instead, if set. */
  const char *complaint;
  bool forgets_output;
  sem_t *started, *release;
} echo;

static tfrt_status run_echo(void *user_data, tfrt_tensor *const *inputs, tfrt_tensor **outputs) {
  echo *self = user_data;
  self->sizes[self->count++] = inputs[0]->dims[0];
  if (self->started) sem_post(self->started);
  if (self->release) sem_wait(self->release);
  if (self->complaint) return tfrt_status_create(TFRT_ABORTED, "%s", self->complaint);
  if (!self->forgets_output) outputs[0] = tfrt_tensor_retain(self->reply ? self->reply : inputs[0]);
  return NULL;
}

static void release_queue(void *queue) { tfrt_batch_queue_release(queue); }
static void release_future(void *future) { tfrt_future_release(future); }

static tfrt_batch_queue *echo_queue(tfrt_runtime *runtime, echo *self, size_t input_count,
                                    tfrt_batch_options options) {
  tfrt_batch_callback callback = {sizeof callback, run_echo, self,
                                  input_count,     1,        .may_block = self->release};
  options.struct_size = sizeof options;
  tfrt_batch_queue *queue;
  ASSERT_OK(tfrt_batch_queue_create(runtime, &callback, &options, &queue));
  test_defer(release_queue, queue);
  return queue;
}

static tfrt_future *start_with(const tfrt_batch_queue *queue, tfrt_run_options options,
                               tfrt_tensor *x, tfrt_tensor *y) {
  options.struct_size = sizeof options;
  tfrt_future *future;
  ASSERT_OK(tfrt_signature_start(tfrt_batch_queue_signature(queue), &options,
                                 (tfrt_tensor *[]){x, y}, y ? 2 : 1, &future));
  test_defer(release_future, future);
  return future;
}

static tfrt_future *start(const tfrt_batch_queue *queue, tfrt_tensor *x) {
  return start_with(queue, (tfrt_run_options){0}, x, NULL);
}

static tfrt_tensor *answer(tfrt_future *future) {
  tfrt_tensor *output;
  ASSERT_OK(tfrt_future_outputs(future, &output, 1));
  test_defer(tfrt_tensor_cleanup, output);
  return output;
}

static tfrt_batch_counters counters_of(const tfrt_batch_queue *queue) {
  tfrt_batch_counters counters = {sizeof counters};
  tfrt_batch_queue_read_counters(queue, &counters);
  return counters;
}

#define ASSERT_BATCHES(seen, ...)                              \
  do {                                                         \
    const int64_t expected[] = {__VA_ARGS__};                  \
    ck_assert_uint_eq((seen).count, TFRT_COUNT_OF(expected));  \
    ck_assert_mem_eq((seen).sizes, expected, sizeof expected); \
  } while (0)

START_TEST(by_default_a_lone_request_does_not_wait) {
  echo seen = {0};
  tfrt_batch_queue *queue =
      echo_queue(test_runtime(test_worker_setting(_i)), &seen, 1, (tfrt_batch_options){0});
  tfrt_tensor *x = STRINGS(DIMS(2), "a", "bc"), *none = ZEROS(TFRT_FLOAT32, DIMS(0, 3));
  ASSERT_TENSOR(CALL(tfrt_batch_queue_signature(queue), INPUTS(x))[0], x);
  ASSERT_TENSOR(CALL(tfrt_batch_queue_signature(queue), INPUTS(none))[0], none);
  ASSERT_BATCHES(seen, 2, 0);
}
END_TEST

START_TEST(waiting_requests_meet_are_padded_and_are_counted) {
  echo seen = {0};
  tfrt_batch_options options = {.allowed_batch_sizes = (int64_t[]){2, 8}, 2};
  tfrt_batch_queue *queue = echo_queue(test_runtime(TFRT_NO_WORKERS), &seen, 1, options);
  tfrt_tensor *a = STRINGS(DIMS(1), "a"), *b = STRINGS(DIMS(2), "b", "c");
  tfrt_future *first = start(queue, a), *second = start(queue, b);
  ASSERT_TENSOR(answer(first), a);
  ASSERT_TENSOR(answer(second), b);
  ASSERT_BATCHES(seen, 8);
  tfrt_batch_counters counters = counters_of(queue);
  ck_assert(counters.requests == 2 && counters.batches == 1 && counters.batches_by_size[2] == 1);
  ck_assert(counters.rows == 3 && counters.padding_rows == 5);
  ck_assert(counters.waiting_rows == 0 && counters.running_batches == 0);
  ck_assert(counters.longest_wait_ns > 0 && counters.total_wait_ns > counters.longest_wait_ns);
}
END_TEST

START_TEST(other_shapes_dtypes_and_scalars_are_kept_apart) {
  echo seen = {0};
  tfrt_batch_queue *queue =
      echo_queue(test_runtime(TFRT_NO_WORKERS), &seen, 2, (tfrt_batch_options){0});
  tfrt_tensor *rows[] = {F32(DIMS(1, 2), 1, 2),       F32(DIMS(2, 1), 3, 4),
                         I32(DIMS(3, 1), 5, 6, 7),    F32(DIMS(1, 2), 8, 9),
                         F32(DIMS(4, 1), 1, 3, 5, 7), F32(DIMS(3, 1), 2, 4, 6)};
  tfrt_future *futures[6];
  for (int i = 0; i < 6; i++) {
    futures[i] = start_with(queue, (tfrt_run_options){0}, rows[i], I32(SCALAR, i == 4));
  }
  for (int i = 0; i < 6; i++) ASSERT_TENSOR(answer(futures[i]), rows[i]);
  ASSERT_BATCHES(seen, 2, 5, 3, 4);
}
END_TEST

START_TEST(only_a_request_above_the_batch_size_is_cut) {
  echo seen = {0};
  tfrt_batch_options options = {.max_batch_size = 4, .max_running_batches = 1};
  tfrt_batch_queue *queue = echo_queue(test_runtime(TFRT_NO_WORKERS), &seen, 1, options);
  tfrt_tensor *rows[] = {test_random_tensor(TFRT_INT64, DIMS(3, 2)),
                         test_random_tensor(TFRT_INT64, DIMS(2, 2)),
                         test_random_tensor(TFRT_INT64, DIMS(9, 2))};
  tfrt_future *futures[3];
  for (int i = 0; i < 3; i++) futures[i] = start(queue, rows[i]);
  for (int i = 0; i < 3; i++) ASSERT_TENSOR(answer(futures[i]), rows[i]);
  ASSERT_BATCHES(seen, 3, 4, 4, 3);
}
END_TEST

START_TEST(low_priority_only_fills_what_is_left) {
  echo seen = {0};
  tfrt_runtime *runtime = test_runtime(TFRT_NO_WORKERS);
  tfrt_batch_queue *queue =
      echo_queue(runtime, &seen, 1, (tfrt_batch_options){.max_batch_size = 4});
  tfrt_run_options low = {.priority = TFRT_PRIORITY_LOW};
  start_with(queue, low, I32(DIMS(1), 1), NULL);
  tfrt_future *last = start_with(queue, low, I32(DIMS(2), 2, 3), NULL);
  start(queue, I32(DIMS(3), 4, 5, 6));
  ASSERT_TENSOR(answer(last), I32(DIMS(2), 2, 3));
  ASSERT_BATCHES(seen, 4, 2);
}
END_TEST

START_TEST(a_cancelled_or_expired_request_leaves_the_others_waiting) {
  echo seen = {0};
  tfrt_runtime *runtime = test_runtime(TFRT_NO_WORKERS);
  tfrt_batch_options options = {.max_batch_size = 4, .timeout_ns = AN_HOUR};
  tfrt_batch_queue *queue = echo_queue(runtime, &seen, 1, options);
  tfrt_future *stays = start(queue, I32(DIMS(1), 1)), *cancelled = start(queue, I32(DIMS(1), 2));
  ck_assert_int_gt(tfrt_runtime_poll(runtime), AN_HOUR / 2);
  tfrt_future_cancel(cancelled);
  ASSERT_FAILS(tfrt_future_wait(cancelled), TFRT_CANCELLED, "");
  ck_assert_uint_eq(counters_of(queue).cancellations, 1);
  tfrt_run_options brief = {.timeout_ns = 2000000};
  ASSERT_FAILS(tfrt_future_wait(start_with(queue, brief, I32(DIMS(1), 3), NULL)),
               TFRT_DEADLINE_EXCEEDED, "");
  ck_assert_uint_eq(counters_of(queue).waiting_rows, 1);
  start(queue, I32(DIMS(3), 4, 5, 6));
  ASSERT_TENSOR(answer(stays), I32(DIMS(1), 1));
  ASSERT_BATCHES(seen, 4);
}
END_TEST

START_TEST(a_request_leaves_a_running_batch_and_a_full_queue_refuses) {
  sem_t started, release;
  sem_init(&started, 0, 0);
  sem_init(&release, 0, 0);
  echo seen = {.started = &started, .release = &release};
  tfrt_batch_options options = {.max_batch_size = 2,
                                .timeout_ns = AN_HOUR,
                                .max_running_batches = 1,
                                .max_waiting_batches = 1};
  tfrt_batch_queue *queue = echo_queue(test_runtime(1), &seen, 1, options);
  tfrt_future *leaves = start(queue, I32(DIMS(1), 1)), *stays = start(queue, I32(DIMS(1), 2));
  sem_wait(&started);
  tfrt_future_cancel(leaves);
  ASSERT_FAILS(tfrt_future_wait(leaves), TFRT_CANCELLED, "");

  tfrt_future *waits = start(queue, I32(DIMS(2), 3, 4));
  ASSERT_FAILS(tfrt_future_wait(start(queue, I32(DIMS(1), 5))), TFRT_UNAVAILABLE, "no room");
  tfrt_batch_counters counters = counters_of(queue);
  ck_assert(counters.refusals == 1 && counters.running_batches == 1 && counters.waiting_rows == 2);
  sem_post(&release);
  sem_post(&release);
  ASSERT_TENSOR(answer(stays), I32(DIMS(1), 2));
  ASSERT_TENSOR(answer(waits), I32(DIMS(2), 3, 4));
}
END_TEST

START_TEST(a_callbacks_failure_goes_to_every_request) {
  echo cases[] = {{.complaint = "out of luck"},
                  {.forgets_output = true},
                  {.reply = I32(DIMS(3), 1, 2, 3)},
                  {.reply = I32(SCALAR, 1)}};
  const tfrt_code codes[] = {TFRT_ABORTED, TFRT_INTERNAL, TFRT_FAILED_PRECONDITION,
                             TFRT_FAILED_PRECONDITION};
  const char *texts[] = {"out of luck", "did not set output 0", "shape [3]", "batch's 2 rows"};
  tfrt_batch_queue *queue =
      echo_queue(test_runtime(TFRT_NO_WORKERS), &cases[_i], 1, (tfrt_batch_options){0});
  tfrt_future *futures[] = {start(queue, I32(DIMS(1), 1)), start(queue, I32(DIMS(1), 2))};
  for (int i = 0; i < 2; i++) ASSERT_FAILS(tfrt_future_wait(futures[i]), codes[_i], texts[_i]);
}
END_TEST

START_TEST(bad_options_and_inputs_are_named) {
  echo seen = {0};
  tfrt_runtime *runtime = test_runtime(TFRT_NO_WORKERS);
  tfrt_batch_callback callback = {sizeof callback, run_echo, &seen, 1, 1};
  tfrt_batch_options options = {sizeof options, .allowed_batch_sizes = (int64_t[]){4, 4}, 2};
  tfrt_batch_queue *queue;
  ASSERT_FAILS(tfrt_batch_queue_create(runtime, &callback, &options, &queue), TFRT_INVALID_ARGUMENT,
               "entry 1 is 4");
  ASSERT_FAILS(tfrt_batch_queue_create(runtime, NULL, NULL, &queue), TFRT_INVALID_ARGUMENT, "NULL");
  const tfrt_signature *signature =
      tfrt_batch_queue_signature(echo_queue(runtime, &seen, 2, (tfrt_batch_options){0}));
  ASSERT_FAILS(TRY_CALL(signature, INPUTS(I32(DIMS(1), 1), I32(DIMS(2), 1, 2))),
               TFRT_INVALID_ARGUMENT, "input 1 has shape [2]");
  ASSERT_FAILS(TRY_CALL(signature, INPUTS(I32(SCALAR, 1), I32(SCALAR, 1))), TFRT_INVALID_ARGUMENT,
               "no rows");
  tfrt_tensor *vast = ZEROS(TFRT_INT32, DIMS((int64_t)1 << 40, 0));
  ASSERT_FAILS(TRY_CALL(signature, INPUTS(vast, vast)), TFRT_INVALID_ARGUMENT, "the limit");
}
END_TEST

START_TEST(a_request_holds_its_queue_and_the_queue_its_model) {
  static const char program[] =
      "func.func @twice(%x: tensor<?xi32>) -> tensor<?xi32> {\n"
      "  %y = \"tf.AddV2\"(%x, %x) : (tensor<?xi32>, tensor<?xi32>) -> tensor<?xi32>\n"
      "  return %y : tensor<?xi32>\n"
      "}";
  tfrt_runtime *runtime = test_runtime(test_worker_setting(_i));
  tfrt_model *model;
  ASSERT_OK(tfrt_model_load_from_memory(runtime, program, strlen(program), NULL, &model));
  tfrt_batch_options options = {sizeof options, .max_batch_size = 3, .timeout_ns = AN_HOUR};
  tfrt_batch_queue *queue;
  ASSERT_OK(tfrt_batch_queue_for_signature(test_signature(model, "twice"), &options, &queue));
  tfrt_model_release(model);
  tfrt_future *first = start(queue, I32(DIMS(1), 1)), *second = start(queue, I32(DIMS(2), 2, 3));
  tfrt_batch_queue_release(queue);
  ASSERT_TENSOR(answer(first), I32(DIMS(1), 2));
  ASSERT_TENSOR(answer(second), I32(DIMS(2), 4, 6));
}
END_TEST

START_TEST(lines_of_different_shapes_take_turns_at_one_slot) {
  echo seen = {0};
  tfrt_batch_options options = {.max_batch_size = 3, .max_running_batches = 1};
  tfrt_batch_queue *queue = echo_queue(test_runtime(TFRT_NO_WORKERS), &seen, 1, options);
  tfrt_future *long_one = start(queue, ZEROS(TFRT_INT32, DIMS(12, 1)));
  start(queue, ZEROS(TFRT_INT32, DIMS(1, 2)));
  answer(long_one);
  ck_assert_uint_eq(seen.count, 5);
  ck_assert_int_eq(seen.sizes[4], 3);
}
END_TEST

typedef struct {
  int until_failure; /* Only the allocation at which this reaches 0 fails. */
  size_t held;
} faulty_heap;

static void *allocate_or_fail(void *user_data, size_t size) {
  faulty_heap *heap = user_data;
  if (heap->until_failure-- == 0) return NULL;
  heap->held += size;
  return malloc(size);
}

static void deallocate(void *user_data, void *pointer, size_t size) {
  ((faulty_heap *)user_data)->held -= size;
  free(pointer);
}

static void expect_success_or_exhaustion(tfrt_status status) {
  if (status) ASSERT_FAILS(status, TFRT_RESOURCE_EXHAUSTED, "");
}

static void send_three(const tfrt_batch_queue *queue) {
  tfrt_tensor *rows[] = {STRINGS(DIMS(1), "a"), STRINGS(DIMS(4), "b", "c", "d", "e"),
                         STRINGS(DIMS(2), "f", "g")};
  tfrt_future *futures[3];
  for (int i = 0; i < 3; i++) {
    expect_success_or_exhaustion(
        tfrt_signature_start(tfrt_batch_queue_signature(queue), NULL, &rows[i], 1, &futures[i]));
  }
  for (int i = 0; i < 3; i++) {
    tfrt_tensor *output = NULL;
    if (futures[i]) expect_success_or_exhaustion(tfrt_future_outputs(futures[i], &output, 1));
    if (output) ASSERT_TENSOR(output, rows[i]);
    tfrt_tensor_release(output);
    tfrt_future_release(futures[i]);
  }
}

START_TEST(any_allocation_may_fail) {
  faulty_heap heap = {-1};
  for (int failure = 0; heap.until_failure < 0; failure++) {
    heap.until_failure = failure;
    tfrt_runtime_options runtime_options = {sizeof runtime_options, &heap, TFRT_NO_WORKERS,
                                            .allocate = allocate_or_fail, .deallocate = deallocate};
    echo seen = {0};
    tfrt_batch_callback callback = {sizeof callback, run_echo, &seen, 1, 1};
    tfrt_batch_options options = {sizeof options, .allowed_batch_sizes = (int64_t[]){3}, 1};
    tfrt_runtime *runtime;
    tfrt_batch_queue *queue = NULL;
    tfrt_status status = tfrt_runtime_create(&runtime_options, &runtime);
    if (!status) status = tfrt_batch_queue_create(runtime, &callback, &options, &queue);
    expect_success_or_exhaustion(status);
    if (queue) send_three(queue);
    tfrt_batch_queue_release(queue);
    tfrt_runtime_release(runtime);
    ck_assert_uint_eq(heap.held, 0);
  }
}
END_TEST

void add_tests(TCase *tests) {
  tcase_add_loop_test(tests, by_default_a_lone_request_does_not_wait, 0, TEST_WORKER_SETTINGS);
  tcase_add_test(tests, waiting_requests_meet_are_padded_and_are_counted);
  tcase_add_test(tests, other_shapes_dtypes_and_scalars_are_kept_apart);
  tcase_add_test(tests, only_a_request_above_the_batch_size_is_cut);
  tcase_add_test(tests, low_priority_only_fills_what_is_left);
  tcase_add_test(tests, a_cancelled_or_expired_request_leaves_the_others_waiting);
  tcase_add_test(tests, a_request_leaves_a_running_batch_and_a_full_queue_refuses);
  tcase_add_loop_test(tests, a_callbacks_failure_goes_to_every_request, 0, 4);
  tcase_add_test(tests, lines_of_different_shapes_take_turns_at_one_slot);
  tcase_add_test(tests, any_allocation_may_fail);
  tcase_add_test(tests, bad_options_and_inputs_are_named);
  tcase_add_loop_test(tests, a_request_holds_its_queue_and_the_queue_its_model, 0,
                      TEST_WORKER_SETTINGS);
}
