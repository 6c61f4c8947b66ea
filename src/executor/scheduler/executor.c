/* Creating the executor, and shutting it down. The timer thread does the shutdown, so that a task
 * can ask for it without waiting for itself. */
#include "executor/scheduler/scheduler.h"

enum {
  MAX_WORKERS = 1024,
  MAX_WIDTH = 64, /* A loop has a bit for each participant. */
  MIN_GUEST_SEATS = 16,
  FIRST_NAP_NS = 10000,
  LONGEST_NAP_NS = 2000000,
};

void tfrt_executor_retain(tfrt_executor *executor) {
  TFRT_FETCH(add, &executor->references, 1, relaxed);
}

void tfrt_executor_release(tfrt_executor *executor) {
  if (TFRT_FETCH(sub, &executor->references, 1, acq_rel) != 1) return;
  pthread_mutex_destroy(&executor->timers.lock);
  pthread_mutex_destroy(&executor->drivers_lock);
  pthread_mutex_destroy(&executor->blocking.lock);
  pthread_cond_destroy(&executor->blocking.changed);
  tfrt_free(tfrt_recorder_stop(&executor->recorder));
  tfrt_free(executor->loops);
  tfrt_free(executor->seats);
  tfrt_free(executor);
}

/* Any task can submit to any part, so the order matters: the blocking pool is idle from before the
 * look at the workers until after it, and timers fire only on this thread or on borrowed ones. */
static bool is_drained(tfrt_executor *executor) {
  uint64_t before, after;
  if (!tfrt_blocking_pool_is_idle(&executor->blocking, &before)) return false;
  if (tfrt_has_queued_tasks(executor)) return false;
  if (tfrt_owns_workers(executor) &&
      tfrt_sleepers(TFRT_LOAD(&executor->idle, seq_cst)) < executor->worker_count) {
    return false;
  }
  return TFRT_LOAD(&executor->borrowed_threads, seq_cst) == 0 && !tfrt_has_queued_tasks(executor) &&
         TFRT_LOAD(&executor->timers.next_due, seq_cst) == TFRT_NEVER &&
         tfrt_blocking_pool_is_idle(&executor->blocking, &after) && before == after;
}

/* Shutdown looks again and again, so that no task has to pay for telling it. */
static void nap(int64_t *duration) {
  struct timespec span = tfrt_timespec_of(*duration);
  nanosleep(&span, NULL);
  *duration = TFRT_MIN(*duration * 2, LONGEST_NAP_NS);
}

static void shut_down(tfrt_executor *executor) {
  tfrt_guest self;
  tfrt_assume_role(executor, &self, TFRT_ROLE_SERVICE, NULL);
  struct tfrt_waiter_queue *outer_waiters = tfrt_waiters_suspend();
  int64_t nap_ns = FIRST_NAP_NS;
  while (!is_drained(executor)) {
    if (tfrt_timers_fire(executor, TFRT_NEVER)) continue;
    if (tfrt_owns_workers(executor) || !tfrt_drive(executor, &self)) nap(&nap_ns);
  }
  tfrt_waiters_resume(outer_waiters);
  tfrt_drop_role(&self);
  tfrt_workers_stop(executor, executor->worker_count);
  tfrt_blocking_pool_stop(&executor->blocking);
  while (TFRT_LOAD(&executor->borrowed_threads, seq_cst) > 0) nap(&nap_ns);
  if (executor->clean_up_owner) executor->clean_up_owner(executor->owner);
}

static void *run_timer_thread(void *argument) {
  tfrt_executor *executor = argument;
  pthread_setname_np(pthread_self(), "tfrt-timers");
  tfrt_guest self;
  tfrt_assume_role(executor, &self, TFRT_ROLE_SERVICE, NULL);
  tfrt_timers_serve(executor);
  tfrt_drop_role(&self);
  shut_down(executor);
  tfrt_executor_release(executor);
  return NULL;
}

static tfrt_status start_threads(tfrt_executor *executor) {
  if (executor->worker_count == 0) return NULL;
  TFRT_TRY(tfrt_workers_start(executor));
  tfrt_executor_retain(executor);
  tfrt_status status = tfrt_thread_start(&executor->timers.thread, run_timer_thread, executor);
  if (status) {
    tfrt_workers_stop(executor, executor->worker_count);
    TFRT_FETCH(sub, &executor->references, 1, relaxed);
  }
  return status;
}

