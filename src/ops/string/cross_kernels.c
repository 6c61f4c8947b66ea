/* The ops that cross features: where each finds its columns and its rule. */
#include "ops/string/cross.h"

typedef struct {
  tfrt_cross_rule rule;
  size_t ragged_count, sparse_count, dense_count;
  tfrt_bytes order; /* A letter for each column: R, S or D. If empty, sparse ones come first. */
} cross;

static size_t type_count(tfrt_node *node, const char *name) {
  size_t count;
  tfrt_node_list(node, name, TFRT_ATTR_TYPE, &count);
  return count;
}

static size_t letter_count(tfrt_bytes text, char letter) {
  size_t count = 0;
  for (size_t i = 0; i < text.size; i++) count += text.data[i] == letter;
  return count;
}

static void read_rule(tfrt_node *node, size_t values_output, tfrt_cross_rule *rule) {
  rule->is_hashed = tfrt_node_output_dtype(node, values_output) == TFRT_INT64;
  rule->separator = tfrt_bytes_of("_X_");
  rule->is_unkeyed = !tfrt_node_has(node, "hash_key");
  if (rule->is_unkeyed) return;
  rule->hash_key = (uint64_t)tfrt_node_int(node, "hash_key");
  rule->bucket_count = (uint64_t)tfrt_node_int(node, "num_buckets");
}

static tfrt_status sparse_cross_prepare(tfrt_node *node, void *state) {
  cross *op = state;
  op->sparse_count = type_count(node, "sparse_types");
  op->dense_count = type_count(node, "dense_types");
  TFRT_REQUIRE((int64_t)op->sparse_count == tfrt_node_int(node, "N"),
               "there must be indices and a shape for each of the %zu sparse columns",
               op->sparse_count);
  read_rule(node, 1, &op->rule);
  return NULL;
}

static tfrt_status ragged_cross_prepare(tfrt_node *node, void *state) {
  cross *op = state;
  op->ragged_count = type_count(node, "ragged_values_types");
  op->sparse_count = type_count(node, "sparse_values_types");
  op->dense_count = type_count(node, "dense_types");
  op->order = tfrt_node_string(node, "input_order");
  TFRT_REQUIRE(type_count(node, "ragged_splits_types") == op->ragged_count &&
                   tfrt_node_int(node, "Nsparse") == (int64_t)op->sparse_count,
               "each ragged column needs its splits, and each sparse one its indices and shape");
  TFRT_REQUIRE(op->order.size == op->ragged_count + op->sparse_count + op->dense_count &&
                   letter_count(op->order, 'R') == op->ragged_count &&
                   letter_count(op->order, 'S') == op->sparse_count &&
                   letter_count(op->order, 'D') == op->dense_count,
               "input_order must have %zu R, %zu S and %zu D, but is '%.*s'", op->ragged_count,
               op->sparse_count, op->dense_count, TFRT_BYTES_ARGS(op->order));
  op->rule.splits_dtype = tfrt_node_output_dtype(node, 1);
  read_rule(node, 0, &op->rule);
  return NULL;
}

static size_t first_setting_input(const cross *op) {
  return 2 * op->ragged_count + 3 * op->sparse_count + op->dense_count;
}

static tfrt_status cross_with(const cross *op, const tfrt_cross_rule *rule, tfrt_context *context) {
  size_t count = op->ragged_count + op->sparse_count + op->dense_count;
  size_t ragged = 0, sparse = 2 * op->ragged_count, dense = sparse + 3 * op->sparse_count;
  tfrt_cross_column *columns;
  TFRT_TRY(TFRT_SCRATCH(context, columns, count));
  for (size_t i = 0; i < count; i++) {
    int kind = op->order.size ? op->order.data[i] : i < op->sparse_count ? 'S' : 'D';
    tfrt_cross_column *column = &columns[i];
    *column = (tfrt_cross_column){0};
    if (kind == 'R') {
      column->splits = tfrt_input(context, ragged + op->ragged_count);
      column->values = tfrt_input(context, ragged++);
    } else if (kind == 'S') {
      column->values = tfrt_input(context, sparse + op->sparse_count);
      column->shape = tfrt_input(context, sparse + 2 * op->sparse_count);
      column->indices = tfrt_input(context, sparse++);
    } else {
      column->values = tfrt_input(context, dense++);
    }
  }
  return tfrt_cross(context, rule, columns, count);
}

static tfrt_status cross_run(const void *state, tfrt_context *context) {
  const cross *op = state;
  return cross_with(op, &op->rule, context);
}

static tfrt_status sparse_cross_v2_run(const void *state, tfrt_context *context) {
  const cross *op = state;
  tfrt_cross_rule rule = op->rule;
  TFRT_TRY(tfrt_input_string(context, first_setting_input(op), "the separator", &rule.separator));
  return cross_with(op, &rule, context);
}

static tfrt_status sparse_cross_hashed_run(const void *state, tfrt_context *context) {
  const cross *op = state;
  size_t first = first_setting_input(op);
  int64_t bucket_count;
  TFRT_TRY(tfrt_tensor_to_int(tfrt_input(context, first), "num_buckets", &bucket_count));
  const tfrt_tensor *strong = tfrt_input(context, first + 1),
                    *salt = tfrt_input(context, first + 2);
  TFRT_REQUIRE(strong->count == 1 && salt->count == 2,
               "strong_hash must have 1 element and salt 2, but their shapes are %s and %s",
               TFRT_SHAPE_TEXT(strong), TFRT_SHAPE_TEXT(salt));
  tfrt_cross_rule rule = op->rule;
  rule.bucket_count = (uint64_t)TFRT_MAX(bucket_count, 0);
  rule.salt = tfrt_tensor_int_at(strong, 0) ? salt->data : NULL;
  return cross_with(op, &rule, context);
}

#define SPARSE_CROSS_STATE .state_size = sizeof(cross), .prepare = sparse_cross_prepare

const tfrt_kernel_def tfrt_cross_kernels[] = {
    {.op = "SparseCross", SPARSE_CROSS_STATE, .run = cross_run},
    {.op = "SparseCrossV2", SPARSE_CROSS_STATE, .run = sparse_cross_v2_run},
    {.op = "SparseCrossHashed", SPARSE_CROSS_STATE, .run = sparse_cross_hashed_run},
    {.op = "RaggedCross",
     .state_size = sizeof(cross),
     .prepare = ragged_cross_prepare,
     .run = cross_run},
    {0},
};
