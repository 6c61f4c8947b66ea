/* From tensors of keys and values to a table's map, and back. */
#include "resources/table_contents.h"

static void destroy(tfrt_object *object) {
  tfrt_table_contents *contents = (tfrt_table_contents *)object;
  tfrt_key_map_deinit(&contents->map);
  tfrt_tensor_release(contents->layout.empty_key);
  tfrt_tensor_release(contents->layout.deleted_key);
  pthread_rwlock_destroy(&contents->lock);
  tfrt_free(contents);
}

static const tfrt_object_class contents_class = {"table contents", destroy};

tfrt_status tfrt_contents_create(tfrt_memory *memory, const tfrt_table_layout *layout,
                                 tfrt_table_contents **out_contents) {
  tfrt_table_contents *contents = *out_contents = tfrt_allocate_zeroed(memory, 1, sizeof *contents);
  if (!contents) return tfrt_out_of_memory();
  tfrt_object_init(&contents->object, &contents_class);
  contents->layout = *layout;
  if (layout->empty_key) tfrt_tensor_retain(layout->empty_key);
  if (layout->deleted_key) tfrt_tensor_retain(layout->deleted_key);
  contents->is_initialized = layout->kind != TFRT_TABLE_FIXED;
  tfrt_key_map_init(&contents->map, memory, layout->key.dtype == TFRT_STRING || layout->key.rank,
                    layout->value.dtype, (size_t)layout->value.width,
                    layout->kind == TFRT_TABLE_FIXED);
  /* By default, a steady stream of lookups would keep a writer out for good. */
  pthread_rwlockattr_t attributes;
  pthread_rwlockattr_init(&attributes);
  pthread_rwlockattr_setkind_np(&attributes, PTHREAD_RWLOCK_PREFER_WRITER_NONRECURSIVE_NP);
  pthread_rwlock_init(&contents->lock, &attributes);
  pthread_rwlockattr_destroy(&attributes);
  return NULL;
}

static void begin_reading(tfrt_table_contents *contents) {
  if (contents->layout.kind != TFRT_TABLE_FIXED) pthread_rwlock_rdlock(&contents->lock);
}

static void end_reading(tfrt_table_contents *contents) {
  if (contents->layout.kind != TFRT_TABLE_FIXED) pthread_rwlock_unlock(&contents->lock);
}

tfrt_status tfrt_contents_create_like(tfrt_table_contents *model,
                                      tfrt_table_contents **out_contents) {
  begin_reading(model);
  tfrt_table_layout layout = model->layout;
  end_reading(model);
  TFRT_TRY(tfrt_contents_create(model->map.arena.memory, &layout, out_contents));
  (*out_contents)->is_initialized = true;
  return NULL;
}

size_t tfrt_contents_size(tfrt_table_contents *contents) {
  begin_reading(contents);
  size_t size = contents->map.count;
  end_reading(contents);
  return size;
}

/* Checks */

tfrt_status tfrt_contents_check_dtypes(const tfrt_table_contents *contents, tfrt_dtype key_dtype,
                                       tfrt_dtype value_dtype) {
  const tfrt_table_layout *layout = &contents->layout;
  TFRT_REQUIRE(key_dtype == layout->key.dtype && value_dtype == layout->value.dtype,
               "it maps %s to %s, but is used as mapping %s to %s",
               tfrt_dtype_name(layout->key.dtype), tfrt_dtype_name(layout->value.dtype),
               tfrt_dtype_name(key_dtype), tfrt_dtype_name(value_dtype));
  return NULL;
}

/* The shape of the values of `keys`. */
static tfrt_status shape_of_values(const tfrt_table_layout *layout, const tfrt_tensor *keys,
                                   tfrt_shape *out_shape) {
  int outer = keys->rank - layout->key.rank;
  TFRT_REQUIRE(outer >= 0 && (!layout->key.rank || keys->dims[outer] == layout->key.width),
               "its keys are vectors of %lld, but those given have shape %s",
               (long long)layout->key.width, TFRT_SHAPE_TEXT(keys));
  TFRT_REQUIRE(layout->kind != TFRT_TABLE_DENSE || outer < 2 ||
                   tfrt_dims_product(keys->dims, 0, outer) == keys->dims[0],
               "a dense table takes one key or a list of keys, but they have shape %s",
               TFRT_SHAPE_TEXT(keys));
  out_shape->rank = outer;
  for (int i = 0; i < outer; i++) out_shape->dims[i] = keys->dims[i];
  return layout->value.rank ? tfrt_shape_push(out_shape, layout->value.width) : NULL;
}

