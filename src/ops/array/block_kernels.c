/* Ops that move blocks of pixels between the spatial axes and the depth or the batch. */
#include <inttypes.h>

#include "ops/array/elements.h"
#include "ops/array/strided_copy.h"
#include "ops/prepare.h"

typedef struct {
  int64_t block;
  bool is_nchw, to_depth;
} depth_blocks;

static tfrt_status depth_blocks_prepare(tfrt_node *node, void *state) {
  static const char *const formats[] = {"NHWC", "NCHW", "NCHW_VECT_C", NULL};
  int format = tfrt_node_choice(node, "data_format", formats);
  int64_t block = tfrt_node_int(node, "block_size");
  *(depth_blocks *)state = (depth_blocks){block, format == 1, node->config != NULL};
  if (format == 2) return tfrt_status_create(TFRT_UNIMPLEMENTED, "NCHW_VECT_C is for GPUs");
  TFRT_REQUIRE(block > 1 && block <= INT32_MAX, "block_size must be 2 or more, but is %" PRId64,
               block);
  return NULL;
}

static tfrt_status depth_blocks_run(const void *state, tfrt_context *context) {
  const depth_blocks *op = state;
  const tfrt_tensor *input = tfrt_input(context, 0);
  TFRT_REQUIRE_RANK(input, 4, "the input");
  int depth = op->is_nchw ? 1 : 3, height = op->is_nchw ? 2 : 1, width = height + 1;
  int64_t b = op->block, dims[4] = {input->dims[0]};
  /* The sizes of the grid of blocks, and the depth of one pixel. */
  int64_t n = dims[0], h = input->dims[height], w = input->dims[width], c = input->dims[depth];
  bool fits;
  if (op->to_depth) {
    fits = h % b == 0 && w % b == 0 && !__builtin_mul_overflow(c, b * b, &dims[depth]);
    dims[height] = h /= b;
    dims[width] = w /= b;
  } else {
    fits = c % (b * b) == 0 && !__builtin_mul_overflow(h, b, &dims[height]) &&
           !__builtin_mul_overflow(w, b, &dims[width]);
    dims[depth] = c /= b * b;
  }
  TFRT_REQUIRE(fits, "shape %s does not divide into blocks of %" PRId64 " by %" PRId64,
               TFRT_SHAPE_TEXT(input), b, b);
  tfrt_tensor *result;
  TFRT_TRY(tfrt_output(context, 0, input->dtype, 4, dims, &result));
  if (!result->count) return NULL;
  const struct {
    int64_t dims[6];
    int order[6];
  } layouts[2][2] = {
      {{{n, h, w, b, b, c}, {0, 1, 3, 2, 4, 5}}, {{n, h, b, w, b, c}, {0, 1, 3, 2, 4, 5}}},
      {{{n, b, b, c, h, w}, {0, 3, 4, 1, 5, 2}}, {{n, c, h, b, w, b}, {0, 3, 5, 1, 2, 4}}},
  };
  tfrt_transpose(context, result->data, input->data, tfrt_element_size(input->dtype), 6,
                 layouts[op->is_nchw][op->to_depth].dims, layouts[op->is_nchw][op->to_depth].order);
  return NULL;
}

/* For each spatial axis, its block size and its margins: the padding or the cropping. */
typedef struct {
  tfrt_shape block;
  int64_t before[TFRT_MAX_RANK], margins[TFRT_MAX_RANK];
  int64_t volume; /* Pixels in a block. */
} batch_grid;

/* `block_size` is the attribute of the ops for images, and NULL for the others. */
static tfrt_status read_grid(const tfrt_context *context, const int64_t *block_size,
                             batch_grid *grid) {
  const tfrt_tensor *input = tfrt_input(context, 0);
  const tfrt_tensor *margins = tfrt_input(context, tfrt_input_count(context) - 1);
  if (block_size) {
    TFRT_REQUIRE_RANK(input, 4, "the input");
    grid->block = (tfrt_shape){2, {*block_size, *block_size}};
  } else {
    TFRT_REQUIRE_RANK(tfrt_input(context, 1), 1, "block_shape");
    TFRT_TRY(tfrt_tensor_to_shape(tfrt_input(context, 1), "block_shape", &grid->block));
  }
  int rank = grid->block.rank;
  TFRT_TRY(tfrt_dims_count(rank, grid->block.dims, &grid->volume));
  TFRT_REQUIRE(grid->volume > 0 && rank < input->rank, "blocks of %s do not suit shape %s",
               TFRT_SHAPE_TEXT(&grid->block), TFRT_SHAPE_TEXT(input));
  TFRT_REQUIRE(margins->rank == 2 && margins->dims[0] == rank && margins->dims[1] == 2,
               "the paddings or crops must have shape [%d,2], but have shape %s", rank,
               TFRT_SHAPE_TEXT(margins));
  for (int64_t i = 0; i < rank; i++) {
    int64_t before = grid->before[i] = tfrt_tensor_int_at(margins, 2 * i);
    int64_t after = tfrt_tensor_int_at(margins, 2 * i + 1);
    TFRT_REQUIRE(
        before >= 0 && after >= 0 && !__builtin_add_overflow(before, after, &grid->margins[i]),
        "cannot pad or crop axis %" PRId64 " by %" PRId64 " and %" PRId64, i + 1, before, after);
  }
  return NULL;
}

