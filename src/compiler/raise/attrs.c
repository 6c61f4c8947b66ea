/* Brings the attributes of a "tf." op from MLIR text to the form that a GraphDef's have. */
#include "compiler/raise/raise.h"
#include "import/node_text.h"
#include "ir/op_def.h"

static bool changes_nothing(const char *name) {
  return tfrt_attr_is_hint(name) || strcmp(name, "is_stateless") == 0;
}

/* "DT_FLOAT", by way of the parser of text protos, which knows these names. */
static tfrt_status parse_dtype(tfrt_builder *builder, const char *name, tfrt_attr *out_attr) {
  const char *text =
      tfrt_arena_format(builder->scratch, "op: 'X' attr { key: 'T' value { type: %.32s } }", name);
  if (!text) return tfrt_out_of_memory();
  tfrt_node_text node;
  TFRT_TRY(tfrt_parse_node_text(builder->module, tfrt_bytes_of(text), &node));
  TFRT_REQUIRE(node.attrs.count == 1, "'%.32s' is no dtype", name);
  *out_attr = node.attrs.items->value;
  return NULL;
}

static tfrt_status convert_item(tfrt_builder *builder, tfrt_attr_kind wanted, tfrt_attr *attr) {
  static const char shape_prefix[] = "tfshape$";
  static const char dtype_prefix[] = "tfdtype$";
  const char *text = attr->kind == TFRT_ATTR_STRING && attr->string.size ? attr->string.data : NULL;
  if (wanted == TFRT_ATTR_SHAPE && text && tfrt_starts_with(text, shape_prefix)) {
    return tfrt_parse_shape_text(builder->module, tfrt_bytes_of(text + strlen(shape_prefix)), attr);
  }
  if (wanted == TFRT_ATTR_TYPE && text && tfrt_starts_with(text, dtype_prefix)) {
    return parse_dtype(builder, text + strlen(dtype_prefix), attr);
  }
  if (wanted == TFRT_ATTR_SYMBOL && text) {
    *attr = tfrt_symbol_attr(text);
  } else if (wanted == TFRT_ATTR_TYPE && attr->kind == TFRT_ATTR_TYPE) {
    *attr = tfrt_dtype_attr(attr->type.dtype);
  } else if (wanted == TFRT_ATTR_BOOL && attr->kind == TFRT_ATTR_UNIT) {
    *attr = tfrt_bool_attr(true);
  } else if (wanted == TFRT_ATTR_FLOAT && attr->kind == TFRT_ATTR_FLOAT) {
    *attr = tfrt_float_attr((float)attr->real);
  }
  return NULL;
}

static tfrt_status convert(tfrt_builder *builder, const tfrt_attr_def *rule, tfrt_attr *attr) {
  if (!rule->is_list || attr->kind != TFRT_ATTR_LIST)
    return convert_item(builder, rule->kind, attr);
  tfrt_attr *items;
  TFRT_TRY(TFRT_ARENA_NEW(&builder->module->arena, items, attr->list.count));
  for (size_t i = 0; i < attr->list.count; i++) {
    items[i] = attr->list.items[i];
    TFRT_TRY(convert_item(builder, rule->kind, &items[i]));
  }
  *attr = tfrt_list_attr(items, attr->list.count);
  return NULL;
}

static const tfrt_attr_def *find_rule(const tfrt_op_def *def, const char *name) {
  for (size_t i = 0; i < def->attr_count; i++) {
    if (strcmp(def->attrs[i].name, name) == 0) return &def->attrs[i];
  }
  return NULL;
}

static bool lacks(const tfrt_op *op, const char *name) {
  return find_rule(op->def, name) && !tfrt_op_attr_or_default(op, name);
}

/* What MLIR keeps in the shapes and subtypes of an op's results. */
static tfrt_status derive_from_results(tfrt_module *module, tfrt_op *op) {
  if (lacks(op, "output_shapes")) {
    tfrt_attr *shapes;
    TFRT_TRY(TFRT_ARENA_NEW(&module->arena, shapes, op->result_count));
    for (size_t i = 0; i < op->result_count; i++)
      shapes[i] = tfrt_shape_attr(op->results[i].type.rank, op->results[i].type.dims);
    TFRT_TRY(
        tfrt_op_set_attr(module, op, "output_shapes", tfrt_list_attr(shapes, op->result_count)));
  }
  if (!op->result_count) return NULL;
  tfrt_type type = op->results->type;
  if (lacks(op, "element_dtype") && type.detail && type.detail->part_count == 1) {
    return tfrt_op_set_attr(module, op, "element_dtype",
                            tfrt_dtype_attr(type.detail->parts->dtype));
  }
  if (!lacks(op, "shape")) return NULL;
  if (tfrt_op_is(op, "tf.VarHandleOp")) type.rank = -1;
  return tfrt_op_set_attr(module, op, "shape", tfrt_shape_attr(type.rank, type.dims));
}

static tfrt_status convert_written(tfrt_builder *builder, tfrt_op *op) {
  tfrt_named_attr *items;
  TFRT_TRY(TFRT_ARENA_NEW(&builder->module->arena, items, op->attrs.count));
  size_t count = 0;
  for (size_t i = 0; i < op->attrs.count; i++) {
    tfrt_named_attr attr = op->attrs.items[i];
    const tfrt_attr_def *rule = find_rule(op->def, attr.name);
    if (rule) TFRT_TRY(convert(builder, rule, &attr.value));
    if (rule || !changes_nothing(attr.name)) items[count++] = attr;
  }
  tfrt_op_set_attrs(op, (tfrt_dict){items, count});
  return NULL;
}

tfrt_status tfrt_normalize_attrs(tfrt_builder *builder, tfrt_op *op) {
  if (!op->def) return NULL;
  if (op->attrs.count) TFRT_TRY(convert_written(builder, op));
  TFRT_TRY(tfrt_op_derive_attrs(builder->module, op));
  return derive_from_results(builder->module, op);
}
