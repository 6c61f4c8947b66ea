/* RaggedTensorToTensor: pads or crops a ragged tensor's rows to make a dense one. */
#include <inttypes.h>

#include "ops/array/elements.h"
#include "ops/array/strided_copy.h"
#include "ops/prepare.h"

enum { SHAPE, VALUES, DEFAULT_VALUE, PARTITIONS };

typedef struct {
  bool has_first_size; /* The first partition tensor is the number of rows. */
  int depth;
  bool by_row_ids[TFRT_MAX_RANK]; /* Else by row splits. */
} to_tensor;

static tfrt_status to_tensor_prepare(tfrt_node *node, void *state) {
  to_tensor *op = state;
  size_t count;
  const tfrt_attr *types = tfrt_node_list(node, "row_partition_types", TFRT_ATTR_STRING, &count);
  TFRT_REQUIRE(count == node->op->operand_count - PARTITIONS && count < TFRT_MAX_RANK,
               "row_partition_types must name each of fewer than %d partitions", TFRT_MAX_RANK);
  op->has_first_size = count && tfrt_bytes_is(types[0].string, "FIRST_DIM_SIZE");
  for (size_t i = op->has_first_size; i < count; i++) {
    bool by_row_ids = op->by_row_ids[op->depth++] = tfrt_bytes_is(types[i].string, "VALUE_ROWIDS");
    TFRT_REQUIRE(by_row_ids ? i > 0 : tfrt_bytes_is(types[i].string, "ROW_SPLITS"),
                 "row partition %zu cannot be %.*s", i, TFRT_BYTES_ARGS(types[i].string));
  }
  TFRT_REQUIRE(op->depth > 0, "row_partition_types must name a ragged axis");
  return NULL;
}

/* One level of the ragged tensor, which divides items among rows. */
typedef struct {
  const tfrt_tensor *tensor;
  bool by_row_ids;
  int64_t items;
} partition;

/* The items of one row. Start with {-1, 0, 0}. */
typedef struct {
  int64_t row, begin, end;
} run;

/* Steps to the next row, if there is one. Row ids pass over empty rows. */
static bool next_run(const partition *level, run *at) {
  const tfrt_tensor *tensor = level->tensor;
  at->begin = at->end;
  if (!level->by_row_ids) {
    if (++at->row + 1 >= tensor->count) return false;
    at->end = tfrt_tensor_int_at(tensor, at->row + 1);
    return true;
  }
  if (at->begin == tensor->count) return false;
  at->row = tfrt_tensor_int_at(tensor, at->begin);
  while (at->end < tensor->count && tfrt_tensor_int_at(tensor, at->end) == at->row) at->end++;
  return true;
}

/* Checks a level that has `rows` rows, counts its items, and finds its longest row. */
static tfrt_status measure(partition *level, int64_t rows, int64_t *out_widest) {
  const tfrt_tensor *tensor = level->tensor;
  TFRT_REQUIRE_RANK(tensor, 1, "a row partition");
  TFRT_REQUIRE(level->by_row_ids || !tensor->count || tfrt_tensor_int_at(tensor, 0) == 0,
               "row splits must start at 0");
  *out_widest = 0;
  run at = {-1, 0, 0};
  for (int64_t last_row = -1; next_run(level, &at); last_row = at.row) {
    TFRT_REQUIRE(at.row > last_row && at.end >= at.begin,
                 "a row partition must rise from 0, but falls at row %" PRId64, at.row);
    TFRT_REQUIRE(at.row < rows, "a row partition has row %" PRId64 ", but there are %" PRId64,
                 at.row, rows);
    *out_widest = TFRT_MAX(*out_widest, at.end - at.begin);
  }
  level->items = at.end;
  return NULL;
}

