/* Common windows slide along the rows. Others gather their taps through lists of pointers. */
#include "ops/window/depthwise.h"

#include "ops/array/strided_copy.h"
#include "ops/window/patches.h"

/* A thread takes whole tiles at a time, and no more than stay in its first cache. */
enum { BLOCK_PIECES = 512, BLOCK_FLOATS = 8192 };

tfrt_slide_fn *tfrt_find_slide(tfrt_isa isa, const tfrt_window *window) {
  const tfrt_window_axis *across = &window->axes[2];
  int64_t last = tfrt_window_tap(across, across->output - 1, across->size - 1);
  if (window->spatial_rank != 2 || window->axes[1].size > TFRT_MOST_SLIDING_ROWS ||
      across->dilation != 1 || across->before > across->size / 2 ||
      last - across->input >= across->size / 2) {
    return NULL;
  }
  return TFRT_ISA_SELECT(tfrt_depthwise_loops, isa)->find_slide(across->size, across->stride);
}

void tfrt_slide_over(const tfrt_sliding *sliding, size_t begin, size_t end) {
  const tfrt_window *window = sliding->window;
  const tfrt_window_axis *down = &window->axes[1], *across = down + 1;
  tfrt_sliding_run run = {.height = (size_t)down->size,
                          .row_pixels = (size_t)across->input,
                          .pixel_stride = (size_t)window->channels};
  for (tfrt_pixel pixel = tfrt_window_pixel(window, begin); begin < end; begin += run.count) {
    run.count = TFRT_MIN(end - begin, (size_t)(across->output - pixel.at[2]));
    run.start = tfrt_window_tap(across, pixel.at[2], 0);
    for (int64_t tap = 0; tap < down->size; tap++) {
      int64_t y = tfrt_window_tap(down, pixel.at[1], tap);
      run.rows[tap] = y < 0 || y >= down->input
                          ? NULL
                          : sliding->image + (size_t)(pixel.image * down->input + y) *
                                                 run.row_pixels * run.pixel_stride;
    }
    size_t offset = begin * sliding->filter.stride;
    tfrt_epilogue epilogue = tfrt_epilogue_at(&sliding->epilogue, offset, 0);
    sliding->slide(&run, &sliding->filter, &epilogue, sliding->out + offset);
    tfrt_window_advance(window, &pixel, (int64_t)run.count);
  }
}

typedef struct {
  tfrt_sliding sliding;
  size_t pixels, block_pixels;
  /* For gathering. */
  const tfrt_depthwise_table *loops;
  tfrt_patches patches;
  size_t piece_room;
  const void **pieces;
} job;

static void slide_blocks(void *argument, size_t begin, size_t end, size_t participant) {
  (void)participant;
  const job *j = argument;
  tfrt_slide_over(&j->sliding, begin * j->block_pixels, TFRT_MIN(end * j->block_pixels, j->pixels));
}

static void gather_blocks(void *argument, size_t begin, size_t end, size_t participant) {
  const job *j = argument;
  const tfrt_sliding *s = &j->sliding;
  const void **pieces = j->pieces + participant * j->piece_room;
  for (size_t block = begin; block < end; block++) {
    size_t first = block * j->block_pixels, offset = first * s->filter.stride;
    size_t count = TFRT_MIN(j->block_pixels, j->pixels - first);
    j->patches.source.find(&j->patches.source, s->image, first, count, NULL, pieces);
    tfrt_epilogue epilogue = tfrt_epilogue_at(&s->epilogue, offset, 0);
    j->loops->gather(pieces, count, &s->filter, &epilogue, s->out + offset);
  }
}

/* Gives each output channel an input channel of its own. */
static tfrt_status repeat_channels(tfrt_context *context, tfrt_window *window, size_t columns,
                                   const float **image) {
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

tfrt_status tfrt_convolve_depthwise(tfrt_context *context, const tfrt_convolution *c) {
  tfrt_isa isa = tfrt_context_engine(context)->isa;
  size_t taps = c->filter->taps, channels = c->filter->columns;
  tfrt_window window = *c->window;
  job j = {.sliding = {tfrt_find_slide(isa, &window),
                       &window,
                       {taps, channels, channels, c->filter->data},
                       c->epilogue,
                       c->image,
                       c->out},
           .pixels = tfrt_window_output_pixels(&window),
           .block_pixels = TFRT_SLIDE_PIXELS};
  TFRT_TRY(repeat_channels(context, &window, channels, &j.sliding.image));
  if (!j.sliding.slide) {
    size_t most = TFRT_MIN(BLOCK_PIECES / taps, BLOCK_FLOATS / channels);
    j.loops = TFRT_ISA_SELECT(tfrt_depthwise_loops, isa);
    j.block_pixels = TFRT_MAX(most / TFRT_GATHER_PIXELS, 1) * TFRT_GATHER_PIXELS;
    j.piece_room = TFRT_ROUND_UP(j.block_pixels * taps, TFRT_CACHE_LINE / sizeof(void *));
    TFRT_TRY(tfrt_patches_init(context, &window, sizeof(float), channels, false, &j.patches));
    TFRT_TRY(TFRT_SCRATCH(context, j.pieces, tfrt_kernel_width(context) * j.piece_room));
  }
  double block_ns = (double)(j.block_pixels * taps) * (double)(channels + 16) / 32;
  tfrt_kernel_parallel_for(context, TFRT_DIVIDE_UP(j.pixels, j.block_pixels), block_ns,
                           j.sliding.slide ? slide_blocks : gather_blocks, &j);
  return NULL;
}
