/* Lets a loop over independent rows run them side by side, where that pays. What a row costs
 * depends on shapes that only a request knows, so the loop times itself:
 *
 *   while row < count:                                            a round
 *     while goes_on_alone(row, count, ...): the body, row += 1    to the end, if rows are quick
 *     map_fn over the next ROWS_IN_A_ROUND of those that are left
 */
#include "compiler/cost.h"
#include "compiler/raise/builder.h"
#include "compiler/row_loop.h"

/* Bounds the loss when quick rows seem slow, because their thread was interrupted. */
enum { ROWS_IN_A_ROUND = 512 };

/* A round's state is these two, the lists, and the invariants. */
enum { ROW, COUNT, FIRST_LIST };

typedef struct {
  tfrt_builder builder;
  tfrt_row_loop loop;
  size_t list_count, invariant_count;
} rewriter;

static tfrt_values lists_of(const rewriter *self, tfrt_values state) {
  return tfrt_values_slice(state, FIRST_LIST, self->list_count);
}

static tfrt_values invariants_of(const rewriter *self, tfrt_values state) {
  return tfrt_values_slice(state, FIRST_LIST + self->list_count, self->invariant_count);
}

static tfrt_values join(rewriter *self, tfrt_values a, tfrt_values b, tfrt_values c) {
  return tfrt_values_join(&self->builder, tfrt_values_join(&self->builder, a, b), c);
}

/* Of `values`, which has one for each of the loop's operands, those with that role. */
static tfrt_values with_role(rewriter *self, tfrt_values values, tfrt_loop_role role) {
  tfrt_value_list chosen = {0};
  for (size_t i = 0; i < values.count; i++) {
    if (self->loop.roles[i] == role) tfrt_list_add(&self->builder, &chosen, values.items[i]);
  }
  return tfrt_values_of(chosen);
}

/* Copying the body */

static tfrt_value *copy_op(tfrt_builder *builder, tfrt_op *op) {
  tfrt_op *copy;
  if (builder->status || !tfrt_build_check(builder, tfrt_op_clone(builder->module, op, &copy)))
    return &builder->nothing;
  tfrt_op_move_before(copy, builder->anchor);
  return copy->results;
}

/* All of the body but its writes. */
static void copy_row(rewriter *self, tfrt_value *row, tfrt_values invariants) {
  const tfrt_row_loop *loop = &self->loop;
  for (size_t i = 0, next = 0; i < loop->body->argument_count; i++) {
    loop->body->arguments[i]->mark.pointer = loop->roles[i] == TFRT_LOOP_INVARIANT
                                                 ? tfrt_value_at(&self->builder, invariants, next++)
                                                 : row;
  }
  for (tfrt_op *op = loop->body->first; op != loop->body->last; op = op->next) {
    if (!tfrt_row_loop_is_write(loop, op)) copy_op(&self->builder, op);
  }
}

/* The body's arguments that are lists. */
static tfrt_values old_lists(rewriter *self) {
  const tfrt_block *body = self->loop.body;
  return with_role(self, (tfrt_values){body->arguments, body->argument_count}, TFRT_LOOP_LIST);
}

static tfrt_value *copy_write(rewriter *self, tfrt_value *old_list, tfrt_value *list) {
  old_list->mark.pointer = list;
  return copy_op(&self->builder, tfrt_value_only_user(old_list));
}

/* The new functions */

static tfrt_value *add(rewriter *self, tfrt_value *a, tfrt_value *b) {
  return tfrt_build_alike(&self->builder, "tf.AddV2", TFRT_VALUES(a, b));
}

typedef tfrt_values body_fn(rewriter *self, tfrt_values arguments);

static tfrt_attr define(rewriter *self, const char *suffix, tfrt_values models, body_fn *build) {
  tfrt_builder *builder = &self->builder;
  tfrt_op *anchor = builder->anchor, *function = tfrt_build_function(builder, suffix, models);
  tfrt_build_leave(builder, build(self, tfrt_build_enter(builder, function)), anchor);
  return tfrt_function_attr(function);
}

static tfrt_values build_while(rewriter *self, tfrt_values state, const char *name, body_fn *cond,
                               body_fn *body) {
  tfrt_attr test = define(self, "test", state, cond), turn = define(self, name, state, body);
  return tfrt_build_op(
      &self->builder, "tf.While", state, state,
      TFRT_ATTRS({"cond", test}, {"body", turn}, {"is_stateless", tfrt_bool_attr(false)}));
}

