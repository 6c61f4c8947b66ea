/* What an op's definition says about its operands and results: their numbers and dtypes. */
#include "ir/op_def.h"

const tfrt_attr *tfrt_op_def_attr(const tfrt_op_def *def, tfrt_dict attrs, const char *name) {
  const tfrt_attr *written = tfrt_dict_find(attrs, name);
  for (size_t i = 0; !written && def && i < def->attr_count; i++) {
    const tfrt_attr_def *attr = &def->attrs[i];
    if (attr->has_default && strcmp(attr->name, name) == 0) return &attr->default_value;
  }
  return written;
}

const tfrt_attr *tfrt_op_attr_or_default(const tfrt_op *op, const char *name) {
  return tfrt_op_def_attr(op->def, op->attrs, name);
}

static tfrt_status missing_attr(const tfrt_op_def *def, const char *name) {
  return tfrt_status_create(TFRT_NOT_FOUND, "%s needs the attribute '%s'", def->name, name);
}

tfrt_status tfrt_arg_def_size(const tfrt_op_def *def, const tfrt_arg_def *arg, tfrt_dict attrs,
                              size_t *out_size) {
  *out_size = 1;
  const char *name = arg->number_attr ? arg->number_attr : arg->type_list_attr;
  if (!name) return NULL;
  const tfrt_attr *attr = tfrt_op_def_attr(def, attrs, name);
  if (!attr) return missing_attr(def, name);
  tfrt_attr_kind kind = arg->number_attr ? TFRT_ATTR_INT : TFRT_ATTR_LIST;
  TFRT_REQUIRE(attr->kind == kind, "the attribute '%s' of %s is of kind %s; expected %s", name,
               def->name, tfrt_attr_kind_name(attr->kind), tfrt_attr_kind_name(kind));
  int64_t size = arg->number_attr ? attr->integer : (int64_t)attr->list.count;
  TFRT_REQUIRE(size >= 0 && size <= TFRT_MAX_ARG_SIZE,
               "the attribute '%s' of %s asks for %lld tensors; expected 0 to %d", name, def->name,
               (long long)size, TFRT_MAX_ARG_SIZE);
  *out_size = (size_t)size;
  return NULL;
}

static tfrt_status total_size(const tfrt_op_def *def, const tfrt_arg_def *args, size_t arg_count,
                              tfrt_dict attrs, size_t *out_total) {
  *out_total = 0;
  for (size_t i = 0; i < arg_count; i++) {
    size_t size;
    TFRT_TRY(tfrt_arg_def_size(def, &args[i], attrs, &size));
    *out_total += size;
  }
  return NULL;
}

/* The dtype of tensor `index` of an argument whose size has been checked. TFRT_NO_DTYPE if its
 * attribute is absent. */
static tfrt_status arg_dtype(const tfrt_op_def *def, const tfrt_arg_def *arg, tfrt_dict attrs,
                             size_t index, tfrt_dtype *out_dtype) {
  *out_dtype = arg->dtype;
  const char *name = arg->type_attr ? arg->type_attr : arg->type_list_attr;
  const tfrt_attr *attr = name ? tfrt_op_def_attr(def, attrs, name) : NULL;
  if (!attr) return NULL;
  if (!arg->type_attr && attr->kind == TFRT_ATTR_LIST && index < attr->list.count) {
    attr = &attr->list.items[index];
  }
  TFRT_REQUIRE(attr->kind == TFRT_ATTR_TYPE,
               "the attribute '%s' of %s holds kind %s; expected type", name, def->name,
               tfrt_attr_kind_name(attr->kind));
  *out_dtype = attr->type.dtype;
  return NULL;
}

tfrt_status tfrt_op_def_result_types(tfrt_module *module, const tfrt_op_def *def, tfrt_dict attrs,
                                     tfrt_type **out_types, size_t *out_count) {
  TFRT_TRY(total_size(def, def->outputs, def->output_count, attrs, out_count));
  TFRT_TRY(TFRT_ARENA_NEW(&module->arena, *out_types, *out_count));
  tfrt_type *type = *out_types;
  for (size_t i = 0; i < def->output_count; i++) {
    const tfrt_arg_def *arg = &def->outputs[i];
    if (arg->type_attr && !arg->is_ref && !tfrt_op_def_attr(def, attrs, arg->type_attr)) {
      return missing_attr(def, arg->type_attr);
    }
    size_t size;
    TFRT_TRY(tfrt_arg_def_size(def, arg, attrs, &size));
    for (size_t j = 0; j < size; j++) {
      tfrt_dtype dtype = TFRT_RESOURCE;
      if (!arg->is_ref) TFRT_TRY(arg_dtype(def, arg, attrs, j, &dtype));
      *type++ = tfrt_unranked_type(dtype);
    }
  }
  return NULL;
}

