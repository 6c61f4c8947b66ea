/* The register tiles of the matrix product, and the packing of its operands. */
#include "ops/simd/gemm_tile.h"

/* The tallest tile of each width, as X(panels, rows). Sums, one operand's vectors and a vector of
 * the other all have registers. */
#if VECTOR_REGISTERS == 32
#define TILES(X) X(1, 6) X(2, 6) X(3, 6) X(4, 6) X(5, 5) X(6, 1) X(7, 1) X(8, 1)
#else
#define TILES(X) X(1, 6) X(2, 6) X(3, 4) X(4, 3) X(5, 1) X(6, 1) X(7, 1) X(8, 1)
#endif

/* Prefetching so often brings in all the next weights even if only two tiles use the present ones.
 */
enum { STEPS_PER_PREFETCH = 2, UNROLL = 4, MAX_COLUMNS = TFRT_GEMM_MAX_PANELS * LANES };

/* Tiles of one shape, one below the other. */
typedef struct {
  size_t first_row, end_row;

  const void *upcoming;
  size_t prefetched, upcoming_step; /* In bytes. */
} tile_run;

static TFRT_ALWAYS_INLINE void add_outer_product(tile_sums sums, int rows, int panels,
                                                 const float *const *a, size_t k, const float *b,
                                                 size_t panel_stride) {
  vf32 held[TFRT_GEMM_MAX_PANELS];
  if (panels <= rows) {
    UNROLLED for (int p = 0; p < panels; p++) held[p] = vf32_load(b + p * panel_stride);
    UNROLLED for (int i = 0; i < rows; i++) {
      vf32 x = vf32_splat(a[i][k]);
      UNROLLED for (int p = 0; p < panels; p++) sums[i][p] = add_product(sums[i][p], x, held[p]);
    }
  } else {
    UNROLLED for (int i = 0; i < rows; i++) held[i] = vf32_splat(a[i][k]);
    UNROLLED for (int p = 0; p < panels; p++) {
      vf32 w = vf32_load(b + p * panel_stride);
      UNROLLED for (int i = 0; i < rows; i++) sums[i][p] = add_product(sums[i][p], held[i], w);
    }
  }
}

/* A single row uses each weight once, so finding it must cost no instruction of its own. */
static TFRT_ALWAYS_INLINE void add_row_product(vf32 *sums, int panels, const float *a, size_t depth,
                                               const float *b, size_t b_stride,
                                               size_t panel_stride) {
  const char *starts[TFRT_GEMM_MAX_PANELS];
  UNROLLED for (int p = 0; p < panels; p++) {
    starts[p] = (const char *)(b + p * panel_stride);
    __asm__("" : "+r"(starts[p]));
  }
  for (size_t at = 0; depth; depth--, a++, at += b_stride * sizeof(float)) {
    __asm__("" : "+r"(at)); /* One offset for them all. */
    vf32 x = vf32_splat(*a);
    UNROLLED for (int p = 0; p < panels; p++) sums[p] +=
        x * vf32_load((const void *)(starts[p] + at));
  }
}

static TFRT_ALWAYS_INLINE void multiply_tiles(const tfrt_gemm_strip *strip, tile_run *run, int rows,
                                              int panels) {
  /* A small tile has too few sums to hide an addition's latency, so it keeps several sets. */
  const int sets = rows * panels <= 2 ? 4 : rows * panels <= 4 ? 2 : 1;
  const size_t b_stride = strip->b_stride, panel_stride = strip->panel_stride;
  const size_t upcoming_step = run->upcoming_step;
  const void *upcoming = run->upcoming;
  size_t prefetched = run->prefetched;
  for (size_t row = run->first_row; row < run->end_row; row += rows) {
    tile_sums sums[UNROLL];
    UNROLLED for (int s = 0; s < sets; s++) {
      UNROLLED for (int i = 0; i < rows; i++) {
        UNROLLED for (int p = 0; p < panels; p++) sums[s][i][p] = (vf32){0};
      }
    }
    if (strip->c_lead) prefetch_tile(strip, rows, panels, row * strip->c_stride + strip->c_lead);
    const float *b = strip->b;
    size_t left = strip->depth, skip = strip->piece_skip, piece = row;
    do {
      const float *a[TFRT_GEMM_MAX_ROWS];
      size_t size = left, k = 0;
      if (strip->pieces) {
        size = TFRT_MIN(left, strip->piece_size - skip);
        UNROLLED for (int i = 0; i < rows; i++) a[i] =
            (const float *)strip->pieces[piece + i] + skip;
        piece += strip->a_stride;
        skip = 0;
      } else {
        UNROLLED for (int i = 0; i < rows; i++) a[i] = strip->a + (row + i) * strip->a_stride;
      }
      left -= size;
      if (rows == 1 && sets == 1) {
        add_row_product(sums[0][0], panels, a[0], size, b, b_stride, panel_stride);
        b += size * b_stride;
        continue;
      }
      for (; k + UNROLL <= size; k += UNROLL) {
        UNROLLED for (int u = 0; u < UNROLL; u++) {
          if (u % STEPS_PER_PREFETCH == 0 && rows > 1) {
            prefetch(upcoming, prefetched);
            prefetched += upcoming_step;
          }
          add_outer_product(sums[u % sets], rows, panels, a, k + u, b, panel_stride);
          b += b_stride;
          __asm__("" : "+r"(b)); /* One pointer, not one for each step. */
        }
      }
      for (; k < size; k++, b += b_stride) {
        add_outer_product(sums[0], rows, panels, a, k, b, panel_stride);
      }
    } while (left);
    UNROLLED for (int s = 1; s < sets; s++) {
      UNROLLED for (int i = 0; i < rows; i++) {
        UNROLLED for (int p = 0; p < panels; p++) sums[0][i][p] += sums[s][i][p];
      }
    }
    store_tile(strip, sums[0], rows, panels, row);
  }
  run->prefetched = prefetched;
}

