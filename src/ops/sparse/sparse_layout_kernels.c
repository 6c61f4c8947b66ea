/* Ops that make a sparse tensor from others, by moving or dropping entries. */
#include <inttypes.h>

#include "ops/array/elements.h"
#include "ops/index/gather.h"
#include "ops/index/order.h"
#include "ops/prepare.h"
#include "ops/sparse/sparse.h"

/* Gives -1 its value in `to`, and checks that the two shapes hold as many elements. */
static tfrt_status settle_shape(const tfrt_shape *from, tfrt_shape *to) {
  tfrt_shape known = *to;
  int unknown = -1;
  for (int i = to->rank; i-- > 0;) unknown = to->dims[i] == -1 ? i : unknown;
  if (unknown >= 0) known.dims[unknown] = 1;
  int64_t total, product;
  TFRT_TRY(tfrt_dims_count(from->rank, from->dims, &total));
  TFRT_TRY(tfrt_dims_count(known.rank, known.dims, &product));
  TFRT_REQUIRE(unknown < 0 ? product == total : product && total % product == 0,
               "cannot reshape a sparse tensor of shape %s to %s", TFRT_SHAPE_TEXT(from),
               TFRT_SHAPE_TEXT(to));
  if (unknown >= 0) to->dims[unknown] = total / product;
  return NULL;
}

static tfrt_status reshape_run(const void *state, tfrt_context *context) {
  (void)state;
  const tfrt_tensor *indices = tfrt_input(context, 0);
  tfrt_shape from, to;
  TFRT_REQUIRE_RANK(tfrt_input(context, 1), 1, "input_shape");
  TFRT_REQUIRE_RANK(tfrt_input(context, 2), 1, "new_shape");
  TFRT_TRY(tfrt_tensor_to_shape(tfrt_input(context, 1), "input_shape", &from));
  TFRT_TRY(tfrt_tensor_to_shape(tfrt_input(context, 2), "new_shape", &to));
  TFRT_REQUIRE(indices->rank == 2 && indices->dims[1] == from.rank,
               "the indices must have shape [n,%d], but have shape %s", from.rank,
               TFRT_SHAPE_TEXT(indices));
  TFRT_TRY(settle_shape(&from, &to));
  TFRT_TRY(tfrt_output_ints(context, 1, TFRT_INT64, to.dims, to.rank));
  if (tfrt_dims_equal(from.rank, from.dims, to.rank, to.dims)) {
    tfrt_output_forward(context, 0, 0);
    return NULL;
  }
  int64_t count = indices->dims[0];
  TFRT_REQUIRE(!count || tfrt_dims_product(to.dims, 0, to.rank),
               "a sparse tensor of shape %s cannot have entries", TFRT_SHAPE_TEXT(&from));
  tfrt_tensor *result;
  TFRT_TRY(tfrt_output(context, 0, TFRT_INT64, 2, (int64_t[]){count, to.rank}, &result));
  const uint64_t *in = indices->data;
  int64_t *out = result->data;
  for (int64_t i = 0; i < count && to.rank; i++, out += to.rank) {
    uint64_t flat = 0;
    for (int axis = 0; axis < from.rank; axis++) flat = flat * (uint64_t)from.dims[axis] + *in++;
    int64_t rest = (int64_t)flat;
    for (int axis = to.rank - 1; axis > 0; rest /= to.dims[axis--])
      out[axis] = rest % to.dims[axis];
    out[0] = rest;
  }
  return NULL;
}

static bool is_ordered(const int64_t *indices, int64_t count, int rank) {
  for (int64_t i = 1; i < count; i++) {
    const int64_t *before = indices + (i - 1) * rank, *after = before + rank;
    int axis = 0;
    while (axis < rank && before[axis] == after[axis]) axis++;
    if (axis < rank && before[axis] > after[axis]) return false;
  }
  return true;
}

/* Outputs these entries in row-major order: a stable sort on each axis, the last first. */
static tfrt_status output_sorted(tfrt_context *context, const tfrt_sparse *model,
                                 const int64_t *indices, const void *values, int64_t count) {
  size_t n = (size_t)count, rank = (size_t)model->rank;
  tfrt_keyed *items;
  int64_t *order, *sorted_indices;
  char *sorted_values;
  TFRT_TRY(TFRT_SCRATCH(context, items, 2 * n));
  TFRT_TRY(TFRT_SCRATCH(context, order, n));
  TFRT_TRY(tfrt_sparse_output(context, model, count, &sorted_indices, &sorted_values));
  for (size_t i = 0; i < n; i++) items[i].index = (int64_t)i;
  for (size_t axis = is_ordered(indices, count, model->rank) ? 0 : rank; axis-- > 0;) {
    for (size_t i = 0; i < n; i++) {
      items[i].key = tfrt_int_key(indices[(size_t)items[i].index * rank + axis]);
    }
    tfrt_sort_keyed(items, items + n, n);
  }
  for (size_t i = 0; i < n; i++) order[i] = items[i].index;
  tfrt_gather_rows(context, sorted_indices, indices, rank * sizeof *indices, order, n);
  tfrt_gather_rows(context, sorted_values, values, tfrt_row_size(model->values, 1), order, n);
  return NULL;
}

