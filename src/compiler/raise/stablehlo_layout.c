/* Raises the StableHLO ops that only move data. */
#include "compiler/raise/stablehlo.h"

static tfrt_status raise_reshape(tfrt_builder *builder, tfrt_op *op) {
  tfrt_shape shape;
  TFRT_TRY(tfrt_hlo_shape(op->results, &shape));
  return tfrt_hlo_replace(
      builder, op, tfrt_hlo_reshape(builder, tfrt_op_operand(op, 0), shape.rank, shape.dims));
}

static tfrt_status raise_transpose(tfrt_builder *builder, tfrt_op *op) {
  tfrt_shape order;
  TFRT_TRY(tfrt_hlo_ints(op, "permutation", tfrt_op_operand(op, 0)->type.rank, &order));
  TFRT_TRY(tfrt_hlo_take_axes(&order, order.rank, &(uint64_t){0}));
  return tfrt_hlo_replace(builder, op, tfrt_hlo_transpose(builder, tfrt_op_operand(op, 0), &order));
}

static tfrt_status raise_broadcast(tfrt_builder *builder, tfrt_op *op) {
  tfrt_shape from, to, targets;
  TFRT_TRY(tfrt_hlo_shape(tfrt_op_operand(op, 0), &from));
  TFRT_TRY(tfrt_hlo_shape(op->results, &to));
  TFRT_TRY(tfrt_hlo_ints(op, "broadcast_dimensions", from.rank, &targets));
  TFRT_TRY(tfrt_hlo_take_axes(&targets, to.rank, &(uint64_t){0}));
  tfrt_shape order = {0};
  int64_t aligned[TFRT_MAX_RANK];
  for (int axis = 0; axis < to.rank; axis++) {
    aligned[axis] = 1;
    for (int i = 0; i < from.rank; i++) {
      if (targets.dims[i] != axis) continue;
      order.dims[order.rank++] = i;
      aligned[axis] = from.dims[i];
    }
  }
  tfrt_value *value = tfrt_hlo_transpose(builder, tfrt_op_operand(op, 0), &order);
  value = tfrt_hlo_reshape(builder, value, to.rank, aligned);
  tfrt_value *shape = tfrt_build_indices(builder, to.dims, to.rank);
  return tfrt_hlo_replace(builder, op,
                          tfrt_build_alike(builder, "tf.BroadcastTo", TFRT_VALUES(value, shape)));
}

static tfrt_value *build_slice(tfrt_builder *builder, tfrt_value *value, int rank,
                               const int64_t *starts, const int64_t *limits,
                               const int64_t *strides) {
  tfrt_value *begin = tfrt_build_indices(builder, starts, rank);
  tfrt_value *end = tfrt_build_indices(builder, limits, rank);
  tfrt_value *steps = tfrt_build_indices(builder, strides, rank);
  return rank ? tfrt_build_alike(builder, "tf.StridedSlice", TFRT_VALUES(value, begin, end, steps))
              : value;
}

static tfrt_status raise_slice(tfrt_builder *builder, tfrt_op *op) {
  tfrt_shape shape, starts, limits, strides;
  TFRT_TRY(tfrt_hlo_shape(tfrt_op_operand(op, 0), &shape));
  TFRT_TRY(tfrt_hlo_ints(op, "start_indices", shape.rank, &starts));
  TFRT_TRY(tfrt_hlo_ints(op, "limit_indices", shape.rank, &limits));
  TFRT_TRY(tfrt_hlo_ints(op, "strides", shape.rank, &strides));
  for (int i = 0; i < shape.rank; i++) {
    TFRT_REQUIRE(0 <= starts.dims[i] && starts.dims[i] <= limits.dims[i] &&
                     limits.dims[i] <= shape.dims[i] && strides.dims[i] > 0,
                 "the slice of dimension %d does not fit the shape %s", i, TFRT_SHAPE_TEXT(&shape));
  }
  return tfrt_hlo_replace(builder, op,
                          build_slice(builder, tfrt_op_operand(op, 0), shape.rank, starts.dims,
                                      limits.dims, strides.dims));
}

