#include "compiler/invariants.h"

#include "resources/manager.h"

tfrt_status tfrt_invariants_init(tfrt_invariants *invariants, tfrt_compilation *compilation) {
  const tfrt_module *module = compilation->module;
  *invariants =
      (tfrt_invariants){compilation, .room = SIZE_MAX,
                        .destroys_resources = TFRT_MODULE_HAS(module, "tf.DestroyResourceOp")};
  TFRT_TRY(tfrt_effects_analyze(compilation, &invariants->graph));
  if (!compilation->usage) {
    return tfrt_resource_usage_analyze(&invariants->usage, &compilation->scratch, module,
                                       TFRT_FROM_ENTRY_POINTS);
  }
  invariants->usage = *compilation->usage;
  return NULL;
}

static bool reads_what_stays(const tfrt_invariants *self, const tfrt_op *op) {
  bool is_read = tfrt_op_is(op, "tf.ReadVariableOp") || tfrt_op_is(op, "tfrt.read_ref") ||
                 tfrt_op_is(op, "tf.LookupTableSizeV2");
  const tfrt_op *handle = is_read && op->operand_count ? tfrt_op_operand(op, 0)->producer : NULL;
  if (!handle || !tfrt_op_is_named_handle(handle)) return false;
  tfrt_resource_key key = tfrt_handle_key(handle);
  /* A later subgraph may write any table, though no frozen variable. */
  if (key.kind == TFRT_RESOURCE_TABLE && self->compilation->compiles_more_later) return false;
  const tfrt_environment *environment = self->compilation->environment;
  return !tfrt_resource_is_written(&self->usage, key) &&
         !(environment &&
           tfrt_manager_may_change(environment->resources, key.kind, key.container, key.name));
}

static bool is_invariant(const tfrt_invariants *self, const tfrt_op *op) {
  if (!op->result_count) return false;
  if (tfrt_value_constant(op->results)) return true;
  /* An op for a table or a reference variable makes it anew once it has been destroyed. */
  if (tfrt_op_is_named_handle(op))
    return !self->destroys_resources || tfrt_op_is(op, "tf.VarHandleOp");
  for (size_t i = 0; i < op->operand_count; i++) {
    if (!tfrt_op_operand(op, i)->mark.pointer) return false;
  }
  for (size_t i = 0; i < op->result_count; i++) {
    /* A list that requests shared would be copied at each one's first write. */
    if (op->results[i].type.dtype == TFRT_VARIANT) return false;
  }
  tfrt_callees callees = {self->compilation->module, op};
  if (!op->operand_count || op->region_count || tfrt_next_callee(&callees)) return false;
  return reads_what_stays(self, op) ||
         !(tfrt_op_effects(self->compilation, &self->graph, op) & ~(unsigned)TFRT_WAITS);
}

/* Leaves the marks of its results NULL if the op fails. */
static tfrt_status try_out(tfrt_compilation *compilation, tfrt_op *op) {
  if ((op->results->mark.pointer = tfrt_value_constant(op->results))) return NULL;
  tfrt_tensor **inputs, **outputs;
  TFRT_TRY(TFRT_ARENA_NEW(&compilation->scratch, inputs, op->operand_count));
  TFRT_TRY(TFRT_ARENA_NEW(&compilation->scratch, outputs, op->result_count));
  for (size_t i = 0; i < op->operand_count; i++) inputs[i] = tfrt_op_operand(op, i)->mark.pointer;
  tfrt_status_release(tfrt_op_evaluate_modestly(compilation->environment, compilation->module, op,
                                                inputs, outputs));
  tfrt_status status = NULL;
  for (size_t i = 0; i < op->result_count; i++) {
    op->results[i].mark.pointer = outputs[i];
    status = tfrt_status_first(
        status, tfrt_arena_defer(&compilation->scratch, tfrt_tensor_cleanup, outputs[i]));
  }
  return status;
}

/* The mark of a value that varies is NULL. */
static tfrt_status choose(tfrt_invariants *self, tfrt_op *op) {
  if (op->result_count > self->room || !is_invariant(self, op)) return NULL;
  self->room -= op->result_count;
  if (self->compilation->environment) {
    TFRT_TRY(try_out(self->compilation, op));
  } else {
    for (size_t i = 0; i < op->result_count; i++) op->results[i].mark.pointer = op;
  }
  op->mark.number = op->results->mark.pointer != NULL;
  return NULL;
}

tfrt_status tfrt_invariants_mark(tfrt_invariants *invariants, tfrt_block *body) {
  for (size_t i = 0; i < body->argument_count; i++) body->arguments[i]->mark.pointer = NULL;
  TFRT_FOR_EACH_NESTED_OP (op, body) {
    op->mark.number = false;
    for (size_t i = 0; i < op->result_count; i++) op->results[i].mark.pointer = NULL;
    if (op->block == body && op != body->last) TFRT_TRY(choose(invariants, op));
  }
  return NULL;
}
