/* What running an op does besides giving its results. */
#pragma once

#include "compiler/analyses.h"

enum {
  TFRT_READS = 1,  /* Of state that an op which writes could change. */
  TFRT_WRITES = 2, /* Or any other effect that must keep its place. */
  /* Equal operands need not give equal results, so it is never folded, merged or hoisted. */
  TFRT_IS_UNIQUE = 4,
  TFRT_FALLS_BACK = 8,
  TFRT_AWAITS = 16, /* Something outside the request: a batch, or the host's work. */
  TFRT_WAITS = TFRT_FALLS_BACK | TFRT_AWAITS, /* Either way, its stream may be suspended. */
};

/* Apart from those of its callees. */
unsigned tfrt_op_own_effects(const tfrt_registry *registry, const tfrt_op *op);

/* 0 for a pure op. `graph` has its effects; a callee that it lacks may do anything. */
unsigned tfrt_op_effects(const tfrt_compilation *compilation, const tfrt_call_graph *graph,
                         const tfrt_op *op);

/* Whether the op only reads the resource that it is given. */
static inline bool tfrt_op_only_reads(const tfrt_op *op) {
  return tfrt_op_traits(op) & TFRT_TRAIT_ONLY_READS;
}

/* Whether it only passes operand i on as result i. */
static inline bool tfrt_op_is_identity(const tfrt_op *op) {
  return tfrt_op_traits(op) & TFRT_TRAIT_IDENTITY && op->operand_count == op->result_count;
}

/* Whether it gives a handle to the same named variable or table in every run. */
bool tfrt_op_is_named_handle(const tfrt_op *op);
