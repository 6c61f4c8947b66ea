/* The life of tasks and batches: slots, the timer, and leaving early. Nothing that could call the
 * host or a kernel happens under the lock. */
#include <inttypes.h>
#include <sched.h>
#include <stdio.h>

#include "executor/recorder.h"
#include "resources/batch_state.h"

enum { MAX_NESTING = 64, MAX_YIELDS = 32, MAX_YIELDS_IN_VAIN = 4, MAX_NS_IN_VAIN = 100000 };

static void run_starter(tfrt_task *starter);
static void on_timeout(tfrt_task *timer);
static void end_batch(tfrt_request *request, tfrt_status error);
static void run_batch(tfrt_task *start);

/* The batcher */

static int64_t *copy_sizes(tfrt_batch_limits *limits, int64_t *storage) {
  tfrt_copy(storage, limits->allowed_sizes, limits->allowed_size_count * sizeof *storage);
  limits->allowed_sizes = storage;
  return storage + limits->allowed_size_count;
}

tfrt_status tfrt_batcher_create(tfrt_engine *engine, const tfrt_batcher_options *options,
                                tfrt_batcher **out_batcher) {
  size_t sizes = options->normal.allowed_size_count + options->low.allowed_size_count;
  tfrt_batcher *batcher = *out_batcher =
      tfrt_allocate_aligned(engine->memory, 1, sizeof *batcher + sizes * sizeof(int64_t));
  if (!batcher) return tfrt_out_of_memory();
  batcher->engine = engine;
  batcher->options = *options;
  copy_sizes(&batcher->options.low, copy_sizes(&batcher->options.normal, batcher->allowed_sizes));
  if (options->slot_count < 1) {
    batcher->options.slot_count = (int64_t)tfrt_executor_concurrency(engine->executor);
  }
  atomic_init(&batcher->references, 1);
  pthread_mutex_init(&batcher->lock, NULL);
  batcher->timer.task.run = on_timeout;
  batcher->timer_due = TFRT_NEVER;
  batcher->starter.run = run_starter;
  return NULL;
}

static void release(tfrt_batcher *batcher) {
  if (TFRT_FETCH(sub, &batcher->references, 1, acq_rel) != 1) return;
  for (tfrt_named_queue *queue; (queue = batcher->queues);) {
    batcher->queues = queue->next;
    tfrt_free(queue);
  }
  pthread_mutex_destroy(&batcher->lock);
  tfrt_free(batcher);
}

void tfrt_batcher_destroy(tfrt_batcher *batcher) {
  if (batcher) release(batcher);
}

/* Ending a task */

static void finish(tfrt_batch_task *task) {
  tfrt_context *context = task->context;
  tfrt_status status = tfrt_batch_join_parts(task, TFRT_LOAD(&task->error, relaxed));
  tfrt_free(task);
  tfrt_kernel_finish(context, status);
}

/* A task's claims and its stop hook end in either order, and the second finishes the kernel. */
static void arrive(tfrt_batch_task *task) {
  if (TFRT_EXCHANGE(&task->one_has_ended, true, acq_rel)) finish(task);
}

/* Takes over `error`, which may be NULL. */
static void drop_claim(tfrt_batch_task *task, tfrt_status error) {
  tfrt_status none = NULL;
  if (error && !TFRT_CAS(&task->error, &none, error)) tfrt_status_release(error);
  /* Release and acquire, among the claims: the last sees all the outputs and parts. */
  if (TFRT_FETCH(sub, &task->claims, 1, acq_rel) != 1) return;
  if (tfrt_request_remove_stop_hook(task->context->request, &task->hook)) {
    finish(task);
  } else {
    arrive(task);
  }
}

/* Starting batches */

/* A batch waits only for tasks that are at least as deep as it is. Letting those pass the limit
 * means that the deepest batch can always go on, however functions nest. */
