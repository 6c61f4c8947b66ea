/* Select and SelectV2. They move elements without looking at them, so only their size matters. */
#include "ops/math/broadcast.h"
#include "ops/math/loops.h"
#include "ops/math/taped_operand.h"

enum { CONDITION, IF_TRUE, IF_FALSE, OPERANDS };

/* With masks, as a branch on each condition would often be mispredicted. */
#define BLEND(type, words)                                                              \
  TFRT_EACH_ELEMENT(i, count *(words)) {                                                \
    type mask = (type)(0 - (type)condition[i / (words)]), a, b;                         \
    memcpy(&a, if_true + i * sizeof a, sizeof a);                                       \
    memcpy(&b, if_false + i * sizeof b, sizeof b);                                      \
    memcpy(output + i * sizeof a, &(type){(type)((a & mask) | (b & ~mask))}, sizeof a); \
  }

static void blend(size_t count, size_t size, const uint8_t *condition, const char *if_true,
                  const char *if_false, char *output) {
  switch (size) {
    case 1: BLEND(uint8_t, 1) break;
    case 2: BLEND(uint16_t, 1) break;
    case 4: BLEND(uint32_t, 1) break;
    case 8: BLEND(uint64_t, 1) break;
    default: BLEND(uint64_t, 2) break;
  }
}

typedef struct {
  const void *data[OPERANDS];
  tfrt_stretch stretches[OPERANDS];
  size_t size;
  char *output;
} select_job;

static void select_blocks(const void *argument, size_t first, size_t count) {
  const select_job *job = argument;
  element_c128 buffers[OPERANDS][128];
  for (size_t at = first, end = first + count, block; at < end; at += block) {
    block = TFRT_MIN(end - at, sizeof buffers[0] / job->size);
    const void *parts[OPERANDS];
    for (int i = 0; i < OPERANDS; i++) {
      parts[i] = tfrt_stretch_read(&job->stretches[i], job->data[i], i == CONDITION ? 1 : job->size,
                                   at, block, buffers[i]);
    }
    blend(block, job->size, parts[CONDITION], parts[IF_TRUE], parts[IF_FALSE],
          job->output + at * job->size);
  }
}

static bool has_shape(const tfrt_tensor *tensor, const tfrt_shape *shape) {
  return tfrt_dims_equal(tensor->rank, tensor->dims, shape->rank, shape->dims);
}

static tfrt_status select_into(tfrt_context *context, tfrt_shaped condition,
                               const tfrt_shape *shape) {
  const tfrt_tensor *a = tfrt_input(context, IF_TRUE), *b = tfrt_input(context, IF_FALSE);
  int64_t conditions = tfrt_input(context, CONDITION)->count;
  if (conditions == 1) {
    size_t chosen = *(const bool *)condition.data ? IF_TRUE : IF_FALSE;
    if (has_shape(tfrt_input(context, chosen), shape)) {
      tfrt_output_forward(context, 0, chosen);
      return NULL;
    }
  }
  size_t model =
      has_shape(a, shape) && tfrt_input_is_disposable(context, IF_TRUE) ? IF_TRUE : IF_FALSE;
  tfrt_tensor *output;
  TFRT_TRY(has_shape(tfrt_input(context, model), shape)
               ? tfrt_output_like(context, 0, model, &output)
               : tfrt_output(context, 0, a->dtype, shape->rank, shape->dims, &output));
  int64_t count = output->count;
  size_t size = tfrt_element_size(a->dtype);
  if (!count) return NULL;
  if (count <= TFRT_ELEMENTWISE_BLOCK && conditions == count && a->count == count &&
      b->count == count) {
    blend((size_t)count, size, condition.data, a->data, b->data, output->data);
    return NULL;
  }
  select_job job;
  job.size = size;
  job.output = output->data;
  const tfrt_shaped operands[OPERANDS] = {condition, tfrt_shaped_of(a), tfrt_shaped_of(b)};
  for (int i = 0; i < OPERANDS; i++) {
    job.data[i] = operands[i].data;
    tfrt_stretch_init(&job.stretches[i], operands[i].rank, operands[i].dims, shape->rank,
                      shape->dims);
  }
  tfrt_for_elements(context, (size_t)count, 0.3, select_blocks, &job);
  return NULL;
}

