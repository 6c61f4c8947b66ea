/* Raises the dialects mlrt and tf_mlrt. All that is left of their asynchrony is "mlrt.allocate",
 * "mlrt.promise", "mlrt.await", "mlrt.async" and "tf_mlrt.map_fn". */
#include "compiler/raise/raise.h"
#include "import/node_text.h"

/* How many iterations of an async_while may have started and not ended. It bounds their memory. */
enum { ITERATIONS_IN_FLIGHT = 8 };

typedef struct {
  tfrt_value *promise, *future;
} channel;

static channel allocate(tfrt_builder *builder) {
  tfrt_value model = {.type = tfrt_tensor_type(TFRT_VARIANT, 0, NULL)};
  tfrt_values ends = tfrt_build_op(builder, "mlrt.allocate", TFRT_NO_VALUES,
                                   TFRT_VALUES(&model, &model), TFRT_NO_ATTRS);
  return (channel){tfrt_value_at(builder, ends, 0), tfrt_value_at(builder, ends, 1)};
}

static void allocate_many(tfrt_builder *builder, size_t count, tfrt_value_list *promises,
                          tfrt_value_list *futures) {
  for (size_t i = 0; i < count; i++) {
    channel ends = allocate(builder);
    tfrt_list_add(builder, promises, ends.promise);
    tfrt_list_add(builder, futures, ends.future);
  }
}

static void promise(tfrt_builder *builder, tfrt_value *promised, tfrt_value *value) {
  tfrt_build_op(builder, "mlrt.promise", TFRT_VALUES(promised, value), TFRT_NO_VALUES,
                TFRT_NO_ATTRS);
}

static tfrt_value *await_value(tfrt_builder *builder, tfrt_value *future) {
  return tfrt_build(builder, "mlrt.await", TFRT_NO_DTYPE, TFRT_VALUES(future), TFRT_NO_ATTRS);
}

static void await_ends(tfrt_builder *builder, tfrt_values futures) {
  for (size_t i = 0; i < futures.count; i++) {
    tfrt_build_op(builder, "mlrt.await", tfrt_values_slice(futures, i, 1), TFRT_NO_VALUES,
                  TFRT_NO_ATTRS);
  }
}

static tfrt_value *start(tfrt_builder *builder, tfrt_attr callee, tfrt_values arguments) {
  return tfrt_build(builder, "mlrt.async", TFRT_VARIANT, arguments, TFRT_ATTRS({"callee", callee}));
}

/* Makes the op's results futures, and starts a new function in its place, which takes the op's
 * operands and then a promise for each result. Enters that function, and gives its arguments. */
static tfrt_values enter_stream(tfrt_builder *builder, tfrt_op *op) {
  tfrt_value_list arguments = {0};
  tfrt_value_list futures = {0};
  tfrt_list_add_all(builder, &arguments, tfrt_operands_of(builder, op));
  allocate_many(builder, op->result_count, &arguments, &futures);
  tfrt_op *stream = tfrt_build_function(builder, "stream", tfrt_values_of(arguments));
  start(builder, tfrt_function_attr(stream), tfrt_values_of(arguments));
  for (size_t i = 0; i < op->result_count && !builder->status; i++)
    tfrt_value_replace(&op->results[i], futures.items[i]);
  return tfrt_build_enter(builder, stream);
}

/* Promises and futures */

static tfrt_status raise_allocate(tfrt_builder *builder, tfrt_op *op) {
  tfrt_value_list promises = {0};
  tfrt_value_list futures = {0};
  allocate_many(builder, op->result_count / 2, &promises, &futures);
  tfrt_list_add_all(builder, &promises, tfrt_values_of(futures));
  tfrt_build_replace(builder, op, tfrt_values_of(promises));
  return NULL;
}

static tfrt_status raise_await(tfrt_builder *builder, tfrt_op *op) {
  TFRT_TRY(tfrt_check_arity(op, (int)op->result_count, TFRT_AT_LEAST(0)));
  tfrt_value_list values = {0};
  for (size_t i = 0; i < op->result_count; i++) {
    tfrt_value *future = tfrt_op_operand(op, i);
    tfrt_list_add(builder, &values,
                  tfrt_build(builder, "mlrt.await", op->results[i].type.dtype, TFRT_VALUES(future),
                             TFRT_NO_ATTRS));
  }
  tfrt_build_replace(builder, op, tfrt_values_of(values));
  return NULL;
}

static tfrt_status raise_await_ends(tfrt_builder *builder, tfrt_op *op) {
  await_ends(builder, tfrt_operands_of(builder, op));
  return tfrt_raise_to_nothing(builder, op);
}

static tfrt_status raise_promise(tfrt_builder *builder, tfrt_op *op) {
  return tfrt_op_become(builder, op, "mlrt.promise", TFRT_NO_ATTRS);
}

static tfrt_status raise_promise_return(tfrt_builder *builder, tfrt_op *op) {
  TFRT_REQUIRE(!op->next && tfrt_op_is(op->block->parent, "func.func"), "it must end a function");
  TFRT_TRY(tfrt_function_finish(builder->module, op->block->parent, NULL, 0));
  return raise_promise(builder, op);
}

