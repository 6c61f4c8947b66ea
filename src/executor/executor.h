/* The work-stealing executor. Tasks and timers are embedded in their owners, so nothing here
 * allocates or fails after creation. Any thread may call any of these. */
#pragma once

#include "base/clock.h"
#include "base/memory.h"

typedef struct tfrt_executor tfrt_executor;

typedef struct tfrt_task {
  void (*run)(struct tfrt_task *task); /* May free or resubmit the task. */
  void *next;                          /* The executor's, while the task is queued. */
} tfrt_task;

typedef struct {
  size_t worker_count; /* With 0, no thread is ever started. */
  void (*on_worker_start)(void *user_data, size_t worker_index);
  /* If set, the workers are the host's threads. */
  void (*schedule)(void *user_data, void (*run)(void *argument), void *argument);
  void *user_data;
  size_t cpu_count; /* How many threads are worth keeping busy. 0: tfrt_available_cpus. */
} tfrt_executor_options;

/* The CPUs that the affinity mask and the cgroup quota allow; at least 1. */
size_t tfrt_available_cpus(void);

tfrt_status tfrt_executor_create(tfrt_memory *memory, const tfrt_executor_options *options,
                                 tfrt_executor **out_executor);

/* Runs what is queued, and what that submits, fires pending timers early, and ends the threads. It
 * may be called from one of the executor's own tasks; then it returns at once, and all that
 * follows. Futures may outlive it. */
void tfrt_executor_destroy(tfrt_executor *executor);

/* Likewise, and calls `cleanup(object)` when no task runs any more: for what tasks rely on. */
void tfrt_executor_destroy_then(tfrt_executor *executor, void (*cleanup)(void *object),
                                void *object);

/* Keep the executor's storage, not its threads, past tfrt_executor_destroy. */
void tfrt_executor_retain(tfrt_executor *executor);
void tfrt_executor_release(tfrt_executor *executor);

tfrt_memory *tfrt_executor_memory(const tfrt_executor *executor);
size_t tfrt_executor_worker_count(const tfrt_executor *executor);

/* How many tasks are worth running at once: one for each worker, or each caller, that has a CPU. */
size_t tfrt_executor_concurrency(const tfrt_executor *executor);

/* Queues a task, and never runs it before returning. Tasks from outside start in order. */
void tfrt_executor_submit(tfrt_executor *executor, tfrt_task *task);

/* Queues a task that this thread will come back for, unless a spare CPU takes it first. No worker
 * wakes for it while every CPU is busy, since it would only preempt one of them. */
void tfrt_executor_offer(tfrt_executor *executor, tfrt_task *task);

/* This thread may not be back for long, so its offers become ordinary tasks. */
void tfrt_executor_insist(tfrt_executor *executor);

/* Queues a task behind all that wait, for long work that gives others a turn. */
void tfrt_executor_submit_last(tfrt_executor *executor, tfrt_task *task);

/* If this thread is a guest and there are workers, queues the task for them alone. Otherwise
 * returns false, and does nothing. */
bool tfrt_executor_offload(tfrt_executor *executor, tfrt_task *task);

/* Queues a task that may block, for a pool apart from the workers. */
void tfrt_executor_submit_blocking(tfrt_executor *executor, tfrt_task *task);

/* Whether a CPU is free to take work now, counting workers and guests. A hint. */
bool tfrt_executor_has_idle_cpu(const tfrt_executor *executor);

/* An outside thread that works on a request of its own is a guest: it counts as a busy CPU, and has
 * a deque, so that it takes back what it submits if no worker does. Entering and leaving take a few
 * nanoseconds, write no shared cache line, and nest. A worker may enter too, to no effect. */
typedef struct tfrt_guest {
  tfrt_executor *executor;
  struct tfrt_seat *seat;
  struct tfrt_guest *outer;
  unsigned turn, victim_distance;
  uint8_t role, share, drives;
  bool destroys_executor;
} tfrt_guest;

void tfrt_executor_enter(tfrt_executor *executor, tfrt_guest *guest);
void tfrt_executor_leave(tfrt_executor *executor, tfrt_guest *guest);

/* Runs what is ready on this thread, or a good part of it if there is no end. Returns the time of
 * the next call: a past one if work is left, that of the next timer, or TFRT_NEVER. */
int64_t tfrt_executor_poll(tfrt_executor *executor);

/* Runs `task` once, when the time comes, on the timer thread, so that busy workers cannot delay it;
 * with no workers, on a thread that waits or polls. It must be brief, and submit any real work.
 * Zero the timer, and set `task.run`, before its first start. Do not start one that is pending. */
typedef struct tfrt_timer {
  tfrt_task task;
  int64_t due;
  struct tfrt_timer *child, *sibling, *previous;
  bool is_pending;
} tfrt_timer;

void tfrt_timer_start(tfrt_executor *executor, tfrt_timer *timer, int64_t due);

/* True if the timer was stopped in time. False if its task has run or is going to. */
bool tfrt_timer_cancel(tfrt_executor *executor, tfrt_timer *timer);

/* `participant` is below tfrt_executor_width, and no two threads have the same at once, so it can
 * index scratch memory. */
typedef void tfrt_range_fn(void *context, size_t begin, size_t end, size_t participant);

/* The most threads that take part in one loop. */
size_t tfrt_executor_width(const tfrt_executor *executor);

/* Calls `body` on ranges that cover [0, count) once, here and on idle workers, in the caller's
 * floating-point mode, and returns when all have ended. Ranges begin at multiples of `grain`. A
 * thread tends to get the same part of equal loops, which keeps its cache warm. It may nest. */
void tfrt_executor_parallel_for(tfrt_executor *executor, size_t count, size_t grain,
                                tfrt_range_fn *body, void *context);
