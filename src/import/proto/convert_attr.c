/* Converts AttrValues and OpDefs. */
#include "import/proto/convert.h"

enum {
  SMALL_ATTR = 1024,
  MESSAGES_PER_FUNCTION = 3, /* An entry, its value, and the function in that. */
};

static tfrt_status convert_entries(tfrt_arena *arena, Tfrt__AttrEntry *const *entries, size_t count,
                                   int depth, tfrt_dict *out_attrs);

static tfrt_status convert_string(tfrt_arena *arena, tfrt_attr_kind kind, tfrt_bytes bytes,
                                  tfrt_attr *out) {
  const char *copy = tfrt_arena_copy(arena, bytes.data, bytes.size);
  *out = (tfrt_attr){.kind = (uint8_t)kind, .string = {copy, bytes.size}};
  return copy ? NULL : tfrt_out_of_memory();
}

static tfrt_status convert_type(Tfrt__DataType type, tfrt_attr *out) {
  tfrt_dtype dtype;
  TFRT_TRY(tfrt_convert_dtype(type, &dtype));
  *out = tfrt_dtype_attr(dtype);
  return NULL;
}

static tfrt_status convert_shape(tfrt_arena *arena, const Tfrt__TensorShapeProto *shape,
                                 tfrt_attr *out) {
  *out = tfrt_shape_attr(-1, NULL);
  return tfrt_convert_shape(arena, shape, &out->type);
}

static tfrt_status convert_tensor(tfrt_arena *arena, const Tfrt__TensorProto *tensor,
                                  tfrt_attr *out) {
  *out = tfrt_tensor_attr(NULL);
  return tfrt_convert_tensor(arena, tensor, &out->tensor.value);
}

static tfrt_status convert_function(tfrt_arena *arena, const Tfrt__NameAttrList *function,
                                    int depth, tfrt_attr *out) {
  depth += MESSAGES_PER_FUNCTION;
  TFRT_TRY(tfrt_check_nesting(arena->memory, depth, "messages"));
  *out = tfrt_symbol_attr(tfrt_arena_copy(arena, function->name, strlen(function->name)));
  if (!out->symbol.name) return tfrt_out_of_memory();
  return convert_entries(arena, function->attr, function->n_attr, depth, &out->symbol.dict);
}

static tfrt_status convert_list(tfrt_arena *arena, const Tfrt__AttrValue__ListValue *list,
                                int depth, tfrt_attr *out) {
  size_t count = list->n_s + list->n_i + list->n_f + list->n_b + list->n_type + list->n_shape +
                 list->n_tensor + list->n_func;
  tfrt_attr *item;
  TFRT_TRY(TFRT_ARENA_NEW(arena, item, count));
  *out = tfrt_list_attr(item, count);
  for (size_t i = 0; i < list->n_i; i++) *item++ = tfrt_int_attr(list->i[i]);
  for (size_t i = 0; i < list->n_f; i++) *item++ = tfrt_float_attr(list->f[i]);
  for (size_t i = 0; i < list->n_b; i++) *item++ = tfrt_bool_attr(list->b[i]);
  for (size_t i = 0; i < list->n_s; i++) {
    TFRT_TRY(convert_string(arena, TFRT_ATTR_STRING, tfrt_proto_bytes(list->s[i]), item++));
  }
  for (size_t i = 0; i < list->n_type; i++) TFRT_TRY(convert_type(list->type[i], item++));
  for (size_t i = 0; i < list->n_shape; i++) TFRT_TRY(convert_shape(arena, list->shape[i], item++));
  for (size_t i = 0; i < list->n_tensor; i++) {
    TFRT_TRY(convert_tensor(arena, list->tensor[i], item++));
  }
  for (size_t i = 0; i < list->n_func; i++) {
    TFRT_TRY(convert_function(arena, list->func[i], depth, item++));
  }
  return NULL;
}

static tfrt_status convert_value(tfrt_arena *arena, const Tfrt__AttrValue *value, int depth,
                                 tfrt_attr *out) {
  switch (value->value_case) {
    case TFRT__ATTR_VALUE__VALUE_LIST: return convert_list(arena, value->list, depth, out);
    case TFRT__ATTR_VALUE__VALUE_TYPE: return convert_type(value->type, out);
    case TFRT__ATTR_VALUE__VALUE_SHAPE: return convert_shape(arena, value->shape, out);
    case TFRT__ATTR_VALUE__VALUE_TENSOR: return convert_tensor(arena, value->tensor, out);
    case TFRT__ATTR_VALUE__VALUE_FUNC: return convert_function(arena, value->func, depth, out);
    case TFRT__ATTR_VALUE__VALUE_S:
      return convert_string(arena, TFRT_ATTR_STRING, tfrt_proto_bytes(value->s), out);
    case TFRT__ATTR_VALUE__VALUE_PLACEHOLDER:
      return convert_string(arena, TFRT_ATTR_OTHER, tfrt_bytes_of(value->placeholder), out);
    case TFRT__ATTR_VALUE__VALUE_I: *out = tfrt_int_attr(value->i); break;
    case TFRT__ATTR_VALUE__VALUE_F: *out = tfrt_float_attr(value->f); break;
    case TFRT__ATTR_VALUE__VALUE_B: *out = tfrt_bool_attr(value->b); break;
    default: *out = tfrt_list_attr(NULL, 0); /* Old files write an empty list as no value. */
  }
  return NULL;
}

