/* Vector loops that reduce float32 along an axis. No length is 0. */
#pragma once

#include "ops/math/binary.h"
#include "ops/simd/isa.h"

/* Reduces each of `rows` contiguous rows to one element. */
typedef void tfrt_reduce_rows_fn(size_t rows, size_t length, const void *input, void *output);

/* Reduces `rows` rows, `stride` elements apart, to one of `width` elements. */
typedef void tfrt_reduce_columns_fn(size_t rows, size_t width, size_t stride, const void *input,
                                    void *output);

typedef struct {
  /* For ADD, MUL, MIN and MAX. */
  tfrt_reduce_rows_fn *rows[TFRT_BINARY_MAX + 1];
  tfrt_reduce_columns_fn *columns[TFRT_BINARY_MAX + 1];
  /* The position of the first of a row's largest values times `sign`, which is 1 or -1. A NaN never
   * wins; without any other value the result is 0. */
  size_t (*first_largest)(size_t length, const float *row, float sign);
} tfrt_reduce_table;

TFRT_ISA_DECLARE(tfrt_reduce_table, tfrt_reduce);
