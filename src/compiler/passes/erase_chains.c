/* Removes the values that carry no data: chains, allocators and op handlers.
 *
 * A value is defined before its uses, so the order of the text is one that the chains allow. Ops
 * with effects keep that order, and all others are free to run side by side. */
#include "compiler/raise/raise.h"
#include "import/mlir/spelling.h"

static bool is_empty(const tfrt_value *value) {
  if (value->type.kind != TFRT_TYPE_OTHER) return false;
  return tfrt_mlir_type_is(value->type, TFRT_CHAIN_TYPE) ||
         tfrt_mlir_type_is(value->type, TFRT_OP_HANDLER_TYPE) ||
         tfrt_type_is(value->type, "!tfrt_fallback.tf_allocator");
}

static void erase_operands(tfrt_op *op) {
  size_t kept = 0;
  for (size_t i = 0; i < op->operand_count; i++) {
    tfrt_value *operand = tfrt_op_operand(op, i);
    if (kept == i && !is_empty(operand)) {
      kept++;
      continue;
    }
    tfrt_op_set_operand(op, i, NULL);
    if (!is_empty(operand)) tfrt_op_set_operand(op, kept++, operand);
  }
  op->operand_count = kept;
}

static void erase_results(tfrt_op *op) {
  size_t kept = 0;
  for (size_t i = 0; i < op->result_count; i++) {
    if (is_empty(&op->results[i])) continue;
    op->results[kept].type = op->results[i].type;
    tfrt_value_replace(&op->results[i], &op->results[kept++]);
  }
  op->result_count = kept;
}

/* `function` has a list `name` with an entry for each value. It is NULL for a region's arguments.
 */
static tfrt_status find_empty(tfrt_builder *builder, tfrt_values values, tfrt_op *function,
                              const char *name, bool **out_erased) {
  TFRT_TRY(TFRT_ARENA_NEW(builder->scratch, *out_erased, values.count));
  for (size_t i = 0; i < values.count; i++) (*out_erased)[i] = is_empty(values.items[i]);
  return function
             ? tfrt_erase_port_attrs(builder->module, function, name, *out_erased, values.count)
             : NULL;
}

static tfrt_status erase_arguments(tfrt_builder *builder, tfrt_block *block, tfrt_op *function) {
  bool *erased;
  TFRT_TRY(find_empty(builder, (tfrt_values){block->arguments, block->argument_count}, function,
                      "arg_attrs", &erased));
  if (function)
    TFRT_TRY(tfrt_erase_port_attrs(builder->module, function, "tf._input_shapes", erased,
                                   block->argument_count));
  tfrt_block_erase_arguments(block, erased);
  return NULL;
}

static tfrt_status erase_in(tfrt_builder *builder, tfrt_op *function) {
  if (!tfrt_op_is_from_text(function)) return NULL;
  tfrt_block *body = tfrt_function_body(function);
  bool *erased;
  TFRT_TRY(
      find_empty(builder, tfrt_operands_of(builder, body->last), function, "res_attrs", &erased));
  TFRT_FOR_EACH_NESTED_OP (op, body) {
    erase_operands(op);
  }
  TFRT_FOR_EACH_NESTED_OP (op, body) {
    erase_results(op);
    for (size_t i = 0; i < op->region_count; i++)
      TFRT_TRY(erase_arguments(builder, &op->regions[i], NULL));
  }
  return erase_arguments(builder, body, function);
}

tfrt_status tfrt_erase_chains(tfrt_compilation *compilation) {
  return tfrt_raise_functions(compilation, erase_in);
}
