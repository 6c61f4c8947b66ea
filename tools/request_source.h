/* The requests that the command line names: those of a file, or the one that flags spell out. */
#pragma once

#include "request.h"
#include "request_reader.h"

typedef struct {
  bool is_file, flags_used;
  request_reader reader;
} request_source;

typedef struct {
  bool exists;
  size_t line;       /* 0 if it came from flags. */
  tfrt_status error; /* Why it could not be read. */
  request parsed;
} sourced_request;

/* After a failure there is nothing to deinitialise. */
tfrt_status request_source_init(request_source *source, const settings *given);
void request_source_deinit(request_source *source);

/* As request_reader_next. A failure is of the file or the command line, not of one request. */
tfrt_status request_source_next(request_source *source, const host *owner, bool may_wait,
                                sourced_request *out_next);

bool request_source_finished(const request_source *source);
