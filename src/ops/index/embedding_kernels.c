/* The ops that the pass fuse-embeddings makes: rows of several tables, stacked, joined or summed.
 */
#include <inttypes.h>

#include "ops/array/elements.h"
#include "ops/array/join_shape.h"
#include "ops/index/indices.h"
#include "ops/kernel_def.h"

typedef enum { STACK, CONCAT, SUM } join_kind;
static const join_kind stack = STACK, concat = CONCAT, sum = SUM;

typedef struct {
  const tfrt_tensor *table; /* NULL for an ordinary tensor. */
  size_t input;             /* The ids, or that tensor. */
  /* Copied from the table, whose header would be one more cache miss in each run. */
  const char *rows;
  int64_t row_count;
  size_t row_size;
  bool has_rows_like_previous;
  const char *node;
} part;

typedef struct {
  join_kind kind;
  int64_t axis;
  tfrt_dtype dtype;
  part *parts;
  size_t part_count;
} join_rows;

static tfrt_status read_part(tfrt_node *node, const tfrt_attr *lookup, size_t input,
                             part *out_part) {
  bool is_lookup = lookup->kind == TFRT_ATTR_STRING;
  TFRT_REQUIRE(input + is_lookup < node->op->operand_count &&
                   tfrt_node_input_dtype(node, input) == tfrt_node_output_dtype(node, 0),
               "operand %zu is missing, or not of the result's dtype", input);
  *out_part = (part){.input = input};
  if (!is_lookup) return NULL;
  const tfrt_tensor *table = tfrt_node_constant(node, input);
  TFRT_REQUIRE(table && table->rank && table->count &&
                   tfrt_dtype_in(tfrt_node_input_dtype(node, input + 1), TFRT_INDEX_TYPES),
               "operand %zu must be a constant table, with ids after it", input);
  *out_part = (part){table,
                     input + 1,
                     table->data,
                     table->dims[0],
                     tfrt_row_size(table, 1),
                     .node = lookup->string.data};
  return NULL;
}

static tfrt_status join_rows_prepare(tfrt_node *node, void *state) {
  join_rows *op = state;
  const tfrt_attr *lookups = tfrt_op_attr(node->op, "lookups", TFRT_ATTR_LIST);
  TFRT_REQUIRE(lookups && lookups->list.count && node->op->result_count == 1,
               "it needs lookups and one result");
  *op = (join_rows){*(const join_kind *)node->config, tfrt_node_int(node, "axis"),
                    tfrt_node_output_dtype(node, 0), NULL, lookups->list.count};
  TFRT_REQUIRE(
      tfrt_dtype_in(op->dtype, op->kind == SUM ? TFRT_ONLY(TFRT_FLOAT32) : TFRT_PLAIN_TYPES),
      "it cannot give %s", tfrt_dtype_name(op->dtype));
  TFRT_TRY(TFRT_ARENA_NEW(node->arena, op->parts, op->part_count));
  for (size_t i = 0, input = 0; i < op->part_count; input = op->parts[i++].input + 1) {
    TFRT_TRY(read_part(node, &lookups->list.items[i], input, &op->parts[i]));
    const tfrt_tensor *table = op->parts[i].table, *previous = i ? op->parts[i - 1].table : NULL;
    op->parts[i].has_rows_like_previous =
        table && previous &&
        tfrt_dims_equal(table->rank - 1, table->dims + 1, previous->rank - 1, previous->dims + 1);
  }
  return NULL;
}

/* Of what a part stands for. Its rank may be too high, which the output then refuses. */
typedef struct {
  int rank;
  int64_t dims[2 * TFRT_MAX_RANK];
} part_shape;

static TFRT_ALWAYS_INLINE void shape_of(const part *source, const tfrt_tensor *input,
                                        part_shape *out_shape) {
  int rank = 0;
  for (int i = 0; i < input->rank; i++) out_shape->dims[rank++] = input->dims[i];
  for (int i = 1; source->table && i < source->table->rank; i++)
    out_shape->dims[rank++] = source->table->dims[i];
  out_shape->rank = rank;
}

