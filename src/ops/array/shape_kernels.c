/* Ops that report shapes, or compute with them. */
#include "ops/array/elements.h"
#include "ops/prepare.h"

static tfrt_status shape_run(const void *state, tfrt_context *context) {
  for (size_t i = 0; i < tfrt_output_count(context); i++) {
    const tfrt_tensor *input = tfrt_input(context, i);
    TFRT_TRY(tfrt_output_ints(context, i, *(const tfrt_dtype *)state, input->dims, input->rank));
  }
  return NULL;
}

static tfrt_status size_run(const void *state, tfrt_context *context) {
  tfrt_dtype dtype = *(const tfrt_dtype *)state;
  int64_t count = tfrt_input(context, 0)->count;
  TFRT_TRY(tfrt_require_fits(count, dtype, "the number of elements"));
  tfrt_tensor *size;
  TFRT_TRY(tfrt_output(context, 0, dtype, 0, NULL, &size));
  tfrt_store_int(size, 0, count);
  return NULL;
}

static tfrt_status rank_run(const void *state, tfrt_context *context) {
  (void)state;
  return tfrt_output_scalar(context, 0, TFRT_INT32, &(int32_t){tfrt_input(context, 0)->rank});
}

/* Reads the two inputs as shapes, pads them in front to one rank, and broadcasts them. */
static tfrt_status read_broadcast(const tfrt_context *context, tfrt_shape padded[2],
                                  tfrt_shape *out_shape) {
  tfrt_shape given[2];
  for (size_t i = 0; i < 2; i++) {
    TFRT_REQUIRE_RANK(tfrt_input(context, i), 1, "a shape");
    TFRT_TRY(tfrt_tensor_to_shape(tfrt_input(context, i), "a shape", &given[i]));
  }
  int rank = out_shape->rank = TFRT_MAX(given[0].rank, given[1].rank);
  for (int axis = 0; axis < rank; axis++) {
    for (size_t i = 0; i < 2; i++) {
      int own = axis - (rank - given[i].rank);
      padded[i].dims[axis] = own < 0 ? 1 : given[i].dims[own];
    }
    int64_t a = padded[0].dims[axis], b = padded[1].dims[axis];
    TFRT_REQUIRE(a == b || a == 1 || b == 1, "shapes %s and %s do not broadcast",
                 TFRT_SHAPE_TEXT(&given[0]), TFRT_SHAPE_TEXT(&given[1]));
    out_shape->dims[axis] = a == 1 ? b : a;
  }
  return NULL;
}

static tfrt_status broadcast_args_run(const void *state, tfrt_context *context) {
  (void)state;
  tfrt_shape padded[2], shape;
  TFRT_TRY(read_broadcast(context, padded, &shape));
  return tfrt_output_ints(context, 0, tfrt_input(context, 0)->dtype, shape.dims, shape.rank);
}

/* The axes over which each operand's gradient is summed: none if the shapes are equal. */
static tfrt_status broadcast_gradient_args_run(const void *state, tfrt_context *context) {
  (void)state;
  tfrt_shape padded[2], shape;
  TFRT_TRY(read_broadcast(context, padded, &shape));
  bool are_equal = tfrt_tensor_equal(tfrt_input(context, 0), tfrt_input(context, 1));
  for (size_t i = 0; i < 2; i++) {
    int64_t axes[TFRT_MAX_RANK], count = 0;
    for (int axis = 0; axis < shape.rank && !are_equal; axis++) {
      if (padded[i].dims[axis] == 1) axes[count++] = axis;
    }
    TFRT_TRY(tfrt_output_ints(context, i, tfrt_input(context, 0)->dtype, axes, count));
  }
  return NULL;
}

static tfrt_status concat_offset_run(const void *state, tfrt_context *context) {
  (void)state;
  int64_t given, offset = 0;
  TFRT_TRY(tfrt_int_input(context, 0, "concat_dim", &given));
  tfrt_shape first, shape;
  TFRT_TRY(tfrt_tensor_to_shape(tfrt_input(context, 1), "a shape", &first));
  int axis;
  TFRT_TRY(tfrt_axis_normalize(given, first.rank, &axis));
  for (size_t i = 0; i < tfrt_output_count(context); i++) {
    const tfrt_tensor *input = tfrt_input(context, i + 1);
    TFRT_REQUIRE_RANK(input, 1, "a shape");
    TFRT_TRY(tfrt_tensor_to_shape(input, "a shape", &shape));
    if (shape.rank == first.rank) first.dims[axis] = shape.dims[axis];
    TFRT_REQUIRE(tfrt_dims_equal(shape.rank, shape.dims, first.rank, first.dims),
                 "shape %zu is %s, but %s was expected", i, TFRT_SHAPE_TEXT(&shape),
                 TFRT_SHAPE_TEXT(&first));
    int64_t start[TFRT_MAX_RANK] = {0};
    start[axis] = offset;
    TFRT_TRY(tfrt_output_ints(context, i, input->dtype, start, shape.rank));
    TFRT_REQUIRE(!__builtin_add_overflow(offset, shape.dims[axis], &offset),
                 "the sizes on axis %d overflow", axis);
  }
  return NULL;
}

const tfrt_kernel_def tfrt_shape_kernels[] = {
    {.op = "Shape", TFRT_OUTPUT_DTYPE_STATE, .run = shape_run, .tape = tfrt_tape_from_shapes},
    {.op = "ShapeN", TFRT_OUTPUT_DTYPE_STATE, .run = shape_run, .tape = tfrt_tape_from_shapes},
    {.op = "Size", TFRT_OUTPUT_DTYPE_STATE, .run = size_run, .tape = tfrt_tape_from_shapes},
    {.op = "Rank", .run = rank_run, .tape = tfrt_tape_from_shapes},
    {.op = "BroadcastArgs",
     .dtypes = TFRT_INDEX_TYPES,
     .run = broadcast_args_run,
     .tape = tfrt_tape_only_fixed},
    {.op = "BroadcastGradientArgs", .dtypes = TFRT_INDEX_TYPES, .run = broadcast_gradient_args_run},
    {.op = "ConcatOffset", .run = concat_offset_run},
    {0},
};
