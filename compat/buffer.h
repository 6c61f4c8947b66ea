/* Handing bytes to the caller. */
#pragma once

#include "status.h"

/* Gives an empty buffer a copy of those bytes. */
tfrt_status compat_buffer_fill(TF_Buffer *buffer, const void *data, size_t size);
