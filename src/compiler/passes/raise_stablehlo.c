/* Raises StableHLO, and the casts to and from quantised types, to "tf" ops. Arithmetic on quantised
 * types dequantises its operands, and quantises its result. */
#include "compiler/raise/quantized.h"
#include "compiler/raise/stablehlo.h"
#include "import/mlir/parser.h"

typedef struct {
  const char *name;
  int operand_count;
  const char *on_numbers, *on_bools; /* Each is NULL if there is no such op. */
  const char *reduces_numbers, *reduces_bools;
} elementwise;

static const elementwise elementwise_ops[] = {
    {"stablehlo.add", 2, "tf.AddV2", "tf.LogicalOr", "tf.Sum", "tf.Any"},
    {"stablehlo.multiply", 2, "tf.Mul", "tf.LogicalAnd", "tf.Prod", "tf.All"},
    {"stablehlo.maximum", 2, "tf.Maximum", "tf.LogicalOr", "tf.Max", "tf.Any"},
    {"stablehlo.minimum", 2, "tf.Minimum", "tf.LogicalAnd", "tf.Min", "tf.All"},
    {"stablehlo.and", 2, "tf.BitwiseAnd", "tf.LogicalAnd", NULL, "tf.All"},
    {"stablehlo.or", 2, "tf.BitwiseOr", "tf.LogicalOr", NULL, "tf.Any"},
    {"stablehlo.subtract", 2, "tf.Sub"},
    {"stablehlo.divide", 2, "tf.Div"},
    {"stablehlo.power", 2, "tf.Pow"},
    {"stablehlo.negate", 1, "tf.Neg"},
    {"stablehlo.abs", 1, "tf.Abs"},
    {"stablehlo.exponential", 1, "tf.Exp"},
    {"stablehlo.log", 1, "tf.Log"},
    {"stablehlo.tanh", 1, "tf.Tanh"},
    {"stablehlo.logistic", 1, "tf.Sigmoid"},
    {"stablehlo.sqrt", 1, "tf.Sqrt"},
    {"stablehlo.rsqrt", 1, "tf.Rsqrt"},
    {"stablehlo.not", 1, "tf.Invert", "tf.LogicalNot"},
};

static const elementwise *find_elementwise(const tfrt_op *op) {
  for (size_t i = 0; i < TFRT_COUNT_OF(elementwise_ops); i++) {
    if (tfrt_op_is(op, elementwise_ops[i].name)) return &elementwise_ops[i];
  }
  return NULL;
}

static tfrt_value *real_operand(tfrt_builder *builder, const tfrt_op *op, size_t index) {
  return tfrt_build_dequantize(builder, tfrt_op_operand(op, index));
}

static tfrt_status replace_with_real(tfrt_builder *builder, tfrt_op *op, tfrt_value *real) {
  return tfrt_hlo_replace(builder, op, tfrt_build_quantize(builder, real, op->results->type));
}

static tfrt_status raise_elementwise(tfrt_builder *builder, tfrt_op *op, const elementwise *kind) {
  TFRT_TRY(tfrt_check_arity(op, kind->operand_count, 1));
  tfrt_value *operands[2] = {real_operand(builder, op, 0)};
  if (op->operand_count == 2) operands[1] = real_operand(builder, op, 1);
  tfrt_dtype dtype = operands[0]->type.dtype;
  const char *name = dtype == TFRT_BOOL ? kind->on_bools : kind->on_numbers;
  TFRT_REQUIRE(name, "the op cannot take bools");
  if (tfrt_op_is(op, "stablehlo.abs") && tfrt_dtype_in(dtype, TFRT_COMPLEX_TYPES)) {
    name = "tf.ComplexAbs";
    dtype = op->results->type.dtype;
  }
  return replace_with_real(
      builder, op,
      tfrt_build(builder, name, dtype, (tfrt_values){operands, op->operand_count}, TFRT_NO_ATTRS));
}

static tfrt_status raise_convert(tfrt_builder *builder, tfrt_op *op) {
  return replace_with_real(builder, op, real_operand(builder, op, 0));
}

static tfrt_status raise_storage_cast(tfrt_builder *builder, tfrt_op *op) {
  return tfrt_hlo_replace(
      builder, op, tfrt_build_cast(builder, tfrt_op_operand(op, 0), op->results->type.dtype));
}

