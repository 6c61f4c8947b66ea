/* The inner loops of depthwise convolution on float32, with the channels along the vectors. Both
 * add the taps in the same order. In neither is the addend `out`. */
#pragma once

#include "ops/simd/epilogue.h"

typedef struct {
  size_t taps, channels;
  size_t stride;        /* Between the rows of the weights, and the pixels of the output. */
  const float *weights; /* A row for each tap. */
} tfrt_depthwise_filter;

/* The pixels in a register tile of each loop. */
enum { TFRT_GATHER_PIXELS = 4, TFRT_SLIDE_PIXELS = 7 };

enum { TFRT_MOST_SLIDING_ROWS = 8 };

/* The windows of neighbouring pixels of one output row. None reaches more than half its width past
 * an end of the input. */
typedef struct {
  /* Under each row of the window; NULL in the padding. */
  const float *rows[TFRT_MOST_SLIDING_ROWS];
  size_t height, row_pixels, pixel_stride;
  ptrdiff_t start; /* The column under the first window's first tap. */
  size_t count;
} tfrt_sliding_run;

typedef void tfrt_slide_fn(const tfrt_sliding_run *run, const tfrt_depthwise_filter *filter,
                           const tfrt_epilogue *epilogue, float *out);

typedef struct {
  /* For any window. Tap t of pixel i is at `pieces[t * pixels + i]`. */
  void (*gather)(const void *const *pieces, size_t pixels, const tfrt_depthwise_filter *filter,
                 const tfrt_epilogue *epilogue, float *out);

  /* A loop that loads each input once for all the windows of that width and step that share it; or
   * NULL if there is none. */
  tfrt_slide_fn *(*find_slide)(int64_t width, int64_t step);
} tfrt_depthwise_table;

TFRT_ISA_DECLARE(tfrt_depthwise_table, tfrt_depthwise_loops);
