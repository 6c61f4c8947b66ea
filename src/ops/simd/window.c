/* Pooling and normalisation, with the channels along the vectors. */
#include "ops/simd/window.h"

#include "ops/simd/tile.h"

enum { POOL_VECTORS = 4, SUM_BLOCK = 1024 };

static TFRT_ALWAYS_INLINE void pool_vectors(const tfrt_pool_box *box, bool is_max, size_t channel,
                                            int vectors, size_t size, float *out) {
  vf32 results[POOL_VECTORS];
  UNROLLED for (int v = 0; v < vectors; v++) results[v] = vf32_splat(is_max ? -INFINITY : 0.0F);
  for (size_t z = 0; z < box->counts[0]; z++) {
    for (size_t y = 0; y < box->counts[1]; y++) {
      const float *row =
          (const float *)box->first + z * box->steps[0] + y * box->steps[1] + channel;
      for (size_t x = 0; x < box->counts[2]; x++) {
        UNROLLED for (int v = 0; v < vectors; v++) {
          vf32 value = vf32_load_some(row + x * box->steps[2] + v * size, size);
          results[v] = is_max ? vf32_max(results[v], value) : results[v] + value;
        }
      }
    }
  }
  float count = (float)(int64_t)(box->counts[0] * box->counts[1] * box->counts[2]);
  UNROLLED for (int v = 0; v < vectors; v++) {
    vf32_store_some(out + channel + v * size, is_max ? results[v] : results[v] / count, size);
  }
}

static TFRT_ALWAYS_INLINE void pool(const tfrt_pool_box *box, bool is_max, float *out) {
  size_t channel = 0, channels = box->channels, width = (size_t)POOL_VECTORS * LANES;
  for (; channel + width <= channels; channel += width) {
    pool_vectors(box, is_max, channel, POOL_VECTORS, LANES, out);
  }
  for (; channel < channels; channel += LANES) {
    pool_vectors(box, is_max, channel, 1, TFRT_MIN(channels - channel, LANES), out);
  }
}

static void max_pool(const tfrt_pool_box *box, void *out) { pool(box, true, out); }
static void average_pool(const tfrt_pool_box *box, void *out) { pool(box, false, out); }

/* In blocks, whose sums are added in double precision. */
static TFRT_ALWAYS_INLINE double sum_powers(const float *x, size_t count, float mean,
                                            bool squares) {
  double total = 0;
  size_t i = 0, width = (size_t)POOL_VECTORS * LANES;
  while (i + width <= count) {
    vf32 sums[POOL_VECTORS] = {{0}};
    for (size_t end = TFRT_MIN(count, i + SUM_BLOCK); i + width <= end; i += width) {
      UNROLLED for (int v = 0; v < POOL_VECTORS; v++) {
        vf32 distance = vf32_load(x + i + (size_t)v * LANES) - mean;
        sums[v] += squares ? distance * distance : distance;
      }
    }
    vf32 sum = (sums[0] + sums[1]) + (sums[2] + sums[3]);
    total += vf32_sum_lanes(sum);
  }
  for (; i < count; i++) total += squares ? (x[i] - mean) * (x[i] - mean) : x[i];
  return total;
}

static double sum(const float *x, size_t count) { return sum_powers(x, count, 0, false); }

static double sum_of_squares(const float *x, size_t count, float mean) {
  return sum_powers(x, count, mean, true);
}

static void normalize(const float *x, size_t count, float mean, float scale, float offset,
                      float *y) {
  for (size_t i = 0; i < count; i += LANES) {
    size_t size = TFRT_MIN(count - i, LANES);
    vf32_store_some(y + i, (vf32_load_some(x + i, size) - mean) * scale + offset, size);
  }
}

static void normalize_each(const float *x, size_t count, const float *mean, const float *scale,
                           const float *offset, float *y) {
  for (size_t i = 0; i < count; i += LANES) {
    size_t size = TFRT_MIN(count - i, LANES);
    vf32 distance = vf32_load_some(x + i, size) - vf32_load_some(mean + i, size);
    vf32 scaled = distance * vf32_load_some(scale + i, size) + vf32_load_some(offset + i, size);
    vf32_store_some(y + i, scaled, size);
  }
}

static TFRT_ALWAYS_INLINE vf32 power(vf32 base, float exponent) {
  if (exponent == 1) return base;
  if (exponent == 0.5F) return vf32_sqrt(base);
  if (exponent == 0.75F) return vf32_sqrt(base) * vf32_sqrt(vf32_sqrt(base));
  return vf32_exp(vf32_log(base) * exponent);
}

static void lrn(const tfrt_lrn *parameters, const float *x, size_t count, float *squares,
                float *y) {
  for (size_t i = 0; i < count; i += LANES) {
    vf32 value = vf32_load_some(x + i, TFRT_MIN(count - i, LANES));
    vf32_store(squares + parameters->radius + i, value * value);
  }
  for (size_t i = 0; i < count; i += LANES) {
    size_t size = TFRT_MIN(count - i, LANES);
    vf32 energy = {0};
    for (size_t k = 0; k <= 2 * parameters->radius; k++) energy += vf32_load(squares + i + k);
    vf32 divisor = power(energy * parameters->alpha + parameters->bias, parameters->beta);
    vf32_store_some(y + i, vf32_load_some(x + i, size) / divisor, size);
  }
}

const tfrt_window_table TFRT_ISA_NAME(tfrt_window_loops) = {
    .max_pool = max_pool,
    .average_pool = average_pool,
    .sum = sum,
    .sum_of_squares = sum_of_squares,
    .normalize = normalize,
    .normalize_each = normalize_each,
    .lrn = lrn,
};