/* A quantised constant's value is its stored integers, which may be written with the other sign. */
static tfrt_status raise_constant(tfrt_builder *builder, tfrt_op *op) {
  const tfrt_attr *written = tfrt_dict_find(op->attrs, "value");
  if (!written || !tfrt_type_is_quantized(op->results->type))
    return tfrt_raise_constant(builder, op);
  tfrt_attr value = *written;
  if (tfrt_mlir_is_deferred(written)) TFRT_TRY(tfrt_mlir_expand(builder->module, written, &value));
  tfrt_dtype dtype = value.kind == TFRT_ATTR_TENSOR ? value.tensor.value->dtype : TFRT_NO_DTYPE;
  TFRT_REQUIRE(tfrt_dtype_in(dtype, TFRT_INTEGER_TYPES),
               "a quantised constant's value must be a tensor of integers");
  tfrt_value *stored =
      tfrt_build(builder, "tf.Const", dtype, TFRT_NO_VALUES, TFRT_ATTRS({"value", value}));
  return tfrt_hlo_replace(builder, op, tfrt_build_cast(builder, stored, op->results->type.dtype));
}

static bool names_enumerator(const tfrt_op *op, const char *attr_name, const char *enumerator) {
  const tfrt_attr *attr = tfrt_op_attr(op, attr_name, TFRT_ATTR_OTHER);
  return attr && strstr(attr->string.data, enumerator);
}

static tfrt_status raise_compare(tfrt_builder *builder, tfrt_op *op) {
  static const char *const directions[][2] = {{" EQ", "tf.Equal"},   {" NE", "tf.NotEqual"},
                                              {" LT", "tf.Less"},    {" LE", "tf.LessEqual"},
                                              {" GT", "tf.Greater"}, {" GE", "tf.GreaterEqual"}};
  if (names_enumerator(op, "compare_type", "TOTALORDER"))
    return tfrt_status_create(TFRT_UNIMPLEMENTED, "it cannot compare by TOTALORDER");
  tfrt_value *operands[2];
  for (size_t i = 0; i < 2; i++) {
    operands[i] = real_operand(builder, op, i);
    if (operands[i]->type.dtype == TFRT_BOOL)
      operands[i] = tfrt_build_cast(builder, operands[i], TFRT_INT32);
  }
  for (size_t i = 0; i < TFRT_COUNT_OF(directions); i++) {
    if (!names_enumerator(op, "comparison_direction", directions[i][0])) continue;
    return tfrt_hlo_replace(builder, op,
                            tfrt_build(builder, directions[i][1], TFRT_BOOL,
                                       (tfrt_values){operands, 2}, TFRT_NO_ATTRS));
  }
  return tfrt_invalid("its direction must be EQ, NE, LT, LE, GT or GE");
}

static tfrt_status raise_select(tfrt_builder *builder, tfrt_op *op) {
  tfrt_dtype dtype = tfrt_op_operand(op, 1)->type.dtype;
  return tfrt_hlo_replace(
      builder, op,
      tfrt_build(builder, "tf.SelectV2", dtype, tfrt_operands_of(builder, op), TFRT_NO_ATTRS));
}

static tfrt_status raise_clamp(tfrt_builder *builder, tfrt_op *op) {
  tfrt_value *low = real_operand(builder, op, 0);
  tfrt_value *value = real_operand(builder, op, 1);
  tfrt_value *high = real_operand(builder, op, 2);
  value = tfrt_build_alike(builder, "tf.Maximum", TFRT_VALUES(value, low));
  return replace_with_real(builder, op,
                           tfrt_build_alike(builder, "tf.Minimum", TFRT_VALUES(value, high)));
}

/* The op of a region that only combines its two arguments, else NULL. */
static const elementwise *find_reducer(const tfrt_op *op) {
  const tfrt_block *region = op->regions;
  if (op->region_count != 1 || region->argument_count != 2 || !region->first) return NULL;
  const tfrt_op *inner = region->first;
  bool is_plain = inner->next == region->last && inner->operand_count == 2 &&
                  inner->result_count == 1 &&
                  tfrt_value_only_user(inner->results) == region->last &&
                  tfrt_value_only_user(region->arguments[0]) == inner &&
                  tfrt_value_only_user(region->arguments[1]) == inner;
  return is_plain ? find_elementwise(inner) : NULL;
}

