/* A convolution is a product for each group of channels, whose rows are the windows; or, with one
 * channel in each group, a loop of its own. */
#include "ops/window/convolution.h"

#include "ops/array/strided_copy.h"
#include "ops/simd/window.h"
#include "ops/window/patches.h"
#include "ops/window/winograd.h"

enum {
  /* A tap with fewer channels is too short a piece, so a window's whole row is taken as one. */
  SHORT_TAP = 32,
  /* What the depthwise loop takes at a time: at least one tile, and pointers that stay cached. */
  DEPTHWISE_TILE = 4,
  DEPTHWISE_PIECES = 512,
  DEPTHWISE_FLOATS = 8192,
};

typedef struct {
  tfrt_isa isa;
  tfrt_product whole;                 /* With one group's depth, and all the columns. */
  size_t group_columns, group_stride; /* In the output, and in the image. */
  char *scratch;
  size_t scratch_size;
} grouped_job;

/* The product for the columns from `column` on, as many of their group as it can take. */
static tfrt_product part_at(const grouped_job *job, size_t column, tfrt_weights *out_weights) {
  tfrt_product part = job->whole;
  size_t size = tfrt_element_size(part.dtype), group = column / job->group_columns;
  size_t end = (group + 1) * job->group_columns;
  part.columns = end - column;
  if (part.weights) {
    *out_weights = tfrt_weights_columns(part.weights, column, end);
    part.weights = out_weights;
    part.columns = out_weights->columns;
  } else {
    part.b.data = (const char *)part.b.data + column * size;
  }
  part.a.data = (const char *)part.a.data + group * job->group_stride * size;
  part.c = (char *)part.c + column * size;
  part.epilogue = tfrt_epilogue_at(&part.epilogue, column, column);
  return part;
}

static void convolve_groups(void *argument, size_t begin, size_t end, size_t participant) {
  const grouped_job *job = argument;
  for (size_t column = begin * job->group_columns; column < end * job->group_columns;) {
    tfrt_weights weights;
    tfrt_product part = part_at(job, column, &weights);
    tfrt_product_run_here(job->isa, &part, job->scratch + participant * job->scratch_size);
    column += part.columns;
  }
}

static tfrt_status multiply_groups(tfrt_context *context, grouped_job *job, size_t groups) {
  tfrt_weights weights;
  size_t threads = tfrt_kernel_width(context);
  if (groups < 2 * threads) {
    for (size_t column = 0; column < job->whole.columns;) {
      tfrt_product part = part_at(job, column, &weights);
      TFRT_TRY(tfrt_product_run(context, &part));
      column += part.columns;
    }
    return NULL;
  }
  tfrt_product first = part_at(job, 0, &weights);
  job->scratch_size = tfrt_product_scratch_size(job->isa, &first);
  job->scratch = tfrt_scratch(context, threads, job->scratch_size);
  if (!job->scratch) return tfrt_out_of_memory();
  double group_ns = (double)first.rows * (double)first.depth * (double)(first.columns + 8) / 32;
  tfrt_kernel_parallel_for(context, groups, group_ns, convolve_groups, job);
  return NULL;
}

static tfrt_status convolve_by_products(tfrt_context *context, const tfrt_convolution *c) {
  const tfrt_filter *filter = c->filter;
  size_t channels = (size_t)c->window->channels, groups = channels / filter->depth;
  grouped_job job = {
      .isa = tfrt_context_engine(context)->isa,
      .whole = {.dtype = c->dtype,
                .rows = tfrt_window_output_pixels(c->window),
                .depth = filter->taps * filter->depth,
                .columns = filter->columns,
                .a = {c->image, channels, 1},
                .b = {filter->data, filter->columns, 1},
                .weights = filter->form == TFRT_FILTER_PANELS ? &filter->weights : NULL,
                .c = c->out,
                .c_stride = filter->columns,
                .epilogue = c->epilogue},
      .group_columns = filter->columns / groups,
      .group_stride = tfrt_window_input_pixels(c->window) ? filter->depth : 0};
  tfrt_patches patches;
  if (!tfrt_window_is_pointwise(c->window)) {
    bool joins_taps = groups == 1 && channels < SHORT_TAP && c->window->axes[2].dilation == 1;
    TFRT_TRY(tfrt_patches_init(context, c->window, tfrt_element_size(c->dtype), filter->depth,
                               joins_taps, &patches));
    job.whole.source = &patches.source;
  }
  return multiply_groups(context, &job, groups);
}

