/* The runtime and the model that the command line asks for. */
#pragma once

#include "batch_overrides.h"
#include "batching.h"
#include "command_line.h"

typedef struct {
  const settings *given;
  tfrt_runtime *runtime;
  tfrt_model_options model_options;
  batch_overrides overrides;
  tfrt_model *model;
  tfrt_run_options run_options;
  batching *batching;
} host;

/* Loads the model. After a failure there is nothing to deinitialise. */
tfrt_status host_init(host *self, const settings *given);

/* Likewise, but stops before the load. */
tfrt_status host_init_unloaded(host *self, const settings *given);
void host_deinit(host *self);
