/* Writes strings and tensors as JSON. Only one thread writes to a stream. */
#pragma once

#include <stdio.h>

#include "tool.h"

/* A JSON string, with U+FFFD for each byte that is not UTF-8. */
void write_text(FILE *out, const char *text);

/* A list such as [2, 3]. */
void write_dims(FILE *out, const int64_t *dims, size_t rank);

/* Nested lists. With `as_base64`, even strings that are text are written as {"b64": ...}. */
void write_nested(FILE *out, const tfrt_tensor *tensor, bool as_base64);

/* Likewise, one slice along the first axis. */
void write_row(FILE *out, const tfrt_tensor *tensor, size_t row, bool as_base64);

/* {"dtype": ..., "shape": ..., "values": ...} */
void write_typed(FILE *out, const tfrt_tensor *tensor);
