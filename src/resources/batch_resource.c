/* Naming a batcher, and sharing it between models. */
#include "resources/batch_resource.h"

static tfrt_batch_resource *as_batch(tfrt_resource *resource) {
  return (tfrt_batch_resource *)resource;
}

static bool clear(tfrt_resource *resource) {
  tfrt_batcher *batcher = as_batch(resource)->batcher;
  as_batch(resource)->batcher = NULL;
  tfrt_batcher_destroy(batcher);
  return batcher;
}

static tfrt_status check_join(tfrt_resource *live, tfrt_resource *incoming) {
  const tfrt_batch_resource *ours = as_batch(live), *theirs = as_batch(incoming);
  if (!ours->batcher || !theirs->batcher ||
      (ours->identity.types == theirs->identity.types &&
       ours->identity.function == theirs->identity.function)) {
    return NULL;
  }
  return tfrt_status_create(TFRT_FAILED_PRECONDITION,
                            "another model has another function, or other weights, behind it");
}

static void join(tfrt_resource *live, tfrt_resource *incoming) {
  tfrt_batch_resource *ours = as_batch(live), *theirs = as_batch(incoming);
  if (ours->batcher) return;
  ours->batcher = theirs->batcher;
  ours->identity = theirs->identity;
  ours->creator = theirs->creator;
  theirs->batcher = NULL;
}

/* NOLINTNEXTLINE(readability-non-const-parameter): the class says so. */
static void describe(tfrt_resource *resource, tfrt_resource_info *info, int64_t *dims) {
  (void)dims;
  info->is_initialized = as_batch(resource)->batcher != NULL;
}

const tfrt_resource_class tfrt_batch_resource_class = {
    .object = {"batch queue", tfrt_resource_destroy},
    .kind = TFRT_RESOURCE_BATCH_QUEUE,
    .size = sizeof(tfrt_batch_resource),
    .clear = clear,
    .check_join = check_join,
    .join = join,
    .describe = describe,
};

static tfrt_status bind_locked(tfrt_batch_resource *resource, tfrt_engine *engine,
                               const tfrt_batcher_options *options, tfrt_batch_identity identity,
                               const tfrt_batch_client *client) {
  if (!resource->batcher) {
    TFRT_TRY(tfrt_batcher_create(engine, options, &resource->batcher));
    resource->identity = identity;
    resource->creator = client->model;
  }
  /* Within a model, the compiler has compared the functions already. */
  TFRT_REQUIRE(
      resource->identity.types == identity.types &&
          (resource->creator == client->model || resource->identity.function == identity.function),
      "the function '%s' differs from the one that is already behind %s", client->function_name,
      TFRT_RESOURCE_TEXT(resource));
  return tfrt_batcher_add_queue(resource->batcher, client->queue);
}

tfrt_status tfrt_batch_resource_bind(tfrt_batch_resource *resource, tfrt_engine *engine,
                                     const tfrt_batcher_options *options,
                                     tfrt_batch_identity identity,
                                     const tfrt_batch_client *client) {
  tfrt_resource *actual = resource->resource.actual;
  tfrt_resource_lock(actual);
  tfrt_status status = bind_locked(as_batch(actual), engine, options, identity, client);
  tfrt_resource_unlock(actual);
  return status;
}
