#include "executor/prefault.h"

#include "base/huge_pages.h"

enum { SMALL_PIECE = 64 << 10 };

typedef struct {
  char *start;
  size_t size, piece;
  size_t lead; /* From the last boundary between pieces to `start`. */
} job;

static void populate_pieces(void *argument, size_t begin, size_t end, size_t participant) {
  (void)participant;
  const job *j = argument;
  size_t from = begin ? begin * j->piece - j->lead : 0;
  tfrt_pages_populate(j->start + from, TFRT_MIN(end * j->piece - j->lead, j->size) - from);
}

void tfrt_prefault(tfrt_executor *executor, void *start, size_t size) {
  if (size < SMALL_PIECE) return;
  /* Two threads that fault on one huge page would each clear one. */
  size_t piece = size >= TFRT_HUGE_PAGE ? TFRT_HUGE_PAGE : SMALL_PIECE;
  job j = {start, size, piece, (uintptr_t)start % piece};
  tfrt_executor_parallel_for(executor, TFRT_DIVIDE_UP(j.lead + size, piece), 1, populate_pieces,
                             &j);
}
