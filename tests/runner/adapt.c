/* What a test program needs before it can be loaded with host kernels. */
#include "compiler/raise/builder.h"
#include "runner.h"

/* The region's ops run in place, on operands that come back from another task. */
static tfrt_status run_region_later(tfrt_module *module, tfrt_op *op) {
  tfrt_builder builder = {module, &module->arena, op};
  tfrt_values operands = tfrt_operands_of(&builder, op);
  tfrt_values later =
      tfrt_build_op(&builder, "tfrt_test.async_identity", operands, operands, TFRT_NO_ATTRS);
  TFRT_TRY(builder.status);
  tfrt_block *region = op->regions;
  for (size_t i = 0; i < later.count; i++) tfrt_value_replace(region->arguments[i], later.items[i]);
  while (region->first != region->last) tfrt_op_move_before(region->first, op);
  tfrt_build_replace(&builder, op, tfrt_operands_of(&builder, region->last));
  return builder.status;
}

static tfrt_status adapt_op(tfrt_module *module, tfrt_op *op) {
  if (tfrt_op_is(op, "tfrt_test.do.async") || tfrt_op_is(op, "tfrt_test.benchmark"))
    return run_region_later(module, op);
  /* Printing drops locations. */
  if (tfrt_op_is(op, "tfrt_test.print_debug_info") && op->location.node)
    return tfrt_op_set_attr(module, op, "node", tfrt_string_attr(op->location.node));
  /* TFRT prints a handle in the manner of the tensor within. Here there is only one kind. */
  if (tfrt_op_is(op, "corert.print_tensorhandle") &&
      tfrt_op_is(tfrt_op_operand(op, 0)->producer,
                 "tfrt_fallback_async.fallback_tensor_to_corert_tensorhandle")) {
    return tfrt_op_rename(module, op, "tfrt_fallback_async.print_tensor");
  }
  return NULL;
}

static tfrt_status adapt_block(tfrt_module *module, tfrt_block *block) {
  TFRT_FOR_EACH_OP (op, block) {
    for (size_t i = 0; i < op->region_count; i++) TFRT_TRY(adapt_block(module, &op->regions[i]));
    TFRT_TRY(adapt_op(module, op));
  }
  return NULL;
}

tfrt_status adapt_module(tfrt_module *module, const char *entry) {
  TFRT_FOR_EACH_FUNCTION (function, module) {
    if (strcmp(tfrt_function_name(function), entry) == 0) continue;
    TFRT_TRY(tfrt_op_set_attr(module, function, "sym_visibility", tfrt_string_attr("private")));
  }
  return adapt_block(module, &module->body);
}
