/* Runs a stretch instruction by instruction, and notes meanwhile what a tape must do to repeat it:
 * where each value will be, and when it must move between its slot and its buffer. */
#include "executor/operands.h"
#include "executor/tape/recording.h"

/* Rough nanoseconds, to tell whether a tape repays its copies. */
enum { OP_SAVES_NS = 10, TURN_SAVES_NS = 10, ENTRY_NS = 8, LOAD_NS = 4, STORE_NS = 9 };
enum { COPIED_BYTES_PER_NS = 32 };

enum { FIRST_ALLOWANCE = 64 << 10, ALLOWANCE_PER_INSTRUCTION = 1 << 10 };

typedef struct {
  tfrt_taping taping;
  const tfrt_callable *callable;
  uint16_t position; /* Of the instruction at hand. */
  tfrt_map by_slot;
  TFRT_VECTOR(tfrt_tape_value *) values;
  tfrt_tape_steps prologue, body; /* A loop repeats only the body. */
  TFRT_VECTOR(tfrt_tape_absence) absences;
  int64_t body_saves_ns, prologue_ns;
} recorder;

/* Values */

static tfrt_status add_value(recorder *self, uint32_t slot, tfrt_tape_value **out_value) {
  tfrt_arena *scratch = &self->taping.scratch;
  tfrt_tape_value *value;
  TFRT_TRY(TFRT_ARENA_NEW(scratch, value, 1));
  *value = (tfrt_tape_value){.slot = slot, .is_in_slot = true};
  *out_value = value;
  TFRT_TRY(TFRT_PUSH(scratch, &self->values, value));
  return tfrt_map_put(&self->by_slot, scratch,
                      (tfrt_bytes){(const char *)&value->slot, sizeof slot}, value);
}

static tfrt_status find_value(recorder *self, uint32_t slot, tfrt_tape_value **out_value) {
  *out_value = tfrt_map_get(&self->by_slot, (tfrt_bytes){(const char *)&slot, sizeof slot});
  if (*out_value) return NULL;
  TFRT_TRY(add_value(self, slot, out_value));
  tfrt_tape_value *value = *out_value;
  value->is_given = true;
  if (slot - self->callable->argument_count < self->callable->constant_count) {
    value->form = self->taping.context->slots[slot];
    value->is_fixed = value->is_on_tape = true;
  }
  return NULL;
}

static int64_t copy_ns(const tfrt_tape_value *value, int64_t fixed_ns) {
  return fixed_ns + (int64_t)tfrt_tensor_size(value->form) / COPIED_BYTES_PER_NS;
}

static tfrt_status add_step(recorder *self, tfrt_tape_steps *steps, tfrt_tape_step step) {
  step.instruction = steps == &self->prologue ? 0 : self->position;
  return TFRT_PUSH(&self->taping.scratch, steps, step);
}

static tfrt_tape_step step_on(const tfrt_tape_value *value, tfrt_tape_action action) {
  return (tfrt_tape_step){.form = value->form, .slot = value->slot, .action = (uint8_t)action};
}

static tfrt_status bring_to_tape(recorder *self, tfrt_tape_value *value) {
  if (value->is_on_tape) return NULL;
  value->is_on_tape = true;
  if (value->is_given) {
    self->prologue_ns += copy_ns(value, LOAD_NS);
    return add_step(self, &self->prologue, step_on(value, TFRT_TAPE_LOAD));
  }
  self->body_saves_ns -= copy_ns(value, LOAD_NS);
  return add_step(self, &self->body, step_on(value, TFRT_TAPE_LOAD));
}

static tfrt_status end_absence(recorder *self, const tfrt_tape_value *value) {
  return TFRT_PUSH(
      &self->taping.scratch, &self->absences,
      (tfrt_tape_absence){value->form, value->slot, value->absent_from, self->position});
}

static tfrt_status bring_to_slot(recorder *self, tfrt_tape_value *value) {
  if (value->is_in_slot) return NULL;
  value->is_in_slot = true;
  self->body_saves_ns -= copy_ns(value, STORE_NS);
  TFRT_TRY(end_absence(self, value));
  return add_step(self, &self->body, step_on(value, TFRT_TAPE_STORE));
}

