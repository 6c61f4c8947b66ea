/* Ops that put a tensor's elements in another order: permuting, reversing or rotating its axes. */
#include <inttypes.h>

#include "ops/array/elements.h"
#include "ops/array/strided_copy.h"
#include "ops/array/taped_moves.h"
#include "ops/prepare.h"

static void conjugate(tfrt_tensor *tensor) {
  for (int64_t i = 1; i < 2 * tensor->count; i += 2) {
    if (tensor->dtype == TFRT_COMPLEX64) {
      ((float *)tensor->data)[i] *= -1;
    } else {
      ((double *)tensor->data)[i] *= -1;
    }
  }
}

/* The state is not NULL for ConjugateTranspose. */
static tfrt_status transpose_run(const void *state, tfrt_context *context) {
  const tfrt_tensor *input = tfrt_input(context, 0), *perm = tfrt_input(context, 1);
  int rank = input->rank, order[TFRT_MAX_RANK], last_long_axis = -1;
  TFRT_REQUIRE(perm->rank == 1 && perm->count == rank,
               "perm must list the %d axes of shape %s, but has shape %s", rank,
               TFRT_SHAPE_TEXT(input), TFRT_SHAPE_TEXT(perm));
  int64_t dims[TFRT_MAX_RANK];
  uint64_t seen = 0;
  bool moves = false;
  for (int i = 0; i < rank; i++) {
    TFRT_TRY(tfrt_axis_normalize(tfrt_tensor_int_at(perm, i), rank, &order[i]));
    TFRT_REQUIRE(!(seen >> order[i] & 1), "perm names axis %d twice", order[i]);
    seen |= (uint64_t)1 << order[i];
    dims[i] = input->dims[order[i]];
    if (dims[i] == 1) continue;
    moves |= order[i] < last_long_axis;
    last_long_axis = order[i];
  }
  bool conjugates = state && tfrt_dtype_in(input->dtype, TFRT_COMPLEX_TYPES);
  if (!moves && !conjugates) return tfrt_output_reshaped(context, rank, dims);
  tfrt_tensor *result;
  TFRT_TRY(tfrt_output(context, 0, input->dtype, rank, dims, &result));
  tfrt_transpose(context, result->data, input->data, tfrt_element_size(input->dtype), rank,
                 input->dims, order);
  if (conjugates) conjugate(result);
  return NULL;
}

/* A new output with the first input's dtype and shape, which never shares its memory. */
static tfrt_status output_apart(tfrt_context *context, tfrt_tensor **out_result) {
  const tfrt_tensor *input = tfrt_input(context, 0);
  return tfrt_output(context, 0, input->dtype, input->rank, input->dims, out_result);
}

static tfrt_status output_reversed(tfrt_context *context, uint64_t reversed_axes) {
  const tfrt_tensor *input = tfrt_input(context, 0);
  tfrt_tensor *result;
  TFRT_TRY(output_apart(context, &result));
  if (!result->count) return NULL;
  tfrt_copy_axis axes[TFRT_MAX_RANK];
  tfrt_dense_axes(input->rank, input->dims, axes);
  int64_t first = 0;
  for (int i = 0; i < input->rank; i++) {
    if (!(reversed_axes >> i & 1)) continue;
    first += (axes[i].count - 1) * axes[i].from_step;
    axes[i].from_step *= -1;
  }
  tfrt_strided_copy(context, result->data, tfrt_element_at(input, first),
                    tfrt_element_size(input->dtype), input->rank, axes);
  return NULL;
}

static tfrt_status reverse_run(const void *state, tfrt_context *context) {
  (void)state;
  const tfrt_tensor *input = tfrt_input(context, 0), *flags = tfrt_input(context, 1);
  TFRT_REQUIRE(flags->rank == 1 && flags->count == input->rank,
               "dims must have a flag for each axis of shape %s, but has shape %s",
               TFRT_SHAPE_TEXT(input), TFRT_SHAPE_TEXT(flags));
  uint64_t reversed = 0;
  for (int i = 0; i < input->rank; i++) reversed |= (uint64_t) !!tfrt_tensor_int_at(flags, i) << i;
  return output_reversed(context, reversed);
}

static tfrt_status reverse_v2_run(const void *state, tfrt_context *context) {
  (void)state;
  const tfrt_tensor *input = tfrt_input(context, 0), *axes = tfrt_input(context, 1);
  if (!input->rank || !input->count) return output_reversed(context, 0);
  TFRT_REQUIRE_RANK(axes, 1, "axis");
  uint64_t reversed = 0;
  for (int64_t i = 0; i < axes->count; i++) {
    int axis;
    TFRT_TRY(tfrt_axis_normalize(tfrt_tensor_int_at(axes, i), input->rank, &axis));
    TFRT_REQUIRE(!(reversed >> axis & 1), "axis %d is named twice", axis);
    reversed |= (uint64_t)1 << axis;
  }
  return output_reversed(context, reversed);
}

typedef struct {
  int64_t batch_axis, time_axis;
} reverse_sequence;

static tfrt_status reverse_sequence_prepare(tfrt_node *node, void *state) {
  *(reverse_sequence *)state =
      (reverse_sequence){tfrt_node_int(node, "batch_dim"), tfrt_node_int(node, "seq_dim")};
  return NULL;
}