static tfrt_status raise_promise_future(tfrt_builder *builder, tfrt_op *op) {
  tfrt_values arguments = enter_stream(builder, op);
  promise(builder, tfrt_value_at(builder, arguments, 0),
          await_value(builder, tfrt_value_at(builder, arguments, 1)));
  tfrt_op_erase(op);
  return NULL;
}

/* Kernels */

static tfrt_status raise_kernel(tfrt_builder *builder, tfrt_op *op) {
  const tfrt_attr *text = tfrt_op_attr(op, "node_def", TFRT_ATTR_STRING);
  TFRT_REQUIRE(text, "the op needs the string attribute 'node_def'");
  tfrt_node_text node;
  TFRT_TRY(tfrt_status_annotate(tfrt_parse_node_text(builder->module, text->string, &node),
                                "'node_def'"));
  const tfrt_attr *callee = tfrt_op_attr(op, "f", TFRT_ATTR_SYMBOL);
  if (node.name && *node.name) op->location.node = node.name;
  TFRT_TRY(tfrt_op_become_kernel(builder, op, node.op, node.attrs));
  return callee ? tfrt_op_set_attr(builder->module, op, "f", *callee) : NULL;
}

static tfrt_status raise_async_kernel(tfrt_builder *builder, tfrt_op *op) {
  tfrt_values arguments = enter_stream(builder, op);
  if (builder->status) return NULL;
  /* If it cannot be raised, it must not start another stream when the new function is visited. */
  TFRT_TRY(tfrt_op_rename(builder->module, op, "tf_mlrt.executeop"));
  tfrt_op_move_before(op, builder->anchor);
  for (size_t i = 0; i < op->operand_count; i++) tfrt_op_set_operand(op, i, arguments.items[i]);
  for (size_t i = 0; i < op->result_count; i++) {
    op->results[i].type = tfrt_unranked_type(TFRT_NO_DTYPE);
    promise(builder, arguments.items[op->operand_count + i], &op->results[i]);
  }
  return raise_kernel(builder, op);
}

/* Loops */

static tfrt_status raise_while(tfrt_builder *builder, tfrt_op *op) {
  tfrt_values models = tfrt_values_slice(tfrt_results_of(builder, op), 0, op->result_count - 1);
  tfrt_attr body = tfrt_callee_attr(builder, op, "body_fn");
  tfrt_value_list results = {0};
  tfrt_list_add_all(builder, &results,
                    tfrt_build_op(builder, "tfrt.while", tfrt_operands_of(builder, op), models,
                                  TFRT_ATTRS({"body_fn", body})));
  tfrt_list_add(builder, &results, tfrt_build_scalar(builder, tfrt_bool_attr(false)));
  tfrt_build_replace(builder, op, tfrt_values_of(results));
  return NULL;
}

static tfrt_status raise_map_fn(tfrt_builder *builder, tfrt_op *op) {
  return tfrt_op_rename(builder->module, op, "tf_mlrt.map_fn");
}

/* The state of an async_while is a future for each value, the invariants, and the handles of the
 * latest iterations, oldest first. A step starts one more, and waits only for its condition. */
static tfrt_op *build_step(tfrt_builder *builder, tfrt_attr body, tfrt_values models,
                           size_t value_count) {
  tfrt_op *anchor = builder->anchor;
  tfrt_op *step = tfrt_build_function(builder, "step", models);
  tfrt_values state = tfrt_build_enter(builder, step);
  size_t first_handle = models.count - ITERATIONS_IN_FLIGHT;
  tfrt_values invariants = tfrt_values_slice(state, value_count, first_handle - value_count);
  await_ends(builder, tfrt_values_slice(state, first_handle, 1));

  tfrt_value_list arguments = {0};
  tfrt_value_list next = {0};
  channel condition = allocate(builder);
  tfrt_list_add(builder, &arguments, condition.promise);
  for (size_t i = 0; i < value_count; i++) {
    tfrt_list_add(builder, &arguments, tfrt_value_at(builder, state, i));
    allocate_many(builder, 1, &arguments, &next);
  }
  tfrt_list_add_all(builder, &arguments, invariants);
  tfrt_list_add_all(builder, &next, invariants);
  tfrt_list_add_all(builder, &next, tfrt_values_slice(state, first_handle + 1, SIZE_MAX));
  tfrt_list_add(builder, &next, start(builder, body, tfrt_values_of(arguments)));
  tfrt_list_add(builder, &next, await_value(builder, condition.future));
  tfrt_build_leave(builder, tfrt_values_of(next), anchor);
  return step;
}

static tfrt_value *ready_future(tfrt_builder *builder, tfrt_value *value) {
  channel ends = allocate(builder);
  promise(builder, ends.promise, value);
  return ends.future;
}

