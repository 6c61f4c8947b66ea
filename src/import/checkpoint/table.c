/* Reads a table: blocks of entries that share prefixes, an index of the blocks, and a footer. */
#include "import/checkpoint/table.h"

#include "import/checkpoint/crc32c.h"
#include "import/proto/unpack.h"

enum { FOOTER_SIZE = 48, TRAILER_SIZE = 5, PLAIN = 0, SNAPPY = 1, MAX_KEY = 64 * 1024 };

/* Keys share their beginnings. TensorFlow writes every 16th in full, which bounds what they grow
 * to. */
enum { MAX_KEY_GROWTH = 64 };

typedef struct {
  tfrt_arena *arena;
  tfrt_bytes file;
  uint64_t end_of_last_block, key_bytes;
} table_reader;

/* The entries of the block whose handle begins `handle`. */
static tfrt_status read_block(const table_reader *table, tfrt_bytes handle, uint64_t *position,
                              tfrt_bytes *out_entries) {
  uint64_t offset, size;
  tfrt_bytes rest = table->file, skipped, block, trailer;
  if (!tfrt_take_varint(&handle, &offset) || !tfrt_take_varint(&handle, &size) ||
      offset < *position || !tfrt_take_bytes(&rest, offset, &skipped) ||
      !tfrt_take_bytes(&rest, size, &block) || !tfrt_take_bytes(&rest, TRAILER_SIZE, &trailer)) {
    return tfrt_damaged("a block lies outside the file, or out of order");
  }
  *position = offset + size;
  uint32_t crc = tfrt_crc32c_mask(tfrt_crc32c(0, block.data, block.size + 1));
  if (crc != tfrt_little_endian(trailer.data + 1, 4)) {
    return tfrt_damaged("the checksum of a block does not match");
  }
  if (trailer.data[0] == SNAPPY) {
    TFRT_TRY(tfrt_snappy_decode(table->arena, block, &block));
  } else if (trailer.data[0] != PLAIN) {
    return tfrt_damaged("a block has an unknown compression");
  }
  /* It ends with the offsets of its restart points, and their count. */
  uint64_t restarts = block.size < 4 ? 0 : tfrt_little_endian(block.data + block.size - 4, 4);
  if (4 * (restarts + 1) > block.size) return tfrt_damaged("a block is too short");
  *out_entries = (tfrt_bytes){block.data, block.size - 4 * (restarts + 1)};
  return NULL;
}

/* Takes an entry off `entries`. `key` is the one before it, and becomes its own. */
static tfrt_status take_entry(table_reader *table, tfrt_bytes *entries, tfrt_bytes *key,
                              tfrt_bytes *out_value) {
  uint64_t shared, fresh_size, value_size;
  tfrt_bytes fresh;
  if (!tfrt_take_varint(entries, &shared) || !tfrt_take_varint(entries, &fresh_size) ||
      !tfrt_take_varint(entries, &value_size) || shared > key->size ||
      !tfrt_take_bytes(entries, fresh_size, &fresh) ||
      !tfrt_take_bytes(entries, value_size, out_value) || shared + fresh.size > MAX_KEY) {
    return tfrt_damaged("an entry is damaged");
  }
  table->key_bytes += shared + fresh.size;
  if (table->key_bytes / MAX_KEY_GROWTH > table->file.size) {
    return tfrt_damaged("its keys stand for over %d times the file", MAX_KEY_GROWTH);
  }
  char *whole;
  TFRT_TRY(TFRT_ARENA_NEW(table->arena, whole, shared + fresh.size));
  tfrt_copy(whole, key->data, shared);
  tfrt_copy(whole + shared, fresh.data, fresh.size);
  *key = (tfrt_bytes){whole, shared + fresh.size};
  return NULL;
}

static tfrt_status add_block(table_reader *table, tfrt_bytes handle, tfrt_map *map) {
  tfrt_bytes entries = {0}, key = {0};
  TFRT_TRY(read_block(table, handle, &table->end_of_last_block, &entries));
  while (entries.size > 0) {
    tfrt_bytes *value;
    TFRT_TRY(TFRT_ARENA_NEW(table->arena, value, 1));
    TFRT_TRY(take_entry(table, &entries, &key, value));
    TFRT_TRY(tfrt_map_put(map, table->arena, key, value));
  }
  return NULL;
}

tfrt_status tfrt_table_read(tfrt_arena *arena, tfrt_bytes file, tfrt_map *entries) {
  static const char magic[] = "\x57\xFB\x80\x8B\x24\x75\x47\xDB";
  if (file.size < FOOTER_SIZE || memcmp(file.data + file.size - 8, magic, 8) != 0) {
    return tfrt_damaged("this is no checkpoint index, or it is cut off");
  }
  table_reader table = {arena, file};
  tfrt_bytes footer = {file.data + file.size - FOOTER_SIZE, FOOTER_SIZE - 8};
  uint64_t meta_offset, meta_size;
  if (!tfrt_take_varint(&footer, &meta_offset) || !tfrt_take_varint(&footer, &meta_size)) {
    return tfrt_damaged("the footer is damaged");
  }
  tfrt_bytes blocks = {0}, key = {0}, handle = {0};
  TFRT_TRY(read_block(&table, footer, &(uint64_t){0}, &blocks));
  while (blocks.size > 0) {
    TFRT_TRY(take_entry(&table, &blocks, &key, &handle));
    TFRT_TRY(add_block(&table, handle, entries));
  }
  return NULL;
}
