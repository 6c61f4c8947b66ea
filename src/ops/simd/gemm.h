/* The inner loops of the float32 matrix product. Kernels use ops/linear/product.h instead.
 *
 * The right operand is read as *panels*: runs of `lanes` columns. Any number of neighbouring panels
 * makes a register tile, so one packed layout serves a single row as well as many. */
#pragma once

#include "ops/simd/epilogue.h"

enum { TFRT_GEMM_MAX_ROWS = 6, TFRT_GEMM_MAX_PANELS = 8 };

/* c = epilogue(a * b), for a few panels and any number of rows. Strides count floats. */
typedef struct {
  size_t rows, depth, columns;

  /* Row i is at `a + i * a_stride`, unless there are `pieces`. Then it is the concatenation of
   * `pieces[i]`, `pieces[i + a_stride]` and so on, which have `piece_size` floats each, less the
   * first `piece_skip` floats. */
  const float *a;
  const void *const *pieces;
  size_t a_stride, piece_size, piece_skip;

  const float *b; /* Its last panel is read in full. */
  size_t b_stride, panel_stride;

  float *c;
  size_t c_stride;
  tfrt_epilogue epilogue;

  /* Memory to draw into the cache meanwhile. */
  const void *upcoming;
  size_t upcoming_size;
  size_t c_lead; /* Unless 0, so is the part of `c` that lies so far on from each tile. */
} tfrt_gemm_strip;

/* Element (i, j) is at `data[i * row_stride + j * column_stride]`. */
typedef struct {
  const void *data;
  size_t row_stride, column_stride;
} tfrt_matrix;

typedef struct {
  size_t lanes;
  /* The most rows that fit in the registers with that many panels. */
  uint8_t tile_rows[TFRT_GEMM_MAX_PANELS + 1];
  uint8_t fastest_rows; /* Of the tile that loads the least for each product. */

  void (*multiply)(const tfrt_gemm_strip *strip);

  /* Sets `out[i * out_stride]` to the dot product of `x` and row i of `rows`, for i below `count`.
   */
  void (*dots)(const float *x, const float *rows, size_t row_stride, size_t count, size_t depth,
               float *out, size_t out_stride);

  /* Copies a matrix to panels whose rows are contiguous, and fills the last one with zeros. */
  void (*pack)(tfrt_matrix from, size_t rows, size_t columns, float *to, size_t panel_stride);

  /* Copies a matrix to contiguous rows. */
  void (*copy)(tfrt_matrix from, size_t rows, size_t columns, float *to, size_t to_stride);
} tfrt_gemm_table;

TFRT_ISA_DECLARE(tfrt_gemm_table, tfrt_gemm);
