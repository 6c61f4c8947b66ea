/* Futures: a value or an error that arrives later. Any thread may call any of these. */
#ifndef TFRT_FALLBACK_FUTURE_H
#define TFRT_FALLBACK_FUTURE_H

#include "tfrt_fallback/status.h"

TFRT_BEGIN_DECLARATIONS

/* The right to complete one future. Each of the three functions that complete it consumes it. */
typedef struct tfrt_promise tfrt_promise;

TFRT_API tfrt_future *tfrt_future_retain(tfrt_future *future);

/* Releasing a future that is not ready does not cancel its work, or its callbacks. */
TFRT_API void tfrt_future_release(tfrt_future *future);

TFRT_API bool tfrt_future_is_ready(const tfrt_future *future);

/* Waits until the future is ready, and returns its status for the caller to release. In a runtime
 * with no workers the calling thread does the work meanwhile. Do not wait in a task or a callback:
 * use tfrt_future_on_ready. */
TFRT_API TFRT_MUST_USE tfrt_status tfrt_future_wait(tfrt_future *future);

/* Waits at most `timeout_ns`, which may be 0, and returns whether the future is ready. The work
 * goes on. */
TFRT_API bool tfrt_future_wait_for(tfrt_future *future, int64_t timeout_ns);

/* Calls `callback` once, under no lock: here and now if the future is ready, and otherwise on the
 * thread that completes it. The future is borrowed for the callback. Fails only without memory. */
TFRT_API TFRT_MUST_USE tfrt_status tfrt_future_on_ready(
    tfrt_future *future, void (*callback)(void *user_data, tfrt_future *future), void *user_data);

/* Asks the work behind a future to stop. The future still becomes ready, once the work has let go
 * of its inputs: with CANCELLED, or with its result if that came first. */
TFRT_API void tfrt_future_cancel(tfrt_future *future);

/* The value that a promise gave, borrowed. NULL if the future is not ready, or has failed. */
TFRT_API void *tfrt_future_value(const tfrt_future *future);

/* Makes a future that is ready when all of `futures` are. It has no value, and fails with the error
 * of the first of them, in their order, that failed. Cancelling it cancels them. */
TFRT_API TFRT_MUST_USE tfrt_status tfrt_future_join(tfrt_runtime *runtime,
                                                    tfrt_future *const *futures, size_t count,
                                                    tfrt_future **out_future);

TFRT_API TFRT_MUST_USE tfrt_status tfrt_promise_create(tfrt_runtime *runtime,
                                                       tfrt_promise **out_promise,
                                                       tfrt_future **out_future);

/* Completes the future. `destroy`, unless NULL, gets `value` when the future is freed. */
TFRT_API void tfrt_promise_set_value(tfrt_promise *promise, void *value,
                                     void (*destroy)(void *value));

/* Fails the future. Consumes `error`. */
TFRT_API void tfrt_promise_set_error(tfrt_promise *promise, tfrt_status error);

/* Completes the future as `source` completes, with the same value or error. Never blocks. */
TFRT_API void tfrt_promise_forward(tfrt_promise *promise, tfrt_future *source);

/* Whether the future's holder has asked to cancel. It must still be completed. */
TFRT_API bool tfrt_promise_is_cancelled(const tfrt_promise *promise);

TFRT_END_DECLARATIONS
#endif
