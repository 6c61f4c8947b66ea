/* ScaleAndTranslate and ResizeArea: resizing with a filter that can widen as the image shrinks, so
 * that every pixel counts. Rows are blended first, and then the columns of that one row. */
#include <float.h>
#include <math.h>

#include "ops/array/elements.h"
#include "ops/image/images.h"
#include "ops/math/working.h"
#include "ops/prepare.h"

typedef enum { LANCZOS1, LANCZOS3, LANCZOS5, GAUSSIAN, BOX, TRIANGLE, KEYS, MITCHELL, AREA } filter;

static const float radii[] = {[LANCZOS1] = 1, [LANCZOS3] = 3, [LANCZOS5] = 5, [GAUSSIAN] = 1.5F,
                              [BOX] = 1,      [TRIANGLE] = 1, [KEYS] = 2,     [MITCHELL] = 2};

/* Mitchell and Netravali's family of cubics. */
static float cubic(float b, float c, float x) {
  if (x < 1) return (((12 - 9 * b - 6 * c) * x + 12 * b + 6 * c - 18) * x * x + 6 - 2 * b) / 6;
  return (x - 2) * (x - 2) * (2 * b + 6 * c - (b + 6 * c) * x) / 6;
}

static float sinc(float x) { return x > 1e-4F ? sinf((float)M_PI * x) / ((float)M_PI * x) : 1; }

static float filter_at(filter kind, float distance) {
  if (distance >= radii[kind]) return 0;
  switch (kind) {
    case GAUSSIAN: return expf(-2 * distance * distance);
    case BOX: return distance == 0.5F ? 0.5F : (float)(distance < 0.5F);
    case TRIANGLE: return 1 - distance;
    case KEYS: return cubic(0, 0.5F, distance);
    case MITCHELL: return cubic(1.0F / 3, 1.0F / 3, distance);
    default: return sinc(distance) * sinc(distance / radii[kind]);
  }
}

/* How one axis of the result lies over the input's. In float32, as in TensorFlow, since rounding
 * decides which pixels a filter with hard edges takes. */
typedef struct {
  filter kind;
  int64_t pixels;     /* Of the input. */
  float step, offset; /* Coordinate x of the result is x * step + offset in the input. */
  float stretch;      /* Of the filter. */
} mapping;

/* The neighbouring pixels of the input that make one of the result. */
typedef struct {
  int64_t first, count;
  float *weights;
} span;

static span span_between(const mapping *map, float first, float last) {
  double end = (double)(map->pixels - 1);
  int64_t begin = (int64_t)fmin(fmax(first, 0), end);
  return (span){begin, TFRT_MAX((int64_t)fmin(fmax(last, 0), end) + 1 - begin, 0)};
}

static float position(const mapping *map, float x) { return x * map->step + map->offset; }

static span find_span(const mapping *map, int64_t i) {
  if (map->kind == AREA) {
    return span_between(map, floorf(position(map, (float)i)),
                        ceilf(position(map, (float)(i + 1))) - 1);
  }
  float centre = position(map, (float)i + 0.5F), reach = radii[map->kind] * map->stretch;
  if (!(centre >= 0 && centre <= (float)map->pixels)) return (span){0};
  return span_between(map, ceilf(centre - reach - 0.5F), floorf(centre + reach - 0.5F));
}

static float weigh(const mapping *map, int64_t i, int64_t pixel) {
  if (map->kind != AREA) {
    float distance = (float)pixel + 0.5F - position(map, (float)i + 0.5F);
    return filter_at(map->kind, fabsf(distance * (1 / map->stretch)));
  }
  /* The last pixel also stands for all that is beyond it. */
  float end = position(map, (float)(i + 1));
  if (pixel + 1 < map->pixels) end = fminf(end, (float)(pixel + 1));
  return end - fmaxf(position(map, (float)i), (float)pixel);
}

static tfrt_status make_spans(tfrt_context *context, const mapping *map, int64_t count,
                              span **out_spans) {
  span *spans;
  TFRT_TRY(TFRT_SCRATCH(context, spans, (size_t)count));
  size_t total = 0;
  for (int64_t i = 0; i < count; i++) {
    spans[i] = find_span(map, i);
    total += (size_t)spans[i].count;
  }
  float *weights;
  TFRT_TRY(TFRT_SCRATCH(context, weights, total));
  for (int64_t i = 0; i < count; weights += spans[i++].count) {
    float sum = 0;
    for (int64_t j = 0; j < spans[i].count; j++) {
      sum += weights[j] = weigh(map, i, spans[i].first + j);
    }
    float factor = fabsf(sum) >= 1000 * FLT_MIN ? 1 / sum : 0;
    for (int64_t j = 0; j < spans[i].count; j++) weights[j] *= factor;
    spans[i].weights = weights;
  }
  *out_spans = spans;
  return NULL;
}

/* Sums the span's items, which are `width` floats each. */
static TFRT_ALWAYS_INLINE void blend(const span *items, const float *restrict from, size_t width,
                                     float *restrict to) {
  for (size_t i = 0; i < width; i++) to[i] = 0;
  from += (size_t)items->first * width;
  for (int64_t item = 0; item < items->count; item++, from += width) {
    for (size_t i = 0; i < width; i++) to[i] += items->weights[item] * from[i];
  }
}

