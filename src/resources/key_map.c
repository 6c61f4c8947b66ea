/* Linear probing over buckets that hold an integer key, or the hash of a string, beside its value
 * or its record. */
#include "resources/key_map.h"

/* One block: the row; then the key's bytes, if any; then those of the row's strings. */
typedef struct tfrt_key_record {
  size_t key_size;
  char row[];
} record;

enum { SMALLEST_CAPACITY = 8, BATCH = 32 };

void tfrt_key_map_init(tfrt_key_map *map, tfrt_memory *memory, bool has_byte_keys,
                       tfrt_dtype value_dtype, size_t value_width, bool only_grows) {
  *map = (tfrt_key_map){.value_size = value_width * tfrt_element_size(value_dtype),
                        .has_byte_keys = has_byte_keys,
                        .has_string_values = value_dtype == TFRT_STRING,
                        .only_grows = only_grows,
                        .arena = tfrt_arena_make(memory)};
  map->is_inline = !has_byte_keys && map->value_size <= sizeof map->buckets->value;
}

static bool is_used(const tfrt_key_map *map, size_t position) {
  return position < map->capacity ? map->buckets[position].word != 0 : map->has_zero;
}

static void free_record(const tfrt_key_map *map, const tfrt_key_bucket *bucket) {
  if (!map->is_inline && !map->only_grows) tfrt_free(bucket->record);
}

void tfrt_key_map_deinit(tfrt_key_map *map) {
  for (size_t i = 0; !map->only_grows && i <= map->capacity; i++) {
    if (is_used(map, i)) free_record(map, &map->buckets[i]);
  }
  tfrt_free(map->buckets);
  tfrt_arena_deinit(&map->arena);
}

/* Probing */

static TFRT_ALWAYS_INLINE uint64_t word_of(tfrt_keys keys, size_t index) {
  if (keys.dtype == TFRT_INT64) return (uint64_t)((const int64_t *)keys.data)[index];
  if (keys.dtype == TFRT_INT32) return (uint64_t)(int64_t)((const int32_t *)keys.data)[index];
  return tfrt_bytes_hash(((const tfrt_bytes *)keys.data)[index]) | 1;
}

/* Two rounds: after one multiplication, ids with a common stride still crowd together. */
static TFRT_ALWAYS_INLINE size_t home_of(uint64_t word, size_t capacity) {
  word *= 0x9E3779B97F4A7C15;
  word = (word ^ word >> 32) * 0xD6E8FEB86659FD93;
  return word >> (64 - __builtin_ctzll(capacity));
}

/* The first bucket from `position` on that has this word, or is free. */
static TFRT_ALWAYS_INLINE size_t probe(const tfrt_key_map *map, uint64_t word, size_t position) {
  while (map->buckets[position].word != word && map->buckets[position].word != 0) {
    position = (position + 1) & (map->capacity - 1);
  }
  return position;
}

static TFRT_ALWAYS_INLINE tfrt_bytes key_of(const tfrt_key_map *map, const record *entry) {
  return (tfrt_bytes){entry->row + map->value_size, entry->key_size};
}

/* The key's bucket, or the free one where it belongs, searching from `position`. */
static TFRT_ALWAYS_INLINE size_t locate_from(const tfrt_key_map *map, tfrt_keys keys, size_t index,
                                             uint64_t word, size_t position) {
  if (keys.dtype != TFRT_STRING) return word ? probe(map, word, position) : map->capacity;
  for (;; position = (position + 1) & (map->capacity - 1)) {
    position = probe(map, word, position);
    const tfrt_key_bucket *bucket = &map->buckets[position];
    if (!bucket->word ||
        tfrt_bytes_equal(key_of(map, bucket->record), ((const tfrt_bytes *)keys.data)[index])) {
      return position;
    }
  }
}

static size_t locate(const tfrt_key_map *map, tfrt_keys keys, size_t index, uint64_t word) {
  return locate_from(map, keys, index, word, home_of(word, map->capacity));
}

static TFRT_ALWAYS_INLINE char *row_at(const tfrt_key_map *map, size_t position) {
  return map->is_inline ? map->buckets[position].value : map->buckets[position].record->row;
}

