/* Ops on ragged tensors that come as nested row splits and flat values. */
#include <inttypes.h>

#include "ops/array/elements.h"
#include "ops/array/range.h"
#include "ops/index/indices.h"
#include "ops/prepare.h"

/* Checks the splits in the first `depth` inputs against each other and the values after them. If
 * `is_exact`, each level must cover the whole of the next. */
static tfrt_status check_splits(const tfrt_context *context, size_t depth, bool is_exact) {
  const tfrt_tensor *values = tfrt_input(context, depth);
  TFRT_REQUIRE(values->rank > 0, "the values of a ragged tensor must not be a scalar");
  int64_t below = values->dims[0];
  for (size_t level = depth; level-- > 0;) {
    const tfrt_tensor *splits = tfrt_input(context, level);
    TFRT_REQUIRE(splits->rank == 1 && splits->count > 0,
                 "row splits must be a vector that is not empty, but have shape %s",
                 TFRT_SHAPE_TEXT(splits));
    int64_t first = tfrt_tensor_int_at(splits, 0), last = 0;
    for (int64_t i = 0; i < splits->count; i++) {
      int64_t split = tfrt_tensor_int_at(splits, i);
      TFRT_REQUIRE(split >= last, "row split %" PRId64 " is %" PRId64 ", which is below %" PRId64,
                   i, split, last);
      last = split;
    }
    TFRT_REQUIRE(is_exact ? first == 0 && last == below : last <= below,
                 "row splits run from %" PRId64 " to %" PRId64 ", but there are %" PRId64 " values",
                 first, last, below);
    below = splits->count - 1;
  }
  return NULL;
}

static tfrt_status range_run(const void *state, tfrt_context *context) {
  int64_t rows = -1;
  for (size_t i = 0; i < 3; i++) {
    const tfrt_tensor *input = tfrt_input(context, i);
    if (!input->rank) continue;
    TFRT_REQUIRE(input->rank == 1 && (rows < 0 || rows == input->count),
                 "starts, limits and deltas must be scalars, or vectors of one length, but one has "
                 "shape %s",
                 TFRT_SHAPE_TEXT(input));
    rows = input->count;
  }
  if (rows < 0) rows = 1;
  const tfrt_tensor *starts = tfrt_input(context, 0), *limits = tfrt_input(context, 1);
  const tfrt_tensor *deltas = tfrt_input(context, 2);
  tfrt_tensor *splits, *values;
  TFRT_TRY(tfrt_output_vector(context, 0, *(const tfrt_dtype *)state, rows + 1, &splits));
  int64_t total = 0, length;
  tfrt_store_int(splits, 0, 0);
  for (int64_t row = 0; row < rows; row++) {
    tfrt_range range = tfrt_range_at(starts, limits, deltas, row);
    TFRT_TRY(tfrt_range_length(&range, &length));
    TFRT_REQUIRE(!__builtin_add_overflow(total, TFRT_MAX(length, 0), &total),
                 "the ranges have more than 2^63 elements");
    tfrt_store_int(splits, row + 1, total);
  }
  TFRT_TRY(tfrt_require_fits(total, splits->dtype, "the number of values"));
  TFRT_TRY(tfrt_output_vector(context, 1, starts->dtype, total, &values));
  for (int64_t row = 0; row < rows; row++) {
    tfrt_range range = tfrt_range_at(starts, limits, deltas, row);
    range.accumulates = true;
    int64_t first = tfrt_tensor_int_at(splits, row);
    tfrt_range_write(&range, values, first, tfrt_tensor_int_at(splits, row + 1) - first);
  }
  return NULL;
}

static tfrt_status range_prepare(tfrt_node *node, void *state) {
  *(tfrt_dtype *)state = tfrt_node_output_dtype(node, 0);
  return NULL;
}

/* The rows, at some level, that one index has led to. */
typedef struct {
  int64_t begin, end;
} span;

/* The splits of the spans' rows, laid end to end. Each span then moves down to the next level. */
static tfrt_status gather_splits(tfrt_context *context, size_t output, const tfrt_tensor *splits,
                                 span *spans, int64_t count, int64_t *rows) {
  tfrt_tensor *result;
  TFRT_TRY(tfrt_output_vector(context, output, splits->dtype, *rows + 1, &result));
  int64_t done = 0, total = 0;
  tfrt_store_int(result, 0, 0);
  for (span *s = spans; s < spans + count; s++) {
    span below = {tfrt_tensor_int_at(splits, s->begin), tfrt_tensor_int_at(splits, s->end)};
    TFRT_REQUIRE(below.end - below.begin < INT64_MAX - total, "the result is too large");
    for (int64_t row = s->begin; row < s->end; row++) {
      tfrt_store_int(result, ++done, total + (tfrt_tensor_int_at(splits, row + 1) - below.begin));
    }
    total += below.end - below.begin;
    *s = below;
  }
  *rows = total;
  return tfrt_require_fits(total, splits->dtype, "the number of values");
}

