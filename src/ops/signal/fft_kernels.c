/* Fourier transforms over the last one, two or three axes: each in turn, a line at a time. */
#include <inttypes.h>

#include "ops/array/elements.h"
#include "ops/array/strided_copy.h"
#include "ops/prepare.h"
#include "ops/signal/fft.h"

enum { MAX_AXES = 3, LONGEST_PLAN_AT_LOAD = 1 << 16 };

typedef struct {
  int axes;
  bool is_real, is_inverse;
} fourier_kind;

typedef struct {
  fourier_kind kind;
  tfrt_dtype result_dtype;
  tfrt_fft plans[MAX_AXES]; /* Made at load if the lengths are constant; else of length 0. */
} fourier;

static tfrt_status fourier_prepare(tfrt_node *node, void *state) {
  fourier *op = state;
  op->kind = *(const fourier_kind *)node->config;
  op->result_dtype = tfrt_node_output_dtype(node, 0);
  const tfrt_tensor *lengths = op->kind.is_real ? tfrt_node_constant(node, 1) : NULL;
  for (int i = 0; lengths && lengths->count == op->kind.axes && i < op->kind.axes; i++) {
    int64_t length = tfrt_tensor_int_at(lengths, i);
    if (length <= 0 || length > LONGEST_PLAN_AT_LOAD) continue;
    size_t size = tfrt_fft_measure(&op->plans[i], (size_t)length, i + 1 == op->kind.axes);
    tfrt_complex *tables;
    TFRT_TRY(TFRT_ARENA_NEW(node->arena, tables, size));
    tfrt_fft_build(&op->plans[i], tables);
  }
  return NULL;
}

/* An array seen as [outer, length, inner]; a line is its middle axis. */
typedef struct {
  void *data;
  tfrt_dtype dtype;
  size_t length;
} lines;

typedef struct {
  tfrt_fft plan;
  bool is_inverse;
  lines from, to;
  size_t inner; /* 1 for real lines. */
  tfrt_complex *memory;
} axis_job;

static bool is_complex(tfrt_dtype dtype) { return tfrt_dtype_in(dtype, TFRT_COMPLEX_TYPES); }

static bool is_single(tfrt_dtype dtype) { return dtype == TFRT_FLOAT32 || dtype == TFRT_COMPLEX64; }

/* Moves a line to or from an array of doubles, in runs that are contiguous in both. */
static void move_line(const lines *array, size_t inner, size_t line, double *wide, bool widens) {
  size_t parts = is_complex(array->dtype) ? 2 : 1;
  size_t run = inner == 1 ? array->length * parts : parts;
  size_t at = (line / inner * array->length * inner + line % inner) * parts;
  for (const double *end = wide + array->length * parts; wide < end;
       wide += run, at += inner * run) {
    if (!is_single(array->dtype)) {
      double *own = (double *)array->data + at;
      tfrt_move(widens ? wide : own, widens ? own : wide, run * sizeof *own);
    } else if (widens) {
      for (size_t i = 0; i < run; i++) wide[i] = ((const float *)array->data)[at + i];
    } else {
      for (size_t i = 0; i < run; i++) ((float *)array->data)[at + i] = (float)wide[i];
    }
  }
}

static void transform_lines(void *argument, size_t begin, size_t end, size_t participant) {
  const axis_job *job = argument;
  const tfrt_fft *plan = &job->plan;
  tfrt_complex *line = job->memory + participant * tfrt_fft_line_size(plan);
  for (size_t i = begin; i < end; i++) {
    move_line(&job->from, job->inner, i, (double *)line, true);
    double *result = !is_complex(job->from.dtype) ? (double *)tfrt_fft_real_forward(plan, line)
                     : !is_complex(job->to.dtype) ? tfrt_fft_real_inverse(plan, line)
                     : job->is_inverse            ? (double *)tfrt_fft_inverse(plan, line)
                                                  : (double *)tfrt_fft_forward(plan, line);
    move_line(&job->to, job->inner, i, result, false);
  }
}

/* Transforms `count` lines along the op's axis `which`. */
static tfrt_status transform_axis(const fourier *op, tfrt_context *context, int which, lines from,
                                  lines to, size_t inner, size_t count) {
  axis_job job = {op->plans[which], op->kind.is_inverse, from, to, inner, NULL};
  size_t length = TFRT_MAX(from.length, to.length);
  if (job.plan.length != length) {
    bool is_real = !is_complex(from.dtype) || !is_complex(to.dtype);
    tfrt_complex *tables;
    TFRT_TRY(TFRT_SCRATCH(context, tables, tfrt_fft_measure(&job.plan, length, is_real)));
    tfrt_fft_build(&job.plan, tables);
  }
  size_t participants = count > 1 ? tfrt_kernel_width(context) : 1;
  TFRT_TRY(TFRT_SCRATCH(context, job.memory, participants * tfrt_fft_line_size(&job.plan)));
  tfrt_kernel_parallel_for(context, count, 6 * (double)job.plan.padded, transform_lines, &job);
  return NULL;
}

/* Transforms all the op's axes but the last, in place, in a complex array of that shape. */
static tfrt_status transform_outer_axes(const fourier *op, tfrt_context *context, void *data,
                                        tfrt_dtype dtype, const tfrt_shape *shape) {
  size_t total = (size_t)tfrt_dims_product(shape->dims, 0, shape->rank);
  for (int which = 0; which + 1 < op->kind.axes; which++) {
    int axis = shape->rank - op->kind.axes + which;
    lines array = {data, dtype, (size_t)shape->dims[axis]};
    size_t inner = (size_t)tfrt_dims_product(shape->dims, axis + 1, shape->rank);
    TFRT_TRY(transform_axis(op, context, which, array, array, inner, total / array.length));
  }
  return NULL;
}

