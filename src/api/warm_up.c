/* Replaying a SavedModel's warm-up requests, so that the first real one finds its frames and
 * memory. */
#include "import/warm_up.h"

#include "api/signature.h"
#include "base/file.h"

enum { MAX_WARM_UP_REQUESTS = 1000 }; /* TensorFlow Serving's limit. */

static tfrt_status replay(const tfrt_model *model, tfrt_arena *arena, tfrt_bytes *records) {
  tfrt_warm_up_request request;
  TFRT_TRY(tfrt_take_warm_up_request(arena, records, &request));
  if (!request.signature)
    return tfrt_status_create(TFRT_UNIMPLEMENTED,
                              "it is no prediction, classification or regression");
  const tfrt_signature *signature;
  TFRT_TRY(tfrt_model_find_signature(model, request.signature, &signature));
  tfrt_tensor **inputs, **outputs;
  TFRT_TRY(TFRT_ARENA_NEW(arena, inputs, signature->input_count));
  TFRT_TRY(TFRT_ARENA_NEW(arena, outputs, signature->output_count));
  for (size_t i = 0, index; i < request.input_count; i++) {
    TFRT_TRY(tfrt_signature_find_input(signature, request.names[i], &index));
    inputs[index] = request.inputs[i];
  }
  TFRT_TRY(tfrt_signature_run(signature, NULL, inputs, signature->input_count, outputs,
                              signature->output_count));
  for (size_t i = 0; i < signature->output_count; i++) tfrt_tensor_release(outputs[i]);
  return NULL;
}

static tfrt_status replay_file(const tfrt_model *model, tfrt_arena *file) {
  const char *path = tfrt_arena_format(file, "%s/" TFRT_WARM_UP_FILE, model->imported.folder);
  if (!path) return tfrt_out_of_memory();
  if (!tfrt_path_exists(path)) return NULL;
  tfrt_bytes records;
  TFRT_TRY(tfrt_file_read_all(file, path, &records));
  for (size_t number = 1; records.size && number <= MAX_WARM_UP_REQUESTS; number++) {
    tfrt_arena arena = tfrt_arena_make(file->memory);
    tfrt_status status = replay(model, &arena, &records);
    tfrt_arena_deinit(&arena);
    if (status) return tfrt_status_annotate(status, "'%s', record %zu", path, number);
  }
  return NULL;
}

void tfrt_model_warm_up(const tfrt_model *model) {
  if (model->options.skip_warm_up || model->imported.format != TFRT_FORMAT_SAVED_MODEL ||
      !model->imported.folder)
    return;
  tfrt_engine *engine = &model->runtime->engine;
  tfrt_arena file = tfrt_arena_make(engine->memory);
  tfrt_status status = replay_file(model, &file);
  tfrt_arena_deinit(&file);
  if (status)
    tfrt_log(&engine->logger, TFRT_LOG_WARNING, "the warm-up has stopped early: %s",
             tfrt_status_message(status));
  tfrt_status_release(status);
}
