/* Chooses between a file of requests and the flags. */
#include "request_source.h"

#include <unistd.h>

tfrt_status request_source_init(request_source *source, const settings *given) {
  *source = (request_source){.is_file = !given->inputs.count && !given->fetches.count};
  if (source->is_file) {
    if (!given->requests && isatty(STDIN_FILENO)) {
      fputs("tfrt-fallback: type requests, one a line, and then Ctrl-D; or see --help\n", stderr);
    }
    return request_reader_init(&source->reader, given->requests ? given->requests : "-");
  }
  return given->requests ? INVALID("--requests cannot be combined with --input or --fetch") : NULL;
}

void request_source_deinit(request_source *source) {
  if (source->is_file) request_reader_deinit(&source->reader);
}

tfrt_status request_source_next(request_source *source, const host *owner, bool may_wait,
                                sourced_request *out_next) {
  *out_next = (sourced_request){0};
  if (!source->is_file) {
    source->flags_used = true;
    TRY(request_from_flags(owner, &out_next->parsed));
    out_next->exists = true;
    return NULL;
  }
  request_text text;
  TRY(request_reader_next(&source->reader, may_wait, &text));
  if (!text.data) return NULL;
  out_next->exists = true;
  out_next->line = text.line;
  out_next->error = request_from_json(owner, text.data, text.size, &out_next->parsed);
  return NULL;
}

bool request_source_finished(const request_source *source) {
  return source->is_file ? request_reader_finished(&source->reader) : source->flags_used;
}
