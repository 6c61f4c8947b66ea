/* The host's own work, on the runtime's threads. Any thread may call any of these. */
#ifndef TFRT_FALLBACK_TASK_H
#define TFRT_FALLBACK_TASK_H

#include "tfrt_fallback/future.h"

TFRT_BEGIN_DECLARATIONS

typedef struct tfrt_task_options {
  size_t struct_size;
  /* The task may block, so it runs in a pool apart from the workers. */
  bool may_block;
  /* Start it no sooner than this. If the runtime ends first, the task is cancelled. */
  int64_t delay_ns;
} tfrt_task_options;

/* Queues `run(user_data)`. What it returns completes `out_future`; a task that is cancelled before
 * it starts does not run. `options` and `out_future` may be NULL. */
TFRT_API TFRT_MUST_USE tfrt_status tfrt_task_spawn(tfrt_runtime *runtime,
                                                   const tfrt_task_options *options,
                                                   tfrt_status (*run)(void *user_data),
                                                   void *user_data, tfrt_future **out_future);

/* Calls `body` on ranges that cover [0, count) once, on this thread and on idle workers, and
 * returns when all have ended. Only the last range is shorter than `grain`. It may nest, and run in
 * a task. */
TFRT_API void tfrt_parallel_for(tfrt_runtime *runtime, size_t count, size_t grain,
                                void (*body)(void *user_data, size_t begin, size_t end),
                                void *user_data);

/* For the event loop of a runtime with no workers: runs what is ready, and returns the nanoseconds
 * until it must be called again: 0 for at once, TFRT_FOREVER if no timer is set. Call it also after
 * starting a request or completing a promise. */
TFRT_API int64_t tfrt_runtime_poll(tfrt_runtime *runtime);

TFRT_END_DECLARATIONS
#endif
