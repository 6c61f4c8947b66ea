/* Loops between the real dtypes that C has. The others pass through the float that is nearest. */
#include "ops/math/convert.h"

#include "ops/math/loops.h"
#include "tensor/half.h"

/* C leaves these undefined past the range. They give what x86 does. */
#define INT32_OF(x) ((x) >= -0x1p31F && (x) < 0x1p31F ? (int32_t)(x) : INT32_MIN)
#define INT64_OF(x) ((x) >= -0x1p63F && (x) < 0x1p63F ? (int64_t)(x) : INT64_MIN)
#define UINT64_OF(x) ((x) >= 0x1p63F && (x) < 0x1p64F ? (uint64_t)(x) : (uint64_t)INT64_OF(x))

#define FROM_REAL(type, as_int32, as_64_bits)   \
  TFRT_UNARY_LOOP(to_bool, type, u8, x != 0)    \
  TFRT_UNARY_LOOP(to_8, type, u8, as_int32)     \
  TFRT_UNARY_LOOP(to_16, type, u16, as_int32)   \
  TFRT_UNARY_LOOP(to_32, type, u32, as_int32)   \
  TFRT_UNARY_LOOP(to_64, type, u64, as_64_bits) \
  TFRT_UNARY_LOOP(to_f32, type, f32, x)         \
  TFRT_UNARY_LOOP(to_f64, type, f64, x)

// NOLINTBEGIN(bugprone-signed-char-misuse): int8 is a number here.
FROM_REAL(i8, x, x)
// NOLINTEND(bugprone-signed-char-misuse)
FROM_REAL(u8, x, x)
FROM_REAL(i16, x, x)
FROM_REAL(u16, x, x)
FROM_REAL(i32, x, x)
FROM_REAL(u32, x, x)
FROM_REAL(i64, x, x)
FROM_REAL(u64, x, x)
FROM_REAL(f32, INT32_OF(x), UINT64_OF(x))
FROM_REAL(f64, INT32_OF(x), UINT64_OF(x))
TFRT_UNARY_LOOP(to_uint32, f32, u32, INT64_OF(x))
TFRT_UNARY_LOOP(to_uint32, f64, u32, INT64_OF(x))

TFRT_UNARY_LOOP(from_float16, u16, f32, tfrt_float16_to_float(x))
TFRT_UNARY_LOOP(from_bfloat16, u16, f32, tfrt_bfloat16_to_float(x))
TFRT_UNARY_LOOP(to_float16, f32, u16, tfrt_float16_from_float(x))
TFRT_UNARY_LOOP(to_bfloat16, f32, u16, tfrt_bfloat16_from_float(x))
TFRT_UNARY_LOOP(real, c64, f32, crealf(x))
TFRT_UNARY_LOOP(real, c128, f64, creal(x))
TFRT_UNARY_LOOP(to_complex, f32, c64, x)
TFRT_UNARY_LOOP(to_complex, f64, c128, x)
TFRT_UNARY_LOOP(to_complex, c64, c128, x)
TFRT_UNARY_LOOP(to_complex, c128, c64, x)

#define TARGETS(type, to_uint32)                                                                 \
  [TFRT_BOOL] = to_bool_##type, [TFRT_INT8] = to_8_##type, [TFRT_UINT8] = to_8_##type,           \
  [TFRT_INT16] = to_16_##type, [TFRT_UINT16] = to_16_##type, [TFRT_INT32] = to_32_##type,        \
  [TFRT_UINT32] = to_uint32##_##type, [TFRT_INT64] = to_64_##type, [TFRT_UINT64] = to_64_##type, \
  [TFRT_FLOAT32] = to_f32_##type, [TFRT_FLOAT64] = to_f64_##type

