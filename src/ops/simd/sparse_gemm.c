/* Each product needs a load of its own, so a chunk of the panel stays in the first cache while all
 * the rows go past it, and the sums wait in a buffer between chunks. */
#include "ops/simd/sparse_gemm.h"

#include "ops/simd/gemm_tile.h"

enum {
  VECTORS = TFRT_GEMM_MAX_PANELS,
  WIDTH = VECTORS * LANES,
  MOST_ROWS = 64,
  MANY_ROWS = 32, /* So many can each prefetch their share of the next chunk at once. */
  /* A term costs about what it does in a register tile, and each row of a chunk so many more. */
  TERMS_FOR_EACH_MASK = 12,
  FEW_TILE_ROWS = 3, /* Tiles of so few rows wait for the weights. */
  TILE_COLUMNS = (VECTOR_REGISTERS == 32 ? 4 : 2) * LANES,
};

/* A bit for each float that is not plus zero. */
static TFRT_ALWAYS_INLINE uint64_t find_nonzeros(const float *x, size_t count) {
  uint64_t mask = 0;
#if TFRT_SIMD_BYTES == 32
  if (TFRT_LIKELY(count == TFRT_MOST_MASK_BITS)) {
    UNROLLED for (int half = 0; half < 2; half++) {
      __m256i words[4];
      UNROLLED for (int i = 0; i < 4; i++) words[i] = (__m256i)vf32_load(x + half * 32 + i * 8);
      /* Narrowing saturates, so only zeros give zeros. */
      __m256i bytes = _mm256_packs_epi16(_mm256_packs_epi32(words[0], words[1]),
                                         _mm256_packs_epi32(words[2], words[3]));
      bytes = _mm256_permutevar8x32_epi32(bytes, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
      uint32_t zeros = (uint32_t)_mm256_movemask_epi8(_mm256_cmpeq_epi8(bytes, (__m256i){0}));
      mask |= (uint64_t)zeros << half * 32;
    }
    return ~mask;
  }
#endif
  for (size_t i = 0; i < count; i += LANES) {
    vi32 words = (vi32)vf32_load_some(x + i, TFRT_MIN(count - i, LANES));
    mask |= (uint64_t)vi32_bits(words != 0) << i;
  }
  return mask;
}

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
}

typedef struct {
  const tfrt_gemm_strip *strip;
  size_t first_row, end_row, chunk_depth;
  float *buffer;
  chunk part;
  const uint64_t *masks;
  const float *b;
  const void *upcoming;
  size_t upcoming_step; /* In bytes: for each row, or with few rows for each term. */
} chunk_job;

static TFRT_ALWAYS_INLINE void add_chunk(chunk_job job, bool has_few_rows, bool is_first,
                                         bool is_last) {
  const tfrt_gemm_strip *strip = job.strip;
  size_t prefetched = 0;
  for (size_t row = job.first_row; row < job.end_row; row++, job.buffer += WIDTH) {
    const float *x = terms_of(strip, job.part, row);
    tile_sums sums;
    UNROLLED for (int v = 0; v < VECTORS; v++) {
      sums[0][v] = is_first ? (vf32){0} : vf32_load(job.buffer + (size_t)v * LANES);
    }
    if (is_last) prefetch_tile(strip, 1, VECTORS, row * strip->c_stride);
    for (uint64_t mask = job.masks[row]; mask; mask &= mask - 1) {
      size_t k = (size_t)__builtin_ctzll(mask);
      const float *weights = job.b + k * WIDTH;
      __asm__("" : "+r"(weights)); /* No indexed loads, which Intel's cores split in two. */
      vf32 term = vf32_splat(x[k]);
      if (has_few_rows) {
        prefetch(job.upcoming, prefetched);
        prefetched += job.upcoming_step;
      }
      UNROLLED for (int v = 0; v < VECTORS; v++) {
        sums[0][v] += term * vf32_load(weights + (size_t)v * LANES);
      }
    }
    for (size_t end = prefetched + job.upcoming_step; !has_few_rows && prefetched < end;
         prefetched += TFRT_CACHE_LINE) {
      prefetch(job.upcoming, prefetched);
    }
    if (is_last) {
      store_tile(strip, sums, 1, VECTORS, row);
      continue;
    }
    UNROLLED for (int v = 0; v < VECTORS; v++)
        vf32_store(job.buffer + (size_t)v * LANES, sums[0][v]);
  }
}

static TFRT_ALWAYS_INLINE void multiply_rows(chunk_job job, bool has_few_rows) {
  const tfrt_gemm_strip *strip = job.strip;
  for (size_t k = 0;; k += job.part.depth, job.masks += strip->rows) {
    job.part = chunk_at(strip, k, job.chunk_depth);
    job.b = strip->b + k * WIDTH;
    if (k + job.part.depth == strip->depth) {
      job.upcoming = job.end_row < strip->rows ? strip->b : strip->upcoming;
      add_chunk(job, has_few_rows, k == 0, true);
      return;
    }
    job.upcoming = job.b + job.part.depth * WIDTH;
    add_chunk(job, has_few_rows, k == 0, false);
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

static bool are_tiles_faster(const tfrt_gemm_strip *strip, const tfrt_survey *survey) {
  size_t skipping = (survey->nonzeros + TERMS_FOR_EACH_MASK * survey->mask_count) * WIDTH;
  size_t tiled = strip->rows * strip->depth * strip->columns;
  return skipping > (strip->rows > FEW_TILE_ROWS ? tiled : tiled * 3 / 2);
}

static void multiply(const tfrt_gemm_strip *strip, const tfrt_survey *survey) {
  if (are_tiles_faster(strip, survey)) {
    multiply_by_tiles(strip);
    return;
  }
  _Alignas(TFRT_CACHE_LINE) float buffer[MOST_ROWS * WIDTH];
  chunk_job job = {strip, .chunk_depth = survey->chunk_depth, .buffer = buffer,
                   .masks = survey->masks};
  if (strip->rows < MANY_ROWS) {
    job.end_row = strip->rows;
    job.upcoming_step = TFRT_MIN(strip->depth * WIDTH * sizeof(float) / (survey->nonzeros + 1) + 1,
                                 TFRT_CACHE_LINE);
    multiply_rows(job, true);
    return;
  }
  size_t rows = TFRT_DIVIDE_UP(strip->rows, TFRT_DIVIDE_UP(strip->rows, MOST_ROWS));
  job.upcoming_step = job.chunk_depth * WIDTH * sizeof(float) / rows;
  for (; job.first_row < strip->rows; job.first_row += rows) {
    job.end_row = TFRT_MIN(job.first_row + rows, strip->rows);
    multiply_rows(job, false);
  }
}

const tfrt_sparse_gemm_table TFRT_ISA_NAME(tfrt_sparse_gemm) = {.survey = survey,
                                                                .multiply = multiply};
