/* Opens a checkpoint's index, and reads whole tensors from its data files. */
#include "base/byte_order.h"
#include "base/file.h"
#include "executor/prefault.h"
#include "import/checkpoint/bundle.h"
#include "import/checkpoint/crc32c.h"
#include "import/format.h"

enum { READER_VERSION = 1, CHUNK = 256 * 1024, PREFAULTED = 64 * CHUNK, LFS_POINTER_LIMIT = 256 };

/* The index */

static void destroy(tfrt_object *object) {
  tfrt_checkpoint *checkpoint = (tfrt_checkpoint *)object;
  tfrt_arena_deinit(&checkpoint->arena);
  tfrt_free(checkpoint);
}

static const tfrt_object_class checkpoint_class = {"checkpoint", destroy};

tfrt_checkpoint *tfrt_checkpoint_retain(tfrt_checkpoint *checkpoint) {
  return (tfrt_checkpoint *)tfrt_object_retain((tfrt_object *)checkpoint);
}

void tfrt_checkpoint_release(tfrt_checkpoint *checkpoint) {
  tfrt_object_release((tfrt_object *)checkpoint);
}

static tfrt_status parse_index(tfrt_checkpoint *checkpoint, tfrt_bytes contents) {
  TFRT_TRY(tfrt_refuse_lfs_pointer(contents));
  TFRT_TRY(tfrt_table_read(&checkpoint->arena, contents, &checkpoint->entries));
  const tfrt_bytes *packed = tfrt_map_get(&checkpoint->entries, tfrt_bytes_of(""));
  if (!packed) return tfrt_damaged("the index has no header");
  Tfrt__BundleHeaderProto *header;
  TFRT_TRY(tfrt_proto_unpack(&checkpoint->arena, &tfrt__bundle_header_proto__descriptor, *packed,
                             (void *)&header));
  TFRT_REQUIRE(!header->version || header->version->min_consumer <= READER_VERSION,
               "the checkpoint needs a reader of version %d; this is version %d",
               header->version->min_consumer, READER_VERSION);
  checkpoint->shard_count = header->num_shards;
  checkpoint->is_big_endian = header->endianness == 1;
  return NULL;
}

static tfrt_status read_index(tfrt_checkpoint *checkpoint, const char *prefix) {
  tfrt_arena *arena = &checkpoint->arena;
  const char *path = checkpoint->index_path = tfrt_arena_format(arena, "%s.index", prefix);
  checkpoint->prefix = tfrt_arena_copy(arena, prefix, strlen(prefix));
  if (!path || !checkpoint->prefix) return tfrt_out_of_memory();
  (void)stat(path, &checkpoint->index_state); /* Where this fails, so does the reading. */
  tfrt_bytes contents;
  TFRT_TRY(tfrt_file_read_all(arena, path, &contents));
  return tfrt_status_annotate(parse_index(checkpoint, contents), "'%s'", path);
}

tfrt_status tfrt_checkpoint_open(tfrt_memory *memory, tfrt_executor *executor, const char *prefix,
                                 tfrt_checkpoint **out_checkpoint) {
  tfrt_checkpoint *checkpoint = tfrt_allocate_zeroed(memory, 1, sizeof *checkpoint);
  *out_checkpoint = NULL;
  if (!checkpoint) return tfrt_out_of_memory();
  tfrt_object_init(&checkpoint->object, &checkpoint_class);
  checkpoint->arena = tfrt_arena_make(memory);
  checkpoint->executor = executor;
  tfrt_status status = read_index(checkpoint, prefix);
  if (status) {
    tfrt_checkpoint_release(checkpoint);
  } else {
    *out_checkpoint = checkpoint;
  }
  return status;
}

void tfrt_checkpoint_check_paths(tfrt_checkpoint *checkpoint, tfrt_path_check_fn *check,
                                 const void *argument) {
  checkpoint->check_path = check;
  checkpoint->check_argument = argument;
}

bool tfrt_checkpoint_is_current(const tfrt_checkpoint *checkpoint, const char *prefix) {
  const struct stat *then = &checkpoint->index_state;
  struct stat now;
  return strcmp(checkpoint->prefix, prefix) == 0 && stat(checkpoint->index_path, &now) == 0 &&
         now.st_ino == then->st_ino && now.st_size == then->st_size &&
         now.st_mtim.tv_sec == then->st_mtim.tv_sec && now.st_mtim.tv_nsec == then->st_mtim.tv_nsec;
}

