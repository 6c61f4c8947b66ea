/* FusedBatchNorm and its versions. The input is seen as [outer, channels, inner]. */
#include <math.h>

#include "ops/kernel_def.h"
#include "ops/linear/operands.h"
#include "ops/math/convert.h"
#include "ops/simd/window.h"

enum { X, SCALE, OFFSET, MEAN, VARIANCE, INPUTS };
enum { Y, RUNNING_MEAN, RUNNING_VARIANCE, USED_MEAN, USED_VARIANCE, RESERVE };
enum { CHANNEL_BLOCK = 64 };

typedef struct {
  const tfrt_window_table *loops;
  float epsilon, factor;
  bool is_training, is_channels_first;
  tfrt_dtype statistics_dtype;
} batch_norm;

typedef struct {
  const batch_norm *op;
  size_t outer, channels, inner;
  const float *inputs[INPUTS];
  float *mean, *variance, *multiplier, *y;
} job;

static tfrt_status prepare(tfrt_node *node, void *state) {
  static const char *const formats[] = {"NHWC", "NCHW", "NDHWC", "NCDHW", NULL};
  *(batch_norm *)state =
      (batch_norm){.loops = TFRT_ISA_SELECT(tfrt_window_loops, tfrt_node_isa(node)),
                   .epsilon = tfrt_node_float(node, "epsilon"),
                   .factor = tfrt_node_float(node, "exponential_avg_factor"),
                   .is_training = tfrt_node_bool(node, "is_training"),
                   .is_channels_first = tfrt_node_choice(node, "data_format", formats) % 2,
                   .statistics_dtype = tfrt_node_input_dtype(node, SCALE)};
  TFRT_REQUIRE(tfrt_dtype_in(tfrt_node_input_dtype(node, SCALE), TFRT_FLOAT_TYPES),
               "the scale is %s; expected floats",
               tfrt_dtype_name(tfrt_node_input_dtype(node, SCALE)));
  return NULL;
}

/* The batch's statistics for channels that lie in runs. */
static void measure_runs(void *argument, size_t begin, size_t end, size_t participant) {
  (void)participant;
  const job *j = argument;
  size_t stride = j->channels * j->inner;
  double count = (double)(j->outer * j->inner);
  for (size_t c = begin; c < end; c++) {
    const float *x = j->inputs[X] + c * j->inner;
    double sum = 0, squares = 0;
    for (size_t i = 0; i < j->outer; i++) sum += j->op->loops->sum(x + i * stride, j->inner);
    j->mean[c] = (float)(sum / count);
    for (size_t i = 0; i < j->outer; i++) {
      squares += j->op->loops->sum_of_squares(x + i * stride, j->inner, j->mean[c]);
    }
    j->variance[c] = (float)(squares / count);
  }
}

/* Likewise for blocks of channels that lie side by side. */
static void measure_columns(void *argument, size_t begin, size_t end, size_t participant) {
  (void)participant;
  const job *j = argument;
  for (size_t first = begin * CHANNEL_BLOCK; first < end * CHANNEL_BLOCK; first += CHANNEL_BLOCK) {
    size_t count = TFRT_MIN(CHANNEL_BLOCK, j->channels - first);
    const float *x = j->inputs[X] + first;
    double means[CHANNEL_BLOCK] = {0}, squares[CHANNEL_BLOCK] = {0};
    for (size_t i = 0; i < j->outer; i++) {
      for (size_t c = 0; c < count; c++) means[c] += x[i * j->channels + c];
    }
    for (size_t c = 0; c < count; c++) means[c] /= (double)j->outer;
    for (size_t i = 0; i < j->outer; i++) {
      for (size_t c = 0; c < count; c++) {
        double distance = x[i * j->channels + c] - means[c];
        squares[c] += distance * distance;
      }
    }
    for (size_t c = 0; c < count; c++) {
      j->mean[first + c] = (float)means[c];
      j->variance[first + c] = (float)(squares[c] / (double)j->outer);
    }
  }
}

static void find_statistics(tfrt_context *context, job *j) {
  double channel_ns = (double)j->outer * (double)j->inner;
  if (!j->op->is_training) {
    tfrt_copy(j->mean, j->inputs[MEAN], j->channels * sizeof(float));
    tfrt_copy(j->variance, j->inputs[VARIANCE], j->channels * sizeof(float));
  } else if (!j->outer || !j->inner) {
    for (size_t c = 0; c < j->channels; c++) j->mean[c] = j->variance[c] = NAN;
  } else if (j->inner == 1) {
    tfrt_kernel_parallel_for(context, TFRT_DIVIDE_UP(j->channels, CHANNEL_BLOCK),
                             channel_ns * CHANNEL_BLOCK / 2, measure_columns, j);
  } else {
    tfrt_kernel_parallel_for(context, j->channels, channel_ns / 8 + 20, measure_runs, j);
  }
}

static void normalize_rows(void *argument, size_t begin, size_t end, size_t participant) {
  (void)participant;
  const job *j = argument;
  for (size_t at = begin * j->channels; at < end * j->channels; at += j->channels) {
    j->op->loops->normalize_each(j->inputs[X] + at, j->channels, j->mean, j->multiplier,
                                 j->inputs[OFFSET], j->y + at);
  }
}

