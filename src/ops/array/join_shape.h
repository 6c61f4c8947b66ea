/* The shape that parts have once they are stacked or concatenated. All is inline, since a join may
 * have hundreds of tiny parts. */
#pragma once

#include "tensor/shape.h"

typedef struct {
  bool stacks;
  int axis; /* Of the whole. */
  int first_rank;
  const int64_t *first_dims;   /* Borrowed. */
  int64_t last_length, length; /* Along the axis: of the latest part, and of all so far. */
} tfrt_join_shape;

/* Begins with the first part. */
static TFRT_ALWAYS_INLINE tfrt_status tfrt_join_shape_init(tfrt_join_shape *shape, bool stacks,
                                                           int64_t axis, int rank,
                                                           const int64_t *dims) {
  *shape = (tfrt_join_shape){.stacks = stacks, .first_rank = rank, .first_dims = dims};
  TFRT_REQUIRE(stacks || rank, "cannot concatenate scalars");
  int along; /* Apart, so that `shape` can stay in registers. */
  TFRT_TRY(tfrt_axis_normalize(axis, rank + stacks, &along));
  shape->axis = along;
  shape->length = shape->last_length = stacks ? 1 : dims[along];
  return NULL;
}

/* Adds a part that is known to have the shape of the one before it. */
static TFRT_ALWAYS_INLINE tfrt_status tfrt_join_shape_repeat(tfrt_join_shape *shape) {
  int64_t length;
  TFRT_REQUIRE(!__builtin_add_overflow(shape->length, shape->last_length, &length),
               "the sizes on axis %d overflow", shape->axis);
  shape->length = length;
  return NULL;
}

/* `index` is the part's, for errors. */
static TFRT_ALWAYS_INLINE tfrt_status tfrt_join_shape_add(tfrt_join_shape *shape, size_t index,
                                                          int rank, const int64_t *dims) {
  if (shape->stacks) {
    TFRT_REQUIRE(tfrt_dims_equal(rank, dims, shape->first_rank, shape->first_dims),
                 "input %zu has shape %s, but the first has shape %s", index,
                 tfrt_dims_format(rank, dims).text,
                 tfrt_dims_format(shape->first_rank, shape->first_dims).text);
    shape->length++;
    return NULL;
  }
  bool fits = rank == shape->first_rank;
  for (int i = 0; fits && i < shape->first_rank; i++)
    fits = i == shape->axis || dims[i] == shape->first_dims[i];
  TFRT_REQUIRE(fits, "input %zu has shape %s, which must equal the first's, %s, but on axis %d",
               index, tfrt_dims_format(rank, dims).text,
               tfrt_dims_format(shape->first_rank, shape->first_dims).text, shape->axis);
  shape->last_length = dims[shape->axis];
  return tfrt_join_shape_repeat(shape);
}

/* Returns the whole's rank, which may be one more than a part's. `out_dims` may be the first's. */
static TFRT_ALWAYS_INLINE int tfrt_join_shape_whole(const tfrt_join_shape *shape,
                                                    int64_t *out_dims) {
  for (int i = shape->first_rank; i--;)
    out_dims[i + (shape->stacks && i >= shape->axis)] = shape->first_dims[i];
  out_dims[shape->axis] = shape->length;
  return shape->first_rank + shape->stacks;
}
