/* Conv2DBackpropInput and Conv3DBackpropInputV2: the adjoint of a convolution, which models use to
 * enlarge images. The window is that of the convolution, so its input is our result.
 *
 * Each row of the result is made by one thread. For every row of the filter that reaches it, one
 * product gives what a row of the source contributes, which is then added in place. */
#include <inttypes.h>

#include "ops/kernel_def.h"
#include "ops/linear/product.h"
#include "ops/linear/result.h"
#include "ops/window/window.h"
#include "tensor/values.h"

typedef struct {
  tfrt_window window;
  tfrt_weights weights; /* A matrix for each row of the filter, if that is a constant. */
} transposed_conv;

typedef struct {
  tfrt_isa isa;
  const tfrt_window *window;
  const tfrt_weights *weights;
  tfrt_product row; /* Of the first row of the source and of the filter; without `c`. */
  char *out, *scratch;
  size_t products_size, scratch_size;
} job;

static tfrt_status prepare(tfrt_node *node, void *state) {
  transposed_conv *op = state;
  int spatial_rank = *(const int *)node->config;
  TFRT_TRY(tfrt_window_prepare(node, spatial_rank, &op->window));
  TFRT_TRY(tfrt_window_read(node, &op->window, TFRT_WINDOW_STRIDES, "strides"));
  TFRT_TRY(tfrt_window_read(node, &op->window, TFRT_WINDOW_DILATIONS, "dilations"));
  tfrt_tensor *filter = tfrt_node_constant(node, 1);
  if (!filter || filter->dtype != TFRT_FLOAT32 || !filter->count ||
      filter->rank != spatial_rank + 2) {
    return NULL;
  }
  size_t depth = (size_t)filter->dims[spatial_rank + 1];
  size_t columns = (size_t)(filter->dims[spatial_rank - 1] * filter->dims[spatial_rank]);
  tfrt_weights_view view = {
      (size_t)filter->count / (depth * columns), depth, columns, depth * columns, 1, depth};
  return tfrt_weights_prepare(node, view, &op->weights);
}

#define DEFINE_ADD(name, type)                                                     \
  static void name(void *restrict to, const void *restrict from, size_t count) {   \
    for (size_t i = 0; i < count; i++) ((type *)to)[i] += ((const type *)from)[i]; \
  }
DEFINE_ADD(add_float32, float)
DEFINE_ADD(add_float64, double)
DEFINE_ADD(add_int64, uint64_t)

static void add_products(const job *j, const char *products, char *row) {
  const tfrt_window_axis *axis = &j->window->axes[2];
  tfrt_dtype dtype = j->row.dtype;
  size_t channels = (size_t)j->window->channels, pixel_size = channels * tfrt_element_size(dtype);
  void (*add)(void *, const void *, size_t) = dtype == TFRT_FLOAT32   ? add_float32
                                              : dtype == TFRT_FLOAT64 ? add_float64
                                                                      : add_int64;
  int64_t joined = axis->dilation == 1 ? axis->size : 1;
  for (int64_t source = 0; source < axis->output; source++) {
    for (int64_t tap = 0; tap < axis->size;
         tap += joined, products += (size_t)joined * pixel_size) {
      int64_t x = tfrt_window_tap(axis, source, tap);
      int64_t begin = TFRT_MAX(x, 0), end = TFRT_MIN(x + joined, axis->input);
      if (begin >= end) continue;
      add(row + (size_t)begin * pixel_size, products + (size_t)(begin - x) * pixel_size,
          (size_t)(end - begin) * channels);
    }
  }
}

/* The window whose tap falls on that coordinate, or -1. */
static int64_t window_reaching(const tfrt_window_axis *axis, int64_t coordinate, int64_t tap) {
  int64_t distance = coordinate - tfrt_window_tap(axis, 0, tap), window = distance / axis->stride;
  return distance >= 0 && distance % axis->stride == 0 && window < axis->output ? window : -1;
}

static void make_row(const job *j, int64_t number, char *scratch) {
  const tfrt_window_axis *axes = j->window->axes;
  size_t size = tfrt_element_size(j->row.dtype);
  size_t row_size = (size_t)(axes[2].input * j->window->channels) * size;
  char *row = memset(j->out + (size_t)number * row_size, 0, row_size);
  int64_t plane = number / axes[1].input, image = plane / axes[0].input;
  for (int64_t tap = 0; j->row.rows && tap < axes[0].size * axes[1].size; tap++) {
    int64_t z = window_reaching(&axes[0], plane % axes[0].input, tap / axes[1].size);
    int64_t y = window_reaching(&axes[1], number % axes[1].input, tap % axes[1].size);
    if (z < 0 || y < 0) continue;
    tfrt_product product = j->row;
    size_t source = (size_t)((image * axes[0].output + z) * axes[1].output + y);
    product.a.data = (const char *)product.a.data + source * product.rows * product.depth * size;
    product.b.data =
        (const char *)product.b.data + (size_t)tap * product.depth * product.columns * size;
    tfrt_weights weights = *j->weights;
    if (product.weights) {
      weights.data += (size_t)tap * weights.matrix_stride;
      product.weights = &weights;
    }
    product.c = scratch;
    tfrt_product_run_here(j->isa, &product, scratch + j->products_size);
    add_products(j, scratch, row);
  }
}

