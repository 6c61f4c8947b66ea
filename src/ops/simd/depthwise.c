#include "ops/simd/depthwise.h"

#include "ops/simd/tile.h"

enum { GATHER_VECTORS = 2, MOST_WIDTH = 7 };

/* The part of an epilogue that is applied in the registers. */
typedef struct {
  const float *scale, *bias;
  clamp_bounds bounds;
} finish;

static bool needs_second_pass(const tfrt_epilogue *epilogue) {
  return epilogue->addend || epilogue->activation.kind > TFRT_ACTIVATION_CLAMP;
}

static finish finish_of(const tfrt_epilogue *epilogue) {
  static const tfrt_activation none;
  return (finish){epilogue->scale, epilogue->bias,
                  bounds_of(needs_second_pass(epilogue) ? &none : &epilogue->activation)};
}

static void apply_rest(const tfrt_epilogue *epilogue, const tfrt_depthwise_filter *filter,
                       size_t pixels, float *out) {
  if (!needs_second_pass(epilogue)) return;
  tfrt_epilogue rest = {.addend = epilogue->addend, .activation = epilogue->activation};
  apply_epilogue(&rest, out, filter->stride, pixels, filter->channels, out, filter->stride);
}

/* Stores `size` channels of each pixel. */
static TFRT_ALWAYS_INLINE void store_pixels(const finish *ending, const vf32 *sums, int pixels,
                                            size_t channel, size_t size, float *out,
                                            size_t stride) {
  vf32 scale = ending->scale ? vf32_load_some(ending->scale + channel, size) : vf32_splat(1);
  vf32 bias = ending->bias ? vf32_load_some(ending->bias + channel, size) : (vf32){0};
  UNROLLED for (int i = 0; i < pixels; i++) {
    vf32 y = vf32_clamp(add_product(bias, sums[i], scale), ending->bounds.low, ending->bounds.high);
    vf32_store_some(out + i * stride + channel, y, size);
  }
}

/* Gathering */

typedef struct {
  tfrt_depthwise_filter filter;
  size_t piece_stride;
  finish ending;
} gather_job;

static TFRT_ALWAYS_INLINE void gather_tile(const gather_job *job, const void *const *pieces,
                                           int pixels, size_t channel, int vectors, size_t size,
                                           float *out) {
  vf32 sums[GATHER_VECTORS][TFRT_GATHER_PIXELS];
  UNROLLED for (int v = 0; v < vectors; v++) {
    UNROLLED for (int i = 0; i < pixels; i++) sums[v][i] = (vf32){0};
  }
  for (size_t tap = 0; tap < job->filter.taps; tap++) {
    const float *weights = job->filter.weights + tap * job->filter.stride + channel;
    UNROLLED for (int i = 0; i < pixels; i++) {
      const float *x = (const float *)pieces[tap * job->piece_stride + i] + channel;
      UNROLLED for (int v = 0; v < vectors; v++) {
        sums[v][i] += vf32_load_some(x + v * size, size) * vf32_load_some(weights + v * size, size);
      }
    }
  }
  UNROLLED for (int v = 0; v < vectors; v++) {
    store_pixels(&job->ending, sums[v], pixels, channel + v * size, size, out, job->filter.stride);
  }
}

static TFRT_ALWAYS_INLINE void gather_pixels(const gather_job *job, const void *const *pieces,
                                             int pixels, float *out) {
  size_t channel = 0, channels = job->filter.channels, width = (size_t)GATHER_VECTORS * LANES;
  for (; channel + width <= channels; channel += width) {
    gather_tile(job, pieces, pixels, channel, GATHER_VECTORS, LANES, out);
  }
  for (; channel < channels; channel += LANES) {
    if (channels < LANES) {
      gather_tile(job, pieces, pixels, 0, 1, channels, out);
    } else { /* The last vector overlaps the one before it. */
      gather_tile(job, pieces, pixels, TFRT_MIN(channel, channels - LANES), 1, LANES, out);
    }
  }
}

static void gather(const void *const *pieces, size_t pixels, const tfrt_depthwise_filter *filter,
                   const tfrt_epilogue *epilogue, float *out) {
  const gather_job job = {*filter, pixels, finish_of(epilogue)};
  size_t i = 0;
  for (; i + TFRT_GATHER_PIXELS <= pixels; i += TFRT_GATHER_PIXELS) {
    gather_pixels(&job, pieces + i, TFRT_GATHER_PIXELS, out + i * filter->stride);
  }
  for (; i < pixels; i++) gather_pixels(&job, pieces + i, 1, out + i * filter->stride);
  apply_rest(epilogue, filter, pixels, out);
}

/* Sliding */

