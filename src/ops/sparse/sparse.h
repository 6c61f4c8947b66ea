/* A sparse tensor, as three of a kernel's inputs hold it. */
#pragma once

#include "executor/kernel.h"

typedef struct {
  const tfrt_tensor *indices; /* [count, rank]; or [count], for the row ids of a ragged tensor. */
  const tfrt_tensor *values;  /* [count] */
  int64_t count;
  int rank;
  const int64_t *dims; /* None is negative. Their product may overflow. */
} tfrt_sparse;

/* Reads inputs `first`, `first + step` and `first + 2 * step`, and checks that their shapes agree.
 * The indices' values are not checked. */
tfrt_status tfrt_sparse_input(const tfrt_context *context, size_t first, size_t step,
                              tfrt_sparse *out_sparse);

/* Outputs 0 and 1: room for the indices and values of `count` entries like those of `model`. */
tfrt_status tfrt_sparse_output(tfrt_context *context, const tfrt_sparse *model, int64_t count,
                               int64_t **out_indices, char **out_values);
