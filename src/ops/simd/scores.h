/* What attention does to its scores, besides the softmax. */
#pragma once

#include "ops/simd/isa.h"

typedef enum {
  TFRT_SCORES_MULTIPLY, /* By `number`. */
  TFRT_SCORES_DIVIDE,
  /* Those from here on have an operand. */
  TFRT_SCORES_ADD,
  TFRT_SCORES_KEEP_WHERE, /* The others become `number`. The operand is bool. */
  TFRT_SCORES_FILL_WHERE,
} tfrt_scores_kind;

typedef struct {
  tfrt_scores_kind kind;
  float number;
  const void *operand;
  size_t row_stride;
  bool repeats; /* The operand has one element for each row. */
} tfrt_scores_step;

typedef struct {
  /* The rows of `scores` are contiguous. */
  void (*apply)(const tfrt_scores_step *step, size_t rows, size_t length, float *scores);
} tfrt_scores_table;

TFRT_ISA_DECLARE(tfrt_scores_table, tfrt_scores);
