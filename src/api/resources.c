/* The host's hold on resources: sharing, listing, reading and replacing them. */
#include "api/resources.h"

#include "base/text.h"
#include "resources/manager.h"
#include "resources/table.h"
#include "resources/variable.h"

enum {
  ANY_VARIABLE = TFRT_RESOURCE_VARIABLE | TFRT_RESOURCE_REF_VARIABLE,
  ANY_KIND = ANY_VARIABLE | TFRT_RESOURCE_TABLE | TFRT_RESOURCE_BATCH_QUEUE,
};

static void release_runtime(void *runtime) { tfrt_runtime_release(runtime); }

tfrt_status tfrt_resource_manager_create(tfrt_runtime *runtime,
                                         tfrt_resource_manager **out_manager) {
  TFRT_TRY(tfrt_manager_create(&runtime->engine, out_manager));
  tfrt_manager_hold_owner(*out_manager, release_runtime, tfrt_runtime_retain(runtime));
  return NULL;
}

void tfrt_resource_manager_release(tfrt_resource_manager *manager) {
  tfrt_manager_release(manager);
}

tfrt_resource_manager *tfrt_model_resources(const tfrt_model *model) {
  return model->environment.resources;
}

/* Listing */

struct tfrt_resource_list {
  tfrt_arena arena;
  tfrt_resource_info *entries;
  size_t count;
};

static tfrt_status describe(tfrt_arena *arena, tfrt_resource *resource, tfrt_resource_info *info) {
  const tfrt_resource_class *class_ = tfrt_resource_class_of(resource);
  *info = (tfrt_resource_info){
      .struct_size = sizeof *info,
      .kind = class_->kind,
      .container = tfrt_arena_copy(arena, resource->container.data, resource->container.size),
      .name = tfrt_arena_copy(arena, resource->name.data, resource->name.size),
      .is_shared = resource->is_shared,
      .is_replaceable = resource->is_replaceable};
  int64_t dims[TFRT_MAX_RANK];
  if (class_->describe) {
    tfrt_resource_lock(resource);
    class_->describe(resource, info, dims);
    tfrt_resource_unlock(resource);
  }
  int64_t *kept_dims;
  TFRT_TRY(TFRT_ARENA_NEW(arena, kept_dims, info->rank));
  tfrt_copy(kept_dims, dims, info->rank * sizeof *dims);
  info->dims = kept_dims;
  return info->container && info->name ? NULL : tfrt_out_of_memory();
}

static tfrt_status fill_list(tfrt_resource_manager *manager, tfrt_resource_list *list) {
  tfrt_resource **resources;
  TFRT_TRY(tfrt_manager_list(manager, &list->arena, &resources, &list->count));
  TFRT_TRY(TFRT_ARENA_NEW(&list->arena, list->entries, list->count));
  for (size_t i = 0; i < list->count; i++) {
    TFRT_TRY(describe(&list->arena, resources[i], &list->entries[i]));
  }
  return NULL;
}

tfrt_status tfrt_resource_list_create(tfrt_resource_manager *manager,
                                      tfrt_resource_list **out_list) {
  *out_list = NULL;
  tfrt_memory *memory = tfrt_memory_of(manager);
  tfrt_resource_list *list = tfrt_allocate_zeroed(memory, 1, sizeof *list);
  if (!list) return tfrt_out_of_memory();
  list->arena = tfrt_arena_make(memory);
  tfrt_status status = fill_list(manager, list);
  if (status) {
    tfrt_resource_list_release(list);
  } else {
    *out_list = list;
  }
  return status;
}

void tfrt_resource_list_release(tfrt_resource_list *list) {
  if (list) tfrt_arena_deinit(&list->arena);
  tfrt_free(list);
}

size_t tfrt_resource_list_count(const tfrt_resource_list *list) { return list->count; }

const tfrt_resource_info *tfrt_resource_list_entry(const tfrt_resource_list *list, size_t index) {
  return index < list->count ? &list->entries[index] : NULL;
}

/* Finding */

/* An error that lists the resources of those kinds. */
static tfrt_status absent(tfrt_resource_manager *manager, tfrt_code code, uint32_t kinds,
                          const char *what, const char *name) {
  enum { SHOWN = 30 };
  tfrt_arena arena = tfrt_arena_make(tfrt_memory_of(manager));
  tfrt_text names = tfrt_text_make(arena.memory);
  tfrt_resource **resources;
  size_t count = 0, fitting = 0;
  tfrt_status status = tfrt_manager_list(manager, &arena, &resources, &count);
  for (size_t i = 0; i < count; i++) {
    if (!(tfrt_resource_class_of(resources[i])->kind & kinds) || fitting++ >= SHOWN) continue;
    tfrt_text_format(&names, "%s%s", fitting > 1 ? ", " : "", TFRT_RESOURCE_TEXT(resources[i]));
  }
  if (fitting > SHOWN) tfrt_text_format(&names, " and %zu more", fitting - SHOWN);
  if (!status) {
    status = tfrt_status_create(code, "there is no %s '%s'; there %s%s", what, name,
                                fitting ? "are: " : "is none at all", tfrt_text_string(&names));
  }
  tfrt_text_deinit(&names);
  tfrt_arena_deinit(&arena);
  return status;
}

static tfrt_status find(tfrt_resource_manager *manager, uint32_t kinds, const char *container,
                        const char *name, tfrt_resource **out_resource) {
  TFRT_REQUIRE(name, "the resource's name is NULL");
  for (uint32_t kind = 1; kind <= kinds; kind *= 2) {
    *out_resource = kind & kinds ? tfrt_manager_find(manager, kind, container, name) : NULL;
    if (*out_resource) return NULL;
  }
  tfrt_status status =
      absent(manager, TFRT_NOT_FOUND, kinds, kinds == ANY_VARIABLE ? "variable" : "table", name);
  return container && *container ? tfrt_status_annotate(status, "container '%s'", container)
                                 : status;
}

