/* A convolution's filter, and the form in which its kernel wants a constant one. */
#pragma once

#include "ops/linear/weights.h"
#include "ops/window/window.h"

typedef enum {
  TFRT_FILTER_PLAIN,  /* As TensorFlow has it. */
  TFRT_FILTER_PANELS, /* One matrix, with a row for each tap and input channel. */
  /* A matrix for each point of Winograd's algorithm, beside the plain filter. */
  TFRT_FILTER_SMALL_TILES,
  TFRT_FILTER_LARGE_TILES,
} tfrt_filter_form;

/* A depthwise filter counts as one of depth 1, with a group for each input channel. */
typedef struct {
  size_t taps, depth, columns; /* Input channels in a group; output channels in all. */
  tfrt_filter_form form;
  const void *data;     /* The plain filter, for every form but PANELS. */
  tfrt_weights weights; /* For every form but PLAIN. */
} tfrt_filter;

/* A plain filter with no data yet. It also gives `window` its sizes. */
tfrt_status tfrt_filter_describe(tfrt_window *window, bool is_depthwise, int rank,
                                 const int64_t *dims, tfrt_filter *out_filter);

static inline bool tfrt_filter_is_tiled(const tfrt_filter *filter) {
  return filter->form >= TFRT_FILTER_SMALL_TILES;
}

/* The fastest form for a float32 constant. */
tfrt_filter_form tfrt_filter_best_form(const tfrt_window *window, const tfrt_filter *filter);

static inline tfrt_weights_view tfrt_filter_view(const tfrt_filter *filter) {
  return tfrt_matrix_view(filter->taps * filter->depth, filter->columns, false);
}
