#include "base/pool.h"

#include <sanitizer/asan_interface.h> /* It gives gcc a __has_feature. */

void tfrt_pool_init(tfrt_pool *pool, tfrt_memory *memory, size_t capacity) {
#if defined(__SANITIZE_ADDRESS__) || __has_feature(address_sanitizer)
  capacity = 0; /* A kept block would hide a use after free. */
#endif
  const tfrt_memory_options *options = tfrt_memory_options_of(memory);
  *pool = (tfrt_pool){.memory = memory,
                      .room = capacity,
                      .capacity = capacity,
                      .largest_block = SIZE_MAX,
                      .largest_tensor = options->largest_tensor,
                      .max_rank = options->max_rank};
}

void tfrt_pool_flush(tfrt_pool *pool) {
  if (pool->room == pool->capacity) return;
  for (unsigned size_class = 0; size_class < TFRT_POOL_CLASSES; size_class++) {
    while (pool->free_blocks[size_class]) tfrt_free(tfrt_pool_take(pool, size_class));
  }
}

static bool allows(const tfrt_pool *pool, unsigned size_class) {
  return size_class < TFRT_POOL_CLASSES && tfrt_pool_class_size(size_class) <= pool->largest_block;
}

void *tfrt_pool_allocate_lasting(tfrt_pool *pool, size_t size) {
  unsigned size_class = tfrt_pool_class(size);
  if (!allows(pool, size_class)) return NULL;
  return tfrt_allocate_lasting(pool->memory, tfrt_pool_class_size(size_class), size);
}

void *tfrt_pool_allocate(tfrt_pool *pool, unsigned size_class) {
  if (!allows(pool, size_class)) return NULL;
  size_t size = tfrt_pool_class_size(size_class);
  void *block = tfrt_allocate(pool->memory, 1, size);
  if (block || pool->room == pool->capacity) return block;
  tfrt_pool_flush(pool);
  return tfrt_allocate(pool->memory, 1, size);
}

/* A full pool starts afresh, or it would keep sizes that are no longer asked for. */
void tfrt_pool_overflow(tfrt_pool *pool, void *block, unsigned size_class) {
  if (tfrt_pool_class_size(size_class) <= pool->capacity / 4) tfrt_pool_flush(pool);
  tfrt_free(block);
}
