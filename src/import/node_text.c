/* Parses the NodeDefs, shapes and tensors that turn up inside other text. */
#include "import/node_text.h"

#include "import/proto/convert.h"

tfrt_status tfrt_parse_node_text(tfrt_module *module, tfrt_bytes text, tfrt_node_text *out_node) {
  Tfrt__NodeDef *node;
  TFRT_TRY(tfrt_proto_unpack_text(&module->arena, &tfrt__node_def__descriptor, text, &node));
  out_node->op = node->op;
  out_node->name = node->name;
  return tfrt_convert_attrs(&module->arena, node->attr, node->n_attr, &out_node->attrs);
}

tfrt_status tfrt_parse_shape_text(tfrt_module *module, tfrt_bytes text, tfrt_attr *out_shape) {
  Tfrt__TensorShapeProto *shape;
  TFRT_TRY(
      tfrt_proto_unpack_text(&module->arena, &tfrt__tensor_shape_proto__descriptor, text, &shape));
  *out_shape = tfrt_shape_attr(-1, NULL);
  return tfrt_convert_shape(&module->arena, shape, &out_shape->type);
}

static tfrt_status parse_tensor(tfrt_module *module, tfrt_bytes bytes, bool is_text,
                                tfrt_tensor **out_tensor) {
  tfrt_arena scratch = tfrt_arena_make(module->arena.memory);
  Tfrt__TensorProto *proto;
  tfrt_status status = (is_text ? tfrt_proto_unpack_text : tfrt_proto_unpack)(
      &scratch, &tfrt__tensor_proto__descriptor, bytes, &proto);
  if (!status) status = tfrt_convert_tensor(&module->arena, proto, out_tensor);
  tfrt_arena_deinit(&scratch);
  return status;
}

tfrt_status tfrt_parse_tensor_text(tfrt_module *module, tfrt_bytes text, tfrt_tensor **out_tensor) {
  return parse_tensor(module, text, true, out_tensor);
}

tfrt_status tfrt_parse_tensor_binary(tfrt_module *module, tfrt_bytes bytes,
                                     tfrt_tensor **out_tensor) {
  return parse_tensor(module, bytes, false, out_tensor);
}
