#include "import/write_node.h"

#include <inttypes.h>

#include "graph.pb-c.h"

static void write_string(tfrt_bytes string, tfrt_text *out) {
  tfrt_text_add(out, "\"");
  for (size_t i = 0; i < string.size; i++) {
    unsigned char byte = (unsigned char)string.data[i];
    if (byte >= ' ' && byte < 127 && byte != '"' && byte != '\\') {
      tfrt_text_append(out, &byte, 1);
    } else {
      tfrt_text_format(out, "\\%03o", byte);
    }
  }
  tfrt_text_add(out, "\"");
}

static const char *dtype_name(tfrt_dtype dtype) {
  return protobuf_c_enum_descriptor_get_value(&tfrt__data_type__descriptor, (int)dtype)->name;
}

static void write_shape(int rank, const int64_t *dims, tfrt_text *out) {
  tfrt_text_add(out, rank < 0 ? "{ unknown_rank: true" : "{");
  for (int i = 0; i < rank; i++) tfrt_text_format(out, " dim { size: %" PRId64 " }", dims[i]);
  tfrt_text_add(out, " }");
}

void tfrt_write_tensor_text(const tfrt_tensor *tensor, tfrt_text *out) {
  tfrt_text_format(out, "dtype: %s tensor_shape ", dtype_name(tensor->dtype));
  write_shape(tensor->rank, tensor->dims, out);
  if (tfrt_dtype_in(tensor->dtype, TFRT_PLAIN_TYPES)) {
    tfrt_text_add(out, " tensor_content: ");
    write_string((tfrt_bytes){tensor->data, tfrt_tensor_size(tensor)}, out);
  }
  for (int64_t i = 0; tensor->dtype == TFRT_STRING && i < tensor->count; i++) {
    tfrt_text_add(out, " string_val: ");
    write_string(((const tfrt_bytes *)tensor->data)[i], out);
  }
}

static tfrt_status write_field(const tfrt_attr *attr, tfrt_text *out) {
  switch (attr->kind) {
    case TFRT_ATTR_BOOL: tfrt_text_add(out, attr->flag ? " b: true" : " b: false"); break;
    case TFRT_ATTR_INT: tfrt_text_format(out, " i: %" PRId64, attr->integer); break;
    case TFRT_ATTR_FLOAT: tfrt_text_format(out, " f: %.9g", (double)(float)attr->real); break;
    case TFRT_ATTR_TYPE: tfrt_text_format(out, " type: %s", dtype_name(attr->type.dtype)); break;
    case TFRT_ATTR_STRING:
      tfrt_text_add(out, " s: ");
      write_string(attr->string, out);
      break;
    case TFRT_ATTR_SHAPE:
      tfrt_text_add(out, " shape ");
      write_shape(attr->type.rank, attr->type.dims, out);
      break;
    case TFRT_ATTR_TENSOR:
      tfrt_text_add(out, " tensor { ");
      tfrt_write_tensor_text(attr->tensor.value, out);
      tfrt_text_add(out, " }");
      break;
    case TFRT_ATTR_SYMBOL:
      tfrt_text_add(out, " func { name: ");
      write_string(tfrt_bytes_of(attr->symbol.name), out);
      tfrt_text_add(out, " }");
      break;
    default:
      return tfrt_invalid("a NodeDef cannot hold a value of kind %s",
                          tfrt_attr_kind_name(attr->kind));
  }
  return NULL;
}

static tfrt_status write_attr(const tfrt_named_attr *attr, tfrt_text *out) {
  tfrt_text_add(out, "attr { key: ");
  write_string(tfrt_bytes_of(attr->name), out);
  bool is_list = attr->value.kind == TFRT_ATTR_LIST;
  tfrt_text_add(out, is_list ? " value { list {" : " value {");
  for (size_t i = 0; i < (is_list ? attr->value.list.count : 1); i++) {
    tfrt_status status = write_field(is_list ? &attr->value.list.items[i] : &attr->value, out);
    if (status) return tfrt_status_annotate(status, "the attribute '%s'", attr->name);
  }
  tfrt_text_add(out, is_list ? " } } }\n" : " } }\n");
  return NULL;
}

tfrt_status tfrt_write_node_text(const tfrt_op *op, tfrt_text *out) {
  tfrt_text_add(out, "name: ");
  write_string(tfrt_bytes_of(op->location.node ? op->location.node : tfrt_op_short_name(op)), out);
  tfrt_text_add(out, "\nop: ");
  write_string(tfrt_bytes_of(tfrt_op_short_name(op)), out);
  tfrt_text_add(out, "\n");
  for (size_t i = 0; i < op->operand_count; i++) tfrt_text_add(out, "input: \"\"\n");
  for (size_t i = 0; i < op->attrs.count; i++) {
    if (!tfrt_attr_is_hint(op->attrs.items[i].name)) TFRT_TRY(write_attr(&op->attrs.items[i], out));
  }
  return tfrt_text_status(out);
}

typedef struct {
  ProtobufCBuffer buffer;
  tfrt_text *text;
} text_buffer;

static void append_to_text(ProtobufCBuffer *buffer, size_t size, const uint8_t *data) {
  tfrt_text_append(TFRT_CONTAINER_OF(buffer, text_buffer, buffer)->text, data, size);
}

void tfrt_write_tensor_binary(const tfrt_tensor *tensor, tfrt_text *out) {
  Tfrt__TensorShapeProto__Dim dims[TFRT_MAX_RANK], *dim_pointers[TFRT_MAX_RANK];
  Tfrt__TensorShapeProto shape = TFRT__TENSOR_SHAPE_PROTO__INIT;
  for (shape.dim = dim_pointers; shape.n_dim < tensor->rank; shape.n_dim++) {
    dim_pointers[shape.n_dim] = &dims[shape.n_dim];
    dims[shape.n_dim] = (Tfrt__TensorShapeProto__Dim)TFRT__TENSOR_SHAPE_PROTO__DIM__INIT;
    dims[shape.n_dim].size = tensor->dims[shape.n_dim];
  }
  text_buffer sink = {{append_to_text}, out};
  Tfrt__TensorProto proto = TFRT__TENSOR_PROTO__INIT;
  proto.dtype = (Tfrt__DataType)tensor->dtype;
  proto.tensor_shape = &shape;
  if (tfrt_dtype_in(tensor->dtype, TFRT_PLAIN_TYPES))
    proto.tensor_content = (ProtobufCBinaryData){tfrt_tensor_size(tensor), tensor->data};
  protobuf_c_message_pack_to_buffer(&proto.base, &sink.buffer);
  /* Messages that follow each other merge, so the strings need no array of their own. */
  for (int64_t i = 0; tensor->dtype == TFRT_STRING && i < tensor->count; i++) {
    tfrt_bytes string = ((const tfrt_bytes *)tensor->data)[i];
    proto = (Tfrt__TensorProto)TFRT__TENSOR_PROTO__INIT;
    proto.n_string_val = 1;
    proto.string_val = &(ProtobufCBinaryData){string.size, (uint8_t *)string.data};
    protobuf_c_message_pack_to_buffer(&proto.base, &sink.buffer);
  }
}
