/* Sums, products, minima and maxima of any dtype, along any axes. */
#pragma once

#include "executor/taping.h"
#include "ops/math/broadcast.h"
#include "ops/simd/reduce.h"

/* What a sum of n terms is divided by. */
typedef enum { TFRT_DIVIDE_BY_ONE, TFRT_DIVIDE_BY_N, TFRT_DIVIDE_BY_SQRT_N } tfrt_divisor;

typedef struct {
  tfrt_binary_op op; /* ADD, MUL, MIN or MAX. Of bools, MIN is "all" and MAX is "any". */
  tfrt_divisor divisor;
} tfrt_reduction;

typedef struct {
  tfrt_reduction reduction;
  tfrt_dtype dtype;
  tfrt_dtype working; /* Of the accumulators, and of all the loops here. */
  tfrt_binary combine, divide;
  tfrt_reduce_rows_fn *rows;
  tfrt_reduce_columns_fn *columns; /* May be NULL. */
} tfrt_reducer;

tfrt_status tfrt_reducer_init(tfrt_reducer *reducer, tfrt_reduction reduction, tfrt_dtype dtype,
                              tfrt_isa isa);

/* Fills working elements with the result over nothing: 0, 1, or the dtype's bound, which for a
 * float is infinite unless `finite`. */
void tfrt_reducer_fill(const tfrt_reducer *reducer, bool finite, size_t count, void *output);

/* Turns working sums of `terms` terms each into results. */
void tfrt_reducer_divide(const tfrt_reducer *reducer, size_t terms, size_t count, void *sums);

/* Reduces `input` into `output`, which has room for the axes whose bits in `axes` are clear. */
tfrt_status tfrt_reduce_axes(tfrt_context *context, const tfrt_reducer *reducer,
                             const tfrt_tensor *input, uint32_t axes, tfrt_tensor *output);

/* Likewise from input 0 to output 0, if one pass does it. */
bool tfrt_tape_reduction(tfrt_taping *taping, const tfrt_reducer *reducer, uint32_t axes);

/* A tensor seen as [outer, length, inner] around one axis. */
typedef struct {
  size_t outer, length, inner;
} tfrt_axis_split;

static inline tfrt_axis_split tfrt_split_at_axis(const tfrt_tensor *tensor, int axis) {
  return (tfrt_axis_split){(size_t)tfrt_dims_product(tensor->dims, 0, axis),
                           (size_t)tensor->dims[axis],
                           (size_t)tfrt_dims_product(tensor->dims, axis + 1, tensor->rank)};
}
