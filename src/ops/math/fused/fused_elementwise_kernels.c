/* The kernels of a fused run, and of one that is the body of a loop. */
#include <math.h>

#include "ops/math/fused/execute.h"

static TFRT_ALWAYS_INLINE tfrt_status connect_ports(const tfrt_fused_program *program,
                                                    tfrt_context *context) {
  if (TFRT_UNLIKELY(!tfrt_fused_connect_inputs(program, context)))
    TFRT_TRY(tfrt_fused_lay_out(program, context));
  return tfrt_fused_connect_outputs(program, context, program->output_count);
}

static tfrt_status fused_prepare(tfrt_node *node, void *state) {
  TFRT_TRY(tfrt_fused_program_init(state, node, node->op->operand_count, node->op->result_count));
  node->cache_size = tfrt_fused_cache_size(state);
  return NULL;
}

static tfrt_status fused_run(const void *state, tfrt_context *context) {
  const tfrt_fused_program *program = state;
  TFRT_TRY(connect_ports(program, context));
  return tfrt_fused_execute(program, context);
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
    for (tfrt_fused_run_list(program, layout); --turns; tfrt_fused_run_list(program, layout))
      feed_back(program, layout);
  } else {
    return tfrt_fused_run_stages(program, layout, context);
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
