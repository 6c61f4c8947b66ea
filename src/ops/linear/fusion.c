/* Reads the attribute "fused_ops". */
#include "ops/linear/fusion.h"

#include <math.h>

static const char *const activation_names[] = {
    [TFRT_ACTIVATION_NONE] = "",
    [TFRT_ACTIVATION_CLAMP] = "Clamp",
    [TFRT_ACTIVATION_LEAKY_RELU] = "LeakyRelu",
    [TFRT_ACTIVATION_ELU] = "Elu",
    [TFRT_ACTIVATION_TANH] = "Tanh",
    [TFRT_ACTIVATION_SIGMOID] = "Sigmoid",
    [TFRT_ACTIVATION_SWISH] = "Swish",
    [TFRT_ACTIVATION_GELU] = "GeluExact",
    [TFRT_ACTIVATION_GELU_TANH] = "GeluApproximate",
};

const char *tfrt_activation_name(tfrt_activation_kind kind) { return activation_names[kind]; }

static bool read_activation(tfrt_node *node, tfrt_bytes name, tfrt_activation *out) {
  if (tfrt_bytes_is(name, "Relu") || tfrt_bytes_is(name, "Relu6")) {
    *out = (tfrt_activation){TFRT_ACTIVATION_CLAMP, .high = name.size == 4 ? INFINITY : 6};
    return true;
  }
  for (size_t kind = TFRT_ACTIVATION_CLAMP; kind < TFRT_COUNT_OF(activation_names); kind++) {
    if (tfrt_bytes_is(name, activation_names[kind])) out->kind = (tfrt_activation_kind)kind;
  }
  if (out->kind == TFRT_ACTIVATION_CLAMP) {
    out->low = tfrt_node_float(node, "low");
    out->high = tfrt_node_float(node, "high");
  }
  if (out->kind == TFRT_ACTIVATION_LEAKY_RELU)
    out->alpha = tfrt_node_float(node, "leakyrelu_alpha");
  return out->kind != TFRT_ACTIVATION_NONE;
}

tfrt_status tfrt_fusion_prepare(tfrt_node *node, tfrt_fusion *out_fusion) {
  *out_fusion = (tfrt_fusion){0};
  size_t count = 0, next = 0;
  const tfrt_attr *names = NULL;
  if (tfrt_node_has(node, "fused_ops")) {
    names = tfrt_node_list(node, "fused_ops", TFRT_ATTR_STRING, &count);
  }
  uint8_t inputs = 2;
  if (next < count && tfrt_bytes_is(names[next].string, "Mul")) {
    out_fusion->scale = inputs++;
    next++;
  }
  if (next < count && tfrt_bytes_is(names[next].string, "BiasAdd")) {
    out_fusion->bias = inputs++;
    next++;
  } else if (count && tfrt_bytes_is(names[0].string, "FusedBatchNorm")) {
    out_fusion->norm = inputs;
    out_fusion->epsilon = tfrt_node_float(node, "epsilon");
    inputs += 4;
    next++;
  }
  if (next < count && tfrt_bytes_is(names[next].string, "Add")) {
    out_fusion->addend = inputs++;
    next++;
  }
  if (next < count && read_activation(node, names[next].string, &out_fusion->activation)) next++;
  if (next < count) {
    return tfrt_status_create(TFRT_UNIMPLEMENTED, "fused_ops[%zu], \"%.*s\", cannot be fused there",
                              next, TFRT_BYTES_ARGS(names[next].string));
  }
  TFRT_REQUIRE(node->op->operand_count == inputs && node->op->result_count == 1,
               "the op has %zu inputs and %zu outputs; its fused_ops need %d and 1",
               node->op->operand_count, node->op->result_count, inputs);
  for (size_t i = 0; count && i <= inputs; i++) {
    tfrt_dtype dtype =
        i < inputs ? tfrt_node_input_dtype(node, i) : tfrt_node_output_dtype(node, 0);
    TFRT_REQUIRE(tfrt_dtype_in(dtype, TFRT_FLOAT_TYPES), "a fused op takes floats, not %s",
                 tfrt_dtype_name(dtype));
  }
  TFRT_REQUIRE(node->op->def || (tfrt_node_input_dtype(node, 0) == TFRT_FLOAT32 &&
                                 tfrt_node_output_dtype(node, 0) == TFRT_FLOAT32),
               "input 0 and the output must be float32");
  return NULL;
}
