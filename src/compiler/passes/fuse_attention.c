/* Makes one op of a Softmax between two products, with the scaling and masks beside it and the
 * transpositions around them. Each product is an Einsum or a BatchMatMul. */
#include "compiler/arithmetic.h"
#include "compiler/pass.h"
#include "ir/op_def.h"
#include "ops/linear/attention.h"
#include "ops/linear/equation.h"
#include "tensor/values.h"

typedef struct {
  tfrt_scores_kind kind;
  float number;
  tfrt_value *operand; /* May be NULL. */
} step;

typedef struct {
  tfrt_attention_form form;
  tfrt_value *factors[TFRT_ATTENTION_FACTORS];
  step steps[TFRT_ATTENTION_MAX_STEPS];
  tfrt_value *result;
} match;

static void erase_if_unused(tfrt_op *op) {
  if (op->result_count == 1 && !op->results->uses) tfrt_op_erase(op);
}

/* Keras 3 joins its mask with ones_like(scores), which changes nothing, and is a second use.
 * Returns the Shape op of that, if something else still needs it. */
static tfrt_op *drop_all_true_mask(tfrt_op *select) {
  tfrt_op *both = tfrt_made_by(tfrt_op_operand(select, 0), "tf.LogicalAnd", 2);
  tfrt_op *fill = both ? tfrt_made_by(tfrt_op_operand(both, 0), "tf.Fill", 2) : NULL;
  if (!fill) return NULL;
  tfrt_op *shape = tfrt_op_operand(fill, 0)->producer;
  const tfrt_tensor *flag = tfrt_value_constant(tfrt_op_operand(fill, 1));
  if (!flag || flag->dtype != TFRT_BOOL || flag->rank || !*(const uint8_t *)flag->data ||
      !tfrt_op_has_form(shape, "tf.Shape", 1) ||
      tfrt_op_operand(shape, 0) != tfrt_op_operand(select, 1)) {
    return NULL;
  }
  tfrt_op_set_operand(select, 0, tfrt_op_operand(both, 1));
  erase_if_unused(both);
  erase_if_unused(fill);
  if (shape->results->uses) return shape;
  tfrt_op_erase(shape);
  return NULL;
}

/* If `value` is one step on from other scores, those; else NULL. Of two addends, the scores are
 * operand `side`. */
static tfrt_value *read_step(const tfrt_value *value, size_t side, step *out) {
  *out = (step){TFRT_SCORES_MULTIPLY};
  tfrt_value *scaled = tfrt_partner_of_scalar(value, "tf.Mul", &out->number);
  if (scaled) return scaled;
  const tfrt_op *op;
  if ((op = tfrt_computed_by(value, "tf.RealDiv"))) {
    out->kind = TFRT_SCORES_DIVIDE;
    return tfrt_is_float_scalar(tfrt_op_operand(op, 1), &out->number) ? tfrt_op_operand(op, 0)
                                                                      : NULL;
  }
  if ((op = tfrt_computed_by(value, "tf.AddV2"))) {
    *out = (step){TFRT_SCORES_ADD, 0, tfrt_op_operand(op, 1 - side)};
    return tfrt_op_operand(op, side);
  }
  op = tfrt_computed_by(value, "tf.SelectV2");
  for (size_t kept = 1; op && kept <= 2; kept++) {
    *out = (step){kept == 1 ? TFRT_SCORES_KEEP_WHERE : TFRT_SCORES_FILL_WHERE, 0,
                  tfrt_op_operand(op, 0)};
    if (tfrt_is_float_scalar(tfrt_op_operand(op, 3 - kept), &out->number))
      return tfrt_op_operand(op, kept);
  }
  return NULL;
}

/* If `value` is a Transpose, what it transposes; else NULL. */
static tfrt_value *read_transpose(const tfrt_value *value, tfrt_axis_order *out) {
  const tfrt_op *op = tfrt_computed_by(value, "tf.Transpose");
  const tfrt_tensor *axes = op ? tfrt_index_constant(tfrt_op_operand(op, 1)) : NULL;
  if (!axes || axes->rank != 1 || !axes->count || axes->count > TFRT_ATTENTION_MAX_AXES)
    return NULL;
  *out = (tfrt_axis_order){(int32_t)axes->count};
  for (int i = 0; i < out->rank; i++) {
    int64_t axis = tfrt_tensor_int_at(axes, i);
    out->axes[i] = axis >= 0 && axis < out->rank ? (int32_t)axis : -1;
  }
  return tfrt_axis_order_is_sound(out) ? tfrt_op_operand(op, 0) : NULL;
}

