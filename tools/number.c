/* Converts numbers from text and between dtypes. */
#include "number.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

dtype_kind kind_of(tfrt_dtype dtype) {
  static const dtype_kind kinds[] = {
      [TFRT_BOOL] = KIND_BOOL,         [TFRT_STRING] = KIND_STRING,
      [TFRT_INT8] = KIND_SIGNED,       [TFRT_INT16] = KIND_SIGNED,
      [TFRT_INT32] = KIND_SIGNED,      [TFRT_INT64] = KIND_SIGNED,
      [TFRT_QINT8] = KIND_SIGNED,      [TFRT_QINT16] = KIND_SIGNED,
      [TFRT_QINT32] = KIND_SIGNED,     [TFRT_UINT8] = KIND_UNSIGNED,
      [TFRT_UINT16] = KIND_UNSIGNED,   [TFRT_UINT32] = KIND_UNSIGNED,
      [TFRT_UINT64] = KIND_UNSIGNED,   [TFRT_QUINT8] = KIND_UNSIGNED,
      [TFRT_QUINT16] = KIND_UNSIGNED,  [TFRT_FLOAT16] = KIND_FLOAT,
      [TFRT_BFLOAT16] = KIND_FLOAT,    [TFRT_FLOAT32] = KIND_FLOAT,
      [TFRT_FLOAT64] = KIND_FLOAT,     [TFRT_COMPLEX64] = KIND_COMPLEX,
      [TFRT_COMPLEX128] = KIND_COMPLEX};
  return (size_t)dtype < COUNT_OF(kinds) ? kinds[dtype] : KIND_OTHER;
}

tfrt_dtype part_dtype(tfrt_dtype dtype) {
  return dtype == TFRT_COMPLEX64 ? TFRT_FLOAT32 : dtype == TFRT_COMPLEX128 ? TFRT_FLOAT64 : dtype;
}

const char *number_parse(const char *text, number *out_number) {
  static const double powers[] = {1e0, 1e1, 1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                  1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15};
  bool is_negative = *text == '-', overflows = false;
  const char *digits = text + is_negative, *at = digits, *point = NULL;
  uint64_t magnitude = 0;
  for (;; at++) {
    if (*at == '.' && !point) {
      point = at;
    } else if (*at >= '0' && *at <= '9') {
      overflows |= __builtin_mul_overflow(magnitude, 10, &magnitude);
      overflows |= __builtin_add_overflow(magnitude, *at - '0', &magnitude);
    } else {
      break;
    }
  }
  bool is_plain = at > digits && *at != 'e' && *at != 'E' && !overflows;
  *out_number = (number){0, is_plain && !point, is_negative, magnitude};
  /* Up to 15 digits and their power of ten are exact doubles, so one division rounds correctly. */
  if (is_plain && (!point || at - digits <= 16)) {
    double real = (double)magnitude / powers[point ? at - point - 1 : 0];
    out_number->real = is_negative ? -real : real;
    return at;
  }
  char *end;
  out_number->real = strtod(text, &end);
  return end;
}

/* float16 and bfloat16 differ only in how many of their 15 bits hold the fraction. */
static int fraction_bits(tfrt_dtype dtype) { return dtype == TFRT_FLOAT16 ? 10 : 7; }

static double widen(uint16_t bits, int fraction_size) {
  int bias = (1 << (14 - fraction_size)) - 1, one = 1 << fraction_size;
  int exponent = (bits & 0x7FFF) >> fraction_size, fraction = bits & (one - 1);
  double size = exponent ? ldexp(one + fraction, exponent - bias - fraction_size)
                         : ldexp(fraction, 1 - bias - fraction_size);
  if (exponent == 2 * bias + 1) size = fraction ? NAN : INFINITY;
  return bits >> 15 ? -size : size;
}

static uint16_t narrow(double real, int fraction_size) {
  int bias = (1 << (14 - fraction_size)) - 1, infinity = (2 * bias + 1) << fraction_size;
  if (isnan(real)) return (uint16_t)(infinity | 1 << (fraction_size - 1));
  double size = fmin(fabs(real), ldexp(1, bias + 1));
  int exponent = size < ldexp(1, 1 - bias) ? 1 - bias : ilogb(size);
  /* The leading one, or a carry out of the rounding, lands in the exponent's field. */
  int bits =
      ((exponent + bias - 1) << fraction_size) + (int)rint(ldexp(size, fraction_size - exponent));
  return (uint16_t)(bits | (signbit(real) ? 0x8000 : 0));
}

/* The first bytes of this union are an element of any size, since the CPU is little-endian. */
typedef union {
  uint64_t bits;
  uint16_t half;
  float float32;
  double float64;
} element_bits;

number number_load(tfrt_dtype dtype, const void *element) {
  element_bits in = {0};
  size_t size = tfrt_dtype_size(dtype);
  memcpy(&in, element, size);
  if (dtype == TFRT_FLOAT32) return (number){in.float32};
  if (dtype == TFRT_FLOAT64) return (number){in.float64};
  if (kind_of(dtype) == KIND_FLOAT) return (number){widen(in.half, fraction_bits(dtype))};
  uint64_t sign = (uint64_t)1 << (8 * size - 1);
  if (kind_of(dtype) != KIND_SIGNED || !(in.bits & sign)) {
    return (number){(double)in.bits, true, false, in.bits};
  }
  uint64_t magnitude = 2 * sign - in.bits;
  return (number){-(double)magnitude, true, true, magnitude};
}

static bool integer_bits(number value, tfrt_dtype dtype, uint64_t *out_bits) {
  if (!value.is_integer) {
    /* 3.0 is welcome, but from 2^53 on a double may be a neighbour of what was written. */
    if (!(fabs(value.real) < 0x1p53) || value.real != floor(value.real)) return false;
    value.is_negative = value.real < 0;
    value.magnitude = (uint64_t)fabs(value.real);
  }
  uint64_t most = dtype == TFRT_BOOL ? 1 : UINT64_MAX >> (64 - 8 * tfrt_dtype_size(dtype));
  if (kind_of(dtype) == KIND_SIGNED) {
    most = most / 2 + value.is_negative;
  } else if (value.is_negative) {
    most = 0;
  }
  *out_bits = value.is_negative ? 0 - value.magnitude : value.magnitude;
  return value.magnitude <= most;
}

bool number_store(number value, tfrt_dtype dtype, void *element) {
  element_bits out = {0};
  if (dtype == TFRT_FLOAT32) {
    out.float32 = (float)value.real;
    memcpy(element, &out, sizeof(float));
    return true;
  }
  if (dtype == TFRT_FLOAT64) {
    out.float64 = value.real;
  } else if (kind_of(dtype) == KIND_FLOAT) {
    out.half = narrow(value.real, fraction_bits(dtype));
  } else if (!integer_bits(value, dtype, &out.bits)) {
    return false;
  }
  memcpy(element, &out, tfrt_dtype_size(dtype));
  return true;
}
