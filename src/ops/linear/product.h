/* The matrix product behind MatMul, Einsum and the convolutions: c = epilogue(a * b), for strided
 * operands, in batches, split over the workers. Strides count elements. */
#pragma once

#include "executor/taping.h"
#include "ops/linear/weights.h"

/* One loop around the product, and how far each step of it moves the operands. */
typedef struct {
  size_t count;
  size_t a, b, c; /* For packed weights, `b` counts matrices. An addend moves with `c`. */
} tfrt_batch_axis;

/* A left operand that exists only as pieces of some tensor, such as a convolution's windows. */
typedef struct tfrt_row_source {
  size_t piece_size; /* It divides the depth. */
  /* Elements of `spare` that `find` may use for each row, to build pieces in. */
  size_t spare_per_row;
  /* Points `out_pieces[p * count + i]` at piece p of row `first + i`. `a` is the product's. */
  void (*find)(const struct tfrt_row_source *source, const void *a, size_t first, size_t count,
               void *spare, const void **out_pieces);
} tfrt_row_source;

typedef struct {
  tfrt_dtype dtype; /* One that tfrt_compute_dtype returns. */
  size_t rows, depth, columns;

  tfrt_matrix a;
  const tfrt_row_source *source; /* If set, a's strides do not count. */

  tfrt_matrix b;
  const tfrt_weights *weights; /* If set, it stands for `b`. Only for float32. */

  void *c; /* Its rows are contiguous. It overlaps neither operand. */
  size_t c_stride;
  tfrt_epilogue epilogue; /* Only for float32. */

  const tfrt_batch_axis *batch; /* Outermost first. */
  int batch_rank;
} tfrt_product;

/* Takes scratch memory from `context`, and fails only for want of it. */
tfrt_status tfrt_product_run(tfrt_context *context, const tfrt_product *product);

/* False unless it is one small product of float32 matrices. */
bool tfrt_product_tape(tfrt_taping *taping, const tfrt_product *product);

/* For a product inside a parallel loop: runs on this thread alone, in the caller's `scratch`, which
 * starts on a cache line. With contiguous rows and packed weights, it needs no more for fewer rows,
 * and none unless the panels are wide. */
size_t tfrt_product_scratch_size(tfrt_isa isa, const tfrt_product *product);
void tfrt_product_run_here(tfrt_isa isa, const tfrt_product *product, void *scratch);

/* Appends a loop to `axes`, or joins it to the last, or drops it if it has one step. */
void tfrt_batch_append(tfrt_batch_axis *axes, int *rank, tfrt_batch_axis axis);

/* Turns the innermost loop into more rows, if it shares `b` and the rows line up. */
void tfrt_product_fold_batch(tfrt_product *product);
