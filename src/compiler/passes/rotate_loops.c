/* Turns While into a test and a "tfrt.while", whose body ends with the next test. A turn is then
 * one function, which repeats in its own frame. */
#include "compiler/analyses.h"
#include "compiler/control_flow.h"
#include "compiler/copying.h"
#include "compiler/raise/builder.h"

typedef struct {
  tfrt_compilation *compilation;
  tfrt_call_graph graph;
  tfrt_builder builder;
} rotator;

/* Callees are rotated first, so only a recursive one could still hold a While. */
static tfrt_values copy_or_call(rotator *self, tfrt_op *callee, tfrt_values arguments) {
  tfrt_builder *builder = &self->builder;
  if (builder->status || tfrt_is_recursive(&self->graph, callee) ||
      !tfrt_may_copy(self->compilation, callee)) {
    return tfrt_build_call(builder, callee, arguments);
  }
  tfrt_value **results;
  tfrt_status status =
      tfrt_inline_before(self->compilation, builder->anchor, callee, arguments.items, &results);
  return tfrt_build_check(builder, status)
             ? (tfrt_values){results, tfrt_function_body(callee)->last->operand_count}
             : TFRT_NO_VALUES;
}

/* A body that nothing else runs becomes the turn itself. */
static tfrt_op *make_turn(rotator *self, tfrt_op *cond, tfrt_op *body) {
  tfrt_builder *builder = &self->builder;
  const tfrt_block *block = tfrt_function_body(body);
  tfrt_op *anchor = builder->anchor, *turn = body;
  tfrt_values next;
  if (tfrt_has_one_user(&self->graph, body)) {
    tfrt_build_check(builder, tfrt_op_remove_attr(builder->module, body, "res_attrs"));
    tfrt_build_enter(builder, body);
    next = tfrt_operands_of(builder, block->last);
  } else {
    turn = tfrt_build_function(builder, "turn",
                               (tfrt_values){block->arguments, block->argument_count});
    next = copy_or_call(self, body, tfrt_build_enter(builder, turn));
  }
  tfrt_build_leave(builder, tfrt_values_join(builder, next, copy_or_call(self, cond, next)),
                   anchor);
  return turn;
}

static tfrt_status rotate(rotator *self, tfrt_op *op) {
  tfrt_builder *builder = &self->builder;
  builder->anchor = op;
  tfrt_op *cond = tfrt_control_callee(builder->module, op, 0);
  tfrt_op *turn = make_turn(self, cond, tfrt_control_callee(builder->module, op, 1));
  tfrt_values first = tfrt_operands_of(builder, op);
  tfrt_values operands = tfrt_values_join(builder, copy_or_call(self, cond, first), first);
  tfrt_build_replace(builder, op,
                     tfrt_build_op(builder, "tfrt.while", operands, tfrt_results_of(builder, op),
                                   TFRT_ATTRS({"body_fn", tfrt_function_attr(turn)})));
  return builder->status;
}

tfrt_status tfrt_rotate_loops(tfrt_compilation *compilation) {
  tfrt_module *module = compilation->module;
  if (!TFRT_MODULE_HAS(module, "tf.While", "tf.StatelessWhile")) return NULL;
  rotator self = {compilation, .builder = {module, &compilation->scratch}};
  TFRT_TRY(tfrt_calls_analyze(compilation, &self.graph));
  for (size_t i = 0; i < self.graph.functions.count; i++) {
    TFRT_FOR_EACH_OP (op, tfrt_function_body(self.graph.functions.items[i]->function)) {
      if (tfrt_op_control(op).kind == TFRT_CONTROL_WHILE && tfrt_control_is_sound(module, op))
        TFRT_TRY(rotate(&self, op));
    }
  }
  return NULL;
}
