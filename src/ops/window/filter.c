/* Chooses and makes the form of a constant filter. */
#include "ops/window/filter.h"

tfrt_status tfrt_filter_describe(tfrt_window *window, bool is_depthwise, int rank,
                                 const int64_t *dims, tfrt_filter *out_filter) {
  TFRT_TRY(tfrt_window_set_filter(window, rank, dims));
  int64_t count;
  TFRT_TRY(tfrt_dims_count(rank, dims, &count));
  size_t depth = (size_t)dims[rank - 2], columns = (size_t)dims[rank - 1];
  *out_filter = (tfrt_filter){.taps = tfrt_window_taps(window),
                              .depth = is_depthwise ? 1 : depth,
                              .columns = is_depthwise ? depth * columns : columns};
  return NULL;
}

size_t tfrt_filter_choose_form(tfrt_isa isa, const tfrt_window *window, tfrt_filter *filter) {
  (void)window;
  /* Only the input tells whether such a filter is depthwise, and then it is read as it is. */
  if (filter->depth == 1) return filter->taps * filter->columns;
  filter->form = TFRT_FILTER_PANELS;
  filter->weights = tfrt_weights_layout(isa, 1, filter->taps * filter->depth, filter->columns);
  return tfrt_weights_size(&filter->weights);
}

void tfrt_filter_pack(tfrt_isa isa, const tfrt_filter *filter, const float *plain,
                      const float *scale, float *out) {
  size_t columns = filter->columns;
  if (filter->form == TFRT_FILTER_PANELS) {
    tfrt_weights_pack(isa, &filter->weights, (tfrt_matrix){plain, columns, 1}, scale, out);
    return;
  }
  for (size_t i = 0; i < filter->taps * columns; i += columns) {
    for (size_t j = 0; j < columns; j++) out[i + j] = plain[i + j] * (scale ? scale[j] : 1);
  }
}
