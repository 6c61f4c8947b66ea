/* The image between the two convolutions exists only a part at a time, in one thread's cache: a
 * band of rows by a slice of channels. Rows that two bands share are computed twice. */
#include "ops/window/expansion.h"

#include "ops/simd/window.h"
#include "ops/window/patches.h"

enum {
  SLICE_CHANNELS = 48, /* Whole tiles of both loops, once rounded up to pairs of vectors. */
  PART_FLOATS = 48 << 10,
  MAX_PART_PIECES = 16 << 10,
  ROWS_FOR_EACH_REPEATED = 4,
};

typedef struct {
  const tfrt_convolution *first, *second;
  tfrt_isa isa;
  size_t slice_channels, slices, band_rows, bands;
  tfrt_patches patches; /* Each band gives it a window. */
  size_t part_floats, piece_count;
  float *parts;
  const void **pieces;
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
  b.first_input_pixel = (size_t)((image * whole->input + top) * across->input);
  b.first_output_pixel = (size_t)((image * whole->output + row) * across->output);
  return b;
}

static void convolve_part(const job *j, const band *b, size_t channel, float *part,
                          const void *const *pieces) {
  const tfrt_filter *expanding = j->first->filter, *depthwise = j->second->filter;
  size_t end = TFRT_MIN(channel + j->slice_channels, expanding->columns);
  tfrt_weights weights = tfrt_weights_columns(&expanding->weights, channel, end);
  const float *image = (const float *)j->first->image + b->first_input_pixel * expanding->depth;
  tfrt_product product = {.dtype = TFRT_FLOAT32,
                          .rows = tfrt_window_input_pixels(&b->window),
                          .depth = expanding->depth,
                          .columns = weights.columns,
                          .a = {image, expanding->depth, 1},
                          .weights = &weights,
                          .c = part,
                          .c_stride = j->slice_channels,
                          .epilogue = tfrt_epilogue_at(&j->first->epilogue, 0, channel)};
  tfrt_product_run_here(j->isa, &product, NULL);

  tfrt_depthwise_filter filter = {.taps = depthwise->taps,
                                  .channels = weights.columns,
                                  .stride = depthwise->columns,
                                  .weights = (const float *)depthwise->data + channel};
  size_t offset = b->first_output_pixel * filter.stride + channel;
  tfrt_epilogue epilogue = tfrt_epilogue_at(&j->second->epilogue, offset, channel);
  TFRT_ISA_SELECT(tfrt_window_loops, j->isa)
      ->depthwise(pieces, tfrt_window_output_pixels(&b->window), &filter, &epilogue,
                  (float *)j->second->out + offset);
}

static void convolve_parts(void *argument, size_t begin, size_t end, size_t participant) {
  const job *j = argument;
  float *part = j->parts + participant * j->part_floats;
  const void **pieces = j->pieces + participant * j->piece_count;
  while (begin < end) {
    band b = band_at(j, begin / j->slices);
    tfrt_patches patches = j->patches;
    patches.window = &b.window;
    patches.source.find(&patches.source, part, 0, tfrt_window_output_pixels(&b.window), NULL,
                        pieces);
    do {
      convolve_part(j, &b, begin % j->slices * j->slice_channels, part, pieces);
    } while (++begin < end && begin % j->slices);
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
  size_t lanes = j->first->filter->weights.lanes, taps = j->second->filter->taps;
  j->slice_channels = TFRT_ROUND_UP(SLICE_CHANNELS, 2 * lanes);
  j->slices = TFRT_DIVIDE_UP(j->first->filter->columns, j->slice_channels);
  int64_t shared_rows = (down->size - 1) * down->dilation + 1 - down->stride;
  int64_t input_rows = (int64_t)(PART_FLOATS / j->slice_channels) / across->input;
  int64_t rows = TFRT_MIN((input_rows - shared_rows) / down->stride,
                          (int64_t)(MAX_PART_PIECES / taps) / across->output);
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
  j->piece_count =
      TFRT_ROUND_UP(j->band_rows * (size_t)across->output * taps, TFRT_CACHE_LINE / sizeof(void *));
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
  job j = {first, second, tfrt_context_engine(context)->isa};
  size_t threads = tfrt_kernel_width(context);
  if (!is_expansion(first, second) || !choose_parts(&j, threads))
    return convolve_in_turn(context, *first, *second);
  tfrt_window sliced = *second->window;
  sliced.channels = (int64_t)j.slice_channels;
  TFRT_TRY(tfrt_patches_init(context, &sliced, sizeof(float), j.slice_channels, false, &j.patches));
  TFRT_TRY(TFRT_SCRATCH(context, j.parts, threads * j.part_floats));
  TFRT_TRY(TFRT_SCRATCH(context, j.pieces, threads * j.piece_count));
  double products =
      (double)(j.part_floats * first->filter->depth + j.piece_count * j.slice_channels);
  tfrt_kernel_parallel_for(context, (size_t)sliced.batch * j.bands * j.slices, products / 32,
                           convolve_parts, &j);
  return NULL;
}
