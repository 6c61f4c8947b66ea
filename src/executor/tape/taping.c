/* One op's steps. */
#include "executor/tape/recording.h"

/* The op */

size_t tfrt_taped_input_count(const tfrt_taping *taping) {
  return taping->instruction->wiring.input_count;
}

size_t tfrt_taped_output_count(const tfrt_taping *taping) {
  return taping->instruction->wiring.output_count;
}

const tfrt_tensor *tfrt_taped_input(const tfrt_taping *taping, size_t input) {
  return taping->inputs[input]->form;
}

const tfrt_tensor *tfrt_taped_output(const tfrt_taping *taping, size_t output) {
  return taping->outputs[output]->form;
}

bool tfrt_taped_input_is_fixed(const tfrt_taping *taping, size_t input) {
  return taping->inputs[input]->is_fixed;
}

bool tfrt_taped_inputs_vary_only(const tfrt_taping *taping, size_t first, size_t end) {
  for (size_t i = 0; i < tfrt_taped_input_count(taping); i++) {
    if ((i < first || i >= end) && !taping->inputs[i]->is_fixed) return false;
  }
  return true;
}

const tfrt_context *tfrt_taping_context(const tfrt_taping *taping) { return taping->context; }

tfrt_status tfrt_taping_try(const tfrt_taping *taping, tfrt_tensor *const *inputs,
                            tfrt_tensor **out_outputs) {
  const tfrt_instruction *instruction = taping->instruction;
  return tfrt_kernel_run_alone(tfrt_context_engine(taping->context), taping->context->pool,
                               instruction->run, instruction->state, 0, inputs,
                               instruction->wiring.input_count, out_outputs,
                               instruction->wiring.output_count);
}

/* Steps */

bool tfrt_tape_add_step(tfrt_taping *taping, tfrt_tape_step step) {
  tfrt_status status = TFRT_PUSH(&taping->scratch, &taping->steps, step);
  tfrt_status_release(status);
  return !status;
}

bool tfrt_tape_unary(tfrt_taping *taping, tfrt_unary_fn *loop, size_t count, const void *input,
                     void *output) {
  return tfrt_tape_add_step(taping, (tfrt_tape_step){.unary = loop,
                                                     .a = input,
                                                     .output = output,
                                                     .count = (uint32_t)count,
                                                     .action = TFRT_TAPE_UNARY});
}

bool tfrt_tape_binary(tfrt_taping *taping, tfrt_binary_fn *loop, size_t count, const void *a,
                      const void *b, void *output, tfrt_repeat repeat) {
  return tfrt_tape_add_step(taping, (tfrt_tape_step){.binary = loop,
                                                     .a = a,
                                                     .b = b,
                                                     .output = output,
                                                     .count = (uint32_t)count,
                                                     .action = TFRT_TAPE_BINARY,
                                                     .repeat = (uint8_t)repeat});
}

bool tfrt_tape_range(tfrt_taping *taping, tfrt_range_fn *body, size_t count, const void *job,
                     size_t job_size) {
  void *kept = tfrt_tape_keep(taping, job, job_size);
  return kept && tfrt_tape_add_step(taping, (tfrt_tape_step){.range = body,
                                                             .output = kept,
                                                             .count = (uint32_t)count,
                                                             .action = TFRT_TAPE_RANGE});
}

static void copy_bytes(size_t size, const void *from, void *to) { memcpy(to, from, size); }

static void copy_word(size_t size, const void *from, void *to) {
  (void)size;
  memcpy(to, from, sizeof(uint32_t));
}

bool tfrt_tape_copy(tfrt_taping *taping, size_t size, const void *from, void *to) {
  return tfrt_tape_unary(taping, size == sizeof(uint32_t) ? copy_word : copy_bytes, size, from, to);
}

void tfrt_tape_view(tfrt_taping *taping, size_t output, size_t input, size_t first) {
  tfrt_tape_value *view = taping->outputs[output];
  const tfrt_tape_value *base = taping->inputs[input];
  tfrt_tape_vacate(taping, view);
  view->buffer = base->buffer;
  if (view->buffer) view->buffer->holders++;
  view->form->data = (char *)base->form->data + first * tfrt_element_size(base->form->dtype);
}

bool tfrt_tape_from_shapes(const void *state, tfrt_taping *taping) {
  (void)state;
  taping->has_fixed_outputs = true;
  return true;
}

bool tfrt_tape_reshaped(const void *state, tfrt_taping *taping) {
  (void)state;
  if (!tfrt_taped_inputs_vary_only(taping, 0, 1)) return false;
  tfrt_tape_view(taping, 0, 0, 0);
  return true;
}

bool tfrt_tape_only_fixed(const void *state, tfrt_taping *taping) {
  (void)state;
  (void)taping;
  return false;
}

/* Asking the kernel */

static bool has_form_within(tfrt_taping *taping, tfrt_tape_value *value, size_t most_bytes) {
  return value->form ||
         tfrt_tape_place(taping, value, taping->context->slots[value->slot], most_bytes);
}

bool tfrt_tape_has_form(tfrt_taping *taping, tfrt_tape_value *value) {
  return has_form_within(taping, value, TFRT_SMALL_VALUE);
}

bool tfrt_tape_inputs_have_forms(tfrt_taping *taping) {
  for (size_t i = 0; i < tfrt_taped_input_count(taping); i++) {
    if (!tfrt_tape_has_form(taping, taping->inputs[i])) return false;
  }
  return true;
}

/* Steps never write their buffers, so the tape has them from this run. */
static bool fix_outputs(tfrt_taping *taping) {
  for (size_t i = 0; i < tfrt_taped_output_count(taping); i++) {
    tfrt_tape_value *output = taping->outputs[i];
    const tfrt_tensor *made = taping->context->slots[output->slot];
    tfrt_tape_vacate(taping, output);
    output->form->data = tfrt_tape_keep(taping, made->data, tfrt_tensor_size(made));
    if (!output->form->data) return false;
  }
  return true;
}

bool tfrt_tape_write_steps(tfrt_taping *taping) {
  size_t joined = TFRT_MAX(tfrt_taped_input_count(taping) / 4, 1) * TFRT_SMALL_VALUE;
  for (size_t i = 0; i < tfrt_taped_output_count(taping); i++) {
    if (!has_form_within(taping, taping->outputs[i], TFRT_MIN(joined, TFRT_LARGEST_BUFFER)))
      return false;
  }
  taping->has_fixed_outputs = tfrt_taped_inputs_vary_only(taping, 0, 0);
  const tfrt_instruction *instruction = taping->instruction;
  bool is_written = taping->has_fixed_outputs || instruction->tape(instruction->state, taping);
  tfrt_tape_vacate_temporaries(taping);
  return is_written && (!taping->has_fixed_outputs || fix_outputs(taping));
}
