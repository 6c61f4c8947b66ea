/* Open addressing in tables that are at most half full. A full one is copied, and kept. */
#include "cache.h"

#include <string.h>

typedef struct compat_entry {
  struct compat_entry *older;
  void *value;
  size_t size;
  char key[];
} entry;

typedef struct compat_table {
  struct compat_table *older;
  size_t capacity, count;
  _Atomic(entry *) slots[];
} table;

static size_t hash(const char *key, size_t size) {
  uint64_t state = size;
  for (size_t done = 0; done < size; done += sizeof state) {
    uint64_t word = 0;
    if (size - done >= sizeof word) {
      memcpy(&word, key + done, sizeof word);
    } else {
      memcpy(&word, key + done, size - done);
    }
    state = (state ^ word) * 0x9E3779B97F4A7C15U;
    state ^= state >> 32;
  }
  return state * 0x9E3779B97F4A7C15U >> 32;
}

void *compat_cache_find(const compat_cache *cache, const void *key, size_t size) {
  /* Both loads acquire, with the stores below: else a table or an entry could be seen half made. */
  const table *current = atomic_load_explicit(&cache->table, memory_order_acquire);
  if (!current) return NULL;
  for (size_t i = hash(key, size);; i++) {
    const entry *found =
        atomic_load_explicit(&current->slots[i & (current->capacity - 1)], memory_order_acquire);
    if (!found) return NULL;
    if (found->size == size && memcmp(found->key, key, size) == 0) return found->value;
  }
}

static void insert(table *into, entry *added) {
  size_t i = hash(added->key, added->size), mask = into->capacity - 1;
  while (atomic_load_explicit(&into->slots[i & mask], memory_order_relaxed)) i++;
  atomic_store_explicit(&into->slots[i & mask], added, memory_order_release);
  into->count++;
}

static tfrt_status make_room(compat_cache *cache, table **out_table) {
  table *old = *out_table = atomic_load_explicit(&cache->table, memory_order_relaxed);
  if (old && 2 * old->count < old->capacity) return NULL;
  size_t capacity = old ? 2 * old->capacity : 8;
  table *grown = *out_table = calloc(1, sizeof *grown + capacity * sizeof *grown->slots);
  if (!grown) return compat_out_of_memory();
  grown->older = old;
  grown->capacity = capacity;
  for (size_t i = 0; old && i < old->capacity; i++) {
    entry *kept = atomic_load_explicit(&old->slots[i], memory_order_relaxed);
    if (kept) insert(grown, kept);
  }
  atomic_store_explicit(&cache->table, grown, memory_order_release);
  return NULL;
}

tfrt_status compat_cache_add(compat_cache *cache, const void *key, size_t size, void *value) {
  table *current;
  TRY(make_room(cache, &current));
  entry *added = malloc(sizeof *added + size);
  if (!added) return compat_out_of_memory();
  *added = (entry){cache->entries, value, size};
  memcpy(added->key, key, size);
  cache->entries = added;
  insert(current, added);
  return NULL;
}

void compat_cache_clear(compat_cache *cache) {
  table *current = atomic_load_explicit(&cache->table, memory_order_relaxed);
  if (!current) return;
  for (size_t i = 0; i < current->capacity; i++) atomic_store(&current->slots[i], NULL);
  current->count = 0;
}

void compat_cache_deinit(compat_cache *cache, void (*release)(void *value)) {
  for (entry *next = cache->entries, *older; next; next = older) {
    older = next->older;
    if (release) release(next->value);
    free(next);
  }
  for (table *next = atomic_load(&cache->table), *older; next; next = older) {
    older = next->older;
    free(next);
  }
  cache->entries = NULL;
  atomic_store(&cache->table, NULL);
}
