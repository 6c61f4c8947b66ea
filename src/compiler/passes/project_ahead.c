/* A recurrent loop multiplies one item of its input by the same weights in every turn, so it reads
 * them all for very few rows. Here one turn multiplies many items, and the loop carries the rows
 * that later turns will need. ops/list/lookahead_kernels.c has the two ops around the product.
 *
 * The product stays in the loop. So it never runs if the loop does not, fails only in a turn that
 * would have failed, and takes the same memory however long the sequence is. */
#include "compiler/analyses.h"
#include "compiler/arithmetic.h"
#include "compiler/control_flow.h"
#include "compiler/copying.h"
#include "tensor/values.h"

static const tfrt_value *next_value(const tfrt_block *body, const tfrt_value *argument) {
  return argument->block == body ? tfrt_op_operand(body->last, argument->index) : NULL;
}

static bool rises_by_one(const tfrt_block *body, const tfrt_value *index) {
  const tfrt_value *next = next_value(body, index);
  const tfrt_op *op = next ? next->producer : NULL;
  if ((!tfrt_op_is(op, "tf.AddV2") && !tfrt_op_is(op, "tf.Add")) || op->operand_count != 2 ||
      tfrt_op_operand(op, 0) != index) {
    return false;
  }
  const tfrt_tensor *step = tfrt_index_constant(tfrt_op_operand(op, 1));
  return step && !step->rank && tfrt_tensor_int_at(step, 0) == 1;
}

static bool multiplies_next_item(const tfrt_block *body, const tfrt_op *op) {
  if (op->result_count != 1 || !tfrt_computed_by(op->results, "tf.MatMul")) return false;
  const tfrt_op *read = tfrt_computed_by(tfrt_op_operand(op, 0), "tf.TensorListGetItem");
  const tfrt_tensor *weights = tfrt_value_constant(tfrt_op_operand(op, 1));
  return read && weights && weights->rank == 2 && tfrt_flag_is(op, "transpose_a", false) &&
         tfrt_flag_is(op, "transpose_b", false) &&
         next_value(body, tfrt_op_operand(read, 0)) == tfrt_op_operand(read, 0) &&
         rises_by_one(body, tfrt_op_operand(read, 1));
}

static bool has_projection(const tfrt_op *function) {
  const tfrt_block *body = tfrt_function_body(function);
  TFRT_FOR_EACH_OP (op, body) {
    if (multiplies_next_item(body, op)) return true;
  }
  return false;
}

static tfrt_status create_no_rows(tfrt_module *module, tfrt_op *anchor, int64_t columns,
                                  tfrt_value **out_value) {
  tfrt_tensor *empty;
  TFRT_TRY(tfrt_tensor_allocate(tfrt_memory_pool(module->arena.memory), TFRT_FLOAT32, 2,
                                (int64_t[]){0, columns}, &empty));
  return tfrt_const_create_before(module, anchor, empty, out_value);
}

/* The product's result, or that with its bias added. */
static tfrt_value *projected_value(const tfrt_op *product) {
  const tfrt_op *user = tfrt_value_only_user(product->results);
  bool adds_bias = user && user->result_count == 1 &&
                   tfrt_computed_by(user->results, "tf.BiasAdd") &&
                   tfrt_value_constant(tfrt_op_operand(user, 1));
  return adds_bias ? user->results : product->results;
}

/* Gives the body one more argument, and `out_rest` for its next value. */
static tfrt_status project(tfrt_module *module, tfrt_op *product, tfrt_value **out_rest) {
  const tfrt_type types[] = {tfrt_unranked_type(TFRT_FLOAT32), tfrt_unranked_type(TFRT_FLOAT32)};
  tfrt_value *item = tfrt_op_operand(product, 0), *ahead, *no_rows;
  TFRT_TRY(tfrt_block_add_argument(module, product->block, types[0], &ahead));
  int64_t depth = tfrt_value_constant(tfrt_op_operand(product, 1))->dims[0];
  TFRT_TRY(create_no_rows(module, product, depth, &no_rows));

  tfrt_op *look, *take;
  tfrt_value *looked[] = {item, ahead, tfrt_op_operand(item->producer, 0),
                          tfrt_op_operand(item->producer, 1), no_rows};
  tfrt_op_spec spec = {"fused.look_ahead", looked, TFRT_COUNT_OF(looked), types, 1};
  TFRT_TRY(tfrt_op_create_before(module, product, &spec, &look));
  tfrt_op_set_operand(product, 0, look->results);

  tfrt_value *fresh = projected_value(product), *taken[] = {item, ahead, NULL};
  spec = (tfrt_op_spec){
      "fused.take_rows", taken, TFRT_COUNT_OF(taken), types, 2, .location = product->location};
  TFRT_TRY(tfrt_op_create_before(module, fresh->producer->next, &spec, &take));
  tfrt_value_replace(fresh, &take->results[0]);
  tfrt_op_set_operand(take, 2, fresh);
  *out_rest = &take->results[1];
  return NULL;
}

