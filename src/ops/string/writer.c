/* The writer's slow path. */
#include "ops/string/writer.h"

enum { SMALLEST_ROOM = 256, LARGEST_SPARE_ROOM = 1 << 16 };

/* Finished strings stay where they are; only the open one moves. */
char *tfrt_writer_grow(tfrt_writer *writer, size_t size) {
  size_t used = (uintptr_t)writer->next - (uintptr_t)writer->start;
  char *block = NULL;
  size_t capacity = 2 * used + size + TFRT_MIN(size, LARGEST_SPARE_ROOM) * 4 + SMALLEST_ROOM;
  if (!writer->failed && size < SIZE_MAX / 8) block = tfrt_scratch(writer->context, capacity, 1);
  if (!block) {
    writer->failed = true;
    return NULL;
  }
  tfrt_copy(block, writer->start, used);
  *writer = (tfrt_writer){writer->context, block, block + used, block + capacity, false};
  return writer->next;
}

void tfrt_writer_add_integer(tfrt_writer *writer, int64_t value) {
  char text[20], *first = text + sizeof text;
  uint64_t rest = value < 0 ? 0 - (uint64_t)value : (uint64_t)value;
  do {
    *--first = (char)('0' + rest % 10);
  } while (rest /= 10);
  if (value < 0) *--first = '-';
  tfrt_writer_add(writer, (tfrt_bytes){first, (size_t)(text + sizeof text - first)});
}
