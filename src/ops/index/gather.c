/* Gathering rows: the indices are checked first, so the loop that copies only prefetches and moves.
 */
#include "ops/index/gather.h"

#include <inttypes.h>

#include "ops/array/elements.h"
#include "ops/array/strided_copy.h"
#include "ops/index/indices.h"

/* A run takes `run_length` rows from one table. Successive runs read successive tables, and
 * `runs_per_batch` of them follow the same indices. */
typedef struct {
  char *to;
  const char *from;
  const void *indices;
  bool is_wide; /* The indices are int64, not int32. */
  size_t row_size, table_size, run_length, runs_per_batch;
} gather_job;

static TFRT_ALWAYS_INLINE int64_t index_at(const void *indices, bool is_wide, size_t i) {
  return is_wide ? ((const int64_t *)indices)[i] : ((const int32_t *)indices)[i];
}

static TFRT_ALWAYS_INLINE void take_rows(size_t size, char *to, const char *table,
                                         const void *indices, bool is_wide, size_t begin,
                                         size_t end) {
  /* The CPU runs far enough ahead by itself when a row is one move. A longer row is fetched this
   * many rows early; past its first lines, the hardware follows the stream. */
  enum { ROWS_AHEAD = 8, PREFETCHED_BYTES = 256 };
  for (size_t i = begin; i < end; i++, to += size) {
    if (size > 16 && i + ROWS_AHEAD < end) {
      int64_t ahead = index_at(indices, is_wide, i + ROWS_AHEAD);
      const char *next = table + (size_t)TFRT_MAX(ahead, 0) * size;
      size_t span = TFRT_MIN(size, PREFETCHED_BYTES);
      for (size_t line = 0; line < span; line += TFRT_CACHE_LINE) __builtin_prefetch(next + line);
      __builtin_prefetch(next + span - 1);
    }
    int64_t row = index_at(indices, is_wide, i);
    if (TFRT_UNLIKELY(is_wide && row < 0)) { /* Only tfrt_gather_rows has those. */
      memset(to, 0, size);
    } else {
      tfrt_move(to, table + (size_t)row * size, size);
    }
  }
}

static void gather_range(void *argument, size_t begin, size_t end, size_t participant) {
  (void)participant;
  const gather_job *job = argument;
  size_t run = 0, batch = 0, run_in_batch = 0;
  if (begin) {
    run = begin / job->run_length;
    batch = run / job->runs_per_batch;
    run_in_batch = run % job->runs_per_batch;
  }
  for (; begin < end; run++) {
    size_t skipped = begin - run * job->run_length;
    size_t count = TFRT_MIN(job->run_length - skipped, end - begin);
    size_t first = batch * job->run_length + skipped;
    char *to = job->to + begin * job->row_size;
    const char *table = job->from + run * job->table_size;
    if (job->is_wide) {
      TFRT_CALL_BY_SIZE(take_rows, job->row_size, to, table, job->indices, true, first,
                        first + count);
    } else {
      TFRT_CALL_BY_SIZE(take_rows, job->row_size, to, table, job->indices, false, first,
                        first + count);
    }
    begin += count;
    if (++run_in_batch == job->runs_per_batch) {
      run_in_batch = 0;
      batch++;
    }
  }
}

static void run_job(const tfrt_context *context, gather_job *job, size_t rows) {
  size_t size = rows * job->row_size;
  if (size > TFRT_COPY_TILE_BYTES) {
    tfrt_kernel_parallel_for(context, rows, 2 + 2 * TFRT_BYTE_NS * (double)job->row_size,
                             gather_range, job);
  } else if (size) {
    gather_range(job, 0, rows, 0);
  }
}

void tfrt_gather_rows(const tfrt_context *context, void *to, const void *from, size_t row_size,
                      const int64_t *rows, size_t count) {
  run_job(context, &(gather_job){to, from, rows, true, row_size, 0, count, 1}, count);
}

