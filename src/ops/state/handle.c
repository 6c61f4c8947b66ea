/* Resolving a handle op's resource at load, and handing out its handle. */
#include "ops/state/handle.h"

#include "resources/manager.h"

tfrt_status tfrt_handle_source_named(tfrt_handle_source *source, tfrt_node *node,
                                     const tfrt_resource_class *class_, tfrt_bytes name) {
  tfrt_environment *environment = node->environment;
  tfrt_resource *resource;
  TFRT_TRY(tfrt_manager_slot(environment->resources, class_, tfrt_node_string(node, "container"),
                             name, &resource));
  source->class_ = class_;
  TFRT_TRY(tfrt_tensor_from_object(tfrt_memory_pool(environment->engine->memory), TFRT_RESOURCE,
                                   tfrt_object_retain(&resource->object), &source->handle));
  return tfrt_arena_defer(node->arena, tfrt_tensor_cleanup, source->handle);
}

static bool is_valid_container(tfrt_bytes container) {
  for (size_t i = 0; i < container.size; i++) {
    char c = container.data[i];
    bool may_lead =
        (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '.';
    if (!may_lead && (i == 0 || (c != '/' && c != '-'))) return false;
  }
  return true;
}

tfrt_status tfrt_handle_source_shared(tfrt_handle_source *source, tfrt_node *node,
                                      const tfrt_resource_class *class_) {
  tfrt_bytes container = tfrt_node_string(node, "container");
  tfrt_bytes name = tfrt_node_string(node, "shared_name");
  const tfrt_location *location = &node->op->location;
  const char *own = location->node;
  /* An importer writes out the node's name, which may begin with anything. */
  bool is_default = own && name.size && tfrt_starts_with(name.data, own);
  if (!is_valid_container(container)) {
    source->refusal = tfrt_arena_format(
        node->arena, "container '%.*s' does not match [A-Za-z0-9.][A-Za-z0-9./-]*",
        TFRT_BYTES_ARGS(container));
    return source->refusal ? NULL : tfrt_out_of_memory();
  }
  if (name.size && name.data[0] == '_' && !is_default) {
    source->refusal = tfrt_arena_format(node->arena, "shared_name '%.*s' must not begin with '_'",
                                        TFRT_BYTES_ARGS(name));
    return source->refusal ? NULL : tfrt_out_of_memory();
  }
  if (name.size == 0) {
    /* Its place in the text is the same in every copy of the op, and no shared_name can be it. */
    if (!own) own = tfrt_arena_format(node->arena, "_%u:%u", location->line, location->column);
    if (!own) return tfrt_out_of_memory();
    name = tfrt_bytes_of(own);
  }
  return tfrt_handle_source_named(source, node, class_, name);
}

tfrt_handle_source tfrt_handle_source_anonymous(const tfrt_node *node,
                                                const tfrt_resource_class *class_) {
  const char *label = node->op->location.node;
  return (tfrt_handle_source){.class_ = class_, .label = tfrt_bytes_of(label ? label : "")};
}

tfrt_status tfrt_output_handle(tfrt_context *context, const tfrt_handle_source *source,
                               void *out_resource) {
  TFRT_REQUIRE(!source->refusal, "%s", source->refusal);
  tfrt_resource *resource;
  if (source->handle) {
    tfrt_output_set(context, 0, tfrt_tensor_retain(source->handle));
    resource = tfrt_handle_resource(source->handle);
  } else {
    TFRT_TRY(tfrt_resource_create(context->pool->memory, source->class_, (tfrt_bytes){0},
                                  source->label, &resource));
    TFRT_TRY(tfrt_output_object(context, 0, TFRT_RESOURCE, &resource->object));
  }
  memcpy(out_resource, (const void *)&resource, sizeof(void *));
  return NULL;
}