tfrt_status tfrt_bundle_find(tfrt_bundle_read *read, tfrt_bytes key,
                             Tfrt__BundleEntryProto **out_entry, tfrt_shape *out_shape) {
  const tfrt_bytes *packed = key.size ? tfrt_map_get(&read->checkpoint->entries, key) : NULL;
  if (!packed) return tfrt_status_create(TFRT_NOT_FOUND, "it is not in the checkpoint");
  TFRT_TRY(tfrt_proto_unpack(&read->scratch, &tfrt__bundle_entry_proto__descriptor, *packed,
                             (void *)out_entry));
  tfrt_dtype dtype;
  TFRT_TRY(tfrt_convert_dtype((*out_entry)->dtype, &dtype));
  TFRT_REQUIRE(dtype == read->dtype, "it is stored as %s; expected %s", tfrt_dtype_name(dtype),
               tfrt_dtype_name(read->dtype));
  if (!tfrt_dtype_in(dtype, TFRT_PLAIN_TYPES | TFRT_ONLY(TFRT_STRING))) {
    return tfrt_status_create(TFRT_UNIMPLEMENTED, "a %s tensor cannot be restored",
                              tfrt_dtype_name(dtype));
  }
  return tfrt_convert_known_shape((*out_entry)->shape, out_shape, &(int64_t){0});
}

/* The data files */

static tfrt_status check_crc(const tfrt_file *file, uint32_t crc, uint32_t stored) {
  if (tfrt_crc32c_mask(crc) == stored) return NULL;
  return tfrt_damaged("'%s' is damaged: a checksum does not match", file->path);
}

/* In chunks, so that the checksum finds each in the cache. Workers ready the memory, a little at a
 * time since other models may need them, but never wait for a disk. */
static tfrt_status read_numbers(const tfrt_bundle_read *read, const tfrt_file *file,
                                const Tfrt__BundleEntryProto *entry, tfrt_tensor *tensor) {
  tfrt_executor *executor = read->checkpoint->executor;
  char *data = tensor->data;
  size_t total = tfrt_tensor_size(tensor);
  uint32_t crc = 0;
  for (size_t done = 0; done < total; done += CHUNK) {
    if (executor && done % PREFAULTED == 0)
      tfrt_prefault(executor, data + done, TFRT_MIN(total - done, PREFAULTED));
    size_t size = TFRT_MIN(total - done, CHUNK);
    TFRT_TRY(tfrt_file_read_at(file, (uint64_t)entry->offset + done, data + done, size));
    crc = tfrt_crc32c(crc, data + done, size);
  }
  TFRT_TRY(check_crc(file, crc, entry->crc32c));
  if (total && read->checkpoint->is_big_endian) {
    size_t parts = tfrt_dtype_in(read->dtype, TFRT_COMPLEX_TYPES) ? 2 : 1;
    tfrt_swap_bytes(data, total, tfrt_element_size(read->dtype) / parts);
  }
  for (size_t i = 0; read->dtype == TFRT_BOOL && i < total; i++) data[i] = (char)(data[i] != 0);
  return NULL;
}

/* The lengths, a checksum of those, and the bytes. In a checksum a length has a fixed width. */
static tfrt_status read_strings(tfrt_bundle_read *read, const tfrt_file *file,
                                const Tfrt__BundleEntryProto *entry, tfrt_tensor *tensor) {
  char *stored;
  TFRT_TRY(TFRT_ARENA_NEW(&read->scratch, stored, (size_t)entry->size));
  TFRT_TRY(tfrt_file_read_at(file, (uint64_t)entry->offset, stored, (size_t)entry->size));
  tfrt_bytes rest = {stored, (size_t)entry->size}, lengths_crc, *strings = tensor->data;
  uint32_t crc = 0;
  bool is_sound = true;
  for (int64_t i = 0; is_sound && i < tensor->count; i++) {
    uint64_t length;
    is_sound = tfrt_take_varint(&rest, &length);
    strings[i].size = length;
    size_t width = length > UINT32_MAX ? 8 : 4;
    if (read->checkpoint->is_big_endian) tfrt_swap_bytes((char *)&length, width, width);
    crc = tfrt_crc32c(crc, &length, width);
  }
  crc = tfrt_crc32c(crc, rest.data, rest.size);
  is_sound = is_sound && tfrt_take_bytes(&rest, 4, &lengths_crc);
  for (int64_t i = 0; is_sound && i < tensor->count; i++) {
    is_sound = tfrt_take_bytes(&rest, strings[i].size, &strings[i]);
  }
  if (!is_sound) return tfrt_damaged("'%s' is damaged: strings are cut off", file->path);
  return check_crc(file, crc, entry->crc32c);
}

