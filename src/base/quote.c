#include "base/quote.h"

#include <unistr.h>

enum { REPLACEMENT = 0xFFFD };

void tfrt_text_escape(tfrt_text *text, const char *name, tfrt_quoting format) {
  for (size_t left = strlen(name), size; left; name += size, left -= size) {
    ucs4_t code;
    size = (size_t)u8_mbtouc(&code, (const uint8_t *)name, left);
    if (code == '"' || code == '\\' || code == '\n') {
      tfrt_text_format(text, "\\%c", code == '\n' ? 'n' : (char)code);
    } else if (code < ' ' && format == TFRT_QUOTE_JSON) {
      tfrt_text_format(text, "\\u%04x", code);
    } else if (code < ' ' || code == REPLACEMENT) {
      tfrt_text_add(text, "\xEF\xBF\xBD");
    } else if (code == '&' && format == TFRT_QUOTE_DOT) {
      tfrt_text_add(text, "&amp;");
    } else {
      tfrt_text_append(text, name, size);
    }
  }
}
