/* Softmax and layer normalisation. Each makes three passes over a row, and each pass waits for a
 * number from the one before, so a few rows go through a pass together and their waits overlap. */
#include "ops/simd/normalize.h"

#include "ops/simd/vector_math.h"

enum {
  GROUP = 4,
  STRIDE = 4 * LANES,
  SUMMED_BLOCK = 128 * LANES, /* Long sums are made of blocks, to bound their rounding errors. */
};

/* The part of a row after its last whole vector, with `filler` in the other lanes. */
static TFRT_ALWAYS_INLINE vf32 load_rest(const float *row, size_t length, vf32 filler) {
  size_t rest = length % LANES;
  return vf32_select(vi32_first_lanes(rest), vf32_load_first(row + length - rest, rest), filler);
}

/* If the row has a NaN this may be anything, as every result is then NaN. */
static TFRT_ALWAYS_INLINE vf32 row_max(const float *row, size_t length) {
  vf32 a = vf32_splat(-INFINITY), b = a;
  size_t i = 0;
  for (; i + (size_t)2 * LANES <= length; i += (size_t)2 * LANES) {
    a = vf32_at_least(vf32_load(row + i), a);
    b = vf32_at_least(vf32_load(row + i + LANES), b);
  }
  if (i + LANES <= length) a = vf32_at_least(vf32_load(row + i), a);
  if (length % LANES) b = vf32_at_least(load_rest(row, length, b), b);
  return vf32_fold(vf32_at_least(a, b), vf32_at_least);
}

/* Sums exp(x - max). Unless `output` is NULL, the terms of whole vectors go there; those of the
 * rest come back in `out_rest`. */
static TFRT_ALWAYS_INLINE vf32 row_exp_sum(const float *row, size_t length, vf32 max, float *output,
                                           vf32 *out_rest) {
  size_t whole = length - length % LANES;
  vf32 sum = {0};
  if (whole < length)
    sum = vf32_exp_nonpositive(load_rest(row, length, vf32_splat(-INFINITY)) - max);
  *out_rest = sum;
  for (size_t first = 0; first < whole; first += SUMMED_BLOCK) {
    vf32 part = {0};
    for (size_t i = first, end = TFRT_MIN(whole, first + SUMMED_BLOCK); i < end; i += LANES) {
      vf32 term = vf32_exp_nonpositive(vf32_load(row + i) - max);
      if (output) vf32_store(output + i, term);
      part += term;
    }
    sum += part;
  }
  return vf32_fold(sum, vf32_add);
}

static void softmax(size_t rows, size_t length, const float *input, float *output) {
  size_t rest = length % LANES, whole = length - rest;
  for (size_t first = 0; first < rows; first += GROUP) {
    size_t count = TFRT_MIN(rows - first, GROUP);
    const float *from = input + first * length;
    float *to = output + first * length;
    vf32 max[GROUP], scale[GROUP], last[GROUP];
    for (size_t r = 0; r < count; r++) max[r] = row_max(from + r * length, length);
    for (size_t r = 0; r < count; r++) {
      scale[r] = 1 / row_exp_sum(from + r * length, length, max[r], to + r * length, &last[r]);
    }
    for (size_t r = 0; r < count; r++, to += length) {
      for (size_t i = 0; i < whole; i += LANES) vf32_store(to + i, vf32_load(to + i) * scale[r]);
      if (rest) vf32_store_first(to + whole, last[r] * scale[r], rest);
    }
  }
}

static void log_softmax(size_t rows, size_t length, const float *input, float *output) {
  size_t rest = length % LANES, whole = length - rest;
  for (size_t r = 0; r < rows; r++) {
    const float *from = input + r * length;
    float *to = output + r * length;
    vf32 last, max = row_max(from, length);
    vf32 log_sum = vf32_log(row_exp_sum(from, length, max, NULL, &last));
    for (size_t i = 0; i < whole; i += LANES)
      vf32_store(to + i, vf32_load(from + i) - max - log_sum);
    if (rest)
      vf32_store_first(to + whole, vf32_load_first(from + whole, rest) - max - log_sum, rest);
  }
}

/* The mean of x - center, or of its square. */
static TFRT_ALWAYS_INLINE vf32 row_moment(const float *row, size_t length, vf32 center,
                                          bool squared) {
#define TERM(x) (squared ? ((x)-center) * ((x)-center) : (x)-center)
  size_t whole = length - length % LANES;
  vf32 sum = {0};
  if (whole < length) {
    vf32 last = load_rest(row, length, center);
    sum = TERM(last);
  }
  for (size_t first = 0; first < whole; first += SUMMED_BLOCK) {
    vf32 a = {0}, b = {0}, c = {0}, d = {0};
    size_t i = first, end = TFRT_MIN(whole, first + SUMMED_BLOCK);
    for (; i + STRIDE <= end; i += STRIDE) {
      const vf32_unaligned *x = (const vf32_unaligned *)(row + i);
      a += TERM(x[0]);
      b += TERM(x[1]);
      c += TERM(x[2]);
      d += TERM(x[3]);
    }
    for (; i < end; i += LANES) a += TERM(vf32_load(row + i));
    sum += (a + b) + (c + d);
  }
  return vf32_fold(sum, vf32_add) / (float)length;
#undef TERM
}

static void layer_norm(size_t rows, size_t length, const float *input, const float *scale,
                       const float *offset, float epsilon, float *output) {
  size_t rest = length % LANES, whole = length - rest;
  for (size_t first = 0; first < rows; first += GROUP) {
    size_t count = TFRT_MIN(rows - first, GROUP);
    const float *from = input + first * length;
    float *to = output + first * length;
    vf32 mean[GROUP], factor[GROUP];
    for (size_t r = 0; r < count; r++) {
      mean[r] = row_moment(from + r * length, length, vf32_splat(0), false);
    }
    for (size_t r = 0; r < count; r++) {
      factor[r] = 1 / vf32_sqrt(row_moment(from + r * length, length, mean[r], true) + epsilon);
    }
    for (size_t r = 0; r < count; r++, from += length, to += length) {
      vf32 center = mean[r], spread = factor[r];
      for (size_t i = 0; i < whole; i += LANES) {
        vf32 y = (vf32_load(from + i) - center) * spread;
        if (scale) y *= vf32_load(scale + i);
        vf32_store(to + i, offset ? y + vf32_load(offset + i) : y);
      }
      if (!rest) continue;
      vf32 y = (vf32_load_first(from + whole, rest) - center) * spread;
      if (scale) y *= vf32_load_first(scale + whole, rest);
      vf32_store_first(to + whole, offset ? y + vf32_load_first(offset + whole, rest) : y, rest);
    }
  }
}

const tfrt_normalize_table TFRT_ISA_NAME(tfrt_normalize) = {
    .softmax = softmax,
    .log_softmax = log_softmax,
    .layer_norm = layer_norm,
};
