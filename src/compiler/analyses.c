#include "compiler/analyses.h"

#include "compiler/effects.h"

tfrt_status tfrt_calls_analyze(tfrt_compilation *compilation, tfrt_call_graph *out_graph) {
  const tfrt_module *module = compilation->module;
  tfrt_kept_calls *kept = compilation->kept_calls;
  if (!kept)
    return tfrt_call_graph_build(out_graph, &compilation->scratch, module, TFRT_FROM_ALL_ROOTS);
  size_t edits = tfrt_module_edits(module).to_calls;
  if (!kept->graph.module || kept->edits.to_calls != edits) {
    tfrt_arena_deinit(&kept->arena);
    TFRT_TRY(tfrt_call_graph_build(&kept->graph, &kept->arena, module, TFRT_FROM_ALL_ROOTS));
    kept->edits = (tfrt_edits){.to_calls = edits};
  }
  *out_graph = kept->graph;
  return NULL;
}

static unsigned effects_of_body(const tfrt_registry *registry, const tfrt_block *body) {
  unsigned effects = body->first ? 0 : ~0U;
  TFRT_FOR_EACH_OP (op, body) {
    effects |= tfrt_op_own_effects(registry, op);
  }
  return effects;
}

/* A function is visited again only when it gains an effect, so cycles of calls cost no more. */
static tfrt_status spread_to_callers(tfrt_arena *scratch, const tfrt_call_graph *graph) {
  TFRT_VECTOR(const tfrt_function_info *) pending = {0};
  for (size_t i = 0; i < graph->functions.count; i++) {
    if (graph->functions.items[i]->effects)
      TFRT_TRY(TFRT_PUSH(scratch, &pending, graph->functions.items[i]));
    while (pending.count) {
      const tfrt_function_info *callee = pending.items[--pending.count];
      for (const tfrt_caller *caller = callee->callers; caller; caller = caller->next) {
        if (!(callee->effects & ~caller->info->effects)) continue;
        caller->info->effects |= callee->effects;
        TFRT_TRY(TFRT_PUSH(scratch, &pending, caller->info));
      }
    }
  }
  return NULL;
}

tfrt_status tfrt_effects_analyze(tfrt_compilation *compilation, tfrt_call_graph *out_graph) {
  TFRT_TRY(tfrt_calls_analyze(compilation, out_graph));
  tfrt_kept_calls *kept = compilation->kept_calls;
  size_t edits = tfrt_module_edits(compilation->module).all;
  if (kept && kept->edits.all == edits) return NULL;
  if (kept) kept->edits.all = edits;
  for (size_t i = 0; i < out_graph->functions.count; i++) {
    tfrt_function_info *info = out_graph->functions.items[i];
    if (tfrt_function_is_called(info))
      info->effects = effects_of_body(compilation->registry, tfrt_function_body(info->function));
  }
  return spread_to_callers(&compilation->scratch, out_graph);
}
