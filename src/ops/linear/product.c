/* Carries out the schedule of a product. */
#include "ops/linear/product.h"

#include "ops/linear/schedule.h"
#include "ops/linear/wide_product.h"

enum {
  LEAD_ROWS = 12, /* How far ahead streaming rows are prefetched. */
  /* Up to these many rows, an operand is read where it lies instead of being packed. */
  MAX_UNPACKED_ROWS = 12,
  MOST_SMALL_PRODUCTS = 1 << 17,
};

/* A block of rows, within one matrix of the batch. */
typedef struct {
  size_t rows;
  tfrt_matrix a;
  const void *const *pieces;
  const char *b;
  char *c;
  tfrt_epilogue epilogue;
  bool is_last; /* Of its matrix. */
  bool is_held; /* The thread's scratch has what follows from these rows. */
} block;

static tfrt_batch_axis batch_offsets(const tfrt_product *p, size_t index) {
  tfrt_batch_axis sum = {0};
  for (int i = p->batch_rank - 1; index; i--) {
    const tfrt_batch_axis *axis = &p->batch[i];
    size_t step = index % axis->count;
    index /= axis->count;
    sum.a += step * axis->a;
    sum.b += step * axis->b;
    sum.c += step * axis->c;
  }
  return sum;
}

static void open_block(const tfrt_schedule *s, size_t number, char *scratch, block *out) {
  const tfrt_product *p = s->product;
  size_t size = tfrt_element_size(p->dtype), first = number % s->block_count * s->block_rows;
  tfrt_batch_axis at = batch_offsets(p, number / s->block_count);
  size_t c_offset = at.c + first * p->c_stride;
  out->rows = TFRT_MIN(s->block_rows, p->rows - first);
  out->b = p->weights ? (const char *)(p->weights->data + at.b * p->weights->matrix_stride)
                      : (const char *)p->b.data + at.b * size;
  out->c = (char *)p->c + c_offset * size;
  out->epilogue = tfrt_epilogue_at(&p->epilogue, c_offset, 0);
  out->is_last = first + out->rows == p->rows;
  out->pieces = NULL;
  out->a = p->a;
  out->a.data = (const char *)p->a.data + (at.a + (p->source ? 0 : first * p->a.row_stride)) * size;
  if (!s->scratch_size) return;

  size_t *held = (size_t *)scratch;
  out->is_held = *held == number;
  *held = number;
  void *rows = scratch + s->rows_at;
  if (p->source) {
    const void **pieces = (const void **)(scratch + s->pieces_at);
    if (!out->is_held) p->source->find(p->source, out->a.data, first, out->rows, rows, pieces);
    out->pieces = pieces;
  } else if (s->copies_rows) {
    if (!out->is_held) s->gemm->copy(out->a, out->rows, p->depth, rows, p->depth);
    out->a = (tfrt_matrix){rows, p->depth, 1};
  }
}

static size_t group_start(const tfrt_schedule *s, size_t group) {
  return group < s->group_count ? group * s->group_columns : s->product->columns;
}

/* Points the strip at the panels from row `k` and `column` on, packing them if that pays. */
static void find_panels(const tfrt_schedule *s, const block *rows, size_t k, size_t column,
                        char *scratch, tfrt_gemm_strip *strip) {
  const tfrt_product *p = s->product;
  size_t lanes = s->gemm->lanes;
  tfrt_matrix b = p->b;
  b.data = (const float *)rows->b + k * b.row_stride + column * b.column_stride;
  if (b.column_stride == 1 && rows->rows <= MAX_UNPACKED_ROWS && strip->columns % lanes == 0) {
    strip->b = b.data;
    strip->b_stride = b.row_stride;
    strip->panel_stride = lanes;
    return;
  }
  float *panels = (float *)(scratch + s->panels_at);
  strip->b = panels;
  strip->b_stride = lanes;
  strip->panel_stride = strip->depth * lanes;
  s->gemm->pack(b, strip->depth, strip->columns, panels, strip->panel_stride);
}

