/* Works out the shape of every value of a fused run, and from them its stages. */
#include "ops/math/fused/layout.h"

enum {
  /* Rows this long are read in place. Shorter ones cost less copied out into whole blocks. */
  LONG_ROW = 128,
  /* Room for about eight shapes and five ways of stretching them. */
  SPARE_CACHE_BYTES = 2560,
};

typedef struct {
  const tfrt_fused_program *program;
  tfrt_context *context;
  tfrt_fused_layout *layout;
  char *free, *end;
  bool has_spilled;
  tfrt_fused_shape *shapes;
  uint32_t last_read[TFRT_MOVABLE_OPERANDS]; /* For each input, a position among the block steps. */
  uint64_t donated;
} planner;

static size_t slots_size(const tfrt_fused_program *program) {
  if (!program->code) return 0;
  return TFRT_VECTOR_SLICES * program->slot_count * program->interpreter->lanes * sizeof(float);
}

size_t tfrt_fused_cache_size(const tfrt_fused_program *program) {
  size_t value_size = sizeof(tfrt_fused_shape *) + sizeof(tfrt_vector_port) + 2 * sizeof(uint32_t);
  return sizeof(tfrt_fused_layout) + TFRT_CACHE_LINE + slots_size(program) +
         program->value_count * value_size + program->step_count * sizeof(tfrt_block_step) +
         SPARE_CACHE_BYTES;
}

static void *reserve(planner *self, size_t size) {
  size = TFRT_ROUND_UP(size, sizeof(void *));
  if (size > (size_t)(self->end - self->free)) {
    self->has_spilled = true;
    return tfrt_scratch(self->context, 1, size);
  }
  self->free += size;
  return self->free - size;
}

/* Points the variable `pointer` at `count` unset items, and yields a status. */
#define RESERVE(self, pointer, count) \
  (((pointer) = reserve(self, (count) * sizeof *(pointer))) ? NULL : tfrt_out_of_memory())

/* Shapes */

/* Equal shapes are one object, so that most steps compare two pointers and are done. */
static tfrt_status intern(planner *self, int rank, const int64_t *dims,
                          tfrt_fused_shape **out_shape) {
  int64_t count;
  TFRT_TRY(tfrt_dims_count(rank, dims, &count));
  tfrt_fused_shape **link = &self->shapes, *shape;
  for (; (shape = *link); link = &shape->next) {
    if (shape->count > (size_t)count || (shape->count == (size_t)count && shape->rank > rank))
      break;
    if (tfrt_dims_equal(rank, dims, shape->rank, shape->dims)) {
      *out_shape = shape;
      return NULL;
    }
  }
  int64_t *copy;
  TFRT_TRY(RESERVE(self, copy, (size_t)rank));
  TFRT_TRY(RESERVE(self, shape, 1));
  tfrt_copy(copy, dims, (size_t)rank * sizeof *dims);
  *shape = (tfrt_fused_shape){.dims = copy, .rank = rank, .count = (size_t)count, .next = *link};
  *out_shape = *link = shape;
  return NULL;
}

static tfrt_status shape_of_step(planner *self, const tfrt_fused_step *step) {
  tfrt_fused_shape **shapes = self->layout->shapes, *a = shapes[step->a], *b = shapes[step->b];
  shapes[step->result] = a;
  switch (step->rule) {
    case TFRT_RULE_SAME:
      TFRT_REQUIRE(a == b, "all inputs must have one shape, but two are %s and %s",
                   TFRT_SHAPE_TEXT(a), TFRT_SHAPE_TEXT(b));
      return NULL;
    case TFRT_RULE_BIAS:
      TFRT_REQUIRE(a->rank >= 2 && b->rank == 1 && b->dims[0] == a->dims[a->rank - 1],
                   "the bias must be a vector along the last of at least 2 axes of %s, but is %s",
                   TFRT_SHAPE_TEXT(a), TFRT_SHAPE_TEXT(b));
      return NULL;
    case TFRT_RULE_BOUND:
      TFRT_REQUIRE(a == b || !b->rank,
                   "each bound must be a scalar or have the input's shape, %s, but one is %s",
                   TFRT_SHAPE_TEXT(a), TFRT_SHAPE_TEXT(b));
      return NULL;
    default: break;
  }
  if (a == b || !b->rank) return NULL;
  tfrt_shape merged;
  merged.rank = a->rank;
  tfrt_copy(merged.dims, a->dims, (size_t)a->rank * sizeof *a->dims);
  TFRT_TRY(tfrt_broadcast_shape(&merged, b->rank, b->dims));
  if (tfrt_dims_equal(a->rank, a->dims, merged.rank, merged.dims)) return NULL;
  return intern(self, merged.rank, merged.dims, &shapes[step->result]);
}

