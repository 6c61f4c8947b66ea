/* An executor's record of events, for traces. While it is off, an event costs one load. */
#pragma once

#include "base/tally.h"
#include "executor/executor.h"
#include "tfrt_fallback/observe.h"

/* Names are copied, since their model may be gone when they are read. */
typedef struct {
  tfrt_event event;
  char name[40], detail[64];
} tfrt_recorded_event;

struct tfrt_trace {
  int64_t origin;
  size_t capacity;
  atomic_size_t count; /* May pass the capacity. */
  tfrt_recorded_event events[];
};

enum { TFRT_COUNT_STEALS, TFRT_COUNT_SLEEPS };

typedef struct {
  tfrt_trace *_Atomic trace;
  _Alignas(TFRT_CACHE_LINE) atomic_size_t writers;
  tfrt_tally tally;
} tfrt_recorder;

tfrt_recorder *tfrt_executor_recorder(const tfrt_executor *executor);

/* When an event starts, or 0 if nothing is being recorded. */
static inline int64_t tfrt_event_start(const tfrt_recorder *recorder) {
  return TFRT_UNLIKELY(atomic_load_explicit(&recorder->trace, memory_order_relaxed)) ? tfrt_now()
                                                                                     : 0;
}

/* Records an event that ends now, unless `start` is 0. `detail` may be NULL. */
void tfrt_event_end(const tfrt_executor *executor, int64_t start, tfrt_event_kind kind,
                    const char *name, const char *detail);

/* Turns the recorder off, and gives its trace, if any, once no thread writes to it. */
tfrt_trace *tfrt_recorder_stop(tfrt_recorder *recorder);
