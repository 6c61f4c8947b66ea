/* What every way of calling a signature does before and after its plan runs. */
#pragma once

#include "api/signature.h"

/* Checks a call's inputs, and puts them, or their defaults, in `out_arguments`, borrowed. */
tfrt_status tfrt_signature_bind_inputs(const tfrt_signature *signature, tfrt_tensor *const *inputs,
                                       size_t input_count, tfrt_tensor **out_arguments);

/* Turns the results of a plan into what the host may keep. On failure all are released and NULL. */
tfrt_status tfrt_signature_hand_over(const tfrt_signature *signature,
                                     const tfrt_run_options *options, tfrt_tensor **outputs);
