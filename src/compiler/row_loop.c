#include "compiler/row_loop.h"

#include "compiler/control_flow.h"
#include "compiler/copying.h"
#include "tensor/values.h"

static const tfrt_tensor *int32_scalar(const tfrt_value *value) {
  const tfrt_tensor *constant = tfrt_value_constant(value);
  return constant && constant->dtype == TFRT_INT32 && !constant->rank ? constant : NULL;
}

static bool is_number(const tfrt_value *value, int64_t number) {
  return int32_scalar(value) && tfrt_tensor_int_at(int32_scalar(value), 0) == number;
}

/* The loop's values */

static bool is_counter(const tfrt_row_loop *loop, size_t index) {
  const tfrt_op *step = tfrt_op_operand(loop->body->last, index)->producer;
  return (tfrt_op_has_form(step, "tf.AddV2", 2) || tfrt_op_has_form(step, "tf.Add", 2)) &&
         tfrt_op_operand(step, 0) == loop->body->arguments[index] &&
         is_number(tfrt_op_operand(step, 1), 1) && is_number(tfrt_op_operand(loop->op, index), 0) &&
         !loop->op->results[index].uses;
}

/* The operand that an op returns with one more element, else NULL. */
static const tfrt_value *list_written_by(const tfrt_op *op) {
  if (tfrt_op_has_form(op, "tf.TensorListSetItem", 3)) return tfrt_op_operand(op, 0);
  return tfrt_op_has_form(op, "tf.TensorArrayWriteV3", 4) ? tfrt_op_operand(op, 3) : NULL;
}

static bool is_list(const tfrt_row_loop *loop, size_t index) {
  const tfrt_value *list = loop->body->arguments[index];
  const tfrt_value *next = tfrt_op_operand(loop->body->last, index);
  return list_written_by(next->producer) == list && tfrt_value_only_user(list) &&
         tfrt_value_only_user(next);
}

static bool find_roles(tfrt_row_loop *loop) {
  bool has_list = false;
  for (size_t i = 0; i < loop->op->operand_count; i++) {
    if (tfrt_op_operand(loop->body->last, i) == loop->body->arguments[i]) {
      loop->roles[i] = TFRT_LOOP_INVARIANT;
    } else if (is_counter(loop, i)) {
      loop->roles[i] = TFRT_LOOP_COUNTER;
    } else if (is_list(loop, i)) {
      loop->roles[i] = TFRT_LOOP_LIST;
      has_list = true;
    } else {
      return false;
    }
  }
  return has_list;
}

bool tfrt_row_loop_is_write(const tfrt_row_loop *loop, const tfrt_op *op) {
  const tfrt_value *list = list_written_by(op);
  return list && tfrt_row_loop_role(loop, list) == TFRT_LOOP_LIST;
}

/* The condition */

/* Shapes are only hints, but the op that makes a list refuses a size that is no scalar. */
static bool sizes_a_list(const tfrt_row_loop *loop, const tfrt_value *value) {
  for (size_t i = 0; i < loop->op->operand_count; i++) {
    const tfrt_op *maker = tfrt_op_operand(loop->op, i)->producer;
    bool makes = tfrt_op_is(maker, "tf.TensorListReserve") || tfrt_op_is(maker, "tf.TensorArrayV3");
    if (makes && maker->operand_count && tfrt_op_operand(maker, maker->operand_count - 1) == value)
      return value->type.dtype == TFRT_INT32;
  }
  return false;
}

static bool read_test(tfrt_row_loop *loop, const tfrt_value *test) {
  if (!tfrt_op_has_form(test->producer, "tf.Less", 2)) return false;
  const tfrt_value *counter = tfrt_op_operand(test->producer, 0);
  tfrt_value *limit = tfrt_op_operand(test->producer, 1);
  if (!counter->block || loop->roles[counter->index] != TFRT_LOOP_COUNTER) return false;
  if (limit->block) {
    if (loop->roles[limit->index] != TFRT_LOOP_INVARIANT) return false;
    limit = tfrt_op_operand(loop->op, limit->index);
  }
  if (!loop->limit_count || loop->limits[0] != limit) loop->limits[loop->limit_count++] = limit;
  return int32_scalar(limit) || sizes_a_list(loop, limit);
}

