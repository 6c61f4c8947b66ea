/* Ops that find the greatest elements, or places in sorted lists. */
#include <inttypes.h>
#include <math.h>

#include "ops/array/elements.h"
#include "ops/index/order.h"
#include "ops/prepare.h"

/* Keys are inverted here, so that the greatest value sorts first, and a heap's first is its worst.
 */
typedef struct {
  const tfrt_tensor *input;
  tfrt_tensor *values, *indices;
  int64_t width, k;
  bool sorts_all;
  tfrt_keyed *memory;
  size_t memory_each; /* For one participant. */
} top_k_job;

enum { SKIPPED_BLOCK = 32 };

static bool none_above(const float *block, float bar) {
  int32_t above = 0;
  for (int i = 0; i < SKIPPED_BLOCK; i++) above |= !(block[i] <= bar);
  return !above;
}

/* Leaves the best k of a row in `best`, in order. */
static void select_best(const top_k_job *job, int64_t first, tfrt_keyed *best) {
  const tfrt_tensor *input = job->input;
  size_t k = (size_t)job->k;
  const float *floats = input->dtype == TFRT_FLOAT32 ? (const float *)input->data + first : NULL;
  tfrt_heap_build(best, k);
  for (int64_t start = job->k; start < job->width; start += SKIPPED_BLOCK) {
    int64_t end = TFRT_MIN(start + SKIPPED_BLOCK, job->width);
    if (floats && end - start == SKIPPED_BLOCK && none_above(floats + start, floats[best->index])) {
      continue;
    }
    for (int64_t i = start; i < end; i++) {
      uint64_t key = ~tfrt_key_at(input, first + i);
      if (key >= best->key) continue;
      *best = (tfrt_keyed){key, i};
      tfrt_heap_sink(best, k, 0);
    }
  }
  while (--k) {
    tfrt_keyed worst = best[0];
    best[0] = best[k];
    best[k] = worst;
    tfrt_heap_sink(best, k, 0);
  }
}

static void top_k_rows(void *argument, size_t begin, size_t end, size_t participant) {
  const top_k_job *job = argument;
  tfrt_keyed *best = job->memory + participant * job->memory_each;
  size_t size = tfrt_element_size(job->input->dtype);
  for (int64_t row = (int64_t)begin; row < (int64_t)end; row++) {
    int64_t first = row * job->width, taken = job->sorts_all ? job->width : job->k;
    for (int64_t i = 0; i < taken; i++) {
      best[i] = (tfrt_keyed){~tfrt_key_at(job->input, first + i), i};
    }
    if (job->sorts_all) {
      tfrt_sort_keyed(best, best + taken, (size_t)taken);
    } else {
      select_best(job, first, best);
    }
    for (int64_t i = 0; i < job->k; i++) {
      tfrt_move(tfrt_element_at(job->values, row * job->k + i),
                tfrt_element_at(job->input, first + best[i].index), size);
      tfrt_store_int(job->indices, row * job->k + i, best[i].index);
    }
  }
}

typedef struct {
  tfrt_dtype index_dtype;
  int64_t k; /* Of TopK. */
} top_k;

static tfrt_status top_k_prepare(tfrt_node *node, void *state) {
  *(top_k *)state = (top_k){tfrt_node_output_dtype(node, 1),
                            node->config ? tfrt_node_int(node, node->config) : 0};
  return NULL;
}

static tfrt_status top_k_run(const void *state, tfrt_context *context) {
  const top_k *op = state;
  top_k_job job = {.input = tfrt_input(context, 0), .k = op->k};
  if (tfrt_input_count(context) > 1) TFRT_TRY(tfrt_int_input(context, 1, "k", &job.k));
  TFRT_REQUIRE(job.input->rank > 0, "the input must not be a scalar");
  job.width = job.input->dims[job.input->rank - 1];
  TFRT_REQUIRE(job.k >= 0 && job.k <= job.width, "k must be in [0, %" PRId64 "], but is %" PRId64,
               job.width, job.k);
  TFRT_TRY(tfrt_require_fits(job.width - 1, op->index_dtype, "the last index"));
  tfrt_shape shape;
  tfrt_tensor_get_shape(job.input, &shape);
  shape.dims[job.input->rank - 1] = job.k;
  TFRT_TRY(tfrt_output(context, 0, job.input->dtype, shape.rank, shape.dims, &job.values));
  TFRT_TRY(tfrt_output(context, 1, op->index_dtype, shape.rank, shape.dims, &job.indices));
  if (!job.values->count) return NULL;

  size_t rows = (size_t)(job.values->count / job.k);
  job.sorts_all = job.k > 16 && job.k > job.width / 16;
  /* A cache line more keeps the participants apart. */
  job.memory_each =
      (size_t)(job.sorts_all ? 2 * job.width : job.k) + TFRT_CACHE_LINE / sizeof(tfrt_keyed);
  TFRT_TRY(TFRT_SCRATCH(context, job.memory,
                        job.memory_each * (rows > 1 ? tfrt_kernel_width(context) : 1)));
  double row_ns = (double)job.width * (job.sorts_all ? 12 : 0.5) + (double)job.k * 40;
  tfrt_kernel_parallel_for(context, rows, row_ns, top_k_rows, &job);
  return NULL;
}

