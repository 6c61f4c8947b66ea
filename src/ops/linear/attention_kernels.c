/* Attention, a few queries at a time, so that their scores never leave the cache. A thread packs
 * the keys and values of a head once. Operands are read where they lie, in any order of axes. */
#include "ops/kernel_def.h"
#include "ops/linear/attention.h"
#include "ops/linear/product.h"
#include "ops/math/broadcast.h"
#include "ops/simd/normalize.h"

enum {
  BLOCK_ROWS = 24,
  MAX_UNPACKED_ROWS = 12, /* So few queries do not repay packing. */
  OUTPUT = TFRT_ATTENTION_FACTORS + TFRT_ATTENTION_MAX_STEPS, /* Among the views. */
  LINE_FLOATS = TFRT_CACHE_LINE / sizeof(float),
};

typedef struct {
  tfrt_attention_form form;
  float numbers[TFRT_ATTENTION_MAX_STEPS];
} attention;

static tfrt_status read_form(tfrt_node *node, tfrt_attention_form *form) {
  tfrt_ints given = tfrt_node_ints(node, "form");
  int32_t fields[TFRT_ATTENTION_FORM_SIZE];
  TFRT_REQUIRE(given.count == TFRT_COUNT_OF(fields), "'form' has %zu integers; expected %zu",
               given.count, TFRT_COUNT_OF(fields));
  for (size_t i = 0; i < given.count; i++) fields[i] = (int32_t)given.items[i];
  memcpy(form, fields, sizeof fields);
  const tfrt_axis_order *output = &form->output;
  bool is_sound = tfrt_axis_order_is_sound(output) &&
                  (!output->rank || output->axes[output->rank - 1] == output->rank - 1) &&
                  form->steps_before_softmax >= 0 &&
                  form->steps_before_softmax <= form->step_count &&
                  form->step_count <= TFRT_ATTENTION_MAX_STEPS;
  for (int i = 0; i < TFRT_ATTENTION_FACTORS; i++)
    is_sound &= tfrt_axis_order_is_sound(&form->factors[i]);
  for (int i = 0; i < TFRT_ATTENTION_MAX_STEPS; i++)
    is_sound &= form->steps[i] >= 0 && form->steps[i] <= TFRT_SCORES_FILL_WHERE;
  TFRT_REQUIRE(is_sound, "'form' describes no attention");
  return NULL;
}

static tfrt_status attention_prepare(tfrt_node *node, void *state) {
  attention *op = state;
  TFRT_TRY(read_form(node, &op->form));
  size_t count, inputs = TFRT_ATTENTION_FACTORS;
  const tfrt_attr *numbers = tfrt_node_list(node, "numbers", TFRT_ATTR_FLOAT, &count);
  TFRT_REQUIRE(count == (size_t)op->form.step_count, "'numbers' must have one for each step");
  tfrt_dtype dtypes[OUTPUT] = {TFRT_FLOAT32, TFRT_FLOAT32, TFRT_FLOAT32};
  for (size_t i = 0; i < count; i++) {
    op->numbers[i] = (float)numbers[i].real;
    if (op->form.steps[i] < TFRT_SCORES_ADD) continue;
    dtypes[inputs++] = op->form.steps[i] == TFRT_SCORES_ADD ? TFRT_FLOAT32 : TFRT_BOOL;
  }
  TFRT_REQUIRE(node->op->operand_count == inputs && node->op->result_count == 1 &&
                   tfrt_node_output_dtype(node, 0) == TFRT_FLOAT32,
               "the op must have %zu inputs and one float32 output", inputs);
  for (size_t i = 0; i < inputs; i++) {
    TFRT_REQUIRE(tfrt_node_input_dtype(node, i) == dtypes[i], "input %zu must be %s", i,
                 tfrt_dtype_name(dtypes[i]));
  }
  return NULL;
}

/* Shapes */

/* A tensor with its axes in the order of the formula. One of size 1 has stride 0, to broadcast. */
typedef struct {
  void *data;
  int rank;
  int64_t dims[TFRT_MAX_RANK];
  size_t strides[TFRT_MAX_RANK];
} view;

/* Axes count from the last, which is 1. */
static int64_t size_of(const view *v, int axis) { return v->dims[v->rank - axis]; }
static size_t stride_of(const view *v, int axis) {
  return axis <= v->rank ? v->strides[v->rank - axis] : 0;
}

