/* Promises, futures and functions that run beside their caller. */
#include "executor/channel.h"
#include "ops/kernel_def.h"

typedef struct {
  size_t least_inputs, most_inputs, least_outputs, most_outputs;
} arity;

static tfrt_status check_arity(tfrt_node *node, void *state) {
  (void)state;
  const arity *allowed = node->config;
  size_t inputs = node->op->operand_count, outputs = node->op->result_count;
  TFRT_REQUIRE(inputs >= allowed->least_inputs && inputs <= allowed->most_inputs &&
                   outputs >= allowed->least_outputs && outputs <= allowed->most_outputs,
               "the op cannot have %zu operands and %zu results", inputs, outputs);
  return NULL;
}

static tfrt_status allocate_run(const void *state, tfrt_context *context) {
  (void)state;
  tfrt_tensor *promise, *future;
  TFRT_TRY(tfrt_channel_create(tfrt_context_engine(context), &promise, &future));
  tfrt_output_set(context, 0, promise);
  tfrt_output_set(context, 1, future);
  return NULL;
}

static tfrt_status promise_run(const void *state, tfrt_context *context) {
  (void)state;
  tfrt_tensor *value = tfrt_input_count(context) > 1 ? tfrt_take_input(context, 1) : NULL;
  return tfrt_channel_set(tfrt_input(context, 0), NULL, value);
}

typedef struct {
  tfrt_call call;
  tfrt_tensor *promise;
  tfrt_tensor *arguments[];
} async_call;

static tfrt_status async_prepare(tfrt_node *node, void *state) {
  const tfrt_callable **callee = state;
  TFRT_TRY(tfrt_node_callable(node, "callee", callee));
  TFRT_REQUIRE(tfrt_callable_argument_count(*callee) == node->op->operand_count &&
                   tfrt_callable_result_count(*callee) == 0 && node->op->result_count == 1,
               "the callee must take the op's %zu operands, and return nothing",
               node->op->operand_count);
  return NULL;
}

static void async_end(tfrt_call *call, bool succeeded) {
  async_call *self = TFRT_CONTAINER_OF(call, async_call, call);
  /* Setting fails only if the request has stopped, and an await has given up. */
  tfrt_status_release(tfrt_channel_set(self->promise, succeeded ? NULL : tfrt_cancelled(), NULL));
  tfrt_tensor_release(self->promise);
  tfrt_free(self);
}

static tfrt_status async_run(const void *state, tfrt_context *context) {
  tfrt_engine *engine = tfrt_context_engine(context);
  size_t count = tfrt_input_count(context);
  async_call *self = tfrt_allocate(engine->memory, 1, sizeof *self + count * sizeof(tfrt_tensor *));
  if (!self) return tfrt_out_of_memory();
  tfrt_tensor *future;
  tfrt_status status = tfrt_channel_create(engine, &self->promise, &future);
  if (status) {
    tfrt_free(self);
    return status;
  }
  tfrt_output_set(context, 0, future);
  for (size_t i = 0; i < count; i++) self->arguments[i] = tfrt_take_input(context, i);
  self->call = (tfrt_call){.callable = *(const tfrt_callable *const *)state,
                           .request = context->request,
                           .arguments = self->arguments,
                           .on_end = async_end};
  tfrt_call_submit(&self->call);
  return NULL;
}

const tfrt_kernel_def tfrt_channel_kernels[] = {
    {.op = "mlrt.allocate",
     .prepare = check_arity,
     .config = &(const arity){0, 0, 2, 2},
     .run = allocate_run,
     .is_stateful = true},
    {.op = "mlrt.promise",
     .prepare = check_arity,
     .config = &(const arity){1, 2, 0, 0},
     .run = promise_run,
     .is_stateful = true},
    {.op = "mlrt.await",
     .prepare = check_arity,
     .config = &(const arity){1, 1, 0, 1},
     .start = tfrt_channel_await,
     .is_stateful = true},
    {.op = "mlrt.async",
     .state_size = sizeof(void *),
     .prepare = async_prepare,
     .run = async_run,
     .is_stateful = true},
    {0},
};