/* Whether a part is sure to have the shape of the one before it, as most do. */
static TFRT_ALWAYS_INLINE bool is_like_previous(const part *source, const tfrt_context *context) {
  return source->has_rows_like_previous &&
         tfrt_tensor_same_shape(tfrt_input(context, source->input),
                                tfrt_input(context, source[-1].input));
}

static tfrt_status shape_result(const join_rows *op, const tfrt_context *context,
                                part_shape *result, int *out_axis) {
  shape_of(op->parts, tfrt_input(context, op->parts->input), result);
  /* The terms of a sum must agree as the parts of a stack do. */
  tfrt_join_shape whole;
  TFRT_TRY(tfrt_join_shape_init(&whole, op->kind != CONCAT, op->kind == SUM ? 0 : op->axis,
                                result->rank, result->dims));
  for (size_t i = 1; i < op->part_count; i++) {
    if (is_like_previous(&op->parts[i], context)) {
      TFRT_TRY(tfrt_join_shape_repeat(&whole));
      continue;
    }
    part_shape shape;
    shape_of(&op->parts[i], tfrt_input(context, op->parts[i].input), &shape);
    TFRT_TRY(tfrt_join_shape_add(&whole, i, shape.rank, shape.dims));
  }
  if (op->kind != SUM) result->rank = tfrt_join_shape_whole(&whole, result->dims);
  *out_axis = whole.axis;
  return NULL;
}

static TFRT_ALWAYS_INLINE const char *row_of(const part *source, const tfrt_tensor *ids,
                                             int64_t index) {
  return source->rows + (size_t)tfrt_tensor_int_at(ids, index) * source->row_size;
}

static tfrt_status check_ids(const join_rows *op, const tfrt_context *context) {
  for (const part *source = op->parts; source < op->parts + op->part_count; source++) {
    if (!source->table) continue;
    const tfrt_tensor *ids = tfrt_input(context, source->input);
    int64_t limit = source->row_count;
    if (ids->count == 1 && (uint64_t)tfrt_tensor_int_at(ids, 0) < (uint64_t)limit) {
      /* With one row from each table, all their cache misses can overlap. */
      __builtin_prefetch(row_of(source, ids, 0));
      continue;
    }
    tfrt_status status = tfrt_check_indices(ids, limit, "indices");
    if (status) return tfrt_status_annotate(status, "in the lookup '%s'", source->node);
  }
  return NULL;
}

/* Asks for the first rows of [begin, end), while the part before this one is being read. */
static TFRT_ALWAYS_INLINE void prefetch_part(const part *source, const tfrt_context *context,
                                             size_t begin, size_t end) {
  enum { MOST_ROWS = 64 };
  const tfrt_tensor *ids = tfrt_input(context, source->input);
  if (!source->table || ids->count == 1) return;
  end = TFRT_MIN(TFRT_MIN(end, begin + MOST_ROWS), (size_t)ids->count);
  for (size_t i = begin; i < end; i++) __builtin_prefetch(row_of(source, ids, (int64_t)i));
}

typedef struct {
  const join_rows *op;
  const tfrt_context *context;
  char *result;
  /* The result is so many slices, to each of which each part adds. */
  size_t slice_count, slice_size;
} joining;

static TFRT_ALWAYS_INLINE void copy_row(char *to, const char *from, size_t size) {
  if (size % 64 == 0 && size <= 256) {
    for (size_t i = 0; i < size; i += 64) memcpy(to + i, from + i, 64);
  } else {
    tfrt_move(to, from, size);
  }
}

