/* The steps of a load that follow the host's choices of resources. */
#pragma once

#include "api/model.h"

/* The first step: hands the model's options to its manager. */
tfrt_status tfrt_model_set_resource_policy(tfrt_model *model);

/* The last: checks the names that were declared mutable, and joins what is shared. */
tfrt_status tfrt_model_join_resources(tfrt_model *model);
