/* A worker's life, on a thread of its own or on one that the host lends. */
#include "executor/scheduler/scheduler.h"

/* Spins until there is a task, helping with loops meanwhile. NULL once the worker is a sleeper. */
static tfrt_task *search(tfrt_executor *executor, tfrt_guest *self) {
  tfrt_spin spin = {0};
  for (;;) {
    /* A look at a deque slows its owner, so the queues are watched less closely than the loops. */
    if (spin.round % TFRT_ROUNDS_PER_LOOK == 0) {
      tfrt_task *task = tfrt_find_task(executor, self);
      if (task) return task;
    }
    if (tfrt_help_loop(executor, self, NULL)) {
      spin = (tfrt_spin){0};
    } else if (!tfrt_keep_spinning(executor, &spin, 0) && tfrt_deque_is_empty(&self->seat->deque) &&
               tfrt_lie_down(executor, self->seat)) {
      return NULL;
    }
  }
}

/* Starts as a spinner and ends as a sleeper, whose seat a lent thread must touch no more. */
static void work(tfrt_executor *executor, tfrt_guest *self) {
  for (tfrt_task *task; (task = search(executor, self));) {
    tfrt_stop_spinning(executor, self);
    for (; task; task = tfrt_find_task(executor, self)) {
      /* Others read this line, so it is written only when that tells something. */
      if (!TFRT_LOAD(&self->seat->has_moved_on, relaxed))
        TFRT_STORE(&self->seat->has_moved_on, true, relaxed);
      task->run(task);
    }
    tfrt_start_spinning(executor, self);
  }
}

static void *run_own_thread(void *argument) {
  tfrt_seat *seat = argument;
  tfrt_executor *executor = seat->executor;
  const tfrt_executor_options *options = &executor->options;
  pthread_setname_np(pthread_self(), "tfrt-worker");
  if (options->on_worker_start) {
    options->on_worker_start(options->user_data, (size_t)(seat - executor->seats));
  }
  tfrt_guest self;
  tfrt_assume_role(executor, &self, TFRT_ROLE_WORKER, seat);
  /* The phase is read after our last mark, and set before tfrt_workers_stop marks us. */
  while (TFRT_LOAD(&executor->phase, seq_cst) != TFRT_STOPPED) {
    if (TFRT_LOAD(&seat->state, seq_cst) == TFRT_WORKER_ASLEEP) {
      tfrt_sleep_on(executor, &seat->state, TFRT_WORKER_ASLEEP, TFRT_NEVER);
    } else if (TFRT_LOAD(&executor->phase, seq_cst) != TFRT_STOPPED) {
      work(executor, &self);
    }
  }
  tfrt_drop_role(&self);
  return NULL;
}

/* Shutdown waits for the runs that have begun. It cannot wait for the others, since it may itself
 * be on the host's only thread, so each holds a reference until it begins. */
static void run_lent_thread(void *argument) {
  tfrt_seat *seat = argument;
  tfrt_executor *executor = seat->executor;
  TFRT_FETCH(add, &executor->borrowed_threads, 1, seq_cst);
  if (TFRT_LOAD(&executor->phase, seq_cst) == TFRT_STOPPED) {
    TFRT_FETCH(sub, &executor->borrowed_threads, 1, seq_cst);
    tfrt_executor_release(executor);
    return;
  }
  tfrt_executor_release(executor);
  tfrt_guest self;
  tfrt_assume_role(executor, &self, TFRT_ROLE_WORKER, seat);
  work(executor, &self);
  tfrt_drop_role(&self);
  TFRT_FETCH(sub, &executor->borrowed_threads, 1, seq_cst);
}

void tfrt_worker_resume(tfrt_executor *executor, tfrt_seat *seat) {
  if (executor->options.schedule) {
    tfrt_executor_retain(executor);
    executor->options.schedule(executor->options.user_data, run_lent_thread, seat);
  } else {
    tfrt_futex_wake_all(&seat->state);
  }
}

tfrt_status tfrt_workers_start(tfrt_executor *executor) {
  for (int i = 0; tfrt_owns_workers(executor) && i < executor->worker_count; i++) {
    tfrt_seat *seat = &executor->seats[i];
    tfrt_status status = tfrt_thread_start(&seat->thread, run_own_thread, seat);
    if (!status) continue;
    tfrt_workers_stop(executor, i);
    return tfrt_status_annotate(status, "worker %d of %d", i + 1, executor->worker_count);
  }
  return NULL;
}

void tfrt_workers_stop(tfrt_executor *executor, int count) {
  TFRT_STORE(&executor->phase, TFRT_STOPPED, seq_cst);
  if (!tfrt_owns_workers(executor)) return;
  for (int i = 0; i < count; i++) {
    TFRT_STORE(&executor->seats[i].state, TFRT_WORKER_AWAKE, seq_cst);
    tfrt_futex_wake_all(&executor->seats[i].state);
  }
  for (int i = 0; i < count; i++) pthread_join(executor->seats[i].thread, NULL);
}
