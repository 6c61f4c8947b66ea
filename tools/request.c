/* Binds a request to a signature, and checks that it gives what that needs. */
#include "request.h"

#include <stdlib.h>
#include <string.h>

tfrt_status request_bind(request *self, const host *owner, const char *name, text_list feeds,
                         text_list fetches, text_list targets) {
  if (fetches.count || targets.count) {
    tfrt_subgraph part = {sizeof part,   feeds.items,   feeds.count,  fetches.items,
                          fetches.count, targets.items, targets.count};
    TRY(tfrt_model_compile(owner->model, &part, &self->signature));
  } else if (tfrt_model_signature_count(owner->model) == 0) {
    return INVALID(
        "the model has no signatures, so name the tensors to compute with \"fetch\" or --fetch");
  } else {
    if (!name || !*name) name = owner->given->signature;
    TRY(tfrt_model_find_signature(owner->model, name, &self->signature));
  }
  TRY(batching_apply(owner->batching, &self->signature));
  self->input_count = tfrt_signature_input_count(self->signature);
  self->output_count = tfrt_signature_output_count(self->signature);
  self->inputs = allocate(self->input_count + self->output_count, sizeof(tfrt_tensor *));
  self->outputs = self->inputs + self->input_count;
  return NULL;
}

void request_deinit(request *self) {
  for (size_t i = 0; i < self->input_count; i++) tfrt_tensor_release(self->inputs[i]);
  for (size_t i = 0; i < self->output_count; i++) tfrt_tensor_release(self->outputs[i]);
  free(self->inputs);
  *self = (request){0};
}

/* Counts the inputs that are needed and not yet given, and lists their names. */
static size_t list_missing(const request *self, buffer *names, size_t *out_last) {
  size_t count = 0;
  for (size_t i = 0; i < self->input_count; i++) {
    const tfrt_port *port = tfrt_signature_input(self->signature, i);
    if (self->inputs[i] || port->has_default) continue;
    char position[24];
    snprintf(position, sizeof position, "%zu", i);
    const char *name = port->name ? port->name : position;
    if (count++) buffer_append(names, ", ", 2);
    buffer_append(names, name, strlen(name));
    *out_last = i;
  }
  return count;
}

tfrt_status request_sole_input(const request *self, size_t *out_index) {
  buffer names = {0};
  *out_index = 0;
  size_t count = list_missing(self, &names, out_index);
  tfrt_status status = NULL;
  if (count > 1) {
    status = INVALID("the signature has several inputs, so name each: %s", names.data);
  } else if (count == 0 && self->input_count != 1) {
    status = INVALID("the signature needs no input, so a value must name the one it is for");
  }
  free(names.data);
  return status;
}

tfrt_status request_check_complete(const request *self) {
  buffer names = {0};
  size_t last, count = list_missing(self, &names, &last);
  tfrt_status status =
      count ? INVALID("missing input%s: %s", count > 1 ? "s" : "", names.data) : NULL;
  free(names.data);
  return status;
}

tfrt_status request_blame_input(const request *self, size_t index, tfrt_status status) {
  const char *name = tfrt_signature_input(self->signature, index)->name;
  return name ? tfrt_status_annotate(status, "input '%s'", name)
              : tfrt_status_annotate(status, "argument %zu", index);
}
