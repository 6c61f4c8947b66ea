/* Counting values, or summing their weights, in the bins of one row or of many. The ops differ only
 * in how they tell which row a value belongs to. */
#include "ops/array/elements.h"
#include "ops/kernel_def.h"
#include "ops/sparse/sparse.h"

typedef struct {
  bool binary_output;
} bincount;

static tfrt_status bincount_prepare(tfrt_node *node, void *state) {
  bincount *op = state;
  op->binary_output = tfrt_node_has(node, "binary_output") && tfrt_node_bool(node, "binary_output");
  return NULL;
}

typedef struct {
  const bincount *op;
  const tfrt_tensor *values, *weights;
  tfrt_tensor *bins;
  int64_t size;
} histogram;

/* The last two inputs are the size and the weights. `rows` is NULL for a vector of bins. */
static tfrt_status histogram_init(histogram *h, const bincount *op, tfrt_context *context,
                                  const tfrt_tensor *values, const int64_t *rows) {
  const tfrt_tensor *size = tfrt_input(context, tfrt_input_count(context) - 2);
  const tfrt_tensor *weights = tfrt_input(context, tfrt_input_count(context) - 1);
  TFRT_REQUIRE(size->rank == 0, "size must be a scalar, but is %s", TFRT_SHAPE_TEXT(size));
  *h = (histogram){
      .op = op, .values = values, .weights = weights, .size = tfrt_tensor_int_at(size, 0)};
  TFRT_REQUIRE(h->size >= 0, "size must not be negative, but is %lld", (long long)h->size);
  TFRT_REQUIRE(!weights->count || (rows ? tfrt_tensor_same_shape(weights, values)
                                        : weights->count == values->count),
               "the weights must be empty or have the values' shape, %s, but are %s",
               TFRT_SHAPE_TEXT(values), TFRT_SHAPE_TEXT(weights));
  int64_t dims[] = {rows ? *rows : h->size, h->size};
  return tfrt_output_zeros(context, 0, weights->dtype, rows ? 2 : 1, dims, &h->bins);
}

#define COUNT_AS(type)                                                         \
  {                                                                            \
    type weight = h->weights->count ? ((const type *)h->weights->data)[i] : 1; \
    ((type *)h->bins->data)[bin] =                                             \
        h->op->binary_output ? 1 : ((type *)h->bins->data)[bin] + weight;      \
  }

/* Counts values [begin, end) in a row that exists. */
static tfrt_status count_values(const histogram *h, int64_t row, int64_t begin, int64_t end) {
  for (int64_t i = begin; i < end; i++) {
    int64_t value = tfrt_tensor_int_at(h->values, i);
    TFRT_REQUIRE(value >= 0, "values must not be negative, but number %lld is %lld", (long long)i,
                 (long long)value);
    if (value >= h->size) continue;
    int64_t bin = row * h->size + value;
    switch (h->bins->dtype) {
      case TFRT_FLOAT32: COUNT_AS(float) break;
      case TFRT_FLOAT64: COUNT_AS(double) break;
      case TFRT_INT32: COUNT_AS(uint32_t) break;
      default: COUNT_AS(uint64_t) break;
    }
  }
  return NULL;
}

static tfrt_status flat_run(const void *state, tfrt_context *context) {
  const tfrt_tensor *values = tfrt_input(context, 0);
  histogram h;
  TFRT_TRY(histogram_init(&h, state, context, values, NULL));
  return count_values(&h, 0, 0, values->count);
}

static tfrt_status dense_run(const void *state, tfrt_context *context) {
  const tfrt_tensor *values = tfrt_input(context, 0);
  TFRT_REQUIRE(values->rank <= 2, "the input must have at most 2 dimensions, but is %s",
               TFRT_SHAPE_TEXT(values));
  if (values->rank < 2) return flat_run(state, context);
  histogram h;
  TFRT_TRY(histogram_init(&h, state, context, values, values->dims));
  for (int64_t row = 0, width = values->dims[1]; row * width < values->count; row++) {
    TFRT_TRY(count_values(&h, row, row * width, (row + 1) * width));
  }
  return NULL;
}

static tfrt_status sparse_run(const void *state, tfrt_context *context) {
  tfrt_sparse input;
  TFRT_TRY(tfrt_sparse_input(context, 0, 1, &input));
  TFRT_REQUIRE(input.rank > 0, "dense_shape must not be empty");
  const tfrt_tensor *values = input.values;
  const int64_t *coordinates = input.indices->data, *dims = input.dims, rank = input.rank;
  histogram h;
  TFRT_TRY(histogram_init(&h, state, context, values, rank > 1 ? dims : NULL));
  for (int64_t i = 0; i < values->count; i++, coordinates += rank) {
    for (int64_t axis = 0; axis < rank; axis++) {
      TFRT_REQUIRE(coordinates[axis] >= 0 && coordinates[axis] < dims[axis],
                   "indices[%lld,%lld] = %lld is not in [0, %lld)", (long long)i, (long long)axis,
                   (long long)coordinates[axis], (long long)dims[axis]);
    }
    TFRT_TRY(count_values(&h, rank > 1 ? coordinates[0] : 0, i, i + 1));
  }
  return NULL;
}

static tfrt_status ragged_run(const void *state, tfrt_context *context) {
  const tfrt_tensor *values = tfrt_input(context, 1);
  const int64_t *splits = tfrt_input(context, 0)->data;
  int64_t rows = tfrt_input(context, 0)->count - 1;
  TFRT_REQUIRE(rows >= 0 && splits[0] == 0 && splits[rows] == values->count,
               "the splits must run from 0 to the number of values, %lld",
               (long long)values->count);
  histogram h;
  TFRT_TRY(histogram_init(&h, state, context, values, &rows));
  for (int64_t row = 0; row < rows; row++) {
    TFRT_REQUIRE(splits[row] <= splits[row + 1] && splits[row + 1] <= values->count,
                 "the splits must be sorted, but number %lld is %lld", (long long)row + 1,
                 (long long)splits[row + 1]);
    TFRT_TRY(count_values(&h, row, splits[row], splits[row + 1]));
  }
  return NULL;
}

#define BINCOUNT(name, function)                                                                  \
  {                                                                                               \
    .op = (name), .dtypes = TFRT_INDEX_TYPES | TFRT_ONLY(TFRT_FLOAT32) | TFRT_ONLY(TFRT_FLOAT64), \
    .state_size = sizeof(bincount), .prepare = bincount_prepare, .run = (function)                \
  }

const tfrt_kernel_def tfrt_bincount_kernels[] = {
    BINCOUNT("Bincount", flat_run),
    BINCOUNT("DenseBincount", dense_run),
    BINCOUNT("RaggedBincount", ragged_run),
    BINCOUNT("SparseBincount", sparse_run),
    {0},
};
