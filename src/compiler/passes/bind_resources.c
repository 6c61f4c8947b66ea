/* Makes constants of the plan from handles, and from hoisted values that no request can set, so
 * that a request neither fetches nor counts them. Such constants cannot be printed. */
#include "compiler/effects.h"
#include "compiler/resource_usage.h"
#include "resources/hoisted.h"

static tfrt_status bind(tfrt_module *module, tfrt_op *op, size_t result, tfrt_tensor *moved) {
  tfrt_value *constant;
  TFRT_TRY(tfrt_const_create_before(module, op, moved, &constant));
  tfrt_value_replace(&op->results[result], constant);
  return NULL;
}

static tfrt_status bind_handle(const tfrt_compilation *compilation, tfrt_op *op) {
  /* A table's op makes the table, or checks its dtypes, each time that it runs. */
  if (strstr(op->name, "Table") && !tfrt_op_is(op, "tf.HashTableV2")) return NULL;
  tfrt_tensor *handle;
  tfrt_status status =
      tfrt_op_evaluate(compilation->environment, compilation->module, op, NULL, &handle);
  if (!status) return bind(compilation->module, op, 0, handle);
  tfrt_status_release(status); /* The request that runs the op will report it. */
  return NULL;
}

static tfrt_status bind_hoisted(const tfrt_compilation *compilation, tfrt_op *op) {
  const tfrt_attr *indices = tfrt_op_attr(op, "indices", TFRT_ATTR_LIST);
  if (!indices || indices->list.count != op->result_count) return NULL;
  tfrt_hoisted *hoisted = compilation->environment->hoisted;
  for (size_t i = 0; i < op->result_count; i++) {
    const tfrt_attr *index = &indices->list.items[i];
    const tfrt_tensor *value =
        index->kind == TFRT_ATTR_INT ? tfrt_hoisted_get(hoisted, index->integer) : NULL;
    tfrt_dtype dtype = op->results[i].type.dtype;
    if (!value || (dtype && dtype != value->dtype)) return NULL;
  }
  for (size_t i = 0; i < op->result_count; i++) {
    tfrt_tensor *value = tfrt_hoisted_get(hoisted, indices->list.items[i].integer);
    TFRT_TRY(bind(compilation->module, op, i, tfrt_tensor_retain(value)));
  }
  tfrt_op_erase(op);
  return NULL;
}

static bool any_op_is(const tfrt_call_graph *graph, const char *name) {
  for (size_t i = 0; i < graph->functions.count; i++) {
    TFRT_FOR_EACH_OP (op, tfrt_function_body(graph->functions.items[i]->function)) {
      if (tfrt_op_is(op, name)) return true;
    }
  }
  return false;
}

tfrt_status tfrt_bind_resources(tfrt_compilation *compilation) {
  if (!compilation->environment || !compilation->usage) return NULL;
  tfrt_call_graph graph;
  TFRT_TRY(tfrt_call_graph_build(&graph, &compilation->scratch, compilation->module,
                                 TFRT_FROM_ENTRY_POINTS));
  bool binds_hoisted = !any_op_is(&graph, "tf._TfrtSetResource");
  bool binds_handles =
      !compilation->usage->writes_unknown && !any_op_is(&graph, "tf.DestroyResourceOp");
  for (size_t i = 0; i < graph.functions.count; i++) {
    TFRT_FOR_EACH_OP (op, tfrt_function_body(graph.functions.items[i]->function)) {
      if (binds_handles && tfrt_op_is_named_handle(op)) {
        TFRT_TRY(bind_handle(compilation, op));
      } else if (binds_hoisted && tfrt_op_is(op, "tf._TfrtGetResource")) {
        TFRT_TRY(bind_hoisted(compilation, op));
      }
    }
  }
  return NULL;
}
