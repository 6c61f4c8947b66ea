/* The host's tasks and loops, through the public API. */
#include "tfrt_fallback/task.h"
#include "support/threads.h"
#include "tfrt_fallback/runtime.h"

static const int32_t worker_counts[] = {TFRT_NO_WORKERS, 1, 3};
static const int64_t AN_HOUR = 3600000000000;

static tfrt_runtime *create_runtime(int kind) {
  tfrt_runtime_options options = {sizeof options, .worker_count = worker_counts[kind]};
  tfrt_runtime *runtime;
  ASSERT_OK(tfrt_runtime_create(&options, &runtime));
  return runtime;
}

static tfrt_status count_run(void *runs) {
  ++*(atomic_int *)runs;
  return NULL;
}

static tfrt_status refuse(void *message) { return tfrt_invalid("%s", (const char *)message); }

START_TEST(what_a_task_returns_completes_its_future) {
  tfrt_runtime *runtime = create_runtime(_i);
  tfrt_task_options options = {sizeof options, .may_block = true, .delay_ns = 1000000};
  tfrt_future *future;
  int64_t start = tfrt_now();
  ASSERT_OK(tfrt_task_spawn(runtime, &options, refuse, "no luck", &future));
  ASSERT_FAILS(tfrt_future_wait(future), TFRT_INVALID_ARGUMENT, "no luck");
  ck_assert_int_ge(tfrt_now() - start, options.delay_ns);
  tfrt_future_release(future);
  ASSERT_FAILS(tfrt_task_spawn(runtime, NULL, NULL, NULL, &future), TFRT_INVALID_ARGUMENT, "NULL");
  tfrt_runtime_release(runtime);
}
END_TEST

START_TEST(releasing_the_runtime_runs_queued_tasks_and_cancels_delayed_ones) {
  tfrt_runtime *runtime = create_runtime(_i);
  tfrt_task_options later = {sizeof later, .delay_ns = AN_HOUR};
  atomic_int runs = 0;
  tfrt_future *delayed;
  ASSERT_OK(tfrt_task_spawn(runtime, &later, count_run, &runs, &delayed));
  for (int i = 0; i < 10; i++) ASSERT_OK(tfrt_task_spawn(runtime, NULL, count_run, &runs, NULL));
  tfrt_runtime_release(runtime);
  ck_assert_int_eq(runs, 10);
  ASSERT_FAILS(tfrt_future_wait(delayed), TFRT_CANCELLED, "");
  tfrt_future_release(delayed);
}
END_TEST

START_TEST(an_event_loop_polls_and_cancelled_tasks_do_not_run) {
  tfrt_runtime *runtime = create_runtime(0);
  tfrt_task_options later = {sizeof later, .delay_ns = AN_HOUR};
  atomic_int runs = 0;
  tfrt_future *futures[3], *all;
  ASSERT_OK(tfrt_task_spawn(runtime, NULL, count_run, &runs, &futures[0]));
  ASSERT_OK(tfrt_task_spawn(runtime, NULL, count_run, &runs, &futures[1]));
  ASSERT_OK(tfrt_task_spawn(runtime, &later, count_run, &runs, &futures[2]));
  ASSERT_OK(tfrt_future_join(runtime, futures, 3, &all));
  tfrt_future_cancel(futures[1]);
  int64_t pause = tfrt_runtime_poll(runtime);
  ck_assert(pause > AN_HOUR / 2 && pause <= AN_HOUR);
  tfrt_future_cancel(all);
  ASSERT_FAILS(tfrt_future_wait(all), TFRT_CANCELLED, "");
  ck_assert_int_eq(tfrt_runtime_poll(runtime), INT64_MAX);
  ck_assert_int_eq(runs, 1);
  tfrt_runtime_release(runtime);
  for (int i = 0; i < 3; i++) tfrt_future_release(futures[i]);
  tfrt_future_release(all);
}
END_TEST

static tfrt_status release_runtime(void *runtime) {
  tfrt_runtime_release(runtime);
  return NULL;
}

START_TEST(a_task_may_release_the_runtime) {
  tfrt_runtime *runtime = create_runtime(_i);
  tfrt_future *future;
  ASSERT_OK(tfrt_task_spawn(runtime, NULL, release_runtime, runtime, &future));
  ASSERT_OK(tfrt_future_wait(future));
  tfrt_future_release(future);
}
END_TEST

static void add_items(void *total, size_t begin, size_t end) {
  for (size_t i = begin; i < end; i++) *(atomic_size_t *)total += i;
}

START_TEST(a_loop_covers_its_items) {
  tfrt_runtime *runtime = create_runtime(_i);
  atomic_size_t total = 0;
  tfrt_parallel_for(runtime, 1001, 7, add_items, &total);
  ck_assert_uint_eq(total, 500500);
  tfrt_runtime_release(runtime);
}
END_TEST

void add_tests(TCase *tests) {
  int kinds = TFRT_COUNT_OF(worker_counts);
  tcase_add_loop_test(tests, what_a_task_returns_completes_its_future, 0, kinds);
  tcase_add_loop_test(tests, releasing_the_runtime_runs_queued_tasks_and_cancels_delayed_ones, 0,
                      kinds);
  tcase_add_test(tests, an_event_loop_polls_and_cancelled_tasks_do_not_run);
  tcase_add_loop_test(tests, a_task_may_release_the_runtime, 0, kinds);
  tcase_add_loop_test(tests, a_loop_covers_its_items, 0, kinds);
}