static bool is_set(const tfrt_op *op, const char *name) { return tfrt_flag_is(op, name, true); }

static const tfrt_op *batch_product(const tfrt_value *value) {
  const tfrt_op *op = tfrt_computed_by(value, "tf.BatchMatMulV2");
  if (!op) op = tfrt_computed_by(value, "tf.BatchMatMulV3");
  for (size_t i = 0; op && i < 2; i++) {
    const char *flip = i ? "adj_y" : "adj_x";
    bool has_flag = is_set(op, flip) || tfrt_flag_is(op, flip, false);
    if (!has_flag || tfrt_op_operand(op, i)->type.dtype != TFRT_FLOAT32) return NULL;
  }
  return op;
}

/* An Einsum of two operands, whose three terms have one rank and no ellipsis. */
static const tfrt_op *read_einsum(const tfrt_value *value, tfrt_equation *out) {
  const tfrt_op *op = tfrt_computed_by(value, "tf.Einsum");
  const tfrt_attr *text = op ? tfrt_op_attr(op, "equation", TFRT_ATTR_STRING) : NULL;
  if (!text || op->operand_count != 2) return NULL;
  tfrt_status fault = tfrt_equation_parse(text->string, out);
  tfrt_status_release(fault);
  if (fault) return NULL;
  int rank = out->output.count;
  bool fits = out->input_count == 2 && rank >= 2 && rank <= TFRT_ATTENTION_MAX_AXES &&
              out->label_count == rank + 1 && out->output.ellipsis < 0;
  for (int i = 0; fits && i < 2; i++)
    fits = out->inputs[i].count == rank && out->inputs[i].ellipsis < 0;
  return fits ? op : NULL;
}

/* The transposition that turns the term `from` into `to`, if there is one. */
static bool find_order(const tfrt_subscripts *from, const tfrt_subscripts *to,
                       tfrt_axis_order *out) {
  *out = (tfrt_axis_order){from->count};
  for (int i = 0; i < from->count; i++) {
    const uint8_t *found = memchr(from->labels, to->labels[i], (size_t)from->count);
    out->axes[i] = found ? (int32_t)(found - from->labels) : -1;
  }
  return tfrt_axis_order_is_sound(out);
}

/* `term`, with the equation's one label that it lacks in place of the label `from_end` back. */
static tfrt_subscripts with_other_label(tfrt_subscripts term, int from_end) {
  uint8_t label = 0;
  while (memchr(term.labels, label, (size_t)term.count)) label++;
  term.labels[term.count - from_end] = label;
  return term;
}

static bool read_first_product(const tfrt_value *scores, match *m) {
  tfrt_axis_order *orders = m->form.factors;
  const tfrt_op *op = batch_product(scores);
  if (op) {
    for (size_t i = 0; i < 2; i++) {
      m->factors[i] = tfrt_op_operand(op, i);
      orders[i] = (tfrt_axis_order){.flips = is_set(op, i ? "adj_y" : "adj_x")};
    }
    return true;
  }
  tfrt_equation equation;
  if (!(op = read_einsum(scores, &equation))) return false;
  tfrt_subscripts left = with_other_label(equation.output, 1),
                  right = with_other_label(equation.output, 2);
  m->form.has_equal_keys = true;
  for (size_t i = 0; i < 2; i++) {
    m->factors[TFRT_QUERIES] = tfrt_op_operand(op, i);
    m->factors[TFRT_KEYS] = tfrt_op_operand(op, 1 - i);
    tfrt_axis_order distinct;
    if (find_order(&equation.output, &equation.output, &distinct) &&
        find_order(&equation.inputs[i], &left, &orders[TFRT_QUERIES]) &&
        find_order(&equation.inputs[1 - i], &right, &orders[TFRT_KEYS])) {
      return true;
    }
  }
  return false;
}

/* The product may be keys by queries, transposed. */
static bool read_scores(const tfrt_value *scores, match *m) {
  tfrt_axis_order order, *orders = m->form.factors;
  const tfrt_value *flipped = read_transpose(scores, &order);
  if (!flipped) return read_first_product(scores, m);
  for (int i = 0; i < order.rank - 2; i++) {
    if (order.axes[i] != i) return false;
  }
  if (order.axes[order.rank - 1] != order.rank - 2 || !tfrt_value_only_user(flipped) ||
      !read_first_product(flipped, m)) {
    return false;
  }
  m->form.score_rank = order.rank;
  tfrt_value *keys = m->factors[TFRT_QUERIES];
  m->factors[TFRT_QUERIES] = m->factors[TFRT_KEYS];
  m->factors[TFRT_KEYS] = keys;
  order = orders[TFRT_QUERIES];
  orders[TFRT_QUERIES] = orders[TFRT_KEYS];
  orders[TFRT_KEYS] = order;
  for (int i = 0; i < 2; i++) orders[i].flips = !orders[i].flips;
  return true;
}

