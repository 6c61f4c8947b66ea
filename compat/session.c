/* TF_Session: a model, and a signature for each combination of feeds, fetches and targets. */
#include <stdio.h>
#include <string.h>

#include "buffer.h"
#include "graph.h"
#include "run.h"

struct TF_Session {
  TF_Graph *graph;
  tfrt_runtime *runtime;
  int64_t timeout_ns;
  atomic_bool is_closed;
  compat_cache signatures;

  pthread_mutex_t lock; /* For changing the cache, and for these two. */
  tfrt_model *model;    /* NULL until the graph has been filled. */
  bool is_thawed;
};

/* A life */

static void destroy(TF_Session *session) {
  if (!session) return;
  compat_cache_deinit(&session->signatures, NULL);
  tfrt_model_release(session->model);
  TF_DeleteGraph(session->graph);
  pthread_mutex_destroy(&session->lock);
  free(session);
}

static tfrt_status instantiate(TF_Session *session) {
  if (session->model || !session->graph->is_filled) return NULL;
  return compat_graph_instantiate(session->graph, session->runtime, &session->model);
}

static tfrt_status create(TF_Graph *graph, const TF_SessionOptions *options,
                          TF_Session **out_session) {
  REQUIRE(graph, "the graph is NULL");
  tfrt_runtime *runtime;
  TRY(compat_runtime(options, &runtime));
  TRY(NEW(*out_session, 1));
  atomic_fetch_add(&graph->references, 1);
  bool has_timeout = options && options->timeout_ns;
  **out_session = (TF_Session){graph, runtime, has_timeout ? options->timeout_ns : TFRT_FOREVER,
                               .lock = PTHREAD_MUTEX_INITIALIZER};
  return NULL;
}

static TF_Session *hand_over(TF_Session *session, tfrt_status error, TF_Status *status) {
  if (compat_report(status, error)) return session;
  destroy(session);
  return NULL;
}

TF_Session *TF_NewSession(TF_Graph *graph, const TF_SessionOptions *options, TF_Status *status) {
  TF_Session *session = NULL;
  tfrt_status error = create(graph, options, &session);
  return hand_over(session, error ? error : instantiate(session), status);
}

static tfrt_status copy_meta_graph(const tfrt_model *model, TF_Buffer *buffer) {
  tfrt_tensor *bytes;
  TRY(tfrt_model_read_meta_graph(model, &bytes));
  size_t size;
  const char *data = tfrt_tensor_string(bytes, 0, &size);
  tfrt_status status = compat_buffer_fill(buffer, data, size);
  tfrt_tensor_release(bytes);
  return status;
}

TF_Session *TF_LoadSessionFromSavedModel(const TF_SessionOptions *options,
                                         const TF_Buffer *run_options, const char *folder,
                                         const char *const *tags, int tag_count, TF_Graph *graph,
                                         TF_Buffer *meta_graph, TF_Status *status) {
  (void)run_options;
  TF_Session *session = NULL;
  tfrt_status error = create(graph, options, &session);
  if (!error) error = compat_graph_load(graph, session->runtime, folder, tags, tag_count);
  if (!error) error = instantiate(session);
  if (!error && meta_graph) error = copy_meta_graph(session->model, meta_graph);
  return hand_over(session, error, status);
}

void TF_CloseSession(TF_Session *session, TF_Status *status) {
  if (session) session->is_closed = true;
  compat_report(status, NULL);
}

void TF_DeleteSession(TF_Session *session, TF_Status *status) {
  destroy(session);
  compat_report(status, NULL);
}

/* Combinations. One is an array without padding, so that its bytes are its key. */

typedef struct {
  uint32_t node, output;
} endpoint;

typedef struct {
  size_t feed_count, fetch_count, target_count;
  endpoint *items; /* All three in turn, and then the first two counts. */
} combination;

static size_t endpoint_count(const combination *wanted) {
  return wanted->feed_count + wanted->fetch_count + wanted->target_count;
}

static size_t key_size(const combination *wanted) {
  return (endpoint_count(wanted) + 1) * sizeof(endpoint);
}

static tfrt_status add_endpoint(const TF_Graph *graph, const TF_Operation *operation, int output,
                                const char *role, size_t index, endpoint **next) {
  REQUIRE(operation, "the operation of %s %zu is NULL", role, index);
  REQUIRE(operation->graph == graph, "the %s '%s' is not in the session's graph", role,
          operation->name);
  REQUIRE(output >= 0, "the %s '%s' has the index %d", role, operation->name, output);
  *(*next)++ = (endpoint){(uint32_t)operation->index, (uint32_t)output};
  return NULL;
}

