/* Reductions along a list of axes. */
#include "ops/kernel_def.h"
#include "ops/reduce/reducer.h"
#include "tensor/values.h"

_Static_assert(TFRT_MAX_RANK <= 32, "a set of axes is a uint32_t");

typedef struct {
  tfrt_reducer reducer;
  bool keep_dims;
  bool channels_first; /* For BiasAddGrad. */
} reduction_kernel;

static tfrt_status reduction_prepare(tfrt_node *node, void *state) {
  reduction_kernel *op = state;
  op->keep_dims = tfrt_node_has(node, "keep_dims") && tfrt_node_bool(node, "keep_dims");
  op->channels_first =
      tfrt_node_has(node, "data_format") &&
      tfrt_node_choice(node, "data_format", (const char *[]){"NHWC", "NCHW", NULL});
  return tfrt_reducer_init(&op->reducer, *(const tfrt_reduction *)node->config,
                           tfrt_node_input_dtype(node, 0), tfrt_node_isa(node));
}

static tfrt_status reduction_run(const void *state, tfrt_context *context) {
  const reduction_kernel *op = state;
  const tfrt_tensor *x = tfrt_input(context, 0), *list = tfrt_input(context, 1);
  uint32_t axes = 0;
  bool changes_values = false;
  for (int64_t i = 0; i < list->count; i++) {
    int axis;
    TFRT_TRY(tfrt_axis_normalize(tfrt_tensor_int_at(list, i), x->rank, &axis));
    TFRT_REQUIRE(!(axes >> axis & 1), "axis %d is listed twice", axis);
    axes |= 1U << axis;
    changes_values |= x->dims[axis] != 1;
  }
  int rank = 0;
  int64_t dims[TFRT_MAX_RANK];
  for (int axis = 0; axis < x->rank; axis++) {
    if (!(axes >> axis & 1)) {
      dims[rank++] = x->dims[axis];
    } else if (op->keep_dims) {
      dims[rank++] = 1;
    }
  }
  if (!changes_values) return tfrt_output_view(context, 0, 0, 0, rank, dims);
  tfrt_tensor *y;
  TFRT_TRY(tfrt_output(context, 0, x->dtype, rank, dims, &y));
  return tfrt_reduce_axes(context, &op->reducer, x, axes, y);
}

static bool reduction_tape(const void *state, tfrt_taping *taping) {
  const reduction_kernel *op = state;
  const tfrt_tensor *x = tfrt_taped_input(taping, 0), *list = tfrt_taped_input(taping, 1);
  if (x->count == tfrt_taped_output(taping, 0)->count) return tfrt_tape_reshaped(state, taping);
  if (!tfrt_taped_input_is_fixed(taping, 1)) return false;
  uint32_t axes = 0;
  for (int64_t i = 0; i < list->count; i++)
    axes |= 1U << (tfrt_tensor_int_at(list, i) + x->rank) % x->rank;
  return tfrt_tape_reduction(taping, &op->reducer, axes);
}

static tfrt_status bias_gradient_run(const void *state, tfrt_context *context) {
  const reduction_kernel *op = state;
  const tfrt_tensor *x = tfrt_input(context, 0);
  TFRT_REQUIRE(x->rank >= 2, "the input must have at least 2 dimensions, but is %s",
               TFRT_SHAPE_TEXT(x));
  int channels = op->channels_first ? 1 : x->rank - 1;
  tfrt_tensor *y;
  TFRT_TRY(tfrt_output_vector(context, 0, x->dtype, x->dims[channels], &y));
  return tfrt_reduce_axes(context, &op->reducer, x, ~(1U << channels), y);
}

#define KERNEL(name, types, operation, divisor, ...)                                      \
  {                                                                                       \
    .op = (name), .dtypes = (types), .state_size = sizeof(reduction_kernel),              \
    .prepare = reduction_prepare,                                                         \
    .config = &(const tfrt_reduction){TFRT_BINARY_##operation, TFRT_DIVIDE_BY_##divisor}, \
    __VA_ARGS__                                                                           \
  }

#define REDUCTION(...) KERNEL(__VA_ARGS__, .run = reduction_run, .tape = reduction_tape)

const tfrt_kernel_def tfrt_reduction_kernels[] = {
    REDUCTION("All", 0, MIN, ONE),
    REDUCTION("Any", 0, MAX, ONE),
    KERNEL("BiasAddGrad", TFRT_NUMBER_TYPES, ADD, ONE, .run = bias_gradient_run),
    REDUCTION("Max", TFRT_REAL_TYPES, MAX, ONE),
    REDUCTION("Mean", TFRT_NUMBER_TYPES, ADD, N),
    REDUCTION("Min", TFRT_REAL_TYPES, MIN, ONE),
    REDUCTION("Prod", TFRT_NUMBER_TYPES, MUL, ONE),
    REDUCTION("Sum", TFRT_NUMBER_TYPES, ADD, ONE),
    {0},
};
