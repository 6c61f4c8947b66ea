/* Ways of preparing that many simple kernels have in common. */
#pragma once

#include "ops/kernel_def.h"

/* The state is the dtype of the op's last output. */
tfrt_status tfrt_prepare_output_dtype(tfrt_node *node, void *state);
#define TFRT_OUTPUT_DTYPE_STATE \
  .state_size = sizeof(tfrt_dtype), .prepare = tfrt_prepare_output_dtype

/* The state is the int64 attribute that the kernel's `config` names. */
tfrt_status tfrt_prepare_int_attr(tfrt_node *node, void *state);
#define TFRT_INT_ATTR_STATE(name) \
  .state_size = sizeof(int64_t), .prepare = tfrt_prepare_int_attr, .config = (name)

/* Likewise for a bool. */
tfrt_status tfrt_prepare_bool_attr(tfrt_node *node, void *state);
#define TFRT_BOOL_ATTR_STATE(name) \
  .state_size = sizeof(bool), .prepare = tfrt_prepare_bool_attr, .config = (name)

/* The state is a `name`, and the functions are `name_prepare` and `name_run`. */
#define TFRT_KERNEL_OF(name) \
  .state_size = sizeof(name), .prepare = name##_prepare, .run = name##_run
