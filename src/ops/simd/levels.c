/* The loop of the quantising ops. Its results are TensorFlow's to the bit. */
#include "ops/simd/levels.h"

#include "ops/simd/vector_math.h"

/* Keeps a product from being fused with the sum that follows, which would round only once. */
static TFRT_ALWAYS_INLINE vf32 rounded(vf32 product) {
#if defined(__x86_64__)
  __asm__("" : "+x"(product));
#else
  __asm__("" : "+w"(product));
#endif
  return product;
}

static TFRT_ALWAYS_INLINE vf32 round_as(vf32 x, tfrt_rounding rounding) {
  if (rounding == TFRT_ROUND_HALF_EVEN) return vf32_round(x);
  if (rounding == TFRT_ROUND_HALF_UP) return vf32_floor(x + 0.5F);
  vf32 size = vf32_abs(x), whole = vf32_round(size);
  return vf32_with_sign(vf32_select(size - whole == 0.5F, whole + 1, whole), x);
}

static TFRT_ALWAYS_INLINE vf32 map_vector(const tfrt_levels *levels, vf32 x) {
  x -= levels->origin;
  x = levels->divides ? x / levels->step : rounded(x * levels->scale);
  vf32 level = round_as(x + levels->bias, levels->rounding) + levels->shift;
  level = vf32_select(level < levels->low, vf32_splat(levels->low), level);
  level = vf32_select(level > levels->high, vf32_splat(levels->high), level);
  return rounded(level * levels->step) + levels->offset;
}

static void map(const tfrt_levels *given, const float *from, float *to, size_t count) {
  const tfrt_levels levels = *given; /* Stores to `to` cannot change a copy. */
  size_t i = 0;
  for (; i + LANES <= count; i += LANES)
    vf32_store(to + i, map_vector(&levels, vf32_load(from + i)));
  if (i == count) return;
  vf32_store_first(to + i, map_vector(&levels, vf32_load_first(from + i, count - i)), count - i);
}

const tfrt_levels_table TFRT_ISA_NAME(tfrt_levels_loops) = {.map = map};
