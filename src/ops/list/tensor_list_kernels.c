/* TensorList: a value, which an op changes in place when nothing else can see it. */
#include "ops/array/elements.h"
#include "ops/kernel_def.h"
#include "ops/list/tensor_list.h"

static void free_list(tfrt_teardown *teardown) {
  tfrt_tensor_list *list = TFRT_CONTAINER_OF(teardown, tfrt_tensor_list, teardown);
  tfrt_items_deinit(&list->items, tfrt_memory_pool(tfrt_memory_of(list)));
  tfrt_free(list);
}

static void destroy_list(tfrt_object *object) {
  tfrt_tear_down(&((tfrt_tensor_list *)object)->teardown, free_list);
}

const tfrt_object_class tfrt_tensor_list_class = {"tensor list", destroy_list};

tfrt_tensor_list *tfrt_tensor_list_create(tfrt_memory *memory, tfrt_dtype dtype) {
  tfrt_tensor_list *list = tfrt_allocate_zeroed(memory, 1, sizeof *list);
  if (!list) return NULL;
  tfrt_object_init(&list->object, &tfrt_tensor_list_class);
  list->limit = -1;
  list->items.dtype = dtype;
  return list;
}

typedef struct {
  tfrt_dtype dtype; /* "element_dtype", or else the first result's. */
  bool may_grow;
  int64_t expected_count;
  tfrt_type shape;
} list_op;

static tfrt_status list_prepare(tfrt_node *node, void *state) {
  list_op *op = state;
  op->dtype = tfrt_node_has(node, "element_dtype") ? tfrt_node_dtype(node, "element_dtype")
                                                   : tfrt_node_output_dtype(node, 0);
  if (tfrt_op_is(node->op, "tf.TensorListSetItem")) {
    op->may_grow = tfrt_node_bool(node, "resize_if_index_out_of_bounds");
  } else if (tfrt_op_is(node->op, "tf.TensorListStack")) {
    op->expected_count = tfrt_node_int(node, "num_elements");
  } else if (tfrt_op_is(node->op, "tf.TensorListConcat")) {
    op->shape = tfrt_node_shape(node, "element_shape");
  }
  return NULL;
}

/* Inputs and outputs */

/* An input, for functions that retain what they keep of it. */
static tfrt_tensor *operand(const tfrt_context *context, size_t input) {
  return (tfrt_tensor *)tfrt_input(context, input);
}

static tfrt_status input_list(const tfrt_context *context, tfrt_tensor_list **out_list) {
  const tfrt_tensor *input = tfrt_input(context, 0);
  *out_list = tfrt_tensor_object(input, &tfrt_tensor_list_class);
  TFRT_REQUIRE(*out_list, "expected one tensor list, but got a variant of shape %s that is none",
               TFRT_SHAPE_TEXT(input));
  return NULL;
}

static tfrt_status input_items(const list_op *op, const tfrt_context *context,
                               tfrt_items **out_items) {
  tfrt_tensor_list *list;
  TFRT_TRY(input_list(context, &list));
  *out_items = &list->items;
  return tfrt_items_check_dtype(&list->items, op->dtype);
}

static bool is_last_holder(const tfrt_context *context, const tfrt_tensor_list *list) {
  return tfrt_input_is_last_use(context, 0) &&
         !(tfrt_input(context, 0)->flags & TFRT_TENSOR_VIEW) &&
         tfrt_object_is_unique(&list->object);
}

static tfrt_status output_empty(tfrt_context *context, tfrt_dtype dtype,
                                tfrt_tensor_list **out_list) {
  tfrt_tensor_list *list = *out_list = tfrt_tensor_list_create(context->pool->memory, dtype);
  if (!list) return tfrt_out_of_memory();
  return tfrt_output_object(context, 0, TFRT_VARIANT, &list->object);
}