static bool has_slot(const tfrt_batcher *batcher, const tfrt_batch_line *line) {
  if (batcher->running_count < batcher->options.slot_count) return true;
  for (const tfrt_batch *batch = batcher->running; batch; batch = batch->next_running) {
    if (batch->depth > line->depth) return false;
  }
  return true;
}

typedef struct {
  tfrt_batch_line *ready; /* The first whose turn it is. */
  bool any_is_full;
  int64_t next_due;
} survey;

static survey survey_lines(const tfrt_batcher *batcher, int64_t now) {
  survey found = {.next_due = TFRT_NEVER};
  if (batcher->running_count >= batcher->options.slot_count && !batcher->nested_count) return found;
  bool low_yields = batcher->options.filling == TFRT_FILL_MERGED ||
                    batcher->options.splitting == TFRT_SPLIT_OVERSIZED;
  tfrt_batch_line *first = batcher->next_line;
  for (tfrt_batch_line *line = first; line; line = line->next == first ? NULL : line->next) {
    if (!has_slot(batcher, line)) continue;
    int64_t due = tfrt_line_due(batcher, line);
    if (due > now) {
      found.next_due = TFRT_MIN(found.next_due, due);
      continue;
    }
    found.any_is_full |= due == TFRT_BATCH_IS_FULL;
    if (!found.ready ||
        (low_yields && tfrt_line_first(line)->priority < tfrt_line_first(found.ready)->priority)) {
      found.ready = line;
    }
  }
  return found;
}

static void set_timer(tfrt_batcher *batcher, int64_t due) {
  tfrt_executor *executor = batcher->engine->executor;
  if (due == batcher->timer_due) return;
  if (batcher->timer_due != TFRT_NEVER) {
    if (!tfrt_timer_cancel(executor, &batcher->timer)) return; /* It is about to look again. */
    TFRT_FETCH(sub, &batcher->references, 1, relaxed);
  }
  batcher->timer_due = due;
  if (due == TFRT_NEVER) return;
  TFRT_FETCH(add, &batcher->references, 1, relaxed);
  tfrt_timer_start(executor, &batcher->timer, due);
}

/* A batch is a request of its own, which is wanted for as long as any of its members is. */
static void take_slot(tfrt_batcher *batcher, tfrt_batch *batch) {
  int64_t deadline = 0;
  tfrt_priority priority = TFRT_PRIORITY_LOW;
  for (size_t i = 0; i < batch->member_count; i++) {
    const tfrt_batch_task *task = batch->members[i].task;
    deadline = TFRT_MAX(deadline, task->context->request->deadline);
    priority = TFRT_MIN(priority, task->context->request->priority);
    batch->depth = TFRT_MAX(batch->depth, task->depth + 1);
  }
  tfrt_request_init(&batch->request, batcher->engine, deadline, priority, end_batch);
  batch->start.run = run_batch;
  batch->live_count = batch->member_count;
  batch->running_link = &batcher->running;
  batch->next_running = batcher->running;
  if (batch->next_running) batch->next_running->running_link = &batch->next_running;
  batcher->running = batch;
  batcher->running_count++;
  batch->queue->counters.running_batches++;
}

/* A caller runs a batch only if it is its own. Workers keep to their CPUs, whereas a caller wakes
 * on any, often the one on which another batch is running. */
static void submit(tfrt_executor *executor, tfrt_task *task, bool serves_many, bool goes_last) {
  if (serves_many && tfrt_executor_offload(executor, task)) return;
  (goes_last ? tfrt_executor_submit_last : tfrt_executor_submit)(executor, task);
}

typedef enum { ON_ARRIVAL, AS_STARTER, ON_CHANGE } occasion;

/* Starts what has become ready, and unlocks. A full batch starts at once. Any other is left to the
 * starter, a task that goes behind those that wait, and meanwhile it goes on filling. To the
 * starter itself this returns the batch that it is to run, if any. */
