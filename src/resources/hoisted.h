/* The array of tensors behind _TfrtSetResource and _TfrtGetResource. Thread-safe. */
#pragma once

#include "tensor/tensor.h"

enum { TFRT_MAX_HOISTED = (1 << 20) - 1 };

typedef struct tfrt_hoisted tfrt_hoisted;

tfrt_status tfrt_hoisted_create(tfrt_memory *memory, tfrt_hoisted **out_hoisted);
void tfrt_hoisted_destroy(tfrt_hoisted *hoisted);

/* Releases every value. Only while no other thread uses the array. */
void tfrt_hoisted_clear(tfrt_hoisted *hoisted);

/* Retains `value`. A tensor that it replaces stays alive with the array, as it may be in use. */
tfrt_status tfrt_hoisted_set(tfrt_hoisted *hoisted, int64_t index, tfrt_tensor *value);

/* Borrowed, without a lock. NULL if unset. */
tfrt_tensor *tfrt_hoisted_get(const tfrt_hoisted *hoisted, int64_t index);
