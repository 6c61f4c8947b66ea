/* The inner loops of depthwise convolution, pooling and normalisation, on float32. */
#pragma once

#include "ops/simd/epilogue.h"

/* The part of a pooling window that is inside the image. Steps count elements. */
typedef struct {
  const void *first;
  size_t counts[3], steps[3];
  size_t channels;
} tfrt_pool_box;

enum { TFRT_MAX_LEADING_TAPS = 4 };

typedef struct {
  size_t taps, channels;
  size_t stride;        /* Between the rows of the weights, and the pixels of the output. */
  const float *weights; /* A row for each tap. */
  /* The taps that are the first to meet each input pixel, and the distance in floats between
   * neighbouring windows. They only steer prefetching. */
  size_t leading_taps[TFRT_MAX_LEADING_TAPS], leading_count, step;
} tfrt_depthwise_filter;

typedef struct {
  size_t radius;
  float bias, alpha, beta;
} tfrt_lrn;

typedef void tfrt_pool_fn(const tfrt_pool_box *box, void *out);

typedef struct {
  /* Tap t of pixel i is at `pieces[t * pixels + i]`. The addend is not `out`. */
  void (*depthwise)(const void *const *pieces, size_t pixels, const tfrt_depthwise_filter *filter,
                    const tfrt_epilogue *epilogue, float *out);

  tfrt_pool_fn *max_pool, *average_pool;

  /* The sum of the elements, and that of their squared distances from `mean`. */
  double (*sum)(const float *x, size_t count);
  double (*sum_of_squares)(const float *x, size_t count, float mean);

  /* y = (x - mean) * scale + offset, with one set of these, or one for each element. */
  void (*normalize)(const float *x, size_t count, float mean, float scale, float offset, float *y);
  void (*normalize_each)(const float *x, size_t count, const float *mean, const float *scale,
                         const float *offset, float *y);

  /* For one pixel. `squares` holds `count + 2 * radius` floats and a cache line more. They start as
   * zeros, and can serve the next pixel as they are left. */
  void (*lrn)(const tfrt_lrn *parameters, const float *x, size_t count, float *squares, float *y);
} tfrt_window_table;

TFRT_ISA_DECLARE(tfrt_window_table, tfrt_window_loops);
