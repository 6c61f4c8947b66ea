/* Calling a signature: blocking, or for a future. */
#include <stdio.h>

#include "api/options.h"
#include "api/signature.h"
#include "executor/call.h"
#include "executor/future.h"
#include "tensor/release_each.h"
#include "tfrt_fallback/batch.h"

/* Inputs */

typedef struct {
  char text[128];
} port_text;

static port_text name_port(const tfrt_port *ports, size_t index) {
  port_text name;
  if (ports[index].name) {
    snprintf(name.text, sizeof name.text, "'%.120s'", ports[index].name);
  } else {
    snprintf(name.text, sizeof name.text, "%zu", index);
  }
  return name;
}

static bool has_declared_shape(const tfrt_port *port, const tfrt_tensor *tensor) {
  for (int i = 0; port->rank == tensor->rank && i < port->rank; i++) {
    if (port->dims[i] >= 0 && port->dims[i] != tensor->dims[i]) return false;
  }
  return port->rank == TFRT_UNKNOWN_RANK || port->rank == tensor->rank;
}

/* Checks a call's inputs, and puts them, or their defaults, in `out_arguments`, borrowed. */
static tfrt_status bind_inputs(const tfrt_signature *signature, tfrt_tensor *const *inputs,
                               size_t input_count, tfrt_tensor **out_arguments) {
  if (TFRT_UNLIKELY(signature->error)) return tfrt_status_retain(signature->error);
  TFRT_REQUIRE(input_count == signature->input_count,
               "the signature '%s' takes %zu inputs, not %zu", signature->name,
               signature->input_count, input_count);
  TFRT_REQUIRE(inputs || !input_count, "the array of inputs is NULL");
  for (size_t i = 0; i < input_count; i++) {
    const tfrt_port *port = &signature->inputs[i];
    tfrt_tensor *input = out_arguments[i] = inputs[i] ? inputs[i] : signature->defaults[i];
    TFRT_REQUIRE(input, "the input %s is missing", name_port(signature->inputs, i).text);
    TFRT_REQUIRE(input->dtype == port->dtype || !port->dtype, "the input %s is %s; expected %s",
                 name_port(signature->inputs, i).text, tfrt_dtype_name(input->dtype),
                 tfrt_dtype_name(port->dtype));
    TFRT_REQUIRE(!signature->checks_shapes || has_declared_shape(port, input),
                 "the input %s has the shape %s; expected %s", name_port(signature->inputs, i).text,
                 TFRT_SHAPE_TEXT(input), TFRT_SHAPE_TEXT(port));
  }
  return NULL;
}

/* Outputs */

static tfrt_status copy_to_buffer(tfrt_pool *pool, const tfrt_tensor *result, void *buffer,
                                  size_t size, tfrt_tensor **out_output) {
  TFRT_REQUIRE(tfrt_dtype_size(result->dtype), "a %s tensor cannot go in a buffer",
               tfrt_dtype_name(result->dtype));
  TFRT_TRY(tfrt_check_alignment(result->dtype, buffer));
  if (tfrt_tensor_size(result) > size) {
    return tfrt_status_create(TFRT_OUT_OF_RANGE,
                              "the shape %s needs %zu bytes, but its buffer has %zu",
                              TFRT_SHAPE_TEXT(result), tfrt_tensor_size(result), size);
  }
  memmove(buffer, result->data, tfrt_tensor_size(result));
  return tfrt_tensor_borrow(pool, result->dtype, result->rank, result->dims, buffer, NULL, NULL,
                            out_output);
}

/* Replaces `*output` with a copy, or with NULL. */
static tfrt_status replace_output(tfrt_pool *pool, const tfrt_run_options *options, size_t index,
                                  tfrt_tensor **output) {
  tfrt_tensor *result = *output;
  *output = NULL;
  tfrt_status status = NULL;
  if (!options->wanted_outputs || options->wanted_outputs[index]) {
    void *buffer = options->output_buffers ? options->output_buffers[index] : NULL;
    status = buffer
                 ? copy_to_buffer(pool, result, buffer, options->output_buffer_sizes[index], output)
                 : tfrt_tensor_keep(pool, result, output);
  }
  tfrt_tensor_release(result);
  return status;
}

