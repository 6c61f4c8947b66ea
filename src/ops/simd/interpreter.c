/* Threaded code: each handler ends in a jump of its own, which the CPU predicts apart. */
#include "ops/simd/interpreter.h"

#include "ops/simd/vector_math.h"
#include "ops/simd/vector_ops.h"

static TFRT_ALWAYS_INLINE void load_slice(tfrt_vector_port from, size_t slice, float *slot) {
  size_t first = slice * LANES;
  if (from.count >= first + LANES) {
    vf32_store(slot, vf32_load(from.data + first));
  } else if (from.count == 1) {
    vf32_store(slot, vf32_splat(*from.data));
  } else if (from.count > first) {
    vf32_store(slot, vf32_load_first(from.data + first, from.count - first));
  }
}

static TFRT_ALWAYS_INLINE void store_slice(const float *slot, size_t slice, tfrt_vector_port to) {
  size_t first = slice * LANES;
  if (to.count >= first + LANES) {
    vf32_store(to.data + first, vf32_load(slot));
  } else if (to.count > first) {
    vf32_store_first(to.data + first, vf32_load(slot), to.count - first);
  }
}

static void preload(const tfrt_vector_machine *machine, size_t slot, tfrt_vector_port from) {
  for (size_t slice = 0; slice < machine->slices; slice++) {
    load_slice(from, slice, machine->slots + (slice * machine->slot_count + slot) * LANES);
  }
}

#define SLOT(field) (slots + (size_t)next->field * LANES)
/* The empty statement differs each time, which stops the compiler from merging the jumps. */
#define DISPATCH                                             \
  {                                                          \
    const void *handler = handlers[next->opcode];            \
    __asm__ volatile("" : "+r"(handler) : "i"(__COUNTER__)); \
    goto *handler;                                           \
  }
#define FINISH(expression)                                          \
  last = expression;                                                \
  if (next->scale != TFRT_NO_SLOT) last *= vf32_load(SLOT(scale));  \
  if (next->shift != TFRT_NO_SLOT) last += vf32_load(SLOT(shift));  \
  if (next->result != TFRT_NO_SLOT) vf32_store(SLOT(result), last); \
  next++;                                                           \
  DISPATCH

#define UNARY_HANDLER(name, expression) \
  unary_##name : {                      \
    vf32 x = last;                      \
    FINISH(expression)                  \
  }
#define BINARY_HANDLER(label, a_value, b_value, expression) \
  label : {                                                 \
    vf32 a = a_value, b = b_value;                          \
    FINISH(expression)                                      \
  }
#define BINARY_HANDLERS(name, expression)                                  \
  BINARY_HANDLER(last_with_b_##name, last, vf32_load(SLOT(b)), expression) \
  BINARY_HANDLER(a_with_last_##name, vf32_load(SLOT(a)), last, expression) \
  BINARY_HANDLER(a_with_b_##name, vf32_load(SLOT(a)), vf32_load(SLOT(b)), expression)

#define UNARY_ENTRY(name, expression) [TFRT_UNARY_OPCODE(TFRT_UNARY_##name)] = &&unary_##name,
#define BINARY_ENTRIES(name, expression)                                           \
  [TFRT_BINARY_OPCODE(TFRT_BINARY_##name,                                          \
                      TFRT_LAST_WITH_B)] = &&last_with_b_##name,                   \
                      [TFRT_BINARY_OPCODE(TFRT_BINARY_##name, TFRT_A_WITH_LAST)] = \
                          &&a_with_last_##name,                                    \
                      [TFRT_BINARY_OPCODE(TFRT_BINARY_##name, TFRT_A_WITH_B)] = &&a_with_b_##name,

/* All inputs are read before any output is written. */
static void run(const tfrt_vector_machine *machine, size_t turns) {
  static const void *const handlers[] = {[TFRT_OPCODE_STOP] = &&stop,
                                         [TFRT_OPCODE_LOAD_A] = &&load_a,
                                         TFRT_VECTOR_UNARY_OPS(UNARY_ENTRY)
                                             TFRT_VECTOR_BINARY_OPS(BINARY_ENTRIES)};
  const tfrt_vector_instruction *next = machine->code;
  const tfrt_vector_port *ports = machine->ports;
  size_t inputs = machine->input_count, turns_left = turns, slice = 0;
  float *slots = machine->slots;
  vf32 last = {0};
  for (size_t i = 0; i < inputs; i++) load_slice(ports[i], 0, slots + i * LANES);
  DISPATCH
  TFRT_VECTOR_UNARY_OPS(UNARY_HANDLER)
  TFRT_VECTOR_BINARY_OPS(BINARY_HANDLERS)
load_a:
  last = vf32_load(SLOT(a));
  next++;
  DISPATCH
stop:
  if (--turns_left) {
    const uint16_t *feedback = machine->feedback;
    for (size_t i = 0; i < inputs; i++) {
      if (feedback[i] == i) continue;
      vf32_store(slots + i * LANES, feedback[i] == TFRT_COUNTS_UP
                                        ? vf32_load(slots + i * LANES) + 1
                                        : vf32_load(slots + (size_t)feedback[i] * LANES));
    }
    next = machine->code;
    DISPATCH
  }
  if (TFRT_UNLIKELY(++slice < machine->slices)) {
    slots += machine->slot_count * LANES;
    turns_left = turns;
    for (size_t i = 0; i < inputs; i++) load_slice(ports[i], slice, slots + i * LANES);
    next = machine->code;
    DISPATCH
  }
  for (size_t end = inputs + machine->output_count; --slice; slots -= machine->slot_count * LANES) {
    for (size_t i = inputs; i < end; i++) store_slice(slots + i * LANES, slice, ports[i]);
  }
  for (size_t i = inputs, end = inputs + machine->output_count; i < end; i++) {
    store_slice(slots + i * LANES, 0, ports[i]);
  }
}

const tfrt_interpreter_table TFRT_ISA_NAME(tfrt_interpreter) = {
    .lanes = LANES,
    .preload = preload,
    .run = run,
};