typedef struct {
  const tfrt_convolution *convolution;
  const tfrt_window_table *loops;
  const void *image;
  tfrt_patches patches;
  tfrt_depthwise_filter filter;
  size_t pixels, block_pixels, piece_room;
  const void **pieces;
} depthwise_job;

static void convolve_depthwise_blocks(void *argument, size_t begin, size_t end,
                                      size_t participant) {
  const depthwise_job *job = argument;
  const tfrt_convolution *c = job->convolution;
  const void **pieces = job->pieces + participant * job->piece_room;
  for (size_t block = begin; block < end; block++) {
    size_t first = block * job->block_pixels, offset = first * c->filter->columns;
    size_t count = TFRT_MIN(job->block_pixels, job->pixels - first);
    job->patches.source.find(&job->patches.source, job->image, first, count, NULL, pieces);
    tfrt_epilogue epilogue = tfrt_epilogue_at(&c->epilogue, offset, 0);
    job->loops->depthwise(pieces, count, &job->filter, &epilogue, (float *)c->out + offset);
  }
}

/* Gives each output channel an input channel of its own. */
static tfrt_status repeat_channels(tfrt_context *context, tfrt_window *window, size_t columns,
                                   const void **image) {
  int64_t times = (int64_t)columns / window->channels;
  int64_t count = (int64_t)tfrt_window_input_pixels(window) * window->channels;
  window->channels = (int64_t)columns;
  if (times == 1 || !count) return NULL;
  float *repeated = tfrt_scratch(context, (size_t)count, (size_t)times * sizeof(float));
  if (!repeated) return tfrt_out_of_memory();
  tfrt_strided_copy(context, repeated, *image, sizeof(float), 2,
                    (tfrt_copy_axis[]){{count, times, 1}, {times, 1, 0}});
  *image = repeated;
  return NULL;
}

static tfrt_depthwise_filter depthwise_filter(const tfrt_convolution *c) {
  const tfrt_window_axis *down = &c->window->axes[1], *across = down + 1;
  tfrt_depthwise_filter filter = {c->filter->taps, c->filter->columns, c->filter->columns,
                                  c->filter->data,
                                  .step = (size_t)across->stride * c->filter->columns};
  for (int64_t y = 0; y < TFRT_MIN(TFRT_MIN(down->size, down->stride), 2); y++) {
    for (int64_t x = 0; x < TFRT_MIN(TFRT_MIN(across->size, across->stride), 2); x++) {
      filter.leading_taps[filter.leading_count++] =
          filter.taps - 1 - (size_t)(y * across->size + x);
    }
  }
  return filter;
}

static tfrt_status convolve_depthwise(tfrt_context *context, const tfrt_convolution *c) {
  size_t taps = c->filter->taps, channels = c->filter->columns;
  size_t most = TFRT_MIN(DEPTHWISE_PIECES / taps, DEPTHWISE_FLOATS / channels);
  depthwise_job job = {
      .convolution = c,
      .loops = TFRT_ISA_SELECT(tfrt_window_loops, tfrt_context_engine(context)->isa),
      .image = c->image,
      .filter = depthwise_filter(c),
      .pixels = tfrt_window_output_pixels(c->window),
      .block_pixels = TFRT_MAX(most / DEPTHWISE_TILE, 1) * DEPTHWISE_TILE};
  job.piece_room = TFRT_ROUND_UP(job.block_pixels * taps, TFRT_CACHE_LINE / sizeof(void *));
  tfrt_window window = *c->window;
  TFRT_TRY(repeat_channels(context, &window, channels, &job.image));
  TFRT_TRY(tfrt_patches_init(context, &window, sizeof(float), channels, false, &job.patches));
  TFRT_TRY(TFRT_SCRATCH(context, job.pieces, tfrt_kernel_width(context) * job.piece_room));
  double block_ns = (double)(job.block_pixels * taps) * (double)(channels + 16) / 32;
  tfrt_kernel_parallel_for(context, TFRT_DIVIDE_UP(job.pixels, job.block_pixels), block_ns,
                           convolve_depthwise_blocks, &job);
  return NULL;
}

tfrt_status tfrt_convolve(tfrt_context *context, const tfrt_convolution *convolution) {
  if (tfrt_convolution_is_depthwise(convolution->dtype, convolution->window, convolution->filter)) {
    return convolve_depthwise(context, convolution);
  }
  bool is_done = false;
  if (tfrt_filter_is_tiled(convolution->filter))
    TFRT_TRY(tfrt_winograd_try(context, convolution, &is_done));
  return is_done ? NULL : convolve_by_products(context, convolution);
}
