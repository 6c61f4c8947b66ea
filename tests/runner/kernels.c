/* The custom ops of test programs, as host kernels. They trust their programs, and see no chains.
 * Only nested attributes and opaque values need more than the public API. */
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "api/runtime.h"
#include "ops/node.h"
#include "runner.h"
#include "tensor/object.h"
#include "tensor/values.h"

typedef struct {
  tfrt_kernel_context *context;
  const tfrt_op *op;
  runner *runner;
} call;

static int64_t int_input(const call *self, size_t index) {
  return tfrt_tensor_int_at(tfrt_kernel_input(self->context, index), 0);
}

static const char *string_input(const call *self, size_t index) {
  return tfrt_tensor_string(tfrt_kernel_input(self->context, index), 0, NULL);
}

static tfrt_status output_scalar(const call *self, size_t index, tfrt_dtype dtype,
                                 const void *value) {
  void *data;
  TFRT_TRY(tfrt_kernel_allocate_output(self->context, index, dtype, NULL, 0, &data));
  memcpy(data, value, tfrt_dtype_size(dtype));
  return NULL;
}

static tfrt_status output_int(const call *self, size_t index, int64_t value) {
  return output_scalar(self, index, TFRT_INT32, &(int32_t){(int32_t)value});
}

static tfrt_status output_moved(const call *self, size_t index, tfrt_tensor *moved) {
  tfrt_status status = tfrt_kernel_set_output(self->context, index, moved);
  tfrt_tensor_release(moved);
  return status;
}

static tfrt_status output_string(const call *self, size_t index, const char *text) {
  tfrt_tensor *tensor;
  TFRT_TRY(tfrt_tensor_create_strings(self->runner->runtime, NULL, 0, &text, NULL, 1, &tensor));
  return output_moved(self, index, tensor);
}

/* Values */

static tfrt_status identity(const call *self) {
  for (size_t i = 0; i < tfrt_kernel_output_count(self->context); i++)
    TFRT_TRY(tfrt_kernel_set_output(self->context, i, tfrt_kernel_input(self->context, i)));
  return NULL;
}

static tfrt_status add_scalars(const call *self) {
  return output_int(self, 0, int_input(self, 0) + int_input(self, 1));
}

static tfrt_status count_on(const call *self) {
  for (size_t i = 0; i < tfrt_kernel_output_count(self->context); i++)
    TFRT_TRY(output_int(self, i, int_input(self, 0) + 1 + (int64_t)i));
  return NULL;
}

static tfrt_status get_string(const call *self) {
  return output_string(self, 0, tfrt_op_text(self->op, "value", ""));
}

static tfrt_status append_string(const call *self) {
  char *both;
  if (asprintf(&both, "%s%s", string_input(self, 0), string_input(self, 1)) < 0)
    return tfrt_out_of_memory();
  tfrt_status status = output_string(self, 0, both);
  free(both);
  return status;
}

static tfrt_status output_leaves(const call *self, const tfrt_attr *attr, size_t *next) {
  if (attr->kind == TFRT_ATTR_STRING) return output_string(self, (*next)++, attr->string.data);
  if (attr->kind == TFRT_ATTR_INT) return output_int(self, (*next)++, attr->integer);
  if (attr->kind == TFRT_ATTR_FLOAT)
    return output_scalar(self, (*next)++, TFRT_FLOAT32, &(float){(float)attr->real});
  for (size_t i = 0; i < attr->list.count; i++)
    TFRT_TRY(output_leaves(self, &attr->list.items[i], next));
  return NULL;
}

static tfrt_status flatten(const call *self) {
  return output_leaves(self, tfrt_dict_find(self->op->attrs, "value"), &(size_t){0});
}

