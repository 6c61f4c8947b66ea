/* Takes away the reshaping around a dense layer, which hides its bias, residual and activation from
 * fuse-products.
 *
 * tf.tensordot flattens its input to a matrix, by sizes that it works out from the input's shape,
 * and restores the leading axes afterwards. That is one Einsum. And where a layer's result is cut
 * into heads before its bias is added, the two change places. */
#include "compiler/arithmetic.h"
#include "compiler/pass.h"
#include "ir/op_def.h"
#include "tensor/values.h"

enum { MOST_AXES = 8 };

/* Whether an operand is the constant vector first, first + 1, ... of `count` integers; or, for a
 * count of 0, the scalar `first`. */
static bool counts_up(const tfrt_op *op, size_t operand, int64_t first, int count) {
  const tfrt_tensor *found = tfrt_index_constant(tfrt_op_operand(op, operand));
  if (!found || found->rank != (count > 0) || found->count != TFRT_MAX(count, 1)) return false;
  for (int64_t i = 0; i < found->count; i++) {
    if (tfrt_tensor_int_at(found, i) - i != first) return false;
  }
  return true;
}

/* Whether `value` holds the sizes of `count` axes of `x`, from `first` on. */
static bool are_sizes(const tfrt_value *value, const tfrt_value *x, int first, int count) {
  const tfrt_op *gather = tfrt_made_by(value, "tf.GatherV2", 3);
  const tfrt_op *shape = gather ? tfrt_made_by(tfrt_op_operand(gather, 0), "tf.Shape", 1) : NULL;
  return shape && tfrt_op_operand(shape, 0) == x && counts_up(gather, 1, first, count) &&
         counts_up(gather, 2, 0, 0) && tfrt_int_or(gather, "batch_dims", -1) == 0;
}

static bool is_size_product(const tfrt_value *value, const tfrt_value *x, int first, int count) {
  const tfrt_op *op = tfrt_made_by(value, "tf.Prod", 2);
  return op && are_sizes(tfrt_op_operand(op, 0), x, first, count) &&
         (counts_up(op, 1, 0, 1) || counts_up(op, 1, 0, 0)) && tfrt_flag_is(op, "keep_dims", false);
}

/* If `matrix` is some x with all axes but the last made one, x and its rank; else NULL. */
static tfrt_value *flattened_in(const tfrt_value *matrix, int *out_rank) {
  const tfrt_op *reshape = tfrt_computed_by(matrix, "tf.Reshape");
  if (!reshape) return NULL;
  const tfrt_op *transpose = tfrt_computed_by(tfrt_op_operand(reshape, 0), "tf.Transpose");
  const tfrt_op *sizes = tfrt_made_by(tfrt_op_operand(reshape, 1), "tf.Pack", 2);
  const tfrt_tensor *order = transpose ? tfrt_index_constant(tfrt_op_operand(transpose, 1)) : NULL;
  if (!sizes || !order || order->count < 2 || order->count > MOST_AXES) return NULL;
  tfrt_value *x = tfrt_op_operand(transpose, 0);
  int rank = *out_rank = (int)order->count;
  bool matches = counts_up(transpose, 1, 0, rank) && tfrt_int_or(sizes, "axis", -1) == 0 &&
                 is_size_product(tfrt_op_operand(sizes, 0), x, 0, rank - 1) &&
                 is_size_product(tfrt_op_operand(sizes, 1), x, rank - 1, 1);
  return matches ? x : NULL;
}

/* The constant matrix by which `product` multiplies its first operand as it lies, else NULL. */
static const tfrt_tensor *weights_of(const tfrt_op *product) {
  if (!product) return NULL;
  bool is_plain = tfrt_op_is(product, "tf.MatMul");
  const tfrt_tensor *weights = tfrt_value_constant(tfrt_op_operand(product, 1));
  bool fits = weights && weights->rank == 2 &&
              tfrt_flag_is(product, is_plain ? "transpose_a" : "adj_x", false) &&
              tfrt_flag_is(product, is_plain ? "transpose_b" : "adj_y", false);
  return fits ? weights : NULL;
}

