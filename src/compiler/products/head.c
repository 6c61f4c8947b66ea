/* Folds Pad, and the SpaceToBatchND form of a dilation, into a convolution's window. */
#include "compiler/products/head.h"

#include "tensor/values.h"

/* Far below what a window can hold, so that sums of them fit too. */
enum { MAX_FOLDED = 1 << 20 };

/* Reads a constant of that shape, of small numbers that are not negative. `columns` is 0 for a
 * vector. */
static bool read_sizes(const tfrt_op *op, size_t operand, int rows, int columns, int64_t *out) {
  const tfrt_tensor *constant = tfrt_value_constant(tfrt_op_operand(op, operand));
  if (!constant || !tfrt_dtype_in(constant->dtype, TFRT_INDEX_TYPES) ||
      !tfrt_dims_equal(constant->rank, constant->dims, columns ? 2 : 1,
                       (int64_t[]){rows, columns})) {
    return false;
  }
  for (int64_t i = 0; i < constant->count; i++) {
    out[i] = tfrt_tensor_int_at(constant, i);
    if (out[i] < 0 || out[i] > MAX_FOLDED) return false;
  }
  return true;
}

static bool is_op(const tfrt_op *op, const char *name, size_t operand_count) {
  return tfrt_op_has_form(op, name, operand_count) &&
         tfrt_op_operand(op, 0)->type.dtype == TFRT_FLOAT32;
}

static bool pads_with_zeros(const tfrt_op *op) {
  if (!is_op(op, "tf.PadV2", 3)) return is_op(op, "tf.Pad", 2);
  const tfrt_tensor *value = tfrt_value_constant(tfrt_op_operand(op, 2));
  return value && value->dtype == TFRT_FLOAT32 && value->rank == 0 && *(float *)value->data == 0;
}

void tfrt_absorb_padding(tfrt_op *conv, tfrt_window *window) {
  const tfrt_op *pad = tfrt_op_operand(conv, 0)->producer;
  int64_t pads[TFRT_WINDOW_AXES + 2][2];
  if (!pads_with_zeros(pad) || !read_sizes(pad, 1, window->spatial_rank + 2, 2, (int64_t *)pads))
    return;
  int channel_axis = tfrt_window_channel_axis(window), first = window->is_channels_first ? 2 : 1;
  if (pads[0][0] || pads[0][1] || pads[channel_axis][0] || pads[channel_axis][1]) return;
  tfrt_window_axis *axes = window->axes + TFRT_WINDOW_AXES - window->spatial_rank;
  for (int i = 0; i < window->spatial_rank; i++) {
    if (axes[i].before > MAX_FOLDED || axes[i].after > MAX_FOLDED) return;
  }
  for (int i = 0; i < window->spatial_rank; i++) {
    axes[i].before += pads[first + i][0];
    axes[i].after += pads[first + i][1];
  }
  tfrt_op_set_operand(conv, 0, tfrt_op_operand(pad, 0));
}

static bool is_plain(const tfrt_window *window) {
  for (int i = 0; i < TFRT_WINDOW_AXES; i++) {
    const tfrt_window_axis *axis = &window->axes[i];
    if (axis->stride != 1 || axis->dilation != 1 || axis->before || axis->after) return false;
  }
  return !window->pads_to_same && !window->is_channels_first;
}

static bool is_height_axis(int64_t axis) { return axis == 1 || axis == -3; }

/* Whether the two make a convolution in one dimension of one in two. */
static bool adds_and_drops_height(const tfrt_op *expand, const tfrt_op *squeeze) {
  if (!is_op(expand, "tf.ExpandDims", 2) || !is_op(squeeze, "tf.Squeeze", 1)) return false;
  const tfrt_tensor *added = tfrt_value_constant(tfrt_op_operand(expand, 1));
  const tfrt_attr *dropped = tfrt_op_attr(squeeze, "squeeze_dims", TFRT_ATTR_LIST);
  return tfrt_value_only_user(expand->results) && added && added->count == 1 &&
         tfrt_dtype_in(added->dtype, TFRT_INDEX_TYPES) &&
         is_height_axis(tfrt_tensor_int_at(added, 0)) && dropped && dropped->list.count == 1 &&
         dropped->list.items->kind == TFRT_ATTR_INT && is_height_axis(dropped->list.items->integer);
}

bool tfrt_absorb_blocks(tfrt_op *conv, tfrt_window *window,
                        int64_t out_paddings[TFRT_WINDOW_AXES]) {
  tfrt_op *first = conv, *last = conv;
  tfrt_op *split = tfrt_op_operand(conv, 0)->producer, *merge = tfrt_value_only_user(conv->results);
  int count = window->spatial_rank;
  if (count == 2 && adds_and_drops_height(split, merge)) {
    first = split;
    last = merge;
    split = tfrt_op_operand(first, 0)->producer;
    merge = tfrt_value_only_user(last->results);
    count = 1;
  }
  int64_t blocks[2][TFRT_WINDOW_AXES], pads[TFRT_WINDOW_AXES][2], crops[TFRT_WINDOW_AXES][2];
  if (!is_plain(window) || !is_op(split, "tf.SpaceToBatchND", 3) ||
      !is_op(merge, "tf.BatchToSpaceND", 3) || !read_sizes(split, 1, count, 0, blocks[0]) ||
      !read_sizes(split, 2, count, 2, (int64_t *)pads) ||
      !read_sizes(merge, 1, count, 0, blocks[1]) ||
      !read_sizes(merge, 2, count, 2, (int64_t *)crops)) {
    return false;
  }
  for (int i = 0; i < count; i++) {
    if (!blocks[0][i] || blocks[0][i] != blocks[1][i] || crops[i][0] > pads[i][0] ||
        crops[i][1] > pads[i][1]) {
      return false;
    }
  }
  memset(out_paddings, 0, TFRT_WINDOW_AXES * sizeof *out_paddings);
  for (int i = 0, at = TFRT_WINDOW_AXES - count; i < count; i++, at++) {
    window->axes[at].dilation = blocks[0][i];
    window->axes[at].before = pads[i][0] - crops[i][0];
    window->axes[at].after = pads[i][1] - crops[i][1];
    out_paddings[at] = pads[i][0] + pads[i][1];
  }
  tfrt_op_set_operand(first, 0, tfrt_op_operand(split, 0));
  tfrt_op_replace(merge, &last->results);
  return true;
}
