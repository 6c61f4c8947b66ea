/* What a StridedSlice's begin, end, strides and masks select, for reading and for assigning. */
#pragma once

#include "ops/array/strided_copy.h"
#include "ops/node.h"

typedef struct {
  uint32_t begin, end, ellipsis, new_axis, shrink;
} tfrt_slice_masks;

/* What is known at load. */
typedef struct {
  tfrt_slice_masks masks;
  size_t begin_input;                       /* `end` and `strides` follow it. */
  const struct tfrt_subscripts *subscripts; /* Parsed already, if the three are constant. */
} tfrt_slicer;

tfrt_status tfrt_slicer_prepare(tfrt_node *node, size_t begin_input, tfrt_slicer *out_slicer);

typedef struct {
  tfrt_shape shape; /* Of the result: with the new axes, and without the shrunk ones. */
  int64_t first;    /* The place in the whole of the slice's first element. */
  int rank;         /* Of the whole. */
  tfrt_copy_axis axes[TFRT_MAX_RANK]; /* From the whole to a row-major result. */
} tfrt_slice;

/* Finds what the context's operands select in `whole`. */
tfrt_status tfrt_slicer_resolve(const tfrt_slicer *slicer, const tfrt_context *context,
                                const tfrt_tensor *whole, tfrt_slice *out_slice);

/* Overwrites what they select in `whole` with `value`, which broadcasts to that shape. The caller
 * may write to `whole`, which is plain or open. On failure nothing has changed. */
tfrt_status tfrt_slicer_assign(const tfrt_slicer *slicer, const tfrt_context *context,
                               tfrt_tensor *whole, const tfrt_tensor *value);
