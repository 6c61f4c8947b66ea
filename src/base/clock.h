/* Monotonic time, in nanoseconds. */
#pragma once

#include <stdint.h>
#include <time.h>

#include "tfrt_fallback/common.h"

#define TFRT_NEVER INT64_MAX

static inline int64_t tfrt_now(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

/* When a timeout of the public API ends. 0 is an unset field, and so never. */
static inline int64_t tfrt_deadline_after(int64_t timeout_ns) {
  if (timeout_ns == 0) return TFRT_NEVER;
  int64_t deadline;
  bool overflows = __builtin_add_overflow(tfrt_now(), timeout_ns < 0 ? 0 : timeout_ns, &deadline);
  return overflows ? TFRT_NEVER : deadline;
}
