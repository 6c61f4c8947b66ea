/* The image between the two convolutions exists only a part at a time, in one thread's cache: a
 * band of rows by a slice of channels. Rows that two bands share are computed twice. */
#include "ops/window/expansion.h"

#include "ops/linear/product.h"
#include "ops/window/depthwise.h"

enum {
  SLICE_CHANNELS = 48, /* Whole tiles of both loops, once rounded up to pairs of vectors. */
  PART_FLOATS = 48 << 10,
  ROWS_FOR_EACH_REPEATED = 4,
};

typedef struct {
  const tfrt_convolution *first, *second;
  tfrt_isa isa;
  tfrt_slide_fn *slide;
  size_t slice_channels, slices, band_rows, bands;
  size_t part_floats, scratch_size;
  float *parts;
  char *scratch;
} job;

typedef struct {
  tfrt_window window; /* Over a part. */
  size_t first_input_pixel, first_output_pixel;
} band;

static band band_at(const job *j, size_t number) {
  band b = {*j->second->window};
  const tfrt_window_axis *whole = &j->second->window->axes[1], *across = whole + 1;
  int64_t image = (int64_t)(number / j->bands), row = (int64_t)(number % j->bands * j->band_rows);
  tfrt_window_axis *down = &b.window.axes[1];
  down->output = TFRT_MIN((int64_t)j->band_rows, whole->output - row);
  int64_t start = tfrt_window_tap(whole, row, 0);
  int64_t stop = tfrt_window_tap(whole, row + down->output - 1, whole->size - 1) + 1;
  int64_t top = TFRT_MIN(TFRT_MAX(start, 0), whole->input);
  down->input = TFRT_MAX(TFRT_MIN(stop, whole->input) - top, 0);
  down->before = top - start;
  b.window.batch = 1;
  b.window.channels = (int64_t)j->slice_channels;
  b.first_input_pixel = (size_t)((image * whole->input + top) * across->input);
  b.first_output_pixel = (size_t)((image * whole->output + row) * across->output);
  return b;
}

static tfrt_product expansion_of(const job *j, size_t pixels, const tfrt_weights *weights) {
  return (tfrt_product){.dtype = TFRT_FLOAT32,
                        .rows = pixels,
                        .depth = weights->depth,
                        .columns = weights->columns,
                        .a = {NULL, weights->depth, 1},
                        .weights = weights,
                        .c_stride = j->slice_channels};
}

static void convolve_part(const job *j, const band *b, size_t channel, size_t participant) {
  const tfrt_filter *expanding = j->first->filter, *depthwise = j->second->filter;
  size_t end = TFRT_MIN(channel + j->slice_channels, expanding->columns);
  tfrt_weights weights = tfrt_weights_columns(&expanding->weights, channel, end);
  tfrt_product product = expansion_of(j, tfrt_window_input_pixels(&b->window), &weights);
  product.a.data = (const float *)j->first->image + b->first_input_pixel * expanding->depth;
  product.c = j->parts + participant * j->part_floats;
  product.epilogue = tfrt_epilogue_at(&j->first->epilogue, 0, channel);
  tfrt_product_run_here(j->isa, &product, j->scratch + participant * j->scratch_size);

  size_t offset = b->first_output_pixel * depthwise->columns + channel;
  tfrt_sliding sliding = {.slide = j->slide,
                          .window = &b->window,
                          .filter = {depthwise->taps, weights.columns, depthwise->columns,
                                     (const float *)depthwise->data + channel},
                          .epilogue = tfrt_epilogue_at(&j->second->epilogue, offset, channel),
                          .image = product.c,
                          .out = (float *)j->second->out + offset};
  tfrt_slide_over(&sliding, 0, tfrt_window_output_pixels(&b->window));
}

static void convolve_parts(void *argument, size_t begin, size_t end, size_t participant) {
  const job *j = argument;
  for (size_t i = begin; i < end; i++) {
    band b = band_at(j, i / j->slices);
    convolve_part(j, &b, i % j->slices * j->slice_channels, participant);
  }
}

