/* The host's batch queues. Each is a signature whose whole plan is one visit to a batcher, so that
 * deadlines, cancellation and output buffers work as for any other. */
#include "api/batch.h"

#include "api/options.h"
#include "resources/batch_resource.h"
#include "resources/manager.h"

enum { DEFAULT_BATCH_SIZE = 64, DEFAULT_WAITING_BATCHES = 1024 };

struct tfrt_batch_queue {
  tfrt_signature signature;
  tfrt_runtime *runtime;
  tfrt_arena arena;
  tfrt_batcher *batcher;
  tfrt_batch_client client;
  _Alignas(TFRT_CACHE_LINE) atomic_size_t references;
};

static tfrt_status read_options(const tfrt_batch_options *given, tfrt_batcher_options *options) {
  tfrt_batch_options chosen;
  TFRT_TRY(tfrt_options_read(given, &chosen, sizeof chosen));
  size_t count = chosen.allowed_batch_size_count;
  TFRT_REQUIRE(chosen.allowed_batch_sizes || count == 0, "allowed_batch_sizes is NULL");
  int64_t largest = count ? chosen.allowed_batch_sizes[count - 1] : DEFAULT_BATCH_SIZE;
  TFRT_REQUIRE(chosen.max_batch_size <= INT32_MAX && largest <= INT32_MAX,
               "the limit on the size of a batch is %d", INT32_MAX);
  size_t waiting =
      chosen.max_waiting_batches ? chosen.max_waiting_batches : DEFAULT_WAITING_BATCHES;
  tfrt_batch_limits limits = {
      .max_batch_size = chosen.max_batch_size ? (int64_t)chosen.max_batch_size : largest,
      .timeout_ns = TFRT_MAX(chosen.timeout_ns, 0),
      .max_waiting_batches = (int64_t)TFRT_MIN(waiting, INT32_MAX),
      .allowed_sizes = chosen.allowed_batch_sizes,
      .allowed_size_count = count};
  *options =
      (tfrt_batcher_options){.normal = limits,
                             .low = limits,
                             .slot_count = (int64_t)TFRT_MIN(chosen.max_running_batches, INT32_MAX),
                             .splitting = TFRT_SPLIT_OVERSIZED,
                             .filling = TFRT_FILL_TO_MAX};
  return tfrt_batch_limits_check(&limits);
}

static tfrt_status check_inputs(const tfrt_signature *signature) {
  if (signature->error) return tfrt_status_retain(signature->error);
  bool has_rows = false;
  for (size_t i = 0; i < signature->input_count; i++) {
    const tfrt_port *port = &signature->inputs[i];
    has_rows |= port->rank != 0;
    TFRT_REQUIRE(!signature->checks_shapes || port->rank <= 0 || port->dims[0] < 0,
                 "'%s' cannot be batched: input %zu must have the shape %s", signature->name, i,
                 TFRT_SHAPE_TEXT(port));
  }
  TFRT_REQUIRE(has_rows, "'%s' cannot be batched: it has no input with rows", signature->name);
  return NULL;
}

static void visit_batcher(const void *state, tfrt_context *context) {
  const tfrt_batch_queue *queue = state;
  tfrt_batcher_submit(queue->batcher, &queue->client, context);
}

/* Puts a batcher in front of the signature that the queue has a copy of. */
static tfrt_status put_batcher_in_front(tfrt_batch_queue *queue, const tfrt_batch_options *given) {
  tfrt_signature *signature = &queue->signature;
  tfrt_batcher_options options;
  TFRT_TRY(read_options(given, &options));
  TFRT_TRY(check_inputs(signature));
  const char **names;
  TFRT_TRY(TFRT_ARENA_NEW(&queue->arena, names, signature->output_count));
  for (size_t i = 0; i < signature->output_count; i++) names[i] = signature->outputs[i].name;
  queue->client = (tfrt_batch_client){.function = signature->callable,
                                      .batched_count = signature->input_count,
                                      .function_name = signature->name,
                                      .output_names = names};
  TFRT_TRY(tfrt_batcher_create(signature->engine, &options, &queue->batcher));
  TFRT_TRY(tfrt_batcher_add_queue(queue->batcher, queue->client.queue));
  signature->queue = queue;
  return tfrt_one_kernel_plan(&queue->arena, signature->name, visit_batcher, queue,
                              signature->input_count, signature->output_count,
                              &signature->callable);
}

