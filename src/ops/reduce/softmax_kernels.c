/* Softmax over the last axis, its logarithm, and the cross entropy that follows from them. */
#include <math.h>

#include "ops/array/elements.h"
#include "ops/array/strided_copy.h"
#include "ops/kernel_def.h"
#include "ops/math/broadcast.h"
#include "ops/math/working.h"
#include "ops/simd/normalize.h"

typedef struct {
  const tfrt_normalize_table *vector;
  tfrt_dtype working;
  bool logarithm;
} softmax;

static tfrt_status softmax_prepare(tfrt_node *node, void *state) {
  *(softmax *)state = (softmax){
      .vector = TFRT_ISA_SELECT(tfrt_normalize, tfrt_node_isa(node)),
      .working = tfrt_node_input_dtype(node, 0) == TFRT_FLOAT64 ? TFRT_FLOAT64 : TFRT_FLOAT32,
      .logarithm = *(const bool *)node->config,
  };
  return NULL;
}

static void softmax_f64(bool logarithm, size_t length, const double *input, double *output) {
  double max = -INFINITY, sum = 0;
  for (size_t i = 0; i < length; i++) max = TFRT_MAX(input[i], max);
  for (size_t i = 0; i < length; i++) {
    double shifted = input[i] - max, term = exp(shifted);
    output[i] = logarithm ? shifted : term;
    sum += term;
  }
  double log_sum = log(sum);
  for (size_t i = 0; i < length; i++) output[i] = logarithm ? output[i] - log_sum : output[i] / sum;
}

typedef struct {
  const softmax *op;
  bool logarithm;
  size_t length;
  const void *input;
  void *output;
} softmax_job;

static void softmax_rows(void *argument, size_t begin, size_t end, size_t participant) {
  (void)participant;
  const softmax_job *job = argument;
  size_t length = job->length;
  if (job->op->working == TFRT_FLOAT32) {
    const tfrt_normalize_table *vector = job->op->vector;
    (job->logarithm ? vector->log_softmax : vector->softmax)(
        end - begin, length, (const float *)job->input + begin * length,
        (float *)job->output + begin * length);
    return;
  }
  for (size_t row = begin; row < end; row++) {
    softmax_f64(job->logarithm, length, (const double *)job->input + row * length,
                (double *)job->output + row * length);
  }
}

static void run_rows(tfrt_context *context, softmax_job *job, size_t count) {
  double element_ns = job->op->working == TFRT_FLOAT32 ? 0.5 : 6;
  tfrt_kernel_parallel_for(context, count / job->length, 10 + element_ns * (double)job->length,
                           softmax_rows, job);
}

static tfrt_status softmax_run(const void *state, tfrt_context *context) {
  const softmax *op = state;
  const tfrt_tensor *x = tfrt_input(context, 0);
  TFRT_REQUIRE(x->rank >= 1, "the logits must have at least 1 dimension, but are a scalar");
  tfrt_tensor *y;
  TFRT_TRY(tfrt_output_like(context, 0, 0, &y));
  if (!y->count) return NULL;
  softmax_job job = {op, op->logarithm, (size_t)x->dims[x->rank - 1]};
  TFRT_TRY(tfrt_working_input(context, x, op->working, &job.input));
  TFRT_TRY(tfrt_working_output(context, y, op->working, &job.output));
  run_rows(context, &job, (size_t)x->count);
  tfrt_working_finish(y, op->working, job.output);
  return NULL;
}

static bool softmax_tape(const void *state, tfrt_taping *taping) {
  const softmax *op = state;
  const tfrt_tensor *x = tfrt_taped_input(taping, 0), *y = tfrt_taped_output(taping, 0);
  softmax_job job = {op, op->logarithm, (size_t)x->dims[x->rank - 1], x->data, y->data};
  return x->dtype == op->working &&
         tfrt_tape_range(taping, softmax_rows, (size_t)x->count / job.length, &job, sizeof job);
}

static double real_at(tfrt_dtype working, const void *data, int64_t index) {
  return working == TFRT_FLOAT32 ? ((const float *)data)[index] : ((const double *)data)[index];
}

static void set_real_at(tfrt_dtype dtype, void *data, int64_t index, double value) {
  tfrt_convert(1, TFRT_FLOAT64, &value, dtype,
               (char *)data + (size_t)index * tfrt_element_size(dtype));
}

