/* Tasks, guests, the blocking pool and the life of the threads. */
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "executor/scheduler/cpu_count.h"
#include "executor/scheduler/scheduler.h"
#include "support/threads.h"

typedef struct probe {
  tfrt_task task;
  tfrt_executor *executor;
  test_latch *done;
  sem_t *started, *release;
  pthread_barrier_t *barrier;
  atomic_int *turns;
  int turn;
  pthread_t thread;
  sigset_t blocked;
} probe;

static void run_probe(tfrt_task *task) {
  probe *self = TFRT_CONTAINER_OF(task, probe, task);
  self->thread = pthread_self();
  pthread_sigmask(SIG_SETMASK, NULL, &self->blocked);
  if (self->turns) self->turn = (*self->turns)++;
  if (self->started) sem_post(self->started);
  if (self->release) sem_wait(self->release);
  if (self->barrier) pthread_barrier_wait(self->barrier);
  test_latch_count_down(self->done);
}

/* Keeps workers busy until `free_workers`. */
typedef struct {
  probe probes[16];
  size_t count;
  sem_t started, release;
  test_latch done;
} occupation;

static void occupy_workers(occupation *busy, tfrt_executor *executor, size_t count) {
  busy->count = count;
  sem_init(&busy->started, 0, 0);
  sem_init(&busy->release, 0, 0);
  test_latch_init(&busy->done, executor, count);
  for (size_t i = 0; i < count; i++) {
    busy->probes[i] = (probe){
        {run_probe}, .done = &busy->done, .started = &busy->started, .release = &busy->release};
    tfrt_executor_submit(executor, &busy->probes[i].task);
  }
  for (size_t i = 0; i < count; i++) sem_wait(&busy->started);
}

static void free_workers(occupation *busy) {
  for (size_t i = 0; i < busy->count; i++) sem_post(&busy->release);
  test_latch_wait(&busy->done);
}

START_TEST(tasks_from_outside_start_in_order) {
  enum { COUNT = 1000 };
  static probe probes[COUNT];
  tfrt_executor *executor = test_executor(_i);
  test_latch done;
  test_latch_init(&done, executor, COUNT);
  atomic_int turns = 0;
  for (int i = 0; i < COUNT; i++) {
    probes[i] = (probe){{run_probe}, .done = &done, .turns = &turns};
    tfrt_executor_submit(executor, &probes[i].task);
  }
  test_latch_wait(&done);
  for (int i = 0; i < COUNT; i++) ck_assert_int_eq(probes[i].turn, i);
}
END_TEST

START_TEST(every_worker_can_be_busy_at_once_and_then_no_cpu_is_idle) {
  tfrt_executor *executor = test_executor(_i);
  ck_assert(tfrt_executor_has_idle_cpu(executor));
  occupation busy;
  occupy_workers(&busy, executor, tfrt_executor_worker_count(executor));
  ck_assert(!tfrt_executor_has_idle_cpu(executor));
  free_workers(&busy);
}
END_TEST

typedef struct {
  tfrt_timer timer;
  sem_t started, release;
} slow_timer;

static void hold_timer_thread(tfrt_task *task) {
  slow_timer *self = TFRT_CONTAINER_OF(task, slow_timer, timer.task);
  sem_post(&self->started);
  sem_wait(&self->release);
}

START_TEST(a_worker_beyond_the_cpus_comes_only_once_the_others_stall) {
  tfrt_executor *executor = test_executor(MANY_WORKERS);
  static slow_timer slow = {.timer.task.run = hold_timer_thread};
  sem_init(&slow.started, 0, 0);
  sem_init(&slow.release, 0, 0);
  tfrt_timer_start(executor, &slow.timer, 0);
  sem_wait(&slow.started);
  occupation busy;
  occupy_workers(&busy, executor, (size_t)executor->cpu_count);
  int surplus = executor->worker_count - executor->cpu_count;
  while (tfrt_take_census(executor).sleepers < surplus) sched_yield();

  test_latch done;
  test_latch_init(&done, executor, 1);
  probe late = {{run_probe}, .done = &done};
  tfrt_executor_submit(executor, &late.task);
  ck_assert(executor->is_watching);
  ck_assert_int_eq(tfrt_take_census(executor).sleepers, surplus);
  sem_post(&slow.release);
  test_latch_wait(&done);
  free_workers(&busy);
}
END_TEST

