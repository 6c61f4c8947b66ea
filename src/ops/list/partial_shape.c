/* Reading, comparing and merging shapes that are known in part. */
#include "ops/list/partial_shape.h"

#include "tensor/values.h"

tfrt_status tfrt_partial_from_type(tfrt_type type, tfrt_partial_shape *out_shape) {
  out_shape->rank = type.rank < 0 ? -1 : 0;
  return type.rank < 0 ? NULL : tfrt_shape_append(out_shape, type.dims, type.rank);
}

tfrt_status tfrt_partial_from_tensor(const tfrt_tensor *tensor, tfrt_partial_shape *out_shape) {
  TFRT_TRY(tfrt_tensor_to_shape(tensor, "element_shape", out_shape));
  if (tensor->rank == 0) {
    TFRT_REQUIRE(out_shape->dims[0] == -1, "a scalar element_shape must be -1, but is %lld",
                 (long long)out_shape->dims[0]);
    out_shape->rank = -1;
  }
  for (int i = 0; i < out_shape->rank; i++) {
    TFRT_REQUIRE(out_shape->dims[i] >= -1, "element_shape has the size %lld, which is below -1",
                 (long long)out_shape->dims[i]);
  }
  return NULL;
}

bool tfrt_partial_is_known(const tfrt_partial_shape *shape) {
  for (int i = 0; i < shape->rank; i++) {
    if (shape->dims[i] < 0) return false;
  }
  return shape->rank >= 0;
}

tfrt_shape_text tfrt_partial_format(const tfrt_partial_shape *shape) {
  return shape->rank < 0 ? (tfrt_shape_text){"of unknown rank"}
                         : tfrt_dims_format(shape->rank, shape->dims);
}

tfrt_status tfrt_partial_check(const tfrt_partial_shape *shape, int rank, const int64_t *dims) {
  if (shape->rank < 0 || rank < 0) return NULL;
  bool fits = shape->rank == rank;
  for (int i = 0; fits && i < rank; i++) {
    fits = shape->dims[i] == dims[i] || shape->dims[i] < 0 || dims[i] < 0;
  }
  TFRT_REQUIRE(fits, "shape %s does not fit the element shape %s",
               tfrt_dims_format(rank, dims).text, TFRT_SHAPE_TEXT(shape));
  return NULL;
}

tfrt_status tfrt_partial_merge(tfrt_partial_shape *shape, int rank, const int64_t *dims) {
  TFRT_TRY(tfrt_partial_check(shape, rank, dims));
  for (int i = 0; i < rank; i++) {
    if (shape->rank < 0 || shape->dims[i] < 0) shape->dims[i] = dims[i];
  }
  if (shape->rank < 0) shape->rank = rank;
  return NULL;
}

tfrt_status tfrt_partial_merge_rows(tfrt_partial_shape *shape, int rank, const int64_t *dims) {
  TFRT_REQUIRE(rank != 0, "elements that are joined along an axis cannot be scalars");
  return rank < 0 ? NULL : tfrt_partial_merge(shape, rank - 1, dims + 1);
}
