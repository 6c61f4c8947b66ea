#include "executor/recorder.h"

#include <sched.h>
#include <string.h>

#include "executor/scheduler/scheduler.h"

tfrt_recorder *tfrt_executor_recorder(const tfrt_executor *executor) {
  return (tfrt_recorder *)&executor->recorder;
}

static const char *copy_name(char *to, size_t room, const char *name) {
  size_t size = name ? strnlen(name, room - 1) : 0;
  if (size) memcpy(to, name, size);
  to[size] = '\0';
  return to;
}

static int32_t worker_index(const tfrt_executor *executor) {
  const tfrt_guest *self = tfrt_self(executor);
  return self && self->role == TFRT_ROLE_WORKER
             ? (int32_t)((const tfrt_seat *)self->seat - executor->seats)
             : -1;
}

void tfrt_event_end(const tfrt_executor *executor, int64_t start, tfrt_event_kind kind,
                    const char *name, const char *detail) {
  if (!start) return;
  int64_t end = kind == TFRT_EVENT_STEAL ? start : tfrt_now();
  tfrt_recorder *recorder = tfrt_executor_recorder(executor);
  /* Sequentially consistent, with tfrt_recorder_stop: either it sees us, or we see no trace. */
  atomic_fetch_add(&recorder->writers, 1);
  tfrt_trace *trace = atomic_load(&recorder->trace);
  size_t index = trace ? atomic_fetch_add_explicit(&trace->count, 1, memory_order_relaxed) : 0;
  if (trace && index < trace->capacity) {
    tfrt_recorded_event *entry = &trace->events[index];
    start = TFRT_MAX(start, trace->origin);
    entry->event = (tfrt_event){sizeof entry->event,
                                kind,
                                worker_index(executor),
                                tfrt_thread_number(),
                                start - trace->origin,
                                TFRT_MAX(end - start, 0),
                                copy_name(entry->name, sizeof entry->name, name),
                                copy_name(entry->detail, sizeof entry->detail, detail)};
  }
  atomic_fetch_sub(&recorder->writers, 1);
}

tfrt_trace *tfrt_recorder_stop(tfrt_recorder *recorder) {
  tfrt_trace *trace = atomic_exchange(&recorder->trace, NULL);
  while (trace && atomic_load(&recorder->writers)) sched_yield();
  return trace;
}

void tfrt_sleep_on(const tfrt_executor *executor, const void *word, uint32_t expected,
                   int64_t deadline) {
  tfrt_recorder *recorder = tfrt_executor_recorder(executor);
  tfrt_tally_add(&recorder->tally, TFRT_COUNT_SLEEPS);
  int64_t start = tfrt_event_start(recorder);
  tfrt_futex_wait(word, expected, deadline);
  tfrt_event_end(executor, start, TFRT_EVENT_WAIT, "wait", NULL);
}
