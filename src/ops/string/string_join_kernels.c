/* Joining strings: across tensors, along axes and by segment. */
#include "ops/string/strings.h"

typedef struct {
  tfrt_bytes separator;
  bool keep_dims;
} join;

static tfrt_status join_prepare(tfrt_node *node, void *state) {
  *(join *)state = (join){tfrt_node_string(node, "separator"),
                          tfrt_node_has(node, "keep_dims") && tfrt_node_bool(node, "keep_dims")};
  return NULL;
}

static tfrt_status string_join_run(const void *state, tfrt_context *context) {
  const join *op = state;
  size_t input_count = tfrt_input_count(context);
  const tfrt_tensor *shaped = NULL;
  for (size_t i = 0; i < input_count; i++) {
    const tfrt_tensor *input = tfrt_input(context, i);
    if (input->rank == 0) continue;
    TFRT_REQUIRE(!shaped || tfrt_tensor_same_shape(shaped, input),
                 "the inputs must be scalars or of one shape, but have the shapes %s and %s",
                 TFRT_SHAPE_TEXT(shaped), TFRT_SHAPE_TEXT(input));
    shaped = input;
  }
  tfrt_tensor *output;
  TFRT_TRY(tfrt_output(context, 0, TFRT_STRING, shaped ? shaped->rank : 0,
                       shaped ? shaped->dims : NULL, &output));
  tfrt_writer writer = tfrt_writer_make(context);
  for (int64_t element = 0; element < output->count; element++) {
    for (size_t i = 0; i < input_count; i++) {
      const tfrt_tensor *input = tfrt_input(context, i);
      if (i) tfrt_writer_add(&writer, op->separator);
      tfrt_writer_add(&writer, tfrt_strings_of(input)[input->rank ? element : 0]);
    }
    ((tfrt_bytes *)output->data)[element] = tfrt_writer_take(&writer);
  }
  return tfrt_writer_status(&writer);
}

/* Some of a tensor's axes, the fastest first. */
typedef struct {
  int count;
  int64_t sizes[TFRT_MAX_RANK], steps[TFRT_MAX_RANK];
} axis_list;

static void add_axis(axis_list *axes, const tfrt_tensor *tensor, int axis) {
  axes->sizes[axes->count] = tensor->dims[axis];
  axes->steps[axes->count++] = tfrt_dims_product(tensor->dims, axis + 1, tensor->rank);
}

static int64_t offset_of(const axis_list *axes, int64_t index) {
  int64_t offset = 0;
  for (int i = 0; index; index /= axes->sizes[i++])
    offset += index % axes->sizes[i] * axes->steps[i];
  return offset;
}

static tfrt_status read_axes(const tfrt_tensor *axes, const tfrt_tensor *input, bool *is_joined,
                             axis_list *joined) {
  for (int64_t i = 0; i < axes->count; i++) {
    int64_t given = tfrt_tensor_int_at(axes, i), axis = given < 0 ? given + input->rank : given;
    if (axis < 0 || axis >= input->rank) {
      return tfrt_status_create(TFRT_OUT_OF_RANGE, "the shape %s has no axis %" PRId64,
                                TFRT_SHAPE_TEXT(input), given);
    }
    TFRT_REQUIRE(!is_joined[axis], "axis %" PRId64 " is named twice", axis);
    is_joined[axis] = true;
    add_axis(joined, input, (int)axis);
  }
  return NULL;
}

