/* Einsum, as one strided product. Transposes and diagonals are only strides; an operand is copied
 * only if its summed axes do not line up, and the output only if its last axis is a batch axis. */
#include "ops/array/strided_copy.h"
#include "ops/kernel_def.h"
#include "ops/linear/equation.h"
#include "ops/linear/product.h"
#include "ops/linear/result.h"

typedef struct {
  tfrt_equation equation;
  tfrt_weights weights; /* Of a dense layer whose second input is a constant. */
} einsum;

enum { A, B, OUT, TERMS };

/* A label, or an axis of the ellipsis. */
typedef struct {
  size_t size;
  size_t strides[TERMS];
  bool is_in[TERMS];
} axis;

/* The equation with real sizes. */
typedef struct {
  tfrt_dtype dtype;
  const void *inputs[2];
  int count;
  axis axes[TFRT_MAX_LABELS];
} contraction;

static tfrt_status einsum_prepare(tfrt_node *node, void *state) {
  einsum *op = state;
  TFRT_TRY(tfrt_equation_parse(tfrt_node_string(node, "equation"), &op->equation));
  TFRT_REQUIRE(node->op->operand_count == (size_t)op->equation.input_count,
               "the op has %zu inputs, and its equation %d", node->op->operand_count,
               op->equation.input_count);
  int summed = tfrt_equation_dense_axes(&op->equation);
  tfrt_tensor *b = summed ? tfrt_node_constant(node, 1) : NULL;
  if (!b || b->dtype != TFRT_FLOAT32 || !b->count || b->rank != op->equation.inputs[B].count) {
    return NULL;
  }
  size_t depth = (size_t)tfrt_dims_product(b->dims, 0, summed), columns = (size_t)b->count / depth;
  if (depth == 1 || columns == 1) return NULL;
  return tfrt_weights_prepare(node, tfrt_matrix_view(depth, columns, false), &op->weights);
}

/* The axis that dimension `dim` of a term of that rank stands for. Those of the ellipsis follow the
 * labels, last first, which is how they broadcast. */
static int axis_number(const tfrt_equation *equation, const tfrt_subscripts *term, int rank,
                       int dim) {
  int spread = rank - term->count;
  if (!spread || dim < term->ellipsis) return term->labels[dim];
  if (dim >= term->ellipsis + spread) return term->labels[dim - spread];
  return equation->label_count + term->ellipsis + spread - 1 - dim;
}

static tfrt_status bind_input(const tfrt_equation *equation, int input, const tfrt_tensor *tensor,
                              contraction *c) {
  const tfrt_subscripts *term = &equation->inputs[input];
  TFRT_REQUIRE(term->ellipsis < 0 ? tensor->rank == term->count : tensor->rank >= term->count,
               "input %d has shape %s; the equation needs %s%d dimensions", input,
               TFRT_SHAPE_TEXT(tensor), term->ellipsis < 0 ? "" : "at least ", term->count);
  while (c->count < equation->label_count + tensor->rank - term->count) {
    c->axes[c->count++] = (axis){.size = 1};
  }
  size_t stride = 1;
  for (int dim = tensor->rank; dim-- > 0; stride *= (size_t)tensor->dims[dim]) {
    int number = axis_number(equation, term, tensor->rank, dim);
    axis *bound = &c->axes[number];
    size_t size = (size_t)tensor->dims[dim];
    bool is_label = number < equation->label_count;
    if (!is_label && size == 1) continue;
    TFRT_REQUIRE(bound->size == size || (!bound->is_in[A] && !bound->is_in[B]),
                 "input %d has shape %s; expected %zu in dimension %d, as elsewhere for '%.*s'",
                 input, TFRT_SHAPE_TEXT(tensor), bound->size, dim, is_label ? 1 : 3,
                 is_label ? &equation->letters[number] : "...");
    bound->size = size;
    bound->strides[input] += stride;
    bound->is_in[input] = true;
  }
  return NULL;
}

