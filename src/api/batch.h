/* What the files behind the public batch queues share. */
#pragma once

#include "api/signature.h"
#include "executor/plan.h"
#include "tfrt_fallback/batch.h"

/* Builds, in `arena`, an entry point that hands all its arguments to one asynchronous kernel, and
 * returns that kernel's outputs. */
tfrt_status tfrt_one_kernel_plan(tfrt_arena *arena, const char *name, tfrt_start_fn *start,
                                 const void *state, size_t input_count, size_t output_count,
                                 const tfrt_callable **out_callable);

/* Describes the host's function as a signature, in `arena`. */
tfrt_status tfrt_callback_signature(tfrt_engine *engine, tfrt_arena *arena,
                                    const tfrt_batch_callback *given, tfrt_signature *signature);
