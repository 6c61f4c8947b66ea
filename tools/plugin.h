/* The flag --plugin. */
#pragma once

#include "tool.h"

/* Opens a shared library, for good, and lets it register its kernels. */
tfrt_status plugin_load(tfrt_runtime *runtime, const char *path);
