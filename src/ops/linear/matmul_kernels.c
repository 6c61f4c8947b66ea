/* MatMul and its batched and fused forms. */
#include "ops/kernel_def.h"
#include "ops/linear/product.h"
#include "ops/linear/result.h"

typedef struct {
  const char *flip_names[2];
  enum { NO_BATCH, EQUAL_BATCHES, BROADCAST_BATCHES } batches;
} matmul_form;

typedef struct {
  const matmul_form *form;
  bool is_flipped[2];
  int read_flags[2];
  tfrt_dtype dtype;
  tfrt_weights weights; /* Without `data` unless b is a constant. */
  tfrt_fusion fusion;
} matmul;

/* The last two axes of an operand, as the product sees them. */
typedef struct {
  size_t rows, columns, row_stride, column_stride;
} oriented;

static oriented orient(const tfrt_tensor *operand, bool is_flipped) {
  size_t rows = (size_t)operand->dims[operand->rank - 2];
  size_t columns = (size_t)operand->dims[operand->rank - 1];
  return is_flipped ? (oriented){columns, rows, 1, columns} : (oriented){rows, columns, columns, 1};
}

static tfrt_status matmul_prepare(tfrt_node *node, void *state) {
  matmul *op = state;
  op->form = node->config;
  TFRT_TRY(tfrt_fusion_prepare(node, &op->fusion));
  op->dtype = tfrt_node_output_dtype(node, 0);
  tfrt_dtype compute_dtype = tfrt_compute_dtype(op->dtype);
  for (size_t i = 0; i < 2; i++) {
    tfrt_dtype dtype = tfrt_node_input_dtype(node, i);
    TFRT_REQUIRE(tfrt_dtype_in(dtype, TFRT_NUMBER_TYPES), "input %zu is %s; expected numbers", i,
                 tfrt_dtype_name(dtype));
    op->is_flipped[i] = tfrt_node_bool(node, op->form->flip_names[i]);
    if (op->is_flipped[i] && op->form->batches != NO_BATCH && compute_dtype == TFRT_COMPLEX128) {
      op->read_flags[i] = TFRT_READ_CONJUGATE;
    }
  }
  tfrt_tensor *b = tfrt_node_constant(node, 1);
  if (!b || b->dtype != TFRT_FLOAT32 || compute_dtype != TFRT_FLOAT32 || b->rank < 2 || !b->count) {
    return NULL;
  }
  oriented matrix = orient(b, op->is_flipped[1]);
  if (!tfrt_weights_are_worth_packing(matrix.rows, matrix.columns)) return NULL;
  size_t size = matrix.rows * matrix.columns;
  tfrt_weights_view view = {(size_t)b->count / size, matrix.rows,         matrix.columns, size,
                            matrix.row_stride,       matrix.column_stride};
  return tfrt_weights_prepare(node, view, &op->weights);
}

static int64_t batch_dim(const tfrt_tensor *operand, int axis, int rank) {
  axis -= rank - operand->rank;
  return axis < 0 ? 1 : operand->dims[axis];
}

static tfrt_status find_shape(const matmul *op, const tfrt_tensor *a, const tfrt_tensor *b,
                              tfrt_shape *out_shape) {
  int rank = out_shape->rank = TFRT_MAX(a->rank, b->rank);
  bool is_batched = op->form->batches != NO_BATCH;
  TFRT_REQUIRE(a->rank >= 2 && b->rank >= 2 && (is_batched || rank == 2),
               "the inputs have shapes %s and %s; expected %s", TFRT_SHAPE_TEXT(a),
               TFRT_SHAPE_TEXT(b), is_batched ? "at least two dimensions each" : "two matrices");
  bool broadcasts = op->form->batches == BROADCAST_BATCHES;
  for (int i = 0; i < rank - 2; i++) {
    int64_t x = batch_dim(a, i, rank), y = batch_dim(b, i, rank);
    TFRT_REQUIRE(broadcasts ? x == y || x == 1 || y == 1 : x == y && a->rank == b->rank,
                 "the inputs have shapes %s and %s; expected batch dimensions that %s",
                 TFRT_SHAPE_TEXT(a), TFRT_SHAPE_TEXT(b), broadcasts ? "broadcast" : "are equal");
    out_shape->dims[i] = x == 1 ? y : x;
  }
  oriented left = orient(a, op->is_flipped[0]), right = orient(b, op->is_flipped[1]);
  TFRT_REQUIRE(left.columns == right.rows,
               "cannot multiply shapes %s%s and %s%s: %zu columns meet %zu rows",
               TFRT_SHAPE_TEXT(a), op->is_flipped[0] ? ", transposed," : "", TFRT_SHAPE_TEXT(b),
               op->is_flipped[1] ? ", transposed" : "", left.columns, right.rows);
  out_shape->dims[rank - 2] = (int64_t)left.rows;
  out_shape->dims[rank - 1] = (int64_t)right.columns;
  return NULL;
}