static void open_view(const tfrt_tensor *tensor, const tfrt_axis_order *order, view *out) {
  int rank = tensor->rank;
  out->data = tensor->data;
  out->rank = rank;
  for (int i = 0; i < rank; i++) {
    int place = order->flips && i >= rank - 2 ? 2 * rank - 3 - i : i;
    int axis = order->rank ? order->axes[place] : place;
    out->dims[i] = tensor->dims[axis];
    out->strides[i] =
        out->dims[i] == 1 ? 0 : (size_t)tfrt_dims_product(tensor->dims, axis + 1, rank);
  }
}

typedef struct {
  const attention *op;
  tfrt_isa isa;
  view *views;      /* The inputs, and the output at OUTPUT. */
  tfrt_shape shape; /* Of the output, before it is transposed. */
  size_t queries, depth, keys, width;
  size_t softmax_length; /* 1, if only a later mask stretches the scores over the keys. */
  size_t block_count;
  bool packs;
  tfrt_weights key_layout, value_layout;
  /* Each thread's scratch, in floats: which matrix it has packed, and then these. */
  size_t keys_at, values_at, scores_at, spare_at, scratch_size;
  float *scratch;
} job;

/* Makes `shape` that of its product with `right`. */
static tfrt_status multiply_shapes(tfrt_shape *shape, const view *right, bool has_equal_batches) {
  int batch_rank = shape->rank - 2;
  tfrt_shape product = *shape;
  product.rank = batch_rank;
  bool fits = has_equal_batches
                  ? tfrt_dims_equal(batch_rank, shape->dims, right->rank - 2, right->dims)
                  : tfrt_broadcast_merge(&product, right->rank - 2, right->dims);
  TFRT_REQUIRE(fits && shape->dims[batch_rank + 1] == size_of(right, 2),
               "cannot multiply batches of matrices of shapes %s and %s", TFRT_SHAPE_TEXT(shape),
               TFRT_SHAPE_TEXT(right));
  product.dims[product.rank++] = shape->dims[batch_rank];
  product.dims[product.rank++] = size_of(right, 1);
  *shape = product;
  int64_t count;
  return tfrt_dims_count(shape->rank, shape->dims, &count);
}

static tfrt_status find_shapes(const tfrt_context *context, job *j) {
  static const char *const names[] = {"queries", "keys", "values"};
  static const tfrt_axis_order as_it_is = {0};
  const tfrt_attention_form *form = &j->op->form;
  for (size_t i = 0; i < TFRT_ATTENTION_FACTORS; i++) {
    const tfrt_tensor *factor = tfrt_input(context, i);
    int rank = form->factors[i].rank;
    TFRT_REQUIRE(rank ? factor->rank == rank : factor->rank >= 2,
                 "the %s have shape %s; expected %s%d dimensions", names[i],
                 TFRT_SHAPE_TEXT(factor), rank ? "" : "at least ", rank ? rank : 2);
    open_view(factor, &form->factors[i], &j->views[i]);
  }
  tfrt_shape *shape = &j->shape;
  TFRT_TRY(tfrt_shape_append(shape, j->views[TFRT_QUERIES].dims, j->views[TFRT_QUERIES].rank));
  TFRT_TRY(multiply_shapes(shape, &j->views[TFRT_KEYS], form->has_equal_keys));
  TFRT_REQUIRE(!form->score_rank || shape->rank == form->score_rank,
               "the scores have shape %s; expected %d dimensions", TFRT_SHAPE_TEXT(shape),
               form->score_rank);
  size_t input = TFRT_ATTENTION_FACTORS;
  for (int i = 0; i <= form->step_count; i++) {
    if (i == form->steps_before_softmax) j->softmax_length = (size_t)shape->dims[shape->rank - 1];
    if (i == form->step_count || form->steps[i] < TFRT_SCORES_ADD) continue;
    const tfrt_tensor *operand = tfrt_input(context, input);
    TFRT_TRY(tfrt_broadcast_shape(shape, operand->rank, operand->dims));
    open_view(operand, &as_it_is, &j->views[input++]);
  }
  TFRT_TRY(multiply_shapes(shape, &j->views[TFRT_VALUES], form->has_equal_values));
  j->queries = (size_t)shape->dims[shape->rank - 2];
  j->depth = (size_t)size_of(&j->views[TFRT_QUERIES], 1);
  j->keys = (size_t)size_of(&j->views[TFRT_VALUES], 2);
  j->width = (size_t)size_of(&j->views[TFRT_VALUES], 1);
  return NULL;
}

