/* Decodes lists of strings, floats and integers, packed or not. */
#include "ops/parse/feature_values.h"

static int64_t add_floats(tfrt_bytes field, float *values, int64_t count, int64_t room) {
  if (field.size % sizeof(float)) return TFRT_FEATURE_DAMAGED;
  int64_t added = (int64_t)(field.size / sizeof(float));
  if (count < room)
    memcpy(values + count, field.data, (size_t)TFRT_MIN(added, room - count) * sizeof(float));
  return count + added;
}

static int64_t add_integers(tfrt_bytes field, uint64_t *values, int64_t count, int64_t room) {
  for (uint64_t value; field.size; count++) {
    if (!tfrt_take_varint(&field, &value)) return TFRT_FEATURE_DAMAGED;
    if (count < room) values[count] = value;
  }
  return count;
}

int64_t tfrt_feature_values(tfrt_bytes feature, tfrt_dtype dtype, void *values, int64_t room) {
  if (!feature.size) return 0;
  uint64_t tag;
  tfrt_bytes list, field;
  if (!tfrt_wire_field(&feature, &tag, &list)) return TFRT_FEATURE_DAMAGED;
  if (tag != tfrt_feature_tag(dtype)) return TFRT_FEATURE_OF_OTHER_KIND;
  unsigned unpacked = dtype == TFRT_FLOAT32 ? TFRT_WIRE_FIXED32
                      : dtype == TFRT_INT64 ? TFRT_WIRE_VARINT
                                            : TFRT_WIRE_BYTES;
  int64_t count = 0;
  while (list.size && count >= 0) {
    if (!tfrt_wire_field(&list, &tag, &field)) return TFRT_FEATURE_DAMAGED;
    if (tag != TFRT_WIRE_TAG(1, TFRT_WIRE_BYTES) && tag != TFRT_WIRE_TAG(1, unpacked))
      return TFRT_FEATURE_DAMAGED;
    if (dtype == TFRT_FLOAT32) {
      count = add_floats(field, values, count, room);
    } else if (dtype == TFRT_INT64) {
      count = add_integers(field, values, count, room);
    } else if (count++ < room) {
      ((tfrt_bytes *)values)[count - 1] = field;
    }
  }
  return count;
}