static tfrt_status raise_async_while(tfrt_builder *builder, tfrt_op *op) {
  size_t count = op->operand_count;
  const tfrt_attr *size = tfrt_op_attr(op, "invariant_size", TFRT_ATTR_INT);
  TFRT_REQUIRE(
      size && (uint64_t)size->integer < count && op->result_count == count,
      "the op needs a result for each operand, and an 'invariant_size' below their number");
  size_t value_count = count - 1 - (size_t)size->integer;
  tfrt_attr body = tfrt_callee_attr(builder, op, "body_fn");
  tfrt_values arguments = enter_stream(builder, op);

  tfrt_value_list operands = {0};
  for (size_t i = 0; i < count; i++) {
    tfrt_value *value = tfrt_value_at(builder, arguments, i);
    tfrt_list_add(builder, &operands,
                  i >= 1 && i <= value_count ? ready_future(builder, value) : value);
  }
  tfrt_value *finished = tfrt_build_scalar(builder, tfrt_bool_attr(false));
  tfrt_value *no_iteration = ready_future(builder, finished);
  for (int i = 0; i < ITERATIONS_IN_FLIGHT; i++) tfrt_list_add(builder, &operands, no_iteration);
  tfrt_values state = tfrt_values_slice(tfrt_values_of(operands), 1, SIZE_MAX);
  tfrt_attr step = tfrt_function_attr(build_step(builder, body, state, value_count));
  state = tfrt_build_op(builder, "tfrt.while", tfrt_values_of(operands), state,
                        TFRT_ATTRS({"body_fn", step}));

  await_ends(builder, tfrt_values_slice(state, count - 1, SIZE_MAX));
  for (size_t i = 0; i < count; i++) {
    tfrt_value *value = i ? tfrt_value_at(builder, state, i - 1) : finished;
    if (i >= 1 && i <= value_count) value = await_value(builder, value);
    promise(builder, tfrt_value_at(builder, arguments, count + i), value);
  }
  tfrt_op_erase(op);
  return NULL;
}

static const tfrt_raise_rule rules[] = {
    {"tf_mlrt.executeop", raise_kernel, TFRT_ANY, TFRT_ANY},
    {"tf_mlrt.async_executeop", raise_async_kernel, TFRT_ANY, TFRT_ANY},
    {"tf_mlrt.batch_function", raise_async_kernel, TFRT_ANY, TFRT_ANY},
    {"tf_mlrt.createop", tfrt_raise_to_nothing, 0, 0},
    {"tf_mlrt.cancel", tfrt_raise_to_nothing, 0, 0}, /* A stream checks before each instruction. */
    {"tf_mlrt.constop", tfrt_raise_tensor_proto, 0, 1},
    {"tf_mlrt.set_resource", tfrt_raise_set_resource, 1, 0},
    {"tf_mlrt.get_resource", tfrt_raise_get_resource, 0, TFRT_ANY},
    {"tf_mlrt.predicate", tfrt_raise_predicate, 1, 1},
    {"tf_mlrt.tensor_to_int32", tfrt_raise_to_int32, 1, 1},
    {"tf_mlrt.bool_to_tensor", tfrt_raise_to_operands, 1, 1},
    {"tf_mlrt.allocate_futures", raise_allocate, 0, TFRT_ANY},
    {"tf_mlrt.await", raise_await, 1, 1},
    {"tf_mlrt.tf_await", raise_await, 1, 1},
    {"tf_mlrt.await_all", raise_await, TFRT_ANY, TFRT_ANY},
    {"tf_mlrt.promise", raise_promise, 2, 0},
    {"tf_mlrt.tf_promise", raise_promise, 2, 0},
    {"tf_mlrt.promise_future", raise_promise_future, 2, 0},
    {"tf_mlrt.promise_return", raise_promise_return, 2, 0},
    {"tf_mlrt.tf_map_fn", raise_map_fn, TFRT_SOME, TFRT_ANY},
    {"tf_mlrt.async_while", raise_async_while, TFRT_SOME, TFRT_SOME},
    {"tf_mlrt.tf_async_while", raise_async_while, TFRT_SOME, TFRT_SOME},
    {"mlrt.allocate_control_futures", raise_allocate, 0, TFRT_ANY},
    {"mlrt.promise_control", raise_promise, 1, 0},
    {"mlrt.await_control", raise_await_ends, 1, 0},
    {"mlrt.await_all_control", raise_await_ends, TFRT_ANY, 0},
    {"mlrt.await_handle", raise_await_ends, 1, 0},
    {"mlrt.await_all_handle", raise_await_ends, TFRT_ANY, 0},
    {"mlrt.cond", tfrt_raise_cond, TFRT_SOME, TFRT_ANY},
    {"mlrt.case", tfrt_raise_case, TFRT_SOME, TFRT_ANY},
    {"mlrt.while", raise_while, TFRT_SOME, TFRT_SOME},
    {0},
};

static tfrt_status raise_op(tfrt_builder *builder, tfrt_op *op) {
  if (!tfrt_starts_with(op->name, "tf_mlrt.") && !tfrt_starts_with(op->name, "mlrt.")) return NULL;
  return tfrt_raise_by_rule(builder, op, tfrt_raise_rule_find(rules, op->name));
}

tfrt_status tfrt_raise_mlrt(tfrt_compilation *compilation) {
  if (!TFRT_MODULE_HAS(compilation->module, "mlrt.", "tf_mlrt.")) return NULL;
  return tfrt_raise_ops(compilation, raise_op);
}
