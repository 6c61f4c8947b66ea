/* The kernel of "fused.layer_norm". */
#include "ops/math/elementwise.h"
#include "ops/math/fused/layer_norm.h"
#include "ops/reduce/reducer.h"
#include "ops/simd/normalize.h"

typedef struct {
  const tfrt_normalize_table *vector;
  int64_t axis;
  float epsilon;
  const tfrt_tensor *gamma, *beta; /* May be NULL. */
  tfrt_binary multiply, add;
} layer_norm;

static tfrt_status read_row(const tfrt_node *node, const char *name, const tfrt_tensor **out_row) {
  const tfrt_attr *attr = tfrt_op_attr(node->op, name, TFRT_ATTR_TENSOR);
  *out_row = attr ? attr->tensor.value : NULL;
  TFRT_REQUIRE(!attr || tfrt_is_layer_norm_row(*out_row), "%s must be one row of float32", name);
  return NULL;
}

static tfrt_status layer_norm_prepare(tfrt_node *node, void *state) {
  layer_norm *op = state;
  TFRT_REQUIRE(node->op->operand_count == 1 && tfrt_node_input_dtype(node, 0) == TFRT_FLOAT32 &&
                   node->op->result_count == 1 && tfrt_node_output_dtype(node, 0) == TFRT_FLOAT32,
               "expected one operand and one result, both float32");
  op->vector = TFRT_ISA_SELECT(tfrt_normalize, tfrt_node_isa(node));
  op->axis = tfrt_node_int(node, "axis");
  op->epsilon = tfrt_node_float(node, "epsilon");
  TFRT_TRY(read_row(node, "gamma", &op->gamma));
  TFRT_TRY(read_row(node, "beta", &op->beta));
  TFRT_TRY(tfrt_binary_init(&op->multiply, TFRT_BINARY_MUL, TFRT_FLOAT32, tfrt_node_isa(node)));
  return tfrt_binary_init(&op->add, TFRT_BINARY_ADD, TFRT_FLOAT32, tfrt_node_isa(node));
}

typedef struct {
  const layer_norm *op;
  size_t length;
  const float *input;
  float *output;
} rows_job;

static void normalize_rows(void *argument, size_t begin, size_t end, size_t participant) {
  (void)participant;
  const rows_job *job = argument;
  const layer_norm *op = job->op;
  op->vector->layer_norm(end - begin, job->length, job->input + begin * job->length,
                         op->gamma ? op->gamma->data : NULL, op->beta ? op->beta->data : NULL,
                         op->epsilon, job->output + begin * job->length);
}

/* For an input unlike the one that the model declared. Each column is gathered into a row. */
static tfrt_status run_any_shape(const layer_norm *op, tfrt_context *context,
                                 tfrt_axis_split split) {
  const tfrt_tensor *x = tfrt_input(context, 0);
  tfrt_shape shape;
  tfrt_tensor_get_shape(x, &shape);
  if (op->gamma) TFRT_TRY(tfrt_broadcast_shape(&shape, op->gamma->rank, op->gamma->dims));
  if (op->beta) TFRT_TRY(tfrt_broadcast_shape(&shape, op->beta->rank, op->beta->dims));
  tfrt_tensor *y;
  TFRT_TRY(tfrt_output(context, 0, TFRT_FLOAT32, shape.rank, shape.dims, &y));
  if (!y->count) return NULL;
  float *row, *normalized;
  TFRT_TRY(TFRT_SCRATCH(context, row, split.length));
  TFRT_TRY(TFRT_SCRATCH(context, normalized, (size_t)x->count));
  for (size_t column = 0; column < split.outer * split.inner; column++) {
    size_t first = column / split.inner * split.length * split.inner + column % split.inner;
    for (size_t i = 0; i < split.length; i++)
      row[i] = ((const float *)x->data)[first + i * split.inner];
    op->vector->layer_norm(1, split.length, row, NULL, NULL, op->epsilon, row);
    for (size_t i = 0; i < split.length; i++) normalized[first + i * split.inner] = row[i];
  }
  tfrt_binary_broadcast(context, &op->multiply, (tfrt_shaped){normalized, x->rank, x->dims},
                        op->gamma ? tfrt_shaped_of(op->gamma) : (tfrt_shaped){&(float){1}}, y);
  if (op->beta)
    tfrt_binary_broadcast(context, &op->add, tfrt_shaped_of(y), tfrt_shaped_of(op->beta), y);
  return NULL;
}

static bool lies_along(const tfrt_tensor *row, const tfrt_tensor *x, int axis) {
  return !row || (axis == x->rank - 1 && row->rank <= x->rank && row->count == x->dims[axis]);
}

static bool has_plain_rows(const layer_norm *op, const tfrt_tensor *x, int axis,
                           tfrt_axis_split split) {
  return x->count && split.inner == 1 && lies_along(op->gamma, x, axis) &&
         lies_along(op->beta, x, axis);
}

static tfrt_status layer_norm_run(const void *state, tfrt_context *context) {
  const layer_norm *op = state;
  const tfrt_tensor *x = tfrt_input(context, 0);
  int axis;
  TFRT_TRY(tfrt_axis_normalize(op->axis, x->rank, &axis));
  tfrt_axis_split split = tfrt_split_at_axis(x, axis);
  if (!has_plain_rows(op, x, axis, split)) return run_any_shape(op, context, split);
  tfrt_tensor *y;
  TFRT_TRY(tfrt_output_like(context, 0, 0, &y));
  tfrt_kernel_parallel_for(context, split.outer, 10 + 0.2 * (double)split.length, normalize_rows,
                           &(rows_job){op, split.length, x->data, y->data});
  return NULL;
}

static bool layer_norm_tape(const void *state, tfrt_taping *taping) {
  const layer_norm *op = state;
  const tfrt_tensor *x = tfrt_taped_input(taping, 0), *y = tfrt_taped_output(taping, 0);
  int axis = (int)(op->axis < 0 ? op->axis + x->rank : op->axis);
  tfrt_axis_split split = tfrt_split_at_axis(x, axis);
  rows_job job = {op, split.length, x->data, y->data};
  return has_plain_rows(op, x, axis, split) &&
         tfrt_tape_range(taping, normalize_rows, split.outer, &job, sizeof job);
}

const tfrt_kernel_def tfrt_layer_norm_kernels[] = {
    {.op = TFRT_FUSED_LAYER_NORM,
     .state_size = sizeof(layer_norm),
     .prepare = layer_norm_prepare,
     .run = layer_norm_run,
     .tape = layer_norm_tape},
    {0},
};
