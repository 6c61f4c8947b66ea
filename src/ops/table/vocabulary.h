/* Reading a table's entries from the text of a vocabulary file. */
#pragma once

#include "resources/table_contents.h"

/* What an index stands for, when it is not a field's number. */
enum { TFRT_WHOLE_LINE = -2, TFRT_LINE_NUMBER = -1 };

typedef struct {
  int64_t key_index, value_index;
  int64_t line_count; /* -1 for all of them. */
  int64_t offset;
  tfrt_bytes delimiter;
} tfrt_vocabulary_format;

/* Fails if no file in that format could fill a table with that layout. */
tfrt_status tfrt_vocabulary_check(const tfrt_vocabulary_format *format,
                                  const tfrt_table_layout *layout);

/* Adds the lines of `text`, which has a NUL after it, to unpublished contents. An error names
 * `path` and the line. */
tfrt_status tfrt_vocabulary_read(const tfrt_vocabulary_format *format, const char *path,
                                 tfrt_bytes text, tfrt_table_contents *contents);
