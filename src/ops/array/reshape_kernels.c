/* Ops that show the same bytes under another shape or dtype. */
#include <inttypes.h>

#include "ops/array/elements.h"
#include "ops/prepare.h"

/* The size that -1 stands for, when the other sizes leave out zeros and multiply to `known`. */
static int64_t infer_size(const tfrt_tensor *input, int64_t known, bool has_zero) {
  if (!has_zero) return known == 1 ? input->count : input->count / known;
  int64_t product = 1;
  for (int i = 0; i < input->rank; i++) product *= TFRT_MAX(input->dims[i], 1);
  return product / known;
}

static tfrt_status reshape_run(const void *state, tfrt_context *context) {
  (void)state;
  const tfrt_tensor *input = tfrt_input(context, 0), *sizes = tfrt_input(context, 1);
  TFRT_REQUIRE(sizes->rank <= 1, "the shape must be a vector, but has shape %s",
               TFRT_SHAPE_TEXT(sizes));
  if (TFRT_UNLIKELY(sizes->count > TFRT_MAX_RANK))
    return tfrt_rank_error(sizes->count, TFRT_MAX_RANK);
  int64_t dims[TFRT_MAX_RANK], known = 1;
  int rank = (int)sizes->count, unknown = -1;
  bool has_zero = false, is_valid = true;
  for (int i = 0; i < rank; i++) {
    dims[i] = tfrt_tensor_int_at(sizes, i);
    if (dims[i] > 0) {
      is_valid &= !__builtin_mul_overflow(known, dims[i], &known);
    } else if (dims[i] == -1 && unknown < 0) {
      unknown = i;
    } else {
      is_valid &= dims[i] == 0;
      has_zero = true;
    }
  }
  TFRT_REQUIRE(is_valid, "%s is no shape: one size may be -1, none less, nor may they overflow",
               tfrt_dims_format(rank, dims).text);
  int64_t inferred = unknown < 0 ? 1 : infer_size(input, known, has_zero);
  TFRT_REQUIRE(input->count == (has_zero ? 0 : known * inferred),
               "cannot reshape %s, which has %" PRId64 " elements, to %s", TFRT_SHAPE_TEXT(input),
               input->count, tfrt_dims_format(rank, dims).text);
  if (unknown >= 0) dims[unknown] = inferred;
  return tfrt_output_reshaped(context, rank, dims);
}

static tfrt_status expand_dims_run(const void *state, tfrt_context *context) {
  (void)state;
  const tfrt_tensor *input = tfrt_input(context, 0);
  int64_t given, dims[TFRT_MAX_RANK + 1];
  int axis;
  TFRT_TRY(tfrt_int_input(context, 1, "the axis", &given));
  TFRT_TRY(tfrt_axis_normalize(given, input->rank + 1, &axis));
  for (int i = 0; i < input->rank; i++) dims[i + (i >= axis)] = input->dims[i];
  dims[axis] = 1;
  return tfrt_output_reshaped(context, input->rank + 1, dims);
}

typedef tfrt_ints squeeze;

static tfrt_status squeeze_prepare(tfrt_node *node, void *state) {
  *(squeeze *)state = tfrt_node_ints(node, "squeeze_dims");
  return NULL;
}

static tfrt_status squeeze_run(const void *state, tfrt_context *context) {
  const squeeze *axes = state;
  const tfrt_tensor *input = tfrt_input(context, 0);
  uint64_t named = axes->count ? 0 : UINT64_MAX;
  for (size_t i = 0; i < axes->count; i++) {
    int axis;
    TFRT_TRY(tfrt_axis_normalize(axes->items[i], input->rank, &axis));
    TFRT_REQUIRE(input->dims[axis] == 1, "cannot squeeze axis %d of shape %s: its size is not 1",
                 axis, TFRT_SHAPE_TEXT(input));
    named |= (uint64_t)1 << axis;
  }
  int64_t dims[TFRT_MAX_RANK];
  int rank = 0;
  for (int i = 0; i < input->rank; i++) {
    if (input->dims[i] != 1 || !(named >> i & 1)) dims[rank++] = input->dims[i];
  }
  return tfrt_output_reshaped(context, rank, dims);
}

static tfrt_status bitcast_run(const void *state, tfrt_context *context) {
  tfrt_dtype dtype = *(const tfrt_dtype *)state;
  const tfrt_tensor *input = tfrt_input(context, 0);
  TFRT_REQUIRE(tfrt_dtype_in(dtype, TFRT_NUMBER_TYPES | TFRT_QUANTIZED_TYPES),
               "cannot bitcast to %s", tfrt_dtype_name(dtype));
  size_t from = tfrt_element_size(input->dtype), to = tfrt_element_size(dtype);
  tfrt_shape shape;
  tfrt_tensor_get_shape(input, &shape);
  if (from > to) TFRT_TRY(tfrt_shape_push(&shape, (int64_t)(from / to)));
  if (from < to) {
    TFRT_REQUIRE(shape.rank > 0 && shape.dims[--shape.rank] == (int64_t)(to / from),
                 "a bitcast from %s to %s needs a last axis of %zu, but the shape is %s",
                 tfrt_dtype_name(input->dtype), tfrt_dtype_name(dtype), to / from,
                 TFRT_SHAPE_TEXT(input));
  }
  tfrt_tensor *result;
  if ((uintptr_t)input->data % to) { /* Not aligned for the new dtype. */
    TFRT_TRY(tfrt_output(context, 0, dtype, shape.rank, shape.dims, &result));
    tfrt_copy(result->data, input->data, tfrt_tensor_size(input));
    return NULL;
  }
  tfrt_tensor *base = tfrt_take_input(context, 0);
  tfrt_status status =
      tfrt_tensor_view(context->pool, base, 0, dtype, shape.rank, shape.dims, &result);
  tfrt_tensor_recycle(context->pool, base);
  if (!status) tfrt_output_set(context, 0, result);
  return status;
}

const tfrt_kernel_def tfrt_reshape_kernels[] = {
    {.op = "Reshape", .run = reshape_run, .tape = tfrt_tape_reshaped},
    {.op = "ExpandDims", .run = expand_dims_run, .tape = tfrt_tape_reshaped},
    {.op = "Squeeze", TFRT_KERNEL_OF(squeeze), .tape = tfrt_tape_reshaped},
    {.op = "Bitcast", .dtypes = TFRT_PLAIN_TYPES, TFRT_OUTPUT_DTYPE_STATE, .run = bitcast_run},
    {0},
};