static tfrt_unary_fn *const direct[TFRT_DTYPE_COUNT][TFRT_DTYPE_COUNT] = {
    [TFRT_BOOL] = {TARGETS(u8, to_32)},
    [TFRT_INT8] = {TARGETS(i8, to_32)},
    [TFRT_UINT8] = {TARGETS(u8, to_32)},
    [TFRT_INT16] = {TARGETS(i16, to_32)},
    [TFRT_UINT16] = {TARGETS(u16, to_32)},
    [TFRT_INT32] = {TARGETS(i32, to_32)},
    [TFRT_UINT32] = {TARGETS(u32, to_32)},
    [TFRT_INT64] = {TARGETS(i64, to_32)},
    [TFRT_UINT64] = {TARGETS(u64, to_32)},
    [TFRT_FLOAT32] = {TARGETS(f32, to_uint32), [TFRT_FLOAT16] = to_float16_f32,
                      [TFRT_BFLOAT16] = to_bfloat16_f32, [TFRT_COMPLEX64] = to_complex_f32},
    [TFRT_FLOAT64] = {TARGETS(f64, to_uint32), [TFRT_COMPLEX128] = to_complex_f64},
    [TFRT_FLOAT16] = {[TFRT_FLOAT32] = from_float16_u16},
    [TFRT_BFLOAT16] = {[TFRT_FLOAT32] = from_bfloat16_u16},
    [TFRT_COMPLEX64] = {[TFRT_FLOAT32] = real_c64, [TFRT_COMPLEX128] = to_complex_c64},
    [TFRT_COMPLEX128] = {[TFRT_FLOAT64] = real_c128, [TFRT_COMPLEX64] = to_complex_c128},
};

static tfrt_dtype unquantized(tfrt_dtype dtype) {
  switch (dtype) {
    case TFRT_QINT8: return TFRT_INT8;
    case TFRT_QUINT8: return TFRT_UINT8;
    case TFRT_QINT16: return TFRT_INT16;
    case TFRT_QUINT16: return TFRT_UINT16;
    case TFRT_QINT32: return TFRT_INT32;
    default: return dtype;
  }
}

/* The float through which a dtype that C's casts do not serve reaches all others; else itself. */
static tfrt_dtype gateway(tfrt_dtype dtype) {
  if (tfrt_dtype_in(dtype, TFRT_HALF_TYPES) || dtype == TFRT_COMPLEX64) return TFRT_FLOAT32;
  return dtype == TFRT_COMPLEX128 ? TFRT_FLOAT64 : dtype;
}

static void convert_in_steps(size_t count, tfrt_dtype from, const char *input, tfrt_dtype to,
                             char *output) {
  enum { BLOCK = 256 };
  double first[BLOCK], second[BLOCK];
  tfrt_dtype entry = gateway(from), exit = gateway(to);
  for (size_t done = 0; done < count; done += BLOCK) {
    size_t block = TFRT_MIN(count - done, BLOCK);
    direct[from][entry](block, input + done * tfrt_element_size(from), first);
    direct[entry][exit](block, first, second);
    direct[exit][to](block, second, output + done * tfrt_element_size(to));
  }
}

void tfrt_convert(size_t count, tfrt_dtype from, const void *input, tfrt_dtype to, void *output) {
  if (TFRT_UNLIKELY(!direct[from][to])) {
    from = unquantized(from);
    to = unquantized(to);
  }
  if (from == to) {
    if (input != output) tfrt_copy(output, input, count * tfrt_element_size(to));
  } else if (direct[from][to]) {
    direct[from][to](count, input, output);
  } else {
    convert_in_steps(count, from, input, to, output);
  }
}

tfrt_unary_fn *tfrt_convert_loop(tfrt_dtype from, tfrt_dtype to) { return direct[from][to]; }

tfrt_dtype tfrt_dtype_widened(tfrt_dtype dtype) {
  if (tfrt_dtype_in(dtype, TFRT_HALF_TYPES)) return TFRT_FLOAT32;
  switch (dtype) {
    case TFRT_INT8:
    case TFRT_UINT8:
    case TFRT_INT16:
    case TFRT_UINT16: return TFRT_INT32;
    case TFRT_INT32:
    case TFRT_UINT32: return TFRT_INT64;
    case TFRT_FLOAT32: return TFRT_FLOAT64;
    case TFRT_COMPLEX64: return TFRT_COMPLEX128;
    default: return tfrt_dtype_in(dtype, TFRT_QUANTIZED_TYPES) ? TFRT_INT32 : TFRT_NO_DTYPE;
  }
}
