/* MaxPool and AvgPool, in two and three dimensions. Padding takes no part in either. */
#include <inttypes.h>
#include <math.h>

#include "ops/kernel_def.h"
#include "ops/linear/result.h"
#include "ops/simd/window.h"
#include "ops/window/window.h"
#include "tensor/values.h"

typedef struct {
  int spatial_rank;
  bool is_max;
} pool_form;

typedef struct {
  tfrt_window window;
  int64_t channel_window; /* Above 1, the pooling is across channels instead. */
} geometry;

typedef struct {
  geometry geometry;
  tfrt_dtype compute_dtype;
  tfrt_pool_fn *reduce;
} pool;

#define DEFINE_POOL(name, type, start, combine, finish)                                      \
  static void name(const tfrt_pool_box *box, void *out) {                                    \
    size_t count = box->counts[0] * box->counts[1] * box->counts[2];                         \
    __typeof__(type) *results = out;                                                         \
    for (size_t c = 0; c < box->channels; c++) results[c] = (start);                         \
    for (size_t i = 0; i < count; i++) {                                                     \
      size_t row = i / box->counts[2];                                                       \
      const type *pixel = (const type *)box->first + row / box->counts[1] * box->steps[0] +  \
                          row % box->counts[1] * box->steps[1] +                             \
                          i % box->counts[2] * box->steps[2];                                \
      for (size_t c = 0; c < box->channels; c++) results[c] = combine(results[c], pixel[c]); \
    }                                                                                        \
    for (size_t c = 0; c < box->channels; c++) results[c] = finish(results[c], count);       \
  }
#define LARGER_OR_NAN(a, b) ((b) > (a) || isnan(b) ? (b) : (a))
#define SUM(a, b) ((a) + (b))
#define AS_IT_IS(a, count) (a)
#define MEAN(a, count) ((a) / (double)(count))
DEFINE_POOL(max_pool_int64, int64_t, INT64_MIN, TFRT_MAX, AS_IT_IS)
DEFINE_POOL(max_pool_float64, double, -INFINITY, LARGER_OR_NAN, AS_IT_IS)
DEFINE_POOL(average_pool_float64, double, 0, SUM, MEAN)

static tfrt_status set_sizes(geometry *g, bool is_max, tfrt_ints sizes, tfrt_ints strides) {
  tfrt_window *window = &g->window;
  bool pools_channels = is_max && window->spatial_rank == 2 && !window->is_channels_first &&
                        sizes.count == 4 && sizes.items[3] > 1;
  if (pools_channels) {
    g->channel_window = sizes.items[3];
    const int64_t expected[] = {1, 1, 1, g->channel_window};
    if (strides.count == 4 && tfrt_dims_equal(4, sizes.items, 4, expected) &&
        tfrt_dims_equal(4, strides.items, 4, expected)) {
      return NULL;
    }
    return tfrt_status_create(TFRT_UNIMPLEMENTED,
                              "pooling across channels needs ksize and strides both to be %s",
                              tfrt_dims_format(4, expected).text);
  }
  TFRT_TRY(tfrt_window_set(window, TFRT_WINDOW_SIZES, "ksize", sizes));
  return tfrt_window_set(window, TFRT_WINDOW_STRIDES, "strides", strides);
}

static tfrt_status pool_prepare(tfrt_node *node, void *state) {
  pool *op = state;
  const pool_form *form = node->config;
  tfrt_dtype dtype = tfrt_node_input_dtype(node, 0);
  /* float32 holds every value of up to 16 bits. */
  op->compute_dtype = tfrt_element_size(dtype) <= 2 ? TFRT_FLOAT32 : tfrt_compute_dtype(dtype);
  const tfrt_window_table *loops = TFRT_ISA_SELECT(tfrt_window_loops, tfrt_node_isa(node));
  switch (op->compute_dtype) {
    case TFRT_FLOAT32: op->reduce = form->is_max ? loops->max_pool : loops->average_pool; break;
    case TFRT_FLOAT64: op->reduce = form->is_max ? max_pool_float64 : average_pool_float64; break;
    default: op->reduce = max_pool_int64; break;
  }
  TFRT_TRY(tfrt_window_prepare(node, form->spatial_rank, &op->geometry.window));
  if (node->op->operand_count > 1) return NULL;
  return set_sizes(&op->geometry, form->is_max, tfrt_node_ints(node, "ksize"),
                   tfrt_node_ints(node, "strides"));
}

typedef struct {
  const pool *op;
  const tfrt_window *window;
  const void *image;
  char *out;
} job;