static const tfrt_survey *survey_layer(const tfrt_schedule *s, const block *rows, size_t layer,
                                       const tfrt_gemm_strip *strip, char *scratch) {
  tfrt_survey *survey = (void *)(scratch + s->surveys_at + layer * s->survey_size);
  if (rows->is_held) return survey;
  *survey = (tfrt_survey){s->product->weights->chunk_depth, (void *)(survey + 1),
                          (void *)((char *)survey + s->terms_offset)};
  s->sparse->survey(strip, survey);
  return survey;
}

static void multiply_strip(const tfrt_gemm_table *gemm, const tfrt_sparse_gemm_table *sparse,
                           const tfrt_gemm_strip *strip, const tfrt_survey *survey) {
  if (sparse) {
    sparse->multiply(strip, survey);
  } else {
    gemm->multiply(strip);
  }
}

/* A register tile takes a narrow panel for each of its vectors, or all of them from one wide. */
static void set_packed_strides(const tfrt_gemm_table *gemm, const tfrt_weights *weights,
                               tfrt_gemm_strip *strip) {
  strip->b_stride = weights->panel_columns;
  strip->panel_stride = weights->is_wide ? gemm->lanes : weights->panel_stride;
}

static bool streams_rows(const tfrt_schedule *s) {
  return s->keeps_weights && s->product->rows > TFRT_FEW_BLOCK_ROWS;
}

/* What to prefetch while a group of one layer of packed weights meets a block. */
static void find_upcoming(const tfrt_schedule *s, const block *rows, size_t layer, size_t group,
                          size_t first_group, size_t end_group, tfrt_gemm_strip *strip) {
  const tfrt_product *p = s->product;
  const tfrt_weights *weights = p->weights;
  if (streams_rows(s) && group == first_group && !rows->pieces && !s->copies_rows) {
    strip->upcoming = (const float *)rows->a.data + LEAD_ROWS * strip->a_stride;
    strip->upcoming_size = rows->rows * strip->a_stride * sizeof(float);
    return;
  }
  const float *matrix = (const float *)rows->b;
  size_t group_stride = s->group_columns * s->block_depth;
  strip->upcoming_size = group_stride * sizeof(float);
  if (group + 1 < end_group) {
    strip->upcoming = strip->b + group_stride;
  } else if ((layer + 1) * s->block_depth < p->depth) {
    strip->upcoming = matrix + (layer + 1) * weights->block_stride + first_group * group_stride;
  } else if (end_group < s->group_count || (rows->is_last && weights->count == 1)) {
    strip->upcoming = matrix + end_group * group_stride;
  } else {
    strip->upcoming = matrix + (rows->is_last ? weights->matrix_stride : 0);
  }
}

static void multiply_by_tiles(const tfrt_schedule *s, const block *rows, size_t first_group,
                              size_t end_group, char *scratch) {
  const tfrt_product *p = s->product;
  const tfrt_weights *weights = p->weights;
  tfrt_gemm_strip strip = {.rows = rows->rows, .c_stride = p->c_stride};
  if (weights) set_packed_strides(s->gemm, weights, &strip);
  if (rows->rows > TFRT_GEMM_MAX_ROWS)
    strip.c_lead = streams_rows(s) ? LEAD_ROWS * p->c_stride : s->group_columns;
  for (size_t k = 0, layer = 0; k < p->depth; k += s->block_depth, layer++) {
    strip.depth = TFRT_MIN(s->block_depth, p->depth - k);
    bool is_last = k + strip.depth == p->depth;
    if (rows->pieces) {
      strip.piece_size = p->source->piece_size;
      strip.pieces = rows->pieces + k / strip.piece_size * rows->rows;
      strip.piece_skip = k % strip.piece_size;
      strip.a_stride = rows->rows;
    } else {
      strip.a = (const float *)rows->a.data + k;
      strip.a_stride = rows->a.row_stride;
    }
    const tfrt_survey *survey = s->sparse ? survey_layer(s, rows, layer, &strip, scratch) : NULL;
    for (size_t group = first_group; group < end_group; group++) {
      size_t column = group * s->group_columns;
      strip.columns = group_start(s, group + 1) - column;
      strip.c = (float *)rows->c + column;
      strip.epilogue = tfrt_epilogue_at(&rows->epilogue, column, column);
      if (k) strip.epilogue.bias = NULL;
      if (k) strip.epilogue.addend = strip.c;
      if (!is_last) strip.epilogue.activation.kind = TFRT_ACTIVATION_NONE;
      if (weights) {
        strip.b = (const float *)rows->b + layer * weights->block_stride + column * s->block_depth;
        find_upcoming(s, rows, layer, group, first_group, end_group, &strip);
      } else {
        find_panels(s, rows, k, column, scratch, &strip);
      }
      multiply_strip(s->gemm, s->sparse, &strip, survey);
    }
  }
}