/* How many of offset, offset + block, ... are below `limit`. */
static int64_t count_below(int64_t limit, int64_t offset, int64_t block) {
  return limit > offset ? (limit - offset - 1) / block + 1 : 0;
}

/* One strided copy for each pixel of a block. */
static void move_blocks(const tfrt_context *context, const batch_grid *grid,
                        const tfrt_tensor *space, const tfrt_tensor *batch, bool to_batch) {
  if (!space->count) return;
  int rank = space->rank;
  tfrt_copy_axis in_space[TFRT_MAX_RANK], in_batch[TFRT_MAX_RANK], axes[TFRT_MAX_RANK];
  tfrt_dense_axes(rank, space->dims, in_space);
  tfrt_dense_axes(rank, batch->dims, in_batch);
  for (int64_t pixel = 0; pixel < grid->volume; pixel++) {
    int64_t space_first = 0, batch_first = pixel * (batch->count / grid->volume), rest = pixel;
    for (int i = rank; i-- > 0;) {
      int64_t count = space->dims[i], space_step = in_space[i].to_step;
      int64_t batch_step = in_batch[i].to_step;
      if (i > 0 && i <= grid->block.rank) {
        int64_t block = grid->block.dims[i - 1], before = grid->before[i - 1];
        int64_t offset = rest % block, skipped = count_below(before, offset, block);
        rest /= block;
        count = count_below(before + count, offset, block) - skipped;
        if (count > 0) space_first += (skipped * block + offset - before) * space_step;
        if (count > 0) batch_first += skipped * batch_step;
        if (count > 1) space_step *= block;
      }
      axes[i] = to_batch ? (tfrt_copy_axis){count, batch_step, space_step}
                         : (tfrt_copy_axis){count, space_step, batch_step};
    }
    char *spread = tfrt_element_at(space, space_first),
         *packed = tfrt_element_at(batch, batch_first);
    tfrt_strided_copy(context, to_batch ? packed : spread, to_batch ? spread : packed,
                      tfrt_element_size(space->dtype), rank, axes);
  }
}

static tfrt_status space_to_batch_run(const void *state, tfrt_context *context) {
  const tfrt_tensor *input = tfrt_input(context, 0);
  batch_grid grid;
  TFRT_TRY(read_grid(context, state, &grid));
  tfrt_shape shape;
  tfrt_tensor_get_shape(input, &shape);
  bool fits = !__builtin_mul_overflow(input->dims[0], grid.volume, &shape.dims[0]);
  for (int i = 0; i < grid.block.rank; i++) {
    int64_t padded;
    fits &= !__builtin_add_overflow(input->dims[i + 1], grid.margins[i], &padded);
    fits &= padded % grid.block.dims[i] == 0;
    shape.dims[i + 1] = padded / grid.block.dims[i];
  }
  TFRT_REQUIRE(fits, "shape %s, once padded, does not divide into blocks of %s",
               TFRT_SHAPE_TEXT(input), TFRT_SHAPE_TEXT(&grid.block));
  tfrt_tensor *result;
  TFRT_TRY(tfrt_output(context, 0, input->dtype, shape.rank, shape.dims, &result));
  if (result->count > input->count) tfrt_fill_tensor(context, result, &tfrt_zero_element);
  move_blocks(context, &grid, input, result, true);
  return NULL;
}

static tfrt_status batch_to_space_run(const void *state, tfrt_context *context) {
  const tfrt_tensor *input = tfrt_input(context, 0);
  batch_grid grid;
  TFRT_TRY(read_grid(context, state, &grid));
  TFRT_REQUIRE(input->dims[0] % grid.volume == 0,
               "the batch of shape %s does not divide into blocks of %s", TFRT_SHAPE_TEXT(input),
               TFRT_SHAPE_TEXT(&grid.block));
  tfrt_shape shape;
  tfrt_tensor_get_shape(input, &shape);
  shape.dims[0] = input->dims[0] / grid.volume;
  for (int i = 0; i < grid.block.rank; i++) {
    int64_t whole;
    TFRT_REQUIRE(!__builtin_mul_overflow(input->dims[i + 1], grid.block.dims[i], &whole) &&
                     whole >= grid.margins[i],
                 "cannot crop %" PRId64 " from axis %d of shape %s in blocks of %s",
                 grid.margins[i], i + 1, TFRT_SHAPE_TEXT(input), TFRT_SHAPE_TEXT(&grid.block));
    shape.dims[i + 1] = whole - grid.margins[i];
  }
  tfrt_tensor *result;
  TFRT_TRY(tfrt_output(context, 0, input->dtype, shape.rank, shape.dims, &result));
  move_blocks(context, &grid, result, input, false);
  return NULL;
}

const tfrt_kernel_def tfrt_block_kernels[] = {
    {.op = "SpaceToDepth", .config = "to depth", TFRT_KERNEL_OF(depth_blocks)},
    {.op = "DepthToSpace", TFRT_KERNEL_OF(depth_blocks)},
    {.op = "SpaceToBatch", TFRT_INT_ATTR_STATE("block_size"), .run = space_to_batch_run},
    {.op = "SpaceToBatchND", .run = space_to_batch_run},
    {.op = "BatchToSpace", TFRT_INT_ATTR_STATE("block_size"), .run = batch_to_space_run},
    {.op = "BatchToSpaceND", .run = batch_to_space_run},
    {0},
};
