/* Resizing a batch of NHWC images. Positions are computed in float32, as TensorFlow's are, since
 * their rounding decides which pixel is nearest. */
#include <math.h>

#include "ops/array/elements.h"
#include "ops/image/images.h"
#include "ops/index/gather.h"
#include "ops/math/convert.h"
#include "ops/prepare.h"

enum { MAX_TAPS = 4 };

typedef struct {
  int tap_count; /* Pixels that one is made from, along an axis: 1, 2 or 4. */
  bool aligns_corners, has_half_pixel_centers;
} resize;

static tfrt_status resize_prepare(tfrt_node *node, void *state) {
  *(resize *)state = (resize){*(const int *)node->config, tfrt_node_bool(node, "align_corners"),
                              tfrt_node_bool(node, "half_pixel_centers")};
  return NULL;
}

/* A linear tap has only `weight[0]`: how far it is from its first pixel to its second. */
typedef struct {
  int32_t pixel[MAX_TAPS];
  float weight[MAX_TAPS];
} tap;

static int32_t clamp_pixel(int64_t pixel, int64_t size) {
  return (int32_t)TFRT_MIN(TFRT_MAX(pixel, 0), size - 1);
}

static float keys_cubic(float a, float x) {
  return x <= 1 ? ((a + 2) * x - (a + 3)) * x * x + 1 : ((a * x - 5 * a) * x + 8 * a) * x - 4 * a;
}

static tap cubic_tap(const resize *op, float position, int64_t size) {
  const float resolution = 1024;
  float base = floorf(position), fraction = rintf((position - base) * resolution) / resolution;
  float a = op->has_half_pixel_centers ? -0.5F : -0.75F, sum = 0;
  tap result;
  for (int i = 0; i < MAX_TAPS; i++) {
    int64_t pixel = (int64_t)base + i - 1;
    result.pixel[i] = clamp_pixel(pixel, size);
    bool is_dropped = op->has_half_pixel_centers && pixel != result.pixel[i];
    sum += result.weight[i] = is_dropped ? 0 : keys_cubic(a, fabsf((float)(i - 1) - fraction));
  }
  for (int i = 0; i < MAX_TAPS && op->has_half_pixel_centers && sum != 0; i++) {
    result.weight[i] /= sum;
  }
  return result;
}

static tfrt_status make_taps(const resize *op, tfrt_context *context, int64_t from, int64_t to,
                             tap **out_taps) {
  tap *taps;
  TFRT_TRY(TFRT_SCRATCH(context, taps, (size_t)to));
  float scale =
      op->aligns_corners && to > 1 ? (float)(from - 1) / (float)(to - 1) : (float)from / (float)to;
  float half = op->has_half_pixel_centers ? 0.5F : 0;
  for (int64_t i = 0; i < to; i++) {
    float centre = ((float)i + half) * scale, position = centre - half;
    if (op->tap_count == 1) {
      int64_t nearest = (int64_t)(op->aligns_corners ? roundf(centre) : centre);
      taps[i] = (tap){{clamp_pixel(nearest, from)}};
    } else if (op->tap_count == 2) {
      float below = floorf(position);
      taps[i] =
          (tap){{clamp_pixel((int64_t)below, from), clamp_pixel((int64_t)ceilf(position), from)},
                {position - below}};
    } else {
      taps[i] = cubic_tap(op, position, from);
    }
  }
  *out_taps = taps;
  return NULL;
}

typedef struct {
  const tfrt_context *context;
  const tfrt_tensor *input;
  tfrt_tensor *result;
  int tap_count;
  tap *rows, *columns;
  int64_t *nearest_columns;
  float *memory;
  size_t memory_each; /* For one participant: a line for each tap, and an input row as floats. */
} resize_job;

static void nearest_rows(void *argument, size_t begin, size_t end, size_t participant) {
  (void)participant;
  const resize_job *job = argument;
  size_t height = (size_t)job->result->dims[1], row_size = tfrt_row_size(job->result, 2);
  const char *last = NULL;
  for (size_t row = begin; row < end; row++) {
    size_t source =
        row / height * (size_t)job->input->dims[1] + (size_t)job->rows[row % height].pixel[0];
    const char *from = (const char *)job->input->data + source * tfrt_row_size(job->input, 2);
    char *to = (char *)job->result->data + row * row_size;
    if (from == last) {
      memcpy(to, to - row_size, row_size);
    } else {
      tfrt_gather_rows(job->context, to, from, tfrt_row_size(job->input, 3), job->nearest_columns,
                       (size_t)job->result->dims[2]);
    }
    last = from;
  }
}

static TFRT_ALWAYS_INLINE void blend(int tap_count, float *restrict to, const float *const *from,
                                     const float *weights, size_t count) {
  const float *a = from[0], *b = from[1];
  float w0 = weights[0];
  if (tap_count == 2) {
    for (size_t i = 0; i < count; i++) to[i] = a[i] + (b[i] - a[i]) * w0;
    return;
  }
  const float *c = from[2], *d = from[3];
  float w1 = weights[1], w2 = weights[2], w3 = weights[3];
  for (size_t i = 0; i < count; i++) to[i] = a[i] * w0 + b[i] * w1 + c[i] * w2 + d[i] * w3;
}

