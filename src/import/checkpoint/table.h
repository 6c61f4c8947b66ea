/* The sorted table of keys and values that a checkpoint's index is. */
#pragma once

#include "base/map.h"

/* Puts each key in `entries`, with a tfrt_bytes for its value. They are in `arena`, or in `file`.
 * Fails with DATA_LOSS. */
tfrt_status tfrt_table_read(tfrt_arena *arena, tfrt_bytes file, tfrt_map *entries);

/* Decodes Snappy's raw format. Fails with DATA_LOSS. */
tfrt_status tfrt_snappy_decode(tfrt_arena *arena, tfrt_bytes packed, tfrt_bytes *out_plain);

/* A little-endian number of up to four bytes. */
static inline uint32_t tfrt_little_endian(const char *data, size_t size) {
  uint32_t value = 0;
  memcpy(&value, data, size);
  return value;
}
