#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

static tfrt_code code_of(int error) {
  switch (error) {
    case ENOENT:
    case ENOTDIR: return TFRT_NOT_FOUND;
    case EACCES:
    case EPERM: return TFRT_PERMISSION_DENIED;
    case EMFILE:
    case ENFILE:
    case ENOMEM: return TFRT_RESOURCE_EXHAUSTED;
    case EIO: return TFRT_DATA_LOSS;
    default: return TFRT_FAILED_PRECONDITION;
  }
}

static tfrt_status system_error(const char *path) {
  int error = errno;
  char buffer[128];
  if (error == ENOENT && tfrt_path_exists(path)) {
    return tfrt_status_create(TFRT_NOT_FOUND, "'%s' is a link to a file that is not there", path);
  }
  return tfrt_status_create(code_of(error), "cannot read '%s': %s", path,
                            strerror_r(error, buffer, sizeof buffer));
}

tfrt_status tfrt_file_open(tfrt_file *file, const char *path) {
  /* Without O_NONBLOCK, opening a named pipe would hang. */
  *file = (tfrt_file){.descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY),
                      .path = path};
  if (file->descriptor < 0) return system_error(path);
  struct stat about;
  tfrt_status status = fstat(file->descriptor, &about) ? system_error(path) : NULL;
  if (!status && !S_ISREG(about.st_mode)) {
    status = tfrt_status_create(TFRT_FAILED_PRECONDITION, "'%s' is not a regular file", path);
  }
  if (status) {
    tfrt_file_close(file);
  } else {
    file->size = (uint64_t)about.st_size;
  }
  return status;
}

void tfrt_file_close(tfrt_file *file) {
  if (file->descriptor >= 0) close(file->descriptor);
  file->descriptor = -1;
}

tfrt_status tfrt_file_read_at(const tfrt_file *file, uint64_t offset, void *buffer, size_t size) {
  bool fits = offset <= file->size && size <= file->size - offset;
  for (size_t done = 0; fits && done < size;) {
    ssize_t got =
        pread(file->descriptor, (char *)buffer + done, size - done, (off_t)(offset + done));
    if (got < 0 && errno != EINTR) return system_error(file->path);
    if (got > 0) done += (size_t)got;
    fits = got != 0;
  }
  if (fits) return NULL;
  return tfrt_status_create(TFRT_OUT_OF_RANGE,
                            "'%s' is cut off: it lacks the %zu bytes at offset %" PRIu64,
                            file->path, size, offset);
}

tfrt_status tfrt_file_read_all(tfrt_arena *arena, const char *path, tfrt_bytes *out_contents) {
  *out_contents = (tfrt_bytes){0};
  tfrt_file file;
  TFRT_TRY(tfrt_file_open(&file, path));
  /* Not from the arena itself, which would zero it first. */
  char *data = tfrt_allocate(arena->memory, file.size + 1, 1);
  tfrt_status status = data ? tfrt_arena_defer(arena, tfrt_free, data) : tfrt_out_of_memory();
  status =
      tfrt_status_annotate(status, "cannot hold the %" PRIu64 " bytes of '%s'", file.size, path);
  if (!status) status = tfrt_file_read_at(&file, 0, data, file.size);
  if (!status) {
    data[file.size] = '\0';
    *out_contents = (tfrt_bytes){data, file.size};
  }
  tfrt_file_close(&file);
  return status;
}

/* Also true of a broken link, and behind a closed folder, so that opening it tells the cause. */
bool tfrt_path_exists(const char *path) {
  struct stat about;
  return lstat(path, &about) == 0 || errno == EACCES;
}

bool tfrt_path_is_folder(const char *path) {
  struct stat about;
  return stat(path, &about) == 0 && S_ISDIR(about.st_mode);
}
