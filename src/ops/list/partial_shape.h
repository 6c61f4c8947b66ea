/* The shapes of a list's elements, which may be known only in part. */
#pragma once

#include "ir/type.h"
#include "tensor/tensor.h"

/* A shape whose rank, or some of whose sizes, may be -1 for unknown. */
typedef tfrt_shape tfrt_partial_shape;

/* From an attribute, or from an operand: the scalar -1 or a vector. */
tfrt_status tfrt_partial_from_type(tfrt_type type, tfrt_partial_shape *out_shape);
tfrt_status tfrt_partial_from_tensor(const tfrt_tensor *tensor, tfrt_partial_shape *out_shape);

bool tfrt_partial_is_known(const tfrt_partial_shape *shape);

/* Fails unless both could be the same shape. The second may be partial too. */
tfrt_status tfrt_partial_check(const tfrt_partial_shape *shape, int rank, const int64_t *dims);

/* Likewise, and fills in what only the second knows. */
tfrt_status tfrt_partial_merge(tfrt_partial_shape *shape, int rank, const int64_t *dims);

/* Merges all but the first size of the second, which must not be a scalar. */
tfrt_status tfrt_partial_merge_rows(tfrt_partial_shape *shape, int rank, const int64_t *dims);

/* As tfrt_dims_format, with words for an unknown rank. */
tfrt_shape_text tfrt_partial_format(const tfrt_partial_shape *shape);
