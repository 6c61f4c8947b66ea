/* Optional: a variant that holds some tensors, or nothing. */
#include "ops/kernel_def.h"
#include "ops/list/optional.h"
#include "ops/list/partial_shape.h"

static void free_optional(tfrt_teardown *teardown) {
  tfrt_optional *value = TFRT_CONTAINER_OF(teardown, tfrt_optional, teardown);
  for (size_t i = 0; i < value->count; i++) tfrt_tensor_release(value->components[i]);
  tfrt_free(value);
}

static void destroy_optional(tfrt_object *object) {
  tfrt_tear_down(&((tfrt_optional *)object)->teardown, free_optional);
}

const tfrt_object_class tfrt_optional_class = {"optional", destroy_optional};

tfrt_optional *tfrt_optional_create(tfrt_memory *memory, size_t capacity) {
  tfrt_optional *value = tfrt_allocate_zeroed(memory, 1, sizeof *value + capacity * sizeof(void *));
  if (value) tfrt_object_init(&value->object, &tfrt_optional_class);
  return value;
}

static tfrt_status make_run(const void *state, tfrt_context *context) {
  (void)state;
  size_t count = tfrt_input_count(context);
  tfrt_optional *value = tfrt_optional_create(context->pool->memory, count);
  if (!value) return tfrt_out_of_memory();
  TFRT_TRY(tfrt_output_object(context, 0, TFRT_VARIANT, &value->object));
  for (; value->count < count; value->count++) {
    TFRT_TRY(tfrt_tensor_keep(context->pool, (tfrt_tensor *)tfrt_input(context, value->count),
                              &value->components[value->count]));
  }
  return NULL;
}

static tfrt_status input_optional(const tfrt_context *context, const tfrt_optional **out_value) {
  const tfrt_tensor *input = tfrt_input(context, 0);
  *out_value = tfrt_tensor_object(input, &tfrt_optional_class);
  TFRT_REQUIRE(*out_value, "expected one optional, but got a variant of shape %s that is none",
               TFRT_SHAPE_TEXT(input));
  return NULL;
}

static tfrt_status has_value_run(const void *state, tfrt_context *context) {
  (void)state;
  const tfrt_optional *value;
  TFRT_TRY(input_optional(context, &value));
  return tfrt_output_scalar(context, 0, TFRT_BOOL, &(bool){value->count > 0});
}

typedef struct {
  const tfrt_attr *dtypes, *shapes;
  size_t count;
} getter;

static tfrt_status get_prepare(tfrt_node *node, void *state) {
  getter *op = state;
  size_t shape_count;
  op->dtypes = tfrt_node_list(node, "output_types", TFRT_ATTR_TYPE, &op->count);
  /* MLIR leaves this attribute to the results' types, which are only hints here. */
  if (!tfrt_node_has(node, "output_shapes")) return NULL;
  op->shapes = tfrt_node_list(node, "output_shapes", TFRT_ATTR_SHAPE, &shape_count);
  TFRT_REQUIRE(shape_count == op->count, "it has %zu output_types, but %zu output_shapes",
               op->count, shape_count);
  return NULL;
}

static tfrt_status get_run(const void *state, tfrt_context *context) {
  const getter *op = state;
  const tfrt_optional *value;
  TFRT_TRY(input_optional(context, &value));
  TFRT_REQUIRE(value->count > 0, "the optional has no value");
  TFRT_REQUIRE(value->count == op->count, "the optional has %zu components, but %zu are expected",
               value->count, op->count);
  for (size_t i = 0; i < op->count; i++) {
    tfrt_tensor *component = value->components[i];
    tfrt_dtype dtype = op->dtypes[i].type.dtype;
    TFRT_REQUIRE(component->dtype == dtype, "component %zu is %s, but %s is expected", i,
                 tfrt_dtype_name(component->dtype), tfrt_dtype_name(dtype));
    tfrt_partial_shape shape = {.rank = -1};
    if (op->shapes) TFRT_TRY(tfrt_partial_from_type(op->shapes[i].type, &shape));
    TFRT_TRY(tfrt_partial_check(&shape, component->rank, component->dims));
    tfrt_output_set(context, i, tfrt_tensor_retain(component));
  }
  return NULL;
}

const tfrt_kernel_def tfrt_optional_kernels[] = {
    {"OptionalFromValue", .run = make_run},
    {"OptionalNone", .run = make_run},
    {"OptionalHasValue", .run = has_value_run},
    {"OptionalGetValue", .state_size = sizeof(getter), .prepare = get_prepare, .run = get_run},
    {0},
};
