#include "compiler/control_flow.h"

#include "ir/op_def.h"

static const struct {
  size_t first_argument;
  const char *attrs[2];
} forms[] = {
    [TFRT_CONTROL_CALL] = {0, {"f"}},
    [TFRT_CONTROL_IF] = {1, {"then_branch", "else_branch"}},
    [TFRT_CONTROL_CASE] = {1, {"branches"}},
    [TFRT_CONTROL_WHILE] = {0, {"cond", "body"}},
    [TFRT_CONTROL_LOOP] = {1, {"body_fn"}},
    [TFRT_CONTROL_BATCH] = {0, {"f"}},
};

tfrt_control tfrt_op_control(const tfrt_op *op) {
  tfrt_control_kind kind = tfrt_op_traits(op) & TFRT_TRAIT_CONTROL;
  if (!kind) return (tfrt_control){TFRT_NO_CONTROL};
  size_t count = forms[kind].attrs[1] ? 2 : 1;
  if (kind == TFRT_CONTROL_CASE) {
    const tfrt_attr *branches = tfrt_op_attr(op, "branches", TFRT_ATTR_LIST);
    count = branches ? branches->list.count : 0;
  }
  return (tfrt_control){kind, forms[kind].first_argument, count};
}

/* Only a symbol names one: the call graph, and so the op's effects, would miss a string. */
static const char *callee_name(const tfrt_op *op, size_t index) {
  tfrt_control_kind kind = tfrt_op_traits(op) & TFRT_TRAIT_CONTROL;
  const tfrt_attr *attr = kind == TFRT_CONTROL_CASE
                              ? &tfrt_op_attr(op, "branches", TFRT_ATTR_LIST)->list.items[index]
                              : tfrt_dict_find(op->attrs, forms[kind].attrs[index]);
  return attr && attr->kind == TFRT_ATTR_SYMBOL ? attr->symbol.name : NULL;
}

tfrt_op *tfrt_control_callee(const tfrt_module *module, const tfrt_op *op, size_t index) {
  const char *name = callee_name(op, index);
  return name ? tfrt_module_function(module, name) : NULL;
}

tfrt_status tfrt_control_set_callees(tfrt_module *module, tfrt_op *op, tfrt_op *const *callees) {
  tfrt_control control = tfrt_op_control(op);
  tfrt_attr *symbols;
  TFRT_TRY(TFRT_ARENA_NEW(&module->arena, symbols, control.callee_count));
  for (size_t i = 0; i < control.callee_count; i++)
    symbols[i] = tfrt_symbol_attr(tfrt_function_name(callees[i]));
  if (control.kind == TFRT_CONTROL_CASE)
    return tfrt_op_set_attr(module, op, "branches", tfrt_list_attr(symbols, control.callee_count));
  for (size_t i = 0; i < control.callee_count; i++)
    TFRT_TRY(tfrt_op_set_attr(module, op, forms[control.kind].attrs[i], symbols[i]));
  return NULL;
}

size_t tfrt_batch_input_count(const tfrt_op *op) {
  const tfrt_attr *types = tfrt_op_attr(op, "Tin", TFRT_ATTR_LIST);
  const tfrt_attr *sizes = tfrt_op_attr(op, "operandSegmentSizes", TFRT_ATTR_LIST);
  bool has_size = sizes && sizes->list.count && sizes->list.items->kind == TFRT_ATTR_INT;
  size_t count = types      ? types->list.count
                 : has_size ? (size_t)sizes->list.items->integer
                            : SIZE_MAX;
  return TFRT_MIN(count, op->operand_count);
}