static tfrt_status in_top_k_run(const void *state, tfrt_context *context) {
  const tfrt_tensor *predictions = tfrt_input(context, 0), *targets = tfrt_input(context, 1);
  int64_t k = state ? *(const int64_t *)state : 0;
  if (!state) TFRT_TRY(tfrt_int_input(context, 2, "k", &k));
  TFRT_REQUIRE(
      predictions->rank == 2 && targets->rank == 1 && targets->count == predictions->dims[0],
      "predictions %s must be a matrix with a row for each of the targets %s",
      TFRT_SHAPE_TEXT(predictions), TFRT_SHAPE_TEXT(targets));
  tfrt_tensor *result;
  TFRT_TRY(tfrt_output_vector(context, 0, TFRT_BOOL, targets->count, &result));
  int64_t classes = predictions->dims[1];
  for (int64_t row = 0; row < targets->count; row++) {
    int64_t target = tfrt_tensor_int_at(targets, row), above = 0;
    bool is_known = target >= 0 && target < classes;
    for (int64_t i = 0; is_known && i < classes; i++) {
      const float *scores = (const float *)predictions->data + row * classes;
      is_known = isfinite(scores[i]);
      above += scores[i] > scores[target];
    }
    ((bool *)result->data)[row] = is_known && above < k;
  }
  return NULL;
}

/* How many of `count` sorted elements, from `first` on, are below the value or, if `is_upper`, not
 * above it. No comparison with NaN holds, so it goes to one end. */
static int64_t find_place(const tfrt_tensor *sorted, int64_t first, int64_t count, uint64_t key,
                          bool is_upper) {
  if (key == TFRT_NAN_KEY && tfrt_dtype_in(sorted->dtype, TFRT_FLOAT_TYPES)) {
    return is_upper ? count : 0;
  }
  int64_t place = 0;
  while (count > 0) {
    int64_t half = count / 2;
    uint64_t middle = tfrt_key_at(sorted, first + place + half);
    place += (middle < key) | (is_upper & (middle == key)) ? count - half : 0;
    count = half;
  }
  return place;
}

typedef struct {
  const tfrt_tensor *sorted, *values;
  tfrt_tensor *places;
  bool is_upper;
} bound_job;

static void find_places(void *argument, size_t begin, size_t end, size_t participant) {
  (void)participant;
  const bound_job *job = argument;
  int64_t width = job->sorted->dims[1], each = job->values->dims[1];
  for (int64_t i = (int64_t)begin, row = i / each; i < (int64_t)end; i++) {
    row += i == (row + 1) * each;
    uint64_t key = tfrt_key_at(job->values, i);
    tfrt_store_int(job->places, i, find_place(job->sorted, row * width, width, key, job->is_upper));
  }
}

static tfrt_status find_bounds(tfrt_context *context, tfrt_dtype dtype, bool is_upper) {
  bound_job job = {tfrt_input(context, 0), tfrt_input(context, 1), NULL, is_upper};
  TFRT_REQUIRE(
      job.sorted->rank == 2 && job.values->rank == 2 && job.sorted->dims[0] == job.values->dims[0],
      "sorted_inputs %s and values %s must be matrices with as many rows",
      TFRT_SHAPE_TEXT(job.sorted), TFRT_SHAPE_TEXT(job.values));
  TFRT_TRY(tfrt_require_fits(job.sorted->dims[1], dtype, "the length of a sorted row"));
  TFRT_TRY(tfrt_output(context, 0, dtype, 2, job.values->dims, &job.places));
  tfrt_kernel_parallel_for(context, (size_t)job.places->count, 25, find_places, &job);
  return NULL;
}

static tfrt_status lower_bound_run(const void *state, tfrt_context *context) {
  return find_bounds(context, *(const tfrt_dtype *)state, false);
}

static tfrt_status upper_bound_run(const void *state, tfrt_context *context) {
  return find_bounds(context, *(const tfrt_dtype *)state, true);
}

const tfrt_kernel_def tfrt_search_kernels[] = {
    {.op = "TopK", .dtypes = TFRT_REAL_TYPES, .config = "k", TFRT_KERNEL_OF(top_k)},
    {.op = "TopKV2", .dtypes = TFRT_REAL_TYPES, TFRT_KERNEL_OF(top_k)},
    {.op = "InTopK", TFRT_INT_ATTR_STATE("k"), .run = in_top_k_run},
    {.op = "InTopKV2", .run = in_top_k_run},
    {.op = "LowerBound",
     .dtypes = TFRT_REAL_TYPES,
     TFRT_OUTPUT_DTYPE_STATE,
     .run = lower_bound_run},
    {.op = "UpperBound",
     .dtypes = TFRT_REAL_TYPES,
     TFRT_OUTPUT_DTYPE_STATE,
     .run = upper_bound_run},
    {0},
};