static tfrt_status set_leaf(planner *self, size_t value, const tfrt_tensor *tensor) {
  self->layout->ports[value] = (tfrt_vector_port){tensor->data, (size_t)tensor->count};
  return intern(self, tensor->rank, tensor->dims, &self->layout->shapes[value]);
}

static tfrt_status find_shapes(planner *self) {
  const tfrt_fused_program *program = self->program;
  tfrt_fused_layout *layout = self->layout;
  TFRT_TRY(RESERVE(self, layout->shapes, program->value_count));
  TFRT_TRY(RESERVE(self, layout->ports, program->value_count));
  for (size_t i = 0; i < program->input_count; i++) {
    TFRT_TRY(set_leaf(self, i, tfrt_input(self->context, i)));
  }
  for (size_t i = 0; i < program->constant_count; i++) {
    TFRT_TRY(set_leaf(self, tfrt_fused_first_constant(program) + i, program->constants[i]));
  }
  for (size_t i = 0; i < program->step_count; i++) {
    const tfrt_fused_step *step = &program->steps[i];
    tfrt_status status = shape_of_step(self, step);
    if (status) return tfrt_status_annotate(status, "%s", step->origin);
    layout->ports[step->result] = (tfrt_vector_port){NULL, layout->shapes[step->result]->count};
  }
  return NULL;
}

/* Lets an output take a dying input of its shape that no block step after `position` reads. */
static void find_donor(planner *self, uint32_t value, uint32_t position) {
  size_t input_count = self->program->input_count;
  for (uint32_t i = 0; i < TFRT_MIN(input_count, TFRT_MOVABLE_OPERANDS); i++) {
    if (self->context->wiring->operands[i] & TFRT_OPERAND_MOVABLE && !(self->donated >> i & 1) &&
        self->layout->shapes[i] == self->layout->shapes[value] && self->last_read[i] <= position) {
      self->layout->donors[value - input_count] = i;
      self->donated |= (uint64_t)1 << i;
      return;
    }
  }
}

/* The vector interpreter */

/* The slices that it needs, or 0 if it cannot serve: it broadcasts only single elements. */
static size_t count_slices(const planner *self) {
  const tfrt_fused_program *program = self->program;
  const tfrt_vector_port *ports = self->layout->ports;
  if (!program->code) return 0;
  size_t largest = 0;
  for (const tfrt_fused_shape *shape = self->shapes; shape; shape = shape->next) {
    largest = shape->count;
    if (!largest || largest > TFRT_VECTOR_SLICES * program->interpreter->lanes) return 0;
  }
  for (size_t i = 0; i < program->step_count; i++) {
    const tfrt_fused_step *step = &program->steps[i];
    size_t count = ports[step->result].count, a = ports[step->a].count, b = ports[step->b].count;
    if ((a != count && a != 1) || (b != count && b != 1)) return 0;
  }
  return TFRT_DIVIDE_UP(largest, program->interpreter->lanes);
}

static void set_up_interpreter(planner *self) {
  const tfrt_fused_program *program = self->program;
  tfrt_fused_layout *layout = self->layout;
  size_t first_constant = tfrt_fused_first_constant(program);
  layout->machine.ports = layout->ports;
  bool is_loaded = layout->loaded_slices >= layout->machine.slices;
  for (size_t i = 0; !is_loaded && i < program->constant_count; i++) {
    program->interpreter->preload(&layout->machine, first_constant + i,
                                  layout->ports[first_constant + i]);
  }
  if (!is_loaded) layout->loaded_slices = (uint8_t)layout->machine.slices;
  for (size_t i = program->input_count; i < first_constant; i++) find_donor(self, (uint32_t)i, 0);
}

