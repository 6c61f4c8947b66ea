/* The one mapping behind quantising, dequantising and doing both, in float32:
 *
 *   level  = clamp(round((x - origin) * scale + bias) + shift, low, high)
 *   result = level * step + offset */
#pragma once

#include "ops/simd/isa.h"

typedef enum {
  TFRT_ROUND_HALF_EVEN,
  TFRT_ROUND_HALF_UP,
  TFRT_ROUND_HALF_AWAY,
} tfrt_rounding;

typedef struct {
  tfrt_rounding rounding;
  float origin, scale, bias, shift, low, high, step, offset;
  bool divides; /* By `step`, in place of multiplying by `scale`: they differ near a tie. */
} tfrt_levels;

typedef struct {
  /* `to` may be `from`. */
  void (*map)(const tfrt_levels *levels, const float *from, float *to, size_t count);
} tfrt_levels_table;

TFRT_ISA_DECLARE(tfrt_levels_table, tfrt_levels_loops);
