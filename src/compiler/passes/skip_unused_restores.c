/* Drops the restoring of variables that nothing else mentions: an optimiser's slots, metrics, and
 * the second copy of every weight in a Keras 3 export. */
#include "compiler/effects.h"
#include "compiler/resource_usage.h"
#include "resources/manager.h"
#include "tfrt_fallback/model.h"

static bool only_restores(const tfrt_use *use) {
  const tfrt_op *op = use->user;
  bool assigns = tfrt_op_is(op, "tf.AssignVariableOp") ||
                 (tfrt_op_is(op, "tf.Assign") && op->result_count == 1 && !op->results->uses);
  return assigns && op->operand_count == 2 && use == op->operands &&
         tfrt_op_is(tfrt_op_operand(op, 1)->producer, "tf.RestoreV2");
}

tfrt_status tfrt_skip_unused_restores(tfrt_compilation *compilation) {
  if (!TFRT_MODULE_HAS(compilation->module, "tf.RestoreV2")) return NULL;
  if (!compilation->environment || compilation->options->keep_whole_graph) return NULL;
  tfrt_map needed = {0};
  TFRT_VECTOR(tfrt_op *) restores = {0};
  TFRT_FOR_EACH_NESTED_OP (op, &compilation->module->body) {
    if (!tfrt_op_is_named_handle(op)) continue;
    TFRT_FOR_EACH_USE (use, op->results) {
      TFRT_TRY(only_restores(use)
                   ? TFRT_PUSH(&compilation->scratch, &restores, use->user)
                   : tfrt_keys_add(&needed, &compilation->scratch, tfrt_handle_key(op)));
    }
  }
  for (size_t i = 0; i < restores.count; i++) {
    tfrt_resource_key key = tfrt_handle_key(tfrt_op_operand(restores.items[i], 0)->producer);
    if (!tfrt_keys_have(&needed, key) &&
        !tfrt_manager_may_change(compilation->environment->resources, key.kind, key.container,
                                 key.name)) {
      tfrt_op_erase(restores.items[i]);
    }
  }
  return NULL;
}
