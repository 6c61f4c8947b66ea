/* AudioSpectrogram: the spectrum of each frame of each channel, under a periodic Hann window. */
#include <inttypes.h>
#include <math.h>

#include "ops/array/elements.h"
#include "ops/prepare.h"
#include "ops/signal/fft.h"

enum { LONGEST_WINDOW = 1 << 16 };

typedef struct {
  int64_t size, stride;
  bool is_squared;
  double *window;
  tfrt_fft plan; /* For the next power of two. */
} spectrogram;

static tfrt_status spectrogram_prepare(tfrt_node *node, void *state) {
  spectrogram *op = state;
  op->size = tfrt_node_int(node, "window_size");
  op->stride = tfrt_node_int(node, "stride");
  op->is_squared = tfrt_node_bool(node, "magnitude_squared");
  TFRT_REQUIRE(op->size >= 2 && op->stride >= 1,
               "window_size is %" PRId64 " and stride %" PRId64 "; expected at least 2 and 1",
               op->size, op->stride);
  if (op->size > LONGEST_WINDOW) {
    return tfrt_status_create(TFRT_UNIMPLEMENTED, "window_size is %" PRId64 "; the limit is %d",
                              op->size, LONGEST_WINDOW);
  }
  size_t size = (size_t)op->size, length = 2;
  while (length < size) length *= 2;
  tfrt_complex *tables;
  TFRT_TRY(TFRT_ARENA_NEW(node->arena, tables, tfrt_fft_measure(&op->plan, length, true)));
  tfrt_fft_build(&op->plan, tables);
  TFRT_TRY(TFRT_ARENA_NEW(node->arena, op->window, size));
  for (size_t i = 0; i < size; i++) {
    op->window[i] = 0.5 - 0.5 * cos(2 * M_PI * (double)i / (double)size);
  }
  return NULL;
}

typedef struct {
  const spectrogram *op;
  const float *audio;
  tfrt_tensor *result;
  tfrt_complex *lines;
} spectrogram_job;

static void transform_frames(void *argument, size_t begin, size_t end, size_t participant) {
  const spectrogram_job *job = argument;
  const spectrogram *op = job->op;
  int64_t channels = job->result->dims[0], frames = job->result->dims[1];
  int64_t bins = job->result->dims[2];
  tfrt_complex *line = job->lines + participant * tfrt_fft_line_size(&op->plan);
  double *signal = (double *)line;
  for (int64_t row = (int64_t)begin; row < (int64_t)end; row++) {
    const float *samples = job->audio + row % frames * op->stride * channels + row / frames;
    for (int64_t i = 0; i < op->size; i++) signal[i] = samples[i * channels] * op->window[i];
    memset(signal + op->size, 0, (op->plan.length - (size_t)op->size) * sizeof *signal);
    const tfrt_complex *spectrum = tfrt_fft_real_forward(&op->plan, line);
    float *out = (float *)job->result->data + row * bins;
    for (int64_t i = 0; i < bins; i++) {
      float power = (float)(spectrum[i][0] * spectrum[i][0] + spectrum[i][1] * spectrum[i][1]);
      out[i] = op->is_squared ? power : sqrtf(power);
    }
  }
}

static tfrt_status spectrogram_run(const void *state, tfrt_context *context) {
  const spectrogram *op = state;
  const tfrt_tensor *audio = tfrt_input(context, 0);
  TFRT_REQUIRE_RANK(audio, 2, "the audio");
  int64_t frames = audio->dims[0] < op->size ? 0 : (audio->dims[0] - op->size) / op->stride + 1;
  int64_t dims[] = {audio->dims[1], frames, (int64_t)op->plan.length / 2 + 1};
  spectrogram_job job = {op, audio->data};
  TFRT_TRY(tfrt_output(context, 0, TFRT_FLOAT32, 3, dims, &job.result));
  TFRT_TRY(
      TFRT_SCRATCH(context, job.lines, tfrt_kernel_width(context) * tfrt_fft_line_size(&op->plan)));
  tfrt_kernel_parallel_for(context, (size_t)(dims[0] * frames), 4 * (double)op->plan.length,
                           transform_frames, &job);
  return NULL;
}

const tfrt_kernel_def tfrt_spectrogram_kernels[] = {
    {.op = "AudioSpectrogram", TFRT_KERNEL_OF(spectrogram)},
    {0},
};
