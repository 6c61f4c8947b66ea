/* A future's state is one word: its stack of waiters, and two flags. Threads sleep on that word
 * itself, so a wait that times out leaves nothing behind. */
#include "executor/future.h"

#include "executor/atomic.h"
#include "executor/scheduler/thread.h"

enum { READY = 1, HAS_SLEEPERS = 2, FLAGS = READY | HAS_SLEEPERS };

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the futex is the half with the flags");

typedef struct tfrt_waiter_queue {
  tfrt_waiter *first, *last;
} tfrt_waiter_queue;

/* Set while this thread runs waiters. Those that they set off line up here instead of nesting. */
static _Thread_local tfrt_waiter_queue *running;

static tfrt_waiter *waiters_in(uintptr_t word) {
  return (tfrt_waiter *)(word & ~(uintptr_t)FLAGS); /* NOLINT(performance-no-int-to-ptr) */
}

static void run_waiters(tfrt_waiter *first, tfrt_waiter *last) {
  tfrt_waiter_queue *outer = running;
  if (outer) {
    *(outer->first ? &outer->last->next : &outer->first) = first;
    outer->last = last;
    return;
  }
  tfrt_waiter_queue queue = {first, last};
  running = &queue;
  for (tfrt_waiter *waiter; (waiter = queue.first);) {
    queue.first = waiter->next;
    waiter->run(waiter);
  }
  running = NULL;
}

void tfrt_waiter_run(tfrt_waiter *waiter) {
  waiter->next = NULL;
  run_waiters(waiter, waiter);
}

tfrt_waiter_queue *tfrt_waiters_suspend(void) {
  tfrt_waiter_queue *queue = running;
  running = NULL;
  return queue;
}

void tfrt_waiters_resume(tfrt_waiter_queue *queue) { running = queue; }

static bool has_own_storage(const tfrt_future *future) {
  return future->class_ && future->class_->destroy;
}

void tfrt_future_init(tfrt_future *future, tfrt_executor *executor,
                      const tfrt_future_class *class_) {
  *future = (tfrt_future){.references = 1, .class_ = class_, .executor = executor};
  if (has_own_storage(future)) tfrt_executor_retain(executor);
}

tfrt_future *tfrt_future_retain(tfrt_future *future) {
  if (future) TFRT_FETCH(add, &future->references, 1, relaxed);
  return future;
}

void tfrt_future_release(tfrt_future *future) {
  /* Acquire, with the other holders' decrements: they have finished with the value. */
  if (!future || (TFRT_LOAD(&future->references, acquire) != 1 &&
                  TFRT_FETCH(sub, &future->references, 1, acq_rel) != 1)) {
    return;
  }
  if (future->error) tfrt_status_release(future->error);
  if (future->destroy_value) future->destroy_value(future->value);
  if (!has_own_storage(future)) return;
  tfrt_executor *executor = future->executor;
  future->class_->destroy(future);
  tfrt_executor_release(executor);
}

bool tfrt_future_is_ready(const tfrt_future *future) {
  /* Acquire, with the exchange in tfrt_future_complete: the value and the error. */
  return TFRT_LOAD(&future->waiters, acquire) == READY;
}

void *tfrt_future_value(const tfrt_future *future) {
  return tfrt_future_is_ready(future) && !future->error ? future->value : NULL;
}

void tfrt_future_cancel(tfrt_future *future) {
  if (future && !tfrt_future_is_ready(future) && future->class_ && future->class_->cancel) {
    future->class_->cancel(future);
  }
}

void tfrt_future_complete(tfrt_future *future, tfrt_status error, void *value,
                          void (*destroy_value)(void *value)) {
  future->error = error;
  future->value = value;
  future->destroy_value = destroy_value;
  /* Release publishes the result; acquire, with tfrt_future_add_waiter, the waiters. */
  uintptr_t word = TFRT_EXCHANGE(&future->waiters, READY, acq_rel);
  if (word & HAS_SLEEPERS) tfrt_futex_wake_all(&future->waiters);
  tfrt_waiter *newest = waiters_in(word), *oldest = NULL;
  for (tfrt_waiter *waiter = newest, *older; waiter; waiter = older) {
    older = waiter->next;
    waiter->next = oldest;
    oldest = waiter;
  }
  if (oldest) run_waiters(oldest, newest);
}

bool tfrt_future_add_waiter(tfrt_future *future, tfrt_waiter *waiter) {
  uintptr_t word = TFRT_LOAD(&future->waiters, acquire);
  while (word != READY) {
    waiter->next = waiters_in(word);
    if (TFRT_CAS(&future->waiters, &word, (uintptr_t)waiter | (word & HAS_SLEEPERS))) return true;
  }
  return false;
}

bool tfrt_future_prepare_sleep(tfrt_future *future, uint32_t *out_ticket) {
  uintptr_t word = TFRT_LOAD(&future->waiters, acquire);
  while (word != READY) {
    *out_ticket = (uint32_t)word | HAS_SLEEPERS;
    if (TFRT_CAS(&future->waiters, &word, word | HAS_SLEEPERS)) return true;
  }
  return false;
}

void tfrt_future_wake_sleepers(tfrt_future *future) {
  if (TFRT_FETCH(and, &future->waiters, ~(uintptr_t)HAS_SLEEPERS, seq_cst) & HAS_SLEEPERS) {
    tfrt_futex_wake_all(&future->waiters);
  }
}
