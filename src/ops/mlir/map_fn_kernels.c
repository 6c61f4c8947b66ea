/* "tf_mlrt.map_fn"(n, lists..., invariants...): runs
 * body(future, promise, ..., i, i, invariants...) for each i below n, side by side. One iteration's
 * promises are the next one's futures, so each list passes through them in order.
 *
 * An iteration waits only for earlier ones. So a few lanes, each of which starts the next iteration
 * when its own has ended, do what starting all at once would, in bounded memory. */
#include <pthread.h>

#include "executor/channel.h"
#include "ops/kernel_def.h"
#include "tensor/release_each.h"

enum { LANES_PER_THREAD = 4 }; /* More than one, since an iteration may wait for its list. */

typedef struct {
  const tfrt_callable *body;
  size_t list_count;
} map_fn;

/* One run of the op, in its scratch memory. */
typedef struct {
  const map_fn *op;
  tfrt_context *context;
  atomic_int_least64_t unclaimed; /* Iterations that no lane has taken; it goes below zero. */
  atomic_size_t open_lanes;
  tfrt_waiter waiter;

  pthread_mutex_t lock; /* For these two. */
  int32_t next_index;
  tfrt_tensor **futures; /* Those that the latest iteration will set. */
} mapping;

typedef struct {
  tfrt_call call;
  mapping *owner;
} lane;

static tfrt_status map_fn_prepare(tfrt_node *node, void *state) {
  map_fn *op = state;
  op->list_count = node->op->result_count;
  TFRT_TRY(tfrt_node_callable(node, "body_fn", &op->body));
  TFRT_REQUIRE(tfrt_node_int(node, "num_tensor_list_or_flow_in") == (int64_t)op->list_count &&
                   node->op->operand_count > op->list_count,
               "the op needs a count, and then an operand and a result for each of its lists");
  size_t argument_count = node->op->operand_count + op->list_count + 1;
  TFRT_REQUIRE(tfrt_callable_argument_count(op->body) == argument_count &&
                   tfrt_callable_result_count(op->body) == 0,
               "its body must take %zu arguments, and return nothing", argument_count);
  return NULL;
}

/* Runs when all lanes have closed, and again for each list that a stream of the body sets later. */
static void finish(tfrt_waiter *waiter) {
  mapping *self = TFRT_CONTAINER_OF(waiter, mapping, waiter);
  size_t count = self->op->list_count;
  tfrt_status status = tfrt_request_error(self->context->request) ? tfrt_cancelled() : NULL;
  for (size_t i = 0; i < count && !status; i++) {
    if (tfrt_future_add_waiter(tfrt_channel_future(self->futures[i]), waiter)) return;
  }
  for (size_t i = 0; i < count && !status; i++) {
    const tfrt_future *future = tfrt_channel_future(self->futures[i]);
    if (future->value) {
      tfrt_output_set(self->context, i, tfrt_tensor_retain(future->value));
    } else {
      status = future->error ? tfrt_status_retain(future->error)
                             : tfrt_status_create(TFRT_INTERNAL, "the body promised no list");
    }
  }
  tfrt_tensor_release_each(self->futures, count);
  tfrt_kernel_finish(self->context, status);
}

static void close_lane(mapping *self) {
  /* Release and acquire: the last lane sees all that the others left in `futures`. */
  if (atomic_fetch_sub_explicit(&self->open_lanes, 1, memory_order_acq_rel) == 1)
    finish(&self->waiter);
}

static tfrt_status fill_arguments(mapping *self, tfrt_tensor **arguments) {
  tfrt_engine *engine = tfrt_context_engine(self->context);
  size_t lists = self->op->list_count;
  for (size_t i = 0; i < lists; i++)
    TFRT_TRY(tfrt_channel_create(engine, &arguments[2 * i + 1], &arguments[2 * i]));
  tfrt_tensor **rest = arguments + 2 * lists;
  TFRT_TRY(tfrt_tensor_allocate(tfrt_memory_pool(engine->memory), TFRT_INT32, 0, NULL, rest));
  rest[1] = tfrt_tensor_retain(rest[0]);
  for (size_t i = 1 + lists; i < tfrt_input_count(self->context); i++) {
    rest[i + 1 - lists] = tfrt_tensor_retain((tfrt_tensor *)tfrt_input(self->context, i));
  }

  pthread_mutex_lock(&self->lock);
  *(int32_t *)rest[0]->data = self->next_index++;
  for (size_t i = 0; i < lists; i++) {
    tfrt_tensor *earlier = self->futures[i];
    self->futures[i] = arguments[2 * i];
    arguments[2 * i] = earlier;
  }
  pthread_mutex_unlock(&self->lock);
  return NULL;
}

