#include "compiler/stretches.h"

#include "executor/tape/tape.h"

/* Fewer cannot repay the copies to a tape and back, which a loop makes only now and then. */
enum { FEWEST_TAPED_OPS = 3, FEWEST_IN_A_LOOP = 2 };

/* The length of the stretch from `first` on, or 0. `*out_seen` instructions start no other. */
static uint32_t measure(const tfrt_callable *callable, uint32_t first, uint32_t *out_seen) {
  const tfrt_instruction *from = callable->instructions + first;
  uint32_t seen = 0, taped = 0, length = 0;
  *out_seen = 1;
  if (first && !from->tape) return 0;
  for (; seen < TFRT_LONGEST_STRETCH; seen++) {
    if (from[seen].opcode != TFRT_KERNEL && from[seen].opcode != TFRT_DROP) break;
    taped += from[seen].tape != NULL;
    if (from[seen].tape) length = seen + 1;
  }
  if (!first && from[seen].opcode == TFRT_REPEAT && taped >= FEWEST_IN_A_LOOP)
    return *out_seen = seen;
  if (!from->tape) return 0;
  *out_seen = length;
  return taped >= FEWEST_TAPED_OPS ? length : 0;
}

tfrt_status tfrt_finish_instructions(tfrt_callable *callable, tfrt_arena *arena, bool wants_tapes) {
  uint32_t count = callable->instruction_count, tapes = 0, seen, stream = 0;
  for (uint32_t i = 0; wants_tapes && i < count; i += seen)
    tapes += measure(callable, i, &seen) > 0;
  tfrt_instruction *all, *next;
  uint32_t *starts;
  TFRT_TRY(TFRT_ARENA_NEW(arena, all, (size_t)count + tapes));
  TFRT_TRY(TFRT_ARENA_NEW(arena, starts, callable->stream_count));
  next = all;
  for (uint32_t i = 0; i < count; i += seen, next += seen) {
    if (stream < callable->stream_count && callable->stream_starts[stream] == i)
      starts[stream++] = (uint32_t)(next - all);
    seen = 1;
    uint32_t length = tapes ? measure(callable, i, &seen) : 0;
    if (length) {
      *next++ = (tfrt_instruction){.wiring.cache_offset = (uint32_t)callable->cache_size,
                                   .number = length,
                                   .opcode = TFRT_TAPE};
      callable->cache_size += TFRT_ROUND_UP(sizeof(tfrt_tape), TFRT_CACHE_LINE);
    }
    memcpy(next, callable->instructions + i, seen * sizeof *next);
  }
  callable->instructions = all;
  callable->instruction_count = count + tapes;
  callable->stream_starts = starts;
  return callable->cache_size > UINT32_MAX ? tfrt_out_of_memory() : NULL;
}
