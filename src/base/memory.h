/* The runtime's counted, replaceable allocator. Everything but a status comes from it, and any
 * allocation may fail. Thread-safe. */
#pragma once

#include "base/status.h"

typedef struct tfrt_memory tfrt_memory;

typedef struct {
  void *(*allocate)(void *user_data, size_t size); /* NULL: jemalloc if linked, else libc. */
  void (*deallocate)(void *user_data, void *pointer, size_t size);
  void *user_data;
  size_t limit;          /* 0: none. */
  size_t largest_tensor; /* In bytes of elements. 0: no limit. */
} tfrt_memory_options;

/* `options` may be NULL. */
tfrt_status tfrt_memory_create(const tfrt_memory_options *options, tfrt_memory **out_memory);

/* Gives up the creator's hold. The allocator lasts, and works, until its last block is freed. */
void tfrt_memory_release(tfrt_memory *memory);

const tfrt_memory_options *tfrt_memory_options_of(const tfrt_memory *memory);
size_t tfrt_memory_in_use(const tfrt_memory *memory);
const char *tfrt_memory_allocator_name(const tfrt_memory *memory);

/* `count` items of `size` bytes, aligned to 16, or NULL if that is too much. Zero bytes are fine.
 */
void *tfrt_allocate(tfrt_memory *memory, size_t count, size_t size);
void *tfrt_allocate_zeroed(tfrt_memory *memory, size_t count, size_t size);

/* Zeroed, and aligned to a cache line. */
void *tfrt_allocate_aligned(tfrt_memory *memory, size_t count, size_t size);

/* Frees what any of the three returned. Accepts NULL. */
void tfrt_free(void *pointer);

/* The allocator that a live block came from. */
tfrt_memory *tfrt_memory_of(const void *pointer);
