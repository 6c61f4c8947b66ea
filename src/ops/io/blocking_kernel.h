/* Kernels that wait for the disk, and so run away from the workers. */
#pragma once

#include "executor/kernel.h"

/* The whole of an asynchronous kernel: has a thread that may block call `run`. */
void tfrt_start_blocking(tfrt_run_fn *run, const void *state, tfrt_context *context);