static tfrt_status check_batch(const tfrt_tensor *params, const tfrt_tensor *indices,
                               int64_t batch_dims, int64_t axis, int *out_batch, int *out_axis) {
  TFRT_REQUIRE(params->rank > 0, "params must have at least one axis, but is a scalar");
  TFRT_TRY(tfrt_axis_normalize(axis, params->rank, out_axis));
  *out_batch = 0;
  if (!batch_dims) return NULL;
  TFRT_REQUIRE(batch_dims >= -indices->rank && batch_dims <= indices->rank,
               "batch_dims is %" PRId64 ", but indices has shape %s", batch_dims,
               TFRT_SHAPE_TEXT(indices));
  int batch = (int)(batch_dims < 0 ? batch_dims + indices->rank : batch_dims);
  TFRT_REQUIRE(batch <= *out_axis, "batch_dims (%d) must not exceed the axis (%d)", batch,
               *out_axis);
  TFRT_REQUIRE(tfrt_dims_equal(batch, params->dims, batch, indices->dims),
               "params %s and indices %s must agree on their first %d axes",
               TFRT_SHAPE_TEXT(params), TFRT_SHAPE_TEXT(indices), batch);
  *out_batch = batch;
  return NULL;
}

tfrt_status tfrt_gather(tfrt_context *context, size_t output, const tfrt_tensor *params,
                        const tfrt_tensor *indices, int64_t axis, int64_t batch_dims) {
  int batch = 0, along = 0;
  TFRT_TRY(check_batch(params, indices, batch_dims, axis, &batch, &along));
  int64_t dims[2 * TFRT_MAX_RANK];
  int rank = 0;
  for (int i = 0; i < along; i++) dims[rank++] = params->dims[i];
  for (int i = batch; i < indices->rank; i++) dims[rank++] = indices->dims[i];
  int rows_rank = rank;
  for (int i = along + 1; i < params->rank; i++) dims[rank++] = params->dims[i];
  tfrt_tensor *result;
  TFRT_TRY(tfrt_output(context, output, params->dtype, rank, dims, &result));
  if (!result->count) return NULL;
  TFRT_TRY(tfrt_check_indices(indices, params->dims[along], "indices"));

  gather_job job = {.to = result->data,
                    .from = params->data,
                    .indices = indices->data,
                    .is_wide = indices->dtype != TFRT_INT32,
                    .row_size = tfrt_row_size(params, along + 1),
                    .run_length = (size_t)tfrt_dims_product(indices->dims, batch, indices->rank),
                    .runs_per_batch = (size_t)tfrt_dims_product(params->dims, batch, along)};
  job.table_size = job.row_size * (size_t)params->dims[along];
  if (job.is_wide) {
    const int64_t *wide;
    TFRT_TRY(tfrt_widen_ints(context, indices, &wide));
    job.indices = wide;
  }
  run_job(context, &job, (size_t)tfrt_dims_product(dims, 0, rows_rank));
  return NULL;
}

tfrt_status tfrt_gather_nd(tfrt_context *context, size_t output, const tfrt_tensor *params,
                           const tfrt_tensor *indices, bool ignores_bad) {
  TFRT_REQUIRE(
      params->rank > 0 && indices->rank > 0 && indices->dims[indices->rank - 1] <= params->rank,
      "the last axis of indices %s must list coordinates in params %s", TFRT_SHAPE_TEXT(indices),
      TFRT_SHAPE_TEXT(params));
  int outer = indices->rank - 1, depth = (int)indices->dims[outer];
  tfrt_shape shape;
  tfrt_tensor_get_shape(indices, &shape);
  shape.rank = outer;
  TFRT_TRY(tfrt_shape_append(&shape, params->dims + depth, params->rank - depth));
  int64_t count = tfrt_dims_product(indices->dims, 0, outer);
  TFRT_REQUIRE(!count || params->count, "cannot gather from params of shape %s, which is empty",
               TFRT_SHAPE_TEXT(params));
  tfrt_tensor *result;
  TFRT_TRY(tfrt_output(context, output, params->dtype, shape.rank, shape.dims, &result));
  int64_t *rows;
  TFRT_TRY(tfrt_flatten_indices(context, indices, count, depth, params->dims, ignores_bad, &rows));
  tfrt_gather_rows(context, result->data, params->data, tfrt_row_size(params, depth), rows,
                   (size_t)count);
  return NULL;
}
