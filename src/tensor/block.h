/* How a tensor lies in its block, and the short way to a small one. */
#pragma once

#include <sanitizer/asan_interface.h>

#include "tensor/tensor.h"

/* A pool's blocks are aligned to 16, so the next cache line is at most this far. */
enum { TFRT_ALIGNMENT_SLACK = TFRT_CACHE_LINE - 16 };

static inline size_t tfrt_tensor_header_size(int rank) {
  return TFRT_ROUND_UP(sizeof(tfrt_tensor) + (size_t)rank * sizeof(int64_t), 16);
}

/* All of the header but `data`. */
static TFRT_ALWAYS_INLINE void tfrt_tensor_init(tfrt_tensor *tensor, unsigned size_class,
                                                tfrt_dtype dtype, int rank, const int64_t *dims,
                                                int64_t count) {
  tensor->count = count;
  tensor->owner = NULL;
  atomic_init(&tensor->references, 1);
  tensor->dtype = (uint8_t)dtype;
  tensor->rank = (uint8_t)rank;
  tensor->flags = 0;
  tensor->size_class = (uint8_t)size_class;
  for (int i = 0; i < rank; i++) tensor->dims[i] = dims[i];
}

/* Puts `size` bytes of elements on the first cache line past the header. */
static TFRT_ALWAYS_INLINE void tfrt_tensor_place_elements(tfrt_tensor *tensor, int rank,
                                                          size_t size) {
  char *data = (char *)tensor + tfrt_tensor_header_size(rank);
  data += -(uintptr_t)data % TFRT_CACHE_LINE;
  tensor->data = data;
  ASAN_POISON_MEMORY_REGION(
      data + size,
      (size_t)((char *)tensor + tfrt_pool_class_size(tensor->size_class) - data) - size);
}

/* For strings and objects. */
static inline void tfrt_tensor_open(tfrt_tensor *tensor) {
  memset(tensor->data, 0, tfrt_tensor_size(tensor));
  tensor->flags = TFRT_TENSOR_OPEN;
}

/* `rank` is a constant, of at most 3. */
static TFRT_ALWAYS_INLINE tfrt_tensor *tfrt_tensor_take_of_rank(tfrt_pool *pool, tfrt_dtype dtype,
                                                                int rank, const int64_t *dims) {
  enum { MOST_BYTES = 384 }; /* With the header, they fit a linear class. */
  uint64_t count = 1, bits = 0;
  for (int i = 0; i < rank; i++) {
    bits |= (uint64_t)dims[i];
    count *= (uint64_t)dims[i];
  }
  size_t size = count * tfrt_element_size(dtype);
  if (bits >> 16 || size > MOST_BYTES || size > pool->largest_tensor ||
      (unsigned)rank > pool->max_rank)
    return NULL;
  unsigned size_class =
      tfrt_pool_class(tfrt_tensor_header_size(rank) + TFRT_ALIGNMENT_SLACK + size);
  tfrt_tensor *tensor = tfrt_pool_take_kept(pool, size_class);
  if (!tensor) return NULL;
  tfrt_tensor_init(tensor, size_class, dtype, rank, dims, (int64_t)count);
  tfrt_tensor_place_elements(tensor, rank, size);
  return tensor;
}

/* A tensor with unset elements, and with no call, if it is small and the pool has a block for it.
 * Otherwise NULL. */
static TFRT_ALWAYS_INLINE tfrt_tensor *tfrt_tensor_take_small(tfrt_pool *pool, tfrt_dtype dtype,
                                                              int rank, const int64_t *dims) {
  switch (rank) {
    case 0: return tfrt_tensor_take_of_rank(pool, dtype, 0, dims);
    case 1: return tfrt_tensor_take_of_rank(pool, dtype, 1, dims);
    case 2: return tfrt_tensor_take_of_rank(pool, dtype, 2, dims);
    case 3: return tfrt_tensor_take_of_rank(pool, dtype, 3, dims);
    default: return NULL;
  }
}
