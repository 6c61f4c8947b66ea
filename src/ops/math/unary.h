/* Contiguous loops for the elementwise functions of one operand. */
#pragma once

#include "base/cpu.h"
#include "tensor/dtype.h"
#include "tensor/element_loop.h"

typedef enum {
  TFRT_UNARY_ABS, /* Of a complex number it is real, as are the next three. */
  TFRT_UNARY_REAL,
  TFRT_UNARY_IMAG,
  TFRT_UNARY_ANGLE,
  TFRT_UNARY_CONJ,
  TFRT_UNARY_NEG,
  TFRT_UNARY_SIGN,
  TFRT_UNARY_SQUARE,
  TFRT_UNARY_INVERT, /* Bitwise, or of a bool. */
  TFRT_UNARY_FLOOR,
  TFRT_UNARY_CEIL,
  TFRT_UNARY_ROUND,
  TFRT_UNARY_RELU,
  TFRT_UNARY_RELU6,
  TFRT_UNARY_IS_NAN, /* These three give bools. */
  TFRT_UNARY_IS_INF,
  TFRT_UNARY_IS_FINITE,
  TFRT_UNARY_RECIPROCAL, /* From here on they cost more than the memory that they touch. */
  TFRT_UNARY_SQRT,
  TFRT_UNARY_RSQRT,
  TFRT_UNARY_EXP,
  TFRT_UNARY_EXPM1,
  TFRT_UNARY_LOG,
  TFRT_UNARY_LOG1P,
  TFRT_UNARY_SIN,
  TFRT_UNARY_COS,
  TFRT_UNARY_TAN,
  TFRT_UNARY_ASIN,
  TFRT_UNARY_ACOS,
  TFRT_UNARY_ATAN,
  TFRT_UNARY_SINH,
  TFRT_UNARY_COSH,
  TFRT_UNARY_TANH,
  TFRT_UNARY_ASINH,
  TFRT_UNARY_ACOSH,
  TFRT_UNARY_ATANH,
  TFRT_UNARY_ERF,
  TFRT_UNARY_ERFC,
  TFRT_UNARY_LGAMMA,
  TFRT_UNARY_SIGMOID,
  TFRT_UNARY_ELU,
  TFRT_UNARY_SELU,
  TFRT_UNARY_SOFTPLUS,
  TFRT_UNARY_SOFTSIGN,
  TFRT_UNARY_GELU, /* These two are only for float32. */
  TFRT_UNARY_GELU_TANH,
  TFRT_UNARY_OP_COUNT,
} tfrt_unary_op;

typedef struct {
  tfrt_unary_fn *loop;
  tfrt_unary_op op;
  tfrt_dtype dtype, result;
  tfrt_dtype working; /* What `loop` takes: `dtype`, or a wider one. */
  float element_ns;   /* A rough cost, for parallel loops. */
} tfrt_unary;

/* Chooses the loop. Fails with UNIMPLEMENTED if the op has no meaning for the dtype. */
tfrt_status tfrt_unary_init(tfrt_unary *unary, tfrt_unary_op op, tfrt_dtype dtype, tfrt_isa isa);

void tfrt_unary_apply_widened(const tfrt_unary *unary, size_t count, const void *input,
                              void *output);

static inline void tfrt_unary_apply(const tfrt_unary *unary, size_t count, const void *input,
                                    void *output) {
  if (TFRT_LIKELY(unary->working == unary->dtype)) {
    unary->loop(count, input, output);
  } else {
    tfrt_unary_apply_widened(unary, count, input, output);
  }
}
