/* Puts an If on a tape. Both arms run, so that both can write their steps. That is safe for the
 * one that is not taken: its ops have no effects, its error is dropped, and it can make only small
 * tensors. */
#include "executor/operands.h"
#include "executor/tape/recording.h"

enum { LONGEST_ARM = 256 };

static bool may_be_all_steps(const tfrt_callable *arm) {
  if (arm->stream_count > 1 || arm->instruction_count > LONGEST_ARM) return false;
  for (size_t i = 0; i + 1 < arm->instruction_count; i++) {
    const tfrt_instruction *instruction = &arm->instructions[i];
    if (!instruction->tape && instruction->opcode != TFRT_DROP && instruction->opcode != TFRT_TAPE)
      return false;
  }
  return true;
}

typedef struct {
  tfrt_taping *taping;
  tfrt_tensor **slots; /* These three are the If's. */
  tfrt_tape_value **inputs, **outputs;
  tfrt_tensor **results;   /* Of the arm that is taken. */
  tfrt_tape_value *values; /* For each slot of the arm at hand. */
} branch;

static bool open_arm(branch *self, const tfrt_frame *frame) {
  const tfrt_callable *arm = frame->callable;
  self->values = tfrt_taping_scratch(self->taping, arm->slot_count, sizeof *self->values);
  for (uint32_t i = 0; self->values && i < arm->slot_count; i++) {
    tfrt_tape_value *value = &self->values[i];
    value->slot = i;
    if (i < arm->argument_count) {
      const tfrt_tape_value *argument = self->inputs[1 + i];
      frame->slots[i] = tfrt_tensor_retain(self->slots[argument->slot]);
      value->form = argument->form;
      value->is_fixed = argument->is_fixed;
    } else if (i - arm->argument_count < arm->constant_count) {
      value->form = frame->slots[i];
      value->is_fixed = true;
    }
  }
  return self->values;
}

static tfrt_tape_value *operand_of(const branch *self, const tfrt_wiring *wiring, size_t input) {
  return &self->values[wiring->operands[input] >> TFRT_OPERAND_SHIFT];
}

static void vacate_operands(const branch *self, const tfrt_wiring *wiring) {
  for (size_t i = 0; i < wiring->input_count; i++) {
    if (wiring->operands[i] & TFRT_OPERAND_DIES)
      tfrt_tape_vacate(self->taping, operand_of(self, wiring, i));
  }
}

static bool tape_kernel(const branch *self, const tfrt_instruction *instruction) {
  tfrt_taping *taping = self->taping;
  const tfrt_wiring *wiring = &instruction->wiring;
  taping->instruction = instruction;
  taping->inputs = tfrt_taping_scratch(taping, (size_t)wiring->input_count + wiring->output_count,
                                       sizeof(tfrt_tape_value *));
  if (!taping->inputs) return false;
  taping->outputs = taping->inputs + wiring->input_count;
  for (size_t i = 0; i < wiring->input_count; i++) taping->inputs[i] = operand_of(self, wiring, i);
  for (size_t i = 0; i < wiring->output_count; i++)
    taping->outputs[i] = &self->values[tfrt_output_slots(wiring)[i]];
  if (!tfrt_run_kernel(taping->context, instruction) || !tfrt_tape_write_steps(taping))
    return false;
  for (size_t i = 0; i < wiring->output_count; i++)
    taping->outputs[i]->is_fixed = taping->has_fixed_outputs;
  return true;
}

static bool tape_results(const branch *self, const tfrt_wiring *wiring, bool is_taken) {
  tfrt_taping *taping = self->taping;
  for (size_t i = 0; i < wiring->input_count; i++) {
    const tfrt_tape_value *result = operand_of(self, wiring, i);
    tfrt_tape_value *output = self->outputs[i];
    const tfrt_tensor *form = result->form;
    if (!output->form && !tfrt_tape_place(taping, output, form, TFRT_SMALL_VALUE)) return false;
    if (!tfrt_fits_form(form, output->form) ||
        !tfrt_tape_copy(taping, tfrt_tensor_size(form), form->data, output->form->data))
      return false;
    if (is_taken) self->results[i] = tfrt_tensor_retain(taping->context->slots[result->slot]);
  }
  return true;
}

