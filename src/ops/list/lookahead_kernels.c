/* The ops that let a loop multiply many items of a list in one turn. `ahead` is the matrix of rows
 * that an earlier turn has multiplied for this turn and later ones.
 *
 *   fused.look_ahead(item, ahead, list, index, no_rows)    what this turn must multiply
 *   fused.take_rows(item, ahead, fresh)                    the item's product, and the next `ahead`
 */
#include "ops/array/elements.h"
#include "ops/kernel_def.h"
#include "ops/list/tensor_list.h"

enum { ITEM, AHEAD, LIST, INDEX, NO_ROWS, FRESH = AHEAD + 1 };

/* So many rows make a product as fast as any, and stay in the cache until their turn. */
enum { ROWS_AT_ONCE = 96 };

static bool has_rows(const tfrt_tensor *matrix) { return matrix->rank == 2 && matrix->dims[0]; }

static tfrt_status check_floats(const tfrt_node *node, size_t inputs, size_t floats,
                                size_t outputs) {
  TFRT_REQUIRE(node->op->operand_count == inputs && node->op->result_count == outputs,
               "the op must have %zu inputs and %zu outputs", inputs, outputs);
  for (size_t i = 0; i < floats; i++) {
    TFRT_REQUIRE(tfrt_node_input_dtype(node, i) == TFRT_FLOAT32, "input %zu must be float32", i);
  }
  for (size_t i = 0; i < outputs; i++) {
    TFRT_REQUIRE(tfrt_node_output_dtype(node, i) == TFRT_FLOAT32, "output %zu must be float32", i);
  }
  return NULL;
}

static tfrt_status look_ahead_prepare(tfrt_node *node, void *state) {
  TFRT_TRY(check_floats(node, NO_ROWS + 1, AHEAD + 1, 1));
  const tfrt_tensor *no_rows = tfrt_node_constant(node, NO_ROWS);
  TFRT_REQUIRE(no_rows && no_rows->dtype == TFRT_FLOAT32 && no_rows->rank == 2,
               "input %d must be a constant float32 matrix", NO_ROWS);
  *(int64_t *)state = no_rows->dims[1];
  return NULL;
}

/* The list's items, if they are still the matrices of one tensor, with `columns` each. */
static const tfrt_items *stacked_matrices(const tfrt_tensor *handle, int64_t columns) {
  const tfrt_tensor_list *list = tfrt_tensor_object(handle, &tfrt_tensor_list_class);
  if (!list) return NULL;
  const tfrt_items *items = &list->items;
  const tfrt_tensor *whole = items->whole;
  bool fits = whole && !items->own_count && whole->dtype == TFRT_FLOAT32 && whole->rank == 3 &&
              whole->count && whole->dims[2] == columns;
  return fits ? items : NULL;
}

static tfrt_status look_ahead_run(const void *state, tfrt_context *context) {
  if (has_rows(tfrt_input(context, AHEAD))) {
    tfrt_output_forward(context, 0, NO_ROWS);
    return NULL;
  }
  int64_t columns = *(const int64_t *)state, index;
  TFRT_TRY(tfrt_int_input(context, INDEX, "index", &index));
  const tfrt_items *items = stacked_matrices(tfrt_input(context, LIST), columns);
  if (!items || index < 0 || index >= items->row_count) {
    tfrt_output_forward(context, 0, ITEM);
    return NULL;
  }
  int64_t rows = items->whole->dims[1];
  int64_t count = TFRT_MIN(TFRT_DIVIDE_UP(ROWS_AT_ONCE, rows), items->row_count - index);
  tfrt_tensor *view;
  TFRT_TRY(tfrt_tensor_view(context->pool, items->whole,
                            (size_t)(index * rows * columns) * sizeof(float), TFRT_FLOAT32, 2,
                            (int64_t[]){count * rows, columns}, &view));
  tfrt_output_set(context, 0, view);
  return NULL;
}

static tfrt_status take_rows_prepare(tfrt_node *node, void *state) {
  (void)state;
  return check_floats(node, FRESH + 1, FRESH + 1, 2);
}

static tfrt_status take_rows_run(const void *state, tfrt_context *context) {
  (void)state;
  size_t source = has_rows(tfrt_input(context, AHEAD)) ? AHEAD : FRESH;
  const tfrt_tensor *item = tfrt_input(context, ITEM), *rows = tfrt_input(context, source);
  TFRT_REQUIRE(item->rank == 2 && rows->rank == 2 && item->dims[0] <= rows->dims[0],
               "cannot take the rows for an item of shape %s from shape %s", TFRT_SHAPE_TEXT(item),
               TFRT_SHAPE_TEXT(rows));
  int64_t taken = item->dims[0], columns = rows->dims[1];
  TFRT_TRY(tfrt_output_view(context, 0, source, 0, 2, (int64_t[]){taken, columns}));
  return tfrt_output_view(context, 1, source, taken * columns, 2,
                          (int64_t[]){rows->dims[0] - taken, columns});
}

const tfrt_kernel_def tfrt_lookahead_kernels[] = {
    {.op = "fused.look_ahead",
     .state_size = sizeof(int64_t),
     .prepare = look_ahead_prepare,
     .run = look_ahead_run},
    {.op = "fused.take_rows", .prepare = take_rows_prepare, .run = take_rows_run},
    {0},
};
