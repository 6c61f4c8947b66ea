/* The array of hoisted tensors: segments that double in size, so that no entry ever moves. */
#include "resources/hoisted.h"

#include <pthread.h>

#include "base/arena.h"

enum { SEGMENTS = 20, LIMIT = TFRT_MAX_HOISTED };
_Static_assert(LIMIT < 1 << SEGMENTS, "the segments must hold every entry");

typedef tfrt_tensor *_Atomic entry;

struct tfrt_hoisted {
  entry *_Atomic segments[SEGMENTS]; /* Segment s has the 2^s entries from 2^s - 1 on. */
  pthread_mutex_t lock;              /* For writers. */
  tfrt_arena arena;                  /* Holds the segments, and every tensor ever set. */
};

tfrt_status tfrt_hoisted_create(tfrt_memory *memory, tfrt_hoisted **out_hoisted) {
  tfrt_hoisted *hoisted = *out_hoisted = tfrt_allocate_zeroed(memory, 1, sizeof *hoisted);
  if (!hoisted) return tfrt_out_of_memory();
  pthread_mutex_init(&hoisted->lock, NULL);
  hoisted->arena = tfrt_arena_make(memory);
  return NULL;
}

void tfrt_hoisted_destroy(tfrt_hoisted *hoisted) {
  if (!hoisted) return;
  tfrt_arena_deinit(&hoisted->arena);
  pthread_mutex_destroy(&hoisted->lock);
  tfrt_free(hoisted);
}

void tfrt_hoisted_clear(tfrt_hoisted *hoisted) {
  for (int i = 0; i < SEGMENTS; i++) atomic_init(&hoisted->segments[i], NULL);
  tfrt_arena_deinit(&hoisted->arena);
}

static int segment_of(int64_t index) { return 31 - __builtin_clz((unsigned)index + 1); }

static tfrt_status store(tfrt_hoisted *hoisted, int64_t index, tfrt_tensor *value) {
  if (tfrt_hoisted_get(hoisted, index) == value) return NULL;
  int segment = segment_of(index);
  entry *entries = atomic_load_explicit(&hoisted->segments[segment], memory_order_relaxed);
  if (!entries) {
    TFRT_TRY(TFRT_ARENA_NEW(&hoisted->arena, entries, (size_t)1 << segment));
    atomic_store_explicit(&hoisted->segments[segment], entries, memory_order_release);
  }
  tfrt_tensor *kept;
  TFRT_TRY(tfrt_tensor_keep(tfrt_memory_pool(hoisted->arena.memory), value, &kept));
  TFRT_TRY(tfrt_arena_defer(&hoisted->arena, tfrt_tensor_cleanup, kept));
  atomic_store_explicit(&entries[index + 1 - (1 << segment)], kept, memory_order_release);
  return NULL;
}

tfrt_status tfrt_hoisted_set(tfrt_hoisted *hoisted, int64_t index, tfrt_tensor *value) {
  TFRT_REQUIRE(index >= 0 && index < LIMIT, "the index of a hoisted value is %lld, not in [0, %d)",
               (long long)index, LIMIT);
  pthread_mutex_lock(&hoisted->lock);
  tfrt_status status = store(hoisted, index, value);
  pthread_mutex_unlock(&hoisted->lock);
  return status;
}

tfrt_tensor *tfrt_hoisted_get(const tfrt_hoisted *hoisted, int64_t index) {
  if (index < 0 || index >= LIMIT) return NULL;
  int segment = segment_of(index);
  /* Both acquire, with the stores above: the segment is zeroed, and the tensor whole. */
  entry *entries = atomic_load_explicit(&hoisted->segments[segment], memory_order_acquire);
  if (!entries) return NULL;
  return atomic_load_explicit(&entries[index + 1 - (1 << segment)], memory_order_acquire);
}
