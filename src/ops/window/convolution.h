/* Convolves a channels-last image. */
#pragma once

#include "ops/window/filter.h"

typedef struct {
  tfrt_dtype dtype;          /* One that tfrt_compute_dtype returns. */
  const tfrt_window *window; /* Placed, and with some output. */
  const tfrt_filter *filter; /* Its depth divides the channels, and the groups its columns. */
  const void *image;
  void *out;
  tfrt_epilogue epilogue;
} tfrt_convolution;

static inline bool tfrt_convolution_is_depthwise(tfrt_dtype dtype, const tfrt_window *window,
                                                 const tfrt_filter *filter) {
  return dtype == TFRT_FLOAT32 && filter->depth == 1 && window->channels > 1;
}

/* With a depthwise or a tiled filter, the addend must not be `out`. */
tfrt_status tfrt_convolve(tfrt_context *context, const tfrt_convolution *convolution);