static void start_iteration(tfrt_call *call, bool may_go_on) {
  mapping *self = TFRT_CONTAINER_OF(call, lane, call)->owner;
  /* Relaxed: it is only a count. The lock orders the iterations. */
  if (may_go_on && atomic_fetch_sub_explicit(&self->unclaimed, 1, memory_order_relaxed) > 0) {
    tfrt_status status = fill_arguments(self, call->arguments);
    if (!status) {
      tfrt_call_submit(call);
      return;
    }
    tfrt_request_stop(call->request, status);
    tfrt_tensor_release_each(call->arguments, tfrt_callable_argument_count(call->callable));
  }
  close_lane(self);
}

static tfrt_status promise_lists(mapping *self) {
  for (size_t i = 0; i < self->op->list_count; i++) {
    tfrt_tensor *promise;
    TFRT_TRY(tfrt_channel_create(tfrt_context_engine(self->context), &promise, &self->futures[i]));
    tfrt_status status = tfrt_channel_set(promise, NULL, tfrt_take_input(self->context, 1 + i));
    tfrt_tensor_release(promise);
    TFRT_TRY(status);
  }
  return NULL;
}

/* On success, the last lane to close finishes the kernel. */
static tfrt_status open_lanes(const map_fn *op, tfrt_context *context) {
  const tfrt_tensor *count = tfrt_input(context, 0);
  TFRT_REQUIRE(count->dtype == TFRT_INT32 && count->rank == 0,
               "the number of iterations must be a scalar int32, but is %s %s",
               tfrt_dtype_name(count->dtype), TFRT_SHAPE_TEXT(count));
  int32_t iterations = TFRT_MAX(*(const int32_t *)count->data, 0);
  if (!iterations) {
    for (size_t i = 0; i < op->list_count; i++) tfrt_output_forward(context, i, 1 + i);
    tfrt_kernel_finish(context, NULL);
    return NULL;
  }
  size_t lane_count = TFRT_MIN((size_t)iterations, LANES_PER_THREAD * tfrt_kernel_width(context));
  size_t argument_count = tfrt_callable_argument_count(op->body);
  size_t tensor_count = op->list_count + lane_count * argument_count;
  mapping *self;
  lane *lanes;
  tfrt_tensor **tensors;
  TFRT_TRY(TFRT_SCRATCH(context, self, 1));
  TFRT_TRY(TFRT_SCRATCH(context, lanes, lane_count));
  TFRT_TRY(TFRT_SCRATCH(context, tensors, tensor_count));
  memset(tensors, 0, tensor_count * sizeof *tensors);
  *self =
      (mapping){op, context, iterations, lane_count + 1, {.run = finish}, PTHREAD_MUTEX_INITIALIZER,
                0,  tensors};
  tfrt_status status = promise_lists(self);
  if (status) {
    tfrt_tensor_release_each(self->futures, op->list_count);
    return status;
  }
  for (size_t i = 0; i < lane_count; i++) {
    lanes[i] = (lane){{.callable = op->body,
                       .request = context->request,
                       .arguments = tensors + op->list_count + i * argument_count,
                       .on_end = start_iteration},
                      self};
    start_iteration(&lanes[i].call, true);
  }
  close_lane(self);
  return NULL;
}

static void map_fn_start(const void *state, tfrt_context *context) {
  tfrt_status status = open_lanes(state, context);
  if (status) tfrt_kernel_finish(context, status);
}

const tfrt_kernel_def tfrt_map_fn_kernels[] = {
    {"tf_mlrt.map_fn", .state_size = sizeof(map_fn), .prepare = map_fn_prepare,
     .start = map_fn_start, .is_stateful = true},
    {0},
};
