/* The tensors of a batch: joining the members' inputs, and cutting the results. */
#include <inttypes.h>

#include "executor/plan.h"
#include "resources/batch_state.h"

static bool passes_scalars(const tfrt_batch_task *task) {
  return task->batcher->options.splitting == TFRT_SPLIT_OVERSIZED;
}

tfrt_status tfrt_batch_count_rows(const tfrt_batch_task *task, int64_t *out_rows) {
  const tfrt_tensor *first = NULL;
  for (size_t i = 0; i < task->client->batched_count; i++) {
    const tfrt_tensor *input = tfrt_input(task->context, i);
    if (input->rank == 0 && passes_scalars(task)) continue;
    TFRT_REQUIRE(input->rank > 0, "batched input %zu is a scalar; it needs a dimension of rows", i);
    if (!first) first = input;
    TFRT_REQUIRE(input->dims[0] == first->dims[0],
                 "batched inputs must agree in dimension 0, but the first has shape %s and input "
                 "%zu has shape %s",
                 TFRT_SHAPE_TEXT(first), i, TFRT_SHAPE_TEXT(input));
  }
  TFRT_REQUIRE(first, "there are no rows to batch: no input has a dimension 0");
  *out_rows = first->dims[0];
  return NULL;
}

static bool have_like_rows(const tfrt_tensor *a, const tfrt_tensor *b) {
  return a->dtype == b->dtype &&
         tfrt_dims_equal(a->rank - 1, a->dims + 1, b->rank - 1, b->dims + 1);
}

bool tfrt_batch_rows_are_alike(const tfrt_batch_task *a, const tfrt_batch_task *b) {
  for (size_t i = 0; i < a->client->batched_count; i++) {
    const tfrt_tensor *x = tfrt_input(a->context, i), *y = tfrt_input(b->context, i);
    if (!(x->rank && y->rank ? have_like_rows(x, y) : tfrt_tensor_equal(x, y))) return false;
  }
  return true;
}

static size_t row_size(const tfrt_tensor *tensor) {
  return (size_t)tfrt_dims_product(tensor->dims, 1, tensor->rank) *
         tfrt_element_size(tensor->dtype);
}

static tfrt_status allocate_rows(tfrt_pool *pool, const tfrt_tensor *like, int64_t rows,
                                 tfrt_tensor **out_tensor) {
  tfrt_shape shape;
  tfrt_tensor_get_shape(like, &shape);
  shape.dims[0] = rows;
  return tfrt_tensor_allocate(pool, like->dtype, shape.rank, shape.dims, out_tensor);
}

static tfrt_status view_rows(tfrt_pool *pool, tfrt_tensor *whole, int64_t first, int64_t rows,
                             tfrt_tensor **out_tensor) {
  if (rows == whole->dims[0]) {
    *out_tensor = tfrt_tensor_retain(whole);
    return NULL;
  }
  tfrt_shape shape;
  tfrt_tensor_get_shape(whole, &shape);
  shape.dims[0] = rows;
  return tfrt_tensor_view(pool, whole, (size_t)first * row_size(whole), whole->dtype, shape.rank,
                          shape.dims, out_tensor);
}

static tfrt_tensor *input_of(const tfrt_batch_member *member, size_t input) {
  return (tfrt_tensor *)tfrt_input(member->task->context, input);
}

static tfrt_status join_input(const tfrt_batch *batch, size_t input, tfrt_pool *pool,
                              tfrt_tensor **out_tensor) {
  const tfrt_batch_member *members = batch->members;
  tfrt_tensor *first = input_of(members, input);
  if (batch->member_count == 1 && batch->padded_rows == batch->rows) {
    return view_rows(pool, first, members->first_row, members->rows, out_tensor);
  }
  for (size_t i = 1; i < batch->member_count; i++) {
    const tfrt_tensor *other = input_of(&members[i], input);
    TFRT_REQUIRE(have_like_rows(first, other),
                 "the requests of one batch must agree in all dimensions but the first, but input "
                 "%zu has the shapes %s and %s",
                 input, TFRT_SHAPE_TEXT(first), TFRT_SHAPE_TEXT(other));
  }
  TFRT_TRY(allocate_rows(pool, first, batch->padded_rows, out_tensor));
  size_t size = row_size(first);
  char *start = (*out_tensor)->data, *next = start;
  for (size_t i = 0; i < batch->member_count; i++) {
    const char *rows = input_of(&members[i], input)->data;
    memcpy(next, rows + (size_t)members[i].first_row * size, (size_t)members[i].rows * size);
    next += (size_t)members[i].rows * size;
  }
  for (char *end = start + tfrt_tensor_size(*out_tensor); next < end; next += size) {
    memcpy(next, start, size);
  }
  return tfrt_tensor_seal(pool, *out_tensor);
}

static const tfrt_batch_member *last_member(const tfrt_batch *batch) {
  return &batch->members[batch->member_count - 1];
}

