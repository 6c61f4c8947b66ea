/* Raises the dialects tfrt, corert and tfrt_fallback_async, whose chains have been erased. */
#include "compiler/raise/raise.h"
#include "import/mlir/forms.h"
#include "ir/op_def.h"

/* tfrt */

static tfrt_status raise_return(tfrt_builder *builder, tfrt_op *op) {
  if (!tfrt_op_is(op->block->parent, "func.func")) return NULL;
  return tfrt_op_become(builder, op, "func.return", TFRT_NO_ATTRS);
}

static tfrt_status raise_call(tfrt_builder *builder, tfrt_op *op) {
  return tfrt_raise_call(builder, op, "callee");
}

/* A chain that waits for data fails with it, so the data must be computed even if it is unused. */
static tfrt_status raise_merge(tfrt_builder *builder, tfrt_op *op) {
  if (!op->operand_count) return tfrt_raise_to_nothing(builder, op);
  return tfrt_op_become(builder, op, "tfrt.depend", TFRT_NO_ATTRS);
}

static const struct {
  const char *stem, *op;
  bool compares;
} scalar_ops[] = {
    {"tfrt.add.", "tf.AddV2"},         {"tfrt.minus.", "tf.Sub"},
    {"tfrt.mul.", "tf.Mul"},           {"tfrt.multiply.", "tf.Mul"},
    {"tfrt.minimum.", "tf.Minimum"},   {"tfrt.and.", "tf.LogicalAnd"},
    {"tfrt.equal.", "tf.Equal", true}, {"tfrt.lessequal.", "tf.LessEqual", true},
};

static tfrt_status check_operand_dtypes(const tfrt_op *op, tfrt_dtype dtype) {
  for (size_t i = 0; i < op->operand_count; i++) {
    tfrt_dtype found = tfrt_op_operand(op, i)->type.dtype;
    TFRT_REQUIRE(found == dtype, "operand %zu is %s; expected %s", i, tfrt_dtype_name(found),
                 tfrt_dtype_name(dtype));
  }
  return NULL;
}

static tfrt_status raise_scalar_op(tfrt_builder *builder, tfrt_op *op) {
  if (tfrt_starts_with(op->name, "tfrt.constant.")) {
    TFRT_TRY(tfrt_check_arity(op, 0, 1));
    return tfrt_raise_constant(builder, op);
  }
  if (tfrt_starts_with(op->name, "tfrt.cast.")) {
    TFRT_TRY(tfrt_check_arity(op, 1, 1));
    return tfrt_op_become(builder, op, "tf.Cast", TFRT_NO_ATTRS);
  }
  tfrt_dtype dtype = tfrt_form_suffix(op->name);
  for (size_t i = 0; dtype && i < TFRT_COUNT_OF(scalar_ops); i++) {
    if (!tfrt_starts_with(op->name, scalar_ops[i].stem)) continue;
    TFRT_TRY(tfrt_check_arity(op, 2, 1));
    TFRT_TRY(check_operand_dtypes(op, dtype));
    tfrt_value *result =
        tfrt_build(builder, scalar_ops[i].op, scalar_ops[i].compares ? TFRT_BOOL : dtype,
                   tfrt_operands_of(builder, op), TFRT_NO_ATTRS);
    tfrt_build_replace(builder, op, TFRT_VALUES(result));
    break;
  }
  return NULL;
}

/* corert and tfrt_fallback_async */

