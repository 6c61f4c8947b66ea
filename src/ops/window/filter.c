/* Describes a filter, and chooses the form of a constant one. */
#include "ops/window/filter.h"

#include "ops/simd/winograd.h"

/* Large tiles save three quarters of the products, for four times the weights; small ones save five
 * ninths, for 16 weights in place of 9. Layers with more channels tend to have fewer pixels, so
 * there the memory costs more than the saving is worth. */
enum { MAX_LARGE_TILE_MATRIX = 96 * 96, MAX_SMALL_TILE_MATRIX = 256 * 256 };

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

static bool suits_winograd(const tfrt_window *window, const tfrt_filter *filter) {
  for (int i = 1; i < TFRT_WINDOW_AXES; i++) {
    const tfrt_window_axis *axis = &window->axes[i];
    if (axis->size != 3 || axis->stride != 1 || axis->dilation != 1) return false;
  }
  return window->spatial_rank == 2 && filter->columns >= TFRT_WINOGRAD_MIN_CHANNELS &&
         filter->depth >= TFRT_WINOGRAD_MIN_CHANNELS &&
         tfrt_block_depth(filter->depth) == filter->depth;
}

tfrt_filter_form tfrt_filter_best_form(const tfrt_window *window, const tfrt_filter *filter) {
  /* Only the input tells whether such a filter is depthwise, and then it is read as it is. */
  if (filter->depth == 1) return TFRT_FILTER_PLAIN;
  size_t size = filter->depth * filter->columns;
  if (size > MAX_SMALL_TILE_MATRIX || !suits_winograd(window, filter)) return TFRT_FILTER_PANELS;
  return size > MAX_LARGE_TILE_MATRIX ? TFRT_FILTER_SMALL_TILES : TFRT_FILTER_LARGE_TILES;
}