static tfrt_status gather_run(const void *state, tfrt_context *context) {
  (void)state;
  size_t depth = tfrt_input_count(context) - 2, output = 0;
  const tfrt_tensor *values = tfrt_input(context, depth), *indices = tfrt_input(context, depth + 1);
  TFRT_TRY(check_splits(context, depth, false));
  TFRT_TRY(tfrt_check_indices(indices, tfrt_input(context, 0)->count - 1, "indices"));
  TFRT_REQUIRE(tfrt_output_count(context) == depth + indices->rank,
               "OUTPUT_RAGGED_RANK does not suit indices of shape %s", TFRT_SHAPE_TEXT(indices));
  /* The inner axes of the indices become ragged ones with even rows. A scalar index drops one. */
  tfrt_dtype dtype = tfrt_input(context, 0)->dtype;
  TFRT_TRY(tfrt_require_fits(indices->count, dtype, "the number of indices"));
  for (int axis = 1; axis < indices->rank; axis++) {
    int64_t rows = tfrt_dims_product(indices->dims, 0, axis);
    tfrt_tensor *even;
    TFRT_REQUIRE(rows < INT64_MAX, "the result is too large");
    TFRT_TRY(tfrt_output_vector(context, output++, dtype, rows + 1, &even));
    for (int64_t i = 0; i <= rows; i++) tfrt_store_int(even, i, i * indices->dims[axis]);
  }

  span *spans;
  TFRT_TRY(TFRT_SCRATCH(context, spans, (size_t)indices->count));
  for (int64_t i = 0; i < indices->count; i++) {
    int64_t index = tfrt_tensor_int_at(indices, i);
    spans[i] = (span){index, index + 1};
  }
  int64_t rows = indices->count;
  for (size_t level = 0; level < depth; level++) {
    const tfrt_tensor *splits = tfrt_input(context, level);
    if (level || indices->rank) {
      TFRT_TRY(gather_splits(context, output++, splits, spans, indices->count, &rows));
      continue;
    }
    *spans =
        (span){tfrt_tensor_int_at(splits, spans->begin), tfrt_tensor_int_at(splits, spans->end)};
    rows = spans->end - spans->begin;
  }

  tfrt_shape shape;
  tfrt_tensor_get_shape(values, &shape);
  shape.dims[0] = rows;
  tfrt_tensor *result;
  TFRT_TRY(tfrt_output(context, output, values->dtype, shape.rank, shape.dims, &result));
  size_t size = tfrt_row_size(values, 1);
  char *to = result->data;
  for (const span *s = spans; result->count && s < spans + indices->count; s++) {
    size_t bytes = (size_t)(s->end - s->begin) * size;
    tfrt_move(to, (const char *)values->data + (size_t)s->begin * size, bytes);
    to += bytes;
  }
  return NULL;
}

/* The coordinates of every value: `rows[level]` is the row, at each level, that holds it. */
static void list_coordinates(const tfrt_context *context, int depth, int64_t *out) {
  const tfrt_tensor *values = tfrt_input(context, (size_t)depth);
  int rank = depth + values->rank;
  int64_t rows[TFRT_MAX_RANK + 1] = {0}, at[TFRT_MAX_RANK] = {0};
  int64_t inner = tfrt_dims_product(values->dims, 1, values->rank);
  for (; rows[depth] < values->dims[0]; rows[depth]++) {
    for (int level = depth; level-- > 0;) {
      const tfrt_tensor *splits = tfrt_input(context, (size_t)level);
      while (tfrt_tensor_int_at(splits, rows[level] + 1) <= rows[level + 1]) rows[level]++;
      at[level + 1] = rows[level + 1] - tfrt_tensor_int_at(splits, rows[level]);
    }
    at[0] = rows[0];
    for (int64_t i = 0; i < inner; i++, out += rank) {
      tfrt_move(out, at, (size_t)rank * sizeof *at);
      for (int axis = rank - 1; axis > depth && ++at[axis] == values->dims[axis - depth]; axis--) {
        at[axis] = 0;
      }
    }
  }
}

static tfrt_status to_sparse_run(const void *state, tfrt_context *context) {
  (void)state;
  size_t depth = tfrt_input_count(context) - 1;
  const tfrt_tensor *values = tfrt_input(context, depth);
  TFRT_TRY(check_splits(context, depth, true));
  tfrt_shape shape = {1, {tfrt_input(context, 0)->count - 1}};
  for (size_t level = 0; level < depth; level++) {
    const tfrt_tensor *splits = tfrt_input(context, level);
    int64_t widest = 0;
    for (int64_t i = 1; i < splits->count; i++) {
      int64_t width = tfrt_tensor_int_at(splits, i) - tfrt_tensor_int_at(splits, i - 1);
      widest = TFRT_MAX(widest, width);
    }
    TFRT_TRY(tfrt_shape_push(&shape, widest));
  }
  TFRT_TRY(tfrt_shape_append(&shape, values->dims + 1, values->rank - 1));
  tfrt_tensor *indices;
  TFRT_TRY(
      tfrt_output(context, 0, TFRT_INT64, 2, (int64_t[]){values->count, shape.rank}, &indices));
  if (values->count) list_coordinates(context, (int)depth, indices->data);
  TFRT_TRY(tfrt_output_ints(context, 2, TFRT_INT64, shape.dims, shape.rank));
  if (values->rank > 1) return tfrt_output_part(context, 1, depth, 0, 1, &values->count);
  tfrt_output_forward(context, 1, depth);
  return NULL;
}

const tfrt_kernel_def tfrt_ragged_kernels[] = {
    {.op = "RaggedRange",
     .dtypes = TFRT_INDEX_TYPES | TFRT_FLOAT_TYPES,
     .state_size = sizeof(tfrt_dtype),
     .prepare = range_prepare,
     .run = range_run},
    {.op = "RaggedGather", .run = gather_run},
    {.op = "RaggedTensorToSparse", .run = to_sparse_run},
    {0},
};
