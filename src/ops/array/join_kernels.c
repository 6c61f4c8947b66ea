/* Ops that join tensors along an axis, or cut one along it. */
#include <inttypes.h>

#include "ops/array/bands.h"
#include "ops/array/elements.h"
#include "ops/array/join_shape.h"
#include "ops/array/strided_copy.h"
#include "ops/array/taped_moves.h"
#include "ops/prepare.h"

static void add_band(tfrt_bands *job, const tfrt_tensor *tensor, int axis) {
  if (tensor->count) tfrt_bands_add(job, tensor->data, tfrt_row_size(tensor, axis));
}

/* Joins `count` inputs from `first` on, whose shapes have been checked. */
static tfrt_status join(tfrt_context *context, size_t first, size_t count, int axis, int rank,
                        const int64_t *dims) {
  tfrt_tensor *whole;
  TFRT_TRY(tfrt_output(context, 0, tfrt_input(context, first)->dtype, rank, dims, &whole));
  if (tfrt_dims_product(dims, 0, axis) == 1) {
    char *to = whole->data;
    for (size_t i = first; i < first + count; i++) {
      const tfrt_tensor *input = tfrt_input(context, i);
      size_t size = tfrt_tensor_size(input);
      if (size > TFRT_COPY_TILE_BYTES) {
        tfrt_parallel_copy(context, to, input->data, size);
      } else {
        tfrt_move(to, input->data, size);
      }
      to += size;
    }
    return NULL;
  }
  tfrt_bands job;
  TFRT_TRY(tfrt_bands_init(&job, context, count, true));
  for (size_t i = first; i < first + count; i++) add_band(&job, tfrt_input(context, i), axis);
  tfrt_bands_copy(&job, context, whole, axis);
  return NULL;
}

static TFRT_ALWAYS_INLINE tfrt_status check_and_join(tfrt_context *context, size_t first,
                                                     size_t count, bool stacks, int64_t axis) {
  const tfrt_tensor *part = tfrt_input(context, first);
  tfrt_join_shape shape;
  TFRT_TRY(tfrt_join_shape_init(&shape, stacks, axis, part->rank, part->dims));
  for (size_t i = 1; i < count; i++) {
    part = tfrt_input(context, first + i);
    TFRT_TRY(tfrt_join_shape_add(&shape, i, part->rank, part->dims));
  }
  int64_t dims[TFRT_MAX_RANK + 1];
  int rank = tfrt_join_shape_whole(&shape, dims);
  if (stacks && count == 1) return tfrt_output_reshaped(context, rank, dims);
  return join(context, first, count, shape.axis, rank, dims);
}

static tfrt_status concat(tfrt_context *context, size_t first, size_t axis_input) {
  int64_t axis;
  TFRT_TRY(tfrt_int_input(context, axis_input, "the axis", &axis));
  return check_and_join(context, first, tfrt_input_count(context) - 1, false, axis);
}

static tfrt_status concat_run(const void *state, tfrt_context *context) {
  (void)state;
  return concat(context, 1, 0);
}

static tfrt_status concat_v2_run(const void *state, tfrt_context *context) {
  (void)state;
  return concat(context, 0, tfrt_input_count(context) - 1);
}

static tfrt_status pack_run(const void *state, tfrt_context *context) {
  return check_and_join(context, 0, tfrt_input_count(context), true, *(const int64_t *)state);
}

/* How SplitV sizes its pieces. */
typedef struct {
  const tfrt_tensor *sizes;
  int64_t rest; /* What -1 stands for. */
} cuts;

/* Cuts an input into all the outputs. They have `shape`, but for what `uneven` says, if given. */
static tfrt_status cut(tfrt_context *context, size_t input, int axis, tfrt_shape *shape,
                       const cuts *uneven) {
  const tfrt_tensor *whole = tfrt_input(context, input);
  size_t count = tfrt_output_count(context);
  bool are_contiguous = count == 1 || tfrt_dims_product(whole->dims, 0, axis) == 1;
  tfrt_bands job;
  TFRT_TRY(tfrt_bands_init(&job, context, are_contiguous ? 0 : count, false));
  int64_t first = 0;
  for (size_t i = 0; i < count; i++) {
    if (uneven) {
      int64_t size = tfrt_tensor_int_at(uneven->sizes, (int64_t)i);
      shape->dims[axis] = size < 0 ? uneven->rest : size;
    }
    if (are_contiguous) {
      TFRT_TRY(tfrt_output_part(context, i, input, first, shape->rank, shape->dims));
      first += tfrt_dims_product(shape->dims, 0, shape->rank);
      continue;
    }
    tfrt_tensor *part;
    TFRT_TRY(tfrt_output(context, i, whole->dtype, shape->rank, shape->dims, &part));
    add_band(&job, part, axis);
  }
  if (!are_contiguous) tfrt_bands_copy(&job, context, whole, axis);
  return NULL;
}

