/* TensorFlow's messages where they turn up inside other text. The results are in the module. */
#pragma once

#include "ir/ir.h"

typedef struct {
  const char *op, *name; /* "MatMul", and the node's own name. */
  tfrt_dict attrs;       /* As written, without those that begin with '_'. */
} tfrt_node_text;

/* A NodeDef in protobuf's text format. */
tfrt_status tfrt_parse_node_text(tfrt_module *module, tfrt_bytes text, tfrt_node_text *out_node);

/* A TensorShapeProto in the text format, as a SHAPE attribute. */
tfrt_status tfrt_parse_shape_text(tfrt_module *module, tfrt_bytes text, tfrt_attr *out_shape);

/* A TensorProto in the text or the binary format. The module holds the tensor. */
tfrt_status tfrt_parse_tensor_text(tfrt_module *module, tfrt_bytes text, tfrt_tensor **out_tensor);
tfrt_status tfrt_parse_tensor_binary(tfrt_module *module, tfrt_bytes bytes,
                                     tfrt_tensor **out_tensor);
