/* ExtractImagePatches and ExtractVolumePatches: each window's elements become one pixel. */
#include "ops/array/strided_copy.h"
#include "ops/kernel_def.h"
#include "ops/window/patches.h"

enum { BLOCK_PIECES = 256 };

static tfrt_status prepare(tfrt_node *node, void *state) {
  tfrt_window *window = state;
  TFRT_TRY(tfrt_window_prepare(node, *(const int *)node->config, window));
  TFRT_TRY(tfrt_window_read(node, window, TFRT_WINDOW_SIZES, "ksizes"));
  TFRT_TRY(tfrt_window_read(node, window, TFRT_WINDOW_STRIDES, "strides"));
  if (window->spatial_rank == 3) return NULL;
  return tfrt_window_read(node, window, TFRT_WINDOW_DILATIONS, "rates");
}

typedef struct {
  tfrt_patches patches;
  const void *image;
  char *out;
  size_t pixels, taps, block_pixels;
  const void **pieces;
} job;

static void copy_blocks(void *argument, size_t begin, size_t end, size_t participant) {
  const job *j = argument;
  const void **pieces = j->pieces + participant * j->block_pixels * j->taps;
  size_t size = j->patches.pixel_size;
  for (size_t block = begin; block < end; block++) {
    size_t first = block * j->block_pixels, count = TFRT_MIN(j->block_pixels, j->pixels - first);
    j->patches.source.find(&j->patches.source, j->image, first, count, NULL, pieces);
    char *out = j->out + first * j->taps * size;
    for (size_t i = 0; i < count; i++) {
      for (size_t tap = 0; tap < j->taps; tap++, out += size) {
        memcpy(out, pieces[tap * count + i], size);
      }
    }
  }
}

static tfrt_status run(const void *state, tfrt_context *context) {
  tfrt_window window = *(const tfrt_window *)state;
  const tfrt_tensor *image = tfrt_input(context, 0);
  TFRT_TRY(tfrt_window_place(&window, image->rank, image->dims));
  const int64_t patch[] = {window.axes[0].size, window.axes[1].size, window.axes[2].size,
                           window.channels};
  int64_t patch_size;
  TFRT_TRY(tfrt_dims_count(TFRT_COUNT_OF(patch), patch, &patch_size));
  tfrt_shape shape;
  tfrt_window_output_shape(&window, patch_size, &shape);
  tfrt_tensor *output;
  TFRT_TRY(tfrt_output(context, 0, image->dtype, shape.rank, shape.dims, &output));
  if (!output->count) return NULL;

  job j = {.image = image->data,
           .out = output->data,
           .pixels = tfrt_window_output_pixels(&window),
           .taps = tfrt_window_taps(&window)};
  j.block_pixels = TFRT_DIVIDE_UP(BLOCK_PIECES, j.taps);
  TFRT_TRY(tfrt_patches_init(context, &window, tfrt_element_size(image->dtype),
                             (size_t)window.channels, false, &j.patches));
  TFRT_TRY(TFRT_SCRATCH(context, j.pieces, tfrt_kernel_width(context) * j.block_pixels * j.taps));
  double piece_ns = 3 + (double)j.patches.pixel_size * TFRT_BYTE_NS;
  tfrt_kernel_parallel_for(context, TFRT_DIVIDE_UP(j.pixels, j.block_pixels),
                           (double)(j.block_pixels * j.taps) * piece_ns, copy_blocks, &j);
  return NULL;
}

static const int planar = 2, volumetric = 3;

const tfrt_kernel_def tfrt_patch_kernels[] = {
    {.op = "ExtractImagePatches",
     .dtypes = TFRT_NUMBER_TYPES | TFRT_ONLY(TFRT_BOOL),
     .state_size = sizeof(tfrt_window),
     .prepare = prepare,
     .config = &planar,
     .run = run},
    {.op = "ExtractVolumePatches",
     .dtypes = TFRT_REAL_TYPES,
     .state_size = sizeof(tfrt_window),
     .prepare = prepare,
     .config = &volumetric,
     .run = run},
    {0},
};
