/* The model behind the public handle. */
#pragma once

#include <pthread.h>

#include "api/runtime.h"
#include "base/tally.h"
#include "compiler/pass.h"
#include "compiler/resource_usage.h"
#include "import/import.h"
#include "tfrt_fallback/model.h"

typedef TFRT_VECTOR(tfrt_signature *) tfrt_signature_list;

enum { TFRT_COUNT_SUCCESSES, TFRT_COUNT_FAILURES };

struct tfrt_model {
  tfrt_runtime *runtime;
  tfrt_model_options options; /* What they point to is valid only during the load. */
  tfrt_imported imported;
  tfrt_environment environment;
  tfrt_resource_usage usage;
  tfrt_signature_list signatures;
  TFRT_VECTOR(tfrt_op_info) ops;
  bool has_asked_fallback; /* About `ops`. Under the lock below. */
  TFRT_VECTOR(const char *) placeholders, last_nodes;

  pthread_mutex_t compile_lock; /* Guards these, and the environment's arena and map. */
  tfrt_arena arena;
  tfrt_map subgraphs, node_outputs;

  _Alignas(TFRT_CACHE_LINE) atomic_size_t references;
  tfrt_tally tally;
};

/* A model is loaded in these steps. After a failure in any, it can only be released. */

/* From `path`, or if that is NULL from `bytes`. */
tfrt_status tfrt_model_import(tfrt_runtime *runtime, const char *path, tfrt_bytes bytes,
                              const tfrt_model_options *options, tfrt_model **out_model);

/* Normalises the module, runs its initialisers, and finds what requests may write. */
tfrt_status tfrt_model_initialize(tfrt_model *model);

/* Optimises and lowers the entry points of `module`, and adds a signature for each of their names.
 */
tfrt_status tfrt_model_build(tfrt_model *model, tfrt_module *module,
                             tfrt_signature_list *signatures);

/* Those two steps for the model's own module, and then joins the resources that it shares. */
tfrt_status tfrt_model_finish(tfrt_model *model);

/* For running passes on one of the model's modules. */
tfrt_compilation tfrt_model_compilation(tfrt_model *model, tfrt_module *module);

/* Fills in `ops`. */
tfrt_status tfrt_model_count_ops(tfrt_model *model);

/* Fills in `placeholders` and `last_nodes`. */
tfrt_status tfrt_model_find_ends(tfrt_model *model);

/* Ends a load. It cannot fail: a request that does is logged. */
void tfrt_model_warm_up(const tfrt_model *model);
