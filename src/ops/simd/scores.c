/* Scales and masks a block of attention scores while it is in the cache. */
#include "ops/simd/scores.h"

#include "ops/simd/vector.h"

/* True in the lanes whose byte is not zero. */
static TFRT_ALWAYS_INLINE vi32 load_mask(const uint8_t *from, size_t count) {
  uint8_t bytes[LANES] = {0};
  memcpy(bytes, from, count);
#if TFRT_SIMD_BYTES == 64
  return (vi32)_mm512_cvtepu8_epi32(_mm_loadu_si128((const __m128i *)bytes)) != 0;
#elif TFRT_SIMD_BYTES == 32
  return (vi32)_mm256_cvtepu8_epi32(_mm_loadu_si64(bytes)) != 0;
#else
  return (vi32){bytes[0], bytes[1], bytes[2], bytes[3]} != 0;
#endif
}

/* `row` is where the operand's row starts, and `count` is at most LANES. */
static TFRT_ALWAYS_INLINE vf32 change(const tfrt_scores_step *step, tfrt_scores_kind kind, vf32 x,
                                      size_t row, size_t column, size_t count) {
  if (kind == TFRT_SCORES_MULTIPLY) return x * step->number;
  if (kind == TFRT_SCORES_DIVIDE) return x / step->number;
  if (kind == TFRT_SCORES_ADD) {
    const float *addend = (const float *)step->operand + row;
    if (step->repeats) return x + *addend;
    return x +
           (count == LANES ? vf32_load(addend + column) : vf32_load_first(addend + column, count));
  }
  const uint8_t *flags = (const uint8_t *)step->operand + row;
  vi32 mask = step->repeats ? (vi32){0} - (*flags != 0) : load_mask(flags + column, count);
  vf32 filler = vf32_splat(step->number);
  return kind == TFRT_SCORES_KEEP_WHERE ? vf32_select(mask, x, filler)
                                        : vf32_select(mask, filler, x);
}

static TFRT_ALWAYS_INLINE void apply_kind(tfrt_scores_step step, tfrt_scores_kind kind, size_t rows,
                                          size_t length, float *scores) {
  size_t rest = length % LANES, whole = length - rest;
  for (size_t i = 0, row = 0; i < rows; i++, row += step.row_stride, scores += length) {
    for (size_t j = 0; j < whole; j += LANES) {
      vf32_store(scores + j, change(&step, kind, vf32_load(scores + j), row, j, LANES));
    }
    if (!rest) continue;
    vf32 last = vf32_load_first(scores + whole, rest);
    vf32_store_first(scores + whole, change(&step, kind, last, row, whole, rest), rest);
  }
}

static void apply(const tfrt_scores_step *step, size_t rows, size_t length, float *scores) {
#define CASE(kind) \
  case TFRT_SCORES_##kind: apply_kind(*step, TFRT_SCORES_##kind, rows, length, scores); break
  switch (step->kind) {
    CASE(MULTIPLY);
    CASE(DIVIDE);
    CASE(ADD);
    CASE(KEEP_WHERE);
    CASE(FILL_WHERE);
  }
#undef CASE
}

const tfrt_scores_table TFRT_ISA_NAME(tfrt_scores) = {.apply = apply};
