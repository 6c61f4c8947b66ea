/* The rules of waiting: who has room, when a batch is ready, and which rows it takes. */
#include <inttypes.h>

#include "resources/batch_state.h"

#define NORMAL TFRT_PRIORITY_NORMAL
#define LOW TFRT_PRIORITY_LOW

tfrt_status tfrt_batch_limits_check(const tfrt_batch_limits *limits) {
  int64_t previous = 0;
  for (size_t i = 0; i < limits->allowed_size_count; i++) {
    int64_t size = limits->allowed_sizes[i];
    TFRT_REQUIRE(size > previous,
                 "allowed_batch_sizes must be positive and increasing, but entry %zu is %" PRId64,
                 i, size);
    previous = size;
  }
  TFRT_REQUIRE(previous <= limits->max_batch_size,
               "allowed_batch_sizes ends in %" PRId64 ", above max_batch_size, %" PRId64, previous,
               limits->max_batch_size);
  return NULL;
}

/* Joining and leaving */

static bool may_meet(const tfrt_batch_task *a, const tfrt_batch_task *b) {
  if (a->batcher->options.splitting == TFRT_SPLIT_OVERSIZED) return tfrt_batch_rows_are_alike(a, b);
  return a->client->model == b->client->model ||
         (a->client->passport && a->client->passport == b->client->passport);
}

static tfrt_batch_line *find_line(const tfrt_batch_task *task, const tfrt_named_queue *queue) {
  tfrt_batch_line *first = task->batcher->next_line;
  for (tfrt_batch_line *line = first; line; line = line->next == first ? NULL : line->next) {
    if (line->queue == queue && may_meet(task, tfrt_line_first(line))) return line;
  }
  return NULL;
}

/* Its turn comes last. */
static tfrt_batch_line *add_line(tfrt_batcher *batcher, tfrt_named_queue *queue) {
  tfrt_batch_line *line = tfrt_allocate_zeroed(batcher->engine->memory, 1, sizeof *line);
  if (!line) return NULL;
  line->queue = queue;
  if (!batcher->next_line) batcher->next_line = line->previous = line;
  line->next = batcher->next_line;
  line->previous = line->next->previous;
  line->previous->next = line->next->previous = line;
  return line;
}

static void free_line_if_empty(tfrt_batcher *batcher, tfrt_batch_line *line) {
  if (line->task_count > 0) return;
  line->previous->next = line->next;
  line->next->previous = line->previous;
  if (batcher->next_line == line) batcher->next_line = line->next == line ? NULL : line->next;
  tfrt_free(line);
}

static const tfrt_batch_limits *limits_of(const tfrt_batcher *batcher, int priority) {
  return priority == LOW ? &batcher->options.low : &batcher->options.normal;
}

/* `line` may be NULL. */
static bool has_room(const tfrt_batch_task *task, const tfrt_named_queue *queue,
                     const tfrt_batch_line *line) {
  tfrt_batch_splitting splitting = task->batcher->options.splitting;
  const tfrt_batch_limits *limits = limits_of(task->batcher, task->priority);
  int64_t capacity = tfrt_batch_capacity(limits), waiting = queue->waiting_rows[task->priority];
  bool rows_fit = task->rows <= limits->max_waiting_batches * capacity - waiting;
  if (splitting == TFRT_SPLIT_OVERSIZED) return rows_fit || waiting == 0;
  if (task->priority == LOW) return rows_fit && task->rows <= capacity;
  if (splitting == TFRT_SPLIT_TO_FILL) return rows_fit;
  const tfrt_batch_task *first = line ? line->lanes[NORMAL].first : NULL;
  return !first || line->open_rows + task->rows <= capacity ||
         line->open_number - first->batch_number + 1 < limits->max_waiting_batches;
}

static tfrt_status refuse(const tfrt_batch_task *task, tfrt_named_queue *queue) {
  const tfrt_batch_limits *limits = limits_of(task->batcher, task->priority);
  queue->counters.refusals++;
  return tfrt_status_create(TFRT_UNAVAILABLE,
                            "the batch queue has no room for %" PRId64 " rows%s: %" PRId64
                            " wait, and it holds %" PRId64 " batches of %" PRId64,
                            task->rows, task->priority == LOW ? " of low priority" : "",
                            queue->waiting_rows[task->priority], limits->max_waiting_batches,
                            tfrt_batch_capacity(limits));
}

static void add_waiting_rows(tfrt_batch_task *task, int64_t rows) {
  tfrt_batch_line *line = task->line;
  task->waiting_rows += rows;
  line->lanes[task->priority].rows += rows;
  line->queue->waiting_rows[task->priority] += rows;
  if (task->priority != LOW && task->batch_number == line->open_number) {
    line->open_rows += rows;
  }
}