tfrt_status tfrt_contents_check_pairs(const tfrt_table_contents *contents, const tfrt_tensor *keys,
                                      const tfrt_tensor *values) {
  TFRT_TRY(tfrt_contents_check_dtypes(contents, keys->dtype, values->dtype));
  tfrt_shape shape;
  TFRT_TRY(shape_of_values(&contents->layout, keys, &shape));
  TFRT_REQUIRE(tfrt_dims_equal(shape.rank, shape.dims, values->rank, values->dims),
               "keys of shape %s need values of shape %s, but they have %s", TFRT_SHAPE_TEXT(keys),
               TFRT_SHAPE_TEXT(&shape), TFRT_SHAPE_TEXT(values));
  return NULL;
}

/* Keys */

static bool key_is(const tfrt_tensor *keys, size_t index, const tfrt_tensor *key) {
  if (!key) return false;
  size_t size = tfrt_tensor_size(key);
  const void *row = (const char *)keys->data + index * size;
  if (key->dtype != TFRT_STRING) return memcmp(row, key->data, size) == 0;
  for (int64_t i = 0; i < key->count; i++) {
    if (!tfrt_bytes_equal(((const tfrt_bytes *)row)[i], ((const tfrt_bytes *)key->data)[i])) {
      return false;
    }
  }
  return true;
}

static bool is_reserved(const tfrt_table_layout *layout, const tfrt_tensor *keys, size_t index) {
  return key_is(keys, index, layout->empty_key) || key_is(keys, index, layout->deleted_key);
}

/* A vector of strings as one: the size of each, and then its bytes. */
static tfrt_status join_strings(tfrt_arena *arena, const tfrt_bytes *strings, size_t count,
                                tfrt_bytes *out_joined) {
  size_t size = count * sizeof size;
  for (size_t i = 0; i < count; i++) size += strings[i].size;
  char *next;
  TFRT_TRY(TFRT_ARENA_NEW(arena, next, size));
  *out_joined = (tfrt_bytes){next, size};
  for (size_t i = 0; i < count; i++) {
    memcpy(next, &strings[i].size, sizeof size);
    tfrt_copy(next + sizeof size, strings[i].data, strings[i].size);
    next += sizeof size + strings[i].size;
  }
  return NULL;
}

static void split_strings(const char *joined, size_t count, tfrt_bytes *out_strings) {
  for (size_t i = 0; i < count; i++) {
    size_t size;
    memcpy(&size, joined, sizeof size);
    out_strings[i] = (tfrt_bytes){joined + sizeof size, size};
    joined += sizeof size + size;
  }
}

/* The keys as the map takes them. Only vectors need the arena: each becomes a run of bytes. */
static tfrt_status encode_keys(const tfrt_table_layout *layout, tfrt_arena *arena,
                               const tfrt_tensor *keys, tfrt_keys *out_keys) {
  *out_keys = (tfrt_keys){keys->dtype, keys->data, (size_t)keys->count};
  if (!layout->key.rank) return NULL;
  size_t width = (size_t)layout->key.width, count = (size_t)keys->count / width;
  size_t size = width * tfrt_element_size(keys->dtype);
  tfrt_bytes *encoded;
  TFRT_TRY(TFRT_ARENA_NEW(arena, encoded, count));
  for (size_t i = 0; i < count; i++) {
    encoded[i] = (tfrt_bytes){(const char *)keys->data + i * size, size};
    if (keys->dtype != TFRT_STRING) continue;
    TFRT_TRY(join_strings(arena, (const tfrt_bytes *)keys->data + i * width, width, &encoded[i]));
  }
  *out_keys = (tfrt_keys){TFRT_STRING, encoded, count};
  return NULL;
}

