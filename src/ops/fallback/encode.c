/* Writing attributes as AttrValue messages. */
#include "ops/fallback/encode.h"

tfrt_status tfrt_encode_message(tfrt_arena *arena, const ProtobufCMessage *message,
                                tfrt_bytes *out_bytes) {
  uint8_t *bytes;
  TFRT_TRY(TFRT_ARENA_NEW(arena, bytes, protobuf_c_message_get_packed_size(message)));
  *out_bytes = (tfrt_bytes){(const char *)bytes, protobuf_c_message_pack(message, bytes)};
  return NULL;
}

const char *tfrt_exported_name(tfrt_arena *arena, const char *function, int64_t export_number) {
  return tfrt_arena_format(arena, "tfrt_%lld_%s", (long long)export_number, function);
}

/* Points the variable `pointer` at an empty message, and yields a status. */
#define NEW_MESSAGE(arena, pointer, init)                         \
  (((pointer) = tfrt_arena_allocate(arena, 1, sizeof *(pointer))) \
       ? (init(pointer), (tfrt_status)NULL)                       \
       : tfrt_out_of_memory())

static tfrt_status make_shape(tfrt_arena *arena, int rank, const int64_t *dims,
                              Tfrt__TensorShapeProto **out_shape) {
  TFRT_TRY(NEW_MESSAGE(arena, *out_shape, tfrt__tensor_shape_proto__init));
  Tfrt__TensorShapeProto *shape = *out_shape;
  shape->unknown_rank = rank < 0;
  shape->n_dim = (size_t)TFRT_MAX(rank, 0);
  TFRT_TRY(TFRT_ARENA_NEW(arena, shape->dim, shape->n_dim));
  for (int i = 0; i < rank; i++) {
    TFRT_TRY(NEW_MESSAGE(arena, shape->dim[i], tfrt__tensor_shape_proto__dim__init));
    shape->dim[i]->size = dims[i];
  }
  return NULL;
}

static tfrt_status make_tensor(tfrt_arena *arena, const tfrt_tensor *tensor,
                               Tfrt__TensorProto **out_proto) {
  TFRT_REQUIRE(!tfrt_dtype_in(tensor->dtype, TFRT_OBJECT_TYPES), "it is a tensor of %s",
               tfrt_dtype_name(tensor->dtype));
  TFRT_TRY(NEW_MESSAGE(arena, *out_proto, tfrt__tensor_proto__init));
  Tfrt__TensorProto *proto = *out_proto;
  proto->dtype = (Tfrt__DataType)tensor->dtype;
  if (tensor->dtype == TFRT_STRING) {
    proto->n_string_val = (size_t)tensor->count;
    TFRT_TRY(TFRT_ARENA_NEW(arena, proto->string_val, proto->n_string_val));
    const tfrt_bytes *strings = tensor->data;
    for (int64_t i = 0; i < tensor->count; i++) proto->string_val[i] = tfrt_proto_data(strings[i]);
  } else {
    proto->tensor_content = (ProtobufCBinaryData){tfrt_tensor_size(tensor), tensor->data};
  }
  return make_shape(arena, tensor->rank, tensor->dims, &proto->tensor_shape);
}

static tfrt_status make_function(tfrt_arena *arena, const char *name, int64_t export_number,
                                 Tfrt__NameAttrList **out_function) {
  TFRT_TRY(NEW_MESSAGE(arena, *out_function, tfrt__name_attr_list__init));
  if (*name) (*out_function)->name = (char *)tfrt_exported_name(arena, name, export_number);
  return (*out_function)->name ? NULL : tfrt_out_of_memory();
}

static tfrt_status make_single(tfrt_arena *arena, const tfrt_attr *attr, int64_t export_number,
                               Tfrt__AttrValue *value) {
  switch (attr->kind) {
    case TFRT_ATTR_BOOL:
      value->value_case = TFRT__ATTR_VALUE__VALUE_B;
      value->b = attr->flag;
      return NULL;
    case TFRT_ATTR_INT:
      value->value_case = TFRT__ATTR_VALUE__VALUE_I;
      value->i = attr->integer;
      return NULL;
    case TFRT_ATTR_FLOAT:
      value->value_case = TFRT__ATTR_VALUE__VALUE_F;
      value->f = (float)attr->real;
      return NULL;
    case TFRT_ATTR_STRING:
      value->value_case = TFRT__ATTR_VALUE__VALUE_S;
      value->s = tfrt_proto_data(attr->string);
      return NULL;
    case TFRT_ATTR_TYPE:
      TFRT_REQUIRE(attr->type.dtype, "its dtype is not known");
      value->value_case = TFRT__ATTR_VALUE__VALUE_TYPE;
      value->type = (Tfrt__DataType)attr->type.dtype;
      return NULL;
    case TFRT_ATTR_SHAPE:
      value->value_case = TFRT__ATTR_VALUE__VALUE_SHAPE;
      return make_shape(arena, attr->type.rank, attr->type.dims, &value->shape);
    case TFRT_ATTR_TENSOR:
      value->value_case = TFRT__ATTR_VALUE__VALUE_TENSOR;
      return make_tensor(arena, attr->tensor.value, &value->tensor);
    case TFRT_ATTR_SYMBOL:
      value->value_case = TFRT__ATTR_VALUE__VALUE_FUNC;
      return make_function(arena, attr->symbol.name, export_number, &value->func);
    default: return tfrt_invalid("TensorFlow has no kind %s", tfrt_attr_kind_name(attr->kind));
  }
}

