/* Joins a fused pointwise convolution to the depthwise one that alone reads it. */
#include "compiler/pass.h"

enum { MAX_OPERANDS = 8 };

static bool is_channels_last(const tfrt_op *op) {
  return op->result_count == 1 && op->operand_count >= 2 &&
         strcmp(tfrt_op_text(op, "data_format", ""), "NHWC") == 0;
}

static bool all_equal(const tfrt_op *op, const char *name, size_t count, int64_t value) {
  const tfrt_attr *list = tfrt_op_attr(op, name, TFRT_ATTR_LIST);
  if (!list || list->list.count < count) return false;
  for (size_t i = 0; i < count; i++) {
    if (list->list.items[i].kind != TFRT_ATTR_INT || list->list.items[i].integer != value)
      return false;
  }
  return true;
}

static bool is_pointwise(const tfrt_op *op) {
  if (!tfrt_op_is(op, "fused.Conv2D") || !is_channels_last(op)) return false;
  for (size_t i = 1; i < op->operand_count; i++) {
    if (!tfrt_value_constant(tfrt_op_operand(op, i))) return false; /* An addend. */
  }
  const tfrt_tensor *filter = tfrt_value_constant(tfrt_op_operand(op, 1));
  bool has_one_tap = filter->rank == 4 ? filter->dims[0] == 1 && filter->dims[1] == 1
                                       : all_equal(op, "packed_shape", 2, 1);
  return has_one_tap && all_equal(op, "strides", 4, 1) && all_equal(op, "explicit_paddings", 8, 0);
}

static tfrt_status join(tfrt_module *module, tfrt_op *pointwise, tfrt_op *depthwise) {
  tfrt_value *operands[MAX_OPERANDS] = {tfrt_op_operand(pointwise, 0)};
  size_t count = 1;
  for (; count < depthwise->operand_count; count++)
    operands[count] = tfrt_op_operand(depthwise, count);
  for (size_t i = 1; i < pointwise->operand_count; i++)
    operands[count++] = tfrt_op_operand(pointwise, i);
  TFRT_TRY(tfrt_op_set_attr(module, depthwise, "first", tfrt_dict_attr(pointwise->attrs)));
  TFRT_TRY(tfrt_op_set_attr(module, depthwise, "first_operands",
                            tfrt_int_attr((int64_t)pointwise->operand_count - 1)));
  TFRT_TRY(tfrt_op_set_operands(module, depthwise, operands, count));
  /* An error is most likely about the input of the first. */
  depthwise->location = pointwise->location;
  tfrt_op_erase(pointwise);
  return tfrt_op_rename(module, depthwise, "fused.ExpandedDepthwiseConv");
}

tfrt_status tfrt_fuse_expansions(tfrt_compilation *compilation) {
  if (!TFRT_MODULE_HAS(compilation->module, "fused.DepthwiseConv2dNative")) return NULL;
  TFRT_FOR_EACH_NESTED_OP (op, &compilation->module->body) {
    if (!tfrt_op_is(op, "fused.DepthwiseConv2dNative") || !is_channels_last(op)) continue;
    tfrt_op *pointwise = tfrt_op_operand(op, 0)->producer;
    if (is_pointwise(pointwise) && tfrt_value_only_user(pointwise->results) == op &&
        op->operand_count + pointwise->operand_count - 1 <= MAX_OPERANDS) {
      TFRT_TRY(join(compilation->module, pointwise, op));
    }
  }
  return NULL;
}