/* Output 0 is a new list, whose element shape is that input. */
static tfrt_status output_new(const list_op *op, tfrt_context *context, size_t shape_input,
                              tfrt_tensor_list **out_list) {
  TFRT_TRY(output_empty(context, op->dtype, out_list));
  return tfrt_partial_from_tensor(tfrt_input(context, shape_input), &(*out_list)->items.shape);
}

/* Output 0 is the list of input 0, or a copy, for the kernel to change. */
static tfrt_status output_changeable(tfrt_context *context, tfrt_tensor_list **out_list) {
  tfrt_tensor_list *source;
  TFRT_TRY(input_list(context, &source));
  if (is_last_holder(context, source) && tfrt_input(context, 0)->rank == 0) {
    tfrt_output_forward(context, 0, 0);
    *out_list = source;
    return NULL;
  }
  TFRT_TRY(output_empty(context, source->items.dtype, out_list));
  (*out_list)->limit = source->limit;
  (*out_list)->items.shape = source->items.shape;
  return tfrt_items_share(&(*out_list)->items, context->pool, &source->items);
}

static tfrt_status size_input(const tfrt_context *context, size_t input, int64_t lowest,
                              int64_t *out_size) {
  TFRT_REQUIRE_RANK(tfrt_input(context, input), 0, "the number of elements");
  *out_size = tfrt_tensor_int_at(tfrt_input(context, input), 0);
  TFRT_REQUIRE(*out_size >= lowest, "the number of elements must be at least %lld, but is %lld",
               (long long)lowest, (long long)*out_size);
  return NULL;
}

/* What the list and an `element_shape` operand know together. */
static tfrt_status merged_shape(const tfrt_items *items, const tfrt_tensor *given,
                                tfrt_partial_shape *out_shape) {
  TFRT_TRY(tfrt_partial_from_tensor(given, out_shape));
  return tfrt_partial_merge(out_shape, items->shape.rank, items->shape.dims);
}

/* Making */

static tfrt_status empty_run(const void *state, tfrt_context *context) {
  tfrt_tensor_list *list;
  TFRT_TRY(output_new(state, context, 0, &list));
  return size_input(context, 1, INT32_MIN, &list->limit);
}

static tfrt_status reserve_run(const void *state, tfrt_context *context) {
  tfrt_tensor_list *list;
  int64_t count;
  TFRT_TRY(size_input(context, 1, 0, &count));
  TFRT_TRY(output_new(state, context, 0, &list));
  tfrt_items_resize(&list->items, context->pool, count);
  return NULL;
}

static tfrt_status from_tensor_run(const void *state, tfrt_context *context) {
  tfrt_tensor_list *list;
  TFRT_TRY(output_new(state, context, 1, &list));
  return tfrt_items_scatter(&list->items, context->pool, NULL, operand(context, 0));
}

static tfrt_status scatter_run(const void *state, tfrt_context *context) {
  const tfrt_tensor *indices = tfrt_input(context, 1);
  tfrt_tensor_list *list;
  int64_t count = -1;
  if (tfrt_input_count(context) > 3) TFRT_TRY(size_input(context, 3, -1, &count));
  TFRT_TRY(output_new(state, context, 2, &list));
  tfrt_items_resize(&list->items, context->pool, TFRT_MAX(count, 0));
  for (int64_t i = 0; count >= 0 && i < indices->count; i++) {
    TFRT_TRY(tfrt_items_check_index(&list->items, tfrt_tensor_int_at(indices, i)));
  }
  return tfrt_items_scatter(&list->items, context->pool, indices, operand(context, 0));
}

static tfrt_status split_run(const void *state, tfrt_context *context) {
  tfrt_tensor_list *list;
  TFRT_TRY(output_new(state, context, 1, &list));
  return tfrt_items_split(&list->items, context->pool, tfrt_input(context, 2), operand(context, 0));
}

/* Changing */

