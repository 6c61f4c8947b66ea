/* A bounded place for idle things that are costly to make. Each thread has a spot of its own, on a
 * cache line of its own, so it gets back what it left, and threads that keep pace never meet. */
#pragma once

#include <stdatomic.h>

#include "base/cpu.h"
#include "base/memory.h"

typedef struct {
  _Alignas(TFRT_CACHE_LINE) void *_Atomic item;
} tfrt_shelf_spot;

typedef struct {
  tfrt_shelf_spot *spots;
  unsigned mask;
} tfrt_shelf;

/* Has room for at least `capacity` items. */
tfrt_status tfrt_shelf_init(tfrt_shelf *shelf, tfrt_memory *memory, size_t capacity);

/* Hands every item to `destroy`. Other threads may go on using the shelf. */
void tfrt_shelf_clear(const tfrt_shelf *shelf, void (*destroy)(void *item));
void tfrt_shelf_deinit(tfrt_shelf *shelf, void (*destroy)(void *item));

/* Acquire, with the release in tfrt_shelf_put: the item is as its last user left it. */
static inline void *tfrt_shelf_spot_take(tfrt_shelf_spot *spot) {
  if (!atomic_load_explicit(&spot->item, memory_order_relaxed)) return NULL;
  return atomic_exchange_explicit(&spot->item, NULL, memory_order_acquire);
}

/* NULL if the shelf is empty. */
static inline void *tfrt_shelf_take(const tfrt_shelf *shelf) {
  unsigned own = tfrt_thread_number();
  for (unsigned i = 0; i <= shelf->mask; i++) {
    void *item = tfrt_shelf_spot_take(&shelf->spots[(own + i) & shelf->mask]);
    if (item) return item;
  }
  return NULL;
}

/* False if the shelf is full. */
static inline bool tfrt_shelf_put(const tfrt_shelf *shelf, void *item) {
  unsigned own = tfrt_thread_number();
  for (unsigned i = 0; i <= shelf->mask; i++) {
    tfrt_shelf_spot *spot = &shelf->spots[(own + i) & shelf->mask];
    void *none = NULL;
    if (!atomic_load_explicit(&spot->item, memory_order_relaxed) &&
        atomic_compare_exchange_strong_explicit(&spot->item, &none, item, memory_order_release,
                                                memory_order_relaxed)) {
      return true;
    }
  }
  return false;
}