/* Turns the results of a plan into what the host may keep. On failure all are released and NULL. */
static tfrt_status hand_over(const tfrt_signature *signature, const tfrt_run_options *options,
                             tfrt_tensor **outputs) {
  static const tfrt_run_options plain;
  tfrt_pool *pool = NULL;
  /* A buffer may be an input too, so results that point into inputs are copied before any is
   * filled. */
  for (int round = 0; round < (options->wanted_outputs || options->output_buffers ? 2 : 1);
       round++) {
    for (size_t i = 0; i < signature->output_count; i++) {
      if (TFRT_LIKELY(round == 0 && !(outputs[i]->flags & TFRT_TENSOR_FOREIGN))) continue;
      pool = pool ? pool : tfrt_memory_pool(signature->engine->memory);
      tfrt_status status = replace_output(pool, round ? options : &plain, i, &outputs[i]);
      if (!status) continue;
      tfrt_tensor_release_each(outputs, signature->output_count);
      return tfrt_status_annotate(status, "the output %s", name_port(signature->outputs, i).text);
    }
  }
  return NULL;
}

/* The signature is checked since tfrt_model_signature gives NULL for a GraphDef. */
static tfrt_status read_call(const tfrt_signature *signature, const tfrt_run_options *given,
                             tfrt_run_options *out_options) {
  TFRT_REQUIRE(signature, "the signature is NULL");
  TFRT_TRY(tfrt_options_read(given, out_options, sizeof *out_options));
  TFRT_REQUIRE(!out_options->output_buffers || out_options->output_buffer_sizes,
               "output_buffers needs output_buffer_sizes");
  return NULL;
}

static void count_request(const tfrt_signature *signature, tfrt_status status) {
  if (signature->model)
    tfrt_tally_add(&signature->model->tally, status ? TFRT_COUNT_FAILURES : TFRT_COUNT_SUCCESSES);
}

/* The blocking call */

tfrt_status tfrt_signature_run(const tfrt_signature *signature, const tfrt_run_options *options,
                               tfrt_tensor *const *inputs, size_t input_count,
                               tfrt_tensor **out_outputs, size_t output_count) {
  enum { INPUTS_ON_STACK = 64 };
  for (size_t i = 0; i < output_count; i++) out_outputs[i] = NULL;
  tfrt_run_options chosen;
  TFRT_TRY(read_call(signature, options, &chosen));
  TFRT_REQUIRE(output_count == signature->output_count || signature->error,
               "the signature '%s' has %zu outputs, not %zu", signature->name,
               signature->output_count, output_count);
  tfrt_tensor *few[INPUTS_ON_STACK], **arguments = few;
  if (TFRT_UNLIKELY(signature->input_count > INPUTS_ON_STACK)) {
    arguments =
        tfrt_allocate(signature->engine->memory, signature->input_count, sizeof(tfrt_tensor *));
    if (!arguments) return tfrt_out_of_memory();
  }
  tfrt_status status = bind_inputs(signature, inputs, input_count, arguments);
  if (!status) {
    status = tfrt_call_and_wait(signature->engine, signature->callable,
                                tfrt_deadline_after(chosen.timeout_ns), chosen.priority, arguments,
                                out_outputs);
    if (!status) status = hand_over(signature, &chosen, out_outputs);
    count_request(signature, status);
  }
  if (arguments != few) tfrt_free(arguments);
  return status;
}

/* The call that returns a future */

/* The value of a request's future. */
typedef struct {
  size_t count;
  tfrt_tensor **items;
} output_list;

typedef struct {
  tfrt_future future; /* The request counts as a reference until it ends. */
  tfrt_request request;
  tfrt_call call;
  const tfrt_signature *signature;
  tfrt_run_options options;
  output_list outputs;
  tfrt_tensor *tensors[]; /* The inputs and the outputs; then copies of the options' arrays. */
} started_request;

static void release_outputs(void *value) {
  output_list *outputs = value;
  tfrt_tensor_release_each(outputs->items, outputs->count);
}

static void free_request(tfrt_future *future) {
  tfrt_free(TFRT_CONTAINER_OF(future, started_request, future));
}

