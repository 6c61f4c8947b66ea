/* The ops that have been fused behind a product or a convolution.
 *
 * TensorFlow's _Fused ops and our own "fused." ops list them in the attribute "fused_ops", each at
 * most once and in this order: "Mul", by a value for each channel; "BiasAdd" or "FusedBatchNorm";
 * "Add"; an activation. Their operands follow the first two. Besides TensorFlow's activations there
 * is "Clamp", to the attributes "low" and "high". */
#pragma once

#include "ops/node.h"
#include "ops/simd/epilogue.h"

typedef struct {
  /* The inputs that hold them, or 0. Batch norm has four: scale, offset, mean and variance. */
  uint8_t scale, bias, norm, addend;
  float epsilon;
  tfrt_activation activation;
} tfrt_fusion;

/* An op without the attribute has none. */
tfrt_status tfrt_fusion_prepare(tfrt_node *node, tfrt_fusion *out_fusion);

/* Its name in "fused_ops". `kind` is not NONE. */
const char *tfrt_activation_name(tfrt_activation_kind kind);
