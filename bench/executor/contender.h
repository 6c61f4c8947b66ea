/* Ways to run the benchmark's shapes. A node does nothing but count itself. */
#pragma once

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

enum {
  NODES = 100,     /* In a chain, and in a fan-out. */
  FORK_DEPTH = 12, /* A fork-join is a full binary tree, with a task for each fork. */
  LOOP_ITEMS = 64,
};

typedef enum { CHAIN, FAN_OUT, FORK_JOIN, LOOP, SHAPE_COUNT } shape;

typedef struct {
  shape kind;
  const char *name;
  size_t (*run)(void); /* Runs the shape once, and returns how many nodes, leaves or items ran. */
} contender;

typedef struct {
  /* Builds what can be built ahead. `threads` includes the caller. */
  void (*set_up)(size_t threads);
  void (*tear_down)(void);
  const contender *contenders; /* Ends with a NULL name. */
} team;

extern const team our_team, onetbb_team;

/* The body of a loop: some 250 ns for each item. Returns how many there were. */
size_t run_items(size_t begin, size_t end);

/* Sorts `values`. */
double median_of(double *values, size_t count);

void report_costs(void);

#ifdef __cplusplus
}
#endif
