/* Runs a fused program on values of a few vectors. The last result stays in a register, so a
 * dependent chain takes the latency of its arithmetic, and the CPU overlaps independent ones.
 *
 * Every value has a slot of one, two or four vectors, and a single element fills all its lanes. */
#pragma once

#include "ops/math/binary.h"
#include "ops/math/unary.h"
#include "ops/simd/isa.h"

/* Past so many, a loop for each op is faster. */
enum { TFRT_WIDEST_SLOT = 4 };

/* Where a binary instruction finds its operands: in the last result, or in slots. */
typedef enum {
  TFRT_LAST_WITH_B,
  TFRT_A_WITH_LAST,
  TFRT_A_WITH_B,
  TFRT_OPERAND_FORMS
} tfrt_operand_form;

enum { TFRT_OPCODE_STOP, TFRT_OPCODE_LOAD_A, TFRT_FIRST_UNARY_OPCODE };
#define TFRT_UNARY_OPCODE(op) (TFRT_FIRST_UNARY_OPCODE + (op)) /* Of the last result. */
#define TFRT_BINARY_OPCODE(op, form) \
  (TFRT_UNARY_OPCODE(TFRT_UNARY_OP_COUNT) + (op)*TFRT_OPERAND_FORMS + (form))

/* Jumping to a handler costs more than most ops do, so an instruction also takes in a product and a
 * sum that follow its op. Each is rounded by itself. */
typedef struct {
  uint16_t opcode;
  uint16_t a, b;                 /* Slots. */
  uint16_t scale, shift, result; /* Slots too, or TFRT_NO_SLOT. */
} tfrt_vector_instruction;

enum { TFRT_NO_SLOT = UINT16_MAX, TFRT_COUNTS_UP = UINT16_MAX };

/* Elements outside the slots. `count` is not 0. */
typedef struct {
  float *data;
  size_t count;
} tfrt_vector_port;

/* The slots are the inputs, the outputs, and then any others. */
typedef struct {
  const tfrt_vector_instruction *code;
  const tfrt_vector_port *ports; /* The inputs, then the outputs, which may be inputs too. */
  size_t input_count, output_count;
  float *slots; /* On a cache line. */
  size_t width; /* Of a slot, in vectors. */
  /* For each input, its slot's source between turns, or TFRT_COUNTS_UP. */
  const uint16_t *feedback;
} tfrt_vector_machine;

typedef struct {
  size_t lanes;
  void (*preload)(const tfrt_vector_machine *machine, size_t slot, tfrt_vector_port from);
  /* For each width: runs the program `turns` times, at least once, and writes the outputs of the
   * last. */
  void (*run[TFRT_WIDEST_SLOT + 1])(const tfrt_vector_machine *machine, size_t turns);
} tfrt_interpreter_table;

TFRT_ISA_DECLARE(tfrt_interpreter_table, tfrt_interpreter);
