/* Unpacking protobuf messages into an arena, from the binary or the text format. */
#pragma once

#include "base/arena.h"
#include "base/varint.h"
#include "saved_model.pb-c.h"

#define tfrt_damaged(...) tfrt_status_create(TFRT_DATA_LOSS, __VA_ARGS__)

static inline tfrt_bytes tfrt_proto_bytes(ProtobufCBinaryData data) {
  return (tfrt_bytes){(const char *)data.data, data.len};
}

/* Fails with DATA_LOSS if no message can be so large. */
tfrt_status tfrt_proto_check_size(uint64_t size);

/* `out_message` is the address of a pointer to that type of message, which borrows nothing from
 * `bytes`. Fails with DATA_LOSS. */
tfrt_status tfrt_proto_unpack(tfrt_arena *arena, const ProtobufCMessageDescriptor *type,
                              tfrt_bytes bytes, void *out_message);

/* Likewise. Unknown fields are skipped, and an error has its line and column. */
tfrt_status tfrt_proto_unpack_text(tfrt_arena *arena, const ProtobufCMessageDescriptor *type,
                                   tfrt_bytes text, void *out_message);

/* Empties a field of an unpacked message and, if it was large, frees it ahead of its arena. */
void tfrt_proto_discard(ProtobufCBinaryData *field);

/* Takes `size` bytes off the front of `bytes`. False if they are too few. */
static inline bool tfrt_take_bytes(tfrt_bytes *bytes, uint64_t size, tfrt_bytes *out_taken) {
  if (size > bytes->size) return false;
  *out_taken = (tfrt_bytes){bytes->data, size};
  *bytes = (tfrt_bytes){bytes->data + size, bytes->size - size};
  return true;
}
