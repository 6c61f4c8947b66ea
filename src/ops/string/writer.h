/* Builds strings, one after another, in a kernel's scratch memory. Failure to grow is remembered,
 * so a kernel checks once, at its end. */
#pragma once

#include "ops/kernel_def.h"

typedef struct {
  tfrt_context *context;
  char *start, *next, *end; /* The string being written is [start, next). */
  bool failed;
} tfrt_writer;

static inline tfrt_writer tfrt_writer_make(tfrt_context *context) {
  return (tfrt_writer){.context = context};
}

char *tfrt_writer_grow(tfrt_writer *writer, size_t size);

/* Room for `size` bytes, or NULL. Add those that are used to `next`. */
static inline char *tfrt_writer_reserve(tfrt_writer *writer, size_t size) {
  bool fits = size < (uintptr_t)writer->end - (uintptr_t)writer->next;
  return fits ? writer->next : tfrt_writer_grow(writer, size);
}

static inline void tfrt_writer_add(tfrt_writer *writer, tfrt_bytes bytes) {
  if (!bytes.size || !tfrt_writer_reserve(writer, bytes.size)) return;
  memcpy(writer->next, bytes.data, bytes.size);
  writer->next += bytes.size;
}

void tfrt_writer_add_integer(tfrt_writer *writer, int64_t value);

/* Ends the string, which lasts until the kernel ends, and starts the next. */
static inline tfrt_bytes tfrt_writer_take(tfrt_writer *writer) {
  tfrt_bytes string = {writer->start, (uintptr_t)writer->next - (uintptr_t)writer->start};
  writer->start = writer->next;
  return string;
}

static inline tfrt_status tfrt_writer_status(const tfrt_writer *writer) {
  return writer->failed ? tfrt_out_of_memory() : NULL;
}
