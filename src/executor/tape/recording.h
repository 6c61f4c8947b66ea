/* What the files that record a tape share. */
#pragma once

#include "base/map.h"
#include "executor/tape/tape.h"

/* Values take turns in these, so that a long tape stays in the cache. */
typedef struct tfrt_tape_buffer {
  void *data;
  unsigned size_class, holders;
  struct tfrt_tape_buffer *next;
} tfrt_tape_buffer;

/* A slot's value, as it will be when the tape has come this far. */
typedef struct {
  uint32_t slot;
  tfrt_tensor *form;        /* NULL until a step may need it. A constant is its own. */
  tfrt_tape_buffer *buffer; /* NULL if its elements are its own for good. */
  bool is_fixed, is_on_tape, is_in_slot;
  bool is_given;   /* It was there before the stretch. */
  bool is_carried; /* It is a loop's argument that stays on the tape between turns. */
  bool has_ended;  /* It has died. */
  uint16_t absent_from;
} tfrt_tape_value;

typedef TFRT_VECTOR(tfrt_tape_step) tfrt_tape_steps;

enum {
  TFRT_SMALL_VALUE = 2048, /* In bytes. Only what joins many small values may be larger. */
  TFRT_SMALLEST_BUFFER = 16,
  TFRT_BUFFER_CLASSES = 11,
  TFRT_LARGEST_BUFFER = TFRT_SMALLEST_BUFFER << (TFRT_BUFFER_CLASSES - 1),
};

struct tfrt_taping {
  tfrt_tape *tape;
  tfrt_context *context;
  tfrt_arena scratch;
  /* The tape's memory: what is left of the last piece, and how much more it may have. */
  char *free, *end;
  size_t allowance;
  tfrt_tape_buffer *idle[TFRT_BUFFER_CLASSES];

  /* The op at hand. */
  const tfrt_instruction *instruction;
  tfrt_tape_value **inputs, **outputs;
  tfrt_tape_steps steps;
  tfrt_tape_buffer *temporaries;
  bool has_fixed_outputs;
};

static inline bool tfrt_is_bool_scalar(const tfrt_tensor *form) {
  return form->dtype == TFRT_BOOL && !form->rank;
}

/* buffers.c */

/* Gives a value the form of `model`, and room for its elements, which a given value shares with no
 * other. False without memory, or unless it has up to so many bytes of plain elements. */
bool tfrt_tape_place(tfrt_taping *taping, tfrt_tape_value *value, const tfrt_tensor *model,
                     size_t most_bytes);

/* Lets later values have its buffer, once no view needs it. */
void tfrt_tape_vacate(tfrt_taping *taping, tfrt_tape_value *value);

void tfrt_tape_vacate_temporaries(tfrt_taping *taping);

/* taping.c */

bool tfrt_tape_add_step(tfrt_taping *taping, tfrt_tape_step step);

/* Whether the value, which is in its slot now, can be read on the tape. */
bool tfrt_tape_has_form(tfrt_taping *taping, tfrt_tape_value *value);
bool tfrt_tape_inputs_have_forms(tfrt_taping *taping);

/* Has the kernel, which has just run on inputs with forms, write its steps. */
bool tfrt_tape_write_steps(tfrt_taping *taping);

/* branch.c */

/* Runs the TFRT_IF at hand, and writes the steps of both its arms. False, with the slots unchanged,
 * unless both are all steps. */
bool tfrt_tape_branch(tfrt_taping *taping);
