/* The entries lie in the order of their adding, and an index of small slots follows them in the
 * same block. Only the index is read at random, so the cache holds a much larger map. */
#include "base/map.h"

enum { SLOTS_PER_ENTRY = 2, LARGEST_CAPACITY = 1 << 30 };

/* 0 if unused. Its low bits number an entry from 1, and the others are from that entry's hash. */
typedef uint32_t slot;

static uint32_t low_bits(const tfrt_map *map) {
  return (uint32_t)(SLOTS_PER_ENTRY * map->capacity - 1);
}

static slot *slot_at(const tfrt_map *map, uint64_t position) {
  return (slot *)(map->entries + map->capacity) + (position & low_bits(map));
}

static slot tag_of(const tfrt_map *map, uint64_t hash) {
  return (uint32_t)(hash >> 32) & ~low_bits(map);
}

static tfrt_map_entry *find(const tfrt_map *map, tfrt_bytes key, uint64_t hash) {
  for (uint64_t i = hash; map->count && *slot_at(map, i); i++) {
    uint32_t number = *slot_at(map, i) ^ tag_of(map, hash);
    if (number <= low_bits(map) && tfrt_bytes_equal(map->entries[number - 1].key, key))
      return &map->entries[number - 1];
  }
  return NULL;
}

static void add_to_index(const tfrt_map *map, size_t entry) {
  uint64_t hash = map->entries[entry].hash, i = hash;
  while (*slot_at(map, i)) i++;
  *slot_at(map, i) = tag_of(map, hash) | (uint32_t)(entry + 1);
}

void *tfrt_map_get(const tfrt_map *map, tfrt_bytes key) {
  const tfrt_map_entry *entry = map->count ? find(map, key, tfrt_bytes_hash(key)) : NULL;
  return entry ? entry->value : NULL;
}

static tfrt_status grow(tfrt_map *map, tfrt_arena *arena) {
  if (map->capacity == LARGEST_CAPACITY) return tfrt_out_of_memory();
  size_t capacity = map->capacity ? map->capacity * 2 : 8;
  tfrt_map_entry *entries =
      tfrt_arena_allocate(arena, capacity, sizeof *entries + SLOTS_PER_ENTRY * sizeof(slot));
  if (!entries) return tfrt_out_of_memory();
  tfrt_copy(entries, map->entries, map->count * sizeof *entries);
  *map = (tfrt_map){entries, map->count, capacity};
  for (size_t i = 0; i < map->count; i++) add_to_index(map, i);
  return NULL;
}

tfrt_status tfrt_map_put(tfrt_map *map, tfrt_arena *arena, tfrt_bytes key, void *value) {
  if (!key.data) key.data = "";
  tfrt_map_entry added = {key, tfrt_bytes_hash(key), value}, *earlier = find(map, key, added.hash);
  if (earlier) {
    *earlier = added;
    return NULL;
  }
  if (map->count == map->capacity) TFRT_TRY(grow(map, arena));
  map->entries[map->count] = added;
  add_to_index(map, map->count++);
  return NULL;
}
