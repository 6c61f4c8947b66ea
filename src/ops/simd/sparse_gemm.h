/* The product of rows with many zeros, such as a rectifier leaves, and finite weights.
 *
 * It takes one row at a time, by one *wide panel* of TFRT_GEMM_MAX_PANELS vectors, and skips each
 * zero. The other terms are added in the order of a register tile's. */
#pragma once

#include "ops/simd/gemm.h"

enum { TFRT_FEWEST_MASK_BITS = 32, TFRT_MOST_MASK_BITS = 64 };

/* How many rows of a wide panel stay in the first cache, beside what streams through it. */
static inline size_t tfrt_chunk_depth(size_t panel_columns, long first_cache_bytes) {
  size_t needed = TFRT_MOST_MASK_BITS * panel_columns * sizeof(float) + (16 << 10);
  return (long)needed <= TFRT_MAX(first_cache_bytes, 32 << 10) ? TFRT_MOST_MASK_BITS
                                                               : TFRT_FEWEST_MASK_BITS;
}

/* Where a strip's rows have zeros. */
typedef struct {
  size_t chunk_depth;
  uint64_t *masks; /* For each chunk of the depth, one for each row. */
  /* If skipping pays: the nonzeros in the order of their use, each mask's made even by a zero. */
  float *terms;
  size_t mask_count, nonzeros;
} tfrt_survey;

/* `piece_size` is 0 without pieces. */
static inline size_t tfrt_most_masks(size_t rows, size_t depth, size_t piece_size) {
  return rows * (depth / TFRT_FEWEST_MASK_BITS + 1 + (piece_size ? depth / piece_size + 1 : 0));
}

/* With room for the widest vector behind them. */
#define TFRT_MOST_TERMS(rows, depth, masks) ((size_t)(rows) * (depth) + (masks) + 16)

typedef struct {
  /* The caller gives it a depth, and room for its masks and terms. It serves for any number of
   * panels. */
  void (*survey)(const tfrt_gemm_strip *strip, tfrt_survey *out_survey);

  /* The strip has one wide panel, which is read in full. */
  void (*multiply)(const tfrt_gemm_strip *strip, const tfrt_survey *survey);
} tfrt_sparse_gemm_table;

TFRT_ISA_DECLARE(tfrt_sparse_gemm_table, tfrt_sparse_gemm);
