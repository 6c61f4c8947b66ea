/* A convolution with one input channel in each group. */
#pragma once

#include "ops/simd/depthwise.h"
#include "ops/window/convolution.h"

tfrt_status tfrt_convolve_depthwise(tfrt_context *context, const tfrt_convolution *convolution);

/* The loop that can slide those windows along the rows, or NULL. */
tfrt_slide_fn *tfrt_find_slide(tfrt_isa isa, const tfrt_window *window);

typedef struct {
  tfrt_slide_fn *slide;
  const tfrt_window *window; /* Its channels are those of a pixel of `image`. */
  tfrt_depthwise_filter filter;
  tfrt_epilogue epilogue;
  const float *image;
  float *out;
} tfrt_sliding;

/* Computes the output pixels from `begin` to `end`, on this thread. */
void tfrt_slide_over(const tfrt_sliding *sliding, size_t begin, size_t end);
