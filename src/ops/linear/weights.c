/* Lays out and packs the weights of a product. */
#include "ops/linear/weights.h"

#include "executor/prefault.h"
#include "ops/simd/sparse_gemm.h"

enum {
  LINE_FLOATS = TFRT_CACHE_LINE / sizeof(float),
  MIN_WIDE_DEPTH = 64,
  FEWEST_SHARED_FLOATS = 32 << 10,
};

size_t tfrt_block_depth(size_t depth) {
  if (depth <= TFRT_MAX_BLOCK_DEPTH) return depth;
  size_t blocks = TFRT_DIVIDE_UP(depth, TFRT_MAX_BLOCK_DEPTH);
  return TFRT_ROUND_UP(TFRT_DIVIDE_UP(depth, blocks), LINE_FLOATS);
}

static size_t panel_columns(tfrt_isa isa, bool is_wide) {
  return TFRT_ISA_SELECT(tfrt_gemm, isa)->lanes * (is_wide ? TFRT_GEMM_MAX_PANELS : 1);
}

bool tfrt_weights_suit_wide_panels(tfrt_isa isa, size_t depth, size_t columns) {
  size_t padded = TFRT_ROUND_UP(columns, panel_columns(isa, true));
  /* Cores with narrow vectors can multiply far more often than they can load. */
  return isa != TFRT_ISA_PORTABLE && depth >= MIN_WIDE_DEPTH && padded - columns <= padded / 8;
}

tfrt_weights tfrt_weights_layout(tfrt_isa isa, const tfrt_weights_view *view) {
  tfrt_weights layout = {.count = view->count,
                         .depth = view->depth,
                         .columns = view->columns,
                         .panel_columns = panel_columns(isa, view->is_wide),
                         .block_depth = tfrt_block_depth(view->depth),
                         .is_wide = view->is_wide};
  layout.panel_stride = layout.block_depth * layout.panel_columns;
  layout.block_stride = TFRT_DIVIDE_UP(view->columns, layout.panel_columns) * layout.panel_stride;
  layout.matrix_stride = TFRT_DIVIDE_UP(view->depth, layout.block_depth) * layout.block_stride;
  return layout;
}

tfrt_weights tfrt_weights_columns(const tfrt_weights *whole, size_t first, size_t end) {
  tfrt_weights part = *whole;
  size_t lane = first % whole->panel_columns;
  part.data += first / whole->panel_columns * whole->panel_stride + lane;
  part.columns = lane ? TFRT_MIN(end - first, whole->panel_columns - lane) : end - first;
  return part;
}

typedef struct {
  const tfrt_gemm_table *gemm;
  const tfrt_weights_view *view;
  tfrt_weights layout;
  const float *from;
  float *to;
} packing;

static void pack_wide_panels(const packing *job, tfrt_matrix block, size_t depth, size_t columns,
                             float *to) {
  size_t width = job->layout.panel_columns, panel_stride = job->layout.panel_stride;
  if (columns % width) memset(to + columns / width * panel_stride, 0, panel_stride * sizeof(float));
  /* A few rows at a time, so that each is read once, from end to end. */
  size_t band = block.column_stride == 1 ? 8 : depth;
  for (size_t k = 0; k < depth; k += band) {
    for (size_t j = 0; j < columns; j += width) {
      tfrt_matrix part = block;
      part.data = (const float *)block.data + k * block.row_stride + j * block.column_stride;
      job->gemm->copy(part, TFRT_MIN(band, depth - k), TFRT_MIN(columns - j, width),
                      to + j / width * panel_stride + k * width, width);
    }
  }
}

/* Part of the block that starts at row `k`. A panel starts at column `first`. */
static void pack_columns(const packing *job, size_t matrix, size_t k, size_t first,
                         size_t columns) {
  const tfrt_weights_view *view = job->view;
  const tfrt_weights *layout = &job->layout;
  tfrt_matrix block = {
      job->from + matrix * view->matrix_stride + k * view->row_stride + first * view->column_stride,
      view->row_stride, view->column_stride};
  float *to = job->to + matrix * layout->matrix_stride +
              k / layout->block_depth * layout->block_stride + first * layout->block_depth;
  size_t depth = TFRT_MIN(layout->block_depth, view->depth - k);
  if (depth < layout->block_depth) {
    memset(to, 0,
           TFRT_ROUND_UP(columns, layout->panel_columns) * layout->block_depth * sizeof(float));
  }
  if (layout->is_wide) {
    pack_wide_panels(job, block, depth, columns, to);
  } else {
    job->gemm->pack(block, depth, columns, to, layout->panel_stride);
  }
}

static packing packing_of(tfrt_isa isa, const tfrt_weights_view *view, const float *from,
                          float *to) {
  return (packing){TFRT_ISA_SELECT(tfrt_gemm, isa), view, tfrt_weights_layout(isa, view), from, to};
}

static void clear_tail(const packing *job) {
  size_t used = job->layout.count * job->layout.matrix_stride;
  memset(job->to + used, 0, (tfrt_weights_size(&job->layout) - used) * sizeof(float));
}

