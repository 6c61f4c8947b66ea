#include "compiler/effects.h"

#include "compiler/control_flow.h"
#include "ir/op_def.h"
#include "resources/resource.h"

bool tfrt_op_is_named_handle(const tfrt_op *op) {
  if (!(tfrt_op_traits(op) & TFRT_TRAIT_HANDLE) || op->operand_count || op->result_count != 1)
    return false;
  const char *name = tfrt_op_text(op, "shared_name", "");
  return tfrt_op_is(op, "tf.VarHandleOp") ? strcmp(name, TFRT_ANONYMOUS_NAME) != 0 : *name != '\0';
}

static bool takes_resource(const tfrt_op *op) {
  for (size_t i = 0; i < op->operand_count; i++) {
    if (tfrt_op_operand(op, i)->type.dtype == TFRT_RESOURCE) return true;
  }
  return false;
}

unsigned tfrt_op_own_effects(const tfrt_registry *registry, const tfrt_op *op) {
  if (tfrt_op_is(op, "tf.Const") || tfrt_op_is(op, "func.return")) return 0;
  tfrt_control_kind control = tfrt_op_control(op).kind;
  if (control) return control == TFRT_CONTROL_BATCH ? TFRT_IS_UNIQUE | TFRT_AWAITS : 0;
  if (tfrt_op_is_identity(op) || tfrt_op_is_named_handle(op)) return 0;
  const tfrt_kernel_def *kernel = tfrt_registry_find(registry, op);
  unsigned waits = !kernel ? TFRT_FALLS_BACK : kernel->start ? TFRT_AWAITS : 0;
  if (tfrt_op_only_reads(op)) return waits | TFRT_READS;
  bool is_known_pure = op->def && !tfrt_op_is_hosts(op) ? !op->def->is_stateful : kernel != NULL;
  bool is_pure = is_known_pure && !(kernel && kernel->is_stateful) && !takes_resource(op);
  return waits | (is_pure ? 0 : TFRT_READS | TFRT_WRITES | TFRT_IS_UNIQUE);
}

unsigned tfrt_op_effects(const tfrt_compilation *compilation, const tfrt_call_graph *graph,
                         const tfrt_op *op) {
  unsigned effects = tfrt_op_own_effects(compilation->registry, op);
  tfrt_callees callees = {compilation->module, op};
  for (const tfrt_op *callee; (callee = tfrt_next_callee(&callees));) {
    const tfrt_function_info *info = tfrt_call_graph_find(graph, callee);
    effects |= info ? info->effects : ~0U;
  }
  return effects;
}