const void *tfrt_key_map_get(const tfrt_key_map *map, tfrt_keys keys, size_t index) {
  if (!map->count) return NULL;
  size_t position = locate(map, keys, index, word_of(keys, index));
  return is_used(map, position) ? row_at(map, position) : NULL;
}

void tfrt_key_map_prefetch(const tfrt_key_map *map, tfrt_keys keys, size_t index) {
  if (map->capacity)
    __builtin_prefetch(&map->buckets[home_of(word_of(keys, index), map->capacity)]);
}

/* Each pass over a batch asks for the cache lines that the next will read. */
static TFRT_ALWAYS_INLINE void find_batches(const tfrt_key_search *search, size_t begin, size_t end,
                                            tfrt_dtype key_dtype, size_t value_size) {
  const tfrt_key_map map = *search->map; /* A copy, which the stores below cannot alias. */
  const tfrt_keys keys = {key_dtype, search->keys.data, end};
  for (size_t first = begin; first < end; first += BATCH) {
    size_t count = TFRT_MIN(end - first, BATCH), positions[BATCH];
    uint64_t words[BATCH];
    for (size_t i = 0; i < count; i++) {
      words[i] = word_of(keys, first + i);
      positions[i] = home_of(words[i], map.capacity);
      __builtin_prefetch(&map.buckets[positions[i]]);
    }
    for (size_t i = 0; !map.is_inline && i < count; i++) {
      positions[i] = probe(&map, words[i], positions[i]);
      __builtin_prefetch(map.buckets[positions[i]].record);
    }
    for (size_t i = 0; i < count; i++) {
      size_t index = first + i, position = locate_from(&map, keys, index, words[i], positions[i]);
      const char *row = is_used(&map, position) ? row_at(&map, position)
                                                : search->defaults + index * search->default_step;
      memcpy(search->rows + index * value_size, row, value_size);
    }
  }
}

void tfrt_key_map_find(const tfrt_key_search *search, size_t begin, size_t end) {
  size_t value_size = search->map->value_size;
  tfrt_dtype dtype = search->keys.dtype;
  if (!value_size) return;
  if (!search->map->count) {
    for (size_t i = begin; i < end; i++) {
      memcpy(search->rows + i * value_size, search->defaults + i * search->default_step,
             value_size);
    }
  } else if (value_size == sizeof(int64_t) && dtype == TFRT_STRING) {
    find_batches(search, begin, end, TFRT_STRING, sizeof(int64_t));
  } else if (value_size == sizeof(int64_t) && dtype == TFRT_INT64) {
    find_batches(search, begin, end, TFRT_INT64, sizeof(int64_t));
  } else {
    find_batches(search, begin, end, dtype, value_size);
  }
}

/* Writing */

tfrt_status tfrt_key_map_reserve(tfrt_key_map *map, size_t count) {
  if (count <= map->capacity / 2 - map->count) return NULL;
  if (count > SIZE_MAX / 16 / sizeof *map->buckets) return tfrt_out_of_memory();
  size_t capacity = SMALLEST_CAPACITY;
  while (capacity / 2 < map->count + count) capacity *= 2;
  tfrt_key_bucket *old = map->buckets;
  size_t size = (capacity + 1) * sizeof *old;
  tfrt_key_bucket *buckets = tfrt_allocate_lasting(map->arena.memory, size, size);
  if (!buckets) return tfrt_out_of_memory();
  memset(buckets, 0, size);
  for (size_t i = 0; i < map->capacity; i++) {
    if (!old[i].word) continue;
    size_t position = home_of(old[i].word, capacity);
    while (buckets[position].word) position = (position + 1) & (capacity - 1);
    buckets[position] = old[i];
  }
  if (map->has_zero) buckets[capacity] = old[map->capacity];
  tfrt_free(old);
  map->buckets = buckets;
  map->capacity = capacity;
  return NULL;
}

static size_t string_count(const tfrt_key_map *map) {
  return map->has_string_values ? map->value_size / sizeof(tfrt_bytes) : 0;
}

