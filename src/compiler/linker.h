/* From a module to a plan: the functions that its entry points reach, each lowered once. */
#pragma once

#include "compiler/effects.h"
#include "executor/plan.h"

typedef enum {
  TFRT_AS_ENTRY_POINT, /* It borrows its arguments. */
  TFRT_AS_CALLEE,
  TFRT_AS_LOOP_BODY,
  TFRT_ROLE_COUNT
} tfrt_role;

typedef struct tfrt_linked_function {
  tfrt_callable callable;
  const tfrt_op *function;
  tfrt_role role;
  TFRT_VECTOR(struct tfrt_linked_function *) callees;
  TFRT_VECTOR(const char *) missing_ops;
  size_t last_walk;
} tfrt_linked_function;

/* It lives in the compilation's scratch arena, so no pass may run meanwhile. The callables, and the
 * kernels' state, go in the module's arena, and last as long as the module. */
typedef struct {
  tfrt_linker linker; /* For kernels. */
  tfrt_compilation *compilation;
  tfrt_call_graph graph;
  tfrt_map linked[TFRT_ROLE_COUNT];
  TFRT_VECTOR(tfrt_linked_function *) unlowered;
  tfrt_linked_function *current;
  bool misses_ops; /* Whether any function so far does. */
  /* For the walks that gather them. */
  size_t walk_count;
  TFRT_VECTOR(tfrt_linked_function *) unseen;
} tfrt_plan_builder;

tfrt_status tfrt_plan_builder_init(tfrt_plan_builder *builder, tfrt_compilation *compilation);

/* Lowers a function and all that it reaches. Ops without a kernel do not fail this: they are added
 * to `missing_ops`, as keys in the scratch arena, and fail when they run. */
tfrt_status tfrt_plan_entry_point(tfrt_plan_builder *builder, const tfrt_op *function,
                                  tfrt_map *missing_ops, const tfrt_callable **out_callable);

/* UNIMPLEMENTED, naming them all; NULL if there are none. */
tfrt_status tfrt_missing_ops_error(const tfrt_compilation *compilation,
                                   const tfrt_map *missing_ops);

/* For lowering: the callable for a function that the current one calls. */
tfrt_status tfrt_plan_link(tfrt_plan_builder *builder, const tfrt_op *function, tfrt_role role,
                           const tfrt_callable **out_callable);