static tfrt_status check_extent(const tfrt_bundle_read *read, const tfrt_file *file,
                                const Tfrt__BundleEntryProto *entry, const tfrt_shape *shape) {
  char start[LFS_POINTER_LIMIT];
  if (file->size < sizeof start) {
    TFRT_TRY(tfrt_file_read_at(file, 0, start, file->size));
    TFRT_TRY(tfrt_status_annotate(tfrt_refuse_lfs_pointer((tfrt_bytes){start, file->size}), "'%s'",
                                  file->path));
  }
  int64_t count = tfrt_dims_product(shape->dims, 0, shape->rank);
  int64_t element_size = (int64_t)tfrt_element_size(read->dtype);
  bool fits = read->dtype == TFRT_STRING
                  ? entry->size >= count
                  : entry->size % element_size == 0 && entry->size / element_size == count;
  if (!fits || entry->offset < 0) {
    return tfrt_damaged("%lld bytes at offset %lld cannot hold the shape %s",
                        (long long)entry->size, (long long)entry->offset, TFRT_SHAPE_TEXT(shape));
  }
  uint64_t end = (uint64_t)entry->offset + (uint64_t)entry->size;
  if (end <= file->size) return NULL;
  return tfrt_status_create(TFRT_OUT_OF_RANGE,
                            "'%s' is cut off: it has %llu bytes; expected %llu or more", file->path,
                            (unsigned long long)file->size, (unsigned long long)end);
}

tfrt_status tfrt_bundle_read_whole(tfrt_bundle_read *read, const Tfrt__BundleEntryProto *entry,
                                   const tfrt_shape *shape, tfrt_tensor **out_tensor) {
  const tfrt_checkpoint *checkpoint = read->checkpoint;
  *out_tensor = NULL;
  const char *path = tfrt_arena_format(&read->scratch, "%s.data-%05d-of-%05d", checkpoint->prefix,
                                       entry->shard_id, checkpoint->shard_count);
  if (!path) return tfrt_out_of_memory();
  if (checkpoint->check_path) TFRT_TRY(checkpoint->check_path(checkpoint->check_argument, path));
  tfrt_file file;
  TFRT_TRY(tfrt_file_open(&file, path));
  tfrt_status status = check_extent(read, &file, entry, shape);
  if (!status) {
    status =
        tfrt_tensor_allocate_lasting(read->pool, read->dtype, shape->rank, shape->dims, out_tensor);
  }
  if (!status) {
    status = read->dtype == TFRT_STRING ? read_strings(read, &file, entry, *out_tensor)
                                        : read_numbers(read, &file, entry, *out_tensor);
  }
  tfrt_file_close(&file);
  return status;
}

static tfrt_status read_tensor(tfrt_bundle_read *read, tfrt_bytes key, tfrt_bytes slice,
                               tfrt_tensor **out_tensor) {
  Tfrt__BundleEntryProto *entry;
  tfrt_shape shape;
  TFRT_TRY(tfrt_bundle_find(read, key, &entry, &shape));
  TFRT_TRY(slice.size || entry->n_slices
               ? tfrt_bundle_read_slice(read, key, entry, &shape, slice, out_tensor)
               : tfrt_bundle_read_whole(read, entry, &shape, out_tensor));
  return tfrt_tensor_seal(read->pool, *out_tensor);
}

tfrt_status tfrt_checkpoint_read(const tfrt_checkpoint *checkpoint, tfrt_pool *pool, tfrt_bytes key,
                                 tfrt_bytes slice, tfrt_dtype dtype, tfrt_tensor **out_tensor) {
  *out_tensor = NULL;
  tfrt_bundle_read read = {checkpoint, pool, tfrt_arena_make(pool->memory), dtype};
  tfrt_status status = read_tensor(&read, key, slice, out_tensor);
  tfrt_arena_deinit(&read.scratch);
  if (!status) return NULL;
  tfrt_tensor_release(*out_tensor);
  *out_tensor = NULL;
  return tfrt_status_annotate(status, "'%.*s' of '%s'", TFRT_BYTES_ARGS(key),
                              checkpoint->index_path);
}
