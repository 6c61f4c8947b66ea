/* ReadFile, which waits for the disk away from the workers. */
#include "base/file.h"
#include "ops/file_access.h"
#include "ops/kernel_def.h"

typedef struct {
  const tfrt_environment *environment;
} reader;

static tfrt_status reader_prepare(tfrt_node *node, void *state) {
  *(reader *)state = (reader){node->environment};
  return NULL;
}

static tfrt_status output_contents(tfrt_context *context, const char *path) {
  tfrt_file file;
  TFRT_TRY(tfrt_file_open(&file, path));
  char *data;
  tfrt_status status = TFRT_SCRATCH(context, data, file.size);
  if (!status) status = tfrt_file_read_at(&file, 0, data, file.size);
  tfrt_file_close(&file);
  TFRT_TRY(status);
  return tfrt_output_scalar(context, 0, TFRT_STRING, &(tfrt_bytes){data, file.size});
}

static tfrt_status read_file(const reader *op, tfrt_context *context) {
  const tfrt_tensor *name = tfrt_input(context, 0);
  TFRT_REQUIRE(name->rank == 0, "the file name must be a scalar, but has shape %s",
               TFRT_SHAPE_TEXT(name));
  tfrt_arena arena = tfrt_arena_make(op->environment->engine->memory);
  const char *path;
  tfrt_status status =
      tfrt_resolve_model_file(op->environment, &arena, *(const tfrt_bytes *)name->data, &path);
  if (!status) status = output_contents(context, path);
  tfrt_arena_deinit(&arena);
  return status;
}

typedef struct {
  tfrt_task task;
  const reader *op;
  tfrt_context *context;
} reading;

static void run_reading(tfrt_task *task) {
  const reading *job = TFRT_CONTAINER_OF(task, reading, task);
  tfrt_kernel_finish(job->context, read_file(job->op, job->context));
}

static void reader_start(const void *state, tfrt_context *context) {
  reading *job = tfrt_scratch(context, 1, sizeof *job);
  if (!job) {
    tfrt_kernel_finish(context, tfrt_out_of_memory());
    return;
  }
  *job = (reading){.task = {.run = run_reading}, .op = state, .context = context};
  tfrt_executor_submit_blocking(tfrt_context_engine(context)->executor, &job->task);
}

const tfrt_kernel_def tfrt_read_file_kernels[] = {
    {.op = "ReadFile",
     .state_size = sizeof(reader),
     .prepare = reader_prepare,
     .start = reader_start},
    {0},
};
