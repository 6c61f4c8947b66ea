/* Destroying containers that may hold containers, to any depth, without recursion. */
#include "resources/teardown.h"

#include <stddef.h>

/* Points into the frame of this thread's outermost call, while there is one. */
static _Thread_local tfrt_teardown **waiting;

void tfrt_tear_down(tfrt_teardown *teardown, void (*run)(tfrt_teardown *teardown)) {
  *teardown = (tfrt_teardown){.run = run, .next = waiting ? *waiting : NULL};
  if (waiting) {
    *waiting = teardown;
    return;
  }
  tfrt_teardown *first = teardown;
  waiting = &first;
  while (first) {
    tfrt_teardown *current = first;
    first = current->next;
    current->run(current);
  }
  waiting = NULL;
}
