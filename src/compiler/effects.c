#include "compiler/effects.h"

#include "compiler/control_flow.h"
#include "ir/op_def.h"
#include "resources/resource.h"

static bool is_one_of(const tfrt_op *op, const char *const *names) {
  const char *name = tfrt_op_short_name(op);
  for (; *names; names++) {
    if (name[0] == (*names)[0] && strcmp(name, *names) == 0) return true;
  }
  return false;
}

bool tfrt_op_only_reads(const tfrt_op *op) {
  static const char *const names[] = {"ReadVariableOp",
                                      "tfrt.read_ref",
                                      "ResourceGather",
                                      "ResourceGatherNd",
                                      "VariableShape",
                                      "VarIsInitializedOp",
                                      "IsVariableInitialized",
                                      "DisableCopyOnRead",
                                      "LookupTableFind",
                                      "LookupTableFindV2",
                                      "LookupTableSize",
                                      "LookupTableSizeV2",
                                      "LookupTableExport",
                                      "LookupTableExportV2",
                                      "_TfrtGetResource",
                                      "fused.vocabulary_lookup",
                                      NULL};
  return is_one_of(op, names);
}

bool tfrt_op_is_identity(const tfrt_op *op) {
  static const char *const names[] = {"Identity",
                                      "IdentityN",
                                      "RefIdentity",
                                      "Snapshot",
                                      "StopGradient",
                                      "PreventGradient",
                                      "PlaceholderWithDefault",
                                      "NoOp",
                                      NULL};
  return op->operand_count == op->result_count && is_one_of(op, names);
}

bool tfrt_op_is_named_handle(const tfrt_op *op) {
  static const char *const names[] = {"VariableV2",
                                      "Variable",
                                      "HashTable",
                                      "HashTableV2",
                                      "MutableHashTable",
                                      "MutableHashTableV2",
                                      "MutableHashTableOfTensors",
                                      "MutableHashTableOfTensorsV2",
                                      NULL};
  if (op->operand_count || op->result_count != 1) return false;
  if (tfrt_op_is(op, "tf.VarHandleOp")) {
    return strcmp(tfrt_op_text(op, "shared_name", ""), TFRT_ANONYMOUS_NAME) != 0;
  }
  return is_one_of(op, names) && *tfrt_op_text(op, "shared_name", "");
}

static bool takes_resource(const tfrt_op *op) {
  for (size_t i = 0; i < op->operand_count; i++) {
    if (tfrt_op_operand(op, i)->type.dtype == TFRT_RESOURCE) return true;
  }
  return false;
}

static unsigned own_effects(const tfrt_registry *registry, const tfrt_op *op) {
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
  unsigned effects = own_effects(compilation->registry, op);
  tfrt_callees callees = {compilation->module, op};
  for (const tfrt_op *callee; (callee = tfrt_next_callee(&callees));) {
    const tfrt_function_info *info = tfrt_call_graph_find(graph, callee);
    effects |= info ? info->effects : ~0U;
  }
  return effects;
}

tfrt_status tfrt_effects_analyze(tfrt_compilation *compilation, tfrt_call_graph *graph) {
  TFRT_TRY(tfrt_call_graph_build(graph, &compilation->scratch, compilation->module,
                                 TFRT_FROM_ALL_ROOTS));
  /* Callees come first, so only recursion needs another round. */
  for (bool is_settled = false; !is_settled;) {
    is_settled = true;
    for (size_t i = 0; i < graph->functions.count; i++) {
      tfrt_function_info *info = graph->functions.items[i];
      if (!tfrt_function_is_called(info)) continue;
      const tfrt_block *body = tfrt_function_body(info->function);
      unsigned effects = body->first ? 0 : ~0U;
      TFRT_FOR_EACH_OP (op, body) {
        effects |= tfrt_op_effects(compilation, graph, op);
      }
      if (info->is_recursive && effects != info->effects) is_settled = false;
      info->effects = effects;
    }
  }
  return NULL;
}
