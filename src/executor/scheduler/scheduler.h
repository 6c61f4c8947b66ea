/* The executor's state, and what the files of this folder offer each other. docs/executor.md tells
 * how they fit together. */
#pragma once

#include "executor/future.h"
#include "executor/recorder.h"
#include "executor/scheduler/deque.h"
#include "executor/scheduler/inbox.h"
#include "executor/scheduler/thread.h"

/* What a thread is to the executor: the `role` of its tfrt_guest record. */
enum { TFRT_ROLE_GUEST, TFRT_ROLE_WORKER, TFRT_ROLE_SERVICE /* Of timers or blocking tasks. */ };

/* The `state` of a guest's seat, and of a worker's. */
enum { TFRT_SEAT_FREE, TFRT_SEAT_BUSY, TFRT_SEAT_SPINNING };
enum { TFRT_WORKER_ASLEEP, TFRT_WORKER_AWAKE };

typedef struct tfrt_seat {
  tfrt_deque deque;
  _Alignas(TFRT_CACHE_LINE) _Atomic uint32_t state;
  atomic_bool holds_only_offers; /* Of the deque. Only its owner writes it. */
  atomic_bool has_moved_on;      /* A worker has started a task since the watch began. */
  tfrt_executor *executor;
  pthread_t thread;
} tfrt_seat;

/* Threads that have no work, in one word, so that a wake moves one between counts at once. */
#define TFRT_ONE_SPINNER ((uint64_t)1)
#define TFRT_ONE_SLEEPER ((uint64_t)1 << 16)
#define TFRT_ONE_DRIVER ((uint64_t)1 << 32)
static inline int tfrt_spinners(uint64_t idle) { return (uint16_t)idle; }
static inline int tfrt_sleepers(uint64_t idle) { return (uint16_t)(idle >> 16); }
static inline bool tfrt_has_sleeping_drivers(uint64_t idle) { return idle >= TFRT_ONE_DRIVER; }

typedef struct {
  pthread_mutex_t lock;
  tfrt_timer *root;         /* A pairing heap. */
  _Atomic int64_t next_due; /* The root's, for those who do not hold the lock. */
  int64_t alarm;            /* When the timer thread will look again. */
  _Atomic uint32_t changes; /* It sleeps on this. */
  pthread_t thread;
} tfrt_timers;

typedef struct {
  pthread_mutex_t lock;
  pthread_cond_t changed;
  tfrt_task *first, *last;
  size_t unfinished, thread_count;
  uint64_t submissions;
  bool is_stopping, has_retiree;
  pthread_t retiree; /* The thread that ended last, which nobody has joined. */
} tfrt_blocking_pool;

enum { TFRT_RUNNING, TFRT_DRAINING, TFRT_STOPPED };

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): busy words have lines of their own. */
struct tfrt_executor {
  tfrt_memory *memory;
  tfrt_executor_options options;
  int worker_count, cpu_count, width;
  unsigned seat_count;
  tfrt_seat *seats; /* The workers', then the guests'. */
  struct tfrt_loop *loops;
  /* High-water marks, which keep scans short. */
  atomic_uint seats_used, loops_used;
  atomic_int phase;

  _Alignas(TFRT_CACHE_LINE) _Atomic uint64_t idle;
  tfrt_inbox inbox;
  atomic_bool is_watching; /* For workers that are stuck while tasks wait. */
  tfrt_timer watch;

  _Alignas(TFRT_CACHE_LINE) atomic_size_t references;
  atomic_size_t borrowed_threads; /* The host's threads that are running queued tasks now. */

  _Alignas(TFRT_CACHE_LINE) tfrt_timers timers;
  _Alignas(TFRT_CACHE_LINE) pthread_mutex_t drivers_lock;
  struct tfrt_driver *drivers;
  tfrt_blocking_pool blocking;
  void (*clean_up_owner)(void *owner);
  void *owner;
  tfrt_recorder recorder;
};

static inline bool tfrt_owns_workers(const tfrt_executor *executor) {
  return executor->worker_count > 0 && !executor->options.schedule;
}

static inline void tfrt_raise_mark(atomic_uint *mark, unsigned value) {
  unsigned seen = TFRT_LOAD(mark, seq_cst);
  while (seen < value && !TFRT_CAS(mark, &seen, value)) {
  }
}

/* guest.c */

/* The record of the executor that this thread entered last, or NULL. */
extern _Thread_local tfrt_guest *tfrt_innermost;

/* This thread's record, if it is now a worker or a guest of `executor`. */
static inline tfrt_guest *tfrt_self(const tfrt_executor *executor) {
  tfrt_guest *self = tfrt_innermost;
  return self && self->executor == executor && self->role != TFRT_ROLE_SERVICE ? self : NULL;
}