static tfrt_status fold_flattening(tfrt_module *module, const tfrt_op *reshape) {
  const tfrt_op *product = tfrt_computed_by(tfrt_op_operand(reshape, 0), "tf.MatMul");
  const tfrt_op *sizes = tfrt_made_by(tfrt_op_operand(reshape, 1), "tf.ConcatV2", 3);
  const tfrt_tensor *weights = weights_of(product);
  if (!weights || !sizes || !tfrt_value_only_user(product->results)) return NULL;
  int rank;
  tfrt_value *x = flattened_in(tfrt_op_operand(product, 0), &rank);
  if (!x || !are_sizes(tfrt_op_operand(sizes, 0), x, 0, rank - 1) ||
      !counts_up(sizes, 1, weights->dims[1], 1) || !counts_up(sizes, 2, 0, 0)) {
    return NULL;
  }
  static const char *const equations[MOST_AXES + 1] = {[2] = "ay,yz->az",
                                                       [3] = "aby,yz->abz",
                                                       [4] = "abcy,yz->abcz",
                                                       [5] = "abcdy,yz->abcdz",
                                                       [6] = "abcdey,yz->abcdez",
                                                       [7] = "abcdefy,yz->abcdefz",
                                                       [8] = "abcdefgy,yz->abcdefgz"};
  tfrt_value *operands[] = {x, tfrt_op_operand(product, 1)};
  tfrt_named_attr attrs[] = {{"N", tfrt_int_attr(2)},
                             {"equation", tfrt_string_attr(equations[rank])}};
  return tfrt_recompute(module, reshape->results,
                        (tfrt_op_spec){"tf.Einsum", operands, 2, .attrs = {attrs, 2}});
}

static bool ends_in(const tfrt_tensor *sizes, const tfrt_tensor *bias) {
  if (sizes->rank != 1 || sizes->count < bias->rank) return false;
  for (int i = 0; i < bias->rank; i++) {
    if (tfrt_tensor_int_at(sizes, sizes->count - bias->rank + i) != bias->dims[i]) return false;
  }
  return true;
}

static tfrt_status add_before_reshaping(tfrt_module *module, tfrt_op *reshape) {
  tfrt_value *result = tfrt_op_operand(reshape, 0);
  const tfrt_op *product = tfrt_computed_by(result, "tf.BatchMatMulV2");
  const tfrt_tensor *weights =
      weights_of(product ? product : tfrt_computed_by(result, "tf.MatMul"));
  const tfrt_tensor *sizes = tfrt_index_constant(tfrt_op_operand(reshape, 1));
  tfrt_op *sum = tfrt_value_only_user(reshape->results);
  if (!weights || !sizes || !sum || sum->result_count != 1) return NULL;
  const tfrt_value *addend = tfrt_partner_in(sum->results, "tf.AddV2", reshape->results);
  tfrt_tensor *bias = addend ? tfrt_value_constant(addend) : NULL, *flat;
  if (!bias || bias->count != weights->dims[1] || !ends_in(sizes, bias)) return NULL;
  tfrt_value *operands[2] = {result};
  TFRT_TRY(tfrt_tensor_view(tfrt_memory_pool(module->arena.memory), bias, 0, bias->dtype, 1,
                            &bias->count, &flat));
  TFRT_TRY(tfrt_const_create_before(module, reshape, flat, &operands[1]));
  tfrt_op_move_before(sum, reshape);
  tfrt_value_replace(sum->results, reshape->results);
  tfrt_op_set_operand(reshape, 0, sum->results);
  return tfrt_op_set_operands(module, sum, operands, 2);
}

tfrt_status tfrt_fold_tensordot(tfrt_compilation *compilation) {
  if (!TFRT_MODULE_HAS(compilation->module, "tf.MatMul", "tf.BatchMatMulV2")) return NULL;
  TFRT_FOR_EACH_NESTED_OP (op, &compilation->module->body) {
    if (op->result_count != 1 || !tfrt_computed_by(op->results, "tf.Reshape")) continue;
    TFRT_TRY(fold_flattening(compilation->module, op));
    TFRT_TRY(add_before_reshaping(compilation->module, op));
  }
  return NULL;
}
