/* The scalar ops of the lowered dialects that no TensorFlow op equals. Their operands' dtypes may
 * not be known at load, so they check them as they run. */
#include "ops/kernel_def.h"
#include "tensor/values.h"

typedef struct {
  tfrt_dtype dtype; /* Of the results; of what is printed. */
  size_t input_count, output_count;
} scalar_op;

static tfrt_status scalar_prepare(tfrt_node *node, void *state) {
  const scalar_op *op = node->config;
  TFRT_REQUIRE(
      node->op->operand_count == op->input_count && node->op->result_count == op->output_count,
      "the op must have %zu operands and %zu results", op->input_count, op->output_count);
  for (size_t i = 0; i < op->output_count; i++) {
    tfrt_dtype declared = tfrt_node_output_dtype(node, i);
    TFRT_REQUIRE(!declared || declared == op->dtype, "its result must be %s",
                 tfrt_dtype_name(op->dtype));
  }
  *(scalar_op *)state = *op;
  return NULL;
}

static tfrt_status check_scalars(const scalar_op *op, const tfrt_context *context) {
  for (size_t i = 0; i < op->input_count; i++) {
    const tfrt_tensor *input = tfrt_input(context, i);
    TFRT_REQUIRE(input->rank == 0 && input->dtype == op->dtype,
                 "expected a scalar %s, but got %s %s", tfrt_dtype_name(op->dtype),
                 tfrt_dtype_name(input->dtype), TFRT_SHAPE_TEXT(input));
  }
  return NULL;
}

static tfrt_status to_int32_run(const void *state, tfrt_context *context) {
  TFRT_TRY(check_scalars(state, context));
  tfrt_output_forward(context, 0, 0);
  return NULL;
}

static tfrt_status predicate_run(const void *state, tfrt_context *context) {
  (void)state;
  const tfrt_dtype_set judged = TFRT_SIGNED_TYPES | TFRT_ONLY(TFRT_UINT8) |
                                TFRT_ONLY(TFRT_FLOAT32) | TFRT_ONLY(TFRT_FLOAT64) |
                                TFRT_ONLY(TFRT_STRING);
  const tfrt_tensor *input = tfrt_input(context, 0);
  if (input->rank == 0 && input->dtype == TFRT_BOOL) {
    tfrt_output_forward(context, 0, 0);
    return NULL;
  }
  TFRT_REQUIRE(input->rank || tfrt_dtype_in(input->dtype, judged),
               "a scalar %s is neither true nor false", tfrt_dtype_name(input->dtype));
  bool truth;
  TFRT_TRY(tfrt_tensor_to_bool(input, &truth));
  return tfrt_output_scalar(context, 0, TFRT_BOOL, &truth);
}

static tfrt_status divide_integers_run(const void *state, tfrt_context *context) {
  const scalar_op *op = state;
  TFRT_TRY(check_scalars(op, context));
  int64_t dividend = tfrt_tensor_int_at(tfrt_input(context, 0), 0);
  int64_t divisor = tfrt_tensor_int_at(tfrt_input(context, 1), 0);
  TFRT_REQUIRE(divisor != 0, "Divide by zero");
  const int64_t results[] = {divisor == -1 ? (int64_t)(0 - (uint64_t)dividend) : dividend / divisor,
                             divisor == -1 ? 0 : dividend % divisor};
  for (size_t i = 0; i < TFRT_COUNT_OF(results); i++) {
    int32_t narrow = (int32_t)results[i];
    TFRT_TRY(tfrt_output_scalar(context, i, op->dtype,
                                op->dtype == TFRT_INT32 ? (const void *)&narrow : &results[i]));
  }
  return NULL;
}

static tfrt_status divide_floats_run(const void *state, tfrt_context *context) {
  const scalar_op *op = state;
  TFRT_TRY(check_scalars(op, context));
  double divisor = tfrt_tensor_real_at(tfrt_input(context, 1), 0);
  TFRT_REQUIRE(divisor != 0, "Divide by zero");
  double quotient = tfrt_tensor_real_at(tfrt_input(context, 0), 0) / divisor;
  float narrow = (float)quotient;
  return tfrt_output_scalar(context, 0, op->dtype,
                            op->dtype == TFRT_FLOAT32 ? (const void *)&narrow : &quotient);
}

/* The line goes to the host's log. */
static tfrt_status print_run(const void *state, tfrt_context *context) {
  const scalar_op *op = state;
  TFRT_TRY(check_scalars(op, context));
  const tfrt_logger *logger = &tfrt_context_engine(context)->logger;
  const tfrt_tensor *value = tfrt_input(context, 0);
  int bits = op->dtype == TFRT_BOOL ? 1 : 8 * (int)tfrt_element_size(op->dtype);
  if (tfrt_dtype_in(op->dtype, TFRT_FLOAT_TYPES)) {
    tfrt_log(logger, TFRT_LOG_INFO, "f%d = %f", bits, tfrt_tensor_real_at(value, 0));
  } else {
    tfrt_log(logger, TFRT_LOG_INFO, "int%d = %lld", bits, (long long)tfrt_tensor_int_at(value, 0));
  }
  return NULL;
}

/* Its effect is that its operands are computed. */
static tfrt_status depend_prepare(tfrt_node *node, void *state) {
  (void)state;
  TFRT_REQUIRE(node->op->result_count == 0, "the op must have no results");
  return NULL;
}

static tfrt_status depend_run(const void *state, tfrt_context *context) {
  (void)state;
  (void)context;
  return NULL;
}

#define SCALAR_OP(function, ...)                              \
  .state_size = sizeof(scalar_op), .prepare = scalar_prepare, \
  .config = &(const scalar_op){__VA_ARGS__}, .run = (function)

const tfrt_kernel_def tfrt_scalar_kernels[] = {
    {"tfrt.predicate", SCALAR_OP(predicate_run, TFRT_BOOL, 1, 1)},
    {"tfrt.to_int32", SCALAR_OP(to_int32_run, TFRT_INT32, 1, 1)},
    {"tfrt.div.i32", SCALAR_OP(divide_integers_run, TFRT_INT32, 2, 2)},
    {"tfrt.div.i64", SCALAR_OP(divide_integers_run, TFRT_INT64, 2, 2)},
    {"tfrt.div.f32", SCALAR_OP(divide_floats_run, TFRT_FLOAT32, 2, 1)},
    {"tfrt.div.f64", SCALAR_OP(divide_floats_run, TFRT_FLOAT64, 2, 1)},
    {"tfrt.print.i1", SCALAR_OP(print_run, TFRT_BOOL, 1, 0), .is_stateful = true},
    {"tfrt.print.i32", SCALAR_OP(print_run, TFRT_INT32, 1, 0), .is_stateful = true},
    {"tfrt.print.i64", SCALAR_OP(print_run, TFRT_INT64, 1, 0), .is_stateful = true},
    {"tfrt.print.f32", SCALAR_OP(print_run, TFRT_FLOAT32, 1, 0), .is_stateful = true},
    {"tfrt.print.f64", SCALAR_OP(print_run, TFRT_FLOAT64, 1, 0), .is_stateful = true},
    {"tfrt.depend", .prepare = depend_prepare, .run = depend_run, .is_stateful = true},
    {0},
};
