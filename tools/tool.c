/* Errors and memory for the tool. */
#include "tool.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int report(tfrt_status error, int exit_status) {
  fprintf(stderr, "tfrt-fallback: %s\n", tfrt_status_message(error));
  tfrt_status_release(error);
  return exit_status;
}

void *checked(void *allocation) {
  if (allocation) return allocation;
  fputs("tfrt-fallback: out of memory\n", stderr);
  exit(EXIT_CANNOT_RUN);
}

void *allocate(size_t count, size_t size) { return checked(calloc(count ? count : 1, size)); }

char *buffer_reserve(buffer *bytes, size_t extra) {
  if (bytes->capacity - bytes->size <= extra) {
    bytes->capacity = 2 * bytes->size + extra + 256;
    bytes->data = checked(realloc(bytes->data, bytes->capacity));
  }
  return bytes->data + bytes->size;
}

void buffer_append(buffer *bytes, const void *data, size_t size) {
  char *end = buffer_reserve(bytes, size);
  if (size) memcpy(end, data, size);
  end[size] = '\0';
  bytes->size += size;
}

void write_to_file(void *file, const char *text, size_t size) { fwrite(text, 1, size, file); }
