/* A function of the host's in the form of a plan, so that a batch can run it like any other. */
#include "api/batch.h"
#include "api/options.h"

enum { MAX_PORTS = 1 << 16 };

tfrt_status tfrt_one_kernel_plan(tfrt_arena *arena, const char *name, tfrt_start_fn *start,
                                 const void *state, size_t input_count, size_t output_count,
                                 const tfrt_callable **out_callable) {
  enum { IDLE_FRAMES = 128 }; /* A frame is small, and each waiting request has one. */
  static const uint32_t stream_start = 0;
  uint32_t inputs = (uint32_t)input_count, outputs = (uint32_t)output_count, *operands;
  tfrt_instruction *instructions;
  tfrt_callable *callable;
  TFRT_TRY(TFRT_ARENA_NEW(arena, operands, input_count + 2 * output_count));
  TFRT_TRY(TFRT_ARENA_NEW(arena, instructions, 2));
  TFRT_TRY(TFRT_ARENA_NEW(arena, callable, 1));
  uint32_t *returned = operands + inputs + outputs;
  for (uint32_t i = 0; i < inputs; i++) operands[i] = i << TFRT_OPERAND_SHIFT;
  for (uint32_t i = 0; i < outputs; i++) {
    operands[inputs + i] = inputs + i;
    returned[i] = (inputs + i) << TFRT_OPERAND_SHIFT | TFRT_OPERAND_DIES;
  }
  instructions[0] = (tfrt_instruction){.wiring = {operands, inputs, outputs},
                                       .start = start,
                                       .state = state,
                                       .opcode = TFRT_ASYNC_KERNEL};
  instructions[1] = (tfrt_instruction){.wiring = {returned, outputs}, .opcode = TFRT_RETURN};
  *callable = (tfrt_callable){.name = name,
                              .argument_count = inputs,
                              .result_count = outputs,
                              .slot_count = inputs + outputs,
                              .instruction_count = 2,
                              .stream_count = 1,
                              .borrows_arguments = true,
                              .instructions = instructions,
                              .stream_starts = &stream_start};
  *out_callable = callable;
  return tfrt_callable_keep_frames(callable, arena, IDLE_FRAMES);
}

typedef struct {
  tfrt_task task;
  const tfrt_batch_callback *callback;
  tfrt_context *context;
  tfrt_tensor *tensors[]; /* The inputs, then the outputs. */
} host_call;

static void call_host(tfrt_task *task) {
  host_call *call = TFRT_CONTAINER_OF(task, host_call, task);
  const tfrt_batch_callback *callback = call->callback;
  tfrt_context *context = call->context;
  tfrt_tensor **outputs = call->tensors + callback->input_count;
  tfrt_status status = callback->run(callback->user_data, call->tensors, outputs);
  for (size_t i = 0; i < callback->output_count; i++) {
    if (outputs[i]) {
      tfrt_output_set(context, i, outputs[i]);
    } else if (!status) {
      status = tfrt_status_create(TFRT_INTERNAL, "the batch callback did not set output %zu", i);
    }
  }
  tfrt_free(call);
  tfrt_kernel_finish(context, status);
}

static void start_callback(const void *state, tfrt_context *context) {
  const tfrt_batch_callback *callback = state;
  tfrt_engine *engine = tfrt_context_engine(context);
  size_t count = callback->input_count + callback->output_count;
  host_call *call =
      tfrt_allocate_zeroed(engine->memory, 1, sizeof *call + count * sizeof(tfrt_tensor *));
  if (!call) {
    tfrt_kernel_finish(context, tfrt_out_of_memory());
    return;
  }
  *call = (host_call){{call_host}, callback, context};
  for (size_t i = 0; i < callback->input_count; i++) {
    call->tensors[i] = (tfrt_tensor *)tfrt_input(context, i);
  }
  if (callback->may_block) {
    tfrt_executor_submit_blocking(engine->executor, &call->task);
  } else {
    call_host(&call->task);
  }
}

static tfrt_status open_ports(tfrt_arena *arena, size_t count, tfrt_port **out_ports) {
  TFRT_TRY(TFRT_ARENA_NEW(arena, *out_ports, count));
  for (size_t i = 0; i < count; i++) {
    (*out_ports)[i] = (tfrt_port){sizeof(tfrt_port), .rank = TFRT_UNKNOWN_RANK};
  }
  return NULL;
}

tfrt_status tfrt_callback_signature(tfrt_engine *engine, tfrt_arena *arena,
                                    const tfrt_batch_callback *given, tfrt_signature *signature) {
  tfrt_batch_callback *callback;
  TFRT_TRY(TFRT_ARENA_NEW(arena, callback, 1));
  TFRT_TRY(tfrt_options_read(given, callback, sizeof *callback));
  size_t inputs = callback->input_count, outputs = callback->output_count;
  TFRT_REQUIRE(callback->run, "the batch callback's `run` is NULL");
  TFRT_REQUIRE(inputs <= MAX_PORTS && outputs <= MAX_PORTS,
               "the batch callback has %zu inputs and %zu outputs; the limit for each is %d",
               inputs, outputs, MAX_PORTS);
  *signature = (tfrt_signature){
      .engine = engine, .name = "batch callback", .input_count = inputs, .output_count = outputs};
  TFRT_TRY(open_ports(arena, inputs, &signature->inputs));
  TFRT_TRY(open_ports(arena, outputs, &signature->outputs));
  TFRT_TRY(TFRT_ARENA_NEW(arena, signature->defaults, inputs));
  return tfrt_one_kernel_plan(arena, signature->name, start_callback, callback, inputs, outputs,
                              &signature->callable);
}
