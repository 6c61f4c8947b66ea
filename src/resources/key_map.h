/* The hash map inside every table: integers or bytes to rows of values, by open addressing. Any
 * number of threads may read at once, or one may write. */
#pragma once

#include "base/arena.h"
#include "tensor/dtype.h"

/* A run of keys: int32_t, int64_t or, for TFRT_STRING, tfrt_bytes. */
typedef struct {
  tfrt_dtype dtype;
  const void *data;
  size_t count;
} tfrt_keys;

typedef struct {
  /* An integer key, or the hash of bytes. 0 marks a free bucket, so no hash is 0, and the integer 0
   * has a bucket of its own, after the others. */
  uint64_t word;
  union {
    char value[8]; /* With `is_inline`: a lookup then touches one cache line. */
    struct tfrt_key_record *record;
  };
} tfrt_key_bucket;

typedef struct {
  tfrt_key_bucket *buckets;
  size_t capacity, count; /* A power of two, or 0; at most half are in use. */
  size_t value_size;      /* Bytes in a row. */
  bool has_byte_keys, has_string_values, is_inline, has_zero;
  bool only_grows; /* Its records are then in the arena. */
  tfrt_arena arena;
} tfrt_key_map;

/* A row has `value_width` elements. With `only_grows`, no key may be removed or put twice. */
void tfrt_key_map_init(tfrt_key_map *map, tfrt_memory *memory, bool has_byte_keys,
                       tfrt_dtype value_dtype, size_t value_width, bool only_grows);
void tfrt_key_map_deinit(tfrt_key_map *map);

/* Makes room for `count` more keys. */
tfrt_status tfrt_key_map_reserve(tfrt_key_map *map, size_t count);

/* The row of key `index`, borrowed until the next write. NULL if it is absent. */
const void *tfrt_key_map_get(const tfrt_key_map *map, tfrt_keys keys, size_t index);

/* Asks for the cache line that a later get or put of that key will read first. */
void tfrt_key_map_prefetch(const tfrt_key_map *map, tfrt_keys keys, size_t index);

/* Adds or replaces, with copies of the key and the row. Room must have been reserved. */
tfrt_status tfrt_key_map_put(tfrt_key_map *map, tfrt_keys keys, size_t index, const void *row);
void tfrt_key_map_remove(tfrt_key_map *map, tfrt_keys keys, size_t index);

typedef struct {
  const tfrt_key_map *map;
  tfrt_keys keys;
  char *rows;           /* Receives one for each key. Strings borrow from the map. */
  const char *defaults; /* An absent key i gets the row at `i * default_step` bytes. */
  size_t default_step;
} tfrt_key_search;

/* Looks up the keys [begin, end), overlapping their cache misses. */
void tfrt_key_map_find(const tfrt_key_search *search, size_t begin, size_t end);

typedef struct {
  int64_t integer; /* The key is one of these two. */
  tfrt_bytes bytes;
  const void *row;
} tfrt_key_entry;

/* Gives each entry once, and then false. Start `*cursor` at 0. */
bool tfrt_key_map_next(const tfrt_key_map *map, size_t *cursor, tfrt_key_entry *out_entry);

bool tfrt_key_map_rows_equal(const tfrt_key_map *map, const void *a, const void *b);

/* Whether two maps of one layout have the same entries. */
bool tfrt_key_map_equal(const tfrt_key_map *a, const tfrt_key_map *b);
