/* Vectors of the width that this file is being compiled for. Only for sources in this folder, where
 * `a * b + c` becomes one fused instruction if the instruction set has it. */
#pragma once

#include <string.h>

#include "ops/simd/isa.h"

#if TFRT_SIMD_BYTES > 16
#include <immintrin.h>
#elif defined(__x86_64__)
#include <emmintrin.h>
#else
#include <arm_neon.h>
#endif

typedef float vf32 __attribute__((vector_size(TFRT_SIMD_BYTES)));
typedef int32_t vi32 __attribute__((vector_size(TFRT_SIMD_BYTES)));
typedef uint32_t vu32 __attribute__((vector_size(TFRT_SIMD_BYTES)));
typedef float vf32_unaligned __attribute__((vector_size(TFRT_SIMD_BYTES), aligned(4), may_alias));

enum { LANES = TFRT_SIMD_BYTES / sizeof(float) };

static TFRT_ALWAYS_INLINE vf32 vf32_load(const float *from) {
  return *(const vf32_unaligned *)from;
}
static TFRT_ALWAYS_INLINE void vf32_store(float *to, vf32 v) { *(vf32_unaligned *)to = v; }

/* Subtracting zero, unlike adding it, changes no value, so it compiles to a plain broadcast. */
static TFRT_ALWAYS_INLINE vf32 vf32_splat(float value) { return value - (vf32){0}; }

/* Each of two neighbours in all lanes, from one load. */
static TFRT_ALWAYS_INLINE void vf32_splat_two(const float *from, vf32 *out_first,
                                              vf32 *out_second) {
#if TFRT_SIMD_BYTES == 16
  *out_first = vf32_splat(from[0]);
  *out_second = vf32_splat(from[1]);
#else
  uint64_t __attribute__((vector_size(TFRT_SIMD_BYTES))) pairs = {0};
  uint64_t pair;
  memcpy(&pair, from, sizeof pair);
  vf32 both = (vf32)(pairs + pair);
#if TFRT_SIMD_BYTES == 64
  *out_first = _mm512_shuffle_ps(both, both, 0x00);
  *out_second = _mm512_shuffle_ps(both, both, 0x55);
#else
  *out_first = _mm256_moveldup_ps(both);
  *out_second = _mm256_movehdup_ps(both);
#endif
#endif
}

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
  return (vf32){count > 0 ? from[0] : 0, count > 1 ? from[1] : 0, count > 2 ? from[2] : 0,
                count > 3 ? from[3] : 0};
#endif
}

static TFRT_ALWAYS_INLINE void vf32_store_first(float *to, vf32 v, size_t count) {
#if TFRT_SIMD_BYTES == 64
  _mm512_mask_storeu_ps(to, (__mmask16)((1U << count) - 1), v);
#else
  if (count == LANES) {
    vf32_store(to, v);
    return;
  }
#if TFRT_SIMD_BYTES == 32
  /* AVX2's masked store is microcoded on AMD. */
  __m128 rest = _mm256_castps256_ps128(v);
  if (count & 4) {
    _mm_storeu_ps(to, rest);
    rest = _mm256_extractf128_ps(v, 1);
    to += 4;
  }
#else
  vf32 rest = v;
#endif
  if (count & 2) {
    to[0] = rest[0];
    to[1] = rest[1];
    if (count & 1) to[2] = rest[2];
  } else if (count & 1) {
    to[0] = rest[0];
  }
#endif
}
