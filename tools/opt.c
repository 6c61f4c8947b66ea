/* The `opt` command: a model as MLIR text. */
#include "host.h"

int opt_command(const settings *given) {
  host self;
  tfrt_status status = host_init_unloaded(&self, given);
  if (status) return report(status, EXIT_CANNOT_RUN);
  tfrt_print_options options = {sizeof options, &self.model_options, given->passes, given->emit,
                                given->split_input_file};
  status = tfrt_print_model(self.runtime, given->model, &options, write_to_file, stdout);
  host_deinit(&self);
  return status ? report(status, EXIT_CANNOT_RUN) : EXIT_OK;
}
