/* Applying a mapping to a tensor: a block at a time, through floats, four to a vector. */
#include "ops/quantize/levels.h"

#include <inttypes.h>
#include <math.h>

#include "ops/array/elements.h"
#include "ops/math/convert.h"

enum { LANES = 4, BLOCK = 1024 };
typedef float floats __attribute__((vector_size(LANES * sizeof(float))));
typedef int32_t masks __attribute__((vector_size(LANES * sizeof(float))));

static TFRT_ALWAYS_INLINE floats choose(masks mask, floats if_true, floats if_false) {
  return (floats)(((masks)if_true & mask) | ((masks)if_false & ~mask));
}

static TFRT_ALWAYS_INLINE floats round_lanes(floats x, tfrt_rounding rounding) {
  const floats zero = {0}, one = zero + 1;
  if (rounding == TFRT_ROUND_HALF_UP) x += 0.5F;
  masks sign = (masks)x & INT32_MIN;
  floats size = (floats)((masks)x & INT32_MAX);
  /* From 2^23 up a float has no fraction, so adding that much rounds to the nearest, or even. */
  floats whole = choose(size < 0x1p23F, (size + 0x1p23F) - 0x1p23F, size);
  if (rounding == TFRT_ROUND_HALF_AWAY) whole += choose(size - whole == 0.5F, one, zero);
  whole = (floats)((masks)whole | sign);
  return rounding == TFRT_ROUND_HALF_UP ? whole - choose(whole > x, one, zero) : whole;
}

static TFRT_ALWAYS_INLINE floats map_lanes(const tfrt_levels *map, floats x) {
  const floats zero = {0};
  x -= map->origin;
  x = map->divides ? x / map->step : x * map->scale;
  floats level = round_lanes(x + map->bias, map->rounding) + map->shift;
  level = choose(level < map->low, zero + map->low, level);
  level = choose(level > map->high, zero + map->high, level);
  return level * map->step + map->offset;
}

static void map_run(tfrt_levels map, const float *from, float *to, size_t count) {
  size_t i = 0;
  for (floats x; i + LANES <= count; i += LANES) {
    memcpy(&x, from + i, sizeof x);
    x = map_lanes(&map, x);
    memcpy(to + i, &x, sizeof x);
  }
  for (; i < count; i++) to[i] = map_lanes(&map, (floats){from[i]})[0];
}

tfrt_levels tfrt_levels_identity(void) {
  return (tfrt_levels){.scale = 1, .low = -INFINITY, .high = INFINITY, .step = 1};
}

tfrt_status tfrt_channels_init(tfrt_channels *channels, tfrt_context *context, int64_t axis,
                               bool has_numbers) {
  const tfrt_tensor *input = tfrt_input(context, 0);
  TFRT_REQUIRE(axis >= -1 && axis < input->rank,
               "the axis is %" PRId64 ", but must be -1 or an axis of shape %s", axis,
               TFRT_SHAPE_TEXT(input));
  channels->count = axis < 0 ? 1 : input->dims[axis];
  channels->run = tfrt_dims_product(input->dims, (int)axis + 1, input->rank);
  for (size_t i = 1; i <= 2 && has_numbers; i++) {
    const tfrt_tensor *numbers = tfrt_input(context, i);
    TFRT_REQUIRE(numbers->count == channels->count && (axis < 0 || numbers->rank <= 1),
                 "input %zu must have shape %s, but has shape %s", i,
                 tfrt_dims_format(axis >= 0, &channels->count).text, TFRT_SHAPE_TEXT(numbers));
  }
  return TFRT_SCRATCH(context, channels->levels, (size_t)channels->count);
}

typedef struct {
  const tfrt_channels *channels;
  const tfrt_tensor *input;
  tfrt_tensor *result;
} map_job;

static void map_blocks(void *argument, size_t begin, size_t end, size_t participant) {
  (void)participant;
  const map_job *job = argument;
  const tfrt_channels *channels = job->channels;
  tfrt_dtype from_dtype = job->input->dtype, to_dtype = job->result->dtype;
  float spare[BLOCK];
  for (int64_t first = (int64_t)begin * BLOCK; first < (int64_t)end * BLOCK; first += BLOCK) {
    int64_t count = TFRT_MIN(BLOCK, job->input->count - first);
    const void *input = tfrt_element_at(job->input, first);
    void *result = tfrt_element_at(job->result, first);
    const float *from = from_dtype == TFRT_FLOAT32 ? input : spare;
    float *to = to_dtype == TFRT_FLOAT32 ? result : spare;
    if (from == spare) tfrt_convert((size_t)count, from_dtype, input, TFRT_FLOAT32, spare);
    int64_t channel = first / channels->run % channels->count;
    int64_t run = channels->run - first % channels->run;
    for (int64_t done = 0; done < count; done += run, run = channels->run) {
      map_run(channels->levels[channel], from + done, to + done,
              (size_t)TFRT_MIN(run, count - done));
      if (++channel == channels->count) channel = 0;
    }
    if (to == spare) tfrt_convert((size_t)count, TFRT_FLOAT32, spare, to_dtype, result);
  }
}

tfrt_status tfrt_channels_map(const tfrt_channels *channels, tfrt_context *context,
                              tfrt_dtype dtype) {
  map_job job = {channels, tfrt_input(context, 0), NULL};
  TFRT_TRY(dtype == job.input->dtype
               ? tfrt_output_like(context, 0, 0, &job.result)
               : tfrt_output(context, 0, dtype, job.input->rank, job.input->dims, &job.result));
  tfrt_kernel_parallel_for(context, TFRT_DIVIDE_UP((size_t)job.input->count, BLOCK), BLOCK * 0.6,
                           map_blocks, &job);
  return NULL;
}