static tfrt_status open_output(tfrt_context *context, const job *j, tfrt_tensor **out_tensor) {
  const tfrt_axis_order *order = &j->op->form.output;
  TFRT_REQUIRE(!order->rank || j->shape.rank == order->rank,
               "the result has shape %s; expected %d dimensions", TFRT_SHAPE_TEXT(&j->shape),
               order->rank);
  tfrt_shape shape = j->shape;
  tfrt_axis_order inverse = {order->rank};
  for (int i = 0; i < order->rank; i++) {
    shape.dims[i] = j->shape.dims[order->axes[i]];
    inverse.axes[order->axes[i]] = i;
  }
  TFRT_TRY(tfrt_output(context, 0, TFRT_FLOAT32, shape.rank, shape.dims, out_tensor));
  open_view(*out_tensor, &inverse, &j->views[OUTPUT]);
  return NULL;
}

/* Work */

/* Where that row of that matrix of the batch starts, in elements. */
static size_t offset_of(const job *j, const view *v, size_t matrix, size_t row) {
  size_t offset = row * stride_of(v, 2);
  for (int axis = 3; matrix; axis++) {
    size_t size = (size_t)j->shape.dims[j->shape.rank - axis];
    offset += matrix % size * stride_of(v, axis);
    matrix /= size;
  }
  return offset;
}

static tfrt_matrix matrix_of(const job *j, size_t input, size_t matrix, size_t row) {
  const view *v = &j->views[input];
  const float *data = v->data;
  return (tfrt_matrix){data ? data + offset_of(j, v, matrix, row) : NULL, stride_of(v, 2),
                       stride_of(v, 1)};
}

/* The two products for so many queries from `row` on, but for where the scores are. */
static void describe_products(const job *j, size_t matrix, size_t row, size_t rows,
                              tfrt_product products[2]) {
  const view *output = &j->views[OUTPUT];
  products[0] = (tfrt_product){.dtype = TFRT_FLOAT32,
                               .rows = rows,
                               .depth = j->depth,
                               .columns = j->keys,
                               .a = matrix_of(j, TFRT_QUERIES, matrix, row),
                               .b = matrix_of(j, TFRT_KEYS, matrix, 0),
                               .c_stride = j->keys};
  products[1] = (tfrt_product){.dtype = TFRT_FLOAT32,
                               .rows = rows,
                               .depth = j->keys,
                               .columns = j->width,
                               .a = {NULL, j->keys, 1},
                               .b = matrix_of(j, TFRT_VALUES, matrix, 0),
                               .c = (float *)output->data + offset_of(j, output, matrix, row),
                               .c_stride = stride_of(output, 2)};
}

static void weigh_scores(const job *j, size_t matrix, size_t row, size_t rows, float *scores) {
  const tfrt_attention_form *form = &j->op->form;
  const view *operand = &j->views[TFRT_ATTENTION_FACTORS];
  for (int i = 0; i <= form->step_count; i++) {
    if (i == form->steps_before_softmax) {
      TFRT_ISA_SELECT(tfrt_normalize, j->isa)
          ->softmax(rows * j->keys / j->softmax_length, j->softmax_length, scores, scores);
    }
    if (i == form->step_count) break;
    tfrt_scores_step step = {(tfrt_scores_kind)form->steps[i], j->op->numbers[i]};
    if (step.kind >= TFRT_SCORES_ADD) {
      size_t element_size = step.kind == TFRT_SCORES_ADD ? sizeof(float) : 1;
      step.operand = (char *)operand->data + offset_of(j, operand, matrix, row) * element_size;
      step.row_stride = stride_of(operand, 2);
      step.repeats = !stride_of(operand++, 1);
    }
    TFRT_ISA_SELECT(tfrt_scores, j->isa)->apply(&step, rows, j->keys, scores);
  }
}

static void pack_operand(tfrt_isa isa, const tfrt_product *product, float *to) {
  tfrt_weights_view from = {1, product->depth,        product->columns,
                            0, product->b.row_stride, product->b.column_stride};
  tfrt_weights_pack(isa, &from, product->b.data, to);
}