/* Applies fft_length to the part of the input that is used, and to the result. */
static tfrt_status apply_lengths(const fourier_kind *kind, const tfrt_tensor *lengths,
                                 tfrt_shape *used, tfrt_shape *result) {
  TFRT_REQUIRE(lengths->rank == 1 && lengths->count == kind->axes,
               "fft_length must have shape [%d], but has shape %s", kind->axes,
               TFRT_SHAPE_TEXT(lengths));
  for (int i = 0; i < kind->axes; i++) {
    int axis = used->rank - kind->axes + i;
    int64_t length = tfrt_tensor_int_at(lengths, i);
    int64_t bins = i + 1 == kind->axes && length ? length / 2 + 1 : length;
    int64_t needed = kind->is_inverse ? bins : length;
    TFRT_REQUIRE(length >= 0 && (used->dims[axis] >= needed || !used->dims[axis]),
                 "an fft_length of %" PRId64 " does not suit axis %d, of size %" PRId64, length,
                 axis, used->dims[axis]);
    used->dims[axis] = needed;
    result->dims[axis] = kind->is_inverse ? length : bins;
  }
  return NULL;
}

static tfrt_status copy_used(tfrt_context *context, const tfrt_tensor *input,
                             const tfrt_shape *used, void **out_copy) {
  tfrt_copy_axis axes[TFRT_MAX_RANK];
  tfrt_dense_axes(input->rank, input->dims, axes);
  int64_t count = 1;
  for (int i = input->rank; i-- > 0; count *= used->dims[i]) {
    axes[i] = (tfrt_copy_axis){used->dims[i], count, axes[i].from_step};
  }
  size_t size = tfrt_element_size(input->dtype);
  *out_copy = tfrt_scratch(context, (size_t)count, size);
  if (!*out_copy) return tfrt_out_of_memory();
  tfrt_strided_copy(context, *out_copy, input->data, size, input->rank, axes);
  return NULL;
}

static tfrt_status fourier_run(const void *state, tfrt_context *context) {
  const fourier *op = state;
  const fourier_kind *kind = &op->kind;
  const tfrt_tensor *input = tfrt_input(context, 0);
  TFRT_REQUIRE(input->rank >= kind->axes, "the input must have rank %d or more, but has shape %s",
               kind->axes, TFRT_SHAPE_TEXT(input));
  tfrt_shape used, shape;
  tfrt_tensor_get_shape(input, &used);
  tfrt_tensor_get_shape(input, &shape);
  if (kind->is_real) TFRT_TRY(apply_lengths(kind, tfrt_input(context, 1), &used, &shape));
  tfrt_tensor *result;
  TFRT_TRY(tfrt_output(context, 0, op->result_dtype, shape.rank, shape.dims, &result));
  if (!input->count || !result->count) {
    tfrt_fill_tensor(context, result, &tfrt_zero_element);
    return NULL;
  }

  /* The axis on which a signal is real is transformed first on the way out, and last on the way
   * back. */
  bool last_goes_last = kind->is_real && kind->is_inverse;
  int last = input->rank - 1;
  lines from = {input->data, input->dtype, (size_t)used.dims[last]};
  lines to = {result->data, result->dtype, (size_t)shape.dims[last]};
  if (!tfrt_dims_equal(used.rank, used.dims, input->rank, input->dims) ||
      (last_goes_last && kind->axes > 1)) {
    TFRT_TRY(copy_used(context, input, &used, &from.data));
  }
  if (last_goes_last) TFRT_TRY(transform_outer_axes(op, context, from.data, from.dtype, &used));
  size_t count = (size_t)tfrt_dims_product(shape.dims, 0, last);
  TFRT_TRY(transform_axis(op, context, kind->axes - 1, from, to, 1, count));
  return last_goes_last ? NULL : transform_outer_axes(op, context, to.data, to.dtype, &shape);
}

#define FOURIER(name, ...)                                                \
  {                                                                       \
    .op = (name), .type_attr = "Tcomplex", .dtypes = TFRT_COMPLEX_TYPES,  \
    .config = &(const fourier_kind){__VA_ARGS__}, TFRT_KERNEL_OF(fourier) \
  }

const tfrt_kernel_def tfrt_fft_kernels[] = {
    FOURIER("FFT", .axes = 1),
    FOURIER("FFT2D", .axes = 2),
    FOURIER("FFT3D", .axes = 3),
    FOURIER("IFFT", .axes = 1, .is_inverse = true),
    FOURIER("IFFT2D", .axes = 2, .is_inverse = true),
    FOURIER("IFFT3D", .axes = 3, .is_inverse = true),
    FOURIER("RFFT", .axes = 1, .is_real = true),
    FOURIER("RFFT2D", .axes = 2, .is_real = true),
    FOURIER("RFFT3D", .axes = 3, .is_real = true),
    FOURIER("IRFFT", .axes = 1, .is_real = true, .is_inverse = true),
    FOURIER("IRFFT2D", .axes = 2, .is_real = true, .is_inverse = true),
    FOURIER("IRFFT3D", .axes = 3, .is_real = true, .is_inverse = true),
    {0},
};
