/* Putting a model's names, which may be any bytes, between the quotes of another format. */
#pragma once

#include "base/text.h"

typedef enum { TFRT_QUOTE_JSON, TFRT_QUOTE_DOT, TFRT_QUOTE_PROMETHEUS } tfrt_quoting;

/* Adds no quotes itself. What the format cannot hold, such as bytes that are no UTF-8, becomes
 * U+FFFD. */
void tfrt_text_escape(tfrt_text *text, const char *name, tfrt_quoting format);
