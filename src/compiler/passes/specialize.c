/* Moves constants and handles that a branch, a loop or a batch function is given into it, where
 * they can be folded, frozen and packed, and are never counted. A loop's result that is just its
 * operand is bypassed, and a value that a loop computes for nobody is dropped. */
#include "compiler/control_flow.h"
#include "compiler/copying.h"
#include "compiler/effects.h"

typedef TFRT_VECTOR(tfrt_op *) op_list;

typedef struct {
  tfrt_compilation *compilation;
  tfrt_module *module;
  tfrt_arena *scratch;
  tfrt_call_graph graph;
  op_list pending;
  tfrt_map batch_users; /* A batch function's name, to the op_list of its users so far. */
} specializer;

static bool can_move(const tfrt_value *value) {
  return tfrt_value_constant(value) ||
         (value->producer && tfrt_op_is_named_handle(value->producer));
}

static bool is_same_source(const tfrt_value *a, const tfrt_value *b) {
  if (!can_move(b) || !tfrt_op_is(a->producer, b->producer->name)) return false;
  if (tfrt_value_constant(a))
    return tfrt_tensor_equal(tfrt_value_constant(a), tfrt_value_constant(b));
  return strcmp(tfrt_op_text(a->producer, "container", ""),
                tfrt_op_text(b->producer, "container", "")) == 0 &&
         strcmp(tfrt_op_text(a->producer, "shared_name", ""),
                tfrt_op_text(b->producer, "shared_name", "")) == 0;
}

/* Keeps the entries of `values`, from `first` on, for which `erased` is false. Returns their count.
 */
static size_t compact(tfrt_value **values, size_t count, size_t first, const bool *erased) {
  size_t kept = first;
  for (size_t i = first; i < count; i++) {
    if (!erased[i - first]) values[kept++] = values[i];
  }
  return kept;
}

static tfrt_status erase_results(specializer *self, tfrt_op *callee, const bool *erased) {
  tfrt_op *end = tfrt_function_body(callee)->last;
  tfrt_value **results;
  TFRT_TRY(tfrt_op_operand_array(self->scratch, end, &results));
  TFRT_TRY(tfrt_op_remove_attr(self->module, callee, "res_attrs"));
  return tfrt_op_set_operands(self->module, end, results,
                              compact(results, end->operand_count, 0, erased));
}

/* Erases arguments of a callee of `op`. Those that are still used become copies of its operands. */
static tfrt_status erase_arguments(specializer *self, const tfrt_op *op, tfrt_op *callee,
                                   const bool *erased) {
  tfrt_block *body = tfrt_function_body(callee);
  size_t first = tfrt_op_control(op).first_argument;
  for (size_t i = 0; i < body->argument_count; i++) {
    if (!erased[i] || !body->arguments[i]->uses) continue;
    tfrt_op *copy;
    TFRT_TRY(tfrt_op_clone(self->module, tfrt_op_operand(op, first + i)->producer, &copy));
    tfrt_op_move_before(copy, body->first);
    tfrt_value_replace(body->arguments[i], copy->results);
  }
  tfrt_block_erase_arguments(body, erased);
  TFRT_TRY(tfrt_op_remove_attr(self->module, callee, "tf._input_shapes"));
  return tfrt_op_remove_attr(self->module, callee, "arg_attrs");
}

static tfrt_status erase_operands(specializer *self, tfrt_op *op, const bool *erased) {
  tfrt_control control = tfrt_op_control(op);
  tfrt_value **operands;
  TFRT_TRY(tfrt_op_operand_array(self->scratch, op, &operands));
  size_t count = compact(operands, op->operand_count, control.first_argument, erased);
  return tfrt_control_rebuild(self->module, self->scratch, &op, operands, count,
                              control.kind == TFRT_CONTROL_WHILE ? erased : NULL);
}

/* Whether a loop's value feeds only its own next value, through one op that cannot matter. */
static bool is_idle(const tfrt_op *loop, const tfrt_block *cond, const tfrt_block *body,
                    size_t index) {
  const tfrt_value *argument = body->arguments[index], *next = tfrt_op_operand(body->last, index);
  if (loop->results[index].uses || cond->arguments[index]->uses) return false;
  if (!argument->uses) return true;
  if (next == argument) return tfrt_value_only_user(argument) == body->last;
  bool is_counter = tfrt_op_is(next->producer, "tf.AddV2") && next->producer->operand_count == 2 &&
                    tfrt_value_constant(tfrt_op_operand(next->producer, 1)) &&
                    tfrt_value_constant(tfrt_op_operand(next->producer, 1))->rank == 0;
  return is_counter && tfrt_value_only_user(argument) == next->producer &&
         tfrt_value_only_user(next) == body->last;
}

static bool choose_for_loop(const specializer *self, tfrt_op *op, bool *erased) {
  const tfrt_block *cond = tfrt_function_body(tfrt_control_callee(self->module, op, 0));
  const tfrt_block *body = tfrt_function_body(tfrt_control_callee(self->module, op, 1));
  bool any = false;
  for (size_t i = 0; i < op->operand_count; i++) {
    bool is_invariant = tfrt_op_operand(body->last, i) == body->arguments[i];
    if (is_invariant) tfrt_value_replace(&op->results[i], tfrt_op_operand(op, i));
    any |= erased[i] =
        (is_invariant && can_move(tfrt_op_operand(op, i))) || is_idle(op, cond, body, i);
  }
  return any;
}

