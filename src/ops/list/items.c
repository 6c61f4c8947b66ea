/* Storing the elements of a list, and turning them into tensors. */
#include "ops/list/items.h"

#include "ops/array/elements.h"
#include "ops/array/strided_copy.h"

void tfrt_items_forget(tfrt_items *items, tfrt_pool *pool, int64_t index) {
  if (index >= items->own_count || !items->own[index]) return;
  tfrt_tensor_recycle(pool, items->own[index]);
  items->own[index] = NULL;
}

void tfrt_items_resize(tfrt_items *items, tfrt_pool *pool, int64_t count) {
  for (; items->own_count > count; items->own_count--) {
    tfrt_items_forget(items, pool, items->own_count - 1);
  }
  items->row_count = TFRT_MIN(items->row_count, count);
  items->count = count;
}

void tfrt_items_deinit(tfrt_items *items, tfrt_pool *pool) {
  tfrt_items_resize(items, pool, 0);
  tfrt_free((void *)items->own);
  if (items->whole) tfrt_tensor_recycle(pool, items->whole);
  items->own = NULL;
  items->capacity = 0;
  items->whole = NULL;
}

/* Makes `own_count` at least `count`. */
static tfrt_status reach(tfrt_items *items, tfrt_memory *memory, int64_t count) {
  enum { FIRST_CAPACITY = 16, TRUSTED_SIZE = 1024 };
  if (count > items->capacity) {
    int64_t capacity = TFRT_MAX(2 * items->capacity, TFRT_MIN(items->count, TRUSTED_SIZE));
    capacity = TFRT_MAX(capacity, TFRT_MAX(count, FIRST_CAPACITY));
    tfrt_tensor **own = tfrt_allocate_zeroed(memory, (size_t)capacity, sizeof(void *));
    if (!own) return tfrt_out_of_memory();
    tfrt_copy((void *)own, (void *)items->own, (size_t)items->own_count * sizeof(void *));
    tfrt_free((void *)items->own);
    items->own = own;
    items->capacity = capacity;
  }
  items->own_count = TFRT_MAX(items->own_count, count);
  return NULL;
}

tfrt_status tfrt_items_share(tfrt_items *items, tfrt_pool *pool, const tfrt_items *source) {
  items->count = source->count;
  items->row_count = source->row_count;
  if (source->whole) items->whole = tfrt_tensor_retain(source->whole);
  TFRT_TRY(reach(items, pool->memory, source->own_count));
  for (int64_t i = 0; i < source->own_count; i++) {
    if (source->own[i]) items->own[i] = tfrt_tensor_retain(source->own[i]);
  }
  return NULL;
}

tfrt_status tfrt_items_check_dtype(const tfrt_items *items, tfrt_dtype dtype) {
  TFRT_REQUIRE(dtype == items->dtype, "the elements are %s, but are used as %s",
               tfrt_dtype_name(items->dtype), tfrt_dtype_name(dtype));
  return NULL;
}

tfrt_status tfrt_items_check_index(const tfrt_items *items, int64_t index) {
  TFRT_REQUIRE(index >= 0 && index < items->count, "index %lld is not in [0, %lld)",
               (long long)index, (long long)items->count);
  return NULL;
}

/* Writing */

/* Takes over `moved`, even on failure. */
static tfrt_status store(tfrt_items *items, tfrt_pool *pool, int64_t index, tfrt_tensor *moved) {
  tfrt_status status = index >= 0 && index < TFRT_MAX_ITEMS
                           ? reach(items, pool->memory, index + 1)
                           : tfrt_invalid("index %lld is not in [0, 2^31 - 1)", (long long)index);
  if (status) {
    tfrt_tensor_recycle(pool, moved);
    return status;
  }
  tfrt_items_forget(items, pool, index);
  items->own[index] = moved;
  items->count = TFRT_MAX(items->count, index + 1);
  return NULL;
}

tfrt_status tfrt_items_set(tfrt_items *items, tfrt_pool *pool, int64_t index, tfrt_tensor *value) {
  TFRT_TRY(tfrt_items_check_dtype(items, value->dtype));
  TFRT_TRY(tfrt_partial_check(&items->shape, value->rank, value->dims));
  tfrt_tensor *kept;
  TFRT_TRY(tfrt_tensor_keep(pool, value, &kept));
  return store(items, pool, index, kept);
}

static tfrt_status view_row(tfrt_pool *pool, tfrt_tensor *whole, int64_t row,
                            tfrt_tensor **out_row) {
  return tfrt_tensor_view(pool, whole, (size_t)row * tfrt_row_size(whole, 1), whole->dtype,
                          whole->rank - 1, whole->dims + 1, out_row);
}

tfrt_status tfrt_items_get(const tfrt_items *items, tfrt_pool *pool, int64_t index,
                           tfrt_tensor **out_value) {
  *out_value = index < items->own_count ? tfrt_tensor_retain(items->own[index]) : NULL;
  return *out_value ? NULL : view_row(pool, items->whole, index, out_value);
}

