#include "compiler/stretches.h"

#include "executor/tape/tape.h"

/* Fewer cannot repay the copies to a tape and back, which a loop makes only now and then. */
enum { FEWEST_TAPED_OPS = 3, FEWEST_IN_A_LOOP = 2 };

static bool is_straight(const tfrt_instruction *instruction) {
  return instruction->opcode == TFRT_KERNEL || instruction->opcode == TFRT_DROP;
}

/* The length of a loop's body that is one stretch, or 0. Only such a stretch may have branches. */
static uint32_t measure_turn(const tfrt_instruction *body) {
  uint32_t length = 0, taped = 0;
  for (; length < TFRT_LONGEST_STRETCH; length++) {
    if (!is_straight(&body[length]) && body[length].opcode != TFRT_IF) break;
    taped += body[length].tape != NULL;
  }
  return body[length].opcode == TFRT_REPEAT && taped >= FEWEST_IN_A_LOOP ? length : 0;
}

/* The length of the stretch from `first` on, or 0. `*out_seen` instructions start no other. */
static uint32_t measure(const tfrt_callable *callable, uint32_t first, uint32_t *out_seen) {
  const tfrt_instruction *from = callable->instructions + first;
  uint32_t length = first ? 0 : measure_turn(from), taped = 0;
  *out_seen = TFRT_MAX(length, 1);
  if (length || !from->tape) return length;
  for (uint32_t i = 0; i < TFRT_LONGEST_STRETCH && is_straight(&from[i]); i++) {
    taped += from[i].tape != NULL;
    if (from[i].tape) length = i + 1;
  }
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
