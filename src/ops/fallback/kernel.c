/* Running one op in TensorFlow. */
#include "ops/fallback/kernel.h"

#include <sched.h>

#include "executor/blocking.h"
#include "ops/fallback/loans.h"

enum { FEW_OUTPUTS = 8 };

typedef struct {
  const tfrt_tensorflow *tf;
  TF_Status *outcome;
  TFE_Op *op;
} ready_op;

static void destroy_ready_op(void *item) {
  ready_op *ready = item;
  if (ready->op) ready->tf->TFE_DeleteOp(ready->op);
  ready->tf->TF_DeleteStatus(ready->outcome);
  tfrt_free(ready);
}

void tfrt_fallback_kernel_deinit(void *state) {
  tfrt_shelf_deinit(&((tfrt_fallback_kernel *)state)->idle_ops, destroy_ready_op);
}

/* Inputs */

static TFE_TensorHandle *send_paths(const tfrt_fallback_kernel *kernel, tfrt_eager *eager,
                                    const tfrt_tensor *given) {
  tfrt_tensor *paths;
  tfrt_eager_note(eager, tfrt_guard_paths(kernel->environment, kernel->files, given, &paths));
  TFE_TensorHandle *handle = tfrt_eager_send(eager, paths);
  tfrt_tensor_release(paths);
  return handle;
}

static TFE_TensorHandle *send_input(const tfrt_fallback_kernel *kernel, tfrt_eager *eager,
                                    const tfrt_loans *loans, tfrt_tensor *input, size_t index) {
  if (index - kernel->files.first < kernel->files.count) return send_paths(kernel, eager, input);
  TFE_TensorHandle *lent = tfrt_loans_find(loans, input);
  if (lent) return tfrt_eager_share(eager, lent);
  if (index == 0 && kernel->writes_first_input) {
    TFE_TensorHandle *original = tfrt_eager_send(eager, input);
    return tfrt_eager_apply(eager, &(tfrt_eager_call){"DeepCopy", &original, 1});
  }
  return kernel->may_keep_inputs ? tfrt_eager_send_to_keep(eager, input)
                                 : tfrt_eager_send(eager, input);
}

/* Executing */

typedef struct {
  tfrt_stop_hook hook;
  const tfrt_tensorflow *tf;
  TFE_CancellationManager *manager;
  atomic_bool has_run;
} canceller;

static void cancel(tfrt_stop_hook *hook) {
  canceller *self = TFRT_CONTAINER_OF(hook, canceller, hook);
  self->tf->TFE_CancellationManagerStartCancel(self->manager);
  /* Release, with the load below: we are done with the manager before it is deleted. */
  atomic_store_explicit(&self->has_run, true, memory_order_release);
}

static void execute_until_stopped(tfrt_eager *eager, tfrt_request *request, TFE_Op *op,
                                  TFE_TensorHandle **out_results, size_t count) {
  const tfrt_tensorflow *tf = eager->tf;
  canceller self = {{cancel}, tf, tf->TFE_NewCancellationManager()};
  bool is_hooked = tfrt_request_add_stop_hook(request, &self.hook);
  if (!is_hooked) tfrt_eager_note(eager, tfrt_cancelled());
  if (!eager->error) tf->TFE_OpSetCancellationManager(op, self.manager, eager->outcome);
  tfrt_eager_execute(eager, op, out_results, count);
  if (is_hooked && !tfrt_request_remove_stop_hook(request, &self.hook)) {
    while (!atomic_load_explicit(&self.has_run, memory_order_acquire)) sched_yield();
  }
  tf->TFE_DeleteCancellationManager(self.manager);
}

static void set_output(const tfrt_fallback_kernel *kernel, tfrt_eager *eager, tfrt_context *context,
                       size_t index, TFE_TensorHandle *moved) {
  tfrt_tensor *output = tfrt_eager_receive(eager, moved);
  if (!output) return;
  tfrt_output_set(context, index, output);
  tfrt_dtype expected = kernel->output_dtypes[index];
  if (expected && output->dtype != expected) {
    tfrt_eager_note(eager, tfrt_invalid("output %zu is %s; expected %s", index,
                                        tfrt_dtype_name(output->dtype), tfrt_dtype_name(expected)));
  }
}

static void execute(const tfrt_fallback_kernel *kernel, tfrt_eager *eager, TFE_Op *op,
                    tfrt_context *context) {
  size_t count = tfrt_output_count(context) - kernel->returns_first_input;
  TFE_TensorHandle *few[FEW_OUTPUTS];
  TFE_TensorHandle **results =
      count <= FEW_OUTPUTS ? few
                           : (TFE_TensorHandle **)tfrt_scratch(context, count, sizeof(void *));
  if (!results) {
    tfrt_eager_note(eager, tfrt_out_of_memory());
    return;
  }
  tfrt_loans loans = {0};
  if (kernel->takes_resources) tfrt_loans_begin(&loans, eager, context);
  for (size_t i = 0; !eager->error && i < tfrt_input_count(context); i++) {
    tfrt_tensor *input = (tfrt_tensor *)tfrt_input(context, i);
    tfrt_eager_add_input(eager, op, send_input(kernel, eager, &loans, input, i));
  }
  if (kernel->may_wait) {
    execute_until_stopped(eager, context->request, op, results, count);
  } else {
    tfrt_eager_execute(eager, op, results, count);
  }
  tfrt_loans_end(&loans, eager, kernel->fills_tables);
  for (size_t i = 0; i < count; i++) set_output(kernel, eager, context, i, results[i]);
  if (kernel->returns_first_input && !eager->error) tfrt_output_forward(context, 0, 0);
}

static tfrt_status run(const tfrt_fallback_kernel *kernel, tfrt_context *context) {
  const tfrt_tensorflow *tf = &kernel->bridge->tf;
  ready_op *ready = tfrt_shelf_take(&kernel->idle_ops);
  if (!ready) {
    ready = tfrt_allocate(context->pool->memory, 1, sizeof *ready);
    if (!ready) return tfrt_out_of_memory();
    *ready = (ready_op){tf, tf->TF_NewStatus()};
  }
  tfrt_eager eager = {kernel->bridge, tf, ready->outcome, context->pool};
  if (!ready->op) ready->op = tfrt_eager_create_op(&eager, kernel->name, kernel->attrs);
  execute(kernel, &eager, ready->op, context);
  /* An op that has run has let go of its inputs, and can take the next. */
  bool is_reusable = !eager.error && tf->TFE_OpGetFlatInputCount(ready->op, ready->outcome) == 0;
  if (!is_reusable || !tfrt_shelf_put(&kernel->idle_ops, ready)) destroy_ready_op(ready);
  return eager.error;
}

static void run_task(tfrt_task *task) {
  const tfrt_fallback_task *self = TFRT_CONTAINER_OF(task, tfrt_fallback_task, task);
  tfrt_kernel_finish(self->context, run(self->kernel, self->context));
}

void tfrt_fallback_kernel_start(const void *state, tfrt_context *context) {
  tfrt_fallback_task *task = tfrt_shape_cache(context);
  *task = (tfrt_fallback_task){{run_task}, state, context};
  tfrt_executor_run_blocking(tfrt_context_engine(context)->executor, &task->task);
}
