/* ArgMax and ArgMin. The first of equal values wins, and a NaN never does. */
#include <math.h>

#include "ops/kernel_def.h"
#include "ops/math/loops.h"
#include "ops/math/working.h"
#include "ops/reduce/reducer.h"
#include "tensor/values.h"

enum { TILE_WIDTH = 128 };

/* For each of `width` columns, of `length` rows that are `stride` elements apart. */
typedef void search_fn(size_t length, size_t width, size_t stride, const void *input,
                       int64_t *positions);

#define SEARCH_LOOP(name, type, beats, worst)                                              \
  static void name##_##type(size_t length, size_t width, size_t stride, const void *input, \
                            int64_t *positions) {                                          \
    element_##type best[TILE_WIDTH];                                                       \
    for (size_t i = 0; i < width; i++) {                                                   \
      best[i] = (worst);                                                                   \
      positions[i] = 0;                                                                    \
    }                                                                                      \
    for (size_t row = 0; row < length; row++) {                                            \
      for (size_t i = 0; i < width; i++) {                                                 \
        element_##type x = ((const element_##type *)input)[row * stride + i];              \
        positions[i] = x beats best[i] ? (int64_t)row : positions[i];                      \
        best[i] = x beats best[i] ? x : best[i];                                           \
      }                                                                                    \
    }                                                                                      \
  }
#define SEARCH_LOOPS(type, lowest, highest) \
  SEARCH_LOOP(min, type, <, highest) SEARCH_LOOP(max, type, >, lowest)
SEARCH_LOOPS(u8, 0, UINT8_MAX)
SEARCH_LOOPS(i32, INT32_MIN, INT32_MAX)
SEARCH_LOOPS(i64, INT64_MIN, INT64_MAX)
SEARCH_LOOPS(u64, 0, UINT64_MAX)
SEARCH_LOOPS(f32, -INFINITY, INFINITY)
SEARCH_LOOPS(f64, -INFINITY, INFINITY)

/* By dtype, and by whether the largest is wanted. */
static search_fn *const searches[TFRT_DTYPE_COUNT][2] = {
    [TFRT_BOOL] = {min_u8, max_u8},      [TFRT_UINT8] = {min_u8, max_u8},
    [TFRT_INT32] = {min_i32, max_i32},   [TFRT_INT64] = {min_i64, max_i64},
    [TFRT_UINT64] = {min_u64, max_u64},  [TFRT_FLOAT32] = {min_f32, max_f32},
    [TFRT_FLOAT64] = {min_f64, max_f64},
};

typedef struct {
  bool largest;
  tfrt_dtype working, index_dtype;
  const tfrt_reduce_table *vector;
} arg_extreme;

static tfrt_status arg_extreme_prepare(tfrt_node *node, void *state) {
  arg_extreme *op = state;
  op->largest = *(const bool *)node->config;
  op->index_dtype = tfrt_node_dtype(node, "output_type");
  op->vector = TFRT_ISA_SELECT(tfrt_reduce, tfrt_node_isa(node));
  op->working = tfrt_node_dtype(node, "T");
  if (!searches[op->working][0]) op->working = tfrt_dtype_widened(op->working);
  return NULL;
}

typedef struct {
  const arg_extreme *op;
  tfrt_axis_split shape;
  size_t tiles;
  const void *input;
  int64_t *positions;
} search_job;

static void search_tiles(void *argument, size_t begin, size_t end, size_t participant) {
  (void)participant;
  const search_job *job = argument;
  const arg_extreme *op = job->op;
  size_t length = job->shape.length, inner = job->shape.inner;
  for (size_t item = begin; item < end; item++) {
    if (inner == 1 && op->working == TFRT_FLOAT32) {
      job->positions[item] = (int64_t)op->vector->first_largest(
          length, (const float *)job->input + item * length, op->largest ? 1 : -1);
      continue;
    }
    size_t outer = item / job->tiles, column = item % job->tiles * TILE_WIDTH;
    size_t offset = (outer * length * inner + column) * tfrt_element_size(op->working);
    searches[op->working][op->largest](length, TFRT_MIN(inner - column, TILE_WIDTH), inner,
                                       (const char *)job->input + offset,
                                       job->positions + outer * inner + column);
  }
}

static tfrt_status arg_extreme_run(const void *state, tfrt_context *context) {
  const arg_extreme *op = state;
  const tfrt_tensor *x = tfrt_input(context, 0), *dimension = tfrt_input(context, 1);
  TFRT_REQUIRE(dimension->rank == 0, "the axis must be a scalar, but is %s",
               TFRT_SHAPE_TEXT(dimension));
  int axis;
  TFRT_TRY(tfrt_axis_normalize(tfrt_tensor_int_at(dimension, 0), x->rank, &axis));
  TFRT_REQUIRE(x->dims[axis] > 0, "axis %d of %s is empty, so it has no extreme", axis,
               TFRT_SHAPE_TEXT(x));
  int64_t dims[TFRT_MAX_RANK];
  for (int i = 0; i < x->rank - 1; i++) dims[i] = x->dims[i + (i >= axis)];
  tfrt_tensor *y;
  TFRT_TRY(tfrt_output(context, 0, op->index_dtype, x->rank - 1, dims, &y));
  if (!y->count) return NULL;
  search_job job = {.op = op, .shape = tfrt_split_at_axis(x, axis)};
  void *positions;
  TFRT_TRY(tfrt_working_input(context, x, op->working, &job.input));
  TFRT_TRY(tfrt_working_output(context, y, TFRT_INT64, &positions));
  job.positions = positions;
  job.tiles = TFRT_DIVIDE_UP(job.shape.inner, TILE_WIDTH);
  size_t items = job.shape.outer * job.tiles;
  tfrt_kernel_parallel_for(context, items, 5 + 0.4 * (double)x->count / (double)items, search_tiles,
                           &job);
  tfrt_working_finish(y, TFRT_INT64, positions);
  return NULL;
}

#define ARG_EXTREME(name, largest)                                     \
  {                                                                    \
    .op = (name), .dtypes = TFRT_REAL_TYPES | TFRT_ONLY(TFRT_BOOL),    \
    .state_size = sizeof(arg_extreme), .prepare = arg_extreme_prepare, \
    .config = &(const bool){largest}, .run = arg_extreme_run           \
  }

const tfrt_kernel_def tfrt_arg_extreme_kernels[] = {
    ARG_EXTREME("ArgMax", true),
    ARG_EXTREME("ArgMin", false),
    {0},
};