static void cancel_request(tfrt_future *future) {
  tfrt_request *request = &TFRT_CONTAINER_OF(future, started_request, future)->request;
  if (!tfrt_request_try_hold(request)) return;
  tfrt_request_stop(request, tfrt_cancelled());
  tfrt_request_drop(request);
}

static void end_request(tfrt_request *request, tfrt_status error) {
  started_request *self = TFRT_CONTAINER_OF(request, started_request, request);
  const tfrt_signature *signature = self->signature;
  if (error) release_outputs(&self->outputs);
  if (!error) error = hand_over(signature, &self->options, self->outputs.items);
  tfrt_tensor_release_each(self->tensors, signature->input_count);
  count_request(signature, error);
  /* First, so that a host which has seen its requests end frees the model by releasing it. */
  if (signature->queue) {
    tfrt_batch_queue_release(signature->queue);
  } else {
    tfrt_model_release(signature->model);
  }
  tfrt_future_complete(&self->future, error, error ? NULL : &self->outputs,
                       error ? NULL : release_outputs);
  tfrt_future_release(&self->future);
}

static void *copy_array(char **space, const void *array, size_t size) {
  if (!array) return NULL;
  void *copy = memcpy(*space, array, size);
  *space += size;
  return copy;
}

tfrt_status tfrt_signature_start(const tfrt_signature *signature, const tfrt_run_options *options,
                                 tfrt_tensor *const *inputs, size_t input_count,
                                 tfrt_future **out_future) {
  static const tfrt_future_class request_class = {.destroy = free_request,
                                                  .cancel = cancel_request};
  *out_future = NULL;
  tfrt_run_options chosen;
  TFRT_TRY(read_call(signature, options, &chosen));
  size_t count = signature->output_count, tensor_count = signature->input_count + count;
  started_request *self =
      tfrt_allocate_zeroed(signature->engine->memory, 1,
                           sizeof *self + tensor_count * sizeof(tfrt_tensor *) +
                               count * (sizeof(void *) + sizeof(size_t) + sizeof(bool)));
  if (!self) return tfrt_out_of_memory();
  tfrt_status status = bind_inputs(signature, inputs, input_count, self->tensors);
  if (status) {
    tfrt_free(self);
    return status;
  }
  for (size_t i = 0; i < input_count; i++) tfrt_tensor_retain(self->tensors[i]);
  char *space = (char *)(self->tensors + tensor_count);
  chosen.output_buffers = copy_array(&space, chosen.output_buffers, count * sizeof(void *));
  chosen.output_buffer_sizes =
      copy_array(&space, chosen.output_buffer_sizes, count * sizeof(size_t));
  chosen.wanted_outputs = copy_array(&space, chosen.wanted_outputs, count * sizeof(bool));
  self->options = chosen;
  self->signature = signature;
  self->outputs = (output_list){count, self->tensors + input_count};
  self->call = (tfrt_call){signature->callable, &self->request, self->tensors, self->outputs.items};
  if (signature->queue) {
    tfrt_batch_queue_retain(signature->queue);
  } else {
    tfrt_model_retain(signature->model);
  }
  tfrt_future_init(&self->future, signature->engine->executor, &request_class);
  *out_future = tfrt_future_retain(&self->future);
  tfrt_request_init(&self->request, signature->engine, tfrt_deadline_after(chosen.timeout_ns),
                    chosen.priority, end_request);
  tfrt_call_submit_as_creator(&self->call);
  return NULL;
}

tfrt_status tfrt_future_outputs(tfrt_future *future, tfrt_tensor **out_outputs,
                                size_t output_count) {
  for (size_t i = 0; i < output_count; i++) out_outputs[i] = NULL;
  TFRT_TRY(tfrt_future_wait(future));
  const tfrt_future *source = tfrt_future_source(future);
  TFRT_REQUIRE(source->destroy_value == release_outputs, "the future is not that of a request");
  const output_list *outputs = source->value;
  TFRT_REQUIRE(output_count == outputs->count, "the request has %zu outputs, not %zu",
               outputs->count, output_count);
  for (size_t i = 0; i < output_count; i++) out_outputs[i] = tfrt_tensor_retain(outputs->items[i]);
  return NULL;
}
