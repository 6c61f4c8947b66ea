/* The interpreter. Calls and loops switch frames instead of recursing.
 *
 * Once a request has stopped, its streams skip all work but still complete and wait for their
 * edges. So every stream ends, stream 0 ends last, and it frees what the frame holds. */
#include "executor/stream.h"

#include "executor/operands.h"
#include "executor/recorder.h"
#include "executor/tape/tape.h"
#include "tensor/values.h"

/* Less work than this does not repay a hand-over to another thread. */
static const double SMALLEST_SHARED_WORK_NS = 15000;
/* A kernel this long fills the workers by itself, and more evenly than two streams would. */
static const double LARGEST_SHARED_KERNEL_NS = 200000;

/* A loop that has had its thread for this long lets other work go first. */
enum { TIME_SLICE_NS = 2000000, MOST_TURNS_BETWEEN_LOOKS = 256 };

/* Looks at the clock after 1, 2, 4... turns, which suits slow turns as well as quick ones. */
typedef struct {
  unsigned turns_before_look, stride; /* Both are 0 until the first look. */
  int64_t end;
} time_slice;

/* What one thread holds while it runs streams. They all belong to one call. */
typedef struct {
  tfrt_request *request;
  tfrt_pool *pool;
  tfrt_stream *ready; /* Streams that this thread will run next. */
  tfrt_call *ended;
  bool is_tracing;
  bool is_task; /* Otherwise the thread is that of a blocking call. */
  time_slice slice;
} runner;

tfrt_status tfrt_origin_annotate(const tfrt_origin *origin, tfrt_status status) {
  if (!origin) return status;
  status = origin->node ? tfrt_status_annotate(status, "node '%s' (%s)", origin->node, origin->op)
                        : tfrt_status_annotate(status, "%s", origin->op);
  if (!origin->file) return status;
  return tfrt_status_annotate(status, "%s:%u:%u", origin->file, origin->line, origin->column);
}

static __attribute__((cold)) void fail(const runner *self, const tfrt_instruction *instruction,
                                       tfrt_status error) {
  tfrt_request_stop(self->request, tfrt_origin_annotate(instruction->origin, error));
}

static void run_task(tfrt_task *task) {
  tfrt_call *ended = tfrt_stream_run(TFRT_CONTAINER_OF(task, tfrt_stream, task), true);
  if (ended) tfrt_call_end(ended);
}

static tfrt_task *as_task(tfrt_stream *stream) {
  stream->task.run = run_task;
  return &stream->task;
}

/* Operands */

static TFRT_ALWAYS_INLINE void drop_operand(tfrt_tensor **slots, uint32_t operand,
                                            tfrt_pool *pool) {
  if (operand & TFRT_OPERAND_DIES) tfrt_tensor_recycle(pool, tfrt_take_operand(slots, operand));
}

/* Passes the operands from `first` on to the outputs. */
static TFRT_ALWAYS_INLINE void pass_on(tfrt_tensor **slots, const tfrt_wiring *wiring,
                                       uint32_t first) {
  for (uint32_t i = first; i < wiring->input_count; i++) {
    slots[tfrt_output_slots(wiring)[i - first]] = tfrt_take_operand(slots, wiring->operands[i]);
  }
}

/* Kernels */

static TFRT_ALWAYS_INLINE void trace_kernel(const runner *self, const tfrt_instruction *instruction,
                                            int64_t start) {
  if (!start || !instruction->origin) return;
  tfrt_event_end(self->request->engine->executor, start, TFRT_EVENT_KERNEL, instruction->origin->op,
                 instruction->origin->node);
}

/* Returns true to the second of a kernel's start and its finish, which goes on with the stream. */
static bool arrive(tfrt_stream *stream) {
  /* Release and acquire, between the two: the second sees the outputs and the stream's place. */
  return atomic_exchange_explicit(&stream->one_has_arrived, true, memory_order_acq_rel);
}

/* Returns whether the kernel has finished already. */
static bool start_kernel(const runner *self, tfrt_stream *stream,
                         const tfrt_instruction *instruction) {
  tfrt_context *context = &stream->context;
  context->wiring = &instruction->wiring;
  context->pool = tfrt_memory_pool(context->request->engine->memory); /* Good on any thread. */
  stream->next = instruction;
  stream->is_in_kernel = true;
  atomic_store_explicit(&stream->one_has_arrived, false, memory_order_relaxed);
  int64_t start = self->is_tracing ? tfrt_now() : 0;
  instruction->start(instruction->state, context);
  trace_kernel(self, instruction, start);
  return arrive(stream);
}

