/* What running an op does besides giving its results. */
#pragma once

#include "compiler/call_graph.h"
#include "compiler/pass.h"

enum {
  TFRT_READS = 1,  /* Of state that an op which writes could change. */
  TFRT_WRITES = 2, /* Or any other effect that must keep its place. */
  /* Equal operands need not give equal results, so it is never folded, merged or hoisted. */
  TFRT_IS_UNIQUE = 4,
  TFRT_FALLS_BACK = 8,
  TFRT_AWAITS = 16, /* Something outside the request: a batch, or the host's work. */
  TFRT_WAITS = TFRT_FALLS_BACK | TFRT_AWAITS, /* Either way, its stream may be suspended. */
};

/* Builds the call graph of all roots, with each callee's effects. */
tfrt_status tfrt_effects_analyze(tfrt_compilation *compilation, tfrt_call_graph *graph);

/* 0 for a pure op. A callee that `graph` lacks may do anything. */
unsigned tfrt_op_effects(const tfrt_compilation *compilation, const tfrt_call_graph *graph,
                         const tfrt_op *op);

/* Whether the op only reads the resource that it is given. */
bool tfrt_op_only_reads(const tfrt_op *op);

/* Whether it only passes operand i on as result i. */
bool tfrt_op_is_identity(const tfrt_op *op);

/* Whether it gives a handle to the same named variable or table in every run. */
bool tfrt_op_is_named_handle(const tfrt_op *op);
