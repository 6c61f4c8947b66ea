/* Ops that are binary loops under other rules for their operands. */
#include "ops/math/convert.h"
#include "ops/math/taped_operand.h"
#include "ops/prepare.h"

static tfrt_status init_for(tfrt_node *node, tfrt_binary *binary, tfrt_binary_op op) {
  return tfrt_binary_init(binary, op, tfrt_node_input_dtype(node, 0), tfrt_node_isa(node));
}

/* BiasAdd */

typedef struct {
  tfrt_binary add;
  bool channels_first;
} bias_add;

static tfrt_status bias_add_prepare(tfrt_node *node, void *state) {
  bias_add *op = state;
  op->channels_first =
      tfrt_node_has(node, "data_format") &&
      tfrt_node_choice(node, "data_format", (const char *[]){"NHWC", "NCHW", NULL});
  return init_for(node, &op->add, TFRT_BINARY_ADD);
}

static tfrt_status bias_add_run(const void *state, tfrt_context *context) {
  const bias_add *op = state;
  const tfrt_tensor *x = tfrt_input(context, 0), *bias = tfrt_input(context, 1);
  TFRT_REQUIRE(x->rank >= 2, "the input must have at least 2 dimensions, but is %s",
               TFRT_SHAPE_TEXT(x));
  int axis = op->channels_first ? 1 : x->rank - 1;
  TFRT_REQUIRE(bias->rank == 1 && bias->count == x->dims[axis],
               "the bias must be [%lld] for an input of %s, but is %s", (long long)x->dims[axis],
               TFRT_SHAPE_TEXT(x), TFRT_SHAPE_TEXT(bias));
  int64_t dims[TFRT_MAX_RANK];
  for (int i = axis; i < x->rank; i++) dims[i - axis] = i == axis ? bias->count : 1;
  tfrt_tensor *y;
  TFRT_TRY(tfrt_output_like(context, 0, 0, &y));
  tfrt_binary_broadcast(context, &op->add, tfrt_shaped_of(x),
                        (tfrt_shaped){bias->data, x->rank - axis, dims}, y);
  return NULL;
}

static bool bias_add_tape(const void *state, tfrt_taping *taping) {
  const bias_add *op = state;
  return !op->channels_first &&
         tfrt_tape_binary_op(taping, &op->add, tfrt_taped_operand_of(taping, 0),
                             tfrt_taped_operand_of(taping, 1));
}

/* LeakyRelu */

typedef struct {
  tfrt_binary binary;
  double alpha; /* Room for one element of the op's dtype. */
} leaky_relu;

static tfrt_status leaky_relu_prepare(tfrt_node *node, void *state) {
  leaky_relu *op = state;
  TFRT_TRY(init_for(node, &op->binary, TFRT_BINARY_LEAKY_RELU));
  tfrt_convert(1, TFRT_FLOAT32, &(float){tfrt_node_float(node, "alpha")}, op->binary.dtype,
               &op->alpha);
  return NULL;
}

static tfrt_status leaky_relu_run(const void *state, tfrt_context *context) {
  const leaky_relu *op = state;
  const tfrt_tensor *x = tfrt_input(context, 0);
  tfrt_tensor *y;
  TFRT_TRY(tfrt_output_like(context, 0, 0, &y));
  tfrt_binary_broadcast(context, &op->binary, tfrt_shaped_of(x), (tfrt_shaped){&op->alpha}, y);
  return NULL;
}

static bool leaky_relu_tape(const void *state, tfrt_taping *taping) {
  const leaky_relu *op = state;
  return tfrt_tape_binary_op(taping, &op->binary, tfrt_taped_operand_of(taping, 0),
                             (tfrt_taped_operand){{&op->alpha}, /*is_fixed=*/true});
}

/* ClipByValue */

typedef struct {
  tfrt_binary min, max;
} clip;

static tfrt_status clip_prepare(tfrt_node *node, void *state) {
  clip *op = state;
  TFRT_TRY(init_for(node, &op->min, TFRT_BINARY_MIN));
  return init_for(node, &op->max, TFRT_BINARY_MAX);
}

