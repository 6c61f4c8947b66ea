/* Finding the floats of a short run that are not plus zero, and packing them. */
#pragma once

#include "ops/simd/tile.h"

/* A bit for each of at most 64. */
static TFRT_ALWAYS_INLINE uint64_t find_nonzeros(const float *x, size_t count) {
  uint64_t mask = 0;
#if TFRT_SIMD_BYTES == 32
  if (TFRT_LIKELY(count == 64)) {
    UNROLLED for (int half = 0; half < 2; half++) {
      __m256i words[4];
      UNROLLED for (int i = 0; i < 4; i++) words[i] = (__m256i)vf32_load(x + half * 32 + i * 8);
      /* Narrowing saturates, so only zeros give zeros. */
      __m256i bytes = _mm256_packs_epi16(_mm256_packs_epi32(words[0], words[1]),
                                         _mm256_packs_epi32(words[2], words[3]));
      bytes = _mm256_permutevar8x32_epi32(bytes, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
      uint32_t zeros = (uint32_t)_mm256_movemask_epi8(_mm256_cmpeq_epi8(bytes, (__m256i){0}));
      mask |= (uint64_t)zeros << half * 32;
    }
    return ~mask;
  }
#endif
  for (size_t i = 0; i < count; i += LANES) {
    vi32 words = (vi32)vf32_load_some(x + i, TFRT_MIN(count - i, LANES));
    mask |= (uint64_t)vi32_bits(words != 0) << i;
  }
  return mask;
}

#if TFRT_SIMD_BYTES == 32
/* For each byte, the positions of its set bits, four bits apart. */
#define PLACE(bits, i) (((bits) >> (i)&1U) * (i) << 4 * __builtin_popcount((bits) % (1U << (i))))
#define ORDER(b) \
  (PLACE(b, 1) | PLACE(b, 2) | PLACE(b, 3) | PLACE(b, 4) | PLACE(b, 5) | PLACE(b, 6) | PLACE(b, 7))
#define ORDERS_4(b) ORDER(b), ORDER((b) + 1), ORDER((b) + 2), ORDER((b) + 3)
#define ORDERS_16(b) ORDERS_4(b), ORDERS_4((b) + 4), ORDERS_4((b) + 8), ORDERS_4((b) + 12)
#define ORDERS_64(b) ORDERS_16(b), ORDERS_16((b) + 16), ORDERS_16((b) + 32), ORDERS_16((b) + 48)
static const uint32_t lane_orders[] = {ORDERS_64(0U), ORDERS_64(64U), ORDERS_64(128U),
                                       ORDERS_64(192U)};
#endif

/* The lanes whose bits are set, and then any others. */
static TFRT_ALWAYS_INLINE vf32 vf32_compress(vf32 v, unsigned bits) {
#if TFRT_SIMD_BYTES == 64
  return _mm512_maskz_compress_ps((__mmask16)bits, v);
#elif TFRT_SIMD_BYTES == 32
  vu32 order = ((vu32){0} + lane_orders[bits]) >> (vu32){0, 4, 8, 12, 16, 20, 24, 28};
  return _mm256_permutevar8x32_ps(v, (__m256i)order);
#else
  for (int to = 0; bits; bits &= bits - 1) v[to++] = v[__builtin_ctz(bits)];
  return v;
#endif
}

/* Copies those that `mask` has found, and returns their end. It may write a vector past that. */
static TFRT_ALWAYS_INLINE float *pack_nonzeros(const float *x, size_t count, uint64_t mask,
                                               float *to) {
  UNROLLED for (size_t i = 0; i < 64; i += LANES) {
    if (i >= count) break;
    unsigned bits = mask >> i & ((1U << LANES) - 1);
    vf32_store(to, vf32_compress(vf32_load_some(x + i, TFRT_MIN(count - i, LANES)), bits));
    to += __builtin_popcount(bits);
  }
  return to;
}
