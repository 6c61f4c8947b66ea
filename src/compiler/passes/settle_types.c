/* Makes every value of MLIR text a tensor with a plain dtype, or none. An argument without one
 * takes that which its users demand, and the ops that pass tensors on unseen get their dtypes
 * checked. */
#include "compiler/analyses.h"
#include "compiler/control_flow.h"
#include "compiler/raise/raise.h"
#include "import/mlir/spelling.h"
#include "ir/op_def.h"

static void settle(tfrt_value *value) {
  tfrt_type *type = &value->type;
  if (type->kind == TFRT_TYPE_TENSOR && !type->detail) return;
  if (tfrt_mlir_type_is(*type, TFRT_FUTURE_TYPE) || tfrt_mlir_type_is(*type, TFRT_PROMISE_TYPE) ||
      tfrt_mlir_type_is(*type, TFRT_ASYNC_HANDLE_TYPE)) {
    *type = tfrt_tensor_type(TFRT_VARIANT, 0, NULL);
  } else if (tfrt_type_is(*type, "index")) {
    *type = tfrt_tensor_type(TFRT_INT64, 0, NULL);
  } else if (type->kind == TFRT_TYPE_OTHER || type->kind == TFRT_TYPE_FUNCTION) {
    *type = tfrt_unranked_type(TFRT_NO_DTYPE);
  } else if (type->kind == TFRT_TYPE_SCALAR) {
    *type = tfrt_tensor_type(type->dtype, 0, NULL);
  } else if (type->detail && type->detail->spelling) {
    type->detail = NULL;
  }
}

/* The dtypes that `op` demands of its operands whenever it runs. */
static tfrt_status find_demands(tfrt_builder *builder, const tfrt_op *op, tfrt_dtype **out_dtypes) {
  TFRT_TRY(TFRT_ARENA_NEW(builder->scratch, *out_dtypes, op->operand_count));
  tfrt_control control = tfrt_op_control(op);
  if (!control.kind) return op->def ? tfrt_op_operand_dtypes(op, *out_dtypes) : NULL;
  TFRT_TRY(tfrt_control_verify(builder->module, op));
  for (size_t i = control.first_argument; i < op->operand_count; i++) {
    const tfrt_op *callee = tfrt_control_callee(builder->module, op, 0);
    (*out_dtypes)[i] =
        tfrt_function_body(callee)->arguments[i - control.first_argument]->type.dtype;
  }
  return NULL;
}

static bool is_untyped_argument(const tfrt_value *value) {
  return value->block && !value->type.dtype;
}

/* This saves checks, and lets a request's plain numbers be converted. A function that a branch or a
 * loop runs is left alone: its callers would fail even where it does not run. */
static tfrt_status infer_arguments(tfrt_builder *builder, const tfrt_op *op) {
  bool has_any = false;
  for (size_t i = 0; i < op->operand_count; i++)
    has_any |= is_untyped_argument(tfrt_op_operand(op, i));
  if (!has_any) return NULL;
  tfrt_dtype *dtypes;
  TFRT_TRY(find_demands(builder, op, &dtypes));
  for (size_t i = 0; i < op->operand_count; i++) {
    if (is_untyped_argument(tfrt_op_operand(op, i))) tfrt_op_operand(op, i)->type.dtype = dtypes[i];
  }
  return NULL;
}

/* Kernels that call functions */

static void check_results(tfrt_builder *builder, tfrt_op *op) {
  builder->anchor = op->next;
  for (size_t i = 0; i < op->result_count; i++) {
    tfrt_value *result = &op->results[i];
    if (!result->type.dtype) continue;
    tfrt_values check = tfrt_build_op(builder, "tf.Identity", TFRT_VALUES(result),
                                      TFRT_VALUES(result), TFRT_NO_ATTRS);
    if (!check.count) return;
    tfrt_value_replace(result, check.items[0]);
    tfrt_op_set_operand(check.items[0]->producer, 0, result);
    result->type = tfrt_unranked_type(TFRT_NO_DTYPE);
  }
}

/* The op's last operands are its callee's last arguments. The kernel checks their numbers. */
static tfrt_status check_arguments(tfrt_builder *builder, tfrt_op *op, const char *callee_name,
                                   size_t first_operand) {
  const tfrt_op *callee = tfrt_op_callee(builder->module, op, callee_name);
  if (!callee)
    return tfrt_status_create(TFRT_NOT_FOUND, "the function '%s' is not defined",
                              tfrt_op_text(op, callee_name, ""));
  const tfrt_block *body = tfrt_function_body(callee);
  for (size_t i = op->operand_count, j = body->argument_count; i > first_operand && j > 0;
       i--, j--) {
    TFRT_TRY(tfrt_require_dtype(builder->module, op, i - 1, body->arguments[j - 1]->type.dtype));
  }
  return NULL;
}

