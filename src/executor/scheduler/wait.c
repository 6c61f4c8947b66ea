/* What a thread does while it waits for a future.
 *
 * Where no worker is sure to come, the waiter is a driver: it runs any queued task. That is so with
 * no workers; with a lent pool, all of whose threads may be waiting here; and on a worker. */
#include "executor/scheduler/scheduler.h"

enum {
  /* A task that waits buries its frame under the tasks that it drives. */
  MAX_NESTED_DRIVES = 16,
  /* A poll ends when it has reached both, so that endless work leaves the host's loop its turn. */
  POLL_TASKS = 16,
  POLL_NS = 1000000,
};

/* A sleeping driver, on its own stack. */
typedef struct tfrt_driver {
  struct tfrt_driver *next, **link;
  tfrt_future *awaited;
  int64_t alarm;
} tfrt_driver;

/* The next timer's time if that is the drivers' job, and no sleeping one will be up by then. */
static int64_t unwatched_timer(const tfrt_executor *executor) {
  if (executor->worker_count > 0) return TFRT_NEVER;
  int64_t due = TFRT_LOAD(&executor->timers.next_due, seq_cst);
  for (tfrt_driver *driver = executor->drivers; driver && due != TFRT_NEVER;
       driver = driver->next) {
    if (driver->alarm <= due) return TFRT_NEVER;
  }
  return due;
}

/* One is enough: before it runs anything, or leaves, it rouses the next. */
void tfrt_rouse_driver(tfrt_executor *executor) {
  if (!tfrt_has_sleeping_drivers(TFRT_LOAD(&executor->idle, seq_cst))) return;
  pthread_mutex_lock(&executor->drivers_lock);
  if (executor->drivers &&
      (tfrt_has_queued_tasks(executor) || unwatched_timer(executor) != TFRT_NEVER)) {
    tfrt_future_wake_sleepers(executor->drivers->awaited);
  }
  pthread_mutex_unlock(&executor->drivers_lock);
}

static void sleep_as_driver(tfrt_executor *executor, tfrt_future *future, uint32_t ticket,
                            int64_t deadline) {
  tfrt_driver driver = {.link = &executor->drivers, .awaited = future};
  pthread_mutex_lock(&executor->drivers_lock);
  /* Counted before the look at timers and queues, against a submitter's opposite order. */
  TFRT_FETCH(add, &executor->idle, TFRT_ONE_DRIVER, seq_cst);
  int64_t due = unwatched_timer(executor);
  driver.alarm = TFRT_MIN(due, deadline);
  driver.next = executor->drivers;
  if (driver.next) driver.next->link = &driver.next;
  executor->drivers = &driver;
  pthread_mutex_unlock(&executor->drivers_lock);

  if (!tfrt_has_queued_tasks(executor))
    tfrt_sleep_on(executor, &future->waiters, ticket, driver.alarm);

  pthread_mutex_lock(&executor->drivers_lock);
  *driver.link = driver.next;
  if (driver.next) driver.next->link = driver.link;
  TFRT_FETCH(sub, &executor->idle, TFRT_ONE_DRIVER, seq_cst);
  pthread_mutex_unlock(&executor->drivers_lock);
}

static bool fire_due_timers(tfrt_executor *executor) {
  if (executor->worker_count > 0) return false;
  int64_t due = TFRT_LOAD(&executor->timers.next_due, relaxed);
  if (due == TFRT_NEVER) return false;
  int64_t now = tfrt_now();
  return due <= now && tfrt_timers_fire(executor, now);
}

bool tfrt_drive(tfrt_executor *executor, tfrt_guest *self) {
  TFRT_FETCH(add, &executor->borrowed_threads, 1, seq_cst);
  bool has_fired = fire_due_timers(executor);
  tfrt_task *task = tfrt_find_task(executor, self);
  if (task) {
    tfrt_rouse_driver(executor);
    task->run(task);
  }
  TFRT_FETCH(sub, &executor->borrowed_threads, 1, seq_cst);
  return task || has_fired;
}