void tfrt_kernel_finish(tfrt_context *context, tfrt_status status) {
  tfrt_stream *stream = TFRT_CONTAINER_OF(context, tfrt_stream, context);
  /* Now, while what the outputs borrow is sure to be alive. */
  stream->kernel_status = tfrt_context_tidy_outputs(context, status);
  if (arrive(stream)) tfrt_executor_submit(context->request->engine->executor, as_task(stream));
}

static void end_async_kernel(const runner *self, tfrt_stream *stream) {
  stream->is_in_kernel = false;
  stream->context.pool = self->pool;
  tfrt_end_kernel(&stream->context, self->pool, stream->next++, stream->kernel_status);
}

/* Edges */

static double largest_operand(tfrt_tensor *const *slots, const tfrt_wiring *wiring) {
  int64_t count = 1;
  for (uint32_t i = 0; i < wiring->input_count; i++) {
    count = TFRT_MAX(count, slots[wiring->operands[i] >> TFRT_OPERAND_SHIFT]->count);
  }
  return (double)count;
}

/* Offers the costly streams at the top of the ready list to other threads. */
static void share_ready_streams(runner *self) {
  tfrt_executor *executor = self->request->engine->executor;
  while (self->ready && self->ready->is_worth_sharing && tfrt_executor_worker_count(executor)) {
    tfrt_stream *stream = self->ready;
    self->ready = stream->next_ready;
    tfrt_executor_offer(executor, as_task(stream));
  }
}

/* After a FINISH, the frame may be gone. */
static void send(runner *self, tfrt_frame *frame, const tfrt_instruction *instruction,
                 bool has_stopped) {
  const tfrt_edge *edge = &frame->callable->edges[instruction->number];
  double elements = 0;
  if (!has_stopped) {
    elements = largest_operand(frame->slots, &instruction->wiring);
    pass_on(frame->slots, &instruction->wiring, 0);
  }
  /* Release publishes the slots; acquire, with the receiver's exchange, shows where it waits. */
  if (atomic_exchange_explicit(&frame->edges[instruction->number], TFRT_EDGE_COMPLETE,
                               memory_order_acq_rel) != TFRT_EDGE_AWAITED) {
    return;
  }
  tfrt_stream *receiver = &frame->streams[edge->stream];
  receiver->is_worth_sharing = elements * edge->work_ns >= SMALLEST_SHARED_WORK_NS &&
                               elements * edge->kernel_ns <= LARGEST_SHARED_KERNEL_NS;
  receiver->next_ready = self->ready;
  self->ready = receiver;
  if (instruction->opcode == TFRT_SEND) share_ready_streams(self);
}

/* Returns whether the edge is complete. If not, its sender resumes the stream at this instruction.
 */
static bool receive(tfrt_stream *stream, const tfrt_instruction *instruction) {
  atomic_uchar *edge = &stream->frame->edges[instruction->number];
  /* Both with the sender's exchange. */
  if (atomic_load_explicit(edge, memory_order_acquire) == TFRT_EDGE_COMPLETE) return true;
  stream->next = instruction;
  return atomic_exchange_explicit(edge, TFRT_EDGE_AWAITED, memory_order_acq_rel) ==
         TFRT_EDGE_COMPLETE;
}

/* Calls, branches and loops */

static TFRT_ALWAYS_INLINE tfrt_status read_condition(const tfrt_tensor *condition,
                                                     bool *out_value) {
  if (TFRT_UNLIKELY(condition->dtype != TFRT_BOOL || condition->rank)) {
    return tfrt_tensor_to_bool(condition, out_value);
  }
  *out_value = *(const uint8_t *)condition->data;
  return NULL;
}

/* The result is NULL for a loop that does not run at all. */
static tfrt_status choose_callee(const tfrt_instruction *instruction, const tfrt_tensor *selector,
                                 const tfrt_callable **out_callee) {
  if (instruction->opcode == TFRT_CASE) {
    TFRT_REQUIRE(selector->rank == 0 && selector->dtype == TFRT_INT32,
                 "the branch index must be an int32 scalar, not %s of shape %s",
                 tfrt_dtype_name(selector->dtype), TFRT_SHAPE_TEXT(selector));
    uint32_t index = *(const uint32_t *)selector->data;
    *out_callee = instruction->callees[TFRT_MIN(index, instruction->number - 1)];
    return NULL;
  }
  bool is_true;
  TFRT_TRY(read_condition(selector, &is_true));
  *out_callee = is_true                          ? instruction->callees[0]
                : instruction->opcode == TFRT_IF ? instruction->callees[1]
                                                 : NULL;
  return NULL;
}

