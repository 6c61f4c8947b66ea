/* Each loop goes 32 bytes at a time, of which the compiler makes vectors. So even a tiny tensor is
 * loaded just as the op before stored it, which the CPU can forward. */
#include "ops/simd/arithmetic.h"

#include <float.h>
#include <math.h>

#include "ops/math/loops.h"

/* More would leave most tiny tensors to the scalar tail. */
#define LANES_OF(type) (32 / sizeof(element_##type))
#define EACH_LANE(type) _Pragma("GCC unroll 8") for (size_t lane = 0; lane < LANES_OF(type); lane++)

/* No output is stored before all are known, so the compiler need not ask what overlaps. The steps
 * are unrolled, since the speed of so short a loop hangs on where the linker puts it. */
#define VECTOR_STEPS(type, function, ...)                                            \
  _Pragma("GCC unroll 2") for (; i + LANES_OF(type) <= count; i += LANES_OF(type)) { \
    element_##type results[LANES_OF(type)];                                          \
    EACH_LANE(type) results[lane] = function(__VA_ARGS__);                           \
    EACH_LANE(type) to[i + lane] = results[lane];                                    \
  }

#define UNARY_LOOP(name, type, expression)                                         \
  static TFRT_ALWAYS_INLINE element_##type one_##name##_##type(element_##type x) { \
    return (element_##type)(expression);                                           \
  }                                                                                \
  static void name##_##type(size_t count, const void *input, void *output) {       \
    const element_##type *xs = input;                                              \
    element_##type *to = output;                                                   \
    size_t i = 0;                                                                  \
    VECTOR_STEPS(type, one_##name##_##type, xs[i + lane])                          \
    for (; i < count; i++) to[i] = one_##name##_##type(xs[i]);                     \
  }