#define UP_TO_1(X, panels) X(panels, 1)
#define UP_TO_3(X, panels) UP_TO_1(X, panels) X(panels, 2) X(panels, 3)
#define UP_TO_4(X, panels) UP_TO_3(X, panels) X(panels, 4)
#define UP_TO_5(X, panels) UP_TO_4(X, panels) X(panels, 5)
#define UP_TO_6(X, panels) UP_TO_5(X, panels) X(panels, 6)

#define DEFINE_TILE(panels, rows)                                                    \
  static void tiles_##rows##x##panels(const tfrt_gemm_strip *strip, tile_run *run) { \
    multiply_tiles(strip, run, rows, panels);                                        \
  }
#define DEFINE_TILES(panels, rows) UP_TO_##rows(DEFINE_TILE, panels)
TILES(DEFINE_TILES)

#define LIST_TILE(panels, rows) [(panels)-1][(rows)-1] = tiles_##rows##x##panels,
#define LIST_TILES(panels, rows) UP_TO_##rows(LIST_TILE, panels)
static void (*const tiles[TFRT_GEMM_MAX_PANELS][TFRT_GEMM_MAX_ROWS])(const tfrt_gemm_strip *,
                                                                     tile_run *) = {
    TILES(LIST_TILES)};

static void multiply(const tfrt_gemm_strip *strip) {
  size_t panels = TFRT_DIVIDE_UP(strip->columns, LANES);
  tile_run run = {.upcoming = strip->b};
  size_t tallest = TFRT_ISA_NAME(tfrt_gemm).tile_rows[panels];
  if (strip->rows <= tallest) {
    run.end_row = strip->rows;
    tiles[panels - 1][strip->rows - 1](strip, &run);
    return;
  }
  /* Tiles of nearly equal height, since a low one at the end would leave the multipliers idle. */
  size_t count = TFRT_DIVIDE_UP(strip->rows, tallest), height = strip->rows / count;
  if (strip->upcoming && strip->depth >= UNROLL) {
    size_t steps = count * (strip->depth / STEPS_PER_PREFETCH);
    run.upcoming = strip->upcoming;
    run.upcoming_step = TFRT_MIN(TFRT_DIVIDE_UP(strip->upcoming_size, steps), TFRT_CACHE_LINE);
  }
  run.end_row = strip->rows % count * (height + 1);
  if (run.end_row) tiles[panels - 1][height](strip, &run);
  run.first_row = run.end_row;
  run.end_row = strip->rows;
  tiles[panels - 1][height - 1](strip, &run);
}

static TFRT_ALWAYS_INLINE void dot_rows(const float *x, const float *rows, size_t row_stride,
                                        int count, size_t depth, float *out, size_t out_stride) {
  vf32 even[4] = {{0}}, odd[4] = {{0}};
  size_t k = 0;
  for (; k + 2 * (size_t)LANES <= depth; k += 2 * (size_t)LANES) {
    UNROLLED for (int i = 0; i < count; i++) {
      even[i] += vf32_load(x + k) * vf32_load(rows + i * row_stride + k);
      odd[i] += vf32_load(x + k + LANES) * vf32_load(rows + i * row_stride + k + LANES);
    }
  }
  for (; k < depth; k += LANES) {
    size_t size = TFRT_MIN(depth - k, LANES);
    UNROLLED for (int i = 0; i < count; i++) {
      even[i] += vf32_load_some(x + k, size) * vf32_load_some(rows + i * row_stride + k, size);
    }
  }
  UNROLLED for (int i = 0; i < count; i++) out[i * out_stride] = vf32_sum_lanes(even[i] + odd[i]);
}