static tfrt_status raise_strings(tfrt_builder *builder, tfrt_op *op) {
  const tfrt_attr *sizes = tfrt_op_attr(op, "shape", TFRT_ATTR_LIST);
  const tfrt_attr *strings = tfrt_op_attr(op, "value", TFRT_ATTR_LIST);
  TFRT_REQUIRE(sizes && strings, "the op needs the lists 'shape' and 'value'");
  tfrt_shape shape = {0};
  for (size_t i = 0; i < sizes->list.count; i++) {
    TFRT_REQUIRE(sizes->list.items[i].kind == TFRT_ATTR_INT, "'shape' must hold integers");
    TFRT_TRY(tfrt_shape_push(&shape, sizes->list.items[i].integer));
  }
  int64_t count;
  TFRT_TRY(tfrt_dims_count(shape.rank, shape.dims, &count));
  size_t given = strings->list.count;
  TFRT_REQUIRE(given == 1 || given == (uint64_t)count, "%zu strings do not fill the shape %s",
               given, TFRT_SHAPE_TEXT(&shape));
  tfrt_bytes *elements;
  TFRT_TRY(TFRT_ARENA_NEW(builder->scratch, elements, given));
  for (size_t i = 0; i < given; i++) {
    TFRT_REQUIRE(strings->list.items[i].kind == TFRT_ATTR_STRING, "'value' must hold strings");
    elements[i] = strings->list.items[i].string;
  }
  bool is_whole = given == (uint64_t)count;
  tfrt_value *value =
      tfrt_build_constant(builder, TFRT_STRING, is_whole ? shape.rank : 0, shape.dims, elements);
  if (!is_whole) {
    tfrt_value *dims = tfrt_build_indices(builder, shape.dims, shape.rank);
    value = tfrt_build(builder, "tf.Fill", TFRT_STRING, TFRT_VALUES(dims, value), TFRT_NO_ATTRS);
  }
  tfrt_build_replace(builder, op, TFRT_VALUES(value));
  return NULL;
}

typedef TFRT_VECTOR(tfrt_named_attr) attr_list;

static tfrt_status add_pairs(tfrt_builder *builder, const tfrt_op *op, const char *name,
                             bool are_functions, attr_list *attrs) {
  const tfrt_attr *pairs = tfrt_op_attr(op, name, TFRT_ATTR_LIST);
  for (size_t i = 0; pairs && i < pairs->list.count; i++) {
    const tfrt_attr *pair = &pairs->list.items[i];
    TFRT_REQUIRE(pair->kind == TFRT_ATTR_LIST && pair->list.count == 2 &&
                     pair->list.items->kind == TFRT_ATTR_STRING,
                 "'%s' must hold pairs of a name and a value", name);
    tfrt_attr value = pair->list.items[1];
    if (are_functions && value.kind == TFRT_ATTR_STRING)
      value = tfrt_symbol_attr(value.string.data);
    TFRT_TRY(TFRT_PUSH(&builder->module->arena, attrs,
                       (tfrt_named_attr){pair->list.items->string.data, value}));
  }
  return NULL;
}

static tfrt_status raise_kernel(tfrt_builder *builder, tfrt_op *op) {
  const char *name = tfrt_op_text(op, "op_name", NULL);
  TFRT_REQUIRE(name, "the op needs the attribute 'op_name'");
  attr_list attrs = {0};
  TFRT_TRY(add_pairs(builder, op, "op_attrs", false, &attrs));
  TFRT_TRY(add_pairs(builder, op, "op_func_attrs", true, &attrs));
  return tfrt_op_become_kernel(builder, op, name, (tfrt_dict){attrs.items, attrs.count});
}

/* Its chain fails with it, so it must run even if it has no effects and its results are unused. */
static tfrt_status raise_sequenced_kernel(tfrt_builder *builder, tfrt_op *op) {
  TFRT_TRY(raise_kernel(builder, op));
  if (!op->def || op->def->is_stateful || !op->result_count || op->results->uses || !op->next)
    return NULL;
  builder->anchor = op->next;
  tfrt_build_op(builder, "tfrt.depend", TFRT_VALUES(op->results), TFRT_NO_VALUES, TFRT_NO_ATTRS);
  return NULL;
}

static tfrt_status raise_batch_function(tfrt_builder *builder, tfrt_op *op) {
  attr_list attrs = {0};
  TFRT_TRY(TFRT_PUSH(&builder->module->arena, &attrs,
                     (tfrt_named_attr){"f", tfrt_callee_attr(builder, op, "f")}));
  TFRT_TRY(add_pairs(builder, op, "op_attrs", false, &attrs));
  return tfrt_op_become_kernel(builder, op, "tf.BatchFunction",
                               (tfrt_dict){attrs.items, attrs.count});
}

