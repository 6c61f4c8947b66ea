/* Cuts a file or a pipe into the texts of requests: one a line, or each over many lines. */
#pragma once

#include "tool.h"

typedef struct {
  const char *name; /* For messages. */
  int descriptor;
  size_t file_size; /* 0 if unknown. */
  size_t bytes_read;
  bool ended;

  buffer bytes;
  size_t start;    /* Of the request being scanned. */
  size_t scanned;  /* All before this belongs to it. */
  size_t searched; /* No line ends between `scanned` and this. */
  size_t line, start_line;
  size_t depth;
  char last_mark; /* The last character outside strings and white space. */
} request_reader;

typedef struct {
  const char *data; /* Lives until the next read. NULL if there is no request. */
  size_t size;
  size_t line;
} request_text;

/* `path` may be "-". After a failure there is nothing to deinitialise. */
tfrt_status request_reader_init(request_reader *reader, const char *path);
void request_reader_deinit(request_reader *reader);

/* Gives the next request, which may be malformed. There is none at the end or, unless `may_wait`,
 * while the rest has yet to arrive. A failure concerns the whole file. */
tfrt_status request_reader_next(request_reader *reader, bool may_wait, request_text *out_text);

bool request_reader_finished(const request_reader *reader);

/* The part of the file that has been handed out, from 0 to 1, or -1 if its size is unknown. */
double request_reader_fraction(const request_reader *reader);
