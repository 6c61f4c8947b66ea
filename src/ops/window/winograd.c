/* Three steps: transform the input's tiles, make one product for each point, and transform those
 * back. With many tiles, each thread takes a block through all three within its own cache. With
 * few, the threads share each step, so that the large transformed filter is read only once. */
#include "ops/window/winograd.h"

#include "executor/prefault.h"
#include "ops/linear/product.h"
#include "ops/simd/winograd.h"

enum {
  LINE_FLOATS = TFRT_CACHE_LINE / sizeof(float),
  /* Tiles in a block, for a filter that stays in the nearer caches, and for one that does not. */
  SMALL_FILTER_FLOATS = 256 << 10,
  FEW_BLOCK_TILES = 24,
  MANY_BLOCK_TILES = 60,
};

static const tfrt_winograd_transforms *transforms_for(tfrt_isa isa, const tfrt_filter *filter) {
  const tfrt_winograd_table *table = TFRT_ISA_SELECT(tfrt_winograd, isa);
  return filter->form == TFRT_FILTER_LARGE_TILES ? &table->large : &table->small;
}

typedef struct {
  const tfrt_engine *engine;
  const tfrt_filter *filter;
} preparation;

static tfrt_status transform_filter(void *argument, void **out_block) {
  const preparation *p = argument;
  const tfrt_weights *layout = &p->filter->weights;
  size_t bytes = tfrt_weights_size(layout) * sizeof(float);
  *out_block = tfrt_allocate_lasting(p->engine->memory, bytes, bytes);
  if (!*out_block) return tfrt_out_of_memory();
  tfrt_prefault(p->engine->executor, *out_block, bytes);
  memset(*out_block, 0, bytes);
  transforms_for(p->engine->isa, p->filter)
      ->filter(p->filter->data, layout->depth, layout->columns, *out_block, layout->panel_stride,
               layout->matrix_stride);
  return NULL;
}

tfrt_status tfrt_winograd_prepare(tfrt_node *node, tfrt_filter *filter) {
  tfrt_isa isa = tfrt_node_isa(node);
  size_t span = transforms_for(isa, filter)->side + 2;
  filter->weights =
      tfrt_weights_layout(isa, &(tfrt_weights_view){span * span, filter->depth, filter->columns});
  filter->weights.matrix_stride += LINE_FLOATS; /* So that the points use different cache sets. */
  const char key[] = {'w', (char)isa};
  preparation p = {node->environment->engine, filter};
  const void *block;
  TFRT_TRY(tfrt_node_share(node, tfrt_node_constant(node, 1), (tfrt_bytes){key, sizeof key},
                           transform_filter, &p, &block));
  filter->weights.data = block;
  return NULL;
}

typedef struct {
  const tfrt_convolution *convolution;
  const tfrt_winograd_transforms *transforms;
  tfrt_isa isa;
  size_t tiles_down, tiles_across, tiles, block_tiles;
  size_t input_stride, product_stride; /* Between points, in a block's buffers. */
  size_t block_floats;
  float *buffers;
  const float *zeros;
  atomic_bool has_failed;
} job;

typedef struct {
  size_t image, y, x; /* Of its first output. */
} corner;

static corner corner_of(const job *j, size_t tile) {
  size_t row = tile / j->tiles_across, side = j->transforms->side;
  return (corner){row / j->tiles_down, row % j->tiles_down * side, tile % j->tiles_across * side};
}

static void transform_input(const job *j, size_t tile, float *out) {
  const tfrt_window_axis *down = &j->convolution->window->axes[1], *across = down + 1;
  size_t depth = j->convolution->filter->depth;
  int64_t span = (int64_t)j->transforms->side + 2;
  corner at = corner_of(j, tile);
  const float *pixels[TFRT_WINOGRAD_MAX_SPAN * TFRT_WINOGRAD_MAX_SPAN], **next = pixels;
  int64_t top = (int64_t)at.y - down->before, left = (int64_t)at.x - across->before;
  for (int64_t y = top; y < top + span; y++) {
    bool has_row = y >= 0 && y < down->input;
    size_t row = (at.image * (size_t)down->input + (size_t)y) * (size_t)across->input;
    for (int64_t x = left; x < left + span; x++) {
      *next++ = has_row && x >= 0 && x < across->input
                    ? (const float *)j->convolution->image + (row + (size_t)x) * depth
                    : j->zeros;
    }
  }
  j->transforms->input(pixels, depth, out, j->input_stride);
}

static void transform_output(job *j, size_t tile, const float *products) {
  const tfrt_convolution *c = j->convolution;
  size_t height = (size_t)c->window->axes[1].output, width = (size_t)c->window->axes[2].output;
  size_t side = j->transforms->side, columns = c->filter->columns;
  corner at = corner_of(j, tile);
  size_t offset = ((at.image * height + at.y) * width + at.x) * columns;
  tfrt_winograd_tile target = {.out = (float *)c->out + offset,
                               .rows = TFRT_MIN(side, height - at.y),
                               .columns = TFRT_MIN(side, width - at.x),
                               .row_stride = width * columns,
                               .channels = columns,
                               .epilogue = tfrt_epilogue_at(&c->epilogue, offset, 0)};
  if (!j->transforms->output(products, j->product_stride, &target)) {
    /* Relaxed: it is read once the loop has ended. */
    atomic_store_explicit(&j->has_failed, true, memory_order_relaxed);
  }
}

