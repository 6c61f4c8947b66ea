/* The transforms of Winograd's algorithm for 3x3 filters. It makes a square tile of `side` outputs
 * from `(side + 2)^2` products, one for each *point*, in place of `9 * side^2`. */
#pragma once

#include "ops/simd/epilogue.h"

enum {
  TFRT_WINOGRAD_MAX_SPAN = 6,
  TFRT_WINOGRAD_MIN_CHANNELS = 16, /* The widest vector. */
};

/* Where one tile goes. Strides count floats. */
typedef struct {
  float *out;
  size_t rows, columns; /* Fewer than `side` at the image's edges. */
  size_t row_stride, channels;
  tfrt_epilogue epilogue; /* Its addend is not `out`. */
} tfrt_winograd_tile;

typedef struct {
  size_t side;

  /* Makes a matrix of panels for each point, from a filter of shape [3, 3, depth, columns]. */
  void (*filter)(const float *filter, size_t depth, size_t columns, float *out, size_t panel_stride,
                 size_t point_stride);

  /* `pixels` has a pointer for each point, row by row. */
  void (*input)(const float *const *pixels, size_t channels, float *out, size_t point_stride);

  /* Returns whether all the sums were finite. */
  bool (*output)(const float *products, size_t point_stride, const tfrt_winograd_tile *tile);
} tfrt_winograd_transforms;

typedef struct {
  tfrt_winograd_transforms small, large; /* Of side 2 and 4. */
} tfrt_winograd_table;

TFRT_ISA_DECLARE(tfrt_winograd_table, tfrt_winograd);