static tfrt_status bind_output(const tfrt_equation *equation, contraction *c,
                               tfrt_shape *out_shape) {
  const tfrt_subscripts *term = &equation->output;
  int spread = c->count - equation->label_count, rank = term->count + spread;
  TFRT_REQUIRE(!spread || term->ellipsis >= 0,
               "the inputs' \"...\" stands for %d dimensions, but the output has none", spread);
  if (rank > TFRT_MAX_RANK) return tfrt_rank_error(rank, TFRT_MAX_RANK);
  out_shape->rank = rank;
  size_t stride = 1;
  for (int dim = rank; dim-- > 0;) {
    axis *bound = &c->axes[axis_number(equation, term, rank, dim)];
    out_shape->dims[dim] = (int64_t)bound->size;
    bound->strides[OUT] += stride;
    bound->is_in[OUT] = true;
    stride *= bound->size;
  }
  return NULL;
}

/* Axes by their terms. */
enum {
  ONLY_A = 1 << A,
  ONLY_B = 1 << B,
  SUMMED = ONLY_A | ONLY_B,
  ROWS = ONLY_A | 1 << OUT,
  COLUMNS = ONLY_B | 1 << OUT,
  BATCH = SUMMED | 1 << OUT,
};

static int role_of(const axis *x) {
  return x->is_in[A] << A | x->is_in[B] << B | x->is_in[OUT] << OUT;
}

static bool lines_up(const axis *outer, const axis *inner, int term) {
  return outer->strides[term] == inner->strides[term] * inner->size;
}

/* Drops the axes of size one, and joins those of one role that line up in every term. */
static void simplify(contraction *c) {
  int kept = 0;
  for (int i = 0; i < c->count; i++) {
    if (c->axes[i].size != 1) c->axes[kept++] = c->axes[i];
  }
  c->count = kept;
  for (int i = 0; i < c->count; i++) {
    for (int j = 0; j < c->count; j++) {
      axis *inner = &c->axes[i], *outer = &c->axes[j];
      if (i == j || role_of(inner) != role_of(outer) || !lines_up(outer, inner, A) ||
          !lines_up(outer, inner, B) || !lines_up(outer, inner, OUT)) {
        continue;
      }
      inner->size *= outer->size;
      *outer = c->axes[--c->count];
      i = -1;
      break;
    }
  }
}

static int count_role(const contraction *c, int role) {
  int count = 0;
  for (int i = 0; i < c->count; i++) count += role_of(&c->axes[i]) == role;
  return count;
}

/* Gives a term new, dense strides, with the axes of `inner_role` innermost. Returns how many
 * elements it then has, and the axes of a copy from the old layout to the new. */
static size_t lay_out(contraction *c, int term, int inner_role, tfrt_copy_axis *out_axes,
                      int *out_rank) {
  size_t stride = 1;
  *out_rank = 0;
  for (int is_inner = 1; is_inner >= 0; is_inner--) {
    for (int i = c->count; i-- > 0;) {
      axis *x = &c->axes[i];
      if (!x->is_in[term] || (role_of(x) == inner_role) != is_inner) continue;
      out_axes[(*out_rank)++] =
          (tfrt_copy_axis){(int64_t)x->size, (int64_t)stride, (int64_t)x->strides[term]};
      x->strides[term] = stride;
      stride *= x->size;
    }
  }
  return stride;
}

/* Copies an input so that the axes of that role line up. */
static tfrt_status gather_input(tfrt_context *context, contraction *c, int input, int role) {
  tfrt_copy_axis axes[TFRT_MAX_RANK];
  int rank;
  size_t size = tfrt_element_size(c->dtype);
  void *copy = tfrt_scratch(context, lay_out(c, input, role, axes, &rank), size);
  if (!copy) return tfrt_out_of_memory();
  tfrt_strided_copy(context, copy, c->inputs[input], size, rank, axes);
  c->inputs[input] = copy;
  return NULL;
}

static const void *one_as(tfrt_dtype dtype) {
  static const float float32 = 1;
  static const double float64_or_complex[2] = {1, 0};
  static const int64_t int64 = 1;
  if (dtype == TFRT_FLOAT32) return &float32;
  return dtype == TFRT_INT64 ? (const void *)&int64 : float64_or_complex;
}

