/* Every callback runs exactly once, and every value is destroyed once, while completing, waiting,
 * forwarding, joining and cancelling race. */
#include <stdlib.h>

#include "executor/promise.h"
#include "support/threads.h"

enum { THREADS = 4 };

typedef struct {
  tfrt_task completion;
  tfrt_promise *promise;
  tfrt_future *future;
  size_t payload; /* Plain, so that ThreadSanitizer checks that completion publishes it. */
  atomic_int callbacks, destructions;
} cell;

typedef struct {
  tfrt_executor *executor;
  cell *cells;
  size_t count;
  atomic_size_t wrong;
} race;

static void destroy_value(void *value) { ((cell *)value)->destructions++; }

static void complete_cell(tfrt_task *task) {
  cell *self = TFRT_CONTAINER_OF(task, cell, completion);
  self->payload = 1;
  tfrt_promise_set_value(self->promise, self, destroy_value);
}

static void count_callback(void *user_data, tfrt_future *future) {
  cell *self = user_data;
  if (tfrt_future_value(future) == self && self->payload == 1) self->callbacks++;
}

static bool follow(race *all, cell *source, uint64_t *random) {
  tfrt_promise *promise;
  tfrt_future *both[2] = {source->future}, *join;
  if (tfrt_executor_promise(all->executor, &promise, &both[1]) ||
      tfrt_future_on_ready(both[1], count_callback, source) ||
      tfrt_future_on_ready(both[0], count_callback, source) ||
      tfrt_executor_join(all->executor, both, 2, &join)) {
    return false;
  }
  tfrt_promise_forward(promise, source->future);
  tfrt_future_release(both[0]);
  tfrt_future_release(both[1]);
  bool is_right = true;
  switch (test_next_random(random, 16)) {
    case 0: is_right = !tfrt_future_wait(join) && source->payload == 1; break;
    case 1: tfrt_future_wait_for(join, test_next_random(random, 100000) + 1); break;
    case 2:
    case 3: tfrt_future_cancel(join); break;
    default: break;
  }
  tfrt_future_release(join);
  return is_right;
}

static void run_thread(void *context, size_t thread) {
  race *all = context;
  uint64_t random = thread;
  for (size_t i = 0; i < all->count; i++) {
    if (i % THREADS == thread) tfrt_executor_submit(all->executor, &all->cells[i].completion);
    all->wrong += !follow(all, &all->cells[i], &random);
  }
}

START_TEST(each_callback_runs_once_and_sees_the_value) {
  race all = {test_executor_create(_i), .count = test_stress_count(1000)};
  all.cells = calloc(all.count, sizeof *all.cells);
  for (size_t i = 0; i < all.count; i++) {
    cell *made = &all.cells[i];
    made->completion.run = complete_cell;
    all.wrong += tfrt_executor_promise(all.executor, &made->promise, &made->future) != NULL;
    for (int thread = 1; thread < THREADS; thread++) tfrt_future_retain(made->future);
  }
  test_run_threads(THREADS, run_thread, &all);
  tfrt_executor_destroy(all.executor);
  for (size_t i = 0; i < all.count; i++) {
    all.wrong += all.cells[i].callbacks != 2 * THREADS || all.cells[i].destructions != 1;
  }
  ck_assert_uint_eq(all.wrong, 0);
  free(all.cells);
}
END_TEST

void add_tests(TCase *tests) {
  tcase_add_loop_test(tests, each_callback_runs_once_and_sees_the_value, 0, EXECUTOR_KINDS);
}
