/* Where the windows of a convolution or a pooling lie. Two spatial axes are treated as three, of
 * which the first has size one. */
#pragma once

#include "ops/linear/operands.h"
#include "ops/node.h"

enum { TFRT_WINDOW_AXES = 3 };

typedef struct {
  int64_t size, stride, dilation;
  int64_t before, after; /* Padding. */
  int64_t input, output;
} tfrt_window_axis;

typedef struct {
  int spatial_rank;
  bool is_channels_first;
  bool pads_to_same; /* On top of `before` and `after`. */
  tfrt_window_axis axes[TFRT_WINDOW_AXES];
  int64_t batch, channels;
} tfrt_window;

/* Reads those of "data_format", "padding" and "explicit_paddings" that the op has. A "fused." op
 * may have explicit paddings as well as SAME. Sizes, strides and dilations start as one. */
tfrt_status tfrt_window_prepare(tfrt_node *node, int spatial_rank, tfrt_window *out_window);

typedef enum { TFRT_WINDOW_SIZES, TFRT_WINDOW_STRIDES, TFRT_WINDOW_DILATIONS } tfrt_window_field;

/* Takes a list with an entry for each axis of the image; `what` names it in an error. */
tfrt_status tfrt_window_set(tfrt_window *window, tfrt_window_field field, const char *what,
                            tfrt_ints values);

static inline tfrt_status tfrt_window_read(tfrt_node *node, tfrt_window *window,
                                           tfrt_window_field field, const char *name) {
  return tfrt_window_set(window, field, name, tfrt_node_ints(node, name));
}

/* Takes the sizes from the leading dims of a filter, which must have elements. */
tfrt_status tfrt_window_set_filter(tfrt_window *window, int rank, const int64_t *dims);

/* Lays the windows over an image of that shape. Call it once, on a copy of the prepared window. */
tfrt_status tfrt_window_place(tfrt_window *window, int rank, const int64_t *dims);

/* A tensor's elements as `dtype`, with the channels last. */
static inline tfrt_status tfrt_window_read_image(tfrt_context *context, const tfrt_window *window,
                                                 const tfrt_tensor *image, tfrt_dtype dtype,
                                                 const void **out_data) {
  int flags = window->is_channels_first ? TFRT_READ_CHANNELS_FIRST : 0;
  return tfrt_operand_read(context, image, dtype, flags, out_data);
}

/* Whether each output pixel's window is the input pixel in the same place. */
bool tfrt_window_is_pointwise(const tfrt_window *window);

/* The result's shape, in the image's layout. */
void tfrt_window_output_shape(const tfrt_window *window, int64_t channels, tfrt_shape *out_shape);

static inline int tfrt_window_channel_axis(const tfrt_window *window) {
  return window->is_channels_first ? 1 : window->spatial_rank + 1;
}

static inline size_t tfrt_window_taps(const tfrt_window *window) {
  const tfrt_window_axis *axes = window->axes;
  return (size_t)(axes[0].size * axes[1].size * axes[2].size);
}

static inline size_t tfrt_window_input_pixels(const tfrt_window *window) {
  const tfrt_window_axis *axes = window->axes;
  return (size_t)(window->batch * axes[0].input * axes[1].input * axes[2].input);
}

/* For an output shape that has been accepted. */
static inline size_t tfrt_window_output_pixels(const tfrt_window *window) {
  const tfrt_window_axis *axes = window->axes;
  return (size_t)(window->batch * axes[0].output * axes[1].output * axes[2].output);
}

/* The input coordinate of one tap of one window. It lies outside the image in the padding. */
static inline int64_t tfrt_window_tap(const tfrt_window_axis *axis, int64_t output, int64_t tap) {
  return output * axis->stride - axis->before + tap * axis->dilation;
}

/* An output pixel's image, and its place in it. */
typedef struct {
  int64_t image, at[TFRT_WINDOW_AXES];
} tfrt_pixel;

tfrt_pixel tfrt_window_pixel(const tfrt_window *window, size_t number);

/* Moves on by `count` pixels, which reach at most to the end of the row. */
static inline void tfrt_window_advance(const tfrt_window *window, tfrt_pixel *pixel,
                                       int64_t count) {
  for (int i = TFRT_WINDOW_AXES - 1; i >= 0; i--, count = 1) {
    pixel->at[i] += count;
    if (pixel->at[i] < window->axes[i].output) return;
    pixel->at[i] = 0;
  }
  pixel->image++;
}
