/* Memory that is freed all at once, so that code which builds things needs no clean-up on failure.
 * One thread at a time. */
#pragma once

#include "base/bytes.h"
#include "base/memory.h"

typedef struct tfrt_arena {
  tfrt_memory *memory;
  struct tfrt_arena_chunk *chunks;
  struct tfrt_arena_cleanup *cleanups;
  char *next, *end;
} tfrt_arena;

/* Allocates nothing yet. */
static inline tfrt_arena tfrt_arena_make(tfrt_memory *memory) {
  return (tfrt_arena){.memory = memory};
}

/* Runs the clean-ups, last first, and frees everything. The arena is then empty and usable. */
void tfrt_arena_deinit(tfrt_arena *arena);

/* Zeroed and aligned to 16, or NULL. Zero bytes are fine. */
void *tfrt_arena_allocate(tfrt_arena *arena, size_t count, size_t size);

/* Points the variable `pointer` at `count` zeroed items, and yields a status. */
#define TFRT_ARENA_NEW(arena, pointer, count) \
  (((pointer) = tfrt_arena_allocate(arena, count, sizeof *(pointer))) ? NULL : tfrt_out_of_memory())

/* A copy with a NUL after it, or NULL. */
char *tfrt_arena_copy(tfrt_arena *arena, const void *data, size_t size);
char *tfrt_arena_format(tfrt_arena *arena, const char *format, ...) TFRT_PRINTF(2);

/* Has `run(object)` called at deinit or, if that cannot be arranged, now. */
tfrt_status tfrt_arena_defer(tfrt_arena *arena, void (*run)(void *object), void *object);

/* A growing array in an arena. Start it zeroed. */
#define TFRT_VECTOR(type)   \
  struct {                  \
    type *items;            \
    size_t count, capacity; \
  }

/* Appends an item, and yields a status. */
#define TFRT_PUSH(arena, vector, ...)                                                             \
  ((vector)->count < (vector)->capacity ||                                                        \
           tfrt_arena_grow(arena, &(vector)->items, &(vector)->capacity, sizeof *(vector)->items) \
       ? ((vector)->items[(vector)->count] = (__VA_ARGS__), (vector)->count++, (tfrt_status)NULL) \
       : tfrt_out_of_memory())

bool tfrt_arena_grow(tfrt_arena *arena, void *items_address, size_t *capacity, size_t item_size);
