/* Ops that give a constant, or hand on their input unchanged. */
#include "ops/array/elements.h"
#include "ops/prepare.h"

static tfrt_status const_prepare(tfrt_node *node, void *state) {
  const tfrt_attr *value = tfrt_dict_find(node->op->attrs, "value");
  TFRT_REQUIRE(value && value->kind == TFRT_ATTR_TENSOR && value->tensor.value,
               "the attribute 'value' must be a tensor");
  tfrt_dtype held = value->tensor.value->dtype, declared = tfrt_node_output_dtype(node, 0);
  TFRT_REQUIRE(held == declared || declared == TFRT_NO_DTYPE, "the value is %s, but dtype is %s",
               tfrt_dtype_name(held), tfrt_dtype_name(declared));
  *(tfrt_tensor **)state = value->tensor.value;
  return NULL;
}

static tfrt_status const_run(const void *state, tfrt_context *context) {
  tfrt_output_set(context, 0, tfrt_tensor_retain(*(tfrt_tensor *const *)state));
  return NULL;
}

static tfrt_status identity_run(const void *state, tfrt_context *context) {
  (void)state;
  for (size_t i = 0; i < tfrt_output_count(context); i++) tfrt_output_forward(context, i, i);
  return NULL;
}

static tfrt_status placeholder_run(const void *state, tfrt_context *context) {
  (void)context;
  return tfrt_invalid("this placeholder must be fed a %s tensor",
                      tfrt_dtype_name(*(const tfrt_dtype *)state));
}

static tfrt_status ensure_shape_prepare(tfrt_node *node, void *state) {
  *(tfrt_type *)state = tfrt_node_shape(node, "shape");
  return NULL;
}

static tfrt_status ensure_shape_run(const void *state, tfrt_context *context) {
  const tfrt_type *wanted = state;
  const tfrt_tensor *input = tfrt_input(context, 0);
  bool fits = wanted->rank < 0 || wanted->rank == input->rank;
  for (int i = 0; fits && i < wanted->rank; i++) {
    fits = wanted->dims[i] < 0 || wanted->dims[i] == input->dims[i];
  }
  TFRT_REQUIRE(fits, "the input has shape %s, but %s was expected", TFRT_SHAPE_TEXT(input),
               TFRT_SHAPE_TEXT(wanted));
  tfrt_output_forward(context, 0, 0);
  return NULL;
}

static tfrt_status to_bool_run(const void *state, tfrt_context *context) {
  (void)state;
  bool value;
  TFRT_TRY(tfrt_tensor_to_bool(tfrt_input(context, 0), &value));
  return tfrt_output_scalar(context, 0, TFRT_BOOL, &value);
}

#define CONSTANT(name) \
  { .op = (name), .state_size = sizeof(void *), .prepare = const_prepare, .run = const_run }

/* A shared tensor never changes, so the ops that promise a copy need not make one. */
const tfrt_kernel_def tfrt_identity_kernels[] = {
    CONSTANT("Const"),
    CONSTANT("HostConst"),
    {.op = "Placeholder", TFRT_OUTPUT_DTYPE_STATE, .run = placeholder_run},
    {.op = "PlaceholderV2", TFRT_OUTPUT_DTYPE_STATE, .run = placeholder_run},
    {.op = "PlaceholderWithDefault", .run = identity_run},
    {.op = "Identity", .run = identity_run, .tape = tfrt_tape_reshaped},
    {.op = "IdentityN", .run = identity_run},
    {.op = "RefIdentity", .run = identity_run},
    {.op = "Snapshot", .run = identity_run, .tape = tfrt_tape_reshaped},
    {.op = "DeepCopy", .run = identity_run},
    {.op = "GuaranteeConst", .run = identity_run},
    {.op = "StopGradient", .run = identity_run, .tape = tfrt_tape_reshaped},
    {.op = "PreventGradient", .run = identity_run},
    {.op = "NoOp", .run = identity_run},
    {.op = "EnsureShape",
     .state_size = sizeof(tfrt_type),
     .prepare = ensure_shape_prepare,
     .run = ensure_shape_run,
     .tape = tfrt_tape_reshaped},
    {.op = "ToBool", .run = to_bool_run},
    {0},
};
