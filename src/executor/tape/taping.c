/* One op's steps, and the memory of a tape. */
#include "executor/tape/recording.h"
#include "tensor/block.h"

/* Memory */

void *tfrt_tape_allocate(tfrt_taping *taping, size_t size) {
  enum { PIECE = 1024 };
  size_t alignment = TFRT_SMALLEST_BUFFER;
  while (alignment < TFRT_MIN(size, TFRT_CACHE_LINE)) alignment *= 2;
  if (size > taping->allowance) return NULL;
  if (size + alignment > (size_t)(taping->end - taping->free)) {
    size_t piece = TFRT_MAX(size + alignment, PIECE);
    char *start = tfrt_arena_allocate(&taping->tape->arena, 1, piece);
    if (!start) return NULL;
    taping->free = start;
    taping->end = start + piece;
  }
  char *data = taping->free + (-(uintptr_t)taping->free & (alignment - 1));
  taping->free = data + size;
  taping->allowance -= size;
  return data;
}

void *tfrt_tape_keep(tfrt_taping *taping, const void *data, size_t size) {
  void *copy = tfrt_tape_allocate(taping, size);
  return copy ? memcpy(copy, data, size) : NULL;
}

static tfrt_tape_buffer *take_buffer(tfrt_taping *taping, size_t size) {
  if (size > TFRT_LARGEST_BUFFER) return NULL;
  unsigned size_class = 0;
  while ((size_t)TFRT_SMALLEST_BUFFER << size_class < size) size_class++;
  tfrt_tape_buffer *buffer = taping->idle[size_class];
  if (buffer) {
    taping->idle[size_class] = buffer->next;
  } else {
    void *data = tfrt_tape_allocate(taping, (size_t)TFRT_SMALLEST_BUFFER << size_class);
    buffer = data ? tfrt_arena_allocate(&taping->scratch, 1, sizeof *buffer) : NULL;
    if (!buffer) return NULL;
    *buffer = (tfrt_tape_buffer){data, size_class};
  }
  buffer->holders = 1;
  return buffer;
}

static void give_buffer(tfrt_taping *taping, tfrt_tape_buffer *buffer) {
  if (--buffer->holders) return;
  buffer->next = taping->idle[buffer->size_class];
  taping->idle[buffer->size_class] = buffer;
}

void *tfrt_tape_temporary(tfrt_taping *taping, size_t size) {
  tfrt_tape_buffer *buffer = take_buffer(taping, size);
  if (!buffer) return NULL;
  buffer->next = taping->temporaries;
  taping->temporaries = buffer;
  return buffer->data;
}

void *tfrt_taping_scratch(tfrt_taping *taping, size_t count, size_t size) {
  return tfrt_arena_allocate(&taping->scratch, count, size);
}

void tfrt_tape_vacate_temporaries(tfrt_taping *taping) {
  for (tfrt_tape_buffer *buffer; (buffer = taping->temporaries);) {
    taping->temporaries = buffer->next;
    give_buffer(taping, buffer);
  }
}

bool tfrt_tape_place(tfrt_taping *taping, tfrt_tape_value *value, const tfrt_tensor *model,
                     bool lasting) {
  size_t size = tfrt_tensor_size(model);
  tfrt_tensor *form =
      tfrt_arena_allocate(&taping->tape->arena, 1, tfrt_tensor_header_size(model->rank));
  if (!form) return false;
  tfrt_tensor_init(form, 0, model->dtype, model->rank, model->dims, model->count);
  value->buffer = lasting ? NULL : take_buffer(taping, size);
  form->data = value->buffer ? value->buffer->data : tfrt_tape_allocate(taping, size);
  if (form->data) value->form = form;
  return form->data;
}

void tfrt_tape_vacate(tfrt_taping *taping, tfrt_tape_value *value) {
  if (value->buffer) give_buffer(taping, value->buffer);
  value->buffer = NULL;
}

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

static bool add_step(tfrt_taping *taping, tfrt_tape_step step) {
  tfrt_status status = TFRT_PUSH(&taping->scratch, &taping->steps, step);
  tfrt_status_release(status);
  return !status;
}

bool tfrt_tape_unary(tfrt_taping *taping, tfrt_unary_fn *loop, size_t count, const void *input,
                     void *output) {
  return add_step(taping, (tfrt_tape_step){.unary = loop,
                                           .a = input,
                                           .output = output,
                                           .count = (uint32_t)count,
                                           .action = TFRT_TAPE_UNARY});
}

bool tfrt_tape_binary(tfrt_taping *taping, tfrt_binary_fn *loop, size_t count, const void *a,
                      const void *b, void *output, tfrt_repeat repeat) {
  return add_step(taping, (tfrt_tape_step){.binary = loop,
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
  return kept && add_step(taping, (tfrt_tape_step){.range = body,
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