typedef struct {
  void (*run)(void *argument);
  void *argument;
} lent_job;

static void *run_lent_job(void *argument) {
  lent_job job = *(lent_job *)argument;
  free(argument);
  job.run(job.argument);
  return NULL;
}

static void lend_new_thread(void *user_data, void (*run)(void *argument), void *argument) {
  (void)user_data;
  lent_job *job = malloc(sizeof *job);
  *job = (lent_job){run, argument};
  pthread_t thread;
  if (pthread_create(&thread, NULL, run_lent_job, job)) abort();
  pthread_detach(thread);
}

/* The timer thread runs one of them meanwhile, and so fires no timer. */
START_TEST(tasks_that_wait_for_each_other_get_their_lent_workers_during_shutdown) {
  enum { WORKERS = 8 };
  tfrt_executor_options options = {
      .worker_count = WORKERS, .cpu_count = 1, .schedule = lend_new_thread};
  tfrt_executor *executor;
  ASSERT_OK(tfrt_executor_create(test_memory(), &options, &executor));
  pthread_barrier_t barrier;
  pthread_barrier_init(&barrier, NULL, WORKERS);
  test_latch done;
  test_latch_init(&done, executor, WORKERS);
  probe probes[WORKERS];
  for (int i = 0; i < WORKERS; i++) {
    probes[i] = (probe){{run_probe}, .done = &done, .barrier = &barrier};
    tfrt_executor_submit(executor, &probes[i].task);
  }
  tfrt_executor_destroy(executor);
  ck_assert_uint_eq(done.remaining, 0);
  test_await_no_memory();
}
END_TEST

START_TEST(guests_count_as_busy_cpus_once_however_they_nest) {
  tfrt_executor *executor = test_executor(MANY_WORKERS);
  occupation busy;
  occupy_workers(&busy, executor, 3);
  ck_assert(tfrt_executor_has_idle_cpu(executor));
  tfrt_guest outer, inner;
  tfrt_executor_enter(executor, &outer);
  tfrt_executor_enter(executor, &inner);
  tfrt_executor_leave(executor, &inner);
  ck_assert(!tfrt_executor_has_idle_cpu(executor));
  tfrt_executor_leave(executor, &outer);
  ck_assert(tfrt_executor_has_idle_cpu(executor));
  free_workers(&busy);
}
END_TEST

START_TEST(a_guest_takes_back_its_task_and_hands_over_what_it_leaves) {
  tfrt_executor *executor = test_executor(ONE_WORKER);
  occupation busy;
  occupy_workers(&busy, executor, 1);
  test_latch first_done, second_done;
  test_latch_init(&first_done, executor, 1);
  test_latch_init(&second_done, executor, 1);
  probe first = {{run_probe}, .done = &first_done}, second = {{run_probe}, .done = &second_done};
  tfrt_guest guest;
  tfrt_executor_enter(executor, &guest);
  tfrt_executor_submit(executor, &first.task);
  test_latch_wait(&first_done);
  tfrt_executor_submit(executor, &second.task);
  tfrt_executor_leave(executor, &guest);
  free_workers(&busy);
  test_latch_wait(&second_done);
  ck_assert(pthread_equal(first.thread, pthread_self()));
  ck_assert(pthread_equal(second.thread, busy.probes[0].thread));
}
END_TEST