typedef struct {
  const tfrt_sliding_run *run;
  tfrt_depthwise_filter filter;
  finish ending;
  int width, step;
} slide_job;

static TFRT_ALWAYS_INLINE void slide_tile(const slide_job *job, ptrdiff_t start, int pixels,
                                          size_t channel, size_t size, float *out) {
  static const vf32 zeros;
  const tfrt_sliding_run *run = job->run;
  const int span = (pixels - 1) * job->step + job->width, edge = job->width / 2;
  const float *weights = job->filter.weights + channel;
  vf32 sums[TFRT_SLIDE_PIXELS], taps[MOST_WIDTH];
  UNROLLED for (int i = 0; i < pixels; i++) sums[i] = (vf32){0};
  for (size_t y = 0; y < run->height; y++) {
    UNROLLED for (int t = 0; t < job->width; t++, weights += job->filter.stride) {
      taps[t] = vf32_load_some(weights, size);
    }
    const float *row = run->rows[y] ? run->rows[y] + channel : (const float *)&zeros;
    size_t stride = run->rows[y] ? run->pixel_stride : 0, at = (size_t)start * stride;
    UNROLLED for (int x = 0; x < span; x++, at += stride) {
      bool is_inside = (x >= edge && x < span - edge) || (size_t)(start + x) < run->row_pixels;
      vf32 input = is_inside ? vf32_load_some(row + at, size) : zeros;
      __asm__("" : "+r"(at)); /* One offset, not one for each column. */
      UNROLLED for (int t = 0; t < job->width; t++) {
        int i = (x - t) / job->step;
        if (x >= t && i * job->step == x - t && i < pixels)
          sums[i] = add_product(sums[i], input, taps[t]);
      }
    }
  }
  store_pixels(&job->ending, sums, pixels, channel, size, out, job->filter.stride);
}

/* Takes as many tiles of that size as there are from pixel `*done` on. */
static TFRT_ALWAYS_INLINE void slide_tiles(const slide_job *job, int pixels, size_t *done,
                                           float *out) {
  size_t last = job->filter.channels - LANES;
  for (; *done + pixels <= job->run->count; *done += pixels) {
    ptrdiff_t start = job->run->start + (ptrdiff_t)*done * job->step;
    /* The last vector overlaps the one before it. */
    for (size_t channel = 0; channel < job->filter.channels; channel += LANES) {
      /* The input is in the cache, or comes in order. The next tile's output may be neither. */
      if (pixels == TFRT_SLIDE_PIXELS && channel * sizeof(float) % TFRT_CACHE_LINE == 0) {
        UNROLLED for (int i = 0; i < pixels; i++) {
          prefetch(out, ((*done + pixels + i) * job->filter.stride + channel) * sizeof(float));
        }
      }
      slide_tile(job, start, pixels, TFRT_MIN(channel, last), LANES,
                 out + *done * job->filter.stride);
    }
  }
}

static TFRT_ALWAYS_INLINE void slide(int width, int step, const tfrt_sliding_run *run,
                                     const tfrt_depthwise_filter *filter,
                                     const tfrt_epilogue *epilogue, float *out) {
  const slide_job job = {run, *filter, finish_of(epilogue), width, step};
  size_t done = 0;
  if (filter->channels >= LANES) {
    slide_tiles(&job, TFRT_SLIDE_PIXELS, &done, out);
    slide_tiles(&job, 4, &done, out);
    slide_tiles(&job, 1, &done, out);
  }
  for (; done < run->count; done++) {
    slide_tile(&job, run->start + (ptrdiff_t)done * step, 1, 0, filter->channels,
               out + done * filter->stride);
  }
  apply_rest(epilogue, filter, run->count, out);
}

/* As X(width, step). */
#define SLIDES(X) X(3, 1) X(3, 2) X(5, 1) X(5, 2) X(7, 1)

#define DEFINE_SLIDE(width, step)                                                    \
  static void slide_##width##_by_##step(const tfrt_sliding_run *run,                 \
                                        const tfrt_depthwise_filter *filter,         \
                                        const tfrt_epilogue *epilogue, float *out) { \
    slide(width, step, run, filter, epilogue, out);                                  \
  }
SLIDES(DEFINE_SLIDE)

static tfrt_slide_fn *find_slide(int64_t width, int64_t step) {
#define TRY_SLIDE(w, s) \
  if (width == (w) && step == (s)) return slide_##w##_by_##s;
  SLIDES(TRY_SLIDE)
  return NULL;
}

const tfrt_depthwise_table TFRT_ISA_NAME(tfrt_depthwise_loops) = {.gather = gather,
                                                                  .find_slide = find_slide};
