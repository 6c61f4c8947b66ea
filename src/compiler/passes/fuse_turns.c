/* Where a counted loop does nothing but one elementwise run, as iterations to a fixed point do,
 * that run becomes "fused.turns", and the counters move by however many turns it has taken. The
 * loop itself stays, to end it, to let shapes settle, and to heed cancellation. */
#include "compiler/arithmetic.h"
#include "compiler/control_flow.h"
#include "compiler/copying.h"
#include "compiler/effects.h"
#include "compiler/raise/builder.h"
#include "ops/math/fused/program.h"
#include "tensor/values.h"

/* A body's own test, and perhaps that of `maximum_iterations`. */
enum { MOST_TESTS = 2 };

/* Each op of the body is marked with one of these. */
typedef enum { UNSUITABLE, INVARIANT, RUN, CAST_COUNTER, STEP, TEST } role;

typedef struct {
  tfrt_block *body;
  tfrt_op *run;
  tfrt_value *bounds[2 * MOST_TESTS]; /* Each counter, and its limit. */
  int64_t strides[MOST_TESTS];
  bool reaches[MOST_TESTS];
  size_t test_count;
} counted_loop;

static tfrt_value *next_value(const counted_loop *loop, const tfrt_value *argument) {
  return tfrt_op_operand(loop->body->last, argument->index);
}

static bool has_role(const tfrt_value *value, role wanted) {
  return value->producer && value->producer->mark.number == wanted;
}

static bool is_invariant(const counted_loop *loop, const tfrt_value *value) {
  return value->block ? next_value(loop, value) == value : has_role(value, INVARIANT);
}

/* How far `value` moves the argument that it replaces in the next turn; 0 unless it does. */
static int64_t stride_of(const counted_loop *loop, const tfrt_value *value) {
  const tfrt_op *op = value->producer;
  bool subtracts = tfrt_op_has_form(op, "tf.Sub", 2);
  if (!subtracts && !tfrt_op_has_form(op, "tf.AddV2", 2) && !tfrt_op_has_form(op, "tf.Add", 2))
    return 0;
  const tfrt_value *counter = tfrt_op_operand(op, 0);
  const tfrt_tensor *step = tfrt_index_constant(tfrt_op_operand(op, 1));
  if (!step || step->rank || step->dtype != counter->type.dtype || !counter->block ||
      next_value(loop, counter) != value)
    return 0;
  int64_t stride = tfrt_tensor_int_at(step, 0);
  if (stride < -INT32_MAX || stride > INT32_MAX) return 0;
  return subtracts ? -stride : stride;
}

/* Whether `value` is a counter that rises by one, cast to a float for the run alone. */
static bool is_cast_counter(const counted_loop *loop, const tfrt_value *value) {
  const tfrt_op *cast = value->producer;
  if (!tfrt_op_has_form(cast, "tf.Cast", 1) || tfrt_flag_is(cast, "Truncate", true) ||
      !tfrt_op_is(tfrt_value_only_user(value), TFRT_FUSED_ELEMENTWISE)) {
    return false;
  }
  const tfrt_value *source = tfrt_op_operand(cast, 0),
                   *next = source->block ? next_value(loop, source) : NULL;
  return next && stride_of(loop, next) == 1 && tfrt_op_operand(next->producer, 0) == source;
}

static role role_of(const tfrt_compilation *compilation, const counted_loop *loop,
                    const tfrt_op *op) {
  bool varies = tfrt_op_own_effects(compilation->registry, op) || tfrt_op_control(op).kind ||
                !(op->def || tfrt_op_is(op, TFRT_FUSED_ELEMENTWISE));
  for (size_t i = 0; i < op->operand_count; i++)
    varies |= !is_invariant(loop, tfrt_op_operand(op, i));
  if (!varies) return INVARIANT;
  if (tfrt_op_is(op, TFRT_FUSED_ELEMENTWISE)) return loop->run ? UNSUITABLE : RUN;
  if (op->result_count != 1) return UNSUITABLE;
  return stride_of(loop, op->results)         ? STEP
         : is_cast_counter(loop, op->results) ? CAST_COUNTER
                                              : UNSUITABLE;
}

