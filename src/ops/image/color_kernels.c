/* Ops on the colours of images whose channels come last. */
#include <math.h>

#include "ops/array/elements.h"
#include "ops/kernel_def.h"
#include "ops/math/working.h"

enum { RED, GREEN, BLUE, CHANNELS };

/* A colour as its hue, in turns, and the least and the greatest of its channels. */
typedef struct {
  double hue, low, high;
} color;

static color from_rgb(const double *rgb) {
  double r = rgb[RED], g = rgb[GREEN], b = rgb[BLUE];
  color c = {0, TFRT_MIN(TFRT_MIN(r, g), b), TFRT_MAX(TFRT_MAX(r, g), b)};
  double range = c.high - c.low;
  if (!(range > 0)) return c;
  double sixths = r == c.high   ? (g - b) / range
                  : g == c.high ? 2 + (b - r) / range
                                : 4 + (r - g) / range;
  c.hue = sixths / 6 + (sixths < 0);
  return c;
}

static double clamp_fraction(double x) { return x < 0 ? 0 : x > 1 ? 1 : x; }

static void to_rgb(color c, double *rgb) {
  double sixths = 6 * c.hue, range = c.high - c.low;
  rgb[RED] = c.low + range * clamp_fraction(fabs(sixths - 3) - 1);
  rgb[GREEN] = c.low + range * clamp_fraction(2 - fabs(sixths - 2));
  rgb[BLUE] = c.low + range * clamp_fraction(2 - fabs(sixths - 4));
}

static double saturation_of(color c) { return c.high > 0 ? (c.high - c.low) / c.high : 0; }

typedef enum { RGB_TO_HSV, HSV_TO_RGB, ADJUST_HUE, ADJUST_SATURATION } change;

static void change_pixel(change kind, double amount, double *pixel) {
  if (kind == HSV_TO_RGB) {
    to_rgb((color){pixel[0], (1 - pixel[1]) * pixel[2], pixel[2]}, pixel);
    return;
  }
  color c = from_rgb(pixel);
  if (kind == RGB_TO_HSV) {
    memcpy(pixel, (double[]){c.hue, saturation_of(c), c.high}, CHANNELS * sizeof *pixel);
    return;
  }
  if (kind == ADJUST_HUE) {
    c.hue += amount - floor(c.hue + amount);
  } else {
    c.low = (1 - clamp_fraction(saturation_of(c) * amount)) * c.high;
  }
  to_rgb(c, pixel);
}

typedef struct {
  change kind;
  double amount;
  const tfrt_tensor *images;
  tfrt_tensor *result;
} change_job;

enum { BLOCK = 128 * CHANNELS };

static void change_blocks(void *argument, size_t begin, size_t end, size_t participant) {
  (void)participant;
  const change_job *job = argument;
  tfrt_dtype dtype = job->images->dtype;
  double block[BLOCK];
  for (int64_t first = (int64_t)begin * BLOCK; first < (int64_t)end * BLOCK; first += BLOCK) {
    size_t count = (size_t)TFRT_MIN(BLOCK, job->images->count - first);
    tfrt_convert(count, dtype, tfrt_element_at(job->images, first), TFRT_FLOAT64, block);
    for (size_t i = 0; i < count; i += CHANNELS) change_pixel(job->kind, job->amount, block + i);
    tfrt_convert(count, TFRT_FLOAT64, block, dtype, tfrt_element_at(job->result, first));
  }
}

/* The second input of the ops that adjust images. */
static tfrt_status read_amount(const tfrt_context *context, double *out_amount) {
  const tfrt_tensor *images = tfrt_input(context, 0);
  TFRT_REQUIRE(images->rank >= 3, "the images must have rank 3 or more, but have shape %s",
               TFRT_SHAPE_TEXT(images));
  TFRT_REQUIRE_RANK(tfrt_input(context, 1), 0, "the adjustment");
  *out_amount = tfrt_tensor_real_at(tfrt_input(context, 1), 0);
  return NULL;
}

static tfrt_status change_run(const void *state, tfrt_context *context) {
  const tfrt_tensor *images = tfrt_input(context, 0);
  change_job job = {.kind = *(const change *)state, .images = images};
  bool adjusts = tfrt_input_count(context) > 1;
  if (adjusts) TFRT_TRY(read_amount(context, &job.amount));
  TFRT_REQUIRE(images->rank > 0, "the images must not be a scalar");
  if (images->dims[images->rank - 1] != CHANNELS) {
    return tfrt_status_create(adjusts ? TFRT_INVALID_ARGUMENT : TFRT_FAILED_PRECONDITION,
                              "the images must have 3 channels, but have shape %s",
                              TFRT_SHAPE_TEXT(images));
  }
  TFRT_TRY(tfrt_output_like(context, 0, 0, &job.result));
  tfrt_kernel_parallel_for(context, TFRT_DIVIDE_UP((size_t)images->count, BLOCK), 4 * BLOCK,
                           change_blocks, &job);
  return NULL;
}

/* Scales each channel of each image about its own mean. */
static tfrt_status contrast_run(const void *state, tfrt_context *context) {
  (void)state;
  const tfrt_tensor *images = tfrt_input(context, 0);
  double factor, *means;
  TFRT_TRY(read_amount(context, &factor));
  tfrt_tensor *result;
  TFRT_TRY(tfrt_output_like(context, 0, 0, &result));
  if (!result->count) return NULL;
  int64_t depth = images->dims[images->rank - 1];
  int64_t pixels = tfrt_dims_product(images->dims, images->rank - 3, images->rank - 1);
  const void *input;
  void *output;
  TFRT_TRY(tfrt_working_input(context, images, TFRT_FLOAT32, &input));
  TFRT_TRY(tfrt_working_output(context, result, TFRT_FLOAT32, &output));
  TFRT_TRY(TFRT_SCRATCH(context, means, (size_t)depth));
  for (int64_t first = 0, size = pixels * depth; first < images->count; first += size) {
    const float *in = (const float *)input + first;
    float *out = (float *)output + first;
    memset(means, 0, (size_t)depth * sizeof *means);
    for (int64_t at = 0; at < size; at += depth) {
      for (int64_t c = 0; c < depth; c++) means[c] += in[at + c];
    }
    for (int64_t c = 0; c < depth; c++) means[c] /= (double)pixels;
    for (int64_t at = 0; at < size; at += depth) {
      for (int64_t c = 0; c < depth; c++) {
        out[at + c] = (float)((in[at + c] - means[c]) * factor + means[c]);
      }
    }
  }
  tfrt_working_finish(result, TFRT_FLOAT32, output);
  return NULL;
}

#define ADJUSTED_TYPES (TFRT_ONLY(TFRT_FLOAT16) | TFRT_ONLY(TFRT_FLOAT32))
#define CHANGE(name, types, kind) \
  { .op = (name), .dtypes = (types), .config = &(const change){kind}, .run = change_run }

const tfrt_kernel_def tfrt_color_kernels[] = {
    CHANGE("RGBToHSV", TFRT_FLOAT_TYPES, RGB_TO_HSV),
    CHANGE("HSVToRGB", TFRT_FLOAT_TYPES, HSV_TO_RGB),
    CHANGE("AdjustHue", ADJUSTED_TYPES, ADJUST_HUE),
    CHANGE("AdjustSaturation", ADJUSTED_TYPES, ADJUST_SATURATION),
    {.op = "AdjustContrastv2", .dtypes = ADJUSTED_TYPES, .run = contrast_run},
    {0},
};
