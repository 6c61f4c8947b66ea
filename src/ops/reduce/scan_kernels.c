/* Cumsum and Cumprod. */
#include "ops/kernel_def.h"
#include "ops/math/loops.h"
#include "ops/math/working.h"
#include "ops/reduce/reducer.h"
#include "tensor/values.h"

/* Extends the running value at `output` by `count` terms, each `step` elements after the last. */
typedef void scan_fn(size_t count, ptrdiff_t step, const void *terms, void *output);

#define SCAN_LOOP(name, type, operator)                                                      \
  static void name##_##type(size_t count, ptrdiff_t step, const void *terms, void *output) { \
    element_##type *running = output, value = *running;                                      \
    for (ptrdiff_t i = 0; i < (ptrdiff_t)count; i++) {                                       \
      value = value operator((const element_##type *)terms)[i * step];                       \
      running[(i + 1) * step] = value;                                                       \
    }                                                                                        \
  }
#define SCAN_LOOPS(type) SCAN_LOOP(add, type, +) SCAN_LOOP(mul, type, *)
SCAN_LOOPS(u32)
SCAN_LOOPS(u64)
SCAN_LOOPS(f32)
SCAN_LOOPS(f64)
SCAN_LOOPS(c128)

/* By working dtype, and by whether it multiplies. */
static scan_fn *const scans[TFRT_DTYPE_COUNT][2] = {
    [TFRT_INT32] = {add_u32, mul_u32},   [TFRT_INT64] = {add_u64, mul_u64},
    [TFRT_UINT64] = {add_u64, mul_u64},  [TFRT_FLOAT32] = {add_f32, mul_f32},
    [TFRT_FLOAT64] = {add_f64, mul_f64}, [TFRT_COMPLEX128] = {add_c128, mul_c128},
};

typedef struct {
  tfrt_reducer reducer;
  scan_fn *column;
  bool exclusive, reverse;
} scan;

static tfrt_status scan_prepare(tfrt_node *node, void *state) {
  scan *op = state;
  const tfrt_reduction *reduction = node->config;
  op->exclusive = tfrt_node_bool(node, "exclusive");
  op->reverse = tfrt_node_bool(node, "reverse");
  TFRT_TRY(tfrt_reducer_init(&op->reducer, *reduction, tfrt_node_input_dtype(node, 0),
                             tfrt_node_isa(node)));
  op->column = scans[op->reducer.working][reduction->op == TFRT_BINARY_MUL];
  return NULL;
}

typedef struct {
  const scan *op;
  tfrt_axis_split shape;
  const void *input;
  void *output;
} scan_job;

static void scan_planes(void *argument, size_t begin, size_t end, size_t participant) {
  enum { WIDE_ROW = 4 };
  (void)participant;
  const scan_job *job = argument;
  const scan *op = job->op;
  size_t size = tfrt_element_size(op->reducer.working);
  size_t length = job->shape.length, inner = job->shape.inner;
  ptrdiff_t step = op->reverse ? -(ptrdiff_t)inner : (ptrdiff_t)inner;
  ptrdiff_t step_size = step * (ptrdiff_t)size;
  for (size_t plane = begin; plane < end; plane++) {
    size_t start = (plane * length + (op->reverse ? length - 1 : 0)) * inner * size;
    const char *terms = (const char *)job->input + start;
    char *running = (char *)job->output + start;
    if (op->exclusive) {
      tfrt_reducer_fill(&op->reducer, /*finite=*/false, inner, running);
    } else {
      memcpy(running, terms, inner * size);
    }
    if (length == 1) continue;
    if (!op->exclusive) terms += step_size;
    if (inner < WIDE_ROW) {
      for (size_t i = 0; i < inner; i++)
        op->column(length - 1, step, terms + i * size, running + i * size);
      continue;
    }
    for (ptrdiff_t row = 0; row < (ptrdiff_t)length - 1; row++) {
      op->reducer.combine.loop(inner, running + row * step_size, terms + row * step_size,
                               running + (row + 1) * step_size, TFRT_REPEAT_NONE);
    }
  }
}

static tfrt_status scan_run(const void *state, tfrt_context *context) {
  const scan *op = state;
  const tfrt_tensor *x = tfrt_input(context, 0), *dimension = tfrt_input(context, 1);
  TFRT_REQUIRE(dimension->rank == 0, "the axis must be a scalar, but is %s",
               TFRT_SHAPE_TEXT(dimension));
  int axis;
  TFRT_TRY(tfrt_axis_normalize(tfrt_tensor_int_at(dimension, 0), x->rank, &axis));
  tfrt_tensor *y;
  TFRT_TRY(tfrt_output(context, 0, x->dtype, x->rank, x->dims, &y));
  if (!y->count) return NULL;
  scan_job job = {.op = op, .shape = tfrt_split_at_axis(x, axis)};
  TFRT_TRY(tfrt_working_input(context, x, op->reducer.working, &job.input));
  TFRT_TRY(tfrt_working_output(context, y, op->reducer.working, &job.output));
  tfrt_kernel_parallel_for(context, job.shape.outer,
                           5 + 0.5 * (double)(job.shape.length * job.shape.inner), scan_planes,
                           &job);
  tfrt_working_finish(y, op->reducer.working, job.output);
  return NULL;
}

#define SCAN(name, operation)                                                              \
  {                                                                                        \
    .op = (name), .dtypes = TFRT_NUMBER_TYPES, .state_size = sizeof(scan),                 \
    .prepare = scan_prepare, .config = &(const tfrt_reduction){operation}, .run = scan_run \
  }

const tfrt_kernel_def tfrt_scan_kernels[] = {
    SCAN("Cumprod", TFRT_BINARY_MUL),
    SCAN("Cumsum", TFRT_BINARY_ADD),
    {0},
};
