/* Turns the hoisted values that no request can set into constants of the plan, so that a request
 * neither fetches nor counts them. A handle among them cannot be printed. */
#include "compiler/call_graph.h"
#include "compiler/pass.h"
#include "resources/hoisted.h"

static tfrt_status bind(const tfrt_compilation *compilation, tfrt_op *op) {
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
    tfrt_value *constant;
    TFRT_TRY(
        tfrt_const_create_before(compilation->module, op, tfrt_tensor_retain(value), &constant));
    tfrt_value_replace(&op->results[i], constant);
  }
  tfrt_op_erase(op);
  return NULL;
}

tfrt_status tfrt_bind_resources(tfrt_compilation *compilation) {
  if (!TFRT_MODULE_HAS(compilation->module, "tf._TfrtGetResource")) return NULL;
  if (!compilation->environment) return NULL;
  tfrt_call_graph graph;
  TFRT_TRY(tfrt_call_graph_build(&graph, &compilation->scratch, compilation->module,
                                 TFRT_FROM_ENTRY_POINTS));
  TFRT_VECTOR(tfrt_op *) getters = {0};
  for (size_t i = 0; i < graph.functions.count; i++) {
    TFRT_FOR_EACH_OP (op, tfrt_function_body(graph.functions.items[i]->function)) {
      if (tfrt_op_is(op, "tf._TfrtSetResource")) return NULL;
      if (tfrt_op_is(op, "tf._TfrtGetResource"))
        TFRT_TRY(TFRT_PUSH(&compilation->scratch, &getters, op));
    }
  }
  for (size_t i = 0; i < getters.count; i++) TFRT_TRY(bind(compilation, getters.items[i]));
  return NULL;
}
