/* Raises "stablehlo.dot_general" to a matrix product, on integers where its types allow that. */
#include <math.h>

#include "compiler/raise/quantized.h"
#include "compiler/raise/stablehlo.h"

/* One operand, and the parts that its dimensions play. */
typedef struct {
  tfrt_value *value;
  tfrt_shape shape, batch, contracted, free;
} side;

static tfrt_status read_side(const tfrt_op *op, size_t index, side *out) {
  static const char *const fields[2][2] = {
      {"lhs_batching_dimensions", "lhs_contracting_dimensions"},
      {"rhs_batching_dimensions", "rhs_contracting_dimensions"}};
  out->value = tfrt_op_operand(op, index);
  TFRT_TRY(tfrt_hlo_shape(out->value, &out->shape));
  TFRT_TRY(tfrt_hlo_field(op, "dot_dimension_numbers", fields[index][0], &out->batch));
  TFRT_TRY(tfrt_hlo_field(op, "dot_dimension_numbers", fields[index][1], &out->contracted));
  uint64_t taken = 0;
  TFRT_TRY(tfrt_hlo_take_axes(&out->batch, out->shape.rank, &taken));
  TFRT_TRY(tfrt_hlo_take_axes(&out->contracted, out->shape.rank, &taken));
  out->free.rank = 0;
  for (int axis = 0; axis < out->shape.rank; axis++) {
    if (!(taken >> axis & 1)) out->free.dims[out->free.rank++] = axis;
  }
  return NULL;
}

static bool sizes_agree(const side *left, const tfrt_shape *left_axes, const side *right,
                        const tfrt_shape *right_axes) {
  bool agree = left_axes->rank == right_axes->rank;
  for (int i = 0; agree && i < left_axes->rank; i++) {
    agree = left->shape.dims[left_axes->dims[i]] == right->shape.dims[right_axes->dims[i]];
  }
  return agree;
}

static tfrt_status append_sizes(tfrt_shape *shape, const side *operand, const tfrt_shape *axes) {
  for (int i = 0; i < axes->rank; i++)
    TFRT_TRY(tfrt_shape_push(shape, operand->shape.dims[axes->dims[i]]));
  return NULL;
}

/* Makes a matrix of `value`, or a stack of them if there are batch dimensions. */
static tfrt_value *build_matrices(tfrt_builder *builder, tfrt_value *value, const side *operand,
                                  const tfrt_shape *rows, const tfrt_shape *columns) {
  const tfrt_shape *groups[] = {&operand->batch, rows, columns};
  tfrt_shape order = {0};
  int64_t dims[] = {1, 1, 1};
  for (size_t i = 0; i < TFRT_COUNT_OF(groups); i++) {
    for (int j = 0; j < groups[i]->rank; j++) {
      order.dims[order.rank++] = groups[i]->dims[j];
      dims[i] *= operand->shape.dims[groups[i]->dims[j]];
    }
  }
  int skipped = !operand->batch.rank;
  value = tfrt_hlo_transpose(builder, value, &order);
  bool is_shaped = rows->rank == 1 && columns->rank == 1 && operand->batch.rank <= 1;
  return is_shaped ? value : tfrt_hlo_reshape(builder, value, 3 - skipped, dims + skipped);
}

/* The result's dimension that an operand's `axis` becomes; -1 if it is contracted. */
static int result_axis(const side *operand, int axis, int first_free) {
  for (int i = 0; i < operand->batch.rank; i++) {
    if (operand->batch.dims[i] == axis) return i;
  }
  for (int i = 0; i < operand->free.rank; i++) {
    if (operand->free.dims[i] == axis) return first_free + i;
  }
  return -1;
}

/* Whether the result is an int32 whose scales are the products of the operands'. `out_types` then
 * has the quantisations of the two operands and of the result. */
