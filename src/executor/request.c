#include "executor/request.h"

#include <sched.h>

/* The lock guards a few pointer writes, and only requests with asynchronous kernels meet on it. */
static void lock_hooks(tfrt_request *request) {
  while (atomic_flag_test_and_set_explicit(&request->hooks_lock, memory_order_acquire))
    sched_yield();
}

static void unlock_hooks(tfrt_request *request) {
  atomic_flag_clear_explicit(&request->hooks_lock, memory_order_release);
}

static void unlink_hook(tfrt_stop_hook *hook) {
  *hook->link = hook->next;
  if (hook->next) hook->next->link = hook->link;
  hook->link = NULL;
}

static tfrt_status deadline_exceeded(void) {
  return tfrt_status_create(TFRT_DEADLINE_EXCEEDED, "the request's deadline has passed");
}

/* The timer has a hold, which is flagged so that the last ordinary one can tell and cancel it. */
enum { TIMER_HOLD = 1, HOLD = 2 };
/* The upper half of `holds` counts the calls that sleep, so that one look compares the two. */
static const size_t SLEEPER = (size_t)1 << 32;

static bool is_deadlocked(size_t holds) {
  return holds >= SLEEPER && holds / SLEEPER == holds % SLEEPER / HOLD;
}

static __attribute__((cold)) void break_deadlock(tfrt_request *request) {
  tfrt_request_stop(request,
                    tfrt_status_create(TFRT_INTERNAL,
                                       "deadlock: every function of the "
                                       "request awaits a future, so none can set their promises"));
}

static void end(tfrt_request *request) {
  request->on_end(request, atomic_load_explicit(&request->error, memory_order_relaxed));
}

/* Acquire and release on `holds`, here and below: whatever the holders did comes before the end. */
static void drop_timer_hold(tfrt_request *request) {
  if (atomic_fetch_sub_explicit(&request->holds, TIMER_HOLD, memory_order_acq_rel) == TIMER_HOLD) {
    end(request);
  }
}

static void on_deadline(tfrt_task *task) {
  tfrt_request *request = TFRT_CONTAINER_OF(task, tfrt_request, timer.task);
  if (tfrt_request_try_hold(request)) {
    tfrt_request_stop(request, deadline_exceeded());
    atomic_fetch_sub_explicit(&request->holds, TIMER_HOLD, memory_order_release);
    tfrt_request_drop(request);
  } else {
    drop_timer_hold(request);
  }
}

void tfrt_request_init(tfrt_request *request, tfrt_engine *engine, int64_t deadline,
                       tfrt_priority priority, void (*on_end)(tfrt_request *, tfrt_status)) {
  atomic_init(&request->error, NULL);
  request->engine = engine;
  request->deadline = deadline;
  request->priority = priority;
  request->on_end = on_end;
  atomic_init(&request->holds, HOLD);
  atomic_flag_clear_explicit(&request->hooks_lock, memory_order_relaxed);
  request->hooks = NULL;
  request->has_timer = false;
}

void tfrt_request_hold(tfrt_request *request) {
  atomic_fetch_add_explicit(&request->holds, HOLD, memory_order_relaxed);
}

bool tfrt_request_is_held_once(const tfrt_request *request) {
  return atomic_load_explicit(&request->holds, memory_order_acquire) == HOLD;
}

bool tfrt_request_try_hold(tfrt_request *request) {
  size_t holds = atomic_load_explicit(&request->holds, memory_order_relaxed);
  while (holds >= HOLD) {
    if (atomic_compare_exchange_weak_explicit(&request->holds, &holds, holds + HOLD,
                                              memory_order_relaxed, memory_order_relaxed)) {
      return true;
    }
  }
  return false;
}

/* Relaxed, both: a waker keeps its hold until it has counted the waking. */
void tfrt_request_count_asleep(tfrt_request *request) {
  size_t holds = atomic_fetch_add_explicit(&request->holds, SLEEPER, memory_order_relaxed);
  if (is_deadlocked(holds + SLEEPER)) break_deadlock(request);
}

void tfrt_request_count_awake(tfrt_request *request) {
  atomic_fetch_sub_explicit(&request->holds, SLEEPER, memory_order_relaxed);
}

void tfrt_request_drop(tfrt_request *request) {
  size_t holds = atomic_load_explicit(&request->holds, memory_order_acquire);
  for (bool tried_timer = false;;) {
    if (TFRT_UNLIKELY(is_deadlocked(holds - HOLD))) break_deadlock(request);
    /* The timer is cancelled while our hold still keeps the request alive. */
    if (holds == HOLD + TIMER_HOLD && !tried_timer) {
      tried_timer = true;
      if (tfrt_timer_cancel(request->engine->executor, &request->timer)) {
        holds = atomic_fetch_sub_explicit(&request->holds, TIMER_HOLD, memory_order_acq_rel) - 1;
      }
    }
    if (atomic_compare_exchange_weak_explicit(&request->holds, &holds, holds - HOLD,
                                              memory_order_acq_rel, memory_order_acquire)) {
      break;
    }
  }
  if (holds == HOLD) end(request);
}

void tfrt_request_stop(tfrt_request *request, tfrt_status error) {
  tfrt_status none = NULL;
  if (!atomic_compare_exchange_strong_explicit(&request->error, &none, error, memory_order_acq_rel,
                                               memory_order_relaxed)) {
    tfrt_status_release(error);
    return;
  }
  for (;;) {
    lock_hooks(request);
    tfrt_stop_hook *hook = request->hooks;
    if (hook) unlink_hook(hook);
    unlock_hooks(request);
    if (!hook) return;
    hook->run(hook);
  }
}

bool tfrt_request_should_stop(tfrt_request *request) {
  if (tfrt_request_error(request)) return true;
  if (request->deadline == TFRT_NEVER || tfrt_now() < request->deadline) return false;
  tfrt_request_stop(request, deadline_exceeded());
  return true;
}

bool tfrt_request_add_stop_hook(tfrt_request *request, tfrt_stop_hook *hook) {
  lock_hooks(request);
  bool is_live = !tfrt_request_error(request);
  /* Running streams watch the clock themselves, so a timer is needed only once something waits. */
  bool needs_timer = is_live && request->deadline != TFRT_NEVER && !request->has_timer;
  if (is_live) {
    hook->next = request->hooks;
    hook->link = &request->hooks;
    if (hook->next) hook->next->link = &hook->next;
    request->hooks = hook;
  }
  if (needs_timer) {
    request->has_timer = true;
    request->timer = (tfrt_timer){.task.run = on_deadline};
    atomic_fetch_add_explicit(&request->holds, TIMER_HOLD, memory_order_relaxed);
    tfrt_timer_start(request->engine->executor, &request->timer, request->deadline);
  }
  unlock_hooks(request);
  return is_live;
}

bool tfrt_request_remove_stop_hook(tfrt_request *request, tfrt_stop_hook *hook) {
  lock_hooks(request);
  bool is_linked = hook->link != NULL;
  if (is_linked) unlink_hook(hook);
  unlock_hooks(request);
  return is_linked;
}
