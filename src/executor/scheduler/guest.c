/* Seats for the host's threads, and the count of who is busy. A guest writes only its own seat;
 * whoever wants the total reads them all. */
#include "executor/scheduler/scheduler.h"

_Thread_local tfrt_guest *tfrt_innermost;

/* The seat that this thread had last, which is probably free and still in its cache. */
static _Thread_local unsigned usual_seat;

static bool claim(tfrt_seat *seat) {
  uint32_t state = TFRT_SEAT_FREE;
  /* Acquire, with the store in tfrt_vacate_seat: the deque as its last owner left it. */
  return TFRT_CAS(&seat->state, &state, TFRT_SEAT_BUSY);
}

static __attribute__((noinline)) tfrt_seat *claim_lowest(tfrt_executor *executor) {
  for (unsigned i = (unsigned)executor->worker_count; i < executor->seat_count; i++) {
    tfrt_seat *seat = &executor->seats[i];
    if (TFRT_LOAD(&seat->state, relaxed) != TFRT_SEAT_FREE || !claim(seat)) continue;
    tfrt_raise_mark(&executor->seats_used, i + 1);
    usual_seat = i - (unsigned)executor->worker_count;
    return seat;
  }
  return NULL;
}

static inline tfrt_seat *claim_seat(tfrt_executor *executor) {
  unsigned usual = (unsigned)executor->worker_count + usual_seat;
  if (TFRT_LIKELY(usual < TFRT_LOAD(&executor->seats_used, seq_cst) &&
                  claim(&executor->seats[usual]))) {
    return &executor->seats[usual];
  }
  return claim_lowest(executor);
}

void tfrt_take_seat(tfrt_guest *guest) { guest->seat = claim_seat(guest->executor); }

/* Otherwise the seat's next guest would take these tasks for its own. */
static __attribute__((noinline)) void hand_over_tasks(tfrt_executor *executor, tfrt_deque *deque) {
  while (!tfrt_deque_is_empty(deque)) {
    tfrt_task *task = tfrt_deque_steal(deque);
    if (task) tfrt_inbox_push(&executor->inbox, task);
  }
  tfrt_notify(executor);
}

static inline void vacate(tfrt_executor *executor, tfrt_seat *seat) {
  if (TFRT_UNLIKELY(!tfrt_deque_is_empty(&seat->deque))) hand_over_tasks(executor, &seat->deque);
  TFRT_STORE(&seat->state, TFRT_SEAT_FREE, release);
}

void tfrt_vacate_seat(tfrt_guest *guest) {
  if (guest->seat) vacate(guest->executor, guest->seat);
  guest->seat = NULL;
}

void tfrt_executor_enter(tfrt_executor *executor, tfrt_guest *guest) {
  if (tfrt_self(executor)) {
    guest->executor = NULL; /* The outer record serves. */
  } else {
    tfrt_assume_role(executor, guest, TFRT_ROLE_GUEST, claim_seat(executor));
  }
}

void tfrt_executor_leave(tfrt_executor *executor, tfrt_guest *guest) {
  if (!guest->executor) return;
  if (guest->seat) vacate(executor, guest->seat);
  tfrt_drop_role(guest);
  if (TFRT_UNLIKELY(guest->destroys_executor)) tfrt_executor_destroy(executor);
}

tfrt_census tfrt_take_census(const tfrt_executor *executor) {
  uint64_t idle = TFRT_LOAD(&executor->idle, relaxed);
  tfrt_census census = {.spinners = tfrt_spinners(idle), .sleepers = tfrt_sleepers(idle)};
  int busy = executor->worker_count - census.spinners - census.sleepers;
  unsigned used = TFRT_LOAD(&executor->seats_used, relaxed);
  for (unsigned i = (unsigned)executor->worker_count; i < used; i++) {
    if (busy > executor->cpu_count) break;
    uint32_t state = TFRT_LOAD(&executor->seats[i].state, relaxed);
    busy += state == TFRT_SEAT_BUSY;
    census.spinners += state == TFRT_SEAT_SPINNING;
  }
  census.spare_cpus = executor->cpu_count - busy;
  return census;
}

bool tfrt_executor_has_idle_cpu(const tfrt_executor *executor) {
  uint64_t idle = TFRT_LOAD(&executor->idle, relaxed);
  return tfrt_spinners(idle) + tfrt_sleepers(idle) > 0 && tfrt_take_census(executor).spare_cpus > 0;
}
