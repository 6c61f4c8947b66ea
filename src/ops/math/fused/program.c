/* What can be decided about a fused run without shapes: its order, its slots and its vector code.
 */
#include "ops/math/fused/program.h"

bool tfrt_fused_has_op(tfrt_shape_rule rule, int64_t op) {
  const tfrt_elementwise_table *loops = TFRT_ISA_SELECT(tfrt_elementwise, TFRT_ISA_PORTABLE);
  if (rule == TFRT_RULE_UNARY) return op >= 0 && op < TFRT_UNARY_OP_COUNT && loops->unary[op];
  return op >= 0 && op < TFRT_BINARY_OP_COUNT && loops->binary[op];
}

/* A value, by its number in the attributes. */
typedef struct {
  const int64_t *fields; /* NULL unless it is a step. */
  uint32_t number;       /* In the program. */
  uint32_t depth;
  bool is_result, is_ready;
} source_value;

typedef struct {
  tfrt_fused_program *program;
  tfrt_arena *scratch;
  source_value *values;
  size_t leaf_count;
  const tfrt_attr *origins;
  tfrt_ints results;
  size_t *last_use; /* For each value in the program, a step. */
} builder;

static tfrt_status read_leaves(tfrt_fused_program *program, tfrt_node *node) {
  for (size_t i = 0; i < program->input_count; i++) {
    TFRT_REQUIRE(tfrt_node_input_dtype(node, i) == TFRT_FLOAT32, "operand %zu must be float32", i);
  }
  const tfrt_attr *items =
      tfrt_node_list(node, "constants", TFRT_ATTR_TENSOR, &program->constant_count);
  TFRT_TRY(TFRT_ARENA_NEW(node->arena, program->constants, program->constant_count));
  for (size_t i = 0; i < program->constant_count; i++) {
    program->constants[i] = items[i].tensor.value;
    TFRT_REQUIRE(program->constants[i]->dtype == TFRT_FLOAT32, "constant %zu must be float32", i);
  }
  return NULL;
}

static tfrt_status read_steps(builder *self, tfrt_node *node) {
  tfrt_fused_program *program = self->program;
  size_t count;
  tfrt_ints fields = tfrt_node_ints(node, "steps");
  self->origins = tfrt_node_list(node, "origins", TFRT_ATTR_STRING, &count);
  self->leaf_count = program->input_count + program->constant_count;
  TFRT_REQUIRE(count <= TFRT_MAX_FUSED_STEPS && fields.count == count * TFRT_STEP_FIELDS &&
                   self->leaf_count <= 2 * count,
               "expected at most %d steps, each with an origin and %d integers",
               TFRT_MAX_FUSED_STEPS, TFRT_STEP_FIELDS);
  program->value_count = self->leaf_count + count;
  TFRT_TRY(TFRT_ARENA_NEW(self->scratch, self->values, program->value_count));
  for (size_t i = 0; i < count; i++) {
    const int64_t *step = fields.items + i * TFRT_STEP_FIELDS;
    uint64_t rule = (uint64_t)step[TFRT_STEP_RULE];
    uint64_t a = (uint64_t)step[TFRT_STEP_A], b = (uint64_t)step[TFRT_STEP_B];
    TFRT_REQUIRE(rule < TFRT_RULE_COUNT && tfrt_fused_has_op(rule, step[TFRT_STEP_OP]) &&
                     TFRT_MAX(a, b) < self->leaf_count + i && (rule != TFRT_RULE_UNARY || a == b),
                 "step %zu has an unknown op, or uses a value that is not before it", i);
    self->values[self->leaf_count + i] = (source_value){
        .fields = step, .depth = TFRT_MAX(self->values[a].depth, self->values[b].depth) + 1};
  }
  return NULL;
}

static tfrt_status number_values(builder *self, tfrt_node *node) {
  tfrt_fused_program *program = self->program;
  self->results = tfrt_node_ints(node, "results");
  TFRT_REQUIRE(self->results.count == program->output_count, "expected %zu results, not %zu",
               program->output_count, self->results.count);
  for (size_t i = 0; i < program->output_count; i++) {
    uint64_t index = (uint64_t)self->results.items[i];
    TFRT_REQUIRE(
        index >= self->leaf_count && index < program->value_count &&
            !self->values[index].is_result &&
            (i >= node->op->result_count || tfrt_node_output_dtype(node, i) == TFRT_FLOAT32),
        "result %zu must be float32, and a step that no other result is", i);
    self->values[index].is_result = true;
    self->values[index].number = (uint32_t)(program->input_count + i);
  }
  uint32_t next = (uint32_t)tfrt_fused_first_constant(program);
  for (uint32_t i = 0; i < program->value_count; i++) {
    source_value *value = &self->values[i];
    if (!value->is_result) value->number = i < program->input_count ? i : next++;
    value->is_ready = !value->fields;
  }
  return NULL;
}

/* Depth first from each result, and the deeper operand first. */
static tfrt_status order_steps(builder *self, tfrt_arena *arena) {
  tfrt_fused_program *program = self->program;
  source_value **stack;
  TFRT_TRY(TFRT_ARENA_NEW(self->scratch, stack, program->value_count));
  TFRT_TRY(TFRT_ARENA_NEW(arena, program->steps, program->value_count - self->leaf_count));
  for (size_t i = 0; i < program->output_count; i++) {
    size_t height = 0;
    stack[0] = &self->values[self->results.items[i]];
    if (!stack[0]->is_ready) height++;
    while (height) {
      source_value *value = stack[height - 1];
      source_value *a = &self->values[value->fields[TFRT_STEP_A]];
      source_value *b = &self->values[value->fields[TFRT_STEP_B]];
      if (!a->is_ready || !b->is_ready) {
        stack[height++] = b->is_ready || (!a->is_ready && a->depth >= b->depth) ? a : b;
        continue;
      }
      program->steps[program->step_count++] = (tfrt_fused_step){
          .rule = (uint8_t)value->fields[TFRT_STEP_RULE],
          .op = (uint8_t)value->fields[TFRT_STEP_OP],
          .a = a->number,
          .b = b->number,
          .result = value->number,
          .origin = self->origins[(size_t)(value - self->values) - self->leaf_count].string.data,
      };
      value->is_ready = true;
      height--;
    }
  }
  return NULL;
}