static tfrt_status verify_callee(const tfrt_module *module, const tfrt_op *op, tfrt_control control,
                                 size_t index) {
  const char *name = callee_name(op, index);
  TFRT_REQUIRE(name, "the attribute '%s' must name a function, as in @f",
               forms[control.kind].attrs[control.kind == TFRT_CONTROL_CASE ? 0 : index]);
  const tfrt_op *callee = tfrt_module_function(module, name);
  const tfrt_block *body = callee ? tfrt_function_body(callee) : NULL;
  if (!body || !tfrt_op_is(body->last, "func.return")) {
    return tfrt_status_create(TFRT_NOT_FOUND, "the function '%s' is not defined", name);
  }
  size_t arguments = op->operand_count - control.first_argument;
  size_t results = !tfrt_control_returns(control, index)
                       ? 1
                       : op->result_count + (control.kind == TFRT_CONTROL_LOOP);
  TFRT_REQUIRE(body->argument_count == arguments && body->last->operand_count == results,
               "the function '%s' has %zu arguments and %zu results; expected %zu and %zu", name,
               body->argument_count, body->last->operand_count, arguments, results);
  return NULL;
}

tfrt_status tfrt_control_verify(const tfrt_module *module, const tfrt_op *op) {
  tfrt_control control = tfrt_op_control(op);
  TFRT_REQUIRE(control.callee_count && op->operand_count >= control.first_argument,
               "the op lacks its condition or its functions");
  TFRT_REQUIRE(!tfrt_control_is_loop(control) ||
                   op->result_count == op->operand_count - control.first_argument,
               "a loop must have a result for each of its values");
  for (size_t i = 0; i < control.callee_count; i++) TFRT_TRY(verify_callee(module, op, control, i));
  return NULL;
}

bool tfrt_control_is_sound(const tfrt_module *module, const tfrt_op *op) {
  if (!tfrt_op_control(op).kind) return false;
  tfrt_status status = tfrt_control_verify(module, op);
  tfrt_status_release(status);
  return !status;
}

/* Gives `op` type lists for the operands and results that it now has. */
static tfrt_status update_type_lists(tfrt_module *module, tfrt_op *op) {
  if (tfrt_op_control(op).kind != TFRT_CONTROL_BATCH) {
    static const char *const stale[] = {"T", "Tin", "Tout", "output_shapes", "_output_shapes"};
    for (size_t i = 0; i < TFRT_COUNT_OF(stale); i++)
      TFRT_TRY(tfrt_op_remove_attr(module, op, stale[i]));
    return tfrt_op_derive_attrs(module, op);
  }
  size_t first = tfrt_batch_input_count(op);
  tfrt_attr *dtypes;
  TFRT_TRY(TFRT_ARENA_NEW(&module->arena, dtypes, op->operand_count - first));
  for (size_t i = first; i < op->operand_count; i++) {
    dtypes[i - first] = tfrt_dtype_attr(tfrt_op_operand(op, i)->type.dtype);
  }
  TFRT_TRY(tfrt_op_remove_attr(module, op, "operandSegmentSizes"));
  TFRT_TRY(tfrt_op_remove_attr(module, op, "operand_segment_sizes"));
  return tfrt_op_set_attr(module, op, "Tcaptured",
                          tfrt_list_attr(dtypes, op->operand_count - first));
}

tfrt_status tfrt_control_rebuild(tfrt_module *module, tfrt_arena *scratch, tfrt_op **op,
                                 tfrt_value *const *operands, size_t count, const bool *erased) {
  tfrt_op *old = *op;
  tfrt_type *types;
  TFRT_TRY(TFRT_ARENA_NEW(scratch, types, old->result_count));
  tfrt_op_spec spec = {old->name, operands, count, types, .attrs = old->attrs};
  for (size_t i = 0; i < old->result_count; i++) {
    if (!erased || !erased[i]) types[spec.result_count++] = old->results[i].type;
  }
  TFRT_TRY(tfrt_op_create_before(module, old, &spec, op));
  for (size_t i = 0, kept = 0; i < old->result_count; i++) {
    if (!erased || !erased[i]) tfrt_value_replace(&old->results[i], &(*op)->results[kept++]);
  }
  tfrt_op_erase(old);
  return update_type_lists(module, *op);
}

tfrt_status tfrt_op_operand_array(tfrt_arena *arena, const tfrt_op *op,
                                  tfrt_value ***out_operands) {
  TFRT_TRY(TFRT_ARENA_NEW(arena, *out_operands, op->operand_count + 1));
  for (size_t i = 0; i < op->operand_count; i++) (*out_operands)[i] = tfrt_op_operand(op, i);
  return NULL;
}
