/* Making, reading, assigning and destroying variables. */
#include "ops/state/access.h"
#include "ops/state/handle.h"

/* Handles */

static tfrt_status var_handle_prepare(tfrt_node *node, void *state) {
  tfrt_handle_source *source = state;
  tfrt_bytes name = tfrt_node_string(node, "shared_name");
  if (tfrt_bytes_is(name, TFRT_ANONYMOUS_NAME)) {
    *source = tfrt_handle_source_anonymous(node, &tfrt_variable_class);
    return NULL;
  }
  return tfrt_handle_source_named(source, node, &tfrt_variable_class, name);
}

static tfrt_status var_handle_run(const void *state, tfrt_context *context) {
  tfrt_variable *variable;
  return tfrt_output_handle(context, state, &variable);
}

typedef struct {
  tfrt_handle_source source;
  tfrt_dtype dtype;
  tfrt_type shape;
} ref_variable;

static void read_declaration(tfrt_node *node, ref_variable *op) {
  op->dtype = tfrt_node_dtype(node, "dtype");
  op->shape = tfrt_node_shape(node, "shape");
  if (op->shape.rank < 0) op->shape.rank = 0;
}

static tfrt_status ref_variable_prepare(tfrt_node *node, void *state) {
  ref_variable *op = state;
  read_declaration(node, op);
  return tfrt_handle_source_shared(&op->source, node, &tfrt_ref_variable_class);
}

static tfrt_status ref_variable_run(const void *state, tfrt_context *context) {
  const ref_variable *op = state;
  for (int i = 0; i < op->shape.rank; i++) {
    TFRT_REQUIRE(op->shape.dims[i] >= 0, "a variable's shape must be fully known, but is %s",
                 TFRT_SHAPE_TEXT(&op->shape));
  }
  tfrt_variable *variable;
  TFRT_TRY(tfrt_output_handle(context, &op->source, &variable));
  return tfrt_variable_declare(variable, op->dtype, op->shape.rank, op->shape.dims);
}

static tfrt_status temporary_prepare(tfrt_node *node, void *state) {
  ref_variable *op = state;
  read_declaration(node, op);
  op->source = tfrt_handle_source_anonymous(node, &tfrt_ref_variable_class);
  return NULL;
}

/* TensorFlow leaves the first value's elements unset. Zeros are as good, and show no old memory. */
static tfrt_status temporary_run(const void *state, tfrt_context *context) {
  const ref_variable *op = state;
  tfrt_variable *variable;
  TFRT_TRY(tfrt_output_handle(context, &op->source, &variable));
  tfrt_tensor *zeros;
  TFRT_TRY(tfrt_tensor_allocate(context->pool, op->dtype, op->shape.rank, op->shape.dims, &zeros));
  if (zeros->count) memset(zeros->data, 0, tfrt_tensor_size(zeros));
  tfrt_status status = tfrt_tensor_seal(context->pool, zeros);
  if (!status) status = tfrt_variable_assign(variable, context->pool, zeros, false);
  tfrt_tensor_recycle(context->pool, zeros);
  return status;
}

/* Reading */

typedef struct {
  const tfrt_resource_class *class_;
  tfrt_dtype dtype;
} reader;

static tfrt_status reader_prepare(tfrt_node *node, void *state) {
  *(reader *)state = (reader){node->config, tfrt_node_output_dtype(node, 0)};
  return NULL;
}

/* Consumes `status`. The reading ops have this code for every fault but a wrong dtype. */
static tfrt_status as_failed_precondition(tfrt_status status) {
  tfrt_status result =
      tfrt_status_create(TFRT_FAILED_PRECONDITION, "%s", tfrt_status_message(status));
  tfrt_status_release(status);
  return result;
}

