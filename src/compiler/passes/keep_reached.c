/* Erases the functions that no signature or initialiser reaches. In the others, it reports what
 * could not be raised, and makes the constants that have stayed text until now. */
#include "compiler/analyses.h"
#include "compiler/raise/raise.h"
#include "import/mlir/parser.h"

static tfrt_status expand_constants(tfrt_module *module, tfrt_op *op) {
  tfrt_dict attrs = op->attrs;
  for (size_t i = 0; i < attrs.count; i++) {
    if (!tfrt_mlir_is_deferred(&attrs.items[i].value) || attrs.items[i].name[0] == '_') continue;
    tfrt_attr tensor;
    TFRT_TRY(tfrt_mlir_expand(module, &attrs.items[i].value, &tensor));
    TFRT_TRY(tfrt_op_set_attr(module, op, attrs.items[i].name, tensor));
  }
  return NULL;
}

static tfrt_status settle_constant(tfrt_module *module, tfrt_op *op) {
  TFRT_TRY(tfrt_check_arity(op, 0, 1));
  const tfrt_tensor *tensor = tfrt_value_constant(op->results);
  TFRT_REQUIRE(tensor, "its 'value' must be a tensor");
  tfrt_type *type = &op->results->type;
  TFRT_REQUIRE(!type->dtype || type->dtype == tensor->dtype,
               "its value is %s, but its result is %s", tfrt_dtype_name(tensor->dtype),
               tfrt_dtype_name(type->dtype));
  const void *dims = tfrt_arena_copy(&module->arena, tensor->dims, tensor->rank * sizeof(int64_t));
  if (!dims) return tfrt_out_of_memory();
  *type = tfrt_tensor_type(tensor->dtype, tensor->rank, dims);
  return tfrt_op_set_attr(module, op, "dtype", tfrt_dtype_attr(tensor->dtype));
}

static tfrt_status finish_op(tfrt_module *module, tfrt_op *op) {
  if (op->region_count)
    return tfrt_status_create(TFRT_UNIMPLEMENTED, "this op has regions, and cannot run");
  if (!tfrt_op_is_from_text(op)) return NULL;
  TFRT_TRY(expand_constants(module, op));
  return tfrt_op_is(op, "tf.Const") ? settle_constant(module, op) : NULL;
}

static tfrt_status finish_function(tfrt_module *module, const tfrt_op *function) {
  const char *message = tfrt_op_text(function, TFRT_RAISE_ERROR, NULL);
  const tfrt_attr *code = tfrt_op_attr(function, TFRT_RAISE_ERROR_CODE, TFRT_ATTR_INT);
  if (message) {
    bool is_known = code && code->integer > TFRT_OK && code->integer <= TFRT_UNAUTHENTICATED;
    return tfrt_status_create(is_known ? (tfrt_code)code->integer : TFRT_UNKNOWN, "%s", message);
  }
  TFRT_FOR_EACH_OP (op, tfrt_function_body(function)) {
    tfrt_status status = finish_op(module, op);
    if (status) return tfrt_op_annotate(module, op, status);
  }
  return NULL;
}

tfrt_status tfrt_keep_reached(tfrt_compilation *compilation) {
  tfrt_module *module = compilation->module;
  tfrt_call_graph graph;
  TFRT_TRY(tfrt_calls_analyze(compilation, &graph));
  TFRT_FOR_EACH_FUNCTION (function, module) {
    if (tfrt_call_graph_find(&graph, function)) {
      TFRT_TRY(finish_function(module, function));
    } else {
      tfrt_op_erase(function);
    }
  }
  return NULL;
}
