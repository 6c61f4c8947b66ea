/* Lowering one function: slots for its values, edges between its streams, and last uses. */
#include "compiler/lower.h"

#include "compiler/streams.h"
#include "compiler/stretches.h"
#include "tfrt_fallback/model.h"

/* Where a value is. A value's `mark.pointer` leads here. */
typedef struct {
  uint32_t slot;
  bool is_constant;
  /* Its copy in the last segment of another stream that was looked at; segment 0 gets none. */
  size_t copy_segment;
  uint32_t copy_slot;
} home;

typedef struct {
  home *from;
  uint32_t to;
} transfer;

typedef struct {
  uint32_t number;
  size_t receiver;
  TFRT_VECTOR(transfer) transfers;
} crossing;

typedef struct {
  TFRT_VECTOR(crossing *) incoming, outgoing;
} crossings;

typedef struct {
  tfrt_plan_builder *builder;
  const tfrt_block *body;
  tfrt_callable *callable;
  tfrt_arena *arena, *scratch;
  tfrt_streams streams;
  crossings *crossings; /* Of each segment. */
  TFRT_VECTOR(tfrt_edge) edges;
  TFRT_VECTOR(tfrt_instruction) instructions;
  size_t unused_values; /* Each may need an instruction that drops it. */
} lowering;

static home *home_of(const tfrt_value *value) { return value->mark.pointer; }

static const tfrt_segment *segment_at(const lowering *self, size_t index) {
  return &self->streams.segments.items[index];
}

/* Slots */

static tfrt_status give_slot(lowering *self, tfrt_value *value, bool is_constant) {
  home *place;
  TFRT_TRY(TFRT_ARENA_NEW(self->scratch, place, 1));
  *place = (home){self->callable->slot_count++, is_constant};
  value->mark.pointer = place;
  self->unused_values += !value->uses;
  return NULL;
}

static tfrt_status give_slots(lowering *self) {
  for (size_t i = 0; i < self->body->argument_count; i++) {
    TFRT_TRY(give_slot(self, self->body->arguments[i], false));
  }
  TFRT_VECTOR(tfrt_tensor *) constants = {0};
  TFRT_FOR_EACH_OP (op, self->body) {
    tfrt_tensor *constant = op->result_count == 1 ? tfrt_value_constant(op->results) : NULL;
    if (!constant) continue;
    TFRT_TRY(give_slot(self, op->results, true));
    TFRT_TRY(TFRT_PUSH(self->arena, &constants, constant));
  }
  self->callable->constants = constants.items;
  self->callable->constant_count = (uint32_t)constants.count;
  for (size_t i = 0; i < self->streams.segments.count; i++) {
    const tfrt_segment *segment = segment_at(self, i);
    for (size_t j = 0; j < segment->ops.count; j++) {
      tfrt_op *op = segment->ops.items[j];
      for (size_t k = 0; k < op->result_count; k++)
        TFRT_TRY(give_slot(self, &op->results[k], false));
    }
  }
  return NULL;
}

/* Edges */

/* The edge between two segments, or NULL if they are on one stream. Receivers come in order. */
static tfrt_status connect(lowering *self, size_t sender, size_t receiver, crossing **out_edge) {
  const tfrt_segment *target = segment_at(self, receiver);
  crossings *from = &self->crossings[sender], *to = &self->crossings[receiver];
  *out_edge = NULL;
  if (segment_at(self, sender)->stream == target->stream) return NULL;
  crossing *edge = from->outgoing.count ? from->outgoing.items[from->outgoing.count - 1] : NULL;
  if (!edge || edge->receiver != receiver) {
    TFRT_TRY(TFRT_ARENA_NEW(self->scratch, edge, 1));
    *edge = (crossing){(uint32_t)self->edges.count, receiver};
    bool starts_stream =
        !to->incoming.count && self->streams.first_segments.items[target->stream] == receiver;
    TFRT_TRY(TFRT_PUSH(self->arena, &self->edges,
                       (tfrt_edge){(uint32_t)target->stream, starts_stream, (float)target->work_ns,
                                   (float)target->kernel_ns}));
    TFRT_TRY(TFRT_PUSH(self->scratch, &from->outgoing, edge));
    TFRT_TRY(TFRT_PUSH(self->scratch, &to->incoming, edge));
  }
  *out_edge = edge;
  return NULL;
}

