/* Which functions reach which. Nothing here recurses, so calls may nest to any depth. */
#pragma once

#include "ir/census.h"

/* Walks the functions that an op's attributes name. Start it as {module, op}. */
typedef struct {
  const tfrt_module *module;
  const tfrt_op *op;
  size_t attr, item;
} tfrt_callees;

/* NULL at the end. */
tfrt_op *tfrt_next_callee(tfrt_callees *callees);

typedef struct tfrt_caller {
  struct tfrt_function_info *info;
  struct tfrt_caller *next;
} tfrt_caller;

typedef struct tfrt_function_info {
  tfrt_op *function;
  tfrt_caller *callers; /* They may repeat. */
  size_t user_count;    /* References from reached ops; a root counts one more. */
  bool is_recursive;    /* Every cycle of calls has a function with this mark. */
  bool is_root, is_finished;
  unsigned effects; /* See effects.h. */
  double work_ns;   /* See cost.h. */
} tfrt_function_info;

/* Effects and work matter only to callers, so analyses leave out a root that has none. */
static inline bool tfrt_function_is_called(const tfrt_function_info *info) {
  return info->user_count > (size_t)info->is_root;
}

typedef struct {
  const tfrt_module *module;
  tfrt_function_info **by_serial;
  size_t serial_count;
  /* Each after those that it calls, except around a cycle. */
  TFRT_VECTOR(tfrt_function_info *) functions;
} tfrt_call_graph;

typedef enum {
  TFRT_FROM_ENTRY_POINTS = 1, /* Public functions that are no initialisers. */
  TFRT_FROM_INITIALIZERS = 2,
  TFRT_FROM_ALL_ROOTS = 3,
} tfrt_roots;

tfrt_status tfrt_call_graph_build(tfrt_call_graph *graph, tfrt_arena *arena,
                                  const tfrt_module *module, tfrt_roots roots);

/* NULL if the function was not reached. */
tfrt_function_info *tfrt_call_graph_find(const tfrt_call_graph *graph, const tfrt_op *function);

static inline bool tfrt_has_one_user(const tfrt_call_graph *graph, const tfrt_op *function) {
  const tfrt_function_info *info = tfrt_call_graph_find(graph, function);
  return info && info->user_count == 1;
}

static inline bool tfrt_is_recursive(const tfrt_call_graph *graph, const tfrt_op *function) {
  const tfrt_function_info *info = tfrt_call_graph_find(graph, function);
  return info && info->is_recursive;
}

/* Keeps the counts of users true when one user of a function turns to a copy of its ops. */
void tfrt_call_graph_note_copy(const tfrt_call_graph *graph, const tfrt_op *function);

/* The module's "tf_saved_model.session_initializer", else NULL. Its callees are the initialisers.
 */
tfrt_op *tfrt_session_initializer(const tfrt_module *module);

/* Has a function run after the other initialisers. */
tfrt_status tfrt_add_initializer(tfrt_module *module, const tfrt_op *function);
