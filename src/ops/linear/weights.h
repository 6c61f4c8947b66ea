/* The right operand of a float32 product, packed for one instruction set. */
#pragma once

#include "ops/node.h"
#include "ops/simd/gemm.h"

/* A matrix is cut into blocks of `block_depth` rows, and those into panels, so that a product reads
 * it from start to end. */
typedef struct {
  const float *data;
  size_t count, depth, columns; /* `count` matrices. */
  size_t lanes, block_depth;
  size_t panel_stride, block_stride, matrix_stride;
} tfrt_weights;

/* The depth of the blocks in which a product of that depth is summed. */
size_t tfrt_block_depth(size_t depth);

/* A single long column is best read as it lies, in dot products. */
static inline bool tfrt_weights_are_worth_packing(size_t depth, size_t columns) {
  return columns > 1 || depth < TFRT_CACHE_LINE / sizeof(float);
}

/* The layout, with no `data` yet. No size is zero. */
tfrt_weights tfrt_weights_layout(tfrt_isa isa, size_t count, size_t depth, size_t columns);

/* In floats. A product that starts within a panel reads a little past the last. */
static inline size_t tfrt_weights_size(const tfrt_weights *layout) {
  return layout->count * layout->matrix_stride + TFRT_CACHE_LINE / sizeof(float);
}

/* The same weights from column `first` on, as far as one product can take them: up to `end`, but
 * only to the end of the panel if they start within one. */
tfrt_weights tfrt_weights_columns(const tfrt_weights *whole, size_t first, size_t end);

/* Packs one matrix at `to`. Each column is multiplied by its `scale`, unless that is NULL. */
void tfrt_weights_pack(tfrt_isa isa, const tfrt_weights *layout, tfrt_matrix from,
                       const float *scale, float *to);

/* Where the matrices lie in a tensor. */
typedef struct {
  size_t count, depth, columns;
  size_t matrix_stride, row_stride, column_stride;
} tfrt_weights_view;

/* Packs a float32 constant that has elements, once for all the model's kernels. */
tfrt_status tfrt_weights_share(tfrt_node *node, tfrt_tensor *constant, tfrt_weights_view view,
                               tfrt_weights *out_weights);

/* For a "fused." op, whose second input a pass has packed: checks that the op is all float32, and
 * that the input is a constant of `size` floats. */
tfrt_status tfrt_weights_adopt(tfrt_node *node, size_t size, const float **out_data);