static tfrt_status bring(lowering *self, const tfrt_value *value, size_t receiver) {
  home *place = home_of(value);
  if (place->is_constant || place->copy_segment == receiver) return NULL;
  crossing *edge;
  TFRT_TRY(connect(self, tfrt_value_segment(value), receiver, &edge));
  if (!edge) return NULL;
  place->copy_segment = receiver;
  return TFRT_PUSH(self->scratch, &edge->transfers,
                   (transfer){place, self->callable->slot_count++});
}

static tfrt_status connect_segment(lowering *self, size_t index) {
  const tfrt_segment *segment = segment_at(self, index);
  crossing *edge;
  for (size_t i = 0; i < segment->after.count; i++) {
    TFRT_TRY(connect(self, segment->after.items[i], index, &edge));
  }
  for (size_t i = 0; i < segment->ops.count; i++) {
    const tfrt_op *op = segment->ops.items[i];
    for (size_t j = 0; j < op->operand_count; j++)
      TFRT_TRY(bring(self, tfrt_op_operand(op, j), index));
  }
  bool is_first = self->streams.first_segments.items[segment->stream] == index;
  return is_first && !self->crossings[index].incoming.count ? connect(self, 0, index, &edge) : NULL;
}

/* Instructions */

/* Appends an instruction, and gives the array for its operands and outputs. */
static tfrt_status emit(lowering *self, tfrt_instruction instruction, size_t input_count,
                        size_t output_count, uint32_t **out_operands) {
  TFRT_TRY(TFRT_ARENA_NEW(self->arena, *out_operands, input_count + output_count));
  instruction.wiring.operands = *out_operands;
  instruction.wiring.input_count = (uint32_t)input_count;
  instruction.wiring.output_count = (uint32_t)output_count;
  return TFRT_PUSH(self->scratch, &self->instructions, instruction);
}

static uint32_t operand_in(size_t segment, const tfrt_value *value) {
  const home *place = home_of(value);
  return (segment && place->copy_segment == segment ? place->copy_slot : place->slot)
         << TFRT_OPERAND_SHIFT;
}

static tfrt_status drop_if_unused(lowering *self, const tfrt_value *value) {
  if (value->uses) return NULL;
  uint32_t *operands;
  TFRT_TRY(emit(self, (tfrt_instruction){.opcode = TFRT_DROP}, 1, 0, &operands));
  operands[0] = home_of(value)->slot << TFRT_OPERAND_SHIFT;
  return NULL;
}

static tfrt_status emit_op(lowering *self, size_t segment, const tfrt_op *op) {
  tfrt_instruction instruction = {.opcode = TFRT_RETURN};
  size_t cache_size = 0;
  if (op != self->body->last) {
    tfrt_status status = tfrt_select_instruction(self->builder, op, &instruction, &cache_size);
    if (status) return tfrt_op_annotate(self->builder->compilation->module, op, status);
  }
  instruction.wiring.cache_offset = (uint32_t)self->callable->cache_size;
  self->callable->cache_size += TFRT_ROUND_UP(cache_size, TFRT_CACHE_LINE);
  if (self->callable->cache_size > UINT32_MAX) return tfrt_out_of_memory();
  uint32_t *operands;
  TFRT_TRY(emit(self, instruction, op->operand_count, op->result_count, &operands));
  for (size_t i = 0; i < op->operand_count; i++)
    operands[i] = operand_in(segment, tfrt_op_operand(op, i));
  for (size_t i = 0; i < op->result_count; i++) {
    operands[op->operand_count + i] = home_of(&op->results[i])->slot;
    TFRT_TRY(drop_if_unused(self, &op->results[i]));
  }
  return NULL;
}

