/* Timers: their order, cancelling, and who fires them. */
#include "support/threads.h"

typedef struct {
  tfrt_timer timer;
  test_latch *done;
  int64_t *last_due;
  int64_t fired_at;
  int runs;
  bool was_in_order;
} alarm_clock;

static void ring(tfrt_task *task) {
  alarm_clock *self = TFRT_CONTAINER_OF(task, alarm_clock, timer.task);
  self->runs++;
  self->fired_at = tfrt_now();
  if (self->last_due) {
    self->was_in_order = *self->last_due <= self->timer.due;
    *self->last_due = self->timer.due;
  }
  if (self->done) test_latch_count_down(self->done);
}

START_TEST(timers_fire_in_order_unless_cancelled) {
  enum { COUNT = 3000 };
  static alarm_clock clocks[COUNT];
  static bool is_cancelled[COUNT];
  tfrt_executor *executor = test_executor(NO_WORKERS);
  int64_t last_due = 0;
  alarm_clock first = {{{ring}}};
  for (int i = 0; i < COUNT; i++) {
    clocks[i] = (alarm_clock){{{ring}}, .last_due = &last_due};
    tfrt_timer_start(executor, &clocks[i].timer, test_random_between(1, 1000));
    /* Removing the root gives the heap depth. */
    tfrt_timer_start(executor, &first.timer, 0);
    ck_assert(tfrt_timer_cancel(executor, &first.timer));
    int64_t victim = test_random_between(0, i);
    ck_assert(tfrt_timer_cancel(executor, &clocks[victim].timer) == !is_cancelled[victim]);
    is_cancelled[victim] = true;
  }
  ck_assert_int_eq(tfrt_executor_poll(executor), TFRT_NEVER);
  for (int i = 0; i < COUNT; i++) {
    ck_assert_int_eq(clocks[i].runs, !is_cancelled[i]);
    ck_assert(is_cancelled[i] || clocks[i].was_in_order);
  }
}
END_TEST

START_TEST(a_near_timer_overtakes_a_far_one_and_is_never_early) {
  tfrt_executor *executor = test_executor_create(_i);
  test_latch done;
  test_latch_init(&done, executor, 1);
  alarm_clock far = {{{ring}}}, near = {{{ring}}, &done};
  tfrt_timer_start(executor, &far.timer, TFRT_NEVER);
  int64_t due = tfrt_now() + 2000000;
  tfrt_timer_start(executor, &near.timer, due);
  test_latch_wait(&done);
  ck_assert_int_ge(near.fired_at, due);
  ck_assert(!tfrt_timer_cancel(executor, &near.timer));
  ck_assert_int_eq(far.runs, 0);
  tfrt_executor_destroy(executor);
  ck_assert_int_eq(far.runs, 1);
}
END_TEST

START_TEST(poll_tells_when_the_next_timer_is_due) {
  tfrt_executor *executor = test_executor(NO_WORKERS);
  alarm_clock clock = {{{ring}}};
  int64_t due = tfrt_now() + 1000000000000;
  tfrt_timer_start(executor, &clock.timer, due);
  ck_assert_int_eq(tfrt_executor_poll(executor), due);
  ck_assert(tfrt_timer_cancel(executor, &clock.timer));
  ck_assert_int_eq(tfrt_executor_poll(executor), TFRT_NEVER);
}
END_TEST

typedef struct {
  tfrt_task task;
  tfrt_timer timer;
  tfrt_executor *executor;
  sem_t rang;
  test_latch done;
} sleeper;

static void wake_sleeper(tfrt_task *task) {
  sem_post(&TFRT_CONTAINER_OF(task, sleeper, timer.task)->rang);
}

static void hold_worker(tfrt_task *task) {
  sleeper *self = TFRT_CONTAINER_OF(task, sleeper, task);
  tfrt_timer_start(self->executor, &self->timer, tfrt_now() + 100000);
  sem_wait(&self->rang);
  test_latch_count_down(&self->done);
}

START_TEST(a_timer_fires_while_every_worker_is_busy) {
  sleeper busy = {{hold_worker}, {{wake_sleeper}}, test_executor(ONE_WORKER)};
  sem_init(&busy.rang, 0, 0);
  test_latch_init(&busy.done, busy.executor, 1);
  tfrt_executor_submit(busy.executor, &busy.task);
  ck_assert(tfrt_future_await(&busy.done.future, TFRT_NEVER));
}
END_TEST

void add_tests(TCase *tests) {
  tcase_add_test(tests, timers_fire_in_order_unless_cancelled);
  tcase_add_loop_test(tests, a_near_timer_overtakes_a_far_one_and_is_never_early, 0,
                      EXECUTOR_KINDS);
  tcase_add_test(tests, poll_tells_when_the_next_timer_is_due);
  tcase_add_test(tests, a_timer_fires_while_every_worker_is_busy);
}