static tfrt_status read_into(tfrt_context *context, size_t index, const reader *op) {
  tfrt_variable *variable;
  tfrt_status status = tfrt_handle_open(tfrt_input(context, index), op->class_, &variable);
  if (status) return as_failed_precondition(status);
  tfrt_tensor *value = tfrt_variable_read(variable);
  if (!value) return tfrt_variable_uninitialized(variable, TFRT_FAILED_PRECONDITION);
  tfrt_output_set(context, index, value);
  if (value->dtype == op->dtype || op->dtype == TFRT_NO_DTYPE) return NULL;
  return tfrt_variable_check_dtype(variable, value, op->dtype);
}

static tfrt_status read_run(const void *state, tfrt_context *context) {
  return read_into(context, 0, state);
}

/* The reference that a TF1 table op returns reads as its container and name. */
static tfrt_status read_ref_run(const void *state, tfrt_context *context) {
  const reader *op = state;
  const tfrt_resource *resource = tfrt_handle_resource(tfrt_input(context, 0));
  if (!resource || tfrt_resource_class_of(resource)->kind != TFRT_RESOURCE_TABLE ||
      op->dtype != TFRT_STRING) {
    return read_into(context, 0, op);
  }
  tfrt_tensor *names;
  TFRT_TRY(tfrt_output_vector(context, 0, TFRT_STRING, 2, &names));
  memcpy(names->data, (tfrt_bytes[]){resource->container, resource->name}, 2 * sizeof(tfrt_bytes));
  return NULL;
}

static tfrt_status read_ref_prepare(tfrt_node *node, void *state) {
  TFRT_REQUIRE(node->op->operand_count == 1 && node->op->result_count == 1,
               "it must have one operand and one result");
  return reader_prepare(node, state);
}

static tfrt_status read_many_prepare(tfrt_node *node, void *state) {
  const tfrt_op *op = node->op;
  TFRT_REQUIRE(op->operand_count == op->result_count, "it has %zu handles, but %zu results",
               op->operand_count, op->result_count);
  reader *readers;
  TFRT_TRY(TFRT_ARENA_NEW(node->arena, readers, op->result_count));
  for (size_t i = 0; i < op->result_count; i++) {
    readers[i] = (reader){&tfrt_variable_class, tfrt_node_output_dtype(node, i)};
  }
  *(reader **)state = readers;
  return NULL;
}

static tfrt_status read_many_run(const void *state, tfrt_context *context) {
  const reader *readers = *(reader *const *)state;
  for (size_t i = 0; i < tfrt_output_count(context); i++) {
    TFRT_TRY(read_into(context, i, &readers[i]));
  }
  return NULL;
}

static tfrt_status is_initialized_run(const void *state, tfrt_context *context) {
  const tfrt_resource *resource = tfrt_handle_resource(tfrt_input(context, 0));
  const tfrt_variable *variable = (const tfrt_variable *)resource;
  bool answer = resource && tfrt_resource_class_of(resource) == state &&
                (tfrt_cell_peek(&variable->value) || variable->stowage);
  return tfrt_output_scalar(context, 0, TFRT_BOOL, &answer);
}

static tfrt_status shape_run(const void *state, tfrt_context *context) {
  const reader *op = state;
  tfrt_tensor *value, *result;
  TFRT_TRY(tfrt_variable_input_read(context, op->class_, TFRT_NO_DTYPE, &value));
  tfrt_shape shape;
  tfrt_tensor_get_shape(value, &shape);
  tfrt_tensor_recycle(context->pool, value);
  TFRT_TRY(tfrt_output_vector(context, 0, op->dtype, shape.rank, &result));
  for (int i = 0; i < shape.rank; i++) {
    if (op->dtype == TFRT_INT64) {
      ((int64_t *)result->data)[i] = shape.dims[i];
    } else {
      TFRT_REQUIRE(shape.dims[i] <= INT32_MAX, "shape %s does not fit int32",
                   TFRT_SHAPE_TEXT(&shape));
      ((int32_t *)result->data)[i] = (int32_t)shape.dims[i];
    }
  }
  return NULL;
}

