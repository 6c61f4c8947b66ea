/* Reads and checks the geometry of windows. Every attribute is held to 31 bits and every side of an
 * image to 61, so that no coordinate overflows. */
#include "ops/window/window.h"

#include <inttypes.h>

#define MAX_IMAGE_SIDE ((int64_t)1 << 61)

static int first_spatial_axis(const tfrt_window *window) {
  return window->is_channels_first ? 2 : 1;
}

static tfrt_window_axis *spatial_axes(tfrt_window *window) {
  return window->axes + TFRT_WINDOW_AXES - window->spatial_rank;
}

static tfrt_status read_paddings(tfrt_node *node, tfrt_window *window) {
  tfrt_ints pads = tfrt_node_ints(node, "explicit_paddings");
  int rank = window->spatial_rank + 2, first = first_spatial_axis(window);
  TFRT_REQUIRE(pads.count == 2 * (size_t)rank, "explicit_paddings has %zu entries; expected %d",
               pads.count, 2 * rank);
  for (int i = 0; i < 2 * rank; i++) {
    int axis = i / 2 - first;
    int64_t most = axis >= 0 && axis < window->spatial_rank ? INT32_MAX : 0;
    TFRT_REQUIRE(pads.items[i] >= 0 && pads.items[i] <= most,
                 "explicit_paddings[%d] is %" PRId64 "; expected 0 to %" PRId64, i, pads.items[i],
                 most);
    if (!most) continue;
    tfrt_window_axis *padded = &spatial_axes(window)[axis];
    *(i % 2 ? &padded->after : &padded->before) = pads.items[i];
  }
  return NULL;
}

tfrt_status tfrt_window_prepare(tfrt_node *node, int spatial_rank, tfrt_window *out_window) {
  static const char *const formats[][3] = {{"NHWC", "NCHW", NULL}, {"NDHWC", "NCDHW", NULL}};
  static const char *const paddings[] = {"VALID", "SAME", "EXPLICIT", NULL};
  *out_window = (tfrt_window){.spatial_rank = spatial_rank};
  for (int i = 0; i < TFRT_WINDOW_AXES; i++) {
    out_window->axes[i] =
        (tfrt_window_axis){.size = 1, .stride = 1, .dilation = 1, .input = 1, .output = 1};
  }
  out_window->is_channels_first =
      tfrt_node_has(node, "data_format") &&
      tfrt_node_choice(node, "data_format", formats[spatial_rank - 2]) == 1;
  int padding = tfrt_node_choice(node, "padding", paddings);
  out_window->pads_to_same = padding == 1;
  bool is_explicit = padding == 2 || (!node->op->def && tfrt_node_has(node, "explicit_paddings"));
  return is_explicit ? read_paddings(node, out_window) : NULL;
}

tfrt_status tfrt_window_set(tfrt_window *window, tfrt_window_field field, const char *what,
                            tfrt_ints values) {
  int rank = window->spatial_rank + 2;
  TFRT_REQUIRE(values.count == (size_t)rank, "%s has %zu entries; expected %d", what, values.count,
               rank);
  for (int i = 0; i < rank; i++) {
    TFRT_REQUIRE(values.items[i] > 0 && values.items[i] <= INT32_MAX,
                 "%s[%d] is %" PRId64 "; expected a positive int32", what, i, values.items[i]);
  }
  if (values.items[0] != 1 || values.items[tfrt_window_channel_axis(window)] != 1) {
    return tfrt_status_create(TFRT_UNIMPLEMENTED, "%s is %s; expected 1 for the batch and channels",
                              what, tfrt_dims_format(rank, values.items).text);
  }
  for (int i = 0; i < window->spatial_rank; i++) {
    tfrt_window_axis *axis = &spatial_axes(window)[i];
    int64_t value = values.items[first_spatial_axis(window) + i];
    switch (field) {
      case TFRT_WINDOW_SIZES: axis->size = value; break;
      case TFRT_WINDOW_STRIDES: axis->stride = value; break;
      case TFRT_WINDOW_DILATIONS: axis->dilation = value; break;
    }
  }
  return NULL;
}