static tfrt_status encode_unreserved_keys(const tfrt_table_layout *layout, tfrt_arena *arena,
                                          const tfrt_tensor *keys, tfrt_keys *out_keys) {
  TFRT_TRY(encode_keys(layout, arena, keys, out_keys));
  for (size_t i = 0; layout->empty_key && i < out_keys->count; i++) {
    TFRT_REQUIRE(!is_reserved(layout, keys, i), "key %zu is its %s, which cannot be used", i,
                 key_is(keys, i, layout->empty_key) ? "empty_key" : "deleted_key");
  }
  return NULL;
}

/* Writing */

static const void *row_of(const tfrt_table_contents *contents, const tfrt_tensor *values,
                          size_t index) {
  size_t size = contents->map.value_size;
  return size ? (const char *)values->data + index * size : "";
}

tfrt_status tfrt_contents_add_once(tfrt_table_contents *contents, tfrt_keys keys, size_t index,
                                   const void *value) {
  const void *earlier = tfrt_key_map_get(&contents->map, keys, index);
  if (!earlier) return tfrt_key_map_put(&contents->map, keys, index, value);
  if (tfrt_key_map_rows_equal(&contents->map, earlier, value)) return NULL;
  if (keys.dtype == TFRT_STRING) {
    return tfrt_status_create(TFRT_FAILED_PRECONDITION, "key '%.*s' is repeated with another value",
                              TFRT_BYTES_ARGS(((const tfrt_bytes *)keys.data)[index]));
  }
  long long key = keys.dtype == TFRT_INT32 ? ((const int32_t *)keys.data)[index]
                                           : ((const int64_t *)keys.data)[index];
  return tfrt_status_create(TFRT_FAILED_PRECONDITION, "key %lld is repeated with another value",
                            key);
}

/* A dense table is saved as its buckets: a row for each, with reserved keys in the unused ones. */
static tfrt_status check_buckets(const tfrt_table_contents *contents, const tfrt_tensor *keys,
                                 const tfrt_tensor *values) {
  const tfrt_table_layout *layout = &contents->layout;
  TFRT_TRY(tfrt_contents_check_dtypes(contents, keys->dtype, values->dtype));
  TFRT_REQUIRE(keys->rank && values->rank && keys->dims[0] == values->dims[0] &&
                   tfrt_dims_product(keys->dims, 1, keys->rank) == layout->key.width &&
                   tfrt_dims_product(values->dims, 1, values->rank) == layout->value.width,
               "it takes keys of shape [N,%lld] and values of shape [N,%lld], but got %s and %s",
               (long long)layout->key.width, (long long)layout->value.width, TFRT_SHAPE_TEXT(keys),
               TFRT_SHAPE_TEXT(values));
  return NULL;
}

static void grow_bucket_count(tfrt_table_layout *layout, size_t entries) {
  while (layout->kind == TFRT_TABLE_DENSE && layout->bucket_count < INT64_MAX / 2 &&
         (double)entries > (double)layout->bucket_count * layout->max_load) {
    layout->bucket_count *= 2;
  }
}

static tfrt_status import_encoded(tfrt_table_contents *contents, const tfrt_tensor *keys,
                                  tfrt_keys encoded, const tfrt_tensor *values) {
  tfrt_table_layout *layout = &contents->layout;
  size_t used = 0;
  for (size_t i = 0; i < encoded.count; i++) used += !is_reserved(layout, keys, i);
  TFRT_TRY(tfrt_key_map_reserve(&contents->map, used));
  for (size_t i = 0; i < encoded.count; i++) {
    if (layout->kind == TFRT_TABLE_FIXED) {
      TFRT_TRY(tfrt_contents_add_once(contents, encoded, i, row_of(contents, values, i)));
    } else if (!is_reserved(layout, keys, i)) {
      TFRT_TRY(tfrt_key_map_put(&contents->map, encoded, i, row_of(contents, values, i)));
    }
  }
  if (encoded.count) layout->bucket_count = (int64_t)encoded.count;
  return NULL;
}

