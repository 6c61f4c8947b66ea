/* Walks protobuf's wire format in place. These are inline since each runs for every feature. */
#pragma once

#include "base/bytes.h"

enum { TFRT_WIRE_VARINT = 0, TFRT_WIRE_FIXED64 = 1, TFRT_WIRE_BYTES = 2, TFRT_WIRE_FIXED32 = 5 };

#define TFRT_WIRE_TAG(number, type) ((number) << 3 | (type))

/* Each function takes something off the front of `rest`, or returns false if that is damaged. */

static inline bool tfrt_wire_varint(tfrt_bytes *rest, uint64_t *out_value) {
  uint64_t value = 0;
  for (size_t i = 0; i < rest->size && i < 10; i++) {
    uint8_t byte = (uint8_t)rest->data[i];
    value |= (uint64_t)(byte & 0x7F) << 7 * i;
    if (byte < 0x80) {
      *rest = (tfrt_bytes){rest->data + i + 1, rest->size - i - 1};
      *out_value = value;
      return true;
    }
  }
  return false;
}

/* `out_value` is the field's bytes, without its tag and its length. */
bool tfrt_wire_any_field(tfrt_bytes *rest, uint64_t *out_tag, tfrt_bytes *out_value);

/* The same, and quick for a short message or string. */
static TFRT_ALWAYS_INLINE bool tfrt_wire_field(tfrt_bytes *rest, uint64_t *out_tag,
                                               tfrt_bytes *out_value) {
  const uint8_t *at = (const uint8_t *)rest->data;
  if (TFRT_LIKELY(rest->size >= 2 && (at[0] & 0x87) == TFRT_WIRE_BYTES && at[1] < 0x80 &&
                  at[1] <= rest->size - 2)) {
    *out_tag = at[0];
    *out_value = (tfrt_bytes){rest->data + 2, at[1]};
    *rest = (tfrt_bytes){rest->data + 2 + at[1], rest->size - 2 - at[1]};
    return true;
  }
  /* Copies, so that the caller's variables can stay in registers. */
  tfrt_bytes after = *rest, value = {0};
  uint64_t tag = 0;
  bool is_whole = tfrt_wire_any_field(&after, &tag, &value);
  *rest = after;
  *out_tag = tag;
  *out_value = value;
  return is_whole;
}
