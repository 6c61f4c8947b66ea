#include "ops/linear/schedule.h"

enum {
  /* Floats that stay in the smallest second-level cache, beside what streams through it. */
  RESIDENT_FLOATS = 40 << 10,
  /* If all the weights stay there, a block has so many floats, for the first cache. */
  NEAR_FLOATS = 12 << 10,
  WHOLE_TILES = 12, /* Rows that tiles of the usual heights divide. */
  MAX_BLOCK_ROWS = 20 * WHOLE_TILES,
  /* With so many rows, the products hide the reading of weights from far away. */
  ROWS_FOR_EACH_LANE = 4,
  MANY_PANELS = 64,
};

static tfrt_product_method choose_method(const tfrt_product *p, size_t lanes) {
  if (p->dtype != TFRT_FLOAT32) return TFRT_BY_WIDE_ROWS;
  bool can_dot = !p->weights && !p->source && p->b.row_stride == 1 && p->depth >= lanes;
  return can_dot && (p->rows <= TFRT_MAX_DOT_ROWS || p->columns <= lanes / 4) ? TFRT_BY_DOTS
                                                                              : TFRT_BY_TILES;
}

/* Splitting by rows spares the threads each other's activations, but each reads all the weights. */
static bool splits_rows(const tfrt_schedule *s, size_t threads) {
  const tfrt_product *p = s->product;
  if (p->batch_rank || p->rows < threads * TFRT_FEW_BLOCK_ROWS) return false;
  if (p->rows >= threads * ROWS_FOR_EACH_LANE * s->gemm->lanes) return true;
  if (tfrt_product_skips_zeros(p)) {
    size_t panels = TFRT_DIVIDE_UP(p->columns, p->weights->panel_columns);
    if (panels % threads && panels < 4 * threads) return true; /* They cannot be shared evenly. */
  }
  return p->depth * p->columns / (p->depth + p->columns) <= 4 * p->rows;
}

/* Before it is rounded up to whole tiles. */
static size_t most_block_rows(const tfrt_schedule *s) {
  if (s->method != TFRT_BY_TILES) return TFRT_FEW_BLOCK_ROWS;
  size_t floats = s->keeps_weights ? NEAR_FLOATS : RESIDENT_FLOATS;
  return TFRT_MAX(TFRT_MIN(floats / s->block_depth, MAX_BLOCK_ROWS), TFRT_FEW_BLOCK_ROWS);
}

static void choose_blocks(tfrt_schedule *s, size_t threads) {
  const tfrt_product *p = s->product;
  s->block_depth = p->weights ? p->weights->block_depth : tfrt_block_depth(p->depth);
  s->keeps_weights = p->weights && p->weights->matrix_stride <= RESIDENT_FLOATS;
  s->block_rows = p->rows;
  s->block_count = 1;
  if (p->rows <= TFRT_FEW_BLOCK_ROWS) return;
  size_t most = most_block_rows(s);
  /* Small blocks cost little then, and let the threads end together. */
  if (s->keeps_weights && threads > 1)
    most = TFRT_MAX(TFRT_MIN(most, p->rows / (8 * threads)), TFRT_FEW_BLOCK_ROWS);
  size_t count = TFRT_DIVIDE_UP(p->rows, most);
  if (splits_rows(s, threads)) count = TFRT_ROUND_UP(count, threads);
  s->block_rows = TFRT_DIVIDE_UP(p->rows, count);
  if (count > 2 * threads || (count > 1 && threads == 1))
    s->block_rows = TFRT_ROUND_UP(s->block_rows, WHOLE_TILES);
  s->block_count = TFRT_DIVIDE_UP(p->rows, s->block_rows);
}

static size_t tile_height(const tfrt_schedule *s) {
  size_t rows = s->block_rows, tallest = TFRT_GEMM_MAX_ROWS;
  if (rows <= 2 * tallest) return rows <= tallest ? rows : (rows + 1) / 2;
  /* The fastest tile may be the wider one, and few wide groups cannot be shared evenly. */
  size_t panels = s->product->columns / s->gemm->lanes;
  bool has_room = s->block_count > 1 || s->product->batch_rank ? panels > 4 : panels >= MANY_PANELS;
  return has_room && rows >= TFRT_FEW_BLOCK_ROWS ? s->gemm->fastest_rows : tallest;
}