/* Sums away the axes that only this input has, as a product with ones. */
static tfrt_status sum_input(tfrt_context *context, contraction *c, int input) {
  int role = 1 << input;
  if (!count_role(c, role)) return NULL;
  TFRT_TRY(gather_input(context, c, input, role));
  tfrt_product sum = {.dtype = c->dtype, .rows = 1, .depth = 1, .columns = 1, .c_stride = 1};
  for (int i = 0; i < c->count; i++) {
    const axis *x = &c->axes[i];
    if (x->is_in[input]) *(role_of(x) == role ? &sum.depth : &sum.rows) *= x->size;
  }
  for (int i = 0; i < c->count; i++) {
    if (role_of(&c->axes[i]) == role) c->axes[i].size = 1;
    c->axes[i].strides[input] /= sum.depth;
  }
  size_t size = tfrt_element_size(c->dtype);
  void *ones = tfrt_scratch(context, sum.depth, size);
  sum.c = tfrt_scratch(context, sum.rows, size);
  if (!ones || !sum.c) return tfrt_out_of_memory();
  tfrt_fill(context, ones, one_as(c->dtype), size, sum.depth);
  sum.a = (tfrt_matrix){c->inputs[input], sum.depth, 1};
  sum.b = (tfrt_matrix){ones, 1, 1};
  c->inputs[input] = sum.c;
  simplify(c);
  return tfrt_product_run(context, &sum);
}

static void swap_inputs(contraction *c) {
  const void *a = c->inputs[A];
  c->inputs[A] = c->inputs[B];
  c->inputs[B] = a;
  for (int i = 0; i < c->count; i++) {
    axis old = c->axes[i];
    c->axes[i] = (axis){old.size,
                        {old.strides[B], old.strides[A], old.strides[OUT]},
                        {old.is_in[B], old.is_in[A], old.is_in[OUT]}};
  }
}

/* The role of the output's contiguous axis, or 0. */
static int last_role(const contraction *c) {
  for (int i = 0; i < c->count; i++) {
    if (c->axes[i].strides[OUT] == 1) return role_of(&c->axes[i]);
  }
  return 0;
}

/* There is one summed axis at most. The contiguous axis makes the columns, the longest of a's the
 * rows, and all others are loops. */
static tfrt_status multiply(tfrt_context *context, const contraction *c,
                            const tfrt_weights *weights, void *out) {
  static const axis none = {.size = 1, .strides = {1, 1, 1}};
  const axis *rows = &none, *columns = &none, *summed = &none;
  for (const axis *x = c->axes; x < c->axes + c->count; x++) {
    if (role_of(x) == SUMMED) summed = x;
    if (role_of(x) == COLUMNS && x->strides[OUT] == 1) columns = x;
    if (role_of(x) == ROWS && x->size > rows->size) rows = x;
  }
  tfrt_batch_axis batch[TFRT_MAX_RANK];
  tfrt_product product = {.dtype = c->dtype,
                          .rows = rows->size,
                          .depth = summed->size,
                          .columns = columns->size,
                          .a = {c->inputs[A], rows->strides[A], summed->strides[A]},
                          .b = {c->inputs[B], summed->strides[B], columns->strides[B]},
                          .weights = weights,
                          .c = out,
                          .c_stride = rows->strides[OUT],
                          .batch = batch};
  for (const axis *x = c->axes; x < c->axes + c->count; x++) {
    if (x == rows || x == columns || x == summed) continue;
    tfrt_batch_append(batch, &product.batch_rank,
                      (tfrt_batch_axis){x->size, x->strides[A], x->strides[B], x->strides[OUT]});
  }
  return tfrt_product_run(context, &product);
}