static void make_rows(void *argument, size_t begin, size_t end, size_t participant) {
  const job *j = argument;
  for (size_t row = begin; row < end; row++) {
    make_row(j, (int64_t)row, j->scratch + participant * j->scratch_size);
  }
}

/* Places the window over the result, whose shape input 0 gives in full, or just its sides. */
static tfrt_status find_shape(tfrt_context *context, tfrt_window *window, tfrt_shape *out_shape) {
  const tfrt_tensor *filter = tfrt_input(context, 1), *source = tfrt_input(context, 2);
  TFRT_TRY(tfrt_window_set_filter(window, filter->rank, filter->dims));
  TFRT_TRY(tfrt_tensor_to_shape(tfrt_input(context, 0), "input_sizes", out_shape));
  int64_t channels = filter->dims[filter->rank - 2], count;
  if (window->spatial_rank == 2 && out_shape->rank == 2 && source->rank) {
    int64_t batch = source->dims[0], height = out_shape->dims[0], width = out_shape->dims[1];
    *out_shape = window->is_channels_first ? (tfrt_shape){4, {batch, channels, height, width}}
                                           : (tfrt_shape){4, {batch, height, width, channels}};
  }
  TFRT_TRY(tfrt_dims_count(out_shape->rank, out_shape->dims, &count));
  TFRT_TRY(tfrt_window_place(window, out_shape->rank, out_shape->dims));
  TFRT_REQUIRE(window->channels == channels,
               "input_sizes has %" PRId64 " channels; expected the filter's %" PRId64,
               window->channels, channels);
  tfrt_shape expected;
  tfrt_window_output_shape(window, filter->dims[filter->rank - 1], &expected);
  TFRT_REQUIRE(tfrt_dims_equal(source->rank, source->dims, expected.rank, expected.dims),
               "out_backprop has shape %s; expected %s, which convolving %s gives",
               TFRT_SHAPE_TEXT(source), TFRT_SHAPE_TEXT(&expected), TFRT_SHAPE_TEXT(out_shape));
  return NULL;
}

static tfrt_status run(const void *state, tfrt_context *context) {
  const transposed_conv *op = state;
  const tfrt_tensor *filter = tfrt_input(context, 1), *source = tfrt_input(context, 2);
  tfrt_window window = op->window;
  tfrt_shape shape;
  TFRT_TRY(find_shape(context, &window, &shape));
  tfrt_dtype dtype = tfrt_compute_dtype(source->dtype);
  tfrt_result result = {.dtype = source->dtype,
                        .compute_dtype = dtype,
                        .shape = &shape,
                        .is_channels_first = window.is_channels_first};
  TFRT_TRY(tfrt_result_open(context, &result));
  if (!result.count) return tfrt_result_close(context, &result);

  const tfrt_window_axis *axes = window.axes;
  size_t depth = (size_t)filter->dims[filter->rank - 1];
  size_t columns = (size_t)(axes[2].size * window.channels);
  job j = {.isa = tfrt_context_engine(context)->isa,
           .window = &window,
           .weights = &op->weights,
           .row = {.dtype = dtype,
                   .rows = source->count ? (size_t)axes[2].output : 0,
                   .depth = depth,
                   .columns = columns,
                   .a = {NULL, depth, 1},
                   .b = {NULL, 1, depth},
                   .weights = op->weights.data ? &op->weights : NULL,
                   .c_stride = columns},
           .out = result.data};
  TFRT_TRY(tfrt_window_read_image(context, &window, source, dtype, &j.row.a.data));
  TFRT_TRY(tfrt_operand_read(context, filter, dtype, 0, &j.row.b.data));
  double products = (double)j.row.rows * (double)columns;
  if (products > 0x1p48) return tfrt_out_of_memory();
  j.products_size = TFRT_ROUND_UP(j.row.rows * columns * tfrt_element_size(dtype), TFRT_CACHE_LINE);
  j.scratch_size = j.products_size + tfrt_product_scratch_size(j.isa, &j.row);
  j.scratch = tfrt_scratch(context, tfrt_kernel_width(context), j.scratch_size);
  if (!j.scratch) return tfrt_out_of_memory();
  double taps = (double)(axes[0].size * axes[1].size) / (double)(axes[0].stride * axes[1].stride);
  tfrt_kernel_parallel_for(context, (size_t)(window.batch * axes[0].input * axes[1].input),
                           taps * products * (double)(depth + 8) / 32 + 20, make_rows, &j);
  return tfrt_result_close(context, &result);
}

static const int planar = 2, volumetric = 3;

const tfrt_kernel_def tfrt_transposed_conv_kernels[] = {
    {.op = "Conv2DBackpropInput",
     .dtypes = TFRT_FLOAT_TYPES | TFRT_ONLY(TFRT_INT32),
     .state_size = sizeof(transposed_conv),
     .prepare = prepare,
     .config = &planar,
     .run = run},
    {.op = "Conv3DBackpropInputV2",
     .dtypes = TFRT_FLOAT_TYPES,
     .state_size = sizeof(transposed_conv),
     .prepare = prepare,
     .config = &volumetric,
     .run = run},
    {0},
};