static inline void tfrt_assume_role(tfrt_executor *executor, tfrt_guest *self, int role,
                                    tfrt_seat *seat) {
  *self = (tfrt_guest){.executor = executor, .seat = seat, .outer = tfrt_innermost, .role = role};
  tfrt_innermost = self;
}

static inline void tfrt_drop_role(const tfrt_guest *self) { tfrt_innermost = self->outer; }

/* A guest goes without a seat if all are taken, and while it sleeps. */
void tfrt_take_seat(tfrt_guest *guest);
void tfrt_vacate_seat(tfrt_guest *guest);

typedef struct {
  int spare_cpus; /* Negative when more threads are busy than there are CPUs. */
  int spinners;   /* Workers and guests. */
  int sleepers;   /* Workers. */
} tfrt_census;

tfrt_census tfrt_take_census(const tfrt_executor *executor);

/* How many more threads could work now. */
static inline int tfrt_free_hands(tfrt_census census) {
  return TFRT_MIN(census.spare_cpus, census.spinners + census.sleepers);
}

/* queues.c */

bool tfrt_has_queued_tasks(const tfrt_executor *executor);

/* Likewise, but offers count only while a CPU is spare. */
bool tfrt_has_tasks_worth_a_wake(const tfrt_executor *executor);

/* From this thread's deque, the inbox or another deque. NULL does not prove that there is none. */
tfrt_task *tfrt_find_task(tfrt_executor *executor, tfrt_guest *self);

/* parking.c */

/* Sees to it that some thread will look at the queues. Call it after queueing a task. */
void tfrt_notify(tfrt_executor *executor);

/* After an offer, which wakes a worker only for a spare CPU. */
void tfrt_notify_of_offer(tfrt_executor *executor);

/* Turns a sleeping worker into a spinner, unless `enough` spin already. */
void tfrt_wake_worker(tfrt_executor *executor, int enough);

/* A worker or a guest says that it has run out of work, or has found some. */
void tfrt_start_spinning(tfrt_executor *executor, tfrt_guest *self);
void tfrt_stop_spinning(tfrt_executor *executor, tfrt_guest *self);

/* Turns a spinning worker into a sleeper. False if it must go on spinning instead. */
bool tfrt_lie_down(tfrt_executor *executor, tfrt_seat *seat);

typedef struct {
  unsigned round;
  int64_t started, yielded;
} tfrt_spin;

enum { TFRT_ROUNDS_PER_LOOK = 32 }; /* About a microsecond. */

/* Pauses once. False when sleep is wiser: time is up, or others need the CPU. `uncounted` is 1 for
 * a thread that the census does not see. */
bool tfrt_keep_spinning(const tfrt_executor *executor, tfrt_spin *spin, int uncounted);

/* recorder.c */

/* tfrt_futex_wait, counted and traced. */
void tfrt_sleep_on(const tfrt_executor *executor, const void *word, uint32_t expected,
                   int64_t deadline);

/* worker.c */

tfrt_status tfrt_workers_start(tfrt_executor *executor);

/* Ends the first `count` workers, which are idle. */
void tfrt_workers_stop(tfrt_executor *executor, int count);

/* Gets a thread to the seat of a worker that has just been marked awake. */
void tfrt_worker_resume(tfrt_executor *executor, tfrt_seat *seat);

/* wait.c */

/* Wakes a sleeping driver if a queued task or a timer needs one. */
void tfrt_rouse_driver(tfrt_executor *executor);

/* Runs one queued task, from any queue. False if it found none. */
bool tfrt_drive(tfrt_executor *executor, tfrt_guest *self);

/* parallel_for.c */

tfrt_status tfrt_loops_create(tfrt_executor *executor);

/* A spinner takes part in a loop, if one has room, until its ranges run out or `awaited`, which may
 * be NULL, is ready. Returns whether it did. */
bool tfrt_help_loop(tfrt_executor *executor, tfrt_guest *self, const tfrt_future *awaited);

/* timer.c */

/* Runs the tasks of the timers that are due at `now`, and returns whether there were any. */
bool tfrt_timers_fire(tfrt_executor *executor, int64_t now);

/* The timer thread's work, until the executor starts to drain; and how it is told of that. */
void tfrt_timers_serve(tfrt_executor *executor);
void tfrt_timers_interrupt(tfrt_executor *executor);

/* blocking.c */

/* Whether no task is queued or running; and how many there have ever been. */
bool tfrt_blocking_pool_is_idle(tfrt_blocking_pool *pool, uint64_t *out_submissions);
void tfrt_blocking_pool_stop(tfrt_blocking_pool *pool);
