/* The list of a model's ops, and of what runs each. */
#include <stdlib.h>

#include "api/model.h"
#include "compiler/traits.h"
#include "import/dataflow/dataflow.h"
#include "ir/op_def.h"
#include "ops/fallback/fallback.h"

static tfrt_status count_op(tfrt_model *model, tfrt_arena *scratch, tfrt_map *places,
                            const char *name, const char *kernel) {
  /* Positions count from 1, since the map's NULL means absent. */
  size_t place = (uintptr_t)tfrt_map_get(places, tfrt_bytes_of(name));
  if (!place) {
    TFRT_TRY(TFRT_PUSH(&model->arena, &model->ops,
                       (tfrt_op_info){sizeof(tfrt_op_info), name, 0, kernel}));
    place = model->ops.count;
    TFRT_TRY(tfrt_map_put(places, scratch, tfrt_bytes_of(name), (void *)place));
  }
  tfrt_op_info *info = &model->ops.items[place - 1];
  info->node_count++;
  if (strcmp(kernel, "native") != 0) info->kernel = kernel;
  return NULL;
}

/* What import, lowering or the executor deals with itself. */
static bool needs_no_kernel(const char *name) {
  tfrt_control_kind control = tfrt_traits_of(name) & TFRT_TRAIT_CONTROL;
  return (control && control != TFRT_CONTROL_BATCH) || tfrt_is_dataflow_op(name);
}

static tfrt_status count_all(tfrt_model *model, tfrt_arena *scratch) {
  const tfrt_registry *registry = model->runtime->registry;
  tfrt_map places = {0};
  bool is_graph = model->imported.format == TFRT_FORMAT_GRAPH_DEF;
  for (size_t i = 0; is_graph && i < tfrt_graph_node_count(model->imported.graph); i++) {
    const char *name = tfrt_graph_node_at(model->imported.graph, i).op;
    bool runs = tfrt_registry_has(registry, name) || needs_no_kernel(name);
    bool is_hosts = tfrt_registry_find_registered(registry, &(tfrt_op){.name = name});
    TFRT_TRY(count_op(model, scratch, &places, name,
                      is_hosts ? "host"
                      : runs   ? "native"
                               : "missing"));
  }
  TFRT_FOR_EACH_FUNCTION (function, model->imported.module) {
    const tfrt_block *body = tfrt_function_body(function);
    for (const tfrt_op *op = body->first; op != body->last; op = op->next) {
      const char *name = tfrt_op_plain_name(op);
      bool runs = tfrt_registry_find(registry, op) || needs_no_kernel(name);
      TFRT_TRY(tfrt_op_is_hosts(op)
                   ? count_op(model, scratch, &places, name + strlen(TFRT_HOST_DIALECT), "host")
                   : count_op(model, scratch, &places, name, runs ? "native" : "missing"));
    }
  }
  return NULL;
}

static int compare_ops(const void *a, const void *b) {
  return strcmp(((const tfrt_op_info *)a)->name, ((const tfrt_op_info *)b)->name);
}

tfrt_status tfrt_model_count_ops(tfrt_model *model) {
  tfrt_arena scratch = tfrt_arena_make(model->arena.memory);
  tfrt_status status = count_all(model, &scratch);
  tfrt_arena_deinit(&scratch);
  if (model->ops.count)
    qsort(model->ops.items, model->ops.count, sizeof(tfrt_op_info), compare_ops);
  return status;
}

/* Only when the host asks, since a GraphDef has nodes that no request needs, and they are no reason
 * to open libtensorflow. */
static void ask_fallback(tfrt_model *model) {
  pthread_mutex_lock(&model->compile_lock);
  for (size_t i = 0; !model->has_asked_fallback && i < model->ops.count; i++) {
    tfrt_op_info *info = &model->ops.items[i];
    bool falls_back = tfrt_fallback_is_used_for(&model->environment, info->name);
    if (strcmp(info->kernel, "missing") == 0) {
      tfrt_status_release(tfrt_fallback_has_kernel(&model->environment, info->name, &falls_back));
    }
    if (falls_back) info->kernel = "fallback";
  }
  model->has_asked_fallback = true;
  pthread_mutex_unlock(&model->compile_lock);
}

size_t tfrt_model_op_count(const tfrt_model *model) { return model->ops.count; }

const tfrt_op_info *tfrt_model_op(const tfrt_model *model, size_t index) {
  ask_fallback((tfrt_model *)model);
  return index < model->ops.count ? &model->ops.items[index] : NULL;
}
