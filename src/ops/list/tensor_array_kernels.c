/* TF1's TensorArray: an anonymous resource whose elements are each written once. */
#include "ops/array/elements.h"
#include "ops/list/items.h"
#include "ops/state/handle.h"

typedef enum { UNTOUCHED, WRITTEN, READ, CLEARED } element_state;

typedef struct {
  bool is_dynamic, clears_after_read, has_identical_shapes;
} array_rules;

typedef struct {
  tfrt_resource resource;
  array_rules rules;
  bool is_closed;
  uint8_t *states; /* Those past `state_count` are UNTOUCHED. */
  int64_t state_count;
  tfrt_items items;
} tensor_array;

static bool clear(tfrt_resource *resource) {
  tensor_array *array = (tensor_array *)resource;
  tfrt_items_deinit(&array->items, tfrt_memory_pool(tfrt_memory_of(array)));
  tfrt_free(array->states);
  array->states = NULL;
  array->is_closed = true;
  return true;
}

static const tfrt_resource_class array_class = {
    .object = {"TensorArray", tfrt_resource_destroy}, .size = sizeof(tensor_array), .clear = clear};

/* Making */

typedef struct {
  tfrt_handle_source source;
  tfrt_dtype dtype;
  array_rules rules;
  tfrt_partial_shape shape;
} maker;

static tfrt_status maker_prepare(tfrt_node *node, void *state) {
  maker *op = state;
  op->source = tfrt_handle_source_anonymous(node, &array_class);
  op->dtype = tfrt_node_dtype(node, "dtype");
  op->rules =
      (array_rules){tfrt_node_bool(node, "dynamic_size"), tfrt_node_bool(node, "clear_after_read"),
                    tfrt_node_bool(node, "identical_element_shapes")};
  return tfrt_partial_from_type(tfrt_node_shape(node, "element_shape"), &op->shape);
}

static tfrt_status make_run(const void *state, tfrt_context *context) {
  const maker *op = state;
  TFRT_REQUIRE_RANK(tfrt_input(context, 0), 0, "size");
  int64_t size = tfrt_tensor_int_at(tfrt_input(context, 0), 0);
  TFRT_REQUIRE(size >= 0, "size must not be negative, but is %lld", (long long)size);
  tensor_array *array;
  TFRT_TRY(tfrt_output_handle(context, &op->source, &array));
  array->rules = op->rules;
  array->items = (tfrt_items){.dtype = op->dtype, .count = size, .shape = op->shape};
  return tfrt_output_scalar(context, 1, TFRT_FLOAT32, &(float){0});
}

/* The states of elements */

/* `index` is in [0, 2^31). */
static tfrt_status find_state(tensor_array *array, int64_t index, uint8_t **out_state) {
  if (index >= array->state_count) {
    int64_t count = TFRT_MAX(2 * array->state_count, index + 256);
    uint8_t *states = tfrt_allocate_zeroed(tfrt_memory_of(array), (size_t)count, 1);
    if (!states) return tfrt_out_of_memory();
    tfrt_copy(states, array->states, (size_t)array->state_count);
    tfrt_free(array->states);
    array->states = states;
    array->state_count = count;
  }
  *out_state = &array->states[index];
  return NULL;
}

static tfrt_status note_write(tensor_array *array, int64_t index) {
  if (index < 0 || !array->rules.is_dynamic) TFRT_TRY(tfrt_items_check_index(&array->items, index));
  uint8_t *state;
  TFRT_TRY(find_state(array, index, &state));
  TFRT_REQUIRE(*state == UNTOUCHED, "element %lld cannot be written, as it has been %s before",
               (long long)index, *state == WRITTEN ? "written" : "read");
  *state = WRITTEN;
  return NULL;
}

static tfrt_status note_read(tensor_array *array, int64_t index) {
  TFRT_TRY(tfrt_items_check_index(&array->items, index));
  uint8_t *state;
  TFRT_TRY(find_state(array, index, &state));
  TFRT_REQUIRE(*state != CLEARED, "element %lld is read twice, but clear_after_read is set",
               (long long)index);
  TFRT_REQUIRE(tfrt_items_has(&array->items, index) || tfrt_partial_is_known(&array->items.shape),
               "element %lld has not been written, and the element shape is %s", (long long)index,
               tfrt_partial_format(&array->items.shape).text);
  *state = array->rules.clears_after_read ? CLEARED : READ;
  return NULL;
}

