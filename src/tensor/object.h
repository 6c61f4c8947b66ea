/* What an element of a resource or variant tensor points to: a counted thing with a class. Embed it
 * first in a struct of your own. */
#pragma once

#include <stdatomic.h>

#include "base/macros.h"

typedef struct tfrt_object tfrt_object;

typedef struct {
  const char *name; /* For messages: "tensor list". */
  void (*destroy)(tfrt_object *object);
} tfrt_object_class;

struct tfrt_object {
  const tfrt_object_class *class_;
  atomic_size_t references;
};

static inline void tfrt_object_init(tfrt_object *object, const tfrt_object_class *class_) {
  object->class_ = class_;
  atomic_init(&object->references, 1);
}

static inline tfrt_object *tfrt_object_retain(tfrt_object *object) {
  if (object) atomic_fetch_add_explicit(&object->references, 1, memory_order_relaxed);
  return object;
}

/* Acquire, with the other holders' releases: their reads are over before our writes begin. */
static inline bool tfrt_object_is_unique(const tfrt_object *object) {
  return atomic_load_explicit(&object->references, memory_order_acquire) == 1;
}

static inline void tfrt_object_release(tfrt_object *object) {
  if (object && atomic_fetch_sub_explicit(&object->references, 1, memory_order_acq_rel) == 1) {
    object->class_->destroy(object);
  }
}