static void attend(void *argument, size_t begin, size_t end, size_t participant) {
  const job *j = argument;
  float *scratch = j->scratch + participant * j->scratch_size, *scores = scratch + j->scores_at;
  size_t *packed_matrix = (size_t *)scratch;
  tfrt_weights keys = j->key_layout, values = j->value_layout;
  keys.data = scratch + j->keys_at;
  values.data = scratch + j->values_at;
  for (size_t unit = begin; unit < end; unit++) {
    size_t matrix = unit / j->block_count, row = unit % j->block_count * BLOCK_ROWS;
    size_t rows = TFRT_MIN(j->queries - row, BLOCK_ROWS);
    tfrt_product products[2];
    describe_products(j, matrix, row, rows, products);
    products[0].c = scores;
    products[1].a.data = scores;
    if (j->packs) {
      if (*packed_matrix != matrix) {
        pack_operand(j->isa, &products[0], scratch + j->keys_at);
        pack_operand(j->isa, &products[1], scratch + j->values_at);
      }
      *packed_matrix = matrix;
      products[0].weights = &keys;
      products[1].weights = &values;
    }
    tfrt_product_run_here(j->isa, &products[0], scratch + j->spare_at);
    if (j->keys) weigh_scores(j, matrix, row, rows, scores);
    tfrt_product_run_here(j->isa, &products[1], scratch + j->spare_at);
  }
}

/* Returns the offset of that many more floats. */
static size_t reserve(job *j, size_t count) {
  size_t at = j->scratch_size;
  j->scratch_size += TFRT_ROUND_UP(count, LINE_FLOATS);
  return at;
}

/* The bytes that the products of a block of that height need for themselves. */
static size_t spare_size(const job *j, size_t rows) {
  tfrt_product products[2];
  describe_products(j, 0, 0, rows, products);
  products[0].weights = j->packs ? &j->key_layout : NULL;
  products[1].weights = j->packs ? &j->value_layout : NULL;
  return TFRT_MAX(tfrt_product_scratch_size(j->isa, &products[0]),
                  tfrt_product_scratch_size(j->isa, &products[1]));
}

static tfrt_status take_scratch(tfrt_context *context, job *j) {
  size_t rows = TFRT_MIN(j->queries, BLOCK_ROWS), threads = tfrt_kernel_width(context);
  reserve(j, LINE_FLOATS);
  j->packs = j->queries > MAX_UNPACKED_ROWS && j->depth && j->keys;
  if (j->packs) {
    j->key_layout = tfrt_weights_layout(j->isa, &(tfrt_weights_view){1, j->depth, j->keys});
    j->value_layout = tfrt_weights_layout(j->isa, &(tfrt_weights_view){1, j->keys, j->width});
    j->keys_at = reserve(j, tfrt_weights_size(&j->key_layout));
    j->values_at = reserve(j, tfrt_weights_size(&j->value_layout));
  }
  j->scores_at = reserve(j, rows * j->keys);
  size_t spare = TFRT_MAX(spare_size(j, rows), spare_size(j, j->queries % rows));
  j->spare_at = reserve(j, TFRT_DIVIDE_UP(spare, sizeof(float)));
  j->scratch = tfrt_scratch(context, threads, j->scratch_size * sizeof(float));
  if (!j->scratch) return tfrt_out_of_memory();
  for (size_t i = 0; i < threads; i++) *(size_t *)(j->scratch + i * j->scratch_size) = SIZE_MAX;
  return NULL;
}

static tfrt_status attention_run(const void *state, tfrt_context *context) {
  job j = {.op = state, .isa = tfrt_context_engine(context)->isa};
  j.views = tfrt_scratch(context, OUTPUT + 1, sizeof(view));
  if (!j.views) return tfrt_out_of_memory();
  TFRT_TRY(find_shapes(context, &j));
  tfrt_tensor *output;
  TFRT_TRY(open_output(context, &j, &output));
  if (!output->count) return NULL;
  TFRT_TRY(take_scratch(context, &j));
  j.block_count = TFRT_DIVIDE_UP(j.queries, BLOCK_ROWS);
  size_t matrices = (size_t)output->count / (j.queries * j.width);
  double score_ns = 0.5 + 0.02 * (double)(j.depth + j.width);
  double block_ns = 200 + score_ns * (double)(TFRT_MIN(j.queries, BLOCK_ROWS) * j.keys);
  tfrt_kernel_parallel_for(context, matrices * j.block_count, block_ns, attend, &j);
  return NULL;
}

const tfrt_kernel_def tfrt_attention_kernels[] = {
    {.op = TFRT_FUSED_ATTENTION,
     .state_size = sizeof(attention),
     .prepare = attention_prepare,
     .run = attention_run},
    {0},
};
