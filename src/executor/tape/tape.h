/* A tape does the work of a stretch of a stream's instructions, for one set of shapes.
 *
 * A small op spends most of its time on finding its operands, checking their shapes and making its
 * output. So a frame records a run of the stretch: small values get buffers of their own, and the
 * ops between them become bare calls. Other kernels run as they always do, with their small
 * operands copied to slots and back. Each copy from a slot checks the shape; where one differs, the
 * tape puts its live values in their slots, and the instructions go on from there. */
#pragma once

#include "base/arena.h"
#include "executor/frame.h"

typedef enum {
  TFRT_TAPE_BINARY,
  TFRT_TAPE_UNARY,
  TFRT_TAPE_RANGE,   /* Its job is `output`. */
  TFRT_TAPE_LOAD,    /* From the slot to `form`, or leaves the tape if their shapes differ. */
  TFRT_TAPE_STORE,   /* From `form` to a new tensor in the slot. */
  TFRT_TAPE_RELEASE, /* Of the slot. */
  TFRT_TAPE_KERNEL,  /* Runs the instruction. */
  TFRT_TAPE_SKIP,    /* Passes over `count` steps, unless the bool `a` is `runs_if`. */
  TFRT_TAPE_TEST,    /* Leaves the tape, unless `a` is true and the loop may take another turn. */
  TFRT_TAPE_PASS,    /* Puts `operand` in the slot. */
  TFRT_TAPE_REPEAT,  /* Goes back to the first step of a turn. */
  TFRT_TAPE_END,
} tfrt_tape_action;

typedef struct {
  union {
    tfrt_binary_fn *binary;
    tfrt_unary_fn *unary;
    tfrt_range_fn *range;
    const tfrt_tensor *form; /* A header whose elements are a buffer, with a copy's size class. */
    uint32_t operand;
  };
  const void *a, *b;
  void *output;
  union {
    uint32_t count, slot;
  };
  uint16_t instruction; /* Its position in the stretch. */
  uint8_t action;
  union {
    uint8_t repeat;
    bool runs_if;
  };
} tfrt_tape_step;

/* Before each instruction from `first` to `last`, this value is on the tape and not in its slot. */
typedef struct {
  const tfrt_tensor *form;
  uint32_t slot;
  uint16_t first, last;
} tfrt_tape_absence;

/* It is the shape cache of a TFRT_TAPE instruction. */
typedef struct {
  const tfrt_tape_step *steps; /* NULL if there is no tape. */
  const tfrt_tape_step *turn;
  const tfrt_tape_absence *absences;
  size_t absence_count;
  /* Runs in a row that it has not served to their end, and how many of those call for a new one. */
  size_t misses, patience;
  int64_t futile_size; /* Unless 0, no tape repays operands of that size. */
  tfrt_arena arena;
} tfrt_tape;

enum { TFRT_LONGEST_STRETCH = 4096 };

static inline bool tfrt_fits_form(const tfrt_tensor *tensor, const tfrt_tensor *form) {
  return tensor->dtype == form->dtype && tfrt_tensor_same_shape(tensor, form);
}

static inline tfrt_tape *tfrt_tape_of(const tfrt_context *context, const tfrt_instruction *start) {
  return (void *)(context->caches + start->wiring.cache_offset);
}

/* `start` is a TFRT_TAPE. Does some, all or none of the instructions behind it, and returns the
 * next to run. If they are all of a loop's body, it takes up to `*turns` further turns, and counts
 * them off. A failure stops the request. */
const tfrt_instruction *tfrt_tape_run(tfrt_stream *stream, const tfrt_instruction *start,
                                      unsigned *turns);

/* Likewise, in one turn, while it replaces `tape`. That has no steps if it would be no faster. */
const tfrt_instruction *tfrt_tape_record(tfrt_tape *tape, tfrt_stream *stream,
                                         const tfrt_instruction *start);

/* Whether the stretch behind `start` is all that a turn of the function's loop does. */
static inline bool tfrt_stretch_is_loop(const tfrt_callable *callable,
                                        const tfrt_instruction *start) {
  return start == callable->instructions && start[1 + start->number].opcode == TFRT_REPEAT;
}