static tfrt_batch *dispatch_and_unlock(tfrt_batcher *batcher, occasion why) {
  bool is_starter = why == AS_STARTER;
  tfrt_executor *executor = batcher->engine->executor;
  int64_t now = batcher->next_line ? tfrt_now() : 0;
  tfrt_batch *started = NULL, **last = &started;
  tfrt_batch_task *failed = NULL;
  survey found;
  while ((found = survey_lines(batcher, now)).ready &&
         (found.any_is_full || (is_starter && !started))) {
    tfrt_batch *batch = tfrt_line_take_batch(batcher, found.ready, now);
    if (batch) {
      take_slot(batcher, batch);
      *last = batch;
      last = &batch->next_to_start;
    } else {
      tfrt_batch_task *task = tfrt_line_first(found.ready);
      tfrt_line_remove(task);
      task->next = failed;
      failed = task;
    }
  }
  bool queues_starter = found.ready && !batcher->is_starter_queued;
  bool is_crowded = found.ready && (found.ready->task_count > 1 || batcher->absentees > 1);
  if (queues_starter) {
    batcher->is_starter_queued = true;
    TFRT_FETCH(add, &batcher->references, 1, relaxed);
  }
  set_timer(batcher, found.next_due);
  pthread_mutex_unlock(&batcher->lock);

  if (queues_starter) submit(executor, &batcher->starter, is_crowded, true);
  tfrt_batch *own = is_starter ? started : NULL;
  for (tfrt_batch *batch = own ? own->next_to_start : started, *next; batch; batch = next) {
    next = batch->next_to_start;
    /* A task that fills a batch holds back those behind it, who might find no room. But a backlog
     * must not keep new requests from their queues. */
    submit(executor, &batch->start, batch->member_count > 1, why != ON_ARRIVAL);
  }
  for (tfrt_batch_task *next; failed; failed = next) {
    next = failed->next;
    drop_claim(failed, tfrt_out_of_memory());
  }
  return own;
}

/* The callers that the last batch woke may only lack a CPU to send their next requests. A small
 * batch would take that CPU from them, and so keep the next one small too. A yield lets them go
 * first, and costs next to nothing where no thread waits. */
static void let_callers_catch_up(tfrt_batcher *batcher) {
  int64_t last_arrival = tfrt_now();
  for (int yields = 0, in_vain = 0; yields < MAX_YIELDS && batcher->next_line; yields++) {
    size_t absentees = batcher->absentees;
    if (absentees == 0) return;
    pthread_mutex_unlock(&batcher->lock);
    sched_yield();
    int64_t now = tfrt_now();
    pthread_mutex_lock(&batcher->lock);
    if (batcher->absentees != absentees) {
      last_arrival = now;
      in_vain = 0;
    } else if (++in_vain == MAX_YIELDS_IN_VAIN || now - last_arrival > MAX_NS_IN_VAIN) {
      batcher->absentees /= 2;
      return;
    }
  }
}

static void run_starter(tfrt_task *starter) {
  tfrt_batcher *batcher = TFRT_CONTAINER_OF(starter, tfrt_batcher, starter);
  pthread_mutex_lock(&batcher->lock);
  let_callers_catch_up(batcher);
  batcher->is_starter_queued = false;
  tfrt_batch *batch = dispatch_and_unlock(batcher, AS_STARTER);
  release(batcher);
  if (batch) run_batch(&batch->start);
}

static void on_timeout(tfrt_task *timer) {
  tfrt_batcher *batcher = TFRT_CONTAINER_OF(timer, tfrt_batcher, timer.task);
  pthread_mutex_lock(&batcher->lock);
  batcher->timer_due = TFRT_NEVER;
  dispatch_and_unlock(batcher, ON_CHANGE);
  release(batcher);
}

/* Leaving early. Once a batch has copied its inputs, a stopped member may go, but for the last: the
 * function and the captured inputs are its. */

/* Under the lock. If the member leaves, the caller drops its claim. */
static bool try_leave(tfrt_batch_member *member) {
  const tfrt_batch *batch = member->batch;
  member->has_left = member->is_stopped && batch->has_read_inputs &&
                     member != &batch->members[batch->member_count - 1];
  return member->has_left;
}

