/* The kernels of fused runs: they check the layout, make the outputs, and run the steps. */
#include <math.h>

#include "ops/math/elementwise.h"
#include "ops/math/fused/layout.h"

enum { BLOCK = 512 }; /* Floats: a dozen buffers fit in the first cache. */

static tfrt_status fused_prepare(tfrt_node *node, void *state) {
  TFRT_TRY(tfrt_fused_program_init(state, node, node->op->operand_count, node->op->result_count));
  node->cache_size = tfrt_fused_cache_size(state);
  return NULL;
}

typedef struct {
  const tfrt_fused_stage *stage;
  const tfrt_vector_port *ports;
  float *buffers;
  size_t buffer_count, buffer_size; /* For each participant; in floats. */
} stage_job;

typedef struct {
  const tfrt_vector_port *ports;
  float *buffers;
  size_t buffer_size, position, count;
} block;

static TFRT_ALWAYS_INLINE float *address_of(const block *part, const tfrt_fused_place *place) {
  return place->kind == TFRT_PLACE_BUFFER ? part->buffers + place->index * part->buffer_size
                                          : part->ports[place->index].data + part->position;
}

/* Sets `*repeat` to `as` if the operand is one element throughout the block. */
static TFRT_ALWAYS_INLINE const float *read_operand(const block *part,
                                                    const tfrt_fused_place *place, float *spare,
                                                    tfrt_repeat as, tfrt_repeat *repeat) {
  if (place->kind <= TFRT_PLACE_WHOLE) return address_of(part, place);
  const float *data = part->ports[place->index].data;
  if (place->kind == TFRT_PLACE_SCALAR) {
    *repeat = as;
    return data;
  }
  const tfrt_stretch *stretch = place->stretch;
  if (stretch->inner_repeats && tfrt_stretch_run(stretch, part->position) >= part->count) {
    *repeat = as;
    return data + tfrt_stretch_offset(stretch, part->position);
  }
  return tfrt_stretch_read(stretch, data, sizeof(float), part->position, part->count, spare);
}

static void run_blocks(void *argument, size_t begin, size_t end, size_t participant) {
  const stage_job *job = argument;
  const tfrt_fused_stage *stage = job->stage;
  size_t size = job->buffer_size, stop = TFRT_MIN(end * BLOCK, stage->count);
  block part = {job->ports, job->buffers + participant * job->buffer_count * size, size,
                begin * BLOCK};
  float *spare = part.buffers + (job->buffer_count - TFRT_STRETCH_BUFFERS) * size;
  size_t row_end = begin ? TFRT_ROUND_UP(part.position, stage->row) : 0;
  for (; part.position < stop; part.position += part.count) {
    if (part.position == row_end) row_end += stage->row;
    part.count = TFRT_MIN(TFRT_MIN(stop, row_end) - part.position, BLOCK);
    for (const tfrt_block_step *step = stage->steps; step < stage->steps + stage->step_count;
         step++) {
      float *result = address_of(&part, &step->result);
      if (step->unary) {
        step->unary(part.count, address_of(&part, &step->a), result);
        continue;
      }
      tfrt_repeat repeat = TFRT_REPEAT_NONE;
      const float *a = read_operand(&part, &step->a, spare, TFRT_REPEAT_A, &repeat);
      const float *b = read_operand(&part, &step->b, spare + size, TFRT_REPEAT_B, &repeat);
      step->binary(part.count, a, b, result, repeat);
    }
  }
}

static __attribute__((noinline)) tfrt_status run_stages(const tfrt_fused_program *program,
                                                        const tfrt_fused_layout *layout,
                                                        tfrt_context *context) {
  for (size_t i = 0; i < layout->carried_count; i++) {
    tfrt_vector_port *port = &layout->ports[layout->carried[i]];
    TFRT_TRY(TFRT_SCRATCH(context, port->data, port->count));
  }
  size_t temporaries = program->slot_count - tfrt_fused_first_temporary(program);
  for (const tfrt_fused_stage *stage = layout->stages; stage; stage = stage->next) {
    size_t blocks = TFRT_DIVIDE_UP(stage->count, BLOCK);
    stage_job job = {.stage = stage,
                     .ports = layout->ports,
                     .buffer_count = temporaries + TFRT_STRETCH_BUFFERS,
                     .buffer_size = TFRT_ROUND_UP(TFRT_MIN(stage->count, BLOCK), 16)};
    size_t participants = blocks > 1 ? tfrt_kernel_width(context) : 1;
    TFRT_TRY(TFRT_SCRATCH(context, job.buffers, participants * job.buffer_count * job.buffer_size));
    tfrt_kernel_parallel_for(context, blocks, stage->element_ns * BLOCK, run_blocks, &job);
  }
  return NULL;
}