static void multiply_by_dots(const tfrt_schedule *s, const block *rows, size_t column,
                             size_t columns) {
  const tfrt_product *p = s->product;
  const float *a = rows->a.data, *b = (const float *)rows->b + column * p->b.column_stride;
  /* A block has few rows or few columns. */
  float sums[TFRT_MAX(TFRT_MAX_DOT_ROWS * TFRT_PLAIN_GROUP_COLUMNS, TFRT_FEW_BLOCK_ROWS * 4)];
  if (rows->rows <= columns) {
    for (size_t i = 0; i < rows->rows; i++) {
      s->gemm->dots(a + i * rows->a.row_stride, b, p->b.column_stride, columns, p->depth,
                    sums + i * columns, 1);
    }
  } else {
    for (size_t j = 0; j < columns; j++) {
      s->gemm->dots(b + j * p->b.column_stride, a, rows->a.row_stride, rows->rows, p->depth,
                    sums + j, columns);
    }
  }
  tfrt_epilogue epilogue = tfrt_epilogue_at(&rows->epilogue, column, column);
  s->epilogues->apply(&epilogue, sums, columns, rows->rows, columns, (float *)rows->c + column,
                      p->c_stride);
}

static void multiply_wide_rows(const tfrt_schedule *s, const block *rows, size_t column,
                               size_t columns) {
  const tfrt_product *p = s->product;
  size_t size = tfrt_element_size(p->dtype);
  size_t piece_size = rows->pieces ? p->source->piece_size : p->depth;
  for (size_t i = 0; i < rows->rows; i++) {
    char *c = rows->c + (i * p->c_stride + column) * size;
    memset(c, 0, columns * size);
    for (size_t k = 0, piece = i; k < p->depth; k += piece_size, piece += rows->rows) {
      const void *a = rows->pieces ? rows->pieces[piece]
                                   : (const char *)rows->a.data + i * rows->a.row_stride * size;
      tfrt_matrix b = p->b;
      b.data = rows->b + (k * b.row_stride + column * b.column_stride) * size;
      tfrt_wide_multiply_add(p->dtype, a, rows->pieces ? 1 : rows->a.column_stride, b, piece_size,
                             columns, c);
    }
  }
}

static void run_units(void *argument, size_t begin, size_t end, size_t participant) {
  const tfrt_schedule *s = argument;
  char *scratch = s->scratch_size ? s->scratch + participant * s->scratch_size : NULL;
  size_t number = begin / s->group_count, first = begin % s->group_count;
  for (; begin < end; number++, first = 0) {
    size_t last = TFRT_MIN(s->group_count, first + (end - begin));
    begin += last - first;
    block rows;
    open_block(s, number, scratch, &rows);
    if (s->method == TFRT_BY_TILES) {
      multiply_by_tiles(s, &rows, first, last, scratch);
      continue;
    }
    for (size_t group = first; group < last; group++) {
      size_t column = group_start(s, group), columns = group_start(s, group + 1) - column;
      (s->method == TFRT_BY_DOTS ? multiply_by_dots : multiply_wide_rows)(s, &rows, column,
                                                                          columns);
    }
  }
}

