/* Every task leaves a deque, or the inbox, exactly once, whoever races for it. */
#include "executor/scheduler/deque.h"

#include <stdlib.h>

#include "executor/scheduler/inbox.h"
#include "support/threads.h"

typedef struct {
  tfrt_task task;
  int runs; /* Plain, so that ThreadSanitizer checks the hand-over. */
} counted;

typedef struct {
  tfrt_deque deque;
  tfrt_inbox inbox;
  counted *tasks;
  size_t count, threads;
  atomic_bool is_over;
} race;

static const size_t rival_counts[] = {0, 1, 2, 16};

static bool run(tfrt_task *task) {
  if (task) TFRT_CONTAINER_OF(task, counted, task)->runs++;
  return task;
}

/* Short bursts keep the owner and the thieves on the same last tasks; long ones fill the deque. */
static void own_or_steal(void *context, size_t thread) {
  race *all = context;
  for (size_t misses = 0; thread > 0 && !all->is_over;) {
    if (!run(tfrt_deque_steal(&all->deque)) && ++misses % 1024 == 0) sched_yield();
  }
  if (thread > 0) return;
  uint64_t random = 1;
  for (size_t next = 0; next < all->count;) {
    size_t burst = test_next_random(&random, 1000) ? test_next_random(&random, 4) + 1 : 400;
    for (; burst > 0 && next < all->count; burst--, next++) {
      all->tasks[next].runs = 0;
      if (!tfrt_deque_push(&all->deque, &all->tasks[next].task)) break;
    }
    while (run(tfrt_deque_take(&all->deque))) {
    }
  }
  all->is_over = true;
}

static void push_and_pop(void *context, size_t thread) {
  race *all = context;
  for (size_t i = thread; i < all->count; i += all->threads) {
    all->tasks[i].runs = 0;
    tfrt_inbox_push(&all->inbox, &all->tasks[i].task);
    if (i % 3) run(tfrt_inbox_pop(&all->inbox));
  }
  while (!tfrt_inbox_is_empty(&all->inbox)) {
    if (!run(tfrt_inbox_pop(&all->inbox))) sched_yield();
  }
}

static size_t miscounted(size_t rivals, void (*take_part)(void *context, size_t thread)) {
  race all = {.count = test_stress_count(100000), .threads = rivals + 1};
  all.tasks = calloc(all.count, sizeof *all.tasks);
  test_run_threads(all.threads, take_part, &all);
  size_t wrong = 0;
  for (size_t i = 0; i < all.count; i++) wrong += all.tasks[i].runs != 1;
  free(all.tasks);
  return wrong;
}

START_TEST(each_task_leaves_a_deque_once) {
  ck_assert_uint_eq(miscounted(rival_counts[_i], own_or_steal), 0);
}
END_TEST

START_TEST(each_task_leaves_the_inbox_once) {
  ck_assert_uint_eq(miscounted(rival_counts[_i], push_and_pop), 0);
}
END_TEST

void add_tests(TCase *tests) {
  tcase_add_loop_test(tests, each_task_leaves_a_deque_once, 0, TFRT_COUNT_OF(rival_counts));
  tcase_add_loop_test(tests, each_task_leaves_the_inbox_once, 0, TFRT_COUNT_OF(rival_counts));
}
