/* What is the same in every request: constants, handles, reads of what is never written, and pure
 * ops on those. In a loaded model each op is tried, and one that fails does not count: it may be in
 * a branch that no request takes. */
#pragma once

#include "compiler/effects.h"
#include "compiler/resource_usage.h"

typedef struct {
  tfrt_compilation *compilation;
  tfrt_call_graph graph;
  tfrt_resource_usage usage;
  bool destroys_resources;
  size_t room; /* How many more values may be chosen. It starts without a limit. */
} tfrt_invariants;

tfrt_status tfrt_invariants_init(tfrt_invariants *invariants, tfrt_compilation *compilation);

/* Leaves in each op's `mark.number` whether it is invariant. In a loaded model, the `mark.pointer`
 * of such an op's result is then its tensor, until the pass ends. */
tfrt_status tfrt_invariants_mark(tfrt_invariants *invariants, tfrt_block *body);
