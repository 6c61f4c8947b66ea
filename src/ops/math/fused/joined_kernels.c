/* "fused.joined": a fused run whose last results are written straight into their stack or
 * concatenation. */
#include "ops/array/bands.h"
#include "ops/math/fused/execute.h"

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

static tfrt_status find_whole(const joined *op, const tfrt_fused_layout *layout,
                              whole_shape *whole) {
  tfrt_fused_shape *const *parts = layout->shapes + op->program.input_count + op->whole_output;
  const tfrt_fused_shape *first = parts[0];
  TFRT_REQUIRE(op->stacks || first->rank, "cannot concatenate scalars");
  whole->rank = first->rank + op->stacks;
  TFRT_TRY(tfrt_axis_normalize(op->axis, whole->rank, &whole->axis));
  int axis = whole->axis;
  for (int i = 0; i < first->rank; i++) whole->dims[i + (op->stacks && i >= axis)] = first->dims[i];
  whole->dims[axis] = 0;
  for (size_t i = 0; i < op->program.output_count - op->whole_output; i++) {
    bool fits = parts[i]->rank == first->rank;
    for (int j = 0; fits && j < first->rank; j++) {
      fits = (j == axis && !op->stacks) || parts[i]->dims[j] == first->dims[j];
    }
    TFRT_REQUIRE(fits, "input %zu has shape %s, which does not fit the first's, %s, on axis %d", i,
                 TFRT_SHAPE_TEXT(parts[i]), TFRT_SHAPE_TEXT(first), axis);
    TFRT_REQUIRE(!__builtin_add_overflow(whole->dims[axis], op->stacks ? 1 : parts[i]->dims[axis],
                                         &whole->dims[axis]),
                 "the sizes on axis %d overflow", axis);
  }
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

static tfrt_status joined_run(const void *state, tfrt_context *context) {
  const joined *op = state;
  const tfrt_fused_program *program = &op->program;
  const tfrt_fused_layout *layout = tfrt_shape_cache(context);
  whole_shape *shape = (void *)((char *)tfrt_shape_cache(context) + op->whole_offset);
  if (!tfrt_fused_connect_inputs(program, context)) TFRT_TRY(lay_out(op, context, shape));
  TFRT_TRY(tfrt_fused_connect_outputs(program, context, op->whole_output));
  tfrt_tensor *whole;
  TFRT_TRY(tfrt_output(context, op->whole_output, TFRT_FLOAT32, shape->rank, shape->dims, &whole));

  /* With several rows the parts alternate, so they are first made side by side elsewhere. */
  size_t rows = whole->count ? (size_t)tfrt_dims_product(shape->dims, 0, shape->axis) : 1;
  size_t count = program->output_count - op->whole_output;
  tfrt_vector_port *parts = layout->ports + program->input_count + op->whole_output;
  float *next = whole->data;
  if (rows > 1) TFRT_TRY(TFRT_SCRATCH(context, next, (size_t)whole->count));
  for (size_t i = 0; i < count; next += parts[i++].count) parts[i].data = next;
  TFRT_TRY(tfrt_fused_execute(program, context));
  if (rows == 1) return NULL;
  tfrt_bands bands;
  TFRT_TRY(tfrt_bands_init(&bands, context, count, true));
  for (size_t i = 0; i < count; i++)
    tfrt_bands_add(&bands, parts[i].data, parts[i].count / rows * sizeof(float));
  tfrt_bands_copy(&bands, context, whole, shape->axis);
  return NULL;
}

const tfrt_kernel_def tfrt_joined_kernels[] = {
    {.op = TFRT_FUSED_JOINED,
     .state_size = sizeof(joined),
     .prepare = joined_prepare,
     .run = joined_run},
    {0},
};
