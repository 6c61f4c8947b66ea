/* Elementwise ops of two operands that broadcast. */
#include "ops/math/broadcast.h"
#include "ops/math/taped_operand.h"

typedef struct {
  tfrt_binary_op op;
  tfrt_code failure; /* For a bad divisor or exponent. */
} binary_config;

typedef struct {
  tfrt_binary binary;
  tfrt_code failure;
  bool is_plain;         /* Its loop needs neither a check nor widening. */
  bool tolerates_shapes; /* Shapes that do not broadcast are just unequal. */
} binary_kernel;

static tfrt_status binary_prepare(tfrt_node *node, void *state) {
  binary_kernel *kernel = state;
  const binary_config *config = node->config;
  tfrt_binary *binary = &kernel->binary;
  TFRT_TRY(
      tfrt_binary_init(binary, config->op, tfrt_node_input_dtype(node, 0), tfrt_node_isa(node)));
  tfrt_dtype declared = tfrt_node_output_dtype(node, 0);
  TFRT_REQUIRE(declared == binary->result || declared == TFRT_NO_DTYPE,
               "the result for %s is %s, not %s", tfrt_dtype_name(binary->dtype),
               tfrt_dtype_name(binary->result), tfrt_dtype_name(declared));
  kernel->failure = config->failure;
  /* A constant divisor is checked here, once. */
  const tfrt_tensor *constant = binary->can_fail ? tfrt_node_constant(node, 1) : NULL;
  if (constant && constant->dtype == binary->dtype) {
    tfrt_status fault = tfrt_binary_check(binary, (size_t)constant->count, constant->data);
    binary->can_fail = fault != NULL;
    tfrt_status_release(fault);
  }
  kernel->is_plain = !binary->can_fail && binary->working == binary->dtype;
  kernel->tolerates_shapes =
      (config->op == TFRT_BINARY_EQUAL || config->op == TFRT_BINARY_NOT_EQUAL) &&
      !tfrt_node_bool(node, "incompatible_shape_error");
  return NULL;
}

static tfrt_status check_operand(const binary_kernel *kernel, const tfrt_tensor *b) {
  tfrt_status found = tfrt_binary_check(&kernel->binary, (size_t)b->count, b->data);
  if (!found || kernel->failure == TFRT_INVALID_ARGUMENT) return found;
  tfrt_status recoded = tfrt_status_create(kernel->failure, "%s", tfrt_status_message(found));
  tfrt_status_release(found);
  return recoded;
}

static bool can_hold(const tfrt_context *context, size_t input, tfrt_dtype dtype,
                     const tfrt_shape *shape) {
  const tfrt_tensor *tensor = tfrt_input(context, input);
  return tensor->dtype == dtype && tfrt_input_is_disposable(context, input) &&
         tfrt_dims_equal(tensor->rank, tensor->dims, shape->rank, shape->dims);
}

static __attribute__((noinline)) tfrt_status run_any_shapes(const binary_kernel *kernel,
                                                            tfrt_context *context) {
  const tfrt_binary *binary = &kernel->binary;
  const tfrt_tensor *a = tfrt_input(context, 0), *b = tfrt_input(context, 1);
  tfrt_shape shape;
  tfrt_tensor_get_shape(a, &shape);
  if (kernel->tolerates_shapes && !tfrt_broadcast_merge(&shape, b->rank, b->dims)) {
    return tfrt_output_scalar(context, 0, TFRT_BOOL, &(bool){binary->op == TFRT_BINARY_NOT_EQUAL});
  }
  TFRT_TRY(tfrt_broadcast_shape(&shape, b->rank, b->dims));
  if (binary->can_fail && a->count) TFRT_TRY(check_operand(kernel, b));
  tfrt_tensor *output;
  if (can_hold(context, 0, binary->result, &shape)) {
    TFRT_TRY(tfrt_output_like(context, 0, 0, &output));
  } else if (can_hold(context, 1, binary->result, &shape)) {
    TFRT_TRY(tfrt_output_like(context, 0, 1, &output));
  } else {
    TFRT_TRY(tfrt_output(context, 0, binary->result, shape.rank, shape.dims, &output));
  }
  tfrt_binary_broadcast(context, binary, tfrt_shaped_of(a), tfrt_shaped_of(b), output);
  return NULL;
}

static __attribute__((noinline)) tfrt_status run_into_new(const binary_kernel *kernel,
                                                          tfrt_context *context,
                                                          const tfrt_tensor *a,
                                                          const tfrt_tensor *b,
                                                          tfrt_repeat repeat) {
  const tfrt_tensor *model = repeat == TFRT_REPEAT_A ? b : a;
  const void *a_data = a->data, *b_data = b->data;
  size_t count = (size_t)model->count;
  tfrt_tensor *output;
  TFRT_TRY(tfrt_output(context, 0, kernel->binary.result, model->rank, model->dims, &output));
  kernel->binary.loop(count, a_data, b_data, output->data, repeat);
  return NULL;
}

