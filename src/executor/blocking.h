/* Work that may block, without a change of thread where none is needed. */
#pragma once

#include "executor/executor.h"

/* Runs `task` at once on a thread that waits for its own request, or if there are no workers to
 * hold up. Otherwise it is tfrt_executor_submit_blocking. */
void tfrt_executor_run_blocking(tfrt_executor *executor, tfrt_task *task);