static void dots(const float *x, const float *rows, size_t row_stride, size_t count, size_t depth,
                 float *out, size_t out_stride) {
  size_t i = 0;
  for (; i + 4 <= count; i += 4) {
    dot_rows(x, rows + i * row_stride, row_stride, 4, depth, out + i * out_stride, out_stride);
  }
  for (; i < count; i++) dot_rows(x, rows + i * row_stride, 0, 1, depth, out + i * out_stride, 0);
}

typedef float quad __attribute__((vector_size(16), aligned(4), may_alias));

static TFRT_ALWAYS_INLINE void transpose_4x4(const float *from, size_t from_stride, float *to,
                                             size_t to_stride) {
  quad r[4];
  UNROLLED for (int i = 0; i < 4; i++) r[i] = *(const quad *)(from + i * from_stride);
  quad low01 = __builtin_shufflevector(r[0], r[1], 0, 4, 1, 5);
  quad low23 = __builtin_shufflevector(r[2], r[3], 0, 4, 1, 5);
  quad high01 = __builtin_shufflevector(r[0], r[1], 2, 6, 3, 7);
  quad high23 = __builtin_shufflevector(r[2], r[3], 2, 6, 3, 7);
  *(quad *)to = __builtin_shufflevector(low01, low23, 0, 1, 4, 5);
  *(quad *)(to + to_stride) = __builtin_shufflevector(low01, low23, 2, 3, 6, 7);
  *(quad *)(to + 2 * to_stride) = __builtin_shufflevector(high01, high23, 0, 1, 4, 5);
  *(quad *)(to + 3 * to_stride) = __builtin_shufflevector(high01, high23, 2, 3, 6, 7);
}

static void copy(tfrt_matrix from, size_t rows, size_t columns, float *to, size_t to_stride) {
  const float *data = from.data;
  if (from.column_stride == 1) {
    for (size_t i = 0; i < rows; i++) {
      memcpy(to + i * to_stride, data + i * from.row_stride, columns * sizeof(float));
    }
    return;
  }
  size_t block_rows = from.row_stride == 1 ? rows / 4 * 4 : 0, j = 0;
  for (; j + 4 <= columns; j += 4) {
    for (size_t i = 0; i < block_rows; i += 4) {
      transpose_4x4(data + j * from.column_stride + i, from.column_stride, to + i * to_stride + j,
                    to_stride);
    }
  }
  for (size_t i = j == columns ? block_rows : 0; i < rows; i++) {
    for (size_t rest = i < block_rows ? j : 0; rest < columns; rest++) {
      to[i * to_stride + rest] = data[i * from.row_stride + rest * from.column_stride];
    }
  }
}

static void pack_panel(tfrt_matrix from, size_t rows, size_t columns, float *to) {
  if (from.column_stride != 1) {
    if (columns < LANES) memset(to, 0, rows * sizeof(vf32));
    copy(from, rows, columns, to, LANES);
    return;
  }
  for (size_t i = 0; i < rows; i++) {
    vf32_store(to + i * LANES,
               vf32_load_some((const float *)from.data + i * from.row_stride, columns));
  }
}

static void pack(tfrt_matrix from, size_t rows, size_t columns, float *to, size_t panel_stride) {
  /* A few rows at a time, so that each is read once, from end to end. */
  size_t band = from.column_stride == 1 && columns > MAX_COLUMNS ? 8 : rows;
  for (size_t i = 0; i < rows; i += band) {
    for (size_t j = 0; j < columns; j += LANES) {
      tfrt_matrix part = from;
      part.data = (const float *)from.data + i * from.row_stride + j * from.column_stride;
      pack_panel(part, TFRT_MIN(band, rows - i), TFRT_MIN(columns - j, LANES),
                 to + j / LANES * panel_stride + i * LANES);
    }
  }
}

#define LIST_ROWS(panels, rows) [panels] = (rows),
const tfrt_gemm_table TFRT_ISA_NAME(tfrt_gemm) = {
    .lanes = LANES,
    .tile_rows = {TILES(LIST_ROWS)},
    .fastest_rows = TFRT_SIMD_BYTES == 32 ? 4 : TFRT_GEMM_MAX_ROWS,
    .multiply = multiply,
    .dots = dots,
    .pack = pack,
    .copy = copy,
};
