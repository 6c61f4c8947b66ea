/* Counts the crosses of each row, and then joins or hashes them. */
#include "ops/string/cross.h"

#include "ops/string/hash.h"

typedef struct {
  const tfrt_cross_rule *rule;
  tfrt_cross_column *columns;
  size_t column_count;
  int64_t row_count;
} crossing;

static int64_t row_of_entry(const tfrt_cross_column *column, int64_t entry) {
  return ((const int64_t *)column->indices->data)[2 * entry];
}

static tfrt_status check_sparse(const tfrt_cross_column *column, int64_t *out_row_count) {
  const tfrt_tensor *indices = column->indices, *values = column->values, *shape = column->shape;
  TFRT_REQUIRE(
      values->rank == 1 && shape->rank == 1 && shape->count == 2 &&
          tfrt_dims_equal(indices->rank, indices->dims, 2, (int64_t[]){values->count, 2}),
      "the indices, values and shape must have the shapes [n,2], [n] and [2], not %s, %s and %s",
      TFRT_SHAPE_TEXT(indices), TFRT_SHAPE_TEXT(values), TFRT_SHAPE_TEXT(shape));
  *out_row_count = tfrt_tensor_int_at(shape, 0);
  TFRT_REQUIRE(*out_row_count >= 0, "it has %" PRId64 " rows", *out_row_count);
  for (int64_t i = 0, last = 0; i < values->count; last = row_of_entry(column, i++)) {
    TFRT_REQUIRE(row_of_entry(column, i) >= last && row_of_entry(column, i) < *out_row_count,
                 "entry %" PRId64 " is in row %" PRId64
                 ", but rows must be in order and below %" PRId64,
                 i, row_of_entry(column, i), *out_row_count);
  }
  return NULL;
}

static tfrt_status check_column(const tfrt_cross_column *column, int64_t *out_row_count) {
  if (column->indices) return check_sparse(column, out_row_count);
  const tfrt_tensor *values = column->values;
  TFRT_REQUIRE(values->rank == (column->splits ? 1 : 2),
               "the values must be a %s, but have shape %s", column->splits ? "vector" : "matrix",
               TFRT_SHAPE_TEXT(values));
  *out_row_count = column->splits ? column->splits->count - 1 : values->dims[0];
  return column->splits ? tfrt_check_row_splits(column->splits, values->count) : NULL;
}

static tfrt_status check_columns(crossing *self) {
  for (size_t i = 0; i < self->column_count; i++) {
    int64_t row_count = 0;
    TFRT_TRY(tfrt_status_annotate(check_column(&self->columns[i], &row_count), "column %zu", i));
    TFRT_REQUIRE(i == 0 || row_count == self->row_count,
                 "column %zu has %" PRId64 " rows, but column 0 has %" PRId64, i, row_count,
                 self->row_count);
    self->row_count = row_count;
  }
  return NULL;
}

/* Points a column at its values in `row`, and returns the first row from there on that may have
 * any. */
static int64_t seek(tfrt_cross_column *column, int64_t row) {
  int64_t count = column->values->count;
  if (column->indices) {
    while (column->begin < count && row_of_entry(column, column->begin) < row) column->begin++;
    column->end = column->begin;
    while (column->end < count && row_of_entry(column, column->end) == row) column->end++;
    return column->begin < count ? row_of_entry(column, column->begin) : INT64_MAX;
  }
  const tfrt_tensor *splits = column->splits;
  column->begin = splits ? tfrt_tensor_int_at(splits, row) : row * column->values->dims[1];
  column->end =
      splits ? tfrt_tensor_int_at(splits, row + 1) : column->begin + column->values->dims[1];
  return count ? row : INT64_MAX;
}

/* Moves to the first row after `*row` that has crosses, and counts them; 0 means that none has.
 * Empty rows are leapt over, since a sparse shape can claim any number of them. */
static int64_t next_row(const crossing *self, int64_t *row) {
  for (size_t i = 0; *row < 0 && i < self->column_count; i++) self->columns[i].begin = 0;
  for (++*row; *row < self->row_count;) {
    int64_t count = 1, following = *row + 1;
    for (size_t i = 0; i < self->column_count; i++) {
      tfrt_cross_column *column = &self->columns[i];
      int64_t first_filled = seek(column, *row);
      following = TFRT_MAX(following, first_filled);
      column->chosen = column->begin;
      if (__builtin_mul_overflow(count, column->end - column->begin, &count)) count = INT64_MAX;
    }
    if (count) return count;
    *row = following;
  }
  return 0;
}

static uint64_t hash_value(const tfrt_cross_rule *rule, const tfrt_cross_column *column,
                           int64_t index) {
  tfrt_bytes bytes;
  if (column->values->dtype == TFRT_STRING) {
    bytes = tfrt_strings_of(column->values)[index];
  } else {
    const uint64_t *integer = (const uint64_t *)column->values->data + index;
    if (!rule->is_unkeyed || (!column->indices && !rule->salt)) return *integer;
    bytes = (tfrt_bytes){(const char *)integer, 4}; /* TensorFlow hashes only the low half. */
  }
  return rule->salt ? tfrt_siphash(rule->salt, bytes) : tfrt_fingerprint(bytes);
}