static tfrt_values only(rewriter *self, tfrt_value *value) {
  return join(self, TFRT_VALUES(value), TFRT_NO_VALUES, TFRT_NO_VALUES);
}

/* The state of the inner loop ends in the round's first row, and the time of its start. */
static tfrt_values goes_on_alone(rewriter *self, tfrt_values state) {
  tfrt_values operands = join(self, tfrt_values_slice(state, ROW, FIRST_LIST),
                              tfrt_values_slice(state, state.count - 2, 2), TFRT_NO_VALUES);
  return only(self,
              tfrt_build(&self->builder, "tfrt.goes_on_alone", TFRT_BOOL, operands, TFRT_NO_ATTRS));
}

static tfrt_values row_alone(rewriter *self, tfrt_values state) {
  tfrt_builder *builder = &self->builder;
  tfrt_value *row = tfrt_value_at(builder, state, ROW);
  copy_row(self, row, invariants_of(self, state));
  tfrt_values old = old_lists(self);
  tfrt_value_list lists = {0};
  for (size_t i = 0; i < old.count; i++) {
    tfrt_list_add(builder, &lists,
                  copy_write(self, old.items[i], tfrt_value_at(builder, state, FIRST_LIST + i)));
  }
  tfrt_value *next = add(self, row, tfrt_build_int32(builder, 1));
  return join(self, TFRT_VALUES(next, tfrt_value_at(builder, state, COUNT)), tfrt_values_of(lists),
              tfrt_values_slice(state, FIRST_LIST + old.count, SIZE_MAX));
}

/* Takes a future and a promise for each list, its number twice, the first row, and the invariants.
 */
static tfrt_values shared_row(rewriter *self, tfrt_values arguments) {
  tfrt_builder *builder = &self->builder;
  size_t number = 2 * self->list_count;
  tfrt_value *row = add(self, tfrt_value_at(builder, arguments, number),
                        tfrt_value_at(builder, arguments, number + 2));
  copy_row(self, row, tfrt_values_slice(arguments, number + 3, SIZE_MAX));
  tfrt_values old = old_lists(self);
  for (size_t i = 0; i < old.count; i++) {
    tfrt_value *list = tfrt_build(builder, "mlrt.await", old.items[i]->type.dtype,
                                  tfrt_values_slice(arguments, 2 * i, 1), TFRT_NO_ATTRS);
    list = copy_write(self, old.items[i], list);
    tfrt_build_op(builder, "mlrt.promise",
                  TFRT_VALUES(tfrt_value_at(builder, arguments, 2 * i + 1), list), TFRT_NO_VALUES,
                  TFRT_NO_ATTRS);
  }
  return TFRT_NO_VALUES;
}

static tfrt_values build_map_fn(rewriter *self, tfrt_value *count, tfrt_values state) {
  tfrt_builder *builder = &self->builder;
  tfrt_value *first = tfrt_value_at(builder, state, ROW);
  tfrt_value channel_end = {.type = tfrt_tensor_type(TFRT_VARIANT, 0, NULL)};
  tfrt_value_list ends = {0};
  for (size_t i = 0; i < 2 * self->list_count; i++) tfrt_list_add(builder, &ends, &channel_end);
  tfrt_values rest = join(self, TFRT_VALUES(first), invariants_of(self, state), TFRT_NO_VALUES);
  tfrt_attr body =
      define(self, "shared_row", join(self, tfrt_values_of(ends), TFRT_VALUES(first, first), rest),
             shared_row);
  tfrt_attr list_count = tfrt_int_attr((int64_t)self->list_count);
  list_count.dtype = TFRT_INT32;
  return tfrt_build_op(builder, "tf_mlrt.map_fn",
                       join(self, TFRT_VALUES(count), lists_of(self, state), rest),
                       lists_of(self, state),
                       TFRT_ATTRS({"body_fn", body}, {"num_tensor_list_or_flow_in", list_count}));
}

static tfrt_values has_rows(rewriter *self, tfrt_values state) {
  return only(self, tfrt_build(&self->builder, "tf.Less", TFRT_BOOL,
                               tfrt_values_slice(state, ROW, FIRST_LIST), TFRT_NO_ATTRS));
}

