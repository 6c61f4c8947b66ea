/* Handing a kernel to the pool of threads that may block. */
#include "ops/io/blocking_kernel.h"

typedef struct {
  tfrt_task task;
  tfrt_run_fn *run;
  const void *state;
  tfrt_context *context;
} blocking_job;

static void run_job(tfrt_task *task) {
  const blocking_job *job = TFRT_CONTAINER_OF(task, blocking_job, task);
  tfrt_kernel_finish(job->context, job->run(job->state, job->context));
}

void tfrt_start_blocking(tfrt_run_fn *run, const void *state, tfrt_context *context) {
  blocking_job *job = tfrt_scratch(context, 1, sizeof *job);
  if (!job) {
    tfrt_kernel_finish(context, tfrt_out_of_memory());
    return;
  }
  *job = (blocking_job){{.run = run_job}, run, state, context};
  tfrt_executor_submit_blocking(tfrt_context_engine(context)->executor, &job->task);
}
