/* float16 and bfloat16, held as their 16 bits. Narrowing rounds to nearest, ties to even. */
#pragma once

#include <stdint.h>
#include <string.h>

static inline uint32_t tfrt_float_bits(float value) {
  uint32_t bits;
  memcpy(&bits, &value, sizeof bits);
  return bits;
}

static inline float tfrt_float_from_bits(uint32_t bits) {
  float value;
  memcpy(&value, &bits, sizeof value);
  return value;
}

static inline float tfrt_bfloat16_to_float(uint16_t bits) {
  return tfrt_float_from_bits((uint32_t)bits << 16);
}

static inline uint16_t tfrt_bfloat16_from_float(float value) {
  uint32_t bits = tfrt_float_bits(value);
  if ((bits & 0x7FFFFFFF) > 0x7F800000) return (uint16_t)(bits >> 16 | 0x40);
  return (uint16_t)((bits + 0x7FFF + (bits >> 16 & 1)) >> 16);
}

static inline float tfrt_float16_to_float(uint16_t bits) {
  uint32_t sign = (uint32_t)(bits & 0x8000) << 16, rest = bits & 0x7FFFU;
  if (rest >= 0x7C00) return tfrt_float_from_bits(sign | 0x7F800000 | rest << 13);
  if (rest >= 0x0400) return tfrt_float_from_bits(sign | ((rest << 13) + 0x38000000));
  return tfrt_float_from_bits(sign | tfrt_float_bits((float)rest * 0x1p-24F));
}

static inline uint16_t tfrt_float16_from_float(float value) {
  uint32_t bits = tfrt_float_bits(value), sign = bits >> 16 & 0x8000, rest = bits & 0x7FFFFFFF;
  if (rest > 0x7F800000) return (uint16_t)(sign | 0x7E00);
  if (rest >= 0x477FF000) return (uint16_t)(sign | 0x7C00);
  /* A subnormal result: adding 0.5 makes the hardware round at its last place, 2^-24. */
  if (rest < 0x38800000) {
    return (uint16_t)(sign | (tfrt_float_bits(tfrt_float_from_bits(rest) + 0.5F) - 0x3F000000));
  }
  return (uint16_t)(sign | (rest - 0x38000000 + 0xFFF + (rest >> 13 & 1)) >> 13);
}