static bool run_own_task(tfrt_guest *self) {
  tfrt_task *task = self && self->seat ? tfrt_deque_take(&self->seat->deque) : NULL;
  if (task) task->run(task);
  return task;
}

static bool has_passed(int64_t deadline) {
  return deadline != TFRT_NEVER && tfrt_now() >= deadline;
}

/* Spins, and returns whether there is now a reason to stay awake. `guest` may be NULL. */
static bool linger(tfrt_executor *executor, tfrt_guest *guest, const tfrt_future *future,
                   int64_t deadline, bool drives) {
  if (guest) tfrt_start_spinning(executor, guest);
  tfrt_spin spin = {0};
  bool has_news;
  do {
    has_news = tfrt_future_is_ready(future) || (guest && tfrt_help_loop(executor, guest, future));
    if (!has_news && spin.round % TFRT_ROUNDS_PER_LOOK == 0) {
      has_news = has_passed(deadline) || (drives && spin.round && tfrt_has_queued_tasks(executor));
    }
  } while (!has_news && tfrt_keep_spinning(executor, &spin, !guest || !guest->seat));
  if (guest) tfrt_stop_spinning(executor, guest);
  return has_news;
}

static void await(tfrt_executor *executor, tfrt_guest *self, tfrt_future *future, int64_t deadline,
                  bool drives) {
  tfrt_guest *guest = self && self->role == TFRT_ROLE_GUEST ? self : NULL;
  do {
    if (drives ? tfrt_drive(executor, self) : run_own_task(self)) continue;
    if (linger(executor, guest, future, deadline, drives)) continue;
    uint32_t ticket;
    if (!tfrt_future_prepare_sleep(future, &ticket)) break;
    if (guest) tfrt_vacate_seat(guest);
    if (drives) {
      sleep_as_driver(executor, future, ticket, deadline);
    } else {
      tfrt_sleep_on(executor, &future->waiters, ticket, deadline);
    }
    if (guest) tfrt_take_seat(guest);
  } while (!tfrt_future_is_ready(future) && !has_passed(deadline));
  if (drives) tfrt_rouse_driver(executor);
}

bool tfrt_future_await(tfrt_future *future, int64_t deadline) {
  if (tfrt_future_is_ready(future)) return true;
  tfrt_executor *executor = future->executor;
  bool must_drive = !tfrt_owns_workers(executor);
  tfrt_guest guest;
  if (must_drive) tfrt_executor_enter(executor, &guest);
  tfrt_guest *self = tfrt_self(executor);
  bool drives =
      self && (must_drive || self->role == TFRT_ROLE_WORKER) && self->drives < MAX_NESTED_DRIVES;
  struct tfrt_waiter_queue *outer_waiters = tfrt_waiters_suspend();
  if (drives) self->drives++;
  await(executor, self, future, deadline, drives);
  if (drives) self->drives--;
  tfrt_waiters_resume(outer_waiters);
  if (must_drive) tfrt_executor_leave(executor, &guest);
  return tfrt_future_is_ready(future);
}

int64_t tfrt_executor_poll(tfrt_executor *executor) {
  tfrt_guest guest;
  tfrt_executor_enter(executor, &guest);
  struct tfrt_waiter_queue *outer_waiters = tfrt_waiters_suspend();
  int64_t start = tfrt_now();
  for (size_t count = 1; tfrt_drive(executor, tfrt_self(executor)); count++) {
    if (count % POLL_TASKS == 0 && tfrt_now() - start >= POLL_NS) break;
  }
  tfrt_waiters_resume(outer_waiters);
  tfrt_rouse_driver(executor);
  int64_t due = TFRT_NEVER;
  if (executor->worker_count == 0) {
    due = tfrt_has_queued_tasks(executor) ? start : TFRT_LOAD(&executor->timers.next_due, relaxed);
  }
  tfrt_executor_leave(executor, &guest);
  return due;
}
