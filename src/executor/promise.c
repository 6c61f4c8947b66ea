/* Promises, forwarding and joins. All are a future with links to the futures that it follows.
 * Completing, cancelling and freeing a long chain of them does not grow the stack. */
#include "executor/promise.h"

#include "executor/atomic.h"

typedef struct {
  tfrt_waiter waiter;
  tfrt_promise *promise;
  tfrt_future *source;
  /* A second reference to the source, for whoever takes it first: cancellation or completion. */
  tfrt_future *_Atomic cancellable;
} source_link;

/* Whoever must complete it holds a reference to the future. */
struct tfrt_promise {
  tfrt_future future;
  atomic_bool is_cancelled;
  tfrt_waiter cancellation;
  tfrt_future *value_owner; /* The start of the chain that a value was forwarded along. */
  atomic_size_t unready_links;
  size_t link_count;
  source_link links[];
};

static tfrt_promise *promise_of(tfrt_future *future) {
  return TFRT_CONTAINER_OF(future, tfrt_promise, future);
}

static void destroy_promise(tfrt_future *future) {
  tfrt_future_release(promise_of(future)->value_owner);
  tfrt_free(promise_of(future));
}

static void cancel_source(source_link *link) {
  tfrt_future *source = TFRT_EXCHANGE(&link->cancellable, NULL, seq_cst);
  tfrt_future_cancel(source);
  tfrt_future_release(source);
}

static void cancel_sources(tfrt_waiter *cancellation) {
  tfrt_promise *promise = TFRT_CONTAINER_OF(cancellation, tfrt_promise, cancellation);
  for (size_t i = 0; i < promise->link_count; i++) cancel_source(&promise->links[i]);
  tfrt_future_release(&promise->future);
}

static void cancel_promise(tfrt_future *future) {
  tfrt_promise *promise = promise_of(future);
  if (TFRT_EXCHANGE(&promise->is_cancelled, true, seq_cst)) return;
  tfrt_future_retain(future);
  promise->cancellation.run = cancel_sources;
  tfrt_waiter_run(&promise->cancellation);
}

static const tfrt_future_class promise_class = {destroy_promise, cancel_promise};

static tfrt_promise *create(tfrt_executor *executor, size_t link_count) {
  if (link_count > (SIZE_MAX - sizeof(tfrt_promise)) / sizeof(source_link)) return NULL;
  tfrt_promise *promise = tfrt_allocate_zeroed(tfrt_executor_memory(executor), 1,
                                               sizeof *promise + link_count * sizeof(source_link));
  if (!promise) return NULL;
  tfrt_future_init(&promise->future, executor, &promise_class);
  tfrt_future_retain(&promise->future);
  promise->link_count = link_count;
  return promise;
}

static void complete(tfrt_promise *promise, tfrt_status error, void *value,
                     void (*destroy_value)(void *value)) {
  tfrt_future_complete(&promise->future, error, value, destroy_value);
  tfrt_future_release(&promise->future);
}

static void attach(tfrt_promise *promise, source_link *link, tfrt_future *source,
                   void (*on_ready)(tfrt_waiter *waiter)) {
  link->waiter.run = on_ready;
  link->promise = promise;
  link->source = tfrt_future_retain(source);
  /* This store, then that load, against the opposite order in cancel_promise: one of us cancels. */
  TFRT_STORE(&link->cancellable, tfrt_future_retain(source), seq_cst);
  if (TFRT_LOAD(&promise->is_cancelled, seq_cst)) cancel_source(link);
  if (!tfrt_future_add_waiter(source, &link->waiter)) on_ready(&link->waiter);
}

static source_link *detach(tfrt_waiter *waiter) {
  source_link *link = TFRT_CONTAINER_OF(waiter, source_link, waiter);
  tfrt_future_release(TFRT_EXCHANGE(&link->cancellable, NULL, acq_rel));
  return link;
}

tfrt_status tfrt_executor_promise(tfrt_executor *executor, tfrt_promise **out_promise,
                                  tfrt_future **out_future) {
  *out_promise = create(executor, 1);
  *out_future = *out_promise ? &(*out_promise)->future : NULL;
  return *out_promise ? NULL : tfrt_out_of_memory();
}

void tfrt_promise_set_value(tfrt_promise *promise, void *value, void (*destroy)(void *value)) {
  complete(promise, NULL, value, destroy);
}

void tfrt_promise_set_error(tfrt_promise *promise, tfrt_status error) {
  complete(promise, error, NULL, NULL);
}

bool tfrt_promise_is_cancelled(const tfrt_promise *promise) {
  return TFRT_LOAD(&promise->is_cancelled, relaxed);
}

tfrt_future *tfrt_future_source(tfrt_future *future) {
  tfrt_future *owner = future->class_ == &promise_class ? promise_of(future)->value_owner : NULL;
  return owner ? owner : future;
}

static void on_forwarded(tfrt_waiter *waiter) {
  source_link *link = detach(waiter);
  tfrt_future *source = link->source;
  link->promise->value_owner = tfrt_future_retain(tfrt_future_source(source));
  complete(link->promise, tfrt_status_retain(source->error), source->value, NULL);
  tfrt_future_release(source);
}

void tfrt_promise_forward(tfrt_promise *promise, tfrt_future *source) {
  if (!source || source == &promise->future) {
    tfrt_promise_set_error(
        promise, tfrt_invalid("a promise was forwarded to %s", source ? "its own future" : "NULL"));
  } else {
    attach(promise, &promise->links[0], source, on_forwarded);
  }
}

static void count_down(tfrt_promise *join) {
  /* Release and acquire between all who count: the last one reads every source's error. */
  if (TFRT_FETCH(sub, &join->unready_links, 1, acq_rel) != 1) return;
  tfrt_status error = NULL;
  for (size_t i = 0; i < join->link_count; i++) {
    if (!error) error = tfrt_status_retain(join->links[i].source->error);
    tfrt_future_release(join->links[i].source);
  }
  complete(join, error, NULL, NULL);
}

static void on_joined(tfrt_waiter *waiter) { count_down(detach(waiter)->promise); }

tfrt_status tfrt_executor_join(tfrt_executor *executor, tfrt_future *const *futures, size_t count,
                               tfrt_future **out_future) {
  *out_future = NULL;
  for (size_t i = 0; i < count; i++) {
    TFRT_REQUIRE(futures[i], "future %zu of the %zu to join is NULL", i, count);
  }
  tfrt_promise *join = create(executor, count);
  if (!join) return tfrt_out_of_memory();
  *out_future = &join->future;
  atomic_init(&join->unready_links, count + 1);
  for (size_t i = 0; i < count; i++) attach(join, &join->links[i], futures[i], on_joined);
  count_down(join);
  return NULL;
}