static void release_stopped_members(tfrt_batch *batch) {
  tfrt_batch_member *leavers = NULL;
  pthread_mutex_lock(&batch->batcher->lock);
  batch->has_read_inputs = true;
  for (size_t i = 0; i < batch->member_count; i++) {
    if (!try_leave(&batch->members[i])) continue;
    batch->members[i].next = leavers;
    leavers = &batch->members[i];
  }
  pthread_mutex_unlock(&batch->batcher->lock);
  for (; leavers; leavers = leavers->next) drop_claim(leavers->task, tfrt_cancelled());
}

static void on_stop(tfrt_stop_hook *hook) {
  tfrt_batch_task *task = TFRT_CONTAINER_OF(hook, tfrt_batch_task, hook);
  tfrt_batcher *batcher = task->batcher;
  size_t dropped_claims = 0;
  tfrt_batch *unwanted = NULL;
  pthread_mutex_lock(&batcher->lock);
  if (task->line) {
    task->line->queue->counters.cancellations++;
    tfrt_line_remove(task);
    dropped_claims++;
  }
  for (tfrt_batch_member *member; (member = task->members);) {
    task->members = member->next;
    member->is_stopped = true;
    dropped_claims += try_leave(member);
    tfrt_batch *batch = member->batch;
    if (--batch->live_count == 0 && tfrt_request_try_hold(&batch->request)) {
      batch->next_to_stop = unwanted;
      unwanted = batch;
    }
  }
  dispatch_and_unlock(batcher, ON_CHANGE);

  for (tfrt_batch *next; unwanted; unwanted = next) {
    next = unwanted->next_to_stop;
    tfrt_request_stop(&unwanted->request, tfrt_cancelled());
    tfrt_request_drop(&unwanted->request);
  }
  for (; dropped_claims > 0; dropped_claims--) drop_claim(task, tfrt_cancelled());
  arrive(task);
}

/* Running a batch */

static void run_batch(tfrt_task *start) {
  tfrt_batch *batch = TFRT_CONTAINER_OF(start, tfrt_batch, start);
  tfrt_engine *engine = batch->batcher->engine;
  batch->trace_start = tfrt_event_start(tfrt_executor_recorder(engine->executor));
  tfrt_pool *pool = tfrt_engine_take_pool(engine);
  tfrt_status status = tfrt_batch_gather(batch, pool);
  tfrt_engine_give_pool(engine, pool);
  if (status) {
    tfrt_request_stop(&batch->request, status);
  } else {
    if (batch->member_count > 1) release_stopped_members(batch);
    tfrt_call_run(&batch->call);
  }
  tfrt_request_drop(&batch->request);
}

/* Afterwards no stop hook can reach the batch, so its members stay as they are. */
static void give_up_slot(tfrt_batch *batch) {
  tfrt_batcher *batcher = batch->batcher;
  pthread_mutex_lock(&batcher->lock);
  for (size_t i = 0; i < batch->member_count; i++) {
    tfrt_batch_member *member = &batch->members[i];
    if (member->is_stopped) continue;
    tfrt_batch_member **link = &member->task->members;
    while (*link != member) link = &(*link)->next;
    *link = member->next;
  }
  *batch->running_link = batch->next_running;
  if (batch->next_running) batch->next_running->running_link = batch->running_link;
  batcher->running_count--;
  batcher->absentees += batch->member_count;
  batch->queue->counters.running_batches--;
  dispatch_and_unlock(batcher, ON_CHANGE);
}

static void trace_batch(const tfrt_batch *batch) {
  if (!batch->trace_start) return;
  char rows[64];
  snprintf(rows, sizeof rows, "%" PRId64 " rows, run as %" PRId64, batch->rows, batch->padded_rows);
  tfrt_event_end(batch->request.engine->executor, batch->trace_start, TFRT_EVENT_BATCH, "batch",
                 rows);
}

