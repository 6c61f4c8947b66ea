/* Lays an answer out to match its request: "outputs", "predictions" or "results". */
#include "answer.h"

#include <string.h>

#include "json_writer.h"
#include "number.h"

static const char *output_name(const request *answered, size_t index) {
  return tfrt_signature_output(answered->signature, index)->name;
}

/* TensorFlow Serving's convention for outputs that are not text. */
static bool wants_base64(const request *answered, size_t index) {
  const char *name = output_name(answered, index);
  return name && strlen(name) >= 6 && strcmp(name + strlen(name) - 6, "_bytes") == 0;
}

static void write_key(FILE *out, const request *answered, size_t index) {
  if (output_name(answered, index)) {
    write_text(out, output_name(answered, index));
  } else {
    fprintf(out, "\"%zu\"", index);
  }
  fputs_unlocked(": ", out);
}

/* A shape such as [1000000000, 0] holds nothing, and would still take gigabytes of brackets. */
static bool is_vast_and_empty(const tfrt_tensor *tensor) {
  const int64_t *dims = tfrt_tensor_dims(tensor);
  double list_count = 1;
  if (tfrt_tensor_count(tensor)) return false;
  for (size_t i = 0; dims[i]; i++) list_count *= (double)dims[i];
  return list_count > 1e6;
}

static bool splits_into_rows(const request *answered) {
  for (size_t i = 0; i < answered->output_count; i++) {
    const tfrt_tensor *output = answered->outputs[i];
    if (tfrt_tensor_rank(output) == 0 || is_vast_and_empty(output) ||
        tfrt_tensor_dims(output)[0] != tfrt_tensor_dims(answered->outputs[0])[0]) {
      return false;
    }
  }
  return answered->output_count > 0;
}

static void write_predictions(FILE *out, const request *answered) {
  bool is_named = answered->output_count > 1;
  fputs_unlocked("{\"predictions\": [", out);
  for (size_t row = 0; row < (size_t)tfrt_tensor_dims(answered->outputs[0])[0]; row++) {
    if (row) fputs_unlocked(", ", out);
    for (size_t i = 0; i < answered->output_count; i++) {
      if (is_named) {
        fputs_unlocked(i ? ", " : "{", out);
        write_key(out, answered, i);
      }
      write_row(out, answered->outputs[i], row, wants_base64(answered, i));
    }
    if (is_named) putc_unlocked('}', out);
  }
  fputs_unlocked("]}\n", out);
}

/* A tensor may be fetched twice, but an object has each key once. */
static bool is_repeated(const request *answered, size_t index) {
  const char *name = output_name(answered, index);
  size_t first = index;
  if (name) tfrt_status_release(tfrt_signature_find_output(answered->signature, name, &first));
  return first != index && output_name(answered, first) &&
         !strcmp(output_name(answered, first), name);
}

static void write_outputs(FILE *out, const request *answered, bool typed) {
  bool is_named = answered->form != FORM_ARGS;
  const char *separator = "";
  fputs_unlocked(is_named ? "{\"outputs\": {" : "{\"results\": [", out);
  for (size_t i = 0; i < answered->output_count; i++) {
    if (is_named && is_repeated(answered, i)) continue;
    fputs_unlocked(separator, out);
    separator = ", ";
    if (is_named) write_key(out, answered, i);
    if (typed || is_vast_and_empty(answered->outputs[i])) {
      write_typed(out, answered->outputs[i]);
    } else {
      write_nested(out, answered->outputs[i], wants_base64(answered, i));
    }
  }
  fputs_unlocked(is_named ? "}}\n" : "]}\n", out);
}

tfrt_status write_answer(FILE *out, const request *answered, bool typed) {
  for (size_t i = 0; i < answered->output_count; i++) {
    tfrt_dtype dtype = tfrt_tensor_dtype(answered->outputs[i]);
    if (kind_of(dtype) != KIND_OTHER) continue;
    const char *name = output_name(answered, i);
    return tfrt_status_create(TFRT_UNIMPLEMENTED, "output '%s' is a %s, which JSON cannot express",
                              name ? name : "", tfrt_dtype_name(dtype));
  }
  if (answered->form == FORM_ROWS && !typed && splits_into_rows(answered)) {
    write_predictions(out, answered);
  } else {
    write_outputs(out, answered, typed);
  }
  return NULL;
}

void write_error(FILE *out, tfrt_status error) {
  fputs_unlocked("{\"error\": ", out);
  write_text(out, tfrt_status_message(error));
  fprintf(out, ", \"code\": \"%s\"}\n", tfrt_code_name(tfrt_status_code(error)));
}
