/* Stands in for the compiler's header: the few AVX-512 intrinsics that the vector headers use, as
 * plain loops that any CPU can run. */
#pragma once

#include <math.h>
#include <stdint.h>

typedef float __m512 __attribute__((vector_size(64)));
typedef int32_t __m512i __attribute__((vector_size(64)));
typedef uint16_t __mmask16;

enum { _MM_FROUND_TO_NEAREST_INT = 0, _MM_FROUND_NO_EXC = 8 };

#define BY_LANE(name, parameters, lane_i)              \
  static inline __m512 name parameters {               \
    __m512 result = {0};                               \
    for (int i = 0; i < 16; i++) result[i] = (lane_i); \
    return result;                                     \
  }

/* Two bits of `order` choose each of four parts: the first two from `a`, the others from `b`. */
#define CHOSEN(part) (order >> 2 * (part)&3)

BY_LANE(_mm512_max_ps, (__m512 a, __m512 b), a[i] > b[i] ? a[i] : b[i])
BY_LANE(_mm512_min_ps, (__m512 a, __m512 b), a[i] < b[i] ? a[i] : b[i])
BY_LANE(_mm512_sqrt_ps, (__m512 a), sqrtf(a[i]))
BY_LANE(_mm512_roundscale_ps, (__m512 a, int mode), ((void)mode, nearbyintf(a[i])))
BY_LANE(_mm512_maskz_loadu_ps, (__mmask16 mask, const float *from), mask >> i & 1 ? from[i] : 0)
BY_LANE(_mm512_shuffle_ps, (__m512 a, __m512 b, int order),
        (i % 4 < 2 ? a : b)[i / 4 * 4 + CHOSEN(i % 4)])
BY_LANE(_mm512_shuffle_f32x4, (__m512 a, __m512 b, int order),
        (i < 8 ? a : b)[CHOSEN(i / 4) * 4 + i % 4])

static inline void _mm512_mask_storeu_ps(float *to, __mmask16 mask, __m512 a) {
  for (int i = 0; i < 16; i++) {
    if (mask >> i & 1) to[i] = a[i];
  }
}

static inline __m512 _mm512_maskz_compress_ps(__mmask16 mask, __m512 a) {
  __m512 result = {0};
  for (int i = 0, to = 0; i < 16; i++) {
    if (mask >> i & 1) result[to++] = a[i];
  }
  return result;
}

static inline __mmask16 _mm512_movepi32_mask(__m512i a) {
  unsigned mask = 0;
  for (int i = 0; i < 16; i++) mask |= (unsigned)(a[i] < 0) << i;
  return (__mmask16)mask;
}