/* The guest takes the last of the four CPUs if three workers are busy. */
START_TEST(an_offer_wakes_a_worker_only_for_a_spare_cpu_or_once_insisted_on) {
  tfrt_executor *executor = test_executor(MANY_WORKERS);
  occupation busy;
  occupy_workers(&busy, executor, _i);
  int sleepers = (int)tfrt_executor_worker_count(executor) - _i;
  while (tfrt_take_census(executor).sleepers < sleepers) sched_yield();
  test_latch done;
  test_latch_init(&done, executor, 1);
  probe offered = {{run_probe}, .done = &done, .started = &busy.started};
  tfrt_guest guest;
  tfrt_executor_enter(executor, &guest);
  tfrt_executor_offer(executor, &offered.task);
  if (_i == 3) {
    ck_assert_int_eq(tfrt_take_census(executor).sleepers, sleepers);
    ck_assert(tfrt_has_queued_tasks(executor));
    tfrt_executor_insist(executor);
  }
  sem_wait(&busy.started);
  tfrt_executor_leave(executor, &guest);
  test_latch_wait(&done);
  ck_assert(!pthread_equal(offered.thread, pthread_self()));
  free_workers(&busy);
}
END_TEST

START_TEST(a_waiter_does_the_work_when_the_lent_pool_is_taken) {
  tfrt_executor *executor = test_executor(LENT_WORKERS);
  occupation busy;
  occupy_workers(&busy, executor, 2);
  test_latch done;
  test_latch_init(&done, executor, 1);
  probe task = {{run_probe}, .done = &done};
  tfrt_executor_submit(executor, &task.task);
  test_latch_wait(&done);
  ck_assert(pthread_equal(task.thread, pthread_self()));
  free_workers(&busy);
}
END_TEST

START_TEST(blocking_tasks_all_run_at_once_beside_busy_workers) {
  enum { COUNT = 8 };
  tfrt_executor *executor = test_executor(ONE_WORKER);
  occupation busy;
  occupy_workers(&busy, executor, 1);
  pthread_barrier_t barrier;
  pthread_barrier_init(&barrier, NULL, COUNT);
  test_latch done;
  test_latch_init(&done, executor, COUNT);
  probe probes[COUNT];
  for (int i = 0; i < COUNT; i++) {
    probes[i] = (probe){{run_probe}, .done = &done, .barrier = &barrier};
    tfrt_executor_submit_blocking(executor, &probes[i].task);
  }
  test_latch_wait(&done);
  free_workers(&busy);
  ck_assert(sigismember(&probes[0].blocked, SIGTERM));
  ck_assert(sigismember(&busy.probes[0].blocked, SIGINT));
  ck_assert(!sigismember(&busy.probes[0].blocked, SIGSEGV));
}
END_TEST

typedef struct {
  tfrt_task task;
  tfrt_executor *executor;
  probe older;
  bool has_begun;
  const tfrt_future *until;
  test_latch done;
} endless;

static void run_endless(tfrt_task *task) {
  endless *self = TFRT_CONTAINER_OF(task, endless, task);
  if (!self->has_begun) tfrt_executor_submit(self->executor, &self->older.task);
  self->has_begun = true;
  if (tfrt_future_is_ready(self->until)) {
    test_latch_count_down(&self->done);
  } else {
    tfrt_executor_submit(self->executor, task);
  }
}

START_TEST(a_task_that_resubmits_itself_starves_nothing) {
  tfrt_executor *executor = test_executor(_i);
  test_latch others;
  test_latch_init(&others, executor, 2);
  endless hog = {{run_endless}, executor, {{run_probe}, .done = &others}, .until = &others.future};
  test_latch_init(&hog.done, executor, 1);
  probe outside = {{run_probe}, .done = &others};
  tfrt_executor_submit(executor, &hog.task);
  if (_i == NO_WORKERS) ck_assert_int_le(tfrt_executor_poll(executor), tfrt_now());
  tfrt_executor_submit(executor, &outside.task);
  ck_assert(tfrt_future_await(&hog.done.future, TFRT_NEVER));
}
END_TEST