static bool counts_from_zero(const tfrt_tensor *indices) {
  for (int64_t i = 0; indices && i < indices->count; i++) {
    if (tfrt_tensor_int_at(indices, i) != i) return false;
  }
  return true;
}

static int64_t index_at(const tfrt_tensor *indices, int64_t position) {
  return indices ? tfrt_tensor_int_at(indices, position) : position;
}

tfrt_status tfrt_items_scatter(tfrt_items *items, tfrt_pool *pool, const tfrt_tensor *indices,
                               tfrt_tensor *value) {
  TFRT_TRY(tfrt_items_check_dtype(items, value->dtype));
  TFRT_REQUIRE(value->rank > 0, "a scalar has no rows to make elements of");
  int64_t rows = value->dims[0];
  TFRT_REQUIRE(rows <= TFRT_MAX_ITEMS, "%lld elements are more than 2^31 - 1", (long long)rows);
  TFRT_REQUIRE(!indices || (indices->rank == 1 && indices->count == rows),
               "there must be one index for each of %lld rows, but indices has shape %s",
               (long long)rows, TFRT_SHAPE_TEXT(indices));
  if (rows || !indices) {
    TFRT_TRY(tfrt_partial_check(&items->shape, value->rank - 1, value->dims + 1));
  }
  tfrt_tensor *kept;
  TFRT_TRY(tfrt_tensor_keep(pool, value, &kept));
  if (!items->whole && !items->own_count && counts_from_zero(indices)) {
    items->whole = kept;
    items->row_count = rows;
    items->count = TFRT_MAX(items->count, rows);
    return NULL;
  }
  tfrt_status status = NULL;
  for (int64_t i = 0; !status && i < rows; i++) {
    tfrt_tensor *row;
    status = view_row(pool, kept, i, &row);
    if (!status) status = store(items, pool, index_at(indices, i), row);
  }
  tfrt_tensor_recycle(pool, kept);
  return status;
}

static tfrt_status check_lengths(const tfrt_tensor *lengths, const tfrt_tensor *value) {
  TFRT_REQUIRE_RANK(lengths, 1, "lengths");
  int64_t left = value->dims[0];
  for (int64_t i = 0; i < lengths->count && left >= 0; i++) {
    int64_t length = tfrt_tensor_int_at(lengths, i);
    TFRT_REQUIRE(length >= 0, "length %lld is negative", (long long)length);
    left -= length;
  }
  TFRT_REQUIRE(left == 0, "the lengths add up to %s than the %lld rows of shape %s",
               left > 0 ? "less" : "more", (long long)value->dims[0], TFRT_SHAPE_TEXT(value));
  return NULL;
}

tfrt_status tfrt_items_split(tfrt_items *items, tfrt_pool *pool, const tfrt_tensor *lengths,
                             tfrt_tensor *value) {
  TFRT_TRY(tfrt_items_check_dtype(items, value->dtype));
  TFRT_REQUIRE(value->rank > 0, "a scalar cannot be split");
  TFRT_TRY(check_lengths(lengths, value));
  tfrt_shape shape;
  tfrt_tensor_get_shape(value, &shape);
  shape.dims[0] = -1;
  TFRT_TRY(tfrt_partial_check(&items->shape, shape.rank, shape.dims));
  tfrt_tensor *kept;
  TFRT_TRY(tfrt_tensor_keep(pool, value, &kept));
  tfrt_status status = NULL;
  size_t offset = 0;
  for (int64_t i = 0; !status && i < lengths->count; i++) {
    tfrt_tensor *piece;
    shape.dims[0] = tfrt_tensor_int_at(lengths, i);
    status = tfrt_tensor_view(pool, kept, offset, kept->dtype, shape.rank, shape.dims, &piece);
    if (!status) status = store(items, pool, i, piece);
    offset += (size_t)shape.dims[0] * tfrt_row_size(kept, 1);
  }
  tfrt_tensor_recycle(pool, kept);
  return status;
}

/* Reading */

/* An element where it lies. An unset one has rank -1. */
typedef struct {
  int rank;
  const int64_t *dims;
  const void *data;
} element;

static element element_at(const tfrt_items *items, int64_t index) {
  const tfrt_tensor *own = index < items->own_count ? items->own[index] : NULL;
  if (own) return (element){own->rank, own->dims, own->data};
  if (index >= items->row_count) return (element){.rank = -1};
  const tfrt_tensor *whole = items->whole;
  size_t offset = (size_t)index * tfrt_row_size(whole, 1);
  return (element){whole->rank - 1, whole->dims + 1,
                   offset ? (const char *)whole->data + offset : whole->data};
}

/* Past these, every element is like the last of them, or unset. */
static int64_t distinct_count(const tfrt_items *items) {
  return TFRT_MIN(items->own_count + 1, items->count);
}

tfrt_status tfrt_items_merge_shapes(const tfrt_items *items, const tfrt_tensor *indices,
                                    tfrt_partial_shape *shape) {
  int64_t count = indices ? indices->count : distinct_count(items);
  for (int64_t i = 0; i < count; i++) {
    element each = element_at(items, index_at(indices, i));
    TFRT_TRY(tfrt_partial_merge(shape, each.rank, each.dims));
  }
  return NULL;
}