static tfrt_status raise_concatenate(tfrt_builder *builder, tfrt_op *op) {
  const tfrt_attr *axis = tfrt_op_attr(op, "dimension", TFRT_ATTR_INT);
  TFRT_REQUIRE(axis && axis->integer >= 0 && axis->integer < TFRT_MAX_RANK,
               "the op needs a 'dimension' below its rank");
  if (op->operand_count == 1) return tfrt_hlo_replace(builder, op, tfrt_op_operand(op, 0));
  tfrt_value_list operands = {0};
  tfrt_list_add_all(builder, &operands, tfrt_operands_of(builder, op));
  tfrt_list_add(builder, &operands, tfrt_build_int32(builder, (int32_t)axis->integer));
  return tfrt_hlo_replace(builder, op,
                          tfrt_build_alike(builder, "tf.ConcatV2", tfrt_values_of(operands)));
}

/* pad */

static tfrt_value *build_pad(tfrt_builder *builder, tfrt_value *value, int rank,
                             const int64_t *pairs, tfrt_value *fill) {
  tfrt_value *paddings = tfrt_build_constant(builder, TFRT_INT64, 2, (int64_t[]){rank, 2}, pairs);
  return tfrt_build_alike(builder, "tf.PadV2", TFRT_VALUES(value, paddings, fill));
}

/* Puts `gap` fills after each index of `axis`, the last included, and updates `shape`. */
static tfrt_status spread(tfrt_builder *builder, tfrt_value **value, tfrt_shape *shape, int axis,
                          int64_t gap, tfrt_value *fill) {
  const int64_t rows[] = {tfrt_dims_product(shape->dims, 0, axis + 1), 1,
                          tfrt_dims_product(shape->dims, axis + 1, shape->rank)};
  TFRT_REQUIRE(!__builtin_mul_overflow(shape->dims[axis], gap + 1, &shape->dims[axis]),
               "the padding is too large");
  TFRT_TRY(tfrt_dims_count(shape->rank, shape->dims, &(int64_t){0}));
  *value = build_pad(builder, tfrt_hlo_reshape(builder, *value, 3, rows), 3,
                     (int64_t[]){0, 0, 0, gap, 0, 0}, fill);
  *value = tfrt_hlo_reshape(builder, *value, shape->rank, shape->dims);
  return NULL;
}

static tfrt_status raise_pad(tfrt_builder *builder, tfrt_op *op) {
  const int64_t largest = (int64_t)1 << 40;
  tfrt_shape shape, lows, highs, gaps;
  tfrt_value *value = tfrt_op_operand(op, 0);
  tfrt_value *fill = tfrt_op_operand(op, 1);
  TFRT_TRY(tfrt_hlo_shape(value, &shape));
  TFRT_TRY(tfrt_hlo_ints(op, "edge_padding_low", shape.rank, &lows));
  TFRT_TRY(tfrt_hlo_ints(op, "edge_padding_high", shape.rank, &highs));
  TFRT_TRY(tfrt_hlo_ints(op, "interior_padding", shape.rank, &gaps));
  int64_t pairs[2 * TFRT_MAX_RANK], starts[TFRT_MAX_RANK], limits[TFRT_MAX_RANK],
      ones[TFRT_MAX_RANK];
  bool cuts = false;
  for (int i = 0; i < shape.rank; i++) {
    int64_t low = lows.dims[i], high = highs.dims[i], gap = gaps.dims[i];
    TFRT_REQUIRE(gap >= 0 && gap < largest && low > -largest && low < largest && high > -largest &&
                     high < largest,
                 "the padding of dimension %d is out of range", i);
    if (gap && shape.dims[i] > 1) {
      TFRT_TRY(spread(builder, &value, &shape, i, gap, fill));
      high -= gap;
    }
    TFRT_REQUIRE(shape.dims[i] < INT64_MAX / 2 && shape.dims[i] + low + high >= 0,
                 "the padding of dimension %d does not fit its size", i);
    pairs[2 * i] = TFRT_MAX(low, 0);
    pairs[2 * i + 1] = TFRT_MAX(high, 0);
    starts[i] = TFRT_MAX(-low, 0);
    limits[i] = starts[i] + shape.dims[i] + low + high;
    ones[i] = 1;
    cuts |= low < 0 || high < 0;
  }
  value = build_pad(builder, value, shape.rank, pairs, fill);
  return tfrt_hlo_replace(
      builder, op, cuts ? build_slice(builder, value, shape.rank, starts, limits, ones) : value);
}

/* gather. The operand is seen as rows, each as many trailing dimensions as a slice spans in full.
 */

typedef struct {
  tfrt_shape operand, sizes, index_map;
  int leading; /* The dimensions before a row's. */
} gathering;

