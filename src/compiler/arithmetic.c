/* Small steps for matching float32 formulas. */
#include "compiler/arithmetic.h"

#include "ir/op_def.h"

static bool is_spelling_of(const tfrt_op *op, const char *name) {
  return tfrt_op_is(op, name) || (tfrt_op_is(op, "tf.Add") && strcmp(name, "tf.AddV2") == 0) ||
         (tfrt_op_is(op, "tf.Div") && strcmp(name, "tf.RealDiv") == 0);
}

tfrt_op *tfrt_made_by(const tfrt_value *value, const char *name, size_t operand_count) {
  return value && tfrt_op_has_form(value->producer, name, operand_count) ? value->producer : NULL;
}

tfrt_op *tfrt_computed_by(const tfrt_value *value, const char *name) {
  if (!value || value->type.dtype != TFRT_FLOAT32 || value->index != 0) return NULL;
  tfrt_op *op = value->producer;
  if (!is_spelling_of(op, name) || !op->def) return NULL;
  tfrt_status fault = tfrt_op_verify(op);
  tfrt_status_release(fault);
  return fault ? NULL : op;
}

tfrt_value *tfrt_argument_of(const tfrt_value *value, const char *name) {
  const tfrt_op *op = tfrt_computed_by(value, name);
  return op ? tfrt_op_operand(op, 0) : NULL;
}

tfrt_value *tfrt_partner_in(const tfrt_value *value, const char *name, const tfrt_value *known) {
  const tfrt_op *op = tfrt_computed_by(value, name);
  for (size_t i = 0; op && i < 2; i++) {
    if (tfrt_op_operand(op, i) == known) return tfrt_op_operand(op, 1 - i);
  }
  return NULL;
}

bool tfrt_is_float_scalar(const tfrt_value *value, float *out_number) {
  const tfrt_tensor *tensor = value ? tfrt_value_constant(value) : NULL;
  if (!tensor || tensor->dtype != TFRT_FLOAT32 || tensor->rank) return false;
  *out_number = *(const float *)tensor->data;
  return true;
}

tfrt_value *tfrt_partner_of_scalar(const tfrt_value *value, const char *name, float *out_number) {
  const tfrt_op *op = tfrt_computed_by(value, name);
  for (size_t i = 0; op && i < 2; i++) {
    if (tfrt_is_float_scalar(tfrt_op_operand(op, i), out_number)) return tfrt_op_operand(op, 1 - i);
  }
  return NULL;
}

tfrt_term tfrt_multiply_out(tfrt_value *root) {
  enum { MOST_PARTS = 12 };
  tfrt_term result = {.coefficient = 1};
  tfrt_value *parts[MOST_PARTS + 3] = {root};
  size_t end = root ? 1 : 0;
  for (size_t i = 0; i < end; i++) {
    tfrt_value *part = parts[i];
    const tfrt_value *opened = end <= MOST_PARTS && (i == 0 || !part->uses->next) ? part : NULL;
    const tfrt_op *op;
    float number;
    if (tfrt_is_float_scalar(part, &number)) {
      result.coefficient *= number;
    } else if ((op = tfrt_computed_by(opened, "tf.Mul"))) {
      parts[end++] = tfrt_op_operand(op, 0);
      parts[end++] = tfrt_op_operand(op, 1);
    } else if ((op = tfrt_computed_by(opened, "tf.Neg"))) {
      result.coefficient *= -1;
      parts[end++] = tfrt_op_operand(op, 0);
    } else if ((op = tfrt_computed_by(opened, "tf.RealDiv")) &&
               tfrt_is_float_scalar(tfrt_op_operand(op, 1), &number)) {
      result.coefficient /= number;
      parts[end++] = tfrt_op_operand(op, 0);
    } else if ((op = tfrt_computed_by(opened, "tf.Pow")) &&
               tfrt_is_float_scalar(tfrt_op_operand(op, 1), &number) && number == 3) {
      for (int n = 0; n < 3; n++) parts[end++] = tfrt_op_operand(op, 0);
    } else if (result.count++ < TFRT_MOST_FACTORS) {
      result.factors[result.count - 1] = part;
    }
  }
  return result;
}

bool tfrt_flag_is(const tfrt_op *op, const char *name, bool flag) {
  const tfrt_attr *attr = tfrt_op_attr_or_default(op, name);
  return attr && attr->kind == TFRT_ATTR_BOOL && attr->flag == flag;
}

int64_t tfrt_int_or(const tfrt_op *op, const char *name, int64_t otherwise) {
  const tfrt_attr *attr = tfrt_op_attr_or_default(op, name);
  return attr && attr->kind == TFRT_ATTR_INT ? attr->integer : otherwise;
}

const tfrt_tensor *tfrt_index_constant(const tfrt_value *value) {
  const tfrt_tensor *tensor = value ? tfrt_value_constant(value) : NULL;
  return tensor && tfrt_dtype_in(tensor->dtype, TFRT_INDEX_TYPES) ? tensor : NULL;
}

tfrt_status tfrt_recompute(tfrt_module *module, tfrt_value *value, tfrt_op_spec spec) {
  spec.result_types = &value->type;
  spec.result_count = 1;
  tfrt_op *op;
  TFRT_TRY(tfrt_op_create_before(module, value->producer, &spec, &op));
  TFRT_TRY(tfrt_op_set_attr(module, op, "T", tfrt_dtype_attr(TFRT_FLOAT32)));
  tfrt_value_replace(value, op->results);
  return NULL;
}
