/* Conv2D, Conv3D, DepthwiseConv2dNative and their fused forms.
 *
 * A "fused." convolution has the attributes of TensorFlow's op, and those of ops/linear/fusion.h.
 * Its second input is a constant filter of "filter_shape", already in its chosen form. */
#include <inttypes.h>

#include "ops/kernel_def.h"
#include "ops/linear/result.h"
#include "ops/window/convolution.h"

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
} conv;

typedef struct {
  const tfrt_engine *engine;
  const tfrt_filter *filter;
  const float *plain;
  size_t size;
} packing;

static tfrt_status pack_filter(void *argument, void **out_block) {
  const packing *job = argument;
  *out_block = tfrt_allocate_aligned(job->engine->memory, job->size, sizeof(float));
  if (!*out_block) return tfrt_out_of_memory();
  tfrt_filter_pack(job->engine->isa, job->filter, job->plain, NULL, *out_block);
  return NULL;
}

static tfrt_status share_filter(tfrt_node *node, conv *op, tfrt_tensor *constant) {
  TFRT_TRY(tfrt_filter_describe(&op->window, op->is_depthwise, constant->rank, constant->dims,
                                &op->filter));
  op->filter_channels = constant->dims[constant->rank - 2];
  size_t size = tfrt_filter_choose_form(tfrt_node_isa(node), &op->window, &op->filter);
  const void *data = constant->data;
  if (op->filter.form != TFRT_FILTER_PLAIN) {
    const char key[] = {'f', (char)op->filter.form, (char)tfrt_node_isa(node)};
    packing job = {node->environment->engine, &op->filter, constant->data, size};
    TFRT_TRY(
        tfrt_node_share(node, constant, (tfrt_bytes){key, sizeof key}, pack_filter, &job, &data));
  }
  tfrt_filter_set_data(&op->filter, data);
  return NULL;
}

static tfrt_status adopt_filter(tfrt_node *node, conv *op) {
  tfrt_ints shape = tfrt_node_ints(node, "filter_shape");
  int rank = (int)TFRT_MIN(shape.count, TFRT_MAX_RANK);
  TFRT_TRY(tfrt_filter_describe(&op->window, op->is_depthwise, rank, shape.items, &op->filter));
  op->filter_channels = shape.items[rank - 2];
  size_t size = tfrt_filter_choose_form(tfrt_node_isa(node), &op->window, &op->filter);
  const float *data;
  TFRT_TRY(tfrt_weights_adopt(node, size, &data));
  tfrt_filter_set_data(&op->filter, data);
  return NULL;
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
  if (!node->op->def) return adopt_filter(node, op);
  /* A constant of the wrong shape fails only the requests that reach it. */
  tfrt_tensor *constant = tfrt_node_constant(node, 1);
  bool is_usable = constant && constant->dtype == TFRT_FLOAT32 && constant->count &&
                   constant->rank == form->spatial_rank + 2;
  return is_usable ? share_filter(node, op, constant) : NULL;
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

  tfrt_shape shape;
  tfrt_window_output_shape(&window, (int64_t)filter.columns, &shape);
  tfrt_result result = {.dtype = image->dtype,
                        .compute_dtype = dtype,
                        .shape = &shape,
                        .fusion = &op->fusion,
                        .channels = filter.columns,
                        .is_channels_first = window.is_channels_first,
                        .spares_addend = tfrt_convolution_is_depthwise(dtype, &window, &filter)};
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
