/* The map from names to resources, and the joining of a model's to those that it shares.
 *
 * Locks are taken in this order: a model's manager, the shared manager, a shared resource, a
 * model's resource. */
#include "resources/manager.h"

#include <stdlib.h>

#include "base/map.h"
#include "resources/variable.h"

typedef struct {
  uint32_t kinds;
  tfrt_map names;
} choice;

/* The resources that have one name: nearly always one. */
typedef struct entry {
  tfrt_resource *resource;
  struct entry *next;
} entry;

struct tfrt_resource_manager {
  atomic_size_t references;
  tfrt_engine *engine;
  tfrt_resource_manager *shared_manager;
  choice shared, replaceable;
  void (*release_owner)(void *object);
  void *owner;

  pthread_mutex_t lock; /* For what follows. */
  tfrt_arena arena;
  tfrt_map containers; /* Of tfrt_maps, from names to entries. */
  TFRT_VECTOR(tfrt_resource *) resources;
  bool has_joined;
};

tfrt_status tfrt_manager_create(tfrt_engine *engine, tfrt_resource_manager **out_manager) {
  tfrt_resource_manager *manager = *out_manager =
      tfrt_allocate_zeroed(engine->memory, 1, sizeof *manager);
  if (!manager) return tfrt_out_of_memory();
  atomic_init(&manager->references, 1);
  manager->engine = engine;
  manager->arena = tfrt_arena_make(engine->memory);
  pthread_mutex_init(&manager->lock, NULL);
  return NULL;
}

tfrt_resource_manager *tfrt_manager_retain(tfrt_resource_manager *manager) {
  if (manager) atomic_fetch_add_explicit(&manager->references, 1, memory_order_relaxed);
  return manager;
}

void tfrt_manager_release(tfrt_resource_manager *manager) {
  while (manager && atomic_fetch_sub_explicit(&manager->references, 1, memory_order_acq_rel) == 1) {
    for (size_t i = 0; i < manager->resources.count; i++) {
      /* A variable may hold its own handle, and would otherwise never die. */
      tfrt_resource_clear(manager->resources.items[i]);
      tfrt_object_release(&manager->resources.items[i]->object);
    }
    tfrt_resource_manager *shared_manager = manager->shared_manager;
    tfrt_arena_deinit(&manager->arena);
    pthread_mutex_destroy(&manager->lock);
    if (manager->release_owner) manager->release_owner(manager->owner);
    tfrt_free(manager);
    manager = shared_manager;
  }
}

void tfrt_manager_hold_owner(tfrt_resource_manager *manager, void (*cleanup)(void *object),
                             void *object) {
  manager->release_owner = cleanup;
  manager->owner = object;
}

bool tfrt_manager_has_owner(const tfrt_resource_manager *manager) { return manager->owner; }

/* Policy */

static tfrt_status copy_choice(tfrt_arena *arena, const tfrt_resource_choice *given, choice *copy) {
  copy->kinds = given->kinds;
  for (size_t i = 0; i < given->name_count; i++) {
    TFRT_REQUIRE(given->names && given->names[i], "resource name %zu of %zu is NULL", i,
                 given->name_count);
    size_t size = strlen(given->names[i]);
    char *name = tfrt_arena_copy(arena, given->names[i], size);
    if (!name) return tfrt_out_of_memory();
    TFRT_TRY(tfrt_map_put(&copy->names, arena, (tfrt_bytes){name, size}, name));
  }
  return NULL;
}

tfrt_status tfrt_manager_set_policy(tfrt_resource_manager *manager,
                                    const tfrt_manager_policy *policy) {
  tfrt_resource_manager *shared_manager = policy->shared_manager;
  bool chooses = policy->shared.kinds || policy->shared.name_count;
  TFRT_REQUIRE(shared_manager || !chooses,
               "shared kinds or names need a resource manager to be shared in");
  TFRT_REQUIRE(!shared_manager || chooses,
               "a resource manager was given, but no kinds or names to share in it");
  TFRT_REQUIRE(!shared_manager || shared_manager->engine == manager->engine,
               "the resource manager belongs to another runtime");
  TFRT_TRY(copy_choice(&manager->arena, &policy->shared, &manager->shared));
  TFRT_TRY(copy_choice(&manager->arena, &policy->replaceable, &manager->replaceable));
  manager->shared_manager = tfrt_manager_retain(shared_manager);
  return NULL;
}

static bool is_chosen(const choice *chosen, tfrt_resource_kind kind, tfrt_bytes name) {
  return chosen->kinds & kind || tfrt_map_get(&chosen->names, name);
}

