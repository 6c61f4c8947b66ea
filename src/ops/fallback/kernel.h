/* The kernel that runs one op in TensorFlow: bind.c prepares it, and kernel.c runs it. */
#pragma once

#include "executor/shelf.h"
#include "ops/fallback/eager.h"
#include "ops/fallback/guard.h"

typedef struct {
  const tfrt_environment *environment;
  tfrt_bridge *bridge;
  const char *name;
  tfrt_encoded_attrs attrs;
  const tfrt_dtype *output_dtypes;
  tfrt_file_inputs files;
  bool takes_resources;
  bool may_keep_inputs;     /* Past the request, in a resource or a variant. */
  bool may_wait;            /* For a queue, say, so a request that stops must cancel it. */
  bool writes_first_input;  /* In place, whoever else holds it. */
  bool returns_first_input; /* A reference, which the op's resource form does not return. */
  bool fills_tables;
  /* Ops whose attributes are set: TensorFlow parses and hashes those only once for each. */
  tfrt_shelf idle_ops;
} tfrt_fallback_kernel;

/* Waits in the frame's cache for a thread that may block. */
typedef struct {
  tfrt_task task;
  const tfrt_fallback_kernel *kernel;
  tfrt_context *context;
} tfrt_fallback_task;

void tfrt_fallback_kernel_start(const void *state, tfrt_context *context);
void tfrt_fallback_kernel_deinit(void *state);