static void wait_inside(tfrt_task *task) {
  probe *self = TFRT_CONTAINER_OF(task, probe, task);
  test_latch done;
  test_latch_init(&done, self->executor, 1);
  probe inner = {{run_probe}, .done = &done};
  tfrt_executor_submit_last(self->executor, &inner.task);
  test_latch_wait(&done);
  test_latch_count_down(self->done);
}

START_TEST(the_only_worker_may_wait_for_a_task) {
  tfrt_executor *executor = test_executor(_i);
  test_latch done;
  test_latch_init(&done, executor, 1);
  probe outer = {{wait_inside}, executor, &done};
  tfrt_executor_submit(executor, &outer.task);
  ck_assert(tfrt_future_await(&done.future, TFRT_NEVER));
}
END_TEST

static bool runs_all_kinds_of_task_here(tfrt_executor *executor) {
  test_latch done;
  test_latch_init(&done, executor, 2);
  probe plain = {{run_probe}, .done = &done}, blocking = plain;
  tfrt_executor_submit(executor, &plain.task);
  tfrt_executor_submit_blocking(executor, &blocking.task);
  test_latch_wait(&done);
  return pthread_equal(plain.thread, pthread_self()) &&
         pthread_equal(blocking.thread, pthread_self());
}

START_TEST(with_no_workers_no_thread_starts_and_a_forked_child_can_go_on) {
  size_t threads = test_thread_count();
  tfrt_executor *executor = test_executor(NO_WORKERS);
  ck_assert(runs_all_kinds_of_task_here(executor));
  ck_assert_uint_eq(test_thread_count(), threads);
  ck_assert_int_eq(tfrt_executor_poll(executor), TFRT_NEVER);
  pid_t child = fork();
  if (child == 0) _exit(!runs_all_kinds_of_task_here(executor));
  int outcome;
  ck_assert_int_eq(waitpid(child, &outcome, 0), child);
  ck_assert_int_eq(outcome, 0);
}
END_TEST

static void note_start(void *user_data, size_t worker_index) {
  atomic_fetch_add((atomic_uint *)user_data, 1U << worker_index);
}

START_TEST(each_worker_calls_the_start_hook_once) {
  atomic_uint started = 0;
  tfrt_executor_options options = {5, note_start, .user_data = &started};
  tfrt_executor *executor;
  ASSERT_OK(tfrt_executor_create(test_memory(), &options, &executor));
  tfrt_executor_destroy(executor);
  ck_assert_uint_eq(started, 0x1F);
  options.worker_count = 100000;
  ASSERT_FAILS(tfrt_executor_create(test_memory(), &options, &executor), TFRT_INVALID_ARGUMENT,
               "100000 workers");
}
END_TEST

START_TEST(a_refused_thread_is_resource_exhausted) {
  pthread_attr_t usual, huge;
  pthread_getattr_default_np(&usual);
  pthread_attr_init(&huge);
  pthread_attr_setstacksize(&huge, (size_t)1 << 60);
  tfrt_executor *running = test_executor(ONE_WORKER), *refused;
  pthread_setattr_default_np(&huge);
  tfrt_executor_options options = {.worker_count = 2};
  ASSERT_FAILS(tfrt_executor_create(test_memory(), &options, &refused), TFRT_RESOURCE_EXHAUSTED,
               "worker 1 of 2");
  ck_assert_ptr_null(refused);
  test_latch done;
  test_latch_init(&done, running, 1);
  probe blocking = {{run_probe}, .done = &done};
  tfrt_executor_submit_blocking(running, &blocking.task);
  test_latch_wait(&done);
  pthread_setattr_default_np(&usual);
  pthread_attr_destroy(&usual);
}
END_TEST

static size_t cpus_for(const char *membership) {
  return tfrt_cgroup_cpus(test_write_file("cgroup", membership, strlen(membership)), test_folder());
}

