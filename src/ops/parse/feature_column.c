/* Lays a feature's values out as dense, sparse or ragged tensors. */
#include "ops/parse/feature_column.h"

#include "ops/parse/feature_values.h"
#include "ops/string/strings.h"

static tfrt_status blame_row(const tfrt_feature_column *column, int64_t row, tfrt_status status) {
  if (!column->starts) return tfrt_status_annotate(status, "record %" PRId64, row);
  int64_t record = 0;
  while (column->starts[record + 1] <= row) record++;
  return tfrt_status_annotate(status, "record %" PRId64 ", step %" PRId64, record,
                              row - column->starts[record]);
}

/* Explains a `count` that is a fault, or that does not suit the feature's shape. */
static tfrt_status bad_row(const tfrt_feature_column *column, int64_t row, int64_t count) {
  static const char *const kinds[] = {"a bytes_list", "a float_list", "an int64_list"};
  const tfrt_feature *feature = column->feature;
  if (count >= 0) {
    return blame_row(column, row,
                     tfrt_invalid("it has %" PRId64 " values, but the shape %s needs %s%" PRId64,
                                  count, TFRT_SHAPE_TEXT(feature),
                                  feature->is_padded ? "a multiple of " : "", feature->item_size));
  }
  unsigned found = (uint8_t)column->rows[row].data[0] >> 3,
           expected = tfrt_feature_tag(feature->dtype) >> 3;
  if (count == TFRT_FEATURE_DAMAGED || found < 1 || found > 3 || found == expected) {
    return blame_row(column, row, tfrt_invalid("its values are damaged"));
  }
  return blame_row(
      column, row,
      tfrt_invalid("it is %s, but the model expects %s", kinds[found - 1], kinds[expected - 1]));
}

static char *element_at(const tfrt_tensor *tensor, int64_t index) {
  return (char *)tensor->data + (size_t)index * tfrt_element_size(tensor->dtype);
}

/* The shape [records, items, ...]. A negative `item_count` leaves that axis out. */
static tfrt_status output_dense(tfrt_context *context, const tfrt_feature_column *column,
                                int64_t item_count, tfrt_tensor **out_tensor) {
  const tfrt_feature *feature = column->feature;
  int64_t dims[TFRT_MAX_RANK + 2];
  int rank = 0;
  if (column->is_batch) dims[rank++] = column->record_count;
  if (item_count >= 0) dims[rank++] = item_count;
  for (int i = 0; i < feature->rank; i++) dims[rank++] = feature->dims[i];
  return tfrt_output(context, feature->outputs[0], feature->dtype, rank, dims, out_tensor);
}

/* Inlined for each dtype, so that the usual feature, a single value, takes a few instructions. */
static TFRT_ALWAYS_INLINE tfrt_status fill_fixed(const tfrt_feature_column *column,
                                                 tfrt_dtype dtype, size_t element_size,
                                                 const tfrt_tensor *fallback, char *out) {
  int64_t item_size = column->feature->item_size;
  for (int64_t row = 0; row < column->row_count; row++, out += (size_t)item_size * element_size) {
    tfrt_bytes message = column->rows[row];
    if (item_size == 1 && tfrt_feature_single_value(message, dtype, out)) continue;
    if (message.size) {
      int64_t count = tfrt_feature_values(message, dtype, out, item_size);
      if (count != item_size) return bad_row(column, row, count);
    } else {
      if (!fallback->count)
        return blame_row(column, row, tfrt_invalid("it is missing, and has no default"));
      memcpy(out, fallback->data, (size_t)item_size * element_size);
    }
  }
  return NULL;
}

static tfrt_status output_fixed(tfrt_context *context, const tfrt_feature_column *column) {
  const tfrt_feature *feature = column->feature;
  const tfrt_tensor *fallback = tfrt_input(context, feature->default_input);
  TFRT_REQUIRE(!fallback->count || fallback->count == feature->item_size,
               "its default has shape %s, but must be empty or have shape %s",
               TFRT_SHAPE_TEXT(fallback), TFRT_SHAPE_TEXT(feature));
  tfrt_tensor *output;
  TFRT_TRY(output_dense(context, column, -1, &output));
  switch (feature->dtype) {
    case TFRT_STRING:
      return fill_fixed(column, TFRT_STRING, sizeof(tfrt_bytes), fallback, output->data);
    case TFRT_FLOAT32:
      return fill_fixed(column, TFRT_FLOAT32, sizeof(float), fallback, output->data);
    default: return fill_fixed(column, TFRT_INT64, sizeof(int64_t), fallback, output->data);
  }
}

static int64_t widest_gap(const int64_t *splits, int64_t count) {
  int64_t widest = 0;
  for (int64_t i = 0; i < count; i++) widest = TFRT_MAX(widest, splits[i + 1] - splits[i]);
  return widest;
}

/* Where each row's values start, and then their total. */
static tfrt_status count_values(tfrt_context *context, const tfrt_feature_column *column,
                                int64_t **out_splits) {
  TFRT_TRY(TFRT_SCRATCH(context, *out_splits, (size_t)column->row_count + 1));
  int64_t *splits = *out_splits;
  splits[0] = 0;
  for (int64_t row = 0; row < column->row_count; row++) {
    int64_t count = tfrt_feature_values(column->rows[row], column->feature->dtype, NULL, 0);
    if (count < 0) return bad_row(column, row, count);
    splits[row + 1] = splits[row] + count;
  }
  return NULL;
}

