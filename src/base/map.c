#include "base/map.h"

/* The entry with that key, or the unused one where it belongs. */
static tfrt_map_entry *probe(const tfrt_map *map, tfrt_bytes key, uint64_t hash) {
  for (size_t i = hash;; i++) {
    tfrt_map_entry *entry = &map->entries[i & (map->capacity - 1)];
    if (!entry->key.data || (entry->hash == hash && tfrt_bytes_equal(entry->key, key)))
      return entry;
  }
}

void *tfrt_map_get(const tfrt_map *map, tfrt_bytes key) {
  return map->count ? probe(map, key, tfrt_bytes_hash(key))->value : NULL;
}

static tfrt_status grow(tfrt_map *map, tfrt_arena *arena) {
  tfrt_map larger = {.count = map->count, .capacity = map->capacity ? map->capacity * 2 : 8};
  TFRT_TRY(TFRT_ARENA_NEW(arena, larger.entries, larger.capacity));
  for (size_t i = 0; i < map->capacity; i++) {
    const tfrt_map_entry *entry = &map->entries[i];
    if (entry->key.data) *probe(&larger, entry->key, entry->hash) = *entry;
  }
  *map = larger;
  return NULL;
}

tfrt_status tfrt_map_put(tfrt_map *map, tfrt_arena *arena, tfrt_bytes key, void *value) {
  if (map->count >= map->capacity / 4 * 3) TFRT_TRY(grow(map, arena));
  if (!key.data) key.data = "";
  uint64_t hash = tfrt_bytes_hash(key);
  tfrt_map_entry *entry = probe(map, key, hash);
  if (!entry->key.data) map->count++;
  *entry = (tfrt_map_entry){key, hash, value};
  return NULL;
}
