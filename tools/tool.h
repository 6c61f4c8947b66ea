/* What every file of the tool uses: errors, memory and the clock. */
#pragma once

#include <stdint.h>
#include <time.h>

#include "tfrt_fallback/tfrt_fallback.h"

enum { EXIT_OK = 0, EXIT_REQUEST_FAILED = 1, EXIT_CANNOT_RUN = 2 };

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define INVALID(...) tfrt_status_create(TFRT_INVALID_ARGUMENT, __VA_ARGS__)
#define TRY(expression)                \
  do {                                 \
    tfrt_status tried_ = (expression); \
    if (tried_) return tried_;         \
  } while (0)

/* Prints and releases an error, and returns `exit_status`. */
int report(tfrt_status error, int exit_status);

/* A tfrt_write_fn for a FILE. */
void write_to_file(void *file, const char *text, size_t size);

/* Without memory these end the program. `allocate` zeroes what it returns. */
void *checked(void *allocation) __attribute__((returns_nonnull));
void *allocate(size_t count, size_t size) __attribute__((returns_nonnull));

/* Bytes that grow, followed by a NUL once any were added. Zero is empty; free `data`. */
typedef struct {
  char *data;
  size_t size, capacity;
} buffer;

/* Makes room for `extra` more bytes and returns it, without changing the size. */
char *buffer_reserve(buffer *bytes, size_t extra);
void buffer_append(buffer *bytes, const void *data, size_t size);

static inline int64_t now_ns(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}
