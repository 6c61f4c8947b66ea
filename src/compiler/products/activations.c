/* Recognises the activations that an epilogue can apply. */
#include "compiler/products/activations.h"

#include <math.h>

#include "ir/op_def.h"

/* A float32 constant that changes no shape. */
static bool read_scalar(const tfrt_value *value, int rank, double *out_scalar) {
  const tfrt_tensor *constant = tfrt_value_constant(value);
  if (!constant || constant->dtype != TFRT_FLOAT32 || constant->count != 1 ||
      constant->rank > rank) {
    return false;
  }
  *out_scalar = *(const float *)constant->data;
  return !isnan(*out_scalar);
}

static bool is_simple(const tfrt_op *op, size_t operand_count) {
  return op && op->operand_count == operand_count && op->result_count == 1 &&
         op->results->type.dtype == TFRT_FLOAT32;
}

static const tfrt_value *other_operand(const tfrt_op *op, const tfrt_value *x) {
  return tfrt_op_operand(op, tfrt_op_operand(op, 0) == x);
}

static bool read_bounds(const tfrt_op *op, const tfrt_value *x, int rank, double *low,
                        double *high) {
  *low = -INFINITY;
  *high = INFINITY;
  if (is_simple(op, 1)) {
    *low = 0;
    if (tfrt_op_is(op, "tf.Relu6")) *high = 6;
    return tfrt_op_is(op, "tf.Relu") || tfrt_op_is(op, "tf.Relu6");
  }
  if (!is_simple(op, 2)) return false;
  const tfrt_value *other = other_operand(op, x);
  if (tfrt_op_is(op, "tf.Maximum")) return read_scalar(other, rank, low);
  return tfrt_op_is(op, "tf.Minimum") && read_scalar(other, rank, high);
}

static bool keeps_zeros(const tfrt_op *op) {
  static const char *const names[] = {"tf.Reshape",
                                      "tf.Squeeze",
                                      "tf.ExpandDims",
                                      "tf.MaxPool",
                                      "tf.Minimum",
                                      "tf.Pad",
                                      "tf.ConcatV2",
                                      "tf.FakeQuantWithMinMaxVars",
                                      "tf.FakeQuantWithMinMaxArgs"};
  for (size_t i = 0; op && op->operand_count && i < TFRT_COUNT_OF(names); i++) {
    if (tfrt_op_is(op, names[i])) return true;
  }
  return false;
}

bool tfrt_is_rectified(const tfrt_value *x) {
  enum { MOST_OPS_BETWEEN = 4 };
  const tfrt_op *op = x->producer;
  for (int i = 0; i < MOST_OPS_BETWEEN && keeps_zeros(op); i++)
    op = tfrt_op_operand(op, 0)->producer;
  double low, high;
  return op && op->operand_count &&
         read_bounds(op, tfrt_op_operand(op, 0), TFRT_MAX_RANK, &low, &high) && low == 0;
}

static tfrt_activation absorb_clamps(tfrt_value *x, int rank) {
  tfrt_activation clamp = {TFRT_ACTIVATION_NONE, -INFINITY, INFINITY};
  double low, high;
  for (tfrt_op *op; read_bounds(op = tfrt_value_only_user(x), x, rank, &low, &high);) {
    clamp.kind = TFRT_ACTIVATION_CLAMP;
    clamp.low = (float)fmin(fmax(clamp.low, low), high);
    clamp.high = (float)fmin(fmax(clamp.high, low), high);
    tfrt_op_replace(op, &x);
  }
  return clamp;
}

static tfrt_activation absorb_one_op(tfrt_value *x) {
  tfrt_op *op = tfrt_value_only_user(x);
  tfrt_activation found = {TFRT_ACTIVATION_NONE};
  if (!is_simple(op, 1)) return found;
  if (tfrt_op_is(op, "tf.Elu")) found.kind = TFRT_ACTIVATION_ELU;
  if (tfrt_op_is(op, "tf.Tanh")) found.kind = TFRT_ACTIVATION_TANH;
  if (tfrt_op_is(op, "tf.Sigmoid")) found.kind = TFRT_ACTIVATION_SIGMOID;
  if (tfrt_op_is(op, "fused.gelu")) found.kind = TFRT_ACTIVATION_GELU;
  if (tfrt_op_is(op, "fused.gelu_tanh")) found.kind = TFRT_ACTIVATION_GELU_TANH;
  const tfrt_attr *alpha = tfrt_op_attr_or_default(op, "alpha");
  if (tfrt_op_is(op, "tf.LeakyRelu") && alpha && alpha->kind == TFRT_ATTR_FLOAT) {
    found = (tfrt_activation){TFRT_ACTIVATION_LEAKY_RELU, .alpha = (float)alpha->real};
  }
  if (found.kind != TFRT_ACTIVATION_NONE) tfrt_op_replace(op, &x);
  return found;
}

/* x * sigmoid(x), where tf.nn.silu first multiplies the second x by one. */
static tfrt_activation absorb_swish(tfrt_value *x, int rank) {
  const tfrt_use *first = x->uses, *second = first ? first->next : NULL;
  for (int swap = 0; second && !second->next && swap < 2; swap++) {
    tfrt_op *gate = (swap ? first : second)->user, *product = (swap ? second : first)->user;
    tfrt_op *by_one = NULL;
    double factor;
    if (is_simple(gate, 2) && tfrt_op_is(gate, "tf.Mul") &&
        read_scalar(other_operand(gate, x), rank, &factor) && factor == 1) {
      by_one = gate;
      gate = tfrt_value_only_user(by_one->results);
    }
    if (is_simple(gate, 1) && tfrt_op_is(gate, "tf.Sigmoid") && is_simple(product, 2) &&
        tfrt_op_is(product, "tf.Mul") && tfrt_value_only_user(gate->results) == product) {
      tfrt_op_replace(product, &x);
      tfrt_op_erase(gate);
      if (by_one) tfrt_op_erase(by_one);
      return (tfrt_activation){TFRT_ACTIVATION_SWISH};
    }
  }
  return (tfrt_activation){TFRT_ACTIVATION_NONE};
}

tfrt_activation tfrt_activation_absorb(tfrt_value *x, int rank) {
  tfrt_activation found = absorb_clamps(x, rank);
  if (!found.kind) found = absorb_one_op(x);
  return found.kind ? found : absorb_swish(x, rank);
}
