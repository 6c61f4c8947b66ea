/* A convolution's filter, and the form in which its kernel wants a constant one. */
#pragma once

#include "ops/linear/weights.h"
#include "ops/window/window.h"

typedef enum {
  TFRT_FILTER_PLAIN,  /* As TensorFlow has it. */
  TFRT_FILTER_PANELS, /* One matrix, with a row for each tap and input channel. */
} tfrt_filter_form;

/* A depthwise filter counts as one of depth 1, with a group for each input channel. */
typedef struct {
  size_t taps, depth, columns; /* Input channels in a group; output channels in all. */
  tfrt_filter_form form;
  const void *data;
  tfrt_weights weights; /* For every form but PLAIN. */
} tfrt_filter;

/* A plain filter with no data yet. It also gives `window` its sizes. */
tfrt_status tfrt_filter_describe(tfrt_window *window, bool is_depthwise, int rank,
                                 const int64_t *dims, tfrt_filter *out_filter);

/* Chooses the fastest form for a float32 filter. Returns how many floats that takes. */
size_t tfrt_filter_choose_form(tfrt_isa isa, const tfrt_window *window, tfrt_filter *filter);

/* Writes the chosen form. Each output channel is multiplied by its `scale`, unless that is NULL. */
void tfrt_filter_pack(tfrt_isa isa, const tfrt_filter *filter, const float *plain,
                      const float *scale, float *out);

static inline void tfrt_filter_set_data(tfrt_filter *filter, const void *data) {
  filter->data = filter->weights.data = data;
}