static tfrt_status push_run(const void *state, tfrt_context *context) {
  (void)state;
  tfrt_tensor_list *list;
  TFRT_TRY(output_changeable(context, &list));
  TFRT_REQUIRE(list->limit == -1 || list->items.count < list->limit,
               "the list is full: its max_num_elements is %lld", (long long)list->limit);
  return tfrt_items_set(&list->items, context->pool, list->items.count, operand(context, 1));
}

static tfrt_status pop_run(const void *state, tfrt_context *context) {
  tfrt_items *items;
  TFRT_TRY(input_items(state, context, &items));
  TFRT_REQUIRE(items->count > 0, "the list is empty");
  int64_t last = items->count - 1;
  tfrt_partial_shape shape;
  if (!tfrt_items_has(items, last)) TFRT_TRY(merged_shape(items, tfrt_input(context, 1), &shape));
  TFRT_TRY(tfrt_items_output(items, context, 1, last, &shape));
  tfrt_tensor_list *list;
  TFRT_TRY(output_changeable(context, &list));
  tfrt_items_resize(&list->items, context->pool, last);
  return NULL;
}

static tfrt_status set_item_run(const void *state, tfrt_context *context) {
  const list_op *op = state;
  tfrt_tensor_list *list;
  int64_t index;
  TFRT_TRY(tfrt_int_input(context, 1, "index", &index));
  TFRT_TRY(output_changeable(context, &list));
  if (!op->may_grow) TFRT_TRY(tfrt_items_check_index(&list->items, index));
  return tfrt_items_set(&list->items, context->pool, index, operand(context, 2));
}

static tfrt_status resize_run(const void *state, tfrt_context *context) {
  (void)state;
  tfrt_tensor_list *list;
  int64_t count;
  TFRT_TRY(size_input(context, 1, 0, &count));
  TFRT_TRY(output_changeable(context, &list));
  tfrt_items_resize(&list->items, context->pool, count);
  return NULL;
}

static tfrt_status scatter_into_run(const void *state, tfrt_context *context) {
  (void)state;
  tfrt_tensor_list *list;
  TFRT_TRY(output_changeable(context, &list));
  return tfrt_items_scatter(&list->items, context->pool, tfrt_input(context, 2),
                            operand(context, 1));
}

/* Reading */

static tfrt_status length_run(const void *state, tfrt_context *context) {
  (void)state;
  tfrt_tensor_list *list;
  TFRT_TRY(input_list(context, &list));
  return tfrt_output_scalar(context, 0, TFRT_INT32, &(int32_t){(int32_t)list->items.count});
}

static tfrt_status element_shape_run(const void *state, tfrt_context *context) {
  const list_op *op = state;
  tfrt_tensor_list *list;
  TFRT_TRY(input_list(context, &list));
  const tfrt_partial_shape *shape = &list->items.shape;
  if (shape->rank >= 0) return tfrt_output_ints(context, 0, op->dtype, shape->dims, shape->rank);
  /* Its first four bytes are -1 too. */
  return tfrt_output_scalar(context, 0, op->dtype, &(int64_t){-1});
}

static tfrt_status get_item_run(const void *state, tfrt_context *context) {
  tfrt_items *items;
  int64_t index;
  TFRT_TRY(input_items(state, context, &items));
  TFRT_TRY(tfrt_int_input(context, 1, "index", &index));
  TFRT_TRY(tfrt_items_check_index(items, index));
  tfrt_partial_shape shape;
  if (!tfrt_items_has(items, index)) {
    TFRT_TRY(merged_shape(items, tfrt_input(context, 2), &shape));
    if (!tfrt_partial_is_known(&shape)) TFRT_TRY(tfrt_items_merge_shapes(items, NULL, &shape));
  }
  return tfrt_items_output(items, context, 0, index, &shape);
}

