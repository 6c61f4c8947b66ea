/* "fused.joined": a fused run whose last results are written straight into their stack or
 * concatenation. */
#include "ops/array/bands.h"
#include "ops/array/join_shape.h"
#include "ops/array/taped_moves.h"
#include "ops/math/fused/execute.h"
#include "ops/math/fused/taped.h"

typedef struct {
  tfrt_fused_program program;
  size_t whole_output; /* The op's last. From here on, the program's outputs are its parts. */
  bool stacks;
  int64_t axis;
  const char *origin;
  size_t whole_offset; /* In the shape cache. */
} joined;

/* It is valid while the run's layout is. */
typedef struct {
  int rank, axis;
  int64_t dims[TFRT_MAX_RANK + 1];
} whole_shape;

static tfrt_status joined_prepare(tfrt_node *node, void *state) {
  joined *op = state;
  size_t results = tfrt_node_ints(node, "results").count, outputs = node->op->result_count;
  TFRT_REQUIRE(outputs && outputs <= results, "expected at least one part");
  TFRT_TRY(tfrt_fused_program_init(&op->program, node, node->op->operand_count, results));
  op->whole_output = outputs - 1;
  op->stacks = tfrt_node_bool(node, "stacks");
  op->axis = tfrt_node_int(node, "axis");
  op->origin = tfrt_node_string(node, "join_origin").data;
  op->whole_offset = TFRT_ROUND_UP(tfrt_fused_cache_size(&op->program), _Alignof(whole_shape));
  node->cache_size = op->whole_offset + sizeof(whole_shape);
  return NULL;
}

static whole_shape *whole_of(const joined *op, const tfrt_context *context) {
  return (void *)((char *)tfrt_shape_cache(context) + op->whole_offset);
}

static tfrt_status find_whole(const joined *op, const tfrt_fused_layout *layout,
                              whole_shape *whole) {
  tfrt_fused_shape *const *parts = layout->shapes + op->program.input_count + op->whole_output;
  tfrt_join_shape shape;
  TFRT_TRY(tfrt_join_shape_init(&shape, op->stacks, op->axis, parts[0]->rank, parts[0]->dims));
  for (size_t i = 1; i < op->program.output_count - op->whole_output; i++)
    TFRT_TRY(tfrt_join_shape_add(&shape, i, parts[i]->rank, parts[i]->dims));
  whole->rank = tfrt_join_shape_whole(&shape, whole->dims);
  whole->axis = shape.axis;
  return NULL;
}

static tfrt_status lay_out(const joined *op, tfrt_context *context, whole_shape *whole) {
  tfrt_fused_layout *layout = tfrt_shape_cache(context);
  TFRT_TRY(tfrt_fused_lay_out(&op->program, context));
  tfrt_status status = find_whole(op, layout, whole);
  if (!status) return NULL;
  layout->is_reusable = false;
  return tfrt_status_annotate(status, "%s", op->origin);
}

/* With several rows the parts alternate in the whole, so each is first made elsewhere: over an
 * input that dies with it, if it can. */
static tfrt_status execute_and_interleave(const joined *op, tfrt_context *context,
                                          const tfrt_tensor *whole, int axis, size_t rows) {
  const tfrt_fused_program *program = &op->program;
  const tfrt_fused_layout *layout = tfrt_shape_cache(context);
  tfrt_bands bands;
  TFRT_TRY(tfrt_bands_init(&bands, context, program->output_count - op->whole_output, true));
  for (size_t i = op->whole_output; i < program->output_count; i++) {
    tfrt_vector_port *part = &layout->ports[program->input_count + i];
    uint32_t donor = layout->donors[i];
    if (donor != TFRT_NO_DONOR && tfrt_input_is_disposable(context, donor)) {
      part->data = layout->ports[donor].data;
    } else {
      TFRT_TRY(TFRT_SCRATCH(context, part->data, part->count));
    }
    tfrt_bands_add(&bands, part->data, part->count / rows * sizeof(float));
  }
  TFRT_TRY(tfrt_fused_execute(program, context));
  tfrt_bands_copy(&bands, context, whole, axis);
  return NULL;
}

static tfrt_status joined_run(const void *state, tfrt_context *context) {
  const joined *op = state;
  const tfrt_fused_program *program = &op->program;
  const tfrt_fused_layout *layout = tfrt_shape_cache(context);
  whole_shape *shape = whole_of(op, context);
  if (!tfrt_fused_connect_inputs(program, context)) TFRT_TRY(lay_out(op, context, shape));
  TFRT_TRY(tfrt_fused_connect_outputs(program, context, op->whole_output));
  tfrt_tensor *whole;
  tfrt_status status =
      tfrt_output(context, op->whole_output, TFRT_FLOAT32, shape->rank, shape->dims, &whole);
  if (status) return tfrt_status_annotate(status, "%s", op->origin);
  size_t rows = whole->count ? (size_t)tfrt_dims_product(shape->dims, 0, shape->axis) : 1;
  if (rows > 1) return execute_and_interleave(op, context, whole, shape->axis, rows);
  size_t count = program->output_count - op->whole_output;
  tfrt_vector_port *parts = layout->ports + program->input_count + op->whole_output;
  float *next = whole->data;
  for (size_t i = 0; i < count; next += parts[i++].count) parts[i].data = next;
  return tfrt_fused_execute(program, context);
}

static bool joined_tape(const void *state, tfrt_taping *taping) {
  const joined *op = state;
  const tfrt_fused_program *program = &op->program;
  tfrt_fused_layout layout;
  if (!tfrt_fused_taped_layout(program, taping, op->whole_output, &layout)) return false;
  const whole_shape *shape = whole_of(op, tfrt_taping_context(taping));
  const tfrt_tensor *whole = tfrt_taped_output(taping, op->whole_output);
  size_t rows = (size_t)tfrt_dims_product(shape->dims, 0, shape->axis);
  size_t count = program->output_count - op->whole_output;
  tfrt_vector_port *parts = layout.ports + program->input_count + op->whole_output;
  float *next = rows > 1 ? tfrt_tape_temporary(taping, tfrt_tensor_size(whole)) : whole->data;
  if (!next) return false;
  for (size_t i = 0; i < count; next += parts[i++].count) parts[i].data = next;
  if (!tfrt_fused_tape(program, taping, &layout)) return false;
  if (rows == 1) return true;
  tfrt_bytes *pieces = tfrt_taping_scratch(taping, rows * count, sizeof *pieces);
  for (size_t i = 0; pieces && i < rows * count; i++) {
    size_t size = parts[i % count].count / rows * sizeof(float);
    pieces[i] = (tfrt_bytes){(const char *)parts[i % count].data + i / count * size, size};
  }
  return pieces && tfrt_tape_pieces(taping, pieces, rows * count, whole->data);
}

const tfrt_kernel_def tfrt_joined_kernels[] = {
    {.op = TFRT_FUSED_JOINED,
     .state_size = sizeof(joined),
     .prepare = joined_prepare,
     .run = joined_run,
     .tape = joined_tape},
    {0},
};
