/* New memory costs more to get from the system than to fill. Idle workers can share that. */
#pragma once

#include "executor/executor.h"

/* Makes the pages resident that the caller is about to write. Their bytes stay as they are. */
void tfrt_prefault(tfrt_executor *executor, void *start, size_t size);