/* Panels are counted in the order in which they lie. */
static void pack_panels(void *argument, size_t begin, size_t end, size_t participant) {
  (void)participant;
  const packing *job = argument;
  const tfrt_weights *layout = &job->layout;
  size_t panels = layout->block_stride / layout->panel_stride,
         blocks = layout->matrix_stride / layout->block_stride;
  for (size_t at = begin, count; at < end; at += count) {
    size_t block = at / panels, first = at % panels * layout->panel_columns;
    count = TFRT_MIN(end - at, panels - at % panels);
    pack_columns(job, block / blocks, block % blocks * layout->block_depth, first,
                 TFRT_MIN(count * layout->panel_columns, layout->columns - first));
  }
}

void tfrt_weights_pack(tfrt_isa isa, const tfrt_weights_view *view, const float *from, float *to) {
  packing job = packing_of(isa, view, from, to);
  pack_panels(&job, 0, view->count * job.layout.matrix_stride / job.layout.panel_stride, 0);
  clear_tail(&job);
}

void tfrt_weights_pack_with_workers(const tfrt_engine *engine, const tfrt_weights_view *view,
                                    const float *from, float *to) {
  packing job = packing_of(engine->isa, view, from, to);
  size_t floats = view->count * job.layout.matrix_stride, panel = job.layout.panel_stride;
  tfrt_prefault(engine->executor, to, floats * sizeof(float));
  tfrt_executor_parallel_for(engine->executor, floats / panel,
                             TFRT_DIVIDE_UP(FEWEST_SHARED_FLOATS, panel), pack_panels, &job);
  clear_tail(&job);
}

void tfrt_weights_unpack(tfrt_isa isa, const tfrt_weights_view *view, const float *from,
                         float *to) {
  tfrt_weights layout = tfrt_weights_layout(isa, view);
  for (size_t i = 0; i < view->count; i++) {
    for (size_t k = 0; k < view->depth; k++) {
      const float *row = from + i * layout.matrix_stride +
                         k / layout.block_depth * layout.block_stride +
                         k % layout.block_depth * layout.panel_columns;
      for (size_t j = 0; j < view->columns; j++) {
        to[i * view->matrix_stride + k * view->row_stride + j * view->column_stride] =
            row[j / layout.panel_columns * layout.panel_stride + j % layout.panel_columns];
      }
    }
  }
}

bool tfrt_weights_shape(tfrt_node *node, tfrt_shape *out_shape) {
  const tfrt_tensor *constant = tfrt_node_constant(node, 1);
  if (!constant || constant->dtype != TFRT_FLOAT32) return false;
  tfrt_tensor_get_shape(constant, out_shape);
  if (!tfrt_weights_are_packed(node)) return constant->count > 0;
  tfrt_ints dims = tfrt_node_ints(node, "packed_shape");
  if (dims.count > TFRT_MAX_RANK) return false;
  out_shape->rank = (int)dims.count;
  tfrt_copy(out_shape->dims, dims.items, dims.count * sizeof *dims.items);
  int64_t count = 0;
  tfrt_status status = tfrt_dims_count(out_shape->rank, out_shape->dims, &count);
  bool is_sound = !status && count > 0 && count <= constant->count;
  tfrt_status_release(status);
  return is_sound;
}

typedef struct {
  const tfrt_engine *engine;
  const tfrt_weights_view *view;
  const float *from;
  size_t size;
} preparation;

static tfrt_status pack_block(void *argument, void **out_block) {
  const preparation *job = argument;
  size_t bytes = job->size * sizeof(float);
  *out_block = tfrt_allocate_lasting(job->engine->memory, bytes, bytes);
  if (!*out_block) return tfrt_out_of_memory();
  tfrt_weights_pack_with_workers(job->engine, job->view, job->from, *out_block);
  return NULL;
}

tfrt_status tfrt_weights_prepare(tfrt_node *node, tfrt_weights_view view,
                                 tfrt_weights *out_weights) {
  view.is_wide = !node->op->def && tfrt_node_has(node, TFRT_SKIPS_ZEROS) &&
                 tfrt_node_bool(node, TFRT_SKIPS_ZEROS);
  *out_weights = tfrt_weights_layout(tfrt_node_isa(node), &view);
  out_weights->chunk_depth =
      tfrt_chunk_depth(out_weights->panel_columns, node->environment->engine->first_cache_bytes);
  tfrt_tensor *constant = tfrt_node_constant(node, 1);
  preparation job = {node->environment->engine, &view, constant->data,
                     tfrt_weights_size(out_weights)};
  const void *block = constant->data;
  if (tfrt_weights_are_packed(node)) {
    TFRT_REQUIRE((size_t)constant->count >= job.size,
                 "input 1 has shape %s; expected %zu packed weights", TFRT_SHAPE_TEXT(constant),
                 job.size);
  } else {
    struct {
      char kind[8];
      size_t isa;
      tfrt_weights_view view;
    } key = {"panels", tfrt_node_isa(node), view};
    TFRT_TRY(tfrt_node_share(node, constant, (tfrt_bytes){(const char *)&key, sizeof key},
                             pack_block, &job, &block));
  }
  out_weights->data = block;
  return NULL;
}
