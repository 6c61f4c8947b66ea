/* Signatures that the host cuts from a model's graph. Each has a module and a plan of its own, and
 * shares the model's constants, packed weights and resources. */
#include "api/options.h"
#include "api/signature.h"
#include "base/text.h"
#include "compiler/pipeline.h"
#include "ops/fallback/fallback.h"
#include "resources/manager.h"
#include "tfrt_fallback/graph.h"

static void destroy_module(void *module) { tfrt_module_destroy(module); }

static tfrt_status add_names(tfrt_text *key, const char *const *names, size_t count) {
  tfrt_text_append(key, &count, sizeof count);
  for (size_t i = 0; i < count; i++) {
    TFRT_REQUIRE(names && names[i], "a name in the subgraph is NULL");
    tfrt_text_append(key, names[i], strlen(names[i]) + 1);
  }
  return tfrt_text_status(key);
}

static tfrt_status check_key(const tfrt_model *model, const tfrt_resource_key *key) {
  tfrt_resource_manager *resources = model->environment.resources;
  if (key->kind == TFRT_RESOURCE_TABLE || tfrt_resource_is_written(&model->usage, *key) ||
      tfrt_manager_may_change(resources, key->kind, key->container, key->name)) {
    return NULL;
  }
  return tfrt_status_create(TFRT_FAILED_PRECONDITION,
                            "the subgraph writes the variable '%s', which is frozen because no "
                            "signature writes it; declare it mutable at load",
                            key->name);
}

/* Other plans hold the values of frozen variables as constants. */
static tfrt_status check_writes(const tfrt_model *model, tfrt_module *module) {
  if (model->usage.writes_unknown) return NULL;
  tfrt_resource_usage usage;
  TFRT_TRY(tfrt_resource_usage_analyze(&usage, &module->arena, module, TFRT_FROM_ENTRY_POINTS));
  if (usage.writes_unknown) {
    return tfrt_status_create(TFRT_FAILED_PRECONDITION, "the subgraph may write a frozen variable");
  }
  for (size_t i = 0; i < usage.written.capacity; i++) {
    for (const tfrt_resource_key *key = usage.written.entries[i].value; key; key = key->next) {
      TFRT_TRY(check_key(model, key));
    }
  }
  return NULL;
}

static tfrt_status build(tfrt_model *model, const tfrt_subgraph *subgraph, tfrt_module *module,
                         tfrt_signature **out_signature) {
  tfrt_op *function;
  TFRT_TRY(tfrt_fallback_define_ops(model->runtime->fallback, module));
  TFRT_TRY(tfrt_graph_extract(model->imported.graph, subgraph, "subgraph", module, &function));
  tfrt_compilation compilation = tfrt_model_compilation(model, module);
  TFRT_TRY(tfrt_run_stage(&compilation, TFRT_NORMALIZE));
  TFRT_TRY(check_writes(model, module));
  tfrt_signature_list signatures = {0};
  TFRT_TRY(tfrt_model_build(model, module, &signatures));
  *out_signature = signatures.items[0];
  return NULL;
}

static tfrt_status find_or_build(tfrt_model *model, const tfrt_subgraph *subgraph, tfrt_bytes key,
                                 const tfrt_signature **out_signature) {
  tfrt_signature *signature = tfrt_map_get(&model->subgraphs, key);
  if (!signature) {
    tfrt_module *module;
    TFRT_TRY(tfrt_module_create(model->arena.memory, &module));
    tfrt_status status = build(model, subgraph, module, &signature);
    if (status) {
      tfrt_module_destroy(module);
      return status;
    }
    TFRT_TRY(tfrt_arena_defer(&model->arena, destroy_module, module));
    key.data = tfrt_arena_copy(&model->arena, key.data, key.size);
    TFRT_TRY(key.data ? tfrt_map_put(&model->subgraphs, &model->arena, key, signature)
                      : tfrt_out_of_memory());
  }
  *out_signature = signature;
  return NULL;
}

tfrt_status tfrt_model_compile(tfrt_model *model, const tfrt_subgraph *subgraph,
                               const tfrt_signature **out_signature) {
  *out_signature = NULL;
  tfrt_subgraph wanted;
  TFRT_TRY(tfrt_options_read(subgraph, &wanted, sizeof wanted));
  TFRT_REQUIRE(model->imported.graph, "MLIR text has no nodes to feed or fetch; call a signature");
  TFRT_REQUIRE(wanted.fetch_count || wanted.target_count,
               "there is nothing to fetch, and no target to run");
  if (model->imported.format == TFRT_FORMAT_SAVED_MODEL && !model->options.keep_whole_graph) {
    return tfrt_status_create(
        TFRT_FAILED_PRECONDITION,
        "to feed and fetch a SavedModel's nodes, load it with keep_whole_graph");
  }
  tfrt_text key = tfrt_text_make(model->runtime->engine.memory);
  tfrt_status status = add_names(&key, wanted.feeds, wanted.feed_count);
  if (!status) status = add_names(&key, wanted.fetches, wanted.fetch_count);
  if (!status) status = add_names(&key, wanted.targets, wanted.target_count);
  if (!status) {
    pthread_mutex_lock(&model->compile_lock);
    status = find_or_build(model, &wanted, (tfrt_bytes){key.data, key.size}, out_signature);
    pthread_mutex_unlock(&model->compile_lock);
  }
  tfrt_text_deinit(&key);
  return status;
}

void tfrt_model_thaw(tfrt_model *model) {
  pthread_mutex_lock(&model->compile_lock);
  if (!model->usage.writes_unknown) model->subgraphs = (tfrt_map){0};
  model->usage.writes_unknown = true;
  pthread_mutex_unlock(&model->compile_lock);
}