/* Finishes a product that has nothing to multiply, and says whether it is one. */
static bool finish_if_trivial(tfrt_isa isa, const tfrt_product *p) {
  size_t count = p->rows && p->columns ? tfrt_product_batch_count(p) : 0;
  if (count && p->depth) return false;
  static const float zeros[TFRT_PLAIN_GROUP_COLUMNS];
  size_t size = tfrt_element_size(p->dtype);
  for (size_t matrix = 0; matrix < count; matrix++) {
    tfrt_batch_axis at = batch_offsets(p, matrix);
    if (p->dtype != TFRT_FLOAT32) {
      for (size_t i = 0; i < p->rows; i++) {
        memset((char *)p->c + (at.c + i * p->c_stride) * size, 0, p->columns * size);
      }
      continue;
    }
    for (size_t j = 0; j < p->columns; j += TFRT_PLAIN_GROUP_COLUMNS) {
      tfrt_epilogue epilogue = tfrt_epilogue_at(&p->epilogue, at.c + j, j);
      TFRT_ISA_SELECT(tfrt_epilogues, isa)
          ->apply(&epilogue, zeros, 0, p->rows, TFRT_MIN(p->columns - j, TFRT_PLAIN_GROUP_COLUMNS),
                  (float *)p->c + at.c + j, p->c_stride);
    }
  }
  return true;
}

static void give_scratch(tfrt_schedule *s, void *scratch, size_t threads) {
  s->scratch = scratch;
  for (size_t i = 0; s->scratch_size && i < threads; i++) {
    *(size_t *)(s->scratch + i * s->scratch_size) = SIZE_MAX;
  }
}

/* One row of tiles that is not worth sharing, and that would take less time than its schedule. */
static bool is_small(const tfrt_product *p) {
  return p->weights && !p->source && !p->batch_rank && p->a.column_stride == 1 &&
         p->rows - 1 < TFRT_GEMM_MAX_ROWS && p->depth == p->weights->block_depth &&
         p->rows * p->depth * p->columns <= MOST_SMALL_PRODUCTS;
}

static TFRT_ALWAYS_INLINE void open_small_strip(const tfrt_gemm_table *gemm, const tfrt_product *p,
                                                tfrt_gemm_strip *strip) {
  strip->rows = p->rows;
  strip->depth = p->depth;
  strip->a = p->a.data;
  strip->a_stride = p->a.row_stride;
  strip->pieces = NULL;
  strip->piece_skip = 0;
  set_packed_strides(gemm, p->weights, strip);
  strip->c_stride = p->c_stride;
  strip->c_lead = 0;
  strip->upcoming = NULL;
  strip->upcoming_size = 0;
}

static TFRT_ALWAYS_INLINE void move_small_strip(const tfrt_product *p, size_t column, size_t width,
                                                tfrt_gemm_strip *strip) {
  strip->b = p->weights->data + column * p->depth;
  strip->columns = TFRT_MIN(p->columns - column, width);
  strip->c = (float *)p->c + column;
  strip->epilogue = tfrt_epilogue_at(&p->epilogue, column, column);
}

static void multiply_small(tfrt_isa isa, const tfrt_product *p) {
  const tfrt_gemm_table *gemm = TFRT_ISA_SELECT(tfrt_gemm, isa);
  const tfrt_sparse_gemm_table *sparse = tfrt_sparse_loops(isa, p);
  size_t width = tfrt_tile_vectors(gemm, p, p->rows) * gemm->lanes;
  tfrt_gemm_strip strip;
  open_small_strip(gemm, p, &strip);
  enum { MASKS = TFRT_GEMM_MAX_ROWS * TFRT_MAX_BLOCK_DEPTH / TFRT_FEWEST_MASK_BITS };
  uint64_t masks[MASKS];
  float terms[TFRT_MOST_TERMS(TFRT_GEMM_MAX_ROWS, TFRT_MAX_BLOCK_DEPTH, MASKS)];
  tfrt_survey survey = {p->weights->chunk_depth, masks, terms};
  if (sparse) sparse->survey(&strip, &survey);
  for (size_t column = 0; column < p->columns; column += strip.columns) {
    move_small_strip(p, column, width, &strip);
    multiply_strip(gemm, sparse, &strip, &survey);
  }
}

tfrt_status tfrt_product_run(tfrt_context *context, const tfrt_product *product) {
  tfrt_isa isa = tfrt_context_engine(context)->isa;
  if (is_small(product)) {
    multiply_small(isa, product);
    return NULL;
  }
  if (finish_if_trivial(isa, product)) return NULL;
  tfrt_schedule s;
  size_t threads = tfrt_kernel_width(context);
  tfrt_schedule_product(isa, product, threads, &s);
  if (s.scratch_size) {
    void *scratch = tfrt_scratch(context, threads, s.scratch_size);
    if (!scratch) return tfrt_out_of_memory();
    give_scratch(&s, scratch, threads);
  }
  tfrt_kernel_parallel_for(context, s.unit_count, tfrt_schedule_unit_ns(&s), run_units, &s);
  return NULL;
}