/* For the last use of a value by steps. */
static tfrt_status release(recorder *self, const tfrt_tape_value *value) {
  if (!value->is_in_slot) return end_absence(self, value);
  return add_step(self, &self->body, step_on(value, TFRT_TAPE_RELEASE));
}

/* Instructions */

static tfrt_status open_instruction(recorder *self, const tfrt_instruction *instruction) {
  tfrt_taping *taping = &self->taping;
  const tfrt_wiring *wiring = &instruction->wiring;
  taping->instruction = instruction;
  taping->steps.count = 0;
  TFRT_TRY(TFRT_ARENA_NEW(&taping->scratch, taping->inputs,
                          (size_t)wiring->input_count + wiring->output_count));
  taping->outputs = taping->inputs + wiring->input_count;
  for (size_t i = 0; i < wiring->input_count; i++)
    TFRT_TRY(find_value(self, wiring->operands[i] >> TFRT_OPERAND_SHIFT, &taping->inputs[i]));
  for (size_t i = 0; i < wiring->output_count; i++)
    TFRT_TRY(add_value(self, tfrt_output_slots(wiring)[i], &taping->outputs[i]));
  return NULL;
}

static tfrt_status take_steps(recorder *self) {
  tfrt_taping *taping = &self->taping;
  for (size_t i = 0; i < taping->steps.count; i++)
    TFRT_TRY(add_step(self, &self->body, taping->steps.items[i]));
  taping->steps.count = 0;
  return NULL;
}

static tfrt_status note_steps(recorder *self) {
  tfrt_taping *taping = &self->taping;
  for (size_t i = 0; i < tfrt_taped_input_count(taping); i++)
    TFRT_TRY(bring_to_tape(self, taping->inputs[i]));
  for (size_t i = 0; i < tfrt_taped_output_count(taping); i++) {
    tfrt_tape_value *output = taping->outputs[i];
    output->is_fixed = taping->has_fixed_outputs;
    output->is_on_tape = true;
    output->is_in_slot = false;
    output->absent_from = self->position + 1;
  }
  self->body_saves_ns += OP_SAVES_NS;
  return take_steps(self);
}

static tfrt_status note_kernel(recorder *self) {
  tfrt_taping *taping = &self->taping;
  for (size_t i = 0; i < tfrt_taped_input_count(taping); i++)
    TFRT_TRY(bring_to_slot(self, taping->inputs[i]));
  for (size_t i = 0; i < tfrt_taped_output_count(taping); i++) {
    tfrt_tape_vacate(taping, taping->outputs[i]);
    taping->outputs[i]->form = NULL;
  }
  return add_step(self, &self->body, (tfrt_tape_step){.action = TFRT_TAPE_KERNEL});
}

/* For an instruction that has run. `may_tape` says that its inputs have forms. */
static tfrt_status note_instruction(recorder *self, bool may_tape) {
  tfrt_taping *taping = &self->taping;
  const tfrt_wiring *wiring = &taping->instruction->wiring;
  tfrt_opcode opcode = taping->instruction->opcode;
  bool runs_kernel = opcode == TFRT_KERNEL && !(may_tape && tfrt_tape_write_steps(taping));
  if (opcode != TFRT_DROP) TFRT_TRY(runs_kernel ? note_kernel(self) : note_steps(self));
  for (size_t i = 0; i < wiring->input_count; i++) {
    if (!(wiring->operands[i] & TFRT_OPERAND_DIES)) continue;
    if (!runs_kernel) TFRT_TRY(release(self, taping->inputs[i]));
    tfrt_tape_vacate(taping, taping->inputs[i]);
    taping->inputs[i]->has_ended = true;
  }
  return NULL;
}

/* Moves `position` past the instruction if it has run. */
static tfrt_status run_instruction(recorder *self, const tfrt_instruction *instruction) {
  tfrt_context *context = self->taping.context;
  TFRT_TRY(open_instruction(self, instruction));
  bool may_tape = instruction->tape && tfrt_tape_inputs_have_forms(&self->taping);
  if (instruction->opcode == TFRT_DROP) {
    tfrt_release_operands(context, &instruction->wiring, context->pool);
  } else if (instruction->opcode == TFRT_IF ? !tfrt_tape_branch(&self->taping)
                                            : !tfrt_run_kernel(context, instruction)) {
    return NULL;
  }
  tfrt_status status = note_instruction(self, may_tape);
  self->position++;
  return status;
}