static tfrt_status unpack_run(const void *state, tfrt_context *context) {
  const tfrt_tensor *whole = tfrt_input(context, 0);
  int axis;
  TFRT_TRY(tfrt_axis_normalize(*(const int64_t *)state, whole->rank, &axis));
  TFRT_REQUIRE(whole->dims[axis] == (int64_t)tfrt_output_count(context),
               "cannot unpack axis %d of shape %s into %zu tensors", axis, TFRT_SHAPE_TEXT(whole),
               tfrt_output_count(context));
  tfrt_shape shape;
  shape.rank = whole->rank - 1;
  for (int i = 0; i < shape.rank; i++) shape.dims[i] = whole->dims[i + (i >= axis)];
  return cut(context, 0, axis, &shape, NULL);
}

static tfrt_status split_run(const void *state, tfrt_context *context) {
  (void)state;
  const tfrt_tensor *whole = tfrt_input(context, 1);
  int64_t given, count = (int64_t)tfrt_output_count(context);
  int axis;
  TFRT_REQUIRE_RANK(tfrt_input(context, 0), 0, "the axis");
  TFRT_TRY(tfrt_int_input(context, 0, "the axis", &given));
  TFRT_TRY(tfrt_axis_normalize(given, whole->rank, &axis));
  TFRT_REQUIRE(count > 0 && whole->dims[axis] % count == 0,
               "cannot split axis %d of shape %s into %" PRId64 " equal pieces", axis,
               TFRT_SHAPE_TEXT(whole), count);
  tfrt_shape shape;
  tfrt_tensor_get_shape(whole, &shape);
  shape.dims[axis] /= count;
  return cut(context, 1, axis, &shape, NULL);
}

static tfrt_status split_v_run(const void *state, tfrt_context *context) {
  (void)state;
  const tfrt_tensor *whole = tfrt_input(context, 0), *sizes = tfrt_input(context, 1);
  int64_t given;
  int axis;
  TFRT_TRY(tfrt_int_input(context, 2, "the axis", &given));
  TFRT_TRY(tfrt_axis_normalize(given, whole->rank, &axis));
  TFRT_REQUIRE(sizes->rank == 1 && sizes->count == (int64_t)tfrt_output_count(context),
               "size_splits must list %zu sizes, but has shape %s", tfrt_output_count(context),
               TFRT_SHAPE_TEXT(sizes));
  cuts uneven = {sizes, whole->dims[axis]};
  int inferred = 0;
  for (int64_t i = 0; i < sizes->count; i++) {
    int64_t size = tfrt_tensor_int_at(sizes, i);
    TFRT_REQUIRE(size >= 0 ? size <= uneven.rest : size == -1 && !inferred++,
                 "size_splits[%" PRId64 "] is %" PRId64 ", but %" PRId64
                 " remain on axis %d of shape %s, and only one size may be -1",
                 i, size, uneven.rest, axis, TFRT_SHAPE_TEXT(whole));
    uneven.rest -= TFRT_MAX(size, 0);
  }
  TFRT_REQUIRE(inferred || !uneven.rest, "size_splits leaves %" PRId64 " of axis %d of shape %s",
               uneven.rest, axis, TFRT_SHAPE_TEXT(whole));
  tfrt_shape shape;
  tfrt_tensor_get_shape(whole, &shape);
  return cut(context, 0, axis, &shape, &uneven);
}

const tfrt_kernel_def tfrt_join_kernels[] = {
    {.op = "Concat", .run = concat_run, .tape = tfrt_tape_moves_all_but_first},
    {.op = "ConcatV2", .run = concat_v2_run, .tape = tfrt_tape_moves_all_but_last},
    {.op = "Pack", TFRT_INT_ATTR_STATE("axis"), .run = pack_run, .tape = tfrt_tape_moves_all},
    {.op = "Unpack", TFRT_INT_ATTR_STATE("axis"), .run = unpack_run, .tape = tfrt_tape_moves_first},
    {.op = "Split", .run = split_run, .tape = tfrt_tape_moves_all_but_first},
    {.op = "SplitV", .run = split_v_run, .tape = tfrt_tape_moves_first},
    {0},
};
