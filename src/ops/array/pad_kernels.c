/* Ops that enlarge a tensor: by repeating it, or by giving it a border. */
#include <inttypes.h>

#include "ops/array/elements.h"
#include "ops/array/strided_copy.h"
#include "ops/array/taped_moves.h"
#include "ops/prepare.h"

/* Hands on the input if it has this shape already, and then leaves `out_result` NULL. */
static tfrt_status output_enlarged(tfrt_context *context, int rank, const int64_t *dims,
                                   tfrt_tensor **out_result) {
  const tfrt_tensor *input = tfrt_input(context, 0);
  if (!tfrt_dims_equal(rank, dims, input->rank, input->dims)) {
    return tfrt_output(context, 0, input->dtype, rank, dims, out_result);
  }
  *out_result = NULL;
  tfrt_output_forward(context, 0, 0);
  return NULL;
}

static tfrt_status broadcast_to_run(const void *state, tfrt_context *context) {
  (void)state;
  TFRT_REQUIRE_RANK(tfrt_input(context, 1), 1, "the shape");
  tfrt_shape shape;
  TFRT_TRY(tfrt_tensor_to_shape(tfrt_input(context, 1), "the shape", &shape));
  tfrt_tensor *result;
  TFRT_TRY(output_enlarged(context, shape.rank, shape.dims, &result));
  return result ? tfrt_broadcast_into(context, result, tfrt_input(context, 0)) : NULL;
}

static tfrt_status tile_run(const void *state, tfrt_context *context) {
  (void)state;
  const tfrt_tensor *input = tfrt_input(context, 0), *multiples = tfrt_input(context, 1);
  int rank = input->rank;
  TFRT_REQUIRE(multiples->rank == 1 && multiples->count == rank,
               "multiples must have a number for each axis of shape %s, but has shape %s",
               TFRT_SHAPE_TEXT(input), TFRT_SHAPE_TEXT(multiples));
  int64_t dims[TFRT_MAX_RANK];
  for (int i = 0; i < rank; i++) {
    int64_t times = tfrt_tensor_int_at(multiples, i);
    TFRT_REQUIRE(times >= 0 && !__builtin_mul_overflow(times, input->dims[i], &dims[i]),
                 "cannot repeat axis %d of shape %s %" PRId64 " times", i, TFRT_SHAPE_TEXT(input),
                 times);
  }
  tfrt_tensor *result;
  TFRT_TRY(output_enlarged(context, rank, dims, &result));
  if (!result || !result->count) return NULL;
  tfrt_copy_axis axes[2 * TFRT_MAX_RANK];
  int64_t to_step = 1, from_step = 1;
  for (size_t i = (size_t)rank; i-- > 0; to_step *= dims[i], from_step *= input->dims[i]) {
    axes[2 * i] =
        (tfrt_copy_axis){tfrt_tensor_int_at(multiples, (int64_t)i), to_step * input->dims[i], 0};
    axes[2 * i + 1] = (tfrt_copy_axis){input->dims[i], to_step, from_step};
  }
  tfrt_strided_copy(context, result->data, input->data, tfrt_element_size(input->dtype), 2 * rank,
                    axes);
  return NULL;
}

typedef struct {
  int64_t before[TFRT_MAX_RANK], after[TFRT_MAX_RANK], dims[TFRT_MAX_RANK];
} border;

static tfrt_status read_border(const tfrt_context *context, border *out) {
  const tfrt_tensor *input = tfrt_input(context, 0), *paddings = tfrt_input(context, 1);
  TFRT_REQUIRE(paddings->rank == 2 && paddings->dims[0] == input->rank && paddings->dims[1] == 2,
               "paddings must have shape [%d,2], but has shape %s", input->rank,
               TFRT_SHAPE_TEXT(paddings));
  for (int64_t i = 0; i < input->rank; i++) {
    int64_t before = out->before[i] = tfrt_tensor_int_at(paddings, 2 * i);
    int64_t after = out->after[i] = tfrt_tensor_int_at(paddings, 2 * i + 1);
    TFRT_REQUIRE(before >= 0 && after >= 0 &&
                     !__builtin_add_overflow(before, after, &out->dims[i]) &&
                     !__builtin_add_overflow(out->dims[i], input->dims[i], &out->dims[i]),
                 "cannot pad axis %" PRId64 " by %" PRId64 " and %" PRId64, i, before, after);
  }
  return NULL;
}

/* Copies the input, which is not empty, inside the border. Returns where it starts, and leaves its
 * box within the result in `axes`. */
