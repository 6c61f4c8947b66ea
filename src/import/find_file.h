/* Finding the file that a model's path stands for. */
#pragma once

#include "base/arena.h"

/* The file to read for `path`: itself, or a SavedModel's in that folder or its highest version. */
tfrt_status tfrt_find_model_file(tfrt_arena *arena, const char *path, const char **out_file);
