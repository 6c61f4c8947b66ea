/* Updates of a whole variable. Each writes a new value in one pass, and leaves the old one to its
 * readers. */
#include "ops/array/elements.h"
#include "ops/math/binary.h"
#include "ops/state/access.h"

static tfrt_status check_like(const tfrt_variable *variable, const tfrt_tensor *value,
                              const tfrt_tensor *other, const char *what) {
  TFRT_REQUIRE(tfrt_tensor_same_shape(value, other), "%s has shape %s, but %s has %s",
               TFRT_RESOURCE_TEXT(variable), TFRT_SHAPE_TEXT(value), what, TFRT_SHAPE_TEXT(other));
  return NULL;
}

static tfrt_status allocate_like(const tfrt_context *context, const tfrt_tensor *model,
                                 tfrt_tensor **out_tensor) {
  return tfrt_tensor_allocate(context->pool, model->dtype, model->rank, model->dims, out_tensor);
}

/* AssignAdd, AssignSub and ApplyGradientDescent */

typedef struct {
  tfrt_update update;
  tfrt_binary combine, multiply;
} arithmetic;

typedef struct {
  const arithmetic *op;
  const tfrt_tensor *value, *delta;
  const tfrt_tensor *rate; /* May be NULL. */
  tfrt_tensor *result;
} arithmetic_job;

static void combine_range(void *argument, size_t begin, size_t end, size_t participant) {
  (void)participant;
  const arithmetic_job *job = argument;
  void *result = tfrt_element_at(job->result, (int64_t)begin);
  const void *delta = tfrt_element_at(job->delta, (int64_t)begin);
  if (job->rate) {
    tfrt_binary_apply(&job->op->multiply, end - begin, delta, job->rate->data, result,
                      TFRT_REPEAT_B);
    delta = result;
  }
  tfrt_binary_apply(&job->op->combine, end - begin, tfrt_element_at(job->value, (int64_t)begin),
                    delta, result, TFRT_REPEAT_NONE);
}

static tfrt_status combine(const void *state, tfrt_context *context, tfrt_variable *variable,
                           const tfrt_tensor *value) {
  size_t last = tfrt_input_count(context) - 1;
  arithmetic_job job = {state, value, tfrt_input(context, last)};
  if (last == 2) {
    job.rate = tfrt_input(context, 1);
    TFRT_REQUIRE_RANK(job.rate, 0, "alpha");
  }
  TFRT_TRY(check_like(variable, value, job.delta, "the update"));
  TFRT_TRY(allocate_like(context, value, &job.result));
  if (value->count) {
    tfrt_kernel_parallel_for(context, (size_t)value->count, job.op->combine.element_ns,
                             combine_range, &job);
  }
  tfrt_variable_publish(variable, context->pool, job.result);
  return NULL;
}

static tfrt_status arithmetic_prepare(tfrt_node *node, void *state) {
  arithmetic *op = state;
  tfrt_dtype dtype = tfrt_node_input_dtype(node, 1);
  op->update = tfrt_update_make(node, dtype, combine);
  TFRT_TRY(tfrt_binary_init(&op->multiply, TFRT_BINARY_MUL, dtype, tfrt_node_isa(node)));
  return tfrt_binary_init(&op->combine, *(const tfrt_binary_op *)node->config, dtype,
                          tfrt_node_isa(node));
}

/* CountUpTo */

typedef struct {
  tfrt_update update;
  int64_t limit;
} counter;

static tfrt_status count_up(const void *state, tfrt_context *context, tfrt_variable *variable,
                            const tfrt_tensor *value) {
  const counter *op = state;
  TFRT_REQUIRE_RANK(value, 0, TFRT_RESOURCE_TEXT(variable));
  int64_t count = tfrt_tensor_int_at(value, 0);
  if (count >= op->limit) {
    return tfrt_status_create(TFRT_OUT_OF_RANGE, "%s has reached its limit of %lld",
                              TFRT_RESOURCE_TEXT(variable), (long long)op->limit);
  }
  tfrt_tensor *next;
  TFRT_TRY(allocate_like(context, value, &next));
  tfrt_store_int(next, 0, count + 1);
  tfrt_output_set(context, 0, tfrt_variable_read(variable));
  tfrt_variable_publish(variable, context->pool, next);
  return NULL;
}

static tfrt_status counter_prepare(tfrt_node *node, void *state) {
  *(counter *)state = (counter){tfrt_update_make(node, tfrt_node_dtype(node, "T"), count_up),
                                tfrt_node_int(node, "limit")};
  return NULL;
}

#define ARITHMETIC(name, type_attr, binary_op)                               \
  {                                                                          \
    name, TFRT_NUMBER_TYPES, type_attr,                                      \
        .state_size = sizeof(arithmetic), .prepare = arithmetic_prepare,     \
        .config = &(const tfrt_binary_op){binary_op}, .run = tfrt_update_run \
  }
#define COUNTER .state_size = sizeof(counter), .prepare = counter_prepare, .run = tfrt_update_run

const tfrt_kernel_def tfrt_dense_update_kernels[] = {
    ARITHMETIC("AssignAddVariableOp", "dtype", TFRT_BINARY_ADD),
    ARITHMETIC("AssignSubVariableOp", "dtype", TFRT_BINARY_SUB),
    ARITHMETIC("AssignAdd", "T", TFRT_BINARY_ADD),
    ARITHMETIC("AssignSub", "T", TFRT_BINARY_SUB),
    ARITHMETIC("ResourceApplyGradientDescent", "T", TFRT_BINARY_SUB),
    ARITHMETIC("ApplyGradientDescent", "T", TFRT_BINARY_SUB),
    {"ResourceCountUpTo", TFRT_INDEX_TYPES, COUNTER},
    {"CountUpTo", TFRT_INDEX_TYPES, COUNTER},
    {0},
};
