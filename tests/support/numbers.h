/* For tests that compare kernels with plain loops in float64. */
#pragma once

#include "ops/math/convert.h"
#include "support/op_test.h"
#include "tensor/values.h"

/* Registers a test that runs once for each instruction set of this CPU, with that in `_i`. */
#define ADD_ISA_TEST(tests, name) tcase_add_loop_test(tests, name, 0, (int)tfrt_isa_best() + 1)

static inline void use_isa(int isa) { test_environment()->engine->isa = (tfrt_isa)isa; }

static inline test_dims dims_of(const tfrt_shape *shape) {
  return (test_dims){shape->rank, shape->dims};
}

/* A copy in another dtype. */
static inline tfrt_tensor *as_dtype(const tfrt_tensor *tensor, tfrt_dtype dtype) {
  tfrt_tensor *copy = ZEROS(dtype, ((test_dims){tensor->rank, tensor->dims}));
  tfrt_convert((size_t)tensor->count, tensor->dtype, tensor->data, dtype, copy->data);
  return copy;
}

/* Mostly small sizes, and now and then one that spans vectors or blocks. */
static inline tfrt_shape random_shape(int rank, int64_t largest_count) {
  static const int64_t sizes[] = {1, 1, 2, 2, 3, 3, 5, 8, 9, 16, 33, 130, 257, 1100};
  tfrt_shape shape = {.rank = rank};
  for (int64_t axis = 0, count = 1; axis < rank; count *= shape.dims[axis++]) {
    shape.dims[axis] = sizes[test_random_between(0, TFRT_COUNT_OF(sizes) - 1)];
    if (count * shape.dims[axis] > largest_count) shape.dims[axis] = 1;
  }
  return shape;
}

/* A shape that broadcasts to `whole`. */
static inline tfrt_shape random_part_of(const tfrt_shape *whole) {
  tfrt_shape shape = {.rank = test_random() % 2 ? whole->rank
                                                : (int)test_random_between(0, whole->rank)};
  for (int i = 0; i < shape.rank; i++) {
    shape.dims[i] = test_random() % 4 ? whole->dims[whole->rank - shape.rank + i] : 1;
  }
  return shape;
}

/* The element of `part` that broadcasting puts under element `position` of `whole`. */
static inline int64_t position_under(const tfrt_tensor *part, const tfrt_tensor *whole,
                                     int64_t position) {
  int64_t offset = 0, stride = 1;
  for (int back = 1; back <= part->rank; back++) {
    int64_t size = part->dims[part->rank - back], whole_size = whole->dims[whole->rank - back];
    if (size > 1) offset += position % whole_size * stride;
    stride *= size;
    position /= whole_size;
  }
  return offset;
}

/* About two roundings in that dtype. */
static inline double tolerance_of(tfrt_dtype dtype) {
  return dtype == TFRT_BFLOAT16  ? 1e-2
         : dtype == TFRT_FLOAT16 ? 1e-3
         : dtype == TFRT_FLOAT32 ? 1e-6
                                 : 1e-14;
}
