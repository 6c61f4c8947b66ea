/* Running a signature on TF_Tensors. */
#pragma once

#include "runtime.h"

/* `outputs` has room for all the signature's, and is NULL throughout, as it is after a failure. */
tfrt_status compat_run(tfrt_runtime *runtime, const tfrt_signature *signature, int64_t timeout_ns,
                       TF_Tensor *const *inputs, TF_Tensor **outputs);
