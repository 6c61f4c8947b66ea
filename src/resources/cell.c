/* The writer's side of a cell. */
#include "resources/cell.h"

#include <sched.h>

/* A reader needs a few instructions to leave, so one that stays has lost its CPU. */
static void drain(const atomic_uint *arriving) {
  enum { SPINS = 200 };
  for (size_t tries = 0; atomic_load(arriving) != 0; tries++) {
    if (tries >= SPINS) sched_yield();
  }
}

void *tfrt_cell_replace(tfrt_cell *cell, void *pointer) {
  void *old = atomic_exchange(&cell->pointer, pointer);
  unsigned side = atomic_load_explicit(&cell->side, memory_order_relaxed);
  drain(&cell->arriving[!side]);
  atomic_store_explicit(&cell->side, !side, memory_order_relaxed);
  drain(&cell->arriving[side]);
  return old;
}
