/* ImageProjectiveTransform: each pixel is sampled where a homography sends its coordinates. */
#include <math.h>

#include "ops/array/elements.h"
#include "ops/image/images.h"
#include "ops/math/working.h"
#include "ops/prepare.h"

enum { TRANSFORM_SIZE = 8 };

typedef struct {
  bool is_nearest;
  enum { CONSTANT, REFLECT, WRAP, NEAREST } outside;
} warp;

static tfrt_status warp_prepare(tfrt_node *node, void *state) {
  static const char *const methods[] = {"BILINEAR", "NEAREST", NULL};
  static const char *const modes[] = {"CONSTANT", "REFLECT", "WRAP", "NEAREST", NULL};
  *(warp *)state = (warp){tfrt_node_choice(node, "interpolation", methods) == 1,
                          tfrt_node_choice(node, "fill_mode", modes)};
  return NULL;
}

/* Brings a coordinate into an axis of `size` pixels; or for a constant fill, near it. */
static float bring_inside(const warp *op, float x, float size) {
  float last = size - 1;
  if (op->outside == CONSTANT) return fminf(fmaxf(x, -1), size);
  if (x >= 0 && x <= last) return x;
  if (op->outside == REFLECT) {
    x = fmodf(fabsf(x + 0.5F), 2 * size);
    x = fminf(x, 2 * size - x) - 0.5F;
  } else if (op->outside == WRAP) {
    /* TensorFlow counts the turns in periods that are one pixel short. */
    x -= size * (truncf(x / last) - (float)(x < 0));
  }
  return fminf(fmaxf(x, 0), last);
}

typedef struct {
  const warp *op;
  const tfrt_tensor *input, *transforms;
  const void *images; /* As floats, like the next two. */
  float *fill;        /* A pixel. */
  void *out;
  int64_t height, width;
} warp_job;

static const float *pixel_at(const warp_job *job, int64_t image, float y, float x) {
  const int64_t *dims = job->input->dims;
  int64_t row = (int64_t)y, column = (int64_t)x;
  if (row < 0 || row >= dims[1] || column < 0 || column >= dims[2]) return job->fill;
  return (const float *)job->images + ((image * dims[1] + row) * dims[2] + column) * dims[3];
}

static void sample(const warp_job *job, int64_t image, float y, float x, float *restrict out) {
  size_t depth = (size_t)job->input->dims[3];
  y = bring_inside(job->op, y, (float)job->input->dims[1]);
  x = bring_inside(job->op, x, (float)job->input->dims[2]);
  if (job->op->is_nearest) {
    tfrt_move(out, pixel_at(job, image, roundf(y), roundf(x)), depth * sizeof *out);
    return;
  }
  float top = floorf(y), left = floorf(x);
  const float *a = pixel_at(job, image, top, left), *b = pixel_at(job, image, top, left + 1);
  const float *c = pixel_at(job, image, top + 1, left),
              *d = pixel_at(job, image, top + 1, left + 1);
  float down = y - top, across = x - left;
  for (size_t i = 0; i < depth; i++) {
    out[i] = (1 - down) * ((1 - across) * a[i] + across * b[i]) +
             down * ((1 - across) * c[i] + across * d[i]);
  }
}

static void warp_rows(void *argument, size_t begin, size_t end, size_t participant) {
  (void)participant;
  const warp_job *job = argument;
  int64_t depth = job->input->dims[3];
  for (int64_t row = (int64_t)begin; row < (int64_t)end; row++) {
    int64_t image = row / job->height;
    const float *t =
        (const float *)job->transforms->data + image % job->transforms->dims[0] * TRANSFORM_SIZE;
    float *out = (float *)job->out + row * job->width * depth, y = (float)(row % job->height);
    for (int64_t column = 0; column < job->width; column++, out += depth) {
      float x = (float)column, divisor = t[6] * x + t[7] * y + 1;
      if (divisor == 0) {
        memcpy(out, job->fill, (size_t)depth * sizeof *out);
        continue;
      }
      sample(job, image, (t[3] * x + t[4] * y + t[5]) / divisor,
             (t[0] * x + t[1] * y + t[2]) / divisor, out);
    }
  }
}

/* The fill value is rounded to the images' dtype before it is blended with them. */
static tfrt_status make_fill(tfrt_context *context, warp_job *job) {
  float value = 0, rounded;
  if (tfrt_input_count(context) > 3) {
    TFRT_REQUIRE_RANK(tfrt_input(context, 3), 0, "fill_value");
    tfrt_convert(1, TFRT_FLOAT32, tfrt_input(context, 3)->data, job->input->dtype, &rounded);
    tfrt_convert(1, job->input->dtype, &rounded, TFRT_FLOAT32, &value);
  }
  TFRT_TRY(TFRT_SCRATCH(context, job->fill, (size_t)job->input->dims[3]));
  for (int64_t i = 0; i < job->input->dims[3]; i++) job->fill[i] = value;
  return NULL;
}

static tfrt_status warp_run(const void *state, tfrt_context *context) {
  const tfrt_tensor *images = tfrt_input(context, 0), *transforms = tfrt_input(context, 1);
  int64_t dims[4];
  TFRT_TRY(tfrt_resized_dims(images, tfrt_input(context, 2), dims));
  TFRT_REQUIRE(transforms->rank == 2 && transforms->dims[1] == TRANSFORM_SIZE &&
                   (transforms->dims[0] == 1 || transforms->dims[0] == dims[0]),
               "transforms has shape %s; expected 8 numbers for all the images, or for each of %s",
               TFRT_SHAPE_TEXT(transforms), TFRT_SHAPE_TEXT(images));
  tfrt_tensor *result;
  TFRT_TRY(tfrt_output(context, 0, images->dtype, 4, dims, &result));
  if (!result->count) return NULL;
  warp_job job = {state, images, transforms, .height = dims[1], .width = dims[2]};
  TFRT_TRY(make_fill(context, &job));
  TFRT_TRY(tfrt_working_input(context, images, TFRT_FLOAT32, &job.images));
  TFRT_TRY(tfrt_working_output(context, result, TFRT_FLOAT32, &job.out));
  tfrt_kernel_parallel_for(context, (size_t)(dims[0] * dims[1]),
                           (double)dims[2] * (20 + (double)dims[3]), warp_rows, &job);
  tfrt_working_finish(result, TFRT_FLOAT32, job.out);
  return NULL;
}

/* Those whose values float32 holds. */
#define WARPED_TYPES (TFRT_HALF_TYPES | TFRT_ONLY(TFRT_FLOAT32) | TFRT_ONLY(TFRT_UINT8))

const tfrt_kernel_def tfrt_warp_kernels[] = {
    {"ImageProjectiveTransformV2", WARPED_TYPES, "dtype", TFRT_KERNEL_OF(warp)},
    {"ImageProjectiveTransformV3", WARPED_TYPES, "dtype", TFRT_KERNEL_OF(warp)},
    {0},
};
