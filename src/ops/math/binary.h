/* Contiguous loops for the elementwise functions of two operands of one dtype. */
#pragma once

#include "base/cpu.h"
#include "tensor/dtype.h"
#include "tensor/element_loop.h"

typedef enum {
  TFRT_BINARY_ADD,
  TFRT_BINARY_SUB,
  TFRT_BINARY_MUL,
  TFRT_BINARY_DIV, /* Integers: toward zero. */
  TFRT_BINARY_MIN, /* NaN if either is. */
  TFRT_BINARY_MAX,
  TFRT_BINARY_SQUARED_DIFFERENCE,
  TFRT_BINARY_FLOOR_DIV,
  TFRT_BINARY_FLOOR_MOD,
  TFRT_BINARY_TRUNCATE_DIV,
  TFRT_BINARY_TRUNCATE_MOD,
  TFRT_BINARY_POW,
  TFRT_BINARY_ATAN2,
  TFRT_BINARY_DIV_NO_NAN,
  TFRT_BINARY_MUL_NO_NAN,
  TFRT_BINARY_XDIVY,
  TFRT_BINARY_XLOGY,
  TFRT_BINARY_XLOG1PY,
  TFRT_BINARY_LEAKY_RELU, /* `b` is the slope. */
  /* For float32 alone. A mask is a float with all its bits set, or none. */
  TFRT_BINARY_MASK_EQUAL,
  TFRT_BINARY_MASK_LESS,
  TFRT_BINARY_MASK_LESS_EQUAL,
  TFRT_BINARY_KEEP,  /* `b` where the mask `a` is set, and else 0. */
  TFRT_BINARY_DROP,  /* `b` where it is not. */
  TFRT_BINARY_MERGE, /* Whichever is not 0. */
  TFRT_BINARY_RELU_GRAD,
  TFRT_BINARY_RELU6_GRAD,
  TFRT_BINARY_SIGMOID_GRAD,
  TFRT_BINARY_TANH_GRAD,
  TFRT_BINARY_AND, /* Bitwise, or of bools. */
  TFRT_BINARY_OR,
  TFRT_BINARY_XOR,
  TFRT_BINARY_LEFT_SHIFT,
  TFRT_BINARY_RIGHT_SHIFT,
  TFRT_BINARY_COMPLEX, /* Gives a complex number. */
  TFRT_BINARY_EQUAL,   /* These give bools. */
  TFRT_BINARY_NOT_EQUAL,
  TFRT_BINARY_LESS,
  TFRT_BINARY_LESS_EQUAL,
  TFRT_BINARY_GREATER,
  TFRT_BINARY_GREATER_EQUAL,
  TFRT_BINARY_OP_COUNT,
} tfrt_binary_op;

typedef struct {
  tfrt_binary_fn *loop;
  tfrt_binary_op op;
  tfrt_dtype dtype, result;
  tfrt_dtype working; /* What `loop` takes: `dtype`, or a wider one. */
  bool can_fail;      /* Whether tfrt_binary_check has anything to check. */
  float element_ns;   /* A rough cost, for parallel loops. */
} tfrt_binary;

/* Chooses the loop. Fails with UNIMPLEMENTED if the op has no meaning for the dtype. */
tfrt_status tfrt_binary_init(tfrt_binary *binary, tfrt_binary_op op, tfrt_dtype dtype,
                             tfrt_isa isa);

/* Fails if an element of `b` is an integer divisor of zero or a negative integer exponent. The
 * loops are safe without this check, and give 0 there. */
tfrt_status tfrt_binary_check(const tfrt_binary *binary, size_t count, const void *b);

void tfrt_binary_apply_widened(const tfrt_binary *binary, size_t count, const void *a,
                               const void *b, void *output, tfrt_repeat repeat);

static inline void tfrt_binary_apply(const tfrt_binary *binary, size_t count, const void *a,
                                     const void *b, void *output, tfrt_repeat repeat) {
  if (TFRT_LIKELY(binary->working == binary->dtype)) {
    binary->loop(count, a, b, output, repeat);
  } else {
    tfrt_binary_apply_widened(binary, count, a, b, output, repeat);
  }
}
