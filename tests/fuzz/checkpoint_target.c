/* Reads every tensor of a checkpoint whose index is the input. A mutation would seldom get past the
 * checksums, so they are mended first. */
#include "api/runtime.h"
#include "base/text.h"
#include "fuzz/support.h"
#include "import/checkpoint/bundle.h"

enum { FOOTER_SIZE = 48, MAGIC_SIZE = 8, TRAILER_SIZE = 5, MOST_ENTRIES = 32 };

static const char magic[] = "\x57\xFB\x80\x8B\x24\x75\x47\xDB";

/* Mends the block that `handle` leads to. Returns it, or nothing if it lies outside the file. */
static tfrt_bytes mend_block(tfrt_text *file, tfrt_bytes handle) {
  uint64_t offset, size;
  if (!tfrt_take_varint(&handle, &offset) || !tfrt_take_varint(&handle, &size) ||
      offset > file->size || size > file->size || offset + size + TRAILER_SIZE > file->size) {
    return (tfrt_bytes){0};
  }
  char *block = file->data + offset;
  uint32_t checksum = fuzz_checksum((tfrt_bytes){block, size + 1});
  memcpy(block + size + 1, &checksum, sizeof checksum);
  return (tfrt_bytes){block, size};
}

static void mend_file(tfrt_text *file) {
  tfrt_bytes footer = {file->data + file->size - FOOTER_SIZE, FOOTER_SIZE}, key, handle;
  uint64_t ignored, key_size, handle_size;
  for (int i = 0; i < 2; i++) (void)tfrt_take_varint(&footer, &ignored);
  tfrt_bytes blocks = mend_block(file, footer);
  while (tfrt_take_varint(&blocks, &ignored) && tfrt_take_varint(&blocks, &key_size) &&
         tfrt_take_varint(&blocks, &handle_size) && tfrt_take_bytes(&blocks, key_size, &key) &&
         tfrt_take_bytes(&blocks, handle_size, &handle)) {
    mend_block(file, handle);
  }
}

/* Always in three bytes, so that the layout below is fixed. */
static void add_varint(tfrt_text *file, size_t number) {
  tfrt_text_append(file, (uint8_t[]){number | 0x80, number >> 7 | 0x80, number >> 14 & 0x7F}, 3);
}

/* `file` is one block and the byte for its compression. In that form, it can change its size. */
static void complete_file(tfrt_text *file) {
  static const char zeros[FOOTER_SIZE];
  size_t block_size = file->size - 1;
  tfrt_text_append(file, zeros, TRAILER_SIZE - 1);
  size_t index_start = file->size;
  tfrt_text_append(file, "\0\0\4\0", 4); /* No key, and a handle that begins with the offset 0. */
  add_varint(file, block_size);
  tfrt_text_append(file, zeros, 4); /* No restart points. */
  size_t index_size = file->size - index_start;
  tfrt_text_append(file, zeros, TRAILER_SIZE);
  size_t magic_start = file->size + FOOTER_SIZE - MAGIC_SIZE;
  tfrt_text_append(file, zeros, 2);
  add_varint(file, index_start);
  add_varint(file, index_size);
  tfrt_text_append(file, zeros, magic_start - file->size);
  tfrt_text_append(file, magic, MAGIC_SIZE);
}

/* Reads all of the tensor, and then the second half of its first dimension. */
static tfrt_status read_entry(const tfrt_checkpoint *checkpoint, tfrt_arena *arena, tfrt_bytes key,
                              tfrt_bytes packed) {
  Tfrt__BundleEntryProto *entry;
  tfrt_dtype dtype;
  TFRT_TRY(tfrt_proto_unpack(arena, &tfrt__bundle_entry_proto__descriptor, packed, (void *)&entry));
  TFRT_TRY(tfrt_convert_dtype(entry->dtype, &dtype));
  tfrt_pool *pool = tfrt_memory_pool(arena->memory);
  tfrt_tensor *whole, *part = NULL;
  TFRT_TRY(tfrt_checkpoint_read(checkpoint, pool, key, tfrt_bytes_of(""), dtype, &whole));
  tfrt_text slice = tfrt_text_make(arena->memory);
  for (int i = 0; i < whole->rank; i++)
    tfrt_text_format(&slice, "%lld ", (long long)whole->dims[i]);
  long long half = whole->rank ? whole->dims[0] / 2 : 0;
  if (whole->rank) tfrt_text_format(&slice, "%lld,%lld", half, half);
  for (int i = 1; i < whole->rank; i++) tfrt_text_add(&slice, ":-");
  tfrt_status status = tfrt_checkpoint_read(checkpoint, pool, key,
                                            tfrt_bytes_of(tfrt_text_string(&slice)), dtype, &part);
  tfrt_text_deinit(&slice);
  tfrt_tensor_release(part);
  tfrt_tensor_release(whole);
  return status;
}

/* Succeeds if any tensor can be read. */
static tfrt_status read_entries(const tfrt_checkpoint *checkpoint) {
  tfrt_arena arena = tfrt_arena_make(checkpoint->arena.memory);
  bool has_read = false;
  for (size_t i = 0, tries = 0; i < checkpoint->entries.capacity && tries < MOST_ENTRIES; i++) {
    const tfrt_map_entry *entry = &checkpoint->entries.entries[i];
    if (!entry->key.size) continue;
    tfrt_status status = read_entry(checkpoint, &arena, entry->key, *(tfrt_bytes *)entry->value);
    has_read |= !status;
    tries++;
    tfrt_status_release(status);
  }
  tfrt_arena_deinit(&arena);
  return has_read ? NULL : tfrt_invalid("no tensor can be read");
}

static tfrt_status run(const fuzz_session *session, tfrt_bytes input) {
  TFRT_REQUIRE(input.size, "the input is empty");
  tfrt_memory *memory = session->runtime->engine.memory;
  tfrt_text file = tfrt_text_make(memory);
  tfrt_text_append(&file, input.data, input.size);
  if (input.size < FOOTER_SIZE ||
      memcmp(input.data + input.size - MAGIC_SIZE, magic, MAGIC_SIZE) != 0) {
    complete_file(&file);
  }
  fuzz_insist_ok(tfrt_text_status(&file));
  mend_file(&file);
  fuzz_write(session, "weights.index", (tfrt_bytes){file.data, file.size});
  tfrt_text_deinit(&file);
  tfrt_checkpoint *checkpoint;
  TFRT_TRY(
      tfrt_checkpoint_open(memory, NULL, fuzz_join(session->folder, "weights").text, &checkpoint));
  tfrt_status status = read_entries(checkpoint);
  tfrt_checkpoint_release(checkpoint);
  return status;
}

static void copy_data_files(const fuzz_session *session) {
  fuzz_copy(session, "weights.data-00000-of-00001", "mlp/variables/variables.data-00000-of-00001");
  fuzz_copy(session, "weights.data-00000-of-00002", "checkpoint/weights.data-00000-of-00002");
  fuzz_copy(session, "weights.data-00001-of-00002", "checkpoint/weights.data-00001-of-00002");
}

const fuzz_target fuzz_checkpoint = {"checkpoint", FUZZ_BYTES, run, copy_data_files};
