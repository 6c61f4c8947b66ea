#include "base/text.h"

#include <locale.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

/* glibc keeps this one in static storage: it cannot fail, and needs no freeing. */
static locale_t c_locale(void) { return newlocale(LC_ALL_MASK, "C", (locale_t)0); }

double tfrt_strtod(const char *text, char **out_end) { return strtod_l(text, out_end, c_locale()); }
float tfrt_strtof(const char *text, char **out_end) { return strtof_l(text, out_end, c_locale()); }

static int format_in_c_locale(char *buffer, size_t size, const char *format, va_list arguments) {
  locale_t hosts = uselocale(c_locale());
  int length = vsnprintf(buffer, size, format, arguments);
  uselocale(hosts);
  return length;
}

int tfrt_snprintf(char *buffer, size_t size, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  int length = format_in_c_locale(buffer, size, format, arguments);
  va_end(arguments);
  return length;
}

void tfrt_text_deinit(tfrt_text *text) {
  tfrt_free(text->data);
  *text = tfrt_text_make(text->memory);
}

/* Makes room for `size` more bytes and a NUL. */
static bool reserve(tfrt_text *text, size_t size) {
  if (text->failed || size < text->capacity - text->size) return !text->failed;
  size_t capacity = TFRT_MAX(text->capacity * 2, text->size + size + 64);
  char *data = tfrt_allocate(text->memory, capacity, 1);
  text->failed = !data;
  if (!data) return false;
  tfrt_copy(data, text->data, text->size);
  data[text->size] = '\0';
  tfrt_free(text->data);
  text->data = data;
  text->capacity = capacity;
  return true;
}

void tfrt_text_append(tfrt_text *text, const void *data, size_t size) {
  if (!reserve(text, size)) return;
  tfrt_copy(text->data + text->size, data, size);
  text->size += size;
  text->data[text->size] = '\0';
}

void tfrt_text_add(tfrt_text *text, const char *string) {
  tfrt_text_append(text, string, strlen(string));
}

void tfrt_text_format(tfrt_text *text, const char *format, ...) {
  for (int length = 0; length >= 0 && reserve(text, (size_t)length);) {
    size_t room = text->capacity - text->size;
    va_list arguments;
    va_start(arguments, format);
    length = format_in_c_locale(text->data + text->size, room, format, arguments);
    va_end(arguments);
    if (length >= 0 && (size_t)length < room) {
      text->size += (size_t)length;
      return;
    }
  }
  text->failed = true;
}

const char *tfrt_text_string(const tfrt_text *text) { return text->data ? text->data : ""; }
