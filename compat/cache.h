/* A map from bytes to pointers that any number of threads read without a lock, while one at a time
 * changes it. Nothing is freed before the whole map, so a reader needs no protection. */
#pragma once

#include <stdatomic.h>

#include "status.h"

/* Start it zeroed. */
typedef struct {
  _Atomic(struct compat_table *) table;
  struct compat_entry *entries; /* All that were ever added. */
} compat_cache;

/* NULL if absent. */
void *compat_cache_find(const compat_cache *cache, const void *key, size_t size);

/* The key is absent so far, and is copied. */
tfrt_status compat_cache_add(compat_cache *cache, const void *key, size_t size, void *value);

void compat_cache_clear(compat_cache *cache);

/* `release`, unless NULL, gets each value that was ever added. */
void compat_cache_deinit(compat_cache *cache, void (*release)(void *value));
