/* "fused.turns": a fused run that is the body of a counted loop. */
#include <math.h>

#include "ops/math/fused/execute.h"
#include "tensor/values.h"

typedef struct {
  tfrt_fused_program program;
  tfrt_ints strides, reaches;
} turns_op;

static bool has_sound_tests(const turns_op *op, const tfrt_node *node, size_t inputs) {
  size_t tests = op->strides.count;
  bool is_sound = op->reaches.count == tests && inputs + 2 * tests == node->op->operand_count;
  for (size_t i = 0; is_sound && i < 2 * tests; i++) {
    int64_t stride = op->strides.items[i / 2];
    is_sound = stride && stride >= -INT32_MAX && stride <= INT32_MAX &&
               tfrt_dtype_in(tfrt_node_input_dtype(node, inputs + i), TFRT_INDEX_TYPES);
  }
  return is_sound;
}

static tfrt_status turns_prepare(tfrt_node *node, void *state) {
  turns_op *op = state;
  tfrt_fused_program *program = &op->program;
  op->strides = tfrt_node_ints(node, "strides");
  op->reaches = tfrt_node_ints(node, "reaches");
  tfrt_ints feedback = tfrt_node_ints(node, "feedback");
  size_t inputs = feedback.count, results = node->op->result_count;
  TFRT_REQUIRE(has_sound_tests(op, node, inputs) && results &&
                   tfrt_node_output_dtype(node, results - 1) == TFRT_INT32,
               "expected a pair of integers for each stride as the last operands, and an int32 as "
               "the last result");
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

/* The turns, with this one, until the counter passes its limit, or 0 if that is unknown. */
static int64_t turns_within(const turns_op *op, size_t test, const tfrt_context *context) {
  size_t first = op->program.input_count + 2 * test;
  const tfrt_tensor *counter = tfrt_input(context, first), *limit = tfrt_input(context, first + 1);
  if (counter->rank || limit->rank) return 0;
  int64_t stride = op->strides.items[test], distance;
  if (__builtin_sub_overflow(tfrt_tensor_int_at(stride > 0 ? limit : counter, 0),
                             tfrt_tensor_int_at(stride > 0 ? counter : limit, 0), &distance) ||
      distance <= 0) {
    return 0;
  }
  int64_t later = (distance - !op->reaches.items[test]) / (stride > 0 ? stride : -stride);
  return TFRT_MIN(later, INT32_MAX) + 1;
}

/* Just one while a turn still changes a shape. Never so many that a request is slow to stop. */
static int32_t count_turns(const turns_op *op, const tfrt_fused_layout *layout,
                           const tfrt_context *context) {
  enum { MOST_STEPS = 4096 };
  const tfrt_fused_program *program = &op->program;
  if (!layout->is_interpreted && !layout->list) return 1;
  for (size_t i = 0; i < program->input_count; i++) {
    if (program->feedback[i] != TFRT_COUNTS_UP) {
      if (layout->shapes[i] != layout->shapes[program->feedback[i]]) return 1;
    } else if (layout->ports[i].count != 1 || fabsf(*layout->ports[i].data) > 0x1p23F) {
      return 1; /* Further on, floats are too far apart to count with. */
    }
  }
  int64_t turns = MOST_STEPS / (int64_t)(program->step_count + 1);
  for (size_t i = 0; i < op->strides.count; i++) {
    int64_t within = turns_within(op, i, context);
    turns = TFRT_MIN(turns, within);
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
  const turns_op *op = state;
  const tfrt_fused_program *program = &op->program;
  const tfrt_fused_layout *layout = tfrt_shape_cache(context);
  TFRT_TRY(tfrt_fused_connect(program, context));
  int32_t turns = count_turns(op, layout, context);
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

const tfrt_kernel_def tfrt_turns_kernels[] = {
    {.op = TFRT_FUSED_TURNS,
     .state_size = sizeof(turns_op),
     .prepare = turns_prepare,
     .run = turns_run},
    {0},
};