/* Copies the one input that has any axes left to the output. */
static void copy_out(const tfrt_context *context, const contraction *c, void *out) {
  tfrt_copy_axis axes[TFRT_MAX_RANK];
  for (int i = 0; i < c->count; i++) {
    const axis *x = &c->axes[i];
    axes[i] = (tfrt_copy_axis){(int64_t)x->size, (int64_t)x->strides[OUT], (int64_t)x->strides[A]};
  }
  tfrt_strided_copy(context, out, c->inputs[A], tfrt_element_size(c->dtype), c->count, axes);
}

/* Multiplies into a layout that suits the product, and copies from there. */
static tfrt_status multiply_and_transpose(tfrt_context *context, contraction *c, void *out) {
  tfrt_copy_axis axes[TFRT_MAX_RANK];
  int rank;
  size_t size = tfrt_element_size(c->dtype);
  void *product = tfrt_scratch(context, lay_out(c, OUT, COLUMNS, axes, &rank), size);
  if (!product) return tfrt_out_of_memory();
  simplify(c);
  TFRT_TRY(multiply(context, c, NULL, product));
  for (int i = 0; i < rank; i++) {
    axes[i] = (tfrt_copy_axis){axes[i].count, axes[i].from_step, axes[i].to_step};
  }
  tfrt_strided_copy(context, out, product, size, rank, axes);
  return NULL;
}

static tfrt_status contract(tfrt_context *context, const einsum *op, contraction *c, void *out) {
  simplify(c);
  if (op->weights.data) return multiply(context, c, &op->weights, out);
  TFRT_TRY(sum_input(context, c, A));
  if (op->equation.input_count == 1) {
    copy_out(context, c, out);
    return NULL;
  }
  TFRT_TRY(sum_input(context, c, B));
  if (count_role(c, SUMMED) > 1) {
    TFRT_TRY(gather_input(context, c, A, SUMMED));
    TFRT_TRY(gather_input(context, c, B, SUMMED));
    simplify(c);
  }
  int role = last_role(c);
  if (role == ROWS || (role != COLUMNS && !count_role(c, COLUMNS))) swap_inputs(c);
  if (last_role(c) == COLUMNS || !count_role(c, COLUMNS)) return multiply(context, c, NULL, out);
  return multiply_and_transpose(context, c, out);
}

static tfrt_status einsum_run(const void *state, tfrt_context *context) {
  const einsum *op = state;
  const tfrt_equation *equation = &op->equation;
  tfrt_shape shape;
  tfrt_result result = {.dtype = tfrt_input(context, 0)->dtype, .shape = &shape};
  contraction c;
  c.dtype = result.compute_dtype = tfrt_compute_dtype(result.dtype);
  c.count = 0;
  bool is_empty = false;
  for (int i = 0; i < equation->input_count; i++) {
    const tfrt_tensor *input = tfrt_input(context, (size_t)i);
    TFRT_REQUIRE(equation->label_count + input->rank - equation->inputs[i].count <= TFRT_MAX_LABELS,
                 "the inputs have more than %d axes between them", TFRT_MAX_LABELS);
    TFRT_TRY(bind_input(equation, i, input, &c));
    TFRT_TRY(tfrt_operand_read(context, input, c.dtype, 0, &c.inputs[i]));
    is_empty |= !input->count;
  }
  TFRT_TRY(bind_output(equation, &c, &shape));
  TFRT_TRY(tfrt_result_open(context, &result));
  if (!result.count) return tfrt_result_close(context, &result);
  /* A label that repeats in the output fills only a diagonal. */
  size_t filled = 1;
  for (int i = 0; i < c.count; i++) filled *= c.axes[i].is_in[OUT] ? c.axes[i].size : 1;
  if (is_empty || filled < (size_t)result.count) {
    memset(result.data, 0, (size_t)result.count * tfrt_element_size(c.dtype));
  }
  if (!is_empty) TFRT_TRY(contract(context, op, &c, result.data));
  return tfrt_result_close(context, &result);
}

const tfrt_kernel_def tfrt_einsum_kernels[] = {
    {.op = "Einsum",
     .dtypes = TFRT_NUMBER_TYPES,
     .state_size = sizeof(einsum),
     .prepare = einsum_prepare,
     .run = einsum_run},
    {0},
};
