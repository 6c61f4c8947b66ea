/* The right operand of a float32 product, packed for one instruction set. */
#pragma once

#include "ops/node.h"
#include "ops/simd/gemm.h"

/* A matrix is cut into blocks of `block_depth` rows, and those into panels, so that a product reads
 * it from start to end. */
typedef struct {
  const float *data;
  size_t count, depth, columns; /* `count` matrices. */
  size_t panel_columns, block_depth;
  bool is_wide;       /* The panels are those of ops/simd/sparse_gemm.h. */
  size_t chunk_depth; /* For those. */
  size_t panel_stride, block_stride, matrix_stride;
} tfrt_weights;

enum { TFRT_MAX_BLOCK_DEPTH = 512 };

/* The depth of the blocks in which a product of that depth is summed. */
size_t tfrt_block_depth(size_t depth);

/* A single long column is best read as it lies, in dot products. */
static inline bool tfrt_weights_are_worth_packing(size_t depth, size_t columns) {
  return columns > 1 || depth < TFRT_CACHE_LINE / sizeof(float);
}

/* Whether wide panels repay rows that are about half zeros. */
bool tfrt_weights_suit_wide_panels(tfrt_isa isa, size_t depth, size_t columns);

/* In floats. A product that starts within a panel reads a little past the last. */
static inline size_t tfrt_weights_size(const tfrt_weights *layout) {
  return layout->count * layout->matrix_stride +
         TFRT_MAX(layout->panel_columns, TFRT_CACHE_LINE / sizeof(float));
}

/* The same weights from column `first` on, as far as one product can take them: up to `end`, but
 * only to the end of the panel if they start within one. */
tfrt_weights tfrt_weights_columns(const tfrt_weights *whole, size_t first, size_t end);

/* Where the matrices lie in a tensor. */
typedef struct {
  size_t count, depth, columns;
  size_t matrix_stride, row_stride, column_stride;
  size_t is_wide; /* No bool, since views are compared as bytes. */
} tfrt_weights_view;

/* The layout, with no `data` yet. No size is zero, and the strides do not count. */
tfrt_weights tfrt_weights_layout(tfrt_isa isa, const tfrt_weights_view *view);

static inline tfrt_weights_view tfrt_matrix_view(size_t depth, size_t columns, bool is_transposed) {
  return (tfrt_weights_view){
      1, depth, columns, 0, is_transposed ? 1 : columns, is_transposed ? depth : 1};
}

/* Fills in the tfrt_weights_size floats at `to`. Unpacking gives back the very same bits. */
void tfrt_weights_pack(tfrt_isa isa, const tfrt_weights_view *view, const float *from, float *to);
void tfrt_weights_unpack(tfrt_isa isa, const tfrt_weights_view *view, const float *from, float *to);

/* Packs likewise, into new memory, with the help of idle workers. */
void tfrt_weights_pack_with_workers(const tfrt_engine *engine, const tfrt_weights_view *view,
                                    const float *from, float *to);

/* A "fused." op with the attribute "packed_shape" has its weights, input 1, already packed. */
static inline bool tfrt_weights_are_packed(const tfrt_node *node) {
  return !node->op->def && tfrt_node_has(node, "packed_shape");
}

/* If this attribute is true, a "fused." op's input has many zeros, and its weights are all finite.
 */
#define TFRT_SKIPS_ZEROS "skips_zeros"

/* The unpacked shape of input 1, or false unless that is a float32 constant with elements. */
bool tfrt_weights_shape(tfrt_node *node, tfrt_shape *out_shape);

/* That constant, packed once for all the model's kernels. */
tfrt_status tfrt_weights_prepare(tfrt_node *node, tfrt_weights_view view,
                                 tfrt_weights *out_weights);