static tfrt_values round_of_rows(rewriter *self, tfrt_values state) {
  tfrt_builder *builder = &self->builder;
  tfrt_value *first = tfrt_value_at(builder, state, ROW);
  tfrt_value *count = tfrt_value_at(builder, state, COUNT);
  tfrt_value *start = tfrt_build(builder, "tfrt.now", TFRT_INT64, TFRT_NO_VALUES, TFRT_NO_ATTRS);
  tfrt_values alone =
      build_while(self, join(self, state, TFRT_VALUES(first, start), TFRT_NO_VALUES), "row",
                  goes_on_alone, row_alone);
  tfrt_value *row = tfrt_value_at(builder, alone, ROW);
  tfrt_value *left = tfrt_build_alike(builder, "tf.Sub", TFRT_VALUES(count, row));
  tfrt_value *shared = tfrt_build_alike(
      builder, "tf.Minimum", TFRT_VALUES(left, tfrt_build_int32(builder, ROWS_IN_A_ROUND)));
  tfrt_values lists = build_map_fn(self, shared, alone);
  return join(self, TFRT_VALUES(add(self, row, shared), count), lists, invariants_of(self, state));
}

/* The loop */

static tfrt_value *build_count(rewriter *self) {
  tfrt_builder *builder = &self->builder;
  tfrt_value *count = NULL;
  for (size_t i = 0; i < self->loop.limit_count; i++) {
    tfrt_value *limit = self->loop.limits[i];
    if (tfrt_value_constant(limit)) limit = copy_op(builder, limit->producer);
    count = count ? tfrt_build_alike(builder, "tf.Minimum", TFRT_VALUES(count, limit)) : limit;
  }
  return count;
}

static tfrt_status rewrite(tfrt_compilation *compilation, const tfrt_row_loop *loop) {
  tfrt_op *op = loop->op;
  rewriter self = {{compilation->module, &compilation->scratch, op}, *loop};
  tfrt_builder *builder = &self.builder;
  tfrt_values operands = tfrt_operands_of(builder, op);
  tfrt_values lists = with_role(&self, operands, TFRT_LOOP_LIST);
  tfrt_values invariants = with_role(&self, operands, TFRT_LOOP_INVARIANT);
  self.list_count = lists.count;
  self.invariant_count = invariants.count;
  tfrt_value *zero = tfrt_build_int32(builder, 0), *count = build_count(&self);
  tfrt_values state = build_while(&self, join(&self, TFRT_VALUES(zero, count), lists, invariants),
                                  "round", has_rows, round_of_rows);
  TFRT_TRY(builder->status);
  for (size_t i = 0, next_list = FIRST_LIST; i < op->result_count; i++) {
    tfrt_value_replace(&op->results[i], loop->roles[i] == TFRT_LOOP_LIST ? state.items[next_list++]
                                                                         : operands.items[i]);
  }
  tfrt_op_erase(op);
  return NULL;
}

/* An op that waits is another library's, of unknown cost. */
static bool may_be_costly(const tfrt_compilation *compilation, const tfrt_call_graph *graph,
                          const tfrt_row_loop *loop) {
  double cost = 0;
  for (const tfrt_op *op = loop->body->first; op != loop->body->last; op = op->next) {
    bool only_feeds_next_turn =
        op->result_count == 1 && tfrt_value_only_user(op->results) == loop->body->last;
    if (!only_feeds_next_turn) cost += tfrt_op_cost(graph, op);
    if (tfrt_op_effects(compilation, graph, op) & TFRT_WAITS) return true;
  }
  return cost >= TFRT_HEAVY_NS;
}

tfrt_status tfrt_while_to_map_fn(tfrt_compilation *compilation) {
  if (!TFRT_MODULE_HAS(compilation->module, "tf.TensorListSetItem", "tf.TensorArrayWriteV3"))
    return NULL;
  tfrt_call_graph graph;
  TFRT_TRY(tfrt_effects_analyze(compilation, &graph));
  tfrt_costs_analyze(&graph);
  /* Callers first: a loop that has been rewritten has effects, which would rule out one around it.
   */
  for (size_t i = graph.functions.count; i-- > 0;) {
    TFRT_FOR_EACH_OP (op, tfrt_function_body(graph.functions.items[i]->function)) {
      tfrt_row_loop loop;
      TFRT_TRY(tfrt_row_loop_match(compilation, &graph, op, &loop));
      if (loop.op && may_be_costly(compilation, &graph, &loop))
        TFRT_TRY(rewrite(compilation, &loop));
    }
  }
  return NULL;
}
