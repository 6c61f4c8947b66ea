/* Each product needs a load of its own, so a chunk of the panel stays in the first cache while all
 * the rows go past it, and the sums wait in a buffer between chunks. */
#include "ops/simd/sparse_gemm.h"

#include "ops/simd/gemm_tile.h"
#include "ops/simd/nonzeros.h"

enum {
  VECTORS = TFRT_GEMM_MAX_PANELS,
  WIDTH = VECTORS * LANES,
  MOST_ROWS = 64,
  PREFETCHES = TFRT_DIVIDE_UP(LANES, 8), /* For two terms. Sixteen rows then fetch a whole chunk. */
  /* A term costs about what it does in a register tile, and each row of a chunk so many more. */
  TERMS_FOR_EACH_MASK = 12,
  FEW_TILE_ROWS = 3, /* Tiles of so few rows wait for the weights. */
  TILE_COLUMNS = (VECTOR_REGISTERS == 32 ? 4 : 2) * LANES,
};

/* A few neighbouring terms of every row. */
typedef struct {
  size_t depth, offset;
  const void *const *pieces; /* Of each row; or NULL if the rows are the strip's `a`. */
} chunk;

static TFRT_ALWAYS_INLINE chunk chunk_at(const tfrt_gemm_strip *strip, size_t k, size_t most) {
  chunk part = {TFRT_MIN(strip->depth - k, most), k, NULL};
  if (!strip->pieces) return part;
  k += strip->piece_skip;
  part.offset = k % strip->piece_size;
  part.depth = TFRT_MIN(part.depth, strip->piece_size - part.offset);
  part.pieces = strip->pieces + k / strip->piece_size * strip->a_stride;
  return part;
}

static TFRT_ALWAYS_INLINE const float *terms_of(const tfrt_gemm_strip *strip, chunk part,
                                                size_t row) {
  return (part.pieces ? (const float *)part.pieces[row] : strip->a + row * strip->a_stride) +
         part.offset;
}

static bool are_tiles_faster(const tfrt_gemm_strip *strip, const tfrt_survey *survey,
                             size_t columns) {
  size_t skipping = (survey->nonzeros + TERMS_FOR_EACH_MASK * survey->mask_count) * WIDTH;
  size_t tiled = strip->rows * strip->depth * columns;
  return skipping > (strip->rows > FEW_TILE_ROWS ? tiled : tiled * 3 / 2);
}

static size_t band_rows(const tfrt_gemm_strip *strip) {
  return strip->rows <= MOST_ROWS
             ? strip->rows
             : TFRT_DIVIDE_UP(strip->rows, TFRT_DIVIDE_UP(strip->rows, MOST_ROWS));
}

static void pack_terms(const tfrt_gemm_strip *strip, const tfrt_survey *survey) {
  float *next = survey->terms;
  for (size_t first = 0, end; first < strip->rows; first = end) {
    end = TFRT_MIN(first + band_rows(strip), strip->rows);
    const uint64_t *masks = survey->masks;
    chunk part;
    for (size_t k = 0; k < strip->depth; k += part.depth, masks += strip->rows) {
      part = chunk_at(strip, k, survey->chunk_depth);
      for (size_t row = first; row < end; row++) {
        const float *x = terms_of(strip, part, row);
        uint64_t mask = masks[row];
        next = part.depth == TFRT_MOST_MASK_BITS ? pack_nonzeros(x, TFRT_MOST_MASK_BITS, mask, next)
                                                 : pack_nonzeros(x, part.depth, mask, next);
        *next = 0;
        next += __builtin_popcountll(mask) % 2;
      }
    }
  }
}

static void survey(const tfrt_gemm_strip *strip, tfrt_survey *out_survey) {
  uint64_t *masks = out_survey->masks;
  size_t count = 0;
  chunk part;
  for (size_t k = 0; k < strip->depth; k += part.depth) {
    part = chunk_at(strip, k, out_survey->chunk_depth);
    for (size_t row = 0; row < strip->rows; row++, masks++) {
      *masks = find_nonzeros(terms_of(strip, part, row), part.depth);
      count += (size_t)__builtin_popcountll(*masks);
    }
  }
  out_survey->nonzeros = count;
  out_survey->mask_count = (size_t)(masks - out_survey->masks);
  if (!are_tiles_faster(strip, out_survey, WIDTH)) pack_terms(strip, out_survey);
}

typedef struct {
  const tfrt_gemm_strip *strip;
  size_t first_row, end_row, chunk_depth;
  float *buffer;
  size_t depth;
  const uint64_t *masks;
  const float *terms, *b;
  const void *upcoming;
  size_t upcoming_step; /* In bytes. */
} chunk_job;

