/* Memory and threads come back: after rounds of load, run and unload, and during a soak with
 * overload, cancellation and reloads. TFRT_SOAK_SECONDS sets the soak's length. */
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "support/threads.h"
#include "support/workloads.h"

enum { CLIENTS = 4, BURST = 48, BURSTS_PER_RELOAD = 5, RESIDENT_SLACK_KB = 8192 };
enum { THREAD_SLACK = 2 }; /* Those for blocking work start when needed, and retire when idle. */

typedef struct {
  size_t counted, resident_kb, threads;
} usage;

static usage measure(const tfrt_runtime *runtime) {
  char line[128];
  FILE *file = fopen("/proc/self/statm", "r");
  ck_assert(file && fgets(line, sizeof line, file) && fclose(file) == 0);
  size_t pages = strtoul(strchr(line, ' '), NULL, 10);
  return (usage){tfrt_runtime_memory_in_use(runtime), pages * (size_t)sysconf(_SC_PAGESIZE) / 1024,
                 test_thread_count()};
}

static void assert_flat(const char *what, usage early, usage late) {
  printf("%s: resident %zu kB, then %zu kB; counted %zu bytes, then %zu; threads %zu, then %zu\n",
         what, early.resident_kb, late.resident_kb, early.counted, late.counted, early.threads,
         late.threads);
  ck_assert_uint_le(late.threads, early.threads + THREAD_SLACK);
#ifndef TFRT_SANITIZED /* A sanitizer holds on to freed memory. */
  ck_assert_uint_le(late.resident_kb, early.resident_kb + RESIDENT_SLACK_KB);
#endif
}

/* A worker may be the last to let go of a model. */
static void await_no_memory(void *unused) {
  (void)unused;
  test_await_no_memory();
}

START_TEST(rounds_of_load_run_and_unload_leave_nothing) {
  test_defer(await_no_memory, NULL);
  tfrt_runtime *runtime = test_runtime(_i ? 2 : TFRT_NO_WORKERS);
  test_workload workloads[TEST_WORKLOADS];
  for (int i = 0; i < TEST_WORKLOADS; i++) workloads[i] = test_workload_at(i);
  size_t rounds = test_stress_count(100), warm_up = 4 * (size_t)TEST_WORKLOADS;
  usage early = {0};
  for (size_t i = 0; i < warm_up + rounds; i++) {
    if (i == warm_up) early = measure(runtime);
    ASSERT_OK(test_workload_round(&workloads[i % TEST_WORKLOADS], runtime));
  }
  usage late = measure(runtime);
  assert_flat(_i ? "rounds with workers" : "rounds without workers", early, late);
  if (!_i) ck_assert_uint_eq(late.counted, early.counted);
}
END_TEST

typedef struct {
  tfrt_runtime *runtime;
  test_workload workload;
  pthread_mutex_t lock;
  tfrt_model *model; /* Under the lock. */
  int64_t end;
  size_t idle_threads;
  atomic_size_t outcomes[TFRT_UNAUTHENTICATED + 1], reloads;
} soak;

static void count(soak *self, tfrt_status status) {
  tfrt_code code = tfrt_status_code(status);
  ck_assert_msg(code == TFRT_OK || code == TFRT_CANCELLED || code == TFRT_DEADLINE_EXCEEDED ||
                    code == TFRT_UNAVAILABLE,
                "%s", tfrt_status_message(status));
  self->outcomes[code]++;
  tfrt_status_release(status);
}

static void reload(soak *self) {
  tfrt_model *fresh;
  ASSERT_OK(tfrt_model_load(self->runtime, self->workload.path, NULL, &fresh));
  pthread_mutex_lock(&self->lock);
  tfrt_model *old = self->model;
  self->model = fresh;
  pthread_mutex_unlock(&self->lock);
  tfrt_model_release(old);
  self->reloads++;
}

/* More requests at once than the model's batch queue holds. */
static void send_burst(soak *self, uint64_t *random) {
  pthread_mutex_lock(&self->lock);
  tfrt_model *model = tfrt_model_retain(self->model);
  pthread_mutex_unlock(&self->lock);
  tfrt_future *futures[BURST];
  for (size_t i = 0; i < BURST; i++) {
    tfrt_run_options options = {sizeof options};
    if (!test_next_random(random, 8)) options.timeout_ns = 1 + test_next_random(random, 200000);
    ASSERT_OK(test_workload_start(&self->workload, model, &options, &futures[i]));
    if (!test_next_random(random, 8))
      tfrt_future_cancel(futures[test_next_random(random, (uint32_t)i + 1)]);
  }
  count(self, test_workload_run(&self->workload, model));
  for (size_t i = 0; i < BURST; i++) {
    if (test_next_random(random, 16)) {
      count(self, test_workload_finish(&self->workload, model, futures[i]));
    } else {
      tfrt_future_release(futures[i]); /* Nobody waits for it. */
    }
  }
  tfrt_model_release(model);
}

static void be_client(void *argument, size_t thread) {
  soak *self = argument;
  uint64_t random = thread + 1;
  for (size_t bursts = 1; bursts <= BURSTS_PER_RELOAD || tfrt_now() < self->end; bursts++) {
    send_burst(self, &random);
    if (thread == 0 && bursts % BURSTS_PER_RELOAD == 0) reload(self);
  }
}

/* The kernel may list a thread for a moment after it has been joined. */
static usage soak_for(soak *self, double seconds) {
  self->end = tfrt_now() + (int64_t)(seconds * 1e9);
  test_run_threads(CLIENTS, be_client, self);
  int64_t deadline = tfrt_now() + (int64_t)5e9;
  while (test_thread_count() > self->idle_threads && tfrt_now() < deadline) sched_yield();
  return measure(self->runtime);
}

static double soak_seconds(void) {
  const char *text = getenv("TFRT_SOAK_SECONDS");
  return text ? strtod(text, NULL) : 0.3;
}

START_TEST(a_soak_leaves_nothing) {
  test_defer(await_no_memory, NULL);
  soak self = {test_runtime(2), test_workload_at(0), PTHREAD_MUTEX_INITIALIZER};
  reload(&self);
  self.idle_threads = test_thread_count();
  usage early = soak_for(&self, soak_seconds() / 4), late = soak_for(&self, soak_seconds() * 3 / 4);
  printf("soak: %zu answered, %zu cancelled, %zu late, %zu refused, %zu loads\n",
         self.outcomes[TFRT_OK], self.outcomes[TFRT_CANCELLED],
         self.outcomes[TFRT_DEADLINE_EXCEEDED], self.outcomes[TFRT_UNAVAILABLE], self.reloads);
  assert_flat("soak", early, late);
  ck_assert_uint_gt(self.outcomes[TFRT_OK], 0);
  tfrt_model_release(self.model);
}
END_TEST

void add_tests(TCase *tests) {
  tcase_set_timeout(tests, 120 + 2 * soak_seconds());
  tcase_add_loop_test(tests, rounds_of_load_run_and_unload_leave_nothing, 0, 2);
  tcase_add_test(tests, a_soak_leaves_nothing);
}
