#include "executor/call.h"

#include "executor/future.h"
#include "executor/stream.h"

size_t tfrt_callable_argument_count(const tfrt_callable *callable) {
  return callable->argument_count;
}
size_t tfrt_callable_result_count(const tfrt_callable *callable) { return callable->result_count; }

void tfrt_call_end(tfrt_call *call) {
  tfrt_request *request = call->request;
  if (call->on_end) call->on_end(call, call->has_results);
  tfrt_request_drop(request);
}

static void end_unstarted(tfrt_call *call) {
  const tfrt_callable *callable = call->callable;
  tfrt_request_stop(call->request, tfrt_out_of_memory());
  for (size_t i = 0; !callable->borrows_arguments && i < callable->argument_count; i++) {
    tfrt_tensor_release(call->arguments[i]);
    call->arguments[i] = NULL;
  }
  for (size_t i = 0; i < callable->result_count; i++) call->results[i] = NULL;
  call->has_results = false;
}

/* Runs a call that has its hold. Returns whether it ended on this thread. */
static bool begin(tfrt_call *call, bool is_task) {
  const tfrt_callable *callable = call->callable;
  tfrt_frame *frame = tfrt_frame_take(callable, call->request);
  if (TFRT_UNLIKELY(!frame)) {
    end_unstarted(call);
    return true;
  }
  for (size_t i = 0; i < callable->argument_count; i++) {
    frame->slots[i] = call->arguments[i];
    if (!callable->borrows_arguments) call->arguments[i] = NULL;
  }
  frame->caller = NULL;
  frame->call = call;
  frame->depth = 0;
  return tfrt_stream_run(frame->streams, is_task) != NULL;
}

static void run_task(tfrt_task *task) {
  tfrt_call *call = TFRT_CONTAINER_OF(task, tfrt_call, task);
  if (begin(call, true)) tfrt_call_end(call);
}

void tfrt_call_submit(tfrt_call *call) {
  tfrt_request_hold(call->request);
  tfrt_call_submit_as_creator(call);
}

void tfrt_call_submit_as_creator(tfrt_call *call) {
  call->task.run = run_task;
  tfrt_executor_submit(call->request->engine->executor, &call->task);
}

void tfrt_call_run(tfrt_call *call) {
  tfrt_request_hold(call->request);
  run_task(&call->task);
}

/* Lives on the stack of the thread that waits. */
typedef struct {
  tfrt_request request;
  tfrt_future ended;
  tfrt_status error;
} awaited_request;

static void wake_caller(tfrt_request *request, tfrt_status error) {
  awaited_request *awaited = TFRT_CONTAINER_OF(request, awaited_request, request);
  awaited->error = error;
  tfrt_future_complete(&awaited->ended, NULL, NULL, NULL);
}

tfrt_status tfrt_call_and_wait(tfrt_engine *engine, const tfrt_callable *callable, int64_t deadline,
                               tfrt_priority priority, tfrt_tensor **arguments,
                               tfrt_tensor **results) {
  awaited_request awaited;
  tfrt_request *request = &awaited.request;
  tfrt_request_init(request, engine, deadline, priority, wake_caller);
  tfrt_future_init(&awaited.ended, engine->executor, NULL);
  tfrt_call call = {callable, request, arguments, results};
  tfrt_guest guest;
  tfrt_executor_enter(engine->executor, &guest);
  bool ended_here = begin(&call, false); /* The creator's hold serves as the call's. */
  if (TFRT_LIKELY(ended_here && tfrt_request_is_held_once(request))) {
    awaited.error = tfrt_request_error(request);
  } else {
    if (ended_here) tfrt_call_end(&call);
    tfrt_future_await(&awaited.ended, TFRT_NEVER);
  }
  tfrt_executor_leave(engine->executor, &guest);
  for (size_t i = 0; awaited.error && i < callable->result_count; i++) {
    tfrt_tensor_release(results[i]);
    results[i] = NULL;
  }
  return awaited.error;
}
