#include "compiler/pipeline.h"

#include "base/text.h"
#include "compiler/analyses.h"

typedef struct {
  tfrt_status (*run)(tfrt_compilation *compilation);
  const char *name;
  tfrt_stage stage;
} pass;

static const pass passes[] = {
#define TFRT_PASS(function, name, stage) {function, name, TFRT_##stage},
#include "compiler/passes.def"
};

_Static_assert(TFRT_COUNT_OF(passes) <= TFRT_MOST_PASSES, "raise TFRT_MOST_PASSES");

static tfrt_status run(tfrt_compilation *compilation, const pass *chosen) {
  tfrt_status status = chosen->run(compilation);
  tfrt_arena_deinit(&compilation->scratch);
  return status;
}

static bool is_skipped(const tfrt_compilation *compilation, const pass *each) {
  for (const char *const *name = compilation->skipped_passes; name && *name; name++) {
    if (strcmp(*name, each->name) == 0) return true;
  }
  return false;
}

/* Its first line in the list. */
static const pass *find(tfrt_bytes name) {
  for (size_t i = 0; i < TFRT_COUNT_OF(passes); i++) {
    if (tfrt_bytes_is(name, passes[i].name)) return &passes[i];
  }
  return NULL;
}

/* A pass is listed again for what others have changed since. */
static tfrt_status run_if_changed(tfrt_compilation *compilation, const pass *chosen) {
  size_t *edits_after = &compilation->edits_after[find(tfrt_bytes_of(chosen->name)) - passes];
  if (*edits_after == tfrt_module_edits(compilation->module).all) return NULL;
  TFRT_TRY(run(compilation, chosen));
  *edits_after = tfrt_module_edits(compilation->module).all;
  return NULL;
}

tfrt_status tfrt_run_stage(tfrt_compilation *compilation, tfrt_stage stage) {
  tfrt_kept_calls kept = {tfrt_arena_make(compilation->scratch.memory)};
  compilation->kept_calls = &kept;
  tfrt_status status = NULL;
  for (size_t i = 0; !status && i < TFRT_COUNT_OF(passes); i++) {
    if (passes[i].stage == stage && !is_skipped(compilation, &passes[i]))
      status = run_if_changed(compilation, &passes[i]);
  }
  compilation->kept_calls = NULL;
  tfrt_arena_deinit(&kept.arena);
  return status;
}

tfrt_status tfrt_run_pass(tfrt_compilation *compilation, tfrt_bytes name) {
  const pass *found = find(name);
  if (found) return run(compilation, found);
  tfrt_text names = tfrt_text_make(compilation->scratch.memory);
  for (size_t i = 0; i < TFRT_COUNT_OF(passes); i++) {
    bool is_first = find(tfrt_bytes_of(passes[i].name)) == &passes[i];
    if (is_first) tfrt_text_format(&names, "%s%s", i ? ", " : "", passes[i].name);
  }
  tfrt_status error = tfrt_invalid("there is no pass '%.*s'; the passes are %s",
                                   TFRT_BYTES_ARGS(name), tfrt_text_string(&names));
  tfrt_text_deinit(&names);
  return error;
}
