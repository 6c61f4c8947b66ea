/* Threaded code: each handler ends in a jump of its own, which the CPU predicts apart. */
#include "ops/simd/interpreter.h"

#include "ops/simd/tile.h"
#include "ops/simd/vector_ops.h"

static TFRT_ALWAYS_INLINE void load_slot(tfrt_vector_port from, size_t width, vf32 *slot) {
  for (size_t v = 0, first = 0; v < width; v++, first += LANES) {
    if (from.count >= first + LANES) {
      slot[v] = vf32_load(from.data + first);
    } else if (from.count == 1) {
      slot[v] = vf32_splat(*from.data);
    } else {
      slot[v] =
          from.count > first ? vf32_load_first(from.data + first, from.count - first) : (vf32){0};
    }
  }
}

static TFRT_ALWAYS_INLINE void store_slot(const vf32 *slot, size_t width, tfrt_vector_port to) {
  for (size_t v = 0, first = 0; v < width && first < to.count; v++, first += LANES) {
    vf32_store_some(to.data + first, slot[v], TFRT_MIN(to.count - first, LANES));
  }
}

static void preload(const tfrt_vector_machine *machine, size_t slot, tfrt_vector_port from) {
  load_slot(from, machine->width, (vf32 *)(void *)machine->slots + slot * machine->width);
}

static TFRT_ALWAYS_INLINE void feed_back(const tfrt_vector_machine *machine, size_t width,
                                         vf32 *slots) {
  for (size_t i = 0; i < machine->input_count; i++) {
    size_t source = machine->feedback[i];
    for (size_t v = 0; source != i && v < width; v++) {
      slots[i * width + v] =
          source == TFRT_COUNTS_UP ? slots[i * width + v] + 1 : slots[source * width + v];
    }
  }
}

#define EACH_VECTOR UNROLLED for (int v = 0; v < WIDTH; v++)
#define SLOT(field) slots[(size_t)next->field * WIDTH + v]
/* The empty statement differs each time, which stops the compiler from merging the jumps. */
#define DISPATCH                                             \
  {                                                          \
    const void *handler = handlers[next->opcode];            \
    __asm__ volatile("" : "+r"(handler) : "i"(__COUNTER__)); \
    goto *handler;                                           \
  }
#define FINISH                          \
  if (next->scale != TFRT_NO_SLOT) {    \
    EACH_VECTOR last[v] *= SLOT(scale); \
  }                                     \
  if (next->shift != TFRT_NO_SLOT) {    \
    EACH_VECTOR last[v] += SLOT(shift); \
  }                                     \
  if (next->result != TFRT_NO_SLOT) {   \
    EACH_VECTOR SLOT(result) = last[v]; \
  }                                     \
  next++;                               \
  DISPATCH

#define UNARY_HANDLER(name, expression) \
  unary_##name : EACH_VECTOR {          \
    vf32 x = last[v];                   \
    last[v] = expression;               \
  }                                     \
  FINISH
#define BINARY_HANDLER(label, a_value, b_value, expression) \
  label:                                                    \
  EACH_VECTOR {                                             \
    vf32 a = a_value, b = b_value;                          \
    last[v] = expression;                                   \
  }                                                         \
  FINISH
#define BINARY_HANDLERS(name, expression)                          \
  BINARY_HANDLER(last_with_b_##name, last[v], SLOT(b), expression) \
  BINARY_HANDLER(a_with_last_##name, SLOT(a), last[v], expression) \
  BINARY_HANDLER(a_with_b_##name, SLOT(a), SLOT(b), expression)

#define UNARY_ENTRY(name, expression) [TFRT_UNARY_OPCODE(TFRT_UNARY_##name)] = &&unary_##name,
#define BINARY_ENTRIES(name, expression)                                           \
  [TFRT_BINARY_OPCODE(TFRT_BINARY_##name,                                          \
                      TFRT_LAST_WITH_B)] = &&last_with_b_##name,                   \
                      [TFRT_BINARY_OPCODE(TFRT_BINARY_##name, TFRT_A_WITH_LAST)] = \
                          &&a_with_last_##name,                                    \
                      [TFRT_BINARY_OPCODE(TFRT_BINARY_##name, TFRT_A_WITH_B)] = &&a_with_b_##name,

#define RUN run_on_one
#define WIDTH 1
#include "ops/simd/interpreter_loop.h"

#define RUN run_on_two
#define WIDTH 2
#include "ops/simd/interpreter_loop.h"

#define RUN run_on_four
#define WIDTH 4
#include "ops/simd/interpreter_loop.h"

const tfrt_interpreter_table TFRT_ISA_NAME(tfrt_interpreter) = {
    .lanes = LANES,
    .preload = preload,
    .run = {[1] = run_on_one, [2] = run_on_two, [4] = run_on_four},
};
