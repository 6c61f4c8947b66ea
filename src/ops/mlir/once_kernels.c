/* "tfrt.once": a function that runs one time for its model, with the operands of its first caller.
 * It runs as a request of its own, so that the others do not inherit that caller's cancellation.
 * A run that lacked memory does not count: the next caller starts another. */
#include <pthread.h>

#include "executor/future.h"
#include "ops/kernel_def.h"
#include "tensor/release_each.h"

/* What all the ops that name one function share. */
typedef struct {
  atomic_bool is_done;
  pthread_mutex_t lock;
  struct caller *callers; /* Under the lock. The function is running if there are any. */
  tfrt_request request;
  tfrt_call call;
  tfrt_status error;
  size_t result_count;
  tfrt_tensor **arguments, **results;
} outcome;

typedef struct {
  const tfrt_callable *callee;
  outcome *shared;
} once;

static void release_outcome(void *object) {
  outcome *self = object;
  tfrt_status_release(self->error);
  tfrt_tensor_release_each(self->results, self->result_count);
  pthread_mutex_destroy(&self->lock);
}

static tfrt_status find_outcome(tfrt_node *node, outcome **out_outcome) {
  tfrt_environment *environment = node->environment;
  tfrt_arena *arena = &environment->arena;
  const char *key =
      tfrt_arena_format(arena, "tfrt.once @%s", tfrt_op_text(node->op, "function", ""));
  if (!key) return tfrt_out_of_memory();
  outcome *self = *out_outcome = tfrt_map_get(&environment->shared, tfrt_bytes_of(key));
  if (self) return NULL;
  TFRT_TRY(TFRT_ARENA_NEW(arena, self, 1));
  TFRT_TRY(TFRT_ARENA_NEW(arena, self->arguments, node->op->operand_count));
  TFRT_TRY(TFRT_ARENA_NEW(arena, self->results, node->op->result_count));
  self->result_count = node->op->result_count;
  pthread_mutex_init(&self->lock, NULL);
  TFRT_TRY(tfrt_arena_defer(arena, release_outcome, self));
  *out_outcome = self;
  return tfrt_map_put(&environment->shared, arena, tfrt_bytes_of(key), self);
}

static tfrt_status once_prepare(tfrt_node *node, void *state) {
  once *op = state;
  TFRT_TRY(tfrt_node_callable(node, "function", &op->callee));
  TFRT_REQUIRE(tfrt_callable_argument_count(op->callee) == node->op->operand_count &&
                   tfrt_callable_result_count(op->callee) == node->op->result_count,
               "its function must have %zu arguments and %zu results", node->op->operand_count,
               node->op->result_count);
  return find_outcome(node, &op->shared);
}

static void deliver(const outcome *self, tfrt_context *context) {
  for (size_t i = 0; !self->error && i < self->result_count; i++)
    tfrt_output_set(context, i, tfrt_tensor_retain(self->results[i]));
  tfrt_kernel_finish(context, tfrt_status_retain(self->error));
}

typedef struct caller {
  tfrt_waiter waiter;
  struct caller *next;
  const outcome *awaited;
  tfrt_context *context;
  tfrt_status shortage; /* The error of a run that did not count. */
} caller;

static void wake_caller(tfrt_waiter *waiter) {
  const caller *self = TFRT_CONTAINER_OF(waiter, caller, waiter);
  if (self->shortage) {
    tfrt_kernel_finish(self->context, self->shortage);
  } else {
    deliver(self->awaited, self->context);
  }
}

static void publish(tfrt_request *request, tfrt_status error) {
  outcome *self = TFRT_CONTAINER_OF(request, outcome, request);
  tfrt_status shortage = tfrt_status_code(error) == TFRT_RESOURCE_EXHAUSTED ? error : NULL;
  if (error) tfrt_tensor_release_each(self->results, self->result_count);
  if (!shortage) self->error = error;
  pthread_mutex_lock(&self->lock);
  /* Release, with the first load in once_start: the results are whole. */
  atomic_store_explicit(&self->is_done, !shortage, memory_order_release);
  caller *callers = self->callers;
  self->callers = NULL;
  pthread_mutex_unlock(&self->lock);
  for (caller *next; callers; callers = next) {
    next = callers->next;
    callers->shortage = tfrt_status_retain(shortage);
    tfrt_waiter_run(&callers->waiter);
  }
  tfrt_status_release(shortage);
}

static void start_function(const once *op, tfrt_context *context) {
  outcome *self = op->shared;
  tfrt_request_init(&self->request, tfrt_context_engine(context), TFRT_NEVER,
                    context->request->priority, publish);
  tfrt_status status = NULL;
  for (size_t i = 0; i < tfrt_input_count(context) && !status; i++) {
    status =
        tfrt_tensor_keep(context->pool, (tfrt_tensor *)tfrt_input(context, i), &self->arguments[i]);
  }
  if (status) {
    tfrt_tensor_release_each(self->arguments, tfrt_input_count(context));
    tfrt_request_stop(&self->request, status);
  } else {
    self->call = (tfrt_call){.callable = op->callee,
                             .request = &self->request,
                             .arguments = self->arguments,
                             .results = self->results};
    tfrt_call_submit(&self->call);
  }
  tfrt_request_drop(&self->request);
}

static void once_start(const void *state, tfrt_context *context) {
  const once *op = state;
  outcome *shared = op->shared;
  if (atomic_load_explicit(&shared->is_done, memory_order_acquire)) {
    deliver(shared, context);
    return;
  }
  caller *self;
  tfrt_status status = TFRT_SCRATCH(context, self, 1);
  if (status) {
    tfrt_kernel_finish(context, status);
    return;
  }
  pthread_mutex_lock(&shared->lock);
  bool is_done = atomic_load_explicit(&shared->is_done, memory_order_relaxed);
  bool is_first = !shared->callers;
  *self = (caller){{.run = wake_caller}, shared->callers, shared, context};
  if (!is_done) shared->callers = self;
  pthread_mutex_unlock(&shared->lock);
  if (is_done) {
    deliver(shared, context);
  } else if (is_first) {
    start_function(op, context);
  }
}

const tfrt_kernel_def tfrt_once_kernels[] = {
    {"tfrt.once", .state_size = sizeof(once), .prepare = once_prepare, .start = once_start,
     .is_stateful = true},
    {0},
};
