/* The public functions on futures that need a runtime, or memory. */
#include "api/runtime.h"
#include "executor/promise.h"

typedef struct {
  tfrt_waiter waiter;
  tfrt_future *future;
  void (*callback)(void *user_data, tfrt_future *future);
  void *user_data;
} host_waiter;

tfrt_status tfrt_future_wait(tfrt_future *future) {
  tfrt_future_await(future, TFRT_NEVER);
  return tfrt_status_retain(future->error);
}

bool tfrt_future_wait_for(tfrt_future *future, int64_t timeout_ns) {
  return tfrt_future_await(future, tfrt_deadline_after(timeout_ns ? timeout_ns : TFRT_NO_WAIT));
}

static void call_host(tfrt_waiter *waiter) {
  host_waiter host = *TFRT_CONTAINER_OF(waiter, host_waiter, waiter);
  tfrt_free(waiter);
  host.callback(host.user_data, host.future);
  tfrt_future_release(host.future);
}

tfrt_status tfrt_future_on_ready(tfrt_future *future,
                                 void (*callback)(void *user_data, tfrt_future *future),
                                 void *user_data) {
  if (tfrt_future_is_ready(future)) {
    callback(user_data, tfrt_future_retain(future)); /* It may release the caller's reference. */
    tfrt_future_release(future);
    return NULL;
  }
  host_waiter *host = tfrt_allocate(tfrt_executor_memory(future->executor), 1, sizeof *host);
  if (!host) return tfrt_out_of_memory();
  *host = (host_waiter){{call_host}, tfrt_future_retain(future), callback, user_data};
  if (!tfrt_future_add_waiter(future, &host->waiter)) call_host(&host->waiter);
  return NULL;
}

tfrt_status tfrt_future_join(tfrt_runtime *runtime, tfrt_future *const *futures, size_t count,
                             tfrt_future **out_future) {
  return tfrt_executor_join(runtime->engine.executor, futures, count, out_future);
}

tfrt_status tfrt_promise_create(tfrt_runtime *runtime, tfrt_promise **out_promise,
                                tfrt_future **out_future) {
  return tfrt_executor_promise(runtime->engine.executor, out_promise, out_future);
}
