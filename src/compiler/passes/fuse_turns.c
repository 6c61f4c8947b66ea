/* Where a counted loop does nothing but one elementwise run, as iterations to a fixed point do,
 * that run becomes "fused.turns", and the counters rise by however many turns it has taken. The
 * loop itself stays, to end it, to let shapes settle, and to heed cancellation. */
#include "compiler/analyses.h"
#include "compiler/arithmetic.h"
#include "compiler/control_flow.h"
#include "compiler/copying.h"
#include "ops/math/fused/program.h"
#include "tensor/values.h"

/* A body's own test, and perhaps that of `maximum_iterations`. */
enum { MOST_TESTS = 2 };

typedef struct {
  tfrt_block *body;
  tfrt_op *run;
  tfrt_value *bounds[2 * MOST_TESTS]; /* Each counter, and its limit. */
  size_t bound_count;
} counted_loop;

static tfrt_value *next_value(const counted_loop *loop, const tfrt_value *argument) {
  return tfrt_op_operand(loop->body->last, argument->index);
}

static bool is_invariant(const counted_loop *loop, const tfrt_value *value) {
  return value->block ? next_value(loop, value) == value : tfrt_value_constant(value) != NULL;
}

/* The argument that `value` raises by one for the next turn, else NULL. */
static tfrt_value *counter_of(const counted_loop *loop, const tfrt_value *value) {
  const tfrt_op *op = value->producer;
  if (!tfrt_op_has_form(op, "tf.AddV2", 2) && !tfrt_op_has_form(op, "tf.Add", 2)) return NULL;
  tfrt_value *counter = tfrt_op_operand(op, 0);
  const tfrt_tensor *step = tfrt_value_constant(tfrt_op_operand(op, 1));
  bool adds_one =
      step && step->dtype == TFRT_INT32 && !step->rank && tfrt_tensor_int_at(step, 0) == 1;
  return adds_one && counter->type.dtype == TFRT_INT32 && counter->block &&
                 next_value(loop, counter) == value
             ? counter
             : NULL;
}

/* Whether `value` is a counter cast to a float for the run alone. */
static bool is_cast_counter(const counted_loop *loop, const tfrt_value *value) {
  const tfrt_op *cast = value->producer;
  if (!tfrt_op_has_form(cast, "tf.Cast", 1) || tfrt_flag_is(cast, "Truncate", true) ||
      !tfrt_op_is(tfrt_value_only_user(value), TFRT_FUSED_ELEMENTWISE)) {
    return false;
  }
  const tfrt_value *source = tfrt_op_operand(cast, 0);
  return source->block && counter_of(loop, next_value(loop, source)) == source;
}

static bool read_test(counted_loop *loop, const tfrt_value *value) {
  const tfrt_op *op = value->producer;
  if (!tfrt_op_has_form(op, "tf.Less", 2)) return false;
  tfrt_value *counter = counter_of(loop, tfrt_op_operand(op, 0)), *limit = tfrt_op_operand(op, 1);
  loop->bounds[loop->bound_count++] = counter;
  loop->bounds[loop->bound_count++] = limit;
  return counter && limit->type.dtype == TFRT_INT32 && is_invariant(loop, limit);
}

/* Returns how many ops compute the condition, or 0 if it is of another form. */
static size_t read_condition(counted_loop *loop) {
  const tfrt_value *condition = tfrt_op_operand(loop->body->last, loop->body->argument_count);
  const tfrt_op *op = condition->producer;
  if (!tfrt_op_has_form(op, "tf.LogicalAnd", 2)) return read_test(loop, condition);
  const tfrt_value *a = tfrt_op_operand(op, 0), *b = tfrt_op_operand(op, 1);
  return a != b && read_test(loop, a) && read_test(loop, b) ? 3 : 0;
}