/* Takes a comparison of a counter with a limit that it moves toward. */
static bool read_test(counted_loop *loop, const tfrt_value *value) {
  static const struct {
    const char *name;
    bool is_below, reaches;
  } forms[] = {{"tf.Less", true, false},
               {"tf.LessEqual", true, true},
               {"tf.Greater", false, false},
               {"tf.GreaterEqual", false, true}};
  tfrt_op *op = value->producer;
  size_t form = 0;
  while (form < TFRT_COUNT_OF(forms) && !tfrt_op_has_form(op, forms[form].name, 2)) form++;
  if (form == TFRT_COUNT_OF(forms)) return false;
  bool is_swapped = !has_role(tfrt_op_operand(op, 0), STEP);
  tfrt_value *next = tfrt_op_operand(op, is_swapped), *limit = tfrt_op_operand(op, !is_swapped);
  if (!has_role(next, STEP) || !is_invariant(loop, limit)) return false;
  size_t i = loop->test_count++;
  loop->bounds[2 * i] = tfrt_op_operand(next->producer, 0);
  loop->bounds[2 * i + 1] = limit;
  loop->strides[i] = stride_of(loop, next);
  loop->reaches[i] = forms[form].reaches;
  op->mark.number = TEST;
  return limit->type.dtype == loop->bounds[2 * i]->type.dtype &&
         (loop->strides[i] > 0) == (forms[form].is_below != is_swapped);
}

static bool read_condition(counted_loop *loop) {
  const tfrt_value *condition = tfrt_op_operand(loop->body->last, loop->body->argument_count);
  tfrt_op *op = condition->producer;
  if (!tfrt_op_has_form(op, "tf.LogicalAnd", 2)) return read_test(loop, condition);
  op->mark.number = TEST;
  return read_test(loop, tfrt_op_operand(op, 0)) && read_test(loop, tfrt_op_operand(op, 1));
}

static bool match(const tfrt_compilation *compilation, tfrt_op *function, counted_loop *loop) {
  tfrt_block *body = tfrt_function_body(function);
  *loop = (counted_loop){.body = body};
  for (tfrt_op *op = body->first; op != body->last; op = op->next) {
    op->mark.number = role_of(compilation, loop, op);
    if (op->mark.number == RUN) loop->run = op;
  }
  if (!loop->run || !read_condition(loop)) return false;
  for (tfrt_op *op = body->first; op != body->last; op = op->next) {
    if (op->mark.number == UNSUITABLE) return false;
  }
  /* Steps and tests will follow the run. Only a run that a file spells out can read them. */
  for (size_t i = 0; i < loop->run->operand_count; i++) {
    const tfrt_value *operand = tfrt_op_operand(loop->run, i);
    if (has_role(operand, STEP) || has_role(operand, TEST)) return false;
  }
  for (size_t i = 0; i < body->argument_count; i++) {
    const tfrt_value *argument = body->arguments[i], *next = next_value(loop, argument);
    bool counts = has_role(next, STEP) && tfrt_op_operand(next->producer, 0) == argument;
    if (next != argument && !has_role(next, RUN) && !counts) return false;
  }
  return true;
}

static int64_t feedback_of(const counted_loop *loop, const tfrt_value *operand) {
  if (is_invariant(loop, operand)) return TFRT_FEEDBACK_NONE;
  return operand->block ? (int64_t)next_value(loop, operand)->index : TFRT_FEEDBACK_COUNTS;
}

