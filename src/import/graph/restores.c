/* Writes restores of one tensor each. Much of a checkpoint serves no signature. */
#include "import/graph/importer.h"

tfrt_status tfrt_string_create_before(tfrt_module *module, tfrt_op *anchor, int rank,
                                      tfrt_bytes text, tfrt_value **out_value) {
  tfrt_tensor *tensor;
  TFRT_TRY(tfrt_tensor_from(tfrt_memory_pool(module->arena.memory), TFRT_STRING, rank,
                            (int64_t[]){1}, &text, &tensor));
  return tfrt_const_create_before(module, anchor, tensor, out_value);
}

tfrt_status tfrt_restore_create_before(tfrt_module *module, tfrt_op *anchor, tfrt_value *prefix,
                                       tfrt_bytes key, tfrt_bytes slice, tfrt_dtype dtype,
                                       tfrt_value **out_value) {
  tfrt_value *operands[3] = {prefix};
  TFRT_TRY(tfrt_string_create_before(module, anchor, 1, key, &operands[1]));
  TFRT_TRY(tfrt_string_create_before(module, anchor, 1, slice, &operands[2]));
  tfrt_type type = tfrt_unranked_type(dtype);
  tfrt_op *restore;
  TFRT_TRY(tfrt_op_create_before(module, anchor,
                                 &(tfrt_op_spec){"tf.RestoreV2", operands, 3, &type, 1}, &restore));
  *out_value = restore->results;
  return tfrt_op_derive_attrs(module, restore);
}

/* The elements of an operand that is a constant with a string for each result, else NULL. */
static const tfrt_bytes *constant_strings(const tfrt_op *restore, size_t operand) {
  const tfrt_tensor *tensor = tfrt_value_constant(tfrt_op_operand(restore, operand));
  bool fits = tensor && tensor->rank == 1 && (size_t)tensor->count == restore->result_count;
  return fits ? tensor->data : NULL;
}

tfrt_status tfrt_split_restores(tfrt_module *module, tfrt_block *block) {
  TFRT_FOR_EACH_OP (op, block) {
    if (op->result_count < 2 || !tfrt_op_is(op, "tf.RestoreV2")) continue;
    const tfrt_bytes *keys = constant_strings(op, 1), *slices = constant_strings(op, 2);
    if (!keys || !slices) continue;
    for (size_t i = 0; i < op->result_count; i++) {
      tfrt_value *result = &op->results[i], *restored;
      if (!result->uses) continue;
      TFRT_TRY(tfrt_restore_create_before(module, op, tfrt_op_operand(op, 0), keys[i], slices[i],
                                          result->type.dtype, &restored));
      tfrt_value_replace(result, restored);
    }
    tfrt_op_erase(op);
  }
  return NULL;
}
