/* Settles, before the optimisers, what the fallback needs from the program as it was written. An op
 * that must run in TensorFlow despite a native kernel becomes "fallback.OP", which no later pass
 * folds or fuses; and TensorFlow gets the functions of the ops that it runs. */
#include "compiler/control_flow.h"
#include "compiler/effects.h"
#include "ir/op_def.h"
#include "ops/fallback/fallback.h"
#include "tfrt_fallback/model.h"

static bool is_value(tfrt_type type) { return type.dtype && type.dtype != TFRT_RESOURCE; }

static bool is_stateless(const tfrt_op *op) {
  bool has_only_values = op->operand_count > 0;
  for (size_t i = 0; i < op->operand_count; i++)
    has_only_values &= is_value(tfrt_op_operand(op, i)->type);
  for (size_t i = 0; i < op->result_count; i++) has_only_values &= is_value(op->results[i].type);
  return has_only_values && !op->def->is_stateful && !tfrt_fallback_is_guarded(op->def->name);
}

/* Such as a lookup in a custom table. */
static bool takes_resource_of_tensorflow(const tfrt_registry *registry, const tfrt_op *op) {
  for (size_t i = 0; !tfrt_op_is_identity(op) && i < op->operand_count; i++) {
    const tfrt_value *handle = tfrt_op_operand(op, i);
    const tfrt_op *maker = handle->producer;
    if (handle->type.dtype == TFRT_RESOURCE && maker && maker->def && !maker->operand_count &&
        !tfrt_op_control(maker).kind && !tfrt_registry_find(registry, maker)) {
      return true;
    }
  }
  return false;
}

static tfrt_status claim(tfrt_compilation *compilation, tfrt_op *op) {
  tfrt_module *module = compilation->module;
  if (!op->def || tfrt_op_is_hosts(op) || tfrt_op_control(op).kind) return NULL;
  if (tfrt_next_callee(&(tfrt_callees){module, op}) &&
      !tfrt_registry_find(compilation->registry, op)) {
    return tfrt_fallback_export_callees(compilation->environment, module, op);
  }
  bool has_kernel = false;
  bool is_wanted = (compilation->options->prefer_fallback && is_stateless(op)) ||
                   takes_resource_of_tensorflow(compilation->registry, op);
  if (is_wanted && tfrt_registry_find(compilation->registry, op)) {
    TFRT_TRY(tfrt_fallback_has_kernel(compilation->environment, op->def->name, &has_kernel));
  }
  if (!has_kernel) return NULL;
  const char *name = tfrt_arena_format(&module->arena, TFRT_FALLBACK_DIALECT "%s", op->def->name);
  return name ? tfrt_op_rename(module, op, name) : tfrt_out_of_memory();
}

tfrt_status tfrt_claim_for_fallback(tfrt_compilation *compilation) {
  if (!compilation->environment) return NULL;
  tfrt_call_graph graph;
  TFRT_TRY(tfrt_calls_analyze(compilation, &graph));
  for (size_t i = 0; i < graph.functions.count; i++) {
    TFRT_FOR_EACH_OP (op, tfrt_function_body(graph.functions.items[i]->function)) {
      TFRT_TRY(claim(compilation, op));
    }
  }
  return NULL;
}