/* Makes the new op last in the body. */
static tfrt_status create_turns(tfrt_compilation *compilation, const counted_loop *loop,
                                tfrt_op **out_op) {
  tfrt_module *module = compilation->module;
  const tfrt_op *run = loop->run;
  size_t inputs = run->operand_count, tests = loop->test_count;
  tfrt_value **operands;
  tfrt_type *types;
  tfrt_attr *feedback, *strides, *reaches;
  TFRT_TRY(TFRT_ARENA_NEW(&compilation->scratch, operands, inputs + 2 * tests));
  TFRT_TRY(TFRT_ARENA_NEW(&compilation->scratch, types, run->result_count + 1));
  TFRT_TRY(TFRT_ARENA_NEW(&module->arena, feedback, inputs));
  TFRT_TRY(TFRT_ARENA_NEW(&module->arena, strides, tests));
  TFRT_TRY(TFRT_ARENA_NEW(&module->arena, reaches, tests));
  for (size_t i = 0; i < inputs; i++) {
    operands[i] = tfrt_op_operand(run, i);
    feedback[i] = tfrt_int_attr(feedback_of(loop, operands[i]));
  }
  for (size_t i = 0; i < 2 * tests; i++) operands[inputs + i] = loop->bounds[i];
  for (size_t i = 0; i < tests; i++) {
    strides[i] = tfrt_int_attr(loop->strides[i]);
    reaches[i] = tfrt_int_attr(loop->reaches[i]);
  }
  for (size_t i = 0; i < run->result_count; i++) types[i] = run->results[i].type;
  types[run->result_count] = tfrt_unranked_type(TFRT_INT32);
  tfrt_op_spec spec = {TFRT_FUSED_TURNS,         operands,
                       inputs + 2 * tests,       types,
                       run->result_count + 1,    .attrs = run->attrs,
                       .location = run->location};
  TFRT_TRY(tfrt_op_create_before(module, loop->body->last, &spec, out_op));
  TFRT_TRY(tfrt_op_set_attr(module, *out_op, "strides", tfrt_list_attr(strides, tests)));
  TFRT_TRY(tfrt_op_set_attr(module, *out_op, "reaches", tfrt_list_attr(reaches, tests)));
  return tfrt_op_set_attr(module, *out_op, "feedback", tfrt_list_attr(feedback, inputs));
}

static void multiply_step(tfrt_builder *builder, tfrt_op *op, tfrt_value *turns) {
  tfrt_value *step = tfrt_op_operand(op, 1);
  const tfrt_tensor *size = tfrt_value_constant(step);
  builder->anchor = op;
  if (size->dtype != TFRT_INT32) turns = tfrt_build_cast(builder, turns, size->dtype);
  if (tfrt_tensor_int_at(size, 0) != 1)
    turns = tfrt_build_alike(builder, "tf.Mul", TFRT_VALUES(turns, step));
  if (!builder->status) tfrt_op_set_operand(op, 1, turns);
}

static tfrt_status rewrite(tfrt_compilation *compilation, const counted_loop *loop) {
  tfrt_op *turns;
  TFRT_TRY(create_turns(compilation, loop, &turns));
  for (size_t i = 0; i < loop->run->result_count; i++)
    tfrt_value_replace(&loop->run->results[i], &turns->results[i]);
  tfrt_op_erase(loop->run);
  tfrt_builder builder = {compilation->module, &compilation->scratch};
  TFRT_FOR_EACH_OP (op, loop->body) {
    if (op == turns) break;
    if (op->mark.number >= STEP) tfrt_op_move_before(op, loop->body->last);
    if (op->mark.number == STEP)
      multiply_step(&builder, op, &turns->results[turns->result_count - 1]);
  }
  return builder.status;
}

static tfrt_status fuse(tfrt_compilation *compilation, const tfrt_call_graph *graph, tfrt_op *op) {
  const tfrt_module *module = compilation->module;
  if (!tfrt_control_is_sound(module, op)) return NULL;
  tfrt_op *function = tfrt_control_callee(module, op, 0);
  counted_loop loop;
  if (!tfrt_may_study(compilation, graph, function) || !match(compilation, function, &loop))
    return NULL;
  /* To any other caller the function must remain one turn. */
  bool owns;
  TFRT_TRY(tfrt_own_callees(compilation, graph, op, &owns));
  return owns && match(compilation, tfrt_control_callee(module, op, 0), &loop)
             ? rewrite(compilation, &loop)
             : NULL;
}

tfrt_status tfrt_fuse_turns(tfrt_compilation *compilation) {
  if (!TFRT_MODULE_HAS(compilation->module, "tfrt.while")) return NULL;
  tfrt_call_graph graph;
  TFRT_TRY(tfrt_calls_analyze(compilation, &graph));
  for (size_t i = 0; i < graph.functions.count; i++) {
    TFRT_FOR_EACH_OP (op, tfrt_function_body(graph.functions.items[i]->function)) {
      if (tfrt_op_control(op).kind == TFRT_CONTROL_LOOP) TFRT_TRY(fuse(compilation, &graph, op));
    }
  }
  return NULL;
}
