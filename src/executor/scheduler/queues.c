/* Which queue a task goes to, and where a thread looks for its next one. */
#include "executor/scheduler/scheduler.h"

/* Newest first keeps caches warm, but tasks that submit tasks could starve the older ones. So the
 * inbox gets a turn now and then, and more rarely the far end of the thread's own deque. */
enum { INBOX_TURN = 64, OLDEST_TURN = 1021 };

/* `self` may be NULL. */
static void submit_to_inbox(tfrt_executor *executor, const tfrt_guest *self, tfrt_task *task) {
  /* Once it is queued, the task may end whatever kept the executor alive for a stranger. */
  if (!self) tfrt_executor_retain(executor);
  tfrt_inbox_push(&executor->inbox, task);
  tfrt_notify(executor);
  if (!self) tfrt_executor_release(executor);
}

/* Sequentially consistent, like a push: it precedes the look for sleepers in the same way. */
static void mark_offers(tfrt_seat *seat, bool holds_only_offers) {
  if (TFRT_LOAD(&seat->holds_only_offers, relaxed) == holds_only_offers) return;
  TFRT_STORE(&seat->holds_only_offers, holds_only_offers, seq_cst);
}

void tfrt_executor_submit(tfrt_executor *executor, tfrt_task *task) {
  tfrt_guest *self = tfrt_self(executor);
  if (self && self->seat && tfrt_deque_push(&self->seat->deque, task)) {
    mark_offers(self->seat, false);
    tfrt_notify(executor);
  } else {
    submit_to_inbox(executor, self, task);
  }
}

void tfrt_executor_offer(tfrt_executor *executor, tfrt_task *task) {
  tfrt_guest *self = tfrt_self(executor);
  tfrt_seat *seat = self ? self->seat : NULL;
  if (seat && tfrt_deque_is_empty(&seat->deque)) mark_offers(seat, true);
  if (seat && tfrt_deque_push(&seat->deque, task)) {
    tfrt_notify_of_offer(executor);
  } else {
    submit_to_inbox(executor, self, task);
  }
}

void tfrt_executor_insist(tfrt_executor *executor) {
  tfrt_guest *self = tfrt_self(executor);
  if (!self || !self->seat || tfrt_deque_is_empty(&self->seat->deque)) return;
  mark_offers(self->seat, false);
  tfrt_notify(executor);
}

void tfrt_executor_submit_last(tfrt_executor *executor, tfrt_task *task) {
  tfrt_guest *self = tfrt_self(executor);
  if (self && self->seat && tfrt_deque_is_empty(&self->seat->deque) &&
      tfrt_inbox_is_empty(&executor->inbox)) {
    tfrt_executor_submit(executor, task); /* Nothing waits, and a guest can take it back. */
  } else {
    submit_to_inbox(executor, self, task);
  }
}

bool tfrt_executor_offload(tfrt_executor *executor, tfrt_task *task) {
  tfrt_guest *self = tfrt_self(executor);
  if (!self || self->role != TFRT_ROLE_GUEST || !tfrt_owns_workers(executor)) return false;
  submit_to_inbox(executor, self, task);
  return true;
}

static bool has_tasks(const tfrt_executor *executor, bool counts_offers) {
  if (!tfrt_inbox_is_empty(&executor->inbox)) return true;
  unsigned used = TFRT_LOAD(&executor->seats_used, seq_cst);
  for (unsigned i = 0; i < used; i++) {
    const tfrt_seat *seat = &executor->seats[i];
    if (tfrt_deque_is_empty(&seat->deque)) continue;
    if (counts_offers || !TFRT_LOAD(&seat->holds_only_offers, seq_cst)) return true;
  }
  return false;
}

bool tfrt_has_queued_tasks(const tfrt_executor *executor) { return has_tasks(executor, true); }

bool tfrt_has_tasks_worth_a_wake(const tfrt_executor *executor) {
  return has_tasks(executor, tfrt_take_census(executor).spare_cpus > 0);
}

/* Starts at the last victim that had work, and at first behind the thief's own seat. */
static tfrt_task *steal(tfrt_executor *executor, tfrt_guest *self) {
  unsigned used = TFRT_LOAD(&executor->seats_used, relaxed);
  unsigned own = self->seat ? (unsigned)(self->seat - executor->seats) : 0;
  for (unsigned i = 0; i < used; i++) {
    unsigned distance = (self->victim_distance + i) % used;
    tfrt_task *task = tfrt_deque_steal(&executor->seats[(own + distance) % used].deque);
    if (!task) continue;
    self->victim_distance = distance;
    tfrt_tally_add(&executor->recorder.tally, TFRT_COUNT_STEALS);
    tfrt_event_end(executor, tfrt_event_start(&executor->recorder), TFRT_EVENT_STEAL, "steal",
                   NULL);
    return task;
  }
  return NULL;
}

tfrt_task *tfrt_find_task(tfrt_executor *executor, tfrt_guest *self) {
  tfrt_task *task = NULL;
  unsigned turn = ++self->turn;
  if (turn % INBOX_TURN == 0) task = tfrt_inbox_pop(&executor->inbox);
  if (!task && self->seat) {
    tfrt_deque *own = &self->seat->deque;
    task = turn % OLDEST_TURN == 0 ? tfrt_deque_steal(own) : tfrt_deque_take(own);
  }
  if (!task) task = tfrt_inbox_pop(&executor->inbox);
  return task ? task : steal(executor, self);
}