tfrt_status tfrt_window_set_filter(tfrt_window *window, int rank, const int64_t *dims) {
  TFRT_REQUIRE(rank == window->spatial_rank + 2, "the filter has shape %s; expected %d dimensions",
               tfrt_dims_format(rank, dims).text, window->spatial_rank + 2);
  for (int i = 0; i < rank; i++) {
    TFRT_REQUIRE(dims[i] > 0 && dims[i] <= INT32_MAX,
                 "the filter has shape %s; expected each size to be a positive int32",
                 tfrt_dims_format(rank, dims).text);
    if (i < window->spatial_rank) spatial_axes(window)[i].size = dims[i];
  }
  return NULL;
}

static tfrt_status place_axis(tfrt_window_axis *axis, int64_t input, bool pads_to_same) {
  TFRT_REQUIRE(input <= MAX_IMAGE_SIDE, "a side of %" PRId64 " is past the limit of 2^61", input);
  int64_t padded = input + axis->before + axis->after;
  int64_t span = (axis->size - 1) * axis->dilation + 1;
  axis->input = input;
  if (pads_to_same) {
    axis->output = TFRT_DIVIDE_UP(padded, axis->stride);
    int64_t missing = TFRT_MAX((axis->output - 1) * axis->stride + span - padded, 0);
    axis->before += missing / 2;
    axis->after += missing - missing / 2;
    return NULL;
  }
  axis->output = (padded - span + axis->stride) / axis->stride;
  TFRT_REQUIRE(axis->output >= 0, "a window of %" PRId64 " does not fit in a side of %" PRId64,
               span, padded);
  return NULL;
}

tfrt_status tfrt_window_place(tfrt_window *window, int rank, const int64_t *dims) {
  TFRT_REQUIRE(rank == window->spatial_rank + 2, "the input has shape %s; expected %d dimensions",
               tfrt_dims_format(rank, dims).text, window->spatial_rank + 2);
  window->batch = dims[0];
  window->channels = dims[tfrt_window_channel_axis(window)];
  for (int i = 0; i < window->spatial_rank; i++) {
    tfrt_status status = place_axis(&spatial_axes(window)[i], dims[first_spatial_axis(window) + i],
                                    window->pads_to_same);
    if (status) {
      return tfrt_status_annotate(status, "for an input of shape %s",
                                  tfrt_dims_format(rank, dims).text);
    }
  }
  return NULL;
}

bool tfrt_window_is_pointwise(const tfrt_window *window) {
  for (int i = 0; i < TFRT_WINDOW_AXES; i++) {
    const tfrt_window_axis *axis = &window->axes[i];
    if (axis->size != 1 || axis->before || axis->after || axis->output != axis->input) return false;
  }
  return true;
}

void tfrt_window_output_shape(const tfrt_window *window, int64_t channels, tfrt_shape *out_shape) {
  out_shape->rank = window->spatial_rank + 2;
  out_shape->dims[0] = window->batch;
  out_shape->dims[tfrt_window_channel_axis(window)] = channels;
  for (int i = 0; i < window->spatial_rank; i++) {
    out_shape->dims[first_spatial_axis(window) + i] =
        window->axes[TFRT_WINDOW_AXES - window->spatial_rank + i].output;
  }
}

tfrt_pixel tfrt_window_pixel(const tfrt_window *window, size_t number) {
  tfrt_pixel pixel = {.image = (int64_t)number};
  for (int i = TFRT_WINDOW_AXES - 1; i >= 0 && pixel.image; i--) {
    pixel.at[i] = pixel.image % window->axes[i].output;
    pixel.image /= window->axes[i].output;
  }
  return pixel;
}