static void choose_groups(tfrt_schedule *s) {
  const tfrt_gemm_table *gemm = s->gemm;
  size_t columns = s->product->columns;
  if (s->method != TFRT_BY_TILES) {
    s->group_columns = TFRT_PLAIN_GROUP_COLUMNS;
    s->group_count = TFRT_DIVIDE_UP(columns, TFRT_PLAIN_GROUP_COLUMNS);
    return;
  }
  size_t panels = tfrt_tile_vectors(gemm, s->product, tile_height(s));
  s->group_columns = panels * gemm->lanes;
  s->group_count = TFRT_DIVIDE_UP(columns, s->group_columns);
  /* A panel on its own makes a slow tile, so it joins the group before it. */
  size_t rest = columns - (s->group_count - 1) * s->group_columns;
  if (s->group_count > 1 && rest <= gemm->lanes && panels < TFRT_GEMM_MAX_PANELS &&
      gemm->tile_rows[panels + 1] > 1) {
    s->group_count--;
  }
}

/* Returns the offset of that many more bytes. */
static size_t reserve(tfrt_schedule *s, size_t size) {
  if (!size) return 0;
  size_t at = TFRT_MAX(s->scratch_size, TFRT_CACHE_LINE);
  s->scratch_size = at + TFRT_ROUND_UP(size, TFRT_CACHE_LINE);
  return at;
}

void tfrt_schedule_product(tfrt_isa isa, const tfrt_product *p, size_t threads, tfrt_schedule *s) {
  s->product = p;
  s->gemm = TFRT_ISA_SELECT(tfrt_gemm, isa);
  s->epilogues = TFRT_ISA_SELECT(tfrt_epilogues, isa);
  s->sparse = tfrt_sparse_loops(isa, p);
  s->method = choose_method(p, s->gemm->lanes);
  choose_blocks(s, threads);
  choose_groups(s);
  s->unit_count = tfrt_product_batch_count(p) * s->block_count * s->group_count;

  s->copies_rows =
      s->method != TFRT_BY_WIDE_ROWS && !p->source && p->a.column_stride != 1 && p->depth > 1;
  size_t pieces = p->source ? p->depth / p->source->piece_size : 0;
  size_t row_size = p->source ? p->source->spare_per_row : s->copies_rows ? p->depth : 0;
  bool packs = s->method == TFRT_BY_TILES && !p->weights;
  size_t panel_floats = packs ? s->block_depth * (s->group_columns + s->gemm->lanes) : 0;
  s->scratch_size = 0;
  s->pieces_at = reserve(s, s->block_rows * pieces * sizeof(void *));
  s->rows_at = reserve(s, s->block_rows * row_size * tfrt_element_size(p->dtype));
  s->panels_at = reserve(s, panel_floats * sizeof(float));
  if (!s->sparse) return;
  /* Not the block's rows, which may be more in a smaller product. */
  size_t rows = TFRT_MIN(p->rows, most_block_rows(s) + WHOLE_TILES);
  size_t masks = tfrt_most_masks(rows, s->block_depth, p->source ? p->source->piece_size : 0);
  s->terms_offset = sizeof(tfrt_survey) + masks * sizeof(uint64_t);
  s->survey_size =
      TFRT_ROUND_UP(s->terms_offset + TFRT_MOST_TERMS(rows, s->block_depth, masks) * sizeof(float),
                    TFRT_CACHE_LINE);
  s->surveys_at = reserve(s, TFRT_DIVIDE_UP(p->depth, s->block_depth) * s->survey_size);
}

double tfrt_schedule_unit_ns(const tfrt_schedule *s) {
  const tfrt_product *p = s->product;
  double weights = (double)p->depth * (double)TFRT_MIN(s->group_columns, p->columns);
  if (s->method == TFRT_BY_WIDE_ROWS) return weights * (double)s->block_rows * 0.5;
  /* Two vectors of products in each cycle; but with few rows, reading the weights is the limit. */
  double vectors = weights / (double)s->gemm->lanes;
  return TFRT_MAX(vectors * (double)s->block_rows / 6, weights / 24) + 4.0 * (double)s->block_rows;
}
