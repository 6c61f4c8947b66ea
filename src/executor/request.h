/* What all the streams of one run share: its first error, its deadline and its priority. */
#pragma once

#include <stdatomic.h>

#include "executor/engine.h"
#include "tfrt_fallback/signature.h"

/* Lets an asynchronous kernel give up waiting when its request stops. */
typedef struct tfrt_stop_hook {
  /* Runs at most once, on the thread that stops the request, under no lock. */
  void (*run)(struct tfrt_stop_hook *hook);
  struct tfrt_stop_hook *next, **link;
} tfrt_stop_hook;

typedef struct tfrt_request {
  _Atomic(tfrt_status) error; /* The first one. Streams test it before each instruction. */
  tfrt_engine *engine;
  int64_t deadline;
  tfrt_priority priority;
  /* Runs once, on any thread, when every call has ended. It owns `error`, and may free the request.
   */
  void (*on_end)(struct tfrt_request *request, tfrt_status error);

  atomic_size_t holds;
  atomic_flag hooks_lock;
  tfrt_stop_hook *hooks;
  bool has_timer;
  tfrt_timer timer;
} tfrt_request;

/* The request starts with one hold, its creator's, and ends when the last is dropped. */
void tfrt_request_init(tfrt_request *request, tfrt_engine *engine, int64_t deadline,
                       tfrt_priority priority, void (*on_end)(tfrt_request *, tfrt_status));
void tfrt_request_hold(tfrt_request *request);
void tfrt_request_drop(tfrt_request *request);

/* Whether the caller's hold is the only one, and no timer is set. */
bool tfrt_request_is_held_once(const tfrt_request *request);

/* Takes a hold unless the request has ended, for a caller that only keeps its storage alive. */
bool tfrt_request_try_hold(tfrt_request *request);

/* Counts a call that can go on only when another of the request wakes it. Once all holds are those
 * of such calls, the request stops with INTERNAL. The waking may be counted first. */
void tfrt_request_count_asleep(tfrt_request *request);
void tfrt_request_count_awake(tfrt_request *request);

/* Stops the request with `error`, which it takes over, unless it has stopped already. The caller
 * has a hold, or is one of the request's kernels. */
void tfrt_request_stop(tfrt_request *request, tfrt_status error);

/* Borrowed. NULL while the request may go on. */
static inline tfrt_status tfrt_request_error(const tfrt_request *request) {
  /* Acquire, with the exchange in tfrt_request_stop: the message is whole. */
  return atomic_load_explicit(&request->error, memory_order_acquire);
}

/* Stops the request if its deadline has passed, and returns whether it has stopped. */
bool tfrt_request_should_stop(tfrt_request *request);

/* Returns false, and does nothing, if the request has stopped. */
bool tfrt_request_add_stop_hook(tfrt_request *request, tfrt_stop_hook *hook);

/* True if the hook was removed in time. False if it has run or is going to. */
bool tfrt_request_remove_stop_hook(tfrt_request *request, tfrt_stop_hook *hook);
