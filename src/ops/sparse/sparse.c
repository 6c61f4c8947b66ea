/* A sparse tensor, as three of a kernel's inputs hold it. */
#include "ops/sparse/sparse.h"

tfrt_status tfrt_sparse_input(const tfrt_context *context, size_t first, size_t step,
                              tfrt_sparse *out_sparse) {
  const tfrt_tensor *indices = tfrt_input(context, first);
  const tfrt_tensor *values = tfrt_input(context, first + step);
  const tfrt_tensor *shape = tfrt_input(context, first + 2 * step);
  TFRT_REQUIRE(indices->rank == 2 && values->rank == 1 && shape->rank == 1 &&
                   indices->dims[0] == values->count && indices->dims[1] == shape->count,
               "a sparse tensor's indices, values and shape must have shapes [n,r], [n] and [r], "
               "but have %s, %s and %s",
               TFRT_SHAPE_TEXT(indices), TFRT_SHAPE_TEXT(values), TFRT_SHAPE_TEXT(shape));
  if (shape->count > TFRT_MAX_RANK) return tfrt_rank_error(shape->count, TFRT_MAX_RANK);
  *out_sparse = (tfrt_sparse){indices, values, values->count, (int)shape->count, shape->data};
  for (int i = 0; i < out_sparse->rank; i++) {
    TFRT_REQUIRE(out_sparse->dims[i] >= 0, "the sparse tensor's shape, %s, has a negative size",
                 TFRT_SHAPE_TEXT(out_sparse));
  }
  return NULL;
}

tfrt_status tfrt_sparse_output(tfrt_context *context, const tfrt_sparse *model, int64_t count,
                               int64_t **out_indices, char **out_values) {
  tfrt_tensor *indices, *values;
  TFRT_TRY(tfrt_output(context, 0, TFRT_INT64, model->indices->rank,
                       (int64_t[]){count, model->rank}, &indices));
  TFRT_TRY(tfrt_output_vector(context, 1, model->values->dtype, count, &values));
  *out_indices = indices->data;
  *out_values = values->data;
  return NULL;
}
