/* RestoreV2. A model has one for each tensor, so they share the checkpoint that was opened last. */
#include <pthread.h>

#include "import/checkpoint/checkpoint.h"
#include "ops/file_access.h"
#include "ops/io/restore.h"
#include "ops/kernel_def.h"

typedef struct {
  const tfrt_environment *environment;
  bool has_loaded;
  pthread_mutex_t lock;
  tfrt_checkpoint *last_opened; /* May be NULL. */
} restorer;

typedef struct {
  restorer *shared;
  const tfrt_attr *dtypes;
} restore;

static void deinit_restorer(void *object) {
  restorer *self = object;
  tfrt_checkpoint_release(self->last_opened);
  pthread_mutex_destroy(&self->lock);
}

static tfrt_status find_restorer(tfrt_environment *environment, restorer **out_restorer) {
  tfrt_bytes key = tfrt_bytes_of("RestoreV2");
  *out_restorer = tfrt_map_get(&environment->shared, key);
  if (*out_restorer) return NULL;
  TFRT_TRY(TFRT_ARENA_NEW(&environment->arena, *out_restorer, 1));
  **out_restorer = (restorer){environment, .lock = PTHREAD_MUTEX_INITIALIZER};
  TFRT_TRY(tfrt_arena_defer(&environment->arena, deinit_restorer, *out_restorer));
  return tfrt_map_put(&environment->shared, &environment->arena, key, *out_restorer);
}

tfrt_status tfrt_end_restoring(tfrt_environment *environment) {
  restorer *self;
  TFRT_TRY(find_restorer(environment, &self));
  self->has_loaded = true;
  tfrt_checkpoint_release(self->last_opened);
  self->last_opened = NULL;
  return NULL;
}

static tfrt_status restore_prepare(tfrt_node *node, void *state) {
  restore *op = state;
  op->dtypes = tfrt_node_list(node, "dtypes", TFRT_ATTR_TYPE, &(size_t){0});
  return find_restorer(node->environment, &op->shared);
}

static bool may_link_anywhere(const restorer *self, const char *prefix) {
  const char *folder = self->environment->folder;
  return !self->has_loaded && folder && tfrt_starts_with(prefix, folder) &&
         strcmp(prefix + strlen(folder), "/variables/variables") == 0;
}

static tfrt_status check_file(const tfrt_environment *environment, const char *stem,
                              const char *suffix) {
  tfrt_arena arena = tfrt_arena_make(environment->engine->memory);
  const char *path = tfrt_arena_format(&arena, "%s%s", stem, suffix);
  tfrt_status status =
      path ? tfrt_resolve_model_file(environment, &arena, tfrt_bytes_of(path), &path)
           : tfrt_out_of_memory();
  tfrt_arena_deinit(&arena);
  return status;
}

static tfrt_status check_data_file(const void *environment, const char *path) {
  return check_file(environment, path, "");
}

static tfrt_status open_checkpoint(restorer *self, const char *prefix,
                                   tfrt_checkpoint **out_checkpoint) {
  const tfrt_environment *environment = self->environment;
  bool is_checked = !may_link_anywhere(self, prefix);
  if (is_checked) TFRT_TRY(check_file(environment, prefix, ".index"));
  tfrt_status status = NULL;
  pthread_mutex_lock(&self->lock);
  if (!self->last_opened || !tfrt_checkpoint_is_current(self->last_opened, prefix)) {
    tfrt_checkpoint_release(self->last_opened);
    status = tfrt_checkpoint_open(environment->engine->memory, environment->engine->executor,
                                  prefix, &self->last_opened);
    if (!status && is_checked) {
      tfrt_checkpoint_check_paths(self->last_opened, check_data_file, environment);
    }
  }
  *out_checkpoint = tfrt_checkpoint_retain(self->last_opened);
  pthread_mutex_unlock(&self->lock);
  return status;
}

static tfrt_status restore_run(const void *state, tfrt_context *context) {
  const restore *op = state;
  const tfrt_tensor *prefix = tfrt_input(context, 0);
  const tfrt_tensor *keys = tfrt_input(context, 1), *slices = tfrt_input(context, 2);
  size_t count = tfrt_output_count(context);
  TFRT_REQUIRE(prefix->count == 1, "the prefix has shape %s; expected one string",
               TFRT_SHAPE_TEXT(prefix));
  TFRT_REQUIRE((size_t)keys->count == count && (size_t)slices->count == count,
               "there are %lld names and %lld slices; expected %zu of each", (long long)keys->count,
               (long long)slices->count, count);
  tfrt_bytes given = *(const tfrt_bytes *)prefix->data;
  char *path;
  TFRT_TRY(TFRT_SCRATCH(context, path, given.size + 1));
  tfrt_copy(path, given.data, given.size);
  path[given.size] = '\0';
  TFRT_REQUIRE(strlen(path) == given.size, "the prefix '%.200s' goes on after a NUL", path);

  tfrt_checkpoint *checkpoint;
  TFRT_TRY(open_checkpoint(op->shared, path, &checkpoint));
  tfrt_status status = NULL;
  for (size_t i = 0; !status && i < count; i++) {
    tfrt_tensor *tensor;
    status = tfrt_checkpoint_read(checkpoint, context->pool, ((const tfrt_bytes *)keys->data)[i],
                                  ((const tfrt_bytes *)slices->data)[i], op->dtypes[i].type.dtype,
                                  &tensor);
    if (!status) tfrt_output_set(context, i, tensor);
  }
  tfrt_checkpoint_release(checkpoint);
  return status;
}

const tfrt_kernel_def tfrt_restore_kernels[] = {
    {.op = "RestoreV2",
     .state_size = sizeof(restore),
     .prepare = restore_prepare,
     .run = restore_run},
    {0},
};
