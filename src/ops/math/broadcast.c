/* Broadcast shapes, and copies of stretched operands. */
#include "ops/math/broadcast.h"

/* Axes are counted from the innermost, and missing ones have size 1. */
static int64_t size_from_end(int rank, const int64_t *dims, int axis) {
  return axis < rank ? dims[rank - 1 - axis] : 1;
}

bool tfrt_broadcast_merge(tfrt_shape *shape, int rank, const int64_t *dims) {
  for (int axis = 0; axis < TFRT_MIN(rank, shape->rank); axis++) {
    int64_t a = size_from_end(shape->rank, shape->dims, axis), b = size_from_end(rank, dims, axis);
    if (a != b && a != 1 && b != 1) return false;
  }
  int merged_rank = TFRT_MAX(rank, shape->rank);
  for (int axis = 0; axis < merged_rank; axis++) {
    int64_t size = size_from_end(shape->rank, shape->dims, axis);
    shape->dims[merged_rank - 1 - axis] = size == 1 ? size_from_end(rank, dims, axis) : size;
  }
  shape->rank = merged_rank;
  return true;
}

tfrt_status tfrt_broadcast_shape(tfrt_shape *shape, int rank, const int64_t *dims) {
  TFRT_REQUIRE(tfrt_broadcast_merge(shape, rank, dims),
               "incompatible shapes: %s and %s do not broadcast", TFRT_SHAPE_TEXT(shape),
               tfrt_dims_format(rank, dims).text);
  return NULL;
}

void tfrt_stretch_init(tfrt_stretch *stretch, int rank, const int64_t *dims, int result_rank,
                       const int64_t *result_dims) {
  stretch->rank = 0;
  stretch->inner_repeats = false;
  bool last_repeats = false;
  for (int axis = 0; axis < result_rank; axis++) {
    size_t size = (size_t)size_from_end(result_rank, result_dims, axis);
    if (size == 1) continue;
    bool repeats = size_from_end(rank, dims, axis) == 1;
    if (stretch->rank == 0) stretch->inner_repeats = repeats;
    if (stretch->rank == 0 || repeats != last_repeats) stretch->sizes[stretch->rank++] = 1;
    stretch->sizes[stretch->rank - 1] *= size;
    last_repeats = repeats;
  }
  if (stretch->rank == 0) stretch->sizes[stretch->rank++] = 1;
}

/* Writes `count` elements: each of `from` `times` times, but the first only `first_times`. */
static TFRT_ALWAYS_INLINE void repeat_each_sized(char *restrict to, const char *restrict from,
                                                 size_t size, size_t first_times, size_t times,
                                                 size_t count) {
  enum { CHUNK = 16 };
  for (size_t run = first_times; count; run = times, from += size) {
    run = TFRT_MIN(run, count);
    char chunk[CHUNK];
    for (size_t i = 0; i < CHUNK; i += size) memcpy(chunk + i, from, size);
    /* A whole chunk may spill past this run, but not past the last: the next one overwrites it. */
    size_t done = 0;
    for (; done < run * size && done + CHUNK <= count * size; done += CHUNK) {
      memcpy(to + done, chunk, CHUNK);
    }
    for (; done < run * size; done += size) memcpy(to + done, from, size);
    to += run * size;
    count -= run;
  }
}

static void repeat_each(char *to, const char *from, size_t size, size_t first_times, size_t times,
                        size_t count) {
  switch (size) {
    case 1: repeat_each_sized(to, from, 1, first_times, times, count); break;
    case 2: repeat_each_sized(to, from, 2, first_times, times, count); break;
    case 4: repeat_each_sized(to, from, 4, first_times, times, count); break;
    case 8: repeat_each_sized(to, from, 8, first_times, times, count); break;
    default: repeat_each_sized(to, from, 16, first_times, times, count); break;
  }
}

void tfrt_repeat_element(void *output, const void *element, size_t element_size, size_t count) {
  repeat_each(output, element, element_size, count, count, count);
}

/* Writes `size` bytes of a row that repeats without end, from its byte `phase` on. */
static void repeat_row(char *to, const char *row, size_t row_size, size_t phase, size_t size) {
  size_t done = TFRT_MIN(size, row_size - phase);
  memcpy(to, row + phase, done);
  if (phase && done < size) memcpy(to + done, row, TFRT_MIN(size - done, phase));
  for (done = row_size; done < size; done *= 2) memcpy(to + done, to, TFRT_MIN(done, size - done));
}

const void *tfrt_stretch_read(const tfrt_stretch *stretch, const void *data, size_t element_size,
                              size_t position, size_t count, void *buffer) {
  size_t row = stretch->sizes[0], plane = stretch->rank > 1 ? row * stretch->sizes[1] : row;
  for (char *to = buffer; count;) {
    const char *from = (const char *)data + tfrt_stretch_offset(stretch, position) * element_size;
    size_t run = tfrt_stretch_run(stretch, position);
    if (to == buffer && !stretch->inner_repeats && run >= count) return from;
    size_t part = stretch->rank > 2 ? TFRT_MIN(count, plane - position % plane) : count;
    if (stretch->inner_repeats) {
      repeat_each(to, from, element_size, run, row, part);
    } else {
      size_t phase = (row - run) * element_size;
      repeat_row(to, from - phase, row * element_size, phase, part * element_size);
    }
    to += part * element_size;
    position += part;
    count -= part;
  }
  return buffer;
}
