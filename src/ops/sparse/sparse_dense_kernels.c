/* Ops that make a dense tensor from a sparse one. */
#include <inttypes.h>

#include "ops/array/elements.h"
#include "ops/array/strided_copy.h"
#include "ops/index/indices.h"
#include "ops/index/scatter.h"
#include "ops/math/binary.h"
#include "ops/math/unary.h"
#include "ops/math/working.h"
#include "ops/prepare.h"
#include "ops/sparse/sparse.h"

static tfrt_status to_dense_run(const void *state, tfrt_context *context) {
  bool checks_order = *(const bool *)state;
  const tfrt_tensor *indices = tfrt_input(context, 0), *values = tfrt_input(context, 2);
  tfrt_shape shape;
  TFRT_REQUIRE_RANK(tfrt_input(context, 1), 1, "output_shape");
  TFRT_REQUIRE_RANK(tfrt_input(context, 3), 0, "default_value");
  TFRT_TRY(tfrt_tensor_to_shape(tfrt_input(context, 1), "output_shape", &shape));
  TFRT_REQUIRE(indices->rank <= 2 && (indices->rank == 2 ? indices->dims[1] : 1) == shape.rank,
               "sparse_indices of shape %s do not suit an output of shape %s",
               TFRT_SHAPE_TEXT(indices), TFRT_SHAPE_TEXT(&shape));
  int64_t count = indices->rank ? indices->dims[0] : 1, *places;
  TFRT_REQUIRE(values->rank == 0 || (values->rank == 1 && values->count == count),
               "sparse_values must be a scalar or have shape [%" PRId64 "], but has shape %s",
               count, TFRT_SHAPE_TEXT(values));
  tfrt_tensor *result;
  TFRT_TRY(tfrt_output(context, 0, values->dtype, shape.rank, shape.dims, &result));
  TFRT_TRY(tfrt_flatten_indices(context, indices, count, shape.rank, shape.dims, false, &places));
  tfrt_fill_tensor(context, result, tfrt_input(context, 3)->data);
  size_t size = tfrt_element_size(values->dtype);
  for (int64_t i = 0; i < count; i++) {
    TFRT_REQUIRE(!checks_order || i == 0 || places[i] > places[i - 1], "indices[%" PRId64 "] is %s",
                 i, places[i] == places[i - 1] ? "repeated" : "out of order");
    tfrt_move(tfrt_element_at(result, places[i]), tfrt_element_at(values, values->rank ? i : 0),
              size);
  }
  return NULL;
}

typedef struct {
  bool adjoint_a, adjoint_b;
  tfrt_dtype working; /* Halves are summed as float32. */
  tfrt_binary multiply, add;
  tfrt_unary conjugate; /* Only for complex numbers. */
} matmul;

static tfrt_status matmul_prepare(tfrt_node *node, void *state) {
  matmul *op = state;
  op->adjoint_a = tfrt_node_bool(node, "adjoint_a");
  op->adjoint_b = tfrt_node_bool(node, "adjoint_b");
  tfrt_dtype dtype = tfrt_node_dtype(node, "T");
  if (tfrt_dtype_in(dtype, TFRT_HALF_TYPES)) dtype = TFRT_FLOAT32;
  op->working = dtype;
  if (tfrt_dtype_in(dtype, TFRT_COMPLEX_TYPES)) {
    TFRT_TRY(tfrt_unary_init(&op->conjugate, TFRT_UNARY_CONJ, dtype, tfrt_node_isa(node)));
  }
  TFRT_TRY(tfrt_binary_init(&op->multiply, TFRT_BINARY_MUL, dtype, tfrt_node_isa(node)));
  return tfrt_binary_init(&op->add, TFRT_BINARY_ADD, dtype, tfrt_node_isa(node));
}

static void add_scaled(float *restrict sum, const float *restrict row, float scale, size_t count) {
  for (size_t i = 0; i < count; i++) sum[i] += scale * row[i];
}

/* The elements in the working dtype and, for an adjoint, conjugated. */
static tfrt_status read_factor(const matmul *op, tfrt_context *context, const tfrt_tensor *factor,
                               bool is_adjoint, const void **out_data) {
  if (!is_adjoint || !tfrt_dtype_in(op->working, TFRT_COMPLEX_TYPES) || !factor->count) {
    return tfrt_working_input(context, factor, op->working, out_data);
  }
  void *copy = tfrt_scratch(context, (size_t)factor->count, tfrt_element_size(op->working));
  if (!copy) return tfrt_out_of_memory();
  tfrt_unary_apply(&op->conjugate, (size_t)factor->count, factor->data, copy);
  *out_data = copy;
  return NULL;
}