static tfrt_status reduce_join_run(const void *state, tfrt_context *context) {
  const join *op = state;
  const tfrt_tensor *input = tfrt_input(context, 0);
  bool is_joined[TFRT_MAX_RANK] = {false};
  axis_list joined = {0}, kept = {0};
  TFRT_TRY(read_axes(tfrt_input(context, 1), input, is_joined, &joined));
  tfrt_shape shape = {0};
  for (int axis = 0; axis < input->rank; axis++) {
    if (!is_joined[axis] || op->keep_dims)
      shape.dims[shape.rank++] = is_joined[axis] ? 1 : input->dims[axis];
    if (!is_joined[input->rank - 1 - axis]) add_axis(&kept, input, input->rank - 1 - axis);
  }
  tfrt_tensor *output;
  TFRT_TRY(tfrt_output(context, 0, TFRT_STRING, shape.rank, shape.dims, &output));
  int64_t part_count = tfrt_dims_product(joined.sizes, 0, joined.count);
  tfrt_writer writer = tfrt_writer_make(context);
  for (int64_t element = 0; element < output->count; element++) {
    int64_t first = offset_of(&kept, element);
    for (int64_t i = 0; i < part_count; i++) {
      if (i) tfrt_writer_add(&writer, op->separator);
      tfrt_writer_add(&writer, tfrt_strings_of(input)[first + offset_of(&joined, i)]);
    }
    ((tfrt_bytes *)output->data)[element] = tfrt_writer_take(&writer);
  }
  return tfrt_writer_status(&writer);
}

static tfrt_status segment_join_run(const void *state, tfrt_context *context) {
  const join *op = state;
  const tfrt_tensor *input = tfrt_input(context, 0), *ids = tfrt_input(context, 1);
  tfrt_shape shape = {1};
  TFRT_TRY(tfrt_tensor_to_int(tfrt_input(context, 2), "num_segments", &shape.dims[0]));
  TFRT_REQUIRE(
      ids->rank <= input->rank && tfrt_dims_equal(ids->rank, ids->dims, ids->rank, input->dims),
      "the input's shape %s must start with the segment ids' shape %s", TFRT_SHAPE_TEXT(input),
      TFRT_SHAPE_TEXT(ids));
  TFRT_TRY(tfrt_shape_append(&shape, input->dims + ids->rank, input->rank - ids->rank));
  for (int64_t row = 0; row < ids->count; row++) {
    int64_t id = tfrt_tensor_int_at(ids, row);
    TFRT_REQUIRE(id >= 0 && id < shape.dims[0],
                 "the segment id %" PRId64 " is not in [0, %" PRId64 ")", id, shape.dims[0]);
  }
  tfrt_tensor *output;
  TFRT_TRY(tfrt_output(context, 0, TFRT_STRING, shape.rank, shape.dims, &output));
  if (!output->count) return NULL;

  /* Each segment's rows form a linked list, which ends with -1. */
  int64_t *first_row, *next_row, width = output->count / shape.dims[0];
  TFRT_TRY(TFRT_SCRATCH(context, first_row, (size_t)shape.dims[0]));
  TFRT_TRY(TFRT_SCRATCH(context, next_row, (size_t)ids->count));
  memset(first_row, -1, (size_t)shape.dims[0] * sizeof *first_row);
  for (int64_t row = ids->count; row-- > 0;) {
    next_row[row] = first_row[tfrt_tensor_int_at(ids, row)];
    first_row[tfrt_tensor_int_at(ids, row)] = row;
  }
  tfrt_writer writer = tfrt_writer_make(context);
  for (int64_t element = 0; element < output->count; element++) {
    for (int64_t row = first_row[element / width]; row >= 0; row = next_row[row]) {
      /* As in TensorFlow, empty strings at the front get no separator. */
      if (writer.next != writer.start) tfrt_writer_add(&writer, op->separator);
      tfrt_writer_add(&writer, tfrt_strings_of(input)[row * width + element % width]);
    }
    ((tfrt_bytes *)output->data)[element] = tfrt_writer_take(&writer);
  }
  return tfrt_writer_status(&writer);
}

#define JOIN_STATE .state_size = sizeof(join), .prepare = join_prepare

const tfrt_kernel_def tfrt_string_join_kernels[] = {
    {.op = "StringJoin", JOIN_STATE, .run = string_join_run},
    {.op = "ReduceJoin", JOIN_STATE, .run = reduce_join_run},
    {.op = "UnsortedSegmentJoin", JOIN_STATE, .run = segment_join_run},
    {0},
};
