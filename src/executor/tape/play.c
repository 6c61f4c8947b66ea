/* Playing a tape, and choosing when to record one. */
#include "executor/operands.h"
#include "executor/tape/tape.h"
#include "tensor/block.h"

static bool must_stop(tfrt_request *request) {
  return TFRT_UNLIKELY(tfrt_request_error(request) || request->deadline != TFRT_NEVER) &&
         tfrt_request_should_stop(request);
}

static TFRT_ALWAYS_INLINE bool load(const tfrt_tensor *form, const tfrt_tensor *from) {
  if (!tfrt_fits_form(from, form)) return false;
  tfrt_move(form->data, from->data, tfrt_tensor_size(form));
  return true;
}

/* The recorded run has shown that the shape is within the limits. */
static TFRT_ALWAYS_INLINE bool store(tfrt_context *context, const tfrt_tensor *form,
                                     uint32_t slot) {
  tfrt_tensor *to = tfrt_pool_take(context->pool, form->size_class);
  if (TFRT_UNLIKELY(!to)) {
    tfrt_request_stop(context->request, tfrt_out_of_memory());
    return false;
  }
  size_t size = tfrt_tensor_size(form);
  tfrt_tensor_init(to, form->size_class, form->dtype, form->rank, form->dims, form->count);
  tfrt_tensor_place_elements(to, form->rank, size);
  tfrt_move(to->data, form->data, size);
  context->slots[slot] = to;
  return true;
}

/* Leaves the slots as the instructions before `position` would have. */
static void restore_slots(const tfrt_tape *tape, tfrt_context *context, size_t position) {
  for (size_t i = 0; i < tape->absence_count; i++) {
    const tfrt_tape_absence *absence = &tape->absences[i];
    if (absence->first > position || absence->last < position || context->slots[absence->slot])
      continue;
    if (!store(context, absence->form, absence->slot)) return;
  }
}

/* Returns the position of the next instruction, which means nothing if the request has stopped. */
static size_t play(tfrt_tape *tape, tfrt_context *context, const tfrt_instruction *stretch,
                   unsigned *turns) {
  tfrt_tensor **slots = context->slots;
  for (const tfrt_tape_step *next = tape->steps;;) {
    const tfrt_tape_step *step = next++;
    /* Outside the switch, whose jump costs as much as a small call. */
    if (TFRT_LIKELY(step->action == TFRT_TAPE_BINARY)) {
      step->binary(step->count, step->a, step->b, step->output, step->repeat);
      continue;
    }
    if (TFRT_LIKELY(step->action == TFRT_TAPE_UNARY)) {
      step->unary(step->count, step->a, step->output);
      continue;
    }
    if (TFRT_LIKELY(step->action == TFRT_TAPE_RANGE)) {
      step->range(step->output, 0, step->count, 0);
      continue;
    }
    switch ((tfrt_tape_action)step->action) {
      case TFRT_TAPE_BINARY:
      case TFRT_TAPE_UNARY:
      case TFRT_TAPE_RANGE: break;
      case TFRT_TAPE_LOAD:
        if (TFRT_LIKELY(load(step->form, slots[step->slot]))) break;
        tape->misses++;
        restore_slots(tape, context, step->instruction);
        return step->instruction;
      case TFRT_TAPE_STORE:
        if (!store(context, step->form, step->slot)) return 0;
        break;
      case TFRT_TAPE_RELEASE:
        tfrt_tensor_recycle(context->pool, slots[step->slot]);
        slots[step->slot] = NULL;
        break;
      case TFRT_TAPE_KERNEL:
        if (must_stop(context->request) || !tfrt_run_kernel(context, &stretch[step->instruction]))
          return 0;
        break;
      case TFRT_TAPE_SKIP:
        if ((*(const uint8_t *)step->a != 0) != step->runs_if) next += step->count;
        break;
      case TFRT_TAPE_TEST:
        tape->misses = 0;
        if (TFRT_LIKELY(*(const uint8_t *)step->a && *turns && !must_stop(context->request))) break;
        restore_slots(tape, context, step->instruction);
        return step->instruction;
      case TFRT_TAPE_PASS: slots[step->slot] = tfrt_take_operand(slots, step->operand); break;
      case TFRT_TAPE_REPEAT:
        --*turns;
        next = tape->turn;
        break;
      case TFRT_TAPE_END: tape->misses = 0; return step->instruction;
    }
  }
}

/* It stands for the sizes of all that a stretch works on, which tend to follow those of a batch. */
static int64_t size_of_operands(tfrt_tensor *const *slots, const tfrt_wiring *wiring) {
  int64_t size = 1;
  for (uint32_t i = 0; i < TFRT_MIN(wiring->input_count, 4); i++)
    size += TFRT_MIN(slots[wiring->operands[i] >> TFRT_OPERAND_SHIFT]->count, INT32_MAX);
  return size;
}

/* What runs once is never recorded. Each recording doubles the wait for the next, so shapes that
 * keep changing cost few of them. */
const tfrt_instruction *tfrt_tape_run(tfrt_stream *stream, const tfrt_instruction *start,
                                      unsigned *turns) {
  tfrt_context *context = &stream->context;
  tfrt_tape *tape = tfrt_tape_of(context, start);
  const tfrt_instruction *stretch = start + 1;
  if (TFRT_LIKELY(tape->steps && tape->misses <= tape->patience))
    return stretch + play(tape, context, stretch, turns);
  int64_t size = size_of_operands(context->slots, &stretch->wiring);
  if (size == tape->futile_size || tape->misses++ <= tape->patience) return stretch;
  const tfrt_instruction *next = tfrt_tape_record(tape, stream, start);
  tape->misses = 0;
  tape->patience = 2 * tape->patience + 1;
  tape->futile_size = tape->steps || tfrt_request_error(context->request) ? 0 : size;
  return next;
}
