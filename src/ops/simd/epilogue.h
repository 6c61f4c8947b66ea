/* What a product or a convolution does to its sums before it stores them. */
#pragma once

#include "ops/simd/isa.h"

typedef enum {
  TFRT_ACTIVATION_NONE,
  TFRT_ACTIVATION_CLAMP, /* To [low, high]; NaN passes. */
  /* Those above are applied in the registers, and those below in the cache. */
  TFRT_ACTIVATION_LEAKY_RELU,
  TFRT_ACTIVATION_ELU,
  TFRT_ACTIVATION_TANH,
  TFRT_ACTIVATION_SIGMOID,
  TFRT_ACTIVATION_SWISH,
  TFRT_ACTIVATION_GELU,
  TFRT_ACTIVATION_GELU_TANH,
} tfrt_activation_kind;

typedef struct {
  tfrt_activation_kind kind;
  float low, high; /* For CLAMP. */
  float alpha;     /* For LEAKY_RELU. */
} tfrt_activation;

/* y = activation(sum * scale + bias + addend). All zeros leave the sum as it is. */
typedef struct {
  const float *scale, *bias; /* One for each column, or NULL. */
  const float *addend;       /* Laid out as the result, which it may be; or NULL. */
  tfrt_activation activation;
} tfrt_epilogue;

/* The same epilogue, for the part of the result that starts `offset` floats in, at `column`. */
static inline tfrt_epilogue tfrt_epilogue_at(const tfrt_epilogue *whole, size_t offset,
                                             size_t column) {
  return (tfrt_epilogue){.scale = whole->scale ? whole->scale + column : NULL,
                         .bias = whole->bias ? whole->bias + column : NULL,
                         .addend = whole->addend ? whole->addend + offset : NULL,
                         .activation = whole->activation};
}

typedef struct {
  /* `sums` may be `out`. */
  void (*apply)(const tfrt_epilogue *epilogue, const float *sums, size_t sum_stride, size_t rows,
                size_t columns, float *out, size_t out_stride);
} tfrt_epilogue_table;

TFRT_ISA_DECLARE(tfrt_epilogue_table, tfrt_epilogues);
