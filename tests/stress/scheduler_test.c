/* Every task runs exactly once, while threads park and wake, and while the executor shuts down. A
 * lost wake-up shows as a hang. */
#include <stdlib.h>

#include "support/threads.h"

/* A tree of tasks, each of which starts its children in a way of their own. */
typedef struct {
  tfrt_timer timer;
  struct tree *tree;
  int runs;
} node;

typedef struct tree {
  tfrt_executor *executor;
  node *nodes;
  size_t count, branches;
  size_t destroyer; /* The node that destroys the executor, or SIZE_MAX. */
  uint64_t seed;
  test_latch done;
} tree;

static void start_node(tree *whole, size_t index) {
  uint64_t random = whole->seed * 1000003 + index;
  test_next_random(&random, 1);
  tfrt_timer *timer = &whole->nodes[index].timer;
  switch (test_next_random(&random, 16)) {
    case 0: tfrt_executor_submit_blocking(whole->executor, &timer->task); break;
    case 1: tfrt_executor_submit_last(whole->executor, &timer->task); break;
    case 2:
      /* About as long as workers spin, so that tasks arrive just as they lie down. */
      tfrt_timer_start(whole->executor, timer, tfrt_now() + test_next_random(&random, 120000));
      break;
    default: tfrt_executor_submit(whole->executor, &timer->task);
  }
}

static void run_node(tfrt_task *task) {
  node *self = TFRT_CONTAINER_OF(task, node, timer.task);
  tree *whole = self->tree;
  size_t index = (size_t)(self - whole->nodes);
  self->runs++;
  if (index == whole->destroyer) tfrt_executor_destroy(whole->executor);
  for (size_t i = 1; i <= whole->branches; i++) {
    if (index * whole->branches + i < whole->count) start_node(whole, index * whole->branches + i);
  }
  test_latch_count_down(&whole->done);
}

static void plant(tree *whole) {
  whole->nodes = calloc(whole->count, sizeof *whole->nodes);
  for (size_t i = 0; i < whole->count; i++) whole->nodes[i] = (node){{{run_node}}, whole};
  test_latch_init(&whole->done, whole->executor, whole->count);
  start_node(whole, 0);
}

/* Returns how many nodes did not run once. */
static size_t fell(tree *whole) {
  size_t wrong = 0;
  for (size_t i = 0; i < whole->count; i++) wrong += whole->nodes[i].runs != 1;
  free(whole->nodes);
  return wrong;
}

typedef struct {
  tfrt_executor *executor;
  size_t rounds;
  atomic_size_t wrong;
} clients;

static void run_client(void *context, size_t thread) {
  static const struct {
    size_t count, branches;
  } shapes[] = {{1, 1}, {1, 1}, {2, 1}, {3, 2}, {8, 1}, {31, 2}};
  clients *all = context;
  uint64_t random = thread;
  for (size_t round = 0; round < all->rounds; round++) {
    size_t shape = test_next_random(&random, TFRT_COUNT_OF(shapes));
    tree whole = {all->executor,          NULL,     shapes[shape].count,
                  shapes[shape].branches, SIZE_MAX, random};
    if (round % 64 == 1) whole.count = whole.branches = 400; /* More than a deque holds. */
    bool is_guest = test_next_random(&random, 2);
    tfrt_guest guest;
    if (is_guest) tfrt_executor_enter(all->executor, &guest);
    plant(&whole);
    test_latch_wait(&whole.done);
    if (is_guest) tfrt_executor_leave(all->executor, &guest);
    all->wrong += fell(&whole);
  }
}

START_TEST(no_wake_is_lost_with_one_client_or_more_than_there_are_seats) {
  clients all = {test_executor(_i), test_stress_count(60)};
  test_run_threads(1, run_client, &all);
  test_run_threads(3, run_client, &all);
  all.rounds /= 10;
  test_run_threads(24, run_client, &all);
  ck_assert_uint_eq(all.wrong, 0);
}
END_TEST

START_TEST(shutdown_runs_all_that_is_queued_and_all_that_that_submits) {
  for (size_t round = test_stress_count(6); round > 0; round--) {
    tree whole = {test_executor_create(_i), NULL, 100, round % 3 + 1, SIZE_MAX, round};
    plant(&whole);
    tfrt_executor_destroy(whole.executor);
    ck_assert_uint_eq(fell(&whole), 0);
  }
}
END_TEST

START_TEST(any_task_may_shut_its_executor_down) {
  for (size_t round = test_stress_count(6); round > 0; round--) {
    tree whole = {test_executor_create(_i), NULL, 50, 2, test_random() % 50, test_random()};
    tfrt_executor_retain(whole.executor);
    plant(&whole);
    test_latch_wait(&whole.done);
    tfrt_executor_release(whole.executor);
    test_await_no_memory();
    ck_assert_uint_eq(fell(&whole), 0);
  }
}
END_TEST

void add_tests(TCase *tests) {
  tcase_add_loop_test(tests, no_wake_is_lost_with_one_client_or_more_than_there_are_seats, 0,
                      EXECUTOR_KINDS);
  tcase_add_loop_test(tests, shutdown_runs_all_that_is_queued_and_all_that_that_submits, 0,
                      EXECUTOR_KINDS);
  tcase_add_loop_test(tests, any_task_may_shut_its_executor_down, 0, EXECUTOR_KINDS);
}
