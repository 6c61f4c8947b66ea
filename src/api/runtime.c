#include "api/runtime.h"

#include "api/options.h"
#include "ops/fallback/fallback.h"

enum { MAX_NESTING = 1000000 };

#define TEXT(number) #number
#define VERSION_TEXT(major, minor, patch) TEXT(major) "." TEXT(minor) "." TEXT(patch)

const char *tfrt_version(void) {
  return VERSION_TEXT(TFRT_VERSION_MAJOR, TFRT_VERSION_MINOR, TFRT_VERSION_PATCH);
}

static void free_runtime(void *object) {
  tfrt_runtime *runtime = object;
  tfrt_memory *memory = runtime->engine.memory;
  tfrt_memory_set_reclaimer(memory, NULL, NULL);
  tfrt_engine_deinit(&runtime->engine);
  tfrt_registry_destroy(runtime->registry);
  tfrt_fallback_destroy(runtime->fallback);
  tfrt_free(runtime);
  tfrt_memory_release(memory);
}

/* Other workers may still be leaving their tasks when one of them releases the runtime. */
static void destroy(tfrt_runtime *runtime) {
  tfrt_executor_destroy_then(runtime->engine.executor, free_runtime, runtime);
}

static tfrt_status check_options(const tfrt_runtime_options *options) {
  TFRT_REQUIRE(options->worker_count >= TFRT_NO_WORKERS, "the number of workers cannot be %d",
               options->worker_count);
  TFRT_REQUIRE(!options->schedule || options->worker_count != TFRT_NO_WORKERS,
               "a runtime with no workers cannot borrow the host's");
  TFRT_REQUIRE(!options->allocate == !options->deallocate,
               "`allocate` and `deallocate` must be given together");
  TFRT_REQUIRE(options->max_rank <= TFRT_MAX_RANK, "max_rank is %u, and can be at most %d",
               options->max_rank, TFRT_MAX_RANK);
  TFRT_REQUIRE(options->max_nesting <= MAX_NESTING, "max_nesting is %u, and can be at most %d",
               options->max_nesting, MAX_NESTING);
  return NULL;
}

static void trim_engine(void *engine) { tfrt_engine_trim(engine); }

static tfrt_status start_engine(tfrt_engine *engine, const tfrt_runtime_options *options) {
  tfrt_isa isa;
  TFRT_TRY(tfrt_isa_from_name(options->instruction_set, &isa));
  size_t workers = (size_t)TFRT_MAX(options->worker_count, 0);
  tfrt_executor_options threads = {
      .worker_count = options->worker_count ? workers : tfrt_available_cpus(),
      .on_worker_start = options->on_worker_start,
      .schedule = options->schedule,
      .user_data = options->user_data};
  TFRT_TRY(tfrt_executor_create(engine->memory, &threads, &engine->executor));
  TFRT_TRY(tfrt_engine_init(engine, engine->memory, engine->executor));
  tfrt_memory_set_reclaimer(engine->memory, trim_engine, engine);
  engine->isa = isa;
  if (options->max_call_depth) engine->max_call_depth = options->max_call_depth;
  if (options->max_regex_steps) engine->max_regex_steps = options->max_regex_steps;
  engine->logger = (tfrt_logger){options->log, options->user_data};
  return NULL;
}

tfrt_status tfrt_runtime_create(const tfrt_runtime_options *options, tfrt_runtime **out_runtime) {
  *out_runtime = NULL;
  tfrt_runtime_options chosen;
  TFRT_TRY(tfrt_options_read(options, &chosen, sizeof chosen));
  TFRT_TRY(check_options(&chosen));
  tfrt_memory_options allocator = {chosen.allocate,     chosen.deallocate,       chosen.user_data,
                                   chosen.memory_limit, chosen.max_tensor_bytes, chosen.max_rank,
                                   chosen.max_nesting};
  tfrt_memory *memory;
  TFRT_TRY(tfrt_memory_create(&allocator, &memory));
  tfrt_runtime *runtime = tfrt_allocate_aligned(memory, 1, sizeof *runtime);
  if (!runtime) {
    tfrt_memory_release(memory);
    return tfrt_out_of_memory();
  }
  runtime->engine.memory = memory;
  atomic_init(&runtime->references, 1);
  tfrt_status status = tfrt_registry_create(memory, &runtime->registry);
  if (!status) status = tfrt_fallback_create(memory, chosen.fallback, &runtime->fallback);
  if (!status) tfrt_registry_set_fallback(runtime->registry, runtime->fallback);
  if (!status) status = start_engine(&runtime->engine, &chosen);
  if (status) {
    destroy(runtime);
  } else {
    *out_runtime = runtime;
  }
  return status;
}

tfrt_runtime *tfrt_runtime_retain(tfrt_runtime *runtime) {
  if (runtime) atomic_fetch_add_explicit(&runtime->references, 1, memory_order_relaxed);
  return runtime;
}

void tfrt_runtime_release(tfrt_runtime *runtime) {
  if (runtime && atomic_fetch_sub_explicit(&runtime->references, 1, memory_order_acq_rel) == 1) {
    destroy(runtime);
  }
}

tfrt_status tfrt_runtime_load_op_library(tfrt_runtime *runtime, const char *path) {
  TFRT_REQUIRE(path && *path, "the op library's path is empty");
  return tfrt_status_annotate(tfrt_fallback_load_ops(runtime->fallback, path),
                              "the op library '%s'", path);
}

size_t tfrt_runtime_worker_count(const tfrt_runtime *runtime) {
  return tfrt_executor_worker_count(runtime->engine.executor);
}

const char *tfrt_runtime_instruction_set(const tfrt_runtime *runtime) {
  return tfrt_isa_name(runtime->engine.isa);
}

const char *tfrt_runtime_allocator(const tfrt_runtime *runtime) {
  return tfrt_memory_allocator_name(runtime->engine.memory);
}

size_t tfrt_runtime_memory_in_use(const tfrt_runtime *runtime) {
  return tfrt_memory_in_use(runtime->engine.memory);
}