/* Whether the op passes a scalar bool on as it is. TF1's loops check their condition's shape. */
static bool passes_truth(const tfrt_op *op) {
  if (!tfrt_op_has_form(op, "tf.EnsureShape", 1)) return tfrt_op_has_form(op, "tf.ToBool", 1);
  const tfrt_attr *shape = tfrt_op_attr(op, "shape", TFRT_ATTR_SHAPE);
  return shape && shape->type.rank <= 0;
}

static bool read_condition(tfrt_row_loop *loop, const tfrt_block *cond) {
  const tfrt_value *value = tfrt_op_operand(cond->last, 0);
  while (passes_truth(value->producer)) value = tfrt_op_operand(value->producer, 0);
  if (!tfrt_op_has_form(value->producer, "tf.LogicalAnd", 2)) return read_test(loop, value);
  return read_test(loop, tfrt_op_operand(value->producer, 0)) &&
         read_test(loop, tfrt_op_operand(value->producer, 1));
}

/* Effects */

/* The op outside the loop that makes the TensorArray of which `op` uses this row, else NULL. */
static tfrt_op *array_of(const tfrt_row_loop *loop, const tfrt_op *op) {
  const tfrt_value *handle = tfrt_op_operand(op, 0);
  if (!handle->block || tfrt_row_loop_role(loop, handle) != TFRT_LOOP_INVARIANT ||
      tfrt_row_loop_role(loop, tfrt_op_operand(op, 1)) != TFRT_LOOP_COUNTER) {
    return NULL;
  }
  tfrt_op *maker = tfrt_op_operand(loop->op, handle->index)->producer;
  return tfrt_op_is(maker, "tf.TensorArrayV3") ? maker : NULL;
}

/* Leaves in the mark of each array's maker whether the body writes it. */
static bool mark_written_arrays(const tfrt_row_loop *loop) {
  for (size_t i = 0; i < loop->op->operand_count; i++) {
    tfrt_op *maker = tfrt_op_operand(loop->op, i)->producer;
    if (maker) maker->mark.number = false;
  }
  TFRT_FOR_EACH_OP (op, loop->body) {
    if (!tfrt_op_is(op, "tf.TensorArrayWriteV3")) continue;
    tfrt_op *maker = tfrt_row_loop_is_write(loop, op) ? array_of(loop, op) : NULL;
    if (!maker) return false;
    maker->mark.number = true;
  }
  return true;
}

/* Reading variables and tables is allowed, since no row writes them. */
static bool has_independent_rows(const tfrt_compilation *compilation, const tfrt_call_graph *graph,
                                 const tfrt_row_loop *loop) {
  if (!mark_written_arrays(loop)) return false;
  TFRT_FOR_EACH_OP (op, loop->body) {
    if (tfrt_row_loop_is_write(loop, op)) continue;
    if (tfrt_op_has_form(op, "tf.TensorArrayReadV3", 3)) {
      const tfrt_op *maker = array_of(loop, op);
      if (!maker || maker->mark.number) return false;
    } else if (op->region_count ||
               tfrt_op_effects(compilation, graph, op) & (TFRT_WRITES | TFRT_IS_UNIQUE)) {
      return false;
    }
  }
  return true;
}

tfrt_status tfrt_row_loop_match(tfrt_compilation *compilation, const tfrt_call_graph *graph,
                                tfrt_op *op, tfrt_row_loop *out_loop) {
  *out_loop = (tfrt_row_loop){0};
  const tfrt_module *module = compilation->module;
  if (tfrt_op_control(op).kind != TFRT_CONTROL_WHILE || !tfrt_control_is_sound(module, op))
    return NULL;
  const tfrt_function_info *cond = tfrt_call_graph_find(graph, tfrt_control_callee(module, op, 0));
  const tfrt_function_info *body = tfrt_call_graph_find(graph, tfrt_control_callee(module, op, 1));
  if (!cond || !body || cond->effects || body->is_recursive ||
      !tfrt_may_study(compilation, graph, body->function)) {
    return NULL;
  }
  tfrt_row_loop loop = {op, tfrt_function_body(body->function)};
  TFRT_TRY(TFRT_ARENA_NEW(&compilation->scratch, loop.roles, op->operand_count));
  if (find_roles(&loop) && read_condition(&loop, tfrt_function_body(cond->function)) &&
      has_independent_rows(compilation, graph, &loop)) {
    *out_loop = loop;
  }
  return NULL;
}
