/* The host's own tasks and loops, on the runtime's executor. */
#include "tfrt_fallback/task.h"

#include "api/options.h"
#include "api/runtime.h"
#include "executor/atomic.h"
#include "executor/future.h"

/* Until it has ended, the task holds a reference to its future. */
typedef struct {
  tfrt_future future;
  tfrt_task task;
  tfrt_timer delay;
  tfrt_status (*run)(void *user_data);
  void *user_data;
  bool may_block, is_delayed;
  atomic_bool is_cancelled;
} host_task;

static void finish(host_task *task, tfrt_status status) {
  tfrt_future_complete(&task->future, status, NULL, NULL);
  tfrt_future_release(&task->future);
}

static void run_task(tfrt_task *queued) {
  host_task *task = TFRT_CONTAINER_OF(queued, host_task, task);
  bool is_cancelled = TFRT_LOAD(&task->is_cancelled, relaxed);
  finish(task, is_cancelled ? tfrt_cancelled() : task->run(task->user_data));
}

static void submit(host_task *task) {
  if (task->may_block) {
    tfrt_executor_submit_blocking(task->future.executor, &task->task);
  } else {
    tfrt_executor_submit(task->future.executor, &task->task);
  }
}

static void end_delay(tfrt_task *fired) {
  host_task *task = TFRT_CONTAINER_OF(fired, host_task, delay.task);
  /* A timer is early only when the runtime ends, and the task must not start before its time. */
  if (tfrt_now() < task->delay.due) TFRT_STORE(&task->is_cancelled, true, relaxed);
  submit(task);
}

static void cancel_task(tfrt_future *future) {
  host_task *task = TFRT_CONTAINER_OF(future, host_task, future);
  TFRT_STORE(&task->is_cancelled, true, relaxed);
  if (task->is_delayed && tfrt_timer_cancel(future->executor, &task->delay)) {
    finish(task, tfrt_cancelled());
  }
}

static void destroy_task(tfrt_future *future) {
  tfrt_free(TFRT_CONTAINER_OF(future, host_task, future));
}

static const tfrt_future_class task_class = {destroy_task, cancel_task};

tfrt_status tfrt_task_spawn(tfrt_runtime *runtime, const tfrt_task_options *options,
                            tfrt_status (*run)(void *user_data), void *user_data,
                            tfrt_future **out_future) {
  if (out_future) *out_future = NULL;
  TFRT_REQUIRE(run, "the task's function is NULL");
  tfrt_task_options chosen;
  TFRT_TRY(tfrt_options_read(options, &chosen, sizeof chosen));
  host_task *task = tfrt_allocate(runtime->engine.memory, 1, sizeof *task);
  if (!task) return tfrt_out_of_memory();
  *task = (host_task){.task.run = run_task,
                      .delay.task.run = end_delay,
                      .run = run,
                      .user_data = user_data,
                      .may_block = chosen.may_block,
                      .is_delayed = chosen.delay_ns > 0};
  tfrt_future_init(&task->future, runtime->engine.executor, &task_class);
  if (out_future) *out_future = tfrt_future_retain(&task->future);
  if (task->is_delayed) {
    tfrt_timer_start(runtime->engine.executor, &task->delay, tfrt_deadline_after(chosen.delay_ns));
  } else {
    submit(task);
  }
  return NULL;
}

typedef struct {
  void (*body)(void *user_data, size_t begin, size_t end);
  void *user_data;
} host_loop;

static void run_range(void *context, size_t begin, size_t end, size_t participant) {
  (void)participant;
  const host_loop *loop = context;
  loop->body(loop->user_data, begin, end);
}

void tfrt_parallel_for(tfrt_runtime *runtime, size_t count, size_t grain,
                       void (*body)(void *user_data, size_t begin, size_t end), void *user_data) {
  host_loop loop = {body, user_data};
  tfrt_executor_parallel_for(runtime->engine.executor, count, grain, run_range, &loop);
}

int64_t tfrt_runtime_poll(tfrt_runtime *runtime) {
  int64_t due = tfrt_executor_poll(runtime->engine.executor);
  if (due == TFRT_NEVER) return TFRT_FOREVER;
  int64_t now = tfrt_now();
  return due > now ? due - now : 0;
}
