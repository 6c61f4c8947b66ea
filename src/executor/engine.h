/* What plans run on: the executor, the allocator, and pools of warm blocks for running threads. */
#pragma once

#include "base/cpu.h"
#include "base/log.h"
#include "base/pool.h"
#include "executor/executor.h"
#include "executor/shelf.h"

typedef struct tfrt_engine {
  tfrt_memory *memory;
  tfrt_executor *executor;
  tfrt_isa isa;
  long first_cache_bytes; /* Not positive if that is unknown. */
  tfrt_logger logger;
  uint32_t max_call_depth, max_regex_steps;
  tfrt_shelf idle_pools;
} tfrt_engine;

/* Borrows `memory` and `executor`. The instruction set starts as the best, and the limits as their
 * defaults. */
tfrt_status tfrt_engine_init(tfrt_engine *engine, tfrt_memory *memory, tfrt_executor *executor);
void tfrt_engine_deinit(tfrt_engine *engine);

/* A pool for the calling thread alone, until it gives it back. Never NULL. */
tfrt_pool *tfrt_engine_take_pool(tfrt_engine *engine);
void tfrt_engine_give_pool(tfrt_engine *engine, tfrt_pool *pool);

/* Frees the idle pools. */
void tfrt_engine_trim(tfrt_engine *engine);

/* How many idle pools, or idle frames of one function, are worth keeping. */
size_t tfrt_engine_shelf_capacity(const tfrt_engine *engine);
