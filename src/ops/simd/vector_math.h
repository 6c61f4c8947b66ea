/* Elementary functions of float32 vectors. NaN passes through all of them. Each states the bound on
 * its error, in units in the last place, that tests hold it to on every instruction set. Subnormal
 * arguments and results may count as zero. The coefficients are minimax fits of the relative error
 * on the stated intervals. */
#pragma once

#include <math.h>

#include "ops/simd/vector.h"

#if TFRT_SIMD_BYTES == 64
#define VF32_NATIVE(x86, neon) _mm512_##x86##_ps
#elif TFRT_SIMD_BYTES == 32
#define VF32_NATIVE(x86, neon) _mm256_##x86##_ps
#elif defined(__x86_64__)
#define VF32_NATIVE(x86, neon) _mm_##x86##_ps
#else
#define VF32_NATIVE(x86, neon) v##neon##q_f32
#endif

/* Exact operations */

static TFRT_ALWAYS_INLINE vf32 vf32_abs(vf32 x) { return (vf32)((vi32)x & INT32_MAX); }
static TFRT_ALWAYS_INLINE vf32 vf32_sqrt(vf32 x) { return VF32_NATIVE(sqrt, sqrt)(x); }

/* `magnitude` has a clear sign bit. */
static TFRT_ALWAYS_INLINE vf32 vf32_with_sign(vf32 magnitude, vf32 sign) {
  return (vf32)((vi32)magnitude | ((vi32)sign & INT32_MIN));
}

static TFRT_ALWAYS_INLINE vf32 vf32_zero_where(vi32 mask, vf32 x) {
  return (vf32)((vi32)x & ~mask);
}

/* One instruction each. A NaN in `x` passes; `limit` must not be one. */
static TFRT_ALWAYS_INLINE vf32 vf32_at_least(vf32 x, vf32 limit) {
  return VF32_NATIVE(max, max)(limit, x);
}
static TFRT_ALWAYS_INLINE vf32 vf32_at_most(vf32 x, vf32 limit) {
  return VF32_NATIVE(min, min)(limit, x);
}
static TFRT_ALWAYS_INLINE vf32 vf32_clamp(vf32 x, float low, float high) {
  return vf32_at_most(vf32_at_least(x, vf32_splat(low)), vf32_splat(high));
}

// NOLINTNEXTLINE(misc-redundant-expression): only NaN differs from itself.
static TFRT_ALWAYS_INLINE vi32 vf32_is_nan(vf32 x) { return x != x; }

/* NaN if either is: a mask of all ones is itself a NaN. */
static TFRT_ALWAYS_INLINE vf32 vf32_max(vf32 a, vf32 b) {
  return (vf32)((vi32)vf32_at_least(a, b) | vf32_is_nan(b));
}
static TFRT_ALWAYS_INLINE vf32 vf32_min(vf32 a, vf32 b) {
  return (vf32)((vi32)vf32_at_most(a, b) | vf32_is_nan(b));
}

/* To the nearest integer, ties to even. */
static TFRT_ALWAYS_INLINE vf32 vf32_round(vf32 x) {
#if TFRT_SIMD_BYTES == 64
  return _mm512_roundscale_ps(x, _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC);
#elif TFRT_SIMD_BYTES == 32
  return _mm256_round_ps(x, _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC);
#else
  vf32 size = vf32_abs(x);
  return vf32_select(size < 0x1p23F, vf32_with_sign(size + 0x1p23F - 0x1p23F, x), x);
#endif
}

static TFRT_ALWAYS_INLINE vf32 vf32_floor(vf32 x) {
  vf32 nearest = vf32_round(x);
  return nearest - (vf32)((nearest > x) & (vi32)vf32_splat(1));
}
static TFRT_ALWAYS_INLINE vf32 vf32_ceil(vf32 x) { return -vf32_floor(-x); }

/* Across lanes */

