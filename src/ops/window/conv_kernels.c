/* Conv2D, Conv3D, DepthwiseConv2dNative and their fused forms.
 *
 * A "fused." convolution has the attributes of TensorFlow's op, and those of ops/linear/fusion.h.
 * Its filter is a constant. One that stands for a SpaceToBatchND as well has that op's total
 * padding of each axis in "block_paddings", so that it refuses the same inputs. */
#include <inttypes.h>

#include "ops/kernel_def.h"
#include "ops/linear/result.h"
#include "ops/window/winograd.h"

typedef struct {
  int spatial_rank;
  bool is_depthwise;
} conv_form;

typedef struct {
  bool is_depthwise;
  tfrt_window window;
  tfrt_fusion fusion;
  tfrt_filter filter; /* Without `data` unless it is a float32 constant. */
  int64_t filter_channels;
  tfrt_ints block_paddings;
} conv;

static tfrt_status prepare_filter(tfrt_node *node, conv *op) {
  tfrt_shape shape;
  /* A constant of the wrong shape fails only the requests that reach it. */
  if (!tfrt_weights_shape(node, &shape) || shape.rank != op->window.spatial_rank + 2) {
    TFRT_REQUIRE(node->op->def, "input 1 must be a constant filter");
    return NULL;
  }
  tfrt_filter *filter = &op->filter;
  TFRT_TRY(tfrt_filter_describe(&op->window, op->is_depthwise, shape.rank, shape.dims, filter));
  op->filter_channels = shape.dims[shape.rank - 2];
  filter->data = tfrt_node_constant(node, 1)->data;
  filter->form = tfrt_filter_best_form(&op->window, filter);
  if (filter->form == TFRT_FILTER_PANELS)
    return tfrt_weights_prepare(node, tfrt_filter_view(filter), &filter->weights);
  TFRT_REQUIRE(!tfrt_weights_are_packed(node), "a filter of shape %s cannot be packed",
               TFRT_SHAPE_TEXT(&shape));
  return tfrt_filter_is_tiled(filter) ? tfrt_winograd_prepare(node, filter) : NULL;
}

static tfrt_status conv_prepare(tfrt_node *node, void *state) {
  conv *op = state;
  const conv_form *form = node->config;
  op->is_depthwise = form->is_depthwise;
  TFRT_TRY(tfrt_fusion_prepare(node, &op->fusion));
  TFRT_TRY(tfrt_window_prepare(node, form->spatial_rank, &op->window));
  TFRT_TRY(tfrt_window_read(node, &op->window, TFRT_WINDOW_STRIDES, "strides"));
  TFRT_TRY(tfrt_window_read(node, &op->window, TFRT_WINDOW_DILATIONS, "dilations"));
  if (tfrt_node_has(node, "filter_format") &&
      !tfrt_bytes_is(tfrt_node_string(node, "filter_format"), "HWIO")) {
    return tfrt_status_create(TFRT_UNIMPLEMENTED, "the filter_format must be HWIO");
  }
  if (!node->op->def && tfrt_node_has(node, "block_paddings")) {
    op->block_paddings = tfrt_node_ints(node, "block_paddings");
    TFRT_REQUIRE(op->block_paddings.count == TFRT_WINDOW_AXES,
                 "block_paddings must have %d entries", TFRT_WINDOW_AXES);
  }
  return prepare_filter(node, op);
}

static tfrt_status check_blocks(const conv *op, const tfrt_window *window) {
  for (size_t i = 0; i < op->block_paddings.count; i++) {
    const tfrt_window_axis *axis = &window->axes[i];
    uint64_t padded = (uint64_t)axis->input + (uint64_t)op->block_paddings.items[i];
    TFRT_REQUIRE(padded % (uint64_t)axis->dilation == 0,
                 "a padded side of %" PRIu64 " does not divide into blocks of %" PRId64, padded,
                 axis->dilation);
  }
  return NULL;
}

