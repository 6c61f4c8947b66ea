/* A Pack, ConcatV2 or AddN of several lookups in constant tables becomes one op that reads the rows
 * straight into its result: "fused.stack_rows", "fused.concat_rows" or "fused.sum_rows".
 *
 * Each of its parts is two operands, a table and ids, or is one ordinary tensor. The attribute
 * "lookups" has an item for each part: the name of the lookup's node, or false. */
#include "compiler/pass.h"
#include "tensor/values.h"

static bool read_axis(const tfrt_value *value, int64_t *out_axis) {
  const tfrt_tensor *constant = tfrt_value_constant(value);
  if (!constant || constant->rank != 0 || !tfrt_dtype_in(constant->dtype, TFRT_INDEX_TYPES))
    return false;
  *out_axis = tfrt_tensor_int_at(constant, 0);
  return true;
}

/* The op behind `part`, if it only takes rows of a constant table for this one use. */
static tfrt_op *row_lookup(const tfrt_value *part) {
  tfrt_op *op = part->producer;
  if (!tfrt_value_only_user(part)) return NULL;
  if (tfrt_op_is(op, "tf.GatherV2") && op->operand_count == 3) {
    const tfrt_attr *batch_dims = tfrt_op_attr(op, "batch_dims", TFRT_ATTR_INT);
    int64_t axis;
    if (!read_axis(tfrt_op_operand(op, 2), &axis) || axis || (batch_dims && batch_dims->integer))
      return NULL;
  } else if (!tfrt_op_is(op, "tf.Gather") || op->operand_count != 2) {
    return NULL;
  }
  const tfrt_tensor *table = tfrt_value_constant(tfrt_op_operand(op, 0));
  bool fits = table && table->rank > 0 && table->count > 0 && table->dtype == part->type.dtype &&
              tfrt_dtype_in(tfrt_op_operand(op, 1)->type.dtype, TFRT_INDEX_TYPES);
  return fits ? op : NULL;
}

typedef struct {
  const char *name; /* NULL if the op joins nothing that we can fuse. */
  size_t part_count;
  int64_t axis;
} join;

static join join_of(const tfrt_op *op) {
  if (op->result_count != 1 || !op->operand_count ||
      !tfrt_dtype_in(op->results->type.dtype, TFRT_PLAIN_TYPES))
    return (join){0};
  join found = {.part_count = op->operand_count};
  if (tfrt_op_is(op, "tf.Pack")) {
    const tfrt_attr *axis = tfrt_op_attr(op, "axis", TFRT_ATTR_INT);
    found.name = "fused.stack_rows";
    found.axis = axis ? axis->integer : 0;
  } else if (tfrt_op_is(op, "tf.ConcatV2")) {
    if (read_axis(tfrt_op_operand(op, --found.part_count), &found.axis))
      found.name = "fused.concat_rows";
  } else if (tfrt_op_is(op, "tf.AddN") && op->results->type.dtype == TFRT_FLOAT32) {
    found.name = "fused.sum_rows";
  }
  return found;
}

static tfrt_status fuse(tfrt_compilation *compilation, tfrt_op *op, join found) {
  tfrt_op **lookups;
  size_t lookup_count = 0;
  TFRT_TRY(TFRT_ARENA_NEW(&compilation->scratch, lookups, found.part_count));
  for (size_t i = 0; i < found.part_count; i++)
    lookup_count += (lookups[i] = row_lookup(tfrt_op_operand(op, i))) != NULL;
  if (lookup_count < 2) return NULL;

  tfrt_value **operands;
  tfrt_attr *names;
  TFRT_TRY(TFRT_ARENA_NEW(&compilation->scratch, operands, found.part_count + lookup_count));
  TFRT_TRY(TFRT_ARENA_NEW(&compilation->module->arena, names, found.part_count));
  for (size_t i = 0, next = 0; i < found.part_count; i++) {
    const tfrt_op *lookup = lookups[i];
    operands[next++] = lookup ? tfrt_op_operand(lookup, 0) : tfrt_op_operand(op, i);
    if (lookup) operands[next++] = tfrt_op_operand(lookup, 1);
    names[i] = !lookup ? tfrt_bool_attr(false)
                       : tfrt_string_attr(lookup->location.node ? lookup->location.node
                                                                : tfrt_op_short_name(lookup));
  }
  tfrt_named_attr attrs[] = {{"axis", tfrt_int_attr(found.axis)},
                             {"lookups", tfrt_list_attr(names, found.part_count)}};
  tfrt_op_spec spec = {found.name,         operands, found.part_count + lookup_count,
                       &op->results->type, 1,        .attrs = {attrs, TFRT_COUNT_OF(attrs)}};
  tfrt_op *fused;
  TFRT_TRY(tfrt_op_create_before(compilation->module, op, &spec, &fused));
  tfrt_op_replace(op, &fused->results);
  for (size_t i = 0; i < found.part_count; i++) {
    if (lookups[i]) tfrt_op_erase(lookups[i]);
  }
  return NULL;
}

tfrt_status tfrt_fuse_embeddings(tfrt_compilation *compilation) {
  if (!TFRT_MODULE_HAS(compilation->module, "tf.Gather")) return NULL;
  TFRT_FOR_EACH_FUNCTION (function, compilation->module) {
    TFRT_FOR_EACH_OP (op, tfrt_function_body(function)) {
      join found = join_of(op);
      if (found.name) TFRT_TRY(fuse(compilation, op, found));
    }
  }
  return NULL;
}