static tfrt_status reorder_run(const void *state, tfrt_context *context) {
  (void)state;
  tfrt_sparse input;
  TFRT_TRY(tfrt_sparse_input(context, 0, 1, &input));
  if (!is_ordered(input.indices->data, input.count, input.rank)) {
    return output_sorted(context, &input, input.indices->data, input.values->data, input.count);
  }
  tfrt_output_forward(context, 0, 0);
  tfrt_output_forward(context, 1, 1);
  return NULL;
}

static tfrt_status concat_run(const void *state, tfrt_context *context) {
  size_t pieces = tfrt_input_count(context) / 3;
  tfrt_sparse first, piece;
  TFRT_TRY(tfrt_sparse_input(context, 0, pieces, &first));
  int axis, rank = first.rank;
  TFRT_TRY(tfrt_axis_normalize(*(const int64_t *)state, rank, &axis));
  int64_t count = 0, *indices, dims[TFRT_MAX_RANK];
  for (size_t i = 0; i < pieces; i++) count += tfrt_input(context, pieces + i)->count;
  size_t size = tfrt_element_size(first.values->dtype);
  char *values = tfrt_scratch(context, (size_t)count, size);
  if (!values) return tfrt_out_of_memory();
  TFRT_TRY(TFRT_SCRATCH(context, indices, (size_t)(count * rank)));
  memcpy(dims, first.dims, (size_t)rank * sizeof *dims);

  int64_t done = 0, offset = 0;
  for (size_t i = 0; i < pieces; i++, done += piece.count) {
    TFRT_TRY(tfrt_sparse_input(context, i, pieces, &piece));
    if (piece.rank == rank) dims[axis] = piece.dims[axis];
    TFRT_REQUIRE(tfrt_dims_equal(piece.rank, piece.dims, rank, dims),
                 "input %zu has shape %s, which must equal the first's, %s, but on axis %d", i,
                 TFRT_SHAPE_TEXT(&piece), TFRT_SHAPE_TEXT(&first), axis);
    tfrt_copy(indices + done * rank, piece.indices->data, tfrt_tensor_size(piece.indices));
    tfrt_copy(values + (size_t)done * size, piece.values->data, tfrt_tensor_size(piece.values));
    for (int64_t j = done; j < done + piece.count; j++) {
      ((uint64_t *)indices)[j * rank + axis] += (uint64_t)offset;
    }
    TFRT_REQUIRE(!__builtin_add_overflow(offset, dims[axis], &offset),
                 "the sizes on axis %d overflow", axis);
  }
  dims[axis] = offset;
  TFRT_TRY(tfrt_output_ints(context, 2, TFRT_INT64, dims, rank));
  return output_sorted(context, &first, indices, values, count);
}

static tfrt_status slice_run(const void *state, tfrt_context *context) {
  (void)state;
  tfrt_sparse input;
  TFRT_TRY(tfrt_sparse_input(context, 0, 1, &input));
  const tfrt_tensor *starts = tfrt_input(context, 3), *sizes = tfrt_input(context, 4);
  int rank = input.rank;
  TFRT_REQUIRE(starts->rank == 1 && starts->count == rank && tfrt_tensor_same_shape(starts, sizes),
               "start and size must be vectors of length %d, but have shapes %s and %s", rank,
               TFRT_SHAPE_TEXT(starts), TFRT_SHAPE_TEXT(sizes));
  const int64_t *start = starts->data, *size = sizes->data, *indices = input.indices->data;
  int64_t dims[TFRT_MAX_RANK], *kept, count = 0;
  for (int axis = 0; axis < rank; axis++) {
    TFRT_REQUIRE(start[axis] >= 0 && size[axis] >= 0, "start %s and size %s must not be negative",
                 tfrt_dims_format(rank, start).text, tfrt_dims_format(rank, size).text);
    dims[axis] = TFRT_MAX(0, TFRT_MIN(size[axis], input.dims[axis] - start[axis]));
  }
  TFRT_TRY(TFRT_SCRATCH(context, kept, (size_t)input.count));
  for (int64_t i = 0; i < input.count; i++) {
    bool is_inside = true;
    for (int axis = 0; axis < rank; axis++) {
      int64_t index = indices[i * rank + axis];
      is_inside &= index >= start[axis] && index - start[axis] < size[axis];
    }
    if (is_inside) kept[count++] = i;
  }
  int64_t *out;
  char *values;
  TFRT_TRY(tfrt_sparse_output(context, &input, count, &out, &values));
  for (int64_t i = 0; i < count; i++) {
    for (int axis = 0; axis < rank; axis++) *out++ = indices[kept[i] * rank + axis] - start[axis];
  }
  tfrt_gather_rows(context, values, input.values->data, tfrt_row_size(input.values, 1), kept,
                   (size_t)count);
  return tfrt_output_ints(context, 2, TFRT_INT64, dims, rank);
}

const tfrt_kernel_def tfrt_sparse_layout_kernels[] = {
    {.op = "SparseReshape", .run = reshape_run},
    {.op = "SparseReorder", .run = reorder_run},
    {.op = "SparseConcat", TFRT_INT_ATTR_STATE("concat_dim"), .run = concat_run},
    {.op = "SparseSlice", .run = slice_run},
    {0},
};
