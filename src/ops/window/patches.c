/* Finds the pieces of an image that each window covers. */
#include "ops/window/patches.h"

/* The pieces at one place of the window, for neighbouring pixels of one output row. */
typedef struct {
  const char *row; /* Of the input. NULL in the padding. */
  int64_t x;       /* Where the first piece starts in it. */
  int64_t count;
  const void **pieces;
} piece_run;

/* A piece that reaches into the padding. One that is partly inside is built in `spare`. */
static const void *edge_piece(const tfrt_patches *patches, const char *row, int64_t x,
                              char **spare) {
  int64_t begin = TFRT_MAX(x, 0);
  int64_t end = TFRT_MIN(x + patches->joined, patches->window->axes[2].input);
  if (begin >= end) return patches->zeros;
  size_t pixel_size = patches->pixel_size, size = (size_t)patches->joined * pixel_size;
  char *piece = *spare;
  *spare += size;
  memset(piece, 0, size);
  memcpy(piece + (size_t)(begin - x) * pixel_size, row + (size_t)begin * pixel_size,
         (size_t)(end - begin) * pixel_size);
  return piece;
}

static void find_run(const tfrt_patches *patches, piece_run run, char **spare) {
  int64_t begin = 0, end = run.count;
  if (!run.row) {
    for (int64_t i = 0; i < end; i++) run.pieces[i] = patches->zeros;
    return;
  }
  const tfrt_window_axis *axis = &patches->window->axes[2];
  int64_t stride = axis->stride, last = axis->input - patches->joined;
  for (; begin < end && run.x + begin * stride < 0; begin++) {
    run.pieces[begin] = edge_piece(patches, run.row, run.x + begin * stride, spare);
  }
  for (; begin < end && run.x + (end - 1) * stride > last; end--) {
    run.pieces[end - 1] = edge_piece(patches, run.row, run.x + (end - 1) * stride, spare);
  }
  size_t offset = (size_t)(run.x + begin * stride) * patches->pixel_size;
  size_t step = (size_t)stride * patches->pixel_size;
  for (int64_t i = begin; i < end; i++, offset += step) run.pieces[i] = run.row + offset;
}

static void find(const tfrt_row_source *source, const void *image, size_t first, size_t count,
                 void *spare_memory, const void **out_pieces) {
  const tfrt_patches *patches = (const tfrt_patches *)source;
  const tfrt_window_axis *axes = patches->window->axes;
  size_t row_size = (size_t)axes[2].input * patches->pixel_size;
  char *spare = spare_memory;
  tfrt_pixel pixel = tfrt_window_pixel(patches->window, first);
  for (size_t done = 0; done < count;) {
    piece_run run = {.count = TFRT_MIN((int64_t)(count - done), axes[2].output - pixel.at[2]),
                     .pieces = out_pieces + done};
    for (int64_t tap_z = 0; tap_z < axes[0].size; tap_z++) {
      int64_t z = tfrt_window_tap(&axes[0], pixel.at[0], tap_z);
      for (int64_t tap_y = 0; tap_y < axes[1].size; tap_y++) {
        int64_t y = tfrt_window_tap(&axes[1], pixel.at[1], tap_y);
        run.row = NULL;
        if (z >= 0 && z < axes[0].input && y >= 0 && y < axes[1].input && row_size) {
          int64_t row = (pixel.image * axes[0].input + z) * axes[1].input + y;
          run.row = (const char *)image + (size_t)row * row_size;
        }
        for (int64_t tap_x = 0; tap_x < axes[2].size; tap_x += patches->joined) {
          run.x = tfrt_window_tap(&axes[2], pixel.at[2], tap_x);
          find_run(patches, run, &spare);
          run.pieces += count;
        }
      }
    }
    done += (size_t)run.count;
    tfrt_window_advance(patches->window, &pixel, run.count);
  }
}

tfrt_status tfrt_patches_init(tfrt_context *context, const tfrt_window *window, size_t element_size,
                              size_t channels, bool joins_taps, tfrt_patches *out_patches) {
  int64_t joined = joins_taps ? window->axes[2].size : 1;
  size_t piece_size = (size_t)joined * channels;
  void *zeros = tfrt_scratch(context, piece_size, element_size);
  if (!zeros) return tfrt_out_of_memory();
  *out_patches = (tfrt_patches){
      .source = {.piece_size = piece_size,
                 .spare_per_row = joined > 1 ? tfrt_window_taps(window) * channels : 0,
                 .find = find},
      .window = window,
      .pixel_size = (size_t)window->channels * element_size,
      .joined = joined,
      .zeros = memset(zeros, 0, piece_size * element_size)};
  return NULL;
}
