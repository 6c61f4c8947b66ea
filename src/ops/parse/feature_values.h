/* Decodes the values of one tf.train.Feature message. */
#pragma once

#include "ops/parse/wire.h"
#include "tensor/dtype.h"

enum { TFRT_FEATURE_DAMAGED = -1, TFRT_FEATURE_OF_OTHER_KIND = -2 };

/* The tag of the list that holds a dtype: string, float32 or int64. */
static inline uint8_t tfrt_feature_tag(tfrt_dtype dtype) {
  return TFRT_WIRE_TAG(dtype == TFRT_STRING ? 1 : dtype == TFRT_FLOAT32 ? 2 : 3, TFRT_WIRE_BYTES);
}

/* Returns the number of values, or one of the two faults, and stores the first `room` of them.
 * Strings point into the message. */
int64_t tfrt_feature_values(tfrt_bytes feature, tfrt_dtype dtype, void *values, int64_t room);

/* Stores the value of a short message that holds just one, as protobuf's libraries write it.
 * False says nothing about the message. */
static TFRT_ALWAYS_INLINE bool tfrt_feature_single_value(tfrt_bytes feature, tfrt_dtype dtype,
                                                         void *value) {
  uint32_t header, size = (uint32_t)feature.size;
  if (feature.size < 4 || feature.size >= 128) return false;
  memcpy(&header, feature.data, 4);
  uint32_t expected = tfrt_feature_tag(dtype) | (size - 2) << 8 |
                      TFRT_WIRE_TAG(1, TFRT_WIRE_BYTES) << 16 | (size - 4) << 24;
  if (header != expected) return false;
  tfrt_bytes payload = {feature.data + 4, size - 4};
  if (dtype == TFRT_INT64) return tfrt_take_varint(&payload, value) && !payload.size;
  if (dtype == TFRT_STRING) {
    *(tfrt_bytes *)value = payload;
    return true;
  }
  if (payload.size != sizeof(float)) return false;
  memcpy(value, payload.data, sizeof(float));
  return true;
}
