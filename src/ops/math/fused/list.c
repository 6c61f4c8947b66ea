/* Lays a fused run out as a list of calls, for small values. Their buffers lie in the shape cache,
 * and constants are stretched once, here, so a step costs little more than its call. */
#include "ops/math/fused/planner.h"

enum { MOST_FLOATS = 512 };

typedef struct {
  tfrt_fused_planner *planner;
  char *free; /* Apart from the planner's, so that a list that does not fit takes nothing. */
} lister;

/* NULL if the shape cache is too full. */
static void *take(lister *self, size_t size, size_t alignment) {
  size_t padding = -(uintptr_t)self->free & (alignment - 1);
  if (padding + size > (size_t)(self->planner->end - self->free)) return NULL;
  self->free += padding + size;
  return self->free - size;
}

static float *take_floats(lister *self, size_t count) {
  return take(self, count * sizeof(float), count > 1 ? TFRT_CACHE_LINE : sizeof(float));
}

/* Points `*operand` at the value, or at a copy of it in the shape `within`. */
static bool place_operand(lister *self, uint32_t value, const tfrt_fused_shape *within,
                          tfrt_listed_operand *operand) {
  const tfrt_fused_program *program = self->planner->program;
  tfrt_fused_layout *layout = self->planner->layout;
  const tfrt_fused_shape *shape = layout->shapes[value];
  *operand = (tfrt_listed_operand){&layout->ports[value].data};
  if (shape->count == within->count || shape->count == 1) return true;
  tfrt_stretch stretch;
  tfrt_stretch_init(&stretch, shape->rank, shape->dims, within->rank, within->dims);
  if (value < tfrt_fused_first_constant(program) || value >= tfrt_fused_first_temporary(program)) {
    tfrt_stretch *kept = take(self, sizeof stretch, sizeof(void *));
    if (kept) *kept = stretch;
    operand->stretch = kept;
    return kept;
  }
  operand->copy = take_floats(self, within->count);
  if (!operand->copy) return false;
  tfrt_stretch_read(&stretch, *operand->data, sizeof(float), 0, within->count, operand->copy);
  operand->data = &operand->copy;
  return true;
}

static bool list_step(lister *self, const tfrt_fused_step *step, tfrt_listed_step *out) {
  const tfrt_elementwise_table *loops = self->planner->program->loops;
  tfrt_fused_layout *layout = self->planner->layout;
  const tfrt_fused_shape *shape = layout->shapes[step->result];
  bool is_unary = step->rule == TFRT_RULE_UNARY;
  *out = (tfrt_listed_step){.unary = is_unary ? loops->unary[step->op] : NULL,
                            .binary = is_unary ? NULL : loops->binary[step->op],
                            .result = &layout->ports[step->result].data,
                            .count = (uint32_t)shape->count};
  if (shape->count > 1 && layout->shapes[step->a]->count == 1) out->repeat = TFRT_REPEAT_A;
  if (shape->count > 1 && layout->shapes[step->b]->count == 1) out->repeat = TFRT_REPEAT_B;
  return place_operand(self, step->a, shape, &out->a) &&
         place_operand(self, step->b, shape, &out->b);
}

static void find_donors(tfrt_fused_planner *self) {
  const tfrt_fused_program *program = self->program;
  for (uint32_t i = 0; i < program->step_count; i++) {
    tfrt_fused_note_read(self, program->steps[i].a, i);
    tfrt_fused_note_read(self, program->steps[i].b, i);
  }
  for (uint32_t i = 0; i < program->step_count; i++) {
    uint32_t result = program->steps[i].result;
    if (result < tfrt_fused_first_constant(program)) tfrt_fused_find_donor(self, result, i);
  }
}

bool tfrt_fused_try_listing(tfrt_fused_planner *planner) {
  const tfrt_fused_program *program = planner->program;
  tfrt_fused_layout *layout = planner->layout;
  size_t largest = 0;
  for (const tfrt_fused_shape *shape = planner->shapes; shape; shape = shape->next) {
    largest = shape->count;
    if (!largest || largest > MOST_FLOATS) return false;
  }
  lister self = {planner, planner->free};
  size_t first_temporary = tfrt_fused_first_temporary(program);
  size_t temporaries = program->slot_count - first_temporary;
  size_t spares = TFRT_STRETCH_BUFFERS + (program->feedback ? program->input_count : 0);
  layout->buffer_size = TFRT_ROUND_UP(largest, TFRT_CACHE_LINE / sizeof(float));
  tfrt_listed_step *list = take(&self, program->step_count * sizeof *list, sizeof(void *));
  float *buffers = take_floats(&self, (temporaries + spares) * layout->buffer_size);
  if (!list || !buffers) return false;
  for (size_t i = 0; i < program->step_count; i++) {
    const tfrt_fused_step *step = &program->steps[i];
    if (!list_step(&self, step, &list[i])) return false;
    if (step->result < first_temporary) continue;
    size_t buffer = program->slots[step->result] - first_temporary;
    layout->ports[step->result].data = buffers + buffer * layout->buffer_size;
  }
  layout->list = list;
  layout->spare_buffers = buffers + temporaries * layout->buffer_size;
  find_donors(planner);
  return true;
}