/* The result is the callee's first stream, or NULL if the caller just goes on. */
static tfrt_status enter_callee(const runner *self, tfrt_stream *caller,
                                const tfrt_instruction *instruction, tfrt_stream **out_stream) {
  *out_stream = NULL;
  const tfrt_wiring *wiring = &instruction->wiring;
  tfrt_tensor **slots = caller->context.slots;
  const tfrt_callable *callee = instruction->callees[0];
  uint32_t first = instruction->opcode != TFRT_CALL;
  if (first) {
    TFRT_TRY(choose_callee(instruction, slots[wiring->operands[0] >> TFRT_OPERAND_SHIFT], &callee));
    drop_operand(slots, wiring->operands[0], self->pool);
  }
  if (!callee) {
    pass_on(slots, wiring, first);
    return NULL;
  }
  uint32_t max_depth = self->request->engine->max_call_depth;
  if (caller->frame->depth == max_depth) {
    return tfrt_status_create(TFRT_RESOURCE_EXHAUSTED,
                              "calls are nested past the limit of %u (max_call_depth)", max_depth);
  }
  tfrt_frame *frame = tfrt_frame_take(callee, self->request);
  if (!frame) return tfrt_out_of_memory();
  for (uint32_t i = first; i < wiring->input_count; i++) {
    frame->slots[i - first] = tfrt_take_operand(slots, wiring->operands[i]);
  }
  frame->caller = caller;
  frame->depth = caller->frame->depth + 1;
  caller->next = instruction;
  *out_stream = frame->streams;
  return NULL;
}

/* Ends a frame at its RETURN or REPEAT, and returns the stream that called it, if any. */
static tfrt_stream *leave(runner *self, tfrt_frame *frame, const tfrt_instruction *instruction,
                          bool has_stopped) {
  tfrt_stream *caller = frame->caller;
  const uint32_t *targets = caller ? tfrt_output_slots(&caller->next->wiring) : NULL;
  for (uint32_t i = 0; i < frame->callable->result_count; i++) {
    uint32_t operand = instruction->opcode == TFRT_RETURN
                           ? instruction->wiring.operands[i]
                           : i << TFRT_OPERAND_SHIFT | TFRT_OPERAND_DIES;
    *(caller ? &caller->context.slots[targets[i]] : &frame->call->results[i]) =
        has_stopped ? NULL : tfrt_take_operand(frame->slots, operand);
  }
  if (has_stopped) tfrt_frame_empty(frame, self->pool);
  if (caller) {
    caller->next++;
  } else {
    self->ended = frame->call;
    self->ended->has_results = !has_stopped;
  }
  tfrt_frame_give(frame);
  return caller;
}

/* Makes a turn's results the arguments of the next. */
static TFRT_ALWAYS_INLINE tfrt_status end_turn(const runner *self, tfrt_tensor **slots,
                                               const tfrt_instruction *instruction,
                                               bool *out_goes_on) {
  const tfrt_wiring *wiring = &instruction->wiring;
  TFRT_TRY(read_condition(slots[wiring->operands[0] >> TFRT_OPERAND_SHIFT], out_goes_on));
  drop_operand(slots, wiring->operands[0], self->pool);
  /* In two steps, since one argument may become another. */
  pass_on(slots, wiring, 1);
  const uint32_t *arguments = instruction->state;
  for (uint32_t i = 0; i < wiring->output_count; i++) {
    slots[arguments[i]] = slots[tfrt_output_slots(wiring)[i]];
    slots[tfrt_output_slots(wiring)[i]] = NULL;
  }
  return NULL;
}

static bool has_run_out(time_slice *slice) {
  int64_t now = tfrt_now();
  if (!slice->stride) slice->end = now + TIME_SLICE_NS;
  slice->turns_before_look = slice->stride;
  slice->stride = TFRT_MIN(2 * slice->stride + 1, MOST_TURNS_BETWEEN_LOOKS);
  return now >= slice->end;
}

/* Between two turns of a long loop, puts its stream behind the work that waits for this thread:
 * other requests, or a stream whose error would end the loop. Returns whether it did. */
static __attribute__((noinline)) bool give_way(runner *self, tfrt_stream *stream) {
  tfrt_executor *executor = self->request->engine->executor;
  if (!self->is_task && !self->ready) {
    tfrt_executor_insist(executor);
    self->slice.turns_before_look = MOST_TURNS_BETWEEN_LOOKS;
    return false;
  }
  if (!has_run_out(&self->slice)) return false;
  self->slice = (time_slice){0};
  stream->next = stream->frame->callable->instructions;
  if (self->is_task) {
    tfrt_executor_submit_last(executor, as_task(stream));
    return true;
  }
  tfrt_stream **end = &self->ready;
  while (*end) end = &(*end)->next_ready;
  *end = stream;
  stream->next_ready = NULL;
  stream->is_worth_sharing = true;
  return true;
}

