#include "ops/math/fused/taped.h"

#include "ops/math/taped_operand.h"

/* So few cost less as calls than the interpreter's start and end do. */
enum { MOST_STEPS_AS_CALLS = 2 };

bool tfrt_fused_taped_layout(const tfrt_fused_program *program, tfrt_taping *taping, size_t outputs,
                             tfrt_fused_layout *out_layout) {
  *out_layout = *(const tfrt_fused_layout *)tfrt_shape_cache(tfrt_taping_context(taping));
  tfrt_vector_port *ports = tfrt_taping_scratch(taping, program->value_count, sizeof *ports);
  if (!ports || !out_layout->is_reusable) return false;
  out_layout->ports = memcpy(ports, out_layout->ports, program->value_count * sizeof *ports);
  for (size_t i = 0; i < program->input_count; i++)
    ports[i].data = tfrt_taped_input(taping, i)->data;
  for (size_t i = 0; i < outputs; i++)
    ports[program->input_count + i].data = tfrt_taped_output(taping, i)->data;
  return true;
}

typedef struct {
  void (*run)(const tfrt_vector_machine *machine, size_t turns);
  tfrt_vector_machine machine;
} interpreter_job;

static void interpret(void *argument, size_t begin, size_t end, size_t participant) {
  (void)begin;
  (void)participant;
  const interpreter_job *job = argument;
  job->run(&job->machine, end);
}

/* The frame's own machine changes with the next other shape. */
static bool tape_machine(const tfrt_fused_program *program, tfrt_taping *taping,
                         const tfrt_fused_layout *layout) {
  interpreter_job job = {program->interpreter->run[layout->machine.width], layout->machine};
  size_t floats = program->slot_count * job.machine.width * program->interpreter->lanes;
  job.machine.slots = tfrt_tape_keep(taping, job.machine.slots, floats * sizeof(float));
  job.machine.ports = tfrt_tape_keep(taping, layout->ports,
                                     tfrt_fused_first_constant(program) * sizeof *layout->ports);
  return job.machine.slots && job.machine.ports &&
         tfrt_tape_range(taping, interpret, 1, &job, sizeof job);
}

static tfrt_taped_operand operand_of(const tfrt_fused_program *program, const tfrt_taping *taping,
                                     const tfrt_fused_layout *layout, size_t value) {
  const tfrt_fused_shape *shape = layout->shapes[value];
  return (tfrt_taped_operand){
      {layout->ports[value].data, shape->rank, shape->dims},
      value < program->input_count
          ? tfrt_taped_input_is_fixed(taping, value)
          : value - tfrt_fused_first_constant(program) < program->constant_count};
}

static bool place_temporaries(const tfrt_fused_program *program, tfrt_taping *taping,
                              tfrt_vector_port *ports) {
  tfrt_vector_port *slots = tfrt_taping_scratch(taping, program->slot_count, sizeof *slots);
  if (!slots) return false;
  const tfrt_fused_step *steps = program->steps, *end = steps + program->step_count;
  for (const tfrt_fused_step *step = steps; step < end; step++) {
    tfrt_vector_port *slot = &slots[program->slots[step->result]];
    slot->count = TFRT_MAX(slot->count, ports[step->result].count);
  }
  for (const tfrt_fused_step *step = steps; step < end; step++) {
    if (step->result < tfrt_fused_first_temporary(program)) continue;
    tfrt_vector_port *slot = &slots[program->slots[step->result]];
    if (!slot->data) slot->data = tfrt_tape_temporary(taping, slot->count * sizeof(float));
    if (!slot->data) return false;
    ports[step->result].data = slot->data;
  }
  return true;
}

bool tfrt_fused_tape(const tfrt_fused_program *program, tfrt_taping *taping,
                     const tfrt_fused_layout *layout) {
  if (layout->is_interpreted && program->step_count > MOST_STEPS_AS_CALLS)
    return tape_machine(program, taping, layout);
  bool is_written = place_temporaries(program, taping, layout->ports);
  for (size_t i = 0; is_written && i < program->step_count; i++) {
    const tfrt_fused_step *step = &program->steps[i];
    tfrt_vector_port result = layout->ports[step->result];
    is_written =
        step->rule == TFRT_RULE_UNARY
            ? tfrt_tape_unary(taping, program->loops->unary[step->op], result.count,
                              layout->ports[step->a].data, result.data)
            : tfrt_tape_broadcast(taping, program->loops->binary[step->op], sizeof(float),
                                  operand_of(program, taping, layout, step->a),
                                  operand_of(program, taping, layout, step->b),
                                  operand_of(program, taping, layout, step->result).elements);
  }
  return is_written;
}