static int64_t copy_inside(const tfrt_context *context, tfrt_tensor *result, const border *edges,
                           tfrt_copy_axis *axes) {
  const tfrt_tensor *input = tfrt_input(context, 0);
  tfrt_dense_axes(input->rank, input->dims, axes);
  int64_t first = 0, step = 1;
  for (int i = input->rank; i-- > 0; step *= result->dims[i]) {
    axes[i].to_step = step;
    first += edges->before[i] * step;
  }
  tfrt_strided_copy(context, tfrt_element_at(result, first), input->data,
                    tfrt_element_size(input->dtype), input->rank, axes);
  return first;
}

/* Copies the input, and grows its box to the whole result one axis at a time, innermost first. The
 * border is `value`; or if that is NULL, a mirror image that leaves out `skipped` edge elements. */
static void surround(const tfrt_context *context, tfrt_tensor *result, const border *edges,
                     const void *value, int64_t skipped) {
  tfrt_copy_axis axes[TFRT_MAX_RANK];
  int64_t first = copy_inside(context, result, edges, axes);
  int rank = result->rank;
  size_t size = tfrt_element_size(result->dtype);
  for (int i = 0; i < rank; i++) axes[i].from_step = value ? 0 : axes[i].to_step;
  for (int i = rank; i-- > 0;) {
    tfrt_copy_axis inside = axes[i];
    int64_t step = inside.to_step, before = edges->before[i], end = first + inside.count * step;
    if (before) {
      axes[i] = (tfrt_copy_axis){before, step, -inside.from_step};
      tfrt_strided_copy(
          context, tfrt_element_at(result, first - before * step),
          value ? value : tfrt_element_at(result, first + (before - 1 + skipped) * step), size,
          rank, axes);
    }
    if (edges->after[i]) {
      axes[i] = (tfrt_copy_axis){edges->after[i], step, -inside.from_step};
      tfrt_strided_copy(context, tfrt_element_at(result, end),
                        value ? value : tfrt_element_at(result, end - (1 + skipped) * step), size,
                        rank, axes);
    }
    axes[i] = (tfrt_copy_axis){result->dims[i], step, inside.from_step};
    first -= before * step;
  }
}

static tfrt_status pad_run(const void *state, tfrt_context *context) {
  (void)state;
  const tfrt_tensor *input = tfrt_input(context, 0);
  const void *value = &tfrt_zero_element;
  if (tfrt_input_count(context) > 2) {
    TFRT_REQUIRE_RANK(tfrt_input(context, 2), 0, "constant_values");
    value = tfrt_input(context, 2)->data;
  }
  border edges;
  TFRT_TRY(read_border(context, &edges));
  tfrt_tensor *result;
  TFRT_TRY(output_enlarged(context, input->rank, edges.dims, &result));
  if (!result) return NULL;
  if (tfrt_tensor_size(result) > TFRT_COPY_TILE_BYTES && input->count > result->count / 2) {
    surround(context, result, &edges, value, 0);
    return NULL;
  }
  /* Writing the inside twice costs less than finding the border. */
  tfrt_fill_tensor(context, result, value);
  tfrt_copy_axis axes[TFRT_MAX_RANK];
  if (input->count) copy_inside(context, result, &edges, axes);
  return NULL;
}

/* The edge elements that the mirror image leaves out. */
typedef int64_t mirror_pad;

static tfrt_status mirror_pad_prepare(tfrt_node *node, void *state) {
  static const char *const modes[] = {"SYMMETRIC", "REFLECT", NULL};
  *(mirror_pad *)state = tfrt_node_choice(node, "mode", modes);
  return NULL;
}

static tfrt_status mirror_pad_run(const void *state, tfrt_context *context) {
  int64_t skipped = *(const mirror_pad *)state;
  const tfrt_tensor *input = tfrt_input(context, 0);
  border edges;
  TFRT_TRY(read_border(context, &edges));
  for (int i = 0; i < input->rank; i++) {
    int64_t widest = TFRT_MAX(edges.before[i], edges.after[i]);
    TFRT_REQUIRE(widest <= input->dims[i] - skipped,
                 "axis %d of shape %s is too short to mirror %" PRId64 " elements", i,
                 TFRT_SHAPE_TEXT(input), widest);
  }
  tfrt_tensor *result;
  TFRT_TRY(output_enlarged(context, input->rank, edges.dims, &result));
  if (result && result->count) surround(context, result, &edges, NULL, skipped);
  return NULL;
}

const tfrt_kernel_def tfrt_pad_kernels[] = {
    {.op = "BroadcastTo", .run = broadcast_to_run, .tape = tfrt_tape_moves_first},
    {.op = "Tile", .run = tile_run, .tape = tfrt_tape_moves_first},
    {.op = "Pad", .run = pad_run, .tape = tfrt_tape_moves_first},
    {.op = "PadV2", .run = pad_run},
    {.op = "MirrorPad", TFRT_KERNEL_OF(mirror_pad), .tape = tfrt_tape_moves_first},
    {0},
};
