/* ReadFile, which waits for the disk away from the workers. */
#include "base/file.h"
#include "ops/file_access.h"
#include "ops/io/blocking_kernel.h"
#include "ops/string/strings.h"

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

static tfrt_status read_file(const void *state, tfrt_context *context) {
  const reader *op = state;
  tfrt_bytes name;
  TFRT_TRY(tfrt_input_string(context, 0, "the file name", &name));
  tfrt_arena arena = tfrt_arena_make(op->environment->engine->memory);
  const char *path;
  tfrt_status status = tfrt_resolve_model_file(op->environment, &arena, name, &path);
  if (!status) status = output_contents(context, path);
  tfrt_arena_deinit(&arena);
  return status;
}

static void reader_start(const void *state, tfrt_context *context) {
  tfrt_start_blocking(read_file, state, context);
}

const tfrt_kernel_def tfrt_read_file_kernels[] = {
    {.op = "ReadFile",
     .state_size = sizeof(reader),
     .prepare = reader_prepare,
     .start = reader_start},
    {0},
};
