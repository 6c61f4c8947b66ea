/* A growing text. Failure to grow is remembered, so a writer checks once, at the end. */
#pragma once

#include "base/bytes.h"
#include "base/memory.h"

typedef struct {
  tfrt_memory *memory;
  char *data;
  size_t size, capacity;
  bool failed;
} tfrt_text;

static inline tfrt_text tfrt_text_make(tfrt_memory *memory) {
  return (tfrt_text){.memory = memory};
}
void tfrt_text_deinit(tfrt_text *text);

void tfrt_text_append(tfrt_text *text, const void *data, size_t size);
void tfrt_text_add(tfrt_text *text, const char *string);

/* Formats in the C locale. */
void tfrt_text_format(tfrt_text *text, const char *format, ...) TFRT_PRINTF(2);

/* What has been written, with a NUL after it. Never NULL. */
const char *tfrt_text_string(const tfrt_text *text);

static inline tfrt_status tfrt_text_status(const tfrt_text *text) {
  return text->failed ? tfrt_out_of_memory() : NULL;
}

/* Numbers that do not depend on the host's locale. */
double tfrt_strtod(const char *text, char **out_end);
float tfrt_strtof(const char *text, char **out_end);
int tfrt_snprintf(char *buffer, size_t size, const char *format, ...) TFRT_PRINTF(3);
