/* Uniformly quantised types, whose tensors hold the stored integers. */
#pragma once

#include "compiler/raise/builder.h"

typedef struct {
  tfrt_dtype storage, expressed;
  double low, high; /* Of the stored integers. */
  int axis;         /* -1 if one scale serves the whole tensor. */
  int rank;         /* Of the tensor, if there is an axis. */
  size_t count;
  const double *scales, *zero_points; /* In scratch memory. */
} tfrt_quantization;

bool tfrt_type_is_quantized(tfrt_type type);

/* Returns false, and fails the builder, if the type is not well formed. */
bool tfrt_quantization_of(tfrt_builder *builder, tfrt_type type, tfrt_quantization *out);

/* `value` combined by the op `name` with the zero points, in its own dtype. */
tfrt_value *tfrt_build_with_zero_points(tfrt_builder *builder, const char *name, tfrt_value *value,
                                        const tfrt_quantization *quantization);

/* The real numbers that `value` stands for: itself, unless its type is quantised. */
tfrt_value *tfrt_build_dequantize(tfrt_builder *builder, tfrt_value *value);

/* `real` as a value of `type`: quantised, or just converted. */
tfrt_value *tfrt_build_quantize(tfrt_builder *builder, tfrt_value *real, tfrt_type type);
