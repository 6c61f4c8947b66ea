/* The op "fused.elementwise": a graph of float32 elementwise steps, and its form at run time.
 *
 * The attributes number its values: the operands, the tensors in `constants`, and then the steps.
 *
 *   steps     for each, the integers of tfrt_step_field; it uses only values before it
 *   origins   for each step, the source node, for errors
 *   results   for each result, its step's value; no two are the same
 *
 * "fused.turns" is the whole body of a counted loop, and may run several turns of it at once. It
 * has those attributes, and
 *
 *   feedback  for each float32 operand, the result that replaces it in the next turn, or one of
 *             tfrt_feedback
 *   strides   for each test of the loop, how far a turn moves its counter
 *   reaches   for each, whether a turn still runs with the counter at the limit
 *
 * A pair of integers for each test follows those operands: its counter and its limit. One more
 * result, an int32 scalar, tells how many turns were run.
 *
 * "fused.joined" has more `results` than results. Its last result is made of all the further ones:
 *
 *   stacks       whether as by Pack, or else as by ConcatV2
 *   axis         that op's
 *   join_origin  its node, for errors */
#pragma once

#include "ops/node.h"
#include "ops/simd/elementwise.h"
#include "ops/simd/interpreter.h"

#define TFRT_FUSED_ELEMENTWISE "fused.elementwise"
#define TFRT_FUSED_JOINED "fused.joined"
#define TFRT_FUSED_TURNS "fused.turns"

typedef enum {
  TFRT_FEEDBACK_COUNTS = -2, /* It is a counter, as a float. */
  TFRT_FEEDBACK_NONE = -1,
} tfrt_feedback;

/* Slots, of which a step needs up to three, are numbered in 16 bits. */
enum { TFRT_MAX_FUSED_STEPS = 8192 };

/* What a step asks of its operands' shapes. */
typedef enum {
  TFRT_RULE_UNARY,
  TFRT_RULE_BROADCAST,
  TFRT_RULE_SAME,  /* AddN's. */
  TFRT_RULE_BIAS,  /* BiasAdd's, with the channels last. */
  TFRT_RULE_BOUND, /* ClipByValue's: `b` is a scalar or like `a`. */
  TFRT_RULE_COUNT,
} tfrt_shape_rule;

typedef enum {
  TFRT_STEP_RULE,
  TFRT_STEP_OP, /* A tfrt_unary_op or tfrt_binary_op, as the rule says. */
  TFRT_STEP_A,
  TFRT_STEP_B, /* The same as A in a unary step. */
  TFRT_STEP_FIELDS,
} tfrt_step_field;

/* Whether a step can do that op. */
bool tfrt_fused_has_op(tfrt_shape_rule rule, int64_t op);

/* Here values are numbered as the inputs, the outputs, the constants, and then the other steps. */
typedef struct {
  uint8_t rule, op;
  uint32_t a, b, result;
  const char *origin;
} tfrt_fused_step;

typedef struct {
  size_t input_count, output_count, constant_count, value_count;
  tfrt_tensor **constants;
  /* In an order that keeps few values alive, and in which most use the one before. */
  tfrt_fused_step *steps;
  size_t step_count;
  /* For each value. The other steps share slots past the constants; the rest have their number. */
  uint16_t *slots;
  size_t slot_count;
  tfrt_vector_instruction *code; /* NULL if a constant is too large for the interpreter. */
  uint16_t *feedback;            /* As the interpreter takes it. Only for "fused.turns". */
  const tfrt_elementwise_table *loops;
  const tfrt_interpreter_table *interpreter;
} tfrt_fused_program;

static inline size_t tfrt_fused_first_constant(const tfrt_fused_program *program) {
  return program->input_count + program->output_count;
}

static inline size_t tfrt_fused_first_temporary(const tfrt_fused_program *program) {
  return tfrt_fused_first_constant(program) + program->constant_count;
}

/* Checks the node's attributes, which may come from a file, and compiles them into its arena. The
 * program has that many of the node's first operands and results. */
tfrt_status tfrt_fused_program_init(tfrt_fused_program *program, tfrt_node *node,
                                    size_t input_count, size_t output_count);