static tfrt_status assign_slots(builder *self, tfrt_arena *arena) {
  tfrt_fused_program *program = self->program;
  size_t first_temporary = tfrt_fused_first_temporary(program), free_count = 0;
  uint16_t *free_slots;
  TFRT_TRY(TFRT_ARENA_NEW(self->scratch, self->last_use, program->value_count));
  size_t *last_use = self->last_use;
  TFRT_TRY(TFRT_ARENA_NEW(self->scratch, free_slots, program->value_count));
  TFRT_TRY(TFRT_ARENA_NEW(arena, program->slots, program->value_count));
  for (size_t i = 0; i < program->step_count; i++) {
    last_use[program->steps[i].a] = last_use[program->steps[i].b] = i;
  }
  for (size_t i = 0; i < first_temporary; i++) program->slots[i] = (uint16_t)i;
  program->slot_count = first_temporary;
  for (size_t i = 0; i < program->step_count; i++) {
    const tfrt_fused_step *step = &program->steps[i];
    if (step->a >= first_temporary && last_use[step->a] == i) {
      free_slots[free_count++] = program->slots[step->a];
    }
    if (step->b >= first_temporary && last_use[step->b] == i && step->b != step->a) {
      free_slots[free_count++] = program->slots[step->b];
    }
    if (step->result < first_temporary) continue;
    program->slots[step->result] =
        free_count ? free_slots[--free_count] : (uint16_t)program->slot_count++;
  }
  return NULL;
}

/* Whether the result of the step before `at` can stay in the register, with no slot. */
static bool serves_only_next(const builder *self, size_t at) {
  const tfrt_fused_step *step = &self->program->steps[at];
  uint32_t last = step[-1].result;
  return last >= tfrt_fused_first_temporary(self->program) && self->last_use[last] == at &&
         (step->rule == TFRT_RULE_UNARY || step->a != step->b);
}

/* If step `*at` applies `op` to such a result, passes it and returns its other operand's slot. */
static uint16_t take_in(const builder *self, size_t *at, tfrt_binary_op op) {
  const tfrt_fused_step *step = &self->program->steps[*at];
  if (!serves_only_next(self, *at) || step->rule == TFRT_RULE_UNARY || step->op != op) {
    return TFRT_NO_SLOT;
  }
  ++*at;
  return self->program->slots[step->a == step[-1].result ? step->b : step->a];
}

static tfrt_status write_code(const builder *self, tfrt_arena *arena) {
  tfrt_fused_program *program = self->program;
  for (size_t i = 0; i < program->constant_count; i++) {
    size_t count = (size_t)program->constants[i]->count;
    if (!count || count > TFRT_WIDEST_SLOT * program->interpreter->lanes) return NULL;
  }
  TFRT_TRY(TFRT_ARENA_NEW(arena, program->code, 2 * program->step_count + 1));
  tfrt_vector_instruction *next = program->code;
  uint32_t last = UINT32_MAX;
  for (size_t at = 0; at < program->step_count; next++) {
    const tfrt_fused_step *step = &program->steps[at++];
    uint16_t a = program->slots[step->a], b = program->slots[step->b];
    tfrt_operand_form form = step->a == last   ? TFRT_LAST_WITH_B
                             : step->b == last ? TFRT_A_WITH_LAST
                                               : TFRT_A_WITH_B;
    bool is_unary = step->rule == TFRT_RULE_UNARY;
    if (is_unary && step->a != last) *next++ = (tfrt_vector_instruction){TFRT_OPCODE_LOAD_A, a};
    int opcode = is_unary ? TFRT_UNARY_OPCODE(step->op) : TFRT_BINARY_OPCODE(step->op, (int)form);
    *next = (tfrt_vector_instruction){(uint16_t)opcode, a, b};
    next->scale = take_in(self, &at, TFRT_BINARY_MUL);
    next->shift = take_in(self, &at, TFRT_BINARY_ADD);
    last = program->steps[at - 1].result;
    next->result = serves_only_next(self, at) ? TFRT_NO_SLOT : program->slots[last];
  }
  next->opcode = TFRT_OPCODE_STOP;
  return NULL;
}

tfrt_status tfrt_fused_program_init(tfrt_fused_program *program, tfrt_node *node,
                                    size_t input_count, size_t output_count) {
  *program = (tfrt_fused_program){
      .input_count = input_count,
      .output_count = output_count,
      .loops = TFRT_ISA_SELECT(tfrt_elementwise, tfrt_node_isa(node)),
      .interpreter = TFRT_ISA_SELECT(tfrt_interpreter, tfrt_node_isa(node)),
  };
  tfrt_arena scratch = tfrt_arena_make(node->arena->memory);
  builder self = {.program = program, .scratch = &scratch};
  tfrt_status status = read_leaves(program, node);
  if (!status) status = read_steps(&self, node);
  if (!status) status = number_values(&self, node);
  if (!status) status = order_steps(&self, node->arena);
  if (!status) status = assign_slots(&self, node->arena);
  if (!status) status = write_code(&self, node->arena);
  tfrt_arena_deinit(&scratch);
  return status;
}