tfrt_status tfrt_line_add(tfrt_batch_task *task) {
  tfrt_batcher *batcher = task->batcher;
  tfrt_named_queue *queue = tfrt_batcher_queue(batcher, task->client->queue);
  if (!queue) return tfrt_out_of_memory();
  tfrt_batch_line *line = find_line(task, queue);
  if (!has_room(task, queue, line)) return refuse(task, queue);
  if (!line) line = add_line(batcher, queue);
  if (!line) return tfrt_out_of_memory();

  if (task->priority != LOW &&
      task->rows > tfrt_batch_capacity(&batcher->options.normal) - line->open_rows) {
    line->open_number++;
    line->open_rows = 0;
  }
  task->line = line;
  task->batch_number = line->open_number;
  task->timeout_start = task->arrival;
  add_waiting_rows(task, task->rows);
  tfrt_batch_lane *lane = &line->lanes[task->priority];
  task->previous = lane->last;
  *(lane->last ? &lane->last->next : &lane->first) = task;
  lane->last = task;
  line->task_count++;
  line->nested_count += task->depth > 0;
  batcher->nested_count += task->depth > 0;
  line->depth = TFRT_MAX(line->depth, task->depth);
  queue->counters.requests++;
  return NULL;
}

static void unlink_task(tfrt_batch_task *task) {
  tfrt_batch_line *line = task->line;
  tfrt_batch_lane *lane = &line->lanes[task->priority];
  add_waiting_rows(task, -task->waiting_rows);
  *(task->previous ? &task->previous->next : &lane->first) = task->next;
  *(task->next ? &task->next->previous : &lane->last) = task->previous;
  line->task_count--;
  line->nested_count -= task->depth > 0;
  task->batcher->nested_count -= task->depth > 0;
  if (line->nested_count == 0) line->depth = 0;
  task->line = NULL;
}

void tfrt_line_remove(tfrt_batch_task *task) {
  tfrt_batch_line *line = task->line;
  unlink_task(task);
  free_line_if_empty(task->batcher, line);
}

/* Making a batch */

static int64_t timeout_of(const tfrt_batch_task *task, const tfrt_batch_limits *limits) {
  return task->timeout_start + TFRT_MIN(limits->timeout_ns, TFRT_NEVER - 1 - task->timeout_start);
}

int64_t tfrt_line_due(const tfrt_batcher *batcher, const tfrt_batch_line *line) {
  const tfrt_batcher_options *options = &batcher->options;
  const tfrt_batch_lane *normal = &line->lanes[NORMAL], *low = &line->lanes[LOW];
  bool merges = options->filling == TFRT_FILL_MERGED;
  if (!normal->first) {
    bool is_full = low->rows >= tfrt_batch_capacity(merges ? &options->normal : &options->low);
    return is_full ? TFRT_BATCH_IS_FULL : timeout_of(low->first, &options->low);
  }
  if (normal->rows + (merges ? low->rows : 0) >= tfrt_batch_capacity(&options->normal)) {
    return TFRT_BATCH_IS_FULL;
  }
  bool low_is_older =
      merges && low->first && low->first->timeout_start < normal->first->timeout_start;
  return timeout_of(low_is_older ? low->first : normal->first, &options->normal);
}

/* The position of the first allowed size that holds `rows`. */
static size_t fitting_size(const tfrt_batch_limits *limits, int64_t rows) {
  size_t i = 0;
  while (i < limits->allowed_size_count && limits->allowed_sizes[i] < rows) i++;
  return i;
}

static int64_t padded(const tfrt_batcher *batcher, const tfrt_batch_limits *limits, int64_t rows) {
  size_t i = fitting_size(limits, rows);
  bool pads = rows > 0 && i < limits->allowed_size_count && !batcher->options.disables_padding;
  return pads ? limits->allowed_sizes[i] : rows;
}

/* The allowed size below the lane's rows, if its leading tasks add up to just that; else 0. */
static int64_t size_to_batch_down_to(const tfrt_batcher *batcher, const tfrt_batch_lane *lane) {
  const tfrt_batch_limits *limits = &batcher->options.normal;
  if (!batcher->options.batches_down) return 0;
  size_t above = fitting_size(limits, lane->rows);
  if (above == 0 || padded(batcher, limits, lane->rows) == lane->rows) return 0;
  int64_t smaller = limits->allowed_sizes[above - 1], rows = 0;
  for (tfrt_batch_task *task = lane->first; rows < smaller; task = task->next) {
    rows += task->waiting_rows;
  }
  return rows == smaller ? smaller : 0;
}

