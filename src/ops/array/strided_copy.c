/* A strided copy is simplified to the fewest loops. Its two innermost form a plane, which is cut
 * into tiles that fit the cache; threads share the tiles of all the planes. */
#include "ops/array/strided_copy.h"

#include <stdlib.h>

#include "ops/array/elements.h"

/* Runs of bytes */

typedef struct {
  char *to;
  const char *from;
  size_t size;
} byte_run;

static void copy_run_tiles(void *argument, size_t begin, size_t end, size_t participant) {
  (void)participant;
  const byte_run *run = argument;
  size_t first = begin * TFRT_COPY_TILE_BYTES;
  memcpy(run->to + first, run->from + first,
         TFRT_MIN(end * TFRT_COPY_TILE_BYTES, run->size) - first);
}

static void run_in_tiles(const tfrt_context *context, byte_run *run, tfrt_range_fn *body) {
  if (run->size <= TFRT_COPY_TILE_BYTES) {
    body(run, 0, 1, 0);
    return;
  }
  tfrt_kernel_parallel_for(context, TFRT_DIVIDE_UP(run->size, TFRT_COPY_TILE_BYTES),
                           TFRT_COPY_TILE_BYTES * TFRT_BYTE_NS, body, run);
}

void tfrt_parallel_copy(const tfrt_context *context, void *to, const void *from, size_t size) {
  if (size) run_in_tiles(context, &(byte_run){to, from, size}, copy_run_tiles);
}

/* The size of every element divides this. */
enum { PATTERN_BYTES = 16 };

/* Here `from` is the pattern. */
static void fill_run_tiles(void *argument, size_t begin, size_t end, size_t participant) {
  (void)participant;
  const byte_run *run = argument;
  char *to = run->to + begin * TFRT_COPY_TILE_BYTES;
  size_t size = TFRT_MIN(end * TFRT_COPY_TILE_BYTES, run->size) - begin * TFRT_COPY_TILE_BYTES;
  char pattern[PATTERN_BYTES];
  memcpy(pattern, run->from, PATTERN_BYTES);
  if (size > 256 && memcmp(pattern, pattern + 1, PATTERN_BYTES - 1) == 0) {
    memset(to, pattern[0], size);
    return;
  }
  size_t done = 0;
#pragma GCC unroll 4
  for (; done + PATTERN_BYTES <= size; done += PATTERN_BYTES) {
    memcpy(to + done, pattern, PATTERN_BYTES);
  }
  tfrt_move(to + done, pattern, size % PATTERN_BYTES);
}

static TFRT_ALWAYS_INLINE void repeat(size_t size, char *restrict to, const char *restrict from,
                                      size_t count) {
  for (size_t i = 0; i < count; i++) tfrt_move(to + i * size, from, size);
}

static TFRT_ALWAYS_INLINE void make_pattern(size_t size, char *pattern, const char *element) {
  for (size_t i = 0; i + size <= PATTERN_BYTES; i += size) memcpy(pattern + i, element, size);
}

void tfrt_fill(const tfrt_context *context, void *to, const void *element, size_t element_size,
               size_t count) {
  if (!count) return;
  char pattern[PATTERN_BYTES];
  TFRT_CALL_BY_SIZE(make_pattern, element_size, pattern, element);
  run_in_tiles(context, &(byte_run){to, pattern, element_size * count}, fill_run_tiles);
}

/* Planes. From here on, steps count bytes, and what moves is a unit: one or more elements. */

static TFRT_ALWAYS_INLINE void copy_units(size_t unit, char *to, const char *from,
                                          tfrt_copy_axis rows, tfrt_copy_axis columns) {
  bool repeats = columns.from_step == 0 && columns.to_step == (int64_t)unit;
  for (int64_t row = 0; row < rows.count; row++) {
    char *out = to + row * rows.to_step;
    const char *in = from + row * rows.from_step;
    if (repeats) {
      repeat(unit, out, in, (size_t)columns.count);
      continue;
    }
    int64_t i = 0;
    for (; __builtin_constant_p(unit) && i + 4 <= columns.count; i += 4) {
#pragma GCC unroll 4
      for (int64_t j = i; j < i + 4; j++) {
        tfrt_move(out + j * columns.to_step, in + j * columns.from_step, unit);
      }
    }
    for (; i < columns.count; i++) {
      tfrt_move(out + i * columns.to_step, in + i * columns.from_step, unit);
    }
  }
}