static tfrt_status stack_items(tfrt_items *items, tfrt_context *context, const tfrt_tensor *indices,
                               const tfrt_tensor *given_shape) {
  tfrt_partial_shape shape;
  TFRT_TRY(merged_shape(items, given_shape, &shape));
  TFRT_TRY(tfrt_items_merge_shapes(items, indices, &shape));
  TFRT_TRY(tfrt_items_stack(items, context, indices, &shape));
  /* A list that dies here gives its elements to this thread's pool, for the next loop to reuse. */
  if (is_last_holder(context, TFRT_CONTAINER_OF(items, tfrt_tensor_list, items))) {
    tfrt_items_deinit(items, context->pool);
  }
  return NULL;
}

static tfrt_status stack_run(const void *state, tfrt_context *context) {
  const list_op *op = state;
  tfrt_items *items;
  TFRT_TRY(input_items(op, context, &items));
  TFRT_REQUIRE(op->expected_count == -1 || op->expected_count == items->count,
               "the list has %lld elements, but num_elements is %lld", (long long)items->count,
               (long long)op->expected_count);
  return stack_items(items, context, NULL, tfrt_input(context, 1));
}

static tfrt_status gather_run(const void *state, tfrt_context *context) {
  const tfrt_tensor *indices = tfrt_input(context, 1);
  tfrt_items *items;
  TFRT_TRY(input_items(state, context, &items));
  for (int64_t i = 0; i < indices->count; i++) {
    TFRT_TRY(tfrt_items_check_index(items, tfrt_tensor_int_at(indices, i)));
  }
  return stack_items(items, context, indices, tfrt_input(context, 2));
}

static tfrt_status concat_run(const void *state, tfrt_context *context) {
  const list_op *op = state;
  tfrt_items *items;
  TFRT_TRY(input_items(op, context, &items));
  bool is_v2 = tfrt_input_count(context) > 1;
  tfrt_partial_shape given, row_shape = {.rank = -1};
  TFRT_TRY(is_v2 ? tfrt_partial_from_tensor(tfrt_input(context, 1), &given)
                 : tfrt_partial_from_type(op->shape, &given));
  TFRT_TRY(tfrt_partial_merge_rows(&row_shape, given.rank, given.dims));
  return tfrt_items_concat(items, context, &row_shape, is_v2 ? tfrt_input(context, 2) : NULL);
}

#define LIST_OP(run_) .state_size = sizeof(list_op), .prepare = list_prepare, .run = (run_)

const tfrt_kernel_def tfrt_tensor_list_kernels[] = {
    {"EmptyTensorList", TFRT_INDEX_TYPES, "shape_type", LIST_OP(empty_run)},
    {"TensorListReserve", TFRT_INDEX_TYPES, "shape_type", LIST_OP(reserve_run)},
    {"TensorListFromTensor", TFRT_INDEX_TYPES, "shape_type", LIST_OP(from_tensor_run)},
    {"TensorListScatter", TFRT_INDEX_TYPES, "shape_type", LIST_OP(scatter_run)},
    {"TensorListScatterV2", TFRT_INDEX_TYPES, "shape_type", LIST_OP(scatter_run)},
    {"TensorListSplit", TFRT_INDEX_TYPES, "shape_type", LIST_OP(split_run)},
    {"TensorListPushBack", .run = push_run},
    {"TensorListPopBack", LIST_OP(pop_run)},
    {"TensorListSetItem", LIST_OP(set_item_run)},
    {"TensorListResize", .run = resize_run},
    {"TensorListScatterIntoExistingList", .run = scatter_into_run},
    {"TensorListLength", .run = length_run},
    {"TensorListElementShape", TFRT_INDEX_TYPES, "shape_type", LIST_OP(element_shape_run)},
    {"TensorListGetItem", LIST_OP(get_item_run)},
    {"TensorListStack", LIST_OP(stack_run)},
    {"TensorListGather", LIST_OP(gather_run)},
    {"TensorListConcat", LIST_OP(concat_run)},
    {"TensorListConcatV2", TFRT_INDEX_TYPES, "shape_type", LIST_OP(concat_run)},
    {0},
};