/* The distance between neighbours along a batch axis, in matrices; 0 where it is broadcast. */
static size_t batch_stride(const tfrt_tensor *operand, int axis, int rank) {
  if (batch_dim(operand, axis, rank) == 1) return 0;
  return (size_t)tfrt_dims_product(operand->dims, axis - (rank - operand->rank) + 1,
                                   operand->rank - 2);
}

/* Of two matrices, without its addresses. */
static tfrt_product product_of(const matmul *op, const tfrt_tensor *a, const tfrt_tensor *b) {
  oriented left = orient(a, op->is_flipped[0]), right = orient(b, op->is_flipped[1]);
  return (tfrt_product){.dtype = tfrt_compute_dtype(op->dtype),
                        .rows = left.rows,
                        .depth = left.columns,
                        .columns = right.columns,
                        .a = {NULL, left.row_stride, left.column_stride},
                        .b = {NULL, right.row_stride, right.column_stride},
                        .weights = op->weights.data ? &op->weights : NULL,
                        .c_stride = right.columns};
}

static tfrt_status matmul_run(const void *state, tfrt_context *context) {
  const matmul *op = state;
  const tfrt_tensor *a = tfrt_input(context, 0), *b = tfrt_input(context, 1);
  tfrt_shape shape;
  TFRT_TRY(find_shape(op, a, b, &shape));
  tfrt_product product = product_of(op, a, b);
  tfrt_result result = {.dtype = op->dtype,
                        .compute_dtype = product.dtype,
                        .shape = &shape,
                        .fusion = &op->fusion,
                        .channels = product.columns};
  TFRT_TRY(tfrt_result_open(context, &result));
  if (!result.count) return tfrt_result_close(context, &result);

  tfrt_batch_axis batch[TFRT_MAX_RANK];
  product.c = result.data;
  product.epilogue = result.epilogue;
  product.batch = batch;
  TFRT_TRY(tfrt_operand_read(context, a, product.dtype, op->read_flags[0], &product.a.data));
  TFRT_TRY(tfrt_operand_read(context, b, product.dtype, op->read_flags[1], &product.b.data));
  size_t b_size = product.weights ? 1 : product.depth * product.columns;
  for (int i = 0; i < shape.rank - 2; i++) {
    tfrt_batch_axis axis = {.count = (size_t)shape.dims[i],
                            .a = batch_stride(a, i, shape.rank) * product.rows * product.depth,
                            .b = batch_stride(b, i, shape.rank) * b_size,
                            .c = (size_t)tfrt_dims_product(shape.dims, i + 1, shape.rank)};
    tfrt_batch_append(batch, &product.batch_rank, axis);
  }
  tfrt_product_fold_batch(&product);
  TFRT_TRY(tfrt_product_run(context, &product));
  return tfrt_result_close(context, &result);
}

static bool matmul_tape(const void *state, tfrt_taping *taping) {
  const matmul *op = state;
  const tfrt_tensor *a = tfrt_taped_input(taping, 0), *b = tfrt_taped_input(taping, 1);
  tfrt_shape shape;
  tfrt_product product = product_of(op, a, b);
  product.a.data = a->data;
  product.b.data = b->data;
  product.c = tfrt_taped_output(taping, 0)->data;
  return !find_shape(op, a, b, &shape) && shape.rank == 2 &&
         tfrt_taped_epilogue(taping, &op->fusion, &shape, &product.epilogue) &&
         tfrt_product_tape(taping, &product);
}

static const matmul_form plain = {{"transpose_a", "transpose_b"}, NO_BATCH};
static const matmul_form batched = {{"adj_x", "adj_y"}, EQUAL_BATCHES};
static const matmul_form broadcast = {{"adj_x", "adj_y"}, BROADCAST_BATCHES};

#define MATMUL(name, form, ...)                                                               \
  {                                                                                           \
    .op = (name), .state_size = sizeof(matmul), .prepare = matmul_prepare, .config = &(form), \
    .run = matmul_run, .tape = matmul_tape, __VA_ARGS__                                       \
  }

const tfrt_kernel_def tfrt_matmul_kernels[] = {
    MATMUL("MatMul", plain, .dtypes = TFRT_NUMBER_TYPES),
    MATMUL("SparseMatMul", plain, .type_attr = "Ta",
           .dtypes = TFRT_ONLY(TFRT_FLOAT32) | TFRT_ONLY(TFRT_BFLOAT16)),
    MATMUL("_FusedMatMul", plain, .dtypes = TFRT_ONLY(TFRT_FLOAT32) | TFRT_HALF_TYPES),
    MATMUL("BatchMatMul", batched, .dtypes = TFRT_NUMBER_TYPES),
    MATMUL("BatchMatMulV2", broadcast, .dtypes = TFRT_NUMBER_TYPES),
    MATMUL("BatchMatMulV3", broadcast, .type_attr = "Tout", .dtypes = TFRT_NUMBER_TYPES),
    {0},
};
