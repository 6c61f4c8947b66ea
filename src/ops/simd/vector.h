/* Vectors of the width that this file is being compiled for. Only for sources in this folder, where
 * `a * b + c` becomes one fused instruction if the instruction set has it. */
#pragma once

#include <string.h>

#include "ops/simd/isa.h"

#if TFRT_SIMD_BYTES > 16
#include <immintrin.h>
#endif

typedef float vf32 __attribute__((vector_size(TFRT_SIMD_BYTES)));
typedef int32_t vi32 __attribute__((vector_size(TFRT_SIMD_BYTES)));
typedef float vf32_unaligned __attribute__((vector_size(TFRT_SIMD_BYTES), aligned(4), may_alias));

enum { LANES = TFRT_SIMD_BYTES / sizeof(float) };

static TFRT_ALWAYS_INLINE vf32 vf32_load(const float *from) {
  return *(const vf32_unaligned *)from;
}
static TFRT_ALWAYS_INLINE void vf32_store(float *to, vf32 v) { *(vf32_unaligned *)to = v; }

/* Subtracting zero, unlike adding it, changes no value, so it compiles to a plain broadcast. */
static TFRT_ALWAYS_INLINE vf32 vf32_splat(float value) { return value - (vf32){0}; }

/* `mask` is the result of a comparison. */
static TFRT_ALWAYS_INLINE vf32 vf32_select(vi32 mask, vf32 if_true, vf32 if_false) {
#if TFRT_SIMD_BYTES == 32
  return _mm256_blendv_ps(if_false, if_true, (vf32)mask);
#else
  return (vf32)(((vi32)if_true & mask) | ((vi32)if_false & ~mask));
#endif
}

/* These two touch only the first `count` floats, at most LANES. Other lanes load as zero. */
static TFRT_ALWAYS_INLINE vf32 vf32_load_first(const float *from, size_t count) {
#if TFRT_SIMD_BYTES == 64
  return _mm512_maskz_loadu_ps((__mmask16)((1U << count) - 1), from);
#elif TFRT_SIMD_BYTES == 32
  return _mm256_maskload_ps(from, (__m256i)((vi32){0, 1, 2, 3, 4, 5, 6, 7} < (int32_t)count));
#else
  vf32 v = {0};
  for (size_t i = 0; i < count; i++) v[i] = from[i];
  return v;
#endif
}

static TFRT_ALWAYS_INLINE void vf32_store_first(float *to, vf32 v, size_t count) {
#if TFRT_SIMD_BYTES == 64
  _mm512_mask_storeu_ps(to, (__mmask16)((1U << count) - 1), v);
#else
  /* AVX2's masked store is microcoded on AMD. */
  for (size_t i = 0; i < count; i++) to[i] = v[i];
#endif
}
