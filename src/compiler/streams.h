/* Stream analysis: which ops of a function can run beside which.
 *
 * A segment is an op that is heavy, waits, or joins other segments, with the light ops that depend
 * on it alone. Segment 0 has the light ops that depend on none, and the last has the return. A
 * segment goes on the stream of one that it depends on, unless another has gone there first. So a
 * chain of layers is one stream, a graph of small ops is one stream, and nothing waits behind an op
 * that it does not need. */
#pragma once

#include "compiler/effects.h"

typedef struct {
  TFRT_VECTOR(tfrt_op *) ops;
  TFRT_VECTOR(size_t) after; /* Segments that its first op depends on. They may repeat. */
  size_t stream;
  size_t next;   /* On its stream, or 0 at the end. */
  bool may_wait; /* It, or something that it depends on, has TFRT_AWAITS. */
  /* As in cost.h: of it and the rest of its stream, and of the costliest kernel there. */
  double work_ns, kernel_ns;
} tfrt_segment;

typedef struct {
  TFRT_VECTOR(tfrt_segment) segments; /* Each after those that it depends on. */
  TFRT_VECTOR(size_t) first_segments; /* Of each stream. */
} tfrt_streams;

/* Leaves each op's segment in its `mark.number`. Constants are in none. `graph` has its effects and
 * costs. */
tfrt_status tfrt_streams_assign(tfrt_streams *streams, tfrt_arena *arena,
                                const tfrt_compilation *compilation, const tfrt_call_graph *graph,
                                const tfrt_op *function);

static inline size_t tfrt_value_segment(const tfrt_value *value) {
  return value->producer ? value->producer->mark.number : 0;
}
