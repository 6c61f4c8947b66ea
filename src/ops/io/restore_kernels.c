/* RestoreV2. A model has one for each tensor, so they share the checkpoint that was opened last. */
#include <pthread.h>

#include "import/checkpoint/checkpoint.h"
#include "ops/file_access.h"
#include "ops/kernel_def.h"

typedef struct {
  pthread_mutex_t lock;
  tfrt_checkpoint *checkpoint; /* May be NULL. */
} last_opened;

typedef struct {
  const tfrt_environment *environment;
  last_opened *last;
  const tfrt_attr *dtypes;
} restore;

static void forget(void *object) {
  last_opened *last = object;
  tfrt_checkpoint_release(last->checkpoint);
  pthread_mutex_destroy(&last->lock);
}

static tfrt_status restore_prepare(tfrt_node *node, void *state) {
  restore *op = state;
  tfrt_environment *environment = node->environment;
  tfrt_bytes key = tfrt_bytes_of("RestoreV2");
  op->environment = environment;
  op->dtypes = tfrt_node_list(node, "dtypes", TFRT_ATTR_TYPE, &(size_t){0});
  op->last = tfrt_map_get(&environment->shared, key);
  if (op->last) return NULL;
  TFRT_TRY(TFRT_ARENA_NEW(&environment->arena, op->last, 1));
  pthread_mutex_init(&op->last->lock, NULL);
  TFRT_TRY(tfrt_arena_defer(&environment->arena, forget, op->last));
  return tfrt_map_put(&environment->shared, &environment->arena, key, op->last);
}

/* The model's own checkpoint is part of it, wherever its files link to. */
static tfrt_status check_access(const restore *op, tfrt_arena *arena, const char *prefix) {
  const char *folder = op->environment->folder;
  if (folder && tfrt_starts_with(prefix, folder) &&
      strcmp(prefix + strlen(folder), "/variables/variables") == 0) {
    return NULL;
  }
  const char *index = tfrt_arena_format(arena, "%s.index", prefix);
  if (!index) return tfrt_out_of_memory();
  return tfrt_resolve_model_file(op->environment, arena, tfrt_bytes_of(index), &index);
}

static tfrt_status open_checkpoint(const restore *op, tfrt_memory *memory, const char *prefix,
                                   tfrt_checkpoint **out_checkpoint) {
  tfrt_arena arena = tfrt_arena_make(memory);
  tfrt_status status = check_access(op, &arena, prefix);
  tfrt_arena_deinit(&arena);
  TFRT_TRY(status);
  last_opened *last = op->last;
  pthread_mutex_lock(&last->lock);
  if (!last->checkpoint || !tfrt_checkpoint_is_current(last->checkpoint, prefix)) {
    tfrt_checkpoint_release(last->checkpoint);
    status = tfrt_checkpoint_open(memory, prefix, &last->checkpoint);
  }
  *out_checkpoint = tfrt_checkpoint_retain(last->checkpoint);
  pthread_mutex_unlock(&last->lock);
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

  tfrt_checkpoint *checkpoint;
  TFRT_TRY(open_checkpoint(op, context->pool->memory, path, &checkpoint));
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
