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
  tfrt_status status = tfrt_status_annotate(
      json_document_parse(&document, text, size), "%s",
      port->dtype == TFRT_STRING ? "text that begins with [, { or \" must be in double quotes"
                                 : "expected a tensor such as [1, 2], or the path of a .npy file");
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

static tfrt_status read_inputs(const host *owner, text_list names, const char *const *values,
                               request *self) {
  TRY(request_bind(self, owner, NULL, names, owner->given->fetches, (text_list){0}));
  for (size_t i = 0; i < names.count; i++) {
    size_t index;
    TRY(find_input(self, names.items[i], &index));
    if (self->inputs[index]) return request_blame_input(self, index, INVALID("given twice"));
    const tfrt_port *port = tfrt_signature_input(self->signature, index);
    if (!port->name) self->form = FORM_ARGS;
    TRY(request_blame_input(self, index,
                            read_value(owner->runtime, port, values[i], &self->inputs[index])));
  }
  return request_check_complete(self);
}

/* Lists each name once, with its last value: as with any flag, the last wins. */
static tfrt_status split_inputs(text_list inputs, text_list *names, const char **values) {
  for (size_t i = 0; i < inputs.count; i++) {
    const char *input = inputs.items[i], *equals = strchr(input, '=');
    if (!equals) return INVALID("--input takes NAME=VALUE, not '%s'", input);
    char *name = checked(strndup(input, (size_t)(equals - input)));
    size_t place = 0;
    while (place < names->count && strcmp(names->items[place], name) != 0) place++;
    if (place == names->count) {
      names->items[names->count++] = name;
    } else {
      free(name);
    }
    values[place] = equals + 1;
  }
  return NULL;
}

tfrt_status request_from_flags(const host *owner, request *out_request) {
  *out_request = (request){0};
  text_list inputs = owner->given->inputs;
  text_list names = {allocate(inputs.count, sizeof *names.items)};
  const char **values = allocate(inputs.count, sizeof *values);
  tfrt_status status = split_inputs(inputs, &names, values);
  if (!status) status = read_inputs(owner, names, values, out_request);
  for (size_t i = 0; i < names.count; i++) free((char *)names.items[i]);
  free(names.items);
  free(values);
  if (status) request_deinit(out_request);
  return status;
}
