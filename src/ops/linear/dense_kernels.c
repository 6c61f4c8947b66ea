/* "fused.Dense": a MatMul, BatchMatMul or Einsum by constant weights, and the ops behind it.
 *
 * The last "summed_axes" axes of the input meet the first of the weights; or, with "transpose_b",
 * the last of a matrix. The input has "input_rank" axes, or more if "allows_more_axes". */
#include "ops/kernel_def.h"
#include "ops/linear/product.h"
#include "ops/linear/result.h"

typedef struct {
  int input_rank, summed_axes;
  bool allows_more_axes;
  tfrt_fusion fusion;
  tfrt_product product; /* What does not depend on the input. */
  tfrt_weights weights;
  tfrt_shape shape; /* Of the weights, with the summed axes first. */
} dense;

static tfrt_status dense_prepare(tfrt_node *node, void *state) {
  dense *op = state;
  tfrt_shape *shape = &op->shape;
  TFRT_TRY(tfrt_fusion_prepare(node, &op->fusion));
  TFRT_REQUIRE(tfrt_weights_shape(node, shape), "input 1 must be constant weights");
  int64_t input_rank = tfrt_node_int(node, "input_rank"),
          summed = tfrt_node_int(node, "summed_axes");
  bool is_transposed = tfrt_node_bool(node, "transpose_b");
  TFRT_REQUIRE(summed > 0 && summed <= shape->rank && summed <= input_rank &&
                   input_rank <= TFRT_MAX_RANK &&
                   (!is_transposed || (shape->rank == 2 && summed == 1)),
               "the attributes do not fit weights of shape %s", TFRT_SHAPE_TEXT(shape));
  if (is_transposed) *shape = (tfrt_shape){2, {shape->dims[1], shape->dims[0]}};
  op->input_rank = (int)input_rank;
  op->summed_axes = (int)summed;
  op->allows_more_axes = tfrt_node_bool(node, "allows_more_axes");
  size_t depth = (size_t)tfrt_dims_product(shape->dims, 0, op->summed_axes);
  size_t columns = (size_t)tfrt_dims_product(shape->dims, op->summed_axes, shape->rank);
  op->product = (tfrt_product){.dtype = TFRT_FLOAT32,
                               .depth = depth,
                               .columns = columns,
                               .a = {NULL, depth, 1},
                               .b = {tfrt_node_constant(node, 1)->data, 1, 1},
                               .c_stride = columns};
  if (!tfrt_weights_are_worth_packing(depth, columns)) return NULL;
  op->product.weights = &op->weights;
  return tfrt_weights_prepare(node, tfrt_matrix_view(depth, columns, is_transposed), &op->weights);
}

static TFRT_ALWAYS_INLINE tfrt_status find_shape(const dense *op, const tfrt_tensor *x,
                                                 tfrt_shape *out_shape) {
  int summed = op->summed_axes, kept = x->rank - summed;
  TFRT_REQUIRE(op->allows_more_axes ? x->rank >= op->input_rank : x->rank == op->input_rank,
               "the input has shape %s; expected %s%d dimensions", TFRT_SHAPE_TEXT(x),
               op->allows_more_axes ? "at least " : "", op->input_rank);
  TFRT_REQUIRE(tfrt_dims_equal(summed, x->dims + kept, summed, op->shape.dims),
               "cannot multiply shapes %s and %s: expected the first to end in %s",
               TFRT_SHAPE_TEXT(x), TFRT_SHAPE_TEXT(&op->shape),
               tfrt_dims_format(summed, op->shape.dims).text);
  tfrt_tensor_get_shape(x, out_shape);
  out_shape->rank = kept;
  return tfrt_shape_append(out_shape, op->shape.dims + summed, op->shape.rank - summed);
}

static TFRT_ALWAYS_INLINE tfrt_product product_of(const dense *op, const tfrt_tensor *x, void *c) {
  tfrt_product product = op->product;
  product.rows = (size_t)tfrt_dims_product(x->dims, 0, x->rank - op->summed_axes);
  product.a.data = x->data;
  product.c = c;
  return product;
}

static tfrt_status dense_run(const void *state, tfrt_context *context) {
  const dense *op = state;
  const tfrt_tensor *x = tfrt_input(context, 0);
  tfrt_shape shape;
  TFRT_TRY(find_shape(op, x, &shape));
  tfrt_result result = {.dtype = TFRT_FLOAT32,
                        .compute_dtype = TFRT_FLOAT32,
                        .shape = &shape,
                        .fusion = &op->fusion,
                        .channels = op->product.columns};
  TFRT_TRY(tfrt_result_open(context, &result));
  tfrt_product product = product_of(op, x, result.data);
  product.epilogue = result.epilogue;
  TFRT_TRY(tfrt_product_run(context, &product));
  return tfrt_result_close(context, &result);
}

static bool dense_tape(const void *state, tfrt_taping *taping) {
  const dense *op = state;
  const tfrt_tensor *x = tfrt_taped_input(taping, 0);
  tfrt_shape shape;
  tfrt_product product = product_of(op, x, tfrt_taped_output(taping, 0)->data);
  return !find_shape(op, x, &shape) &&
         tfrt_taped_epilogue(taping, &op->fusion, &shape, &product.epilogue) &&
         tfrt_product_tape(taping, &product);
}

const tfrt_kernel_def tfrt_dense_kernels[] = {
    {.op = "fused.Dense",
     .state_size = sizeof(dense),
     .prepare = dense_prepare,
     .run = dense_run,
     .tape = dense_tape},
    {0},
};
