/* Ops that give each empty row of a sparse or a ragged tensor one entry. */
#include <inttypes.h>

#include "ops/array/elements.h"
#include "ops/kernel_def.h"
#include "ops/sparse/sparse.h"

/* `counts` comes with the entries in each row, and is used up. */
static tfrt_status output_filled(tfrt_context *context, const tfrt_sparse *input, int64_t total,
                                 int64_t *counts, int64_t *out_places) {
  int64_t *indices, rank = input->rank;
  char *values;
  TFRT_TRY(tfrt_sparse_output(context, input, total, &indices, &values));
  size_t size = tfrt_element_size(input->values->dtype);
  for (int64_t row = 0, place = 0; row < input->dims[0]; row++) {
    int64_t count = counts[row];
    if (!count) {
      for (int64_t axis = 0; axis < rank; axis++) indices[place * rank + axis] = axis ? 0 : row;
      tfrt_move(values + (size_t)place * size, tfrt_input(context, 3)->data, size);
    }
    counts[row] = place;
    place += TFRT_MAX(count, 1);
  }
  for (int64_t i = 0; i < input->count; i++) {
    const int64_t *entry = (const int64_t *)input->indices->data + i * rank;
    int64_t place = out_places[i] = counts[entry[0]]++;
    tfrt_move(indices + place * rank, entry, (size_t)rank * sizeof *entry);
    tfrt_move(values + (size_t)place * size, tfrt_element_at(input->values, i), size);
  }
  return NULL;
}

static tfrt_status fill_empty_rows(tfrt_context *context, tfrt_sparse input) {
  TFRT_REQUIRE_RANK(tfrt_input(context, 3), 0, "default_value");
  int64_t rows = input.dims[0], *counts, total = input.count, last = 0;
  tfrt_tensor *are_empty, *places;
  TFRT_TRY(tfrt_output_vector(context, 2, TFRT_BOOL, rows, &are_empty));
  TFRT_TRY(tfrt_output_vector(context, 3, TFRT_INT64, input.count, &places));
  TFRT_TRY(TFRT_SCRATCH(context, counts, (size_t)rows));
  memset(counts, 0, (size_t)rows * sizeof *counts);
  bool rises = true;
  for (int64_t i = 0; i < input.count; i++) {
    int64_t row = ((const int64_t *)input.indices->data)[i * input.rank];
    TFRT_REQUIRE(row >= 0 && row < rows,
                 "indices[%" PRId64 "] is in row %" PRId64 ", which is not in [0, %" PRId64 ")", i,
                 row, rows);
    counts[row]++;
    rises &= row >= last;
    last = row;
  }
  for (int64_t row = 0; row < rows; row++) total += ((bool *)are_empty->data)[row] = !counts[row];
  if (!rises || total > input.count) {
    return output_filled(context, &input, total, counts, places->data);
  }
  for (int64_t i = 0; i < total; i++) ((int64_t *)places->data)[i] = i;
  tfrt_output_forward(context, 0, 0);
  tfrt_output_forward(context, 1, 1);
  return NULL;
}

static tfrt_status sparse_run(const void *state, tfrt_context *context) {
  (void)state;
  tfrt_sparse input;
  TFRT_TRY(tfrt_sparse_input(context, 0, 1, &input));
  TFRT_REQUIRE(input.rank > 0, "dense_shape must not be empty");
  return fill_empty_rows(context, input);
}

static tfrt_status ragged_run(const void *state, tfrt_context *context) {
  (void)state;
  const tfrt_tensor *rows = tfrt_input(context, 0), *values = tfrt_input(context, 1);
  TFRT_REQUIRE(rows->rank == 1 && tfrt_tensor_same_shape(rows, values),
               "value_rowids and values must be vectors of one length, but have shapes %s and %s",
               TFRT_SHAPE_TEXT(rows), TFRT_SHAPE_TEXT(values));
  TFRT_REQUIRE_RANK(tfrt_input(context, 2), 0, "nrows");
  return fill_empty_rows(context,
                         (tfrt_sparse){rows, values, rows->count, 1, tfrt_input(context, 2)->data});
}

const tfrt_kernel_def tfrt_fill_rows_kernels[] = {
    {.op = "SparseFillEmptyRows", .run = sparse_run},
    {.op = "RaggedFillEmptyRows", .run = ragged_run},
    {0},
};
