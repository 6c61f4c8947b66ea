/* Building ops in bulk. */
#include "compiler/raise/builder.h"

#include "ir/op_def.h"
#include "tensor/half.h"

bool tfrt_build_check(tfrt_builder *builder, tfrt_status status) {
  if (status) builder->status = tfrt_status_first(builder->status, status);
  return !builder->status;
}

/* Lists */

void tfrt_list_add(tfrt_builder *builder, tfrt_value_list *list, tfrt_value *value) {
  tfrt_build_check(builder, TFRT_PUSH(builder->scratch, list, value));
}

void tfrt_list_add_all(tfrt_builder *builder, tfrt_value_list *list, tfrt_values values) {
  for (size_t i = 0; i < values.count; i++) tfrt_list_add(builder, list, values.items[i]);
}

tfrt_values tfrt_operands_of(tfrt_builder *builder, const tfrt_op *op) {
  tfrt_value **items;
  if (!tfrt_build_check(builder, TFRT_ARENA_NEW(builder->scratch, items, op->operand_count)))
    return TFRT_NO_VALUES;
  for (size_t i = 0; i < op->operand_count; i++) items[i] = tfrt_op_operand(op, i);
  return (tfrt_values){items, op->operand_count};
}

tfrt_values tfrt_results_of(tfrt_builder *builder, const tfrt_op *op) {
  tfrt_value **items;
  if (!tfrt_build_check(builder, TFRT_ARENA_NEW(builder->scratch, items, op->result_count)))
    return TFRT_NO_VALUES;
  for (size_t i = 0; i < op->result_count; i++) items[i] = &op->results[i];
  return (tfrt_values){items, op->result_count};
}

tfrt_values tfrt_values_join(tfrt_builder *builder, tfrt_values first, tfrt_values second) {
  tfrt_value_list both = {0};
  tfrt_list_add_all(builder, &both, first);
  tfrt_list_add_all(builder, &both, second);
  return tfrt_values_of(both);
}

tfrt_values tfrt_values_slice(tfrt_values values, size_t first, size_t count) {
  if (first >= values.count) return TFRT_NO_VALUES;
  return (tfrt_values){values.items + first, TFRT_MIN(count, values.count - first)};
}

/* Ops */

tfrt_values tfrt_build_op(tfrt_builder *builder, const char *name, tfrt_values operands,
                          tfrt_values models, tfrt_dict attrs) {
  tfrt_op_spec spec = {name, operands.items, operands.count, NULL, models.count, .attrs = attrs};
  tfrt_op *op;
  if (builder->status ||
      !tfrt_build_check(builder,
                        tfrt_op_create_before(builder->module, builder->anchor, &spec, &op))) {
    return TFRT_NO_VALUES;
  }
  for (size_t i = 0; i < models.count; i++) op->results[i].type = models.items[i]->type;
  tfrt_build_check(builder, tfrt_op_derive_attrs(builder->module, op));
  return tfrt_results_of(builder, op);
}

tfrt_value *tfrt_value_at(tfrt_builder *builder, tfrt_values values, size_t index) {
  return index < values.count ? values.items[index] : &builder->nothing;
}

tfrt_value *tfrt_build(tfrt_builder *builder, const char *name, tfrt_dtype dtype,
                       tfrt_values operands, tfrt_dict attrs) {
  tfrt_value model = {.type = tfrt_unranked_type(dtype)};
  return tfrt_value_at(builder, tfrt_build_op(builder, name, operands, TFRT_VALUES(&model), attrs),
                       0);
}

tfrt_value *tfrt_build_alike(tfrt_builder *builder, const char *name, tfrt_values operands) {
  return tfrt_build(builder, name, tfrt_value_at(builder, operands, 0)->type.dtype, operands,
                    TFRT_NO_ATTRS);
}

tfrt_value *tfrt_build_cast(tfrt_builder *builder, tfrt_value *value, tfrt_dtype dtype) {
  if (value->type.dtype == dtype) return value;
  return tfrt_build(builder, "tf.Cast", dtype, TFRT_VALUES(value), TFRT_NO_ATTRS);
}

tfrt_values tfrt_build_call(tfrt_builder *builder, const tfrt_op *function, tfrt_values arguments) {
  if (builder->status) return TFRT_NO_VALUES;
  tfrt_values models = tfrt_operands_of(builder, tfrt_function_body(function)->last);
  return tfrt_build_op(builder, "tf.StatefulPartitionedCall", arguments, models,
                       TFRT_ATTRS({"f", tfrt_function_attr(function)}));
}

