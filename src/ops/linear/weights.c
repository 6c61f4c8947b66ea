/* Lays out and packs the weights of a product. */
#include "ops/linear/weights.h"

enum {
  LINE_FLOATS = TFRT_CACHE_LINE / sizeof(float),
  MAX_BLOCK_DEPTH = 512,
};

size_t tfrt_block_depth(size_t depth) {
  if (depth <= MAX_BLOCK_DEPTH) return depth;
  size_t blocks = TFRT_DIVIDE_UP(depth, MAX_BLOCK_DEPTH);
  return TFRT_ROUND_UP(TFRT_DIVIDE_UP(depth, blocks), LINE_FLOATS);
}

tfrt_weights tfrt_weights_layout(tfrt_isa isa, size_t count, size_t depth, size_t columns) {
  const tfrt_gemm_table *gemm = TFRT_ISA_SELECT(tfrt_gemm, isa);
  tfrt_weights layout = {.count = count, .depth = depth, .columns = columns};
  layout.block_depth = tfrt_block_depth(depth);
  layout.lanes = gemm->lanes;
  layout.panel_stride = layout.block_depth * gemm->lanes;
  layout.block_stride = TFRT_DIVIDE_UP(columns, gemm->lanes) * layout.panel_stride;
  layout.matrix_stride = TFRT_DIVIDE_UP(depth, layout.block_depth) * layout.block_stride;
  return layout;
}

tfrt_weights tfrt_weights_columns(const tfrt_weights *whole, size_t first, size_t end) {
  tfrt_weights part = *whole;
  size_t lane = first % whole->lanes;
  part.data += first / whole->lanes * whole->panel_stride + lane;
  part.columns = lane ? TFRT_MIN(end - first, whole->lanes - lane) : end - first;
  return part;
}

void tfrt_weights_pack(tfrt_isa isa, const tfrt_weights *layout, tfrt_matrix from,
                       const float *scale, float *to) {
  const tfrt_gemm_table *gemm = TFRT_ISA_SELECT(tfrt_gemm, isa);
  for (size_t k = 0; k < layout->depth; k += layout->block_depth, to += layout->block_stride) {
    tfrt_matrix block = from;
    block.data = (const float *)from.data + k * from.row_stride;
    gemm->pack(block, TFRT_MIN(layout->block_depth, layout->depth - k), layout->columns, scale, to,
               layout->panel_stride);
  }
}

typedef struct {
  const tfrt_engine *engine;
  const float *from;
  const tfrt_weights_view *view;
  const tfrt_weights *layout;
} packing;

static tfrt_status pack_all(void *argument, void **out_block) {
  const packing *job = argument;
  const tfrt_weights *layout = job->layout;
  const tfrt_weights_view *view = job->view;
  float *to = *out_block =
      tfrt_allocate_aligned(job->engine->memory, tfrt_weights_size(layout), sizeof(float));
  if (!to) return tfrt_out_of_memory();
  for (size_t i = 0; i < layout->count; i++) {
    tfrt_matrix from = {job->from + i * view->matrix_stride, view->row_stride, view->column_stride};
    tfrt_weights_pack(job->engine->isa, layout, from, NULL, to + i * layout->matrix_stride);
  }
  return NULL;
}

tfrt_status tfrt_weights_share(tfrt_node *node, tfrt_tensor *constant, tfrt_weights_view view,
                               tfrt_weights *out_weights) {
  *out_weights = tfrt_weights_layout(tfrt_node_isa(node), view.count, view.depth, view.columns);
  struct {
    char kind[8];
    size_t isa;
    tfrt_weights_view view;
  } key = {"panels", tfrt_node_isa(node), view};
  packing job = {node->environment->engine, constant->data, &view, out_weights};
  const void *block = NULL;
  TFRT_TRY(tfrt_node_share(node, constant, (tfrt_bytes){(const char *)&key, sizeof key}, pack_all,
                           &job, &block));
  out_weights->data = block;
  return NULL;
}

tfrt_status tfrt_weights_adopt(tfrt_node *node, size_t size, const float **out_data) {
  const tfrt_tensor *packed = tfrt_node_constant(node, 1);
  TFRT_REQUIRE(packed && packed->dtype == TFRT_FLOAT32 && (size_t)packed->count == size,
               "input 1 must be a constant of %zu packed weights", size);
  TFRT_REQUIRE(tfrt_node_input_dtype(node, 0) == TFRT_FLOAT32 &&
                   tfrt_node_output_dtype(node, 0) == TFRT_FLOAT32,
               "input 0 and the output must be float32");
  *out_data = packed->data;
  return NULL;
}
