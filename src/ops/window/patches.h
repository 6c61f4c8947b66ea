/* The windows over a channels-last image, as the rows of a matrix that is never built: each row is
 * a list of pointers into the image, and into a run of zeros for the padding. */
#pragma once

#include "ops/linear/product.h"
#include "ops/window/window.h"

typedef struct {
  tfrt_row_source source;
  const tfrt_window *window;
  size_t pixel_size; /* In bytes. */
  int64_t joined;    /* How many neighbouring taps make one piece. */
  const void *zeros;
} tfrt_patches;

/* A tap is `channels` elements. With `joins_taps`, which needs whole pixels and no dilation along
 * the last axis, a piece is a whole row of a window; otherwise it is one tap. */
tfrt_status tfrt_patches_init(tfrt_context *context, const tfrt_window *window, size_t element_size,
                              size_t channels, bool joins_taps, tfrt_patches *out_patches);
