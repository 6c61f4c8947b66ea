/* A StridedSlice's operands are parsed into subscripts, as in Python, and then applied to a shape.
 */
#include "ops/array/strided_slice.h"

#include <inttypes.h>

#include "ops/array/elements.h"

enum { MAX_SUBSCRIPTS = 32 }; /* The bits in a mask. */

typedef struct {
  enum { RANGE, INDEX, NEW_AXIS, ELLIPSIS } kind;
  int64_t begin, end, stride; /* An end that is left out is one far outside any tensor. */
} subscript;

typedef struct tfrt_subscripts {
  int count;
  int axes; /* How many are a RANGE or an INDEX. */
  subscript items[MAX_SUBSCRIPTS + 1];
} subscripts;

static tfrt_status parse(const tfrt_slice_masks *masks, const tfrt_tensor *begin,
                         const tfrt_tensor *end, const tfrt_tensor *strides, subscripts *out) {
  TFRT_REQUIRE(begin->rank == 1 && tfrt_tensor_same_shape(begin, end) &&
                   tfrt_tensor_same_shape(begin, strides) && begin->count <= MAX_SUBSCRIPTS,
               "begin, end and strides must be vectors of one length, at most %d, but have shapes "
               "%s, %s and %s",
               MAX_SUBSCRIPTS, TFRT_SHAPE_TEXT(begin), TFRT_SHAPE_TEXT(end),
               TFRT_SHAPE_TEXT(strides));
  TFRT_REQUIRE(!(masks->ellipsis & (masks->ellipsis - 1)), "a slice may have only one ellipsis");
  out->count = (int)begin->count;
  out->axes = 0;
  bool has_ellipsis = false;
  for (int i = 0; i < out->count; i++) {
    subscript *item = &out->items[i];
    uint32_t bit = 1U << i;
    if ((masks->ellipsis | masks->new_axis) & bit) {
      item->kind = masks->ellipsis & bit ? ELLIPSIS : NEW_AXIS;
      has_ellipsis |= item->kind == ELLIPSIS;
      continue;
    }
    out->axes++;
    *item = (subscript){masks->shrink & bit ? INDEX : RANGE, tfrt_tensor_int_at(begin, i),
                        tfrt_tensor_int_at(end, i), tfrt_tensor_int_at(strides, i)};
    TFRT_REQUIRE(item->stride != 0, "strides[%d] must not be zero", i);
    if (item->kind == INDEX) {
      TFRT_REQUIRE(item->stride > 0, "strides[%d] must be positive, as it takes one index", i);
      continue;
    }
    if (masks->begin & bit) item->begin = item->stride > 0 ? INT64_MIN : INT64_MAX;
    if (masks->end & bit) item->end = item->stride > 0 ? INT64_MAX : INT64_MIN;
  }
  if (!has_ellipsis) out->items[out->count++].kind = ELLIPSIS;
  return NULL;
}

tfrt_status tfrt_slicer_prepare(tfrt_node *node, size_t begin_input, tfrt_slicer *out_slicer) {
  *out_slicer = (tfrt_slicer){.masks = {(uint32_t)tfrt_node_int(node, "begin_mask"),
                                        (uint32_t)tfrt_node_int(node, "end_mask"),
                                        (uint32_t)tfrt_node_int(node, "ellipsis_mask"),
                                        (uint32_t)tfrt_node_int(node, "new_axis_mask"),
                                        (uint32_t)tfrt_node_int(node, "shrink_axis_mask")},
                              .begin_input = begin_input};
  const tfrt_tensor *begin = tfrt_node_constant(node, begin_input);
  const tfrt_tensor *end = tfrt_node_constant(node, begin_input + 1);
  const tfrt_tensor *strides = tfrt_node_constant(node, begin_input + 2);
  if (!begin || !end || !strides) return NULL;
  subscripts *parsed;
  TFRT_TRY(TFRT_ARENA_NEW(node->arena, parsed, 1));
  tfrt_status status = parse(&out_slicer->masks, begin, end, strides, parsed);
  if (!status) out_slicer->subscripts = parsed;
  tfrt_status_release(status); /* Bad operands fail the runs that reach them, not the load. */
  return NULL;
}

/* An end of a range, clamped as Python does. */
static int64_t clamp_end(int64_t end, int64_t size, int64_t stride) {
  if (end < 0) end += size;
  return stride > 0 ? TFRT_MIN(TFRT_MAX(end, 0), size) : TFRT_MIN(TFRT_MAX(end, -1), size - 1);
}