/* Of int32 or float32. */
static tfrt_status create_tensor(const call *self) {
  const tfrt_attr *sizes = tfrt_op_attr(self->op, "shape", TFRT_ATTR_LIST);
  const tfrt_attr *values = tfrt_op_attr(self->op, "values", TFRT_ATTR_LIST);
  tfrt_shape shape = {0};
  for (size_t i = 0; i < sizes->list.count; i++)
    TFRT_TRY(tfrt_shape_push(&shape, sizes->list.items[i].integer));
  bool is_float = values->list.items->kind == TFRT_ATTR_FLOAT;
  void *data;
  TFRT_TRY(tfrt_kernel_allocate_output(self->context, 0, is_float ? TFRT_FLOAT32 : TFRT_INT32,
                                       shape.dims, (size_t)shape.rank, &data));
  for (size_t i = 0; i < values->list.count; i++) {
    if (is_float) ((float *)data)[i] = (float)values->list.items[i].real;
    if (!is_float) ((int32_t *)data)[i] = (int32_t)values->list.items[i].integer;
  }
  return NULL;
}

static tfrt_status add_tensors(const call *self) {
  const tfrt_tensor *a = tfrt_kernel_input(self->context, 0);
  const tfrt_tensor *b = tfrt_kernel_input(self->context, 1);
  void *sums;
  TFRT_TRY(tfrt_kernel_allocate_output(self->context, 0, TFRT_INT32, tfrt_tensor_dims(a),
                                       tfrt_tensor_rank(a), &sums));
  for (int64_t i = 0; i < a->count; i++)
    ((int32_t *)sums)[i] = (int32_t)(tfrt_tensor_int_at(a, i) + tfrt_tensor_int_at(b, i));
  return NULL;
}

/* Printing */

static tfrt_status print_hello(const call *self) {
  (void)self;
  puts("hello host executor!");
  return NULL;
}

static tfrt_status print_string(const call *self) {
  printf("string = %s\n", string_input(self, 0));
  return NULL;
}

static tfrt_status print_bool(const call *self) {
  puts(int_input(self, 0) ? "true" : "false");
  return NULL;
}

static tfrt_status print_tensor(const call *self) {
  print_as_tensorflow(tfrt_kernel_input(self->context, 0));
  return NULL;
}

static tfrt_status print_handle(const call *self) {
  print_as_dense_host_tensor(tfrt_kernel_input(self->context, 0));
  return NULL;
}

static tfrt_status print_id(const call *self) {
  printf("id: %lld\n", (long long)tfrt_op_attr(self->op, "id", TFRT_ATTR_INT)->integer);
  return identity(self);
}

static tfrt_status print_node(const call *self) {
  puts(tfrt_op_text(self->op, "node", "Kernel has no debug info"));
  return NULL;
}

static tfrt_status sleep_and_tell(const call *self) {
  usleep((useconds_t)int_input(self, 0));
  printf("Slept for %lld microseconds\n", (long long)int_input(self, 0));
  return NULL;
}

/* Failing */

static tfrt_status fail(const call *self) {
  (void)self;
  return tfrt_status_create(TFRT_INTERNAL, "something bad happened");
}

/* Unless it is given 0. */
static tfrt_status fail_later(const call *self) {
  if (tfrt_kernel_input_count(self->context) && !int_input(self, 0)) return identity(self);
  return tfrt_status_create(TFRT_INTERNAL, "something bad happened asynchronously");
}

static tfrt_status fail_in_part(const call *self) {
  TFRT_TRY(output_int(self, 0, 1));
  return fail(self);
}

static tfrt_status cancel(const call *self) {
  pthread_mutex_lock(&self->runner->lock);
  tfrt_future_cancel(self->runner->request);
  pthread_mutex_unlock(&self->runner->lock);
  return output_int(self, 0, 0);
}

/* Opaque values: a counter, and a resource whose number says whether it is still allocated */

typedef struct {
  tfrt_object object;
  atomic_int number;
} cell;

static void destroy_counter(tfrt_object *object) { free(object); }

static void deallocate(cell *resource) {
  if (atomic_exchange(&resource->number, 0)) puts("Destroyed TestResource");
}

static void destroy_resource(tfrt_object *object) {
  deallocate((cell *)object);
  free(object);
}

static const tfrt_object_class counter_class = {"counter", destroy_counter};
static const tfrt_object_class resource_class = {"test resource", destroy_resource};

