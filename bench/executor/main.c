/* Times the bare executor beside oneTBB. usage: executor_bench [THREADS]
 * The forms take turns in each round, and the median round counts. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "contender.h"
#include "executor/executor.h"

enum { ROUNDS = 9, ROUND_NS = 15000000, REST_US = 3000, MAX_FORMS = 16 };

static const struct {
  const char *name;
  size_t count;
} shapes[SHAPE_COUNT] = {
    [CHAIN] = {"chain", NODES},
    [FAN_OUT] = {"fan-out", NODES},
    [FORK_JOIN] = {"fork-join", 1 << FORK_DEPTH},
    [LOOP] = {"loop", LOOP_ITEMS},
};

size_t run_items(size_t begin, size_t end) {
  uint64_t state = begin;
  for (size_t step = (end - begin) * 250; step > 0; step--) {
    state *= 6364136223846793005U;
    __asm__ volatile("" : "+r"(state));
  }
  return end - begin;
}

static double microseconds_per_run(const contender *form) {
  usleep(REST_US); /* The other side's threads stop spinning. */
  int64_t start = tfrt_now(), elapsed;
  size_t runs = 0;
  for (; (elapsed = tfrt_now() - start) < ROUND_NS; runs++) {
    if (form->run() == shapes[form->kind].count) continue;
    fprintf(stderr, "%s, %s: wrong count\n", shapes[form->kind].name, form->name);
    exit(EXIT_FAILURE);
  }
  return (double)elapsed / 1e3 / (double)runs;
}

static int compare_times(const void *a, const void *b) {
  return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

double median_of(double *values, size_t count) {
  qsort(values, count, sizeof *values, compare_times);
  return values[count / 2];
}

static void report(shape kind) {
  const team *teams[] = {&our_team, &onetbb_team};
  struct {
    const contender *form;
    size_t team;
    double times[ROUNDS];
  } rows[MAX_FORMS];
  size_t count = 0;
  for (size_t side = 0; side < 2; side++) {
    for (const contender *form = teams[side]->contenders; form->name; form++) {
      if (form->kind != kind) continue;
      rows[count].form = form;
      rows[count++].team = side;
    }
  }
  for (size_t round = 0; round < ROUNDS; round++) {
    for (size_t i = 0; i < count; i++) rows[i].times[round] = microseconds_per_run(rows[i].form);
  }
  double best[2] = {1e9, 1e9};
  printf("%s of %zu\n", shapes[kind].name, shapes[kind].count);
  for (size_t i = 0; i < count; i++) {
    double median = median_of(rows[i].times, ROUNDS);
    best[rows[i].team] = TFRT_MIN(best[rows[i].team], median);
    printf("  %-14s %-24s %9.2f us\n", rows[i].team ? "oneTBB" : "tfrt_fallback",
           rows[i].form->name, median);
  }
  printf("  oneTBB's best / our best: %.2f\n", best[1] / best[0]);
}

int main(int argument_count, char **arguments) {
  size_t threads = argument_count > 1 ? strtoul(arguments[1], NULL, 10) : tfrt_available_cpus();
  if (threads == 0) {
    fputs("usage: executor_bench [THREADS]\n", stderr);
    return EXIT_FAILURE;
  }
  our_team.set_up(threads);
  onetbb_team.set_up(threads);
  printf("threads: %zu\n", threads);
  for (shape kind = 0; kind < SHAPE_COUNT; kind++) report(kind);
  our_team.tear_down();
  onetbb_team.tear_down();
  report_costs();
  return EXIT_SUCCESS;
}
