#include "ops/math/fused/execute.h"

enum { BLOCK = 512 }; /* Floats: a dozen buffers fit in the first cache. */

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

tfrt_status tfrt_fused_run_stages(const tfrt_fused_program *program,
                                  const tfrt_fused_layout *layout, tfrt_context *context) {
  for (size_t i = 0; i < layout->carried_count; i++) {
    tfrt_vector_port *port = &layout->ports[layout->carried[i]];
    TFRT_TRY(TFRT_SCRATCH(context, port->data, port->count));
  }
  size_t temporaries = program->slot_count - tfrt_fused_first_temporary(program);
  size_t largest = 0;
  for (const tfrt_fused_stage *stage = layout->stages; stage; stage = stage->next)
    largest = TFRT_MAX(largest, stage->count);
  stage_job job = {.ports = layout->ports,
                   .buffer_count = temporaries + TFRT_STRETCH_BUFFERS,
                   .buffer_size = TFRT_ROUND_UP(TFRT_MIN(largest, BLOCK), 16)};
  size_t participants = largest > BLOCK ? tfrt_kernel_width(context) : 1;
  TFRT_TRY(TFRT_SCRATCH(context, job.buffers, participants * job.buffer_count * job.buffer_size));
  for (job.stage = layout->stages; job.stage; job.stage = job.stage->next) {
    tfrt_kernel_parallel_for(context, TFRT_DIVIDE_UP(job.stage->count, BLOCK),
                             job.stage->element_ns * BLOCK, run_blocks, &job);
  }
  return NULL;
}

static TFRT_ALWAYS_INLINE const float *read_listed(tfrt_listed_operand operand, size_t count,
                                                   float *spare) {
  if (TFRT_LIKELY(!operand.stretch)) return *operand.data;
  return tfrt_stretch_read(operand.stretch, *operand.data, sizeof(float), 0, count, spare);
}

void tfrt_fused_run_list(const tfrt_fused_program *program, const tfrt_fused_layout *layout) {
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

tfrt_status tfrt_fused_connect_new_output(const tfrt_fused_layout *layout, tfrt_context *context,
                                          size_t output) {
  size_t value = layout->machine.input_count + output;
  const tfrt_fused_shape *shape = layout->shapes[value];
  tfrt_vector_port *port = &layout->ports[value];
  tfrt_tensor *tensor;
  TFRT_TRY(tfrt_output(context, output, TFRT_FLOAT32, shape->rank, shape->dims, &tensor));
  port->data = tensor->data;
  return NULL;
}
