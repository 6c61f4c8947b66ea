/* The ops that make a table, or find it by name. */
#include "ops/state/handle.h"
#include "resources/table.h"

typedef struct {
  tfrt_table_kind kind;
  bool has_vector_values, is_anonymous;
} form;

typedef struct {
  tfrt_handle_source source;
  tfrt_table_layout layout;
  tfrt_type value_shape;
  bool needs_vector_values;
} maker;

static tfrt_status maker_prepare(tfrt_node *node, void *state) {
  maker *op = state;
  const form *chosen = node->config;
  tfrt_table_layout *layout = &op->layout;
  layout->kind = chosen->kind;
  layout->key = (tfrt_table_column){tfrt_node_dtype(node, "key_dtype"), 0, 1};
  layout->value = (tfrt_table_column){tfrt_node_dtype(node, "value_dtype"), 0, 1};
  if (!tfrt_dtype_in(layout->value.dtype, TFRT_TABLE_VALUE_TYPES)) {
    return tfrt_status_create(TFRT_UNIMPLEMENTED, "a table cannot hold values of dtype %s",
                              tfrt_dtype_name(layout->value.dtype));
  }
  op->needs_vector_values = chosen->has_vector_values;
  if (chosen->has_vector_values || chosen->kind == TFRT_TABLE_DENSE) {
    op->value_shape = tfrt_node_shape(node, "value_shape");
    layout->value.rank = op->value_shape.rank;
    if (op->value_shape.rank == 1) layout->value.width = op->value_shape.dims[0];
  }
  if (chosen->kind == TFRT_TABLE_DENSE) {
    layout->bucket_count = tfrt_node_int(node, "initial_num_buckets");
    layout->max_load = tfrt_node_float(node, "max_load_factor");
  }
  if (!chosen->is_anonymous) return tfrt_handle_source_shared(&op->source, node, &tfrt_table_class);
  op->source = tfrt_handle_source_anonymous(node, &tfrt_table_class);
  return NULL;
}

static tfrt_status check_value_shape(const maker *op) {
  const tfrt_table_column *value = &op->layout.value;
  TFRT_REQUIRE(value->rank >= 0, "value_shape must be known");
  TFRT_REQUIRE((value->rank == 1 || (value->rank == 0 && !op->needs_vector_values)) &&
                   value->width >= 0 && value->width <= INT32_MAX,
               "value_shape must be %s of a known size below 2^31, but is %s",
               op->needs_vector_values ? "a vector" : "a scalar, or a vector",
               TFRT_SHAPE_TEXT(&op->value_shape));
  return NULL;
}

static tfrt_status make(const maker *op, tfrt_context *context, const tfrt_table_layout *layout) {
  TFRT_TRY(check_value_shape(op));
  tfrt_table *table;
  TFRT_TRY(tfrt_output_handle(context, &op->source, &table));
  tfrt_status status = tfrt_table_ensure(table, layout);
  return status ? tfrt_status_annotate(status, "%s", TFRT_RESOURCE_TEXT(table)) : NULL;
}

static tfrt_status make_run(const void *state, tfrt_context *context) {
  const maker *op = state;
  return make(op, context, &op->layout);
}

static tfrt_status check_dense(const tfrt_table_layout *layout) {
  const tfrt_tensor *empty = layout->empty_key, *deleted = layout->deleted_key;
  TFRT_REQUIRE(layout->max_load > 0 && layout->max_load < 1,
               "max_load_factor must lie between 0 and 1, but is %g", layout->max_load);
  TFRT_REQUIRE(layout->bucket_count >= 4 && !(layout->bucket_count & (layout->bucket_count - 1)),
               "initial_num_buckets must be a power of two from 4 on, but is %lld",
               (long long)layout->bucket_count);
  TFRT_REQUIRE(empty->rank <= 1 && empty->count > 0,
               "empty_key must be a scalar or a vector with elements, but has shape %s",
               TFRT_SHAPE_TEXT(empty));
  if (!deleted) return NULL;
  TFRT_REQUIRE(tfrt_tensor_same_shape(empty, deleted),
               "empty_key has shape %s, but deleted_key has %s", TFRT_SHAPE_TEXT(empty),
               TFRT_SHAPE_TEXT(deleted));
  TFRT_REQUIRE(!tfrt_tensor_equal(empty, deleted), "empty_key and deleted_key must differ");
  return NULL;
}

static tfrt_status keep_input(tfrt_context *context, size_t input, tfrt_tensor **out_kept) {
  return tfrt_tensor_keep(context->pool, (tfrt_tensor *)tfrt_input(context, input), out_kept);
}

static tfrt_status make_dense_run(const void *state, tfrt_context *context) {
  const maker *op = state;
  tfrt_table_layout layout = op->layout;
  layout.key.rank = tfrt_input(context, 0)->rank;
  layout.key.width = tfrt_input(context, 0)->count;
  tfrt_status status = keep_input(context, 0, &layout.empty_key);
  if (!status && tfrt_input_count(context) > 1) {
    status = keep_input(context, 1, &layout.deleted_key);
  }
  if (!status) status = check_dense(&layout);
  if (!status) status = make(op, context, &layout);
  tfrt_tensor_release(layout.empty_key);
  tfrt_tensor_release(layout.deleted_key);
  return status;
}

#define MAKER(name, run_, ...)                                                                   \
  {                                                                                              \
    name, TFRT_TABLE_KEY_TYPES, "key_dtype", .state_size = sizeof(maker),                        \
                                             .prepare = maker_prepare,                           \
                                             .config = &(const form){__VA_ARGS__}, .run = (run_) \
  }

const tfrt_kernel_def tfrt_make_table_kernels[] = {
    MAKER("HashTable", make_run, TFRT_TABLE_FIXED),
    MAKER("HashTableV2", make_run, TFRT_TABLE_FIXED),
    MAKER("AnonymousHashTable", make_run, TFRT_TABLE_FIXED, .is_anonymous = true),
    MAKER("MutableHashTable", make_run, TFRT_TABLE_MUTABLE),
    MAKER("MutableHashTableV2", make_run, TFRT_TABLE_MUTABLE),
    MAKER("AnonymousMutableHashTable", make_run, TFRT_TABLE_MUTABLE, .is_anonymous = true),
    MAKER("MutableHashTableOfTensors", make_run, TFRT_TABLE_MUTABLE, .has_vector_values = true),
    MAKER("MutableHashTableOfTensorsV2", make_run, TFRT_TABLE_MUTABLE, .has_vector_values = true),
    MAKER("AnonymousMutableHashTableOfTensors", make_run, TFRT_TABLE_MUTABLE,
          .has_vector_values = true, .is_anonymous = true),
    MAKER("MutableDenseHashTable", make_dense_run, TFRT_TABLE_DENSE),
    MAKER("MutableDenseHashTableV2", make_dense_run, TFRT_TABLE_DENSE),
    MAKER("AnonymousMutableDenseHashTable", make_dense_run, TFRT_TABLE_DENSE, .is_anonymous = true),
    {0},
};