/* Follows `logits` back to the first product, through at most `room` steps. */
static bool read_logits(const tfrt_value *logits, int room, match *m) {
  if (!logits || !tfrt_value_only_user(logits)) return false;
  m->form.has_equal_keys = false;
  if (read_scores(logits, m)) return true;
  size_t sides = tfrt_computed_by(logits, "tf.AddV2") ? 2 : 1;
  for (size_t side = 0; room && side < sides; side++) {
    step last;
    if (!read_logits(read_step(logits, side, &last), room - 1, m)) continue;
    m->steps[m->form.step_count++] = last;
    return true;
  }
  return false;
}

/* The result of the only op that uses `value`, else NULL. */
static tfrt_value *only_result_from(const tfrt_value *value) {
  const tfrt_op *user = tfrt_value_only_user(value);
  return user && user->result_count == 1 ? user->results : NULL;
}

static bool keeps_last_axis(const tfrt_axis_order *order) {
  return order->axes[order->rank - 1] == order->rank - 1;
}

static bool read_second_product(const tfrt_value *weights, match *m) {
  tfrt_attention_form *form = &m->form;
  m->result = only_result_from(weights);
  const tfrt_op *op = batch_product(m->result);
  if (op) {
    m->factors[TFRT_VALUES] = tfrt_op_operand(op, 1);
    form->factors[TFRT_VALUES].flips = is_set(op, "adj_y");
    tfrt_value *transposed = only_result_from(m->result);
    tfrt_axis_order order;
    if (read_transpose(transposed, &order) && keeps_last_axis(&order)) {
      form->output = order;
      m->result = transposed;
    }
    return tfrt_op_operand(op, 0) == weights && !is_set(op, "adj_x");
  }
  tfrt_equation equation;
  if (!(op = read_einsum(m->result, &equation))) return false;
  size_t side = tfrt_op_operand(op, 0) != weights;
  const tfrt_subscripts *left = &equation.inputs[side];
  tfrt_subscripts product = with_other_label(*left, 1), right = product;
  right.labels[right.count - 2] = left->labels[left->count - 1];
  m->factors[TFRT_VALUES] = tfrt_op_operand(op, 1 - side);
  form->has_equal_values = true;
  tfrt_axis_order distinct;
  return find_order(left, left, &distinct) &&
         find_order(&equation.inputs[1 - side], &right, &form->factors[TFRT_VALUES]) &&
         find_order(&product, &equation.output, &form->output) && keeps_last_axis(&form->output);
}

static void absorb_transpose(tfrt_value **factor, tfrt_axis_order *order) {
  tfrt_axis_order first;
  tfrt_value *source = read_transpose(*factor, &first);
  if (!source || (order->rank && order->rank != first.rank)) return;
  for (int i = 0; i < first.rank; i++)
    order->axes[i] = first.axes[order->rank ? order->axes[i] : i];
  order->rank = first.rank;
  *factor = source;
}

static bool read_attention(const tfrt_op *softmax, match *m) {
  if (!read_logits(tfrt_op_operand(softmax, 0), TFRT_ATTENTION_MAX_STEPS - 1, m)) return false;
  m->form.steps_before_softmax = m->form.step_count;
  const tfrt_value *weights = softmax->results, *masked = only_result_from(weights);
  if (read_step(masked, 0, &m->steps[m->form.step_count]) == weights) {
    m->form.step_count++;
    weights = masked;
  }
  if (!read_second_product(weights, m)) return false;
  for (int i = 0; i < TFRT_ATTENTION_FACTORS; i++) {
    absorb_transpose(&m->factors[i], &m->form.factors[i]);
    /* A product by weights is better off with them packed at load. */
    if (i != TFRT_QUERIES && tfrt_value_constant(m->factors[i])) return false;
  }
  return true;
}