tfrt_status tfrt_contents_import(tfrt_table_contents *contents, const tfrt_tensor *keys,
                                 const tfrt_tensor *values) {
  TFRT_TRY(contents->layout.kind == TFRT_TABLE_DENSE
               ? check_buckets(contents, keys, values)
               : tfrt_contents_check_pairs(contents, keys, values));
  tfrt_arena arena = tfrt_arena_make(contents->map.arena.memory);
  tfrt_keys encoded;
  tfrt_status status = encode_keys(&contents->layout, &arena, keys, &encoded);
  if (!status) status = import_encoded(contents, keys, encoded, values);
  tfrt_arena_deinit(&arena);
  return status;
}

/* Inserts the keys with `values`, or removes them if that is NULL. */
static tfrt_status change(tfrt_table_contents *contents, const tfrt_tensor *keys,
                          const tfrt_tensor *values) {
  tfrt_arena arena = tfrt_arena_make(contents->map.arena.memory);
  tfrt_keys encoded;
  tfrt_status status = encode_unreserved_keys(&contents->layout, &arena, keys, &encoded);
  pthread_rwlock_wrlock(&contents->lock);
  if (!status && values) {
    grow_bucket_count(&contents->layout, contents->map.count + encoded.count);
    status = tfrt_key_map_reserve(&contents->map, encoded.count);
  }
  for (size_t i = 0; !status && i < encoded.count; i++) {
    if (values) {
      status = tfrt_key_map_put(&contents->map, encoded, i, row_of(contents, values, i));
    } else {
      tfrt_key_map_remove(&contents->map, encoded, i);
    }
  }
  pthread_rwlock_unlock(&contents->lock);
  tfrt_arena_deinit(&arena);
  return status;
}

tfrt_status tfrt_contents_insert(tfrt_table_contents *contents, const tfrt_tensor *keys,
                                 const tfrt_tensor *values) {
  TFRT_TRY(tfrt_contents_check_pairs(contents, keys, values));
  return change(contents, keys, values);
}

tfrt_status tfrt_contents_remove(tfrt_table_contents *contents, const tfrt_tensor *keys) {
  TFRT_TRY(tfrt_contents_check_dtypes(contents, keys->dtype, contents->layout.value.dtype));
  tfrt_shape shape;
  TFRT_TRY(shape_of_values(&contents->layout, keys, &shape));
  return change(contents, keys, NULL);
}

/* Reading */

static void find_range(void *search, size_t begin, size_t end, size_t participant) {
  (void)participant;
  tfrt_key_map_find(search, begin, end);
}

tfrt_status tfrt_contents_find(tfrt_table_contents *contents, tfrt_context *context,
                               const tfrt_tensor *keys, const tfrt_tensor *defaults) {
  const tfrt_table_layout *layout = &contents->layout;
  TFRT_TRY(tfrt_contents_check_dtypes(contents, keys->dtype, defaults->dtype));
  tfrt_shape shape;
  TFRT_TRY(shape_of_values(layout, keys, &shape));
  bool is_for_each = tfrt_dims_equal(shape.rank, shape.dims, defaults->rank, defaults->dims);
  TFRT_REQUIRE(is_for_each || tfrt_dims_equal(layout->value.rank, &layout->value.width,
                                              defaults->rank, defaults->dims),
               "the default must have shape %s or %s, but has %s",
               tfrt_dims_format(layout->value.rank, &layout->value.width).text,
               TFRT_SHAPE_TEXT(&shape), TFRT_SHAPE_TEXT(defaults));
  tfrt_tensor *values;
  TFRT_TRY(tfrt_output(context, 0, layout->value.dtype, shape.rank, shape.dims, &values));
  tfrt_key_search search = {
      .map = &contents->map, .rows = values->data, .defaults = defaults->data};
  if (is_for_each && layout->kind == TFRT_TABLE_MUTABLE) {
    search.default_step = contents->map.value_size;
  }
  tfrt_arena arena = tfrt_arena_make(context->pool->memory);
  tfrt_status status = encode_unreserved_keys(layout, &arena, keys, &search.keys);
  if (!status) {
    double key_ns = (contents->map.has_byte_keys ? 15 : 4) + 0.06 * (double)search.map->value_size;
    begin_reading(contents);
    tfrt_kernel_parallel_for(context, search.keys.count, key_ns, find_range, &search);
    status = tfrt_tensor_seal(context->pool, values); /* While its strings are still there. */
    end_reading(contents);
  }
  if (layout->key.rank) tfrt_arena_deinit(&arena);
  return status;
}

