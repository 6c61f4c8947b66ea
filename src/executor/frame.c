#include "executor/frame.h"

#include "executor/tape/tape.h"

static tfrt_frame *create_frame(const tfrt_callable *callable, tfrt_memory *memory) {
  size_t caches_at = sizeof(tfrt_frame) + callable->stream_count * sizeof(tfrt_stream);
  size_t slots_at = caches_at + TFRT_ROUND_UP(callable->cache_size, TFRT_CACHE_LINE);
  size_t edges_at = slots_at + callable->slot_count * sizeof(tfrt_tensor *);
  /* Whole cache lines, so that two threads' frames share none. */
  char *block = tfrt_allocate_aligned(
      memory, 1, TFRT_ROUND_UP(edges_at + callable->edge_count, TFRT_CACHE_LINE));
  if (!block) return NULL;
  tfrt_frame *frame = (void *)block;
  frame->callable = callable;
  frame->slots = (void *)(block + slots_at);
  frame->edges = (void *)(block + edges_at);
  tfrt_copy(frame->slots + callable->argument_count, callable->constants,
            callable->constant_count * sizeof(tfrt_tensor *));
  for (size_t i = 0; i < callable->stream_count; i++) {
    tfrt_stream *stream = &frame->streams[i];
    stream->frame = frame;
    stream->context.slots = frame->slots;
    stream->context.caches = block + caches_at;
  }
  return frame;
}

void tfrt_frame_rewind(tfrt_frame *frame) {
  const tfrt_callable *callable = frame->callable;
  for (size_t i = 0; i < callable->stream_count; i++) {
    frame->streams[i].next = callable->instructions + callable->stream_starts[i];
  }
  for (size_t i = 0; i < callable->edge_count; i++) {
    tfrt_edge_state state = callable->edges[i].starts_stream ? TFRT_EDGE_AWAITED : TFRT_EDGE_EMPTY;
    atomic_store_explicit(&frame->edges[i], state, memory_order_relaxed);
  }
}

tfrt_frame *tfrt_frame_take(const tfrt_callable *callable, tfrt_request *request) {
  tfrt_frame *frame = tfrt_shelf_take(&callable->idle_frames);
  if (TFRT_UNLIKELY(!frame)) frame = create_frame(callable, request->engine->memory);
  if (TFRT_UNLIKELY(!frame)) return NULL;
  for (size_t i = 0; i < callable->stream_count; i++) frame->streams[i].context.request = request;
  tfrt_frame_rewind(frame);
  return frame;
}

static void empty_slots(tfrt_pool *pool, tfrt_tensor **slots, size_t begin, size_t end) {
  for (size_t i = begin; i < end; i++) {
    if (slots[i]) tfrt_tensor_recycle(pool, slots[i]);
    slots[i] = NULL;
  }
}

void tfrt_frame_empty(tfrt_frame *frame, tfrt_pool *pool) {
  const tfrt_callable *callable = frame->callable;
  if (!callable->borrows_arguments) empty_slots(pool, frame->slots, 0, callable->argument_count);
  empty_slots(pool, frame->slots, callable->argument_count + callable->constant_count,
              callable->slot_count);
}

static void free_frame(void *block) {
  const tfrt_frame *frame = block;
  for (size_t i = 0; i < frame->callable->instruction_count; i++) {
    const tfrt_instruction *instruction = &frame->callable->instructions[i];
    if (instruction->opcode == TFRT_TAPE)
      tfrt_arena_deinit(&tfrt_tape_of(&frame->streams->context, instruction)->arena);
  }
  tfrt_free(block);
}

void tfrt_frame_give(tfrt_frame *frame) {
  if (!tfrt_shelf_put(&frame->callable->idle_frames, frame)) free_frame(frame);
}

static void free_frames(void *shelf) { tfrt_shelf_deinit(shelf, free_frame); }

tfrt_status tfrt_callable_keep_frames(tfrt_callable *callable, tfrt_arena *arena, size_t count) {
  TFRT_TRY(tfrt_shelf_init(&callable->idle_frames, arena->memory, count));
  return tfrt_arena_defer(arena, free_frames, &callable->idle_frames);
}