static void write_text(const char *name, const char *text) {
  test_write_file(name, text, strlen(text));
}

START_TEST(the_tightest_cgroup_quota_counts_rounded_up) {
  ck_assert_int_eq(chdir(test_folder()), 0);
  ck_assert_int_eq(mkdir("pod", 0700) | mkdir("pod/app", 0700) | mkdir("cpu", 0700), 0);
  write_text("pod/app/cpu.max", "max 100000\n");
  ck_assert_uint_eq(cpus_for("0::/pod/app\n"), SIZE_MAX);
  write_text("pod/cpu.max", "250000 100000\n");
  ck_assert_uint_eq(cpus_for("0::/pod/app\n"), 3);
  write_text("pod/app/cpu.max", "50000 100000\n");
  ck_assert_uint_eq(cpus_for("0::/pod/app\n"), 1);

  write_text("cpu/cpu.cfs_quota_us", "-1\n");
  write_text("cpu/cpu.cfs_period_us", "100000\n");
  ck_assert_uint_eq(cpus_for("4:cpu,cpuacct:/not/mounted\n"), SIZE_MAX);
  write_text("cpu/cpu.cfs_quota_us", "400000\n");
  ck_assert_uint_eq(cpus_for("5:memory:/\n4:cpu,cpuacct:/not/mounted\n"), 4);
  ck_assert_uint_eq(cpus_for("3:cpuset:/\nnonsense\n"), SIZE_MAX);
}
END_TEST

START_TEST(the_affinity_mask_limits_the_cpus) {
  cpu_set_t usual, one;
  ck_assert_int_eq(sched_getaffinity(0, sizeof usual, &usual), 0);
  CPU_ZERO(&one);
  CPU_SET(sched_getcpu(), &one);
  ck_assert_int_eq(sched_setaffinity(0, sizeof one, &one), 0);
  ck_assert_uint_eq(tfrt_available_cpus(), 1);
  sched_setaffinity(0, sizeof usual, &usual);
}
END_TEST

void add_tests(TCase *tests) {
  tcase_add_test(tests, a_worker_beyond_the_cpus_comes_only_once_the_others_stall);
  tcase_add_loop_test(tests, tasks_that_wait_for_each_other_get_their_lent_workers_during_shutdown,
                      0, (int)test_stress_count(10));
  tcase_add_loop_test(tests, tasks_from_outside_start_in_order, NO_WORKERS, ONE_WORKER + 1);
  tcase_add_loop_test(tests, every_worker_can_be_busy_at_once_and_then_no_cpu_is_idle, ONE_WORKER,
                      EXECUTOR_KINDS);
  tcase_add_test(tests, guests_count_as_busy_cpus_once_however_they_nest);
  tcase_add_test(tests, a_guest_takes_back_its_task_and_hands_over_what_it_leaves);
  tcase_add_loop_test(tests, an_offer_wakes_a_worker_only_for_a_spare_cpu_or_once_insisted_on, 2,
                      4);
  tcase_add_test(tests, a_waiter_does_the_work_when_the_lent_pool_is_taken);
  tcase_add_test(tests, blocking_tasks_all_run_at_once_beside_busy_workers);
  tcase_add_loop_test(tests, a_task_that_resubmits_itself_starves_nothing, 0, EXECUTOR_KINDS);
  tcase_add_loop_test(tests, the_only_worker_may_wait_for_a_task, NO_WORKERS, ONE_WORKER + 1);
  tcase_add_test(tests, with_no_workers_no_thread_starts_and_a_forked_child_can_go_on);
  tcase_add_test(tests, each_worker_calls_the_start_hook_once);
  tcase_add_test(tests, a_refused_thread_is_resource_exhausted);
  tcase_add_test(tests, the_tightest_cgroup_quota_counts_rounded_up);
  tcase_add_test(tests, the_affinity_mask_limits_the_cpus);
}
