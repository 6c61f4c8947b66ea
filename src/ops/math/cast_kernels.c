/* Cast. */
#include <math.h>

#include "ops/math/convert.h"
#include "ops/math/elementwise.h"

typedef struct {
  tfrt_dtype from, to;
  uint64_t dropped_bits; /* Of the source's mantissa, under `Truncate`. */
} cast;

/* Of a float, or of each part of a complex number. 0 for any other dtype. */
static int mantissa_bits(tfrt_dtype dtype) {
  switch (dtype) {
    case TFRT_BFLOAT16: return 7;
    case TFRT_FLOAT16: return 10;
    case TFRT_FLOAT32:
    case TFRT_COMPLEX64: return 23;
    case TFRT_FLOAT64:
    case TFRT_COMPLEX128: return 52;
    default: return 0;
  }
}

static tfrt_status cast_prepare(tfrt_node *node, void *state) {
  cast *op = state;
  op->from = tfrt_node_dtype(node, "SrcT");
  op->to = tfrt_node_dtype(node, "DstT");
  if (op->from != op->to &&
      !(tfrt_dtype_in(op->from, TFRT_PLAIN_TYPES) && tfrt_dtype_in(op->to, TFRT_PLAIN_TYPES))) {
    return tfrt_status_create(TFRT_UNIMPLEMENTED, "there is no cast from %s to %s",
                              tfrt_dtype_name(op->from), tfrt_dtype_name(op->to));
  }
  int given = mantissa_bits(op->from), kept = mantissa_bits(op->to);
  if (tfrt_node_bool(node, "Truncate") && given >= 23 && kept && kept < given) {
    op->dropped_bits = ((uint64_t)1 << (given - kept)) - 1;
  }
  return NULL;
}

typedef struct {
  const cast *op;
  const char *input;
  char *output;
} cast_job;

static void convert(const void *argument, size_t first, size_t count) {
  const cast_job *job = argument;
  tfrt_dtype from = job->op->from, to = job->op->to;
  tfrt_convert(count, from, job->input + first * tfrt_element_size(from), to,
               job->output + first * tfrt_element_size(to));
}

/* A NaN keeps its bits, without which it might become an infinity. */
#define CLEAR_BITS(real, bits_type)                          \
  for (size_t at = 0; at < size; at += sizeof(real)) {       \
    real value;                                              \
    bits_type bits;                                          \
    memcpy(&value, input + at, sizeof value);                \
    memcpy(&bits, &value, sizeof bits);                      \
    if (!isnan(value)) bits &= ~(bits_type)op->dropped_bits; \
    memcpy(output + at, &bits, sizeof bits);                 \
  }

static void truncate_mantissas(const cast *op, size_t size, const char *input, char *output) {
  if (mantissa_bits(op->from) == 23) {
    CLEAR_BITS(float, uint32_t)
  } else {
    CLEAR_BITS(double, uint64_t)
  }
}

static tfrt_status cast_run(const void *state, tfrt_context *context) {
  const cast *op = state;
  if (op->from == op->to) {
    tfrt_output_forward(context, 0, 0);
    return NULL;
  }
  const tfrt_tensor *x = tfrt_input(context, 0);
  tfrt_tensor *y;
  TFRT_TRY(tfrt_output(context, 0, op->to, x->rank, x->dims, &y));
  cast_job job = {op, x->data, y->data};
  if (op->dropped_bits) {
    char *truncated;
    TFRT_TRY(TFRT_SCRATCH(context, truncated, tfrt_tensor_size(x)));
    truncate_mantissas(op, tfrt_tensor_size(x), x->data, truncated);
    job.input = truncated;
  }
  tfrt_for_elements(context, (size_t)x->count, 0.3, convert, &job);
  return NULL;
}

static bool cast_tape(const void *state, tfrt_taping *taping) {
  const cast *op = state;
  if (op->from == op->to) return tfrt_tape_reshaped(state, taping);
  const tfrt_tensor *x = tfrt_taped_input(taping, 0), *y = tfrt_taped_output(taping, 0);
  tfrt_unary_fn *loop = op->dropped_bits ? NULL : tfrt_convert_loop(op->from, op->to);
  return loop && tfrt_tape_unary(taping, loop, (size_t)x->count, x->data, y->data);
}

const tfrt_kernel_def tfrt_cast_kernels[] = {
    {.op = "Cast",
     .state_size = sizeof(cast),
     .prepare = cast_prepare,
     .run = cast_run,
     .tape = cast_tape},
    {0},
};