tfrt_status tfrt_batch_gather(tfrt_batch *batch, tfrt_pool *pool) {
  const tfrt_batch_member *last = last_member(batch);
  const tfrt_batch_client *client = last->task->client;
  const tfrt_callable *function = client->function;
  tfrt_tensor **tensors = tfrt_allocate_zeroed(
      pool->memory, function->argument_count + function->result_count, sizeof(tfrt_tensor *));
  if (!tensors) return tfrt_out_of_memory();
  batch->call = (tfrt_call){function, &batch->request, tensors, tensors + function->argument_count};
  for (size_t i = 0; i < function->argument_count; i++) {
    tfrt_tensor *input = input_of(last, i);
    if (i < client->batched_count && input->rank > 0) {
      TFRT_TRY(join_input(batch, i, pool, &tensors[i]));
    } else {
      tensors[i] = tfrt_tensor_retain(input);
    }
  }
  return NULL;
}

static tfrt_status cannot_split(const tfrt_batch *batch, size_t output) {
  const tfrt_batch_client *client = last_member(batch)->task->client;
  const char *name = client->output_names ? client->output_names[output] : NULL;
  return tfrt_status_create(
      TFRT_FAILED_PRECONDITION,
      "output %zu%s%.200s%s of '%.200s' has shape %s, so it cannot be split among the requests of "
      "a batch: dimension 0 must be the batch's %" PRId64 " rows",
      output, name ? " ('" : "", name ? name : "", name ? "')" : "", client->function_name,
      TFRT_SHAPE_TEXT(batch->call.results[output]), batch->padded_rows);
}

tfrt_status tfrt_batch_check_results(tfrt_batch *batch, tfrt_pool *pool) {
  for (size_t i = 0; i < batch->call.callable->result_count; i++) {
    tfrt_tensor *result = batch->call.results[i], *kept;
    if (result->rank == 0 || result->dims[0] != batch->padded_rows) return cannot_split(batch, i);
    TFRT_TRY(tfrt_tensor_keep(pool, result, &kept));
    tfrt_tensor_recycle(pool, result);
    batch->call.results[i] = kept;
  }
  return NULL;
}

tfrt_status tfrt_batch_deliver(const tfrt_batch_member *member, int64_t first_row,
                               tfrt_pool *pool) {
  tfrt_batch_task *task = member->task;
  size_t count = tfrt_output_count(task->context);
  tfrt_batch_part *part = NULL;
  if (member->rows < task->rows) {
    part = tfrt_allocate_zeroed(pool->memory, 1, sizeof *part + count * sizeof(tfrt_tensor *));
    if (!part) return tfrt_out_of_memory();
    part->first_row = member->first_row;
    /* Relaxed, since only whoever drops the task's last claim walks the list. */
    part->next = TFRT_EXCHANGE(&task->parts, part, relaxed);
  }
  for (size_t i = 0; i < count; i++) {
    tfrt_tensor *rows;
    TFRT_TRY(view_rows(pool, member->batch->call.results[i], first_row, member->rows, &rows));
    if (part) {
      part->outputs[i] = rows;
    } else {
      tfrt_output_set(task->context, i, rows);
    }
  }
  return NULL;
}

void tfrt_batch_clear_call(tfrt_batch *batch, tfrt_pool *pool) {
  const tfrt_callable *function = batch->call.callable;
  tfrt_tensor **tensors = batch->call.arguments; /* The results follow. */
  for (size_t i = 0; function && i < function->argument_count + function->result_count; i++) {
    if (tensors[i]) tfrt_tensor_recycle(pool, tensors[i]);
  }
  tfrt_free((void *)tensors);
}

static tfrt_status join_output(const tfrt_batch_task *task, const tfrt_batch_part *parts,
                               size_t output) {
  const tfrt_tensor *first = parts->outputs[output];
  tfrt_tensor *whole;
  TFRT_TRY(allocate_rows(task->context->pool, first, task->rows, &whole));
  tfrt_output_set(task->context, output, whole);
  for (const tfrt_batch_part *part = parts; part; part = part->next) {
    const tfrt_tensor *rows = part->outputs[output];
    TFRT_REQUIRE(have_like_rows(first, rows),
                 "the request was cut across batches, whose results for output %zu cannot be "
                 "joined: they are %s of shape %s and %s of shape %s",
                 output, tfrt_dtype_name(first->dtype), TFRT_SHAPE_TEXT(first),
                 tfrt_dtype_name(rows->dtype), TFRT_SHAPE_TEXT(rows));
    memcpy((char *)whole->data + (size_t)part->first_row * row_size(first), rows->data,
           tfrt_tensor_size(rows));
  }
  return tfrt_tensor_seal(task->context->pool, whole);
}

tfrt_status tfrt_batch_join_parts(tfrt_batch_task *task, tfrt_status status) {
  tfrt_batch_part *parts = TFRT_LOAD(&task->parts, relaxed);
  size_t count = tfrt_output_count(task->context);
  for (size_t i = 0; parts && !status && i < count; i++) status = join_output(task, parts, i);
  for (tfrt_batch_part *next; parts; parts = next) {
    next = parts->next;
    for (size_t i = 0; i < count; i++) tfrt_tensor_release(parts->outputs[i]);
    tfrt_free(parts);
  }
  return status;
}