static tfrt_status reverse_sequence_run(const void *state, tfrt_context *context) {
  const reverse_sequence *op = state;
  const tfrt_tensor *input = tfrt_input(context, 0), *lengths = tfrt_input(context, 1);
  TFRT_REQUIRE(op->batch_axis != op->time_axis && (uint64_t)op->batch_axis < input->rank &&
                   (uint64_t)op->time_axis < input->rank,
               "batch_dim %" PRId64 " and seq_dim %" PRId64 " must be two axes of shape %s",
               op->batch_axis, op->time_axis, TFRT_SHAPE_TEXT(input));
  TFRT_REQUIRE(lengths->rank == 1 && lengths->count == input->dims[op->batch_axis],
               "seq_lengths must list %" PRId64 " lengths, but has shape %s",
               input->dims[op->batch_axis], TFRT_SHAPE_TEXT(lengths));
  tfrt_tensor *result;
  TFRT_TRY(output_apart(context, &result));
  tfrt_copy_axis axes[TFRT_MAX_RANK], *time = &axes[op->time_axis];
  tfrt_dense_axes(input->rank, input->dims, axes);
  axes[op->batch_axis].count = 1;
  int64_t steps = time->count, step = time->to_step;
  size_t size = tfrt_element_size(input->dtype);
  for (int64_t i = 0; i < lengths->count; i++) {
    int64_t length = tfrt_tensor_int_at(lengths, i), first = i * axes[op->batch_axis].to_step;
    TFRT_REQUIRE(length >= 0 && length <= steps,
                 "seq_lengths[%" PRId64 "] = %" PRId64 " is not in [0, %" PRId64 "]", i, length,
                 steps);
    if (input->count && length) {
      *time = (tfrt_copy_axis){length, step, -step};
      tfrt_strided_copy(context, tfrt_element_at(result, first),
                        tfrt_element_at(input, first + (length - 1) * step), size, input->rank,
                        axes);
    }
    if (input->count && length < steps) {
      *time = (tfrt_copy_axis){steps - length, step, step};
      tfrt_strided_copy(context, tfrt_element_at(result, first + length * step),
                        tfrt_element_at(input, first + length * step), size, input->rank, axes);
    }
  }
  return NULL;
}

/* Each rotated axis falls in two parts that change places: one box for each choice of parts. */
static void copy_rolled(const tfrt_context *context, tfrt_tensor *result, const tfrt_tensor *input,
                        const int64_t *shifts) {
  uint64_t rotated = 0, wrapped = 0;
  for (int i = 0; i < input->rank; i++) rotated |= (uint64_t)(shifts[i] != 0) << i;
  tfrt_copy_axis axes[TFRT_MAX_RANK];
  tfrt_dense_axes(input->rank, input->dims, axes);
  do {
    int64_t to = 0, from = 0;
    for (int i = 0; i < input->rank; i++) {
      int64_t staying = input->dims[i] - shifts[i];
      if (wrapped >> i & 1) {
        axes[i].count = shifts[i];
        from += staying * axes[i].from_step;
      } else {
        axes[i].count = staying;
        to += shifts[i] * axes[i].to_step;
      }
    }
    tfrt_strided_copy(context, tfrt_element_at(result, to), tfrt_element_at(input, from),
                      tfrt_element_size(input->dtype), input->rank, axes);
    wrapped = (wrapped - rotated) & rotated; /* The next subset. */
  } while (wrapped);
}

static tfrt_status roll_run(const void *state, tfrt_context *context) {
  (void)state;
  const tfrt_tensor *input = tfrt_input(context, 0);
  const tfrt_tensor *amounts = tfrt_input(context, 1), *axes = tfrt_input(context, 2);
  TFRT_REQUIRE(input->rank > 0, "cannot roll a scalar");
  TFRT_REQUIRE(axes->rank <= 1 && tfrt_tensor_same_shape(amounts, axes),
               "shift and axis must be scalars or vectors of one length, but have shapes %s and %s",
               TFRT_SHAPE_TEXT(amounts), TFRT_SHAPE_TEXT(axes));
  int64_t shifts[TFRT_MAX_RANK] = {0};
  for (int64_t i = 0; i < axes->count; i++) {
    int axis;
    TFRT_TRY(tfrt_axis_normalize(tfrt_tensor_int_at(axes, i), input->rank, &axis));
    if (!input->count) continue;
    int64_t size = input->dims[axis];
    shifts[axis] = (shifts[axis] + tfrt_tensor_int_at(amounts, i) % size + size) % size;
  }
  tfrt_tensor *result;
  TFRT_TRY(output_apart(context, &result));
  if (result->count) copy_rolled(context, result, input, shifts);
  return NULL;
}

const tfrt_kernel_def tfrt_transpose_kernels[] = {
    {.op = "Transpose", .run = transpose_run, .tape = tfrt_tape_moves_first},
    {.op = "ConjugateTranspose", .config = "conjugate", .run = transpose_run},
    {.op = "Reverse", .run = reverse_run},
    {.op = "ReverseV2", .run = reverse_v2_run, .tape = tfrt_tape_moves_first},
    {.op = "ReverseSequence", TFRT_KERNEL_OF(reverse_sequence)},
    {.op = "Roll", .run = roll_run, .tape = tfrt_tape_moves_first},
    {0},
};
