/* Lays a fused run out in stages, for values of any size. */
#include "ops/math/fused/planner.h"

/* Rows this long are read in place. Shorter ones cost less copied out into whole blocks. */
enum { LONG_ROW = 128 };

static tfrt_status find_carried(tfrt_fused_planner *self, bool **out_is_carried) {
  const tfrt_fused_program *program = self->program;
  tfrt_fused_layout *layout = self->layout;
  bool *is_carried;
  TFRT_TRY(TFRT_FUSED_RESERVE(self, is_carried, program->value_count));
  TFRT_TRY(TFRT_FUSED_RESERVE(self, layout->carried, program->step_count));
  memset(is_carried, 0, program->value_count);
  layout->carried_count = 0;
  for (size_t i = 0; i < 2 * program->step_count; i++) {
    const tfrt_fused_step *step = &program->steps[i / 2];
    uint32_t value = i % 2 ? step->b : step->a;
    if (value < tfrt_fused_first_temporary(program) || is_carried[value] ||
        layout->shapes[value] == layout->shapes[step->result]) {
      continue;
    }
    is_carried[value] = true;
    layout->carried[layout->carried_count++] = value;
  }
  *out_is_carried = is_carried;
  return NULL;
}

static tfrt_status place_value(tfrt_fused_planner *self, const bool *is_carried, uint32_t value,
                               const tfrt_fused_shape *within, tfrt_fused_stage *stage,
                               tfrt_fused_place *out_place) {
  size_t first_temporary = tfrt_fused_first_temporary(self->program);
  tfrt_fused_shape *shape = self->layout->shapes[value];
  if (value >= first_temporary && !is_carried[value]) {
    uint32_t buffer = (uint32_t)(self->program->slots[value] - first_temporary);
    *out_place = (tfrt_fused_place){TFRT_PLACE_BUFFER, buffer};
    return NULL;
  }
  if (shape->count == within->count || shape->count == 1) {
    *out_place = (tfrt_fused_place){
        shape->count == within->count ? TFRT_PLACE_WHOLE : TFRT_PLACE_SCALAR, value};
    return NULL;
  }
  if (shape->stretched_to != within) {
    tfrt_stretch *stretch;
    TFRT_TRY(TFRT_FUSED_RESERVE(self, stretch, 1));
    tfrt_stretch_init(stretch, shape->rank, shape->dims, within->rank, within->dims);
    /* Rows are products of the last sizes, so the shortest divides the others. */
    if (stretch->sizes[0] >= LONG_ROW) stage->row = TFRT_MIN(stage->row, stretch->sizes[0]);
    shape->stretched_to = within;
    shape->stretch = stretch;
  }
  *out_place = (tfrt_fused_place){TFRT_PLACE_STRETCHED, value, shape->stretch};
  return NULL;
}

/* Appends to `steps` those whose results have that shape. */
static tfrt_status build_stage(tfrt_fused_planner *self, const bool *is_carried,
                               const tfrt_fused_shape *shape, tfrt_block_step *steps,
                               tfrt_fused_stage *stage) {
  const tfrt_fused_program *program = self->program;
  *stage = (tfrt_fused_stage){.steps = steps, .count = shape->count, .row = shape->count};
  for (size_t i = 0; shape->count && i < program->step_count; i++) {
    const tfrt_fused_step *step = &program->steps[i];
    if (self->layout->shapes[step->result] != shape) continue;
    tfrt_block_step *made = &steps[stage->step_count++];
    bool is_unary = step->rule == TFRT_RULE_UNARY;
    made->unary = is_unary ? program->loops->unary[step->op] : NULL;
    made->binary = is_unary ? NULL : program->loops->binary[step->op];
    TFRT_TRY(place_value(self, is_carried, step->a, shape, stage, &made->a));
    TFRT_TRY(place_value(self, is_carried, step->b, shape, stage, &made->b));
    TFRT_TRY(place_value(self, is_carried, step->result, shape, stage, &made->result));
    stage->element_ns += is_unary && step->op >= TFRT_UNARY_RECIPROCAL ? 0.5 : 0.08;
  }
  return NULL;
}

static void find_block_donors(tfrt_fused_planner *self, const tfrt_block_step *steps,
                              size_t count) {
  const tfrt_fused_program *program = self->program;
  for (uint32_t i = 0; i < count; i++) {
    const tfrt_fused_place *a = &steps[i].a, *b = &steps[i].b;
    if (a->kind != TFRT_PLACE_BUFFER) tfrt_fused_note_read(self, a->index, i);
    if (b->kind != TFRT_PLACE_BUFFER) tfrt_fused_note_read(self, b->index, i);
  }
  for (uint32_t i = 0; i < count; i++) {
    const tfrt_fused_place *result = &steps[i].result;
    if (result->kind == TFRT_PLACE_WHOLE && result->index < tfrt_fused_first_constant(program)) {
      tfrt_fused_find_donor(self, result->index, i);
    }
  }
}

tfrt_status tfrt_fused_build_stages(tfrt_fused_planner *self) {
  bool *is_carried;
  tfrt_block_step *steps;
  TFRT_TRY(find_carried(self, &is_carried));
  TFRT_TRY(TFRT_FUSED_RESERVE(self, steps, self->program->step_count));
  size_t count = 0;
  const tfrt_fused_stage **link = &self->layout->stages;
  *link = NULL;
  for (const tfrt_fused_shape *shape = self->shapes; shape; shape = shape->next) {
    tfrt_fused_stage stage, *kept;
    TFRT_TRY(build_stage(self, is_carried, shape, steps + count, &stage));
    if (!stage.step_count) continue;
    count += stage.step_count;
    TFRT_TRY(TFRT_FUSED_RESERVE(self, kept, 1));
    *kept = stage;
    *link = kept;
    link = &kept->next;
  }
  find_block_donors(self, steps, count);
  return NULL;
}
