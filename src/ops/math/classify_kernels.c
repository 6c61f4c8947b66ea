/* Ops that tell where values lie: in which bucket, and whether among the finite numbers. */
#include <math.h>

#include "ops/math/elementwise.h"
#include "tensor/values.h"

/* Bucketize */

typedef struct {
  double *boundaries;
  size_t count;
} bucketize;

static tfrt_status bucketize_prepare(tfrt_node *node, void *state) {
  bucketize *op = state;
  const tfrt_attr *items = tfrt_node_list(node, "boundaries", TFRT_ATTR_FLOAT, &op->count);
  TFRT_TRY(TFRT_ARENA_NEW(node->arena, op->boundaries, op->count));
  for (size_t i = 0; i < op->count; i++) {
    op->boundaries[i] = (float)items[i].real;
    TFRT_REQUIRE(i == 0 || !(op->boundaries[i] < op->boundaries[i - 1]),
                 "the boundaries must be sorted, but number %zu is below the one before it", i);
  }
  return NULL;
}

/* How many boundaries are not above `value`. The search has no branch that depends on it. */
static int32_t bucket_of(const bucketize *op, double value) {
  if (!op->count) return 0;
  size_t low = 0;
  for (size_t span = op->count; span > 1; span -= span / 2) {
    low = value < op->boundaries[low + span / 2] ? low : low + span / 2;
  }
  return (int32_t)low + !(value < op->boundaries[low]);
}

typedef struct {
  const bucketize *op;
  const tfrt_tensor *values;
  int32_t *buckets;
} bucketize_job;

/* As in TensorFlow, an integer is rounded to float32 before it is compared. */
static double comparable(const tfrt_tensor *values, size_t i) {
  if (values->dtype == TFRT_FLOAT32) return ((const float *)values->data)[i];
  if (values->dtype == TFRT_FLOAT64) return ((const double *)values->data)[i];
  return (float)tfrt_tensor_int_at(values, (int64_t)i);
}

static void find_buckets(const void *argument, size_t first, size_t count) {
  const bucketize_job *job = argument;
  for (size_t i = first; i < first + count; i++) {
    job->buckets[i] = bucket_of(job->op, comparable(job->values, i));
  }
}

static tfrt_status bucketize_run(const void *state, tfrt_context *context) {
  const tfrt_tensor *values = tfrt_input(context, 0);
  tfrt_tensor *buckets;
  TFRT_TRY(tfrt_output_shaped_like(context, 0, TFRT_INT32, &buckets));
  tfrt_for_elements(context, (size_t)values->count, 5, find_buckets,
                    &(bucketize_job){state, values, buckets->data});
  return NULL;
}

/* BoostedTreesBucketize, which TensorFlow Transform wrote: for each feature, the first boundary
 * that is not below the value, or else the last. */
static tfrt_status quantile_buckets_run(const void *state, tfrt_context *context) {
  (void)state;
  size_t features = tfrt_output_count(context);
  for (size_t feature = 0; feature < features; feature++) {
    const tfrt_tensor *values = tfrt_input(context, feature);
    const tfrt_tensor *boundaries = tfrt_input(context, features + feature);
    TFRT_REQUIRE(values->rank >= 1 && values->count == values->dims[0] && boundaries->rank == 1,
                 "the values and boundaries of feature %zu must be vectors, but are %s and %s",
                 feature, TFRT_SHAPE_TEXT(values), TFRT_SHAPE_TEXT(boundaries));
    tfrt_tensor *buckets;
    TFRT_TRY(tfrt_output_vector(context, feature, TFRT_INT32, values->count, &buckets));
    const float *limits = boundaries->data;
    for (int64_t i = 0; i < values->count; i++) {
      int64_t low = 0, high = boundaries->count - 1;
      while (low < high) {
        int64_t middle = low + (high - low) / 2;
        if (limits[middle] < ((const float *)values->data)[i]) {
          low = middle + 1;
        } else {
          high = middle;
        }
      }
      ((int32_t *)buckets->data)[i] = (int32_t)low;
    }
  }
  return NULL;
}

/* CheckNumerics */

typedef struct {
  tfrt_unary is_finite;
  tfrt_bytes message;
} check_numerics;

static tfrt_status check_numerics_prepare(tfrt_node *node, void *state) {
  check_numerics *op = state;
  op->message = tfrt_node_string(node, "message");
  return tfrt_unary_init(&op->is_finite, TFRT_UNARY_IS_FINITE, tfrt_node_input_dtype(node, 0),
                         tfrt_node_isa(node));
}

static tfrt_status check_numerics_run(const void *state, tfrt_context *context) {
  const check_numerics *op = state;
  const tfrt_tensor *x = tfrt_input(context, 0);
  bool finite[TFRT_ELEMENTWISE_BLOCK];
  for (size_t at = 0; at < (size_t)x->count; at += sizeof finite) {
    size_t block = TFRT_MIN((size_t)x->count - at, sizeof finite);
    tfrt_unary_apply(&op->is_finite, block,
                     (const char *)x->data + at * tfrt_element_size(x->dtype), finite);
    const bool *bad = memchr(finite, 0, block);
    if (!bad) continue;
    int64_t index = (int64_t)at + (bad - finite);
    return tfrt_invalid("%.*s : Tensor had %s values, the first at element %lld",
                        TFRT_BYTES_ARGS(op->message),
                        isnan(tfrt_tensor_real_at(x, index)) ? "NaN" : "Inf", (long long)index);
  }
  tfrt_output_forward(context, 0, 0);
  return NULL;
}

#define CHECK_NUMERICS(name)                                                        \
  {                                                                                 \
    .op = (name), .dtypes = TFRT_FLOAT_TYPES, .state_size = sizeof(check_numerics), \
    .prepare = check_numerics_prepare, .run = check_numerics_run                    \
  }

const tfrt_kernel_def tfrt_classify_kernels[] = {
    {.op = "BoostedTreesBucketize", .run = quantile_buckets_run},
    {.op = "Bucketize",
     .dtypes = TFRT_INDEX_TYPES | TFRT_ONLY(TFRT_FLOAT32) | TFRT_ONLY(TFRT_FLOAT64),
     .state_size = sizeof(bucketize),
     .prepare = bucketize_prepare,
     .run = bucketize_run},
    CHECK_NUMERICS("CheckNumerics"),
    CHECK_NUMERICS("CheckNumericsV2"),
    {0},
};
