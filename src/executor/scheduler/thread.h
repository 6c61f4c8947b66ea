/* What the scheduler asks of the system: threads, and sleeping on a word. */
#pragma once

#include <pthread.h>

#include "base/clock.h"
#include "base/status.h"

/* Starts a joinable thread that takes none of the host's signals. RESOURCE_EXHAUSTED if refused. */
tfrt_status tfrt_thread_start(pthread_t *out_thread, void *(*run)(void *argument), void *argument);

/* Sleeps while the 32 bits at `word` hold `expected`, until `deadline`. It may return early. */
void tfrt_futex_wait(const void *word, uint32_t expected, int64_t deadline);

/* Uses only the address, so the word may have been freed. */
void tfrt_futex_wake_all(const void *word);

static inline struct timespec tfrt_timespec_of(int64_t time) {
  return (struct timespec){.tv_sec = time / 1000000000, .tv_nsec = time % 1000000000};
}
