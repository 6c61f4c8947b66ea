/* The op "fused.layer_norm", of one float32 operand: along the attribute `axis`,
 *
 *   (x - mean) / sqrt(variance + epsilon) * gamma + beta
 *
 * `gamma` and `beta` are tensor attributes that broadcast as usual. Either may be absent. */
#pragma once

#include "tensor/tensor.h"

#define TFRT_FUSED_LAYER_NORM "fused.layer_norm"

/* Whether a tensor can be gamma or beta: it varies along its last axis alone. */
static inline bool tfrt_is_layer_norm_row(const tfrt_tensor *tensor) {
  return tensor->dtype == TFRT_FLOAT32 && tensor->rank && tensor->count > 1 &&
         tensor->count == tensor->dims[tensor->rank - 1];
}