/* Copies the value's field to that of the list, which gets room for `count` at first. */
#define APPEND(field)                                                                       \
  if (!list->field) list->field = tfrt_arena_allocate(arena, count, sizeof list->field[0]); \
  if (!list->field) return tfrt_out_of_memory();                                            \
  list->field[list->n_##field++] = item->field;                                             \
  return NULL

/* NOLINTBEGIN(bugprone-sizeof-expression): some of the items are pointers. */
static tfrt_status append(tfrt_arena *arena, Tfrt__AttrValue__ListValue *list, size_t count,
                          const Tfrt__AttrValue *item) {
  switch (item->value_case) {
    case TFRT__ATTR_VALUE__VALUE_B: APPEND(b);
    case TFRT__ATTR_VALUE__VALUE_I: APPEND(i);
    case TFRT__ATTR_VALUE__VALUE_F: APPEND(f);
    case TFRT__ATTR_VALUE__VALUE_S: APPEND(s);
    case TFRT__ATTR_VALUE__VALUE_TYPE: APPEND(type);
    case TFRT__ATTR_VALUE__VALUE_SHAPE: APPEND(shape);
    case TFRT__ATTR_VALUE__VALUE_TENSOR: APPEND(tensor);
    default: APPEND(func);
  }
}
/* NOLINTEND(bugprone-sizeof-expression) */

static tfrt_status make_value(tfrt_arena *arena, const tfrt_attr *attr, int64_t export_number,
                              Tfrt__AttrValue *value) {
  if (attr->kind != TFRT_ATTR_LIST) return make_single(arena, attr, export_number, value);
  value->value_case = TFRT__ATTR_VALUE__VALUE_LIST;
  TFRT_TRY(NEW_MESSAGE(arena, value->list, tfrt__attr_value__list_value__init));
  for (size_t i = 0; i < attr->list.count; i++) {
    Tfrt__AttrValue item = TFRT__ATTR_VALUE__INIT;
    TFRT_TRY(make_single(arena, &attr->list.items[i], export_number, &item));
    TFRT_TRY(append(arena, value->list, attr->list.count, &item));
  }
  return NULL;
}

tfrt_status tfrt_encode_attrs(tfrt_arena *arena, tfrt_dict attrs, int64_t export_number,
                              tfrt_encoded_attrs *out_attrs) {
  Tfrt__AttrEntry **entries = tfrt_arena_allocate(arena, attrs.count, sizeof(void *));
  if (!entries) return tfrt_out_of_memory();
  for (size_t i = 0; i < attrs.count; i++) {
    const tfrt_named_attr *attr = &attrs.items[i];
    Tfrt__AttrValue value = TFRT__ATTR_VALUE__INIT;
    tfrt_bytes bytes;
    TFRT_TRY(tfrt_status_annotate(make_value(arena, &attr->value, export_number, &value),
                                  "attribute '%s'", attr->name));
    TFRT_TRY(tfrt_encode_message(arena, &value.base, &bytes));
    TFRT_TRY(NEW_MESSAGE(arena, entries[i], tfrt__attr_entry__init));
    entries[i]->key = (char *)attr->name;
    entries[i]->value = tfrt_proto_data(bytes);
  }
  *out_attrs = (tfrt_encoded_attrs){entries, attrs.count};
  return NULL;
}

/* These would let a model configure TensorFlow's optimisers and executors. */
static bool configures_a_call(const tfrt_op_def *def, const char *name) {
  return strstr(def->name, "PartitionedCall") &&
         (tfrt_starts_with(name, "config") || strcmp(name, "executor_type") == 0);
}

tfrt_status tfrt_declared_attrs(tfrt_arena *arena, const tfrt_op_def *def, tfrt_dict attrs,
                                tfrt_named_attr **out_items, size_t *out_count) {
  TFRT_TRY(TFRT_ARENA_NEW(arena, *out_items, def->attr_count + 1));
  *out_count = 0;
  for (size_t i = 0; i < def->attr_count; i++) {
    const char *name = def->attrs[i].name;
    const tfrt_attr *value = tfrt_dict_find(attrs, name);
    /* The resource form of a scatter op has another name for its reference form's T. */
    if (!value && strcmp(name, "dtype") == 0) value = tfrt_dict_find(attrs, "T");
    if (value && !configures_a_call(def, name))
      (*out_items)[(*out_count)++] = (tfrt_named_attr){name, *value};
  }
  return NULL;
}
