#include "executor/engine.h"

#include <unistd.h>

enum { POOL_CAPACITY = 32 << 20, DEFAULT_CALL_DEPTH = 100000, DEFAULT_REGEX_STEPS = 10000000 };

size_t tfrt_engine_shelf_capacity(const tfrt_engine *engine) {
  size_t width = tfrt_executor_width(engine->executor);
  return TFRT_MAX(2 * width, 16);
}

tfrt_status tfrt_engine_init(tfrt_engine *engine, tfrt_memory *memory, tfrt_executor *executor) {
  *engine = (tfrt_engine){.memory = memory,
                          .executor = executor,
                          .isa = tfrt_isa_best(),
                          .first_cache_bytes = sysconf(_SC_LEVEL1_DCACHE_SIZE),
                          .max_call_depth = DEFAULT_CALL_DEPTH,
                          .max_regex_steps = DEFAULT_REGEX_STEPS};
  return tfrt_shelf_init(&engine->idle_pools, memory, tfrt_engine_shelf_capacity(engine));
}

static void destroy_pool(void *pool) {
  tfrt_pool_flush(pool);
  tfrt_free(pool);
}

void tfrt_engine_deinit(tfrt_engine *engine) {
  tfrt_shelf_deinit(&engine->idle_pools, destroy_pool);
}
void tfrt_engine_trim(tfrt_engine *engine) { tfrt_shelf_clear(&engine->idle_pools, destroy_pool); }

tfrt_pool *tfrt_engine_take_pool(tfrt_engine *engine) {
  tfrt_pool *pool = tfrt_shelf_take(&engine->idle_pools);
  if (TFRT_LIKELY(pool)) return pool;
  pool = tfrt_allocate_aligned(engine->memory, 1, sizeof *pool);
  if (!pool) return tfrt_memory_pool(engine->memory);
  tfrt_pool_init(pool, engine->memory, POOL_CAPACITY);
  return pool;
}

void tfrt_engine_give_pool(tfrt_engine *engine, tfrt_pool *pool) {
  if (pool == tfrt_memory_pool(engine->memory)) return;
  if (!tfrt_shelf_put(&engine->idle_pools, pool)) destroy_pool(pool);
}
