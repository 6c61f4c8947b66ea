/* A loop for each op of vector_ops.h. The tail is a partial vector, so an element's result does not
 * depend on where it lies. */
#include "ops/simd/elementwise.h"

#include "ops/simd/vector_math.h"
#include "ops/simd/vector_ops.h"

/* A masked load cannot take its value from a store in flight, as scalars' producers leave it. */
static TFRT_ALWAYS_INLINE vf32 load_tail(const float *from, size_t count) {
  return count == 1 ? vf32_splat(*from) : vf32_load_first(from, count);
}

/* One loop serves the tail too, which keeps a single copy of a long expression. */
#define UNARY_LOOP(name, expression)                                                   \
  static void unary_##name(size_t count, const void *input, void *output) {            \
    const float *from = input;                                                         \
    for (float *to = output; count; count -= LANES, from += LANES, to += LANES) {      \
      vf32 x = TFRT_LIKELY(count >= LANES) ? vf32_load(from) : load_tail(from, count); \
      vf32 y = expression;                                                             \
      if (TFRT_UNLIKELY(count < LANES)) {                                              \
        vf32_store_first(to, y, count);                                                \
        break;                                                                         \
      }                                                                                \
      vf32_store(to, y);                                                               \
    }                                                                                  \
  }
TFRT_VECTOR_UNARY_OPS(UNARY_LOOP)

static TFRT_ALWAYS_INLINE void binary_loop(size_t count, const float *a, const float *b, float *to,
                                           tfrt_repeat repeat, vf32 (*function)(vf32, vf32)) {
  if (!count) return;
  size_t whole = count - count % LANES, rest = count - whole;
  vf32 first_a = vf32_splat(*a), first_b = vf32_splat(*b);
  if (repeat == TFRT_REPEAT_NONE) {
    for (size_t i = 0; i < whole; i += LANES) {
      vf32_store(to + i, function(vf32_load(a + i), vf32_load(b + i)));
    }
  } else if (repeat == TFRT_REPEAT_B) {
    for (size_t i = 0; i < whole; i += LANES)
      vf32_store(to + i, function(vf32_load(a + i), first_b));
  } else {
    for (size_t i = 0; i < whole; i += LANES)
      vf32_store(to + i, function(first_a, vf32_load(b + i)));
  }
  if (!rest) return;
  vf32 last_a = repeat == TFRT_REPEAT_A ? first_a : load_tail(a + whole, rest);
  vf32 last_b = repeat == TFRT_REPEAT_B ? first_b : load_tail(b + whole, rest);
  vf32_store_first(to + whole, function(last_a, last_b), rest);
}

#define BINARY_LOOP(name, expression)                                                 \
  static inline vf32 function_##name(vf32 a, vf32 b) { return expression; }           \
  static void binary_##name(size_t count, const void *a, const void *b, void *output, \
                            tfrt_repeat repeat) {                                     \
    binary_loop(count, a, b, output, repeat, function_##name);                        \
  }
TFRT_VECTOR_BINARY_OPS(BINARY_LOOP)

#define UNARY_ENTRY(name, expression) [TFRT_UNARY_##name] = unary_##name,
#define BINARY_ENTRY(name, expression) [TFRT_BINARY_##name] = binary_##name,

const tfrt_elementwise_table TFRT_ISA_NAME(tfrt_elementwise) = {
    .unary = {TFRT_VECTOR_UNARY_OPS(UNARY_ENTRY)},
    .binary = {TFRT_VECTOR_BINARY_OPS(BINARY_ENTRY)},
};
