/* Winograd's transforms, with the channels along the vectors. Each is applied to the columns of a
 * tile and then to its rows. They evaluate and interpolate polynomials at 0, +-1 and infinity for
 * the small tile, and at 0, +-A, +-B and infinity for the large one, where points nearer to each
 * other than the usual 1 and 2 lose less in rounding. */
#include "ops/simd/winograd.h"

#include "ops/simd/tile.h"

#define A 0.625F
#define B 1.5F

enum { SPAN = TFRT_WINOGRAD_MAX_SPAN, FILTER_BAND = 8 };

static TFRT_ALWAYS_INLINE void transform_taps(int side, const vf32 *g, vf32 *u) {
  if (side == 2) {
    u[0] = -g[0];
    u[1] = (g[0] + g[2] + g[1]) * 0.5F;
    u[2] = (g[0] + g[2] - g[1]) * 0.5F;
  } else {
    const float at_a = 1 / (2 * A * A * (A * A - B * B)), at_b = 1 / (2 * B * B * (B * B - A * A));
    u[0] = g[0] * (1 / (A * A * B * B));
    u[1] = (g[0] + A * A * g[2] + A * g[1]) * at_a;
    u[2] = (g[0] + A * A * g[2] - A * g[1]) * at_a;
    u[3] = (g[0] + B * B * g[2] + B * g[1]) * at_b;
    u[4] = (g[0] + B * B * g[2] - B * g[1]) * at_b;
  }
  u[side + 1] = g[2];
}

static TFRT_ALWAYS_INLINE void transform_pixels(int side, const vf32 *d, vf32 *v) {
  if (side == 2) {
    v[0] = d[2] - d[0];
    v[1] = d[2] + d[1];
    v[2] = d[2] - d[1];
    v[3] = d[3] - d[1];
    return;
  }
  vf32 even_a = d[4] - B * B * d[2], odd_a = d[3] - B * B * d[1];
  vf32 even_b = d[4] - A * A * d[2], odd_b = d[3] - A * A * d[1];
  v[0] = d[4] - (A * A + B * B) * d[2] + A * A * B * B * d[0];
  v[1] = even_a + A * odd_a;
  v[2] = even_a - A * odd_a;
  v[3] = even_b + B * odd_b;
  v[4] = even_b - B * odd_b;
  v[5] = d[5] - (A * A + B * B) * d[3] + A * A * B * B * d[1];
}

static TFRT_ALWAYS_INLINE void transform_products(int side, const vf32 *m, vf32 *y) {
  vf32 even_a = m[1] + m[2], odd_a = m[1] - m[2];
  if (side == 2) {
    y[0] = m[0] + even_a;
    y[1] = odd_a + m[3];
    return;
  }
  vf32 even_b = m[3] + m[4], odd_b = m[3] - m[4];
  y[0] = m[0] + even_a + even_b;
  y[1] = A * odd_a + B * odd_b;
  y[2] = A * A * even_a + B * B * even_b;
  y[3] = m[5] + A * A * A * odd_a + B * B * B * odd_b;
}

static TFRT_ALWAYS_INLINE void filter_vector(int side, const float *taps, size_t tap_stride,
                                             size_t size, float *out, size_t point_stride) {
  vf32 half[3][SPAN], line[3], u[SPAN];
  UNROLLED for (int x = 0; x < 3; x++) {
    UNROLLED for (int y = 0; y < 3; y++) line[y] =
        vf32_load_some(taps + (size_t)(y * 3 + x) * tap_stride, size);
    transform_taps(side, line, half[x]);
  }
  for (int y = 0; y < side + 2; y++) {
    UNROLLED for (int x = 0; x < 3; x++) line[x] = half[x][y];
    transform_taps(side, line, u);
    UNROLLED for (int x = 0; x < side + 2; x++, out += point_stride) vf32_store(out, u[x]);
  }
}

static TFRT_ALWAYS_INLINE void transform_filter(int side, const float *filter, size_t depth,
                                                size_t columns, float *out, size_t panel_stride,
                                                size_t point_stride) {
  for (size_t band = 0; band < depth; band += FILTER_BAND) {
    for (size_t j = 0; j < columns; j += LANES) {
      for (size_t k = band; k < TFRT_MIN(band + FILTER_BAND, depth); k++) {
        filter_vector(side, filter + k * columns + j, depth * columns, TFRT_MIN(columns - j, LANES),
                      out + j / LANES * panel_stride + k * LANES, point_stride);
      }
    }
  }
}