static tfrt_status disable_copy_run(const void *state, tfrt_context *context) {
  tfrt_tensor *value;
  tfrt_status status = tfrt_variable_input_read(context, state, TFRT_NO_DTYPE, &value);
  if (status) return as_failed_precondition(status);
  tfrt_tensor_recycle(context->pool, value);
  return NULL;
}

/* Writing */

typedef struct {
  const tfrt_resource_class *class_;
  bool validates_shape;
} assignment;

static tfrt_status assign_prepare(tfrt_node *node, void *state) {
  *(assignment *)state = (assignment){node->config, tfrt_node_bool(node, "validate_shape")};
  return NULL;
}

static tfrt_status assign_run(const void *state, tfrt_context *context) {
  const assignment *op = state;
  tfrt_variable *variable;
  TFRT_TRY(tfrt_handle_open(tfrt_input(context, 0), op->class_, &variable));
  tfrt_tensor *value = tfrt_take_input(context, 1);
  tfrt_status status = tfrt_variable_assign(variable, context->pool, value, op->validates_shape);
  tfrt_tensor_recycle(context->pool, value);
  if (!status && tfrt_output_count(context)) tfrt_output_forward(context, 0, 0);
  return status;
}

static tfrt_status destroy_prepare(tfrt_node *node, void *state) {
  *(bool *)state = tfrt_node_bool(node, "ignore_lookup_error");
  return NULL;
}

static tfrt_status destroy_run(const void *state, tfrt_context *context) {
  bool ignores_absence = *(const bool *)state;
  const tfrt_tensor *handle = tfrt_input(context, 0);
  tfrt_resource *resource = tfrt_handle_resource(handle);
  TFRT_REQUIRE(resource, "expected one handle, but got shape %s", TFRT_SHAPE_TEXT(handle));
  if (resource->is_anonymous || tfrt_resource_clear(resource) || ignores_absence) return NULL;
  return tfrt_status_create(TFRT_NOT_FOUND, "%s does not exist", TFRT_RESOURCE_TEXT(resource));
}

#define STATE(type, prepare_) .state_size = sizeof(type), .prepare = (prepare_)
#define OF_RESOURCE .config = &tfrt_variable_class
#define OF_REF .config = &tfrt_ref_variable_class

const tfrt_kernel_def tfrt_variable_kernels[] = {
    {"VarHandleOp", STATE(tfrt_handle_source, var_handle_prepare), .run = var_handle_run},
    {"Variable", STATE(ref_variable, ref_variable_prepare), .run = ref_variable_run},
    {"VariableV2", STATE(ref_variable, ref_variable_prepare), .run = ref_variable_run},
    {"TemporaryVariable", STATE(ref_variable, temporary_prepare), .run = temporary_run},
    {"DestroyTemporaryVariable", OF_REF, STATE(reader, reader_prepare), .run = read_run},
    {"ReadVariableOp", OF_RESOURCE, STATE(reader, reader_prepare), .run = read_run},
    {"_ReadVariablesOp", STATE(reader *, read_many_prepare), .run = read_many_run},
    {"tfrt.read_ref", OF_REF, STATE(reader, read_ref_prepare), .run = read_ref_run,
     .is_stateful = true},
    {"VarIsInitializedOp", OF_RESOURCE, .run = is_initialized_run},
    {"IsVariableInitialized", OF_REF, .run = is_initialized_run},
    {"VariableShape", TFRT_INDEX_TYPES, "out_type", OF_RESOURCE, STATE(reader, reader_prepare),
     .run = shape_run},
    {"DisableCopyOnRead", OF_RESOURCE, .run = disable_copy_run},
    {"AssignVariableOp", OF_RESOURCE, STATE(assignment, assign_prepare), .run = assign_run},
    {"Assign", OF_REF, STATE(assignment, assign_prepare), .run = assign_run},
    {"DestroyResourceOp", STATE(bool, destroy_prepare), .run = destroy_run},
    {0},
};
