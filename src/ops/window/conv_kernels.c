/* Conv2D, Conv3D, DepthwiseConv2dNative and their fused forms.
 *
 * A "fused." convolution has the attributes of TensorFlow's op, and those of ops/linear/fusion.h.
 * Its filter is a constant. One that stands for a SpaceToBatchND as well has that op's total
 * padding of each axis in "block_paddings", so that it refuses the same inputs.
 *
 * "fused.ExpandedDepthwiseConv" is a depthwise one with a fused Conv2D before it. The attributes of
 * that are in "first", and its last "first_operands" operands, all constants, follow the op's own.
 */
#include <inttypes.h>

#include "ops/kernel_def.h"
#include "ops/linear/result.h"
#include "ops/window/expansion.h"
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

static tfrt_status place(const conv *op, const tfrt_filter *filter, int64_t filter_channels,
                         int rank, const int64_t *dims, tfrt_window *window,
                         tfrt_shape *out_shape) {
  TFRT_TRY(tfrt_window_place(window, rank, dims));
  TFRT_TRY(check_channels(op, window, filter, filter_channels));
  TFRT_TRY(check_blocks(op, window));
  tfrt_window_output_shape(window, (int64_t)filter->columns, out_shape);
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
  tfrt_shape shape;
  TFRT_TRY(place(op, &filter, filter_channels, image->rank, image->dims, &window, &shape));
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

typedef struct {
  conv first, second;
  tfrt_epilogue first_epilogue;
} conv_pair;

static tfrt_status read_constant_channels(const tfrt_node *node, const conv *op, size_t input,
                                          const float **out_values) {
  if (!input) return NULL;
  const tfrt_tensor *values = tfrt_node_constant(node, input);
  TFRT_REQUIRE(
      values && values->dtype == TFRT_FLOAT32 && (size_t)values->count == op->filter.columns,
      "expected a constant with a value for each channel");
  *out_values = values->data;
  return NULL;
}

static tfrt_status prepare_first(tfrt_node *node, conv_pair *pair) {
  const conv *first = &pair->first;
  TFRT_TRY(conv_prepare(node, &pair->first));
  TFRT_REQUIRE(!first->fusion.addend && !first->fusion.norm && !first->window.is_channels_first &&
                   !pair->second.window.is_channels_first,
               "the two convolutions cannot be joined");
  pair->first_epilogue.activation = first->fusion.activation;
  TFRT_TRY(read_constant_channels(node, first, first->fusion.scale, &pair->first_epilogue.scale));
  return read_constant_channels(node, first, first->fusion.bias, &pair->first_epilogue.bias);
}

/* Each convolution is prepared from a view of the op that shows only its own part. */
static tfrt_status pair_prepare(tfrt_node *node, void *state) {
  conv_pair *pair = state;
  const tfrt_op *whole = node->op;
  const tfrt_attr *attrs = tfrt_op_attr(whole, "first", TFRT_ATTR_DICT);
  uint64_t extra = (uint64_t)tfrt_node_int(node, "first_operands");
  TFRT_REQUIRE(attrs && extra < whole->operand_count, "the first convolution is missing");
  tfrt_op view = *whole;
  view.operand_count -= extra;
  node->op = &view;
  node->config = &depthwise;
  tfrt_status status = conv_prepare(node, &pair->second);
  view.operands += view.operand_count - 1;
  view.operand_count = extra + 1;
  view.attrs = attrs->dict;
  node->config = &planar;
  if (!status) status = prepare_first(node, pair);
  node->op = whole;
  return status;
}

static tfrt_status pair_run(const void *state, tfrt_context *context) {
  const conv_pair *pair = state;
  const conv *first = &pair->first, *second = &pair->second;
  const tfrt_tensor *image = tfrt_input(context, 0);
  tfrt_window windows[] = {first->window, second->window};
  tfrt_shape between, shape;
  int64_t count;
  TFRT_TRY(place(first, &first->filter, first->filter_channels, image->rank, image->dims,
                 &windows[0], &between));
  TFRT_TRY(tfrt_dims_count(between.rank, between.dims, &count));
  TFRT_TRY(place(second, &second->filter, second->filter_channels, between.rank, between.dims,
                 &windows[1], &shape));
  tfrt_result result = {.dtype = TFRT_FLOAT32,
                        .compute_dtype = TFRT_FLOAT32,
                        .shape = &shape,
                        .fusion = &second->fusion,
                        .channels = second->filter.columns,
                        .spares_addend = true};
  TFRT_TRY(tfrt_result_open(context, &result));
  if (result.count) {
    tfrt_convolution both[] = {
        {TFRT_FLOAT32, &windows[0], &first->filter, NULL, NULL, pair->first_epilogue},
        {TFRT_FLOAT32, &windows[1], &second->filter, NULL, result.data, result.epilogue}};
    TFRT_TRY(tfrt_operand_read(context, image, TFRT_FLOAT32, 0, &both[0].image));
    TFRT_TRY(tfrt_convolve_pair(context, &both[0], &both[1]));
  }
  return tfrt_result_close(context, &result);
}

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
    {.op = "fused.ExpandedDepthwiseConv",
     .state_size = sizeof(conv_pair),
     .prepare = pair_prepare,
     .run = pair_run},
    {0},
};
