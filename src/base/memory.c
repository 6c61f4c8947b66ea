#include "base/memory.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/cpu.h"
#include "base/huge_pages.h"
#include "base/pool.h"

/* jemalloc's own entry points, which are NULL unless the program links it. */
extern void *mallocx(size_t size, int flags) __attribute__((weak));
extern void sdallocx(void *pointer, size_t size, int flags) __attribute__((weak));

enum { ACCOUNT_COUNT = 16, DEFAULT_NESTING = 256 };

/* Threads count their bytes in different accounts, so that they write no common cache line. An
 * account also counts one byte for the creator's hold, and the allocator ends with its last
 * account. */
typedef struct {
  _Alignas(TFRT_CACHE_LINE) atomic_size_t bytes;
  tfrt_memory *memory;
} account;

struct tfrt_memory {
  account accounts[ACCOUNT_COUNT];
  atomic_size_t open_accounts;
  atomic_size_t limited_bytes; /* Kept only under a limit. */
  _Alignas(TFRT_CACHE_LINE) tfrt_memory_options options;
  size_t largest_block;
  void *storage;
  tfrt_pool pool;
  pthread_mutex_t reclaim_lock; /* For these two. */
  void (*reclaim)(void *object);
  void *reclaimed;
};

/* Stands before every block. */
typedef struct {
  account *account;
  uint64_t size : 55; /* Of the whole allocation. */
  uint64_t is_mapped : 1;
  uint64_t padding : 8; /* Between its start and this header. */
} header;

static void *libc_allocate(void *user_data, size_t size) {
  (void)user_data;
  return malloc(size);
}

static void libc_deallocate(void *user_data, void *pointer, size_t size) {
  (void)user_data;
  (void)size;
  free(pointer);
}

static void *jemalloc_allocate(void *user_data, size_t size) {
  (void)user_data;
  return mallocx(size, 0);
}

static void jemalloc_deallocate(void *user_data, void *pointer, size_t size) {
  (void)user_data;
  sdallocx(pointer, size, 0);
}

static size_t padding_to_cache_line(const void *pointer) {
  return -(uintptr_t)pointer % TFRT_CACHE_LINE;
}

tfrt_status tfrt_memory_create(const tfrt_memory_options *options, tfrt_memory **out_memory) {
  *out_memory = NULL;
  tfrt_memory_options chosen = options ? *options : (tfrt_memory_options){0};
  if (!chosen.allocate) {
    bool has_jemalloc = mallocx && sdallocx;
    chosen.allocate = has_jemalloc ? jemalloc_allocate : libc_allocate;
    chosen.deallocate = has_jemalloc ? jemalloc_deallocate : libc_deallocate;
  }
  if (!chosen.largest_tensor) chosen.largest_tensor = SIZE_MAX;
  if (!chosen.max_rank) chosen.max_rank = TFRT_MAX_RANK;
  if (!chosen.max_nesting) chosen.max_nesting = DEFAULT_NESTING;
  char *storage = chosen.allocate(chosen.user_data, sizeof(tfrt_memory) + TFRT_CACHE_LINE);
  if (!storage) return tfrt_out_of_memory();
  tfrt_memory *memory = (void *)(storage + padding_to_cache_line(storage));
  *memory = (tfrt_memory){.open_accounts = ACCOUNT_COUNT,
                          .options = chosen,
                          .storage = storage,
                          .reclaim_lock = PTHREAD_MUTEX_INITIALIZER};
  /* The system may promise more than it has, and kill the host when that is touched. */
  memory->largest_block = (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE);
  for (size_t i = 0; i < ACCOUNT_COUNT; i++) memory->accounts[i] = (account){1, memory};
  tfrt_pool_init(&memory->pool, memory, 0);
  *out_memory = memory;
  return NULL;
}

static void credit(account *payer, size_t bytes) {
  tfrt_memory *memory = payer->memory;
  /* Acquire and release, as for any reference count: every use comes before the end. */
  if (atomic_fetch_sub_explicit(&payer->bytes, bytes, memory_order_acq_rel) == bytes &&
      atomic_fetch_sub_explicit(&memory->open_accounts, 1, memory_order_acq_rel) == 1) {
    memory->options.deallocate(memory->options.user_data, memory->storage,
                               sizeof(tfrt_memory) + TFRT_CACHE_LINE);
  }
}

void tfrt_memory_release(tfrt_memory *memory) {
  for (size_t i = 0; memory && i < ACCOUNT_COUNT; i++) credit(&memory->accounts[i], 1);
}

const tfrt_memory_options *tfrt_memory_options_of(const tfrt_memory *memory) {
  return &memory->options;
}

tfrt_status tfrt_check_nesting(const tfrt_memory *memory, int64_t depth, const char *what) {
  TFRT_REQUIRE(depth <= memory->options.max_nesting,
               "%s are nested past the limit of %u (max_nesting)", what,
               memory->options.max_nesting);
  return NULL;
}

