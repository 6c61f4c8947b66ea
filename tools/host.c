/* Turns flags into the options of the runtime, the model and its requests. */
#include "host.h"

#include <stdlib.h>

#include "plugin.h"

static void log_to_stderr(void *user_data, tfrt_log_level level, const char *message) {
  (void)user_data;
  const char *prefix = level == TFRT_LOG_ERROR     ? "tfrt-fallback: error: "
                       : level == TFRT_LOG_WARNING ? "tfrt-fallback: warning: "
                                                   : "";
  fprintf(stderr, "%s%s\n", prefix, message);
}

static tfrt_status create_runtime(const settings *given, tfrt_runtime **out_runtime) {
  /* Errors of its ops reach the answers, so its own log would only repeat them. */
  setenv("TF_CPP_MIN_LOG_LEVEL", "3", 0);
  tfrt_runtime_options options = {
      .struct_size = sizeof options,
      .log = log_to_stderr,
      .instruction_set = given->instruction_set,
      .fallback = given->fallback,
      .memory_limit = (size_t)given->memory_limit,
      .max_tensor_bytes = (size_t)given->max_tensor_bytes,
      .max_call_depth = (uint32_t)given->max_call_depth,
      .max_regex_steps = (uint32_t)given->max_regex_steps,
      .max_rank = (uint32_t)given->max_rank,
      .max_nesting = (uint32_t)given->max_nesting,
  };
  if (given->threads == 0) options.worker_count = TFRT_NO_WORKERS;
  if (given->threads > 0) options.worker_count = (int32_t)given->threads;
  return tfrt_runtime_create(&options, out_runtime);
}

static tfrt_status choose_model_options(host *self) {
  self->model_options = (tfrt_model_options){
      .struct_size = sizeof self->model_options,
      .tags = self->given->tags,
      .disable_fusion = self->given->no_fusion,
      .keep_whole_graph = self->given->keep_whole_graph || self->given->fetches.count,
      .allow_any_file = self->given->allow_any_file,
      .batch_overrides = &self->overrides.fields,
      .inline_batch_functions = self->given->inline_batch_functions,
      .prefer_fallback = self->given->prefer_fallback,
  };
  return batch_overrides_parse(&self->given->batch_overrides, &self->overrides);
}

tfrt_status host_init_unloaded(host *self, const settings *given) {
  *self = (host){
      .given = given,
      .batching = batching_create(given),
      .run_options = {sizeof self->run_options, .timeout_ns = (int64_t)(given->timeout * 1e9)},
  };
  tfrt_status status = create_runtime(given, &self->runtime);
  for (size_t i = 0; !status && i < given->op_libraries.count; i++)
    status = tfrt_runtime_load_op_library(self->runtime, given->op_libraries.items[i]);
  for (size_t i = 0; !status && i < given->plugins.count; i++)
    status = plugin_load(self->runtime, given->plugins.items[i]);
  if (!status) status = choose_model_options(self);
  if (status) host_deinit(self);
  return status;
}

tfrt_status host_init(host *self, const settings *given) {
  TRY(host_init_unloaded(self, given));
  tfrt_status status =
      tfrt_model_load(self->runtime, given->model, &self->model_options, &self->model);
  if (status) host_deinit(self);
  return status;
}

void host_deinit(host *self) {
  batching_destroy(self->batching, self->model);
  tfrt_model_release(self->model);
  tfrt_runtime_release(self->runtime);
}