static TFRT_ALWAYS_INLINE const float *read_listed(tfrt_listed_operand operand, size_t count,
                                                   float *spare) {
  if (TFRT_LIKELY(!operand.stretch)) return *operand.data;
  return tfrt_stretch_read(operand.stretch, *operand.data, sizeof(float), 0, count, spare);
}

static void run_list(const tfrt_fused_program *program, const tfrt_fused_layout *layout) {
  for (const tfrt_listed_step *step = layout->list, *end = step + program->step_count; step < end;
       step++) {
    if (step->unary) {
      step->unary(step->count, *step->a.data, *step->result);
      continue;
    }
    float *spare = layout->spare_buffers;
    step->binary(step->count, read_listed(step->a, step->count, spare),
                 read_listed(step->b, step->count, spare + layout->buffer_size), *step->result,
                 step->repeat);
  }
}

/* Points the ports at the inputs, unless the layout is for other shapes. */
static TFRT_ALWAYS_INLINE bool connect_inputs(const tfrt_fused_layout *layout,
                                              tfrt_operands operands, size_t inputs) {
  if (!layout->is_reusable) return false;
  tfrt_fused_shape *const *shapes = layout->shapes;
  tfrt_vector_port *ports = layout->ports;
  for (size_t i = 0; i < inputs; i++) {
    const tfrt_tensor *input = tfrt_operand(operands, i);
    if (!tfrt_dims_equal(input->rank, input->dims, shapes[i]->rank, shapes[i]->dims)) return false;
    ports[i].data = input->data;
  }
  return true;
}

static __attribute__((noinline)) tfrt_status connect_new_output(const tfrt_fused_layout *layout,
                                                                tfrt_context *context,
                                                                size_t output) {
  size_t value = layout->machine.input_count + output;
  const tfrt_fused_shape *shape = layout->shapes[value];
  tfrt_vector_port *port = &layout->ports[value];
  tfrt_tensor *tensor;
  TFRT_TRY(tfrt_output(context, output, TFRT_FLOAT32, shape->rank, shape->dims, &tensor));
  port->data = tensor->data;
  return NULL;
}

static TFRT_ALWAYS_INLINE tfrt_status connect_ports(const tfrt_fused_program *program,
                                                    tfrt_context *context) {
  const tfrt_fused_layout *layout = tfrt_shape_cache(context);
  size_t inputs = program->input_count, outputs = program->output_count;
  tfrt_operands operands = tfrt_operands_of(context, tfrt_input_count(context));
  if (TFRT_UNLIKELY(!connect_inputs(layout, operands, inputs))) {
    TFRT_TRY(tfrt_fused_lay_out(program, context));
  }
  tfrt_vector_port *output_ports = layout->ports + inputs;
  const uint32_t *donors = layout->donors;
  for (size_t i = 0; i < outputs; i++) {
    tfrt_tensor *donor = donors[i] == TFRT_NO_DONOR ? NULL : tfrt_operand(operands, donors[i]);
    if (donor && tfrt_try_overwrite(context, operands, donors[i], donor, i)) {
      output_ports[i].data = donor->data;
    } else {
      TFRT_TRY(connect_new_output(layout, context, i));
    }
  }
  return NULL;
}

static tfrt_status fused_run(const void *state, tfrt_context *context) {
  const tfrt_fused_program *program = state;
  const tfrt_fused_layout *layout = tfrt_shape_cache(context);
  TFRT_TRY(connect_ports(program, context));
  if (layout->is_interpreted) {
    program->interpreter->run[layout->machine.width](&layout->machine, 1);
  } else if (layout->list) {
    run_list(program, layout);
  } else {
    return run_stages(program, layout, context);
  }
  return NULL;
}

