/* Applies an epilogue to sums that are in the cache. */
#include "ops/simd/tile.h"

static TFRT_ALWAYS_INLINE vf32 activate(vf32 x, tfrt_activation_kind kind,
                                        const tfrt_activation *activation) {
  switch (kind) {
    case TFRT_ACTIVATION_CLAMP: return vf32_clamp(x, activation->low, activation->high);
    case TFRT_ACTIVATION_LEAKY_RELU: return vf32_leaky_relu(x, vf32_splat(activation->alpha));
    case TFRT_ACTIVATION_ELU: return vf32_elu(x);
    case TFRT_ACTIVATION_TANH: return vf32_tanh(x);
    case TFRT_ACTIVATION_SIGMOID: return vf32_sigmoid(x);
    case TFRT_ACTIVATION_SWISH: return x * vf32_sigmoid(x);
    case TFRT_ACTIVATION_GELU: return vf32_gelu(x);
    case TFRT_ACTIVATION_GELU_TANH: return vf32_gelu_tanh(x);
    default: return x;
  }
}

typedef struct {
  tfrt_epilogue epilogue;
  const float *sums;
  size_t sum_stride, rows, columns;
  float *out;
  size_t out_stride;
} job;

/* Down one column of vectors, whose scale and bias stay in registers. */
static TFRT_ALWAYS_INLINE void apply_down(const job *j, tfrt_activation_kind kind, size_t column,
                                          size_t size) {
  const tfrt_epilogue *epilogue = &j->epilogue;
  /* Unlike zero, minus zero changes no sum. */
  vf32 scale = epilogue->scale ? vf32_load_some(epilogue->scale + column, size) : vf32_splat(1);
  vf32 bias = epilogue->bias ? vf32_load_some(epilogue->bias + column, size) : vf32_splat(-0.0F);
  const float *sums = j->sums + column;
  for (size_t row = 0, at = column; row < j->rows; row++, at += j->out_stride) {
    vf32 x = vf32_load_some(sums + row * j->sum_stride, size) * scale + bias;
    if (epilogue->addend) x += vf32_load_some(epilogue->addend + at, size);
    vf32_store_some(j->out + at, activate(x, kind, &epilogue->activation), size);
  }
}

static TFRT_ALWAYS_INLINE void apply_kind(const job *j, tfrt_activation_kind kind) {
  size_t column = 0;
  for (; column + LANES <= j->columns; column += LANES) apply_down(j, kind, column, LANES);
  if (column < j->columns) apply_down(j, kind, column, j->columns - column);
}

static void apply(const tfrt_epilogue *epilogue, const float *sums, size_t sum_stride, size_t rows,
                  size_t columns, float *out, size_t out_stride) {
  const job j = {*epilogue, sums, sum_stride, rows, columns, out, out_stride};
#define CASE(kind) \
  case TFRT_ACTIVATION_##kind: apply_kind(&j, TFRT_ACTIVATION_##kind); break
  switch (epilogue->activation.kind) {
    CASE(NONE);
    CASE(CLAMP);
    CASE(LEAKY_RELU);
    CASE(ELU);
    CASE(TANH);
    CASE(SIGMOID);
    CASE(SWISH);
    CASE(GELU);
    CASE(GELU_TANH);
  }
#undef CASE
}

const tfrt_epilogue_table TFRT_ISA_NAME(tfrt_epilogues) = {.apply = apply};
