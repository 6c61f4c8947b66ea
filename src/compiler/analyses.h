/* The call graph of all roots, which most passes need. A stage keeps it from pass to pass for as
 * long as it is true. What either function gives is valid until the next call, or the pass's end.
 */
#pragma once

#include "compiler/call_graph.h"
#include "compiler/pass.h"

typedef struct tfrt_kept_calls {
  tfrt_arena arena;
  tfrt_call_graph graph;
  tfrt_edits edits; /* Those that the graph has seen, and `all` that its effects have. */
} tfrt_kept_calls;

tfrt_status tfrt_calls_analyze(tfrt_compilation *compilation, tfrt_call_graph *out_graph);

/* The same, with each callee's effects. */
tfrt_status tfrt_effects_analyze(tfrt_compilation *compilation, tfrt_call_graph *out_graph);
