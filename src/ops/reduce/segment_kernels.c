/* Reductions of rows into segments: sorted, sorted and gathered by index, or in any order. */
#include "ops/index/indices.h"
#include "ops/kernel_def.h"
#include "ops/math/loops.h"
#include "ops/math/working.h"
#include "ops/reduce/reducer.h"
#include "tensor/values.h"

static tfrt_status segment_prepare(tfrt_node *node, void *state) {
  return tfrt_reducer_init(state, *(const tfrt_reduction *)node->config,
                           tfrt_node_input_dtype(node, 0), tfrt_node_isa(node));
}

typedef struct {
  const tfrt_reducer *reducer;
  const tfrt_tensor *data, *ids;
  const tfrt_tensor *indices; /* Which row goes with each id. NULL: the one at its position. */
  size_t width;
  void *output; /* Of working elements. */
} segment_job;

static size_t id_at(const tfrt_tensor *ids, size_t position) {
  return (size_t)tfrt_tensor_int_at(ids, (int64_t)position);
}

static const char *row_at(const segment_job *job, size_t position) {
  size_t row = job->indices ? id_at(job->indices, position) : position;
  return (const char *)job->data->data + row * job->width * tfrt_element_size(job->data->dtype);
}

static char *segment_at(const segment_job *job, size_t id) {
  return (char *)job->output + id * job->width * tfrt_element_size(job->reducer->working);
}

/* Rows are widened one by one, since they may be a few of a large table. */
static void combine_narrow_row(const tfrt_reducer *reducer, size_t width, const char *row,
                               char *segment) {
  element_c128 wide[128];
  for (size_t at = 0; at < width; at += TFRT_COUNT_OF(wide)) {
    size_t block = TFRT_MIN(width - at, TFRT_COUNT_OF(wide));
    char *to = segment + at * tfrt_element_size(reducer->working);
    tfrt_convert(block, reducer->dtype, row + at * tfrt_element_size(reducer->dtype),
                 reducer->working, wide);
    reducer->combine.loop(block, to, wide, to, TFRT_REPEAT_NONE);
  }
}

static void combine_row(const tfrt_reducer *reducer, size_t width, const char *row, char *segment) {
  if (reducer->dtype == reducer->working) {
    reducer->combine.loop(width, segment, row, segment, TFRT_REPEAT_NONE);
  } else {
    combine_narrow_row(reducer, width, row, segment);
  }
}

static void prefetch_row(const segment_job *job, size_t position) {
  enum { MOST_BYTES = 4 * TFRT_CACHE_LINE };
  if (!job->indices || position >= (size_t)job->ids->count) return;
  const char *row = row_at(job, position);
  size_t size = TFRT_MIN(job->width * tfrt_element_size(job->data->dtype), MOST_BYTES);
  for (size_t at = 0; at < size; at += TFRT_CACHE_LINE) __builtin_prefetch(row + at);
}

/* Reduces the segments whose first id lies in [begin, end). */
static void reduce_sorted(void *argument, size_t begin, size_t end, size_t participant) {
  enum { AHEAD = 8 };
  (void)participant;
  const segment_job *job = argument;
  const tfrt_reducer *reducer = job->reducer;
  size_t at = begin, count = (size_t)job->ids->count;
  while (at > 0 && at < end && id_at(job->ids, at) == id_at(job->ids, at - 1)) at++;
  for (size_t i = 1; i < AHEAD; i++) prefetch_row(job, at + i);
  while (at < end) {
    size_t first = at, id = id_at(job->ids, at);
    char *segment = segment_at(job, id);
    prefetch_row(job, at + AHEAD);
    tfrt_convert(job->width, reducer->dtype, row_at(job, at), reducer->working, segment);
    for (at++; at < count && id_at(job->ids, at) == id; at++) {
      prefetch_row(job, at + AHEAD);
      combine_row(reducer, job->width, row_at(job, at), segment);
    }
    tfrt_reducer_divide(reducer, at - first, job->width, segment);
  }
}

