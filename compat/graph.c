/* Filling a TF_Graph from a GraphDef or a SavedModel. */
#include "graph.h"

#include <stdio.h>
#include <string.h>

#include "buffer.h"

struct TF_ImportGraphDefOptions {
  char *prefix; /* NULL, or with its slash. */
  tfrt_status error;
};

TF_Graph *TF_NewGraph(void) {
  TF_Graph *graph = malloc(sizeof *graph);
  if (graph) *graph = (TF_Graph){.references = 1, .lock = PTHREAD_MUTEX_INITIALIZER};
  return graph;
}

static void empty(TF_Graph *graph) {
  for (size_t i = 0; i < graph->operation_count; i++) free(graph->operations[i].name);
  free(graph->operations);
  free(graph->edges);
  compat_cache_deinit(&graph->by_name, NULL);
  tfrt_model_release(graph->model);
  free(graph->folder);
  free(graph->tags);
  free((void *)graph->graph_def.data);
  graph->operations = NULL;
  graph->edges = NULL;
  graph->operation_count = 0;
  graph->model = NULL;
  graph->folder = graph->tags = NULL;
  graph->graph_def = (TF_Buffer){0};
}

void TF_DeleteGraph(TF_Graph *graph) {
  if (!graph || atomic_fetch_sub(&graph->references, 1) != 1) return;
  empty(graph);
  pthread_mutex_destroy(&graph->lock);
  free(graph);
}

/* As in TensorFlow, a model may read any file. */
static tfrt_status load_model(const TF_Graph *graph, tfrt_runtime *runtime,
                              tfrt_model **out_model) {
  tfrt_model_options options = {sizeof options, .tags = graph->tags, .keep_whole_graph = true,
                                .allow_any_file = true};
  if (graph->folder) return tfrt_model_load(runtime, graph->folder, &options, out_model);
  return tfrt_model_load_from_memory(runtime, graph->graph_def.data, graph->graph_def.length,
                                     &options, out_model);
}

static tfrt_status load_nodes(TF_Graph *graph, tfrt_runtime *runtime, const char *prefix) {
  graph->runtime = runtime;
  graph->prefix_size = strlen(prefix);
  TRY(load_model(graph, runtime, &graph->model));
  size_t count = tfrt_model_node_count(graph->model);
  REQUIRE(count, "this is neither a GraphDef nor a SavedModel");
  TRY(NEW(graph->operations, count));
  graph->operation_count = count;
  for (size_t i = 0; i < count; i++) {
    const char *name = tfrt_model_node_name(graph->model, i);
    TF_Operation *operation = &graph->operations[i];
    *operation = (TF_Operation){graph, i};
    TRY(NEW(operation->name, graph->prefix_size + strlen(name) + 1));
    stpcpy(stpcpy(operation->name, prefix), name);
    TRY(compat_cache_add(&graph->by_name, name, strlen(name), operation));
  }
  return compat_graph_link(graph);
}

/* On success the graph is locked, until end_filling. */
static tfrt_status begin_filling(TF_Graph *graph) {
  REQUIRE(graph, "the graph is NULL");
  pthread_mutex_lock(&graph->lock);
  if (!graph->is_filled) return NULL;
  pthread_mutex_unlock(&graph->lock);
  return tfrt_status_create(TFRT_UNIMPLEMENTED,
                            "this graph already has nodes, and cannot be extended; give each model "
                            "a TF_Graph of its own");
}

static tfrt_status end_filling(TF_Graph *graph, tfrt_status status) {
  if (status) empty(graph);
  graph->is_filled = !status;
  pthread_mutex_unlock(&graph->lock);
  return status;
}

static tfrt_status keep_source(TF_Graph *graph, const char *folder, const char *const *tags,
                               int tag_count) {
  REQUIRE(folder, "the model's folder is NULL");
  size_t size = 1;
  for (int i = 0; i < tag_count; i++) size += strlen(tags[i]) + 1;
  TRY(NEW(graph->tags, size));
  char *end = graph->tags;
  for (int i = 0; i < tag_count; i++) end = stpcpy(stpcpy(end, i ? "," : ""), tags[i]);
  graph->folder = strdup(folder);
  return graph->folder ? NULL : compat_out_of_memory();
}

tfrt_status compat_graph_load(TF_Graph *graph, tfrt_runtime *runtime, const char *folder,
                              const char *const *tags, int tag_count) {
  TRY(begin_filling(graph));
  tfrt_status status = keep_source(graph, folder, tags, tag_count);
  return end_filling(graph, status ? status : load_nodes(graph, runtime, ""));
}

static tfrt_status import(TF_Graph *graph, const TF_Buffer *graph_def,
                          const TF_ImportGraphDefOptions *options) {
  REQUIRE(graph_def, "the GraphDef is NULL");
  if (options && options->error) return tfrt_status_retain(options->error);
  tfrt_runtime *runtime;
  TRY(compat_runtime(NULL, &runtime));
  TRY(begin_filling(graph));
  tfrt_status status = compat_buffer_fill(&graph->graph_def, graph_def->data, graph_def->length);
  if (!status)
    status = load_nodes(graph, runtime, options && options->prefix ? options->prefix : "");
  if (tfrt_status_code(status) == TFRT_DATA_LOSS) {
    tfrt_status damage = status; /* TensorFlow has another code for it. */
    status = tfrt_status_create(TFRT_INVALID_ARGUMENT, "%s", tfrt_status_message(damage));
    tfrt_status_release(damage);
  }
  return end_filling(graph, status);
}

void TF_GraphImportGraphDef(TF_Graph *graph, const TF_Buffer *graph_def,
                            const TF_ImportGraphDefOptions *options, TF_Status *status) {
  compat_report(status, import(graph, graph_def, options));
}

tfrt_status compat_graph_instantiate(TF_Graph *graph, tfrt_runtime *runtime,
                                     tfrt_model **out_model) {
  pthread_mutex_lock(&graph->lock);
  bool takes_ours = !graph->has_session && runtime == graph->runtime;
  graph->has_session |= takes_ours;
  pthread_mutex_unlock(&graph->lock);
  if (!takes_ours) return load_model(graph, runtime, out_model);
  *out_model = tfrt_model_retain(graph->model);
  return NULL;
}

/* Options */

TF_ImportGraphDefOptions *TF_NewImportGraphDefOptions(void) {
  return calloc(1, sizeof(TF_ImportGraphDefOptions));
}

void TF_DeleteImportGraphDefOptions(TF_ImportGraphDefOptions *options) {
  if (!options) return;
  tfrt_status_release(options->error);
  free(options->prefix);
  free(options);
}

void TF_ImportGraphDefOptionsSetPrefix(TF_ImportGraphDefOptions *options, const char *prefix) {
  free(options->prefix);
  size_t size = strlen(prefix);
  if (asprintf(&options->prefix, "%s%s", prefix, size && prefix[size - 1] != '/' ? "/" : "") >= 0)
    return;
  options->prefix = NULL;
  if (!options->error) options->error = compat_out_of_memory();
}

/* Every node runs on the CPU. */
void TF_ImportGraphDefOptionsSetDefaultDevice(TF_ImportGraphDefOptions *options,
                                              const char *device) {
  (void)options;
  (void)device;
}

void TF_ImportGraphDefOptionsAddInputMapping(TF_ImportGraphDefOptions *options, const char *name,
                                             int index, TF_Output replacement) {
  (void)replacement;
  if (options->error) return;
  options->error = tfrt_status_create(
      TFRT_UNIMPLEMENTED, "an import cannot map '%s:%d' to another tensor; feed it instead", name,
      index);
}