static tfrt_status output_padded(tfrt_context *context, const tfrt_feature_column *column) {
  const tfrt_feature *feature = column->feature;
  const tfrt_tensor *padding = tfrt_input(context, feature->default_input);
  TFRT_REQUIRE(padding->count == 1, "its padding must be one value, but has shape %s",
               TFRT_SHAPE_TEXT(padding));
  int64_t *splits, item_size = feature->item_size;
  TFRT_TRY(count_values(context, column, &splits));
  for (int64_t row = 0; row < column->row_count; row++) {
    int64_t count = splits[row + 1] - splits[row];
    if (item_size ? count % item_size : count) return bad_row(column, row, count);
  }
  int64_t width = widest_gap(splits, column->row_count);
  tfrt_tensor *output;
  TFRT_TRY(output_dense(context, column, width ? width / item_size : 0, &output));
  for (int64_t row = 0; row < column->row_count; row++) {
    int64_t count = tfrt_feature_values(column->rows[row], feature->dtype,
                                        element_at(output, row * width), width);
    for (int64_t i = count; i < width; i++) {
      memcpy(element_at(output, row * width + i), padding->data, tfrt_tensor_size(padding));
    }
  }
  return NULL;
}

static tfrt_status output_steps(tfrt_context *context, const tfrt_feature_column *column) {
  const tfrt_feature *feature = column->feature;
  const int64_t *starts = column->starts;
  int64_t longest = widest_gap(starts, column->record_count), item_size = feature->item_size;
  tfrt_tensor *output, *lengths;
  TFRT_TRY(output_dense(context, column, longest, &output));
  memset(output->data, 0, tfrt_tensor_size(output));
  for (int64_t record = 0; record < column->record_count; record++) {
    for (int64_t row = starts[record]; row < starts[record + 1]; row++) {
      char *out = element_at(output, (record * longest + row - starts[record]) * item_size);
      int64_t count = tfrt_feature_values(column->rows[row], feature->dtype, out, item_size);
      if (count != item_size) return bad_row(column, row, count);
    }
  }
  if (!column->gives_lengths) return NULL;
  TFRT_TRY(tfrt_output(context, feature->outputs[1], TFRT_INT64, column->is_batch,
                       &column->record_count, &lengths));
  for (int64_t i = 0; i < lengths->count; i++)
    ((int64_t *)lengths->data)[i] = starts[i + 1] - starts[i];
  return NULL;
}

/* All the values, end to end. */
static tfrt_status output_values(tfrt_context *context, const tfrt_feature_column *column,
                                 size_t output, int64_t **out_splits) {
  TFRT_TRY(count_values(context, column, out_splits));
  const int64_t *splits = *out_splits;
  tfrt_tensor *values;
  TFRT_TRY(tfrt_output_vector(context, output, column->feature->dtype, splits[column->row_count],
                              &values));
  for (int64_t row = 0; row < column->row_count; row++) {
    tfrt_feature_values(column->rows[row], values->dtype, element_at(values, splits[row]),
                        splits[row + 1] - splits[row]);
  }
  return NULL;
}

static tfrt_status output_sparse(tfrt_context *context, const tfrt_feature_column *column) {
  const size_t *outputs = column->feature->outputs;
  const int64_t *starts = column->starts;
  int64_t *splits, rank = column->is_batch + (starts != NULL) + 1;
  tfrt_tensor *indices, *shape;
  TFRT_TRY(output_values(context, column, outputs[1], &splits));
  TFRT_TRY(tfrt_output(context, outputs[0], TFRT_INT64, 2,
                       (int64_t[]){splits[column->row_count], rank}, &indices));
  TFRT_TRY(tfrt_output_vector(context, outputs[2], TFRT_INT64, rank, &shape));
  int64_t *index = indices->data, *dim = shape->data;
  for (int64_t row = 0, record = 0; row < column->row_count; row++) {
    if (!starts) record = row;
    while (starts && starts[record + 1] <= row) record++;
    for (int64_t i = 0; i < splits[row + 1] - splits[row]; i++) {
      if (column->is_batch) *index++ = record;
      if (starts) *index++ = row - starts[record];
      *index++ = i;
    }
  }
  if (column->is_batch) *dim++ = column->record_count;
  if (starts) *dim++ = widest_gap(starts, column->record_count);
  *dim = widest_gap(splits, column->row_count);
  return NULL;
}

static tfrt_status output_ragged(tfrt_context *context, const tfrt_feature_column *column) {
  const tfrt_feature *feature = column->feature;
  int64_t *splits;
  TFRT_TRY(output_values(context, column, feature->outputs[0], &splits));
  TFRT_TRY(tfrt_output_row_splits(context, feature->outputs[1], feature->splits_dtype,
                                  column->starts ? column->starts : splits,
                                  column->is_batch ? column->record_count + 1 : 0));
  if (!column->starts) return NULL;
  return tfrt_output_row_splits(context, feature->outputs[2], feature->splits_dtype, splits,
                                column->row_count + 1);
}

tfrt_status tfrt_feature_column_output(tfrt_context *context, const tfrt_feature_column *column) {
  const tfrt_feature *feature = column->feature;
  if (feature->layout == TFRT_FEATURE_SPARSE) return output_sparse(context, column);
  if (feature->layout == TFRT_FEATURE_RAGGED) return output_ragged(context, column);
  if (feature->is_list) return output_steps(context, column);
  return feature->is_padded ? output_padded(context, column) : output_fixed(context, column);
}
