/* Emptying an array of references to tensors. */
#pragma once

#include "tensor/tensor.h"

/* Releases each entry, which may be NULL, and sets it to NULL. */
static inline void tfrt_tensor_release_each(tfrt_tensor **tensors, size_t count) {
  for (size_t i = 0; i < count; i++) {
    tfrt_tensor_release(tensors[i]);
    tensors[i] = NULL;
  }
}
