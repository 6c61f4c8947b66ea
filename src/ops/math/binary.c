/* The binary loops that have no vector form, and the choice among all of them. A dtype without a
 * loop of its own for an op is widened, a block at a time, to one that has. */
#include "ops/math/binary.h"

#include <math.h>

#include "ops/math/convert.h"
#include "ops/math/loops.h"
#include "ops/simd/arithmetic.h"
#include "ops/simd/elementwise.h"

/* Integers. Arithmetic that may wrap is unsigned, and serves both signs. */

#define EQUALITY_LOOPS(type, LOOP) \
  LOOP(equal, type, u8, a == b)    \
  LOOP(not_equal, type, u8, a != b)
#define ORDER_LOOPS(type, LOOP)      \
  LOOP(less, type, u8, a < b)        \
  LOOP(less_equal, type, u8, a <= b) \
  LOOP(greater, type, u8, a > b)     \
  LOOP(greater_equal, type, u8, a >= b)

TFRT_BINARY_LOOP(squared_difference, u32, u32, (a - b) * (a - b))
TFRT_BINARY_LOOP(squared_difference, u64, u64, (a - b) * (a - b))
TFRT_FAST_BINARY_LOOP(and, u8, u8, (a & b))
TFRT_FAST_BINARY_LOOP(or, u8, u8, a | b)
TFRT_FAST_BINARY_LOOP(xor, u8, u8, a ^ b)
EQUALITY_LOOPS(u8, TFRT_FAST_BINARY_LOOP)
EQUALITY_LOOPS(u32, TFRT_FAST_BINARY_LOOP)
EQUALITY_LOOPS(u64, TFRT_BINARY_LOOP)
ORDER_LOOPS(i32, TFRT_FAST_BINARY_LOOP)
ORDER_LOOPS(i64, TFRT_BINARY_LOOP)
ORDER_LOOPS(u64, TFRT_BINARY_LOOP)
TFRT_BINARY_LOOP(min, u64, u64, TFRT_MIN(a, b))
TFRT_BINARY_LOOP(max, u64, u64, TFRT_MAX(a, b))

/* The lowest integer over -1 traps, so that divisor is a case of its own. */
static int64_t quotient(int64_t a, int64_t b) {
  if (b == -1) return (int64_t)(0 - (uint64_t)a);
  return b ? a / b : 0;
}

static int64_t remainder_of(int64_t a, int64_t b) { return b == 0 || b == -1 ? 0 : a % b; }

static bool truncation_rounds_up(int64_t a, int64_t b) {
  return (a < 0) != (b < 0) && remainder_of(a, b) != 0;
}

static uint64_t power(uint64_t base, uint64_t exponent) {
  uint64_t result = 1;
  for (; exponent; exponent >>= 1, base *= base) {
    if (exponent & 1) result *= base;
  }
  return result;
}

TFRT_BINARY_LOOP(div, i64, i64, quotient(a, b))
TFRT_BINARY_LOOP(mod, i64, i64, remainder_of(a, b))
TFRT_BINARY_LOOP(floor_div, i64, i64, quotient(a, b) - truncation_rounds_up(a, b))
TFRT_BINARY_LOOP(floor_mod, i64, i64, remainder_of(a, b) + (truncation_rounds_up(a, b) ? b : 0))
TFRT_BINARY_LOOP(pow, i32, i32, b < 0 ? 0 : power((uint64_t)a, (uint64_t)b))
TFRT_BINARY_LOOP(pow, i64, i64, b < 0 ? 0 : power((uint64_t)a, (uint64_t)b))
TFRT_BINARY_LOOP(div, u64, u64, b ? a / b : 0)
TFRT_BINARY_LOOP(mod, u64, u64, b ? a % b : 0)
TFRT_BINARY_LOOP(pow, u64, u64, power(a, b))

#define RECTIFIER_LOOPS(type)                            \
  TFRT_BINARY_LOOP(relu_grad, type, type, b > 0 ? a : 0) \
  TFRT_BINARY_LOOP(relu6_grad, type, type, b > 0 && b < 6 ? a : 0)
RECTIFIER_LOOPS(i32)
RECTIFIER_LOOPS(i64)
RECTIFIER_LOOPS(u64)