static TFRT_ALWAYS_INLINE void add_term(vf32 *sums, vf32 term, const float *b, uint64_t mask) {
  const float *weights = b + (size_t)__builtin_ctzll(mask) * WIDTH;
  __asm__("" : "+r"(weights)); /* No indexed loads, which Intel's cores split in two. */
  UNROLLED for (int v = 0; v < VECTORS; v++) sums[v] +=
      term * vf32_load(weights + (size_t)v * LANES);
}

/* Loads limit the speed, so one brings two terms. Returns the next chunk's. */
static TFRT_ALWAYS_INLINE const float *add_chunk(chunk_job job, bool is_first, bool is_last) {
  const tfrt_gemm_strip *strip = job.strip;
  size_t prefetched = 0;
  uint64_t last_bit = (uint64_t)1 << (job.depth - 1); /* Gives weights to a zero that ends a row. */
  for (size_t row = job.first_row; row < job.end_row; row++, job.buffer += WIDTH) {
    tile_sums sums;
    UNROLLED for (int v = 0; v < VECTORS; v++) {
      sums[0][v] = is_first ? (vf32){0} : vf32_load(job.buffer + (size_t)v * LANES);
    }
    if (is_last) prefetch_tile(strip, 1, VECTORS, row * strip->c_stride);
    for (uint64_t mask = job.masks[row]; mask; mask &= mask - 1, job.terms += 2) {
      vf32 first, second;
      vf32_splat_two(job.terms, &first, &second);
      UNROLLED for (int i = 0; i < PREFETCHES; i++) {
        prefetch(job.upcoming, prefetched);
        prefetched += job.upcoming_step;
      }
      add_term(sums[0], first, job.b, mask);
      mask &= mask - 1;
      add_term(sums[0], second, job.b, mask | last_bit);
    }
    if (is_last) {
      store_tile(strip, sums, 1, VECTORS, row);
      continue;
    }
    UNROLLED for (int v = 0; v < VECTORS; v++)
        vf32_store(job.buffer + (size_t)v * LANES, sums[0][v]);
  }
  return job.terms;
}

static const float *multiply_rows(chunk_job job) {
  const tfrt_gemm_strip *strip = job.strip;
  for (size_t k = 0;; k += job.depth, job.masks += strip->rows) {
    job.depth = chunk_at(strip, k, job.chunk_depth).depth;
    job.b = strip->b + k * WIDTH;
    if (k + job.depth == strip->depth) {
      job.upcoming = job.end_row < strip->rows ? strip->b : strip->upcoming;
      return add_chunk(job, k == 0, true);
    }
    job.upcoming = job.b + job.depth * WIDTH;
    job.terms = add_chunk(job, k == 0, false);
  }
}

static void multiply_by_tiles(const tfrt_gemm_strip *whole) {
  tfrt_gemm_strip strip = *whole;
  strip.upcoming_size /= WIDTH / TILE_COLUMNS;
  if (strip.c_lead == WIDTH) strip.c_lead = TILE_COLUMNS;
  for (size_t column = 0, part = 0; column < whole->columns; column += TILE_COLUMNS, part++) {
    strip.columns = TFRT_MIN(whole->columns - column, TILE_COLUMNS);
    strip.b = whole->b + column;
    strip.c = whole->c + column;
    strip.epilogue = tfrt_epilogue_at(&whole->epilogue, column, column);
    if (whole->upcoming)
      strip.upcoming = (const char *)whole->upcoming + part * strip.upcoming_size;
    TFRT_ISA_NAME(tfrt_gemm).multiply(&strip);
  }
}

static void multiply(const tfrt_gemm_strip *strip, const tfrt_survey *survey) {
  if (are_tiles_faster(strip, survey, strip->columns)) {
    multiply_by_tiles(strip);
    return;
  }
  _Alignas(TFRT_CACHE_LINE) float buffer[MOST_ROWS * WIDTH];
  chunk_job job = {strip, .chunk_depth = survey->chunk_depth, .buffer = buffer,
                   .masks = survey->masks, .terms = survey->terms};
  size_t rows = band_rows(strip);
  size_t prefetches = survey->nonzeros * rows / strip->rows * PREFETCHES / 2;
  job.upcoming_step =
      TFRT_MIN(strip->depth * WIDTH * sizeof(float) / (prefetches + 1) + 1, TFRT_CACHE_LINE);
  for (; job.first_row < strip->rows; job.first_row += rows) {
    job.end_row = TFRT_MIN(job.first_row + rows, strip->rows);
    job.terms = multiply_rows(job);
  }
}

const tfrt_sparse_gemm_table TFRT_ISA_NAME(tfrt_sparse_gemm) = {.survey = survey,
                                                                .multiply = multiply};
