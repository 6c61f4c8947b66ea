/* TF_Graph: the nodes of one GraphDef or SavedModel, and the means to load it for a session. */
#pragma once

#include <pthread.h>

#include "cache.h"
#include "runtime.h"

struct TF_Operation {
  TF_Graph *graph;
  size_t index;        /* Among the model's nodes. */
  char *name;          /* With the import's prefix. */
  TF_Input *consumers; /* Of all its outputs. They lie in the graph's `edges`. */
  size_t consumer_count;
};

struct TF_Graph {
  atomic_size_t references;
  pthread_mutex_t lock; /* For filling it, which happens once, and for `has_session`. */
  atomic_bool is_filled;
  bool has_session; /* One has taken `model`, and with it that model's variables. */

  char *folder, *tags; /* Of a SavedModel. */
  TF_Buffer graph_def; /* Otherwise. */
  tfrt_runtime *runtime;
  tfrt_model *model;
  TF_Operation *operations;
  size_t operation_count;
  TF_Input *edges;
  compat_cache by_name; /* Without the prefix. */
  size_t prefix_size;
};

tfrt_status compat_graph_load(TF_Graph *graph, tfrt_runtime *runtime, const char *folder,
                              const char *const *tags, int tag_count);

/* Tells each operation its consumers, once all have their names. */
tfrt_status compat_graph_link(TF_Graph *graph);

/* A reference to a model of a filled graph, with state that no other session has. */
tfrt_status compat_graph_instantiate(TF_Graph *graph, tfrt_runtime *runtime,
                                     tfrt_model **out_model);