static tfrt_status fuse(tfrt_module *module, match *m) {
  tfrt_value *operands[TFRT_ATTENTION_FACTORS + TFRT_ATTENTION_MAX_STEPS];
  size_t count = 0, step_count = (size_t)m->form.step_count;
  for (; count < TFRT_ATTENTION_FACTORS; count++) operands[count] = m->factors[count];
  tfrt_attr *form, *numbers;
  TFRT_TRY(TFRT_ARENA_NEW(&module->arena, form, TFRT_ATTENTION_FORM_SIZE + step_count));
  numbers = form + TFRT_ATTENTION_FORM_SIZE;
  for (size_t i = 0; i < step_count; i++) {
    m->form.steps[i] = (int32_t)m->steps[i].kind;
    numbers[i] = tfrt_float_attr(m->steps[i].number);
    if (m->steps[i].operand) operands[count++] = m->steps[i].operand;
  }
  int32_t fields[TFRT_ATTENTION_FORM_SIZE];
  memcpy(fields, &m->form, sizeof fields);
  for (size_t i = 0; i < TFRT_COUNT_OF(fields); i++) form[i] = tfrt_int_attr(fields[i]);
  tfrt_named_attr attrs[] = {{"form", tfrt_list_attr(form, TFRT_COUNT_OF(fields))},
                             {"numbers", tfrt_list_attr(numbers, step_count)}};
  return tfrt_recompute(module, m->result,
                        (tfrt_op_spec){TFRT_FUSED_ATTENTION, operands, count, .attrs = {attrs, 2}});
}

static tfrt_status add_int_op(tfrt_module *module, tfrt_op *anchor, const char *name,
                              tfrt_value **operands, size_t count, tfrt_value **out_result) {
  tfrt_type type = tfrt_unranked_type(TFRT_INT32);
  tfrt_op *op;
  TFRT_TRY(
      tfrt_op_create_before(module, anchor, &(tfrt_op_spec){name, operands, count, &type, 1}, &op));
  *out_result = op->results;
  return tfrt_op_derive_attrs(module, op);
}

static tfrt_status add_ints(tfrt_module *module, tfrt_op *anchor, int rank, int64_t count,
                            const int32_t *numbers, tfrt_value **out_value) {
  tfrt_tensor *tensor;
  TFRT_TRY(tfrt_tensor_from(tfrt_memory_pool(module->arena.memory), TFRT_INT32, rank, &count,
                            numbers, &tensor));
  return tfrt_const_create_before(module, anchor, tensor, out_value);
}

/* A causal mask is cut to the shape of the scores, which is a second use of them. Their factors
 * know that shape too. */
static tfrt_status take_shape_from_factors(tfrt_module *module, tfrt_op *shape) {
  float scale;
  const tfrt_value *scores = tfrt_op_operand(shape, 0);
  const tfrt_value *unscaled = tfrt_partner_of_scalar(scores, "tf.Mul", &scale);
  tfrt_equation equation;
  const tfrt_op *einsum = read_einsum(unscaled ? unscaled : scores, &equation);
  if (!einsum || shape->results->type.dtype != TFRT_INT32) return NULL;
  int32_t rank = equation.output.count, places[TFRT_MAX_LABELS], picks[TFRT_ATTENTION_MAX_AXES];
  for (int32_t i = 0; i < 2 * rank; i++) places[equation.inputs[i / rank].labels[i % rank]] = i;
  for (int32_t i = 0; i < rank; i++) picks[i] = places[equation.output.labels[i]];
  tfrt_value *joined[3], *gathered[3], *result;
  for (size_t i = 0; i < 2; i++) {
    tfrt_value *factor = tfrt_op_operand(einsum, i);
    TFRT_TRY(add_int_op(module, shape, "tf.Shape", &factor, 1, &joined[i]));
  }
  TFRT_TRY(add_ints(module, shape, 0, 1, &(int32_t){0}, &joined[2]));
  TFRT_TRY(add_int_op(module, shape, "tf.ConcatV2", joined, 3, &gathered[0]));
  TFRT_TRY(add_ints(module, shape, 1, rank, picks, &gathered[1]));
  gathered[2] = joined[2];
  TFRT_TRY(add_int_op(module, shape, "tf.GatherV2", gathered, 3, &result));
  tfrt_op_replace(shape, &result);
  return NULL;
}

tfrt_status tfrt_fuse_attention(tfrt_compilation *compilation) {
  if (!TFRT_MODULE_HAS(compilation->module, "tf.Softmax")) return NULL;
  TFRT_FOR_EACH_NESTED_OP (op, &compilation->module->body) {
    if (op->result_count != 1) continue;
    tfrt_op *shape = tfrt_computed_by(op->results, "tf.SelectV2") ? drop_all_true_mask(op) : NULL;
    if (shape) TFRT_TRY(take_shape_from_factors(compilation->module, shape));
    match m = {0};
    if (tfrt_computed_by(op->results, "tf.Softmax") && read_attention(op, &m))
      TFRT_TRY(fuse(compilation->module, &m));
  }
  return NULL;
}
