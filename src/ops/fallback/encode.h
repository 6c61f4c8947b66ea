/* From the IR to TensorFlow's serialized messages. The results are in `arena`. */
#pragma once

#include "import/proto/unpack.h"
#include "ir/op_def.h"

static inline ProtobufCBinaryData tfrt_proto_data(tfrt_bytes bytes) {
  return (ProtobufCBinaryData){bytes.size, (uint8_t *)bytes.data};
}

tfrt_status tfrt_encode_message(tfrt_arena *arena, const ProtobufCMessage *message,
                                tfrt_bytes *out_bytes);

typedef struct {
  Tfrt__AttrEntry **items;
  size_t count;
} tfrt_encoded_attrs;

/* What a function of the module is called in TensorFlow, in that export. NULL without memory. */
const char *tfrt_exported_name(tfrt_arena *arena, const char *function, int64_t export_number);

/* The names are borrowed. */
tfrt_status tfrt_encode_attrs(tfrt_arena *arena, tfrt_dict attrs, int64_t export_number,
                              tfrt_encoded_attrs *out_attrs);

/* Those of `attrs` that `def` declares and that TensorFlow should see, with room for one more. */
tfrt_status tfrt_declared_attrs(tfrt_arena *arena, const tfrt_op_def *def, tfrt_dict attrs,
                                tfrt_named_attr **out_items, size_t *out_count);