static tfrt_status list_endpoints(const TF_Graph *graph, const TF_Output *feeds,
                                  const TF_Output *fetches, const TF_Operation *const *targets,
                                  const combination *wanted) {
  endpoint *next = wanted->items;
  for (size_t i = 0; i < wanted->feed_count; i++) {
    TRY(add_endpoint(graph, feeds[i].oper, feeds[i].index, "feed", i, &next));
  }
  for (size_t i = 0; i < wanted->fetch_count; i++) {
    TRY(add_endpoint(graph, fetches[i].oper, fetches[i].index, "fetch", i, &next));
  }
  for (size_t i = 0; i < wanted->target_count; i++) {
    TRY(add_endpoint(graph, targets[i], 0, "target", i, &next));
  }
  *next = (endpoint){(uint32_t)wanted->feed_count, (uint32_t)wanted->fetch_count};
  return NULL;
}

static tfrt_status name_endpoints(const tfrt_model *model, const combination *wanted,
                                  char **names) {
  for (size_t i = 0; i < endpoint_count(wanted); i++) {
    const char *node = tfrt_model_node_name(model, wanted->items[i].node);
    char *name;
    bool is_target = i >= wanted->feed_count + wanted->fetch_count;
    int size = is_target ? asprintf(&name, "%s", node)
                         : asprintf(&name, "%s:%u", node, wanted->items[i].output);
    if (size < 0) return compat_out_of_memory();
    names[i] = name;
  }
  return NULL;
}

/* Variables are constants until a combination would write one. From then on none is, and the
 * signatures that hold their old values are forgotten, before that combination can run. */
static tfrt_status compile_or_thaw(TF_Session *session, const tfrt_subgraph *subgraph,
                                   const tfrt_signature **out_signature) {
  tfrt_status status = tfrt_model_compile(session->model, subgraph, out_signature);
  if (tfrt_status_code(status) != TFRT_FAILED_PRECONDITION || session->is_thawed) return status;
  tfrt_status_release(status);
  session->is_thawed = true;
  tfrt_model_thaw(session->model);
  compat_cache_clear(&session->signatures);
  return tfrt_model_compile(session->model, subgraph, out_signature);
}

static tfrt_status compile(TF_Session *session, const combination *wanted,
                           const tfrt_signature **out_signature) {
  TRY(instantiate(session));
  char **names;
  TRY(NEW(names, endpoint_count(wanted)));
  const char *const *feeds = (const char *const *)names;
  const char *const *fetches = feeds + wanted->feed_count;
  tfrt_subgraph subgraph = {sizeof subgraph,     feeds,
                            wanted->feed_count,  fetches,
                            wanted->fetch_count, fetches + wanted->fetch_count,
                            wanted->target_count};
  tfrt_status status = name_endpoints(session->model, wanted, names);
  if (!status) status = compile_or_thaw(session, &subgraph, out_signature);
  for (size_t i = 0; i < endpoint_count(wanted); i++) free(names[i]);
  free(names);
  TRY(status);
  return compat_cache_add(&session->signatures, wanted->items, key_size(wanted),
                          (void *)*out_signature);
}

static tfrt_status find_signature(TF_Session *session, const combination *wanted,
                                  const tfrt_signature **out_signature) {
  *out_signature = compat_cache_find(&session->signatures, wanted->items, key_size(wanted));
  if (*out_signature) return NULL;
  pthread_mutex_lock(&session->lock);
  *out_signature = compat_cache_find(&session->signatures, wanted->items, key_size(wanted));
  tfrt_status status = *out_signature ? NULL : compile(session, wanted, out_signature);
  pthread_mutex_unlock(&session->lock);
  return status;
}

/* Running */

static tfrt_status check_run(const TF_Session *session, int feed_count, int fetch_count,
                             int target_count) {
  REQUIRE(session, "the session is NULL");
  if (session->is_closed) return tfrt_status_create(TFRT_CANCELLED, "the session has been closed");
  REQUIRE(feed_count >= 0 && fetch_count >= 0 && target_count >= 0, "a count is negative");
  REQUIRE(fetch_count || target_count, "there is nothing to fetch, and no target to run");
  return NULL;
}

void TF_SessionRun(TF_Session *session, const TF_Buffer *run_options, const TF_Output *feeds,
                   TF_Tensor *const *inputs, int feed_count, const TF_Output *fetches,
                   TF_Tensor **outputs, int fetch_count, const TF_Operation *const *targets,
                   int target_count, TF_Buffer *run_metadata, TF_Status *status) {
  (void)run_metadata;
  for (int i = 0; i < fetch_count; i++) outputs[i] = NULL;
  if (!compat_report(status, check_run(session, feed_count, fetch_count, target_count))) return;
  endpoint few[128];
  combination wanted = {(size_t)feed_count, (size_t)fetch_count, (size_t)target_count, few};
  const tfrt_signature *signature;
  int64_t timeout_ns = session->timeout_ns;
  tfrt_status error =
      key_size(&wanted) > sizeof few ? NEW(wanted.items, endpoint_count(&wanted) + 1) : NULL;
  if (!error) error = compat_read_timeout(run_options, &timeout_ns);
  if (!error) error = list_endpoints(session->graph, feeds, fetches, targets, &wanted);
  if (!error) error = find_signature(session, &wanted, &signature);
  if (!error) error = compat_run(session->runtime, signature, timeout_ns, inputs, outputs);
  if (wanted.items != few) free(wanted.items);
  compat_report(status, error);
}