/* Narrows an axis to a range, and returns where that starts in the whole. */
static int64_t apply_range(const subscript *item, tfrt_copy_axis *axis) {
  int64_t begin = clamp_end(item->begin, axis->count, item->stride);
  int64_t end = clamp_end(item->end, axis->count, item->stride);
  int64_t span = item->stride > 0 ? end - begin : begin - end;
  if (span <= 0) {
    axis->count = 0;
    return 0;
  }
  int64_t first = begin * axis->from_step;
  uint64_t pace = item->stride > 0 ? (uint64_t)item->stride : 0 - (uint64_t)item->stride;
  axis->count = pace == 1 ? span : (int64_t)((uint64_t)(span - 1) / pace) + 1;
  if (axis->count > 1) axis->from_step *= item->stride;
  return first;
}

static tfrt_status apply(const subscripts *list, const tfrt_tensor *whole, tfrt_slice *slice) {
  TFRT_REQUIRE(list->axes <= whole->rank, "%d subscripts are too many for shape %s", list->axes,
               TFRT_SHAPE_TEXT(whole));
  tfrt_copy_axis *axes = slice->axes;
  tfrt_dense_axes(whole->rank, whole->dims, axes);
  int64_t first = 0;
  int axis = 0, rank = 0;
  for (int i = 0; i < list->count; i++) {
    const subscript *item = &list->items[i];
    if (item->kind == INDEX) {
      int64_t index = item->begin < 0 ? item->begin + whole->dims[axis] : item->begin;
      TFRT_REQUIRE(index >= 0 && index < whole->dims[axis],
                   "slice index %" PRId64 " is out of bounds on axis %d of shape %s", item->begin,
                   axis, TFRT_SHAPE_TEXT(whole));
      first += index * axes[axis].from_step;
      axes[axis++].count = 1;
      continue;
    }
    if (item->kind == RANGE) first += apply_range(item, &axes[axis]);
    int added = item->kind == ELLIPSIS ? whole->rank - list->axes : 1;
    if (rank + added > TFRT_MAX_RANK) return tfrt_rank_error(rank + added, TFRT_MAX_RANK);
    while (added--) slice->shape.dims[rank++] = item->kind == NEW_AXIS ? 1 : axes[axis++].count;
  }
  int64_t step = 1;
  for (int i = whole->rank; i-- > 0; step *= axes[i].count) axes[i].to_step = step;
  slice->first = step ? first : 0;
  slice->shape.rank = rank;
  slice->rank = whole->rank;
  return NULL;
}

tfrt_status tfrt_slicer_resolve(const tfrt_slicer *slicer, const tfrt_context *context,
                                const tfrt_tensor *whole, tfrt_slice *out_slice) {
  if (slicer->subscripts) return apply(slicer->subscripts, whole, out_slice);
  subscripts parsed;
  size_t input = slicer->begin_input;
  TFRT_TRY(parse(&slicer->masks, tfrt_input(context, input), tfrt_input(context, input + 1),
                 tfrt_input(context, input + 2), &parsed));
  return apply(&parsed, whole, out_slice);
}

tfrt_status tfrt_slicer_assign(const tfrt_slicer *slicer, const tfrt_context *context,
                               tfrt_tensor *whole, const tfrt_tensor *value) {
  tfrt_slice slice;
  TFRT_TRY(tfrt_slicer_resolve(slicer, context, whole, &slice));
  TFRT_REQUIRE(value->dtype == whole->dtype, "cannot assign %s to a slice of %s",
               tfrt_dtype_name(value->dtype), tfrt_dtype_name(whole->dtype));
  if (!tfrt_dims_product(slice.shape.dims, 0, slice.shape.rank)) return NULL;

  /* Axes longer than 1 come in the same order in the slice's shape and in the whole. */
  tfrt_copy_axis *axis = slice.axes + slice.rank;
  int64_t step = 1;
  for (int i = slice.shape.rank - 1, j = value->rank - 1; i >= 0 || j >= 0; i--, j--) {
    int64_t wanted = i < 0 ? 1 : slice.shape.dims[i], given = j < 0 ? 1 : value->dims[j];
    TFRT_REQUIRE(given == 1 || given == wanted,
                 "a value of shape %s does not broadcast to a slice of shape %s",
                 TFRT_SHAPE_TEXT(value), TFRT_SHAPE_TEXT(&slice.shape));
    if (wanted == 1) continue;
    do {
      axis--;
    } while (axis->count == 1);
    *axis = (tfrt_copy_axis){wanted, axis->from_step, given == 1 ? 0 : step};
    step *= given;
  }
  tfrt_strided_copy(context, tfrt_element_at(whole, slice.first), value->data,
                    tfrt_element_size(whole->dtype), slice.rank, slice.axes);
  return NULL;
}