static tfrt_status hash_columns(tfrt_context *context, const crossing *self) {
  for (size_t c = 0; c < self->column_count; c++) {
    tfrt_cross_column *column = &self->columns[c];
    TFRT_TRY(TFRT_SCRATCH(context, column->hashes, (size_t)column->values->count));
    for (int64_t i = 0; i < column->values->count; i++)
      column->hashes[i] = hash_value(self->rule, column, i);
  }
  return NULL;
}

static uint64_t hash_chosen(const crossing *self) {
  uint64_t hash = self->rule->hash_key;
  for (size_t i = 0; i < self->column_count; i++) {
    uint64_t value = self->columns[i].hashes[self->columns[i].chosen];
    hash = i == 0 && self->rule->is_unkeyed ? value : tfrt_fingerprint_join(hash, value);
  }
  return hash % (self->rule->bucket_count ? self->rule->bucket_count : INT64_MAX);
}

static tfrt_bytes join_chosen(const crossing *self, tfrt_writer *writer) {
  for (size_t i = 0; i < self->column_count; i++) {
    const tfrt_cross_column *column = &self->columns[i];
    if (i) tfrt_writer_add(writer, self->rule->separator);
    if (column->values->dtype == TFRT_STRING) {
      tfrt_writer_add(writer, tfrt_strings_of(column->values)[column->chosen]);
    } else {
      tfrt_writer_add_integer(writer, tfrt_tensor_int_at(column->values, column->chosen));
    }
  }
  return tfrt_writer_take(writer);
}

/* The last column varies fastest. */
static void choose_next(const crossing *self) {
  for (size_t i = self->column_count; i-- > 0;) {
    if (++self->columns[i].chosen < self->columns[i].end) return;
    self->columns[i].chosen = self->columns[i].begin;
  }
}

static tfrt_status output_values(tfrt_context *context, const crossing *self, size_t output,
                                 int64_t total) {
  bool is_hashed = self->rule->is_hashed;
  tfrt_tensor *values;
  TFRT_TRY(
      tfrt_output_vector(context, output, is_hashed ? TFRT_INT64 : TFRT_STRING, total, &values));
  if (is_hashed) TFRT_TRY(hash_columns(context, self));
  tfrt_writer writer = tfrt_writer_make(context);
  for (int64_t row = -1, next = 0, count; (count = next_row(self, &row));) {
    for (; count; count--, next++, choose_next(self)) {
      if (is_hashed) {
        ((uint64_t *)values->data)[next] = hash_chosen(self);
      } else {
        ((tfrt_bytes *)values->data)[next] = join_chosen(self, &writer);
      }
    }
  }
  return tfrt_writer_status(&writer);
}

static tfrt_status output_sparse_parts(tfrt_context *context, const crossing *self, int64_t total) {
  tfrt_tensor *indices, *shape;
  TFRT_TRY(tfrt_output(context, 0, TFRT_INT64, 2, (int64_t[]){total, 2}, &indices));
  TFRT_TRY(tfrt_output_vector(context, 2, TFRT_INT64, 2, &shape));
  int64_t *index = indices->data, widest = 0;
  for (int64_t row = -1, count; (count = next_row(self, &row));) {
    widest = TFRT_MAX(widest, count);
    for (int64_t i = 0; i < count; i++) {
      *index++ = row;
      *index++ = i;
    }
  }
  memcpy(shape->data, (int64_t[]){self->row_count, widest}, 2 * sizeof(int64_t));
  return NULL;
}

static tfrt_status output_splits(tfrt_context *context, const crossing *self) {
  int64_t *splits;
  TFRT_TRY(TFRT_SCRATCH(context, splits, (size_t)self->row_count + 1));
  memset(splits, 0, ((size_t)self->row_count + 1) * sizeof *splits);
  for (int64_t row = -1, count; (count = next_row(self, &row));) splits[row + 1] = count;
  for (int64_t row = 0; row < self->row_count; row++) splits[row + 1] += splits[row];
  return tfrt_output_row_splits(context, 1, self->rule->splits_dtype, splits, self->row_count + 1);
}

tfrt_status tfrt_cross(tfrt_context *context, const tfrt_cross_rule *rule,
                       tfrt_cross_column *columns, size_t column_count) {
  crossing self = {rule, columns, column_count, 0};
  TFRT_TRY(check_columns(&self));
  int64_t total = 0;
  for (int64_t row = -1, count; (count = next_row(&self, &row)); total += count) {
    if (count > INT64_MAX / 16 - total) {
      return tfrt_status_create(TFRT_RESOURCE_EXHAUSTED, "row %" PRId64 " has too many crosses",
                                row);
    }
  }
  bool is_ragged = rule->splits_dtype != TFRT_NO_DTYPE;
  TFRT_TRY(output_values(context, &self, is_ragged ? 0 : 1, total));
  return is_ragged ? output_splits(context, &self) : output_sparse_parts(context, &self, total);
}
