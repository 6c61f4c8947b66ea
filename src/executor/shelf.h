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

/* NULL if the shelf is empty. */
void *tfrt_shelf_take(const tfrt_shelf *shelf);

/* False if the shelf is full. */
bool tfrt_shelf_put(const tfrt_shelf *shelf, void *item);