static void pool_pixels(void *argument, size_t begin, size_t end, size_t participant) {
  (void)participant;
  const job *j = argument;
  const tfrt_window_axis *axes = j->window->axes;
  size_t size = tfrt_element_size(j->op->compute_dtype), step = (size_t)j->window->channels;
  tfrt_pool_box box = {.channels = step};
  for (int i = TFRT_WINDOW_AXES; i-- > 0; step *= (size_t)axes[i].input) box.steps[i] = step;
  tfrt_pixel pixel = tfrt_window_pixel(j->window, begin);
  for (size_t number = begin; number < end; number++) {
    size_t offset = (size_t)pixel.image * step;
    for (int i = 0; i < TFRT_WINDOW_AXES; i++) {
      int64_t start = tfrt_window_tap(&axes[i], pixel.at[i], 0);
      int64_t first = TFRT_MAX(start, 0), last = TFRT_MIN(start + axes[i].size, axes[i].input);
      box.counts[i] = first < last ? (size_t)(last - first) : 0;
      offset += first < last ? (size_t)first * box.steps[i] : 0;
    }
    box.first = (const char *)j->image + (step ? offset : 0) * size;
    j->op->reduce(&box, j->out + number * box.channels * size);
    tfrt_window_advance(j->window, &pixel, 1);
  }
}

static tfrt_status read_sizes(tfrt_context *context, geometry *g) {
  tfrt_shape sizes, strides;
  TFRT_TRY(tfrt_tensor_to_shape(tfrt_input(context, 1), "ksize", &sizes));
  TFRT_TRY(tfrt_tensor_to_shape(tfrt_input(context, 2), "strides", &strides));
  return set_sizes(g, true, (tfrt_ints){sizes.dims, (size_t)sizes.rank},
                   (tfrt_ints){strides.dims, (size_t)strides.rank});
}

/* Makes the window one that runs along a single row of all the image's elements. */
static tfrt_status turn_across_channels(geometry *g, const tfrt_tensor *image, tfrt_shape *shape) {
  int64_t size = g->channel_window;
  if (g->window.channels % size) {
    return tfrt_status_create(TFRT_UNIMPLEMENTED,
                              "a window of %" PRId64 " does not divide the %" PRId64 " channels",
                              size, g->window.channels);
  }
  tfrt_tensor_get_shape(image, shape);
  shape->dims[3] /= size;
  tfrt_window_axis unit = g->window.axes[0];
  tfrt_window_axis row = {size, size, 1, 0, 0, image->count, image->count / size};
  g->window = (tfrt_window){.axes = {unit, unit, row}, .batch = 1, .channels = 1};
  return NULL;
}

static tfrt_status pool_run(const void *state, tfrt_context *context) {
  const pool *op = state;
  const tfrt_tensor *image = tfrt_input(context, 0);
  geometry g = op->geometry;
  tfrt_window *window = &g.window;
  if (tfrt_input_count(context) > 1) TFRT_TRY(read_sizes(context, &g));
  TFRT_TRY(tfrt_window_place(window, image->rank, image->dims));
  tfrt_shape shape;
  tfrt_window_output_shape(window, window->channels, &shape);
  if (g.channel_window) TFRT_TRY(turn_across_channels(&g, image, &shape));
  tfrt_result result = {.dtype = image->dtype,
                        .compute_dtype = op->compute_dtype,
                        .shape = &shape,
                        .is_channels_first = window->is_channels_first};
  TFRT_TRY(tfrt_result_open(context, &result));
  if (result.count) {
    job j = {op, window, NULL, result.data};
    TFRT_TRY(tfrt_window_read_image(context, window, image, op->compute_dtype, &j.image));
    double pixel_ns = (double)(window->channels + 16) / 24;
    for (int i = 0; i < TFRT_WINDOW_AXES; i++) {
      pixel_ns *= (double)TFRT_MIN(window->axes[i].size, window->axes[i].input);
    }
    tfrt_kernel_parallel_for(context, tfrt_window_output_pixels(window), pixel_ns + 8, pool_pixels,
                             &j);
  }
  return tfrt_result_close(context, &result);
}

static const pool_form max_2d = {2, true}, max_3d = {3, true};
static const pool_form average_2d = {2, false}, average_3d = {3, false};

#define POOL(name, form, types)                                                           \
  {                                                                                       \
    .op = (name), .dtypes = (types), .state_size = sizeof(pool), .prepare = pool_prepare, \
    .config = &(form), .run = pool_run                                                    \
  }
#define ORDERED_TYPES ((TFRT_REAL_TYPES | TFRT_ONLY(TFRT_QINT8)) & ~TFRT_ONLY(TFRT_UINT64))

const tfrt_kernel_def tfrt_pool_kernels[] = {
    POOL("MaxPool", max_2d, ORDERED_TYPES),
    POOL("MaxPoolV2", max_2d, ORDERED_TYPES),
    POOL("MaxPool3D", max_3d, TFRT_ONLY(TFRT_FLOAT32) | TFRT_HALF_TYPES),
    POOL("AvgPool", average_2d, TFRT_FLOAT_TYPES),
    POOL("AvgPool3D", average_3d, TFRT_FLOAT_TYPES),
    {0},
};
