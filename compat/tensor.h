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
} compat_storage;

struct TF_Tensor {
  void *data;
  compat_storage *storage; /* One of these two holds the elements. */
  tfrt_tensor *value;
  tfrt_dtype dtype;
  int rank;
  size_t count;
  int64_t *dims; /* Are `few_dims` if they fit. */
  int64_t few_dims[6];

  /* The first runtime to read it keeps its wrapper here, for callers that refill their inputs. */
  _Atomic(tfrt_runtime *) borrower;
  _Atomic(tfrt_tensor *) wrapper;
};

/* Another tensor on the same elements. */
tfrt_status compat_tensor_share(const TF_Tensor *tensor, TF_Tensor **out_tensor);

/* A tensor of the library, for one request. Only strings are copied. */
tfrt_status compat_tensor_lend(tfrt_runtime *runtime, TF_Tensor *tensor, tfrt_tensor **out_value);
void compat_tensor_take_back(const TF_Tensor *tensor, tfrt_tensor *value);

/* The other way round. Takes over `moved`, even on failure. */
tfrt_status compat_tensor_adopt(tfrt_tensor *moved, TF_Tensor **out_tensor);
