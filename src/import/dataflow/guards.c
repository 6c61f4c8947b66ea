/* The algebra of guards. */
#include "import/dataflow/regions.h"

static tfrt_status narrow_by_loop(tfrt_guard *guard, tfrt_region_op *loop, bool side,
                                  tfrt_guard **out_guard) {
  tfrt_guard *wanted = side ? &loop->body : &loop->exiting;
  *out_guard = wanted;
  if (guard == &loop->header) return NULL;
  for (const tfrt_guard *each = guard; each; each = each->parent) {
    if (each != &loop->body && each != &loop->exiting) continue;
    *out_guard = each == wanted ? guard : NULL;
    return NULL;
  }
  return tfrt_status_create(TFRT_UNIMPLEMENTED, "a loop's value may be dead in some iterations");
}

tfrt_status tfrt_guard_narrow(tfrt_regions *regions, tfrt_guard *guard,
                              tfrt_scoped_value *predicate, bool side, tfrt_guard **out_guard) {
  *out_guard = NULL;
  if (!guard) return NULL;
  if (predicate->ends_loop) return narrow_by_loop(guard, predicate->ends_loop, side, out_guard);
  for (const tfrt_guard *each = guard; each; each = each->parent) {
    if (!each->fork || each->fork->key.predicate != predicate) continue;
    if (each == &each->fork->sides[!side]) *out_guard = guard;
    return NULL;
  }

  tfrt_fork wanted = {.key = {guard, predicate}};
  tfrt_fork *fork = tfrt_map_get(&regions->forks, (tfrt_bytes){(char *)&wanted, sizeof wanted.key});
  if (!fork) {
    TFRT_TRY(tfrt_check_nesting(regions->scratch->memory, guard->depth + 1, "branches and loops"));
    TFRT_TRY(TFRT_ARENA_NEW(regions->scratch, fork, 1));
    fork->key = wanted.key;
    fork->sides[0] = fork->sides[1] =
        (tfrt_guard){TFRT_GUARD_BRANCH, guard->depth + 1, guard, fork};
    tfrt_bytes key = {(char *)&fork->key, sizeof fork->key};
    TFRT_TRY(tfrt_map_put(&regions->forks, regions->scratch, key, fork));
  }
  *out_guard = &fork->sides[!side];
  return NULL;
}

tfrt_guard *tfrt_guard_common(tfrt_guard *a, tfrt_guard *b) {
  while (a != b) {
    if (a->depth > b->depth) {
      a = a->parent;
    } else {
      b = b->parent;
    }
  }
  return a;
}

static bool has_only_branches(const tfrt_guard *guard, const tfrt_guard *ancestor) {
  while (guard != ancestor && guard->fork) guard = guard->parent;
  return guard == ancestor;
}

/* Narrows `guard` by the branches between `ancestor` and `path`, the outermost first. */
static tfrt_status narrow_by_path(tfrt_regions *regions, const tfrt_guard *ancestor,
                                  const tfrt_guard *path, tfrt_guard **guard) {
  if (path == ancestor) return NULL;
  TFRT_TRY(narrow_by_path(regions, ancestor, path->parent, guard));
  return tfrt_guard_narrow(regions, *guard, path->fork->key.predicate, path == path->fork->sides,
                           guard);
}

tfrt_status tfrt_guard_join(tfrt_regions *regions, tfrt_guard *a, tfrt_guard *b,
                            tfrt_guard **out_guard) {
  *out_guard = NULL;
  if (!a || !b) return NULL;
  const tfrt_guard *common = tfrt_guard_common(a, b);
  bool extends_a = a != common && has_only_branches(b, common);
  /* Within one frame, two paths that both pass a loop's condition disagree about it. */
  if (!extends_a && !has_only_branches(a, common)) return NULL;
  *out_guard = extends_a ? a : b;
  return narrow_by_path(regions, common, extends_a ? b : a, out_guard);
}
