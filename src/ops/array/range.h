/* Arithmetic sequences, for Range and RaggedRange. */
#pragma once

#include "tensor/tensor.h"

/* Those of an integer dtype use the first three fields, and the others the last. */
typedef struct {
  int64_t start, limit, delta;
  double real_start, real_limit, real_delta;
  tfrt_dtype dtype;
  bool accumulates; /* Each element is the last plus the step, roundings and all. */
} tfrt_range;

/* Element `index` of three tensors of one real dtype. A scalar serves every index. */
tfrt_range tfrt_range_at(const tfrt_tensor *starts, const tfrt_tensor *limits,
                         const tfrt_tensor *deltas, int64_t index);

/* The number of elements; -1 if the step points away from the limit. */
tfrt_status tfrt_range_length(const tfrt_range *range, int64_t *out_length);

/* Writes the first `count` elements into `tensor`, from its element `first` on. */
void tfrt_range_write(const tfrt_range *range, tfrt_tensor *tensor, int64_t first, int64_t count);