static tfrt_status require_replaceable(const tfrt_resource *resource) {
  if (resource->is_replaceable) return NULL;
  return tfrt_status_create(TFRT_FAILED_PRECONDITION,
                            "%s cannot be replaced, as the model may hold it as a constant: load "
                            "the model with it in mutable_names or mutable_kinds",
                            TFRT_RESOURCE_TEXT(resource));
}

/* Reading and replacing */

tfrt_status tfrt_resource_read_variable(tfrt_resource_manager *manager, const char *container,
                                        const char *name, tfrt_tensor **out_value) {
  *out_value = NULL;
  tfrt_resource *resource = NULL;
  TFRT_TRY(find(manager, ANY_VARIABLE, container, name, &resource));
  tfrt_variable *variable = (tfrt_variable *)resource;
  *out_value = tfrt_variable_read(variable);
  return *out_value ? NULL : tfrt_variable_uninitialized(variable, TFRT_FAILED_PRECONDITION);
}

static tfrt_status check_shape(tfrt_variable *variable, const tfrt_tensor *value) {
  tfrt_tensor *old = tfrt_variable_read(variable);
  tfrt_status status = NULL;
  if (old && !tfrt_dims_equal(old->rank - 1, old->dims + 1, value->rank - 1, value->dims + 1)) {
    status =
        tfrt_invalid("%s has shape %s, and only its first axis may change, but is given %s",
                     TFRT_RESOURCE_TEXT(variable), TFRT_SHAPE_TEXT(old), TFRT_SHAPE_TEXT(value));
  }
  tfrt_tensor_release(old);
  return status;
}

tfrt_status tfrt_resource_replace_variable(tfrt_resource_manager *manager, const char *container,
                                           const char *name, tfrt_tensor *value) {
  TFRT_REQUIRE(value, "the variable's value is NULL");
  tfrt_resource *resource = NULL;
  TFRT_TRY(find(manager, ANY_VARIABLE, container, name, &resource));
  TFRT_TRY(require_replaceable(resource));
  tfrt_variable *variable = (tfrt_variable *)resource;
  TFRT_TRY(check_shape(variable, value));
  return tfrt_variable_assign(variable, tfrt_memory_pool(tfrt_memory_of(manager)), value, false);
}

tfrt_status tfrt_resource_replace_table(tfrt_resource_manager *manager, const char *container,
                                        const char *name, const tfrt_tensor *keys,
                                        const tfrt_tensor *values) {
  TFRT_REQUIRE(keys && values, "the table's %s are NULL", keys ? "values" : "keys");
  tfrt_resource *resource = NULL;
  TFRT_TRY(find(manager, TFRT_RESOURCE_TABLE, container, name, &resource));
  TFRT_TRY(require_replaceable(resource));
  tfrt_table *table = (tfrt_table *)resource;
  tfrt_table_hold hold;
  tfrt_status status = tfrt_table_open(table, &hold);
  if (!status) status = tfrt_table_replace(table, hold.contents, keys, values);
  tfrt_table_close(hold);
  return tfrt_status_annotate(status, "%s", TFRT_RESOURCE_TEXT(table));
}

/* Loading */

tfrt_status tfrt_model_set_resource_policy(tfrt_model *model) {
  const tfrt_model_options *options = &model->options;
  uint32_t unknown = (options->shared_kinds | options->mutable_kinds) & ~(uint32_t)ANY_KIND;
  TFRT_REQUIRE(!unknown, "the bits 0x%x are no kinds of resource", unknown);
  TFRT_REQUIRE(!options->shared_manager || tfrt_manager_has_owner(options->shared_manager),
               "shared_manager must come from tfrt_resource_manager_create, not from a model");
  tfrt_manager_policy policy = {
      options->shared_manager,
      {options->shared_kinds, options->shared_names, options->shared_name_count},
      {options->mutable_kinds, options->mutable_names, options->mutable_name_count}};
  return tfrt_manager_set_policy(model->environment.resources, &policy);
}

static tfrt_status check_mutable_names(const tfrt_model *model, tfrt_arena *arena) {
  tfrt_resource_manager *manager = model->environment.resources;
  tfrt_resource **resources;
  size_t count;
  TFRT_TRY(tfrt_manager_list(manager, arena, &resources, &count));
  tfrt_map names = {0};
  for (size_t i = 0; i < count; i++) {
    TFRT_TRY(tfrt_map_put(&names, arena, resources[i]->name, resources[i]));
  }
  for (size_t i = 0; i < model->options.mutable_name_count; i++) {
    const char *name = model->options.mutable_names[i];
    if (tfrt_map_get(&names, tfrt_bytes_of(name))) continue;
    return tfrt_status_annotate(absent(manager, TFRT_INVALID_ARGUMENT, ANY_KIND, "resource", name),
                                "mutable_names");
  }
  return NULL;
}

tfrt_status tfrt_model_join_resources(tfrt_model *model) {
  if (model->options.mutable_name_count && model->imported.format != TFRT_FORMAT_GRAPH_DEF) {
    tfrt_arena arena = tfrt_arena_make(model->arena.memory);
    tfrt_status status = check_mutable_names(model, &arena);
    tfrt_arena_deinit(&arena);
    TFRT_TRY(status);
  }
  return tfrt_manager_join(model->environment.resources);
}
