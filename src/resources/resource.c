/* The life of a resource of any kind, and its name in messages. */
#include "resources/resource.h"

#include "base/text.h"

static tfrt_bytes copy_to(char *to, tfrt_bytes bytes) {
  tfrt_copy(to, bytes.data, bytes.size);
  return (tfrt_bytes){to, bytes.size};
}

tfrt_status tfrt_resource_create(tfrt_memory *memory, const tfrt_resource_class *class_,
                                 tfrt_bytes container, tfrt_bytes name,
                                 tfrt_resource **out_resource) {
  tfrt_resource *resource = *out_resource =
      tfrt_allocate_aligned(memory, 1, class_->size + container.size + name.size + 2);
  if (!resource) return tfrt_out_of_memory();
  tfrt_object_init(&resource->object, &class_->object);
  resource->actual = resource;
  char *names = (char *)resource + class_->size;
  resource->container = copy_to(names, container);
  resource->name = copy_to(names + container.size + 1, name);
  resource->is_anonymous = true;
  pthread_mutex_init(&resource->lock, NULL);
  return NULL;
}

bool tfrt_resource_clear(tfrt_resource *resource) {
  tfrt_resource_lock(resource);
  bool existed = tfrt_resource_class_of(resource)->clear(resource);
  tfrt_resource_unlock(resource);
  return existed;
}

static void free_resource(tfrt_teardown *teardown) {
  tfrt_resource *resource = TFRT_CONTAINER_OF(teardown, tfrt_resource, teardown);
  const tfrt_resource_class *class_ = tfrt_resource_class_of(resource);
  tfrt_resource_clear(resource);
  if (class_->deinit) class_->deinit(resource);
  if (resource->actual != resource) tfrt_object_release(&resource->actual->object);
  pthread_mutex_destroy(&resource->lock);
  tfrt_free(resource);
}

void tfrt_resource_destroy(tfrt_object *object) {
  tfrt_tear_down(&((tfrt_resource *)object)->teardown, free_resource);
}

tfrt_resource_text tfrt_resource_format(const tfrt_resource *resource) {
  tfrt_resource_text result;
  const char *kind = resource->object.class_->name;
  if (resource->is_anonymous && resource->name.size == 0) {
    tfrt_snprintf(result.text, sizeof result.text, "an anonymous %s", kind);
  } else if (resource->is_anonymous || tfrt_bytes_is(resource->container, TFRT_DEFAULT_CONTAINER)) {
    tfrt_snprintf(result.text, sizeof result.text, "%s '%.*s'", kind,
                  TFRT_BYTES_ARGS(resource->name));
  } else {
    tfrt_snprintf(result.text, sizeof result.text, "%s '%.*s' of container '%.*s'", kind,
                  TFRT_BYTES_ARGS(resource->name), TFRT_BYTES_ARGS(resource->container));
  }
  return result;
}

tfrt_status tfrt_handle_mismatch(const tfrt_tensor *handle, const tfrt_resource_class *expected) {
  const tfrt_resource *found = tfrt_handle_resource(handle);
  if (found) {
    return tfrt_invalid("expected the handle of a %s, but got that of %s", expected->object.name,
                        TFRT_RESOURCE_TEXT(found));
  }
  return tfrt_invalid("expected the handle of a %s, but got a %s tensor of shape %s that is none",
                      expected->object.name, tfrt_dtype_name(handle->dtype),
                      TFRT_SHAPE_TEXT(handle));
}