void tfrt_build_replace(tfrt_builder *builder, tfrt_op *op, tfrt_values values) {
  if (!builder->status && values.count != op->result_count) {
    builder->status =
        tfrt_invalid("the op has %zu results; expected %zu", op->result_count, values.count);
  }
  for (size_t i = 0; i < values.count && !builder->status; i++) {
    tfrt_dtype declared = op->results[i].type.dtype;
    tfrt_dtype found = values.items[i]->type.dtype;
    if (declared && found && declared != found) {
      builder->status = tfrt_invalid("result %zu is %s; expected %s", i, tfrt_dtype_name(declared),
                                     tfrt_dtype_name(found));
    }
  }
  if (!builder->status) tfrt_op_replace(op, values.items);
}

/* Constants */

tfrt_value *tfrt_build_constant(tfrt_builder *builder, tfrt_dtype dtype, int rank,
                                const int64_t *dims, const void *elements) {
  tfrt_pool *pool = tfrt_memory_pool(builder->scratch->memory);
  tfrt_tensor *tensor;
  tfrt_value *value;
  bool is_built =
      !builder->status &&
      tfrt_build_check(builder, tfrt_tensor_from(pool, dtype, rank, dims, elements, &tensor)) &&
      tfrt_build_check(builder,
                       tfrt_const_create_before(builder->module, builder->anchor, tensor, &value));
  return is_built ? value : &builder->nothing;
}

tfrt_value *tfrt_build_indices(tfrt_builder *builder, const int64_t *items, int count) {
  return tfrt_build_constant(builder, TFRT_INT64, 1, &(int64_t){count}, items);
}

tfrt_value *tfrt_build_scalar(tfrt_builder *builder, tfrt_attr number) {
  /* A narrow element is the low bytes, since both supported CPUs are little-endian. */
  int64_t bits = number.kind == TFRT_ATTR_BOOL ? number.flag : number.integer;
  tfrt_dtype dtype = number.dtype;
  if (number.kind == TFRT_ATTR_BOOL) dtype = TFRT_BOOL;
  if (!dtype) dtype = number.kind == TFRT_ATTR_INT ? TFRT_INT64 : TFRT_FLOAT32;
  if (dtype == TFRT_FLOAT32) bits = tfrt_float_bits((float)number.real);
  if (dtype == TFRT_FLOAT16) bits = tfrt_float16_from_float((float)number.real);
  if (dtype == TFRT_BFLOAT16) bits = tfrt_bfloat16_from_float((float)number.real);
  return tfrt_build_constant(builder, dtype, 0, NULL, &bits);
}

tfrt_value *tfrt_build_int32(tfrt_builder *builder, int32_t value) {
  return tfrt_build_constant(builder, TFRT_INT32, 0, NULL, &value);
}

/* Functions */

tfrt_op *tfrt_build_function(tfrt_builder *builder, const char *suffix, tfrt_values models) {
  if (builder->status) return NULL;
  const tfrt_op *parent = tfrt_op_function(builder->anchor);
  const char *stem = tfrt_arena_format(builder->scratch, "%.100s/%s",
                                       parent ? tfrt_function_name(parent) : "", suffix);
  tfrt_op *function = NULL;
  if (!tfrt_build_check(builder, stem ? tfrt_function_create(builder->module, stem, &function)
                                      : tfrt_out_of_memory()) ||
      !tfrt_build_check(builder, tfrt_function_finish(builder->module, function, NULL, 0))) {
    return NULL;
  }
  tfrt_block *body = tfrt_function_body(function);
  body->last->location = builder->anchor->location;
  for (size_t i = 0; i < models.count; i++) {
    tfrt_build_check(builder,
                     tfrt_block_add_argument(builder->module, body, models.items[i]->type, NULL));
  }
  return builder->status ? NULL : function;
}

tfrt_values tfrt_build_enter(tfrt_builder *builder, tfrt_op *function) {
  if (builder->status) return TFRT_NO_VALUES;
  const tfrt_block *body = tfrt_function_body(function);
  builder->anchor = body->last;
  return (tfrt_values){body->arguments, body->argument_count};
}

void tfrt_build_leave(tfrt_builder *builder, tfrt_values results, tfrt_op *anchor) {
  if (!builder->status)
    builder->status =
        tfrt_op_set_operands(builder->module, builder->anchor, results.items, results.count);
  builder->anchor = anchor;
}
