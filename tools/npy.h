/* Reads NumPy's .npy files. */
#pragma once

#include "tool.h"

/* Converts numbers to `dtype`, or keeps the file's own with TFRT_NO_DTYPE. */
tfrt_status npy_read(tfrt_runtime *runtime, const char *path, tfrt_dtype dtype,
                     tfrt_tensor **out_tensor);