static bool match(tfrt_op *function, counted_loop *loop) {
  tfrt_block *body = tfrt_function_body(function);
  *loop = (counted_loop){.body = body};
  size_t expected_ops = read_condition(loop), other_ops = 0;
  for (tfrt_op *op = body->first; op != body->last; op = op->next) {
    if (!loop->run && tfrt_op_is(op, TFRT_FUSED_ELEMENTWISE)) {
      loop->run = op;
    } else if (op->result_count != 1 ||
               !(tfrt_value_constant(op->results) || counter_of(loop, op->results) ||
                 is_cast_counter(loop, op->results))) {
      other_ops++;
    }
  }
  if (!loop->run || !expected_ops || other_ops != expected_ops) return false;
  for (size_t i = 0; i < loop->run->operand_count; i++) {
    const tfrt_value *operand = tfrt_op_operand(loop->run, i);
    if (!operand->block && !is_cast_counter(loop, operand)) return false;
  }
  for (size_t i = 0; i < body->argument_count; i++) {
    const tfrt_value *argument = body->arguments[i], *next = next_value(loop, argument);
    if (next != argument && next->producer != loop->run && counter_of(loop, next) != argument)
      return false;
  }
  return true;
}

/* Makes the new op first in the body, after only the constants and casts that it needs. */
static tfrt_status create_turns(tfrt_compilation *compilation, const counted_loop *loop,
                                tfrt_op **out_op) {
  tfrt_module *module = compilation->module;
  const tfrt_op *run = loop->run;
  tfrt_value **operands;
  tfrt_type *types;
  tfrt_attr *feedback;
  TFRT_TRY(TFRT_ARENA_NEW(&compilation->scratch, operands, run->operand_count + loop->bound_count));
  TFRT_TRY(TFRT_ARENA_NEW(&compilation->scratch, types, run->result_count + 1));
  TFRT_TRY(TFRT_ARENA_NEW(&module->arena, feedback, run->operand_count));
  for (size_t i = 0; i < run->operand_count; i++) {
    operands[i] = tfrt_op_operand(run, i);
    const tfrt_value *next = operands[i]->block ? next_value(loop, operands[i]) : NULL;
    feedback[i] = tfrt_int_attr(!next                   ? TFRT_FEEDBACK_COUNTS
                                : next->producer == run ? (int64_t)next->index
                                                        : TFRT_FEEDBACK_NONE);
  }
  for (size_t i = 0; i < loop->bound_count; i++) operands[run->operand_count + i] = loop->bounds[i];
  for (size_t i = 0; i < run->result_count; i++) types[i] = run->results[i].type;
  types[run->result_count] = tfrt_unranked_type(TFRT_INT32);
  tfrt_op_spec spec = {TFRT_FUSED_TURNS,
                       operands,
                       run->operand_count + loop->bound_count,
                       types,
                       run->result_count + 1,
                       .attrs = run->attrs,
                       .location = run->location};
  TFRT_TRY(tfrt_op_create_before(module, loop->body->first, &spec, out_op));
  for (size_t i = 0; i < spec.operand_count; i++) {
    if (operands[i]->producer) tfrt_op_move_before(operands[i]->producer, *out_op);
  }
  return tfrt_op_set_attr(module, *out_op, "feedback",
                          tfrt_list_attr(feedback, run->operand_count));
}

static tfrt_status rewrite(tfrt_compilation *compilation, const counted_loop *loop) {
  tfrt_op *turns;
  TFRT_TRY(create_turns(compilation, loop, &turns));
  tfrt_value *taken = &turns->results[loop->run->result_count];
  for (size_t i = 0; i < loop->run->result_count; i++)
    tfrt_value_replace(&loop->run->results[i], &turns->results[i]);
  tfrt_op_erase(loop->run);
  for (size_t i = 0; i < loop->body->argument_count; i++) {
    const tfrt_value *next = next_value(loop, loop->body->arguments[i]);
    if (counter_of(loop, next)) tfrt_op_set_operand(next->producer, 1, taken);
  }
  return NULL;
}

static tfrt_status fuse(tfrt_compilation *compilation, const tfrt_call_graph *graph, tfrt_op *op) {
  const tfrt_module *module = compilation->module;
  if (!tfrt_control_is_sound(module, op)) return NULL;
  tfrt_op *function = tfrt_control_callee(module, op, 0);
  counted_loop loop;
  if (!tfrt_may_study(compilation, graph, function) || !match(function, &loop)) return NULL;
  /* To any other caller the function must remain one turn. */
  bool owns;
  TFRT_TRY(tfrt_own_callees(compilation, graph, op, &owns));
  return owns && match(tfrt_control_callee(module, op, 0), &loop) ? rewrite(compilation, &loop)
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
