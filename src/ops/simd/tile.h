/* What the loops that keep a tile of sums in registers have in common. */
#pragma once

#include "ops/simd/epilogue.h"
#include "ops/simd/vector_math.h"

#if TFRT_SIMD_BYTES == 64 || defined(__aarch64__)
#define VECTOR_REGISTERS 32
#else
#define VECTOR_REGISTERS 16
#endif

/* Before a loop whose length is a constant once inlined, so that its arrays become registers. */
#if defined(__clang__) && defined(TFRT_SANITIZED)
#define UNROLLED /* With a check at each access, it would take minutes to compile. */
#elif defined(__clang__)
#define UNROLLED _Pragma("clang loop unroll(full)")
#else
#define UNROLLED _Pragma("GCC unroll 16")
#endif

/* Left to itself, gcc reorders the steps of an unrolled loop and moves the sums about, until they
 * no longer fit in the registers. */
static TFRT_ALWAYS_INLINE vf32 add_product(vf32 sum, vf32 x, vf32 y) {
#if defined(__FMA__) && (TFRT_SIMD_BYTES < 64 || defined(__AVX512F__))
  __asm__ volatile("vfmadd231ps %2, %1, %0" : "+v"(sum) : "v"(x), "v"(y));
#else
  sum += x * y;
#endif
  return sum;
}

/* Asks for the line so many bytes on, which need not be ours. */
static TFRT_ALWAYS_INLINE void prefetch(const void *base, size_t distance) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): a pointer must not run past its object.
  __builtin_prefetch((const void *)((uintptr_t)base + distance), 0, 2);
}

typedef struct {
  float low, high;
} clamp_bounds;

static TFRT_ALWAYS_INLINE clamp_bounds bounds_of(const tfrt_activation *activation) {
  if (activation->kind != TFRT_ACTIVATION_CLAMP) return (clamp_bounds){-INFINITY, INFINITY};
  return (clamp_bounds){activation->low, activation->high};
}

/* The first `count` floats, which is cheapest if that is LANES. */
static TFRT_ALWAYS_INLINE vf32 vf32_load_some(const float *from, size_t count) {
  return TFRT_LIKELY(count == LANES) ? vf32_load(from) : vf32_load_first(from, count);
}

static TFRT_ALWAYS_INLINE void vf32_store_some(float *to, vf32 v, size_t count) {
  if (TFRT_LIKELY(count == LANES)) {
    vf32_store(to, v);
  } else {
    vf32_store_first(to, v, count);
  }
}

static inline void apply_epilogue(const tfrt_epilogue *epilogue, const float *sums,
                                  size_t sum_stride, size_t rows, size_t columns, float *out,
                                  size_t out_stride) {
  TFRT_ISA_NAME(tfrt_epilogues).apply(epilogue, sums, sum_stride, rows, columns, out, out_stride);
}
