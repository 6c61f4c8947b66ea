/* Destroying containers that may hold containers, to any depth, without recursion. */
#pragma once

typedef struct tfrt_teardown {
  void (*run)(struct tfrt_teardown *teardown);
  struct tfrt_teardown *next;
} tfrt_teardown;

/* Calls `run` now or, if this thread is inside another `run`, as soon as that has returned.
 * `teardown` is embedded in what `run` frees. */
void tfrt_tear_down(tfrt_teardown *teardown, void (*run)(tfrt_teardown *teardown));
