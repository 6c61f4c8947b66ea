/* Threads and futexes, on Linux. */
#include "executor/scheduler/thread.h"

#include <limits.h>
#include <linux/futex.h>
#include <sched.h>
#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "executor/atomic.h"

tfrt_status tfrt_thread_start(pthread_t *out_thread, void *(*run)(void *argument), void *argument) {
  /* A fault that is blocked kills the process without running the host's crash handler. */
  static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS};
  sigset_t blocked, previous;
  sigfillset(&blocked);
  for (size_t i = 0; i < TFRT_COUNT_OF(faults); i++) sigdelset(&blocked, faults[i]);
  pthread_sigmask(SIG_SETMASK, &blocked, &previous);
  int error = pthread_create(out_thread, NULL, run, argument);
  pthread_sigmask(SIG_SETMASK, &previous, NULL);
  if (!error) return NULL;
  return tfrt_status_create(TFRT_RESOURCE_EXHAUSTED,
                            "the system refused to start a thread (errno %d); ask for fewer "
                            "workers, or raise the limit on threads or address space",
                            error);
}

void tfrt_futex_wait(const void *word, uint32_t expected, int64_t deadline) {
  struct timespec until = tfrt_timespec_of(TFRT_MAX(deadline, 0));
  syscall(SYS_futex, word, FUTEX_WAIT_BITSET_PRIVATE, expected,
          deadline == TFRT_NEVER ? NULL : &until, NULL, FUTEX_BITSET_MATCH_ANY);
}

void tfrt_futex_wake_all(const void *word) {
  syscall(SYS_futex, word, FUTEX_WAKE_PRIVATE, INT_MAX);
}

#ifdef TFRT_CHAOS
void tfrt_chaos(void) {
  static _Thread_local uint64_t state;
  state = state * 6364136223846793005U + ((uintptr_t)&state | 1);
  if (state >> 58 == 0) sched_yield();
}
#endif