/* Checks the partitions, and gives the smallest shape that holds all the values. */
static tfrt_status read_levels(const to_tensor *op, const tfrt_context *context, partition *levels,
                               tfrt_shape *out_shape) {
  const tfrt_tensor *values = tfrt_input(context, VALUES);
  int64_t rows = TFRT_MAX(tfrt_input(context, PARTITIONS)->count - 1, 0);
  if (op->has_first_size) TFRT_TRY(tfrt_int_input(context, PARTITIONS, "the row count", &rows));
  out_shape->rank = op->depth + 1;
  out_shape->dims[0] = rows;
  for (int i = 0; i < op->depth; rows = levels[i++].items) {
    levels[i] = (partition){tfrt_input(context, PARTITIONS + op->has_first_size + (size_t)i),
                            op->by_row_ids[i], 0};
    TFRT_TRY(measure(&levels[i], rows, &out_shape->dims[i + 1]));
  }
  TFRT_REQUIRE(values->rank > 0 && rows <= values->dims[0],
               "the rows hold %" PRId64 " values, but the values have shape %s", rows,
               TFRT_SHAPE_TEXT(values));
  return tfrt_shape_append(out_shape, values->dims + 1, values->rank - 1);
}

/* Applies the sizes that were asked for. -1 leaves a size, or as a scalar all of them, as it is. */
static tfrt_status apply_wanted(const tfrt_tensor *wanted, int depth, tfrt_shape *shape) {
  if (wanted->rank == 0 && tfrt_tensor_int_at(wanted, 0) == -1) return NULL;
  TFRT_REQUIRE(wanted->rank == 1 && wanted->count == shape->rank,
               "the shape must be -1 or list %d sizes, but has shape %s", shape->rank,
               TFRT_SHAPE_TEXT(wanted));
  for (int i = 0; i < shape->rank; i++) {
    int64_t size = tfrt_tensor_int_at(wanted, i);
    if (size == -1) continue;
    TFRT_REQUIRE(i <= depth || size == shape->dims[i],
                 "axis %d is not ragged, and has size %" PRId64 ", not %" PRId64, i, shape->dims[i],
                 size);
    shape->dims[i] = size;
  }
  return NULL;
}

/* Level by level, `places` tells which row of the result each row goes to; -1 if it is cropped. */
static tfrt_status place_values(tfrt_context *context, const partition *levels, int depth,
                                tfrt_tensor *result) {
  const tfrt_tensor *values = tfrt_input(context, VALUES);
  size_t size = tfrt_row_size(values, 1);
  const int64_t *places = NULL;
  for (int i = 0; i < depth; i++) {
    bool is_last = i + 1 == depth;
    int64_t width = result->dims[i + 1], *below = NULL;
    if (!is_last) TFRT_TRY(TFRT_SCRATCH(context, below, (size_t)levels[i].items));
    for (run at = {-1, 0, 0}; next_run(&levels[i], &at);) {
      int64_t place = places ? places[at.row] : at.row < result->dims[0] ? at.row : -1;
      int64_t kept = place < 0 ? 0 : TFRT_MIN(at.end - at.begin, width);
      for (int64_t j = 0; !is_last && j < at.end - at.begin; j++) {
        below[at.begin + j] = j < kept ? place * width + j : -1;
      }
      if (!is_last || !kept) continue;
      tfrt_move((char *)result->data + (size_t)(place * width) * size,
                (const char *)values->data + (size_t)at.begin * size, (size_t)kept * size);
    }
    places = below;
  }
  return NULL;
}

static tfrt_status to_tensor_run(const void *state, tfrt_context *context) {
  const to_tensor *op = state;
  const tfrt_tensor *values = tfrt_input(context, VALUES);
  const tfrt_tensor *padding = tfrt_input(context, DEFAULT_VALUE);
  partition levels[TFRT_MAX_RANK];
  tfrt_shape shape;
  TFRT_TRY(read_levels(op, context, levels, &shape));
  TFRT_TRY(apply_wanted(tfrt_input(context, SHAPE), op->depth, &shape));
  TFRT_REQUIRE(padding->rank < values->rank,
               "default_value has shape %s, which must have fewer axes than the values' %s",
               TFRT_SHAPE_TEXT(padding), TFRT_SHAPE_TEXT(values));
  tfrt_tensor *result;
  TFRT_TRY(tfrt_output(context, 0, values->dtype, shape.rank, shape.dims, &result));
  if (padding->count == 1) {
    tfrt_fill_tensor(context, result, padding->data);
  } else {
    TFRT_TRY(tfrt_broadcast_into(context, result, padding));
  }
  return result->count ? place_values(context, levels, op->depth, result) : NULL;
}

const tfrt_kernel_def tfrt_ragged_dense_kernels[] = {
    {.op = "RaggedTensorToTensor", TFRT_KERNEL_OF(to_tensor)},
    {0},
};
