/* Random tensors, and a plain element-by-element reference for ops that only move elements. */
#pragma once

#include "ops/array/elements.h"
#include "support/op_test.h"

enum { TRIALS = 150 };

#define ASSERT_INVALID(text, ...) ASSERT_FAILS(TRY_RUN(__VA_ARGS__), TFRT_INVALID_ARGUMENT, text)

static inline test_dims dims_of(const tfrt_shape *shape) {
  return (test_dims){shape->rank, shape->dims};
}

static inline tfrt_tensor *vector_of(const int64_t *values, int count) {
  return test_tensor(TFRT_INT64, DIMS(count), values, (size_t)count);
}

static inline tfrt_tensor *int_scalar(int64_t value) { return I32(SCALAR, (int32_t)value); }

/* Mostly tiny, sometimes empty; now and then two axes are long enough for tiles and threads. */
static inline tfrt_shape random_shape(int min_rank) {
  tfrt_shape shape = {.rank = (int)test_random_between(min_rank, 4)};
  for (int i = 0; i < shape.rank; i++) {
    shape.dims[i] = test_random_between(0, 30) ? test_random_between(1, 4) : 0;
  }
  for (int i = test_random_between(0, 5) ? 2 : 0; i < 2 && shape.rank; i++) {
    shape.dims[test_random_between(0, shape.rank - 1)] = test_random_between(15, 80);
  }
  return shape;
}

/* One of each element size. */
static inline tfrt_dtype random_dtype(void) {
  static const tfrt_dtype dtypes[] = {TFRT_UINT8, TFRT_INT16, TFRT_FLOAT32, TFRT_INT64,
                                      TFRT_COMPLEX128};
  return dtypes[test_random_between(0, 4)];
}

static inline tfrt_tensor *random_tensor(const tfrt_shape *shape) {
  return test_random_tensor(random_dtype(), dims_of(shape));
}

static inline int64_t flatten(const tfrt_tensor *tensor, const int64_t *at) {
  int64_t index = 0;
  for (int i = 0; i < tensor->rank; i++) index = index * tensor->dims[i] + at[i];
  return index;
}

/* Turns an element's coordinates in the result into those in the input. False means a zero. */
typedef bool source_fn(const void *rule, const tfrt_tensor *input, int64_t *at);

static inline tfrt_tensor *rearranged(const tfrt_tensor *input, const tfrt_shape *shape,
                                      source_fn *source, const void *rule) {
  tfrt_tensor *result = ZEROS(input->dtype, dims_of(shape));
  for (int64_t i = 0; i < result->count; i++) {
    int64_t at[TFRT_MAX_RANK], rest = i;
    for (int axis = shape->rank; axis-- > 0; rest /= shape->dims[axis]) {
      at[axis] = rest % shape->dims[axis];
    }
    if (!source(rule, input, at)) continue;
    memcpy(tfrt_element_at(result, i), tfrt_element_at(input, flatten(input, at)),
           tfrt_element_size(input->dtype));
  }
  return result;
}