/* Runs one stream until it ends, waits or calls. Returns the stream that takes over, if any. */
static TFRT_ALWAYS_INLINE tfrt_stream *interpret(runner *self, tfrt_stream *stream,
                                                 bool is_watchful) {
  tfrt_request *request = self->request;
  tfrt_context *context = &stream->context;
  tfrt_frame *frame = stream->frame;
  if (TFRT_UNLIKELY(stream->is_in_kernel)) end_async_kernel(self, stream);
  context->pool = self->pool;
  for (const tfrt_instruction *next = stream->next;;) {
    const tfrt_instruction *instruction = next++;
    bool has_stopped =
        is_watchful ? tfrt_request_should_stop(request) : tfrt_request_error(request) != NULL;
    if (TFRT_LIKELY(instruction->opcode == TFRT_KERNEL && !has_stopped)) {
      context->wiring = &instruction->wiring;
      int64_t start = is_watchful && self->is_tracing ? tfrt_now() : 0;
      tfrt_end_kernel(context, self->pool, instruction,
                      instruction->run(instruction->state, context));
      trace_kernel(self, instruction, start);
      continue;
    }
    if (has_stopped && instruction->opcode < TFRT_SEND) continue;
    tfrt_status status = NULL;
    switch ((tfrt_opcode)instruction->opcode) {
      case TFRT_KERNEL: break;
      case TFRT_ASYNC_KERNEL: return start_kernel(self, stream, instruction) ? stream : NULL;
      case TFRT_DROP: tfrt_release_operands(context, &instruction->wiring, self->pool); break;
      case TFRT_TAPE:
        if (is_watchful && self->is_tracing) break; /* A trace shows each op. */
        next = tfrt_tape_run(stream, instruction, &self->slice.turns_before_look);
        break;
      case TFRT_CALL:
      case TFRT_IF:
      case TFRT_CASE:
      case TFRT_WHILE: {
        tfrt_stream *callee;
        status = enter_callee(self, stream, instruction, &callee);
        if (callee) return callee;
        break;
      }
      case TFRT_SEND: send(self, frame, instruction, has_stopped); break;
      case TFRT_FINISH: send(self, frame, instruction, has_stopped); return NULL;
      case TFRT_RECEIVE:
        if (!receive(stream, instruction)) return NULL;
        break;
      case TFRT_RETURN: return leave(self, frame, instruction, has_stopped);
      case TFRT_REPEAT: {
        bool goes_on = false;
        if (!has_stopped) status = end_turn(self, context->slots, instruction, &goes_on);
        if (!status && !goes_on) return leave(self, frame, instruction, has_stopped);
        next = status ? instruction : frame->callable->instructions;
        if (frame->callable->edge_count && !status) tfrt_frame_rewind(frame);
        if (TFRT_UNLIKELY(!status && !self->slice.turns_before_look--) && give_way(self, stream))
          return NULL;
        break;
      }
    }
    if (TFRT_UNLIKELY(status)) fail(self, instruction, status);
  }
}

static tfrt_stream *interpret_plainly(runner *self, tfrt_stream *stream) {
  return interpret(self, stream, false);
}

/* Reads the clock at each instruction, for a deadline or a trace. */
static __attribute__((noinline)) tfrt_stream *interpret_watchfully(runner *self,
                                                                   tfrt_stream *stream) {
  return interpret(self, stream, true);
}

tfrt_call *tfrt_stream_run(tfrt_stream *stream, bool is_task) {
  tfrt_request *request = stream->context.request;
  tfrt_engine *engine = request->engine;
  runner self = {.request = request,
                 .is_task = is_task,
                 .pool = tfrt_engine_take_pool(engine),
                 .is_tracing = tfrt_event_start(tfrt_executor_recorder(engine->executor))};
  bool is_watchful = request->deadline != TFRT_NEVER || self.is_tracing;
  tfrt_float_mode hosts_mode = tfrt_float_mode_get();
  tfrt_float_mode_set(TFRT_KERNEL_FLOAT_MODE);
  while (stream) {
    stream = is_watchful ? interpret_watchfully(&self, stream) : interpret_plainly(&self, stream);
    if (!stream && self.ready) {
      stream = self.ready;
      self.ready = stream->next_ready;
      share_ready_streams(&self);
    }
  }
  /* The request may have ended elsewhere by now. The engine outlasts its threads. */
  tfrt_float_mode_set(hosts_mode);
  tfrt_engine_give_pool(engine, self.pool);
  return self.ended;
}
