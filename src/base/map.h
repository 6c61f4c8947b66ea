/* A hash map from bytes to pointers, in an arena, for work at load. Start it zeroed. */
#pragma once

#include "base/arena.h"

typedef struct {
  tfrt_bytes key; /* `data` is NULL in an unused entry. */
  uint64_t hash;
  void *value;
} tfrt_map_entry;

typedef struct {
  tfrt_map_entry *entries;
  size_t count, capacity;
} tfrt_map;

/* NULL if absent. */
void *tfrt_map_get(const tfrt_map *map, tfrt_bytes key);

/* Adds or replaces. The key's bytes are borrowed for the life of the map. */
tfrt_status tfrt_map_put(tfrt_map *map, tfrt_arena *arena, tfrt_bytes key, void *value);
