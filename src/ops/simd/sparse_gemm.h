/* The product of rows with many zeros, such as a rectifier leaves, and finite weights.
 *
 * It takes one row at a time, by one *wide panel* of TFRT_GEMM_MAX_PANELS vectors, and skips each
 * zero. The other terms are added in the order of a register tile's. */
#pragma once

#include "ops/simd/gemm.h"

enum { TFRT_FEWEST_MASK_BITS = 32 };

/* The most words that a survey takes. `piece_size` is 0 without pieces. */
static inline size_t tfrt_survey_size(size_t rows, size_t depth, size_t piece_size) {
  return 1 + rows * (depth / TFRT_FEWEST_MASK_BITS + 1 + (piece_size ? depth / piece_size + 1 : 0));
}

typedef struct {
  /* Notes where the strip's rows have zeros, for any number of panels. */
  void (*survey)(const tfrt_gemm_strip *strip, uint64_t *out_survey);

  /* The strip has at most one wide panel, which is read in full. Its strides are not used. */
  void (*multiply)(const tfrt_gemm_strip *strip, const uint64_t *survey);
} tfrt_sparse_gemm_table;

TFRT_ISA_DECLARE(tfrt_sparse_gemm_table, tfrt_sparse_gemm);