static tfrt_value *with_int64s(tfrt_builder *builder, const char *name, tfrt_value *value,
                               const int64_t *items, int count) {
  tfrt_value *constant = tfrt_build_indices(builder, items, count);
  return tfrt_build_alike(builder, name, TFRT_VALUES(value, constant));
}

static tfrt_value *build_int64(tfrt_builder *builder, int64_t value) {
  return tfrt_build_scalar(builder, tfrt_int_attr(value));
}

/* From a matrix with a start vector in each row, to the numbers of all rows to take. */
static tfrt_value *build_row_numbers(tfrt_builder *builder, const gathering *self,
                                     tfrt_value *starts, int64_t count) {
  int64_t lasts[TFRT_MAX_RANK], strides[TFRT_MAX_RANK];
  int width = self->index_map.rank;
  for (int i = 0; i < width; i++) {
    int axis = (int)self->index_map.dims[i];
    lasts[i] = self->operand.dims[axis] - self->sizes.dims[axis];
    strides[i] = tfrt_dims_product(self->operand.dims, axis + 1, self->leading);
  }
  if (starts->type.dtype == TFRT_UINT64) {
    tfrt_value *largest = tfrt_build_cast(builder, build_int64(builder, INT64_MAX), TFRT_UINT64);
    starts = tfrt_build_alike(builder, "tf.Minimum", TFRT_VALUES(starts, largest));
  }
  starts = with_int64s(builder, "tf.Maximum", tfrt_build_cast(builder, starts, TFRT_INT64),
                       &(int64_t){0}, 1);
  starts = with_int64s(builder, "tf.Minimum", starts, lasts, width);
  starts = with_int64s(builder, "tf.Mul", starts, strides, width);
  tfrt_value *rows = with_int64s(builder, "tf.Sum", starts, &(int64_t){1}, 1);
  for (int axis = 0; axis < self->leading; axis++) {
    int64_t size = self->sizes.dims[axis];
    if (size == 1) continue;
    tfrt_value *zero = build_int64(builder, 0), *limit = build_int64(builder, size),
               *one = build_int64(builder, 1);
    tfrt_value *offsets = tfrt_build_alike(builder, "tf.Range", TFRT_VALUES(zero, limit, one));
    offsets =
        with_int64s(builder, "tf.Mul", offsets,
                    &(int64_t){tfrt_dims_product(self->operand.dims, axis + 1, self->leading)}, 1);
    rows = tfrt_hlo_reshape(builder, rows, 2, (int64_t[]){count, 1});
    rows = tfrt_build_alike(builder, "tf.AddV2", TFRT_VALUES(rows, offsets));
    count *= size;
  }
  return rows;
}

/* Gives the shape of the slices one after another, and the order that makes the result of that. */
static tfrt_status arrange_result(const tfrt_op *op, const gathering *self, tfrt_shape *shape,
                                  tfrt_shape *out_order) {
  tfrt_shape offsets, collapsed;
  TFRT_TRY(tfrt_hlo_field(op, "dimension_numbers", "offset_dims", &offsets));
  TFRT_TRY(tfrt_hlo_field(op, "dimension_numbers", "collapsed_slice_dims", &collapsed));
  uint64_t is_collapsed = 0, is_offset = 0;
  TFRT_TRY(tfrt_hlo_take_axes(&collapsed, self->operand.rank, &is_collapsed));
  int batch_rank = shape->rank;
  for (int axis = 0; axis < self->operand.rank; axis++) {
    int64_t size = self->sizes.dims[axis];
    bool is_kept = !(is_collapsed >> axis & 1);
    TFRT_REQUIRE(size >= 0 && size <= self->operand.dims[axis] && (is_kept || size == 1),
                 "the slice sizes %s do not fit the operand", TFRT_SHAPE_TEXT(&self->sizes));
    if (is_kept) TFRT_TRY(tfrt_shape_push(shape, size));
  }
  TFRT_TRY(tfrt_dims_count(shape->rank, shape->dims, &(int64_t){0}));
  TFRT_TRY(tfrt_hlo_take_axes(&offsets, shape->rank, &is_offset));
  TFRT_REQUIRE(batch_rank + offsets.rank == shape->rank,
               "'offset_dims' needs an entry for each dimension that is not collapsed");
  out_order->rank = shape->rank;
  for (int axis = 0, batch = 0, offset = batch_rank; axis < shape->rank; axis++) {
    out_order->dims[axis] = is_offset >> axis & 1 ? offset++ : batch++;
  }
  return NULL;
}

