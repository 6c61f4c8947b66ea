#include "tensor/tensor.h"

#include "tensor/block.h"

/* Follows the dims of a tensor that wraps foreign memory. */
typedef struct {
  void (*release)(void *user_data);
  void *user_data;
} foreign_owner;

/* The bytes of a sealed tensor's strings. */
typedef struct {
  unsigned size_class;
  char bytes[];
} string_block;

static TFRT_ALWAYS_INLINE tfrt_status count_elements(const tfrt_pool *pool, int rank,
                                                     const int64_t *dims, int64_t *out_count) {
  if (TFRT_UNLIKELY((unsigned)rank > pool->max_rank)) {
    *out_count = 0;
    return tfrt_rank_error(rank, pool->max_rank);
  }
  /* Nearly all shapes are plainly fine: a product of two 31-bit numbers cannot overflow. */
  uint64_t count = 1, bits = 0;
  for (int i = 0; i < rank; i++) {
    bits |= count | (uint64_t)dims[i];
    count *= (uint64_t)dims[i];
  }
  if (TFRT_UNLIKELY(bits >> 31 || !count)) return tfrt_dims_count(rank, dims, out_count);
  *out_count = (int64_t)count;
  return NULL;
}

/* NULL without memory. */
static TFRT_ALWAYS_INLINE tfrt_tensor *take_header(tfrt_pool *pool, tfrt_dtype dtype, int rank,
                                                   const int64_t *dims, int64_t count,
                                                   size_t extra_size, bool is_lasting) {
  size_t size = tfrt_tensor_header_size(rank) + extra_size;
  unsigned size_class = tfrt_pool_class(size);
  tfrt_tensor *tensor =
      is_lasting ? tfrt_pool_allocate_lasting(pool, size) : tfrt_pool_take(pool, size_class);
  if (TFRT_LIKELY(tensor)) tfrt_tensor_init(tensor, size_class, dtype, rank, dims, count);
  return tensor;
}

static tfrt_status too_large(const tfrt_pool *pool, tfrt_dtype dtype, int rank,
                             const int64_t *dims) {
  return tfrt_status_create(
      TFRT_RESOURCE_EXHAUSTED, "a %s tensor of shape %s is past the max_tensor_bytes of %zu",
      tfrt_dtype_name(dtype), tfrt_dims_format(rank, dims).text, pool->largest_tensor);
}

static tfrt_status no_memory_for(const tfrt_pool *pool, tfrt_dtype dtype, int rank,
                                 const int64_t *dims) {
  size_t limit = tfrt_memory_options_of(pool->memory)->limit;
  if (limit) {
    return tfrt_status_create(
        TFRT_RESOURCE_EXHAUSTED,
        "out of memory for a %s tensor of shape %s, under a memory_limit of %zu",
        tfrt_dtype_name(dtype), tfrt_dims_format(rank, dims).text, limit);
  }
  return tfrt_status_create(TFRT_RESOURCE_EXHAUSTED, "out of memory for a %s tensor of shape %s",
                            tfrt_dtype_name(dtype), tfrt_dims_format(rank, dims).text);
}

static TFRT_ALWAYS_INLINE tfrt_status allocate(tfrt_pool *pool, tfrt_dtype dtype, int rank,
                                               const int64_t *dims, bool is_lasting,
                                               tfrt_tensor **out_tensor) {
  *out_tensor = NULL;
  int64_t count;
  TFRT_TRY(count_elements(pool, rank, dims, &count));
  if (TFRT_UNLIKELY(count >> 56)) return no_memory_for(pool, dtype, rank, dims);
  size_t size = (size_t)count * tfrt_element_size(dtype);
  if (TFRT_UNLIKELY(size > pool->largest_tensor)) return too_large(pool, dtype, rank, dims);
  tfrt_tensor *tensor =
      take_header(pool, dtype, rank, dims, count, TFRT_ALIGNMENT_SLACK + size, is_lasting);
  if (TFRT_UNLIKELY(!tensor)) return no_memory_for(pool, dtype, rank, dims);
  tfrt_tensor_place_elements(tensor, rank, size);
  if (TFRT_UNLIKELY(!tfrt_dtype_in(dtype, TFRT_PLAIN_TYPES))) tfrt_tensor_open(tensor);
  *out_tensor = tensor;
  return NULL;
}