static tfrt_status check_bounds(const tfrt_context *context) {
  const tfrt_tensor *x = tfrt_input(context, 0);
  const tfrt_tensor *low = tfrt_input(context, 1), *high = tfrt_input(context, 2);
  TFRT_REQUIRE((!low->rank || tfrt_tensor_same_shape(low, x)) &&
                   (!high->rank || tfrt_tensor_same_shape(high, x)),
               "each bound must be a scalar or have the input's shape, %s, but they are %s and %s",
               TFRT_SHAPE_TEXT(x), TFRT_SHAPE_TEXT(low), TFRT_SHAPE_TEXT(high));
  return NULL;
}

/* The real and the imaginary parts are clipped apart. */
static tfrt_status complex_clip_run(const void *state, tfrt_context *context) {
  (void)state;
  const tfrt_tensor *low = tfrt_input(context, 1), *high = tfrt_input(context, 2);
  tfrt_tensor *y;
  TFRT_TRY(check_bounds(context));
  TFRT_TRY(tfrt_output_copy(context, 0, 0, &y));
#define CLIP_PARTS(type)                                            \
  for (int64_t i = 0; i < 2 * y->count; i++) {                      \
    type *part = (type *)y->data + i;                               \
    type least = ((const type *)low->data)[low->rank ? i : i % 2];  \
    type most = ((const type *)high->data)[high->rank ? i : i % 2]; \
    *part = *part > most ? most : *part;                            \
    *part = *part < least ? least : *part;                          \
  }
  if (y->dtype == TFRT_COMPLEX64) {
    CLIP_PARTS(float)
  } else {
    CLIP_PARTS(double)
  }
  return NULL;
}

static tfrt_status clip_run(const void *state, tfrt_context *context) {
  const clip *op = state;
  const tfrt_tensor *x = tfrt_input(context, 0);
  const tfrt_tensor *low = tfrt_input(context, 1), *high = tfrt_input(context, 2);
  tfrt_tensor *y;
  TFRT_TRY(check_bounds(context));
  TFRT_TRY(tfrt_output_like(context, 0, 0, &y));
  tfrt_binary_broadcast(context, &op->min, tfrt_shaped_of(x), tfrt_shaped_of(high), y);
  tfrt_binary_broadcast(context, &op->max, tfrt_shaped_of(y), tfrt_shaped_of(low), y);
  return NULL;
}

static bool clip_tape(const void *state, tfrt_taping *taping) {
  const clip *op = state;
  tfrt_taped_operand capped = {tfrt_shaped_of(tfrt_taped_output(taping, 0))};
  return tfrt_tape_binary_op(taping, &op->min, tfrt_taped_operand_of(taping, 0),
                             tfrt_taped_operand_of(taping, 2)) &&
         tfrt_tape_binary_op(taping, &op->max, capped, tfrt_taped_operand_of(taping, 1));
}

/* AddN */

static tfrt_status add_n_prepare(tfrt_node *node, void *state) {
  return init_for(node, state, TFRT_BINARY_ADD);
}

typedef struct {
  const tfrt_binary *add;
  const tfrt_context *context;
  char *sum;
} add_n_job;

/* A block of the sum stays in the cache while all the terms are added to it. */
static void add_terms(const void *argument, size_t first, size_t count) {
  const add_n_job *job = argument;
  size_t size = tfrt_element_size(job->add->dtype);
  for (size_t at = first, end = first + count; at < end; at += TFRT_ELEMENTWISE_BLOCK) {
    const char *so_far = (const char *)tfrt_input(job->context, 0)->data + at * size;
    for (size_t term = 1; term < tfrt_input_count(job->context); term++) {
      tfrt_binary_apply(job->add, TFRT_MIN(end - at, TFRT_ELEMENTWISE_BLOCK), so_far,
                        (const char *)tfrt_input(job->context, term)->data + at * size,
                        job->sum + at * size, TFRT_REPEAT_NONE);
      so_far = job->sum + at * size;
    }
  }
}

static tfrt_status add_n_run(const void *state, tfrt_context *context) {
  const tfrt_binary *add = state;
  const tfrt_tensor *first = tfrt_input(context, 0);
  size_t terms = tfrt_input_count(context);
  for (size_t i = 1; i < terms; i++) {
    const tfrt_tensor *term = tfrt_input(context, i);
    TFRT_REQUIRE(tfrt_tensor_same_shape(first, term),
                 "all inputs must have one shape, but input 0 is %s and input %zu is %s",
                 TFRT_SHAPE_TEXT(first), i, TFRT_SHAPE_TEXT(term));
  }
  if (terms == 1) {
    tfrt_output_forward(context, 0, 0);
    return NULL;
  }
  tfrt_tensor *sum;
  TFRT_TRY(tfrt_output_like(context, 0, 0, &sum));
  tfrt_for_elements(context, (size_t)sum->count, (double)add->element_ns * (double)terms, add_terms,
                    &(add_n_job){add, context, sum->data});
  return NULL;
}

