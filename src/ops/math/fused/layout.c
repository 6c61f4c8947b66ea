/* Works out the shape of every value of a fused run, and chooses how to carry it out. */
#include "ops/math/fused/planner.h"

enum {
  /* Room for about eight shapes and five ways of stretching them. */
  SPARE_CACHE_BYTES = 2560,
  /* Each part of a concatenation may have a shape, of up to four axes, and a stage of its own. */
  OUTPUT_BYTES = sizeof(tfrt_fused_shape) + 4 * sizeof(int64_t) + sizeof(tfrt_fused_stage),
  /* For a list: room for so many floats in each temporary and stretched constant, and some more. */
  BUFFER_FLOATS = 128,
  SPARE_BUFFERS = 8,
};

static size_t slots_size(const tfrt_fused_program *program) {
  if (!program->code) return 0;
  return TFRT_WIDEST_SLOT * program->slot_count * program->interpreter->lanes * sizeof(float);
}

size_t tfrt_fused_cache_size(const tfrt_fused_program *program) {
  size_t value_size = sizeof(tfrt_fused_shape *) + sizeof(tfrt_vector_port) + 2 * sizeof(uint32_t);
  size_t step_size = TFRT_MAX(sizeof(tfrt_block_step), sizeof(tfrt_listed_step));
  size_t buffers = program->slot_count - tfrt_fused_first_temporary(program) + SPARE_BUFFERS;
  for (size_t i = 0; i < 2 * program->step_count; i++) {
    size_t constant = (i % 2 ? program->steps[i / 2].b : program->steps[i / 2].a) -
                      tfrt_fused_first_constant(program);
    buffers += constant < program->constant_count && program->constants[constant]->count > 1;
  }
  return sizeof(tfrt_fused_layout) + TFRT_CACHE_LINE + slots_size(program) +
         program->value_count * value_size + program->step_count * step_size +
         buffers * BUFFER_FLOATS * sizeof(float) + program->output_count * OUTPUT_BYTES +
         SPARE_CACHE_BYTES;
}

/* Shapes */

/* Equal shapes are one object, so that most steps compare two pointers and are done. */
static tfrt_status intern(tfrt_fused_planner *self, int rank, const int64_t *dims,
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
  TFRT_TRY(TFRT_FUSED_RESERVE(self, copy, (size_t)rank));
  TFRT_TRY(TFRT_FUSED_RESERVE(self, shape, 1));
  tfrt_copy(copy, dims, (size_t)rank * sizeof *dims);
  *shape = (tfrt_fused_shape){.dims = copy, .rank = rank, .count = (size_t)count, .next = *link};
  *out_shape = *link = shape;
  return NULL;
}

static tfrt_status shape_of_step(tfrt_fused_planner *self, const tfrt_fused_step *step) {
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

static tfrt_status set_leaf(tfrt_fused_planner *self, size_t value, const tfrt_tensor *tensor) {
  self->layout->ports[value] = (tfrt_vector_port){tensor->data, (size_t)tensor->count};
  return intern(self, tensor->rank, tensor->dims, &self->layout->shapes[value]);
}

static tfrt_status find_shapes(tfrt_fused_planner *self) {
  const tfrt_fused_program *program = self->program;
  tfrt_fused_layout *layout = self->layout;
  TFRT_TRY(TFRT_FUSED_RESERVE(self, layout->shapes, program->value_count));
  TFRT_TRY(TFRT_FUSED_RESERVE(self, layout->ports, program->value_count));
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

/* The vector interpreter */

/* The width of its slots, or 0 if it cannot serve: it broadcasts only single elements. */
static size_t slot_width(const tfrt_fused_planner *self) {
  const tfrt_fused_program *program = self->program;
  const tfrt_vector_port *ports = self->layout->ports;
  if (!program->code) return 0;
  size_t largest = 0;
  for (const tfrt_fused_shape *shape = self->shapes; shape; shape = shape->next) {
    largest = shape->count;
    if (!largest || largest > TFRT_WIDEST_SLOT * program->interpreter->lanes) return 0;
  }
  for (size_t i = 0; i < program->step_count; i++) {
    const tfrt_fused_step *step = &program->steps[i];
    size_t count = ports[step->result].count, a = ports[step->a].count, b = ports[step->b].count;
    if ((a != count && a != 1) || (b != count && b != 1)) return 0;
  }
  size_t vectors = TFRT_DIVIDE_UP(largest, program->interpreter->lanes);
  return vectors > 2 ? TFRT_WIDEST_SLOT : vectors;
}

static void set_up_interpreter(tfrt_fused_planner *self) {
  const tfrt_fused_program *program = self->program;
  tfrt_fused_layout *layout = self->layout;
  size_t first_constant = tfrt_fused_first_constant(program);
  layout->machine.ports = layout->ports;
  bool is_loaded = layout->loaded_width == layout->machine.width;
  for (size_t i = 0; !is_loaded && i < program->constant_count; i++) {
    program->interpreter->preload(&layout->machine, first_constant + i,
                                  layout->ports[first_constant + i]);
  }
  layout->loaded_width = (uint8_t)layout->machine.width;
  for (size_t i = program->input_count; i < first_constant; i++)
    tfrt_fused_find_donor(self, (uint32_t)i, 0);
}

tfrt_status tfrt_fused_lay_out(const tfrt_fused_program *program, tfrt_context *context) {
  tfrt_fused_layout *layout = tfrt_shape_cache(context);
  char *slots = (char *)(layout + 1);
  slots += -(uintptr_t)slots % TFRT_CACHE_LINE;
  tfrt_fused_planner self = {.program = program,
                             .context = context,
                             .layout = layout,
                             .free = slots + slots_size(program),
                             .end = (char *)layout + tfrt_fused_cache_size(program)};
  layout->is_reusable = false;
  TFRT_TRY(find_shapes(&self));
  TFRT_TRY(TFRT_FUSED_RESERVE(&self, layout->donors, program->output_count));
  for (size_t i = 0; i < program->output_count; i++) layout->donors[i] = TFRT_NO_DONOR;
  layout->machine = (tfrt_vector_machine){.code = program->code,
                                          .input_count = program->input_count,
                                          .output_count = program->output_count,
                                          .slots = (float *)(void *)slots,
                                          .feedback = program->feedback,
                                          .width = slot_width(&self)};
  layout->is_interpreted = layout->machine.width > 0;
  layout->list = NULL;
  if (layout->is_interpreted) {
    set_up_interpreter(&self);
  } else if (!tfrt_fused_try_listing(&self)) {
    TFRT_TRY(tfrt_fused_build_stages(&self));
  }
  layout->is_reusable = !self.has_spilled;
  return NULL;
}