/* A mask of the first `count` lanes, at most LANES. */
static TFRT_ALWAYS_INLINE vi32 vi32_first_lanes(size_t count) {
  static const int32_t numbers[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  vi32 lanes;
  memcpy(&lanes, numbers, sizeof lanes);
  return lanes < (int32_t)count;
}

static TFRT_ALWAYS_INLINE vf32 vf32_add(vf32 a, vf32 b) { return a + b; }

/* Combines all the lanes, pairwise, and leaves the result in every lane. */
static TFRT_ALWAYS_INLINE vf32 vf32_fold(vf32 v, vf32 (*combine)(vf32, vf32)) {
#if TFRT_SIMD_BYTES == 64
  v = combine(v, _mm512_shuffle_f32x4(v, v, 0x4E));
  v = combine(v, _mm512_shuffle_f32x4(v, v, 0xB1));
#elif TFRT_SIMD_BYTES == 32
  v = combine(v, _mm256_permute2f128_ps(v, v, 1));
#endif
#if defined(__x86_64__)
  v = combine(v, VF32_NATIVE(shuffle, )(v, v, 0x4E));
  return combine(v, VF32_NATIVE(shuffle, )(v, v, 0xB1));
#else
  v = combine(v, vextq_f32(v, v, 2));
  return combine(v, vrev64q_f32(v));
#endif
}

static TFRT_ALWAYS_INLINE float vf32_sum_lanes(vf32 v) { return vf32_fold(v, vf32_add)[0]; }

/* A bit for each lane of a comparison's result. */
static TFRT_ALWAYS_INLINE unsigned vi32_bits(vi32 mask) {
#if TFRT_SIMD_BYTES == 64
  return _mm512_movepi32_mask((__m512i)mask);
#elif defined(__x86_64__)
  return (unsigned)VF32_NATIVE(movemask, )((vf32)mask);
#else
  return vaddvq_u32((uint32x4_t)(mask & (vi32){1, 2, 4, 8}));
#endif
}

static TFRT_ALWAYS_INLINE bool vi32_any(vi32 mask) { return vi32_bits(mask) != 0; }

/* Exponentials */

/* ln 2 in two parts. The first is so short that its product with any exponent is exact. */
#define VF32_LN2_HIGH 0x1.62E4p-1F
#define VF32_LN2_LOW 0x1.7F7D1Cp-20F

/* Writes exp(x + correction), for |x| < 128, as 2^exponent * (1 + result). */
static TFRT_ALWAYS_INLINE vf32 vf32_exp_parts(vf32 x, vf32 correction, vu32 *out_exponent) {
  /* Adding 1.5 * 2^23 leaves the nearest integer in the low bits. */
  vf32 shifted = (x + correction) * (float)M_LOG2E + 0x1.8p23F;
  vf32 n = shifted - 0x1.8p23F;
  *out_exponent = (vu32)shifted - (vu32)vf32_splat(0x1.8p23F);
  vf32 r = x - n * VF32_LN2_HIGH - n * VF32_LN2_LOW + correction; /* |r| <= ln 2 / 2 */
  vf32 r2 = r * r;
  vf32 high = r2 * 0.00138825178F + (r * 0.00836653821F + 0.0416672006F);
  return r2 * (r2 * high + (r * 0.166665435F + 0.49999997F)) + r;
}

/* Adding -0, unlike 0, changes no value, so the compiler drops it. */
#define VF32_NO_CORRECTION vf32_splat(-0.0F)

/* `exponent` is in [-127, 127]; the lowest gives 0. */
static TFRT_ALWAYS_INLINE vf32 vf32_power_of_two(vu32 exponent) {
  return (vf32)((exponent + 127) << 23);
}

/* x * 2^exponent, for an exponent up to twice that large. */
static TFRT_ALWAYS_INLINE vf32 vf32_scale(vf32 x, vu32 exponent) {
  vu32 half = (vu32)((vi32)exponent >> 1);
  return x * vf32_power_of_two(half) * vf32_power_of_two(exponent - half);
}

/* 1.5 ULP. */
static TFRT_ALWAYS_INLINE vf32 vf32_exp(vf32 x) {
  vu32 exponent;
  vf32 fraction = vf32_exp_parts(vf32_clamp(x, -105, 89), VF32_NO_CORRECTION, &exponent);
  return vf32_scale(fraction + 1, exponent);
}

/* The same, and faster, for x <= 0. */
static TFRT_ALWAYS_INLINE vf32 vf32_exp_nonpositive(vf32 x) {
  vu32 exponent;
  vf32 fraction = vf32_exp_parts(vf32_at_least(x, vf32_splat(-88)), VF32_NO_CORRECTION, &exponent);
  return (fraction + 1) * vf32_power_of_two(exponent);
}

/* 2.5 ULP. */
static TFRT_ALWAYS_INLINE vf32 vf32_expm1(vf32 x) {
  vu32 exponent;
  vf32 fraction = vf32_exp_parts(vf32_clamp(x, -30, 89), VF32_NO_CORRECTION, &exponent);
  /* Past 2^32 the 1 is lost in rounding, and 2^exponent alone might overflow. */
  vu32 excess = (vu32)((vi32)exponent > 32) & 2;
  vf32 scale = vf32_power_of_two(exponent - excess);
  return (fraction * scale + (scale - 1)) * vf32_power_of_two(excess);
}

/* 3 ULP. */
static TFRT_ALWAYS_INLINE vf32 vf32_sigmoid(vf32 x) {
  vf32 small = vf32_exp_nonpositive(-vf32_abs(x));
  return vf32_select(x < 0, small, vf32_splat(1)) / (small + 1);
}

/* 6 ULP, and never outside [-1, 1]. A ratio of polynomials, fitted on [0, 8.5], has half the
 * latency of a form with exp, which is what a recurrent network waits for. */
static TFRT_ALWAYS_INLINE vf32 vf32_tanh(vf32 x) {
  x = vf32_clamp(x, -9.25F, 9.25F);
  vf32 x2 = x * x, x4 = x2 * x2;
  vf32 p = x4 * (x4 * 1.43330334e-08F + (x2 * 2.12993909e-05F + 0.00353707885F)) +
           (x2 * 0.134158596F + 1);
  vf32 q =
      x4 * (x4 * 8.17189175e-07F + (x2 * 0.000335377292F + 0.026034493F)) + (x2 * 0.467491865F + 1);
  return vf32_clamp(x * p / q, -1, 1);
}

/* Logarithms */

/* 1.5 ULP. */
static TFRT_ALWAYS_INLINE vf32 vf32_log(vf32 x) {
  /* x = 2^n * (1 + f), with 1 + f in [sqrt(1/2), sqrt(2)). */
  vi32 exponent = (vi32)((vu32)x - (vu32)vf32_splat((float)M_SQRT1_2)) >> 23;
  vf32 n = __builtin_convertvector(exponent, vf32);
  vf32 f = (vf32)((vu32)x - ((vu32)exponent << 23)) - 1;
  vf32 f2 = f * f;
  vf32 high = f2 * (f * -0.076363191F + 0.127636597F) + (f * -0.131605014F + 0.14201504F);
  vf32 low = f2 * (f * -0.166233003F + 0.200012356F) + (f * -0.250008225F + 0.333333313F);
  vf32 y = f2 * (f * (f2 * f2 * high + low) - 0.5F) + n * VF32_LN2_LOW + f + n * VF32_LN2_HIGH;
  y = vf32_select(x < INFINITY, y, x);
  y = vf32_select(x < 0x1p-126F, vf32_splat(-INFINITY), y);
  return (vf32)((vi32)y | (x < 0));
}

/* 2 ULP. */
static TFRT_ALWAYS_INLINE vf32 vf32_log1p(vf32 x) {
  vf32 sum = x + 1;
  vf32 lost = (x - (sum - 1)) / sum;
  return vf32_log(sum) + vf32_zero_where(vf32_is_nan(lost), lost);
}

/* The error function */

/* 7 ULP, and never outside [-1, 1]. Fitted on [0, 3.85]. */
static TFRT_ALWAYS_INLINE vf32 vf32_erf(vf32 x) {
  x = vf32_clamp(x, -4.1F, 4.1F);
  vf32 z = x * x;
  vf32 p = (z * 2.10825624e-06F + 0.000285676593F) * z + 0.00367403147F;
  p = ((p * z + 0.0524800196F) * z + 0.187900126F) * z + 1.12837911F;
  vf32 q = (z * 3.87317632e-05F + 0.00114552444F) * z + 0.014785096F;
  q = ((q * z + 0.113129951F) * z + 0.499855012F) * z + 1;
  return vf32_clamp(x * p / q, -1, 1);
}

/* 8 ULP. exp(-a^2) times a ratio of polynomials, fitted on [0, 9.3]. */
static TFRT_ALWAYS_INLINE vf32 vf32_erfc(vf32 x) {
  vf32 a = vf32_at_most(vf32_abs(x), vf32_splat(9.38F));
  vf32 p = (((a * 0.0318269916F + 0.224658281F) * a + 0.722094476F) * a + 1.22939253F) * a + 1;
  vf32 q = (a * 0.0564110279F + 0.398227066F) * a + 1.30760312F;
  q = ((q * a + 2.38254857F) * a + 2.35777187F) * a + 1;
  /* The square of the top 12 bits is exact. Rounding all of a^2 would cost 60 ULP. */
  vf32 top = (vf32)((vu32)a & 0xFFFFF000);
  vu32 exponent;
  vf32 fraction = vf32_exp_parts(-top * top, (top - a) * (top + a), &exponent);
  vf32 y = (fraction + 1) * (p / q) * vf32_power_of_two(exponent);
  return vf32_select(x < 0, 2 - y, y);
}

/* Sine and cosine */

/* sin(x + phase * pi), for |x| <= 2^20. The argument is reduced in float64. */
static TFRT_ALWAYS_INLINE vf32 vf32_sine_wave(vf32 x, float phase) {
  typedef double wide __attribute__((vector_size(2 * TFRT_SIMD_BYTES)));
  wide argument = __builtin_convertvector(x, wide);
  wide turns = argument * M_1_PI + (double)phase + 0x1.8p52 - 0x1.8p52;
  vu32 odd = (vu32)(__builtin_convertvector(turns, vf32) + 0x1.8p23F) << 31;
  turns -= (double)phase;
  vf32 r = __builtin_convertvector(
      argument - turns * 0x1.921FB544p1 - turns * 0x1.0B4611A626331p-33, vf32); /* |r| <= pi / 2 */
  vf32 z = r * r;
  vf32 p = ((z * 2.60402385e-06F - 0.00019808847F) * z + 0.00833305623F) * z - 0.166666597F;
  return (vf32)((vu32)vf32_clamp(r * z * p + r, -1, 1) ^ odd);
}

static __attribute__((noinline, cold, unused)) vf32 vf32_redo_lanes(vi32 mask, vf32 x, vf32 y,
                                                                    float (*function)(float)) {
  for (size_t i = 0; i < LANES; i++) y[i] = mask[i] ? function(x[i]) : y[i];
  return y;
}

static TFRT_ALWAYS_INLINE vf32 vf32_sine_of_any(vf32 x, float phase, float (*exact)(float)) {
  vi32 is_large = vf32_abs(x) > 0x1p20F;
  vf32 y = vf32_sine_wave(x, phase);
  return vi32_any(is_large) ? vf32_redo_lanes(is_large, x, y, exact) : y;
}

/* 2.5 ULP each. */
static TFRT_ALWAYS_INLINE vf32 vf32_sin(vf32 x) { return vf32_sine_of_any(x, 0, sinf); }
static TFRT_ALWAYS_INLINE vf32 vf32_cos(vf32 x) { return vf32_sine_of_any(x, 0.5F, cosf); }

/* Activations */

static TFRT_ALWAYS_INLINE vf32 vf32_relu(vf32 x) { return vf32_at_least(x, vf32_splat(0)); }
static TFRT_ALWAYS_INLINE vf32 vf32_relu6(vf32 x) { return vf32_clamp(x, 0, 6); }
static TFRT_ALWAYS_INLINE vf32 vf32_elu(vf32 x) { return vf32_select(x < 0, vf32_expm1(x), x); }

static TFRT_ALWAYS_INLINE vf32 vf32_leaky_relu(vf32 x, vf32 alpha) {
  return vf32_select(x > 0, x, x * alpha);
}

static TFRT_ALWAYS_INLINE vf32 vf32_selu(vf32 x) {
  return vf32_select(x < 0, vf32_expm1(x) * 1.7580993408473766F, x * 1.0507009873554805F);
}

/* 3 ULP. It needs log1p only on [0, 1], where a polynomial serves. */
static TFRT_ALWAYS_INLINE vf32 vf32_softplus(vf32 x) {
  vf32 t = vf32_exp_nonpositive(-vf32_abs(x)), square = t * t;
  vf32 high = ((t * -0.00331846485F + 0.0202045515F) * t - 0.0576643832F) * t + 0.106805496F;
  vf32 middle = (t * -0.153553933F + 0.196953997F) * t - 0.249585867F;
  vf32 p = (high * (square * t) + middle) * square + (t * 0.33330512F - 0.499999315F);
  return vf32_relu(x) + (p * square + t);
}

/* These forms, unlike those that add 1 to erf or tanh, do not cancel for negative x. */
static TFRT_ALWAYS_INLINE vf32 vf32_gelu(vf32 x) {
  return 0.5F * x * vf32_erfc(x * -(float)M_SQRT1_2);
}
static TFRT_ALWAYS_INLINE vf32 vf32_gelu_tanh(vf32 x) {
  const float twice_root = (float)(2 * M_2_SQRTPI * M_SQRT1_2);
  return x * vf32_sigmoid(x * (x * x * (twice_root * 0.044715F) + twice_root));
}
