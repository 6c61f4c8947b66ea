/* BatchFunction: its attributes, and its way to the batcher of its `shared_name`. */
#include <inttypes.h>

#include "ir/op_def.h"
#include "ops/batch/fingerprint.h"
#include "ops/kernel_def.h"
#include "resources/batch_resource.h"
#include "resources/manager.h"

typedef struct {
  const tfrt_batch_resource *resource;
  tfrt_batch_client client;
  tfrt_dtype *output_dtypes;
} batch_function;

static tfrt_status read_int32(tfrt_node *node, const char *name, int64_t minimum,
                              int64_t *out_value) {
  *out_value = tfrt_node_int(node, name);
  TFRT_REQUIRE(*out_value >= minimum && *out_value <= INT32_MAX,
               "the attribute '%s' is %" PRId64 "; it must be from %" PRId64 " to %d", name,
               *out_value, minimum, INT32_MAX);
  return NULL;
}

typedef struct {
  const char *max_batch_size, *timeout, *max_enqueued_batches, *allowed_sizes;
  bool is_checked; /* TensorFlow lets any int32 pass for the low-priority lane. */
} lane_attrs;

static const lane_attrs normal_attrs = {"max_batch_size", "batch_timeout_micros",
                                        "max_enqueued_batches", "allowed_batch_sizes", true};
static const lane_attrs low_attrs = {
    "low_priority_max_batch_size", "low_priority_batch_timeout_micros",
    "low_priority_max_enqueued_batches", "low_priority_allowed_batch_sizes", false};

static tfrt_status read_limits(tfrt_node *node, const lane_attrs *attrs,
                               tfrt_batch_limits *limits) {
  int64_t least = attrs->is_checked ? 0 : INT32_MIN, micros;
  TFRT_TRY(
      read_int32(node, attrs->max_batch_size, least + attrs->is_checked, &limits->max_batch_size));
  TFRT_TRY(read_int32(node, attrs->timeout, least, &micros));
  TFRT_TRY(read_int32(node, attrs->max_enqueued_batches, least, &limits->max_waiting_batches));
  limits->timeout_ns = micros * 1000;
  tfrt_ints sizes = tfrt_node_ints(node, attrs->allowed_sizes);
  limits->allowed_sizes = sizes.items;
  limits->allowed_size_count = sizes.count;
  for (size_t i = 0; i < sizes.count; i++) {
    TFRT_REQUIRE(sizes.items[i] >= INT32_MIN && sizes.items[i] <= INT32_MAX,
                 "the attribute '%s' holds %" PRId64 ", which does not fit int32",
                 attrs->allowed_sizes, sizes.items[i]);
  }
  return attrs->is_checked ? tfrt_batch_limits_check(limits) : NULL;
}

static bool is_set(tfrt_node *node, const char *name) {
  return tfrt_node_has(node, name) && tfrt_node_bool(node, name);
}

static tfrt_status read_options(tfrt_node *node, tfrt_batcher_options *options) {
  static const char *const paddings[] = {"PAD_UP", "BATCH_DOWN", "MINIMIZE_TPU_COST_PER_REQUEST",
                                         NULL};
  static const char *const fillings[] = {"low_priority_padding_with_max_batch_size",
                                         "low_priority_padding_with_next_allowed_batch_size",
                                         "priority_isolation", "priority_merge", NULL};
  tfrt_batch_limits *normal = &options->normal;
  TFRT_TRY(read_limits(node, &normal_attrs, normal));
  TFRT_TRY(read_limits(node, &low_attrs, &options->low));
  TFRT_TRY(read_int32(node, "num_batch_threads", INT32_MIN, &options->slot_count));
  bool splits = tfrt_node_bool(node, "enable_large_batch_splitting");
  size_t count = normal->allowed_size_count;
  TFRT_REQUIRE(splits || count == 0 || normal->allowed_sizes[count - 1] == normal->max_batch_size,
               "without enable_large_batch_splitting, allowed_batch_sizes must end in "
               "max_batch_size, %" PRId64 ", not in %" PRId64,
               normal->max_batch_size, normal->allowed_sizes[count - 1]);
  options->filling = (tfrt_batch_filling)tfrt_node_choice(node, "mixed_priority_policy", fillings);
  options->batches_down = tfrt_node_choice(node, "batch_padding_policy", paddings) == 1 && splits;
  options->disables_padding = is_set(node, "disable_padding");

  /* TensorFlow's adaptive scheduler searches for a good number of batches in flight. Where batches
   * run on the workers, that is one for each. */
  if (options->slot_count < 1 || is_set(node, "_enable_adaptive_scheduler")) {
    options->slot_count = 0;
    options->low.max_batch_size = 0;
    options->batches_down = false;
    splits = true;
  }
  options->splitting = splits ? TFRT_SPLIT_TO_FILL : TFRT_SPLIT_NEVER;
  TFRT_REQUIRE(!splits || normal->max_waiting_batches > 0,
               "max_enqueued_batches must be positive where requests are split");
  normal->max_waiting_batches = TFRT_MAX(normal->max_waiting_batches, 1);
  return NULL;
}