static tfrt_status check_map_fn(tfrt_builder *builder, tfrt_op *op) {
  TFRT_TRY(check_arguments(builder, op, "body_fn", 1 + op->result_count));
  const tfrt_block *body = tfrt_function_body(tfrt_op_callee(builder->module, op, "body_fn"));
  for (size_t i = 0; i < TFRT_MIN(2 * op->result_count + 2, body->argument_count); i++) {
    tfrt_dtype given = i < 2 * op->result_count ? TFRT_VARIANT : TFRT_INT32;
    tfrt_dtype declared = body->arguments[i]->type.dtype;
    TFRT_REQUIRE(!declared || declared == given, "argument %zu of its body must be %s", i,
                 given == TFRT_INT32 ? "an int32" : "a future or a promise");
  }
  return NULL;
}

/* A function that waits for its own only run would never end. */
static tfrt_status check_once(tfrt_builder *builder, const tfrt_op *op) {
  TFRT_VECTOR(tfrt_op *) reached = {0};
  tfrt_map seen = {0};
  TFRT_TRY(TFRT_PUSH(builder->scratch, &reached, tfrt_op_callee(builder->module, op, "function")));
  for (size_t i = 0; i < reached.count; i++) {
    TFRT_REQUIRE(reached.items[i] != tfrt_op_function(op),
                 "the function that it runs once comes back to it");
    TFRT_FOR_EACH_OP (inner, tfrt_function_body(reached.items[i])) {
      tfrt_callees callees = {builder->module, inner};
      for (tfrt_op *callee; (callee = tfrt_next_callee(&callees));) {
        tfrt_bytes name = tfrt_bytes_of(tfrt_function_name(callee));
        if (tfrt_map_get(&seen, name)) continue;
        TFRT_TRY(tfrt_map_put(&seen, builder->scratch, name, callee));
        TFRT_TRY(TFRT_PUSH(builder->scratch, &reached, callee));
      }
    }
  }
  return NULL;
}

static tfrt_status check_op(tfrt_builder *builder, tfrt_op *op, bool may_recurse) {
  if (tfrt_op_is(op, "mlrt.async")) return check_arguments(builder, op, "callee", 0);
  if (tfrt_op_is(op, "tfrt.once")) {
    TFRT_TRY(check_arguments(builder, op, "function", 0));
    if (may_recurse) TFRT_TRY(check_once(builder, op));
  } else if (tfrt_op_is(op, "tf_mlrt.map_fn")) {
    TFRT_TRY(check_map_fn(builder, op));
  } else if (!tfrt_op_is(op, "mlrt.await")) {
    return NULL;
  }
  check_results(builder, op);
  return NULL;
}

/* Leaves true in the `mark.number` of each function that a branch or a loop runs. */
static void settle_values(const tfrt_call_graph *graph) {
  for (size_t i = 0; i < graph->functions.count; i++)
    graph->functions.items[i]->function->mark.number = false;
  for (size_t i = 0; i < graph->functions.count; i++) {
    const tfrt_block *body = tfrt_function_body(graph->functions.items[i]->function);
    for (size_t j = 0; j < body->argument_count; j++) settle(body->arguments[j]);
    TFRT_FOR_EACH_OP (op, body) {
      for (size_t j = 0; j < op->result_count; j++) settle(&op->results[j]);
      if (tfrt_op_is(op, "tf.StatefulPartitionedCall")) continue;
      tfrt_callees callees = {graph->module, op};
      for (tfrt_op *callee; (callee = tfrt_next_callee(&callees));) callee->mark.number = true;
    }
  }
}

static tfrt_status settle_function(tfrt_builder *builder, tfrt_op *function, bool may_recurse) {
  TFRT_FOR_EACH_OP (op, tfrt_function_body(function)) {
    if (!tfrt_op_is_from_text(op)) continue;
    tfrt_status status = function->mark.number ? NULL : infer_arguments(builder, op);
    if (!status) status = check_op(builder, op, may_recurse);
    status = tfrt_status_first(builder->status, status);
    if (status) return tfrt_op_annotate(builder->module, op, status);
  }
  return NULL;
}

tfrt_status tfrt_settle_types(tfrt_compilation *compilation) {
  tfrt_call_graph graph;
  TFRT_TRY(tfrt_calls_analyze(compilation, &graph));
  settle_values(&graph);
  bool may_recurse = false;
  for (size_t i = 0; i < graph.functions.count; i++)
    may_recurse |= graph.functions.items[i]->is_recursive;
  tfrt_builder builder = {compilation->module, &compilation->scratch};
  for (size_t i = 0; i < graph.functions.count; i++) {
    TFRT_TRY(settle_function(&builder, graph.functions.items[i]->function, may_recurse));
  }
  return NULL;
}