/* An output of `segments` rows like those of `data` past its first `id_rank` axes. */
static tfrt_status make_output(tfrt_context *context, segment_job *job, int64_t segments,
                               int id_rank, tfrt_tensor **out_tensor) {
  const tfrt_tensor *data = job->data;
  tfrt_shape shape;
  shape.rank = 1;
  shape.dims[0] = segments;
  TFRT_TRY(tfrt_shape_append(&shape, data->dims + id_rank, data->rank - id_rank));
  TFRT_TRY(tfrt_output(context, 0, data->dtype, shape.rank, shape.dims, out_tensor));
  job->width = (size_t)tfrt_dims_product(data->dims, id_rank, data->rank);
  return tfrt_working_output(context, *out_tensor, job->reducer->working, &job->output);
}

static tfrt_status read_segment_count(const tfrt_tensor *tensor, int64_t *out_count) {
  TFRT_REQUIRE(tensor->rank == 0, "num_segments must be a scalar, but is %s",
               TFRT_SHAPE_TEXT(tensor));
  *out_count = tfrt_tensor_int_at(tensor, 0);
  TFRT_REQUIRE(*out_count >= 0, "num_segments must not be negative, but is %lld",
               (long long)*out_count);
  return NULL;
}

/* `segments` is -1 if the last id tells their number. */
static tfrt_status run_sorted(tfrt_context *context, segment_job *job, int64_t segments) {
  int64_t last = -1, used = 0;
  for (int64_t i = 0; i < job->ids->count; i++) {
    int64_t id = tfrt_tensor_int_at(job->ids, i);
    TFRT_REQUIRE(id >= 0 && id < INT64_MAX, "segment id %lld is out of range", (long long)id);
    TFRT_REQUIRE(id >= last, "segment ids must be sorted, but %lld follows %lld", (long long)id,
                 (long long)last);
    used += id != last;
    last = id;
  }
  if (segments < 0) segments = last + 1;
  TFRT_REQUIRE(last < segments, "segment id %lld is not below num_segments, %lld", (long long)last,
               (long long)segments);
  tfrt_tensor *output;
  TFRT_TRY(make_output(context, job, segments, 1, &output));
  if (!output->count) return NULL;
  const tfrt_reducer *reducer = job->reducer;
  if (used < segments && reducer->reduction.op == TFRT_BINARY_MUL) {
    tfrt_reducer_fill(reducer, /*finite=*/true, (size_t)output->count, job->output);
  } else if (used < segments) {
    memset(job->output, 0, (size_t)output->count * tfrt_element_size(reducer->working));
  }
  tfrt_kernel_parallel_for(context, (size_t)job->ids->count, 8 + 0.2 * (double)job->width,
                           reduce_sorted, job);
  tfrt_working_finish(output, reducer->working, job->output);
  return NULL;
}

static tfrt_status segment_run(const void *state, tfrt_context *context) {
  const tfrt_tensor *data = tfrt_input(context, 0), *ids = tfrt_input(context, 1);
  TFRT_REQUIRE(data->rank >= 1 && ids->rank == 1 && ids->count == data->dims[0],
               "segment_ids must be a vector with an id for each row of %s, but is %s",
               TFRT_SHAPE_TEXT(data), TFRT_SHAPE_TEXT(ids));
  return run_sorted(context, &(segment_job){state, data, ids}, -1);
}

static tfrt_status sparse_segment_run(const void *state, tfrt_context *context) {
  const tfrt_tensor *data = tfrt_input(context, 0);
  const tfrt_tensor *indices = tfrt_input(context, 1), *ids = tfrt_input(context, 2);
  TFRT_REQUIRE(data->rank >= 1, "the data must have rows, but is a scalar");
  TFRT_REQUIRE(indices->rank == 1 && tfrt_tensor_same_shape(indices, ids),
               "indices and segment_ids must be vectors of one length, but are %s and %s",
               TFRT_SHAPE_TEXT(indices), TFRT_SHAPE_TEXT(ids));
  TFRT_TRY(tfrt_check_indices(indices, data->dims[0], "indices"));
  int64_t segments = -1;
  if (tfrt_input_count(context) > 3)
    TFRT_TRY(read_segment_count(tfrt_input(context, 3), &segments));
  return run_sorted(context, &(segment_job){state, data, ids, indices}, segments);
}

enum { TILE_WIDTH = 256 };