#define BINARY_LOOP(name, type, expression)                                                  \
  static TFRT_ALWAYS_INLINE element_##type one_##name##_##type(element_##type a,             \
                                                               element_##type b) {           \
    return (element_##type)(expression);                                                     \
  }                                                                                          \
  static void name##_##type(size_t count, const void *left, const void *right, void *output, \
                            tfrt_repeat repeat) {                                            \
    const element_##type *as = left, *bs = right;                                            \
    element_##type *to = output;                                                             \
    size_t i = 0;                                                                            \
    if (count == 1) {                                                                        \
      *to = one_##name##_##type(*as, *bs);                                                   \
      return;                                                                                \
    }                                                                                        \
    if (repeat == TFRT_REPEAT_NONE) {                                                        \
      VECTOR_STEPS(type, one_##name##_##type, as[i + lane], bs[i + lane])                    \
    } else if (repeat == TFRT_REPEAT_B) {                                                    \
      VECTOR_STEPS(type, one_##name##_##type, as[i + lane], *bs)                             \
    } else {                                                                                 \
      VECTOR_STEPS(type, one_##name##_##type, *as, bs[i + lane])                             \
    }                                                                                        \
    for (; i < count; i++)                                                                   \
      to[i] = one_##name##_##type(as[repeat & TFRT_REPEAT_A ? 0 : i],                        \
                                  bs[repeat & TFRT_REPEAT_B ? 0 : i]);                       \
  }

/* Arithmetic that may wrap is unsigned, and serves both signs. */
#define RING_LOOPS(type)            \
  UNARY_LOOP(neg, type, -x)         \
  UNARY_LOOP(square, type, (x * x)) \
  BINARY_LOOP(add, type, a + b)     \
  BINARY_LOOP(sub, type, a - b)     \
  BINARY_LOOP(mul, type, (a * b))

#define INTEGER_LOOPS(type, bits)                                          \
  RING_LOOPS(bits)                                                         \
  UNARY_LOOP(abs, type, x < 0 ? 0 - (element_##bits)x : (element_##bits)x) \
  BINARY_LOOP(and, bits, (a & b))                                          \
  BINARY_LOOP(or, bits, a | b)                                             \
  BINARY_LOOP(xor, bits, a ^ b)                                            \
  BINARY_LOOP(min, type, TFRT_MIN(a, b))                                   \
  BINARY_LOOP(max, type, TFRT_MAX(a, b))
INTEGER_LOOPS(i32, u32)
INTEGER_LOOPS(i64, u64)

/* No instruction divides vectors of integers, but a quotient of doubles truncates to the same one.
 * The lowest integer over -1 does not fit, so that divisor is a case of its own, as 0 is. */
static inline int32_t safe_divisor(int32_t b) { return b + (b == 0) + 2 * (b == -1); }

static inline int32_t safe_quotient(int32_t a, int32_t b) {
  return (int32_t)((double)a / safe_divisor(b));
}

static inline uint32_t quotient(int32_t a, int32_t b) {
  return (uint32_t)safe_quotient(a, b) * (uint32_t)((b != 0) - 2 * (b == -1));
}

static inline int32_t remainder_of(int32_t a, int32_t b) {
  return a - safe_quotient(a, b) * safe_divisor(b);
}

static inline int32_t truncation_rounds_up(int32_t a, int32_t b) {
  return ((a ^ b) < 0) & (remainder_of(a, b) != 0);
}

BINARY_LOOP(div, i32, quotient(a, b))
BINARY_LOOP(mod, i32, remainder_of(a, b))
BINARY_LOOP(floor_div, i32, quotient(a, b) - (uint32_t)truncation_rounds_up(a, b))
BINARY_LOOP(floor_mod, i32, remainder_of(a, b) + (-truncation_rounds_up(a, b) & b))

/* A choice is no arithmetic, so the CPU would pass a subnormal number on. */
static inline double flushed(double x) { return copysign(fabs(x) < DBL_MIN ? 0 : x, x); }

RING_LOOPS(f64)
UNARY_LOOP(abs, f64, fabs(x))
BINARY_LOOP(div, f64, a / b)
BINARY_LOOP(min, f64, flushed(((isnan(a) != 0) | (a < b)) ? a : b))
BINARY_LOOP(max, f64, flushed(((isnan(a) != 0) | (a > b)) ? a : b))

#define I32(name) [TFRT_INT32] = name##_i32

const tfrt_arithmetic_table TFRT_ISA_NAME(tfrt_arithmetic) = {
    .unary =
        {
            [TFRT_UNARY_ABS] = {TFRT_IN_SIGNED(abs), TFRT_IN_F64(abs)},
            [TFRT_UNARY_NEG] = {TFRT_IN_WRAPPING(neg), TFRT_IN_F64(neg)},
            [TFRT_UNARY_SQUARE] = {TFRT_IN_WRAPPING(square), TFRT_IN_F64(square)},
        },
    .binary =
        {
            [TFRT_BINARY_ADD] = {TFRT_IN_WRAPPING(add), TFRT_IN_F64(add)},
            [TFRT_BINARY_SUB] = {TFRT_IN_WRAPPING(sub), TFRT_IN_F64(sub)},
            [TFRT_BINARY_MUL] = {TFRT_IN_WRAPPING(mul), TFRT_IN_F64(mul)},
            [TFRT_BINARY_DIV] = {I32(div), TFRT_IN_F64(div)},
            [TFRT_BINARY_MIN] = {TFRT_IN_SIGNED(min), TFRT_IN_F64(min)},
            [TFRT_BINARY_MAX] = {TFRT_IN_SIGNED(max), TFRT_IN_F64(max)},
            [TFRT_BINARY_FLOOR_DIV] = {I32(floor_div)},
            [TFRT_BINARY_FLOOR_MOD] = {I32(floor_mod)},
            [TFRT_BINARY_TRUNCATE_DIV] = {I32(div)},
            [TFRT_BINARY_TRUNCATE_MOD] = {I32(mod)},
            [TFRT_BINARY_AND] = {TFRT_IN_WRAPPING(and)},
            [TFRT_BINARY_OR] = {TFRT_IN_WRAPPING(or)},
            [TFRT_BINARY_XOR] = {TFRT_IN_WRAPPING(xor)},
        },
};
