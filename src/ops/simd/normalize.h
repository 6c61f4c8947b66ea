/* Vector loops that normalise each of several contiguous float32 rows. `length` is not 0, and
 * `output` may be `input`. */
#pragma once

#include "ops/simd/isa.h"

typedef struct {
  void (*softmax)(size_t rows, size_t length, const float *input, float *output);
  void (*log_softmax)(size_t rows, size_t length, const float *input, float *output);
  /* (x - mean) / sqrt(variance + epsilon) * scale + offset. Either of those rows may be NULL. */
  void (*layer_norm)(size_t rows, size_t length, const float *input, const float *scale,
                     const float *offset, float epsilon, float *output);
} tfrt_normalize_table;

TFRT_ISA_DECLARE(tfrt_normalize_table, tfrt_normalize);
