/* Builds the table of feature keys. */
#include "ops/parse/key_table.h"

/* At most a quarter of the slots are used, so that most searches look at one. */
static unsigned slot_bits(size_t count) { return 64 - (unsigned)__builtin_clzll(4 * count + 1); }

size_t tfrt_key_table_size(size_t count) {
  return (sizeof(tfrt_key_slot) << slot_bits(count)) +
         count * (sizeof(tfrt_bytes) + sizeof(size_t));
}

void tfrt_key_table_init(tfrt_key_table *table, void *memory, size_t count) {
  table->slots = memset(memory, 0, tfrt_key_table_size(count));
  table->shift = 64 - slot_bits(count);
  table->keys = (void *)(table->slots + ((size_t)1 << slot_bits(count)));
  table->columns = (void *)(table->keys + count);
}

void tfrt_key_table_index(tfrt_key_table *table, const tfrt_feature *features, size_t count) {
  for (size_t i = 0; i < count; i++) {
    tfrt_key_slot *slot = tfrt_key_table_find(table, table->keys[i], features[i].is_list);
    if (!slot->size) {
      *slot = tfrt_key_summary(table->keys[i], features[i].is_list);
      slot->column = (uint32_t)i;
    }
    table->columns[i] = slot->column;
  }
}