static tfrt_status shrink_loop_body(specializer *self, const tfrt_op *op, tfrt_op *callee,
                                    const bool *erased) {
  TFRT_TRY(erase_results(self, callee, erased));
  const tfrt_block *body = tfrt_function_body(callee);
  for (size_t i = 0; i < body->argument_count; i++) {
    tfrt_op *user = tfrt_value_only_user(body->arguments[i]);
    if (erased[i] && tfrt_op_is(user, "tf.AddV2") && user->result_count == 1 &&
        !user->results->uses) {
      tfrt_op_erase(user);
    }
  }
  return erase_arguments(self, op, callee, erased);
}

static tfrt_status specialize_op(specializer *self, tfrt_op *op, tfrt_control control) {
  size_t count = op->operand_count - control.first_argument;
  bool *erased, any = false, owns;
  TFRT_TRY(TFRT_ARENA_NEW(self->scratch, erased, count));
  if (control.kind == TFRT_CONTROL_WHILE) {
    any = choose_for_loop(self, op, erased);
  } else {
    for (size_t i = 0; i < count; i++)
      any |= erased[i] = can_move(tfrt_op_operand(op, control.first_argument + i));
  }
  if (!any) return NULL;
  TFRT_TRY(tfrt_own_callees(self->compilation, &self->graph, op, &owns));
  if (!owns) return NULL;
  for (size_t i = 0; i < control.callee_count; i++) {
    tfrt_op *callee = tfrt_control_callee(self->module, op, i);
    bool is_copy = !tfrt_call_graph_find(&self->graph, callee);
    if (is_copy) TFRT_TRY(TFRT_PUSH(self->scratch, &self->pending, callee));
    bool is_body = control.kind == TFRT_CONTROL_WHILE && i == 1;
    TFRT_TRY(is_body ? shrink_loop_body(self, op, callee, erased)
                     : erase_arguments(self, op, callee, erased));
  }
  return erase_operands(self, op, erased);
}

/* A batch mixes the rows of all its function's users, so only what they all capture can move. */
static tfrt_status specialize_batch(specializer *self, tfrt_op *callee, const op_list *users) {
  const tfrt_op *first = users->items[0];
  bool *erased, any = false;
  TFRT_TRY(TFRT_ARENA_NEW(self->scratch, erased, first->operand_count));
  for (size_t i = 0; i < first->operand_count; i++) {
    erased[i] = can_move(tfrt_op_operand(first, i));
    for (size_t j = 0; erased[i] && j < users->count; j++) {
      erased[i] = i >= tfrt_batch_input_count(users->items[j]) &&
                  is_same_source(tfrt_op_operand(first, i), tfrt_op_operand(users->items[j], i));
    }
    any |= erased[i];
  }
  if (!any) return NULL;
  TFRT_TRY(erase_arguments(self, first, callee, erased));
  for (size_t i = 0; i < users->count; i++) TFRT_TRY(erase_operands(self, users->items[i], erased));
  return NULL;
}

static tfrt_status note_batch_user(specializer *self, tfrt_op *op) {
  tfrt_op *callee = tfrt_control_callee(self->module, op, 0);
  tfrt_bytes name = tfrt_bytes_of(tfrt_function_name(callee));
  op_list *users = tfrt_map_get(&self->batch_users, name);
  if (!users) {
    TFRT_TRY(TFRT_ARENA_NEW(self->scratch, users, 1));
    TFRT_TRY(tfrt_map_put(&self->batch_users, self->scratch, name, users));
  }
  TFRT_TRY(TFRT_PUSH(self->scratch, users, op));
  const tfrt_function_info *info = tfrt_call_graph_find(&self->graph, callee);
  bool has_all = info && !info->is_recursive && info->user_count == users->count;
  return has_all ? specialize_batch(self, callee, users) : NULL;
}

static tfrt_status specialize_in(specializer *self, tfrt_op *function) {
  TFRT_FOR_EACH_OP (op, tfrt_function_body(function)) {
    tfrt_control control = tfrt_op_control(op);
    if (control.kind == TFRT_CONTROL_LOOP || !tfrt_control_is_sound(self->module, op)) continue;
    TFRT_TRY(control.kind == TFRT_CONTROL_BATCH ? note_batch_user(self, op)
                                                : specialize_op(self, op, control));
  }
  return NULL;
}

tfrt_status tfrt_specialize_callees(tfrt_compilation *compilation) {
  if (!(tfrt_module_traits(compilation->module) & TFRT_TRAIT_CONTROL)) return NULL;
  specializer self = {compilation, compilation->module, &compilation->scratch};
  TFRT_TRY(tfrt_calls_analyze(compilation, &self.graph));
  for (size_t i = 0; i < self.graph.functions.count; i++) {
    TFRT_TRY(TFRT_PUSH(self.scratch, &self.pending, self.graph.functions.items[i]->function));
  }
  /* Callers first, so that a value moves all the way down. */
  while (self.pending.count)
    TFRT_TRY(specialize_in(&self, self.pending.items[--self.pending.count]));
  return NULL;
}
