/* The first-in first-out queue for tasks from outside threads and from full deques. It is intrusive
 * and unbounded, so a push cannot fail, and no call waits for another thread. Start it zeroed. */
#pragma once

#include "executor/atomic.h"
#include "executor/executor.h"
#include "executor/scheduler/kit.h"

typedef struct {
  _Alignas(TFRT_CACHE_LINE) ck_stack_t arrivals; /* Newest first. */
  /* Older tasks, oldest first; or a mark, for the moment in which a thread pops. */
  _Alignas(TFRT_CACHE_LINE) ck_stack_entry_t *_Atomic line;
} tfrt_inbox;

void tfrt_inbox_push(tfrt_inbox *inbox, tfrt_task *task);

/* NULL if the inbox is empty, or another thread is popping. */
tfrt_task *tfrt_inbox_pop(tfrt_inbox *inbox);

/* False too while a thread is popping. */
static inline bool tfrt_inbox_is_empty(const tfrt_inbox *inbox) {
  /* In the order in which tasks move, so that none is missed on its way. */
  if (ck_pr_load_ptr(&inbox->arrivals.head)) return false;
  ck_pr_fence_load();
  return !TFRT_LOAD(&inbox->line, seq_cst);
}