tfrt_status tfrt_tensor_allocate(tfrt_pool *pool, tfrt_dtype dtype, int rank, const int64_t *dims,
                                 tfrt_tensor **out_tensor) {
  return allocate(pool, dtype, rank, dims, false, out_tensor);
}

tfrt_status tfrt_tensor_allocate_lasting(tfrt_pool *pool, tfrt_dtype dtype, int rank,
                                         const int64_t *dims, tfrt_tensor **out_tensor) {
  return allocate(pool, dtype, rank, dims, true, out_tensor);
}

tfrt_status tfrt_tensor_from(tfrt_pool *pool, tfrt_dtype dtype, int rank, const int64_t *dims,
                             const void *elements, tfrt_tensor **out_tensor) {
  *out_tensor = NULL;
  tfrt_tensor *tensor;
  TFRT_TRY(tfrt_tensor_allocate(pool, dtype, rank, dims, &tensor));
  tfrt_copy(tensor->data, elements, tfrt_tensor_size(tensor));
  tfrt_status status = tfrt_tensor_seal(pool, tensor);
  if (status) {
    tfrt_tensor_destroy(pool, tensor);
  } else {
    *out_tensor = tensor;
  }
  return status;
}

tfrt_status tfrt_tensor_from_object(tfrt_pool *pool, tfrt_dtype dtype, tfrt_object *moved,
                                    tfrt_tensor **out_tensor) {
  tfrt_status status = tfrt_tensor_allocate(pool, dtype, 0, NULL, out_tensor);
  if (status) {
    tfrt_object_release(moved);
    return status;
  }
  *(tfrt_object **)(*out_tensor)->data = moved;
  (*out_tensor)->flags = TFRT_TENSOR_SEALED;
  return NULL;
}

tfrt_status tfrt_tensor_view(tfrt_pool *pool, tfrt_tensor *base, size_t offset, tfrt_dtype dtype,
                             int rank, const int64_t *dims, tfrt_tensor **out_tensor) {
  *out_tensor = NULL;
  int64_t count;
  TFRT_TRY(count_elements(pool, rank, dims, &count));
  size_t available = tfrt_tensor_size(base), size;
  TFRT_REQUIRE(!__builtin_mul_overflow((size_t)count, tfrt_element_size(dtype), &size) &&
                   offset <= available && size <= available - offset,
               "a tensor of shape %s has too few elements for the shape %s", TFRT_SHAPE_TEXT(base),
               tfrt_dims_format(rank, dims).text);
  tfrt_tensor *view = take_header(pool, dtype, rank, dims, count, 0, false);
  if (!view) return tfrt_out_of_memory();
  view->data = (char *)base->data + offset;
  view->flags = TFRT_TENSOR_VIEW | (base->flags & TFRT_TENSOR_FOREIGN);
  view->owner = tfrt_tensor_retain(base->flags & TFRT_TENSOR_VIEW ? base->owner : base);
  *out_tensor = view;
  return NULL;
}

tfrt_status tfrt_tensor_borrow(tfrt_pool *pool, tfrt_dtype dtype, int rank, const int64_t *dims,
                               const void *data, void (*release)(void *), void *user_data,
                               tfrt_tensor **out_tensor) {
  *out_tensor = NULL;
  int64_t count;
  TFRT_TRY(count_elements(pool, rank, dims, &count));
  tfrt_tensor *tensor = take_header(pool, dtype, rank, dims, count, sizeof(foreign_owner), false);
  if (!tensor) return tfrt_out_of_memory();
  foreign_owner *owner = (void *)((char *)tensor + tfrt_tensor_header_size(rank));
  *owner = (foreign_owner){release, user_data};
  tensor->data = data ? (void *)data : owner; /* Kernels count on a pointer even to no elements. */
  tensor->flags = TFRT_TENSOR_FOREIGN;
  tensor->owner = owner;
  *out_tensor = tensor;
  return NULL;
}