/* Stages */

static tfrt_status find_carried(planner *self, bool **out_is_carried) {
  const tfrt_fused_program *program = self->program;
  tfrt_fused_layout *layout = self->layout;
  bool *is_carried;
  TFRT_TRY(RESERVE(self, is_carried, program->value_count));
  TFRT_TRY(RESERVE(self, layout->carried, program->step_count));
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

static tfrt_status place_value(planner *self, const bool *is_carried, uint32_t value,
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
    TFRT_TRY(RESERVE(self, stretch, 1));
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
static tfrt_status build_stage(planner *self, const bool *is_carried, const tfrt_fused_shape *shape,
                               tfrt_block_step *steps, tfrt_fused_stage *stage) {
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

static void find_block_donors(planner *self, const tfrt_block_step *steps, size_t count) {
  const tfrt_fused_program *program = self->program;
  size_t tracked = TFRT_MIN(program->input_count, TFRT_MOVABLE_OPERANDS);
  for (uint32_t i = 0; i < count; i++) {
    const tfrt_fused_place *a = &steps[i].a, *b = &steps[i].b;
    if (a->kind != TFRT_PLACE_BUFFER && a->index < tracked) self->last_read[a->index] = i;
    if (b->kind != TFRT_PLACE_BUFFER && b->index < tracked) self->last_read[b->index] = i;
  }
  for (uint32_t i = 0; i < count; i++) {
    const tfrt_fused_place *result = &steps[i].result;
    if (result->kind == TFRT_PLACE_WHOLE && result->index < tfrt_fused_first_constant(program)) {
      find_donor(self, result->index, i);
    }
  }
}

static tfrt_status build_stages(planner *self) {
  bool *is_carried;
  tfrt_block_step *steps;
  TFRT_TRY(find_carried(self, &is_carried));
  TFRT_TRY(RESERVE(self, steps, self->program->step_count));
  size_t count = 0;
  const tfrt_fused_stage **link = &self->layout->stages;
  *link = NULL;
  for (const tfrt_fused_shape *shape = self->shapes; shape; shape = shape->next) {
    tfrt_fused_stage stage, *kept;
    TFRT_TRY(build_stage(self, is_carried, shape, steps + count, &stage));
    if (!stage.step_count) continue;
    count += stage.step_count;
    TFRT_TRY(RESERVE(self, kept, 1));
    *kept = stage;
    *link = kept;
    link = &kept->next;
  }
  find_block_donors(self, steps, count);
  return NULL;
}

tfrt_status tfrt_fused_lay_out(const tfrt_fused_program *program, tfrt_context *context) {
  tfrt_fused_layout *layout = tfrt_shape_cache(context);
  char *slots = (char *)(layout + 1);
  slots += -(uintptr_t)slots % TFRT_CACHE_LINE;
  planner self = {.program = program,
                  .context = context,
                  .layout = layout,
                  .free = slots + slots_size(program),
                  .end = (char *)layout + tfrt_fused_cache_size(program)};
  layout->is_reusable = false;
  TFRT_TRY(find_shapes(&self));
  TFRT_TRY(RESERVE(&self, layout->donors, program->output_count));
  for (size_t i = 0; i < program->output_count; i++) layout->donors[i] = TFRT_NO_DONOR;
  layout->machine = (tfrt_vector_machine){.code = program->code,
                                          .input_count = program->input_count,
                                          .output_count = program->output_count,
                                          .slots = (float *)(void *)slots,
                                          .slot_count = program->slot_count,
                                          .feedback = program->feedback,
                                          .slices = count_slices(&self)};
  layout->is_interpreted = layout->machine.slices > 0;
  if (layout->is_interpreted) {
    set_up_interpreter(&self);
  } else {
    TFRT_TRY(build_stages(&self));
  }
  layout->is_reusable = !self.has_spilled;
  return NULL;
}
