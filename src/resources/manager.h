/* The resource manager: variables, tables and batch queues, by container, kind and name.
 * Thread-safe. It is for load time and for the host: a request never comes here.
 *
 * Every model has a manager of its own. To share, it names a second one in its policy. Its
 * initialisers still fill its own resources, and only tfrt_manager_join, the last step of a load,
 * makes them stand for the shared ones. So a load that fails has changed nothing.
 *
 * Throughout, an empty or NULL container is the default one. */
#pragma once

#include "executor/engine.h"
#include "resources/resource.h"

tfrt_status tfrt_manager_create(tfrt_engine *engine, tfrt_resource_manager **out_manager);
tfrt_resource_manager *tfrt_manager_retain(tfrt_resource_manager *manager);

/* The last release empties the manager's own resources, even if handles to them remain. */
void tfrt_manager_release(tfrt_resource_manager *manager);

/* Has `cleanup(object)` called when the manager is gone: what keeps its engine alive. Once only. */
void tfrt_manager_hold_owner(tfrt_resource_manager *manager, void (*cleanup)(void *object),
                             void *object);

bool tfrt_manager_has_owner(const tfrt_resource_manager *manager);

/* The resources of any of these kinds, and those with any of these names in any container. */
typedef struct {
  uint32_t kinds;
  const char *const *names;
  size_t name_count;
} tfrt_resource_choice;

typedef struct {
  tfrt_resource_manager *shared_manager; /* May be NULL. */
  tfrt_resource_choice shared, replaceable;
} tfrt_manager_policy;

/* Copies the policy. Call it at most once, before anything else uses the manager. */
tfrt_status tfrt_manager_set_policy(tfrt_resource_manager *manager,
                                    const tfrt_manager_policy *policy);

/* Whether the host or another model may change that resource, so that it must not be frozen. */
bool tfrt_manager_may_change(const tfrt_resource_manager *manager, tfrt_resource_kind kind,
                             const char *container, const char *name);

/* Whether the policy shares the resources of that kind and name with other models. */
bool tfrt_manager_is_shared(const tfrt_resource_manager *manager, tfrt_resource_kind kind,
                            const char *name);

/* Finds a resource, or adds it empty. It lives as long as the manager. */
tfrt_status tfrt_manager_slot(tfrt_resource_manager *manager, const tfrt_resource_class *class_,
                              tfrt_bytes container, tfrt_bytes name, tfrt_resource **out_resource);

/* The `actual` of a resource that a kernel has named, else NULL. It lives as long as the manager.
 */
tfrt_resource *tfrt_manager_find(tfrt_resource_manager *manager, tfrt_resource_kind kind,
                                 const char *container, const char *name);

/* The same for all of them, in order of kind, container and name, as an array in `arena`. */
tfrt_status tfrt_manager_list(tfrt_resource_manager *manager, tfrt_arena *arena,
                              tfrt_resource ***out_resources, size_t *out_count);

/* Ends a load, while none of the model's kernels runs: all that it shares joins the shared manager,
 * or nothing does. Fails with FAILED_PRECONDITION if a live resource has other contents. */
tfrt_status tfrt_manager_join(tfrt_resource_manager *manager);

/* A reference to the current value of a resource variable, or of a TF1 reference variable. NULL if
 * it has none. */
tfrt_tensor *tfrt_manager_read_variable(tfrt_resource_manager *manager, const char *container,
                                        const char *name, bool is_ref);