static bool is_expansion(const tfrt_convolution *first, const tfrt_convolution *second) {
  return tfrt_window_is_pointwise(first->window) && first->filter->form == TFRT_FILTER_PANELS &&
         (size_t)first->window->channels == first->filter->depth && second->filter->depth == 1 &&
         second->filter->columns == first->filter->columns &&
         tfrt_window_input_pixels(second->window);
}

/* False if the rows are so long that too many of them would be computed twice. */
static bool choose_parts(job *j, size_t threads) {
  const tfrt_window_axis *down = &j->second->window->axes[1], *across = down + 1;
  const tfrt_weights *weights = &j->first->filter->weights;
  j->slice_channels =
      TFRT_ROUND_UP(SLICE_CHANNELS, (weights->is_wide ? 1 : 2) * weights->panel_columns);
  j->slices = TFRT_DIVIDE_UP(j->first->filter->columns, j->slice_channels);
  int64_t shared_rows = (down->size - 1) * down->dilation + 1 - down->stride;
  int64_t input_rows = (int64_t)(PART_FLOATS / j->slice_channels) / across->input;
  int64_t rows = (input_rows - shared_rows) / down->stride;
  int64_t fewest_rows = TFRT_MAX(ROWS_FOR_EACH_REPEATED * shared_rows / down->stride, 1);
  if (rows < TFRT_MIN(fewest_rows, down->output)) return false;

  size_t output = (size_t)down->output, others = (size_t)j->second->window->batch * j->slices;
  size_t bands = TFRT_DIVIDE_UP(output, (size_t)rows);
  /* One more band may let the threads have equal shares. */
  while (bands * others % threads && bands * others < 4 * threads &&
         output / (bands + 1) >= (size_t)fewest_rows)
    bands++;
  j->band_rows = TFRT_DIVIDE_UP(output, bands);
  j->bands = TFRT_DIVIDE_UP(output, j->band_rows);
  input_rows = TFRT_MIN((int64_t)j->band_rows * down->stride + shared_rows, down->input);
  j->part_floats = (size_t)(input_rows * across->input) * j->slice_channels;
  return 2 * j->bands * others > threads;
}

static tfrt_status convolve_in_turn(tfrt_context *context, tfrt_convolution first,
                                    tfrt_convolution second) {
  size_t pixels = tfrt_window_input_pixels(second.window);
  second.image = first.out = tfrt_scratch(context, pixels, first.filter->columns * sizeof(float));
  if (!first.out) return tfrt_out_of_memory();
  if (pixels) TFRT_TRY(tfrt_convolve(context, &first));
  return tfrt_convolve(context, &second);
}

tfrt_status tfrt_convolve_pair(tfrt_context *context, const tfrt_convolution *first,
                               const tfrt_convolution *second) {
  tfrt_isa isa = tfrt_context_engine(context)->isa;
  job j = {first, second, isa, tfrt_find_slide(isa, second->window)};
  size_t threads = tfrt_kernel_width(context);
  if (!j.slide || !is_expansion(first, second) || !choose_parts(&j, threads))
    return convolve_in_turn(context, *first, *second);
  TFRT_TRY(TFRT_SCRATCH(context, j.parts, threads * j.part_floats));
  tfrt_product largest =
      expansion_of(&j, j.part_floats / j.slice_channels, &first->filter->weights);
  j.scratch_size = tfrt_product_scratch_size(j.isa, &largest);
  TFRT_TRY(TFRT_SCRATCH(context, j.scratch, threads * j.scratch_size));
  double products = (double)(j.part_floats * (first->filter->depth + second->filter->taps));
  tfrt_kernel_parallel_for(context, (size_t)second->window->batch * j.bands * j.slices,
                           products / 32, convolve_parts, &j);
  return NULL;
}
