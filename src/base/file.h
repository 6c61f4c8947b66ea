/* Reading files. Nothing is mapped, since a mapped file that is cut would kill the host. Every
 * error names the path. */
#pragma once

#include "base/arena.h"

typedef struct {
  int descriptor;
  uint64_t size;
  const char *path; /* Borrowed. */
} tfrt_file;

/* Opens a regular file. Fails with NOT_FOUND, PERMISSION_DENIED or FAILED_PRECONDITION. */
tfrt_status tfrt_file_open(tfrt_file *file, const char *path);
void tfrt_file_close(tfrt_file *file);

/* Reads exactly `size` bytes; OUT_OF_RANGE if the file ends first. Thread-safe. */
tfrt_status tfrt_file_read_at(const tfrt_file *file, uint64_t offset, void *buffer, size_t size);

/* Reads a whole file into `arena`, with a NUL after it. */
tfrt_status tfrt_file_read_all(tfrt_arena *arena, const char *path, tfrt_bytes *out_contents);

bool tfrt_path_exists(const char *path);
bool tfrt_path_is_folder(const char *path);
