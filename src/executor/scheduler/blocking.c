/* The pool for tasks that may block: a thread for each, started on demand and retired when idle. */
#include "executor/blocking.h"

#include "executor/scheduler/scheduler.h"

enum { MAX_THREADS = 256, RETIRE_AFTER_NS = 2000000000 };

/* Under the lock. NULL when the thread should end. */
static tfrt_task *next_task(tfrt_blocking_pool *pool) {
  struct timespec until = tfrt_timespec_of(tfrt_now() + RETIRE_AFTER_NS);
  while (!pool->first && !pool->is_stopping) {
    if (pthread_cond_clockwait(&pool->changed, &pool->lock, CLOCK_MONOTONIC, &until) != 0) break;
  }
  tfrt_task *task = pool->first;
  if (task) pool->first = task->next;
  return task;
}

static void *serve(void *argument) {
  tfrt_executor *executor = argument;
  tfrt_blocking_pool *pool = &executor->blocking;
  pthread_setname_np(pthread_self(), "tfrt-blocking");
  tfrt_guest self;
  tfrt_assume_role(executor, &self, TFRT_ROLE_SERVICE, NULL);
  pthread_mutex_lock(&pool->lock);
  for (tfrt_task *task; (task = next_task(pool)); pool->unfinished--) {
    pthread_mutex_unlock(&pool->lock);
    task->run(task);
    pthread_mutex_lock(&pool->lock);
  }
  /* Each thread joins the one that ended before it, so joining the last joins them all. */
  bool has_predecessor = pool->has_retiree;
  pthread_t predecessor = pool->retiree;
  pool->has_retiree = true;
  pool->retiree = pthread_self();
  if (--pool->thread_count == 0) pthread_cond_broadcast(&pool->changed);
  pthread_mutex_unlock(&pool->lock);
  tfrt_drop_role(&self);
  if (has_predecessor) pthread_join(predecessor, NULL);
  return NULL;
}

static bool enqueue(tfrt_executor *executor, tfrt_task *task) {
  tfrt_blocking_pool *pool = &executor->blocking;
  pthread_mutex_lock(&pool->lock);
  if (pool->unfinished >= pool->thread_count && pool->thread_count < MAX_THREADS) {
    pthread_t thread;
    tfrt_status status = tfrt_thread_start(&thread, serve, executor);
    pool->thread_count += !status;
    tfrt_status_release(status);
  }
  bool has_thread = pool->thread_count > 0;
  if (has_thread) {
    task->next = NULL;
    if (pool->first) {
      pool->last->next = task;
    } else {
      pool->first = task;
    }
    pool->last = task;
    pool->unfinished++;
    pool->submissions++;
    pthread_cond_signal(&pool->changed);
  }
  pthread_mutex_unlock(&pool->lock);
  return has_thread;
}

void tfrt_executor_submit_blocking(tfrt_executor *executor, tfrt_task *task) {
  /* Where no thread can be had, holding up a worker is better than losing the task. */
  if (executor->worker_count == 0 || !enqueue(executor, task)) {
    tfrt_executor_submit_last(executor, task);
  }
}

void tfrt_executor_run_blocking(tfrt_executor *executor, tfrt_task *task) {
  const tfrt_guest *self = tfrt_self(executor);
  if (executor->worker_count == 0 || (self && self->role == TFRT_ROLE_GUEST)) {
    task->run(task);
  } else {
    tfrt_executor_submit_blocking(executor, task);
  }
}

bool tfrt_blocking_pool_is_idle(tfrt_blocking_pool *pool, uint64_t *out_submissions) {
  pthread_mutex_lock(&pool->lock);
  bool is_idle = pool->unfinished == 0;
  *out_submissions = pool->submissions;
  pthread_mutex_unlock(&pool->lock);
  return is_idle;
}

void tfrt_blocking_pool_stop(tfrt_blocking_pool *pool) {
  pthread_mutex_lock(&pool->lock);
  pool->is_stopping = true;
  pthread_cond_broadcast(&pool->changed);
  while (pool->thread_count > 0) pthread_cond_wait(&pool->changed, &pool->lock);
  pthread_mutex_unlock(&pool->lock);
  if (pool->has_retiree) pthread_join(pool->retiree, NULL);
}
