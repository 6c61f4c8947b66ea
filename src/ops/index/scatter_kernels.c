/* Ops that write into a tensor at given indices. */
#include "ops/array/elements.h"
#include "ops/index/indices.h"
#include "ops/index/scatter.h"
#include "ops/prepare.h"

typedef struct {
  tfrt_scatter_mode mode;
  bool ignores_bad;
} scatter;

static tfrt_status scatter_prepare(tfrt_node *node, void *state) {
  *(scatter *)state =
      (scatter){*(const tfrt_scatter_mode *)node->config, tfrt_node_ignores_bad_indices(node)};
  return NULL;
}

/* Unlike the ops on variables, these take no vector of indices. */
static tfrt_status scatter_into(const scatter *op, tfrt_context *context, tfrt_tensor *result,
                                const tfrt_tensor *indices, const tfrt_tensor *updates) {
  TFRT_REQUIRE(indices->rank > 1 || !indices->count,
               "indices must have rank 2 or more, but has shape %s", TFRT_SHAPE_TEXT(indices));
  return tfrt_scatter_nd(context, op->mode, result, indices, updates, op->ignores_bad);
}

static tfrt_status tensor_scatter_run(const void *state, tfrt_context *context) {
  tfrt_tensor *result;
  TFRT_TRY(tfrt_output_copy(context, 0, 0, &result));
  return scatter_into(state, context, result, tfrt_input(context, 1), tfrt_input(context, 2));
}

static tfrt_status scatter_nd_run(const void *state, tfrt_context *context) {
  const tfrt_tensor *updates = tfrt_input(context, 1);
  tfrt_shape shape;
  TFRT_REQUIRE_RANK(tfrt_input(context, 2), 1, "the shape");
  TFRT_TRY(tfrt_tensor_to_shape(tfrt_input(context, 2), "the shape", &shape));
  tfrt_tensor *result;
  TFRT_TRY(tfrt_output_zeros(context, 0, updates->dtype, shape.rank, shape.dims, &result));
  return scatter_into(state, context, result, tfrt_input(context, 0), updates);
}

/* The shape of a list of the rows that `indices` picks out in `data`. Its length is left unset. */
static tfrt_status row_list_shape(const tfrt_tensor *data, const tfrt_tensor *indices,
                                  tfrt_shape *out_shape) {
  int rank = indices->rank;
  TFRT_REQUIRE(data->rank >= rank && tfrt_dims_equal(rank, data->dims, rank, indices->dims),
               "the data's shape, %s, must start with that of its indices, %s",
               TFRT_SHAPE_TEXT(data), TFRT_SHAPE_TEXT(indices));
  out_shape->rank = 1;
  return tfrt_shape_append(out_shape, data->dims + rank, data->rank - rank);
}

static tfrt_status dynamic_partition_run(const void *state, tfrt_context *context) {
  (void)state;
  const tfrt_tensor *data = tfrt_input(context, 0), *partitions = tfrt_input(context, 1);
  size_t count = tfrt_output_count(context);
  tfrt_shape shape;
  TFRT_TRY(row_list_shape(data, partitions, &shape));
  TFRT_TRY(tfrt_check_indices(partitions, (int64_t)count, "partitions"));
  struct {
    int64_t rows;
    char *next;
  } * parts;
  TFRT_TRY(TFRT_SCRATCH(context, parts, count));
  memset(parts, 0, count * sizeof *parts);
  const int32_t *ids = partitions->data;
  for (int64_t i = 0; i < partitions->count; i++) parts[ids[i]].rows++;
  for (size_t i = 0; i < count; i++) {
    tfrt_tensor *part;
    shape.dims[0] = parts[i].rows;
    TFRT_TRY(tfrt_output(context, i, data->dtype, shape.rank, shape.dims, &part));
    parts[i].next = part->data;
  }
  size_t size = tfrt_row_size(data, partitions->rank);
  for (int64_t i = 0; i < partitions->count && size; i++) {
    tfrt_move(parts[ids[i]].next, (const char *)data->data + (size_t)i * size, size);
    parts[ids[i]].next += size;
  }
  return NULL;
}

