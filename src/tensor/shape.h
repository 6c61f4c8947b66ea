/* Shapes, for building an output's and for messages. */
#pragma once

#include "base/bytes.h"
#include "base/memory.h"

typedef struct {
  int rank;
  int64_t dims[TFRT_MAX_RANK];
} tfrt_shape;

/* The refusal of a rank that is past `limit`: the runtime's max_rank, or TFRT_MAX_RANK. */
tfrt_status tfrt_rank_error(int64_t rank, uint32_t limit);

/* Fails past TFRT_MAX_RANK. */
tfrt_status tfrt_shape_append(tfrt_shape *shape, const int64_t *dims, int count);
tfrt_status tfrt_shape_push(tfrt_shape *shape, int64_t dim);

/* The number of elements. Fails on a rank past the limit, a negative size, or sizes whose product
 * overflows when zeros are left out; so no partial product of a tensor's dims can overflow. */
tfrt_status tfrt_dims_count(int rank, const int64_t *dims, int64_t *out_count);

/* The product of dims [begin, end) of a shape that tfrt_dims_count has accepted. */
static inline int64_t tfrt_dims_product(const int64_t *dims, int begin, int end) {
  int64_t product = 1;
  for (int i = begin; i < end; i++) product *= dims[i];
  return product;
}

static inline bool tfrt_dims_equal(int rank_a, const int64_t *a, int rank_b, const int64_t *b) {
  if (rank_a != rank_b) return false;
  for (int i = 0; i < rank_a; i++) {
    if (a[i] != b[i]) return false;
  }
  return true;
}

/* Maps an axis in [-rank, rank) to [0, rank). */
tfrt_status tfrt_axis_normalize(int64_t axis, int rank, int *out_axis);

typedef struct {
  char text[128];
} tfrt_shape_text;

tfrt_shape_text tfrt_dims_format(int rank, const int64_t *dims);

/* "[2,3]", for "%s", from anything with `rank` and `dims`. It lasts until the statement ends. */
#define TFRT_SHAPE_TEXT(shaped) (tfrt_dims_format((shaped)->rank, (shaped)->dims).text)
