/* Works out the attributes that follow from an op's operands and results, such as T, N and Tout.
 * What cannot be worked out is left absent, for tfrt_op_verify to report. */
#include "ir/op_def.h"
#include "tensor/values.h"

typedef struct {
  tfrt_module *module;
  const tfrt_op_def *def;
  tfrt_named_attr *items; /* With room for all that can be added. `finish` frees it. */
  size_t count;
} derivation;

/* The operands or the results. */
typedef struct {
  const tfrt_arg_def *args;
  size_t arg_count;
  const tfrt_type *types;
  size_t count;
  const char *segments, *old_segments; /* The names under which MLIR lists each argument's size. */
} side;

static const tfrt_attr *find(const derivation *derived, const char *name) {
  return tfrt_dict_find((tfrt_dict){derived->items, derived->count}, name);
}

static void add_if_absent(derivation *derived, const char *name, tfrt_attr value) {
  if (!find(derived, name)) derived->items[derived->count++] = (tfrt_named_attr){name, value};
}

static const char *size_attr(const tfrt_arg_def *arg) {
  return arg->number_attr ? arg->number_attr : arg->type_list_attr;
}

/* The size of argument `index` as far as the attributes state it, else negative. */
static int64_t stated_size(const derivation *derived, const side *values, size_t index) {
  const char *name = size_attr(&values->args[index]);
  if (!name) return 1;
  const tfrt_attr *attr = find(derived, name);
  if (attr && attr->kind == TFRT_ATTR_INT) return attr->integer;
  if (attr && attr->kind == TFRT_ATTR_LIST) return (int64_t)attr->list.count;

  attr = find(derived, values->segments);
  if (!attr) attr = find(derived, values->old_segments);
  if (attr && attr->kind == TFRT_ATTR_LIST && attr->list.count == values->arg_count &&
      attr->list.items[index].kind == TFRT_ATTR_INT) {
    return attr->list.items[index].integer;
  }
  const tfrt_tensor *sizes = attr && attr->kind == TFRT_ATTR_TENSOR ? attr->tensor.value : NULL;
  if (sizes && tfrt_dtype_in(sizes->dtype, TFRT_INDEX_TYPES) &&
      (size_t)sizes->count == values->arg_count) {
    return tfrt_tensor_int_at(sizes, (int64_t)index);
  }
  return -1;
}

/* The size of each argument whose size is not stated: they share the rest equally. */
static size_t unstated_size(const derivation *derived, const side *values) {
  size_t rest = values->count, sharers = 0;
  for (size_t i = 0; i < values->arg_count; i++) {
    int64_t size = stated_size(derived, values, i);
    if (size < 0) sharers++;
    if (size > 0) rest -= TFRT_MIN((size_t)size, rest);
  }
  return sharers ? rest / sharers : 0;
}

static tfrt_status derive_arg(derivation *derived, const tfrt_arg_def *arg, const side *values,
                              size_t first, size_t size) {
  if (arg->number_attr) add_if_absent(derived, arg->number_attr, tfrt_int_attr((int64_t)size));
  for (size_t i = 0; arg->type_attr && i < size; i++) {
    tfrt_dtype dtype = values->types[first + i].dtype;
    if (!dtype || (arg->is_ref && dtype == TFRT_RESOURCE)) continue;
    add_if_absent(derived, arg->type_attr, tfrt_dtype_attr(dtype));
    break;
  }
  if (!arg->type_list_attr || find(derived, arg->type_list_attr)) return NULL;
  tfrt_attr *items;
  TFRT_TRY(TFRT_ARENA_NEW(&derived->module->arena, items, size));
  for (size_t i = 0; i < size; i++) items[i] = tfrt_dtype_attr(values->types[first + i].dtype);
  add_if_absent(derived, arg->type_list_attr, tfrt_list_attr(items, size));
  return NULL;
}

