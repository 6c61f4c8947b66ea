#include "base/arena.h"

#include <sanitizer/asan_interface.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/huge_pages.h"

enum { ALIGNMENT = 16, FIRST_CHUNK = 1024, LARGEST_SMALL_CHUNK = 256 * 1024 };

/* An arena this large goes on in huge pages, or every walk over it would miss the TLB. The last of
 * them then wastes at most a fifth. */
enum { LARGE_ARENA = 4 * TFRT_HUGE_PAGE };

typedef struct tfrt_arena_chunk {
  _Alignas(ALIGNMENT) struct tfrt_arena_chunk *next;
  size_t size;
  size_t total; /* Of it and those that were current before it. */
} chunk;

typedef struct tfrt_arena_cleanup {
  struct tfrt_arena_cleanup *next;
  void (*run)(void *object);
  void *object;
} cleanup;

void tfrt_arena_deinit(tfrt_arena *arena) {
  for (cleanup *each = arena->cleanups; each; each = each->next) each->run(each->object);
  for (chunk *each = arena->chunks, *next; each; each = next) {
    next = each->next;
    ASAN_UNPOISON_MEMORY_REGION(each + 1, each->size);
    tfrt_free(each);
  }
  *arena = tfrt_arena_make(arena->memory);
}

static size_t size_after(const chunk *current) {
  if (!current) return FIRST_CHUNK;
  if (current->total >= LARGE_ARENA) return TFRT_HUGE_PAGE;
  return TFRT_MAX(TFRT_MIN(current->size * 2, LARGEST_SMALL_CHUNK), FIRST_CHUNK);
}

/* Adds a chunk and takes `bytes` from it. A large request gets one of its own, so that the current
 * chunk goes on filling. */
static char *take_from_new_chunk(tfrt_arena *arena, size_t bytes) {
  chunk *current = arena->chunks;
  size_t size = size_after(current);
  bool is_large = bytes > TFRT_MIN(size, LARGEST_SMALL_CHUNK) / 2;
  if (is_large) size = bytes;
  chunk *added = size < TFRT_HUGE_PAGE
                     ? tfrt_allocate(arena->memory, 1, sizeof(chunk) + size)
                     : tfrt_allocate_lasting(arena->memory, sizeof(chunk) + size, size);
  if (!added) return NULL;
  chunk **link = is_large && current ? &current->next : &arena->chunks;
  *added = (chunk){*link, size, (current ? current->total : 0) + (is_large ? 0 : size)};
  *link = added;
  char *start = (char *)(added + 1);
  ASAN_POISON_MEMORY_REGION(start, size);
  if (!is_large) {
    arena->next = start + bytes;
    arena->end = start + size;
  }
  return start;
}

static char *take(tfrt_arena *arena, size_t size) {
  if (size > SIZE_MAX / 2) return NULL;
  size_t bytes = TFRT_ROUND_UP(TFRT_MAX(size, 1), ALIGNMENT);
  char *start = arena->next;
  if (start && bytes <= (size_t)(arena->end - start)) {
    arena->next += bytes;
  } else {
    start = take_from_new_chunk(arena, bytes);
  }
  if (start) ASAN_UNPOISON_MEMORY_REGION(start, size);
  return start;
}

void *tfrt_arena_allocate(tfrt_arena *arena, size_t count, size_t size) {
  size_t bytes;
  char *start = __builtin_mul_overflow(count, size, &bytes) ? NULL : take(arena, bytes);
  return start ? memset(start, 0, bytes) : NULL;
}

char *tfrt_arena_copy(tfrt_arena *arena, const void *data, size_t size) {
  char *copy = take(arena, size + 1);
  if (!copy) return NULL;
  tfrt_copy(copy, data, size);
  copy[size] = '\0';
  return copy;
}

char *tfrt_arena_format(tfrt_arena *arena, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  int length = vsnprintf(NULL, 0, format, arguments);
  va_end(arguments);
  char *text = length < 0 ? NULL : take(arena, (size_t)length + 1);
  if (!text) return NULL;
  va_start(arguments, format);
  (void)vsnprintf(text, (size_t)length + 1, format, arguments);
  va_end(arguments);
  return text;
}

tfrt_status tfrt_arena_defer(tfrt_arena *arena, void (*run)(void *object), void *object) {
  cleanup *added = tfrt_arena_allocate(arena, 1, sizeof *added);
  if (!added) {
    run(object);
    return tfrt_out_of_memory();
  }
  *added = (cleanup){arena->cleanups, run, object};
  arena->cleanups = added;
  return NULL;
}

bool tfrt_arena_grow(tfrt_arena *arena, void *items_address, size_t *capacity, size_t item_size) {
  size_t larger = *capacity ? *capacity * 2 : 4;
  void *items = tfrt_arena_allocate(arena, larger, item_size), *old_items;
  if (!items) return false;
  memcpy(&old_items, items_address, sizeof old_items);
  tfrt_copy(items, old_items, *capacity * item_size);
  memcpy(items_address, &items, sizeof items);
  *capacity = larger;
  return true;
}
