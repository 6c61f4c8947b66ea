/* Macros that write the plain elementwise loops, which the compiler vectorises where it can. */
#pragma once

#include <complex.h>

#include "base/bytes.h"

/* An output may be one of the inputs, but never overlaps one partly. */
#if defined(__clang__)
#define TFRT_EACH_ELEMENT(i, count) for (size_t i = 0; (i) < (count); (i)++)
#else
#define TFRT_EACH_ELEMENT(i, count) _Pragma("GCC ivdep") for (size_t i = 0; (i) < (count); (i)++)
#endif

/* Short names for element types, to paste into the names of loops. */
typedef uint8_t element_u8;
typedef uint16_t element_u16;
typedef uint32_t element_u32;
typedef uint64_t element_u64;
typedef int8_t element_i8;
typedef int16_t element_i16;
typedef int32_t element_i32;
typedef int64_t element_i64;
typedef float element_f32;
typedef double element_f64;
typedef float complex element_c64;
typedef double complex element_c128;
typedef tfrt_bytes element_string;

/* Defines the tfrt_unary_fn NAME_TYPE, from an expression in `x`. */
#define TFRT_UNARY_LOOP(name, type, result, expression)                      \
  static void name##_##type(size_t count, const void *input, void *output) { \
    TFRT_EACH_ELEMENT(i, count) {                                            \
      element_##type x = ((const element_##type *)input)[i];                 \
      ((element_##result *)output)[i] = (element_##result)(expression);      \
    }                                                                        \
  }

#define TFRT_BINARY_STEPS(type, result, expression, a_step, b_step)   \
  TFRT_EACH_ELEMENT(i, count) {                                       \
    element_##type a = as[i * (a_step)], b = bs[i * (b_step)];        \
    ((element_##result *)output)[i] = (element_##result)(expression); \
  }

/* Defines the tfrt_binary_fn NAME_TYPE, from an expression in `a` and `b`, in little code. */
#define TFRT_BINARY_LOOP(name, type, result, expression)                                     \
  static void name##_##type(size_t count, const void *left, const void *right, void *output, \
                            tfrt_repeat repeat) {                                            \
    const element_##type *as = left, *bs = right;                                            \
    size_t a_step = !(repeat & TFRT_REPEAT_A), b_step = !(repeat & TFRT_REPEAT_B);           \
    TFRT_BINARY_STEPS(type, result, expression, a_step, b_step)                              \
  }

/* Likewise, with a loop for each form, so that they vectorise. */
#define TFRT_FAST_BINARY_LOOP(name, type, result, expression)                                \
  static void name##_##type(size_t count, const void *left, const void *right, void *output, \
                            tfrt_repeat repeat) {                                            \
    const element_##type *as = left, *bs = right;                                            \
    if (count == 1) {                                                                        \
      TFRT_BINARY_STEPS(type, result, expression, 0, 0)                                      \
    } else if (repeat == TFRT_REPEAT_NONE) {                                                 \
      TFRT_BINARY_STEPS(type, result, expression, 1, 1)                                      \
    } else if (repeat == TFRT_REPEAT_B) {                                                    \
      TFRT_BINARY_STEPS(type, result, expression, 1, 0)                                      \
    } else {                                                                                 \
      TFRT_BINARY_STEPS(type, result, expression, 0, 1)                                      \
    }                                                                                        \
  }

/* Entries of a table of loops by dtype. An unsigned loop that wraps serves both signs. */
#define TFRT_IN_F32(name) [TFRT_FLOAT32] = name##_f32
#define TFRT_IN_F64(name) [TFRT_FLOAT64] = name##_f64
#define TFRT_IN_C128(name) [TFRT_COMPLEX128] = name##_c128
#define TFRT_IN_COMPLEX(name) [TFRT_COMPLEX64] = name##_c64, TFRT_IN_C128(name)
#define TFRT_IN_SIGNED(name) [TFRT_INT32] = name##_i32, [TFRT_INT64] = name##_i64
#define TFRT_IN_WRAPPING(name)                                                      \
  [TFRT_INT32] = name##_u32, [TFRT_UINT32] = name##_u32, [TFRT_INT64] = name##_u64, \
  [TFRT_UINT64] = name##_u64
