/* Counts that many threads add to without writing a common cache line. Start it zeroed. */
#pragma once

#include <stdatomic.h>

#include "base/cpu.h"

enum { TFRT_TALLY_SHARDS = 16, TFRT_TALLY_COUNTS = TFRT_CACHE_LINE / sizeof(uint64_t) };

typedef struct {
  _Alignas(TFRT_CACHE_LINE) _Atomic uint64_t shards[TFRT_TALLY_SHARDS][TFRT_TALLY_COUNTS];
} tfrt_tally;

static inline void tfrt_tally_add(tfrt_tally *tally, int count) {
  atomic_fetch_add_explicit(&tally->shards[tfrt_thread_number() % TFRT_TALLY_SHARDS][count], 1,
                            memory_order_relaxed);
}

static inline uint64_t tfrt_tally_read(const tfrt_tally *tally, int count) {
  uint64_t sum = 0;
  for (int i = 0; i < TFRT_TALLY_SHARDS; i++)
    sum += atomic_load_explicit(&tally->shards[i][count], memory_order_relaxed);
  return sum;
}
