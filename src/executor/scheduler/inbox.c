/* Producers push on a stack. A consumer that finds the line empty turns the whole stack over. */
#include "executor/scheduler/inbox.h"

_Static_assert(sizeof(ck_stack_entry_t) == sizeof(((tfrt_task *)0)->next), "a task is an entry");

void tfrt_inbox_push(tfrt_inbox *inbox, tfrt_task *task) {
  tfrt_chaos();
  ck_stack_push_upmc(&inbox->arrivals, (ck_stack_entry_t *)&task->next);
  ck_pr_fence_atomic_load(); /* The push precedes the submitter's look for sleepers. */
}

static ck_stack_entry_t *reversed(ck_stack_entry_t *entry) {
  ck_stack_entry_t *previous = NULL;
  while (entry) {
    ck_stack_entry_t *next = entry->next;
    entry->next = previous;
    previous = entry;
    entry = next;
  }
  return previous;
}

tfrt_task *tfrt_inbox_pop(tfrt_inbox *inbox) {
  if (tfrt_inbox_is_empty(inbox)) return NULL;
  ck_stack_entry_t *popping = (ck_stack_entry_t *)inbox;
  /* Acquire, with the store below: the links that the last consumer wrote. */
  ck_stack_entry_t *first = TFRT_EXCHANGE(&inbox->line, popping, seq_cst);
  if (first == popping) return NULL;
  if (!first) {
    ck_pr_fence_atomic(); /* The mark shows before the stack empties. */
    first = reversed(ck_stack_batch_pop_upmc(&inbox->arrivals));
  }
  TFRT_STORE(&inbox->line, first ? first->next : NULL, release);
  return first ? TFRT_CONTAINER_OF(first, tfrt_task, next) : NULL;
}
