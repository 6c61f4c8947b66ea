/* Executors of every kind, and threads and events, for tests of concurrency. */
#pragma once

#include <pthread.h>
#include <semaphore.h>

#include "executor/future.h"
#include "support/test.h"

/* For loop tests: 0, 1, 2 and 16 workers, and a pool of two threads that the host lends. */
enum { NO_WORKERS, ONE_WORKER, TWO_WORKERS, MANY_WORKERS, LENT_WORKERS, EXECUTOR_KINDS };

/* The test destroys it. It takes the machine to have four CPUs, so that loops are shared out. */
tfrt_executor *test_executor_create(int kind);

/* Likewise, and it is destroyed when the test ends. */
tfrt_executor *test_executor(int kind);

/* Calls `run(context, i)` on `count` threads at once, and returns when all have ended. */
void test_run_threads(size_t count, void (*run)(void *context, size_t thread), void *context);

/* A future that is ready after `count` calls of test_latch_count_down. */
typedef struct {
  tfrt_future future;
  atomic_size_t remaining;
} test_latch;

void test_latch_init(test_latch *latch, tfrt_executor *executor, size_t count);
void test_latch_count_down(test_latch *latch);
void test_latch_wait(test_latch *latch);

/* Seeded by the caller, for threads that cannot share test_random. Below `bound`. */
uint32_t test_next_random(uint64_t *state, uint32_t bound);

/* `usual`, times the number in the variable TFRT_STRESS_SCALE if that is set. */
size_t test_stress_count(size_t usual);

/* How many threads this process has. */
size_t test_thread_count(void);

/* Returns once nothing from test_memory is held, for what another thread is about to free. */
void test_await_no_memory(void);
