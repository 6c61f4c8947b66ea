#include "tensor/shape.h"

#include <inttypes.h>
#include <stdio.h>

tfrt_status tfrt_rank_error(int64_t rank, uint32_t limit) {
  return tfrt_invalid("a tensor of rank %" PRId64 " is past the limit of %u (%smax_rank)", rank,
                      limit, limit == TFRT_MAX_RANK ? "the highest " : "");
}

tfrt_status tfrt_shape_append(tfrt_shape *shape, const int64_t *dims, int count) {
  if (count > TFRT_MAX_RANK - shape->rank)
    return tfrt_rank_error((int64_t)shape->rank + count, TFRT_MAX_RANK);
  for (int i = 0; i < count; i++) shape->dims[shape->rank++] = dims[i];
  return NULL;
}

tfrt_status tfrt_shape_push(tfrt_shape *shape, int64_t dim) {
  return tfrt_shape_append(shape, &dim, 1);
}

tfrt_status tfrt_dims_count(int rank, const int64_t *dims, int64_t *out_count) {
  *out_count = 0;
  if (rank < 0 || rank > TFRT_MAX_RANK) return tfrt_rank_error(rank, TFRT_MAX_RANK);
  int64_t count = 1;
  bool is_empty = false;
  for (int i = 0; i < rank; i++) {
    TFRT_REQUIRE(dims[i] >= 0, "the shape %s has a negative size",
                 tfrt_dims_format(rank, dims).text);
    is_empty |= dims[i] == 0;
    TFRT_REQUIRE(dims[i] == 0 || !__builtin_mul_overflow(count, dims[i], &count),
                 "the shape %s has too many elements", tfrt_dims_format(rank, dims).text);
  }
  *out_count = is_empty ? 0 : count;
  return NULL;
}

tfrt_status tfrt_axis_normalize(int64_t axis, int rank, int *out_axis) {
  *out_axis = 0;
  TFRT_REQUIRE(axis >= -rank && axis < rank, "axis %" PRId64 " is not in [%d, %d)", axis, -rank,
               rank);
  *out_axis = (int)(axis < 0 ? axis + rank : axis);
  return NULL;
}

tfrt_shape_text tfrt_dims_format(int rank, const int64_t *dims) {
  if (rank < 0) return (tfrt_shape_text){"of unknown rank"};
  enum { LONGEST_END = sizeof ",-9223372036854775808...]" };
  tfrt_shape_text shape = {"["};
  int length = 1, i = 0;
  for (; i < rank && length + LONGEST_END <= (int)sizeof shape.text; i++) {
    length += sprintf(shape.text + length, "%s%" PRId64, i ? "," : "", dims[i]);
  }
  (void)snprintf(shape.text + length, sizeof shape.text - (size_t)length, i < rank ? "...]" : "]");
  return shape;
}
