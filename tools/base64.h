/* Base64, for strings that are not text. */
#pragma once

#include <stdio.h>

#include "tool.h"

void base64_write(FILE *out, const char *bytes, size_t size);

/* Appends what `text` encodes, in either alphabet, padded or not. False if it is not base64. */
bool base64_decode(const char *text, size_t size, buffer *out_bytes);
