/* A runtime's setting, its libtensorflow once opened, and its libraries of custom ops. */
#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <stdlib.h>

#include "fallback.pb-c.h"
#include "import/proto/convert.h"
#include "ops/fallback/bridge.h"

struct tfrt_fallback {
  pthread_mutex_t lock;
  tfrt_arena arena;
  const char *path; /* NULL to search. */
  bool is_open;
  tfrt_tensorflow tf;
  TFRT_VECTOR(const tfrt_op_def *) custom_ops;
};

tfrt_status tfrt_fallback_create(tfrt_memory *memory, const char *setting,
                                 tfrt_fallback **out_fallback) {
  *out_fallback = NULL;
  if (setting && strcmp(setting, "off") == 0) return NULL;
  TFRT_REQUIRE(!setting || *setting, "the fallback is empty; expected auto, off or a path");
  tfrt_fallback *fallback = *out_fallback = tfrt_allocate(memory, 1, sizeof *fallback);
  if (!fallback) return tfrt_out_of_memory();
  *fallback = (tfrt_fallback){PTHREAD_MUTEX_INITIALIZER, tfrt_arena_make(memory)};
  if (!setting || strcmp(setting, "auto") == 0) return NULL;
  fallback->path = tfrt_arena_copy(&fallback->arena, setting, strlen(setting));
  return fallback->path ? NULL : tfrt_out_of_memory();
}

void tfrt_fallback_destroy(tfrt_fallback *fallback) {
  if (!fallback) return;
  tfrt_arena_deinit(&fallback->arena);
  pthread_mutex_destroy(&fallback->lock);
  tfrt_free(fallback);
}

/* A failure is not remembered: the library may be there for the next model. */
tfrt_status tfrt_fallback_open(tfrt_fallback *fallback, tfrt_tensorflow *out_functions) {
  pthread_mutex_lock(&fallback->lock);
  tfrt_status status = fallback->is_open ? NULL
                                         : tfrt_tensorflow_open(fallback->arena.memory,
                                                                fallback->path, &fallback->tf);
  fallback->is_open = !status;
  *out_functions = fallback->tf;
  pthread_mutex_unlock(&fallback->lock);
  return status;
}

tfrt_status tfrt_fallback_require(tfrt_fallback *fallback) {
  if (fallback) return tfrt_fallback_open(fallback, &(tfrt_tensorflow){0});
  return tfrt_status_create(TFRT_FAILED_PRECONDITION,
                            "libtensorflow is needed, but the fallback is off");
}

static tfrt_status add_custom_ops(tfrt_fallback *fallback, TF_Buffer listed) {
  Tfrt__OpList *list;
  TFRT_TRY(tfrt_proto_unpack(&fallback->arena, &tfrt__op_list__descriptor,
                             (tfrt_bytes){listed.data, listed.length}, (void *)&list));
  for (size_t i = 0; i < list->n_op; i++) {
    const tfrt_op_def *def;
    TFRT_TRY(tfrt_convert_op_def(&fallback->arena, tfrt_proto_bytes(list->op[i]), &def));
    TFRT_TRY(TFRT_PUSH(&fallback->arena, &fallback->custom_ops, def));
  }
  return NULL;
}

static tfrt_status load_ops(tfrt_fallback *fallback, const char *path) {
  const tfrt_tensorflow *tf = &fallback->tf;
  TF_Status *outcome = tf->TF_NewStatus();
  TF_Library *library = tf->TF_LoadLibrary(path, outcome);
  tfrt_status status = tfrt_tensorflow_error(tf, outcome);
  tf->TF_DeleteStatus(outcome);
  TFRT_TRY(status);
  pthread_mutex_lock(&fallback->lock);
  status = add_custom_ops(fallback, tf->TF_GetOpList(library));
  pthread_mutex_unlock(&fallback->lock);
  tf->TF_DeleteLibraryHandle(library);
  return status;
}

tfrt_status tfrt_fallback_load_ops(tfrt_fallback *fallback, const char *path) {
  TFRT_TRY(tfrt_fallback_require(fallback));
  /* A bare name means the file here, not one on the loader's search path. */
  char *real = tfrt_allocate(fallback->arena.memory, PATH_MAX, 1), reason[128];
  if (!real) return tfrt_out_of_memory();
  tfrt_status status =
      realpath(path, real)
          ? load_ops(fallback, real)
          : tfrt_status_create(TFRT_NOT_FOUND, "%s", strerror_r(errno, reason, sizeof reason));
  tfrt_free(real);
  return status;
}

tfrt_status tfrt_fallback_define_ops(tfrt_fallback *fallback, tfrt_module *module) {
  if (!fallback) return NULL;
  tfrt_status status = NULL;
  pthread_mutex_lock(&fallback->lock);
  for (size_t i = 0; !status && i < fallback->custom_ops.count; i++) {
    const tfrt_op_def *def = fallback->custom_ops.items[i];
    status = tfrt_map_put(&module->op_defs, &module->arena, tfrt_bytes_of(def->name), (void *)def);
  }
  pthread_mutex_unlock(&fallback->lock);
  return status;
}
