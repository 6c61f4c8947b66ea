/* Telling what a path holds. What cannot be loaded is named, with what to do instead. */
#pragma once

#include "import/import.h"

typedef struct {
  tfrt_format format;
  bool is_text;
  tfrt_bytes contents; /* Without a byte order mark. */
} tfrt_detected;

/* `path` may be NULL. */
tfrt_status tfrt_detect_format(const char *path, tfrt_bytes bytes, tfrt_detected *out_detected);

/* Fails if these bytes only point to a file that Git LFS has not fetched. */
tfrt_status tfrt_refuse_lfs_pointer(tfrt_bytes bytes);

/* The file to read for `path`: itself, or a SavedModel's in that folder or its highest version. */
tfrt_status tfrt_find_model_file(tfrt_arena *arena, const char *path, const char **out_file);