static tfrt_status raise_copies(tfrt_builder *builder, tfrt_op *op) {
  tfrt_value_list copies = {0};
  for (size_t i = 0; i < op->result_count; i++)
    tfrt_list_add(builder, &copies, tfrt_op_operand(op, 0));
  tfrt_build_replace(builder, op, tfrt_values_of(copies));
  return NULL;
}

static tfrt_status raise_corert_while(tfrt_builder *builder, tfrt_op *op) {
  return tfrt_op_become(builder, op, "tf.While",
                        TFRT_ATTRS({"cond", tfrt_callee_attr(builder, op, "cond_fn")},
                                   {"body", tfrt_callee_attr(builder, op, "body_fn")}));
}

static const tfrt_raise_rule tfrt_rules[] = {
    {"return", raise_return, TFRT_ANY, 0},
    {"new.chain", tfrt_raise_to_nothing, 0, 0},
    {"merge.chains", raise_merge, TFRT_ANY, 0},
    {"call", raise_call, TFRT_ANY, TFRT_ANY},
    {"cond", tfrt_raise_cond, TFRT_SOME, TFRT_ANY},
    {"case", tfrt_raise_case, TFRT_SOME, TFRT_ANY},
    {0},
};

/* The two dialects differ only in the type of their tensors. */
static const tfrt_raise_rule tensor_rules[] = {
    {"executeop", raise_kernel, TFRT_ANY, TFRT_ANY},
    {"executeop.allocator", raise_kernel, TFRT_ANY, TFRT_ANY},
    {"executeop.seq", raise_sequenced_kernel, TFRT_ANY, TFRT_ANY},
    {"executeop.seq.allocator", raise_sequenced_kernel, TFRT_ANY, TFRT_ANY},
    {"createop", tfrt_raise_to_nothing, 0, 0},
    {"get_op_handler", tfrt_raise_to_nothing, 0, 0},
    {"batch_function", raise_batch_function, TFRT_ANY, TFRT_ANY},
    {"const_dense_tensor", tfrt_raise_constant, 0, 1},
    {"const_string_tensor", raise_strings, 0, 1},
    {"const_tensor_proto", tfrt_raise_tensor_proto, 0, 1},
    {"set_resource", tfrt_raise_set_resource, 1, 0},
    {"get_resource", tfrt_raise_get_resource, 0, TFRT_ANY},
    {"predicate", tfrt_raise_predicate, 1, 1},
    {"tensorhandle_to_int32", tfrt_raise_to_int32, 1, 1},
    {"copy_if_small", raise_copies, 1, TFRT_ANY},
    {"corert_tensorhandle_to_fallback_tensor", tfrt_raise_to_operands, TFRT_ANY, TFRT_ANY},
    {"fallback_tensor_to_corert_tensorhandle", tfrt_raise_to_operands, TFRT_ANY, TFRT_ANY},
    {"while", raise_corert_while, TFRT_ANY, TFRT_ANY},
    {0},
};

static tfrt_status raise_op(tfrt_builder *builder, tfrt_op *op) {
  if (tfrt_starts_with(op->name, "tfrt_fallback_async.") || tfrt_starts_with(op->name, "corert.")) {
    return tfrt_raise_by_rule(builder, op,
                              tfrt_raise_rule_find(tensor_rules, strchr(op->name, '.') + 1));
  }
  if (!tfrt_starts_with(op->name, "tfrt.")) return NULL;
  const tfrt_raise_rule *rule = tfrt_raise_rule_find(tfrt_rules, op->name + strlen("tfrt."));
  return rule ? tfrt_raise_by_rule(builder, op, rule) : raise_scalar_op(builder, op);
}

tfrt_status tfrt_raise_tfrt(tfrt_compilation *compilation) {
  if (!TFRT_MODULE_HAS(compilation->module, "tfrt.", "tfrt_fallback_async.", "corert."))
    return NULL;
  return tfrt_raise_ops(compilation, raise_op);
}