static void decode_key(const tfrt_table_column *key, const tfrt_key_entry *entry, void *to) {
  if (key->rank && key->dtype == TFRT_STRING) {
    split_strings(entry->bytes.data, (size_t)key->width, to);
  } else if (key->rank) {
    memcpy(to, entry->bytes.data, entry->bytes.size);
  } else if (key->dtype == TFRT_STRING) {
    *(tfrt_bytes *)to = entry->bytes;
  } else if (key->dtype == TFRT_INT32) {
    *(int32_t *)to = (int32_t)entry->integer;
  } else {
    *(int64_t *)to = entry->integer;
  }
}

static tfrt_status export_entries(const tfrt_table_contents *contents, tfrt_context *context) {
  const tfrt_table_layout *layout = &contents->layout;
  bool is_dense = layout->kind == TFRT_TABLE_DENSE;
  int64_t rows = TFRT_MAX((int64_t)contents->map.count, is_dense ? layout->bucket_count : 0);
  tfrt_tensor *keys, *values;
  TFRT_TRY(tfrt_output(context, 0, layout->key.dtype, is_dense ? 2 : 1,
                       (int64_t[]){rows, layout->key.width}, &keys));
  TFRT_TRY(tfrt_output(context, 1, layout->value.dtype, is_dense ? 2 : 1 + layout->value.rank,
                       (int64_t[]){rows, layout->value.width}, &values));
  size_t key_size = (size_t)layout->key.width * tfrt_element_size(layout->key.dtype);
  size_t value_size = contents->map.value_size, row = 0;
  tfrt_key_entry entry;
  for (size_t cursor = 0; tfrt_key_map_next(&contents->map, &cursor, &entry); row++) {
    decode_key(&layout->key, &entry, (char *)keys->data + row * key_size);
    if (value_size) memcpy((char *)values->data + row * value_size, entry.row, value_size);
  }
  for (; row < (size_t)rows; row++) {
    memcpy((char *)keys->data + row * key_size, layout->empty_key->data, key_size);
    if (value_size) memset((char *)values->data + row * value_size, 0, value_size);
  }
  TFRT_TRY(tfrt_tensor_seal(context->pool, keys));
  return tfrt_tensor_seal(context->pool, values);
}

tfrt_status tfrt_contents_export(tfrt_table_contents *contents, tfrt_context *context) {
  begin_reading(contents);
  tfrt_status status = export_entries(contents, context);
  end_reading(contents);
  return status;
}

/* Sharing */

static bool columns_equal(tfrt_table_column a, tfrt_table_column b) {
  return a.dtype == b.dtype && a.rank == b.rank && a.width == b.width;
}

static bool reserved_keys_equal(const tfrt_tensor *a, const tfrt_tensor *b) {
  return a && b ? tfrt_tensor_equal(a, b) : a == b;
}

tfrt_status tfrt_contents_agree(tfrt_table_contents *live, const tfrt_table_contents *incoming) {
  const tfrt_table_layout *a = &live->layout, *b = &incoming->layout;
  if (a->kind != b->kind || !columns_equal(a->key, b->key) || !columns_equal(a->value, b->value) ||
      !reserved_keys_equal(a->empty_key, b->empty_key) ||
      !reserved_keys_equal(a->deleted_key, b->deleted_key)) {
    return tfrt_status_create(TFRT_FAILED_PRECONDITION,
                              "the live one (%s to %s) differs from this model's (%s to %s) in "
                              "kind, dtypes, shapes or reserved keys",
                              tfrt_dtype_name(a->key.dtype), tfrt_dtype_name(a->value.dtype),
                              tfrt_dtype_name(b->key.dtype), tfrt_dtype_name(b->value.dtype));
  }
  if (!live->is_initialized || !incoming->map.count) return NULL;
  begin_reading(live);
  size_t count = live->map.count;
  bool is_equal = tfrt_key_map_equal(&live->map, &incoming->map);
  end_reading(live);
  if (is_equal) return NULL;
  return tfrt_status_create(TFRT_FAILED_PRECONDITION,
                            "its %zu live entries differ from this model's %zu", count,
                            incoming->map.count);
}
