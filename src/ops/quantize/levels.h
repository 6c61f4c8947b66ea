/* The one mapping behind quantising, dequantising and doing both, in float32:
 *
 *   level  = clamp(round((x - origin) * scale + bias) + shift, low, high)
 *   result = level * step + offset */
#pragma once

#include "executor/kernel.h"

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

/* The mapping of an integer to itself. Callers change a few fields. */
tfrt_levels tfrt_levels_identity(void);

/* How the first input is divided among mappings: one for each index on an axis, or one for all. */
typedef struct {
  int64_t count;
  int64_t run;         /* Neighbouring elements that are in one channel. */
  tfrt_levels *levels; /* In scratch memory, to fill in. */
} tfrt_channels;

/* `axis` is -1 for one channel. With `has_numbers`, inputs 1 and 2 must have one for each. */
tfrt_status tfrt_channels_init(tfrt_channels *channels, tfrt_context *context, int64_t axis,
                               bool has_numbers);

/* Makes output 0, of that dtype, from the first input. */
tfrt_status tfrt_channels_map(const tfrt_channels *channels, tfrt_context *context,
                              tfrt_dtype dtype);
