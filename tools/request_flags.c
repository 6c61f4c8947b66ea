/* Reads a request from --input NAME=VALUE and --fetch. */
#include <stdlib.h>
#include <string.h>

#include "json_tensor.h"
#include "npy.h"
#include "request.h"

/* Bare text is one string, in as many lists as the input declares. */
static tfrt_status read_bare_text(tfrt_runtime *runtime, const tfrt_port *port, const char *text,
                                  tfrt_tensor **out_tensor) {
  int64_t dims[MAX_RANK];
  size_t rank = 0;
  while ((int32_t)rank < port->rank && rank < MAX_RANK) dims[rank++] = 1;
  return tfrt_tensor_create_strings(runtime, dims, rank, &text, NULL, 1, out_tensor);
}

static tfrt_status read_value(tfrt_runtime *runtime, const tfrt_port *port, const char *text,
                              tfrt_tensor **out_tensor) {
  size_t size = strlen(text);
  if (size > 4 && strcasecmp(text + size - 4, ".npy") == 0) {
    return npy_read(runtime, text, port->dtype, out_tensor);
  }
  if (port->dtype == TFRT_STRING && strspn(text, "[{\"") == 0) {
    return read_bare_text(runtime, port, text, out_tensor);
  }
  json_document document;
  tfrt_status status = json_document_parse(&document, text, size);
  if (!status) status = json_to_tensor(runtime, &document, document.root, port->dtype, out_tensor);
  json_document_deinit(&document);
  return status;
}

/* An unnamed argument goes by its position. */
static tfrt_status find_input(const request *self, const char *name, size_t *out_index) {
  char *end;
  *out_index = strtoul(name, &end, 10);
  const tfrt_port *port = tfrt_signature_input(self->signature, *out_index);
  if (*name && !*end && port && !port->name) return NULL;
  return tfrt_signature_find_input(self->signature, name, out_index);
}

static tfrt_status read_inputs(const host *owner, text_list names, request *self) {
  const settings *given = owner->given;
  TRY(request_bind(self, owner, NULL, names, given->fetches, (text_list){0}));
  for (size_t i = 0; i < names.count; i++) {
    size_t index;
    TRY(find_input(self, names.items[i], &index));
    const tfrt_port *port = tfrt_signature_input(self->signature, index);
    const char *value = given->inputs.items[i] + strlen(names.items[i]) + 1;
    if (!port->name) self->form = FORM_ARGS;
    /* As with any flag, the last wins. */
    tfrt_tensor_release(self->inputs[index]);
    self->inputs[index] = NULL;
    TRY(request_blame_input(self, index,
                            read_value(owner->runtime, port, value, &self->inputs[index])));
  }
  return request_check_complete(self);
}

tfrt_status request_from_flags(const host *owner, request *out_request) {
  *out_request = (request){0};
  text_list inputs = owner->given->inputs;
  text_list names = {allocate(inputs.count, sizeof *names.items), inputs.count};
  tfrt_status status = NULL;
  for (size_t i = 0; i < inputs.count && !status; i++) {
    size_t size = strcspn(inputs.items[i], "=");
    names.items[i] = checked(strndup(inputs.items[i], size));
    if (!inputs.items[i][size])
      status = INVALID("--input takes NAME=VALUE, not '%s'", inputs.items[i]);
  }
  if (!status) status = read_inputs(owner, names, out_request);
  for (size_t i = 0; i < names.count; i++) free((char *)names.items[i]);
  free(names.items);
  if (status) request_deinit(out_request);
  return status;
}
