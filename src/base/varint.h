/* Protobuf's integers of variable length. Inline, since a tf.Example has one for each value. */
#pragma once

#include "base/bytes.h"

/* Takes a varint off the front of `rest`. False, with the value 0, if there is no whole one. */
static inline bool tfrt_take_varint(tfrt_bytes *rest, uint64_t *out_value) {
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
  *out_value = 0;
  return false;
}
