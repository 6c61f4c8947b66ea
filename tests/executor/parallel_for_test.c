/* Parallel loops: coverage, participants, nesting and the floating-point mode. */
#include <stdlib.h>

#include "base/cpu.h"
#include "support/threads.h"

typedef struct {
  tfrt_executor *executor;
  size_t count, grain;
  int depth;
  unsigned char *visits;
  atomic_bool is_inside[64];
  atomic_int faults;
} sweep;

static int run_sweep(tfrt_executor *executor, size_t count, size_t grain, int depth);

static void visit(void *context, size_t begin, size_t end, size_t participant) {
  sweep *self = context;
  self->faults += begin >= end || end > self->count || begin % self->grain != 0 ||
                  participant >= tfrt_executor_width(self->executor) ||
                  atomic_exchange(&self->is_inside[participant], true);
  for (size_t i = begin; i < end; i++) self->visits[i]++;
  if (self->depth > 0) self->faults += run_sweep(self->executor, 40, 3, self->depth - 1);
  self->is_inside[participant] = false;
}

/* Returns the number of faults. */
static int run_sweep(tfrt_executor *executor, size_t count, size_t grain, int depth) {
  sweep self = {executor, count, grain, depth, calloc(count + 1, 1)};
  tfrt_executor_parallel_for(executor, count, grain, visit, &self);
  for (size_t i = 0; i < count; i++) self.faults += self.visits[i] != 1;
  free(self.visits);
  return self.faults;
}

static void sweep_at_random(void *context, size_t thread) {
  sweep *all = context;
  uint64_t random = thread;
  for (size_t round = test_stress_count(150); round > 0; round--) {
    size_t count = test_next_random(&random, round % 2 ? 10 : 3000);
    all->faults +=
        run_sweep(all->executor, count, test_next_random(&random, 9) + 1, round % 16 == 0);
  }
}

START_TEST(loops_from_many_threads_cover_each_item_once_and_nest) {
  sweep all = {test_executor(_i)};
  sweep_at_random(&all, 0);
  test_run_threads(3, sweep_at_random, &all);
  ck_assert_int_eq(all.faults + run_sweep(all.executor, 20, 1, 2), 0);
}
END_TEST

static void add_up(void *context, size_t begin, size_t end, size_t participant) {
  (void)participant;
  atomic_fetch_add((atomic_size_t *)context, end - begin);
}

START_TEST(counts_and_grains_may_be_as_large_as_size_t) {
  tfrt_executor *executor = test_executor(TWO_WORKERS);
  const size_t grains[] = {0, 1, 1000003, SIZE_MAX / 3, SIZE_MAX - 1, SIZE_MAX};
  for (size_t i = 0; i < TFRT_COUNT_OF(grains); i++) {
    atomic_size_t total = 0;
    tfrt_executor_parallel_for(executor, SIZE_MAX, grains[i], add_up, &total);
    ck_assert_uint_eq(total, SIZE_MAX);
  }
}
END_TEST

typedef struct {
  pthread_barrier_t barrier;
  size_t participants[4];
  float halves[4];
} meeting;

static void meet(void *context, size_t begin, size_t end, size_t participant) {
  meeting *self = context;
  volatile float smallest_normal = 0x1p-126F;
  pthread_barrier_wait(&self->barrier);
  self->participants[begin] = participant + (end - begin - 1);
  self->halves[begin] = smallest_normal / 2;
}

START_TEST(idle_workers_take_their_shares_in_the_callers_float_mode) {
  tfrt_executor *executor = test_executor(MANY_WORKERS);
  ck_assert_uint_eq(tfrt_executor_width(executor), 4);
  meeting all;
  pthread_barrier_init(&all.barrier, NULL, 4);
  tfrt_float_mode usual = tfrt_float_mode_get();
  tfrt_float_mode_set(TFRT_KERNEL_FLOAT_MODE);
  tfrt_executor_parallel_for(executor, 4, 1, meet, &all);
  tfrt_float_mode_set(usual);
  for (size_t i = 0; i < 4; i++) {
    ck_assert_uint_eq(all.participants[i], i);
    ck_assert_float_eq(all.halves[i], 0);
  }
}
END_TEST

typedef struct {
  tfrt_executor *executor;
  pthread_barrier_t barrier;
  atomic_size_t helped;
} crowd;

static void note_help(void *context, size_t begin, size_t end, size_t participant) {
  if (participant != 0) ((crowd *)context)->helped += end - begin;
  sched_yield();
}

static void loop_in_a_crowd(void *context, size_t thread) {
  (void)thread;
  crowd *all = context;
  tfrt_guest guest;
  tfrt_executor_enter(all->executor, &guest);
  pthread_barrier_wait(&all->barrier);
  for (int i = 0; i < 5; i++) tfrt_executor_parallel_for(all->executor, 100, 1, note_help, all);
  pthread_barrier_wait(&all->barrier);
  tfrt_executor_leave(all->executor, &guest);
}

START_TEST(no_worker_helps_while_guests_fill_the_cpus) {
  crowd all = {test_executor(MANY_WORKERS)};
  pthread_barrier_init(&all.barrier, NULL, 4);
  test_run_threads(4, loop_in_a_crowd, &all);
  ck_assert_uint_eq(all.helped, 0);
}
END_TEST

static void keep_for_later(void *user_data, void (*run)(void *argument), void *argument) {
  *(void **)user_data = argument;
  test_defer(run, argument);
}

START_TEST(neither_a_loop_nor_shutdown_waits_for_a_helper_that_has_not_started) {
  void *scheduled = NULL;
  tfrt_executor_options options = {1, NULL, keep_for_later, &scheduled, .cpu_count = 2};
  tfrt_executor *executor;
  ASSERT_OK(tfrt_executor_create(test_memory(), &options, &executor));
  ck_assert_int_eq(run_sweep(executor, 1000, 1, 0), 0);
  ck_assert_ptr_nonnull(scheduled);
  tfrt_executor_destroy(executor);
}
END_TEST

void add_tests(TCase *tests) {
  tcase_add_loop_test(tests, loops_from_many_threads_cover_each_item_once_and_nest, 0,
                      EXECUTOR_KINDS);
  tcase_add_test(tests, counts_and_grains_may_be_as_large_as_size_t);
  tcase_add_test(tests, idle_workers_take_their_shares_in_the_callers_float_mode);
  tcase_add_test(tests, no_worker_helps_while_guests_fill_the_cpus);
  tcase_add_test(tests, neither_a_loop_nor_shutdown_waits_for_a_helper_that_has_not_started);
}
