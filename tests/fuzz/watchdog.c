#include "fuzz/watchdog.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

#include "fuzz/support.h"

enum { MOST_SECONDS_FOR_AN_INPUT = 10, MOST_SECONDS_ASLEEP = 60 };

static pthread_t watched;
static double budget;
static atomic_size_t input_count;

static double cpu_seconds(void) {
  clockid_t clock;
  struct timespec now = {0};
  fuzz_insist(pthread_getcpuclockid(watched, &clock) == 0 && clock_gettime(clock, &now) == 0,
              "cannot read the CPU's clock");
  return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static void *watch(void *unused) {
  size_t input = 0;
  int seconds_asleep = 0;
  for (double start = 0, last = 0;;) {
    sleep(1);
    double now = cpu_seconds();
    seconds_asleep = now == last ? seconds_asleep + 1 : 0;
    last = now;
    if (input != input_count) {
      input = input_count;
      start = now;
      if (budget > 0 && now >= budget) break;
    }
    if (now - start > MOST_SECONDS_FOR_AN_INPUT || seconds_asleep > MOST_SECONDS_ASLEEP) {
      (void)fprintf(stderr, "fuzz: an input hangs\n");
      /* libFuzzer then prints that thread's stack, and keeps the input. */
      pthread_kill(watched, SIGABRT);
      return unused;
    }
  }
  (void)fprintf(stderr, "\nstat::cpu_seconds: %.0f\n", cpu_seconds());
  pthread_kill(watched, SIGUSR1); /* libFuzzer then ends after this input. */
  return unused;
}

void fuzz_watchdog_start(double seconds) {
  watched = pthread_self();
  budget = seconds;
  pthread_t thread;
  fuzz_insist(pthread_create(&thread, NULL, watch, NULL) == 0 && pthread_detach(thread) == 0,
              "cannot start a thread");
}

void fuzz_watchdog_note_progress(void) { input_count++; }
