/* Telling what a file holds. What cannot be loaded is named, with what to do instead. */
#pragma once

#include "import/import.h"

#define TFRT_BARE_CHECKPOINT                                                                      \
  "a checkpoint, which holds weights but no graph to serve; restore it in TensorFlow and export " \
  "a SavedModel"

static inline bool tfrt_ends_with(const char *text, const char *suffix) {
  size_t size = strlen(text), suffix_size = strlen(suffix);
  return size >= suffix_size && strcmp(text + size - suffix_size, suffix) == 0;
}

/* So much of a file's start tells whether it is text, and most of what cannot be loaded. */
enum { TFRT_SNIFFED_BYTES = 4096 };

typedef struct {
  tfrt_format format;
  bool is_text;
  tfrt_bytes contents; /* Without a byte order mark. */
} tfrt_detected;

/* `path` may be NULL. */
tfrt_status tfrt_detect_format(const char *path, tfrt_bytes bytes, tfrt_detected *out_detected);

/* Fails if these bytes only point to a file that Git LFS has not fetched. */
tfrt_status tfrt_refuse_lfs_pointer(tfrt_bytes bytes);
