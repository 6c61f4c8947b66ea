/* Walks protobuf's wire format in place. These are inline since each runs for every feature. */
#pragma once

#include "base/varint.h"

enum { TFRT_WIRE_VARINT = 0, TFRT_WIRE_FIXED64 = 1, TFRT_WIRE_BYTES = 2, TFRT_WIRE_FIXED32 = 5 };

#define TFRT_WIRE_TAG(number, type) ((number) << 3 | (type))

/* Each function takes something off the front of `rest`, or returns false if that is damaged. */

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