static bool is_invariant(const tfrt_block *body, size_t argument) {
  return tfrt_op_operand(body->last, argument) == body->arguments[argument];
}

static tfrt_status emit_repeat(lowering *self, size_t segment) {
  const tfrt_op *end = self->body->last;
  size_t value_count = self->body->argument_count, count = 0;
  uint32_t *arguments, *operands;
  TFRT_TRY(TFRT_ARENA_NEW(self->arena, arguments, value_count));
  for (uint32_t i = 0; i < value_count; i++) {
    if (!is_invariant(self->body, i)) arguments[count++] = i;
  }
  tfrt_instruction repeat = {.opcode = TFRT_REPEAT, .state = arguments};
  TFRT_TRY(emit(self, repeat, 1 + count, count, &operands));
  operands[0] = operand_in(segment, tfrt_op_operand(end, value_count));
  for (size_t i = 0; i < count; i++) {
    operands[1 + i] = operand_in(segment, tfrt_op_operand(end, arguments[i]));
    operands[1 + count + i] = self->callable->slot_count++;
  }
  return NULL;
}

static tfrt_status emit_send(lowering *self, const crossing *edge, tfrt_opcode opcode) {
  size_t count = edge->transfers.count;
  uint32_t *operands;
  TFRT_TRY(emit(self, (tfrt_instruction){.opcode = opcode, .number = edge->number}, count, count,
                &operands));
  for (size_t i = 0; i < count; i++) {
    operands[i] = edge->transfers.items[i].from->slot << TFRT_OPERAND_SHIFT;
    operands[count + i] = edge->transfers.items[i].to;
  }
  return NULL;
}

static tfrt_status emit_segment(lowering *self, size_t index) {
  const tfrt_segment *segment = segment_at(self, index);
  const crossings *edges = &self->crossings[index];
  for (size_t i = 0; i < edges->incoming.count; i++) {
    const crossing *edge = edges->incoming.items[i];
    uint32_t *none;
    TFRT_TRY(emit(self, (tfrt_instruction){.opcode = TFRT_RECEIVE, .number = edge->number}, 0, 0,
                  &none));
    for (size_t j = 0; j < edge->transfers.count; j++) {
      edge->transfers.items[j].from->copy_segment = index;
      edge->transfers.items[j].from->copy_slot = edge->transfers.items[j].to;
    }
  }
  for (size_t i = 0; i < segment->ops.count; i++) {
    const tfrt_op *op = segment->ops.items[i];
    bool repeats = op == self->body->last && self->builder->current->role == TFRT_AS_LOOP_BODY;
    TFRT_TRY(repeats ? emit_repeat(self, index) : emit_op(self, index, op));
  }
  /* A stream's last edge leads to the return, which is the last segment. */
  for (size_t i = 0; i < edges->outgoing.count; i++) {
    bool finishes = !segment->next && i + 1 == edges->outgoing.count;
    TFRT_TRY(emit_send(self, edges->outgoing.items[i], finishes ? TFRT_FINISH : TFRT_SEND));
  }
  return NULL;
}

/* A vector that grows would leave all its smaller arrays behind. */
static tfrt_status reserve_instructions(lowering *self) {
  size_t count = self->unused_values + 2 * self->edges.count;
  for (size_t i = 0; i < self->streams.segments.count; i++) count += segment_at(self, i)->ops.count;
  self->instructions.capacity = count;
  return TFRT_ARENA_NEW(self->scratch, self->instructions.items, count);
}