static bool is_integer_product(tfrt_builder *builder, const tfrt_op *op, const side *sides,
                               tfrt_quantization *out_types) {
  const tfrt_type types[] = {sides[0].value->type, sides[1].value->type, op->results->type};
  for (int i = 0; i < 3; i++) {
    if (!tfrt_type_is_quantized(types[i]) ||
        !tfrt_quantization_of(builder, types[i], &out_types[i]))
      return false;
  }
  const tfrt_quantization *result = &out_types[2];
  if (result->low != INT32_MIN || result->high != INT32_MAX) return false;
  for (int i = 0; i < 2; i++) {
    int first_free = sides[0].batch.rank + (i ? sides[0].free.rank : 0);
    bool is_aligned = result->axis >= 0 && out_types[i].count == result->count &&
                      result_axis(&sides[i], out_types[i].axis, first_free) == result->axis;
    if (tfrt_element_size(out_types[i].storage) > 1 || (out_types[i].axis >= 0 && !is_aligned))
      return false;
  }
  for (size_t i = 0; i < result->count; i++) {
    double product =
        out_types[0].scales[i % out_types[0].count] * out_types[1].scales[i % out_types[1].count];
    if (fabs(product - result->scales[i]) > 1e-6 * product)
      return false; /* Scales are often floats. */
  }
  return true;
}

/* The dtype in which the products are summed, when they are not of quantised integers. */
static tfrt_dtype summing_dtype(const tfrt_value *left, tfrt_type result) {
  if (tfrt_type_is_quantized(result)) return left->type.dtype;
  if (!tfrt_dtype_in(result.dtype, TFRT_INTEGER_TYPES | TFRT_ONLY(TFRT_BOOL))) return result.dtype;
  return tfrt_element_size(result.dtype) == 8 ? TFRT_INT64 : TFRT_INT32;
}

tfrt_status tfrt_raise_dot_general(tfrt_builder *builder, tfrt_op *op) {
  side sides[2];
  const side *left = &sides[0], *right = &sides[1];
  for (size_t i = 0; i < 2; i++) TFRT_TRY(read_side(op, i, &sides[i]));
  TFRT_REQUIRE(sizes_agree(left, &left->batch, right, &right->batch) &&
                   sizes_agree(left, &left->contracted, right, &right->contracted),
               "the batching and contracting dimensions of %s and %s differ",
               TFRT_SHAPE_TEXT(&left->shape), TFRT_SHAPE_TEXT(&right->shape));
  tfrt_shape shape = {0};
  TFRT_TRY(append_sizes(&shape, left, &left->batch));
  TFRT_TRY(append_sizes(&shape, left, &left->free));
  TFRT_TRY(append_sizes(&shape, right, &right->free));

  tfrt_quantization types[3];
  bool is_integer = is_integer_product(builder, op, sides, types);
  tfrt_value *values[2];
  for (size_t i = 0; i < 2; i++) {
    if (is_integer) {
      values[i] = tfrt_build_with_zero_points(
          builder, "tf.Sub", tfrt_build_cast(builder, sides[i].value, TFRT_INT32), &types[i]);
    } else {
      values[i] = tfrt_build_dequantize(builder, sides[i].value);
      values[i] = tfrt_build_cast(builder, values[i], summing_dtype(values[0], op->results->type));
    }
  }
  values[0] = build_matrices(builder, values[0], left, &left->free, &left->contracted);
  values[1] = build_matrices(builder, values[1], right, &right->contracted, &right->free);
  tfrt_value *product = tfrt_build_alike(
      builder, left->batch.rank ? "tf.BatchMatMulV2" : "tf.MatMul", (tfrt_values){values, 2});
  if (left->free.rank != 1 || right->free.rank != 1 || left->batch.rank > 1)
    product = tfrt_hlo_reshape(builder, product, shape.rank, shape.dims);
  return tfrt_hlo_replace(builder, op,
                          is_integer
                              ? tfrt_build_with_zero_points(builder, "tf.AddV2", product, &types[2])
                              : tfrt_build_quantize(builder, product, op->results->type));
}
