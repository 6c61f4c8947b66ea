/* The inner loops of pooling and normalisation, on float32. */
#pragma once

#include "ops/simd/isa.h"

/* The part of a pooling window that is inside the image. Steps count elements. */
typedef struct {
  const void *first;
  size_t counts[3], steps[3];
  size_t channels;
} tfrt_pool_box;

typedef struct {
  size_t radius;
  float bias, alpha, beta;
} tfrt_lrn;

typedef void tfrt_pool_fn(const tfrt_pool_box *box, void *out);

typedef struct {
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
