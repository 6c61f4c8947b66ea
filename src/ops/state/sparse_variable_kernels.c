/* Reading and updating parts of a variable, at a cost that follows the part and not the whole. */
#include "ops/array/elements.h"
#include "ops/array/strided_slice.h"
#include "ops/index/gather.h"
#include "ops/index/indices.h"
#include "ops/index/scatter.h"
#include "ops/state/access.h"

/* Gathers */

typedef struct {
  tfrt_dtype dtype;
  bool is_nd;
  int64_t batch_dims;
} gather;

static tfrt_status gather_prepare(tfrt_node *node, void *state) {
  gather *op = state;
  op->dtype = tfrt_node_dtype(node, "dtype");
  op->is_nd = !tfrt_node_has(node, "batch_dims");
  if (!op->is_nd) op->batch_dims = tfrt_node_int(node, "batch_dims");
  return NULL;
}

static tfrt_status gather_run(const void *state, tfrt_context *context) {
  const gather *op = state;
  const tfrt_tensor *indices = tfrt_input(context, 1);
  tfrt_tensor *value;
  TFRT_TRY(tfrt_variable_input_read(context, &tfrt_variable_class, op->dtype, &value));
  int64_t batch_dims = op->batch_dims < 0 ? op->batch_dims + indices->rank : op->batch_dims;
  tfrt_status status = op->is_nd ? tfrt_gather_nd(context, 0, value, indices, false)
                                 : tfrt_gather(context, 0, value, indices, batch_dims, batch_dims);
  if (!status) {
    /* Its strings are the value's, which may be replaced before the kernel ends. */
    const tfrt_wiring *wiring = context->wiring;
    status = tfrt_tensor_seal(context->pool, context->slots[wiring->operands[wiring->input_count]]);
  }
  tfrt_tensor_recycle(context->pool, value);
  return status;
}

/* Scatters */

typedef struct {
  tfrt_update update;
  tfrt_scatter_mode mode;
  bool ignores_bad;
} scatter;

/* Consumes `status`, and publishes the draft whatever that is: what was written stays. */
static tfrt_status publish(tfrt_context *context, tfrt_variable *variable, tfrt_tensor *draft,
                           tfrt_runs changed, tfrt_status status) {
  return tfrt_status_first(status,
                           tfrt_variable_publish_draft(variable, context->pool, draft, changed));
}

/* TensorFlow writes the rows that come before a bad index, if the shapes fit. */
static tfrt_status scatter_first(const scatter *op, tfrt_context *context, tfrt_tensor *draft,
                                 int64_t count) {
  tfrt_tensor *indices = (tfrt_tensor *)tfrt_input(context, 1), *first_indices;
  tfrt_tensor *updates = (tfrt_tensor *)tfrt_input(context, 2), *first_updates;
  tfrt_shape shape;
  tfrt_tensor_get_shape(indices, &shape);
  TFRT_TRY(tfrt_shape_append(&shape, draft->dims + 1, draft->rank - 1));
  if (updates->rank && !tfrt_dims_equal(shape.rank, shape.dims, updates->rank, updates->dims)) {
    return NULL;
  }
  tfrt_tensor_get_shape(draft, &shape);
  shape.dims[0] = count;
  TFRT_TRY(tfrt_tensor_view(context->pool, indices, 0, indices->dtype, 1, &count, &first_indices));
  tfrt_status status = tfrt_tensor_view(context->pool, updates, 0, updates->dtype,
                                        updates->rank ? shape.rank : 0, shape.dims, &first_updates);
  if (!status) {
    status = tfrt_scatter(context, op->mode, draft, first_indices, first_updates);
    tfrt_tensor_recycle(context->pool, first_updates);
  }
  tfrt_tensor_recycle(context->pool, first_indices);
  return status;
}

/* TensorFlow refuses a divisor of zero here even for floats. tfrt_scatter checks integers. */
static tfrt_status check_divisors(const tfrt_tensor *updates) {
  for (int64_t i = 0; tfrt_dtype_in(updates->dtype, TFRT_FLOAT_TYPES) && i < updates->count; i++) {
    TFRT_REQUIRE(tfrt_tensor_real_at(updates, i) != 0, "update %lld is a divisor of zero",
                 (long long)i);
  }
  return NULL;
}