bool tfrt_manager_is_shared(const tfrt_resource_manager *manager, tfrt_resource_kind kind,
                            const char *name) {
  return is_chosen(&manager->shared, kind, tfrt_bytes_of(name));
}

bool tfrt_manager_may_change(const tfrt_resource_manager *manager, tfrt_resource_kind kind,
                             const char *container, const char *name) {
  (void)container; /* A name is chosen in every container. */
  return is_chosen(&manager->shared, kind, tfrt_bytes_of(name)) ||
         is_chosen(&manager->replaceable, kind, tfrt_bytes_of(name));
}

/* The map. These need the lock. */

static tfrt_bytes or_default(tfrt_bytes container) {
  return container.size ? container : tfrt_bytes_of(TFRT_DEFAULT_CONTAINER);
}

static tfrt_resource *look_up(const tfrt_resource_manager *manager, tfrt_resource_kind kind,
                              tfrt_bytes container, tfrt_bytes name) {
  const tfrt_map *names = tfrt_map_get(&manager->containers, container);
  for (entry *each = names ? tfrt_map_get(names, name) : NULL; each; each = each->next) {
    if (tfrt_resource_class_of(each->resource)->kind == kind) return each->resource;
  }
  return NULL;
}

static tfrt_status file_under_name(tfrt_resource_manager *manager, tfrt_resource *resource) {
  tfrt_arena *arena = &manager->arena;
  tfrt_map *names = tfrt_map_get(&manager->containers, resource->container);
  if (!names) {
    TFRT_TRY(TFRT_ARENA_NEW(arena, names, 1));
    TFRT_TRY(tfrt_map_put(&manager->containers, arena, resource->container, names));
  }
  entry *first;
  TFRT_TRY(TFRT_ARENA_NEW(arena, first, 1));
  *first = (entry){resource, tfrt_map_get(names, resource->name)};
  return tfrt_map_put(names, arena, resource->name, first);
}

static tfrt_status add(tfrt_resource_manager *manager, const tfrt_resource_class *class_,
                       tfrt_bytes container, tfrt_bytes name, tfrt_resource **out_resource) {
  TFRT_TRY(tfrt_resource_create(manager->arena.memory, class_, container, name, out_resource));
  (*out_resource)->is_anonymous = false;
  tfrt_status status = TFRT_PUSH(&manager->arena, &manager->resources, *out_resource);
  if (status) tfrt_object_release(&(*out_resource)->object);
  return status;
}

/* The shared manager's resource for one of a model's. Needs the shared manager's lock. */
static tfrt_status find_counterpart(tfrt_resource_manager *shared_manager, const tfrt_resource *own,
                                    tfrt_resource **out_live) {
  const tfrt_resource_class *class_ = tfrt_resource_class_of(own);
  *out_live = look_up(shared_manager, class_->kind, own->container, own->name);
  if (*out_live) return NULL;
  TFRT_TRY(add(shared_manager, class_, own->container, own->name, out_live));
  (*out_live)->is_shared = (*out_live)->is_replaceable = true;
  return file_under_name(shared_manager, *out_live);
}

static void stand_for(tfrt_resource *own, tfrt_resource *live) {
  own->actual = (tfrt_resource *)tfrt_object_retain(&live->object);
}

static tfrt_status add_slot(tfrt_resource_manager *manager, const tfrt_resource_class *class_,
                            tfrt_bytes container, tfrt_bytes name, tfrt_resource **out_resource) {
  TFRT_TRY(add(manager, class_, container, name, out_resource));
  tfrt_resource *own = *out_resource;
  own->is_shared = is_chosen(&manager->shared, class_->kind, name);
  own->is_replaceable = own->is_shared || is_chosen(&manager->replaceable, class_->kind, name);
  if (own->is_shared && manager->has_joined) {
    tfrt_resource *live;
    pthread_mutex_lock(&manager->shared_manager->lock);
    tfrt_status status = find_counterpart(manager->shared_manager, own, &live);
    if (!status) stand_for(own, live);
    pthread_mutex_unlock(&manager->shared_manager->lock);
    TFRT_TRY(status);
  }
  return file_under_name(manager, own);
}

tfrt_status tfrt_manager_slot(tfrt_resource_manager *manager, const tfrt_resource_class *class_,
                              tfrt_bytes container, tfrt_bytes name, tfrt_resource **out_resource) {
  container = or_default(container);
  pthread_mutex_lock(&manager->lock);
  *out_resource = look_up(manager, class_->kind, container, name);
  tfrt_status status =
      *out_resource ? NULL : add_slot(manager, class_, container, name, out_resource);
  pthread_mutex_unlock(&manager->lock);
  if (status) *out_resource = NULL;
  return status;
}

