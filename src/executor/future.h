/* Futures, as the library uses them; the public header has the rest. A future can be embedded in
 * its producer, and a waiter in its consumer, so that waiting and completing never allocate. */
#pragma once

#include <stdatomic.h>

#include "executor/executor.h"
#include "tfrt_fallback/future.h"

typedef struct tfrt_waiter {
  void (*run)(struct tfrt_waiter *waiter); /* May free the waiter. */
  struct tfrt_waiter *next;
} tfrt_waiter;

typedef struct {
  /* Frees the future's storage, after its value and error. NULL if it has none of its own. */
  void (*destroy)(tfrt_future *future);
  /* Asks the producer to stop. May be NULL. It can race with completion. */
  void (*cancel)(tfrt_future *future);
} tfrt_future_class;

struct tfrt_future {
  _Atomic uintptr_t waiters; /* A stack of tfrt_waiter, or the mark of a ready future. */
  atomic_size_t references;
  const tfrt_future_class *class_;
  tfrt_executor *executor; /* Whose work a thread drives while it waits. */
  tfrt_status error;
  void *value;
  void (*destroy_value)(void *value);
};

/* Starts with one reference. `class_` may be NULL. A future whose class has `destroy` keeps the
 * executor's storage alive, so it must end through tfrt_future_release. */
void tfrt_future_init(tfrt_future *future, tfrt_executor *executor,
                      const tfrt_future_class *class_);

/* Completes a future, once, and runs its waiters here. Where a waiter completes another future,
 * that one's waiters run after it returns, so a chain does not grow the stack. Takes over `error`.
 * The future is not touched once its waiters can run, so the caller needs no reference. */
void tfrt_future_complete(tfrt_future *future, tfrt_status error, void *value,
                          void (*destroy_value)(void *value));

/* Has `waiter` run on completion. Returns false, and does nothing, if the future is ready. */
bool tfrt_future_add_waiter(tfrt_future *future, tfrt_waiter *waiter);

/* Blocks until the future is ready or the deadline passes, and returns whether it is ready. A guest
 * meanwhile runs its own deque, and helps with parallel loops; with no workers, any thread runs
 * whatever is ready, timers included. It allocates nothing. */
bool tfrt_future_await(tfrt_future *future, int64_t deadline);

/* Of a ready future: the one whose value was forwarded to it, or else itself. */
tfrt_future *tfrt_future_source(tfrt_future *future);

/* Runs `waiter` as a completion would: now or, inside another waiter, when that has returned. */
void tfrt_waiter_run(tfrt_waiter *waiter);

/* For the scheduler. Between these two, a thread that is inside a waiter acts as if it were not. */
struct tfrt_waiter_queue *tfrt_waiters_suspend(void);
void tfrt_waiters_resume(struct tfrt_waiter_queue *queue);

/* For the scheduler. False if the future is ready. Otherwise a futex wait on `waiters` for the
 * ticket ends on completion, or on tfrt_future_wake_sleepers. */
bool tfrt_future_prepare_sleep(tfrt_future *future, uint32_t *out_ticket);
void tfrt_future_wake_sleepers(tfrt_future *future);