static tfrt_status scatter_rows(const void *state, tfrt_context *context, tfrt_variable *variable,
                                const tfrt_tensor *value) {
  const scatter *op = state;
  const tfrt_tensor *indices = tfrt_input(context, 1);
  TFRT_REQUIRE(value->rank > 0, "%s is a scalar, and has no rows", TFRT_RESOURCE_TEXT(variable));
  if (op->mode == TFRT_SCATTER_DIV) TFRT_TRY(check_divisors(tfrt_input(context, 2)));
  int64_t *starts, good = 0, length = tfrt_dims_product(value->dims, 1, value->rank);
  TFRT_TRY(TFRT_SCRATCH(context, starts, (size_t)indices->count));
  for (; good < indices->count; good++) {
    int64_t row = tfrt_tensor_int_at(indices, good);
    if (row < 0 || row >= value->dims[0]) break;
    starts[good] = row * length;
  }
  tfrt_tensor *draft;
  TFRT_TRY(tfrt_variable_draft(variable, context->pool, &draft));
  tfrt_status status = tfrt_scatter(context, op->mode, draft, indices, tfrt_input(context, 2));
  if (status && good > 0 && good < indices->count) {
    status = tfrt_status_first(status, scatter_first(op, context, draft, good));
  }
  return publish(context, variable, draft, (tfrt_runs){starts, (size_t)good, length}, status);
}

/* The runs that the good indices name. Sets `*out_has_bad` if there are others. */
static tfrt_status find_nd_runs(tfrt_context *context, const tfrt_tensor *value,
                                tfrt_runs *out_runs, bool *out_has_bad) {
  const tfrt_tensor *indices = tfrt_input(context, 1);
  static const int64_t origin = 0;
  *out_runs = (tfrt_runs){&origin, 1, value->count};
  int64_t depth = indices->rank ? indices->dims[indices->rank - 1] : 0;
  /* A vector lists rows, unless it comes with a single update. */
  if (indices->rank == 1 && tfrt_input(context, 2)->rank) depth = 1;
  if (depth == 0 || depth > value->rank) return NULL;
  int64_t *starts, count = indices->count / depth;
  TFRT_TRY(tfrt_flatten_indices(context, indices, count, (int)depth, value->dims, true, &starts));
  *out_runs = (tfrt_runs){starts, 0, tfrt_dims_product(value->dims, (int)depth, value->rank)};
  for (int64_t i = 0; i < count; i++) {
    if (starts[i] >= 0) starts[out_runs->count++] = starts[i] * out_runs->length;
  }
  *out_has_bad = out_runs->count < (size_t)count;
  return NULL;
}

static tfrt_status scatter_nd(const void *state, tfrt_context *context, tfrt_variable *variable,
                              const tfrt_tensor *value) {
  const scatter *op = state;
  const tfrt_tensor *indices = tfrt_input(context, 1), *updates = tfrt_input(context, 2);
  tfrt_runs changed;
  bool has_bad = false;
  TFRT_TRY(find_nd_runs(context, value, &changed, &has_bad));
  tfrt_tensor *draft;
  TFRT_TRY(tfrt_variable_draft(variable, context->pool, &draft));
  tfrt_status status = tfrt_scatter_nd(context, op->mode, draft, indices, updates, op->ignores_bad);
  if (status && has_bad) {
    /* TensorFlow applies the good indices before it reports a bad one. */
    status = tfrt_status_first(status,
                               tfrt_scatter_nd(context, op->mode, draft, indices, updates, true));
  }
  return publish(context, variable, draft, changed, status);
}

typedef struct {
  tfrt_update_fn *update;
  tfrt_scatter_mode mode;
} scatter_form;

static tfrt_status scatter_prepare(tfrt_node *node, void *state) {
  const scatter_form *form = node->config;
  *(scatter *)state =
      (scatter){tfrt_update_make(node, tfrt_node_input_dtype(node, 2), form->update), form->mode,
                tfrt_node_ignores_bad_indices(node)};
  return NULL;
}

/* Slices */

typedef struct {
  tfrt_update update;
  tfrt_slicer slicer;
} slice_assignment;

