/* The elements of a TensorList or a TensorArray. An element is a tensor of its own, a row of the
 * tensor that the whole was made from, or unset; only the first kind takes memory or time. */
#pragma once

#include "executor/kernel.h"
#include "ops/list/partial_shape.h"

/* Start it zeroed, but for `dtype` and `shape`. */
typedef struct {
  tfrt_dtype dtype;
  int64_t count;
  tfrt_tensor **own; /* The first `own_count`; NULL for one that has no tensor of its own. */
  int64_t own_count, capacity;
  tfrt_tensor *whole; /* Its first `row_count` rows are the elements that have none. */
  int64_t row_count;
  tfrt_partial_shape shape;
} tfrt_items;

/* Sizes and indices are int32 to TensorFlow. */
enum { TFRT_MAX_ITEMS = INT32_MAX };

/* Drops the elements from `count` on, or adds unset ones. */
void tfrt_items_resize(tfrt_items *items, tfrt_pool *pool, int64_t count);

/* Frees everything. The items are then empty, and usable. */
void tfrt_items_deinit(tfrt_items *items, tfrt_pool *pool);

/* Fills empty items with the same elements as `source`. */
tfrt_status tfrt_items_share(tfrt_items *items, tfrt_pool *pool, const tfrt_items *source);

/* Fails, naming both, unless the elements have that dtype. */
tfrt_status tfrt_items_check_dtype(const tfrt_items *items, tfrt_dtype dtype);

/* Fails unless `index` is in [0, count). */
tfrt_status tfrt_items_check_index(const tfrt_items *items, int64_t index);

/* These three check dtypes and shapes, grow as needed, and keep `value` or views of it. */
tfrt_status tfrt_items_set(tfrt_items *items, tfrt_pool *pool, int64_t index, tfrt_tensor *value);

/* Sets element `indices[k]` to row k of `value`; with NULL indices, element k. */
tfrt_status tfrt_items_scatter(tfrt_items *items, tfrt_pool *pool, const tfrt_tensor *indices,
                               tfrt_tensor *value);

/* Sets the first elements to the pieces of `value` that have these numbers of rows. */
tfrt_status tfrt_items_split(tfrt_items *items, tfrt_pool *pool, const tfrt_tensor *lengths,
                             tfrt_tensor *value);

static inline bool tfrt_items_has(const tfrt_items *items, int64_t index) {
  return index < items->row_count || (index < items->own_count && items->own[index]);
}

/* A reference to an element that is set. */
tfrt_status tfrt_items_get(const tfrt_items *items, tfrt_pool *pool, int64_t index,
                           tfrt_tensor **out_value);

/* Frees what memory it can of an element that will never be read again. */
void tfrt_items_forget(tfrt_items *items, tfrt_pool *pool, int64_t index);

/* In what follows an unset element reads as zeros, and indices have been checked. NULL `indices`
 * are all the elements. */

/* Merges into `shape` those of the elements that are set. */
tfrt_status tfrt_items_merge_shapes(const tfrt_items *items, const tfrt_tensor *indices,
                                    tfrt_partial_shape *shape);

/* Outputs an element without a copy. `shape` is only for an unset one. */
tfrt_status tfrt_items_output(const tfrt_items *items, tfrt_context *context, size_t output,
                              int64_t index, const tfrt_partial_shape *shape);

/* Output 0 is those elements, stacked. `shape` is what tfrt_items_merge_shapes has left. */
tfrt_status tfrt_items_stack(const tfrt_items *items, tfrt_context *context,
                             const tfrt_tensor *indices, const tfrt_partial_shape *shape);

/* Output 0 is all elements joined along their first axis, and output 1 their lengths. `row_shape`
 * is what is known of their other axes. `unset_lengths` may be NULL, or too short. */
tfrt_status tfrt_items_concat(const tfrt_items *items, tfrt_context *context,
                              tfrt_partial_shape *row_shape, const tfrt_tensor *unset_lengths);