static tfrt_status derive_side(derivation *derived, const side *values) {
  size_t otherwise = unstated_size(derived, values), position = 0;
  for (size_t i = 0; i < values->arg_count; i++) {
    int64_t stated = stated_size(derived, values, i);
    size_t size = stated < 0 ? otherwise : (size_t)stated;
    if (size > values->count - position) break;
    TFRT_TRY(derive_arg(derived, &values->args[i], values, position, size));
    position += size;
  }
  return NULL;
}

static tfrt_status derive_from_operands(derivation *derived, tfrt_dict attrs,
                                        const tfrt_type *types, size_t count) {
  const tfrt_op_def *def = derived->def;
  size_t room = attrs.count + 3 * (def->input_count + def->output_count);
  derived->items = tfrt_allocate(derived->module->arena.memory, room, sizeof *attrs.items);
  if (!derived->items) return tfrt_out_of_memory();
  tfrt_copy(derived->items, attrs.items, attrs.count * sizeof *attrs.items);
  derived->count = attrs.count;
  return derive_side(derived, &(side){def->inputs, def->input_count, types, count,
                                      "operandSegmentSizes", "operand_segment_sizes"});
}

/* Copies just the items that there are to the module, which keeps them for as long as it lives. */
static tfrt_status finish(derivation *derived, tfrt_status status, tfrt_dict *out_attrs) {
  tfrt_named_attr *kept = NULL;
  if (!status) status = TFRT_ARENA_NEW(&derived->module->arena, kept, derived->count);
  if (!status) {
    tfrt_copy(kept, derived->items, derived->count * sizeof *kept);
    *out_attrs = (tfrt_dict){kept, derived->count};
  }
  tfrt_free(derived->items);
  return status;
}

tfrt_status tfrt_op_def_derive_attrs(tfrt_module *module, const tfrt_op_def *def,
                                     const tfrt_type *operand_types, size_t operand_count,
                                     tfrt_dict *attrs) {
  derivation derived = {module, def};
  return finish(&derived, derive_from_operands(&derived, *attrs, operand_types, operand_count),
                attrs);
}

/* MLIR keeps a variable's dtype and shape in the type of its handle. */
static void derive_from_handle(derivation *derived, tfrt_type handle) {
  if (!handle.detail || handle.detail->part_count != 1) return;
  tfrt_type held = handle.detail->parts[0];
  add_if_absent(derived, "dtype", tfrt_dtype_attr(held.dtype));
  add_if_absent(derived, "shape", tfrt_shape_attr(held.rank, held.dims));
}

tfrt_status tfrt_op_derive_attrs(tfrt_module *module, tfrt_op *op) {
  const tfrt_op_def *def = op->def;
  if (!def) return NULL;
  tfrt_type *types =
      tfrt_allocate(module->arena.memory, op->operand_count + op->result_count, sizeof *types);
  if (!types) return tfrt_out_of_memory();
  tfrt_type *results = types + op->operand_count;
  for (size_t i = 0; i < op->operand_count; i++) {
    const tfrt_value *operand = tfrt_op_operand(op, i);
    types[i] = operand ? operand->type : tfrt_unranked_type(TFRT_NO_DTYPE);
  }
  for (size_t i = 0; i < op->result_count; i++) results[i] = op->results[i].type;

  derivation derived = {module, def};
  tfrt_status status = derive_from_operands(&derived, op->attrs, types, op->operand_count);
  if (!status) {
    status =
        derive_side(&derived, &(side){def->outputs, def->output_count, results, op->result_count,
                                      "resultSegmentSizes", "result_segment_sizes"});
  }
  tfrt_free(types);
  if (!status && tfrt_op_is(op, "tf.VarHandleOp") && op->result_count == 1) {
    derive_from_handle(&derived, op->results[0].type);
  }
  if (!status && derived.count == op->attrs.count) {
    tfrt_free(derived.items);
    return NULL;
  }
  tfrt_dict attrs = op->attrs;
  TFRT_TRY(finish(&derived, status, &attrs));
  tfrt_op_set_attrs(op, attrs);
  return NULL;
}