static tfrt_status raise_reduce(tfrt_builder *builder, tfrt_op *op) {
  tfrt_shape axes;
  TFRT_TRY(tfrt_hlo_ints(op, "dimensions", -1, &axes));
  TFRT_TRY(tfrt_hlo_take_axes(&axes, TFRT_MAX_RANK, &(uint64_t){0}));
  tfrt_value *value = real_operand(builder, op, 0);
  tfrt_value *initial = real_operand(builder, op, 1);
  if (!tfrt_type_is_quantized(op->results->type)) { /* It may sum in a wider dtype. */
    value = tfrt_build_cast(builder, value, op->results->type.dtype);
    initial = tfrt_build_cast(builder, initial, op->results->type.dtype);
  }
  bool on_bools = value->type.dtype == TFRT_BOOL;
  const elementwise *reducer = find_reducer(op);
  const char *name = !reducer ? NULL : on_bools ? reducer->reduces_bools : reducer->reduces_numbers;
  if (!name)
    return tfrt_status_create(
        TFRT_UNIMPLEMENTED,
        "its region must be one add, multiply, maximum or minimum; or on bools, one and or or");
  tfrt_value *indices = tfrt_build_indices(builder, axes.dims, axes.rank);
  value = tfrt_build_alike(builder, name, TFRT_VALUES(value, indices));
  return replace_with_real(
      builder, op,
      tfrt_build_alike(builder, on_bools ? reducer->on_bools : reducer->on_numbers,
                       TFRT_VALUES(value, initial)));
}

static tfrt_status raise_to_operand(tfrt_builder *builder, tfrt_op *op) {
  return tfrt_hlo_replace(builder, op, tfrt_op_operand(op, 0));
}

static tfrt_status raise_custom_call(tfrt_builder *builder, tfrt_op *op) {
  const char *target = tfrt_op_text(op, "call_target_name", "");
  if (strcmp(target, "Sharding") != 0)
    return tfrt_status_create(TFRT_UNIMPLEMENTED, "the target '%.200s' is not known", target);
  TFRT_TRY(tfrt_check_arity(op, 1, 1));
  return raise_to_operand(builder, op);
}

static const tfrt_raise_rule rules[] = {
    {"stablehlo.constant", raise_constant, 0, 1},
    {"stablehlo.convert", raise_convert, 1, 1},
    {"stablehlo.uniform_quantize", raise_convert, 1, 1},
    {"stablehlo.uniform_dequantize", raise_convert, 1, 1},
    {"stablehlo.compare", raise_compare, 2, 1},
    {"stablehlo.select", raise_select, 3, 1},
    {"stablehlo.clamp", raise_clamp, 3, 1},
    {"stablehlo.reduce", raise_reduce, 2, 1},
    {"stablehlo.dot_general", tfrt_raise_dot_general, 2, 1},
    {"stablehlo.custom_call", raise_custom_call, TFRT_ANY, TFRT_ANY},
    {0},
};

/* Of the dialects quant, quantfork and quantization. */
static const tfrt_raise_rule cast_rules[] = {
    {"qcast", raise_convert, 1, 1},
    {"dcast", raise_convert, 1, 1},
    {"scast", raise_storage_cast, 1, 1},
    {"stats", raise_to_operand, 1, 1},
    {0},
};

static tfrt_status raise_op(tfrt_builder *builder, tfrt_op *op) {
  if (tfrt_starts_with(op->name, "quant.") || tfrt_starts_with(op->name, "quantfork.") ||
      tfrt_starts_with(op->name, "quantization.")) {
    return tfrt_raise_by_rule(builder, op,
                              tfrt_raise_rule_find(cast_rules, strchr(op->name, '.') + 1));
  }
  if (!tfrt_starts_with(op->name, "stablehlo.") || !tfrt_op_is(op->block->parent, "func.func"))
    return NULL;
  const elementwise *kind = find_elementwise(op);
  if (kind) return raise_elementwise(builder, op, kind);
  const tfrt_raise_rule *rule = tfrt_raise_rule_find(rules, op->name);
  if (!rule) rule = tfrt_raise_rule_find(tfrt_hlo_layout_rules, op->name);
  if (!rule)
    return tfrt_status_create(TFRT_UNIMPLEMENTED,
                              "this op is outside the part of StableHLO that can run");
  return tfrt_raise_by_rule(builder, op, rule);
}

tfrt_status tfrt_raise_stablehlo(tfrt_compilation *compilation) {
  if (!TFRT_MODULE_HAS(compilation->module, "stablehlo.", "quant")) return NULL;
  return tfrt_raise_ops(compilation, raise_op);
}
