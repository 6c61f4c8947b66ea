/* The resource manager: variables, tables and batch queues, by container, kind and name. */
#pragma once

#include "executor/engine.h"
#include "tensor/tensor.h"

tfrt_status tfrt_manager_create(tfrt_engine *engine, tfrt_resource_manager **out_manager);
void tfrt_manager_release(tfrt_resource_manager *manager);

/* A reference to the current value of a resource variable, or of a TF1 reference variable. NULL if
 * it has none. */
tfrt_tensor *tfrt_manager_read_variable(tfrt_resource_manager *manager, const char *container,
                                        const char *name, bool is_ref);