/* Small operands of one shape, or with a single element in one, need no broadcasting. */
static tfrt_status binary_run(const void *state, tfrt_context *context) {
  const binary_kernel *kernel = state;
  tfrt_operands operands = tfrt_operands_of(context, 2);
  tfrt_tensor *a = tfrt_operand(operands, 0), *b = tfrt_operand(operands, 1);
  tfrt_repeat repeat = TFRT_REPEAT_NONE;
  size_t count = (size_t)a->count;
  if (b->count == 1 && b->rank <= a->rank) {
    repeat = TFRT_REPEAT_B;
  } else if (count == 1 && a->rank <= b->rank) {
    repeat = TFRT_REPEAT_A;
    count = (size_t)b->count;
  } else if (!tfrt_tensor_same_shape(a, b)) {
    return run_any_shapes(kernel, context);
  }
  if (TFRT_UNLIKELY(count > TFRT_ELEMENTWISE_BLOCK || !kernel->is_plain))
    return run_any_shapes(kernel, context);
  if (kernel->binary.result != kernel->binary.dtype)
    return run_into_new(kernel, context, a, b, repeat);
  void *a_data = a->data, *b_data = b->data, *output;
  if (repeat != TFRT_REPEAT_A && tfrt_try_overwrite(context, operands, 0, a, 0)) {
    output = a_data;
  } else if (repeat != TFRT_REPEAT_B && tfrt_try_overwrite(context, operands, 1, b, 0)) {
    output = b_data;
  } else {
    return run_into_new(kernel, context, a, b, repeat);
  }
  kernel->binary.loop(count, a_data, b_data, output, repeat);
  return NULL;
}

static bool binary_tape(const void *state, tfrt_taping *taping) {
  const binary_kernel *kernel = state;
  tfrt_taped_operand a = tfrt_taped_operand_of(taping, 0), b = tfrt_taped_operand_of(taping, 1);
  tfrt_shape shape;
  tfrt_tensor_get_shape(tfrt_taped_input(taping, 0), &shape);
  if (!tfrt_broadcast_merge(&shape, b.elements.rank, b.elements.dims))
    return tfrt_tape_from_shapes(state, taping); /* They are just unequal. */
  return (!kernel->binary.can_fail || b.is_fixed) &&
         tfrt_tape_binary_op(taping, &kernel->binary, a, b);
}

static tfrt_status same_shapes_run(const void *state, tfrt_context *context) {
  const tfrt_tensor *a = tfrt_input(context, 0), *b = tfrt_input(context, 1);
  TFRT_REQUIRE(tfrt_tensor_same_shape(a, b), "the inputs must have one shape, but are %s and %s",
               TFRT_SHAPE_TEXT(a), TFRT_SHAPE_TEXT(b));
  return binary_run(state, context);
}

static tfrt_status concatenate_run(const void *state, tfrt_context *context) {
  (void)state;
  const tfrt_tensor *a = tfrt_input(context, 0), *b = tfrt_input(context, 1);
  tfrt_shape shape;
  tfrt_tensor_get_shape(a, &shape);
  TFRT_TRY(tfrt_broadcast_shape(&shape, b->rank, b->dims));
  tfrt_tensor *output;
  TFRT_TRY(tfrt_output(context, 0, TFRT_STRING, shape.rank, shape.dims, &output));
  if (!output->count) return NULL;
  tfrt_stretch a_stretch, b_stretch;
  tfrt_stretch_init(&a_stretch, a->rank, a->dims, shape.rank, shape.dims);
  tfrt_stretch_init(&b_stretch, b->rank, b->dims, shape.rank, shape.dims);
  const tfrt_bytes *heads = a->data, *tails = b->data;
  size_t count = (size_t)output->count, total = 0;
  for (size_t i = 0; i < count; i++) {
    size_t size = heads[tfrt_stretch_offset(&a_stretch, i)].size +
                  tails[tfrt_stretch_offset(&b_stretch, i)].size;
    if (__builtin_add_overflow(total, size, &total)) return tfrt_out_of_memory();
  }
  char *text;
  TFRT_TRY(TFRT_SCRATCH(context, text, total));
  for (size_t i = 0; i < count; i++) {
    tfrt_bytes head = heads[tfrt_stretch_offset(&a_stretch, i)];
    tfrt_bytes tail = tails[tfrt_stretch_offset(&b_stretch, i)];
    tfrt_copy(text, head.data, head.size);
    tfrt_copy(text + head.size, tail.data, tail.size);
    ((tfrt_bytes *)output->data)[i] = (tfrt_bytes){text, head.size + tail.size};
    text += head.size + tail.size;
  }
  return NULL;
}

bool tfrt_kernel_binary_op(const tfrt_kernel_def *def, tfrt_binary_op *out_op) {
  if (def->run != binary_run) return false;
  *out_op = ((const binary_config *)def->config)->op;
  return true;
}