static void normalize_runs(void *argument, size_t begin, size_t end, size_t participant) {
  (void)participant;
  const job *j = argument;
  for (size_t run = begin; run < end; run++) {
    size_t c = run % j->channels, at = run * j->inner;
    j->op->loops->normalize(j->inputs[X] + at, j->inner, j->mean[c], j->multiplier[c],
                            j->inputs[OFFSET][c], j->y + at);
  }
}

static tfrt_status normalize(tfrt_context *context, job *j) {
  const tfrt_tensor *x = tfrt_input(context, X);
  tfrt_tensor *y;
  TFRT_TRY(tfrt_output_like(context, Y, X, &y));
  if (!x->count) return NULL;
  /* Any other dtype has been converted into scratch memory. */
  j->y = x->dtype == TFRT_FLOAT32 ? y->data : (float *)j->inputs[X];
  for (size_t c = 0; c < j->channels; c++) {
    j->multiplier[c] = j->inputs[SCALE][c] / sqrtf(j->variance[c] + j->op->epsilon);
  }
  if (j->inner == 1) {
    tfrt_kernel_parallel_for(context, j->outer, (double)j->channels / 8 + 3, normalize_rows, j);
  } else {
    tfrt_kernel_parallel_for(context, j->outer * j->channels, (double)j->inner / 8 + 3,
                             normalize_runs, j);
  }
  if (j->y != y->data) tfrt_convert((size_t)y->count, TFRT_FLOAT32, j->y, y->dtype, y->data);
  return NULL;
}

static tfrt_status output_vector(tfrt_context *context, const job *j, size_t output,
                                 const float *values) {
  tfrt_tensor *vector;
  TFRT_TRY(
      tfrt_output_vector(context, output, j->op->statistics_dtype, (int64_t)j->channels, &vector));
  tfrt_convert(j->channels, TFRT_FLOAT32, values, vector->dtype, vector->data);
  return NULL;
}

static tfrt_status output_statistics(tfrt_context *context, job *j) {
  const batch_norm *op = j->op;
  TFRT_TRY(output_vector(context, j, USED_MEAN, j->mean));
  TFRT_TRY(output_vector(context, j, USED_VARIANCE, j->variance));
  float count = (float)j->outer * (float)j->inner, unbias = count / fmaxf(count - 1, 1);
  for (size_t c = 0; op->is_training && c < j->channels; c++) {
    j->variance[c] *= unbias;
    if (op->factor == 1) continue;
    j->mean[c] = (1 - op->factor) * j->inputs[MEAN][c] + op->factor * j->mean[c];
    j->variance[c] = (1 - op->factor) * j->inputs[VARIANCE][c] + op->factor * j->variance[c];
  }
  TFRT_TRY(output_vector(context, j, RUNNING_MEAN, j->mean));
  TFRT_TRY(output_vector(context, j, RUNNING_VARIANCE, j->variance));
  if (tfrt_output_count(context) == RESERVE) return NULL;
  return tfrt_output_scalar(context, RESERVE, op->statistics_dtype, &(double){0});
}

static tfrt_status run(const void *state, tfrt_context *context) {
  static const char *const names[] = {"x", "scale", "offset", "mean", "variance"};
  const batch_norm *op = state;
  const tfrt_tensor *x = tfrt_input(context, X);
  TFRT_REQUIRE(x->rank == 4 || x->rank == 5, "x has shape %s; expected 4 or 5 dimensions",
               TFRT_SHAPE_TEXT(x));
  int axis = op->is_channels_first ? 1 : x->rank - 1;
  job j = {.op = op,
           .outer = (size_t)tfrt_dims_product(x->dims, 0, axis),
           .channels = (size_t)x->dims[axis],
           .inner = (size_t)tfrt_dims_product(x->dims, axis + 1, x->rank)};
  for (size_t i = 0; i < INPUTS; i++) {
    const tfrt_tensor *input = tfrt_input(context, i);
    bool is_unread = i >= MEAN && op->is_training && op->factor == 1;
    TFRT_REQUIRE(i == X || (input->rank == 1 && (is_unread || (size_t)input->count == j.channels)),
                 "%s has shape %s; expected [%zu], a value for each channel of x", names[i],
                 TFRT_SHAPE_TEXT(input), j.channels);
    const void *data;
    TFRT_TRY(tfrt_operand_read(context, input, TFRT_FLOAT32, 0, &data));
    j.inputs[i] = data;
  }
  TFRT_TRY(TFRT_SCRATCH(context, j.mean, 3 * j.channels));
  j.variance = j.mean + j.channels;
  j.multiplier = j.variance + j.channels;
  find_statistics(context, &j);
  TFRT_TRY(normalize(context, &j));
  return output_statistics(context, &j);
}

#define BATCH_NORM(name)                                               \
  {                                                                    \
    .op = (name), .dtypes = TFRT_ONLY(TFRT_FLOAT32) | TFRT_HALF_TYPES, \
    .state_size = sizeof(batch_norm), .prepare = prepare, .run = run   \
  }

const tfrt_kernel_def tfrt_batch_norm_kernels[] = {
    BATCH_NORM("FusedBatchNorm"),
    BATCH_NORM("FusedBatchNormV2"),
    BATCH_NORM("FusedBatchNormV3"),
    {0},
};
