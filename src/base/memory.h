/* The runtime's counted, replaceable allocator, with the limits on what is built in it. Everything
 * but a status comes from it, and any allocation may fail. Thread-safe. */
#pragma once

#include "base/status.h"

enum { TFRT_MAX_RANK = 32 }; /* The room in an array of dims. */

typedef struct tfrt_memory tfrt_memory;

typedef struct {
  void *(*allocate)(void *user_data, size_t size); /* NULL: jemalloc if linked, else libc. */
  void (*deallocate)(void *user_data, void *pointer, size_t size);
  void *user_data;
  size_t limit;          /* 0: none. */
  size_t largest_tensor; /* In bytes of elements. 0: no limit. */
  uint32_t max_rank;     /* At most TFRT_MAX_RANK. 0: that. */
  uint32_t max_nesting;  /* Bounds the stack that a model's file can take. 0: the default. */
} tfrt_memory_options;

/* `options` may be NULL. */
tfrt_status tfrt_memory_create(const tfrt_memory_options *options, tfrt_memory **out_memory);

/* Gives up the creator's hold. The allocator lasts, and works, until its last block is freed. */
void tfrt_memory_release(tfrt_memory *memory);

const tfrt_memory_options *tfrt_memory_options_of(const tfrt_memory *memory);
size_t tfrt_memory_in_use(const tfrt_memory *memory);
const char *tfrt_memory_allocator_name(const tfrt_memory *memory);

/* From now on an allocation that would pass the limit first calls `reclaim(object)`, which may free
 * but not allocate. NULL ends this, once no such call is under way. */
void tfrt_memory_set_reclaimer(tfrt_memory *memory, void (*reclaim)(void *object), void *object);

/* Fails if `depth` levels of `what`, a plural, are past max_nesting. */
tfrt_status tfrt_check_nesting(const tfrt_memory *memory, int64_t depth, const char *what);

/* `count` items of `size` bytes, aligned to 16, or NULL. Zero bytes are fine. */
void *tfrt_allocate(tfrt_memory *memory, size_t count, size_t size);
void *tfrt_allocate_zeroed(tfrt_memory *memory, size_t count, size_t size);

/* Zeroed, and aligned to a cache line. */
void *tfrt_allocate_aligned(tfrt_memory *memory, size_t count, size_t size);

/* For what is read often and kept long, of which `used_size` bytes will be touched. Aligned to a
 * cache line. A large block gets huge pages, unless the allocator is the host's. */
void *tfrt_allocate_lasting(tfrt_memory *memory, size_t size, size_t used_size);

/* Says that these bytes of a block will not be read again, and that the next allocations will not
 * want their place. It then need not stay resident. */
void tfrt_discard(tfrt_memory *memory, void *start, size_t size);

/* Frees what any of the four returned. Accepts NULL. */
void tfrt_free(void *pointer);

/* The allocator that a live block came from. */
tfrt_memory *tfrt_memory_of(const void *pointer);