static record *make_record(tfrt_key_map *map, tfrt_bytes key, const void *row) {
  size_t size = sizeof(record) + map->value_size + key.size;
  for (size_t i = 0; i < string_count(map); i++) {
    if (__builtin_add_overflow(size, ((const tfrt_bytes *)row)[i].size, &size)) return NULL;
  }
  record *entry = map->only_grows ? tfrt_arena_allocate(&map->arena, 1, size)
                                  : tfrt_allocate(map->arena.memory, 1, size);
  if (!entry) return NULL;
  entry->key_size = key.size;
  tfrt_copy(entry->row, row, map->value_size);
  char *next = entry->row + map->value_size;
  tfrt_copy(next, key.data, key.size);
  next += key.size;
  for (size_t i = 0; i < string_count(map); i++) {
    tfrt_bytes *string = (tfrt_bytes *)(void *)entry->row + i;
    tfrt_copy(next, string->data, string->size);
    string->data = next;
    next += string->size;
  }
  return entry;
}

tfrt_status tfrt_key_map_put(tfrt_key_map *map, tfrt_keys keys, size_t index, const void *row) {
  uint64_t word = word_of(keys, index);
  size_t position = locate(map, keys, index, word);
  tfrt_key_bucket *bucket = &map->buckets[position];
  bool is_new = !is_used(map, position);
  if (map->is_inline || (!is_new && !map->has_string_values)) {
    tfrt_copy(row_at(map, position), row, map->value_size);
  } else {
    tfrt_bytes key = map->has_byte_keys ? ((const tfrt_bytes *)keys.data)[index] : (tfrt_bytes){0};
    record *entry = make_record(map, key, row);
    if (!entry) return tfrt_out_of_memory();
    if (!is_new) free_record(map, bucket);
    bucket->record = entry;
  }
  bucket->word = word;
  map->has_zero |= word == 0;
  map->count += is_new;
  return NULL;
}

void tfrt_key_map_remove(tfrt_key_map *map, tfrt_keys keys, size_t index) {
  if (!map->count) return;
  size_t gap = locate(map, keys, index, word_of(keys, index)), mask = map->capacity - 1;
  if (!is_used(map, gap)) return;
  free_record(map, &map->buckets[gap]);
  map->count--;
  if (gap == map->capacity) {
    map->has_zero = false;
    return;
  }
  /* Later keys of the run move back over the gap, so no tombstone slows a search. */
  for (size_t next = (gap + 1) & mask; map->buckets[next].word; next = (next + 1) & mask) {
    size_t home = home_of(map->buckets[next].word, map->capacity);
    if (((next - home) & mask) >= ((next - gap) & mask)) {
      map->buckets[gap] = map->buckets[next];
      gap = next;
    }
  }
  map->buckets[gap] = (tfrt_key_bucket){0};
}

/* Whole maps */

bool tfrt_key_map_next(const tfrt_key_map *map, size_t *cursor, tfrt_key_entry *out_entry) {
  while (*cursor <= map->capacity) {
    size_t position = (*cursor)++;
    if (!is_used(map, position)) continue;
    const tfrt_key_bucket *bucket = &map->buckets[position];
    *out_entry = (tfrt_key_entry){.integer = (int64_t)bucket->word, .row = row_at(map, position)};
    if (map->has_byte_keys) out_entry->bytes = key_of(map, bucket->record);
    return true;
  }
  return false;
}

bool tfrt_key_map_rows_equal(const tfrt_key_map *map, const void *a, const void *b) {
  if (!map->has_string_values) {
    return tfrt_bytes_equal((tfrt_bytes){a, map->value_size}, (tfrt_bytes){b, map->value_size});
  }
  for (size_t i = 0; i < string_count(map); i++) {
    if (!tfrt_bytes_equal(((const tfrt_bytes *)a)[i], ((const tfrt_bytes *)b)[i])) return false;
  }
  return true;
}

bool tfrt_key_map_equal(const tfrt_key_map *a, const tfrt_key_map *b) {
  if (a->count != b->count) return false;
  tfrt_key_entry entry;
  tfrt_keys key = a->has_byte_keys ? (tfrt_keys){TFRT_STRING, &entry.bytes, 1}
                                   : (tfrt_keys){TFRT_INT64, &entry.integer, 1};
  for (size_t cursor = 0; tfrt_key_map_next(a, &cursor, &entry);) {
    const void *row = tfrt_key_map_get(b, key, 0);
    if (!row || !tfrt_key_map_rows_equal(a, entry.row, row)) return false;
  }
  return true;
}
