/* Guesses inputs from their declared shapes, and runs each guess until one works. */
#include "sample.h"

#include <stdlib.h>
#include <string.h>

#include "json_writer.h"
#include "number.h"
#include "request.h"

enum { MOST_LISTED_ELEMENTS = 32, TRIAL_TIMEOUT_NS = 2000000000 };

typedef struct {
  int64_t batch_size;  /* For an unknown first dimension. */
  int64_t other_size;  /* For the other unknown ones. */
  size_t unknown_rank; /* For an input that declares none. */
  int value;
  const char *text;
} guess;

static const guess guesses[] = {
    {1, 1, 1, 0, ""}, {1, 1, 1, 1, "1"}, {1, 1, 0, 1, "1"},  {1, 1, 2, 1, "1"}, {2, 2, 2, 1, "1"},
    {1, 8, 3, 0, ""}, {1, 64, 4, 0, ""}, {1, 256, 4, 0, ""}, {0, 1, 1, 0, ""},  {0, 1, 1, 1, "1"},
};

static void write_value(FILE *out, tfrt_dtype dtype, const guess *chosen) {
  switch (kind_of(dtype)) {
    case KIND_STRING: write_text(out, chosen->text); break;
    case KIND_BOOL: fputs(chosen->value ? "true" : "false", out); break;
    case KIND_COMPLEX: fprintf(out, "[%d.0, 0.0]", chosen->value); break;
    case KIND_FLOAT: fprintf(out, "%d.0", chosen->value); break;
    default: fprintf(out, "%d", chosen->value);
  }
}

static void write_lists(FILE *out, tfrt_dtype dtype, const int64_t *dims, size_t rank,
                        const guess *chosen) {
  if (rank == 0) {
    write_value(out, dtype, chosen);
    return;
  }
  fputc('[', out);
  for (int64_t i = 0; i < dims[0]; i++) {
    if (i) fputs(", ", out);
    write_lists(out, dtype, dims + 1, rank - 1, chosen);
  }
  fputc(']', out);
}

static void write_input(FILE *out, const tfrt_port *port, const guess *chosen) {
  bool is_ranked = port->rank != TFRT_UNKNOWN_RANK;
  size_t rank = is_ranked ? (size_t)port->rank : chosen->unknown_rank;
  int64_t *dims = allocate(rank, sizeof *dims);
  double count = 1;
  for (size_t i = 0; i < rank; i++) {
    int64_t guessed = i ? chosen->other_size : chosen->batch_size;
    dims[i] = is_ranked && port->dims[i] >= 0 ? port->dims[i] : guessed;
    count *= (double)dims[i];
  }
  if (count > 0 && count <= MOST_LISTED_ELEMENTS) {
    write_lists(out, port->dtype, dims, rank, chosen);
  } else {
    fputs("{\"shape\": ", out);
    write_dims(out, dims, rank);
    fputs(", \"fill\": ", out);
    write_value(out, port->dtype, chosen);
    fputc('}', out);
  }
  free(dims);
}

static bool is_unnamed(const tfrt_port *port) { return port && !port->name; }

/* Opens the request, with the signature's name or, for a part of a graph, with its fetches. */
static void write_target(FILE *out, const host *owner, const tfrt_signature *signature) {
  if (tfrt_model_signature_count(owner->model)) {
    fputs("{\"signature_name\": ", out);
    write_text(out, tfrt_signature_name(signature));
    return;
  }
  for (size_t i = 0; i < tfrt_signature_output_count(signature); i++) {
    fputs(i ? ", " : "{\"fetch\": [", out);
    write_text(out, tfrt_signature_output(signature, i)->name);
  }
  fputc(']', out);
}

static char *write_guess(const host *owner, const tfrt_signature *signature, const guess *chosen) {
  char *text;
  size_t size;
  FILE *out = checked(open_memstream(&text, &size));
  bool has_args = is_unnamed(tfrt_signature_output(signature, 0));
  size_t count = tfrt_signature_input_count(signature);
  for (size_t i = 0; i < count; i++) has_args |= is_unnamed(tfrt_signature_input(signature, i));
  write_target(out, owner, signature);
  fputs(has_args ? ", \"args\": [" : ", \"inputs\": {", out);
  for (size_t i = 0; i < count; i++) {
    const tfrt_port *port = tfrt_signature_input(signature, i);
    if (i) fputs(", ", out);
    if (!has_args) {
      write_text(out, port->name);
      fputs(": ", out);
    }
    write_input(out, port, chosen);
  }
  fputs(has_args ? "]}" : "}}", out);
  return checked(fclose(out) == 0 ? text : NULL);
}

static tfrt_status try_request(const host *owner, const char *text) {
  host hurried = *owner;
  hurried.run_options.timeout_ns = TRIAL_TIMEOUT_NS;
  request trial;
  TRY(request_from_json(&hurried, text, strlen(text), &trial));
  tfrt_status status = request_run(&hurried, &trial);
  request_deinit(&trial);
  return status;
}

tfrt_status sample_request(const host *owner, const tfrt_signature *signature, char **out_text) {
  *out_text = write_guess(owner, signature, &guesses[0]);
  tfrt_status first_error = try_request(owner, *out_text);
  bool is_slow = tfrt_status_code(first_error) == TFRT_DEADLINE_EXCEEDED;
  for (size_t i = 1; first_error && !is_slow && i < COUNT_OF(guesses); i++) {
    char *text = write_guess(owner, signature, &guesses[i]);
    tfrt_status error = try_request(owner, text);
    is_slow = tfrt_status_code(error) == TFRT_DEADLINE_EXCEEDED;
    if (!error) {
      free(*out_text);
      *out_text = text;
      tfrt_status_release(first_error);
      return NULL;
    }
    free(text);
    tfrt_status_release(error);
  }
  return first_error;
}