static void end_read(tensor_array *array, tfrt_context *context, int64_t index) {
  if (array->rules.clears_after_read) tfrt_items_forget(&array->items, context->pool, index);
}

static tfrt_status note_shape(tensor_array *array, int rank, const int64_t *dims) {
  tfrt_partial_shape *shape = &array->items.shape;
  return array->rules.has_identical_shapes ? tfrt_partial_merge(shape, rank, dims)
                                           : tfrt_partial_check(shape, rank, dims);
}

/* Using */

typedef struct array_op array_op;
typedef tfrt_status array_fn(const array_op *op, tfrt_context *context, tensor_array *array);

struct array_op {
  array_fn *use;
  tfrt_dtype dtype;
  tfrt_partial_shape shape;
};

enum { FLOW_INPUT = 3 }; /* Of the ops that write, which pass it on. */

static tfrt_status array_run(const void *state, tfrt_context *context) {
  const array_op *op = state;
  tensor_array *array;
  TFRT_TRY(tfrt_handle_open(tfrt_input(context, 0), &array_class, &array));
  tfrt_resource_lock(&array->resource);
  tfrt_status status = array->is_closed ? tfrt_invalid("it has been closed") : NULL;
  if (!status && op->dtype) status = tfrt_items_check_dtype(&array->items, op->dtype);
  if (!status) status = op->use(op, context, array);
  tfrt_resource_unlock(&array->resource);
  return status ? tfrt_status_annotate(status, "%s", TFRT_RESOURCE_TEXT(array)) : NULL;
}

static tfrt_status index_input(const tfrt_context *context, int64_t *out_index) {
  TFRT_REQUIRE_RANK(tfrt_input(context, 1), 0, "index");
  *out_index = tfrt_tensor_int_at(tfrt_input(context, 1), 0);
  return NULL;
}

static tfrt_status write_one(const array_op *op, tfrt_context *context, tensor_array *array) {
  (void)op;
  tfrt_tensor *value = (tfrt_tensor *)tfrt_input(context, 2);
  int64_t index;
  TFRT_TRY(index_input(context, &index));
  TFRT_TRY(note_shape(array, value->rank, value->dims));
  TFRT_TRY(note_write(array, index));
  TFRT_TRY(tfrt_items_set(&array->items, context->pool, index, value));
  tfrt_output_forward(context, 0, FLOW_INPUT);
  return NULL;
}

static tfrt_status scatter(const array_op *op, tfrt_context *context, tensor_array *array) {
  (void)op;
  const tfrt_tensor *indices = tfrt_input(context, 1);
  tfrt_tensor *value = (tfrt_tensor *)tfrt_input(context, 2);
  if (indices->count) TFRT_TRY(note_shape(array, value->rank - 1, value->dims + 1));
  for (int64_t i = 0; i < indices->count; i++) {
    TFRT_TRY(note_write(array, tfrt_tensor_int_at(indices, i)));
  }
  TFRT_TRY(tfrt_items_scatter(&array->items, context->pool, indices, value));
  tfrt_output_forward(context, 0, FLOW_INPUT);
  return NULL;
}

static tfrt_status split(const array_op *op, tfrt_context *context, tensor_array *array) {
  (void)op;
  const tfrt_tensor *lengths = tfrt_input(context, 2);
  tfrt_items *items = &array->items;
  TFRT_REQUIRE(
      lengths->count == items->count || (array->rules.is_dynamic && lengths->count > items->count),
      "it has %lld elements, but is given %lld lengths", (long long)items->count,
      (long long)lengths->count);
  for (int64_t i = 0; i < lengths->count; i++) TFRT_TRY(note_write(array, i));
  TFRT_TRY(tfrt_items_split(items, context->pool, lengths, (tfrt_tensor *)tfrt_input(context, 1)));
  for (int64_t i = 0; i < lengths->count; i++) {
    TFRT_TRY(note_shape(array, items->own[i]->rank, items->own[i]->dims));
  }
  tfrt_output_forward(context, 0, FLOW_INPUT);
  return NULL;
}