/* One run for each line of the slice along the last axis, with any gaps in it. */
static tfrt_status find_slice_runs(tfrt_context *context, const tfrt_slice *slice,
                                   tfrt_runs *out_runs) {
  *out_runs = (tfrt_runs){0};
  size_t lines = 1;
  for (int i = 0; i < slice->rank; i++) {
    if (slice->axes[i].count == 0) return NULL;
    if (i + 1 < slice->rank) lines *= (size_t)slice->axes[i].count;
  }
  int64_t *starts, reach = 0;
  TFRT_TRY(TFRT_SCRATCH(context, starts, lines));
  if (slice->rank) {
    const tfrt_copy_axis *last = &slice->axes[slice->rank - 1];
    reach = (last->count - 1) * last->from_step;
  }
  starts[0] = slice->first + TFRT_MIN(reach, 0);
  size_t count = 1;
  for (int i = 0; i + 1 < slice->rank; i++) {
    size_t block = count;
    for (; count < block * (size_t)slice->axes[i].count; count++) {
      starts[count] = starts[count - block] + slice->axes[i].from_step;
    }
  }
  *out_runs = (tfrt_runs){starts, count, (reach < 0 ? -reach : reach) + 1};
  return NULL;
}

static tfrt_status assign_slice(const void *state, tfrt_context *context, tfrt_variable *variable,
                                const tfrt_tensor *value) {
  const slice_assignment *op = state;
  tfrt_slice slice;
  tfrt_runs changed;
  TFRT_TRY(tfrt_slicer_resolve(&op->slicer, context, value, &slice));
  TFRT_TRY(find_slice_runs(context, &slice, &changed));
  tfrt_tensor *draft;
  TFRT_TRY(tfrt_variable_draft(variable, context->pool, &draft));
  return publish(context, variable, draft, changed,
                 tfrt_slicer_assign(&op->slicer, context, draft, tfrt_input(context, 4)));
}

static tfrt_status slice_prepare(tfrt_node *node, void *state) {
  slice_assignment *op = state;
  op->update = tfrt_update_make(node, tfrt_node_dtype(node, "T"), assign_slice);
  return tfrt_slicer_prepare(node, 1, &op->slicer);
}

#define GATHER .state_size = sizeof(gather), .prepare = gather_prepare, .run = gather_run
#define SLICE \
  .state_size = sizeof(slice_assignment), .prepare = slice_prepare, .run = tfrt_update_run
#define SCATTER(name, dtypes, type_attr, update, mode)                                             \
  {                                                                                                \
    name, dtypes, type_attr, .state_size = sizeof(scatter), .prepare = scatter_prepare,            \
                             .config = &(const scatter_form){update, mode}, .run = tfrt_update_run \
  }
#define ROW_SCATTERS(suffix, dtypes, mode)                                \
  SCATTER("ResourceScatter" suffix, dtypes, "dtype", scatter_rows, mode), \
      SCATTER("Scatter" suffix, dtypes, "T", scatter_rows, mode)
#define ND_SCATTERS(suffix, dtypes, mode)                             \
  SCATTER("ResourceScatterNd" suffix, dtypes, "T", scatter_nd, mode), \
      SCATTER("ScatterNd" suffix, dtypes, "T", scatter_nd, mode)

const tfrt_kernel_def tfrt_sparse_variable_kernels[] = {
    {"ResourceGather", GATHER},
    {"ResourceGatherNd", GATHER},
    ROW_SCATTERS("Update", 0, TFRT_SCATTER_UPDATE),
    ROW_SCATTERS("Add", TFRT_NUMBER_TYPES, TFRT_SCATTER_ADD),
    ROW_SCATTERS("Sub", TFRT_NUMBER_TYPES, TFRT_SCATTER_SUB),
    ROW_SCATTERS("Mul", TFRT_NUMBER_TYPES, TFRT_SCATTER_MUL),
    ROW_SCATTERS("Div", TFRT_NUMBER_TYPES, TFRT_SCATTER_DIV),
    ROW_SCATTERS("Min", TFRT_REAL_TYPES, TFRT_SCATTER_MIN),
    ROW_SCATTERS("Max", TFRT_REAL_TYPES, TFRT_SCATTER_MAX),
    ND_SCATTERS("Update", 0, TFRT_SCATTER_UPDATE),
    ND_SCATTERS("Add", TFRT_NUMBER_TYPES | TFRT_ONLY(TFRT_BOOL), TFRT_SCATTER_ADD),
    ND_SCATTERS("Sub", TFRT_NUMBER_TYPES | TFRT_ONLY(TFRT_BOOL), TFRT_SCATTER_SUB),
    ND_SCATTERS("Min", TFRT_REAL_TYPES, TFRT_SCATTER_MIN),
    ND_SCATTERS("Max", TFRT_REAL_TYPES, TFRT_SCATTER_MAX),
    {"ResourceStridedSliceAssign", SLICE},
    {"StridedSliceAssign", SLICE},
    {0},
};