static tfrt_status seal_strings(tfrt_pool *pool, tfrt_tensor *tensor) {
  tfrt_bytes *strings = tensor->data;
  size_t size = sizeof(string_block) + (size_t)tensor->count;
  for (int64_t i = 0; i < tensor->count; i++) {
    if (__builtin_add_overflow(size, strings[i].size, &size)) return tfrt_out_of_memory();
  }
  unsigned size_class = tfrt_pool_class(size);
  string_block *block = tfrt_pool_take(pool, size_class);
  if (!block) return tfrt_out_of_memory();
  block->size_class = size_class;
  char *next = block->bytes;
  for (int64_t i = 0; i < tensor->count; i++) {
    tfrt_copy(next, strings[i].data, strings[i].size);
    strings[i].data = next;
    next += strings[i].size;
    *next++ = '\0';
  }
  tensor->owner = block;
  return NULL;
}

tfrt_status tfrt_tensor_seal(tfrt_pool *pool, tfrt_tensor *tensor) {
  if (!(tensor->flags & TFRT_TENSOR_OPEN)) return NULL;
  if (tensor->dtype == TFRT_STRING) {
    TFRT_TRY(seal_strings(pool, tensor));
  } else {
    tfrt_object **objects = tensor->data;
    for (int64_t i = 0; i < tensor->count; i++) tfrt_object_retain(objects[i]);
  }
  tensor->flags = TFRT_TENSOR_SEALED;
  return NULL;
}

tfrt_status tfrt_tensor_keep(tfrt_pool *pool, tfrt_tensor *tensor, tfrt_tensor **out_tensor) {
  if (tensor->flags & TFRT_TENSOR_FOREIGN) {
    return tfrt_tensor_from(pool, tensor->dtype, tensor->rank, tensor->dims, tensor->data,
                            out_tensor);
  }
  *out_tensor = tfrt_tensor_retain(tensor);
  return NULL;
}

/* Recurses at most once, since a view's owner is no view. */
void tfrt_tensor_destroy(tfrt_pool *pool, tfrt_tensor *tensor) {
  if (tensor->flags & TFRT_TENSOR_VIEW) {
    tfrt_tensor_recycle(pool, tensor->owner);
  } else if (tensor->flags & TFRT_TENSOR_FOREIGN) {
    const foreign_owner *owner = tensor->owner;
    if (owner->release) owner->release(owner->user_data);
  } else if (tensor->flags & TFRT_TENSOR_SEALED && tensor->dtype == TFRT_STRING) {
    string_block *block = tensor->owner;
    tfrt_pool_give(pool, block, block->size_class);
  } else if (tensor->flags & TFRT_TENSOR_SEALED) {
    tfrt_object **objects = tensor->data;
    for (int64_t i = 0; i < tensor->count; i++) tfrt_object_release(objects[i]);
  }
  tfrt_pool_give(pool, tensor, tensor->size_class);
}

tfrt_tensor *tfrt_tensor_retain(tfrt_tensor *tensor) {
  if (tensor) atomic_fetch_add_explicit(&tensor->references, 1, memory_order_relaxed);
  return tensor;
}

void tfrt_tensor_release(tfrt_tensor *tensor) {
  if (tensor) tfrt_tensor_recycle(tfrt_memory_pool(tfrt_memory_of(tensor)), tensor);
}

void tfrt_tensor_cleanup(void *tensor) { tfrt_tensor_release(tensor); }

bool tfrt_tensor_equal(const tfrt_tensor *a, const tfrt_tensor *b) {
  if (a == b) return true;
  if (a->dtype != b->dtype || !tfrt_tensor_same_shape(a, b)) return false;
  if (a->dtype != TFRT_STRING) return memcmp(a->data, b->data, tfrt_tensor_size(a)) == 0;
  const tfrt_bytes *left = a->data, *right = b->data;
  for (int64_t i = 0; i < a->count; i++) {
    if (!tfrt_bytes_equal(left[i], right[i])) return false;
  }
  return true;
}