static tfrt_status select_run(const void *state, tfrt_context *context) {
  (void)state;
  const tfrt_tensor *condition = tfrt_input(context, CONDITION);
  const tfrt_tensor *a = tfrt_input(context, IF_TRUE), *b = tfrt_input(context, IF_FALSE);
  TFRT_REQUIRE(tfrt_tensor_same_shape(a, b),
               "the two choices must have one shape, but are %s and %s", TFRT_SHAPE_TEXT(a),
               TFRT_SHAPE_TEXT(b));
  bool picks_rows = condition->rank == 1 && a->rank > 1 && condition->count == a->dims[0];
  TFRT_REQUIRE(picks_rows || !condition->rank || tfrt_tensor_same_shape(condition, a),
               "the condition must be a scalar, a vector along the first axis of %s, or of that "
               "shape, but is %s",
               TFRT_SHAPE_TEXT(a), TFRT_SHAPE_TEXT(condition));
  tfrt_shape shape;
  tfrt_tensor_get_shape(a, &shape);
  int64_t dims[TFRT_MAX_RANK];
  for (int i = 0; i < a->rank; i++) dims[i] = i < condition->rank ? a->dims[i] : 1;
  return select_into(context, (tfrt_shaped){condition->data, a->rank, dims}, &shape);
}

static tfrt_status select_v2_run(const void *state, tfrt_context *context) {
  (void)state;
  tfrt_shape shape;
  shape.rank = 0;
  for (size_t i = 0; i < OPERANDS; i++) {
    const tfrt_tensor *operand = tfrt_input(context, i);
    TFRT_TRY(tfrt_broadcast_shape(&shape, operand->rank, operand->dims));
  }
  return select_into(context, tfrt_shaped_of(tfrt_input(context, CONDITION)), &shape);
}

typedef struct {
  const void *data[OPERANDS];
  size_t size;
  void *output;
} blend_job;

static void blend_all(void *argument, size_t begin, size_t end, size_t participant) {
  (void)begin;
  (void)participant;
  const blend_job *job = argument;
  blend(end, job->size, job->data[CONDITION], job->data[IF_TRUE], job->data[IF_FALSE], job->output);
}

static bool select_v2_tape(const void *state, tfrt_taping *taping) {
  (void)state;
  const tfrt_tensor *output = tfrt_taped_output(taping, 0);
  blend_job job = {.size = tfrt_element_size(output->dtype), .output = output->data};
  for (size_t i = 0; i < OPERANDS; i++) {
    job.data[i] = tfrt_tape_stretched(taping, tfrt_taped_operand_of(taping, i),
                                      i == CONDITION ? 1 : job.size, tfrt_shaped_of(output));
    if (!job.data[i]) return false;
  }
  return tfrt_tape_range(taping, blend_all, (size_t)output->count, &job, sizeof job);
}

/* Unless its condition picks rows, it broadcasts as SelectV2's does. */
static bool select_tape(const void *state, tfrt_taping *taping) {
  int rank = tfrt_taped_input(taping, CONDITION)->rank;
  return (!rank || rank == tfrt_taped_output(taping, 0)->rank) && select_v2_tape(state, taping);
}

const tfrt_kernel_def tfrt_select_kernels[] = {
    {.op = "Select", .dtypes = TFRT_ALL_TYPES, .run = select_run, .tape = select_tape},
    {.op = "SelectV2", .dtypes = TFRT_ALL_TYPES, .run = select_v2_run, .tape = select_v2_tape},
    {0},
};
