#include "executor/channel.h"

#include "executor/frame.h"

typedef struct {
  tfrt_object promise_end, future_end;
  tfrt_future future; /* Counts the two ends. */
  atomic_bool is_set;
} channel;

static void free_channel(tfrt_future *future) {
  tfrt_free(TFRT_CONTAINER_OF(future, channel, future));
}

/* Returns true to one caller only, who must complete the future. */
static bool claim(channel *self) {
  return !atomic_load_explicit(&self->is_set, memory_order_relaxed) &&
         !atomic_exchange_explicit(&self->is_set, true, memory_order_relaxed);
}

static void destroy_promise_end(tfrt_object *object) {
  channel *self = TFRT_CONTAINER_OF(object, channel, promise_end);
  if (claim(self)) {
    tfrt_status error =
        tfrt_status_create(TFRT_INTERNAL, "a promise was dropped without being set");
    tfrt_future_complete(&self->future, error, NULL, NULL);
  }
  tfrt_future_release(&self->future);
}

static void destroy_future_end(tfrt_object *object) {
  tfrt_future_release(&TFRT_CONTAINER_OF(object, channel, future_end)->future);
}

static const tfrt_future_class channel_class = {.destroy = free_channel};
static const tfrt_object_class promise_class = {"promise", destroy_promise_end};
static const tfrt_object_class future_class = {"future", destroy_future_end};

tfrt_status tfrt_channel_create(tfrt_engine *engine, tfrt_tensor **out_promise,
                                tfrt_tensor **out_future) {
  *out_promise = *out_future = NULL;
  channel *self = tfrt_allocate_zeroed(engine->memory, 1, sizeof *self);
  if (!self) return tfrt_out_of_memory();
  tfrt_object_init(&self->promise_end, &promise_class);
  tfrt_object_init(&self->future_end, &future_class);
  tfrt_future_init(&self->future, engine->executor, &channel_class);
  tfrt_future_retain(&self->future);
  tfrt_pool *pool = tfrt_memory_pool(engine->memory);
  tfrt_status status = tfrt_tensor_from_object(pool, TFRT_VARIANT, &self->promise_end, out_promise);
  status = tfrt_status_first(
      status, tfrt_tensor_from_object(pool, TFRT_VARIANT, &self->future_end, out_future));
  if (status) {
    tfrt_tensor_release(*out_promise);
    tfrt_tensor_release(*out_future);
    *out_promise = *out_future = NULL;
  }
  return status;
}

tfrt_status tfrt_channel_set(const tfrt_tensor *promise, tfrt_status error, tfrt_tensor *moved) {
  channel *self = tfrt_tensor_object(promise, &promise_class);
  bool may_set = self && claim(self);
  if (error || !may_set) {
    tfrt_tensor_release(moved);
    moved = NULL;
  }
  if (!may_set) {
    tfrt_status_release(error);
    return tfrt_status_create(TFRT_INTERNAL,
                              self ? "a promise was set twice" : "expected a promise");
  }
  tfrt_future_complete(&self->future, error, moved, tfrt_tensor_cleanup);
  return NULL;
}

static channel *channel_of_future(const tfrt_tensor *future) {
  tfrt_object *end = tfrt_tensor_object(future, &future_class);
  return end ? TFRT_CONTAINER_OF(end, channel, future_end) : NULL;
}

tfrt_future *tfrt_channel_future(const tfrt_tensor *future) {
  channel *self = channel_of_future(future);
  return self ? &self->future : NULL;
}

/* Ends an await whose future is ready. */
static void deliver(tfrt_context *context, channel *self) {
  tfrt_status status = tfrt_status_retain(self->future.error);
  if (!status && tfrt_output_count(context)) {
    tfrt_tensor *value = self->future.value;
    /* The last reader takes the value away, so that a list can be written in place. */
    if (tfrt_input_is_last_use(context, 0) && tfrt_object_is_unique(&self->future_end) &&
        !(tfrt_input(context, 0)->flags & TFRT_TENSOR_VIEW)) {
      self->future.value = NULL;
    } else {
      tfrt_tensor_retain(value);
    }
    if (value) tfrt_output_set(context, 0, value);
    if (!value) status = tfrt_status_create(TFRT_INTERNAL, "the future carries no value");
  }
  tfrt_kernel_finish(context, status);
}

typedef struct {
  tfrt_waiter waiter;
  tfrt_stop_hook hook;
  atomic_int pending; /* The waiter and the hook, until each has run or cannot run. */
  tfrt_context *context;
  channel *awaited;
  bool stops_its_call;
} await;

static void count_down(await *self, int count) {
  if (atomic_fetch_sub_explicit(&self->pending, count, memory_order_acq_rel) == count) {
    deliver(self->context, self->awaited);
  }
}

static void on_ready(tfrt_waiter *waiter) {
  await *self = TFRT_CONTAINER_OF(waiter, await, waiter);
  if (self->stops_its_call) tfrt_request_count_awake(self->context->request);
  count_down(self, 1 + tfrt_request_remove_stop_hook(self->context->request, &self->hook));
}

/* The promise may be held by a function that itself waits, so it cannot be left to unwinding. */
static void on_stop(tfrt_stop_hook *hook) {
  await *self = TFRT_CONTAINER_OF(hook, await, hook);
  if (claim(self->awaited))
    tfrt_future_complete(&self->awaited->future, tfrt_cancelled(), NULL, NULL);
  count_down(self, 1);
}

/* Whether the kernel's stream is all that its call has. Far down in calls, it is not found out. */
static bool is_only_stream(tfrt_context *context) {
  enum { DEEPEST_LOOK = 64 };
  const tfrt_stream *stream = TFRT_CONTAINER_OF(context, tfrt_stream, context);
  if (stream->frame->depth > DEEPEST_LOOK) return false;
  while (stream && stream->frame->callable->stream_count == 1) stream = stream->frame->caller;
  return !stream;
}

void tfrt_channel_await(const void *state, tfrt_context *context) {
  (void)state;
  channel *awaited = channel_of_future(tfrt_input(context, 0));
  if (awaited && tfrt_future_is_ready(&awaited->future)) {
    deliver(context, awaited);
    return;
  }
  await *self = NULL;
  tfrt_status status = awaited ? TFRT_SCRATCH(context, self, 1)
                               : tfrt_status_create(TFRT_INTERNAL, "expected a future");
  if (!status) {
    *self =
        (await){{.run = on_ready}, {.run = on_stop}, 2, context, awaited, is_only_stream(context)};
    if (!tfrt_request_add_stop_hook(context->request, &self->hook)) status = tfrt_cancelled();
  }
  if (status) {
    tfrt_kernel_finish(context, status);
  } else if (!tfrt_future_add_waiter(&awaited->future, &self->waiter)) {
    self->stops_its_call = false;
    on_ready(&self->waiter);
  } else if (self->stops_its_call) {
    tfrt_request_count_asleep(context->request);
  }
}
