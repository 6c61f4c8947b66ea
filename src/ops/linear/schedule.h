/* Cuts a product into blocks that fit the caches, for threads to share.
 *
 * The unit of work is one block of rows by one group of panels, numbered along the rows. So a
 * product with few rows is split by columns, and each thread keeps meeting the same weights; one
 * with many is split by rows, and each thread keeps its own activations. */
#pragma once

#include "ops/linear/product.h"
#include "ops/simd/sparse_gemm.h"

enum {
  /* Only a product by tiles has larger blocks. */
  TFRT_FEW_BLOCK_ROWS = 24,
  TFRT_MAX_DOT_ROWS = 3,
  TFRT_PLAIN_GROUP_COLUMNS = 64,
};

typedef enum { TFRT_BY_TILES, TFRT_BY_DOTS, TFRT_BY_WIDE_ROWS } tfrt_product_method;

typedef struct {
  const tfrt_product *product;
  const tfrt_gemm_table *gemm;
  const tfrt_epilogue_table *epilogues;
  const tfrt_sparse_gemm_table *sparse; /* NULL unless zeros are skipped. */
  tfrt_product_method method;
  bool copies_rows;
  bool keeps_weights; /* They stay in the cache, and the rows stream past them. */
  size_t block_rows, block_count, block_depth;
  size_t group_columns, group_count; /* The last group takes what is left. */
  size_t unit_count;
  /* Byte offsets in each thread's scratch, which starts with the number of the block it holds. */
  size_t pieces_at, rows_at, panels_at, surveys_at, scratch_size;
  /* There is one for each layer of the weights, with its masks and then its terms. In bytes. */
  size_t survey_size, terms_offset;
  char *scratch;
} tfrt_schedule;

/* No size of the product is zero. */
void tfrt_schedule_product(tfrt_isa isa, const tfrt_product *p, size_t threads, tfrt_schedule *s);

double tfrt_schedule_unit_ns(const tfrt_schedule *s);

static inline size_t tfrt_product_batch_count(const tfrt_product *product) {
  size_t count = 1;
  for (int i = 0; i < product->batch_rank; i++) count *= product->batch[i].count;
  return count;
}

static inline bool tfrt_product_has_wide_panels(const tfrt_product *p) {
  return p->weights && p->weights->is_wide;
}

/* Skipping reads whole panels, which does not pay for one small group of a convolution. */
static inline bool tfrt_product_skips_zeros(const tfrt_product *p) {
  return tfrt_product_has_wide_panels(p) && p->columns > p->weights->panel_columns / 2;
}

static inline const tfrt_sparse_gemm_table *tfrt_sparse_loops(tfrt_isa isa, const tfrt_product *p) {
  return tfrt_product_skips_zeros(p) ? TFRT_ISA_SELECT(tfrt_sparse_gemm, isa) : NULL;
}

/* The vectors in the widest tile of that height. */
static inline size_t tfrt_tile_vectors(const tfrt_gemm_table *gemm, const tfrt_product *p,
                                       size_t height) {
  size_t vectors = TFRT_GEMM_MAX_PANELS;
  while (!tfrt_product_has_wide_panels(p) && gemm->tile_rows[vectors] < height) vectors--;
  return vectors;
}