static tfrt_status check_channels(const conv *op, const tfrt_window *window,
                                  const tfrt_filter *filter, int64_t filter_channels) {
  int64_t channels = window->channels;
  TFRT_REQUIRE(
      op->is_depthwise ? channels == filter_channels : channels && channels % filter_channels == 0,
      "the input has %" PRId64 " channels; expected %sthe filter's %" PRId64, channels,
      op->is_depthwise ? "" : "a multiple of ", filter_channels);
  size_t groups = (size_t)channels / filter->depth;
  TFRT_REQUIRE(filter->columns % groups == 0,
               "the filter has %zu output channels; expected a multiple of the %zu groups that the "
               "input's %" PRId64 " channels make",
               filter->columns, groups, channels);
  return NULL;
}

static tfrt_status conv_run(const void *state, tfrt_context *context) {
  const conv *op = state;
  const tfrt_tensor *image = tfrt_input(context, 0);
  tfrt_dtype dtype = tfrt_compute_dtype(image->dtype);
  tfrt_window window = op->window;
  tfrt_filter filter = op->filter;
  int64_t filter_channels = op->filter_channels;
  if (!filter.data) {
    const tfrt_tensor *given = tfrt_input(context, 1);
    TFRT_TRY(tfrt_filter_describe(&window, op->is_depthwise, given->rank, given->dims, &filter));
    TFRT_TRY(tfrt_operand_read(context, given, dtype, 0, &filter.data));
    filter_channels = given->dims[given->rank - 2];
  }
  TFRT_TRY(tfrt_window_place(&window, image->rank, image->dims));
  TFRT_TRY(check_channels(op, &window, &filter, filter_channels));
  TFRT_TRY(check_blocks(op, &window));

  tfrt_shape shape;
  tfrt_window_output_shape(&window, (int64_t)filter.columns, &shape);
  tfrt_result result = {.dtype = image->dtype,
                        .compute_dtype = dtype,
                        .shape = &shape,
                        .fusion = &op->fusion,
                        .channels = filter.columns,
                        .is_channels_first = window.is_channels_first,
                        .spares_addend = tfrt_filter_is_tiled(&filter) ||
                                         tfrt_convolution_is_depthwise(dtype, &window, &filter)};
  TFRT_TRY(tfrt_result_open(context, &result));
  if (result.count) {
    tfrt_convolution convolution = {dtype, &window, &filter, NULL, result.data, result.epilogue};
    TFRT_TRY(tfrt_window_read_image(context, &window, image, dtype, &convolution.image));
    TFRT_TRY(tfrt_convolve(context, &convolution));
  }
  return tfrt_result_close(context, &result);
}

static const conv_form planar = {2, false}, depthwise = {2, true}, volumetric = {3, false};

#define CONV(name, form, types)                                                           \
  {                                                                                       \
    .op = (name), .dtypes = (types), .state_size = sizeof(conv), .prepare = conv_prepare, \
    .config = &(form), .run = conv_run                                                    \
  }
#define NARROW_FLOATS (TFRT_ONLY(TFRT_FLOAT32) | TFRT_HALF_TYPES)

const tfrt_kernel_def tfrt_conv_kernels[] = {
    CONV("Conv2D", planar, TFRT_FLOAT_TYPES | TFRT_ONLY(TFRT_INT32)),
    CONV("Conv3D", volumetric, TFRT_FLOAT_TYPES),
    CONV("DepthwiseConv2dNative", depthwise, TFRT_FLOAT_TYPES),
    CONV("_FusedConv2D", planar, NARROW_FLOATS),
    CONV("_FusedDepthwiseConv2dNative", depthwise, NARROW_FLOATS),
    CONV("fused.Conv2D", planar, 0),
    CONV("fused.Conv3D", volumetric, 0),
    CONV("fused.DepthwiseConv2dNative", depthwise, 0),
    {0},
};
