/* A Chase-Lev deque of fixed size. Its owner pushes and takes at the bottom; any thread steals from
 * the top. Sequentially consistent accesses stand in for the usual fences, which ThreadSanitizer
 * ignores. tests/protocols/deque.pml is its model. Start it zeroed. */
#pragma once

#include "executor/atomic.h"
#include "executor/executor.h"
#include "executor/scheduler/kit.h"

enum { TFRT_DEQUE_SIZE = 256 };

typedef struct {
  /* On one line, since the owner and the thieves each read both in every step. */
  _Alignas(TFRT_CACHE_LINE) _Atomic int64_t top;
  _Atomic int64_t bottom;
  _Alignas(TFRT_CACHE_LINE) tfrt_task *_Atomic slots[TFRT_DEQUE_SIZE];
} tfrt_deque;

static inline bool tfrt_deque_is_empty(const tfrt_deque *deque) {
  int64_t top = TFRT_LOAD(&deque->top, seq_cst);
  return top >= TFRT_LOAD(&deque->bottom, seq_cst);
}

/* False if the deque is full. */
static inline bool tfrt_deque_push(tfrt_deque *deque, tfrt_task *task) {
  int64_t bottom = TFRT_LOAD(&deque->bottom, relaxed);
  /* Acquire, with a thief's CAS: it has read the slot that we are about to reuse. */
  if (bottom - TFRT_LOAD(&deque->top, acquire) >= TFRT_DEQUE_SIZE) return false;
  TFRT_STORE(&deque->slots[bottom & (TFRT_DEQUE_SIZE - 1)], task, relaxed);
  /* Release would publish the task. This also precedes the submitter's look for sleepers. */
  TFRT_STORE(&deque->bottom, bottom + 1, seq_cst);
  return true;
}

/* The newest task, or NULL. */
static inline tfrt_task *tfrt_deque_take(tfrt_deque *deque) {
  int64_t last = TFRT_LOAD(&deque->bottom, relaxed) - 1;
  int64_t top = TFRT_LOAD(&deque->top, relaxed);
  if (top > last) return NULL;
  tfrt_task *task = TFRT_LOAD(&deque->slots[last & (TFRT_DEQUE_SIZE - 1)], relaxed);
  /* An only task is taken as a thief would take it, in one step instead of three. */
  if (top == last) return TFRT_CAS(&deque->top, &top, last + 1) ? task : NULL;
  /* The store precedes the load, against a thief's two loads, or both could get the last task. */
  TFRT_STORE(&deque->bottom, last, seq_cst);
  top = TFRT_LOAD(&deque->top, seq_cst);
  if (top < last) return task;
  if (top > last || !TFRT_CAS(&deque->top, &top, last + 1)) task = NULL;
  TFRT_STORE(&deque->bottom, last + 1, release);
  return task;
}

/* The oldest task. NULL if there is none, or another thread was faster. */
static inline tfrt_task *tfrt_deque_steal(tfrt_deque *deque) {
  int64_t top = TFRT_LOAD(&deque->top, seq_cst);
  int64_t count = TFRT_LOAD(&deque->bottom, seq_cst) - top;
  if (count <= 0) return NULL;
  /* An only task is often the next link of a chain, which its owner is about to take. Moving the
   * chain to another core gains nothing, so let the owner win. */
  for (int i = 0; count == 1 && i < 4; i++) ck_pr_stall();
  tfrt_task *task = TFRT_LOAD(&deque->slots[top & (TFRT_DEQUE_SIZE - 1)], relaxed);
  return TFRT_CAS(&deque->top, &top, top + 1) ? task : NULL;
}
