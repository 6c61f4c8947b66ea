/* Copying between any two layouts: the one loop behind slicing, transposing, tiling, padding and
 * broadcasting. Elements move as bytes, so strings and objects must go into an open tensor. What is
 * read must not overlap what is written. Large copies use the context's threads. */
#pragma once

#include "executor/kernel.h"

/* One loop of a copy. Steps count elements; `from_step` may be zero, and both may be negative. */
typedef struct {
  int64_t count, to_step, from_step;
} tfrt_copy_axis;

/* `to` and `from` point at the element whose coordinates are all zero. The axes may come in any
 * order and number. */
void tfrt_strided_copy(const tfrt_context *context, void *to, const void *from, size_t element_size,
                       int rank, const tfrt_copy_axis *axes);

/* The axes that copy a row-major array of these dims to another. Callers then change a few. */
static inline void tfrt_dense_axes(int rank, const int64_t *dims, tfrt_copy_axis *out_axes) {
  int64_t step = 1;
  for (int i = rank; i-- > 0; step *= dims[i]) out_axes[i] = (tfrt_copy_axis){dims[i], step, step};
}

/* Axis i of `to` is axis `order[i]` of `from`, whose sizes are `dims`. Both are row-major. */
void tfrt_transpose(const tfrt_context *context, void *to, const void *from, size_t element_size,
                    int rank, const int64_t *dims, const int *order);

/* Fills `to` with `from`, of the same dtype. Fails if it does not broadcast to that shape. */
tfrt_status tfrt_broadcast_into(const tfrt_context *context, tfrt_tensor *to,
                                const tfrt_tensor *from);

/* Writes `count` copies of one element. */
void tfrt_fill(const tfrt_context *context, void *to, const void *element, size_t element_size,
               size_t count);

static inline void tfrt_fill_tensor(const tfrt_context *context, tfrt_tensor *tensor,
                                    const void *element) {
  tfrt_fill(context, tensor->data, element, tfrt_element_size(tensor->dtype),
            (size_t)tensor->count);
}

/* memcpy, on several threads if it is large. */
void tfrt_parallel_copy(const tfrt_context *context, void *to, const void *from, size_t size);

/* Copies `count` rows of `size` bytes on the calling thread. These steps count bytes. */
void tfrt_copy_rows(void *to, ptrdiff_t to_step, const void *from, ptrdiff_t from_step, size_t size,
                    size_t count);

/* About what moving a byte costs, for tfrt_kernel_parallel_for. */
#define TFRT_BYTE_NS 0.06

/* A piece of work that stays in the first-level cache. A smaller copy is never divided. */
enum { TFRT_COPY_TILE_BYTES = 16384 };
