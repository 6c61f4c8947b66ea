/* A reduction is a series of passes, each over one run of neighbouring axes. */
#include "ops/reduce/reducer.h"

#include <float.h>
#include <math.h>

#include "ops/math/loops.h"
#include "ops/math/working.h"

#define ROWS_LOOP(name, type, expression)                                                  \
  static void name##_##type(size_t rows, size_t length, const void *input, void *output) { \
    const element_##type *row = input;                                                     \
    for (size_t r = 0; r < rows; r++, row += length) {                                     \
      element_##type a = row[0];                                                           \
      for (size_t i = 1; i < length; i++) {                                                \
        element_##type b = row[i];                                                         \
        a = (element_##type)(expression);                                                  \
      }                                                                                    \
      ((element_##type *)output)[r] = a;                                                   \
    }                                                                                      \
  }
#define ARITHMETIC_LOOPS(type) ROWS_LOOP(add, type, a + b) ROWS_LOOP(mul, type, (a * b))
#define EXTREME_LOOPS(type) \
  ROWS_LOOP(min, type, TFRT_MIN(a, b)) ROWS_LOOP(max, type, TFRT_MAX(a, b))
ARITHMETIC_LOOPS(u32)
ARITHMETIC_LOOPS(u64)
ARITHMETIC_LOOPS(f64)
ARITHMETIC_LOOPS(c128)
EXTREME_LOOPS(u8)
EXTREME_LOOPS(i32)
EXTREME_LOOPS(i64)
EXTREME_LOOPS(u64)
ROWS_LOOP(min, f64, isnan(a) || a < b ? a : b)
ROWS_LOOP(max, f64, isnan(a) || a > b ? a : b)

#define ARITHMETIC(name)                                                              \
  {                                                                                   \
    [TFRT_INT32] = name##_u32, [TFRT_INT64] = name##_u64, [TFRT_UINT64] = name##_u64, \
    [TFRT_FLOAT64] = name##_f64, [TFRT_COMPLEX128] = name##_c128                      \
  }
#define EXTREME(name)                                                              \
  {                                                                                \
    [TFRT_BOOL] = name##_u8, [TFRT_INT32] = name##_i32, [TFRT_INT64] = name##_i64, \
    [TFRT_UINT64] = name##_u64, [TFRT_FLOAT64] = name##_f64                        \
  }

static tfrt_reduce_rows_fn *const row_loops[TFRT_BINARY_MAX + 1][TFRT_DTYPE_COUNT] = {
    [TFRT_BINARY_ADD] = ARITHMETIC(add),
    [TFRT_BINARY_MUL] = ARITHMETIC(mul),
    [TFRT_BINARY_MIN] = EXTREME(min),
    [TFRT_BINARY_MAX] = EXTREME(max),
};

tfrt_status tfrt_reducer_init(tfrt_reducer *reducer, tfrt_reduction reduction, tfrt_dtype dtype,
                              tfrt_isa isa) {
  tfrt_dtype working = dtype;
  while (working != TFRT_NO_DTYPE && working != TFRT_FLOAT32 && !row_loops[reduction.op][working]) {
    working = tfrt_dtype_widened(working);
  }
  if (reduction.divisor && working == TFRT_INT32) working = TFRT_INT64;
  *reducer = (tfrt_reducer){.reduction = reduction, .dtype = dtype, .working = working};
  TFRT_TRY(tfrt_binary_init(&reducer->combine, reduction.op, working, isa));
  if (reduction.divisor)
    TFRT_TRY(tfrt_binary_init(&reducer->divide, TFRT_BINARY_DIV, working, isa));
  const tfrt_reduce_table *vector = TFRT_ISA_SELECT(tfrt_reduce, isa);
  reducer->rows =
      working == TFRT_FLOAT32 ? vector->rows[reduction.op] : row_loops[reduction.op][working];
  reducer->columns = working == TFRT_FLOAT32 ? vector->columns[reduction.op] : NULL;
  return NULL;
}

static double largest_finite(tfrt_dtype dtype) {
  switch (dtype) {
    case TFRT_FLOAT16: return 65504;
    case TFRT_BFLOAT16: return 0x1.FEp127;
    case TFRT_FLOAT32: return FLT_MAX;
    default: return DBL_MAX;
  }
}

static int64_t integer_bound(tfrt_dtype dtype, bool highest) {
  uint64_t ones = UINT64_MAX >> (64 - 8 * tfrt_dtype_size(dtype));
  if (dtype == TFRT_BOOL) return highest;
  if (tfrt_dtype_in(dtype, TFRT_UNSIGNED_TYPES)) return highest ? (int64_t)ones : 0;
  return (int64_t)(highest ? ones >> 1 : ~(ones >> 1));
}

void tfrt_reducer_fill(const tfrt_reducer *reducer, bool finite, size_t count, void *output) {
  tfrt_binary_op op = reducer->reduction.op;
  element_c128 element;
  if (op == TFRT_BINARY_ADD || op == TFRT_BINARY_MUL) {
    tfrt_convert(1, TFRT_INT64, &(int64_t){op == TFRT_BINARY_MUL}, reducer->working, &element);
  } else if (tfrt_dtype_in(reducer->dtype, TFRT_FLOAT_TYPES)) {
    double bound = finite ? largest_finite(reducer->dtype) : INFINITY;
    if (op == TFRT_BINARY_MAX) bound = -bound;
    tfrt_convert(1, TFRT_FLOAT64, &bound, reducer->working, &element);
  } else {
    int64_t bound = integer_bound(reducer->dtype, op == TFRT_BINARY_MIN);
    tfrt_convert(1, TFRT_INT64, &bound, reducer->working, &element);
  }
  tfrt_repeat_element(output, &element, tfrt_element_size(reducer->working), count);
}

/* False if there is none. */
static bool find_divisor(const tfrt_reducer *reducer, size_t terms, element_c128 *out_element) {
  tfrt_divisor kind = reducer->reduction.divisor;
  if (kind == TFRT_DIVIDE_BY_ONE || terms == 1) return false;
  /* To TensorFlow, the mean of no complex numbers is 0, not NaN. */
  if (terms == 0 && tfrt_dtype_in(reducer->dtype, TFRT_COMPLEX_TYPES)) return false;
  double divisor = kind == TFRT_DIVIDE_BY_N ? (double)terms : sqrt((double)terms);
  tfrt_convert(1, TFRT_FLOAT64, &divisor, reducer->working, out_element);
  return true;
}

void tfrt_reducer_divide(const tfrt_reducer *reducer, size_t terms, size_t count, void *sums) {
  element_c128 divisor;
  if (find_divisor(reducer, terms, &divisor))
    reducer->divide.loop(count, sums, &divisor, sums, TFRT_REPEAT_B);
}

/* A long axis is cut into pieces, whose results the next pass reduces. That bounds rounding errors
 * and gives threads something to share, and the answer does not depend on their number. */
enum { PIECE_OF_ROW = 16384, PIECE_OF_COLUMN = 1024, TILE_WIDTH = 256 };

/* From [outer, length, inner] to [outer, pieces, inner]. */
typedef struct {
  const tfrt_reducer *reducer;
  tfrt_axis_split shape;
  size_t piece, pieces, tiles;
  const char *input;
  char *output;
} pass;

static void reduce_columns(const tfrt_reducer *reducer, size_t rows, size_t width, size_t stride,
                           const char *input, char *output) {
  if (reducer->columns) {
    reducer->columns(rows, width, stride, input, output);
    return;
  }
  size_t size = tfrt_element_size(reducer->working);
  memcpy(output, input, width * size);
  for (size_t row = 1; row < rows; row++) {
    reducer->combine.loop(width, output, input + row * stride * size, output, TFRT_REPEAT_NONE);
  }
}

static void reduce_tiles(void *argument, size_t begin, size_t end, size_t participant) {
  (void)participant;
  const pass *job = argument;
  size_t size = tfrt_element_size(job->reducer->working);
  size_t length = job->shape.length, inner = job->shape.inner;
  if (inner == 1 && job->pieces == 1) {
    job->reducer->rows(end - begin, length, job->input + begin * length * size,
                       job->output + begin * size);
    return;
  }
  for (size_t item = begin; item < end; item++) {
    size_t result_row = item / job->tiles, column = item % job->tiles * TILE_WIDTH;
    size_t outer = result_row / job->pieces, first = result_row % job->pieces * job->piece;
    size_t count = TFRT_MIN(length - first, job->piece);
    const char *from = job->input + ((outer * length + first) * inner + column) * size;
    char *to = job->output + (result_row * inner + column) * size;
    if (inner == 1) {
      job->reducer->rows(1, count, from, to);
    } else {
      reduce_columns(job->reducer, count, TFRT_MIN(inner - column, TILE_WIDTH), inner, from, to);
    }
  }
}

/* Replaces `*data` with its reduction along the middle axis: in `target`, unless that is NULL. */
static tfrt_status reduce_middle(tfrt_context *context, const tfrt_reducer *reducer,
                                 tfrt_axis_split shape, const void **data, void *target) {
  while (shape.length > 1) {
    size_t piece = shape.inner == 1 ? PIECE_OF_ROW : PIECE_OF_COLUMN;
    size_t pieces = TFRT_DIVIDE_UP(shape.length, piece);
    pass job = {reducer, shape, piece, pieces, TFRT_DIVIDE_UP(shape.inner, TILE_WIDTH),
                *data,   target};
    if (pieces > 1 || !target) {
      job.output = tfrt_scratch(context, shape.outer * pieces * shape.inner,
                                tfrt_element_size(reducer->working));
      if (!job.output) return tfrt_out_of_memory();
    }
    size_t elements = TFRT_MIN(shape.length, piece) * TFRT_MIN(shape.inner, TILE_WIDTH);
    tfrt_kernel_parallel_for(context, shape.outer * pieces * job.tiles,
                             2 + 0.6 * reducer->combine.element_ns * (double)elements, reduce_tiles,
                             &job);
    *data = job.output;
    shape.length = pieces;
  }
  return NULL;
}

/* Passes the kept axes from `*axis` outward, and the run behind them. Returns its length. */
static size_t next_run(const tfrt_tensor *input, uint32_t axes, int *axis, size_t *inner) {
  size_t length = 1;
  for (; !(axes >> *axis & 1); --*axis) *inner *= (size_t)input->dims[*axis];
  for (; *axis >= 0 && (axes >> *axis & 1 || input->dims[*axis] == 1); --*axis)
    length *= (size_t)input->dims[*axis];
  return length;
}

static tfrt_status reduce_runs(tfrt_context *context, const tfrt_reducer *reducer,
                               const tfrt_tensor *input, uint32_t axes, size_t result_count,
                               void *result) {
  const void *data;
  TFRT_TRY(tfrt_working_input(context, input, reducer->working, &data));
  size_t count = (size_t)input->count, inner = 1;
  if (count == result_count) memcpy(result, data, count * tfrt_element_size(reducer->working));
  for (int axis = input->rank - 1; count > result_count;) {
    size_t length = next_run(input, axes, &axis, &inner);
    count /= length;
    TFRT_TRY(reduce_middle(context, reducer, (tfrt_axis_split){count / inner, length, inner}, &data,
                           count == result_count ? result : NULL));
  }
  return NULL;
}

/* The usual small case, whose plan would cost more than its work. False for any other. */
static bool reduce_short_rows(const tfrt_reducer *reducer, const tfrt_tensor *input, uint32_t axes,
                              tfrt_tensor *output) {
  if (!input->count || input->count > PIECE_OF_ROW || reducer->working != input->dtype)
    return false;
  size_t length = 1, count = (size_t)output->count;
  for (int axis = input->rank - 1; axis >= 0 && axes >> axis & 1; axis--)
    length *= (size_t)input->dims[axis];
  if (length == 1 || length * count != (size_t)input->count) return false;
  reducer->rows(count, length, input->data, output->data);
  tfrt_reducer_divide(reducer, length, count, output->data);
  return true;
}

tfrt_status tfrt_reduce_axes(tfrt_context *context, const tfrt_reducer *reducer,
                             const tfrt_tensor *input, uint32_t axes, tfrt_tensor *output) {
  size_t count = (size_t)output->count;
  if (!count || reduce_short_rows(reducer, input, axes, output)) return NULL;
  void *result;
  TFRT_TRY(tfrt_working_output(context, output, reducer->working, &result));
  if (input->count) {
    TFRT_TRY(reduce_runs(context, reducer, input, axes, count, result));
  } else {
    tfrt_reducer_fill(reducer, /*finite=*/false, count, result);
  }
  tfrt_reducer_divide(reducer, (size_t)input->count / count, count, result);
  tfrt_working_finish(output, reducer->working, result);
  return NULL;
}

/* What reduce_tiles does for whole rows, without its set-up, which shows on short ones. */
static void reduce_rows(void *argument, size_t begin, size_t end, size_t participant) {
  (void)begin;
  (void)participant;
  const pass *job = argument;
  job->reducer->rows(end, job->shape.length, job->input, job->output);
}

bool tfrt_tape_reduction(tfrt_taping *taping, const tfrt_reducer *reducer, uint32_t axes) {
  const tfrt_tensor *input = tfrt_taped_input(taping, 0), *output = tfrt_taped_output(taping, 0);
  int axis = input->rank - 1;
  size_t count = (size_t)output->count, inner = 1, length = next_run(input, axes, &axis, &inner);
  if (reducer->working != input->dtype || length * count != (size_t)input->count ||
      length > (inner == 1 ? PIECE_OF_ROW : PIECE_OF_COLUMN))
    return false;
  pass job = {reducer,     {count / inner, length, inner},    length,
              1,           TFRT_DIVIDE_UP(inner, TILE_WIDTH), input->data,
              output->data};
  element_c128 *divisor = tfrt_tape_allocate(taping, sizeof *divisor);
  if (!divisor || !tfrt_tape_range(taping, inner == 1 ? reduce_rows : reduce_tiles,
                                   job.shape.outer * job.tiles, &job, sizeof job))
    return false;
  return !find_divisor(reducer, length, divisor) ||
         tfrt_tape_binary(taping, reducer->divide.loop, count, output->data, divisor, output->data,
                          TFRT_REPEAT_B);
}