static bool add_n_tape(const void *state, tfrt_taping *taping) {
  size_t terms = tfrt_taped_input_count(taping);
  if (terms == 1) return tfrt_tape_reshaped(state, taping);
  tfrt_taped_operand so_far = tfrt_taped_operand_of(taping, 0);
  for (size_t i = 1; i < terms; i++) {
    if (!tfrt_tape_binary_op(taping, state, so_far, tfrt_taped_operand_of(taping, i))) return false;
    so_far = (tfrt_taped_operand){tfrt_shaped_of(tfrt_taped_output(taping, 0))};
  }
  return true;
}

/* ApproximateEqual */

typedef struct {
  tfrt_binary subtract, less;
  tfrt_unary absolute;
  double tolerance; /* Room for one element of the op's dtype. */
} approximate_equal;

static tfrt_status approximate_equal_prepare(tfrt_node *node, void *state) {
  approximate_equal *op = state;
  tfrt_dtype dtype = tfrt_node_input_dtype(node, 0);
  TFRT_TRY(init_for(node, &op->subtract, TFRT_BINARY_SUB));
  TFRT_TRY(init_for(node, &op->less, TFRT_BINARY_LESS));
  tfrt_convert(1, TFRT_FLOAT32, &(float){tfrt_node_float(node, "tolerance")}, dtype,
               &op->tolerance);
  return tfrt_unary_init(&op->absolute, TFRT_UNARY_ABS, dtype, tfrt_node_isa(node));
}

static tfrt_status approximate_equal_run(const void *state, tfrt_context *context) {
  const approximate_equal *op = state;
  const tfrt_tensor *a = tfrt_input(context, 0), *b = tfrt_input(context, 1);
  TFRT_REQUIRE(tfrt_tensor_same_shape(a, b), "the inputs must have one shape, but are %s and %s",
               TFRT_SHAPE_TEXT(a), TFRT_SHAPE_TEXT(b));
  tfrt_tensor *close;
  TFRT_TRY(tfrt_output_shaped_like(context, 0, TFRT_BOOL, &close));
  size_t count = (size_t)a->count;
  char *distance;
  TFRT_TRY(TFRT_SCRATCH(context, distance, tfrt_tensor_size(a)));
  tfrt_binary_apply(&op->subtract, count, a->data, b->data, distance, TFRT_REPEAT_NONE);
  tfrt_unary_apply(&op->absolute, count, distance, distance);
  tfrt_binary_apply(&op->less, count, distance, &op->tolerance, close->data, TFRT_REPEAT_B);
  return NULL;
}

#define KERNEL(name, types, state, stem)                                                     \
  {                                                                                          \
    .op = (name), .dtypes = (types), .state_size = sizeof(state), .prepare = stem##_prepare, \
    .run = stem##_run, .tape = stem##_tape                                                   \
  }

const tfrt_kernel_def tfrt_composite_kernels[] = {
    KERNEL("AccumulateNV2", TFRT_NUMBER_TYPES, tfrt_binary, add_n),
    KERNEL("AddN", TFRT_NUMBER_TYPES, tfrt_binary, add_n),
    {.op = "ApproximateEqual", .dtypes = TFRT_FLOAT_TYPES, TFRT_KERNEL_OF(approximate_equal)},
    KERNEL("BiasAdd", TFRT_NUMBER_TYPES, bias_add, bias_add),
    KERNEL("BiasAddV1", TFRT_NUMBER_TYPES, bias_add, bias_add),
    KERNEL("ClipByValue", TFRT_REAL_TYPES, clip, clip),
    {.op = "ClipByValue", .dtypes = TFRT_COMPLEX_TYPES, .run = complex_clip_run},
    KERNEL("LeakyRelu", TFRT_FLOAT_TYPES, leaky_relu, leaky_relu),
    {0},
};
