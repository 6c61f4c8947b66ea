/* What every kind of resource begins with. A resource is a slot: it is there from the moment that a
 * kernel names it, zeroed and empty, and ops fill and empty it. A handle is a scalar tensor that
 * holds one. */
#pragma once

#include <pthread.h>

#include "base/arena.h"
#include "resources/teardown.h"
#include "tensor/tensor.h"
#include "tfrt_fallback/resources.h"

typedef struct tfrt_resource tfrt_resource;

/* The functions run with the locks of their arguments held. Only `clear` is required. */
typedef struct {
  tfrt_object_class object; /* Its `destroy` is tfrt_resource_destroy. */
  tfrt_resource_kind kind;  /* 0 for one that is always anonymous. */
  size_t size;              /* Of the struct that begins with the tfrt_resource. */

  /* Frees the contents, and returns whether there were any. Others may be using the resource. */
  bool (*clear)(tfrt_resource *resource);
  /* Frees what outlasts `clear`, when nothing refers to the resource any more. */
  void (*deinit)(tfrt_resource *resource);

  /* A load is about to share `live` in place of its own `incoming`. Either may be empty. The first,
   * which is skipped if `live` is new, fails if their contents differ, and changes nothing. The
   * second, which runs once all checks have passed, moves to `live` what it lacks. */
  tfrt_status (*check_join)(tfrt_resource *live, tfrt_resource *incoming);
  void (*join)(tfrt_resource *live, tfrt_resource *incoming);

  /* Fills in `is_initialized` and what follows it. `dims` has room for TFRT_MAX_RANK. */
  void (*describe)(tfrt_resource *resource, tfrt_resource_info *info, int64_t *dims);
} tfrt_resource_class;

struct tfrt_resource {
  tfrt_object object;
  /* Itself or, from the end of its model's load, the shared resource that it has joined. Go through
   * it in every run. */
  tfrt_resource *actual;
  tfrt_bytes container, name; /* Each with a NUL after it. */
  bool is_anonymous;
  bool is_shared, is_replaceable;
  pthread_mutex_t lock; /* For writers. */
  tfrt_teardown teardown;
};

/* An empty, anonymous resource. `name` is only for messages. */
tfrt_status tfrt_resource_create(tfrt_memory *memory, const tfrt_resource_class *class_,
                                 tfrt_bytes container, tfrt_bytes name,
                                 tfrt_resource **out_resource);
void tfrt_resource_destroy(tfrt_object *object);

static inline const tfrt_resource_class *tfrt_resource_class_of(const tfrt_resource *resource) {
  return (const tfrt_resource_class *)(const void *)resource->object.class_;
}

static inline void tfrt_resource_lock(tfrt_resource *resource) {
  pthread_mutex_lock(&resource->lock);
}

static inline void tfrt_resource_unlock(tfrt_resource *resource) {
  pthread_mutex_unlock(&resource->lock);
}

/* Takes the lock and calls the class's `clear`. */
bool tfrt_resource_clear(tfrt_resource *resource);

/* What a handle refers to, borrowed from it. NULL if the tensor is no handle. */
static inline tfrt_resource *tfrt_handle_resource(const tfrt_tensor *handle) {
  if (handle->dtype != TFRT_RESOURCE || handle->count != 1) return NULL;
  tfrt_object *object = *(tfrt_object **)handle->data;
  if (!object || object->class_->destroy != tfrt_resource_destroy) return NULL;
  return ((tfrt_resource *)object)->actual;
}

/* INVALID_ARGUMENT, saying what `handle` is instead. */
__attribute__((returns_nonnull, cold)) tfrt_status tfrt_handle_mismatch(
    const tfrt_tensor *handle, const tfrt_resource_class *expected);

/* Sets the pointer at `out_resource` to the handle's resource, which must have that class. */
static inline tfrt_status tfrt_handle_open(const tfrt_tensor *handle,
                                           const tfrt_resource_class *class_, void *out_resource) {
  const tfrt_resource *slot = tfrt_tensor_object(handle, &class_->object);
  if (TFRT_UNLIKELY(!slot)) return tfrt_handle_mismatch(handle, class_);
  memcpy(out_resource, &slot->actual, sizeof(void *));
  return NULL;
}

typedef struct {
  char text[480];
} tfrt_resource_text;

tfrt_resource_text tfrt_resource_format(const tfrt_resource *resource);

/* "variable 'dense/bias'", for "%s", from any struct that begins with a resource. It lasts until
 * the statement ends. */
#define TFRT_RESOURCE_TEXT(resource) (tfrt_resource_format((const tfrt_resource *)(resource)).text)

#define TFRT_DEFAULT_CONTAINER "localhost"

/* The "shared_name" with which VarHandleOp makes a new variable in each run. */
#define TFRT_ANONYMOUS_NAME "cd2c89b7-88b7-44c8-ad83-06c2a9158347"
