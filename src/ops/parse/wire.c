/* Protobuf fields of any wire type and length. */
#include "ops/parse/wire.h"

bool tfrt_wire_any_field(tfrt_bytes *rest, uint64_t *out_tag, tfrt_bytes *out_value) {
  uint64_t size;
  if (!tfrt_take_varint(rest, out_tag)) return false;
  tfrt_bytes after = *rest;
  switch (*out_tag & 7) {
    case TFRT_WIRE_FIXED64: size = 8; break;
    case TFRT_WIRE_FIXED32: size = 4; break;
    case TFRT_WIRE_BYTES:
      if (!tfrt_take_varint(rest, &size)) return false;
      break;
    case TFRT_WIRE_VARINT:
      if (!tfrt_take_varint(&after, &size)) return false;
      size = rest->size - after.size;
      break;
    default: return false;
  }
  if (size > rest->size) return false;
  *out_value = (tfrt_bytes){rest->data, size};
  *rest = (tfrt_bytes){rest->data + size, rest->size - size};
  return true;
}