static tfrt_status sparse_cross_entropy_run(const void *state, tfrt_context *context) {
  const softmax *op = state;
  const tfrt_tensor *logits = tfrt_input(context, 0), *labels = tfrt_input(context, 1);
  TFRT_REQUIRE(logits->rank == 2 && logits->dims[1] > 0 && labels->rank == 1 &&
                   labels->count == logits->dims[0],
               "the logits must be [batch,classes], with some classes, and the labels [batch], but "
               "they are %s and %s",
               TFRT_SHAPE_TEXT(logits), TFRT_SHAPE_TEXT(labels));
  int64_t classes = logits->dims[1];
  tfrt_tensor *loss, *gradient;
  TFRT_TRY(tfrt_output_vector(context, 0, logits->dtype, labels->count, &loss));
  TFRT_TRY(tfrt_output(context, 1, logits->dtype, 2, logits->dims, &gradient));
  softmax_job job = {op, /*logarithm=*/true, (size_t)classes};
  TFRT_TRY(tfrt_working_input(context, logits, op->working, &job.input));
  TFRT_TRY(tfrt_working_output(context, gradient, op->working, &job.output));
  run_rows(context, &job, (size_t)logits->count);
  for (int64_t row = 0; row < labels->count; row++) {
    int64_t label = tfrt_tensor_int_at(labels, row);
    TFRT_REQUIRE(label >= 0 && label < classes, "labels[%lld] = %lld is not in [0, %lld)",
                 (long long)row, (long long)label, (long long)classes);
    set_real_at(loss->dtype, loss->data, row,
                -real_at(op->working, job.output, row * classes + label));
  }
  job.logarithm = false;
  run_rows(context, &job, (size_t)logits->count);
  for (int64_t row = 0; row < labels->count; row++) {
    int64_t at = row * classes + tfrt_tensor_int_at(labels, row);
    set_real_at(op->working, job.output, at, real_at(op->working, job.output, at) - 1);
  }
  tfrt_working_finish(gradient, op->working, job.output);
  return NULL;
}

/* Each operand may broadcast to the other. */
static tfrt_status cross_entropy_run(const void *state, tfrt_context *context) {
  const softmax *op = state;
  const tfrt_tensor *logits = tfrt_input(context, 0), *labels = tfrt_input(context, 1);
  tfrt_shape shape;
  tfrt_tensor_get_shape(logits, &shape);
  TFRT_TRY(tfrt_broadcast_shape(&shape, labels->rank, labels->dims));
  TFRT_REQUIRE(shape.rank == 2, "the logits and labels must be [batch,classes], but are %s and %s",
               TFRT_SHAPE_TEXT(logits), TFRT_SHAPE_TEXT(labels));
  tfrt_tensor *loss, *gradient;
  TFRT_TRY(tfrt_output_zeros(context, 0, logits->dtype, 1, shape.dims, &loss));
  TFRT_TRY(tfrt_output(context, 1, logits->dtype, 2, shape.dims, &gradient));
  if (!gradient->count) return NULL;
  TFRT_TRY(tfrt_broadcast_into(context, gradient, logits));
  softmax_job job = {op, /*logarithm=*/true, (size_t)shape.dims[1]};
  TFRT_TRY(tfrt_working_input(context, gradient, op->working, &job.input));
  TFRT_TRY(tfrt_working_output(context, gradient, op->working, &job.output));
  run_rows(context, &job, (size_t)gradient->count);
  tfrt_stretch stretch;
  tfrt_stretch_init(&stretch, labels->rank, labels->dims, 2, shape.dims);
  for (int64_t row = 0, at = 0; row < loss->count; row++) {
    double sum = 0;
    for (; at < (row + 1) * shape.dims[1]; at++) {
      double label =
          tfrt_tensor_real_at(labels, (int64_t)tfrt_stretch_offset(&stretch, (size_t)at));
      double log_odds = real_at(op->working, job.output, at);
      sum -= label * log_odds;
      tfrt_store_real(gradient, at, exp(log_odds) - label);
    }
    tfrt_store_real(loss, row, sum);
  }
  return NULL;
}

#define SOFTMAX(name, logarithm, ...)                                           \
  {                                                                             \
    .op = (name), .dtypes = TFRT_FLOAT_TYPES, .state_size = sizeof(softmax),    \
    .prepare = softmax_prepare, .config = &(const bool){logarithm}, __VA_ARGS__ \
  }

const tfrt_kernel_def tfrt_softmax_kernels[] = {
    SOFTMAX("LogSoftmax", true, .run = softmax_run, .tape = softmax_tape),
    SOFTMAX("Softmax", false, .run = softmax_run, .tape = softmax_tape),
    SOFTMAX("SoftmaxCrossEntropyWithLogits", true, .run = cross_entropy_run),
    SOFTMAX("SparseSoftmaxCrossEntropyWithLogits", true, .run = sparse_cross_entropy_run),
    {0},
};