/* It is about to gain arguments and results, which its lists of attributes would not fit. */
static tfrt_status open_callee(tfrt_module *module, const tfrt_op *loop, size_t index,
                               tfrt_block **out_body) {
  tfrt_op *function = tfrt_control_callee(module, loop, index);
  *out_body = tfrt_function_body(function);
  TFRT_TRY(tfrt_op_remove_attr(module, function, "arg_attrs"));
  return tfrt_op_remove_attr(module, function, "res_attrs");
}

static tfrt_status rewrite(tfrt_compilation *compilation, tfrt_op *loop) {
  tfrt_module *module = compilation->module;
  tfrt_arena *scratch = &compilation->scratch;
  tfrt_block *test, *body;
  TFRT_TRY(open_callee(module, loop, 0, &test));
  TFRT_TRY(open_callee(module, loop, 1, &body));
  TFRT_VECTOR(tfrt_value *) first = {0}, next = {0};
  TFRT_VECTOR(tfrt_type) types = {0};
  for (size_t i = 0; i < loop->operand_count; i++) {
    TFRT_TRY(TFRT_PUSH(scratch, &first, tfrt_op_operand(loop, i)));
    TFRT_TRY(TFRT_PUSH(scratch, &next, tfrt_op_operand(body->last, i)));
    TFRT_TRY(TFRT_PUSH(scratch, &types, loop->results[i].type));
  }
  TFRT_FOR_EACH_OP (op, body) {
    if (!multiplies_next_item(body, op)) continue;
    tfrt_value *no_rows, *rest;
    TFRT_TRY(create_no_rows(module, loop, 0, &no_rows));
    TFRT_TRY(project(module, op, &rest));
    TFRT_TRY(tfrt_block_add_argument(module, test, rest->type, NULL));
    TFRT_TRY(TFRT_PUSH(scratch, &first, no_rows));
    TFRT_TRY(TFRT_PUSH(scratch, &next, rest));
    TFRT_TRY(TFRT_PUSH(scratch, &types, rest->type));
  }
  /* The body may have returned a product itself. */
  for (size_t i = 0; i < loop->operand_count; i++) next.items[i] = tfrt_op_operand(body->last, i);
  TFRT_TRY(tfrt_op_set_operands(module, body->last, next.items, next.count));

  tfrt_op *wider;
  tfrt_op_spec spec = {loop->name,  first.items, first.count,
                       types.items, types.count, .attrs = loop->attrs};
  TFRT_TRY(tfrt_op_create_before(module, loop, &spec, &wider));
  for (size_t i = 0; i < loop->result_count; i++)
    tfrt_value_replace(&loop->results[i], &wider->results[i]);
  tfrt_op_erase(loop);
  /* This brings its attributes in line with its operands. */
  return tfrt_control_rebuild(module, scratch, &wider, first.items, first.count, NULL);
}

tfrt_status tfrt_project_ahead(tfrt_compilation *compilation) {
  if (!TFRT_MODULE_HAS(compilation->module, "tf.TensorListGetItem")) return NULL;
  tfrt_module *module = compilation->module;
  tfrt_call_graph graph;
  TFRT_TRY(tfrt_calls_analyze(compilation, &graph));
  for (size_t i = 0; i < graph.functions.count; i++) {
    TFRT_FOR_EACH_OP (op, tfrt_function_body(graph.functions.items[i]->function)) {
      if (tfrt_op_control(op).kind != TFRT_CONTROL_WHILE || !tfrt_control_is_sound(module, op))
        continue;
      const tfrt_op *body = tfrt_control_callee(module, op, 1);
      if (!tfrt_may_study(compilation, &graph, body) || !has_projection(body)) continue;
      bool owns;
      TFRT_TRY(tfrt_own_callees(compilation, &graph, op, &owns));
      if (owns) TFRT_TRY(rewrite(compilation, op));
    }
  }
  return NULL;
}