/* Verifying */

/* Where a type attribute is absent, the first known dtype among the operands that it governs. */
static tfrt_status implied_dtype(const tfrt_op *op, const char *type_attr, tfrt_dtype *out_dtype) {
  size_t position = 0;
  for (size_t i = 0; i < op->def->input_count; i++) {
    const tfrt_arg_def *arg = &op->def->inputs[i];
    size_t size;
    TFRT_TRY(tfrt_arg_def_size(op->def, arg, op->attrs, &size));
    bool governed = !arg->is_ref && arg->type_attr && strcmp(arg->type_attr, type_attr) == 0;
    for (size_t j = 0; governed && j < size && !*out_dtype; j++) {
      *out_dtype = tfrt_op_operand(op, position + j)->type.dtype;
    }
    position += size;
  }
  return NULL;
}

/* `out_dtypes`, unless NULL, receives what each should be. */
static tfrt_status verify_side(const tfrt_op *op, bool outputs, tfrt_dtype *out_dtypes) {
  const tfrt_op_def *def = op->def;
  const tfrt_arg_def *args = outputs ? def->outputs : def->inputs;
  size_t arg_count = outputs ? def->output_count : def->input_count;
  size_t count = outputs ? op->result_count : op->operand_count, expected_count;
  const char *what = outputs ? "output" : "input";
  TFRT_TRY(total_size(def, args, arg_count, op->attrs, &expected_count));
  TFRT_REQUIRE(count == expected_count, "%s has %zu %ss; expected %zu", def->name, count, what,
               expected_count);

  size_t position = 0;
  for (size_t i = 0; i < arg_count; i++) {
    const tfrt_arg_def *arg = &args[i];
    size_t size;
    TFRT_TRY(tfrt_arg_def_size(def, arg, op->attrs, &size));
    tfrt_dtype expected = TFRT_NO_DTYPE;
    for (size_t j = 0; j < size; j++, position++) {
      if (j == 0 || arg->type_list_attr) TFRT_TRY(arg_dtype(def, arg, op->attrs, j, &expected));
      if (j == 0 && !expected && arg->type_attr) {
        TFRT_TRY(implied_dtype(op, arg->type_attr, &expected));
      }
      tfrt_dtype found =
          (outputs ? &op->results[position] : tfrt_op_operand(op, position))->type.dtype;
      if (out_dtypes) out_dtypes[position] = arg->is_ref ? TFRT_RESOURCE : expected;
      if (!found || !expected || (arg->is_ref && found == TFRT_RESOURCE)) continue;
      TFRT_REQUIRE(found == expected, "%s %zu ('%s') of %s is %s; expected %s", what, position,
                   arg->name, def->name, tfrt_dtype_name(found), tfrt_dtype_name(expected));
    }
  }
  return NULL;
}

static tfrt_status verify_attr(const tfrt_op_def *def, const tfrt_attr_def *rule,
                               const tfrt_attr *attr) {
  bool is_list = attr->kind == TFRT_ATTR_LIST;
  if (rule->has_minimum && (is_list || attr->kind == TFRT_ATTR_INT)) {
    int64_t amount = is_list ? (int64_t)attr->list.count : attr->integer;
    TFRT_REQUIRE(amount >= rule->minimum, "the attribute '%s' of %s %s %lld; expected %lld or more",
                 rule->name, def->name, is_list ? "has length" : "is", (long long)amount,
                 (long long)rule->minimum);
  }
  const tfrt_attr *items = is_list ? attr->list.items : attr;
  for (size_t i = 0; rule->allowed && i < (is_list ? attr->list.count : 1); i++) {
    if (items[i].kind != TFRT_ATTR_TYPE || !items[i].type.dtype) continue;
    TFRT_REQUIRE(tfrt_dtype_in(items[i].type.dtype, rule->allowed),
                 "the attribute '%s' of %s cannot be %s", rule->name, def->name,
                 tfrt_dtype_name(items[i].type.dtype));
  }
  return NULL;
}

tfrt_status tfrt_op_verify(const tfrt_op *op) {
  if (!op->def) return NULL;
  TFRT_TRY(verify_side(op, false, NULL));
  TFRT_TRY(verify_side(op, true, NULL));
  for (size_t i = 0; i < op->def->attr_count; i++) {
    const tfrt_attr_def *rule = &op->def->attrs[i];
    if (!rule->allowed && !rule->has_minimum) continue;
    const tfrt_attr *attr = tfrt_dict_find(op->attrs, rule->name);
    if (attr) TFRT_TRY(verify_attr(op->def, rule, attr));
  }
  return NULL;
}

tfrt_status tfrt_op_operand_dtypes(const tfrt_op *op, tfrt_dtype *out_dtypes) {
  return verify_side(op, false, out_dtypes);
}