/* Loops. Their small arguments stay on the tape from turn to turn. */

static tfrt_status open_loop(recorder *self, const tfrt_instruction *repeat,
                             tfrt_tape_value ***out_arguments) {
  const uint32_t *slots = repeat->state;
  size_t count = repeat->wiring.output_count;
  tfrt_tape_value **arguments;
  TFRT_TRY(TFRT_ARENA_NEW(&self->taping.scratch, arguments, count));
  *out_arguments = arguments;
  for (size_t i = 0; i < count; i++) {
    TFRT_TRY(find_value(self, slots[i], &arguments[i]));
    arguments[i]->is_carried = tfrt_tape_has_form(&self->taping, arguments[i]);
    arguments[i]->is_given = arguments[i]->is_carried; /* Any other is new in each turn. */
    if (arguments[i]->is_carried) TFRT_TRY(bring_to_tape(self, arguments[i]));
  }
  for (size_t i = 0; i < count; i++) {
    if (!arguments[i]->is_carried) continue;
    arguments[i]->is_in_slot = false;
    TFRT_TRY(add_step(self, &self->prologue, step_on(arguments[i], TFRT_TAPE_RELEASE)));
  }
  return NULL;
}

/* Whether the next turn is sure to be like this one. The REPEAT is the instruction at hand. */
static bool can_close_loop(recorder *self, tfrt_tape_value *const *arguments) {
  tfrt_tape_value *condition = self->taping.inputs[0], **next = self->taping.inputs + 1;
  if (!tfrt_tape_has_form(&self->taping, condition) || !tfrt_is_bool_scalar(condition->form))
    return false;
  for (size_t i = 0; i < tfrt_taped_output_count(&self->taping); i++) {
    if (!arguments[i]->is_carried) continue;
    if (!tfrt_tape_has_form(&self->taping, next[i]) ||
        !tfrt_fits_form(next[i]->form, arguments[i]->form))
      return false;
  }
  return true;
}

/* A value with no buffer may lie in an argument, which is about to change. */
static bool copy_to_arguments(recorder *self, tfrt_tape_value *const *arguments) {
  tfrt_taping *taping = &self->taping;
  size_t count = tfrt_taped_output_count(taping);
  const void **sources = tfrt_arena_allocate(&taping->scratch, count, sizeof *sources);
  for (size_t i = 0; sources && i < count; i++) {
    const tfrt_tape_value *next = taping->inputs[1 + i];
    if (!arguments[i]->is_carried) continue;
    sources[i] = next->form->data;
    if (next->buffer || next->is_fixed) continue;
    size_t size = tfrt_tensor_size(next->form);
    void *spare = tfrt_tape_temporary(taping, size);
    if (!spare || !tfrt_tape_copy(taping, size, sources[i], spare)) return false;
    sources[i] = spare;
  }
  for (size_t i = 0; sources && i < count; i++) {
    const tfrt_tensor *form = arguments[i]->form;
    if (arguments[i]->is_carried &&
        !tfrt_tape_copy(taping, tfrt_tensor_size(form), sources[i], form->data))
      return false;
  }
  return sources;
}

static tfrt_status pass(recorder *self, uint32_t operand, uint32_t slot) {
  return add_step(self, &self->body,
                  (tfrt_tape_step){.operand = operand, .slot = slot, .action = TFRT_TAPE_PASS});
}

/* Does what the REPEAT does to the slots, except for the arguments that stay on the tape. */
static tfrt_status pass_to_arguments(recorder *self, tfrt_tape_value *const *arguments) {
  const tfrt_wiring *wiring = &self->taping.instruction->wiring;
  const uint32_t *spares = tfrt_output_slots(wiring);
  for (size_t i = 0; i < wiring->input_count; i++) {
    tfrt_tape_value *value = self->taping.inputs[i];
    const tfrt_tape_value *argument = i ? arguments[i - 1] : NULL;
    if (argument && !argument->is_carried) {
      TFRT_TRY(bring_to_slot(self, value));
      TFRT_TRY(
          pass(self, wiring->operands[i], argument->has_ended ? argument->slot : spares[i - 1]));
    } else if (wiring->operands[i] & TFRT_OPERAND_DIES) {
      TFRT_TRY(release(self, value));
    }
  }
  for (size_t i = 0; i < wiring->output_count; i++) {
    if (arguments[i]->is_carried || arguments[i]->has_ended) continue;
    TFRT_TRY(pass(self, spares[i] << TFRT_OPERAND_SHIFT | TFRT_OPERAND_DIES, arguments[i]->slot));
  }
  return NULL;
}

