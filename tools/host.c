/* Turns flags into the options of the runtime, the model and its requests. */
#include "host.h"

#include <string.h>

#include "batch_overrides.h"
#include "plugin.h"

static void log_to_stderr(void *user_data, tfrt_log_level level, const char *message) {
  (void)user_data;
  const char *prefix = level == TFRT_LOG_ERROR     ? "tfrt-fallback: error: "
                       : level == TFRT_LOG_WARNING ? "tfrt-fallback: warning: "
                                                   : "";
  fprintf(stderr, "%s%s\n", prefix, message);
}

static tfrt_status create_runtime(const settings *given, tfrt_runtime **out_runtime) {
  if (strcmp(given->fallback, "auto") != 0 && strcmp(given->fallback, "off") != 0) {
    return INVALID("--fallback %s: this build cannot load libtensorflow", given->fallback);
  }
  tfrt_runtime_options options = {
      .struct_size = sizeof options,
      .log = log_to_stderr,
      .instruction_set = given->instruction_set,
  };
  if (given->threads == 0) options.worker_count = TFRT_NO_WORKERS;
  if (given->threads > 0) options.worker_count = (int32_t)given->threads;
  return tfrt_runtime_create(&options, out_runtime);
}

static tfrt_status load_model(host *self) {
  batch_overrides overrides;
  tfrt_status status = batch_overrides_parse(&self->given->batch_overrides, &overrides);
  if (status) return status;
  tfrt_model_options options = {
      .struct_size = sizeof options,
      .tags = self->given->tags,
      .disable_fusion = self->given->no_fusion,
      .keep_whole_graph = self->given->keep_whole_graph || self->given->fetches.count,
      .allow_any_file = self->given->allow_any_file,
      .batch_overrides = &overrides.fields,
      .inline_batch_functions = self->given->inline_batch_functions,
  };
  return tfrt_model_load(self->runtime, self->given->model, &options, &self->model);
}

tfrt_status host_init(host *self, const settings *given) {
  *self = (host){
      .given = given,
      .batching = batching_create(given),
      .run_options = {sizeof self->run_options, .timeout_ns = (int64_t)(given->timeout * 1e9)},
  };
  tfrt_status status = create_runtime(given, &self->runtime);
  for (size_t i = 0; !status && i < given->plugins.count; i++)
    status = plugin_load(self->runtime, given->plugins.items[i]);
  if (!status) status = load_model(self);
  if (status) host_deinit(self);
  return status;
}

void host_deinit(host *self) {
  batching_destroy(self->batching, self->model);
  tfrt_model_release(self->model);
  tfrt_runtime_release(self->runtime);
}