/* Makes `*starts` a matrix with a start vector in each row, and gives the shape of the rows. */
static tfrt_status arrange_starts(tfrt_builder *builder, const tfrt_op *op, int width,
                                  tfrt_value **starts, tfrt_shape *out_batch) {
  tfrt_shape shape, vector_axis, order = {0};
  TFRT_TRY(tfrt_hlo_shape(*starts, &shape));
  TFRT_TRY(tfrt_hlo_field(op, "dimension_numbers", "index_vector_dim", &vector_axis));
  int64_t axis = vector_axis.rank ? vector_axis.dims[0] : 0;
  TFRT_REQUIRE(
      axis >= 0 && axis <= shape.rank && width == (axis < shape.rank ? shape.dims[axis] : 1),
      "'index_vector_dim' and 'start_index_map' do not fit the indices' shape %s",
      TFRT_SHAPE_TEXT(&shape));
  TFRT_REQUIRE(tfrt_dtype_in((*starts)->type.dtype, TFRT_INTEGER_TYPES),
               "the indices must be integers");
  out_batch->rank = 0;
  for (int i = 0; i < shape.rank; i++) {
    if (i == axis) continue;
    order.dims[order.rank++] = i;
    out_batch->dims[out_batch->rank++] = shape.dims[i];
  }
  if (axis < shape.rank) order.dims[order.rank++] = axis;
  const int64_t dims[] = {tfrt_dims_product(out_batch->dims, 0, out_batch->rank), width};
  *starts = tfrt_hlo_reshape(builder, tfrt_hlo_transpose(builder, *starts, &order), 2, dims);
  return NULL;
}

static tfrt_status raise_gather(tfrt_builder *builder, tfrt_op *op) {
  gathering self;
  tfrt_shape shape, order;
  TFRT_TRY(tfrt_hlo_field(op, "dimension_numbers", "operand_batching_dims", &shape));
  if (shape.rank)
    return tfrt_status_create(TFRT_UNIMPLEMENTED, "a gather cannot have batching dimensions");
  TFRT_TRY(tfrt_hlo_shape(tfrt_op_operand(op, 0), &self.operand));
  int rank = self.operand.rank;
  TFRT_TRY(tfrt_hlo_ints(op, "slice_sizes", rank, &self.sizes));
  TFRT_TRY(tfrt_hlo_field(op, "dimension_numbers", "start_index_map", &self.index_map));
  TFRT_TRY(tfrt_hlo_take_axes(&self.index_map, rank, &(uint64_t){0}));
  self.leading = rank;
  while (self.leading && self.sizes.dims[self.leading - 1] == self.operand.dims[self.leading - 1])
    self.leading--;

  tfrt_value *starts = tfrt_op_operand(op, 1);
  TFRT_TRY(arrange_starts(builder, op, self.index_map.rank, &starts, &shape));
  int64_t count = tfrt_dims_product(shape.dims, 0, shape.rank);
  TFRT_TRY(arrange_result(op, &self, &shape, &order));
  tfrt_value *numbers = build_row_numbers(builder, &self, starts, count);
  const int64_t dims[] = {tfrt_dims_product(self.operand.dims, 0, self.leading),
                          tfrt_dims_product(self.operand.dims, self.leading, rank)};
  tfrt_value *rows = tfrt_hlo_reshape(builder, tfrt_op_operand(op, 0), 2, dims);
  tfrt_value *axis = tfrt_build_int32(builder, 0);
  rows = tfrt_build_alike(builder, "tf.GatherV2", TFRT_VALUES(rows, numbers, axis));
  return tfrt_hlo_replace(
      builder, op,
      tfrt_hlo_transpose(builder, tfrt_hlo_reshape(builder, rows, shape.rank, shape.dims), &order));
}

const tfrt_raise_rule tfrt_hlo_layout_rules[] = {
    {"stablehlo.reshape", raise_reshape, 1, 1},
    {"stablehlo.transpose", raise_transpose, 1, 1},
    {"stablehlo.broadcast_in_dim", raise_broadcast, 1, 1},
    {"stablehlo.slice", raise_slice, 1, 1},
    {"stablehlo.concatenate", raise_concatenate, TFRT_SOME, 1},
    {"stablehlo.pad", raise_pad, 2, 1},
    {"stablehlo.gather", raise_gather, 2, 1},
    {0},
};