static tfrt_status dynamic_stitch_run(const void *state, tfrt_context *context) {
  (void)state;
  size_t count = tfrt_input_count(context) / 2;
  tfrt_shape shape, own;
  TFRT_TRY(row_list_shape(tfrt_input(context, count), tfrt_input(context, 0), &shape));
  int64_t rows = 0;
  for (size_t i = 0; i < count; i++) {
    const tfrt_tensor *indices = tfrt_input(context, i);
    TFRT_TRY(row_list_shape(tfrt_input(context, count + i), indices, &own));
    TFRT_REQUIRE(tfrt_dims_equal(own.rank - 1, own.dims + 1, shape.rank - 1, shape.dims + 1),
                 "the rows of data[%zu] have shape %s, but those of data[0] have shape %s", i,
                 tfrt_dims_format(own.rank - 1, own.dims + 1).text,
                 tfrt_dims_format(shape.rank - 1, shape.dims + 1).text);
    TFRT_TRY(tfrt_check_indices(indices, INT32_MAX, "indices"));
    const int32_t *ids = indices->data;
    for (int64_t j = 0; j < indices->count; j++) rows = TFRT_MAX(rows, ids[j] + 1);
  }
  shape.dims[0] = rows;
  tfrt_tensor *result; /* Rows that no index names stay zero. */
  TFRT_TRY(tfrt_output_zeros(context, 0, tfrt_input(context, count)->dtype, shape.rank, shape.dims,
                             &result));
  size_t size = tfrt_row_size(result, 1);
  for (size_t i = 0; i < count && size; i++) {
    const tfrt_tensor *indices = tfrt_input(context, i);
    const int32_t *ids = indices->data;
    const char *from = tfrt_input(context, count + i)->data;
    for (int64_t j = 0; j < indices->count; j++) {
      tfrt_move((char *)result->data + (size_t)ids[j] * size, from + (size_t)j * size, size);
    }
  }
  return NULL;
}

#define SCATTER(name, mode, types, run_fn)                                                      \
  {                                                                                             \
    .op = (name), .dtypes = (types), .state_size = sizeof(scatter), .prepare = scatter_prepare, \
    .config = &(const tfrt_scatter_mode){mode}, .run = (run_fn)                                 \
  }
#define OR_BOOL(types) ((types) | TFRT_ONLY(TFRT_BOOL))

const tfrt_kernel_def tfrt_scatter_kernels[] = {
    SCATTER("ScatterNd", TFRT_SCATTER_ADD, OR_BOOL(TFRT_NUMBER_TYPES | TFRT_ONLY(TFRT_STRING)),
            scatter_nd_run),
    SCATTER("TensorScatterUpdate", TFRT_SCATTER_UPDATE, 0, tensor_scatter_run),
    SCATTER("TensorScatterAdd", TFRT_SCATTER_ADD, OR_BOOL(TFRT_NUMBER_TYPES), tensor_scatter_run),
    SCATTER("TensorScatterSub", TFRT_SCATTER_SUB, TFRT_NUMBER_TYPES, tensor_scatter_run),
    SCATTER("TensorScatterMin", TFRT_SCATTER_MIN, OR_BOOL(TFRT_REAL_TYPES), tensor_scatter_run),
    SCATTER("TensorScatterMax", TFRT_SCATTER_MAX, OR_BOOL(TFRT_REAL_TYPES), tensor_scatter_run),
    {.op = "DynamicPartition", .run = dynamic_partition_run},
    {.op = "DynamicStitch", .run = dynamic_stitch_run},
    {.op = "ParallelDynamicStitch", .run = dynamic_stitch_run},
    {0},
};
