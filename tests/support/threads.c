#include "support/threads.h"

#include <dirent.h>
#include <sched.h>
#include <stdlib.h>

enum { POOL_THREADS = 2, MAX_THREADS = 64 };

typedef struct {
  void (*run)(void *argument);
  void *argument;
} pool_job;

/* A host's thread pool. An executor has at most one job in it for each worker. */
typedef struct {
  pthread_t threads[POOL_THREADS];
  pthread_mutex_t lock;
  sem_t posts; /* One for each job, and one for each thread at the end. */
  pool_job jobs[POOL_THREADS];
  size_t count;
} host_pool;

static void schedule(void *user_data, void (*run)(void *argument), void *argument) {
  host_pool *pool = user_data;
  pthread_mutex_lock(&pool->lock);
  if (pool->count == POOL_THREADS) abort();
  pool->jobs[pool->count++] = (pool_job){run, argument};
  sem_post(&pool->posts);
  pthread_mutex_unlock(&pool->lock);
}

static void *serve_pool(void *argument) {
  host_pool *pool = argument;
  for (;;) {
    sem_wait(&pool->posts);
    pthread_mutex_lock(&pool->lock);
    pool_job job = pool->count ? pool->jobs[--pool->count] : (pool_job){0};
    pthread_mutex_unlock(&pool->lock);
    if (!job.run) return NULL;
    job.run(job.argument);
  }
}

static void destroy_pool(void *object) {
  host_pool *pool = object;
  for (size_t i = 0; i < POOL_THREADS; i++) sem_post(&pool->posts);
  for (size_t i = 0; i < POOL_THREADS; i++) pthread_join(pool->threads[i], NULL);
  free(pool);
}

static host_pool *create_pool(void) {
  host_pool *pool = calloc(1, sizeof *pool);
  pthread_mutex_init(&pool->lock, NULL);
  sem_init(&pool->posts, 0, 0);
  for (size_t i = 0; i < POOL_THREADS; i++) {
    ck_assert_int_eq(pthread_create(&pool->threads[i], NULL, serve_pool, pool), 0);
  }
  test_defer(destroy_pool, pool);
  return pool;
}

tfrt_executor *test_executor_create(int kind) {
  static const size_t workers[EXECUTOR_KINDS] = {0, 1, 2, 16, POOL_THREADS};
  tfrt_executor_options options = {.worker_count = workers[kind], .cpu_count = 4};
  if (kind == LENT_WORKERS) {
    options.schedule = schedule;
    options.user_data = create_pool();
  }
  tfrt_executor *executor;
  ASSERT_OK(tfrt_executor_create(test_memory(), &options, &executor));
  return executor;
}

static void destroy_executor(void *executor) { tfrt_executor_destroy(executor); }

tfrt_executor *test_executor(int kind) {
  tfrt_executor *executor = test_executor_create(kind);
  test_defer(destroy_executor, executor);
  return executor;
}

typedef struct {
  void (*run)(void *context, size_t thread);
  void *context;
  size_t index;
  pthread_t thread;
} thread_job;

static void *run_job(void *argument) {
  thread_job *job = argument;
  job->run(job->context, job->index);
  return NULL;
}

void test_run_threads(size_t count, void (*run)(void *context, size_t thread), void *context) {
  thread_job jobs[MAX_THREADS];
  ck_assert_uint_le(count, MAX_THREADS);
  for (size_t i = 0; i < count; i++) {
    jobs[i] = (thread_job){run, context, i};
    ck_assert_int_eq(pthread_create(&jobs[i].thread, NULL, run_job, &jobs[i]), 0);
  }
  for (size_t i = 0; i < count; i++) pthread_join(jobs[i].thread, NULL);
}

void test_latch_init(test_latch *latch, tfrt_executor *executor, size_t count) {
  tfrt_future_init(&latch->future, executor, NULL);
  atomic_init(&latch->remaining, count);
}

void test_latch_count_down(test_latch *latch) {
  if (atomic_fetch_sub(&latch->remaining, 1) == 1) {
    tfrt_future_complete(&latch->future, NULL, NULL, NULL);
  }
}

void test_latch_wait(test_latch *latch) { tfrt_future_await(&latch->future, TFRT_NEVER); }

uint32_t test_next_random(uint64_t *state, uint32_t bound) {
  *state = *state * 6364136223846793005U + 1442695040888963407U;
  return (uint32_t)(*state >> 33) % bound;
}

size_t test_stress_count(size_t usual) {
  const char *scale = getenv("TFRT_STRESS_SCALE");
  return scale ? usual * strtoul(scale, NULL, 10) : usual;
}

size_t test_thread_count(void) {
  DIR *folder = opendir("/proc/self/task");
  size_t count = 0;
  for (struct dirent *entry; (entry = readdir(folder));) count += entry->d_name[0] != '.';
  closedir(folder);
  return count;
}

void test_await_no_memory(void) {
  while (tfrt_memory_in_use(test_memory()) > 0) sched_yield();
}
