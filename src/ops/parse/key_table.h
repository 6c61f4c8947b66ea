/* A hash table of feature keys, in which a key of up to 16 bytes is compared as two words. */
#pragma once

#include "ops/parse/example.h"

typedef struct tfrt_key_slot {
  uint64_t words[2];
  size_t size; /* Plus one, so that 0 is a free slot. */
  uint32_t column;
  bool is_list;
} tfrt_key_slot;

/* Bytes for the table of that many features. */
size_t tfrt_key_table_size(size_t count);

/* Lays a table out in `memory`. Fill in its `keys`, and then call tfrt_key_table_index. */
void tfrt_key_table_init(tfrt_key_table *table, void *memory, size_t count);
void tfrt_key_table_index(tfrt_key_table *table, const tfrt_feature *features, size_t count);

static TFRT_ALWAYS_INLINE tfrt_key_slot tfrt_key_summary(tfrt_bytes key, bool is_list) {
  tfrt_key_slot slot = {.size = key.size + 1, .is_list = is_list};
  const uint8_t *bytes = (const uint8_t *)key.data;
  if (key.size > 16) {
    slot.words[0] = tfrt_bytes_hash(key);
  } else if (key.size >= 8) {
    memcpy(&slot.words[0], bytes, 8);
    memcpy(&slot.words[1], bytes + key.size - 8, 8);
  } else if (key.size >= 4) {
    uint32_t first, last;
    memcpy(&first, bytes, 4);
    memcpy(&last, bytes + key.size - 4, 4);
    slot.words[0] = (uint64_t)last << 32 | first;
  } else if (key.size) {
    slot.words[0] =
        (uint64_t)bytes[key.size - 1] << 16 | (uint64_t)bytes[key.size / 2] << 8 | bytes[0];
  }
  return slot;
}

/* The key's slot, or the free one where it belongs. */
static TFRT_ALWAYS_INLINE tfrt_key_slot *tfrt_key_table_find(const tfrt_key_table *table,
                                                             tfrt_bytes key, bool is_list) {
  tfrt_key_slot wanted = tfrt_key_summary(key, is_list);
  uint64_t mixed = (wanted.words[0] ^ wanted.words[1] * 0xC2B2AE3D27D4EB4F) + wanted.size;
  uint64_t hash = (mixed ^ mixed >> 32) * 0x9E3779B97F4A7C15;
  for (;; hash += (uint64_t)1 << table->shift) {
    tfrt_key_slot *slot = &table->slots[hash >> table->shift];
    if (slot->words[0] == wanted.words[0] && slot->words[1] == wanted.words[1] &&
        slot->size == wanted.size && slot->is_list == is_list &&
        (key.size <= 16 || memcmp(key.data, table->keys[slot->column].data, key.size) == 0)) {
      return slot;
    }
    if (!slot->size) return slot;
  }
}
