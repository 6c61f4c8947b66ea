/* Feature crosses: in each row, every way to take one value from each column. */
#pragma once

#include "ops/string/strings.h"

/* Sparse if it has `indices`, ragged if it has `splits`, and otherwise dense. */
typedef struct {
  const tfrt_tensor *values, *indices, *shape, *splits;
  int64_t begin, end, chosen; /* The cross's own, as it goes through a row. */
  uint64_t *hashes;
} tfrt_cross_column;

typedef struct {
  bool is_hashed;
  tfrt_bytes separator;  /* If it is not. */
  uint64_t bucket_count; /* 0 means 2^63 - 1. */
  uint64_t hash_key;
  /* SparseCrossHashed has no hash key, and hashes a sparse column's integers too. */
  bool is_unkeyed;
  const uint64_t *salt; /* For SipHash in place of the fingerprint, or NULL. */
  /* For the outputs (values, splits). With TFRT_NO_DTYPE they are (indices, values, shape). */
  tfrt_dtype splits_dtype;
} tfrt_cross_rule;

/* Checks the columns and sets the kernel's outputs. */
tfrt_status tfrt_cross(tfrt_context *context, const tfrt_cross_rule *rule,
                       tfrt_cross_column *columns, size_t column_count);
