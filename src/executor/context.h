/* The executor's side of a kernel's context. */
#pragma once

#include "executor/kernel.h"

/* Seals the outputs of a kernel that returned `status`, if it succeeded. */
tfrt_status tfrt_context_tidy_outputs(tfrt_context *context, tfrt_status status);

/* Ends a kernel that returned `status`: seals its outputs if it succeeded, and frees its scratch.
 */
tfrt_status tfrt_context_tidy(tfrt_context *context, tfrt_status status);