static tfrt_status require_known(const tfrt_partial_shape *shape) {
  TFRT_REQUIRE(tfrt_partial_is_known(shape),
               "no element that is set gives the element shape, which is %s",
               tfrt_partial_format(shape).text);
  return NULL;
}

tfrt_status tfrt_items_output(const tfrt_items *items, tfrt_context *context, size_t output,
                              int64_t index, const tfrt_partial_shape *shape) {
  tfrt_tensor *result;
  if (!tfrt_items_has(items, index)) {
    TFRT_TRY(require_known(shape));
    return tfrt_output_zeros(context, output, items->dtype, shape->rank, shape->dims, &result);
  }
  TFRT_TRY(tfrt_items_get(items, context->pool, index, &result));
  tfrt_output_set(context, output, result);
  return NULL;
}

static void copy_element(const tfrt_context *context, char *to, element from, size_t size) {
  if (from.rank < 0) {
    memset(to, 0, size);
  } else if (size < TFRT_COPY_TILE_BYTES) {
    tfrt_move(to, from.data, size);
  } else {
    tfrt_parallel_copy(context, to, from.data, size);
  }
}

tfrt_status tfrt_items_stack(const tfrt_items *items, tfrt_context *context,
                             const tfrt_tensor *indices, const tfrt_partial_shape *shape) {
  TFRT_TRY(require_known(shape));
  int64_t count = indices ? indices->count : items->count;
  if (count && !items->own_count && count == items->row_count && count == items->whole->dims[0] &&
      counts_from_zero(indices)) {
    tfrt_output_set(context, 0, tfrt_tensor_retain(items->whole));
    return NULL;
  }
  tfrt_shape stacked = {1, {count}};
  TFRT_TRY(tfrt_shape_append(&stacked, shape->dims, shape->rank));
  tfrt_tensor *result;
  TFRT_TRY(tfrt_output(context, 0, items->dtype, stacked.rank, stacked.dims, &result));
  size_t size = tfrt_row_size(result, 1);
  for (int64_t i = 0; size && i < count; i++) {
    copy_element(context, (char *)result->data + (size_t)i * size,
                 element_at(items, index_at(indices, i)), size);
  }
  return tfrt_tensor_seal(context->pool, result);
}

/* Completes `row_shape`, and finds the length that the shape or all set elements give, else -1. */
static tfrt_status find_row_shape(const tfrt_items *items, tfrt_partial_shape *row_shape,
                                  int64_t *out_length) {
  TFRT_TRY(tfrt_partial_merge_rows(row_shape, items->shape.rank, items->shape.dims));
  int64_t common = -1;
  bool differ = false;
  for (int64_t i = 0; i < distinct_count(items); i++) {
    element each = element_at(items, i);
    if (each.rank < 0) continue;
    TFRT_TRY(tfrt_partial_merge_rows(row_shape, each.rank, each.dims));
    differ |= common >= 0 && common != each.dims[0];
    common = each.dims[0];
  }
  *out_length = items->shape.rank > 0 ? items->shape.dims[0] : -1;
  if (*out_length < 0 && !differ) *out_length = common;
  return require_known(row_shape);
}

tfrt_status tfrt_items_concat(const tfrt_items *items, tfrt_context *context,
                              tfrt_partial_shape *row_shape, const tfrt_tensor *unset_lengths) {
  int64_t usual_length;
  TFRT_TRY(find_row_shape(items, row_shape, &usual_length));
  tfrt_tensor *lengths, *result;
  TFRT_TRY(tfrt_output_vector(context, 1, TFRT_INT64, items->count, &lengths));
  int64_t *length = lengths->data;
  tfrt_shape joined = {1, {0}};
  for (int64_t i = 0; i < items->count; i++) {
    element each = element_at(items, i);
    bool is_given = unset_lengths && i < unset_lengths->count;
    length[i] = is_given ? tfrt_tensor_int_at(unset_lengths, i) : usual_length;
    if (each.rank >= 0) length[i] = each.dims[0];
    TFRT_REQUIRE(length[i] >= 0, "element %lld is unset, and nothing tells its length",
                 (long long)i);
    TFRT_REQUIRE(!__builtin_add_overflow(joined.dims[0], length[i], &joined.dims[0]),
                 "the elements' lengths add up to more than 2^63");
  }
  TFRT_TRY(tfrt_shape_append(&joined, row_shape->dims, row_shape->rank));
  TFRT_TRY(tfrt_output(context, 0, items->dtype, joined.rank, joined.dims, &result));
  size_t row_size = tfrt_row_size(result, 1), offset = 0;
  for (int64_t i = 0; result->count && i < items->count; i++) {
    size_t size = (size_t)length[i] * row_size;
    copy_element(context, (char *)result->data + offset, element_at(items, i), size);
    offset += size;
  }
  return tfrt_tensor_seal(context->pool, result);
}
