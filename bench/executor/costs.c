/* Two fixed costs that every request meets, and that oneTBB has no counterpart for. */
#include <stdio.h>
#include <stdlib.h>

#include "contender.h"
#include "executor/future.h"

enum { VISITS = 2000000, HAND_OFFS = 2001 };

static double nanoseconds_per_visit(tfrt_executor *executor) {
  int64_t start = tfrt_now();
  for (int i = 0; i < VISITS; i++) {
    tfrt_guest guest;
    tfrt_executor_enter(executor, &guest);
    tfrt_executor_leave(executor, &guest);
  }
  return (double)(tfrt_now() - start) / VISITS;
}

/* The caller stays in the first item until a helper has begun the second. */
static void meet(void *context, size_t begin, size_t end, size_t participant) {
  (void)participant;
  _Atomic int64_t *arrival = context;
  if (end == 2) *arrival = tfrt_now();
  for (int64_t give_up = tfrt_now() + 1000000; begin == 0 && !*arrival && tfrt_now() < give_up;) {
  }
}

static double median_hand_off(tfrt_executor *executor) {
  static double times[HAND_OFFS];
  for (int i = 0; i < HAND_OFFS; i++) {
    _Alignas(TFRT_CACHE_LINE) _Atomic int64_t arrival = 0;
    int64_t start = tfrt_now();
    tfrt_executor_parallel_for(executor, 2, 1, meet, (void *)&arrival);
    times[i] = (double)(arrival - start);
  }
  return median_of(times, HAND_OFFS);
}

void report_costs(void) {
  tfrt_memory *memory;
  tfrt_executor *executor;
  tfrt_executor_options options = {.worker_count = 1};
  if (tfrt_memory_create(NULL, &memory) || tfrt_executor_create(memory, &options, &executor))
    abort();
  printf("a guest enters and leaves: %.1f ns\n", nanoseconds_per_visit(executor));
  if (tfrt_executor_width(executor) > 1) {
    printf("a loop reaches a spinning worker: %.0f ns\n", median_hand_off(executor));
  }
  tfrt_executor_destroy(executor);
  tfrt_memory_release(memory);
}
