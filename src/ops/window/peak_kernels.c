/* Dilation2D and MaxPoolWithArgmax: the greatest element of each window, which the first raises by
 * a filter and the second locates. Padding takes no part. */
#include <float.h>

#include "ops/array/elements.h"
#include "ops/kernel_def.h"
#include "ops/math/working.h"
#include "ops/window/window.h"

typedef struct {
  tfrt_window window;
  tfrt_dtype position_dtype;
  bool counts_batch; /* In a position. */
} peaks;

static tfrt_status peaks_prepare(tfrt_node *node, void *state) {
  peaks *op = state;
  TFRT_TRY(tfrt_window_prepare(node, 2, &op->window));
  TFRT_TRY(tfrt_window_read(node, &op->window, TFRT_WINDOW_STRIDES, "strides"));
  if (node->op->operand_count > 1) {
    return tfrt_window_read(node, &op->window, TFRT_WINDOW_DILATIONS, "rates");
  }
  op->position_dtype = tfrt_node_output_dtype(node, 1);
  op->counts_batch = tfrt_node_bool(node, "include_batch_in_index");
  return tfrt_window_read(node, &op->window, TFRT_WINDOW_SIZES, "ksize");
}

typedef struct {
  peaks op;
  const void *image, *filter; /* As floats, like `out`. There is either a filter or `positions`. */
  void *out;
  tfrt_tensor *positions;
} peaks_job;

/* The first tap of a window whose coordinate is `bound` or more; its size if there is none. */
static int64_t first_tap_from(const tfrt_window_axis *axis, int64_t output, int64_t bound) {
  int64_t distance = TFRT_MAX(bound - tfrt_window_tap(axis, output, 0), 0);
  return TFRT_MIN(TFRT_DIVIDE_UP(distance, axis->dilation), axis->size);
}

static void find_peak(const peaks_job *job, const tfrt_pixel *pixel, int64_t first_output) {
  const tfrt_window_axis *down = &job->op.window.axes[1], *across = down + 1;
  int64_t depth = job->op.window.channels, row = pixel->at[1], column = pixel->at[2];
  int64_t top = first_tap_from(down, row, 0), bottom = first_tap_from(down, row, down->input);
  int64_t left = first_tap_from(across, column, 0);
  int64_t right = first_tap_from(across, column, across->input);
  int64_t image_start = pixel->image * down->input * across->input * depth;
  float *out = (float *)job->out + first_output;
  for (int64_t c = 0; c < depth; c++) out[c] = -FLT_MAX;
  for (int64_t y = top; y < bottom; y++) {
    for (int64_t x = left; x < right; x++) {
      int64_t at =
          tfrt_window_tap(down, row, y) * across->input + tfrt_window_tap(across, column, x);
      const float *in = (const float *)job->image + image_start + at * depth;
      if (!job->positions) {
        const float *added = (const float *)job->filter + (y * across->size + x) * depth;
        for (int64_t c = 0; c < depth; c++) out[c] = TFRT_MAX(in[c] + added[c], out[c]);
        continue;
      }
      int64_t position = at * depth + (job->op.counts_batch ? image_start : 0);
      for (int64_t c = 0; c < depth; c++) {
        if (!(in[c] > out[c] || (y == top && x == left))) continue;
        out[c] = in[c];
        tfrt_store_int(job->positions, first_output + c, position + c);
      }
    }
  }
}

static void find_peaks(void *argument, size_t begin, size_t end, size_t participant) {
  (void)participant;
  const peaks_job *job = argument;
  const tfrt_window *window = &job->op.window;
  tfrt_pixel pixel = tfrt_window_pixel(window, begin);
  for (size_t number = begin; number < end; number++, tfrt_window_advance(window, &pixel, 1)) {
    find_peak(job, &pixel, (int64_t)number * window->channels);
  }
}

/* Makes output 0, for a job whose window is placed. */
static tfrt_status output_peaks(tfrt_context *context, peaks_job *job, const tfrt_shape *shape) {
  const tfrt_tensor *image = tfrt_input(context, 0);
  const tfrt_window *window = &job->op.window;
  tfrt_tensor *result;
  TFRT_TRY(tfrt_output(context, 0, image->dtype, shape->rank, shape->dims, &result));
  if (!result->count) return NULL;
  TFRT_TRY(tfrt_working_input(context, image, TFRT_FLOAT32, &job->image));
  TFRT_TRY(tfrt_working_output(context, result, TFRT_FLOAT32, &job->out));
  double pixel_ns = 20 + (double)tfrt_window_taps(window) * (double)window->channels;
  tfrt_kernel_parallel_for(context, tfrt_window_output_pixels(window), pixel_ns, find_peaks, job);
  tfrt_working_finish(result, TFRT_FLOAT32, job->out);
  return NULL;
}

static tfrt_status dilation_run(const void *state, tfrt_context *context) {
  const tfrt_tensor *image = tfrt_input(context, 0), *filter = tfrt_input(context, 1);
  TFRT_REQUIRE(image->rank == 4 && filter->rank == 3 && filter->dims[2] == image->dims[3],
               "the input and the filter have shapes %s and %s; expected [n,h,w,c] and [y,x,c]",
               TFRT_SHAPE_TEXT(image), TFRT_SHAPE_TEXT(filter));
  peaks_job job = {*(const peaks *)state};
  tfrt_window *window = &job.op.window;
  TFRT_TRY(tfrt_window_set(window, TFRT_WINDOW_SIZES, "the filter's size",
                           (tfrt_ints){(int64_t[]){1, filter->dims[0], filter->dims[1], 1}, 4}));
  TFRT_TRY(tfrt_window_place(window, image->rank, image->dims));
  TFRT_TRY(tfrt_working_input(context, filter, TFRT_FLOAT32, &job.filter));
  tfrt_shape shape;
  tfrt_window_output_shape(window, window->channels, &shape);
  return output_peaks(context, &job, &shape);
}

static tfrt_status argmax_run(const void *state, tfrt_context *context) {
  const tfrt_tensor *image = tfrt_input(context, 0);
  peaks_job job = {*(const peaks *)state};
  tfrt_window *window = &job.op.window;
  TFRT_TRY(tfrt_window_place(window, image->rank, image->dims));
  TFRT_TRY(tfrt_require_fits(image->count, job.op.position_dtype, "the number of elements"));
  tfrt_shape shape;
  tfrt_window_output_shape(window, window->channels, &shape);
  TFRT_TRY(tfrt_output_zeros(context, 1, job.op.position_dtype, 4, shape.dims, &job.positions));
  return output_peaks(context, &job, &shape);
}

#define PEAKS(name, run_fn)                                                \
  {                                                                        \
    .op = (name), .dtypes = TFRT_HALF_TYPES | TFRT_ONLY(TFRT_FLOAT32),     \
    .state_size = sizeof(peaks), .prepare = peaks_prepare, .run = (run_fn) \
  }

const tfrt_kernel_def tfrt_peak_kernels[] = {
    PEAKS("Dilation2D", dilation_run),
    PEAKS("MaxPoolWithArgmax", argmax_run),
    {0},
};