static tfrt_status output_cell(const call *self, const tfrt_object_class *class, int number) {
  cell *made = malloc(sizeof *made);
  if (!made) return tfrt_out_of_memory();
  tfrt_object_init(&made->object, class);
  atomic_init(&made->number, number);
  tfrt_tensor *tensor;
  TFRT_TRY(tfrt_tensor_from_object(tfrt_memory_pool(self->runner->runtime->engine.memory),
                                   TFRT_VARIANT, &made->object, &tensor));
  return output_moved(self, 0, tensor);
}

static cell *cell_input(const call *self, const tfrt_object_class *class) {
  return tfrt_tensor_object(tfrt_kernel_input(self->context, 0), class);
}

static tfrt_status create_counter(const call *self) { return output_cell(self, &counter_class, 0); }

/* By its second input, or else by one. */
static tfrt_status raise_counter(const call *self) {
  cell_input(self, &counter_class)->number +=
      tfrt_kernel_input_count(self->context) > 1 ? (int)int_input(self, 1) : 1;
  return NULL;
}

static tfrt_status read_counter(const call *self) {
  return output_int(self, 0, cell_input(self, &counter_class)->number);
}

static tfrt_status allocate_resource(const call *self) {
  puts("Allocated TestResource");
  return output_cell(self, &resource_class, 1);
}

static tfrt_status deallocate_resource(const call *self) {
  deallocate(cell_input(self, &resource_class));
  puts("tfrt_test.deallocate_resource done");
  return NULL;
}

/* Threads */

static const char own_thread_name[] = "test_thread_in_compute_async";
static _Thread_local const char *thread_name = "other";

static tfrt_status print_thread_name(const call *self) {
  printf("%s thread name: %s\n", strchr(self->op->name, '.') + 1, thread_name);
  return identity(self);
}

/* The table */

typedef enum { AT_ONCE, IN_A_TASK, AFTER_A_DELAY, BLOCKING, ON_ITS_OWN_THREAD } manner;

typedef struct {
  const char *op;
  tfrt_status (*run)(const call *self);
  manner manner;
} test_kernel;

/* An identity with no values left, once chains and op handlers are gone, does nothing. */
static const test_kernel kernels[] = {
    {"TestAsyncIdentity", identity, IN_A_TASK},
    {"TestAsyncTfrtAsyncThread", print_thread_name, ON_ITS_OWN_THREAD},
    {"TestPrintThreadName", print_thread_name},
    {"corert.add_kernel_fallback_implicit_conversions", identity},
    {"corert.create_cpu_op_handler", identity},
    {"corert.create_cpu_op_handler_with_ordinal", identity},
    {"corert.create_kernel_fallback_op_handler", identity},
    {"corert.print_tensorhandle", print_handle},
    {"corert.register_op_handler", identity},
    {"tfrt_fallback_async.get_test_allocator", identity},
    {"tfrt_fallback_async.print_tensor", print_tensor},
    {"tfrt_test.add", add_tensors},
    {"tfrt_test.allocate_resource", allocate_resource},
    {"tfrt_test.append_string", append_string},
    {"tfrt_test.as_chain", identity},
    {"tfrt_test.async_add.i32", add_scalars, IN_A_TASK},
    {"tfrt_test.async_copy.i32", identity, IN_A_TASK},
    {"tfrt_test.async_copy.with_delay.i32", identity, AFTER_A_DELAY},
    {"tfrt_test.async_copy_2.i32", identity, IN_A_TASK},
    {"tfrt_test.async_identity", identity, IN_A_TASK},
    {"tfrt_test.atomic.add.i32", raise_counter},
    {"tfrt_test.atomic.create.i32", create_counter},
    {"tfrt_test.atomic.get.i32", read_counter},
    {"tfrt_test.atomic.inc.i32", raise_counter},
    {"tfrt_test.blocking.usleep", sleep_and_tell, BLOCKING},
    {"tfrt_test.cancel", cancel},
    {"tfrt_test.copy.with_delay.i32", identity, AFTER_A_DELAY},
    {"tfrt_test.copy.with_delay.i64", identity, AFTER_A_DELAY},
    {"tfrt_test.count3.i32", count_on},
    {"tfrt_test.create_dense_tensor", create_tensor},
    {"tfrt_test.deallocate_resource", deallocate_resource},
    {"tfrt_test.fail", fail},
    {"tfrt_test.flat", flatten},
    {"tfrt_test.get_string", get_string},
    {"tfrt_test.identity", identity},
    {"tfrt_test.multi_arg_result", identity},
    {"tfrt_test.partial_fail", fail_in_part},
    {"tfrt_test.print_bool", print_bool},
    {"tfrt_test.print_debug_info", print_node},
    {"tfrt_test.print_hello", print_hello},
    {"tfrt_test.print_string", print_string},
    {"tfrt_test.report_error_async", fail_later, IN_A_TASK},
    {"tfrt_test.report_error_concrete_async", fail_later, IN_A_TASK},
    {"tfrt_test.report_error_indirect_async", fail_later, IN_A_TASK},
    {"tfrt_test.test_cost", print_id},
    {"tfrt_test.usleep", sleep_and_tell, BLOCKING},
};

