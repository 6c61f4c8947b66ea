/* TF_Tensor: a dtype and a shape over elements that several tensors may share. */
#pragma once

#include <stdatomic.h>

#include "status.h"

typedef struct {
  atomic_size_t references;
  void *data;
  size_t size;
  TF_Deallocator *deallocate; /* May be NULL. */
  void *argument;
  tfrt_tensor *value; /* Holds `data`, if the library made it. */
} compat_storage;

struct TF_Tensor {
  compat_storage *storage;
  tfrt_dtype dtype;
  int rank;
  size_t count;
  int64_t *dims; /* Are `few_dims` if they fit. */
  int64_t few_dims[6];
};

/* Another tensor on the same elements. */
tfrt_status compat_tensor_share(const TF_Tensor *tensor, TF_Tensor **out_tensor);

/* A tensor of the library that is good for as long as `tensor` lives. Only strings are copied. */
tfrt_status compat_tensor_lend(tfrt_runtime *runtime, const TF_Tensor *tensor,
                               tfrt_tensor **out_value);

/* The other way round. `value` is borrowed. */
tfrt_status compat_tensor_adopt(tfrt_tensor *value, TF_Tensor **out_tensor);