static tfrt_batch_queue *allocate_queue(tfrt_runtime *runtime) {
  tfrt_batch_queue *queue = tfrt_allocate_aligned(runtime->engine.memory, 1, sizeof *queue);
  if (!queue) return NULL;
  atomic_init(&queue->references, 1);
  queue->runtime = tfrt_runtime_retain(runtime);
  queue->arena = tfrt_arena_make(runtime->engine.memory);
  return queue;
}

static tfrt_status hand_out(tfrt_batch_queue *queue, tfrt_status status,
                            tfrt_batch_queue **out_queue) {
  if (status) tfrt_batch_queue_release(queue);
  *out_queue = status ? NULL : queue;
  return status;
}

tfrt_status tfrt_batch_queue_for_signature(const tfrt_signature *signature,
                                           const tfrt_batch_options *options,
                                           tfrt_batch_queue **out_queue) {
  *out_queue = NULL;
  TFRT_REQUIRE(signature, "the signature is NULL");
  TFRT_REQUIRE(!signature->queue, "'%s' has a batch queue in front of it already", signature->name);
  tfrt_batch_queue *queue = allocate_queue(signature->model->runtime);
  if (!queue) return tfrt_out_of_memory();
  queue->signature = *signature;
  tfrt_model_retain(signature->model);
  return hand_out(queue, put_batcher_in_front(queue, options), out_queue);
}

tfrt_status tfrt_batch_queue_create(tfrt_runtime *runtime, const tfrt_batch_callback *callback,
                                    const tfrt_batch_options *options,
                                    tfrt_batch_queue **out_queue) {
  *out_queue = NULL;
  tfrt_batch_queue *queue = allocate_queue(runtime);
  if (!queue) return tfrt_out_of_memory();
  tfrt_status status =
      tfrt_callback_signature(&runtime->engine, &queue->arena, callback, &queue->signature);
  if (!status) status = put_batcher_in_front(queue, options);
  return hand_out(queue, status, out_queue);
}

tfrt_batch_queue *tfrt_batch_queue_retain(tfrt_batch_queue *queue) {
  if (queue) atomic_fetch_add_explicit(&queue->references, 1, memory_order_relaxed);
  return queue;
}

void tfrt_batch_queue_release(tfrt_batch_queue *queue) {
  if (!queue || atomic_fetch_sub_explicit(&queue->references, 1, memory_order_acq_rel) != 1) return;
  tfrt_runtime *runtime = queue->runtime;
  tfrt_batcher_destroy(queue->batcher);
  tfrt_arena_deinit(&queue->arena);
  tfrt_model_release(queue->signature.model);
  tfrt_free(queue);
  tfrt_runtime_release(runtime);
}

const tfrt_signature *tfrt_batch_queue_signature(const tfrt_batch_queue *queue) {
  return &queue->signature;
}

void tfrt_batch_queue_read_counters(const tfrt_batch_queue *queue,
                                    tfrt_batch_counters *out_counters) {
  tfrt_batch_counters counters;
  tfrt_batcher_counters(queue->batcher, 0, &counters);
  tfrt_struct_fill(out_counters, &counters, sizeof counters);
}

tfrt_status tfrt_model_batch_counters(const tfrt_model *model,
                                      void (*visit)(void *user_data,
                                                    const tfrt_batch_counters *counters),
                                      void *user_data) {
  tfrt_arena arena = tfrt_arena_make(model->runtime->engine.memory);
  tfrt_resource **resources;
  size_t count = 0;
  tfrt_status status = tfrt_manager_list(model->environment.resources, &arena, &resources, &count);
  for (size_t i = 0; i < count; i++) {
    tfrt_resource *resource = resources[i];
    if (tfrt_resource_class_of(resource) != &tfrt_batch_resource_class) continue;
    tfrt_resource_lock(resource);
    tfrt_batcher *batcher = ((tfrt_batch_resource *)resource)->batcher;
    tfrt_resource_unlock(resource);
    tfrt_batch_counters counters;
    for (size_t j = 0; batcher && tfrt_batcher_counters(batcher, j, &counters); j++) {
      counters.container = resource->container.data;
      counters.name = resource->name.data;
      visit(user_data, &counters);
    }
  }
  tfrt_arena_deinit(&arena);
  return status;
}
