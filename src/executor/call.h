/* Running a function of a plan: from the API, from a kernel, or from a batch queue. */
#pragma once

#include "executor/request.h"
#include "tensor/tensor.h"

/* A compiled function. It lives as long as its model. */
typedef struct tfrt_callable tfrt_callable;

size_t tfrt_callable_argument_count(const tfrt_callable *callable);
size_t tfrt_callable_result_count(const tfrt_callable *callable);

/* Embedded in its owner, who fills in the fields up to `on_end`, and keeps it and its arrays until
 * `on_end`.
 */
typedef struct tfrt_call {
  const tfrt_callable *callable;
  tfrt_request *request; /* Held until `on_end` has returned. */
  /* The call takes over these references, and sets the entries to NULL. An entry point only borrows
   * its arguments, and leaves the array as it is. */
  tfrt_tensor **arguments;
  /* Receives one reference each. If the request has stopped, all are NULL instead. */
  tfrt_tensor **results;
  /* Runs once, on the thread that finishes the call. May be NULL, and may free the call. */
  void (*on_end)(struct tfrt_call *call, bool succeeded);
  tfrt_task task;
  bool has_results;
} tfrt_call;

/* Queues the call. */
void tfrt_call_submit(tfrt_call *call);

/* Likewise, and the hold of the request's creator becomes the call's. */
void tfrt_call_submit_as_creator(tfrt_call *call);

/* Runs the call on this thread until it ends or has to wait. Not for kernels: it would recurse. */
void tfrt_call_run(tfrt_call *call);

/* Runs a function as a request of its own, and blocks until it has ended. Not for kernels. */
tfrt_status tfrt_call_and_wait(tfrt_engine *engine, const tfrt_callable *callable, int64_t deadline,
                               tfrt_priority priority, tfrt_tensor **arguments,
                               tfrt_tensor **results);