static tfrt_status bind_function(tfrt_node *node, batch_function *op) {
  tfrt_batch_client *client = &op->client;
  size_t input_count = node->op->operand_count, output_count = node->op->result_count;
  tfrt_node_list(node, "Tin", TFRT_ATTR_TYPE, &client->batched_count);
  for (size_t i = 0; i < client->batched_count; i++) {
    TFRT_REQUIRE(tfrt_node_input_dtype(node, i) != TFRT_RESOURCE,
                 "batched input %zu is a resource; it can only be captured", i);
  }
  TFRT_TRY(tfrt_node_callable(node, "f", &client->function));
  client->function_name = tfrt_op_text(node->op, "f", "");
  TFRT_REQUIRE(tfrt_callable_argument_count(client->function) == input_count,
               "the function '%s' takes %zu arguments, but the op has %zu inputs",
               client->function_name, tfrt_callable_argument_count(client->function), input_count);
  TFRT_REQUIRE(tfrt_callable_result_count(client->function) == output_count,
               "the function '%s' has %zu results, but the op has %zu outputs",
               client->function_name, tfrt_callable_result_count(client->function), output_count);

  const char **names;
  TFRT_TRY(TFRT_ARENA_NEW(node->arena, names, output_count));
  TFRT_TRY(TFRT_ARENA_NEW(node->arena, op->output_dtypes, output_count));
  client->output_names = names;
  const tfrt_op *function = tfrt_op_callee(node->module, node->op, "f");
  const tfrt_block *body = function ? tfrt_function_body(function) : NULL;
  for (size_t i = 0; i < output_count; i++) op->output_dtypes[i] = tfrt_node_output_dtype(node, i);
  if (!body || !body->last) return NULL;

  /* Kernels trust dtypes, and no pass checks them across this kind of call. */
  for (size_t i = 0; i < input_count + output_count; i++) {
    bool is_input = i < input_count;
    size_t index = is_input ? i : i - input_count;
    const tfrt_value *value = is_input ? body->arguments[i] : tfrt_op_operand(body->last, index);
    tfrt_dtype ours = is_input ? tfrt_node_input_dtype(node, i) : op->output_dtypes[index];
    TFRT_REQUIRE(value->type.dtype == ours || value->type.dtype == TFRT_NO_DTYPE,
                 "%s %zu is %s, but in the function '%s' it is %s", is_input ? "input" : "output",
                 index, tfrt_dtype_name(ours), client->function_name,
                 tfrt_dtype_name(value->type.dtype));
    if (!is_input && value->producer) names[index] = value->producer->location.node;
  }
  return NULL;
}

static void release_resource(void *resource) { tfrt_object_release(resource); }

static tfrt_status find_resource(tfrt_node *node, tfrt_resource **out_resource) {
  tfrt_bytes container = tfrt_node_string(node, "container");
  tfrt_bytes name = tfrt_node_string(node, "shared_name");
  if (name.size == 0 && node->op->location.node) name = tfrt_bytes_of(node->op->location.node);
  if (name.size > 0) {
    return tfrt_manager_slot(node->environment->resources, &tfrt_batch_resource_class, container,
                             name, out_resource);
  }
  TFRT_TRY(tfrt_resource_create(node->arena->memory, &tfrt_batch_resource_class, container, name,
                                out_resource));
  return tfrt_arena_defer(node->arena, release_resource, *out_resource);
}

static uint64_t hash_types(const tfrt_node *node, size_t batched_count) {
  uint64_t hash = batched_count;
  for (size_t i = 0; i < batched_count; i++) {
    hash = tfrt_hash_add(hash, tfrt_node_input_dtype(node, i));
  }
  for (size_t i = 0; i < node->op->result_count; i++) {
    hash = tfrt_hash_add(hash, tfrt_node_output_dtype(node, i));
  }
  return hash;
}

static tfrt_status prepare(tfrt_node *node, void *state) {
  batch_function *op = state;
  tfrt_batcher_options options = {0};
  TFRT_TRY(read_options(node, &options));
  TFRT_TRY(bind_function(node, op));
  op->client.queue = tfrt_node_string(node, "batching_queue");
  op->client.model = node->environment->resources;
  tfrt_resource *resource;
  TFRT_TRY(find_resource(node, &resource));
  if (node->error) return NULL; /* The load fails, and these options must not become the queue's. */
  op->resource = (tfrt_batch_resource *)resource;

  tfrt_batch_fingerprint fingerprint = {0};
  if (resource->is_shared) {
    TFRT_TRY(tfrt_batch_fingerprint_of(node, op->client.batched_count, &fingerprint));
  }
  op->client.passport = fingerprint.passport;
  tfrt_batch_identity identity = {hash_types(node, op->client.batched_count), fingerprint.function};
  return tfrt_batch_resource_bind((tfrt_batch_resource *)resource, node->environment->engine,
                                  &options, identity, &op->client);
}

static bool has_no_rows(const batch_function *op, const tfrt_context *context) {
  for (size_t i = 0; i < op->client.batched_count; i++) {
    const tfrt_tensor *input = tfrt_input(context, i);
    if (input->rank == 0 || input->dims[0] > 0) return false;
  }
  return true;
}

static void start(const void *state, tfrt_context *context) {
  const batch_function *op = state;
  if (!has_no_rows(op, context)) {
    tfrt_batcher_submit(tfrt_batch_resource_batcher(op->resource), &op->client, context);
    return;
  }
  /* As in TensorFlow, the function does not run, and every output has the shape [0]. */
  tfrt_status status = NULL;
  for (size_t i = 0; !status && i < tfrt_output_count(context); i++) {
    tfrt_tensor *output;
    status = tfrt_output_vector(context, i, op->output_dtypes[i], 0, &output);
  }
  tfrt_kernel_finish(context, status);
}

const tfrt_kernel_def tfrt_batch_function_kernels[] = {
    {.op = "BatchFunction",
     .state_size = sizeof(batch_function),
     .prepare = prepare,
     .start = start},
    {0},
};