static tfrt_status convert_packed(tfrt_arena *arena, ProtobufCBinaryData *packed, int depth,
                                  tfrt_attr *out) {
  /* An arena of its own pays only for a large message. */
  tfrt_arena scratch = tfrt_arena_make(arena->memory);
  Tfrt__AttrValue *value;
  tfrt_status status =
      tfrt_proto_unpack(packed->len > SMALL_ATTR ? &scratch : arena, &tfrt__attr_value__descriptor,
                        tfrt_proto_bytes(*packed), &value);
  if (depth) tfrt_proto_discard(packed); /* Else each level would hold a copy of those within it. */
  if (!status) status = convert_value(arena, value, depth, out);
  tfrt_arena_deinit(&scratch);
  return status;
}

static tfrt_status convert_entries(tfrt_arena *arena, Tfrt__AttrEntry *const *entries, size_t count,
                                   int depth, tfrt_dict *out_attrs) {
  tfrt_named_attr *items;
  TFRT_TRY(TFRT_ARENA_NEW(arena, items, count));
  *out_attrs = (tfrt_dict){items, 0};
  for (size_t i = count; i-- > 0;) { /* Of equal keys the last wins, and lookups find the first. */
    const char *name = entries[i]->key;
    if (*name == '_') continue;
    tfrt_named_attr *item = &items[out_attrs->count++];
    item->name = depth ? tfrt_arena_copy(arena, name, strlen(name)) : name;
    if (!item->name) return tfrt_out_of_memory();
    tfrt_status status = convert_packed(arena, &entries[i]->value, depth, &item->value);
    if (status) return depth ? status : tfrt_status_annotate(status, "attribute '%s'", name);
  }
  return NULL;
}

tfrt_status tfrt_convert_attrs(tfrt_arena *arena, Tfrt__AttrEntry *const *entries, size_t count,
                               tfrt_dict *out_attrs) {
  return convert_entries(arena, entries, count, 0, out_attrs);
}

static const char *or_null(const char *text) { return *text ? text : NULL; }

static tfrt_status convert_args(tfrt_arena *arena, Tfrt__OpDef__ArgDef *const *protos, size_t count,
                                const tfrt_arg_def **out_args) {
  tfrt_arg_def *args;
  TFRT_TRY(TFRT_ARENA_NEW(arena, args, count));
  for (size_t i = 0; i < count; i++) {
    const Tfrt__OpDef__ArgDef *proto = protos[i];
    args[i] = (tfrt_arg_def){.name = proto->name,
                             .type_attr = or_null(proto->type_attr),
                             .number_attr = or_null(proto->number_attr),
                             .type_list_attr = or_null(proto->type_list_attr),
                             .is_ref = proto->is_ref};
    TFRT_TRY(tfrt_convert_dtype(proto->type, &args[i].dtype));
  }
  *out_args = args;
  return NULL;
}

static tfrt_status convert_attr_def(tfrt_arena *arena, Tfrt__OpDef__AttrDef *proto,
                                    tfrt_attr_def *attr) {
  static const char *const kinds[] = {
      [TFRT_ATTR_BOOL] = "bool",     [TFRT_ATTR_INT] = "int",     [TFRT_ATTR_FLOAT] = "float",
      [TFRT_ATTR_STRING] = "string", [TFRT_ATTR_TYPE] = "type",   [TFRT_ATTR_SHAPE] = "shape",
      [TFRT_ATTR_TENSOR] = "tensor", [TFRT_ATTR_SYMBOL] = "func",
  };
  attr->name = proto->name;
  attr->is_list = tfrt_starts_with(proto->type, "list(");
  for (tfrt_attr_kind kind = TFRT_ATTR_BOOL; kind <= TFRT_ATTR_SYMBOL; kind++) {
    if (strstr(proto->type, kinds[kind])) attr->kind = kind;
  }
  attr->has_default = proto->default_value.len > 0;
  if (!attr->has_default) return NULL;
  return convert_packed(arena, &proto->default_value, 0, &attr->default_value);
}

tfrt_status tfrt_convert_op_def(tfrt_arena *arena, tfrt_bytes bytes, const tfrt_op_def **out_def) {
  Tfrt__OpDef *proto;
  TFRT_TRY(tfrt_proto_unpack(arena, &tfrt__op_def__descriptor, bytes, &proto));
  tfrt_op_def *def;
  tfrt_attr_def *attrs;
  TFRT_TRY(TFRT_ARENA_NEW(arena, def, 1));
  TFRT_TRY(TFRT_ARENA_NEW(arena, attrs, proto->n_attr));
  *def = (tfrt_op_def){.name = proto->name,
                       .attrs = attrs,
                       .input_count = proto->n_input_arg,
                       .output_count = proto->n_output_arg,
                       .attr_count = proto->n_attr,
                       .is_stateful = true};
  TFRT_TRY(convert_args(arena, proto->input_arg, proto->n_input_arg, &def->inputs));
  TFRT_TRY(convert_args(arena, proto->output_arg, proto->n_output_arg, &def->outputs));
  for (size_t i = 0; i < proto->n_attr; i++) {
    TFRT_TRY(convert_attr_def(arena, proto->attr[i], &attrs[i]));
  }
  *out_def = def;
  return NULL;
}
