/* Timers, in an intrusive pairing heap: starting one takes constant time, and allocates nothing. */
#include <sys/prctl.h>

#include "executor/scheduler/scheduler.h"

/* Linux lets a sleep run 50 us over by default, which is much for a batch's timeout. */
enum { TIMER_SLACK_NS = 5000 };

/* Joins two roots. A timer's `previous` is its elder sibling or, if it has none, its parent. */
static tfrt_timer *meld(tfrt_timer *a, tfrt_timer *b) {
  if (!a || !b) return a ? a : b;
  tfrt_timer *parent = b->due < a->due ? b : a, *child = parent == a ? b : a;
  child->sibling = parent->child;
  if (child->sibling) child->sibling->previous = child;
  child->previous = parent;
  parent->child = child;
  return parent;
}

static tfrt_timer *pop_sibling(tfrt_timer **list) {
  tfrt_timer *timer = *list;
  if (!timer) return NULL;
  *list = timer->sibling;
  timer->sibling = timer->previous = NULL;
  return timer;
}

/* In pairs from the front, and then into one from the back, which keeps the heap shallow. */
static tfrt_timer *meld_siblings(tfrt_timer *list) {
  tfrt_timer *pairs = NULL, *root = NULL;
  for (tfrt_timer *first; (first = pop_sibling(&list));) {
    tfrt_timer *pair = meld(first, pop_sibling(&list));
    pair->sibling = pairs;
    pairs = pair;
  }
  while (pairs) root = meld(root, pop_sibling(&pairs));
  return root;
}

static void set_root(tfrt_timers *timers, tfrt_timer *root) {
  timers->root = root;
  TFRT_STORE(&timers->next_due, root ? root->due : TFRT_NEVER, seq_cst);
}

static void remove_timer(tfrt_timers *timers, tfrt_timer *timer) {
  tfrt_timer *rest = NULL, *previous = timer->previous;
  if (previous) {
    *(previous->child == timer ? &previous->child : &previous->sibling) = timer->sibling;
    if (timer->sibling) timer->sibling->previous = previous;
    rest = timers->root;
  }
  set_root(timers, meld(rest, meld_siblings(timer->child)));
  timer->is_pending = false;
}

void tfrt_timers_interrupt(tfrt_executor *executor) {
  TFRT_FETCH(add, &executor->timers.changes, 1, seq_cst);
  tfrt_futex_wake_all(&executor->timers.changes);
}

void tfrt_timer_start(tfrt_executor *executor, tfrt_timer *timer, int64_t due) {
  tfrt_timers *timers = &executor->timers;
  tfrt_executor_retain(executor); /* The task may end whatever kept it alive for the caller. */
  pthread_mutex_lock(&timers->lock);
  timer->due = due = TFRT_MIN(due, TFRT_NEVER - 1);
  timer->child = timer->sibling = timer->previous = NULL;
  timer->is_pending = true;
  set_root(timers, meld(timers->root, timer));
  /* Cancelling leaves the alarm set, so a stream of like deadlines rarely wakes the thread. */
  bool is_before_alarm = due < timers->alarm;
  if (is_before_alarm) timers->alarm = due;
  pthread_mutex_unlock(&timers->lock);
  if (executor->worker_count == 0) {
    tfrt_rouse_driver(executor);
  } else if (is_before_alarm) {
    tfrt_timers_interrupt(executor);
  }
  tfrt_executor_release(executor);
}

bool tfrt_timer_cancel(tfrt_executor *executor, tfrt_timer *timer) {
  pthread_mutex_lock(&executor->timers.lock);
  bool was_pending = timer->is_pending;
  if (was_pending) remove_timer(&executor->timers, timer);
  pthread_mutex_unlock(&executor->timers.lock);
  return was_pending;
}

bool tfrt_timers_fire(tfrt_executor *executor, int64_t now) {
  tfrt_timers *timers = &executor->timers;
  for (bool has_fired = false;; has_fired = true) {
    pthread_mutex_lock(&timers->lock);
    tfrt_timer *timer = timers->root && timers->root->due <= now ? timers->root : NULL;
    if (timer) remove_timer(timers, timer);
    pthread_mutex_unlock(&timers->lock);
    if (!timer) return has_fired;
    timer->task.run(&timer->task);
  }
}

void tfrt_timers_serve(tfrt_executor *executor) {
  tfrt_timers *timers = &executor->timers;
  prctl(PR_SET_TIMERSLACK, (unsigned long)TIMER_SLACK_NS);
  for (;;) {
    uint32_t changes = TFRT_LOAD(&timers->changes, seq_cst);
    if (TFRT_LOAD(&executor->phase, seq_cst) != TFRT_RUNNING) return;
    int64_t now = tfrt_now();
    tfrt_timers_fire(executor, now);
    pthread_mutex_lock(&timers->lock);
    int64_t due = TFRT_LOAD(&timers->next_due, relaxed);
    if (timers->alarm <= now || due < timers->alarm) timers->alarm = due;
    int64_t alarm = timers->alarm;
    pthread_mutex_unlock(&timers->lock);
    tfrt_futex_wait(&timers->changes, changes, alarm);
  }
}
