/* When workers spin, sleep and wake. A submitter queues its task and then reads `idle`; a spinner
 * that stops changes `idle` and then reads the queues. All four steps are sequentially consistent,
 * so one of the two sees the other, and no wake is lost. tests/protocols/parking.pml is its model.
 */
#include <sched.h>

#include "executor/scheduler/scheduler.h"

enum {
  /* Waking takes some 25 us. This bridges the gaps between a model's layers, and between the
   * requests of a client that calls in a loop. */
  SPIN_NS = 80000,
  /* A thread that was preempted on this CPU, perhaps the one that we wait for, gets it back. */
  YIELD_EVERY_NS = 10000,
  /* About as long as the system lets a thread wait for a busy CPU. */
  WATCH_NS = 2000000,
};

/* Counts a sleeper as a spinner. The caller then has the right, and the duty, to mark one awake. */
static bool reserve_sleeper(tfrt_executor *executor, int enough) {
  uint64_t idle = TFRT_LOAD(&executor->idle, seq_cst);
  while (tfrt_spinners(idle) < enough && tfrt_sleepers(idle) > 0) {
    if (TFRT_CAS(&executor->idle, &idle, idle - TFRT_ONE_SLEEPER + TFRT_ONE_SPINNER)) return true;
  }
  return false;
}

static bool mark_awake(tfrt_seat *seat) {
  uint32_t state = TFRT_LOAD(&seat->state, relaxed);
  return state == TFRT_WORKER_ASLEEP && TFRT_CAS(&seat->state, &state, TFRT_WORKER_AWAKE);
}

/* The lowest first, so that a light load keeps the same few threads warm. A worker is marked before
 * it is counted, so there is one for every reservation. */
static void wake_reserved(tfrt_executor *executor) {
  int i = 0;
  while (!mark_awake(&executor->seats[i])) i = (i + 1) % executor->worker_count;
  tfrt_worker_resume(executor, &executor->seats[i]);
}

void tfrt_wake_worker(tfrt_executor *executor, int enough) {
  if (reserve_sleeper(executor, enough)) wake_reserved(executor);
}

static void end_watch(tfrt_task *timer);

static void start_watch(tfrt_executor *executor) {
  if (TFRT_LOAD(&executor->is_watching, seq_cst) ||
      TFRT_EXCHANGE(&executor->is_watching, true, seq_cst))
    return;
  for (int i = 0; i < executor->worker_count; i++)
    TFRT_STORE(&executor->seats[i].has_moved_on, false, relaxed);
  executor->watch.task.run = end_watch;
  tfrt_timer_start(executor, &executor->watch, tfrt_now() + WATCH_NS);
}

/* For a queued task, while workers sleep and none spins. One more worker than there are CPUs would
 * share a CPU, and be left there when another falls idle. So it comes only if the others stall. */
static void wake_or_watch(tfrt_executor *executor, int sleepers) {
  if (executor->worker_count - sleepers >= executor->cpu_count) {
    start_watch(executor);
    /* During shutdown the timer thread may be stuck in a task. Before that it fires all timers,
     * with this one if the phase has not changed yet. */
    if (TFRT_LOAD(&executor->phase, seq_cst) == TFRT_RUNNING) return;
  }
  tfrt_wake_worker(executor, 1);
}

static void end_watch(tfrt_task *timer) {
  tfrt_executor *executor = TFRT_CONTAINER_OF(timer, tfrt_executor, watch.task);
  int moving = 0;
  for (int i = 0; i < executor->worker_count; i++)
    moving += TFRT_LOAD(&executor->seats[i].has_moved_on, relaxed);
  /* Before the look at the queues, against a submitter's opposite order. */
  TFRT_STORE(&executor->is_watching, false, seq_cst);
  if (!tfrt_has_tasks_worth_a_wake(executor)) return;
  if (moving < executor->cpu_count) {
    tfrt_wake_worker(executor, 1);
  } else {
    tfrt_notify(executor);
  }
}

void tfrt_notify(tfrt_executor *executor) {
  uint64_t idle = TFRT_LOAD(&executor->idle, seq_cst);
  if (tfrt_spinners(idle) == 0 && tfrt_sleepers(idle) > 0)
    wake_or_watch(executor, tfrt_sleepers(idle));
  if (TFRT_UNLIKELY(tfrt_has_sleeping_drivers(idle))) tfrt_rouse_driver(executor);
}

void tfrt_notify_of_offer(tfrt_executor *executor) {
  if (tfrt_take_census(executor).spare_cpus > 0) tfrt_notify(executor);
}

void tfrt_start_spinning(tfrt_executor *executor, tfrt_guest *self) {
  if (self->role == TFRT_ROLE_WORKER) {
    TFRT_FETCH(add, &executor->idle, TFRT_ONE_SPINNER, seq_cst);
  } else if (self->seat) {
    TFRT_STORE(&self->seat->state, TFRT_SEAT_SPINNING, relaxed);
  }
}

void tfrt_stop_spinning(tfrt_executor *executor, tfrt_guest *self) {
  if (self->role == TFRT_ROLE_WORKER) {
    uint64_t idle = TFRT_FETCH(sub, &executor->idle, TFRT_ONE_SPINNER, seq_cst);
    /* Submitters relied on the last spinner. Their tasks must not wait behind its long one. */
    if (tfrt_spinners(idle) == 1 && tfrt_sleepers(idle) > 0 &&
        tfrt_has_tasks_worth_a_wake(executor)) {
      wake_or_watch(executor, tfrt_sleepers(idle));
    }
  } else if (self->seat) {
    TFRT_STORE(&self->seat->state, TFRT_SEAT_BUSY, relaxed);
  }
}

bool tfrt_lie_down(tfrt_executor *executor, tfrt_seat *seat) {
  TFRT_STORE(&seat->state, TFRT_WORKER_ASLEEP, seq_cst);
  TFRT_FETCH(add, &executor->idle, TFRT_ONE_SLEEPER - TFRT_ONE_SPINNER, seq_cst);
  if (!tfrt_has_tasks_worth_a_wake(executor) || !reserve_sleeper(executor, 1)) return true;
  if (mark_awake(seat)) return false;
  wake_reserved(executor); /* Someone has woken this seat already, so our turn goes to another. */
  return true;
}

bool tfrt_keep_spinning(const tfrt_executor *executor, tfrt_spin *spin, int uncounted) {
  ck_pr_stall();
  if (++spin->round % TFRT_ROUNDS_PER_LOOK != 0) return true;
  int64_t now = tfrt_now();
  if (!spin->started) {
    spin->started = now;
  } else if (now - spin->yielded < YIELD_EVERY_NS) {
    return true;
  } else {
    sched_yield();
  }
  spin->yielded = now;
  tfrt_census census = tfrt_take_census(executor);
  return now - spin->started < SPIN_NS && census.spinners + uncounted <= census.spare_cpus &&
         TFRT_LOAD(&executor->phase, relaxed) == TFRT_RUNNING;
}
