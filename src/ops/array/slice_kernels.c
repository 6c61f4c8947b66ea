/* Ops that read or replace a box within a tensor. */
#include <inttypes.h>

#include "ops/array/elements.h"
#include "ops/array/strided_slice.h"
#include "ops/array/taped_moves.h"
#include "ops/prepare.h"

static bool is_contiguous(const tfrt_slice *slice) {
  for (int i = 0; i < slice->rank; i++) {
    const tfrt_copy_axis *axis = &slice->axes[i];
    if (axis->count > 1 && axis->from_step != axis->to_step) return false;
  }
  return true;
}

static tfrt_status output_slice(tfrt_context *context, const tfrt_slice *slice) {
  const tfrt_shape *shape = &slice->shape;
  if (is_contiguous(slice)) {
    return tfrt_output_part(context, 0, 0, slice->first, shape->rank, shape->dims);
  }
  const tfrt_tensor *whole = tfrt_input(context, 0);
  tfrt_tensor *result;
  TFRT_TRY(tfrt_output(context, 0, whole->dtype, shape->rank, shape->dims, &result));
  if (!result->count) return NULL;
  tfrt_strided_copy(context, result->data, tfrt_element_at(whole, slice->first),
                    tfrt_element_size(whole->dtype), slice->rank, slice->axes);
  return NULL;
}

static tfrt_status slice_run(const void *state, tfrt_context *context) {
  (void)state;
  const tfrt_tensor *whole = tfrt_input(context, 0);
  const tfrt_tensor *begins = tfrt_input(context, 1), *sizes = tfrt_input(context, 2);
  TFRT_REQUIRE(
      begins->rank == 1 && begins->count == whole->rank && tfrt_tensor_same_shape(begins, sizes),
      "begin and size must be vectors of length %d, but have shapes %s and %s", whole->rank,
      TFRT_SHAPE_TEXT(begins), TFRT_SHAPE_TEXT(sizes));
  tfrt_slice slice;
  slice.rank = slice.shape.rank = whole->rank;
  int64_t first = 0, to_step = 1, from_step = 1;
  for (int i = whole->rank; i-- > 0;) {
    int64_t begin = tfrt_tensor_int_at(begins, i), size = tfrt_tensor_int_at(sizes, i);
    int64_t extent = whole->dims[i];
    TFRT_REQUIRE(begin >= 0 && begin <= extent && size >= -1 && size <= extent - begin,
                 "begin %" PRId64 " and size %" PRId64 " do not fit axis %d of shape %s", begin,
                 size, i, TFRT_SHAPE_TEXT(whole));
    if (size < 0) size = extent - begin;
    slice.shape.dims[i] = size;
    slice.axes[i] = (tfrt_copy_axis){size, to_step, from_step};
    if (size) first += begin * from_step;
    to_step *= size;
    from_step *= extent;
  }
  slice.first = to_step ? first : 0;
  return output_slice(context, &slice);
}

static tfrt_status slicer_prepare(tfrt_node *node, void *state) {
  return tfrt_slicer_prepare(node, 1, state);
}

/* x[i], as a loop asks for it in each turn: the row if that is one of x's, and otherwise -1. */
static int64_t plain_row(const tfrt_slice_masks *masks, const tfrt_context *context) {
  if (masks->shrink != 1 || masks->ellipsis || masks->new_axis) return -1;
  for (size_t i = 1; i <= 3; i++) {
    if (tfrt_input(context, i)->rank != 1 || tfrt_input(context, i)->count != 1) return -1;
  }
  const tfrt_tensor *whole = tfrt_input(context, 0);
  int64_t row = tfrt_tensor_int_at(tfrt_input(context, 1), 0);
  return whole->rank && row < whole->dims[0] && tfrt_tensor_int_at(tfrt_input(context, 3), 0) > 0
             ? row
             : -1;
}

static tfrt_status strided_slice_run(const void *state, tfrt_context *context) {
  const tfrt_slicer *slicer = state;
  const tfrt_tensor *whole = tfrt_input(context, 0);
  int64_t row = plain_row(&slicer->masks, context);
  if (row >= 0) {
    return tfrt_output_part(context, 0, 0, row * tfrt_dims_product(whole->dims, 1, whole->rank),
                            whole->rank - 1, whole->dims + 1);
  }
  tfrt_slice slice;
  TFRT_TRY(tfrt_slicer_resolve(slicer, context, whole, &slice));
  return output_slice(context, &slice);
}

static tfrt_status strided_slice_update_run(const void *state, tfrt_context *context) {
  tfrt_tensor *result;
  TFRT_TRY(tfrt_output_copy(context, 0, 0, &result));
  return tfrt_slicer_assign(state, context, result, tfrt_input(context, 4));
}

static tfrt_status strided_slice_grad_run(const void *state, tfrt_context *context) {
  const tfrt_tensor *gradient = tfrt_input(context, 4);
  tfrt_shape shape;
  TFRT_TRY(tfrt_tensor_to_shape(tfrt_input(context, 0), "the shape", &shape));
  tfrt_tensor *result;
  TFRT_TRY(tfrt_output_zeros(context, 0, gradient->dtype, shape.rank, shape.dims, &result));
  tfrt_slice slice;
  TFRT_TRY(tfrt_slicer_resolve(state, context, result, &slice));
  TFRT_REQUIRE(tfrt_dims_equal(slice.shape.rank, slice.shape.dims, gradient->rank, gradient->dims),
               "dy has shape %s, but the slice has shape %s", TFRT_SHAPE_TEXT(gradient),
               TFRT_SHAPE_TEXT(&slice.shape));
  return tfrt_slicer_assign(state, context, result, gradient);
}

#define SLICER_STATE .state_size = sizeof(tfrt_slicer), .prepare = slicer_prepare

const tfrt_kernel_def tfrt_slice_kernels[] = {
    {.op = "Slice", .run = slice_run, .tape = tfrt_tape_moves_first},
    {.op = "StridedSlice", SLICER_STATE, .run = strided_slice_run, .tape = tfrt_tape_moves_first},
    {.op = "StridedSliceGrad", SLICER_STATE, .run = strided_slice_grad_run},
    {.op = "TensorStridedSliceUpdate", SLICER_STATE, .run = strided_slice_update_run},
    {0},
};
