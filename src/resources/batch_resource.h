/* A batcher as a resource: what the BatchFunction ops with one `shared_name` have in common. */
#pragma once

#include "resources/batcher.h"
#include "resources/resource.h"

/* What the ops of one name must agree in, as hashes. */
typedef struct {
  uint64_t types;    /* Of the batched inputs and the outputs. */
  uint64_t function; /* All that it computes. 0 unless the resource is shared between models. */
} tfrt_batch_identity;

typedef struct {
  tfrt_resource resource;
  tfrt_batcher *batcher; /* Set before any op that names it can run, and then left alone. */
  tfrt_batch_identity identity;
  const void *creator; /* The model whose op made the batcher. Only compared. */
} tfrt_batch_resource;

extern const tfrt_resource_class tfrt_batch_resource_class;

/* Called for each op at load. The first sets the options; the others must fit its identity. */
tfrt_status tfrt_batch_resource_bind(tfrt_batch_resource *resource, tfrt_engine *engine,
                                     const tfrt_batcher_options *options,
                                     tfrt_batch_identity identity, const tfrt_batch_client *client);

static inline tfrt_batcher *tfrt_batch_resource_batcher(const tfrt_batch_resource *resource) {
  return ((const tfrt_batch_resource *)resource->resource.actual)->batcher;
}
