/* Keeping a model's ops within its folder. */
#include "ops/file_access.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>

#include "base/file.h"
#include "import/format.h"

static tfrt_status follow_links(tfrt_arena *arena, const char *path, char **out_real) {
  TFRT_TRY(TFRT_ARENA_NEW(arena, *out_real, PATH_MAX));
  if (realpath(path, *out_real)) return NULL;
  int error = errno;
  if (error == ENOMEM) return tfrt_out_of_memory();
  char reason[128];
  return tfrt_status_create(error == EACCES ? TFRT_PERMISSION_DENIED : TFRT_NOT_FOUND,
                            "cannot open '%.*s': %s", PATH_MAX, path,
                            strerror_r(error, reason, sizeof reason));
}

static bool is_within(const char *path, const char *folder) {
  size_t size = strlen(folder);
  return tfrt_starts_with(path, folder) && (path[size] == '/' || folder[size - 1] == '/');
}

static tfrt_status confine(const tfrt_environment *environment, tfrt_arena *arena, tfrt_bytes path,
                           const char **out_path) {
  TFRT_REQUIRE(path.size > 0, "the file name is empty");
  TFRT_REQUIRE(!memchr(path.data, 0, path.size), "the file name '%.*s' goes on after a NUL",
               TFRT_BYTES_ARGS(path));
  const char *given = *out_path = tfrt_arena_copy(arena, path.data, path.size);
  if (!given) return tfrt_out_of_memory();
  if (environment->allows_any_file) return NULL;
  if (!environment->folder) {
    return tfrt_status_create(TFRT_PERMISSION_DENIED,
                              "a model that was loaded from memory may not read '%.*s' unless the "
                              "host sets allow_any_file",
                              PATH_MAX, given);
  }
  char *real;
  TFRT_TRY(follow_links(arena, given, &real));
  *out_path = real;
  /* The folder's own links were followed at load, so putting one in its place changes nothing. */
  if (is_within(real, environment->folder)) return NULL;
  return tfrt_status_create(TFRT_PERMISSION_DENIED,
                            "'%s' is, or links to, a file outside the model's folder '%s'; if the "
                            "model is trusted, set allow_any_file (--allow-any-file)",
                            given, environment->folder);
}

/* TensorFlow would wait for ever on a named pipe, and an LFS pointer would pass for a vocabulary.
 */
static tfrt_status check_contents(const char *path) {
  tfrt_file file;
  TFRT_TRY(tfrt_file_open(&file, path));
  char start[64];
  size_t size = TFRT_MIN(file.size, sizeof start);
  tfrt_status status = tfrt_file_read_at(&file, 0, start, size);
  tfrt_file_close(&file);
  TFRT_TRY(status);
  return tfrt_status_annotate(tfrt_refuse_lfs_pointer((tfrt_bytes){start, size}), "'%s'", path);
}

tfrt_status tfrt_resolve_model_file(const tfrt_environment *environment, tfrt_arena *arena,
                                    tfrt_bytes path, const char **out_path) {
  TFRT_TRY(confine(environment, arena, path, out_path));
  return check_contents(*out_path);
}