static tfrt_status read_one(const array_op *op, tfrt_context *context, tensor_array *array) {
  (void)op;
  int64_t index;
  TFRT_TRY(index_input(context, &index));
  TFRT_TRY(note_read(array, index));
  TFRT_TRY(tfrt_items_output(&array->items, context, 0, index, &array->items.shape));
  end_read(array, context, index);
  return NULL;
}

static tfrt_status require_shape_of_nothing(const tfrt_partial_shape *shape) {
  if (tfrt_partial_is_known(shape)) return NULL;
  return tfrt_status_create(TFRT_UNIMPLEMENTED,
                            "with no elements to read, the result needs a shape that is fully "
                            "known, but it is %s",
                            tfrt_partial_format(shape).text);
}

static tfrt_status gather(const array_op *op, tfrt_context *context, tensor_array *array) {
  const tfrt_tensor *indices = tfrt_input(context, 1);
  tfrt_items *items = &array->items;
  TFRT_TRY(tfrt_partial_merge(&items->shape, op->shape.rank, op->shape.dims));
  TFRT_REQUIRE_RANK(indices, 1, "indices");
  if (indices->count == 0) TFRT_TRY(require_shape_of_nothing(&items->shape));
  for (int64_t i = 0; i < indices->count; i++) {
    TFRT_TRY(note_read(array, tfrt_tensor_int_at(indices, i)));
  }
  tfrt_partial_shape shape = items->shape;
  TFRT_TRY(tfrt_items_merge_shapes(items, indices, &shape));
  TFRT_TRY(tfrt_items_stack(items, context, indices, &shape));
  for (int64_t i = 0; i < indices->count; i++) {
    end_read(array, context, tfrt_tensor_int_at(indices, i));
  }
  return NULL;
}

static tfrt_status concat(const array_op *op, tfrt_context *context, tensor_array *array) {
  tfrt_partial_shape row_shape = op->shape;
  int64_t count = array->items.count;
  if (count == 0) TFRT_TRY(require_shape_of_nothing(&row_shape));
  for (int64_t i = 0; i < count; i++) TFRT_TRY(note_read(array, i));
  TFRT_TRY(tfrt_items_concat(&array->items, context, &row_shape, NULL));
  for (int64_t i = 0; i < count; i++) end_read(array, context, i);
  return NULL;
}

static tfrt_status size(const array_op *op, tfrt_context *context, tensor_array *array) {
  (void)op;
  return tfrt_output_scalar(context, 0, TFRT_INT32, &(int32_t){(int32_t)array->items.count});
}

static tfrt_status close_array(const array_op *op, tfrt_context *context, tensor_array *array) {
  (void)op;
  tfrt_items_deinit(&array->items, context->pool);
  array->is_closed = true;
  return NULL;
}

typedef struct {
  array_fn *use;
  const char *dtype_attr, *shape_attr; /* Each may be NULL. */
} array_form;

static tfrt_status array_prepare(tfrt_node *node, void *state) {
  array_op *op = state;
  const array_form *form = node->config;
  op->use = form->use;
  if (form->dtype_attr) op->dtype = tfrt_node_dtype(node, form->dtype_attr);
  if (!form->shape_attr) return NULL;
  return tfrt_partial_from_type(tfrt_node_shape(node, form->shape_attr), &op->shape);
}

#define USES(...)                                           \
  .state_size = sizeof(array_op), .prepare = array_prepare, \
  .config = &(const array_form){__VA_ARGS__}, .run = array_run

const tfrt_kernel_def tfrt_tensor_array_kernels[] = {
    /* Not of resources: an array that held its own handle would never be freed. */
    {"TensorArrayV3", TFRT_ALL_TYPES & ~TFRT_ONLY(TFRT_RESOURCE), "dtype",
     .state_size = sizeof(maker), .prepare = maker_prepare, .run = make_run},
    {"TensorArrayWriteV3", USES(write_one, "T")},
    {"TensorArrayScatterV3", USES(scatter, "T")},
    {"TensorArraySplitV3", USES(split, "T")},
    {"TensorArrayReadV3", USES(read_one, "dtype")},
    {"TensorArrayGatherV3", USES(gather, "dtype", "element_shape")},
    {"TensorArrayConcatV3", USES(concat, "dtype", "element_shape_except0")},
    {"TensorArraySizeV3", USES(size)},
    {"TensorArrayCloseV3", USES(close_array)},
    {0},
};