tfrt_resource *tfrt_manager_find(tfrt_resource_manager *manager, tfrt_resource_kind kind,
                                 const char *container, const char *name) {
  pthread_mutex_lock(&manager->lock);
  tfrt_resource *resource = look_up(
      manager, kind, or_default(tfrt_bytes_of(container ? container : "")), tfrt_bytes_of(name));
  pthread_mutex_unlock(&manager->lock);
  return resource ? resource->actual : NULL;
}

static int compare_resources(const void *first, const void *second) {
  const tfrt_resource *a = *(tfrt_resource *const *)first, *b = *(tfrt_resource *const *)second;
  int order = (int)tfrt_resource_class_of(a)->kind - (int)tfrt_resource_class_of(b)->kind;
  if (!order) order = strcmp(a->container.data, b->container.data);
  return order ? order : strcmp(a->name.data, b->name.data);
}

tfrt_status tfrt_manager_list(tfrt_resource_manager *manager, tfrt_arena *arena,
                              tfrt_resource ***out_resources, size_t *out_count) {
  pthread_mutex_lock(&manager->lock);
  size_t count = 0;
  tfrt_resource **all = tfrt_arena_allocate(arena, manager->resources.count, sizeof(void *));
  for (size_t i = 0; all && i < manager->resources.count; i++) {
    tfrt_resource *each = manager->resources.items[i];
    /* One that ran out of memory on its way in has no name to be found by. */
    if (look_up(manager, tfrt_resource_class_of(each)->kind, each->container, each->name) == each) {
      all[count++] = each->actual;
    }
  }
  pthread_mutex_unlock(&manager->lock);
  if (!all) return tfrt_out_of_memory();
  qsort((void *)all, count, sizeof(void *), compare_resources);
  *out_resources = all;
  *out_count = count;
  return NULL;
}

/* Joining */

static tfrt_status check_join(const tfrt_resource_manager *shared_manager, tfrt_resource *own) {
  const tfrt_resource_class *class_ = tfrt_resource_class_of(own);
  tfrt_resource *live = look_up(shared_manager, class_->kind, own->container, own->name);
  if (!live || !class_->check_join) return NULL;
  tfrt_resource_lock(live);
  tfrt_resource_lock(own);
  tfrt_status status = class_->check_join(live, own);
  tfrt_resource_unlock(own);
  tfrt_resource_unlock(live);
  return tfrt_status_annotate(status, "cannot share %s", TFRT_RESOURCE_TEXT(own));
}

static void join(const tfrt_resource_manager *shared_manager, tfrt_resource *own) {
  const tfrt_resource_class *class_ = tfrt_resource_class_of(own);
  tfrt_resource *live = look_up(shared_manager, class_->kind, own->container, own->name);
  tfrt_resource_lock(live);
  tfrt_resource_lock(own);
  if (class_->join) class_->join(live, own);
  class_->clear(own);
  stand_for(own, live);
  tfrt_resource_unlock(own);
  tfrt_resource_unlock(live);
}

tfrt_status tfrt_manager_join(tfrt_resource_manager *manager) {
  tfrt_resource_manager *shared_manager = manager->shared_manager;
  if (!shared_manager) return NULL;
  pthread_mutex_lock(&manager->lock);
  pthread_mutex_lock(&shared_manager->lock);
  tfrt_resource **resources = manager->resources.items;
  tfrt_status status = NULL;
  for (size_t i = 0; !status && i < manager->resources.count; i++) {
    if (resources[i]->is_shared) status = check_join(shared_manager, resources[i]);
  }
  /* Running out of memory here leaves only empty slots behind. */
  for (size_t i = 0; !status && i < manager->resources.count; i++) {
    tfrt_resource *live;
    if (resources[i]->is_shared) status = find_counterpart(shared_manager, resources[i], &live);
  }
  for (size_t i = 0; !status && i < manager->resources.count; i++) {
    if (resources[i]->is_shared) join(shared_manager, resources[i]);
  }
  manager->has_joined = !status;
  pthread_mutex_unlock(&shared_manager->lock);
  pthread_mutex_unlock(&manager->lock);
  return status;
}

tfrt_tensor *tfrt_manager_read_variable(tfrt_resource_manager *manager, const char *container,
                                        const char *name, bool is_ref) {
  tfrt_resource *resource = tfrt_manager_find(
      manager, is_ref ? TFRT_RESOURCE_REF_VARIABLE : TFRT_RESOURCE_VARIABLE, container, name);
  return resource ? tfrt_variable_read((tfrt_variable *)resource) : NULL;
}
