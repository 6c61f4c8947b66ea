/* A tensor is one block from a pool: this header, its dims and, unless it is a view or wraps
 * foreign memory, its elements, which then start on a cache line. Once shared it never changes.
 *
 * A new tensor of strings, resources or variants is *open*: its elements start empty, and only
 * borrow what they point to, so code can move them about like numbers. Sealing makes it their
 * owner. The executor seals a kernel's outputs when the kernel ends. */
#pragma once

#include <stdatomic.h>

#include "base/pool.h"
#include "tensor/dtype.h"
#include "tensor/object.h"
#include "tensor/shape.h"

enum {
  TFRT_TENSOR_VIEW = 1,    /* `owner` is the tensor that holds the elements. */
  TFRT_TENSOR_FOREIGN = 2, /* The elements are someone else's: never write or keep them. */
  TFRT_TENSOR_OPEN = 4,
  TFRT_TENSOR_SEALED = 8, /* Holds its objects, or its strings' bytes in `owner`. */
};

struct tfrt_tensor {
  void *data;
  int64_t count;
  void *owner;
  atomic_uint references;
  uint8_t dtype; /* A tfrt_dtype. */
  uint8_t rank;
  uint8_t flags;
  uint8_t size_class;
  int64_t dims[];
};

/* Numbers are left unset. Without a pool of your own, pass tfrt_memory_pool(memory). */
tfrt_status tfrt_tensor_allocate(tfrt_pool *pool, tfrt_dtype dtype, int rank, const int64_t *dims,
                                 tfrt_tensor **out_tensor);

/* Likewise, for weights: see tfrt_allocate_lasting. */
tfrt_status tfrt_tensor_allocate_lasting(tfrt_pool *pool, tfrt_dtype dtype, int rank,
                                         const int64_t *dims, tfrt_tensor **out_tensor);

/* A sealed tensor with a copy of `elements`, which for strings are tfrt_bytes. */
tfrt_status tfrt_tensor_from(tfrt_pool *pool, tfrt_dtype dtype, int rank, const int64_t *dims,
                             const void *elements, tfrt_tensor **out_tensor);

/* A scalar that takes over the caller's reference to `moved`, even on failure. */
tfrt_status tfrt_tensor_from_object(tfrt_pool *pool, tfrt_dtype dtype, tfrt_object *moved,
                                    tfrt_tensor **out_tensor);

/* Shares the elements of `base`, from byte `offset` on. Fails if they are too few. Only a plain
 * dtype may be viewed as another. */
tfrt_status tfrt_tensor_view(tfrt_pool *pool, tfrt_tensor *base, size_t offset, tfrt_dtype dtype,
                             int rank, const int64_t *dims, tfrt_tensor **out_tensor);

/* Points at plain elements that are someone else's. `release` may be NULL. */
tfrt_status tfrt_tensor_borrow(tfrt_pool *pool, tfrt_dtype dtype, int rank, const int64_t *dims,
                               const void *data, void (*release)(void *), void *user_data,
                               tfrt_tensor **out_tensor);

/* Copies an open tensor's strings into one block, each with a NUL after it, or retains its objects.
 * Does nothing to any other tensor. */
tfrt_status tfrt_tensor_seal(tfrt_pool *pool, tfrt_tensor *tensor);

/* A reference that state may keep past the request: to `tensor`, or to a copy if it is foreign. */
tfrt_status tfrt_tensor_keep(tfrt_pool *pool, tfrt_tensor *tensor, tfrt_tensor **out_tensor);

/* tfrt_tensor_release, as a callback. */
void tfrt_tensor_cleanup(void *tensor);

void tfrt_tensor_destroy(tfrt_pool *pool, tfrt_tensor *tensor);

/* Acquire, with the other holders' releases: their reads are over before our writes begin. */
static inline bool tfrt_tensor_is_unique(const tfrt_tensor *tensor) {
  return atomic_load_explicit(&tensor->references, memory_order_acquire) == 1;
}

/* tfrt_tensor_release, into a pool. `tensor` is not NULL. */
static inline void tfrt_tensor_recycle(tfrt_pool *pool, tfrt_tensor *tensor) {
  if (!tfrt_tensor_is_unique(tensor) &&
      atomic_fetch_sub_explicit(&tensor->references, 1, memory_order_acq_rel) != 1) {
    return;
  }
  if (TFRT_LIKELY(!tensor->flags)) {
    tfrt_pool_give(pool, tensor, tensor->size_class);
  } else {
    tfrt_tensor_destroy(pool, tensor);
  }
}

/* Whether the holder of one reference may overwrite the elements, which are then plain. */
static inline bool tfrt_tensor_is_writable(const tfrt_tensor *tensor) {
  if (!tfrt_tensor_is_unique(tensor)) return false;
  if (TFRT_LIKELY(!tensor->flags)) return true;
  const tfrt_tensor *base = tensor->owner;
  return tensor->flags == TFRT_TENSOR_VIEW && !base->flags && tfrt_tensor_is_unique(base);
}

static inline size_t tfrt_tensor_size(const tfrt_tensor *tensor) {
  return (size_t)tensor->count * tfrt_element_size(tensor->dtype);
}

static inline bool tfrt_tensor_same_shape(const tfrt_tensor *a, const tfrt_tensor *b) {
  return tfrt_dims_equal(a->rank, a->dims, b->rank, b->dims);
}

static inline void tfrt_tensor_get_shape(const tfrt_tensor *tensor, tfrt_shape *out_shape) {
  out_shape->rank = tensor->rank;
  for (int i = 0; i < tensor->rank; i++) out_shape->dims[i] = tensor->dims[i];
}

/* The object in a scalar resource or variant if it has that class, else NULL. */
static inline void *tfrt_tensor_object(const tfrt_tensor *tensor, const tfrt_object_class *class_) {
  if (tensor->count != 1 || !tfrt_dtype_in(tensor->dtype, TFRT_OBJECT_TYPES)) return NULL;
  tfrt_object *object = *(tfrt_object **)tensor->data;
  return object && object->class_ == class_ ? object : NULL;
}

/* Equal in dtype, shape and bytes. Objects are equal only to themselves. */
bool tfrt_tensor_equal(const tfrt_tensor *a, const tfrt_tensor *b);
