/* The runtime behind the public handle. */
#pragma once

#include "executor/engine.h"
#include "tfrt_fallback/runtime.h"

struct tfrt_runtime {
  tfrt_engine engine;
  struct tfrt_registry *registry;
  struct tfrt_fallback *fallback;    /* NULL if it is off. */
  const char *const *skipped_passes; /* For tests; as in tfrt_compilation. */
  atomic_size_t references;
};
