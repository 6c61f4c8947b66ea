/* What the files that write a fused run's layout share. */
#pragma once

#include "ops/math/fused/layout.h"

typedef struct {
  const tfrt_fused_program *program;
  tfrt_context *context;
  tfrt_fused_layout *layout;
  char *free, *end; /* Of the shape cache. */
  bool has_spilled;
  tfrt_fused_shape *shapes;
  uint32_t last_read[TFRT_MOVABLE_OPERANDS]; /* For each input, a position among the steps. */
  uint64_t donated;
} tfrt_fused_planner;

/* From the shape cache or, when that is full, from scratch memory. */
static inline void *tfrt_fused_reserve(tfrt_fused_planner *self, size_t size) {
  size = TFRT_ROUND_UP(size, sizeof(void *));
  if (size > (size_t)(self->end - self->free)) {
    self->has_spilled = true;
    return tfrt_scratch(self->context, 1, size);
  }
  self->free += size;
  return self->free - size;
}

/* Points the variable `pointer` at `count` unset items, and yields a status. */
#define TFRT_FUSED_RESERVE(self, pointer, count)                              \
  (((pointer) = tfrt_fused_reserve(self, (count) * sizeof *(pointer))) ? NULL \
                                                                       : tfrt_out_of_memory())

/* A later turn reads a counter, or an input that no result replaces, where the last turn did. */
static inline bool tfrt_fused_input_dies(const tfrt_fused_planner *self, uint32_t input) {
  const uint16_t *feedback = self->program->feedback;
  return self->context->wiring->operands[input] & TFRT_OPERAND_MOVABLE &&
         !(feedback && (feedback[input] == TFRT_COUNTS_UP || feedback[input] == input));
}

static inline void tfrt_fused_note_read(tfrt_fused_planner *self, uint32_t value,
                                        uint32_t position) {
  if (value < TFRT_MIN(self->program->input_count, TFRT_MOVABLE_OPERANDS))
    self->last_read[value] = position;
}

/* Lets an output take a dying input of its shape that no step after `position` reads. */
static inline void tfrt_fused_find_donor(tfrt_fused_planner *self, uint32_t value,
                                         uint32_t position) {
  size_t input_count = self->program->input_count;
  for (uint32_t i = 0; i < TFRT_MIN(input_count, TFRT_MOVABLE_OPERANDS); i++) {
    if (tfrt_fused_input_dies(self, i) && !(self->donated >> i & 1) &&
        self->layout->shapes[i] == self->layout->shapes[value] && self->last_read[i] <= position) {
      self->layout->donors[value - input_count] = i;
      self->donated |= (uint64_t)1 << i;
      return;
    }
  }
}

/* False if the values are too large, or the list does not fit in the shape cache. */
bool tfrt_fused_try_listing(tfrt_fused_planner *self);

tfrt_status tfrt_fused_build_stages(tfrt_fused_planner *self);