static tfrt_status create_seats(tfrt_executor *executor) {
  int guests = TFRT_MAX(2 * executor->cpu_count, MIN_GUEST_SEATS);
  executor->seat_count = (unsigned)(executor->worker_count + guests);
  executor->seats =
      tfrt_allocate_aligned(executor->memory, executor->seat_count, sizeof(tfrt_seat));
  if (!executor->seats) return tfrt_out_of_memory();
  for (unsigned i = 0; i < executor->seat_count; i++) executor->seats[i].executor = executor;
  atomic_init(&executor->seats_used, (unsigned)executor->worker_count);
  atomic_init(&executor->idle, (uint64_t)executor->worker_count * TFRT_ONE_SLEEPER);
  return NULL;
}

tfrt_status tfrt_executor_create(tfrt_memory *memory, const tfrt_executor_options *options,
                                 tfrt_executor **out_executor) {
  *out_executor = NULL;
  TFRT_REQUIRE(options->worker_count <= MAX_WORKERS, "%zu workers are too many; the limit is %d",
               options->worker_count, MAX_WORKERS);
  tfrt_executor *executor = tfrt_allocate_aligned(memory, 1, sizeof *executor);
  if (!executor) return tfrt_out_of_memory();
  size_t cpus = options->cpu_count ? options->cpu_count : tfrt_available_cpus();
  executor->memory = memory;
  executor->options = *options;
  executor->worker_count = (int)options->worker_count;
  executor->cpu_count = (int)TFRT_MIN(cpus, MAX_WORKERS);
  executor->width = TFRT_MIN(executor->worker_count + 1, TFRT_MIN(executor->cpu_count, MAX_WIDTH));
  atomic_init(&executor->references, 1);
  atomic_init(&executor->timers.next_due, TFRT_NEVER);
  executor->timers.alarm = TFRT_NEVER;
  pthread_mutex_init(&executor->timers.lock, NULL);
  pthread_mutex_init(&executor->drivers_lock, NULL);
  pthread_mutex_init(&executor->blocking.lock, NULL);
  pthread_cond_init(&executor->blocking.changed, NULL);

  tfrt_status status = create_seats(executor);
  if (!status) status = tfrt_loops_create(executor);
  if (!status) status = start_threads(executor);
  if (status) {
    tfrt_executor_release(executor);
  } else {
    *out_executor = executor;
  }
  return status;
}

static tfrt_guest *outermost_record(const tfrt_executor *executor) {
  tfrt_guest *outermost = NULL;
  for (tfrt_guest *record = tfrt_innermost; record; record = record->outer) {
    if (record->executor == executor) outermost = record;
  }
  return outermost;
}

void tfrt_executor_destroy(tfrt_executor *executor) {
  if (!executor) return;
  tfrt_guest *inside = outermost_record(executor);
  if (inside && inside->role == TFRT_ROLE_GUEST) {
    inside->destroys_executor = true;
    return;
  }
  TFRT_STORE(&executor->phase, TFRT_DRAINING, seq_cst);
  if (executor->worker_count == 0) {
    shut_down(executor);
  } else {
    tfrt_timers_interrupt(executor);
    if (inside) {
      pthread_detach(executor->timers.thread);
    } else {
      pthread_join(executor->timers.thread, NULL);
    }
  }
  tfrt_executor_release(executor);
}

void tfrt_executor_destroy_then(tfrt_executor *executor, void (*cleanup)(void *object),
                                void *object) {
  if (!executor) {
    cleanup(object);
    return;
  }
  executor->clean_up_owner = cleanup;
  executor->owner = object;
  tfrt_executor_destroy(executor);
}

size_t tfrt_executor_worker_count(const tfrt_executor *executor) {
  return (size_t)executor->worker_count;
}

size_t tfrt_executor_concurrency(const tfrt_executor *executor) {
  int threads = executor->worker_count ? executor->worker_count : executor->cpu_count;
  return (size_t)TFRT_MIN(threads, executor->cpu_count);
}

tfrt_memory *tfrt_executor_memory(const tfrt_executor *executor) { return executor->memory; }