static tfrt_status matmul_run(const void *state, tfrt_context *context) {
  const matmul *op = state;
  const tfrt_tensor *b = tfrt_input(context, 3);
  tfrt_sparse a;
  TFRT_TRY(tfrt_sparse_input(context, 0, 1, &a));
  TFRT_REQUIRE(a.rank == 2 && b->rank == 2 && a.dims[!op->adjoint_a] == b->dims[op->adjoint_b],
               "cannot multiply %s%s by %s%s", TFRT_SHAPE_TEXT(&a),
               op->adjoint_a ? " transposed" : "", TFRT_SHAPE_TEXT(b),
               op->adjoint_b ? " transposed" : "");
  int64_t dims[2] = {a.dims[op->adjoint_a], b->dims[!op->adjoint_b]};
  tfrt_tensor *result;
  TFRT_TRY(tfrt_output_zeros(context, 0, b->dtype, 2, dims, &result));
  if (!result->count || !b->count) return NULL;

  size_t width = (size_t)dims[1], size = tfrt_element_size(op->working);
  const void *values, *rows;
  void *sums;
  TFRT_TRY(read_factor(op, context, a.values, op->adjoint_a, &values));
  TFRT_TRY(read_factor(op, context, b, op->adjoint_b, &rows));
  TFRT_TRY(tfrt_working_output(context, result, op->working, &sums));
  if (sums != result->data) memset(sums, 0, (size_t)result->count * size);
  char *product = tfrt_scratch(context, width + (op->adjoint_b ? (size_t)b->count : 0), size);
  if (!product) return tfrt_out_of_memory();
  if (op->adjoint_b) {
    tfrt_transpose(context, product + width * size, rows, size, 2, b->dims, (int[]){1, 0});
    rows = product + width * size;
  }
  for (int64_t i = 0; i < a.count; i++) {
    int64_t at[2] = {tfrt_tensor_int_at(a.indices, 2 * i),
                     tfrt_tensor_int_at(a.indices, 2 * i + 1)};
    TFRT_REQUIRE(at[0] >= 0 && at[0] < a.dims[0] && at[1] >= 0 && at[1] < a.dims[1],
                 "a_indices[%" PRId64 "] = %s is outside shape %s", i, tfrt_dims_format(2, at).text,
                 TFRT_SHAPE_TEXT(&a));
    void *sum = (char *)sums + (size_t)at[op->adjoint_a] * width * size;
    const void *row = (const char *)rows + (size_t)at[!op->adjoint_a] * width * size;
    if (op->working == TFRT_FLOAT32) {
      add_scaled(sum, row, ((const float *)values)[i], width);
    } else {
      tfrt_binary_apply(&op->multiply, width, row, (const char *)values + (size_t)i * size, product,
                        TFRT_REPEAT_B);
      tfrt_binary_apply(&op->add, width, sum, product, sum, TFRT_REPEAT_NONE);
    }
  }
  tfrt_working_finish(result, op->working, sums);
  return NULL;
}

static tfrt_status dense_add_run(const void *state, tfrt_context *context) {
  (void)state;
  const tfrt_tensor *indices = tfrt_input(context, 0), *dense = tfrt_input(context, 3);
  tfrt_shape shape;
  TFRT_TRY(tfrt_tensor_to_shape(tfrt_input(context, 2), "a_shape", &shape));
  TFRT_REQUIRE(tfrt_dims_equal(shape.rank, shape.dims, dense->rank, dense->dims),
               "the sparse tensor has shape %s, but the dense one %s", TFRT_SHAPE_TEXT(&shape),
               TFRT_SHAPE_TEXT(dense));
  TFRT_REQUIRE_RANK(indices, 2, "a_indices");
  TFRT_REQUIRE_RANK(tfrt_input(context, 1), 1, "a_values");
  tfrt_tensor *result;
  TFRT_TRY(tfrt_output_copy(context, 0, 3, &result));
  return tfrt_scatter_nd(context, TFRT_SCATTER_ADD, result, indices, tfrt_input(context, 1), false);
}

const tfrt_kernel_def tfrt_sparse_dense_kernels[] = {
    {.op = "SparseToDense", TFRT_BOOL_ATTR_STATE("validate_indices"), .run = to_dense_run},
    {.op = "SparseTensorDenseMatMul", .dtypes = TFRT_NUMBER_TYPES, TFRT_KERNEL_OF(matmul)},
    {.op = "SparseTensorDenseAdd", .dtypes = TFRT_NUMBER_TYPES, .run = dense_add_run},
    {0},
};
