/* One model's eager context in TensorFlow, which holds its kernels, functions and resources. */
#pragma once

#include "ops/fallback/fallback.h"
#include "ops/fallback/library.h"

/* Counted, since a variant or resource of TensorFlow's may outlive its model. */
typedef struct {
  tfrt_object object;
  tfrt_tensorflow tf;
  TFE_Context *context; /* NULL until a kernel is wanted, and if that failed. */

  /* For the thread that compiles. */
  tfrt_module *definitions; /* Of TensorFlow's and the host's ops; none from a model. */
  tfrt_map kernels;         /* From an op's name to a bool: whether TensorFlow has one. */
  const char *failure;      /* Why there is no context. */
  int64_t export_count;
} tfrt_bridge;

/* Opens the library if need be. */
tfrt_status tfrt_fallback_open(tfrt_fallback *fallback, tfrt_tensorflow *out_functions);

/* The model's bridge, once tfrt_fallback_has_kernel has said yes. */
tfrt_bridge *tfrt_bridge_of(const tfrt_environment *environment);
