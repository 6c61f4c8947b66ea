/* A cache of freed blocks by size class, so that a steady stream of requests allocates nothing and
 * reuses warm memory. One thread at a time. A block may go back to any pool, or to tfrt_free. */
#pragma once

#include "base/memory.h"

enum {
  TFRT_POOL_LINEAR_CLASSES = 8, /* Multiples of 64 bytes; then four classes to each doubling. */
  TFRT_POOL_CLASSES = 160,
};

typedef struct tfrt_pool {
  tfrt_memory *memory;
  size_t room; /* Bytes that it may still keep. */
  size_t capacity;
  size_t largest_block;  /* It refuses to allocate more at once. */
  size_t largest_tensor; /* These two are copies of the memory's options. */
  uint32_t max_rank;
  void *free_blocks[TFRT_POOL_CLASSES];
} tfrt_pool;

void tfrt_pool_init(tfrt_pool *pool, tfrt_memory *memory, size_t capacity);

/* Frees what the pool keeps. It stays usable. */
void tfrt_pool_flush(tfrt_pool *pool);

/* A pool that keeps nothing, and that any number of threads may therefore use at once. */
tfrt_pool *tfrt_memory_pool(tfrt_memory *memory);

/* `size` is above 0. A result of TFRT_POOL_CLASSES or more means that no block is that large. */
static inline unsigned tfrt_pool_class(size_t size) {
  size_t last = size - 1;
  if (last < (size_t)64 * TFRT_POOL_LINEAR_CLASSES) return (unsigned)(last / 64);
  unsigned exponent = 63 - (unsigned)__builtin_clzll(last);
  return TFRT_POOL_LINEAR_CLASSES + (exponent - 9) * 4 + (unsigned)(last >> (exponent - 2)) % 4;
}

static inline size_t tfrt_pool_class_size(unsigned size_class) {
  if (size_class < TFRT_POOL_LINEAR_CLASSES) return (size_t)64 * (size_class + 1);
  unsigned step = size_class - TFRT_POOL_LINEAR_CLASSES;
  return (size_t)(5 + step % 4) << (7 + step / 4);
}

void *tfrt_pool_allocate(tfrt_pool *pool, unsigned size_class);
void tfrt_pool_overflow(tfrt_pool *pool, void *block, unsigned size_class);

/* A new block of the class of `size`, from tfrt_allocate_lasting, or NULL. */
void *tfrt_pool_allocate_lasting(tfrt_pool *pool, size_t size);

/* A block that the pool keeps, or NULL. The class is below TFRT_POOL_CLASSES. */
static inline void *tfrt_pool_take_kept(tfrt_pool *pool, unsigned size_class) {
  void **block = pool->free_blocks[size_class];
  if (TFRT_UNLIKELY(!block)) return NULL;
  pool->free_blocks[size_class] = *block;
  pool->room += tfrt_pool_class_size(size_class);
  return block;
}

/* A block of that class, aligned to 16, or NULL. */
static inline void *tfrt_pool_take(tfrt_pool *pool, unsigned size_class) {
  void *block = size_class < TFRT_POOL_CLASSES ? tfrt_pool_take_kept(pool, size_class) : NULL;
  return TFRT_LIKELY(block) ? block : tfrt_pool_allocate(pool, size_class);
}

static inline void tfrt_pool_give(tfrt_pool *pool, void *block, unsigned size_class) {
  size_t size = tfrt_pool_class_size(size_class);
  if (TFRT_UNLIKELY(size > pool->room)) {
    tfrt_pool_overflow(pool, block, size_class);
    return;
  }
  pool->room -= size;
  *(void **)block = pool->free_blocks[size_class];
  pool->free_blocks[size_class] = block;
}
