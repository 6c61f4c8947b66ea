/* A model's life: loading and releasing. */
#include "api/model.h"

#include "api/options.h"
#include "api/resources.h"
#include "ops/fallback/fallback.h"
#include "ops/io/restore.h"
#include "resources/hoisted.h"
#include "resources/manager.h"
#include "tfrt_fallback/batch.h"

tfrt_model *tfrt_model_retain(tfrt_model *model) {
  if (model) atomic_fetch_add_explicit(&model->references, 1, memory_order_relaxed);
  return model;
}

void tfrt_model_release(tfrt_model *model) {
  if (!model || atomic_fetch_sub_explicit(&model->references, 1, memory_order_acq_rel) != 1) return;
  /* Plans go first, since their kernels point into all the rest. */
  tfrt_arena_deinit(&model->arena);
  tfrt_imported_deinit(&model->imported);
  tfrt_arena_deinit(&model->environment.arena);
  tfrt_hoisted_destroy(model->environment.hoisted);
  tfrt_manager_release(model->environment.resources);
  pthread_mutex_destroy(&model->compile_lock);
  tfrt_runtime *runtime = model->runtime;
  tfrt_free(model);
  tfrt_engine_trim(&runtime->engine);
  tfrt_runtime_release(runtime);
}

/* A subgraph is compiled after the host's own copy has gone. */
static tfrt_status keep_batch_overrides(tfrt_model *model) {
  if (!model->options.batch_overrides) return NULL;
  tfrt_arena *arena = &model->environment.arena;
  tfrt_batch_overrides *kept;
  TFRT_TRY(TFRT_ARENA_NEW(arena, kept, 1));
  TFRT_TRY(tfrt_options_read(model->options.batch_overrides, kept, sizeof *kept));
  size_t count = kept->allowed_batch_size_count;
  TFRT_REQUIRE(!count || (kept->allowed_batch_sizes && count <= INT32_MAX),
               "allowed_batch_sizes does not match its count");
  const char *policy = kept->batch_padding_policy ? kept->batch_padding_policy : "";
  kept->allowed_batch_sizes =
      (void *)tfrt_arena_copy(arena, kept->allowed_batch_sizes, count * sizeof(int64_t));
  kept->batch_padding_policy = tfrt_arena_copy(arena, policy, strlen(policy));
  model->options.batch_overrides = kept;
  return kept->allowed_batch_sizes && kept->batch_padding_policy ? NULL : tfrt_out_of_memory();
}

static tfrt_status define_custom_ops(void *fallback, tfrt_module *module) {
  return tfrt_fallback_define_ops(fallback, module);
}

static tfrt_status set_up(tfrt_model *model, const char *path, tfrt_bytes bytes) {
  tfrt_engine *engine = &model->runtime->engine;
  tfrt_environment *environment = &model->environment;
  TFRT_TRY(tfrt_manager_create(engine, &environment->resources));
  TFRT_TRY(tfrt_model_set_resource_policy(model));
  TFRT_TRY(keep_batch_overrides(model));
  TFRT_TRY(tfrt_hoisted_create(engine->memory, &environment->hoisted));
  tfrt_import_options options = {engine->memory, &engine->logger, model->options.tags,
                                 define_custom_ops, model->runtime->fallback};
  tfrt_imported imported;
  TFRT_TRY(path ? tfrt_import_path(&options, path, &imported)
                : tfrt_import_bytes(&options, bytes, &imported));
  model->imported = imported;
  environment->folder = imported.folder;
  environment->allows_any_file = model->options.allow_any_file;
  return NULL;
}

tfrt_status tfrt_model_import(tfrt_runtime *runtime, const char *path, tfrt_bytes bytes,
                              const tfrt_model_options *options, tfrt_model **out_model) {
  *out_model = NULL;
  TFRT_REQUIRE(runtime, "the runtime is NULL");
  tfrt_memory *memory = runtime->engine.memory;
  tfrt_model *model = *out_model = tfrt_allocate_aligned(memory, 1, sizeof *model);
  if (!model) return tfrt_out_of_memory();
  *model = (tfrt_model){.runtime = tfrt_runtime_retain(runtime),
                        .environment = {.engine = &runtime->engine,
                                        .registry = runtime->registry,
                                        .arena = tfrt_arena_make(memory)},
                        .compile_lock = PTHREAD_MUTEX_INITIALIZER,
                        .arena = tfrt_arena_make(memory),
                        .references = 1};
  TFRT_TRY(tfrt_options_read(options, &model->options, sizeof model->options));
  if (model->options.prefer_fallback) TFRT_TRY(tfrt_fallback_require(runtime->fallback));
  return set_up(model, path, bytes);
}

tfrt_status tfrt_model_finish(tfrt_model *model) {
  TFRT_TRY(tfrt_model_initialize(model));
  TFRT_TRY(tfrt_model_build(model, model->imported.module, &model->signatures));
  TFRT_TRY(tfrt_end_restoring(&model->environment));
  return tfrt_model_join_resources(model);
}

static tfrt_status load(tfrt_runtime *runtime, const char *path, tfrt_bytes bytes,
                        const tfrt_model_options *options, tfrt_model **out_model) {
  tfrt_status status = tfrt_model_import(runtime, path, bytes, options, out_model);
  if (!status) {
    status = tfrt_model_finish(*out_model);
    if (path && !tfrt_starts_with(tfrt_status_message(status), path)) {
      status = tfrt_status_annotate(status, "%s", path);
    }
  }
  if (status) {
    tfrt_model_release(*out_model);
    *out_model = NULL;
  } else {
    tfrt_engine_trim(&runtime->engine);
    tfrt_model_warm_up(*out_model);
  }
  return status;
}

tfrt_status tfrt_model_load(tfrt_runtime *runtime, const char *path,
                            const tfrt_model_options *options, tfrt_model **out_model) {
  *out_model = NULL;
  TFRT_REQUIRE(path && *path, "the model's path is empty");
  return load(runtime, path, (tfrt_bytes){0}, options, out_model);
}

tfrt_status tfrt_model_load_from_memory(tfrt_runtime *runtime, const void *data, size_t size,
                                        const tfrt_model_options *options, tfrt_model **out_model) {
  *out_model = NULL;
  TFRT_REQUIRE(data || !size, "the model's data is NULL");
  return load(runtime, NULL, (tfrt_bytes){data ? data : "", size}, options, out_model);
}