static tfrt_status emit_streams(lowering *self) {
  size_t count = self->streams.first_segments.count;
  uint32_t *starts;
  TFRT_TRY(TFRT_ARENA_NEW(self->scratch, starts, count));
  for (size_t i = 0; !self->callable->borrows_arguments && i < self->body->argument_count; i++) {
    TFRT_TRY(drop_if_unused(self, self->body->arguments[i]));
  }
  for (size_t stream = 0; stream < count; stream++) {
    starts[stream] = stream ? (uint32_t)self->instructions.count : 0;
    size_t segment = self->streams.first_segments.items[stream];
    do {
      TFRT_TRY(emit_segment(self, segment));
    } while ((segment = segment_at(self, segment)->next));
  }
  self->callable->stream_starts = starts;
  self->callable->stream_count = (uint32_t)count;
  return NULL;
}

/* Last uses */

static void mark_operands(tfrt_instruction *instruction, bool *is_needed_later, uint32_t **dying) {
  uint32_t *operands = (uint32_t *)instruction->wiring.operands;
  for (uint32_t i = instruction->wiring.input_count; i-- > 0;) {
    uint32_t slot = operands[i] >> TFRT_OPERAND_SHIFT;
    if (dying[slot]) *dying[slot] &= ~(uint32_t)TFRT_OPERAND_MOVABLE;
    if (is_needed_later[slot]) continue;
    is_needed_later[slot] = instruction->releases = true;
    dying[slot] = &operands[i];
    operands[i] |= TFRT_OPERAND_DIES | (i < TFRT_MOVABLE_OPERANDS ? TFRT_OPERAND_MOVABLE : 0);
  }
  for (uint32_t i = 0; i < instruction->wiring.input_count; i++)
    dying[operands[i] >> TFRT_OPERAND_SHIFT] = NULL;
}

/* One stream alone reads each slot that can die, so one backward pass serves them all. */
static tfrt_status mark_last_uses(lowering *self) {
  const tfrt_callable *callable = self->callable;
  bool *is_needed_later;
  uint32_t **dying;
  TFRT_TRY(TFRT_ARENA_NEW(self->scratch, is_needed_later, callable->slot_count));
  TFRT_TRY(TFRT_ARENA_NEW(self->scratch, dying, callable->slot_count));
  bool is_loop = self->builder->current->role == TFRT_AS_LOOP_BODY;
  for (size_t i = 0; i < callable->argument_count + callable->constant_count; i++) {
    is_needed_later[i] = i >= callable->argument_count || callable->borrows_arguments ||
                         (is_loop && is_invariant(self->body, i));
  }
  for (size_t i = self->instructions.count; i-- > 0;) {
    mark_operands(&self->instructions.items[i], is_needed_later, dying);
  }
  return NULL;
}

static tfrt_status lower(lowering *self) {
  tfrt_plan_builder *builder = self->builder;
  TFRT_TRY(tfrt_streams_assign(&self->streams, self->scratch, builder->compilation, &builder->graph,
                               builder->current->function));
  TFRT_TRY(give_slots(self));
  TFRT_TRY(TFRT_ARENA_NEW(self->scratch, self->crossings, self->streams.segments.count));
  for (size_t i = 1; i < self->streams.segments.count; i++) TFRT_TRY(connect_segment(self, i));
  TFRT_TRY(reserve_instructions(self));
  TFRT_TRY(emit_streams(self));
  TFRT_TRY(mark_last_uses(self));
  tfrt_callable *callable = self->callable;
  callable->edges = self->edges.items;
  callable->edge_count = (uint32_t)self->edges.count;
  callable->instruction_count = (uint32_t)self->instructions.count;
  callable->instructions = self->instructions.items;
  return tfrt_finish_instructions(callable, self->arena,
                                  !builder->compilation->options->disable_fusion);
}

tfrt_status tfrt_lower_function(tfrt_plan_builder *builder) {
  tfrt_arena *arena = &builder->compilation->module->arena,
             scratch = tfrt_arena_make(arena->memory);
  lowering self = {builder, tfrt_function_body(builder->current->function),
                   &builder->current->callable, arena, &scratch};
  tfrt_status status = lower(&self);
  tfrt_arena_deinit(&scratch);
  return status;
}
