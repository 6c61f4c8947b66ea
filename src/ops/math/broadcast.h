/* NumPy's broadcasting: the shape of a result, and reading an operand as if it had that shape. */
#pragma once

#include "tensor/shape.h"

/* Makes `shape` what it and `dims` broadcast to. If they do not, it is unchanged, and the result
 * is false. Start from rank 0. */
bool tfrt_broadcast_merge(tfrt_shape *shape, int rank, const int64_t *dims);

/* Likewise, with an error that shows both shapes. */
tfrt_status tfrt_broadcast_shape(tfrt_shape *shape, int rank, const int64_t *dims);

/* How one operand is stretched over a result. Neighbouring axes that it treats alike are merged, so
 * those that it has and those along which it repeats alternate. */
typedef struct {
  int rank; /* At least 1. */
  bool inner_repeats;
  size_t sizes[TFRT_MAX_RANK]; /* Innermost first. */
} tfrt_stretch;

/* `dims` must broadcast to `result_dims`, which must have elements. */
void tfrt_stretch_init(tfrt_stretch *stretch, int rank, const int64_t *dims, int result_rank,
                       const int64_t *result_dims);

/* The operand's element that lies under the result's element `position`. */
static inline size_t tfrt_stretch_offset(const tfrt_stretch *stretch, size_t position) {
  size_t offset = 0, stride = 1;
  bool repeats = stretch->inner_repeats;
  for (int axis = 0; axis < stretch->rank - 1; axis++, repeats = !repeats) {
    size_t size = stretch->sizes[axis];
    if (!repeats) {
      offset += position % size * stride;
      stride *= size;
    }
    position /= size;
  }
  return repeats ? offset : offset + position * stride;
}

/* For how many elements from `position` on the operand is contiguous or, if `inner_repeats`, one.
 */
static inline size_t tfrt_stretch_run(const tfrt_stretch *stretch, size_t position) {
  return stretch->sizes[0] - (stretch->rank == 1 ? position : position % stretch->sizes[0]);
}

/* The operand's elements under `count` of the result's, from `position` on: in `data` itself if
 * they are contiguous there, else copied to `buffer`. `element_size` is 1, 2, 4, 8 or 16. */
const void *tfrt_stretch_read(const tfrt_stretch *stretch, const void *data, size_t element_size,
                              size_t position, size_t count, void *buffer);

/* Writes `count` copies of one element. */
void tfrt_repeat_element(void *output, const void *element, size_t element_size, size_t count);