static tfrt_status close_loop(recorder *self, tfrt_tape_value *const *arguments) {
  tfrt_taping *taping = &self->taping;
  for (size_t i = 0; i < tfrt_taped_input_count(taping); i++) {
    if (!i || arguments[i - 1]->is_carried) TFRT_TRY(bring_to_tape(self, taping->inputs[i]));
  }
  TFRT_TRY(
      add_step(self, &self->body,
               (tfrt_tape_step){.a = taping->inputs[0]->form->data, .action = TFRT_TAPE_TEST}));
  TFRT_TRY(pass_to_arguments(self, arguments));
  if (!copy_to_arguments(self, arguments)) return tfrt_out_of_memory();
  TFRT_TRY(take_steps(self));
  self->body_saves_ns += TURN_SAVES_NS;
  return add_step(self, &self->body, (tfrt_tape_step){.action = TFRT_TAPE_REPEAT});
}

/* The whole */

static tfrt_status close_stretch(recorder *self) {
  for (size_t i = 0; i < self->values.count; i++) {
    if (!self->values.items[i]->has_ended) TFRT_TRY(bring_to_slot(self, self->values.items[i]));
  }
  self->body_saves_ns -= ENTRY_NS + self->prologue_ns;
  return add_step(self, &self->body, (tfrt_tape_step){.action = TFRT_TAPE_END});
}

static tfrt_status keep_steps(const recorder *self, tfrt_tape *tape) {
  size_t prologue = self->prologue.count;
  tfrt_tape_step *steps;
  tfrt_tape_absence *absences;
  TFRT_TRY(TFRT_ARENA_NEW(&tape->arena, steps, prologue + self->body.count));
  TFRT_TRY(TFRT_ARENA_NEW(&tape->arena, absences, self->absences.count));
  tfrt_copy(steps, self->prologue.items, prologue * sizeof *steps);
  tfrt_copy(steps + prologue, self->body.items, self->body.count * sizeof *steps);
  tfrt_copy(absences, self->absences.items, self->absences.count * sizeof *absences);
  tape->steps = steps;
  tape->turn = steps + prologue;
  tape->absences = absences;
  tape->absence_count = self->absences.count;
  return NULL;
}

static tfrt_status record(recorder *self, const tfrt_instruction *start) {
  const tfrt_instruction *stretch = start + 1, *after = stretch + start->number;
  tfrt_request *request = self->taping.context->request;
  tfrt_tape_value **arguments = NULL;
  if (tfrt_stretch_is_loop(self->callable, start)) TFRT_TRY(open_loop(self, after, &arguments));
  for (size_t i = 0; i < start->number; i++) {
    if (tfrt_request_should_stop(request)) return NULL;
    TFRT_TRY(run_instruction(self, &stretch[i]));
    if (self->position == i) return NULL; /* It has failed, or is an If that needs its frames. */
  }
  if (arguments) TFRT_TRY(open_instruction(self, after));
  TFRT_TRY(arguments && can_close_loop(self, arguments) ? close_loop(self, arguments)
                                                        : close_stretch(self));
  return self->body_saves_ns > 0 ? keep_steps(self, self->taping.tape) : NULL;
}

const tfrt_instruction *tfrt_tape_record(tfrt_tape *tape, tfrt_stream *stream,
                                         const tfrt_instruction *start) {
  tfrt_memory *memory = stream->context.request->engine->memory;
  tfrt_arena_deinit(&tape->arena);
  tape->arena = tfrt_arena_make(memory);
  tape->steps = NULL;
  recorder self = {
      .taping = {.tape = tape,
                 .context = &stream->context,
                 .scratch = tfrt_arena_make(memory),
                 .allowance = FIRST_ALLOWANCE + (size_t)start->number * ALLOWANCE_PER_INSTRUCTION},
      .callable = stream->frame->callable};
  /* Without memory for a tape, the instructions still do the work. */
  tfrt_status_release(record(&self, start));
  tfrt_arena_deinit(&self.taping.scratch);
  if (!tape->steps) tfrt_arena_deinit(&tape->arena);
  return start + 1 + self.position;
}
