/* The format of a plan. Lowering writes it once; any number of requests then read it.
 *
 * A function is a set of streams. A stream is a row of instructions that one thread at a time runs
 * in order, with no atomics. Values sit in the slots of a frame: the arguments, then the constants,
 * then one slot for each other value. Only one stream writes or releases a slot, and a value
 * crosses to another stream over an edge, which is a one-shot future embedded in the frame. Stream
 * 0 starts the function and ends it, once it has heard from all the others. */
#pragma once

#include "base/arena.h"
#include "executor/call.h"
#include "executor/taping.h"

typedef enum {
  TFRT_KERNEL,
  TFRT_ASYNC_KERNEL,
  TFRT_DROP,    /* Only releases its operands. */
  TFRT_TAPE,    /* A tape may do the next `number`. See tape/tape.h. */
  TFRT_CALL,    /* Runs `callees[0]` on the operands. */
  TFRT_IF,      /* Runs `callees[0]` or `[1]`, as operand 0 is true or false, on the others. */
  TFRT_CASE,    /* Likewise by number; out of range means the last. */
  TFRT_WHILE,   /* If operand 0 is true, runs `callees[0]`, which ends in REPEAT, on the others. */
  TFRT_SEND,    /* Puts its operands in slots of another stream, and completes edge `number`. */
  TFRT_RECEIVE, /* Waits for edge `number`. */
  TFRT_FINISH,  /* A SEND that ends a stream other than 0. */
  TFRT_RETURN,  /* Ends stream 0; the operands are the results. */
  /* Ends stream 0 of a loop's body. Operand 0 says whether to go on. Each other operand passes
   * through its output to the argument that `state` lists for it; other arguments stay as they are.
   */
  TFRT_REPEAT,
} tfrt_opcode;

/* Where an instruction came from, for errors and traces. */
typedef struct {
  const char *op;
  const char *node; /* May be NULL. */
  const char *file; /* NULL unless it came from text. */
  uint32_t line, column;
} tfrt_origin;

typedef struct {
  tfrt_wiring wiring;
  union {
    tfrt_run_fn *run;
    tfrt_start_fn *start;
    const tfrt_callable *const *callees;
  };
  tfrt_tape_fn *tape; /* May be NULL. */
  const void *state;
  const tfrt_origin *origin; /* NULL for the plan's own plumbing. */
  uint32_t number;           /* An edge; or how many callees or instructions there are. */
  uint8_t opcode;
  bool releases; /* Some operand dies. */
} tfrt_instruction;

typedef struct {
  uint32_t stream; /* The receiver. */
  bool starts_stream;
  /* Nanoseconds for each element of the largest tensor sent: of all the work that the edge lets
   * go, and of its costliest kernel, which can be split over threads by itself. */
  float work_ns, kernel_ns;
} tfrt_edge;

struct tfrt_callable {
  const char *name;
  uint32_t argument_count, result_count, constant_count, slot_count;
  uint32_t instruction_count, stream_count, edge_count;
  bool borrows_arguments; /* An entry point: threads that share an input never write its count. */
  size_t cache_size;
  tfrt_tensor *const *constants; /* Borrowed, and never counted. */
  const tfrt_instruction *instructions;
  const uint32_t *stream_starts;
  const tfrt_edge *edges;
  tfrt_shelf idle_frames;
};

/* Lets a callable keep that many idle frames, for as long as the arena lasts. */
tfrt_status tfrt_callable_keep_frames(tfrt_callable *callable, tfrt_arena *arena, size_t count);

/* Puts the origin before the message. */
tfrt_status tfrt_origin_annotate(const tfrt_origin *origin, tfrt_status status);