static tfrt_status turns_prepare(tfrt_node *node, void *state) {
  tfrt_fused_program *program = state;
  tfrt_ints feedback = tfrt_node_ints(node, "feedback");
  size_t inputs = feedback.count, operands = node->op->operand_count,
         results = node->op->result_count;
  bool is_sound = inputs <= operands && (operands - inputs) % 2 == 0 && results &&
                  tfrt_node_output_dtype(node, results - 1) == TFRT_INT32;
  for (size_t i = inputs; is_sound && i < operands; i++)
    is_sound = tfrt_node_input_dtype(node, i) == TFRT_INT32;
  TFRT_REQUIRE(is_sound,
               "expected pairs of int32 as the last operands, and one as the last result");
  TFRT_TRY(tfrt_fused_program_init(program, node, inputs, results - 1));
  TFRT_TRY(TFRT_ARENA_NEW(node->arena, program->feedback, inputs));
  for (size_t i = 0; i < inputs; i++) {
    int64_t output = feedback.items[i];
    TFRT_REQUIRE(output >= TFRT_FEEDBACK_COUNTS && output < (int64_t)program->output_count,
                 "the feedback of operand %zu is no result", i);
    program->feedback[i] = output == TFRT_FEEDBACK_COUNTS
                               ? TFRT_COUNTS_UP
                               : (uint16_t)(output < 0 ? i : inputs + (size_t)output);
  }
  node->cache_size = tfrt_fused_cache_size(program);
  return NULL;
}

/* Just one while a turn still changes a shape. Never so many that a request is slow to stop. */
static int32_t count_turns(const tfrt_fused_program *program, const tfrt_fused_layout *layout,
                           const tfrt_context *context) {
  enum { MOST_STEPS = 4096 };
  if (!layout->is_interpreted && !layout->list) return 1;
  for (size_t i = 0; i < program->input_count; i++) {
    if (program->feedback[i] != TFRT_COUNTS_UP) {
      if (layout->shapes[i] != layout->shapes[program->feedback[i]]) return 1;
    } else if (layout->ports[i].count != 1 || fabsf(*layout->ports[i].data) > 0x1p23F) {
      return 1; /* Further on, floats are too far apart to count with. */
    }
  }
  int64_t turns = MOST_STEPS / (int64_t)(program->step_count + 1);
  for (size_t i = program->input_count; i < tfrt_input_count(context); i += 2) {
    const tfrt_tensor *counter = tfrt_input(context, i), *limit = tfrt_input(context, i + 1);
    if (counter->rank || limit->rank) return 1;
    int64_t left = (int64_t) * (const int32_t *)limit->data - *(const int32_t *)counter->data;
    turns = TFRT_MIN(turns, left);
  }
  return (int32_t)TFRT_MAX(turns, 1);
}

/* Makes a turn's results the next one's inputs. Most have overwritten them already. */
static void feed_back(const tfrt_fused_program *program, const tfrt_fused_layout *layout) {
  for (size_t i = 0; i < program->input_count; i++) {
    tfrt_vector_port *input = &layout->ports[i];
    float *copy = layout->spare_buffers + (TFRT_STRETCH_BUFFERS + i) * layout->buffer_size;
    if (program->feedback[i] == TFRT_COUNTS_UP) {
      *copy = *input->data + 1;
      input->data = copy;
    } else if (layout->ports[program->feedback[i]].data != input->data) {
      input->data =
          memcpy(copy, layout->ports[program->feedback[i]].data, input->count * sizeof *copy);
    }
  }
}

static tfrt_status turns_run(const void *state, tfrt_context *context) {
  const tfrt_fused_program *program = state;
  const tfrt_fused_layout *layout = tfrt_shape_cache(context);
  TFRT_TRY(connect_ports(program, context));
  int32_t turns = count_turns(program, layout, context);
  TFRT_TRY(tfrt_output_scalar(context, program->output_count, TFRT_INT32, &turns));
  if (layout->is_interpreted) {
    program->interpreter->run[layout->machine.width](&layout->machine, (size_t)turns);
  } else if (layout->list) {
    for (run_list(program, layout); --turns; run_list(program, layout)) feed_back(program, layout);
  } else {
    return run_stages(program, layout, context);
  }
  return NULL;
}

const tfrt_kernel_def tfrt_fused_elementwise_kernels[] = {
    {.op = TFRT_FUSED_ELEMENTWISE,
     .state_size = sizeof(tfrt_fused_program),
     .prepare = fused_prepare,
     .run = fused_run},
    {.op = TFRT_FUSED_TURNS,
     .state_size = sizeof(tfrt_fused_program),
     .prepare = turns_prepare,
     .run = turns_run},
    {0},
};
