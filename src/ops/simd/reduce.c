/* Reductions, each with four accumulators: they hide the latency of the arithmetic, and shorten the
 * chains along which rounding errors grow. */
#include "ops/simd/reduce.h"

#include "ops/simd/vector_math.h"

typedef vf32 combine_fn(vf32 a, vf32 b);

static TFRT_ALWAYS_INLINE vf32 multiply(vf32 a, vf32 b) { return a * b; }

/* Combines `count` vectors, `stride` floats apart, of which `lanes` lanes are read. */
static TFRT_ALWAYS_INLINE vf32 combine_all(size_t count, size_t stride, const float *from,
                                           size_t lanes, combine_fn *combine, float identity) {
#define AT(i) \
  (lanes == LANES ? vf32_load(from + (i)*stride) : vf32_load_first(from + (i)*stride, lanes))
  vf32 a = vf32_splat(identity);
  size_t i = 0;
  if (count >= 4) {
    vf32 b = AT(1), c = AT(2), d = AT(3);
    for (a = AT(0), i = 4; i + 4 <= count; i += 4) {
      a = combine(a, AT(i));
      b = combine(b, AT(i + 1));
      c = combine(c, AT(i + 2));
      d = combine(d, AT(i + 3));
    }
    a = combine(combine(a, b), combine(c, d));
  }
  for (; i < count; i++) a = combine(a, AT(i));
  return a;
#undef AT
}

static TFRT_ALWAYS_INLINE vf32 combine_row(size_t length, const float *row, combine_fn *combine,
                                           float identity) {
  size_t rest = length % LANES;
  vf32 all = combine_all(length / LANES, LANES, row, LANES, combine, identity);
  if (rest) {
    vf32 last = vf32_load_first(row + length - rest, rest);
    all = combine(all, vf32_select(vi32_first_lanes(rest), last, vf32_splat(identity)));
  }
  return vf32_fold(all, combine);
}

static TFRT_ALWAYS_INLINE void combine_columns(size_t rows, size_t width, size_t stride,
                                               const float *input, float *output,
                                               combine_fn *combine, float identity) {
  /* A few rows at a time, so that the lines which a column has touched serve the next. */
  size_t band = width > LANES ? 32 : rows;
  for (size_t first = 0; first < rows; first += band) {
    const float *from = input + first * stride;
    size_t count = TFRT_MIN(rows - first, band), i = 0;
    for (; i + LANES <= width; i += LANES) {
      vf32 part = combine_all(count, stride, from + i, LANES, combine, identity);
      vf32_store(output + i, first ? combine(vf32_load(output + i), part) : part);
    }
    if (i == width) continue;
    size_t rest = width % LANES;
    vf32 part = combine_all(count, stride, from + i, rest, combine, identity);
    vf32_store_first(output + i, first ? combine(vf32_load_first(output + i, rest), part) : part,
                     rest);
  }
}

#define REDUCTION(name, combine, identity)                                                \
  static void name##_rows(size_t rows, size_t length, const void *input, void *output) {  \
    for (size_t i = 0; i < rows; i++) {                                                   \
      const float *row = (const float *)input + i * length;                               \
      ((float *)output)[i] = combine_row(length, row, combine, identity)[0];              \
    }                                                                                     \
  }                                                                                       \
  static void name##_columns(size_t rows, size_t width, size_t stride, const void *input, \
                             void *output) {                                              \
    combine_columns(rows, width, stride, input, output, combine, identity);               \
  }
REDUCTION(add, vf32_add, 0)
REDUCTION(mul, multiply, 1)
REDUCTION(min, vf32_min, INFINITY)
REDUCTION(max, vf32_max, -INFINITY)

static TFRT_ALWAYS_INLINE vf32 larger_number(vf32 best, vf32 x) {
  return vf32_select(x > best, x, best);
}

static size_t first_largest(size_t length, const float *row, float sign) {
  size_t i = 0;
  vf32 even = vf32_splat(-INFINITY), odd = even;
  for (; i + (size_t)2 * LANES <= length; i += (size_t)2 * LANES) {
    even = larger_number(even, vf32_load(row + i) * sign);
    odd = larger_number(odd, vf32_load(row + i + LANES) * sign);
  }
  float best = vf32_fold(larger_number(even, odd), larger_number)[0];
  for (; i < length; i++) best = row[i] * sign > best ? row[i] * sign : best;
  best *= sign;
  i = 0;
  while (i + LANES <= length && !vi32_any(vf32_load(row + i) == best)) i += LANES;
  while (i < length && row[i] != best) i++;
  return i < length ? i : 0;
}

#define EACH_OP(form)                                               \
  {                                                                 \
    [TFRT_BINARY_ADD] = add_##form, [TFRT_BINARY_MUL] = mul_##form, \
    [TFRT_BINARY_MIN] = min_##form, [TFRT_BINARY_MAX] = max_##form  \
  }

const tfrt_reduce_table TFRT_ISA_NAME(tfrt_reduce) = {
    .rows = EACH_OP(rows),
    .columns = EACH_OP(columns),
    .first_largest = first_largest,
};
