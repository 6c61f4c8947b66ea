/* A pointer to something counted, which one writer at a time replaces while readers take references
 * to it. A reader never waits. Start it zeroed. */
#pragma once

#include <stdatomic.h>

#include "base/macros.h"

typedef struct {
  void *_Atomic pointer;
  /* Readers between loading the pointer and counting their reference. New ones go to `side`, so
   * that the other count drains however many keep coming. */
  atomic_uint arriving[2];
  atomic_uint side;
} tfrt_cell;

/* Returns the pointer, which stays valid until tfrt_cell_leave. Do no more than retain it. */
static inline void *tfrt_cell_enter(tfrt_cell *cell, unsigned *out_side) {
  *out_side = atomic_load_explicit(&cell->side, memory_order_relaxed);
  /* Both seq_cst, with the exchange and the loads in tfrt_cell_replace: either we see the new
   * pointer, or the writer sees us. */
  atomic_fetch_add(&cell->arriving[*out_side], 1);
  return atomic_load(&cell->pointer);
}

static inline void tfrt_cell_leave(tfrt_cell *cell, unsigned side) {
  /* Release, with the writer's loads: it sees our reference before it gives up its own. */
  atomic_fetch_sub_explicit(&cell->arriving[side], 1, memory_order_release);
}

/* For the writer. Anyone else may only compare it with NULL. */
static inline void *tfrt_cell_peek(const tfrt_cell *cell) {
  return atomic_load_explicit(&cell->pointer, memory_order_acquire);
}

/* Returns the old pointer, once every reader that saw it has counted its reference. */
void *tfrt_cell_replace(tfrt_cell *cell, void *pointer);