typedef struct {
  void (*multiply)(const tfrt_gemm_strip *strip);
  tfrt_gemm_strip strip;
} strip_job;

static void run_strip(void *argument, size_t begin, size_t end, size_t participant) {
  (void)begin;
  (void)end;
  (void)participant;
  const strip_job *job = argument;
  job->multiply(&job->strip);
}

static bool tape_strips(tfrt_taping *taping, const tfrt_gemm_table *gemm, const tfrt_product *p) {
  size_t width = tfrt_tile_vectors(gemm, p, p->rows) * gemm->lanes;
  strip_job job = {gemm->multiply};
  open_small_strip(gemm, p, &job.strip);
  for (size_t column = 0; column < p->columns; column += width) {
    move_small_strip(p, column, width, &job.strip);
    if (!tfrt_tape_range(taping, run_strip, 1, &job, sizeof job)) return false;
  }
  return true;
}

static void run_afresh(void *argument, size_t begin, size_t end, size_t participant) {
  tfrt_schedule *s = argument;
  give_scratch(s, s->scratch, 1);
  run_units(s, begin, end, participant);
}

bool tfrt_product_tape(tfrt_taping *taping, const tfrt_product *p) {
  const tfrt_context *context = tfrt_taping_context(taping);
  tfrt_isa isa = tfrt_context_engine(context)->isa;
  size_t products = p->rows * p->depth * p->columns;
  if (p->dtype != TFRT_FLOAT32 || p->batch_rank || !products || products > MOST_SMALL_PRODUCTS)
    return false;
  if (is_small(p) && !tfrt_product_skips_zeros(p))
    return tape_strips(taping, TFRT_ISA_SELECT(tfrt_gemm, isa), p);
  const tfrt_product *kept = tfrt_tape_keep(taping, p, sizeof *p);
  if (!kept) return false;
  tfrt_schedule s;
  tfrt_schedule_product(isa, kept, tfrt_kernel_width(context), &s);
  s.scratch = tfrt_tape_temporary(taping, TFRT_MAX(s.scratch_size, TFRT_CACHE_LINE));
  return s.scratch && tfrt_tape_range(taping, run_afresh, s.unit_count, &s, sizeof s);
}

size_t tfrt_product_scratch_size(tfrt_isa isa, const tfrt_product *product) {
  if (!product->rows || !product->depth || !product->columns) return 0;
  tfrt_schedule s;
  tfrt_schedule_product(isa, product, 1, &s);
  return s.scratch_size;
}

void tfrt_product_run_here(tfrt_isa isa, const tfrt_product *product, void *scratch) {
  if (finish_if_trivial(isa, product)) return;
  tfrt_schedule s;
  tfrt_schedule_product(isa, product, 1, &s);
  give_scratch(&s, scratch, 1);
  run_units(&s, 0, s.unit_count, 0);
}

void tfrt_batch_append(tfrt_batch_axis *axes, int *rank, tfrt_batch_axis axis) {
  if (axis.count == 1) return;
  tfrt_batch_axis *last = *rank ? &axes[*rank - 1] : NULL;
  if (last && last->a == axis.a * axis.count && last->b == axis.b * axis.count &&
      last->c == axis.c * axis.count) {
    axis.count *= last->count;
    *last = axis;
  } else {
    axes[(*rank)++] = axis;
  }
}

void tfrt_product_fold_batch(tfrt_product *product) {
  if (!product->batch_rank || product->source) return;
  const tfrt_batch_axis *axis = &product->batch[product->batch_rank - 1];
  if (axis->b) return;
  if (product->rows == 1) {
    product->a.row_stride = axis->a;
    product->c_stride = axis->c;
  } else if (axis->a != product->rows * product->a.row_stride ||
             axis->c != product->rows * product->c_stride) {
    return;
  }
  product->rows *= axis->count;
  product->batch_rank--;
}
