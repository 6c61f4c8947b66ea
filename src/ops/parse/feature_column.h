/* One feature's messages from all records, and the outputs that they become. */
#pragma once

#include "ops/parse/example.h"

typedef struct {
  const tfrt_feature *feature;
  const tfrt_bytes *rows; /* A Feature message for each record or, of a list, for each step. */
  int64_t row_count, record_count;
  const int64_t *starts; /* Of a list: each record's first row, and then `row_count`. */
  bool is_batch;         /* Otherwise there is one record, and outputs have no axis for it. */
  bool gives_lengths;
} tfrt_feature_column;

tfrt_status tfrt_feature_column_output(tfrt_context *context, const tfrt_feature_column *column);