/* Writes a part's share of the slices [begin, end), and returns the bytes that it has in each. */
static size_t copy_part(const joining *job, const part *source, char *to, size_t begin,
                        size_t end) {
  const tfrt_tensor *input = tfrt_input(job->context, source->input);
  size_t row_size = source->row_size;
  if (source->table && (size_t)input->count == job->slice_count) {
    for (size_t i = begin; i < end; i++)
      copy_row(to + i * job->slice_size, row_of(source, input, (int64_t)i), row_size);
    return row_size;
  }
  size_t share = (source->table ? (size_t)input->count * row_size : tfrt_tensor_size(input)) /
                 job->slice_count;
  /* A share is some whole rows, or a piece of one. */
  size_t piece = source->table ? TFRT_MIN(share, row_size) : share;
  for (size_t i = begin; i < end; i++) {
    for (size_t done = 0; done < share; done += piece) {
      size_t offset = i * share + done;
      const char *from =
          source->table ? row_of(source, input, (int64_t)(offset / row_size)) + offset % row_size
                        : (const char *)input->data + offset;
      tfrt_move(to + i * job->slice_size + done, from, piece);
    }
  }
  return share;
}

static void copy_slices(void *argument, size_t begin, size_t end, size_t participant) {
  (void)participant;
  const joining *job = argument;
  char *to = job->result;
  for (size_t i = 0; i < job->op->part_count; i++) {
    if (i + 1 < job->op->part_count)
      prefetch_part(&job->op->parts[i + 1], job->context, begin, end);
    to += copy_part(job, &job->op->parts[i], to, begin, end);
  }
}

static TFRT_ALWAYS_INLINE void add_floats(float *restrict to, const float *restrict from,
                                          size_t count) {
  for (size_t i = 0; i < count; i++) to[i] += from[i];
}

static void add_part(const part *source, const tfrt_tensor *input, float *to) {
  size_t width = source->row_size / sizeof *to;
  if (!source->table) {
    add_floats(to, input->data, (size_t)input->count);
  } else if (width == 1) {
    for (int64_t i = 0; i < input->count; i++) to[i] += *(const float *)row_of(source, input, i);
  } else {
    for (int64_t i = 0; i < input->count; i++, to += width)
      add_floats(to, (const float *)row_of(source, input, i), width);
  }
}

static tfrt_status join_rows_run(const void *state, tfrt_context *context) {
  static const double PART_NS = 10, BYTE_NS = 0.03; /* A row is seldom in the cache. */
  const join_rows *op = state;
  part_shape shape;
  int axis = 0;
  TFRT_TRY(check_ids(op, context));
  TFRT_TRY(shape_result(op, context, &shape, &axis));
  tfrt_tensor *result;
  TFRT_TRY(tfrt_output(context, 0, op->dtype, shape.rank, shape.dims, &result));
  if (!result->count) return NULL;
  joining job = {op, context, result->data, (size_t)tfrt_dims_product(shape.dims, 0, axis),
                 tfrt_row_size(result, axis)};
  if (op->kind != SUM) {
    tfrt_kernel_parallel_for(context, job.slice_count,
                             PART_NS * (double)op->part_count + BYTE_NS * (double)job.slice_size,
                             copy_slices, &job);
    return NULL;
  }
  float *sums = result->data;
  for (int64_t i = 0; i < result->count; i++) sums[i] = -0.0F;
  for (size_t i = 0; i < op->part_count; i++) {
    if (i + 1 < op->part_count) prefetch_part(&op->parts[i + 1], context, 0, SIZE_MAX);
    add_part(&op->parts[i], tfrt_input(context, op->parts[i].input), sums);
  }
  return NULL;
}

#define JOIN_ROWS(kind)                                                                \
  .state_size = sizeof(join_rows), .prepare = join_rows_prepare, .run = join_rows_run, \
  .config = &(kind)

const tfrt_kernel_def tfrt_embedding_kernels[] = {
    {.op = "fused.stack_rows", JOIN_ROWS(stack)},
    {.op = "fused.concat_rows", JOIN_ROWS(concat)},
    {.op = "fused.sum_rows", JOIN_ROWS(sum)},
    {0},
};