static TFRT_ALWAYS_INLINE void stretch_pixels(int tap_count, size_t depth, float *to,
                                              const float *row, const tap *taps, size_t width) {
  for (size_t x = 0; x < width; x++) {
    const float *pixels[MAX_TAPS];
    for (int i = 0; i < tap_count; i++) pixels[i] = row + (size_t)taps[x].pixel[i] * depth;
    blend(tap_count, to + x * depth, pixels, taps[x].weight, depth);
  }
}

/* Resizes one row of the input, counted over the whole batch, to the new width. */
static void stretch_row(const resize_job *job, int64_t row, float *to, float *spare) {
  const tfrt_tensor *input = job->input;
  int64_t length = input->dims[2] * input->dims[3];
  const float *from = (const void *)tfrt_element_at(input, row * length);
  if (input->dtype != TFRT_FLOAT32) {
    tfrt_convert((size_t)length, input->dtype, tfrt_element_at(input, row * length), TFRT_FLOAT32,
                 spare);
    from = spare;
  }
  size_t depth = (size_t)input->dims[3], width = (size_t)job->result->dims[2];
  if (job->tap_count == MAX_TAPS) {
    stretch_pixels(MAX_TAPS, depth, to, from, job->columns, width);
  } else if (depth == 1) {
    stretch_pixels(2, 1, to, from, job->columns, width);
  } else if (depth == 3) {
    stretch_pixels(2, 3, to, from, job->columns, width);
  } else {
    stretch_pixels(2, depth, to, from, job->columns, width);
  }
}

/* Neighbouring rows blend the same stretched lines, so the last few are kept. */
static void blended_rows(void *argument, size_t begin, size_t end, size_t participant) {
  const resize_job *job = argument;
  size_t height = (size_t)job->result->dims[1];
  size_t length = (size_t)(job->result->dims[2] * job->result->dims[3]);
  float *memory = job->memory + participant * job->memory_each;
  int64_t held[MAX_TAPS] = {-1, -1, -1, -1};
  for (size_t row = begin; row < end; row++) {
    const tap *taps = &job->rows[row % height];
    const float *lines[MAX_TAPS] = {memory, memory, memory, memory};
    for (int i = 0; i < job->tap_count; i++) {
      int64_t source = (int64_t)(row / height) * job->input->dims[1] + taps->pixel[i];
      size_t slot = (size_t)(source & (job->tap_count - 1));
      float *line = memory + slot * length;
      if (held[slot] != source)
        stretch_row(job, source, line, memory + (size_t)job->tap_count * length);
      held[slot] = source;
      lines[i] = line;
    }
    blend(job->tap_count, (float *)job->result->data + row * length, lines, taps->weight, length);
  }
}

static tfrt_status resize_run(const void *state, tfrt_context *context) {
  const resize *op = state;
  const tfrt_tensor *input = tfrt_input(context, 0);
  TFRT_REQUIRE(!op->aligns_corners || !op->has_half_pixel_centers,
               "align_corners and half_pixel_centers cannot both be set");
  int64_t dims[4];
  TFRT_TRY(tfrt_resized_dims(input, tfrt_input(context, 1), dims));
  tfrt_dtype dtype = op->tap_count == 1 ? input->dtype : TFRT_FLOAT32;
  bool is_same_size = tfrt_dims_equal(4, dims, 4, input->dims);
  if (is_same_size && dtype == input->dtype) {
    tfrt_output_forward(context, 0, 0);
    return NULL;
  }
  resize_job job = {.context = context, .input = input, .tap_count = op->tap_count};
  TFRT_TRY(tfrt_output(context, 0, dtype, 4, dims, &job.result));
  if (!job.result->count) return NULL;
  TFRT_TRY(make_taps(op, context, input->dims[1], dims[1], &job.rows));
  TFRT_TRY(make_taps(op, context, input->dims[2], dims[2], &job.columns));
  size_t rows = (size_t)(dims[0] * dims[1]), length = (size_t)(dims[2] * dims[3]);
  if (op->tap_count == 1) {
    TFRT_TRY(TFRT_SCRATCH(context, job.nearest_columns, (size_t)dims[2]));
    for (int64_t x = 0; x < dims[2]; x++) job.nearest_columns[x] = job.columns[x].pixel[0];
    tfrt_kernel_parallel_for(context, rows, (double)dims[2] + (double)length * 0.2, nearest_rows,
                             &job);
    return NULL;
  }
  job.memory_each = TFRT_ROUND_UP(
      (size_t)op->tap_count * length + (size_t)(input->dims[2] * dims[3]), TFRT_CACHE_LINE);
  job.memory = tfrt_scratch(context, job.memory_each, tfrt_kernel_width(context) * sizeof(float));
  if (!job.memory) return tfrt_out_of_memory();
  tfrt_kernel_parallel_for(context, rows, (double)length * 0.25 * op->tap_count, blended_rows,
                           &job);
  return NULL;
}

#define RESIZE(name, taps) \
  { .op = (name), .dtypes = TFRT_REAL_TYPES, .config = &(const int){taps}, TFRT_KERNEL_OF(resize) }

const tfrt_kernel_def tfrt_resize_kernels[] = {
    RESIZE("ResizeNearestNeighbor", 1),
    RESIZE("ResizeBilinear", 2),
    RESIZE("ResizeBicubic", 4),
    {0},
};