typedef struct {
  const tfrt_tensor *input;
  const void *images; /* As floats. */
  tfrt_tensor *result;
  span *rows, *columns;
  float *lines;
  size_t line_room;
} resample_job;

static void resample_rows(void *argument, size_t begin, size_t end, size_t participant) {
  const resample_job *job = argument;
  size_t height = (size_t)job->result->dims[1], width = (size_t)job->result->dims[2];
  size_t depth = (size_t)job->input->dims[3], length = (size_t)job->input->dims[2] * depth;
  size_t image_size = (size_t)job->input->dims[1] * length;
  float *line = job->lines + participant * job->line_room;
  for (size_t row = begin; row < end; row++) {
    blend(&job->rows[row % height], (const float *)job->images + row / height * image_size, length,
          line);
    float *out = (float *)job->result->data + row * width * depth;
    for (size_t x = 0; x < width; x++, out += depth) {
      if (depth == 3) {
        blend(&job->columns[x], line, 3, out);
      } else {
        blend(&job->columns[x], line, depth, out);
      }
    }
  }
}

static tfrt_status resample(tfrt_context *context, const int64_t *dims, const mapping maps[2]) {
  resample_job job = {tfrt_input(context, 0)};
  TFRT_TRY(tfrt_output(context, 0, TFRT_FLOAT32, 4, dims, &job.result));
  if (!job.result->count) return NULL;
  TFRT_TRY(tfrt_working_input(context, job.input, TFRT_FLOAT32, &job.images));
  TFRT_TRY(make_spans(context, &maps[0], dims[1], &job.rows));
  TFRT_TRY(make_spans(context, &maps[1], dims[2], &job.columns));
  job.line_room = TFRT_ROUND_UP((size_t)(job.input->dims[2] * dims[3]), TFRT_CACHE_LINE);
  TFRT_TRY(TFRT_SCRATCH(context, job.lines, tfrt_kernel_width(context) * job.line_room));
  int64_t row_taps = job.rows[dims[1] / 2].count, column_taps = job.columns[dims[2] / 2].count;
  double row_ns = 0.2 * (double)row_taps * (double)job.line_room +
                  (double)column_taps * (double)(dims[2] * dims[3]);
  tfrt_kernel_parallel_for(context, (size_t)(dims[0] * dims[1]), row_ns, resample_rows, &job);
  return NULL;
}

typedef struct {
  filter kind;
  bool antialiases;
} scale_and_translate;

static tfrt_status scale_and_translate_prepare(tfrt_node *node, void *state) {
  static const char *const names[] = {"lanczos1", "lanczos3",  "lanczos5",      "gaussian", "box",
                                      "triangle", "keyscubic", "mitchellcubic", NULL};
  *(scale_and_translate *)state = (scale_and_translate){
      (filter)tfrt_node_choice(node, "kernel_type", names), tfrt_node_bool(node, "antialias")};
  return NULL;
}

static tfrt_status scale_and_translate_run(const void *state, tfrt_context *context) {
  const scale_and_translate *op = state;
  const tfrt_tensor *images = tfrt_input(context, 0);
  const tfrt_tensor *scales = tfrt_input(context, 2), *shifts = tfrt_input(context, 3);
  int64_t dims[4];
  TFRT_TRY(tfrt_resized_dims(images, tfrt_input(context, 1), dims));
  TFRT_REQUIRE(scales->rank == 1 && scales->count == 2 && tfrt_tensor_same_shape(scales, shifts),
               "scale and translation must have shape [2], but have %s and %s",
               TFRT_SHAPE_TEXT(scales), TFRT_SHAPE_TEXT(shifts));
  mapping maps[2];
  for (int i = 0; i < 2; i++) {
    float scale = ((const float *)scales->data)[i], step = 1 / scale;
    TFRT_REQUIRE(scale > 0, "a scale must be positive, but is %g", scale);
    maps[i] =
        (mapping){op->kind, images->dims[i + 1], step, -step * ((const float *)shifts->data)[i],
                  op->antialiases ? fmaxf(step, 1) : 1};
  }
  return resample(context, dims, maps);
}

static tfrt_status resize_area_run(const void *state, tfrt_context *context) {
  const tfrt_tensor *images = tfrt_input(context, 0);
  int64_t dims[4];
  TFRT_TRY(tfrt_resized_dims(images, tfrt_input(context, 1), dims));
  mapping maps[2];
  for (int i = 0; i < 2; i++) {
    int64_t from = images->dims[i + 1], to = dims[i + 1];
    bool aligns_corners = *(const bool *)state && from > 1 && to > 1;
    maps[i] = (mapping){AREA, from, (float)(from - aligns_corners) / (float)(to - aligns_corners)};
  }
  return resample(context, dims, maps);
}

const tfrt_kernel_def tfrt_resample_kernels[] = {
    {.op = "ScaleAndTranslate", .dtypes = TFRT_REAL_TYPES, TFRT_KERNEL_OF(scale_and_translate)},
    {.op = "ResizeArea",
     .dtypes = TFRT_REAL_TYPES,
     TFRT_BOOL_ATTR_STATE("align_corners"),
     .run = resize_area_run},
    {0},
};