static void copy_plane(size_t unit, char *to, const char *from, const tfrt_copy_axis *rows,
                       const tfrt_copy_axis *columns) {
  /* A very short inner loop costs more than writing out of order within a tile. */
  bool swaps = columns->count <= 4 && rows->count > columns->count;
  TFRT_CALL_BY_SIZE(copy_units, unit, to, from, swaps ? *columns : *rows, swaps ? *rows : *columns);
}

void tfrt_copy_rows(void *to, ptrdiff_t to_step, const void *from, ptrdiff_t from_step, size_t size,
                    size_t count) {
  copy_plane(size, to, from, &(tfrt_copy_axis){1, 0, 0},
             &(tfrt_copy_axis){(int64_t)count, to_step, from_step});
}

enum { VECTOR_BYTES = 16 };
typedef uint8_t bytes16 __attribute__((vector_size(VECTOR_BYTES)));
typedef uint16_t shorts8 __attribute__((vector_size(VECTOR_BYTES)));
typedef uint32_t words4 __attribute__((vector_size(VECTOR_BYTES)));

/* Interleaves the units of two vectors into two. */
static TFRT_ALWAYS_INLINE void zip(size_t unit, bytes16 a, bytes16 b, bytes16 *out) {
  if (unit == 1) {
    out[0] = __builtin_shufflevector(a, b, 0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
    out[1] =
        __builtin_shufflevector(a, b, 8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29, 14, 30, 15, 31);
  } else if (unit == 2) {
    out[0] = (bytes16)__builtin_shufflevector((shorts8)a, (shorts8)b, 0, 8, 1, 9, 2, 10, 3, 11);
    out[1] = (bytes16)__builtin_shufflevector((shorts8)a, (shorts8)b, 4, 12, 5, 13, 6, 14, 7, 15);
  } else {
    out[0] = (bytes16)__builtin_shufflevector((words4)a, (words4)b, 0, 4, 1, 5);
    out[1] = (bytes16)__builtin_shufflevector((words4)a, (words4)b, 2, 6, 3, 7);
  }
}

/* Transposes a square of one vector a side: zipping its halves log2(side) times does that. */
static TFRT_ALWAYS_INLINE void transpose_square(size_t unit, char *to, int64_t to_step,
                                                const char *from, int64_t from_step) {
  const int64_t side = VECTOR_BYTES / (int64_t)unit;
  bytes16 lines[VECTOR_BYTES], zipped[VECTOR_BYTES];
#pragma GCC unroll 16
  for (int64_t i = 0; i < side; i++) memcpy(&lines[i], from + i * from_step, VECTOR_BYTES);
#pragma GCC unroll 4
  for (int round = 0; round < __builtin_ctzll((uint64_t)side); round++) {
#pragma GCC unroll 8
    for (int64_t i = 0; i < side / 2; i++) zip(unit, lines[i], lines[i + side / 2], &zipped[2 * i]);
#pragma GCC unroll 16
    for (int64_t i = 0; i < side; i++) lines[i] = zipped[i];
  }
#pragma GCC unroll 16
  for (int64_t i = 0; i < side; i++) memcpy(to + i * to_step, &lines[i], VECTOR_BYTES);
}

/* The plane is at least a square in size. Its last squares overlap those before them. */
static TFRT_ALWAYS_INLINE void transpose_squares(size_t unit, char *to, const char *from,
                                                 tfrt_copy_axis rows, tfrt_copy_axis columns) {
  const int64_t side = VECTOR_BYTES / (int64_t)unit;
  for (int64_t i = 0; i < rows.count; i += side) {
    int64_t row = TFRT_MIN(i, rows.count - side);
    for (int64_t j = 0; j < columns.count; j += side) {
      int64_t column = TFRT_MIN(j, columns.count - side);
      transpose_square(unit, to + row * rows.to_step + column * (int64_t)unit, rows.to_step,
                       from + row * (int64_t)unit + column * columns.from_step, columns.from_step);
    }
  }
}

static void copy_tile(size_t unit, char *to, const char *from, const tfrt_copy_axis *rows,
                      const tfrt_copy_axis *columns) {
  bool has_squares = rows->from_step == (int64_t)unit && columns->to_step == (int64_t)unit &&
                     TFRT_MIN(rows->count, columns->count) * (int64_t)unit >= VECTOR_BYTES;
  switch (has_squares ? unit : 0) {
    case 1: transpose_squares(1, to, from, *rows, *columns); break;
    case 2: transpose_squares(2, to, from, *rows, *columns); break;
    case 4: transpose_squares(4, to, from, *rows, *columns); break;
    default: copy_plane(unit, to, from, rows, columns);
  }
}

/* Lines that are a multiple of this apart compete for a few places in the cache, so a transposing
 * tile would lose each before it had used it up. */
enum { CLASHING_BYTES = 1024 };

/* Reads the tile in order into a buffer, and transposes from there. */
static __attribute__((noinline)) void copy_tile_staged(size_t unit, char *to, const char *from,
                                                       const tfrt_copy_axis *rows,
                                                       const tfrt_copy_axis *columns) {
  _Alignas(TFRT_CACHE_LINE) char stage[TFRT_COPY_TILE_BYTES];
  int64_t line = rows->count * (int64_t)unit;
  tfrt_copy_rows(stage, line, from, columns->from_step, (size_t)line, (size_t)columns->count);
  copy_tile(unit, to, stage, rows, &(tfrt_copy_axis){columns->count, columns->to_step, line});
}

/* Whole copies */

/* Every loop that is kept runs at least twice, and all together fewer than 2^63 times. */
enum { MAX_LOOPS = 64 };

typedef struct {
  char *to;
  const char *from;
  size_t unit;
  int rank;
  tfrt_copy_axis loops[MAX_LOOPS]; /* The last two step from tile to tile. */
  tfrt_copy_axis rows, columns;    /* The whole plane. */
  int64_t tile_rows, tile_columns;
  bool is_staged;
} copy_job;

static void copy_tiles(void *argument, size_t begin, size_t end, size_t participant) {
  (void)participant;
  const copy_job *job = argument;
  const tfrt_copy_axis *loops = job->loops;
  int last = job->rank - 1;
  int64_t at[MAX_LOOPS], to = 0, from = 0, rest = (int64_t)begin;
  for (int i = last; i >= 0; i--) {
    at[i] = 0;
    if (!rest) continue;
    at[i] = rest % loops[i].count;
    rest /= loops[i].count;
    to += at[i] * loops[i].to_step;
    from += at[i] * loops[i].from_step;
  }
  tfrt_copy_axis rows = job->rows, columns = job->columns;
  for (size_t tile = begin; tile < end; tile++) {
    rows.count = TFRT_MIN(job->tile_rows, job->rows.count - at[last - 1] * job->tile_rows);
    columns.count = TFRT_MIN(job->tile_columns, job->columns.count - at[last] * job->tile_columns);
    (job->is_staged ? copy_tile_staged : copy_tile)(job->unit, job->to + to, job->from + from,
                                                    &rows, &columns);
    for (int i = last; i >= 0; i--) {
      to += loops[i].to_step;
      from += loops[i].from_step;
      if (++at[i] < loops[i].count) break;
      to -= at[i] * loops[i].to_step;
      from -= at[i] * loops[i].from_step;
      at[i] = 0;
    }
  }
}

/* Orders the loops as the destination lies in memory, joins those that are one, and takes a
 * contiguous innermost loop into the unit. Returns the bytes to copy. */
static size_t simplify(copy_job *job, int rank, const tfrt_copy_axis *axes) {
  for (int i = 0; i < rank; i++) {
    if (axes[i].count == 0) return 0;
  }
  tfrt_copy_axis *loops = job->loops;
  int64_t size = (int64_t)job->unit;
  size_t total = job->unit;
  int count = 0;
  for (int i = 0; i < rank; i++) {
    if (axes[i].count == 1) continue;
    tfrt_copy_axis loop = {axes[i].count, axes[i].to_step * size, axes[i].from_step * size};
    total *= (size_t)loop.count;
    int place = count++;
    for (; place > 0 && llabs(loops[place - 1].to_step) < llabs(loop.to_step); place--) {
      loops[place] = loops[place - 1];
    }
    loops[place] = loop;
  }
  int kept = 0;
  for (int i = 0; i < count; i++) {
    tfrt_copy_axis loop = loops[i];
    if (kept && loops[kept - 1].to_step == loop.count * loop.to_step &&
        loops[kept - 1].from_step == loop.count * loop.from_step) {
      loop.count *= loops[--kept].count;
    }
    loops[kept++] = loop;
  }
  if (kept && loops[kept - 1].to_step == size && loops[kept - 1].from_step == size) {
    job->unit *= (size_t)loops[--kept].count;
  }
  job->rank = kept;
  return total;
}

/* Takes the plane's two loops out of the job. Returns whether it transposes: its rows are then the
 * loop that reads in order, so that a tile uses all of each cache line that it touches. */
static bool choose_plane(copy_job *job) {
  tfrt_copy_axis *loops = job->loops;
  job->columns = loops[--job->rank];
  job->rows = (tfrt_copy_axis){1, 0, 0};
  if (!job->rank) return false;
  int chosen = job->rank - 1;
  bool transposes = false;
  for (int i = 0; i < job->rank && job->unit < TFRT_CACHE_LINE && job->columns.from_step; i++) {
    if (loops[i].from_step != (int64_t)job->unit) continue;
    chosen = i;
    transposes = true;
  }
  job->rows = loops[chosen];
  job->rank--;
  for (int i = chosen; i < job->rank; i++) loops[i] = loops[i + 1];
  return transposes;
}

static void add_tile_loop(copy_job *job, tfrt_copy_axis side, int64_t tile) {
  job->loops[job->rank++] =
      (tfrt_copy_axis){tile == side.count ? 1 : TFRT_DIVIDE_UP(side.count, tile),
                       side.to_step * tile, side.from_step * tile};
}

void tfrt_strided_copy(const tfrt_context *context, void *to, const void *from, size_t element_size,
                       int rank, const tfrt_copy_axis *axes) {
  copy_job job; /* Too large to zero for a small copy. */
  job.to = to;
  job.from = from;
  job.unit = element_size;
  size_t total = simplify(&job, rank, axes);
  if (!total) return;
  if (!job.rank) {
    tfrt_parallel_copy(context, to, from, total);
    return;
  }
  bool transposes = choose_plane(&job);
  bool is_small = total <= TFRT_COPY_TILE_BYTES;
  if (is_small && !job.rank) {
    copy_tile(job.unit, to, from, &job.rows, &job.columns);
    return;
  }

  job.is_staged = false;
  job.tile_rows = job.rows.count;
  job.tile_columns = job.columns.count;
  if (!is_small) {
    enum { TRANSPOSED_COLUMNS = 64, CACHE_WAYS = 8 };
    job.is_staged =
        transposes && job.columns.count > CACHE_WAYS && job.columns.from_step % CLASHING_BYTES == 0;
    int64_t units = TFRT_MAX(1, TFRT_COPY_TILE_BYTES / (int64_t)job.unit);
    int64_t columns = transposes ? TFRT_MAX(TRANSPOSED_COLUMNS, units / job.rows.count) : units;
    job.tile_columns = TFRT_MIN(job.columns.count, columns);
    job.tile_rows = TFRT_MIN(job.rows.count, TFRT_MAX(1, units / job.tile_columns));
  }
  add_tile_loop(&job, job.rows, job.tile_rows);
  add_tile_loop(&job, job.columns, job.tile_columns);
  size_t tiles = 1;
  for (int i = 0; i < job.rank; i++) tiles *= (size_t)job.loops[i].count;
  if (is_small) {
    copy_tiles(&job, 0, tiles, 0);
    return;
  }
  double unit_ns = 0.3 + (double)job.unit * TFRT_BYTE_NS;
  tfrt_kernel_parallel_for(context, tiles, (double)(job.tile_rows * job.tile_columns) * unit_ns,
                           copy_tiles, &job);
}

void tfrt_transpose(const tfrt_context *context, void *to, const void *from, size_t element_size,
                    int rank, const int64_t *dims, const int *order) {
  tfrt_copy_axis axes[TFRT_MAX_RANK];
  tfrt_dense_axes(rank, dims, axes);
  int64_t step = 1;
  for (int i = rank; i-- > 0; step *= dims[order[i]]) axes[order[i]].to_step = step;
  tfrt_strided_copy(context, to, from, element_size, rank, axes);
}

static bool broadcast_axes(const tfrt_tensor *to, const tfrt_tensor *from, tfrt_copy_axis *axes) {
  if (from->rank > to->rank) return false;
  tfrt_dense_axes(to->rank, to->dims, axes);
  int64_t step = 1;
  for (int i = to->rank - 1, j = from->rank - 1; i >= 0; i--, j--) {
    int64_t size = j < 0 ? 1 : from->dims[j];
    if (size != 1 && size != to->dims[i]) return false;
    axes[i].from_step = size == 1 ? 0 : step;
    step *= size;
  }
  return true;
}

tfrt_status tfrt_broadcast_into(const tfrt_context *context, tfrt_tensor *to,
                                const tfrt_tensor *from) {
  tfrt_copy_axis axes[TFRT_MAX_RANK];
  TFRT_REQUIRE(broadcast_axes(to, from, axes), "shape %s does not broadcast to %s",
               TFRT_SHAPE_TEXT(from), TFRT_SHAPE_TEXT(to));
  tfrt_strided_copy(context, to->data, from->data, tfrt_element_size(to->dtype), to->rank, axes);
  return NULL;
}