/* TensorFlow clamps a shift's distance to the width. */
#define DISTANCE(b) ((b) < 1 ? 0 : TFRT_MIN((uint64_t)(b), 8 * sizeof(b) - 1))
#define SHIFT_LOOPS(type)                                              \
  TFRT_BINARY_LOOP(left_shift, type, type, (uint64_t)a << DISTANCE(b)) \
  TFRT_BINARY_LOOP(right_shift, type, type, a >> DISTANCE(b))
SHIFT_LOOPS(i8)
SHIFT_LOOPS(u8)
SHIFT_LOOPS(i16)
SHIFT_LOOPS(u16)
SHIFT_LOOPS(i32)
SHIFT_LOOPS(u32)
SHIFT_LOOPS(i64)
SHIFT_LOOPS(u64)

/* Real numbers */

static double floor_modulo(double a, double b) {
  double rest = fmod(a, b);
  return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

#define GUARDED_LOOPS(type, log_b, log1p_b)                     \
  TFRT_BINARY_LOOP(div_no_nan, type, type, b == 0 ? 0 : a / b)  \
  TFRT_BINARY_LOOP(mul_no_nan, type, type, b == 0 ? 0 : a * b)  \
  TFRT_BINARY_LOOP(xdivy, type, type, a == 0 ? 0 : a / b)       \
  TFRT_BINARY_LOOP(xlogy, type, type, a == 0 ? 0 : a * (log_b)) \
  TFRT_BINARY_LOOP(xlog1py, type, type, a == 0 ? 0 : a * (log1p_b))
#define GRADIENT_LOOPS(type, LOOP)                  \
  LOOP(relu_grad, type, type, a *(b > 0))           \
  LOOP(relu6_grad, type, type, a *(b > 0 && b < 6)) \
  LOOP(sigmoid_grad, type, type, (b * a) * (1 - a)) \
  LOOP(tanh_grad, type, type, b *(1 - a * a))

EQUALITY_LOOPS(f32, TFRT_FAST_BINARY_LOOP)
ORDER_LOOPS(f32, TFRT_FAST_BINARY_LOOP)
GRADIENT_LOOPS(f32, TFRT_FAST_BINARY_LOOP)
TFRT_BINARY_LOOP(truncate_div, f32, f32, truncf(a / b))
TFRT_BINARY_LOOP(any_pow, f32, f32, b == 2 ? (a * a) : b == 3 ? (a * a * a) : powf(a, b))
TFRT_BINARY_LOOP(pair, f32, c64, __builtin_complex(a, b))
TFRT_UNARY_LOOP(square, f32, f32, (x * x))
TFRT_UNARY_LOOP(cube, f32, f32, (x * x * x))

/* Most powers in models are squares and cubes. Their bits must not depend on `repeat`. */
static void pow_f32(size_t count, const void *a, const void *b, void *output, tfrt_repeat repeat) {
  float exponent = count && repeat == TFRT_REPEAT_B ? *(const float *)b : 0;
  if (exponent == 2) {
    square_f32(count, a, output);
  } else if (exponent == 3) {
    cube_f32(count, a, output);
  } else {
    any_pow_f32(count, a, b, output, repeat);
  }
}

GUARDED_LOOPS(f64, log(b), log1p(b))
GRADIENT_LOOPS(f64, TFRT_BINARY_LOOP)
EQUALITY_LOOPS(f64, TFRT_BINARY_LOOP)
ORDER_LOOPS(f64, TFRT_BINARY_LOOP)
TFRT_FAST_BINARY_LOOP(squared_difference, f64, f64, (a - b) * (a - b))
TFRT_BINARY_LOOP(floor_div, f64, f64, floor(a / b))
TFRT_BINARY_LOOP(floor_mod, f64, f64, floor_modulo(a, b))
TFRT_BINARY_LOOP(truncate_div, f64, f64, trunc(a / b))
TFRT_BINARY_LOOP(mod, f64, f64, fmod(a, b))
TFRT_BINARY_LOOP(pow, f64, f64, pow(a, b))
TFRT_BINARY_LOOP(atan2, f64, f64, atan2(a, b))
TFRT_BINARY_LOOP(leaky_relu, f64, f64, a > 0 ? a : a * b)
TFRT_BINARY_LOOP(pair, f64, c128, __builtin_complex(a, b))

/* Complex numbers */

#define FIELD_LOOPS(type)                    \
  TFRT_BINARY_LOOP(add, type, type, a + b)   \
  TFRT_BINARY_LOOP(sub, type, type, a - b)   \
  TFRT_BINARY_LOOP(mul, type, type, (a * b)) \
  TFRT_BINARY_LOOP(div, type, type, a / b)
FIELD_LOOPS(c64)
FIELD_LOOPS(c128)
GUARDED_LOOPS(c128, clog(b), clog(1 + b))
EQUALITY_LOOPS(c128, TFRT_BINARY_LOOP)
TFRT_BINARY_LOOP(squared_difference, c128, c128, conj(a - b) * (a - b))
TFRT_BINARY_LOOP(pow, c128, c128, b == 0 ? 1 : cpow(a, b))
TFRT_BINARY_LOOP(sigmoid_grad, c128, c128, (b * conj(a * (1 - a))))
TFRT_BINARY_LOOP(tanh_grad, c128, c128, (b * conj(1 - a * a)))

TFRT_BINARY_LOOP(equal, string, u8, tfrt_bytes_equal(a, b))
TFRT_BINARY_LOOP(not_equal, string, u8, !tfrt_bytes_equal(a, b))

#define BYTES(name) [TFRT_BOOL] = name##_u8, [TFRT_INT8] = name##_u8, [TFRT_UINT8] = name##_u8
#define LONGS(name, unsigned_name) [TFRT_INT64] = name##_i64, [TFRT_UINT64] = unsigned_name##_u64
#define INTEGERS(name) TFRT_IN_SIGNED(name), [TFRT_UINT64] = name##_u64
#define EVERY_WIDTH(name)                                                                       \
  INTEGERS(name), [TFRT_INT8] = name##_i8, [TFRT_UINT8] = name##_u8, [TFRT_INT16] = name##_i16, \
                  [TFRT_UINT16] = name##_u16, [TFRT_UINT32] = name##_u32
#define EQUALITY(name)                                                       \
  TFRT_IN_WRAPPING(name), BYTES(name), TFRT_IN_F32(name), TFRT_IN_F64(name), \
      TFRT_IN_C128(name), [TFRT_STRING] = name##_string
#define ORDER(name) INTEGERS(name), TFRT_IN_F32(name), TFRT_IN_F64(name)

static tfrt_binary_fn *const loops[TFRT_BINARY_OP_COUNT][TFRT_DTYPE_COUNT] = {
    [TFRT_BINARY_ADD] = {TFRT_IN_COMPLEX(add)},
    [TFRT_BINARY_SUB] = {TFRT_IN_COMPLEX(sub)},
    [TFRT_BINARY_MUL] = {TFRT_IN_COMPLEX(mul)},
    [TFRT_BINARY_DIV] = {LONGS(div, div), TFRT_IN_COMPLEX(div)},
    [TFRT_BINARY_MIN] = {[TFRT_UINT64] = min_u64, [TFRT_BOOL] = and_u8},
    [TFRT_BINARY_MAX] = {[TFRT_UINT64] = max_u64, [TFRT_BOOL] = or_u8},
    [TFRT_BINARY_SQUARED_DIFFERENCE] = {TFRT_IN_WRAPPING(squared_difference),
                                        TFRT_IN_F64(squared_difference),
                                        TFRT_IN_C128(squared_difference)},
    [TFRT_BINARY_FLOOR_DIV] = {LONGS(floor_div, div), TFRT_IN_F64(floor_div)},
    [TFRT_BINARY_FLOOR_MOD] = {LONGS(floor_mod, mod), TFRT_IN_F64(floor_mod)},
    [TFRT_BINARY_TRUNCATE_DIV] = {LONGS(div, div), TFRT_IN_F32(truncate_div),
                                  TFRT_IN_F64(truncate_div)},
    [TFRT_BINARY_TRUNCATE_MOD] = {LONGS(mod, mod), TFRT_IN_F64(mod)},
    [TFRT_BINARY_POW] = {INTEGERS(pow), TFRT_IN_F32(pow), TFRT_IN_F64(pow), TFRT_IN_C128(pow)},
    [TFRT_BINARY_ATAN2] = {TFRT_IN_F64(atan2)},
    [TFRT_BINARY_DIV_NO_NAN] = {TFRT_IN_F64(div_no_nan), TFRT_IN_C128(div_no_nan)},
    [TFRT_BINARY_MUL_NO_NAN] = {TFRT_IN_F64(mul_no_nan), TFRT_IN_C128(mul_no_nan)},
    [TFRT_BINARY_XDIVY] = {TFRT_IN_F64(xdivy), TFRT_IN_C128(xdivy)},
    [TFRT_BINARY_XLOGY] = {TFRT_IN_F64(xlogy), TFRT_IN_C128(xlogy)},
    [TFRT_BINARY_XLOG1PY] = {TFRT_IN_F64(xlog1py), TFRT_IN_C128(xlog1py)},
    [TFRT_BINARY_LEAKY_RELU] = {TFRT_IN_F64(leaky_relu)},
    [TFRT_BINARY_RELU_GRAD] = {ORDER(relu_grad)},
    [TFRT_BINARY_RELU6_GRAD] = {ORDER(relu6_grad)},
    [TFRT_BINARY_SIGMOID_GRAD] = {TFRT_IN_F32(sigmoid_grad), TFRT_IN_F64(sigmoid_grad),
                                  TFRT_IN_C128(sigmoid_grad)},
    [TFRT_BINARY_TANH_GRAD] = {TFRT_IN_F32(tanh_grad), TFRT_IN_F64(tanh_grad),
                               TFRT_IN_C128(tanh_grad)},
    [TFRT_BINARY_AND] = {BYTES(and)},
    [TFRT_BINARY_OR] = {BYTES(or)},
    [TFRT_BINARY_XOR] = {BYTES(xor)},
    [TFRT_BINARY_LEFT_SHIFT] = {EVERY_WIDTH(left_shift)},
    [TFRT_BINARY_RIGHT_SHIFT] = {EVERY_WIDTH(right_shift)},
    [TFRT_BINARY_COMPLEX] = {TFRT_IN_F32(pair), TFRT_IN_F64(pair)},
    [TFRT_BINARY_EQUAL] = {EQUALITY(equal)},
    [TFRT_BINARY_NOT_EQUAL] = {EQUALITY(not_equal)},
    [TFRT_BINARY_LESS] = {ORDER(less)},
    [TFRT_BINARY_LESS_EQUAL] = {ORDER(less_equal)},
    [TFRT_BINARY_GREATER] = {ORDER(greater)},
    [TFRT_BINARY_GREATER_EQUAL] = {ORDER(greater_equal)},
};

static tfrt_dtype result_of(tfrt_binary_op op, tfrt_dtype dtype) {
  if (op == TFRT_BINARY_COMPLEX) return dtype == TFRT_FLOAT64 ? TFRT_COMPLEX128 : TFRT_COMPLEX64;
  return op >= TFRT_BINARY_EQUAL ? TFRT_BOOL : dtype;
}

static bool divides(tfrt_binary_op op) {
  return op == TFRT_BINARY_DIV || (op >= TFRT_BINARY_FLOOR_DIV && op <= TFRT_BINARY_TRUNCATE_MOD);
}

tfrt_status tfrt_binary_init(tfrt_binary *binary, tfrt_binary_op op, tfrt_dtype dtype,
                             tfrt_isa isa) {
  tfrt_dtype working = tfrt_dtype_in(dtype, TFRT_ALL_TYPES) ? dtype : TFRT_NO_DTYPE;
  for (; working != TFRT_NO_DTYPE; working = tfrt_dtype_widened(working)) {
    tfrt_binary_fn *vector = working == TFRT_FLOAT32
                                 ? TFRT_ISA_SELECT(tfrt_elementwise, isa)->binary[op]
                                 : TFRT_ISA_SELECT(tfrt_arithmetic, isa)->binary[op][working];
    tfrt_binary_fn *loop = vector ? vector : loops[op][working];
    if (!loop) continue;
    bool is_slow = divides(op) || (op >= TFRT_BINARY_POW && op <= TFRT_BINARY_XLOG1PY);
    *binary = (tfrt_binary){
        .loop = loop,
        .op = op,
        .dtype = dtype,
        .result = result_of(op, dtype),
        .working = working,
        .can_fail = tfrt_dtype_in(dtype, op == TFRT_BINARY_POW ? TFRT_SIGNED_TYPES
                                         : divides(op)         ? TFRT_INTEGER_TYPES
                                                               : 0),
        .element_ns = vector    ? 0.03F * (float)tfrt_element_size(working)
                      : is_slow ? 5.0F
                                : 0.4F,
    };
    return NULL;
  }
  return tfrt_status_create(TFRT_UNIMPLEMENTED, "this operation is not defined for %s",
                            tfrt_dtype_name(dtype));
}

enum { BLOCK = 128 };

tfrt_status tfrt_binary_check(const tfrt_binary *binary, size_t count, const void *b) {
  if (!binary->can_fail) return NULL;
  int64_t values[BLOCK];
  for (size_t done = 0; done < count; done += BLOCK) {
    size_t block = TFRT_MIN(count - done, BLOCK);
    const char *from = (const char *)b + done * tfrt_element_size(binary->dtype);
    tfrt_convert(block, binary->dtype, from, TFRT_INT64, values);
    for (size_t i = 0; i < block; i++) {
      if (binary->op == TFRT_BINARY_POW) {
        TFRT_REQUIRE(values[i] >= 0,
                     "an integer exponent must not be negative, but element %zu is %lld", done + i,
                     (long long)values[i]);
      } else {
        TFRT_REQUIRE(values[i] != 0, "integer division by zero: element %zu of the divisor is 0",
                     done + i);
      }
    }
  }
  return NULL;
}

/* As in TensorFlow, a quotient of halves is rounded to a half before it is made whole. */
static bool rounds_quotient_first(const tfrt_binary *binary) {
  return tfrt_dtype_in(binary->dtype, TFRT_HALF_TYPES) &&
         (binary->op == TFRT_BINARY_FLOOR_DIV || binary->op == TFRT_BINARY_TRUNCATE_DIV);
}

/* Leaves those quotients in `a`, and a divisor of 1 in `b`. */
static void round_quotients(const tfrt_binary *binary, size_t count, void *a, void *b,
                            tfrt_repeat repeat) {
  float quotients[BLOCK];
  uint16_t halves[BLOCK];
  const float *dividends = a, *divisors = b;
  for (size_t i = 0; i < count; i++) {
    quotients[i] =
        dividends[repeat == TFRT_REPEAT_A ? 0 : i] / divisors[repeat == TFRT_REPEAT_B ? 0 : i];
  }
  tfrt_convert(count, TFRT_FLOAT32, quotients, binary->dtype, halves);
  tfrt_convert(count, binary->dtype, halves, TFRT_FLOAT32, a);
  memcpy(b, &(float){1}, sizeof(float));
}

void tfrt_binary_apply_widened(const tfrt_binary *binary, size_t count, const void *a,
                               const void *b, void *output, tfrt_repeat repeat) {
  element_c128 wide_a[BLOCK], wide_b[BLOCK], wide_output[BLOCK];
  tfrt_dtype dtype = binary->dtype, working = binary->working;
  bool a_repeats = repeat == TFRT_REPEAT_A, b_repeats = repeat == TFRT_REPEAT_B;
  for (size_t done = 0; done < count; done += BLOCK) {
    size_t block = TFRT_MIN(count - done, BLOCK), offset = done * tfrt_element_size(dtype);
    tfrt_convert(a_repeats ? 1 : block, dtype, (const char *)a + (a_repeats ? 0 : offset), working,
                 wide_a);
    tfrt_convert(b_repeats ? 1 : block, dtype, (const char *)b + (b_repeats ? 0 : offset), working,
                 wide_b);
    if (rounds_quotient_first(binary)) {
      round_quotients(binary, block, wide_a, wide_b, repeat);
      binary->loop(block, wide_a, wide_b, wide_output, TFRT_REPEAT_B);
    } else {
      binary->loop(block, wide_a, wide_b, wide_output, repeat);
    }
    tfrt_convert(block, result_of(binary->op, working), wide_output, binary->result,
                 (char *)output + done * tfrt_element_size(binary->result));
  }
}
