/* Writing an eager op's attributes as protobuf messages. */
#include "eager_op.h"
#include "tensor.h"

#define ATTR(kind, field, content)                                                                 \
  (&(Compat__Attr){PROTOBUF_C_MESSAGE_INIT(&compat__attr__descriptor), COMPAT__ATTR__VALUE_##kind, \
                   .field = (content)})

#define LIST(field, items, count)                                                             \
  ATTR(LIST, list,                                                                            \
       (&(Compat__List){PROTOBUF_C_MESSAGE_INIT(&compat__list__descriptor), .field = (items), \
                        .n_##field = (count) > 0 ? (size_t)(count) : 0}))

static tfrt_status set(TFE_Op *op, const char *name, Compat__Attr *value) {
  Compat__AttrEntry entry = COMPAT__ATTR_ENTRY__INIT;
  entry.key = (char *)name;
  entry.value = value;
  Compat__NodeDef part = COMPAT__NODE_DEF__INIT;
  part.attr = &(Compat__AttrEntry *){&entry};
  part.n_attr = 1;
  return compat_op_extend(op, &part);
}

static void remember(TFE_Op *op, tfrt_status status) {
  if (op->error) {
    tfrt_status_release(status);
  } else {
    op->error = status;
  }
}

static ProtobufCBinaryData bytes_of(const void *data, size_t size) {
  return (ProtobufCBinaryData){size, size ? (uint8_t *)data : (uint8_t *)""};
}

void TFE_OpSetAttrBool(TFE_Op *op, const char *name, unsigned char value) {
  remember(op, set(op, name, ATTR(B, b, value != 0)));
}

void TFE_OpSetAttrInt(TFE_Op *op, const char *name, int64_t value) {
  remember(op, set(op, name, ATTR(I, i, value)));
}

void TFE_OpSetAttrFloat(TFE_Op *op, const char *name, float value) {
  remember(op, set(op, name, ATTR(F, f, value)));
}

void TFE_OpSetAttrType(TFE_Op *op, const char *name, tfrt_dtype value) {
  remember(op, set(op, name, ATTR(TYPE, type, (int32_t)value)));
}

void TFE_OpSetAttrString(TFE_Op *op, const char *name, const void *value, size_t size) {
  remember(op, set(op, name, ATTR(S, s, bytes_of(value, size))));
}

void TFE_OpSetAttrIntList(TFE_Op *op, const char *name, const int64_t *values, int count) {
  remember(op, set(op, name, LIST(i, (int64_t *)values, count)));
}

void TFE_OpSetAttrFloatList(TFE_Op *op, const char *name, const float *values, int count) {
  remember(op, set(op, name, LIST(f, (float *)values, count)));
}

void TFE_OpSetAttrTypeList(TFE_Op *op, const char *name, const tfrt_dtype *values, int count) {
  remember(op, set(op, name, LIST(type, (int32_t *)values, count)));
}

void TFE_OpSetAttrBoolList(TFE_Op *op, const char *name, const unsigned char *values, int count) {
  protobuf_c_boolean *flags;
  tfrt_status status = NEW(flags, count);
  for (int i = 0; !status && i < count; i++) flags[i] = values[i] != 0;
  remember(op, status ? status : set(op, name, LIST(b, flags, count)));
  free(flags);
}

void TFE_OpSetAttrStringList(TFE_Op *op, const char *name, const void *const *values,
                             const size_t *sizes, int count) {
  ProtobufCBinaryData *strings;
  tfrt_status status = NEW(strings, count);
  for (int i = 0; !status && i < count; i++) strings[i] = bytes_of(values[i], sizes[i]);
  remember(op, status ? status : set(op, name, LIST(s, strings, count)));
  free(strings);
}

/* Shapes and tensors */

/* One block, for `free`: the message, the pointers to its dims, and those. A negative rank is
 * unknown. */
static tfrt_status make_shape(const int64_t *dims, int rank, Compat__Shape **out_shape) {
  size_t count = rank > 0 ? (size_t)rank : 0;
  Compat__Shape *shape = *out_shape =
      malloc(sizeof *shape + count * (sizeof(void *) + sizeof(Compat__Shape__Dim)));
  if (!shape) return compat_out_of_memory();
  compat__shape__init(shape);
  shape->unknown_rank = rank < 0;
  shape->n_dim = count;
  shape->dim = (Compat__Shape__Dim **)(shape + 1);
  for (size_t i = 0; i < count; i++) {
    shape->dim[i] = (Compat__Shape__Dim *)(shape->dim + count) + i;
    compat__shape__dim__init(shape->dim[i]);
    shape->dim[i]->size = dims[i];
  }
  return NULL;
}

void TFE_OpSetAttrShape(TFE_Op *op, const char *name, const int64_t *dims, int rank,
                        TF_Status *status) {
  Compat__Shape *shape;
  tfrt_status error = make_shape(dims, rank, &shape);
  compat_report(status, error ? error : set(op, name, ATTR(SHAPE, shape, shape)));
  free(shape);
}

void TFE_OpSetAttrShapeList(TFE_Op *op, const char *name, const int64_t **dims, const int *ranks,
                            int count, TF_Status *status) {
  Compat__Shape **shapes;
  tfrt_status error = NEW(shapes, count);
  for (int i = 0; !error && i < count; i++) error = make_shape(dims[i], ranks[i], &shapes[i]);
  compat_report(status, error ? error : set(op, name, LIST(shape, shapes, count)));
  for (int i = 0; shapes && i < count; i++) free(shapes[i]);
  free(shapes);
}

static tfrt_status describe_tensor(const TF_Tensor *tensor, Compat__Tensor *proto) {
  REQUIRE(tensor, "the tensor is NULL");
  proto->dtype = (int32_t)tensor->dtype;
  TRY(make_shape(tensor->dims, tensor->rank, &proto->tensor_shape));
  if (tensor->dtype != TFRT_STRING) {
    proto->tensor_content = bytes_of(TF_TensorData(tensor), TF_TensorByteSize(tensor));
    return NULL;
  }
  TRY(NEW(proto->string_val, tensor->count));
  proto->n_string_val = tensor->count;
  const TF_TString *strings = TF_TensorData(tensor);
  for (size_t i = 0; i < tensor->count; i++) {
    proto->string_val[i] =
        bytes_of(TF_StringGetDataPointer(&strings[i]), TF_StringGetSize(&strings[i]));
  }
  return NULL;
}

void TFE_OpSetAttrTensor(TFE_Op *op, const char *name, TF_Tensor *value, TF_Status *status) {
  Compat__Tensor proto = COMPAT__TENSOR__INIT;
  tfrt_status error = describe_tensor(value, &proto);
  compat_report(status, error ? error : set(op, name, ATTR(TENSOR, tensor, &proto)));
  free(proto.tensor_shape);
  free(proto.string_val);
}