/* A node's state; and, with a context, one run of it. */
typedef struct {
  call call;
  const test_kernel *kernel;
} bound_kernel;

static tfrt_status prepare(void *user_data, const tfrt_kernel_node *node, void **out_state) {
  const tfrt_op *op = ((const tfrt_node *)node)->op;
  const test_kernel *kernel = kernels;
  while (strcmp(kernel->op, op->name + strlen(TFRT_HOST_DIALECT)) != 0) kernel++;
  bound_kernel *state = *out_state = malloc(sizeof *state);
  if (!state) return tfrt_out_of_memory();
  *state = (bound_kernel){{.op = op, .runner = user_data}, kernel};
  return NULL;
}

static tfrt_status run(void *state, tfrt_kernel_context *context) {
  bound_kernel bound = *(const bound_kernel *)state;
  bound.call.context = context;
  return bound.kernel->run(&bound.call);
}

static tfrt_status complete(void *moved) {
  bound_kernel bound = *(bound_kernel *)moved;
  free(moved);
  tfrt_kernel_complete(bound.call.context, bound.kernel->run(&bound.call));
  return NULL;
}

static void *complete_on_thread(void *moved) {
  thread_name = own_thread_name;
  return complete(moved);
}

/* It runs as a blocking task, so that the thread is joined. */
static tfrt_status start_thread(void *moved) {
  pthread_t thread;
  if (pthread_create(&thread, NULL, complete_on_thread, moved)) return complete(moved);
  pthread_join(thread, NULL);
  return NULL;
}

static void start(void *state, tfrt_kernel_context *context) {
  enum { DELAY_NS = 1000000 };
  bound_kernel *bound = malloc(sizeof *bound);
  if (!bound) {
    tfrt_kernel_complete(context, tfrt_out_of_memory());
    return;
  }
  *bound = *(const bound_kernel *)state;
  bound->call.context = context;
  manner how = bound->kernel->manner;
  tfrt_task_options options = {sizeof options, .may_block = how >= BLOCKING,
                               .delay_ns = how == AFTER_A_DELAY ? DELAY_NS : 0};
  tfrt_status status =
      tfrt_task_spawn(tfrt_kernel_runtime(context), &options,
                      how == ON_ITS_OWN_THREAD ? start_thread : complete, bound, NULL);
  if (!status) return;
  free(bound);
  tfrt_kernel_complete(context, status);
}

tfrt_status register_test_kernels(runner *self) {
  for (size_t i = 0; i < TFRT_COUNT_OF(kernels); i++) {
    bool is_at_once = kernels[i].manner == AT_ONCE;
    tfrt_kernel kernel = {sizeof kernel,
                          kernels[i].op,
                          .user_data = self,
                          .prepare = prepare,
                          .destroy = free,
                          .run = is_at_once ? run : NULL,
                          .start = is_at_once ? NULL : start};
    TFRT_TRY(tfrt_runtime_register_kernel(self->runtime, &kernel));
  }
  return NULL;
}