static void add_member(tfrt_batch *batch, tfrt_batch_task *task, int64_t rows, int64_t now) {
  tfrt_batch_member *member = &batch->members[batch->member_count++];
  *member = (tfrt_batch_member){task, batch, task->members, task->rows - task->waiting_rows, rows};
  task->members = member;
  batch->rows += rows;
  if (rows < task->waiting_rows) {
    TFRT_FETCH(add, &task->claims, 1, relaxed);
    add_waiting_rows(task, -rows);
    return;
  }
  unlink_task(task); /* The member takes over the claim of the line. */
  tfrt_batch_counters *counters = &batch->queue->counters;
  uint64_t wait = (uint64_t)TFRT_MAX(now - task->arrival, 0);
  counters->total_wait_ns += wait;
  counters->longest_wait_ns = TFRT_MAX(counters->longest_wait_ns, wait);
}

/* Takes tasks from the front until the batch has `limit` rows, or the next does not fit. */
static void fill(tfrt_batch *batch, size_t max_members, const tfrt_batch_lane *lane, int64_t limit,
                 int64_t now) {
  const tfrt_batcher_options *options = &batch->batcher->options;
  for (tfrt_batch_task *task; (task = lane->first) && batch->member_count < max_members;) {
    int64_t room = limit - batch->rows, rows = task->waiting_rows;
    if (rows > room) {
      bool may_cut = options->splitting == TFRT_SPLIT_OVERSIZED
                         ? rows > limit
                         : options->splitting == TFRT_SPLIT_TO_FILL &&
                               (task->priority != LOW || options->filling == TFRT_FILL_MERGED);
      if (may_cut && room > 0) {
        rows = room;
      } else if (batch->member_count > 0) {
        return;
      }
    }
    add_member(batch, task, rows, now);
  }
}

/* Returns the limits that the batch is padded by. */
static const tfrt_batch_limits *choose_rows(tfrt_batch *batch, size_t max_members,
                                            tfrt_batch_line *line, int64_t now) {
  const tfrt_batcher_options *options = &batch->batcher->options;
  tfrt_batch_lane *normal = &line->lanes[NORMAL], *low = &line->lanes[LOW];
  if (!normal->first && options->filling != TFRT_FILL_MERGED) {
    fill(batch, max_members, low, tfrt_batch_capacity(&options->low), now);
    return &options->low;
  }
  int64_t capacity = tfrt_batch_capacity(&options->normal);
  int64_t smaller = size_to_batch_down_to(batch->batcher, normal);
  if (smaller) {
    /* Those who stay behind have their start moved toward now by the share of the rows that ran. */
    int64_t start = normal->first->timeout_start;
    start += (int64_t)((double)(now - start) * (double)smaller / (double)normal->rows);
    fill(batch, max_members, normal, smaller, now);
    normal->first->timeout_start = start;
  } else {
    fill(batch, max_members, normal, capacity, now);
  }
  if (options->filling == TFRT_FILL_TO_MAX || options->filling == TFRT_FILL_MERGED) {
    fill(batch, max_members, low, capacity, now);
  } else if (options->filling == TFRT_FILL_TO_NEXT_SIZE && options->splitting) {
    fill(batch, max_members, low, padded(batch->batcher, &options->normal, batch->rows), now);
  }
  return &options->normal;
}

static void count_batch(const tfrt_batch *batch) {
  tfrt_batch_counters *counters = &batch->queue->counters;
  size_t bucket = 0;
  while (bucket + 1 < TFRT_BATCH_SIZE_BUCKETS && batch->rows > (int64_t)1 << bucket) bucket++;
  counters->batches_by_size[bucket]++;
  counters->batches++;
  counters->rows += (uint64_t)batch->rows;
  counters->padding_rows += (uint64_t)(batch->padded_rows - batch->rows);
}

tfrt_batch *tfrt_line_take_batch(tfrt_batcher *batcher, tfrt_batch_line *line, int64_t now) {
  int64_t normal = tfrt_batch_capacity(&batcher->options.normal);
  int64_t low = tfrt_batch_capacity(&batcher->options.low);
  size_t max_members = TFRT_MIN(line->task_count, (size_t)TFRT_MAX(normal, low));
  tfrt_batch *batch = tfrt_allocate(batcher->engine->memory, 1,
                                    sizeof *batch + max_members * sizeof(tfrt_batch_member));
  if (!batch) return NULL;
  *batch = (tfrt_batch){.batcher = batcher, .queue = line->queue};
  const tfrt_batch_limits *limits = choose_rows(batch, max_members, line, now);
  batch->padded_rows = padded(batcher, limits, batch->rows);
  count_batch(batch);
  batcher->next_line = line->next;
  free_line_if_empty(batcher, line);
  return batch;
}
