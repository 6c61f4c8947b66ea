/* A request: a signature with its inputs and room for its outputs. */
#pragma once

#include "host.h"

/* How the inputs were written, which decides how the answer is. */
typedef enum { FORM_COLUMNS, FORM_ROWS, FORM_ARGS } request_form;

typedef struct {
  const tfrt_signature *signature;
  request_form form;
  tfrt_tensor **inputs, **outputs;
  size_t input_count, output_count;
} request;

/* Each of these two leaves an empty request after a failure. `text` is as for json_document. */
tfrt_status request_from_json(const host *owner, const char *text, size_t size,
                              request *out_request);
/* From --input, --fetch and --signature. */
tfrt_status request_from_flags(const host *owner, request *out_request);

void request_deinit(request *self);

static inline tfrt_status request_run(const host *owner, request *self) {
  return tfrt_signature_run(self->signature, &owner->run_options, self->inputs, self->input_count,
                            self->outputs, self->output_count);
}

/* For the two readers. Binds the empty `self` to the part of the graph between `feeds` and
 * `fetches` or `targets` if either has any, and otherwise to the signature `name`. */
tfrt_status request_bind(request *self, const host *owner, const char *name, text_list feeds,
                         text_list fetches, text_list targets);

/* The index of the only input that has no default, for a value that names none. */
tfrt_status request_sole_input(const request *self, size_t *out_index);

/* Fails, naming them all, if inputs that have no default were not given. */
tfrt_status request_check_complete(const request *self);

/* Puts the name of input `index` before an error. */
tfrt_status request_blame_input(const request *self, size_t index, tfrt_status status);