size_t tfrt_memory_in_use(const tfrt_memory *memory) {
  size_t bytes = 0;
  for (size_t i = 0; i < ACCOUNT_COUNT; i++) {
    bytes += atomic_load_explicit(&memory->accounts[i].bytes, memory_order_relaxed) - 1;
  }
  return bytes;
}

static bool is_the_hosts(const tfrt_memory *memory) {
  return memory->options.allocate != jemalloc_allocate && memory->options.allocate != libc_allocate;
}

const char *tfrt_memory_allocator_name(const tfrt_memory *memory) {
  if (is_the_hosts(memory)) return "host";
  return memory->options.allocate == libc_allocate ? "libc" : "jemalloc";
}

tfrt_pool *tfrt_memory_pool(tfrt_memory *memory) { return &memory->pool; }

static bool reserve(tfrt_memory *memory, size_t bytes) {
  if (!memory->options.limit) return true;
  size_t held = atomic_load_explicit(&memory->limited_bytes, memory_order_relaxed);
  do {
    if (bytes > memory->options.limit - held) return false;
  } while (!atomic_compare_exchange_weak_explicit(&memory->limited_bytes, &held, held + bytes,
                                                  memory_order_relaxed, memory_order_relaxed));
  return true;
}

static void unreserve(tfrt_memory *memory, size_t bytes) {
  if (memory->options.limit) {
    atomic_fetch_sub_explicit(&memory->limited_bytes, bytes, memory_order_relaxed);
  }
}

void tfrt_memory_set_reclaimer(tfrt_memory *memory, void (*reclaim)(void *object), void *object) {
  pthread_mutex_lock(&memory->reclaim_lock);
  memory->reclaim = reclaim;
  memory->reclaimed = object;
  pthread_mutex_unlock(&memory->reclaim_lock);
}

/* One thread at a time, so that each finds free what the one before it was freeing. */
static __attribute__((cold)) bool reserve_after_reclaiming(tfrt_memory *memory, size_t bytes) {
  pthread_mutex_lock(&memory->reclaim_lock);
  if (memory->reclaim) memory->reclaim(memory->reclaimed);
  pthread_mutex_unlock(&memory->reclaim_lock);
  return reserve(memory, bytes);
}

/* With a `huge_size`, the block is mapped, and has huge pages for so many bytes. */
static void *allocate(tfrt_memory *memory, size_t count, size_t size, bool is_aligned,
                      size_t huge_size) {
  size_t bytes;
  if (__builtin_mul_overflow(count, size, &bytes) || bytes > memory->largest_block) return NULL;
  bytes += is_aligned ? TFRT_CACHE_LINE : sizeof(header);
  if (!reserve(memory, bytes) && !reserve_after_reclaiming(memory, bytes)) return NULL;
  char *start = huge_size ? tfrt_huge_pages_map(bytes, huge_size)
                          : memory->options.allocate(memory->options.user_data, bytes);
  if (!start) {
    unreserve(memory, bytes);
    return NULL;
  }
  account *payer = &memory->accounts[tfrt_thread_number() % ACCOUNT_COUNT];
  if (atomic_fetch_add_explicit(&payer->bytes, bytes, memory_order_relaxed) == 0) {
    atomic_fetch_add_explicit(&memory->open_accounts, 1, memory_order_relaxed);
  }
  size_t padding = is_aligned ? padding_to_cache_line(start + sizeof(header)) : 0;
  header *block = (void *)(start + padding);
  *block = (header){payer, bytes, huge_size > 0, padding};
  return block + 1;
}

void *tfrt_allocate(tfrt_memory *memory, size_t count, size_t size) {
  return allocate(memory, count, size, false, 0);
}

void *tfrt_allocate_zeroed(tfrt_memory *memory, size_t count, size_t size) {
  void *block = allocate(memory, count, size, false, 0);
  return block ? memset(block, 0, count * size) : NULL;
}

void *tfrt_allocate_aligned(tfrt_memory *memory, size_t count, size_t size) {
  void *block = allocate(memory, count, size, true, 0);
  return block ? memset(block, 0, count * size) : NULL;
}

void *tfrt_allocate_lasting(tfrt_memory *memory, size_t size, size_t used_size) {
  bool is_huge = used_size >= TFRT_HUGE_PAGE && !is_the_hosts(memory);
  return allocate(memory, 1, size, true, is_huge ? used_size : 0);
}

void tfrt_discard(tfrt_memory *memory, void *start, size_t size) {
  if (!is_the_hosts(memory)) tfrt_pages_discard(start, size);
}

void tfrt_free(void *pointer) {
  if (!pointer) return;
  header *block = (header *)pointer - 1;
  account *payer = block->account;
  size_t bytes = block->size;
  tfrt_memory *memory = payer->memory;
  char *start = (char *)block - block->padding;
  if (block->is_mapped) {
    tfrt_huge_pages_unmap(start, bytes);
  } else {
    memory->options.deallocate(memory->options.user_data, start, bytes);
  }
  unreserve(memory, bytes);
  credit(payer, bytes);
}

tfrt_memory *tfrt_memory_of(const void *pointer) {
  return ((const header *)pointer - 1)->account->memory;
}
