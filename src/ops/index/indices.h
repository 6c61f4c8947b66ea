/* Checking the indices that gathers and scatters follow. */
#pragma once

#include "executor/kernel.h"
#include "ops/node.h"

/* Fails unless every element of an integer tensor is in [0, limit). `what` names the tensor. */
tfrt_status tfrt_check_indices(const tfrt_tensor *indices, int64_t limit, const char *what);

/* Reads `indices` as `count` lists of `depth` coordinates on the first axes of `dims`, and gives
 * the row-major number of each, in scratch memory. One that is out of range fails, or with
 * `ignores_bad` gives -1. */
tfrt_status tfrt_flatten_indices(tfrt_context *context, const tfrt_tensor *indices, int64_t count,
                                 int depth, const int64_t *dims, bool ignores_bad,
                                 int64_t **out_rows);

/* Whether the op's `bad_indices_policy`, if it has one, is IGNORE. */
bool tfrt_node_ignores_bad_indices(tfrt_node *node);