static void end_batch(tfrt_request *request, tfrt_status error) {
  tfrt_batch *batch = TFRT_CONTAINER_OF(request, tfrt_batch, request);
  tfrt_engine *engine = request->engine;
  trace_batch(batch);
  give_up_slot(batch);
  tfrt_pool *pool = tfrt_engine_take_pool(engine);
  if (!error) error = tfrt_batch_check_results(batch, pool);
  tfrt_batch_task *last = batch->members[batch->member_count - 1].task;
  tfrt_status last_status = NULL;
  int64_t first_row = 0;
  for (size_t i = 0; i < batch->member_count; first_row += batch->members[i++].rows) {
    tfrt_batch_member *member = &batch->members[i];
    if (member->has_left) continue;
    tfrt_status status =
        error ? tfrt_status_retain(error) : tfrt_batch_deliver(member, first_row, pool);
    if (i + 1 < batch->member_count) {
      drop_claim(member->task, status);
    } else {
      last_status = status;
    }
  }
  tfrt_batch_clear_call(batch, pool);
  tfrt_engine_give_pool(engine, pool);
  tfrt_status_release(error);
  tfrt_free(batch);
  drop_claim(last, last_status); /* Only now may its model go. */
}

/* Submitting a task */

static unsigned depth_of(tfrt_request *request) {
  return request->on_end == end_batch ? TFRT_CONTAINER_OF(request, tfrt_batch, request)->depth : 0;
}

static tfrt_status check_task(tfrt_batch_task *task) {
  const tfrt_batcher_options *options = &task->batcher->options;
  TFRT_TRY(tfrt_batch_count_rows(task, &task->rows));
  /* A tensor of no elements can claim any number of rows. */
  int64_t limit = options->splitting == TFRT_SPLIT_OVERSIZED || task->priority == TFRT_PRIORITY_LOW
                      ? INT32_MAX
                      : options->normal.max_batch_size;
  TFRT_REQUIRE(task->rows <= limit, "the request has %" PRId64 " rows, but %s is %" PRId64,
               task->rows, limit == INT32_MAX ? "the limit" : "max_batch_size", limit);
  if (task->depth < MAX_NESTING) return NULL;
  return tfrt_status_create(TFRT_RESOURCE_EXHAUSTED, "batches are nested past the limit of %d",
                            MAX_NESTING);
}

/* On success the task is no longer the caller's. */
static tfrt_status enqueue(tfrt_batch_task *task) {
  tfrt_batcher *batcher = task->batcher;
  pthread_mutex_lock(&batcher->lock);
  batcher->absentees -= batcher->absentees > 0;
  tfrt_status status = tfrt_line_add(task);
  /* Under the lock, so that the hook finds the task in its line. */
  if (!status && !tfrt_request_add_stop_hook(task->context->request, &task->hook)) {
    task->line->queue->counters.cancellations++;
    tfrt_line_remove(task);
    status = tfrt_cancelled();
  }
  dispatch_and_unlock(batcher, ON_ARRIVAL);
  return status;
}

void tfrt_batcher_submit(tfrt_batcher *batcher, const tfrt_batch_client *client,
                         tfrt_context *context) {
  tfrt_batch_task *task = tfrt_allocate(batcher->engine->memory, 1, sizeof *task);
  if (!task) {
    tfrt_kernel_finish(context, tfrt_out_of_memory());
    return;
  }
  bool is_low =
      context->request->priority == TFRT_PRIORITY_LOW && batcher->options.low.max_batch_size > 0;
  *task = (tfrt_batch_task){.batcher = batcher,
                            .client = client,
                            .context = context,
                            .arrival = tfrt_now(),
                            .priority = is_low ? TFRT_PRIORITY_LOW : TFRT_PRIORITY_NORMAL,
                            .depth = depth_of(context->request),
                            .hook.run = on_stop,
                            .claims = 1};
  tfrt_status status = check_task(task);
  if (!status) status = enqueue(task);
  if (!status) return;
  tfrt_free(task);
  tfrt_kernel_finish(context, status);
}
