/* The reverse of node_text.h: TensorFlow's messages, to go inside MLIR text. */
#pragma once

#include "base/text.h"
#include "ir/ir.h"

/* Appends a "tf." op as a NodeDef in protobuf's text format, without its hints. */
tfrt_status tfrt_write_node_text(const tfrt_op *op, tfrt_text *out);

/* These append a TensorProto. Resources and variants have no contents. */
void tfrt_write_tensor_text(const tfrt_tensor *tensor, tfrt_text *out);
void tfrt_write_tensor_binary(const tfrt_tensor *tensor, tfrt_text *out);