#define KERNEL(name, operation, types, code, function)                                          \
  {                                                                                             \
    .op = (name), .dtypes = (types), .state_size = sizeof(binary_kernel),                       \
    .prepare = binary_prepare, .config = &(const binary_config){TFRT_BINARY_##operation, code}, \
    .run = (function), .tape = binary_tape                                                      \
  }
#define BINARY(name, operation, types) \
  KERNEL(name, operation, types, TFRT_INVALID_ARGUMENT, binary_run)
#define GRADIENT(name, operation, types) \
  KERNEL(name, operation, types, TFRT_INVALID_ARGUMENT, same_shapes_run)

#define FIELD_TYPES (TFRT_FLOAT_TYPES | TFRT_COMPLEX_TYPES)

const tfrt_kernel_def tfrt_binary_kernels[] = {
    BINARY("Add", ADD, TFRT_NUMBER_TYPES),
    {.op = "Add", .dtypes = TFRT_ONLY(TFRT_STRING), .run = concatenate_run},
    BINARY("AddV2", ADD, TFRT_NUMBER_TYPES),
    BINARY("Atan2", ATAN2, TFRT_FLOAT_TYPES),
    BINARY("BitwiseAnd", AND, TFRT_INTEGER_TYPES),
    BINARY("BitwiseOr", OR, TFRT_INTEGER_TYPES),
    BINARY("BitwiseXor", XOR, TFRT_INTEGER_TYPES),
    BINARY("Complex", COMPLEX, TFRT_ONLY(TFRT_FLOAT32) | TFRT_ONLY(TFRT_FLOAT64)),
    BINARY("Div", DIV, TFRT_NUMBER_TYPES),
    BINARY("DivNoNan", DIV_NO_NAN, FIELD_TYPES),
    BINARY("Equal", EQUAL, TFRT_PLAIN_TYPES | TFRT_ONLY(TFRT_STRING)),
    BINARY("FloorDiv", FLOOR_DIV, TFRT_REAL_TYPES),
    BINARY("FloorMod", FLOOR_MOD, TFRT_REAL_TYPES),
    BINARY("Greater", GREATER, TFRT_REAL_TYPES),
    BINARY("GreaterEqual", GREATER_EQUAL, TFRT_REAL_TYPES),
    BINARY("LeftShift", LEFT_SHIFT, TFRT_INTEGER_TYPES),
    BINARY("Less", LESS, TFRT_REAL_TYPES),
    BINARY("LessEqual", LESS_EQUAL, TFRT_REAL_TYPES),
    BINARY("LogicalAnd", AND, 0),
    BINARY("LogicalOr", OR, 0),
    BINARY("Maximum", MAX, TFRT_REAL_TYPES),
    BINARY("Minimum", MIN, TFRT_REAL_TYPES),
    BINARY("Mod", TRUNCATE_MOD, TFRT_REAL_TYPES),
    BINARY("Mul", MUL, TFRT_NUMBER_TYPES),
    BINARY("MulNoNan", MUL_NO_NAN, FIELD_TYPES),
    BINARY("NotEqual", NOT_EQUAL, TFRT_PLAIN_TYPES | TFRT_ONLY(TFRT_STRING)),
    BINARY("Pow", POW, FIELD_TYPES | TFRT_SIGNED_TYPES),
    BINARY("RealDiv", DIV, FIELD_TYPES),
    GRADIENT("Relu6Grad", RELU6_GRAD, TFRT_REAL_TYPES),
    GRADIENT("ReluGrad", RELU_GRAD, TFRT_REAL_TYPES),
    BINARY("RightShift", RIGHT_SHIFT, TFRT_INTEGER_TYPES),
    GRADIENT("SigmoidGrad", SIGMOID_GRAD, FIELD_TYPES),
    BINARY("SquaredDifference", SQUARED_DIFFERENCE, FIELD_TYPES | TFRT_INDEX_TYPES),
    BINARY("Sub", SUB, TFRT_NUMBER_TYPES),
    GRADIENT("TanhGrad", TANH_GRAD, FIELD_TYPES),
    /* TensorFlow reports a zero divisor of these two as a fault of its own. */
    KERNEL("TruncateDiv", TRUNCATE_DIV, TFRT_REAL_TYPES, TFRT_INTERNAL, binary_run),
    KERNEL("TruncateMod", TRUNCATE_MOD, TFRT_REAL_TYPES, TFRT_INTERNAL, binary_run),
    BINARY("Xdivy", XDIVY, FIELD_TYPES),
    BINARY("Xlog1py", XLOG1PY, FIELD_TYPES),
    BINARY("Xlogy", XLOGY, FIELD_TYPES),
    BINARY("fused.drop", DROP, TFRT_ONLY(TFRT_FLOAT32)),
    BINARY("fused.keep", KEEP, TFRT_ONLY(TFRT_FLOAT32)),
    BINARY("fused.mask_equal", MASK_EQUAL, TFRT_ONLY(TFRT_FLOAT32)),
    BINARY("fused.mask_less", MASK_LESS, TFRT_ONLY(TFRT_FLOAT32)),
    BINARY("fused.mask_less_equal", MASK_LESS_EQUAL, TFRT_ONLY(TFRT_FLOAT32)),
    BINARY("fused.merge", MERGE, TFRT_ONLY(TFRT_FLOAT32)),
    BINARY("fused.prelu", LEAKY_RELU, TFRT_ONLY(TFRT_FLOAT32)),
    {0},
};
