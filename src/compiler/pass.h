/* A pass rewrites a module and never changes an answer. Each is a file in passes/ and a line in
 * passes.def. Each can run alone, on any module that parses. */
#pragma once

#include "compiler/traits.h"
#include "ops/registry.h"

enum { TFRT_MOST_PASSES = 96 };

typedef struct tfrt_compilation {
  tfrt_module *module;
  /* For running kernels and reading resources. NULL when there is no loaded model. */
  tfrt_environment *environment;
  const tfrt_registry *registry;
  const struct tfrt_model_options *options; /* Never NULL. */
  /* What any plan of the model may write. NULL until the initialisers have run. */
  const struct tfrt_resource_usage *usage;
  const char *const *skipped_passes;  /* Names that stages leave out, up to a NULL. May be NULL. */
  tfrt_arena scratch;                 /* Emptied after each pass. */
  bool compiles_more_later;           /* The host may cut further plans from the model's graph. */
  struct tfrt_kept_calls *kept_calls; /* While a stage runs; see analyses.h. */
  size_t copy_allowance, copied_ops;  /* See copying.h. */
  size_t edits_after[TFRT_MOST_PASSES]; /* The module's, when each pass last ended. */
} tfrt_compilation;

#define TFRT_PASS(function, name, stage) tfrt_status function(tfrt_compilation *compilation);
#include "compiler/passes.def"
#undef TFRT_PASS
