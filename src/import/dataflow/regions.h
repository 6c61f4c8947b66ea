/* Builds nested "tf.IfRegion" and "tf.WhileRegion" ops from ops that each come with a guard.
 *
 * A guard says when an op is live: it is a path of conditions from the root. Ops with one guard go
 * into one scope, a branch of an If, for as long as that If is open. It is closed, and takes its
 * place in the scope around it, when something there depends on it; a later op with that guard
 * opens another. A value that is needed outside its scope becomes a result of the If, with a filler
 * in the other branch, which no live op reads. */
#pragma once

#include "import/dataflow/dataflow.h"

typedef struct tfrt_guard tfrt_guard;
typedef struct tfrt_scope tfrt_scope;
typedef struct tfrt_scoped_value tfrt_scoped_value;
typedef struct tfrt_region_op tfrt_region_op;
typedef struct tfrt_region_result tfrt_region_result;

typedef enum {
  TFRT_GUARD_ROOT,
  TFRT_GUARD_BRANCH,
  TFRT_GUARD_HEADER,  /* Of a loop: each iteration, before its condition is known. */
  TFRT_GUARD_BODY,    /* Within the header, where the condition is true, */
  TFRT_GUARD_EXITING, /* and where it is false. */
} tfrt_guard_kind;

/* Where a guard is expected, NULL is the one that never holds. */
struct tfrt_guard {
  tfrt_guard_kind kind;
  int depth;
  tfrt_guard *parent;
  struct tfrt_fork *fork; /* Of a BRANCH. */
  tfrt_scope *scope;      /* Of the others. */
  void *mark;             /* For the user. NULL at first. */
};

typedef struct tfrt_fork {
  struct {
    tfrt_guard *parent;
    tfrt_scoped_value *predicate;
  } key;
  tfrt_guard sides[2]; /* True, then false. */
  tfrt_region_op *latest;
} tfrt_fork;

struct tfrt_scope {
  int depth;
  tfrt_scope *parent; /* That of a loop's body is the loop's header. */
  tfrt_region_op *owner;
  tfrt_block *block;
};

struct tfrt_scoped_value {
  tfrt_value *value;
  tfrt_scope *scope;
  tfrt_region_result *result; /* That which passes it out of its scope, once there is one. */
  tfrt_region_op *ends_loop;  /* If it is a loop's condition. */
  tfrt_scoped_value **equals; /* For the user: whether it equals 0, 1 and so on. */
  size_t equals_count;
};

struct tfrt_region_result {
  tfrt_value *yields[2]; /* Of the two branches; or of a loop's header and body. */
  tfrt_value *initial;   /* Of a loop. */
  tfrt_scoped_value in_body, outside;
};

struct tfrt_region_op {
  tfrt_op *op;
  tfrt_scope scopes[2]; /* True and false; or header and body. */
  TFRT_VECTOR(tfrt_region_result *) results;
  bool is_closed;

  bool is_loop;
  bool has_header_results; /* It passes on more than its arguments. */
  tfrt_guard header, body, exiting;
  tfrt_scoped_value *condition;
};

typedef struct {
  tfrt_module *module;
  tfrt_arena *scratch;
  tfrt_op *end;
  tfrt_location location; /* For the ops that are made next. */
  tfrt_guard root;
  tfrt_scope root_scope;
  tfrt_block root_block;
  tfrt_map forks;
  TFRT_VECTOR(tfrt_region_op *) region_ops;
  tfrt_value *fillers[TFRT_DTYPE_COUNT];
} tfrt_regions;

/* All that is built goes before `end`, at tfrt_regions_finish. */
void tfrt_regions_init(tfrt_regions *regions, tfrt_module *module, tfrt_arena *scratch,
                       tfrt_op *end);
tfrt_status tfrt_regions_finish(tfrt_regions *regions);

/* Guards */

/* `guard`, and that `predicate` has the value `side`. */
tfrt_status tfrt_guard_narrow(tfrt_regions *regions, tfrt_guard *guard,
                              tfrt_scoped_value *predicate, bool side, tfrt_guard **out_guard);

/* Holds when both do. */
tfrt_status tfrt_guard_join(tfrt_regions *regions, tfrt_guard *a, tfrt_guard *b,
                            tfrt_guard **out_guard);

/* The longest path that both begin with. */
tfrt_guard *tfrt_guard_common(tfrt_guard *a, tfrt_guard *b);

/* Scopes and values */

/* The open scope for ops with that guard. */
tfrt_status tfrt_regions_scope(tfrt_regions *regions, tfrt_guard *guard, tfrt_scope **out_scope);

/* Has what is added to `scope` from now on run after what `earlier` holds. */
void tfrt_scope_wait(tfrt_scope *scope, tfrt_scope *earlier);

tfrt_status tfrt_regions_value(tfrt_regions *regions, tfrt_value *value, tfrt_scope *scope,
                               tfrt_scoped_value **out_value);

/* Replaces `value` with what stands for it in `scope`. */
tfrt_status tfrt_regions_reach(tfrt_regions *regions, tfrt_scope *scope, tfrt_scoped_value **value);

/* A scalar constant that counts as defined in `scope`. */
tfrt_status tfrt_regions_constant(tfrt_regions *regions, tfrt_scope *scope, tfrt_dtype dtype,
                                  const void *element, tfrt_scoped_value **out_value);

/* What stands for a dead value: an empty vector, or false, so that a bool can tell of liveness. */
tfrt_status tfrt_regions_filler(tfrt_regions *regions, tfrt_type type, tfrt_value **out_value);

/* Adds an op with at most two operands, and a result unless `out_value` is NULL. */
tfrt_status tfrt_regions_emit(tfrt_regions *regions, tfrt_scope *scope, const char *name,
                              tfrt_scoped_value *first, tfrt_scoped_value *second, tfrt_dtype dtype,
                              tfrt_scoped_value **out_value);

/* Replaces a predicate with one that fails unless it is a scalar: If and While are more lenient
 * than Switch. */
tfrt_status tfrt_regions_require_scalar(tfrt_regions *regions, tfrt_scope *scope,
                                        tfrt_scoped_value **predicate);

/* Picks each of `count` values from `if_true` or `if_false`. Entries may be NULL in both. */
tfrt_status tfrt_regions_select(tfrt_regions *regions, tfrt_fork *fork,
                                tfrt_scoped_value *const *if_true,
                                tfrt_scoped_value *const *if_false, size_t count,
                                tfrt_scoped_value **out_values);

/* Loops */

tfrt_status tfrt_regions_begin_loop(tfrt_regions *regions, tfrt_guard *guard,
                                    tfrt_region_op **out_loop);

/* Adds a variable, and gives its value in the header. The caller sets `result->yields[1]` of that
 * to its next value. */
tfrt_status tfrt_loop_add_variable(tfrt_regions *regions, tfrt_region_op *loop,
                                   tfrt_scoped_value *initial, tfrt_scoped_value **out_value);

/* Replaces a value that the header can see with its last one, after the loop. */
tfrt_status tfrt_loop_exit(tfrt_regions *regions, tfrt_region_op *loop, tfrt_scoped_value **value);
