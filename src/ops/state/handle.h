/* What the ops that make a handle have in common. */
#pragma once

#include "ops/kernel_def.h"
#include "resources/resource.h"

typedef struct {
  const tfrt_resource_class *class_;
  tfrt_tensor *handle; /* The same in every run. NULL if each run makes an anonymous resource. */
  tfrt_bytes label;    /* For an anonymous resource's messages. */
  const char *refusal; /* Why its names are invalid: an error of the runs, not of the load. */
} tfrt_handle_source;

/* Resolves the op's "container" and that name, at load. */
tfrt_status tfrt_handle_source_named(tfrt_handle_source *source, tfrt_node *node,
                                     const tfrt_resource_class *class_, tfrt_bytes name);

/* Likewise with the op's "shared_name", under the rules for tables and reference variables: some
 * names are refused, and an op without one takes its node's, or else one of its own. */
tfrt_status tfrt_handle_source_shared(tfrt_handle_source *source, tfrt_node *node,
                                      const tfrt_resource_class *class_);

tfrt_handle_source tfrt_handle_source_anonymous(const tfrt_node *node,
                                                const tfrt_resource_class *class_);

/* Sets output 0 to the handle, and the pointer at `out_resource` to its resource. */
tfrt_status tfrt_output_handle(tfrt_context *context, const tfrt_handle_source *source,
                               void *out_resource);