/* Threads share the columns, so that no two write to one element. */
static void reduce_unsorted(void *argument, size_t begin, size_t end, size_t participant) {
  (void)participant;
  const segment_job *job = argument;
  const tfrt_reducer *reducer = job->reducer;
  size_t column = begin * TILE_WIDTH, width = TFRT_MIN(end * TILE_WIDTH, job->width) - column;
  for (int64_t i = 0; i < job->ids->count; i++) {
    int64_t id = tfrt_tensor_int_at(job->ids, i);
    if (id < 0) continue;
    combine_row(reducer, width, row_at(job, (size_t)i) + column * tfrt_element_size(reducer->dtype),
                segment_at(job, (size_t)id) + column * tfrt_element_size(reducer->working));
  }
}

static tfrt_status unsorted_segment_run(const void *state, tfrt_context *context) {
  const tfrt_tensor *data = tfrt_input(context, 0), *ids = tfrt_input(context, 1);
  int64_t segments;
  TFRT_TRY(read_segment_count(tfrt_input(context, 2), &segments));
  TFRT_REQUIRE(
      ids->rank <= data->rank && tfrt_dims_equal(ids->rank, ids->dims, ids->rank, data->dims),
      "the data's shape, %s, must start with that of segment_ids, %s", TFRT_SHAPE_TEXT(data),
      TFRT_SHAPE_TEXT(ids));
  for (int64_t i = 0; data->count && i < ids->count; i++) {
    int64_t id = tfrt_tensor_int_at(ids, i);
    TFRT_REQUIRE(id < segments, "segment_ids[%lld] = %lld is not in [0, %lld)", (long long)i,
                 (long long)id, (long long)segments);
  }
  segment_job job = {state, data, ids};
  tfrt_tensor *output;
  TFRT_TRY(make_output(context, &job, segments, ids->rank, &output));
  if (!output->count) return NULL;
  tfrt_reducer_fill(job.reducer, /*finite=*/true, (size_t)output->count, job.output);
  tfrt_kernel_parallel_for(context, TFRT_DIVIDE_UP(job.width, TILE_WIDTH),
                           0.2 * TILE_WIDTH * (double)ids->count, reduce_unsorted, &job);
  tfrt_working_finish(output, job.reducer->working, job.output);
  return NULL;
}

#define SEGMENT(name, types, operation, divisor, function)                                \
  {                                                                                       \
    .op = (name), .dtypes = (types), .state_size = sizeof(tfrt_reducer),                  \
    .prepare = segment_prepare,                                                           \
    .config = &(const tfrt_reduction){TFRT_BINARY_##operation, TFRT_DIVIDE_BY_##divisor}, \
    .run = (function)                                                                     \
  }
#define SPARSE(name, types, divisor)                      \
  SEGMENT(name, types, ADD, divisor, sparse_segment_run), \
      SEGMENT(name "WithNumSegments", types, ADD, divisor, sparse_segment_run)

const tfrt_kernel_def tfrt_segment_kernels[] = {
    SEGMENT("SegmentMax", TFRT_REAL_TYPES, MAX, ONE, segment_run),
    SEGMENT("SegmentMean", TFRT_NUMBER_TYPES, ADD, N, segment_run),
    SEGMENT("SegmentMin", TFRT_REAL_TYPES, MIN, ONE, segment_run),
    SEGMENT("SegmentProd", TFRT_NUMBER_TYPES, MUL, ONE, segment_run),
    SEGMENT("SegmentSum", TFRT_NUMBER_TYPES, ADD, ONE, segment_run),
    SPARSE("SparseSegmentMean", TFRT_FLOAT_TYPES, N),
    SPARSE("SparseSegmentSqrtN", TFRT_FLOAT_TYPES, SQRT_N),
    SPARSE("SparseSegmentSum", TFRT_REAL_TYPES, ONE),
    SEGMENT("UnsortedSegmentMax", TFRT_REAL_TYPES, MAX, ONE, unsorted_segment_run),
    SEGMENT("UnsortedSegmentMin", TFRT_REAL_TYPES, MIN, ONE, unsorted_segment_run),
    SEGMENT("UnsortedSegmentProd", TFRT_NUMBER_TYPES, MUL, ONE, unsorted_segment_run),
    SEGMENT("UnsortedSegmentSum", TFRT_NUMBER_TYPES, ADD, ONE, unsorted_segment_run),
    {0},
};
