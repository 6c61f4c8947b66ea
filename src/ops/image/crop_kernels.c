/* CropAndResize: samples a grid of one size from each of some boxes in a batch of images. */
#include <inttypes.h>
#include <math.h>

#include "ops/array/elements.h"
#include "ops/math/working.h"
#include "ops/prepare.h"

typedef struct {
  bool is_nearest;
  float outside;
} crop;

static tfrt_status crop_prepare(tfrt_node *node, void *state) {
  static const char *const methods[] = {"bilinear", "nearest", NULL};
  *(crop *)state = (crop){tfrt_node_choice(node, "method", methods) == 1,
                          tfrt_node_float(node, "extrapolation_value")};
  return NULL;
}

typedef struct {
  const crop *op;
  const float *images, *boxes;
  const int32_t *box_images;
  int64_t height, width, depth;
  tfrt_tensor *result;
} crop_job;

/* Between two pixels. `low` is -1 outside the image. */
typedef struct {
  int64_t low, high;
  float fraction;
} sample;

/* Sample `i` of `count` from `start` to `end`, which are fractions of an axis of `size` pixels. */
static sample locate(const crop *op, float start, float end, int64_t i, int64_t count,
                     int64_t size) {
  float last = (float)(size - 1);
  float position = count > 1 ? start * last + (float)i * ((end - start) * last / (float)(count - 1))
                             : 0.5F * (start + end) * last;
  if (!(position >= 0 && position <= last)) return (sample){-1, -1, 0};
  if (op->is_nearest) position = roundf(position);
  int64_t low = TFRT_MIN((int64_t)position, size - 1);
  float fraction = position - (float)low;
  return (sample){low, TFRT_MIN(low + (fraction > 0), size - 1), fraction};
}

static void blend_pixels(float *restrict to, const float *top, const float *bottom, sample x,
                         float down, int64_t depth) {
  const float *top_left = top + x.low * depth, *top_right = top + x.high * depth;
  const float *bottom_left = bottom + x.low * depth, *bottom_right = bottom + x.high * depth;
  for (int64_t i = 0; i < depth; i++) {
    float above = top_left[i] + (top_right[i] - top_left[i]) * x.fraction;
    float below = bottom_left[i] + (bottom_right[i] - bottom_left[i]) * x.fraction;
    to[i] = above + (below - above) * down;
  }
}

static void crop_rows(void *argument, size_t begin, size_t end, size_t participant) {
  (void)participant;
  const crop_job *job = argument;
  int64_t rows = job->result->dims[1], columns = job->result->dims[2], depth = job->depth;
  int64_t length = job->width * depth;
  for (int64_t row = (int64_t)begin; row < (int64_t)end; row++) {
    const float *box = job->boxes + row / rows * 4;
    const float *image = job->images + job->box_images[row / rows] * job->height * length;
    sample y = locate(job->op, box[0], box[2], row % rows, rows, job->height);
    float *to = (float *)job->result->data + row * columns * depth;
    for (int64_t column = 0; column < columns; column++, to += depth) {
      sample x = locate(job->op, box[1], box[3], column, columns, job->width);
      if (y.low < 0 || x.low < 0) {
        for (int64_t i = 0; i < depth; i++) to[i] = job->op->outside;
      } else if (job->op->is_nearest) {
        tfrt_move(to, image + y.low * length + x.low * depth, (size_t)depth * sizeof *to);
      } else {
        blend_pixels(to, image + y.low * length, image + y.high * length, x, y.fraction, depth);
      }
    }
  }
}

static tfrt_status check_boxes(const tfrt_tensor *boxes, const tfrt_tensor *box_images,
                               int64_t batch) {
  if (!boxes->count && !box_images->count) return NULL;
  TFRT_REQUIRE(boxes->rank == 2 && boxes->dims[1] == 4 && box_images->rank == 1 &&
                   box_images->count == boxes->dims[0],
               "boxes and box_ind must have shapes [n,4] and [n], but have %s and %s",
               TFRT_SHAPE_TEXT(boxes), TFRT_SHAPE_TEXT(box_images));
  for (int64_t i = 0; i < box_images->count; i++) {
    int64_t image = tfrt_tensor_int_at(box_images, i);
    if (image >= 0 && image < batch) continue;
    return tfrt_status_create(TFRT_OUT_OF_RANGE,
                              "box_ind[%" PRId64 "] = %" PRId64 " is not in [0, %" PRId64 ")", i,
                              image, batch);
  }
  for (int64_t i = 0; i < boxes->count; i++) {
    TFRT_REQUIRE(isfinite(((const float *)boxes->data)[i]), "box %" PRId64 " is not finite", i / 4);
  }
  return NULL;
}

static tfrt_status crop_run(const void *state, tfrt_context *context) {
  const tfrt_tensor *images = tfrt_input(context, 0), *boxes = tfrt_input(context, 1);
  const tfrt_tensor *box_images = tfrt_input(context, 2), *size = tfrt_input(context, 3);
  TFRT_REQUIRE(images->rank == 4 && images->dims[1] > 0 && images->dims[2] > 0,
               "the batch of images must have rank 4 and pixels, but has shape %s",
               TFRT_SHAPE_TEXT(images));
  TFRT_REQUIRE(size->rank == 1 && size->count == 2,
               "crop_size must have shape [2], but has shape %s", TFRT_SHAPE_TEXT(size));
  int64_t dims[4] = {box_images->count, tfrt_tensor_int_at(size, 0), tfrt_tensor_int_at(size, 1),
                     images->dims[3]};
  TFRT_REQUIRE(dims[1] > 0 && dims[2] > 0, "crop_size must be positive, but is %s",
               tfrt_dims_format(2, dims + 1).text);
  TFRT_TRY(check_boxes(boxes, box_images, images->dims[0]));
  crop_job job = {.op = state,
                  .boxes = boxes->data,
                  .box_images = box_images->data,
                  .height = images->dims[1],
                  .width = images->dims[2],
                  .depth = images->dims[3]};
  TFRT_TRY(tfrt_output(context, 0, TFRT_FLOAT32, 4, dims, &job.result));
  if (!job.result->count) return NULL;
  const void *floats;
  TFRT_TRY(tfrt_working_input(context, images, TFRT_FLOAT32, &floats));
  job.images = floats;
  tfrt_kernel_parallel_for(context, (size_t)(dims[0] * dims[1]),
                           (double)dims[2] * (8 + 0.5 * (double)dims[3]), crop_rows, &job);
  return NULL;
}

const tfrt_kernel_def tfrt_crop_kernels[] = {
    {.op = "CropAndResize", .dtypes = TFRT_REAL_TYPES, TFRT_KERNEL_OF(crop)},
    {0},
};