static float *products_in(const job *j, float *buffer) {
  return buffer + j->convolution->filter->weights.count * j->input_stride;
}

static tfrt_product block_product(const job *j, float *buffer, size_t tiles,
                                  tfrt_batch_axis *out_points) {
  const tfrt_weights *weights = &j->convolution->filter->weights;
  *out_points = (tfrt_batch_axis){weights->count, j->input_stride, 1, j->product_stride};
  return (tfrt_product){.dtype = TFRT_FLOAT32,
                        .rows = tiles,
                        .depth = weights->depth,
                        .columns = weights->columns,
                        .a = {buffer, weights->depth, 1},
                        .weights = weights,
                        .c = products_in(j, buffer),
                        .c_stride = weights->columns,
                        .batch = out_points,
                        .batch_rank = 1};
}

static void run_blocks(void *argument, size_t begin, size_t end, size_t participant) {
  job *j = argument;
  const tfrt_filter *filter = j->convolution->filter;
  float *buffer = j->buffers + participant * j->block_floats;
  for (size_t block = begin; block < end; block++) {
    size_t first = block * j->block_tiles, count = TFRT_MIN(j->block_tiles, j->tiles - first);
    for (size_t i = 0; i < count; i++) transform_input(j, first + i, buffer + i * filter->depth);
    tfrt_batch_axis points;
    tfrt_product product = block_product(j, buffer, count, &points);
    tfrt_product_run_here(j->isa, &product, NULL);
    for (size_t i = 0; i < count; i++) {
      transform_output(j, first + i, products_in(j, buffer) + i * filter->columns);
    }
  }
}

static void transform_inputs(void *argument, size_t begin, size_t end, size_t participant) {
  (void)participant;
  const job *j = argument;
  for (size_t i = begin; i < end; i++) {
    transform_input(j, i, j->buffers + i * j->convolution->filter->depth);
  }
}

static void transform_outputs(void *argument, size_t begin, size_t end, size_t participant) {
  (void)participant;
  job *j = argument;
  for (size_t i = begin; i < end; i++) {
    transform_output(j, i, products_in(j, j->buffers) + i * j->convolution->filter->columns);
  }
}

/* An odd number of cache lines, so that a tile's points use different cache sets. */
static size_t point_stride(size_t floats) {
  return (TFRT_DIVIDE_UP(floats, LINE_FLOATS) | 1) * LINE_FLOATS;
}

static tfrt_status run(tfrt_context *context, job *j) {
  const tfrt_weights *weights = &j->convolution->filter->weights;
  size_t threads = tfrt_kernel_width(context);
  size_t most =
      tfrt_weights_size(weights) <= SMALL_FILTER_FLOATS ? FEW_BLOCK_TILES : MANY_BLOCK_TILES;
  bool shares_steps = j->tiles <= threads * most;
  size_t blocks = shares_steps ? 1 : TFRT_ROUND_UP(TFRT_DIVIDE_UP(j->tiles, most), threads);
  j->block_tiles = TFRT_DIVIDE_UP(j->tiles, blocks);
  j->input_stride = point_stride(j->block_tiles * weights->depth);
  j->product_stride = point_stride(j->block_tiles * weights->columns);
  j->block_floats = weights->count * (j->input_stride + j->product_stride);
  float *zeros;
  TFRT_TRY(TFRT_SCRATCH(context, zeros, weights->depth));
  j->zeros = memset(zeros, 0, weights->depth * sizeof(float));
  TFRT_TRY(TFRT_SCRATCH(context, j->buffers, (shares_steps ? 1 : threads) * j->block_floats));

  double points = (double)weights->count, depth = (double)weights->depth;
  double columns = (double)weights->columns;
  if (!shares_steps) {
    tfrt_kernel_parallel_for(context, TFRT_DIVIDE_UP(j->tiles, j->block_tiles),
                             (double)j->block_tiles * points * depth * columns / 32, run_blocks, j);
    return NULL;
  }
  tfrt_kernel_parallel_for(context, j->tiles, points * depth / 8, transform_inputs, j);
  tfrt_batch_axis axis;
  tfrt_product product = block_product(j, j->buffers, j->tiles, &axis);
  TFRT_TRY(tfrt_product_run(context, &product));
  tfrt_kernel_parallel_for(context, j->tiles, points * columns / 8, transform_outputs, j);
  return NULL;
}

tfrt_status tfrt_winograd_try(tfrt_context *context, const tfrt_convolution *convolution,
                              bool *out_is_done) {
  const tfrt_window *window = convolution->window;
  const tfrt_filter *filter = convolution->filter;
  job j = {.convolution = convolution, .isa = tfrt_context_engine(context)->isa};
  j.transforms = transforms_for(j.isa, filter);
  j.tiles_down = TFRT_DIVIDE_UP((size_t)window->axes[1].output, j.transforms->side);
  j.tiles_across = TFRT_DIVIDE_UP((size_t)window->axes[2].output, j.transforms->side);
  j.tiles = (size_t)window->batch * j.tiles_down * j.tiles_across;
  /* Reading the filter costs as much as a few more tiles. */
  size_t products = (j.tiles + 2) * filter->weights.count;
  *out_is_done = false;
  if ((size_t)window->channels != filter->depth ||
      products >= filter->taps * tfrt_window_output_pixels(window)) {
    return NULL;
  }
  TFRT_TRY(run(context, &j));
  *out_is_done = !atomic_load_explicit(&j.has_failed, memory_order_relaxed);
  return NULL;
}