static bool tape_instructions(branch *self, const tfrt_frame *frame, bool is_taken) {
  tfrt_context *context = self->taping->context;
  if (!open_arm(self, frame)) return false;
  for (const tfrt_instruction *next = frame->callable->instructions;; next++) {
    if (next->opcode == TFRT_DROP) tfrt_release_operands(context, &next->wiring, context->pool);
    if (next->opcode == TFRT_KERNEL && !tape_kernel(self, next)) return false;
    if (next->opcode == TFRT_RETURN && !tape_results(self, &next->wiring, is_taken)) return false;
    vacate_operands(self, &next->wiring);
    if (next->opcode == TFRT_RETURN) return true;
  }
}

/* Its steps are skipped unless the condition is `runs_if`. */
static bool tape_arm(branch *self, const tfrt_callable *arm, bool runs_if) {
  tfrt_taping *taping = self->taping;
  tfrt_context *outer = taping->context;
  tfrt_request request;
  tfrt_request_init(&request, tfrt_context_engine(outer), TFRT_NEVER, TFRT_PRIORITY_NORMAL, NULL);
  tfrt_pool pool;
  tfrt_pool_init(&pool, outer->pool->memory, 0);
  pool.largest_block = 4 * (size_t)TFRT_LARGEST_BUFFER;

  const tfrt_tape_value *condition = self->inputs[0];
  size_t skip = taping->steps.count;
  tfrt_tape_step step = {.a = condition->form->data, .action = TFRT_TAPE_SKIP, .runs_if = runs_if};
  tfrt_frame *frame = tfrt_tape_add_step(taping, step) ? tfrt_frame_take(arm, &request) : NULL;
  if (!frame) return false;
  taping->context = &frame->streams->context;
  taping->context->pool = &pool;
  bool is_true = *(const uint8_t *)self->slots[condition->slot]->data;
  bool is_written = tape_instructions(self, frame, is_true == runs_if);
  taping->steps.items[skip].count = (uint32_t)(taping->steps.count - skip - 1);
  taping->context = outer;
  tfrt_frame_empty(frame, outer->pool);
  tfrt_frame_give(frame);
  tfrt_status_release(tfrt_request_error(&request));
  return is_written;
}

bool tfrt_tape_branch(tfrt_taping *taping) {
  const tfrt_instruction *instruction = taping->instruction;
  tfrt_context *context = taping->context;
  const tfrt_wiring *wiring = &instruction->wiring;
  branch self = {taping, context->slots, taping->inputs, taping->outputs,
                 tfrt_taping_scratch(taping, wiring->output_count, sizeof(tfrt_tensor *))};
  if (!self.results || !may_be_all_steps(instruction->callees[0]) ||
      !may_be_all_steps(instruction->callees[1]) || !tfrt_tape_inputs_have_forms(taping) ||
      !tfrt_is_bool_scalar(self.inputs[0]->form))
    return false;
  bool is_written = tape_arm(&self, instruction->callees[0], true) &&
                    tape_arm(&self, instruction->callees[1], false);
  taping->instruction = instruction;
  taping->inputs = self.inputs;
  taping->outputs = self.outputs;
  taping->has_fixed_outputs = false;
  for (size_t i = 0; i < wiring->output_count; i++) {
    if (is_written) context->slots[tfrt_output_slots(wiring)[i]] = self.results[i];
    if (!is_written) tfrt_tensor_release(self.results[i]);
  }
  if (is_written) tfrt_release_operands(context, wiring, context->pool);
  return is_written;
}
