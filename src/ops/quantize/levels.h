/* Maps a tensor to levels, with one mapping or one for each channel. */
#pragma once

#include "executor/kernel.h"
#include "ops/simd/levels.h"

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
