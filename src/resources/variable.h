/* A variable, of the resource or the TF1 reference kind.
 *
 * A value that readers can reach is never written, so they take no lock and see it whole. A sparse
 * update goes into a *draft*, which then becomes the value. The value before it is kept, with a
 * note of where it is out of date, and is the next draft if its readers have gone by then. So a
 * stream of sparse updates swaps two buffers, and copies only what it changes. */
#pragma once

#include "resources/cell.h"
#include "resources/resource.h"

/* Runs of `length` elements, starting at each of `starts`. */
typedef struct {
  const int64_t *starts;
  size_t count;
  int64_t length;
} tfrt_runs;

/* A frozen value, held only in the form in which kernels want it. Embed it first in a block of your
 * own. */
typedef struct tfrt_stowage {
  tfrt_tensor *source;
  void (*restore)(const struct tfrt_stowage *stowage, void *out_elements);
  tfrt_dtype dtype;
  tfrt_shape shape;
} tfrt_stowage;

typedef struct {
  tfrt_resource resource;
  tfrt_cell value;
  tfrt_tensor *spare; /* It equals the value but for `stale`. May be NULL. */
  tfrt_runs stale;
  size_t stale_capacity;
  /* What a reference variable's first value must be like. Set once, before `is_declared`. */
  atomic_bool is_declared;
  tfrt_dtype declared_dtype;
  tfrt_shape *declared_shape;
  tfrt_stowage *stowage; /* May be NULL. */
} tfrt_variable;

extern const tfrt_resource_class tfrt_variable_class, tfrt_ref_variable_class;

/* At load, swaps the value of a variable that nothing writes for `moved`, whose dtype and shape it
 * fills in. The first read, if one ever comes, restores the value. */
void tfrt_variable_stow(tfrt_variable *variable, tfrt_stowage *moved);

/* A reference to the restored value. NULL without memory. */
tfrt_tensor *tfrt_variable_unstow(tfrt_variable *variable);

/* A reference to the value, without a lock. NULL if there is none. */
static inline tfrt_tensor *tfrt_variable_read(tfrt_variable *variable) {
  unsigned side;
  tfrt_tensor *value = tfrt_cell_enter(&variable->value, &side);
  if (value) atomic_fetch_add_explicit(&value->references, 1, memory_order_relaxed);
  tfrt_cell_leave(&variable->value, side);
  return TFRT_UNLIKELY(!value && variable->stowage) ? tfrt_variable_unstow(variable) : value;
}

/* Gives a reference variable its dtype and first shape, unless it has them. */
tfrt_status tfrt_variable_declare(tfrt_variable *variable, tfrt_dtype dtype, int rank,
                                  const int64_t *dims);

/* Replaces the value with `value`, or a copy if that is foreign. Fails for another dtype and, with
 * `validates_shape`, for another shape. */
tfrt_status tfrt_variable_assign(tfrt_variable *variable, tfrt_pool *pool, tfrt_tensor *value,
                                 bool validates_shape);

/* An error with that code, which names the variable and the likely cause. */
__attribute__((returns_nonnull, cold)) tfrt_status tfrt_variable_uninitialized(
    const tfrt_variable *variable, tfrt_code code);

/* Fails, naming both dtypes, unless `value`, which is the variable's, has `dtype`. */
tfrt_status tfrt_variable_check_dtype(const tfrt_variable *variable, const tfrt_tensor *value,
                                      tfrt_dtype dtype);

/* The rest need the resource's lock. */

/* Borrowed. NULL if there is none. */
static inline tfrt_tensor *tfrt_variable_value(const tfrt_variable *variable) {
  return tfrt_cell_peek(&variable->value);
}

/* `moved` is sealed and not foreign, or NULL. */
void tfrt_variable_publish(tfrt_variable *variable, tfrt_pool *pool, tfrt_tensor *moved);

/* The caller's own tensor, equal to the value, which must exist. Strings and objects are open. */
tfrt_status tfrt_variable_draft(tfrt_variable *variable, tfrt_pool *pool, tfrt_tensor **out_draft);

/* Takes over a draft, even on failure, and makes it the value. It has changed nowhere outside
 * `changed`, whose runs lie within it. */
tfrt_status tfrt_variable_publish_draft(tfrt_variable *variable, tfrt_pool *pool,
                                        tfrt_tensor *moved, tfrt_runs changed);