/* In these two, the last vector of channels overlaps the one before it. */
static TFRT_ALWAYS_INLINE void transform_input(int side, const float *const *pixels,
                                               size_t channels, float *out, size_t point_stride) {
  const int span = side + 2;
  for (size_t next = 0; next < channels; next += LANES) {
    size_t channel = TFRT_MIN(next, channels - LANES);
    vf32 half[SPAN][SPAN], line[SPAN], v[SPAN];
    UNROLLED for (int x = 0; x < span; x++) {
      UNROLLED for (int y = 0; y < span; y++) line[y] = vf32_load(pixels[y * span + x] + channel);
      transform_pixels(side, line, half[x]);
    }
    size_t at = channel;
    UNROLLED for (int y = 0; y < span; y++) {
      UNROLLED for (int x = 0; x < span; x++) line[x] = half[x][y];
      transform_pixels(side, line, v);
      UNROLLED for (int x = 0; x < span; x++, at += point_stride) vf32_store(out + at, v[x]);
    }
  }
}

static TFRT_ALWAYS_INLINE bool transform_output(int side, const float *products,
                                                size_t point_stride, tfrt_winograd_tile tile) {
  const int span = side + 2;
  const tfrt_epilogue *epilogue = &tile.epilogue;
  clamp_bounds bounds = bounds_of(&epilogue->activation);
  vf32 zero_if_finite = {0};
  for (size_t next = 0; next < tile.channels; next += LANES) {
    size_t channel = TFRT_MIN(next, tile.channels - LANES), at = channel;
    vf32 half[SPAN][SPAN], line[SPAN], sums[SPAN];
    UNROLLED for (int y = 0; y < span; y++) {
      UNROLLED for (int x = 0; x < span; x++, at += point_stride) line[x] =
          vf32_load(products + at);
      transform_products(side, line, half[y]);
    }
    vf32 scale = epilogue->scale ? vf32_load(epilogue->scale + channel) : vf32_splat(1);
    vf32 bias = epilogue->bias ? vf32_load(epilogue->bias + channel) : (vf32){0};
    UNROLLED for (int x = 0; x < side; x++) {
      if ((size_t)x >= tile.columns) continue;
      UNROLLED for (int y = 0; y < span; y++) line[y] = half[y][x];
      transform_products(side, line, sums);
      vf32 total = {0};
      UNROLLED for (int y = 0; y < side; y++) {
        if ((size_t)y >= tile.rows) continue;
        size_t offset = y * tile.row_stride + x * tile.channels + channel;
        vf32 value = sums[y] * scale + bias;
        if (epilogue->addend) value += vf32_load(epilogue->addend + offset);
        vf32_store(tile.out + offset, vf32_clamp(value, bounds.low, bounds.high));
        total += sums[y];
      }
      zero_if_finite += total * 0;
    }
  }
  if (epilogue->activation.kind > TFRT_ACTIVATION_CLAMP) {
    tfrt_epilogue rest = {.activation = epilogue->activation};
    apply_epilogue(&rest, tile.out, tile.row_stride, tile.rows, tile.columns * tile.channels,
                   tile.out, tile.row_stride);
  }
  return !vi32_any(vf32_is_nan(zero_if_finite));
}

#define DEFINE_TRANSFORMS(side)                                                            \
  static void filter_##side(const float *filter, size_t depth, size_t columns, float *out, \
                            size_t panel_stride, size_t point_stride) {                    \
    transform_filter(side, filter, depth, columns, out, panel_stride, point_stride);       \
  }                                                                                        \
  static void input_##side(const float *const *pixels, size_t channels, float *out,        \
                           size_t point_stride) {                                          \
    transform_input(side, pixels, channels, out, point_stride);                            \
  }                                                                                        \
  static bool output_##side(const float *products, size_t point_stride,                    \
                            const tfrt_winograd_tile *tile) {                              \
    return transform_output(side, products, point_stride, *tile);                          \
  }
DEFINE_TRANSFORMS(2)
DEFINE_TRANSFORMS(4)

const tfrt_winograd_table TFRT_ISA_NAME(tfrt_winograd) = {
    .small = {2, filter_2, input_2, output_2},
    .large = {4, filter_4, input_4, output_4},
};
