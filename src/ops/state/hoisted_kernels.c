/* Storing and fetching the values that an initialiser computes once for all requests. */
#include "ops/kernel_def.h"
#include "resources/hoisted.h"

typedef struct {
  tfrt_hoisted *hoisted;
  int64_t index;
} setter;

static tfrt_status set_prepare(tfrt_node *node, void *state) {
  TFRT_REQUIRE(node->op->operand_count == 1 && node->op->result_count == 0,
               "it must have one operand and no result");
  *(setter *)state = (setter){node->environment->hoisted, tfrt_node_int(node, "index")};
  return NULL;
}

static tfrt_status set_run(const void *state, tfrt_context *context) {
  const setter *op = state;
  tfrt_tensor *value = tfrt_take_input(context, 0);
  tfrt_status status = tfrt_hoisted_set(op->hoisted, op->index, value);
  tfrt_tensor_recycle(context->pool, value);
  return status;
}

typedef struct {
  const tfrt_hoisted *hoisted;
  tfrt_ints indices;
  tfrt_dtype *dtypes;
} getter;

static tfrt_status get_prepare(tfrt_node *node, void *state) {
  getter *op = state;
  op->hoisted = node->environment->hoisted;
  op->indices = tfrt_node_ints(node, "indices");
  size_t count = op->indices.count;
  TFRT_REQUIRE(count == node->op->result_count, "it has %zu indices, but %zu results", count,
               node->op->result_count);
  static const char *const name_lists[] = {"shared_name", "container"};
  for (size_t i = 0; i < TFRT_COUNT_OF(name_lists); i++) {
    const tfrt_attr *names = tfrt_op_attr(node->op, name_lists[i], TFRT_ATTR_LIST);
    TFRT_REQUIRE(!names || names->list.count == count, "it has %zu indices, but %zu in '%s'", count,
                 names->list.count, name_lists[i]);
  }
  TFRT_TRY(TFRT_ARENA_NEW(node->arena, op->dtypes, count));
  for (size_t i = 0; i < count; i++) op->dtypes[i] = tfrt_node_output_dtype(node, i);
  return NULL;
}

static tfrt_status get_run(const void *state, tfrt_context *context) {
  const getter *op = state;
  for (size_t i = 0; i < op->indices.count; i++) {
    long long index = op->indices.items[i];
    tfrt_tensor *value = tfrt_hoisted_get(op->hoisted, index);
    if (!value) {
      return tfrt_status_create(TFRT_FAILED_PRECONDITION,
                                "hoisted value %lld is not set: no initialiser has stored it",
                                index);
    }
    TFRT_REQUIRE(op->dtypes[i] == value->dtype || op->dtypes[i] == TFRT_NO_DTYPE,
                 "hoisted value %lld is %s, but is used as %s", index,
                 tfrt_dtype_name(value->dtype), tfrt_dtype_name(op->dtypes[i]));
    tfrt_output_set(context, i, tfrt_tensor_retain(value));
  }
  return NULL;
}

const tfrt_kernel_def tfrt_hoisted_kernels[] = {
    {"_TfrtSetResource", .state_size = sizeof(setter), .prepare = set_prepare, .run = set_run,
     .is_stateful = true},
    {"_TfrtGetResource", .state_size = sizeof(getter), .prepare = get_prepare, .run = get_run,
     .is_stateful = true},
    {0},
};
