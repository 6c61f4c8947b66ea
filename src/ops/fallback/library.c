/* Finding and opening libtensorflow. */
#include "ops/fallback/library.h"

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <link.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/arena.h"

/* Only our own stand-in for libtensorflow exports this. */
static const char STAND_IN_MARKER[] = "tfrt_compat_marker";

/* The last is the Python package's. */
static const char *const FILE_NAMES[] = {"libtensorflow.so.2", "libtensorflow.so",
                                         "libtensorflow_cc.so.2"};

/* The result is NULL for the stand-in. */
static tfrt_status open_by_name(const char *name, void **out_library) {
  /* TensorFlow calls its own API through the dynamic table, where the stand-in would come first.
   * Binding deeply also hides the host's malloc from it, so that is only for this case. */
  int binding = dlsym(RTLD_DEFAULT, STAND_IN_MARKER) ? RTLD_DEEPBIND : 0;
  *out_library = dlopen(name, RTLD_NOW | RTLD_LOCAL | binding);
  if (!*out_library)
    return tfrt_invalid("'%s' cannot be loaded as libtensorflow: %s", name, dlerror());
  if (dlsym(*out_library, STAND_IN_MARKER)) {
    dlclose(*out_library);
    *out_library = NULL;
  }
  return NULL;
}

/* Links are followed first, since the library finds what it needs relative to its real place. */
static tfrt_status open_file(tfrt_arena *arena, const char *path, void **out_library) {
  char *real, reason[128];
  TFRT_TRY(TFRT_ARENA_NEW(arena, real, PATH_MAX));
  struct stat file;
  if (!realpath(path, real) || stat(real, &file) != 0) {
    return tfrt_status_create(TFRT_NOT_FOUND, "cannot open libtensorflow at '%s': %s", path,
                              strerror_r(errno, reason, sizeof reason));
  }
  TFRT_REQUIRE(S_ISREG(file.st_mode), "'%s' is not libtensorflow: it is no regular file", path);
  return open_by_name(real, out_library);
}

/* The result is NULL if the loader does not tell. */
static tfrt_status list_loader_folders(tfrt_arena *arena, Dl_serinfo **out_folders) {
  *out_folders = NULL;
  void *program = dlopen(NULL, RTLD_LAZY);
  Dl_serinfo sizes;
  if (!program || dlinfo(program, RTLD_DI_SERINFOSIZE, &sizes) != 0) return NULL;
  Dl_serinfo *folders = tfrt_arena_allocate(arena, 1, TFRT_MAX(sizes.dls_size, sizeof sizes));
  if (!folders) return tfrt_out_of_memory();
  *folders = sizes;
  if (dlinfo(program, RTLD_DI_SERINFO, folders) == 0) *out_folders = folders;
  return NULL;
}

/* Asked for a name, the loader stops at the stand-in, so its folders are walked first. Then come
 * the bare names, which its cache may know. */
static tfrt_status search(tfrt_arena *arena, void **out_library) {
  const char *stated = secure_getenv("TFRT_FALLBACK_LIBTENSORFLOW");
  if (stated && *stated) {
    TFRT_TRY(
        tfrt_status_annotate(open_file(arena, stated, out_library), "TFRT_FALLBACK_LIBTENSORFLOW"));
  }
  Dl_serinfo *folders;
  TFRT_TRY(list_loader_folders(arena, &folders));
  const Dl_serpath *paths = folders ? folders->dls_serpath : NULL;
  for (size_t i = 0; !*out_library && folders && i < folders->dls_cnt; i++) {
    for (size_t j = 0; !*out_library && j < TFRT_COUNT_OF(FILE_NAMES); j++) {
      const char *path = tfrt_arena_format(arena, "%s/%s", paths[i].dls_name, FILE_NAMES[j]);
      if (!path) return tfrt_out_of_memory();
      if (stat(path, &(struct stat){0}) == 0) TFRT_TRY(open_file(arena, path, out_library));
    }
  }
  for (size_t j = 0; !*out_library && j < TFRT_COUNT_OF(FILE_NAMES); j++) {
    tfrt_status_release(open_by_name(FILE_NAMES[j], out_library));
  }
  return *out_library ? NULL : tfrt_status_create(TFRT_NOT_FOUND, "libtensorflow was not found");
}

static tfrt_status find_functions(void *library, const char *path, tfrt_tensorflow *functions) {
  static const struct {
    const char *name;
    size_t offset;
  } wanted[] = {
#define LIST_FUNCTION(result, name, ...) {#name, offsetof(tfrt_tensorflow, name)},
      TFRT_TENSORFLOW_FUNCTIONS(LIST_FUNCTION)};
  TFRT_REQUIRE(dlsym(library, "TF_Version"), "'%s' is not libtensorflow: it has no TF_Version",
               path);
  for (size_t i = 0; i < TFRT_COUNT_OF(wanted); i++) {
    void *function = dlsym(library, wanted[i].name);
    if (!function) {
      return tfrt_status_create(TFRT_FAILED_PRECONDITION,
                                "'%s', of TensorFlow %s, lacks the function %s", path,
                                functions->TF_Version(), wanted[i].name);
    }
    memcpy((char *)functions + wanted[i].offset, (const void *)&function, sizeof function);
  }
  return NULL;
}

tfrt_status tfrt_tensorflow_open(tfrt_memory *memory, const char *path,
                                 tfrt_tensorflow *out_functions) {
  tfrt_arena arena = tfrt_arena_make(memory);
  void *library = NULL;
  tfrt_status status = path ? open_file(&arena, path, &library) : search(&arena, &library);
  tfrt_arena_deinit(&arena);
  TFRT_TRY(status);
  TFRT_REQUIRE(library, "'%s' is this runtime's stand-in for libtensorflow, not the real one",
               path);
  struct link_map *file = NULL;
  dlinfo(library, RTLD_DI_LINKMAP, (void *)&file);
  return find_functions(library, file ? file->l_name : "libtensorflow", out_functions);
}

tfrt_status tfrt_tensorflow_error(const tfrt_tensorflow *tf, const TF_Status *status) {
  int code = tf->TF_GetCode(status);
  return code ? tfrt_status_create((tfrt_code)code, "%s", tf->TF_Message(status)) : NULL;
}
